//! The models that Kinglet recommends, which `data/catalogue.toml` lists.

use serde::Deserialize;
use std::sync::LazyLock;

/// One recommended model.
#[derive(Deserialize)]
pub struct CatalogueEntry {
    /// The short name by which the user asks for the model.
    pub name: String,
    /// The model's repository on the hub, as `owner/name`.
    pub repository: String,
    /// The GGUF file to download. Without one, the repository's safetensors are imported.
    pub file: Option<String>,
    pub download_bytes: u64,
    /// The size of the GGUF file that an import makes.
    pub installed_bytes: Option<u64>,
    pub licence: String,
    /// Whether this is an embedding model, which cannot chat.
    #[serde(default)]
    pub embeds: bool,
}

#[derive(Deserialize)]
struct CatalogueFile {
    model: Vec<CatalogueEntry>,
}

/// Returns the recommended models, with the best first.
pub fn entries() -> &'static [CatalogueEntry] {
    static CATALOGUE: LazyLock<CatalogueFile> =
        LazyLock::new(|| toml::from_str(include_str!("../../data/catalogue.toml")).expect("the catalogue is valid"));
    &CATALOGUE.model
}

/// Finds a model by its short name or its repository, in any letter case.
pub fn find(name: &str) -> Option<&'static CatalogueEntry> {
    entries().iter().find(|entry| entry.name.eq_ignore_ascii_case(name) || entry.repository.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_and_repository_leads_to_its_own_entry() {
        for entry in entries() {
            assert_eq!(find(&entry.name.to_uppercase()).unwrap().repository, entry.repository);
            assert_eq!(find(&entry.repository).unwrap().name, entry.name);
            assert_ne!(entry.file.is_some(), entry.installed_bytes.is_some(), "{}", entry.name);
        }
    }
}
