//! Settings: defaults, the user's file, the project's, the environment, flags, and what is typed.

pub mod file;
mod keys;
mod kind;
pub mod layers;
pub mod table;

pub use keys::Keys;
pub use kind::shaped;

use kinglet_model::routing::{Route, Tier, gemini_route};
use kinglet_model::server::Access;
use kinglet_model::{Address, Api, ChatRequest, Host, LoadOptions, Message};
use kinglet_runner::{Commands, TestLimits};
use kinglet_workspace::ProjectPath;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU32;
use std::time::Duration;

use crate::automation::hooks::Hooks;
use crate::stop::Stop;
use layers::{Layers, Source};

pub const PROJECT_FILE: &str = ".kinglet/config.toml";
pub const ENGINE_WINDOW: usize = 4096;
const LEAST_SILENCE: Duration = Duration::from_secs(10);

/// What the command line says.
#[derive(Debug, Clone, Default)]
pub struct Flags {
    pub host: Option<String>,
    pub model: Option<String>,
    pub mode: Option<String>,
    pub shell_mode: Option<String>,
    pub no_verify: bool,
    pub yes: bool,
    pub trust: bool,
    pub allow_network: bool,
    pub no_sandbox: bool,
}

/// The settings in force. [`table`] describes each, and has checked it.
#[derive(Debug, Deserialize)]
pub struct Settings {
    #[serde(default, deserialize_with = "unless_blank")]
    pub host: Option<Host>,
    #[serde(default, deserialize_with = "unless_blank")]
    pub model: Option<String>,
    #[serde(default)]
    pub routes: Vec<Route>,
    #[serde(default)]
    pub params: Map<String, Value>,
    #[serde(default, rename = "keys")]
    filed_keys: BTreeMap<String, String>,
    #[serde(skip)]
    pub keys: Keys,
    pub sampling: Sampling,
    pub context: Context,
    pub think: Think,
    pub routing: Routing,
    pub servers: Servers,
    pub privacy: Privacy,
    engine: Engine,
    fix: Timed,
    pub guided: Timed,
    pub mode: Mode,
    pub shell: Shell,
    pub files: Files,
    pub agent: Agent,
    pub workspace: Mapping,
    #[serde(default)]
    tests: Tests,
    pub sandbox: Sandbox,
    #[serde(default)]
    pub folders: BTreeMap<ProjectPath, Commands>,
    pub automation: Timed,
    #[serde(default)]
    pub vars: BTreeMap<String, String>,
    #[serde(default)]
    pub procs: Vec<String>,
    #[serde(default)]
    pub hooks: Hooks,
    #[serde(default)]
    pub knowledge: Helper,
    #[serde(default)]
    pub vision: Helper,
    pub search: Search,
    pub web: Web,
    pub memory: Memory,
    pub mcp: Mcp,
    pub devmode: Devmode,
    pub telegram: Telegram,
}

#[derive(Debug, Deserialize)]
pub struct Telegram {
    pub enabled: bool,
    pub chat: Option<i64>,
    pub user: Option<i64>,
    pub api: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    Fast,
    Balanced,
    Thorough,
}

#[derive(Debug, Deserialize)]
pub struct Devmode {
    pub profile: Option<Profile>,
    pub reflect: Option<bool>,
    pub consistency_check: Option<bool>,
    pub build_review: Option<bool>,
    pub best_of: Option<bool>,
    pub decompose: bool,
    pub research: bool,
    #[serde(default, deserialize_with = "unless_blank")]
    pub judge_model: Option<String>,
}

/// A second model, for one job.
#[derive(Debug, Default, Deserialize)]
pub struct Helper {
    #[serde(default, alias = "embedding_model", deserialize_with = "unless_blank")]
    pub model: Option<String>,
    #[serde(default, deserialize_with = "unless_blank")]
    pub host: Option<Host>,
}

#[derive(Debug, Deserialize)]
pub struct Search {
    pub max_results: usize,
    pub timeout_seconds: u64,
    #[serde(default, deserialize_with = "unless_blank")]
    pub searxng: Option<String>,
    pub duckduckgo: String,
    pub grounding: bool,
}

