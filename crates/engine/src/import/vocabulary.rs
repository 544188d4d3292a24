//! Turns a model's tokens, and a byte-level BPE `tokenizer.json` as a whole, into GGUF metadata.

use kinglet_model::ModelError;
use serde::Deserialize;
use serde_json::Value as Json;
use std::collections::HashMap;

use super::files::{ModelFiles, cannot_import, read_json};
use super::gguf::{Metadata, Value};
use super::pipeline::Pipeline;

const MAX_VOCABULARY_SIZE: u32 = 1 << 20;
/// The tokens that a model's settings name.
const SPECIAL_TOKENS: [SpecialToken; 3] = [
    SpecialToken { key: "tokenizer.ggml.bos_token_id", text_setting: "bos_token", id_setting: "bos_token_id" },
    END_TOKEN,
    SpecialToken { key: "tokenizer.ggml.padding_token_id", text_setting: "pad_token", id_setting: "pad_token_id" },
];
const END_TOKEN: SpecialToken =
    SpecialToken { key: "tokenizer.ggml.eos_token_id", text_setting: "eos_token", id_setting: "eos_token_id" };
/// llama.cpp ends a reply at these without being told. It also finds the tokens for infill by their spelling.
const WELL_KNOWN_ENDS: [&str; 5] = ["<|endoftext|>", "<|end_of_text|>", "<|im_end|>", "<|eot_id|>", "<|eom_id|>"];
/// llama.cpp also ends a reply at the tokens under these keys.
const FURTHER_END_KEYS: [&str; 2] = ["tokenizer.ggml.eot_token_id", "tokenizer.ggml.eom_token_id"];
/// An added token between one of these pairs is a control token even if it is not marked, as Qwen's for infill are not.
const CONTROL_BRACKETS: [(&str, &str); 2] = [("<|", "|>"), ("<｜", "｜>")];

/// Where a token with a role is named.
struct SpecialToken {
    /// The metadata key that holds its id.
    key: &'static str,
    /// The setting in `tokenizer_config.json` that gives its text.
    text_setting: &'static str,
    /// The setting in `config.json` that gives its id, which counts only where no text is given.
    id_setting: &'static str,
}

impl SpecialToken {
    fn find(&self, tokens: &[Token], settings: &Json, config: &Json) -> Option<u32> {
        // The text is either a string, or an object with `content`.
        let setting = &settings[self.text_setting];
        let text = setting.as_str().or(setting["content"].as_str());
        text.and_then(|text| token_id(tokens, text)).or_else(|| listed_ids(tokens, &config[self.id_setting]).next())
    }
}

/// The kinds of token, with llama.cpp's codes for them.
#[derive(Debug, Clone, Copy, PartialEq)]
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

