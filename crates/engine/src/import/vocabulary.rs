//! Turns a model's tokens, and a byte-level BPE `tokenizer.json` as a whole, into GGUF metadata.

use kinglet_model::ModelError;
use serde::Deserialize;
use serde_json::Value as Json;
use std::collections::HashMap;

use super::files::{ModelFiles, cannot_import, read_json};
use super::gguf::{Metadata, Value};

const MAX_VOCABULARY_SIZE: u32 = 1 << 20;
/// The pattern by which Llama 3's tokenizer splits text before merging.
const LLAMA_3_SPLIT: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
/// Pairs each metadata key with the setting in `tokenizer_config.json` that names its token.
const SPECIAL_TOKENS: [(&str, &str); 2] =
    [("tokenizer.ggml.bos_token_id", "bos_token"), ("tokenizer.ggml.eos_token_id", "eos_token")];

/// The kinds of token, with llama.cpp's codes for them.
#[derive(Clone, Copy)]
pub enum TokenType {
    Normal = 1,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
}

/// One entry of a vocabulary. Its id is its position in the list.
pub struct Token {
    pub text: String,
    pub kind: TokenType,
}

/// The parts of `tokenizer.json` that hold the tokens.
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

/// Two tokens that merge into one, in either of the forms that `tokenizer.json` may have.
#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair(String, String),
}

impl Merge {
    fn into_joined(self) -> String {
        match self {
            Self::Joined(joined) => joined,
            Self::Pair(left, right) => format!("{left} {right}"),
        }
    }
}

/// The parts of `tokenizer.json` that say what happens before and after merging. They are read first, so that a
/// tokenizer of another kind is refused as that, and not as a damaged file.
#[derive(Deserialize)]
struct Pipeline {
    #[serde(default)]
    pre_tokenizer: Json,
    #[serde(default)]
    post_processor: Json,
}

/// Describes the BPE tokenizer and the chat template of a model whose weights have rows for `size` tokens.
pub fn bpe_metadata(files: &ModelFiles, size: u32) -> Result<Metadata, ModelError> {
    let pipeline: Pipeline = read_json(files, "tokenizer.json")?;
    let pre_tokenizer = match pre_tokenizer_name(&pipeline.pre_tokenizer) {
        Some(name) if size <= MAX_VOCABULARY_SIZE => name,
        _ => return Err(cannot_import("its tokenizer is of a kind that Kinglet cannot reproduce")),
    };
    let tokenizer: Tokenizer = read_json(files, "tokenizer.json")?;
    let settings: Json = read_json(files, "tokenizer_config.json")?;

    let tokens = tokens_by_id(tokenizer.model.vocab, tokenizer.added_tokens, size)?;
    let merges = tokenizer.model.merges.into_iter().map(Merge::into_joined).collect();
    let adds_special_token = pipeline.post_processor.to_string().contains("SpecialToken");
    let adds_bos = settings["add_bos_token"].as_bool().unwrap_or(adds_special_token);
    let mut metadata = vec![
        ("tokenizer.ggml.model", Value::String("gpt2".to_owned())),
        ("tokenizer.ggml.pre", Value::String(pre_tokenizer.to_owned())),
        ("tokenizer.ggml.merges", Value::StringArray(merges)),
        ("tokenizer.ggml.add_bos_token", Value::Bool(adds_bos)),
    ];
    for (key, setting) in SPECIAL_TOKENS {
        if let Some(id) = special_token_id(&tokens, &settings[setting]) {
            metadata.push((key, Value::U32(id)));
        }
    }
    if let Some(template) = chat_template(files, &settings)? {
        metadata.push(("tokenizer.chat_template", Value::String(template)));
    }
    metadata.extend(token_metadata(tokens));
    Ok(metadata)
}

/// Returns the metadata that lists the texts and types of `tokens`.
pub fn token_metadata(tokens: Vec<Token>) -> Metadata {
    let (texts, types) = tokens.into_iter().map(|token| (token.text, token.kind as i32)).unzip();
    vec![("tokenizer.ggml.tokens", Value::StringArray(texts)), ("tokenizer.ggml.token_type", Value::I32Array(types))]
}

pub fn token_id(tokens: &[Token], text: &str) -> Option<u32> {
    tokens.iter().position(|token| token.text == text).map(|id| id as u32)
}

/// Finds the token that a setting names, either as a string or as an object with `content`.
fn special_token_id(tokens: &[Token], setting: &Json) -> Option<u32> {
    let text = setting.as_str().or(setting["content"].as_str())?;
    token_id(tokens, text)
}

/// Lists `size` tokens in the order of their ids, with padding for each id that the tokenizer does not use.
fn tokens_by_id(ordinary: HashMap<String, usize>, added: Vec<AddedToken>, size: u32) -> Result<Vec<Token>, ModelError> {
    let mut tokens: Vec<_> =
        (0..size).map(|id| Token { text: format!("[PAD{id}]"), kind: TokenType::Unused }).collect();
    let too_many = || cannot_import("its tokenizer has more tokens than its weights");
    for (text, id) in ordinary {
        *tokens.get_mut(id).ok_or_else(too_many)? = Token { text, kind: TokenType::Normal };
    }
    for AddedToken { id, content, special } in added {
        let kind = if special { TokenType::Control } else { TokenType::UserDefined };
        *tokens.get_mut(id).ok_or_else(too_many)? = Token { text: content, kind };
    }
    Ok(tokens)
}

/// Reads the chat template from its own file, or else from the tokenizer's settings.
fn chat_template(files: &ModelFiles, settings: &Json) -> Result<Option<String>, ModelError> {
    match files.get("chat_template.jinja") {
        Some(path) => std::fs::read_to_string(path).map(Some).map_err(ModelError::io(path)),
        None => Ok(settings["chat_template"].as_str().map(str::to_owned)),
    }
}

/// Returns llama.cpp's name for the way that text is split before merging.
///
/// A wrong name still gives text, only worse, so an unknown pre-tokenizer gets `None` and is refused.
fn pre_tokenizer_name(pre_tokenizer: &Json) -> Option<&'static str> {
    let steps = match pre_tokenizer["pretokenizers"].as_array() {
        Some(steps) => steps.as_slice(),
        None => std::slice::from_ref(pre_tokenizer),
    };
    let (last, earlier) = steps.split_last()?;
    if last["type"] != "ByteLevel" || last["add_prefix_space"] == true {
        return None;
    }
    let uses_gpt2_split = last["use_regex"] != false;
    match earlier {
        [] if uses_gpt2_split => Some("gpt-2"),
        [step] if uses_gpt2_split && step["individual_digits"] == true => Some("smollm"),
        [step] if !uses_gpt2_split && step["pattern"]["Regex"] == LLAMA_3_SPLIT => Some("llama-bpe"),
        _ => None,
    }
}
