//! Where the model hub is, and where its files are kept, by the conventions of Hugging Face's own tools.

use std::fs;
use std::path::PathBuf;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";

/// Says how to reach Hugging Face or a mirror of it, and where downloads are kept.
pub struct HubSettings {
    /// The hub's base URL, without a closing slash.
    pub endpoint: String,
    /// The user's access token, which private and gated repositories need.
    pub token: Option<String>,
    /// The folder that `HF_HOME` names. Kinglet keeps its models in a folder of its own there.
    pub home: PathBuf,
    /// The folder of other tools' downloads, which are used but never changed.
    pub shared_cache: PathBuf,
}

impl HubSettings {
    /// Reads `HF_HOME`, `HF_TOKEN`, `HF_ENDPOINT` and `HF_HUB_CACHE`, with Hugging Face's defaults for those not set.
    pub fn from_environment() -> Self {
        let home = variable("HF_HOME").map_or_else(default_home, PathBuf::from);
        let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(home.join("token")).ok());
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.to_owned());
        Self {
            endpoint: endpoint.trim().trim_end_matches('/').to_owned(),
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            shared_cache: variable("HF_HUB_CACHE").map_or_else(|| home.join("hub"), PathBuf::from),
            home,
        }
    }
}

fn default_home() -> PathBuf {
    let cache = match variable("XDG_CACHE_HOME") {
        Some(cache) => PathBuf::from(cache),
        None => etcetera::home_dir().unwrap_or_default().join(".cache"),
    };
    cache.join("huggingface")
}

/// Reads an environment variable, and treats a blank one as not set.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