impl AddedToken {
    /// Text in a message never becomes a control token, and a reply never shows one. A user-defined token, such as
    /// `<think>`, does both.
    fn kind(&self) -> TokenType {
        let is_between = |(open, close): &(&str, &str)| self.content.starts_with(open) && self.content.ends_with(close);
        if self.special || CONTROL_BRACKETS.iter().any(is_between) {
            TokenType::Control
        } else {
            TokenType::UserDefined
        }
    }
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

/// Describes the BPE tokenizer and the chat template of a model whose weights have rows for `size` tokens.
pub fn bpe_metadata(files: &ModelFiles, size: u32) -> Result<Metadata, ModelError> {
    let pipeline: Pipeline = read_json(files, "tokenizer.json")?;
    let pre_tokenizer = match pipeline.pre_tokenizer_name() {
        Some(name) if size <= MAX_VOCABULARY_SIZE => name,
        _ => return Err(cannot_import("its tokenizer is of a kind that Kinglet cannot reproduce")),
    };
    let tokenizer: Tokenizer = read_json(files, "tokenizer.json")?;
    let settings: Json = read_json(files, "tokenizer_config.json")?;
    let config: Json = read_json(files, "config.json")?;
    // The import can do without this file, so it is not stopped by a missing or damaged one.
    let generation: Json = read_json(files, "generation_config.json").unwrap_or_default();

    let added = tokens_added_in(&settings).chain(tokenizer.added_tokens);
    let tokens = tokens_by_id(tokenizer.model.vocab, added, size)?;
    let merges = tokenizer.model.merges.into_iter().map(Merge::into_joined).collect();
    let adds_bos = settings["add_bos_token"].as_bool().unwrap_or(pipeline.adds_first_token());
    let mut metadata = vec![
        ("tokenizer.ggml.model", Value::String("gpt2".to_owned())),
        ("tokenizer.ggml.pre", Value::String(pre_tokenizer.to_owned())),
        ("tokenizer.ggml.merges", Value::StringArray(merges)),
        ("tokenizer.ggml.add_bos_token", Value::Bool(adds_bos)),
    ];
    let special_ids = special_ids(&tokens, &settings, &config, &generation);
    metadata.extend(special_ids.into_iter().map(|(key, id)| (key, Value::U32(id))));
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

/// Pairs each metadata key for a token with a role with that token's id.
fn special_ids(tokens: &[Token], settings: &Json, config: &Json, generation: &Json) -> Vec<(&'static str, u32)> {
    let end = END_TOKEN.find(tokens, settings, config);
    let ends = generation.get(END_TOKEN.id_setting).unwrap_or(&config[END_TOKEN.id_setting]);
    let further_ends = listed_ids(tokens, ends)
        .filter(|&id| Some(id) != end && !WELL_KNOWN_ENDS.contains(&tokens[id as usize].text.as_str()));
    let named = SPECIAL_TOKENS.iter().filter_map(|token| Some((token.key, token.find(tokens, settings, config)?)));
    named.chain(FURTHER_END_KEYS.into_iter().zip(further_ends)).collect()
}

/// Lists the ids in a setting that is one id or a list of them, without those that `tokens` lacks.
fn listed_ids(tokens: &[Token], setting: &Json) -> impl Iterator<Item = u32> {
    let ids = setting.as_array().map_or(std::slice::from_ref(setting), Vec::as_slice);
    ids.iter().filter_map(Json::as_u64).filter(|&id| id < tokens.len() as u64).map(|id| id as u32)
}

/// Lists the added tokens of `tokenizer_config.json`, which may have some that `tokenizer.json` lacks.
fn tokens_added_in(settings: &Json) -> impl Iterator<Item = AddedToken> {
    settings["added_tokens_decoder"].as_object().into_iter().flatten().filter_map(|(id, token)| {
        let content = token["content"].as_str()?.to_owned();
        Some(AddedToken { id: id.parse().ok()?, content, special: token["special"] == true })
    })
}

/// Lists `size` tokens in the order of their ids, with padding for each id that the tokenizer does not use.
fn tokens_by_id(
    ordinary: HashMap<String, usize>,
    added: impl Iterator<Item = AddedToken>,
    size: u32,
) -> Result<Vec<Token>, ModelError> {
    let mut tokens: Vec<_> =
        (0..size).map(|id| Token { text: format!("[PAD{id}]"), kind: TokenType::Unused }).collect();
    let too_many = || cannot_import("its tokenizer has more tokens than its weights");
    for (text, id) in ordinary {
        *tokens.get_mut(id).ok_or_else(too_many)? = Token { text, kind: TokenType::Normal };
    }
    for token in added {
        let kind = token.kind();
        *tokens.get_mut(token.id).ok_or_else(too_many)? = Token { text: token.content, kind };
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

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn tokens() -> Vec<Token> {
        let settings = json!({"added_tokens_decoder": {
            "1": {"content": "<|endoftext|>", "special": true},
            "2": {"content": "<|im_end|>", "special": true},
            "3": {"content": "<|fim_prefix|>", "special": false},
            "4": {"content": "<tool_call>", "special": false},
            "5": {"content": "[STOP]", "special": true},
        }});
        tokens_by_id(HashMap::from([("a".to_owned(), 0)]), tokens_added_in(&settings), 7).unwrap()
    }

    #[test]
    fn an_added_token_is_a_control_token_if_it_is_marked_or_spelt_as_one() {
        use TokenType::*;
        let kinds: Vec<_> = tokens().iter().map(|token| token.kind).collect();
        assert_eq!(kinds, [Normal, Control, Control, Control, UserDefined, Control, Unused]);
    }

    #[test]
    fn tokens_with_a_role_are_found_by_their_text_or_else_their_id() {
        let named = json!({"bos_token": null, "eos_token": {"content": "<|im_end|>"}});
        for (settings, config, generation, expected) in [
            (&named, json!({"bos_token_id": 1, "eos_token_id": 1}), json!({"eos_token_id": [2, 1]}), "bos=1 eos=2"),
            (&named, json!({}), json!({"eos_token_id": [2, 5, 99]}), "eos=2 eot=5"),
            (&Json::Null, json!({"eos_token_id": [5, 4], "pad_token_id": -1}), Json::Null, "eos=5 eot=4"),
        ] {
            let ids = special_ids(&tokens(), settings, &config, &generation);
            let ids: Vec<_> = ids.iter().map(|(key, id)| format!("{key}={id}")).collect();
            assert_eq!(ids.join(" ").replace("tokenizer.ggml.", "").replace("_token_id", ""), expected);
        }
    }
}
