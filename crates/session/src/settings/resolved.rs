//! The settings in force, once the layers are merged, and what follows from them.

use kinglet_base::{Error, ProjectPath, Result, random};
use kinglet_model::routing::{Route, gemini_route};
use kinglet_model::server::ServerConfig;
use kinglet_model::{Address, Api, ChatRequest, Host, LoadOptions, Message};
use kinglet_runner::{SuiteCommands, TestLimits};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::time::Duration;

use super::ENGINE_WINDOW;
use super::groups::{
    AgentSettings, ContextSettings, DevmodeSettings, EngineSettings, FileSettings, GuidedSettings, MapSettings,
    McpSettings, MemorySettings, Mode, PrivacySettings, RoutingSettings, SamplingSettings, SandboxSettings,
    SearchSettings, SecondModel, ServerSettings, ShellSettings, TelegramSettings, TestSettings, ThinkSettings,
    TimeLimit, WebSettings, unless_blank,
};
use super::hooks::Hooks;
use super::keys::Keys;
use super::layers::{Layers, SettingSource};

/// The minimum default for how long tests may print nothing before they are stopped, however short the search time is.
const MIN_TEST_SILENCE: Duration = Duration::from_secs(10);
/// A random seed has no more bits than this, so that it is positive as a 32-bit number.
const SEED_BITS: u32 = 31;
const BYTES_A_MEGABYTE: u64 = 1_000_000;

/// The settings in force. [`super::SETTINGS`] describes each, and has checked its value.
#[derive(Debug, Deserialize)]
pub struct Settings {
    /// Where the model runs, if the user has said.
    #[serde(default, deserialize_with = "unless_blank")]
    pub host: Option<Host>,
    /// The model's name on that host, if the user has said.
    #[serde(default, deserialize_with = "unless_blank")]
    pub model: Option<String>,
    /// The models to route between when neither host nor model is set.
    #[serde(default)]
    pub routes: Vec<Route>,
    /// The parameters that are sent with each request, such as `top_p`.
    #[serde(default)]
    pub params: Map<String, Value>,
    #[serde(default, rename = "keys")]
    filed_keys: BTreeMap<String, String>,
    /// The API keys from the settings and from the environment.
    #[serde(skip)]
    pub keys: Keys,
    /// How replies are sampled.
    pub sampling: SamplingSettings,
    /// How much a conversation may hold.
    pub context: ContextSettings,
    /// What is done about a model's thinking.
    pub think: ThinkSettings,
    /// How requests are retried and budgeted.
    pub routing: RoutingSettings,
    /// Where model servers are looked for.
    pub servers: ServerSettings,
    /// What may leave this machine without a question.
    pub privacy: PrivacySettings,
    engine: EngineSettings,
    /// The time that repair may search for.
    pub(crate) fix: TimeLimit,
    /// How guided mode works.
    pub guided: GuidedSettings,
    /// The mode as it is set. [`crate::Models::mode`] gives the one that a message gets.
    pub mode: Mode,
    /// How shell commands are run.
    pub shell: ShellSettings,
    /// How a model's edits are applied.
    pub files: FileSettings,
    /// The limits of agent mode and of named agents.
    pub agent: AgentSettings,
    /// What the project map covers.
    pub workspace: MapSettings,
    #[serde(default)]
    tests: TestSettings,
    /// How tests and a model's commands are confined.
    pub sandbox: SandboxSettings,
    /// The test command and checks of each folder that does not use its manifest's.
    #[serde(default)]
    pub folders: BTreeMap<ProjectPath, SuiteCommands>,
    /// The time that a processor may take.
    pub automation: TimeLimit,
    /// The user's variables, by name.
    #[serde(default)]
    pub vars: BTreeMap<String, String>,
    /// The processors that run after each reply.
    #[serde(default)]
    pub procs: Vec<String>,
    /// The hooks around commands and tools.
    #[serde(default)]
    pub hooks: Hooks,
    /// The model that embeds passages for the knowledge base.
    #[serde(default)]
    pub knowledge: SecondModel,
    /// The model that describes images to one that cannot see.
    #[serde(default)]
    pub vision: SecondModel,
    /// How the web is searched.
    pub search: SearchSettings,
    /// When a model may reach the web.
    pub web: WebSettings,
    /// How the project's notes are used.
    pub memory: MemorySettings,
    /// The user's MCP servers.
    pub mcp: McpSettings,
    /// How Developer Mode works.
    pub devmode: DevmodeSettings,
    /// How conversations reach the user's phone.
    pub telegram: TelegramSettings,
}

