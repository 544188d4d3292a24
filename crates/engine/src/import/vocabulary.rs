//! A byte-level BPE `tokenizer.json`, as GGUF metadata.

use kinglet_model::ModelError;
use serde::Deserialize;
use serde_json::Value as Json;
use std::collections::HashMap;

use super::gguf::{Metadata, Value};
use super::{Inputs, cannot_import, read_json};

const LARGEST_VOCABULARY: u32 = 1 << 20;
const LLAMA_3_SPLIT: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

#[derive(Clone, Copy)]
pub enum TokenType {
    Normal = 1,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
}

#[derive(Deserialize)]
struct Tokenizer {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    model: Bpe,
}

#[derive(Deserialize)]
struct AddedToken {
    id: usize,
    content: String,
    special: bool,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, usize>,
    merges: Vec<Merge>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair(String, String),
}

#[derive(Deserialize)]
struct Pipeline {
    #[serde(default)]
    pre_tokenizer: Json,
    #[serde(default)]
    post_processor: Json,
}

pub fn metadata(inputs: &Inputs, size: u32) -> Result<Metadata, ModelError> {
    let pipeline: Pipeline = read_json(inputs, "tokenizer.json")?;
    let splitter = splitter_name(&pipeline.pre_tokenizer)
        .filter(|_| size <= LARGEST_VOCABULARY)
        .ok_or_else(|| cannot_import("its tokenizer is of a kind that Kinglet cannot reproduce"))?;
    let tokenizer: Tokenizer = read_json(inputs, "tokenizer.json")?;
    let settings: Json = read_json(inputs, "tokenizer_config.json")?;

    let mut tokens: Vec<_> = (0..size).map(|id| (format!("[PAD{id}]"), TokenType::Unused)).collect();
    let ordinary = tokenizer.model.vocab.into_iter().map(|(text, id)| (id, text, TokenType::Normal));
    let added = tokenizer.added_tokens.into_iter().map(|token| {
        (token.id, token.content, if token.special { TokenType::Control } else { TokenType::UserDefined })
    });
    for (id, text, kind) in ordinary.chain(added) {
        let place = tokens.get_mut(id);
        *place.ok_or_else(|| cannot_import("its tokenizer has more tokens than its weights"))? = (text, kind);
    }
    let merges = tokenizer.model.merges.into_iter().map(|merge| match merge {
        Merge::Joined(joined) => joined,
        Merge::Pair(left, right) => format!("{left} {right}"),
    });

    let adds_bos = settings["add_bos_token"].as_bool();
    let adds_bos = adds_bos.unwrap_or(pipeline.post_processor.to_string().contains("SpecialToken"));
    let mut metadata = vec![
        ("tokenizer.ggml.model", Value::Text("gpt2".to_owned())),
        ("tokenizer.ggml.pre", Value::Text(splitter.to_owned())),
        ("tokenizer.ggml.merges", Value::Texts(merges.collect())),
        ("tokenizer.ggml.add_bos_token", Value::Flag(adds_bos)),
    ];
    for (key, setting) in [("tokenizer.ggml.bos_token_id", "bos_token"), ("tokenizer.ggml.eos_token_id", "eos_token")] {
        let text = settings[setting].as_str().or(settings[setting]["content"].as_str());
        let id = tokens.iter().position(|(token, _)| Some(token.as_str()) == text);
        metadata.extend(id.map(|id| (key, Value::Count(id as u32))));
    }
    let template = match inputs.get("chat_template.jinja") {
        Some(path) => Some(std::fs::read_to_string(path).map_err(ModelError::io(path))?),
        None => settings["chat_template"].as_str().map(str::to_owned),
    };
    metadata.extend(template.map(|template| ("tokenizer.chat_template", Value::Text(template))));
    let (texts, types) = tokens.into_iter().map(|(text, kind)| (text, kind as i32)).unzip();
    metadata.push(("tokenizer.ggml.tokens", Value::Texts(texts)));
    metadata.push(("tokenizer.ggml.token_type", Value::Integers(types)));
    Ok(metadata)
}

/// llama.cpp's name for the way text is split before merging. A wrong one still gives text, only
/// worse, so an unknown splitter is refused.
fn splitter_name(pre_tokenizer: &Json) -> Option<&'static str> {
    let steps = pre_tokenizer["pretokenizers"].as_array();
    let steps = steps.map_or(std::slice::from_ref(pre_tokenizer), Vec::as_slice);
    let (last, before) = steps.split_last()?;
    if last["type"] != "ByteLevel" || last["add_prefix_space"] == true {
        return None;
    }
    match (before, last["use_regex"] != false) {
        ([], true) => Some("gpt-2"),
        ([step], true) if step["individual_digits"] == true => Some("smollm"),
        ([step], false) if step["pattern"]["Regex"] == LLAMA_3_SPLIT => Some("llama-bpe"),
        _ => None,
    }
}
