//! What a model's name refers to.

use kinglet_model::ModelError;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

use super::catalogue::{self, Entry};

pub enum Source {
    /// The user's own GGUF file, used where it is.
    File(PathBuf),
    /// The user's own safetensors, imported into the store.
    Folder(PathBuf),
    /// `variant` picks among a repository's GGUF files: a file's name, or a part such as `Q8_0`.
    Hub { repository: String, variant: Option<String>, entry: Option<&'static Entry> },
}

impl Source {
    pub fn parse(name: &str) -> Result<Self, ModelError> {
        let known =
            |entry: &&Entry| entry.name.eq_ignore_ascii_case(name) || entry.repository.eq_ignore_ascii_case(name);
        if let Some(entry) = catalogue::entries().iter().find(known) {
            return Ok(Self::catalogued(entry));
        }
        if let Ok(path) = Path::new(name).canonicalize() {
            return if path.is_dir() { Self::in_folder(path) } else { Ok(Self::File(path)) };
        }
        let (repository, variant) = name.split_once(':').map_or((name, None), |(r, v)| (r, Some(v)));
        let parts: Vec<_> = repository.split('/').collect();
        if parts.len() != 2 || is_gguf(repository) || !parts.into_iter().chain(variant).all(is_plain) {
            return Err(ModelError::Unknown { name: name.to_owned() });
        }
        let (repository, variant) = (repository.to_owned(), variant.map(str::to_owned));
        Ok(Self::Hub { repository, variant, entry: None })
    }

    pub fn catalogued(entry: &'static Entry) -> Self {
        Self::Hub { repository: entry.repository.clone(), variant: None, entry: Some(entry) }
    }

    fn in_folder(folder: PathBuf) -> Result<Self, ModelError> {
        let names = file_names(&folder)?;
        match choose_gguf(names.iter().map(String::as_str), None) {
            Some(name) => Ok(Self::File(folder.join(name))),
            None if names.iter().any(|name| name.ends_with(".safetensors")) => Ok(Self::Folder(folder)),
            None => Err(ModelError::unsupported(
                format!("{} holds no GGUF or safetensors model", folder.display()),
                "give the model's own folder or file",
            )),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::File(path) | Self::Folder(path) => path.display().to_string(),
            Self::Hub { entry: Some(entry), .. } => entry.name.clone(),
            Self::Hub { repository, variant: Some(variant), .. } => format!("{repository}:{variant}"),
            Self::Hub { repository, .. } => repository.clone(),
        }
    }

    /// The name of the model's folder in the store.
    pub fn key(&self) -> String {
        match self {
            Self::File(_) | Self::Folder(_) => {
                format!("local--{}", &hex::encode(Sha256::digest(self.name()))[..16])
            }
            Self::Hub { repository, variant, .. } => {
                let parts: Vec<_> = repository.split('/').chain(variant.as_deref()).collect();
                parts.join("--").to_lowercase()
            }
        }
    }
}

/// Safe both as a part of a URL and as a file's name.
pub fn is_plain(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

fn is_gguf(name: &str) -> bool {
    name.to_lowercase().ends_with(".gguf")
}

pub fn file_names(folder: &Path) -> Result<Vec<String>, ModelError> {
    let entries = folder.read_dir().map_err(ModelError::io(folder))?;
    let mut names: Vec<_> = entries.flatten().filter_map(|e| e.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}

/// The whole-model GGUF that matches `variant`, or else the one best suited to a CPU.
pub fn choose_gguf<'a>(names: impl Iterator<Item = &'a str>, variant: Option<&str>) -> Option<&'a str> {
    let models: Vec<_> = names.filter(|n| is_gguf(n) && !n.contains("mmproj") && !n.contains("-of-")).collect();
    let matching = |part: &str| {
        let matches = models.iter().filter(|name| name.to_lowercase().contains(&part.to_lowercase()));
        matches.min_by_key(|name| name.len()).copied()
    };
    match variant {
        Some(variant) => matching(variant),
        None => ["q4_k_m", "q4_k", "q4_0", "q5_k", "q8_0", ""].into_iter().find_map(matching),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_resolve_in_any_letter_case_and_never_leave_the_store() {
        for (name, key) in [
            ("SmolLM2-1.7B", Some("huggingfacetb--smollm2-1.7b-instruct")),
            ("huggingfacetb/smollm2-1.7b-instruct", Some("huggingfacetb--smollm2-1.7b-instruct")),
            ("Owner/Name:Q8_0", Some("owner--name--q8_0")),
            ("owner/..", None),
            ("owner/name:../x", None),
            ("owner/name?x=1", None),
            ("missing/model.gguf", None),
            ("nonsense", None),
            ("", None),
        ] {
            assert_eq!(Source::parse(name).ok().map(|s| s.key()).as_deref(), key, "{name}");
        }
    }

    #[test]
    fn chooses_a_whole_model_of_a_sensible_size() {
        let names = ["m-f16.gguf", "m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_M.gguf", "mmproj-q8_0.gguf"];
        assert_eq!(choose_gguf(names.into_iter(), None), Some("m-Q4_K_M.gguf"));
        assert_eq!(choose_gguf(names.into_iter(), Some("F16")), Some("m-f16.gguf"));
        assert_eq!(choose_gguf(names.into_iter(), Some("q8_0")), None);
    }
}
