use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub const LLAMA_SERVER: &str = "llama-server";
pub const LM_STUDIO: &str = "LM Studio";
pub const LITELLM: &str = "LiteLLM";
pub const UNKNOWN: &str = "an OpenAI-compatible server";

/// One entry of `data/servers.toml`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quirks {
    /// What identifies it in its list of models.
    pub owned_by: Option<String>,
    pub authority: Option<String>,
    /// Fields for every request.
    pub always: Map<String, Value>,
    /// Fields that make it continue an assistant's message, if it can.
    pub prefill: Option<Map<String, Value>>,
    pub renames: BTreeMap<String, String>,
    pub omits: Vec<String>,
    /// It passes `enable_thinking` to the chat template.
    pub thinking_switch: bool,
    pub thinking_budget: bool,
    /// It has `/apply-template` and `/tokenize`.
    pub counts_tokens: bool,
    /// For a server that does not tell.
    pub window: Option<usize>,
}

pub static SERVERS: LazyLock<BTreeMap<String, Quirks>> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/servers.toml")).expect("the table of servers is valid"));
