//! API keys, and the one host that each may go to.

use kinglet_model::{Address, Api, Host, Secret};
use kinglet_workspace::KEY_VARIABLES;
use std::collections::BTreeMap;

const GEMINI: &str = "gemini";
const TELEGRAM: &str = "telegram";
/// The services' own variables. The first that is set wins.
const VARIABLES: [(&str, &str); 6] = [
    ("GEMINI_API_KEY", GEMINI),
    ("GOOGLE_API_KEY", GEMINI),
    ("OPENAI_API_KEY", "api.openai.com"),
    ("OPENROUTER_API_KEY", "openrouter.ai"),
    ("GROQ_API_KEY", "api.groq.com"),
    ("TOGETHER_API_KEY", "api.together.xyz"),
];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Keys {
    by_host: BTreeMap<String, Secret>,
    all: Vec<Secret>,
}

fn variable(name: &str) -> Option<Secret> {
    Secret::new(&std::env::var(name).ok()?)
}

fn filed_under(address: &Address) -> &str {
    if address.api == Api::Gemini { GEMINI } else { address.authority() }
}

impl Keys {
    /// `KINGLET_API_KEY` belongs to `own_host`: the one that the user, not a project, gave at the start.
    /// The environment wins over a file, and what is typed over both.
    pub fn gather(filed: &BTreeMap<String, String>, is_typed: impl Fn(&str) -> bool, own_host: Option<&Host>) -> Self {
        let entry = |(host, key): (&String, &String)| Some((host.to_lowercase(), Secret::new(key)?));
        let mut by_host: BTreeMap<_, _> = filed.iter().filter_map(entry).collect();
        let all = by_host.values().cloned().chain(KEY_VARIABLES.into_iter().filter_map(variable)).collect();
        let moved = std::env::var("OPENAI_BASE_URL").ok().and_then(|url| url.parse().ok());
        for (name, host) in VARIABLES.into_iter().rev() {
            let host = match &moved {
                Some(Host::Server(address)) if name == "OPENAI_API_KEY" => address.authority(),
                _ => host,
            };
            by_host.extend(variable(name).map(|key| (host.to_owned(), key)));
        }
        if let (Some(Host::Server(address)), Some(key)) = (own_host, variable("KINGLET_API_KEY")) {
            by_host.insert(filed_under(address).to_owned(), key);
        }
        by_host.extend(filed.iter().filter(|(host, _)| is_typed(host)).filter_map(entry));
        Self { by_host, all }
    }

    pub fn of(&self, address: &Address) -> Option<Secret> {
        self.by_host.get(filed_under(address)).filter(|_| filed_under(address) != TELEGRAM).cloned()
    }

    pub fn telegram(&self) -> Option<Secret> {
        self.by_host.get(TELEGRAM).cloned()
    }

    pub fn has_gemini(&self) -> bool {
        self.by_host.contains_key(GEMINI)
    }

    pub fn hide(&self, text: impl Into<String>) -> String {
        self.all.iter().fold(text.into(), |text, key| key.hide_in(text))
    }
}