#[derive(Debug, Deserialize)]
pub struct Web {
    pub confirmation: Permission,
    pub allowed_hosts: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct Memory {
    pub enabled: bool,
    pub max_history: usize,
}

#[derive(Debug, Deserialize)]
pub struct Mcp {
    /// Each is checked when it is used, so that a bad one costs only itself.
    #[serde(default)]
    pub servers: toml::Table,
    pub seconds: u64,
}

/// A blank hides what the layers below say.
fn unless_blank<'de, D: Deserializer<'de>, T: std::str::FromStr>(from: D) -> Result<Option<T>, D::Error> {
    Ok(Some(String::deserialize(from)?.trim()).filter(|text| !text.is_empty()).and_then(|text| text.parse().ok()))
}

#[derive(Debug, Deserialize)]
pub struct Sampling {
    temperature: f32,
    pub precise_temperature: f32,
    max_tokens: usize,
}

#[derive(Debug, Deserialize)]
pub struct Context {
    pub window: Option<usize>,
    pub compact_tokens: usize,
    pub max_file_kb: u64,
}

#[derive(Debug, Deserialize)]
pub struct Think {
    pub enabled: Option<bool>,
    pub show: bool,
    pub exclude: bool,
    pub budget: BTreeMap<Tier, u32>,
}

#[derive(Debug, Deserialize)]
pub struct Routing {
    pub retries: Option<u32>,
    pub side_calls: u32,
    pub gemini_paid: bool,
}

#[derive(Debug, Deserialize)]
pub struct Servers {
    pub silence_seconds: u64,
    ollama: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub lmstudio: Option<Host>,
    #[serde(deserialize_with = "unless_blank")]
    llama: Option<Host>,
}

#[derive(Debug, Deserialize)]
pub struct Privacy {
    pub hosted_fallback: bool,
    pub send_key_files: bool,
    pub mask_secrets: bool,
}

#[derive(Debug, Deserialize)]
struct Engine {
    threads: Option<usize>,
    unload_seconds: u64,
}

#[derive(Debug, Deserialize)]
pub struct Timed {
    pub seconds: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Auto,
    Chat,
    Guided,
    Agent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    #[serde(alias = "always")]
    Ask,
    /// `smart` for commands and `auto` for edits.
    #[serde(rename = "smart", alias = "auto")]
    Usual,
    #[serde(alias = "never")]
    Allow,
}

#[derive(Debug, Deserialize)]
pub struct Shell {
    pub seconds: u64,
    pub confirmation: Permission,
}

#[derive(Debug, Deserialize)]
pub struct Files {
    pub confirmation: Permission,
    pub backup: bool,
}

#[derive(Debug, Deserialize)]
pub struct Agent {
    pub max_turns: usize,
    pub verify: bool,
    pub verify_seconds: u64,
    pub critic: Option<bool>,
    pub auto_apply: bool,
    pub tools: Vec<String>,
    pub result_limit: usize,
    pub result_shown: usize,
}

#[derive(Debug, Deserialize)]
pub struct Mapping {
    pub ignore_dirs: Vec<String>,
    pub ignore_extensions: Vec<String>,
    pub auto_scan: bool,
    pub max_context_files: usize,
}

#[derive(Debug, Default, Deserialize)]
struct Tests {
    silence_seconds: Option<u64>,
    memory_mb: Option<u64>,
}

#[derive(Debug, Deserialize)]
pub struct Sandbox {
    pub enabled: bool,
    pub network: bool,
    pub readable: Vec<String>,
}

impl Settings {
    /// `own_host` is the one that `KINGLET_API_KEY` belongs to.
    pub fn resolve(layers: &Layers, own_host: Option<&Host>) -> Result<Self, Stop> {
        let mut settings: Self = layers.merged(|_| true).try_into().map_err(Stop::bad_usage)?;
        let is_typed = |host: &str| layers.source(&["keys".to_owned(), host.to_owned()]) == Some(Source::Typed);
        settings.keys = Keys::gather(&std::mem::take(&mut settings.filed_keys), is_typed, own_host);
        Ok(settings)
    }

    pub fn access(&self, address: &Address) -> Access {
        let silence = Duration::from_secs(self.servers.silence_seconds);
        Access { address: address.clone(), key: self.keys.of(address), silence }
    }

    /// With the budgets that the model has anywhere.
    pub fn route(&self, host: &Host, model: &str) -> Route {
        match self.routes.iter().find(|route| route.host == *host && route.model == model) {
            Some(route) => route.clone(),
            None if host.api() == Some(Api::Gemini) => gemini_route(host, model, !self.routing.gemini_paid),
            None => Route::new(host.clone(), model),
        }
    }

    pub fn usual_servers(&self) -> Vec<Host> {
        let given = || std::env::var("OLLAMA_HOST").ok().filter(|host| !host.trim().is_empty());
        let ollama = self.servers.ollama.clone().or_else(given).as_deref().unwrap_or("127.0.0.1").parse().ok();
        [ollama, self.servers.lmstudio.clone(), self.servers.llama.clone()].into_iter().flatten().collect()
    }

    /// A request with the user's sampling and parameters.
    pub fn request(&self, messages: Vec<Message>) -> ChatRequest {
        let mut params = self.params.clone();
        let stop = params.remove("stop").map_or(Vec::new(), |stop| match stop {
            Value::String(text) => vec![text],
            other => serde_json::from_value(other).unwrap_or_default(),
        });
        let seed = params.get("seed").and_then(Value::as_u64).unwrap_or_else(|| random() >> 33) as u32;
        let temperature = params.remove("temperature").and_then(|it| it.as_f64());
        let temperature = temperature.map_or(self.sampling.temperature, |it| it as f32);
        ChatRequest {
            temperature,
            max_tokens: self.sampling.max_tokens,
            seed,
            stop,
            params,
            ..ChatRequest::new(messages)
        }
    }

    pub fn load_options(&self) -> LoadOptions {
        LoadOptions {
            window: self.context.window.unwrap_or(ENGINE_WINDOW),
            threads: self.engine.threads,
            unload_after: Duration::from_secs(self.engine.unload_seconds),
            prompt_cache: None,
        }
    }

    pub fn search_time(&self, flag: Option<NonZeroU32>) -> Duration {
        Duration::from_secs(flag.map_or(self.fix.seconds, |seconds| seconds.get().into()))
    }

    /// Whoever allows a search only a short time does not want to wait longer on a hung test.
    pub fn test_limits(&self, search_time: Duration) -> TestLimits {
        TestLimits {
            silence: self.tests.silence_seconds.map_or(search_time.max(LEAST_SILENCE), Duration::from_secs),
            memory_bytes: self.tests.memory_mb.map(|megabytes| megabytes * 1_000_000),
        }
    }
}

pub fn random() -> u64 {
    RandomState::new().hash_one(0)
}
