//! The groups of settings, one type for each table of the settings file.

use kinglet_model::Host;
use kinglet_model::routing::Tier;
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::str::FromStr;

/// Deserializes a blank string as `None`, so that a higher layer can unset a lower layer's value.
pub(super) fn unless_blank<'de, D: Deserializer<'de>, T: FromStr>(from: D) -> Result<Option<T>, D::Error> {
    let text = String::deserialize(from)?;
    let text = text.trim();
    Ok(if text.is_empty() { None } else { text.parse().ok() })
}

/// Who steers a turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Guided or agent, whichever suits the model.
    Auto,
    /// The user steers, and the model only talks.
    Chat,
    /// Kinglet finds the code to change, and the model only writes the replacement.
    Guided,
    /// The model steers, with tools.
    Agent,
}

/// How freely a model may do one kind of thing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    /// The user is asked each time.
    #[serde(alias = "always")]
    Ask,
    /// Between asking always and never. It is written `smart` for commands and `auto` for edits.
    #[serde(rename = "smart", alias = "auto")]
    Usual,
    /// The user is never asked.
    #[serde(alias = "never")]
    Allow,
}

/// How conversations reach the user's phone.
#[derive(Debug, Deserialize)]
pub struct TelegramSettings {
    /// Whether conversations reach the phone at all.
    pub enabled: bool,
    /// The chat that `/telegram setup` found.
    pub chat: Option<i64>,
    /// The one user who is obeyed in that chat.
    pub user: Option<i64>,
    /// The Bot API's address.
    pub api: String,
}

/// How much checking Developer Mode does. Each profile includes the checks of those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DevmodeProfile {
    /// Each decision is criticised and revised.
    Fast,
    /// Decisions are also compared with earlier ones, and new files are reviewed.
    Balanced,
    /// A judge model also chooses the best of several drafts.
    Thorough,
}

/// The settings of Developer Mode, which designs a project phase by phase before building it. A check that is `None`
/// follows the profile.
#[derive(Debug, Deserialize)]
pub struct DevmodeSettings {
    /// Which checks are on. Without one, the model's size decides.
    pub profile: Option<DevmodeProfile>,
    /// Whether each decision is criticised and revised.
    pub reflect: Option<bool>,
    /// Whether each decision is compared with the earlier ones.
    pub consistency_check: Option<bool>,
    /// Whether each new file is criticised and revised.
    pub build_review: Option<bool>,
    /// Whether the judge chooses among three drafts.
    pub best_of: Option<bool>,
    /// Whether components, entities and resources are designed one at a time.
    pub decompose: bool,
    /// Whether the web is searched in the phases that depend on current facts.
    pub research: bool,
    /// The model that judges, compares and reviews, as `MODEL` or `HOST|MODEL`.
    #[serde(default, deserialize_with = "unless_blank")]
    pub judge_model: Option<String>,
}

/// A model that does one job beside the conversation's, such as embedding or describing images.
#[derive(Debug, Default, Deserialize)]
pub struct SecondModel {
    /// The model's name on its host.
    #[serde(default, alias = "embedding_model", deserialize_with = "unless_blank")]
    pub model: Option<String>,
    /// Where the model runs.
    #[serde(default, deserialize_with = "unless_blank")]
    pub host: Option<Host>,
}

/// How the web is searched.
#[derive(Debug, Deserialize)]
pub struct SearchSettings {
    /// The most results that a search returns.
    pub max_results: usize,
    /// The timeout of each web request.
    pub timeout_seconds: u64,
    /// The address of a SearXNG search server, which is used in place of DuckDuckGo.
    #[serde(default, deserialize_with = "unless_blank")]
    pub searxng: Option<String>,
    /// DuckDuckGo's address.
    pub duckduckgo: String,
    /// Whether Gemini may search with Google.
    pub grounding: bool,
}

/// When a model may reach the web.
#[derive(Debug, Deserialize)]
pub struct WebSettings {
    /// Whether the user is asked before a model's search or fetch.
    pub confirmation: Permission,
    /// Each `HOST` or `HOST:PORT` that is fetched unasked, even if it is private.
    pub allowed_hosts: Vec<String>,
}

/// How the project's notes are used.
#[derive(Debug, Deserialize)]
pub struct MemorySettings {
    /// Whether the model is given the notes, and may add to them.
    pub enabled: bool,
    /// The most notes that the model is given.
    pub max_history: usize,
}

/// The user's MCP servers.
#[derive(Debug, Deserialize)]
pub struct McpSettings {
    /// The servers by name. Each is validated only when it is used, so an invalid one does not affect the others.
    #[serde(default)]
    pub servers: toml::Table,
    /// The timeout for a server to start, and for each call.
    pub seconds: u64,
}

/// How replies are sampled. [`super::Settings::request`] applies it.
#[derive(Debug, Deserialize)]
pub struct SamplingSettings {
    pub(super) temperature: f32,
    /// The temperature for summaries.
    pub precise_temperature: f32,
    pub(super) max_tokens: usize,
}