impl Settings {
    /// Merges the layers. `own_host` is the one that `KINGLET_API_KEY` belongs to.
    pub fn resolve(layers: &Layers, own_host: Option<&Host>) -> Result<Self> {
        let mut settings: Self = layers.merged(|_| true).try_into().map_err(Error::bad_usage)?;
        let is_typed = |host: &str| layers.source(&["keys".to_owned(), host.to_owned()]) == Some(SettingSource::Typed);
        let filed_keys = std::mem::take(&mut settings.filed_keys);
        settings.keys = Keys::gather(&filed_keys, is_typed, own_host);
        Ok(settings)
    }

    /// Returns what a client needs in order to reach the server at `address`.
    pub(crate) fn access(&self, address: &Address) -> ServerConfig {
        let silence = Duration::from_secs(self.servers.silence_seconds);
        ServerConfig { address: address.clone(), key: self.keys.of(address), silence }
    }

    /// Returns the route to a model, with the budgets that the settings or its host give it.
    pub fn route(&self, host: &Host, model: &str) -> Route {
        match self.routes.iter().find(|route| route.host == *host && route.model == model) {
            Some(route) => route.clone(),
            None if host.api() == Some(Api::Gemini) => gemini_route(host, model, !self.routing.gemini_paid),
            None => Route::new(host.clone(), model),
        }
    }

    /// Returns the places where Ollama, LM Studio and llama-server are looked for, in that order.
    pub fn usual_servers(&self) -> Vec<Host> {
        let from_environment = || std::env::var("OLLAMA_HOST").ok().filter(|host| !host.trim().is_empty());
        let ollama = self.servers.ollama.clone().or_else(from_environment);
        let ollama = ollama.as_deref().unwrap_or("127.0.0.1").parse().ok();
        [ollama, self.servers.lmstudio.clone(), self.servers.llama.clone()].into_iter().flatten().collect()
    }

    /// Makes a request with the user's sampling and parameters.
    pub fn request(&self, messages: Vec<Message>) -> ChatRequest {
        let mut params = self.params.clone();
        let stop = match params.remove("stop") {
            None => Vec::new(),
            Some(Value::String(text)) => vec![text],
            Some(list) => serde_json::from_value(list).unwrap_or_default(),
        };
        let seed = params.get("seed").and_then(Value::as_u64).unwrap_or_else(|| random() >> (u64::BITS - SEED_BITS));
        let temperature = params.remove("temperature").and_then(|value| value.as_f64());
        ChatRequest {
            temperature: temperature.map_or(self.sampling.temperature, |temperature| temperature as f32),
            max_tokens: self.sampling.max_tokens,
            seed: seed as u32,
            stop,
            params,
            ..ChatRequest::new(messages)
        }
    }

    /// Returns how the embedded engine is to load a model.
    pub(crate) fn load_options(&self) -> LoadOptions {
        LoadOptions {
            window: self.context.window.unwrap_or(ENGINE_WINDOW),
            threads: self.engine.threads,
            unload_after: Duration::from_secs(self.engine.unload_seconds),
            prompt_cache: None,
        }
    }

    /// Returns the limits of one run of the tests.
    ///
    /// By default, tests may print nothing for as long as `search_time`. A user who allows only a short search would
    /// not want to wait longer than that for a hung test.
    pub fn test_limits(&self, search_time: Duration) -> TestLimits {
        TestLimits {
            silence: self.tests.silence_seconds.map_or(search_time.max(MIN_TEST_SILENCE), Duration::from_secs),
            memory_bytes: self.tests.memory_mb.map(|megabytes| megabytes * BYTES_A_MEGABYTE),
        }
    }
}
