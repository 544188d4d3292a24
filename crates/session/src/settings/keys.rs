//! API keys, and the one host that each may go to.

use kinglet_base::Secret;
use kinglet_model::{Address, Api, Host};
use kinglet_workspace::KEY_VARIABLES;
use std::collections::BTreeMap;

const GEMINI: &str = "gemini";
const TELEGRAM: &str = "telegram";

/// Each service's own variable, and the host that its key is for. The first that is set wins.
const SERVICE_VARIABLES: [(&str, &str); 6] = [
    ("GEMINI_API_KEY", GEMINI),
    ("GOOGLE_API_KEY", GEMINI),
    ("OPENAI_API_KEY", "api.openai.com"),
    ("OPENROUTER_API_KEY", "openrouter.ai"),
    ("GROQ_API_KEY", "api.groq.com"),
    ("TOGETHER_API_KEY", "api.together.xyz"),
];

/// The user's API keys.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Keys {
    by_host: BTreeMap<String, Secret>,
    /// Every API key that was found, including overridden ones, which must still be redacted.
    all: Vec<Secret>,
}

impl Keys {
    /// Gathers API keys from the settings (`filed`) and the environment. The environment overrides a settings file, and
    /// a key typed since Kinglet started overrides both.
    ///
    /// `KINGLET_API_KEY` belongs to `own_host`: the one that the user, not a project, gave at the start.
    pub(super) fn gather(
        filed: &BTreeMap<String, String>,
        is_typed: impl Fn(&str) -> bool,
        own_host: Option<&Host>,
    ) -> Self {
        let entry = |(host, key): (&String, &String)| Some((host.to_lowercase(), Secret::new(key)?));
        let mut by_host: BTreeMap<_, _> = filed.iter().filter_map(entry).collect();
        let all = by_host.values().cloned().chain(KEY_VARIABLES.into_iter().filter_map(key_in_variable)).collect();
        by_host.extend(service_keys());
        if let Some(Host::Server(address)) = own_host
            && let Some(key) = key_in_variable("KINGLET_API_KEY")
        {
            by_host.insert(filed_under(address).to_owned(), key);
        }
        by_host.extend(filed.iter().filter(|(host, _)| is_typed(host)).filter_map(entry));
        Self { by_host, all }
    }

    /// Returns the API key for a model's server. The Telegram bot's token is stored alongside, but is never returned.
    pub(super) fn of(&self, address: &Address) -> Option<Secret> {
        let host = filed_under(address);
        self.by_host.get(host).filter(|_| host != TELEGRAM).cloned()
    }

    /// Returns the token of the user's Telegram bot.
    pub fn telegram(&self) -> Option<Secret> {
        self.by_host.get(TELEGRAM).cloned()
    }

    /// Whether there is a key for Gemini.
    pub fn has_gemini(&self) -> bool {
        self.by_host.contains_key(GEMINI)
    }

    /// Returns `text` with `[key]` in place of each key.
    pub fn hide(&self, text: impl Into<String>) -> String {
        self.all.iter().fold(text.into(), |text, key| key.hide_in(text))
    }

    /// Returns every key that is to be hidden.
    pub(crate) fn all(&self) -> &[Secret] {
        &self.all
    }
}

/// Returns the keys in the services' own variables, with their hosts. A later one overrides an earlier.
fn service_keys() -> Vec<(String, Secret)> {
    let openai_host = std::env::var("OPENAI_BASE_URL").ok().and_then(|url| url.parse().ok());
    let with_host = |(variable, usual_host): (&str, &str)| {
        let host = match &openai_host {
            Some(Host::Server(address)) if variable == "OPENAI_API_KEY" => address.authority(),
            _ => usual_host,
        };
        Some((host.to_owned(), key_in_variable(variable)?))
    };
    SERVICE_VARIABLES.into_iter().rev().filter_map(with_host).collect()
}

fn key_in_variable(name: &str) -> Option<Secret> {
    Secret::new(&std::env::var(name).ok()?)
}

fn filed_under(address: &Address) -> &str {
    if address.api == Api::Gemini { GEMINI } else { address.authority() }
}