/// How much a conversation may hold.
#[derive(Debug, Deserialize)]
pub struct ContextSettings {
    /// The tokens for a prompt and its reply, if the user has chosen.
    pub window: Option<usize>,
    /// The size at which a conversation is compacted, even if the window is larger.
    pub compact_tokens: usize,
    /// The largest file that is read into a conversation.
    pub max_file_kb: u64,
}

/// What is done about a model's thinking.
#[derive(Debug, Deserialize)]
pub struct ThinkSettings {
    /// Whether a model that can think does so. `None` leaves it to the tier or the server.
    pub enabled: Option<bool>,
    /// Whether the user sees the thinking.
    pub show: bool,
    /// Whether thinking is left out of later requests.
    pub exclude: bool,
    /// The thinking tokens that each tier may use.
    pub budget: BTreeMap<Tier, u32>,
}

/// How requests are retried and budgeted.
#[derive(Debug, Deserialize)]
pub struct RoutingSettings {
    /// How often a busy model is asked again.
    pub retries: Option<u32>,
    /// The most summaries and samples a day on a hosted or budgeted model.
    pub side_calls: u32,
    /// Whether the Gemini key is paid for, which drops the free tier's budgets and warning.
    pub gemini_paid: bool,
}

/// Where model servers are looked for, and how long they may take.
#[derive(Debug, Deserialize)]
pub struct ServerSettings {
    /// How long a server may send nothing.
    pub silence_seconds: u64,
    pub(super) ollama: Option<String>,
    /// Where LM Studio is looked for, and started.
    #[serde(deserialize_with = "unless_blank")]
    pub lmstudio: Option<Host>,
    #[serde(deserialize_with = "unless_blank")]
    pub(super) llama: Option<Host>,
}

/// What may leave this machine without a question.
#[derive(Debug, Deserialize)]
pub struct PrivacySettings {
    /// Whether a hosted model may stand in for the user's own.
    pub hosted_fallback: bool,
    /// Whether `.env` and key files may be sent to another machine.
    pub send_key_files: bool,
    /// Whether passwords and tokens are masked in all else that goes to another machine.
    pub mask_secrets: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct EngineSettings {
    pub(super) threads: Option<usize>,
    pub(super) unload_seconds: u64,
}

/// A group whose only setting is how long its work may take.
#[derive(Debug, Deserialize)]
pub struct TimeLimit {
    /// The time that is allowed.
    pub seconds: u64,
}

/// How guided mode works.
#[derive(Debug, Deserialize)]
pub struct GuidedSettings {
    /// The time that the model has for one step of a request.
    pub seconds: u64,
    /// Whether an advance approval also covers a change that is only a guess.
    pub apply_guesses: bool,
}

/// How shell commands are run.
#[derive(Debug, Deserialize)]
pub struct ShellSettings {
    /// The timeout for `/run`, `!` and a model's command.
    pub seconds: u64,
    /// Whether the user is asked before a model's command.
    pub confirmation: Permission,
}

/// How a model's edits are applied.
#[derive(Debug, Deserialize)]
pub struct FileSettings {
    /// Whether the user is asked before an edit, only shown it, or neither.
    pub confirmation: Permission,
    /// Whether an edited file's last version is also kept as `NAME.bak`.
    pub backup: bool,
}

/// The limits of agent mode and of named agents.
#[derive(Debug, Deserialize)]
pub struct AgentSettings {
    /// The most replies in one turn.
    pub max_turns: usize,
    /// Whether syntax, checks and tests are run after edits.
    pub verify: bool,
    /// The timeout for those tests.
    pub verify_seconds: u64,
    /// Whether the diff is reviewed before a turn ends. `None` leaves it to the model's size.
    pub critic: Option<bool>,
    /// Whether the edits of `/agent` are applied unasked.
    pub auto_apply: bool,
    /// The commands that `/agent` may use.
    pub tools: Vec<String>,
    /// The most bytes that a named agent gets from one command.
    pub result_limit: usize,
    /// The bytes that are kept of a longer result.
    pub result_shown: usize,
}

/// What the project map covers, and when it is used.
#[derive(Debug, Deserialize)]
pub struct MapSettings {
    /// The names of folders that are left out of the map.
    pub ignore_dirs: Vec<String>,
    /// The extensions of files that are left out of the map.
    pub ignore_extensions: Vec<String>,
    /// Whether agent mode and repair use the map unasked.
    pub auto_scan: bool,
    /// The most regions that go with a request to the agent.
    pub max_context_files: usize,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct TestSettings {
    pub(super) silence_seconds: Option<u64>,
    pub(super) memory_mb: Option<u64>,
}

/// How tests and a model's commands are confined.
#[derive(Debug, Deserialize)]
pub struct SandboxSettings {
    /// Whether they run in a sandbox at all.
    pub enabled: bool,
    /// Whether they may reach the network.
    pub network: bool,
    /// The files and folders in the home folder that they may read.
    pub readable: Vec<String>,
}
