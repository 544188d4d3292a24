//! How OpenAI-compatible servers differ from each other, as `data/servers.toml` describes them.

use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::sync::LazyLock;

// The names in the table of the servers that are recognised by probing them.
pub const LLAMA_SERVER: &str = "llama-server";
pub const LM_STUDIO: &str = "LM Studio";
pub const LITELLM: &str = "LiteLLM";
/// The name in the table of the entry for a server that was not recognised.
pub const UNKNOWN: &str = "an OpenAI-compatible server";

/// The quirks of each known server, by its name.
pub static SERVERS: LazyLock<BTreeMap<String, Quirks>> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/servers.toml")).expect("the table of servers is valid"));

/// One entry of `data/servers.toml`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quirks {
    /// The owner that the server gives its models when it lists them, if that identifies it.
    pub owned_by: Option<String>,
    /// The host name that identifies a hosted service.
    pub authority: Option<String>,
    /// The fields to add to every request.
    pub always: Map<String, Value>,
    /// The fields that make the server continue an assistant's message, if it can.
    pub prefill: Option<Map<String, Value>>,
    /// The server's own names for fields, under the usual ones.
    pub renames: BTreeMap<String, String>,
    /// The fields that are not sent unless the user sets them, because the server may reject them.
    pub omits: Vec<String>,
    /// Whether the server passes `enable_thinking` to the chat template.
    pub thinking_switch: bool,
    /// Whether the server takes a number of tokens to think for.
    pub thinking_budget: bool,
    /// Whether the server has llama-server's own endpoints, such as `/tokenize` and `/infill`, and takes its grammars.
    pub llama_endpoints: bool,
    /// Whether the server gives the log-probabilities of what it writes.
    pub logprobs: bool,
    /// Whether the server gives the log-probabilities of a prompt, as `prompt_logprobs`.
    pub scores: bool,
    /// How many replies to ask for at once, as `n`. llama-server is asked how many it can write.
    pub batch_size: Option<usize>,
    /// Whether the server can hold a reply to being a tool call.
    pub can_require_call: bool,
    /// The window to assume if the server does not tell.
    pub window: Option<usize>,
}
