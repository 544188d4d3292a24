use serde::Deserialize;
use std::sync::LazyLock;

#[derive(Deserialize)]
pub struct Entry {
    pub name: String,
    pub repository: String,
    pub file: Option<String>,
    pub download_bytes: u64,
    pub installed_bytes: Option<u64>,
    pub licence: String,
    #[serde(default)]
    pub embeds: bool,
}

#[derive(Deserialize)]
struct Catalogue {
    model: Vec<Entry>,
}

/// Best first.
pub fn entries() -> &'static [Entry] {
    static CATALOGUE: LazyLock<Catalogue> =
        LazyLock::new(|| toml::from_str(include_str!("../../data/catalogue.toml")).expect("the catalogue is valid"));
    &CATALOGUE.model
}
