//! Works out what a model's name refers to.
//!
//! Invariant: every part of a hub name is a [safe name](is_safe_name), so no name leads out of the store's folder or
//! changes the meaning of a URL.

use kinglet_model::ModelError;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

use super::catalogue::{self, CatalogueEntry};
use crate::split;

/// The store's folder for a local model is named by this many hexadecimal digits of its path's hash.
const PATH_HASH_DIGITS: usize = 16;
/// The quantisations in the order in which they suit a CPU. The empty one matches any file.
const PREFERRED_QUANTISATIONS: [&str; 6] = ["q4_k_m", "q4_k", "q4_0", "q5_k", "q8_0", ""];

/// Where a model comes from.
pub enum ModelSource {
    /// The user's own GGUF file, or the first of its parts, which is used where it is.
    File(PathBuf),
    /// A folder of the user's own safetensors, which are imported into the store.
    Folder(PathBuf),
    /// A repository on Hugging Face.
    Hub {
        repository: String,
        /// Picks among the repository's GGUF files, by a file's name or by a part of it such as `Q8_0`.
        variant: Option<String>,
        entry: Option<&'static CatalogueEntry>,
    },
}

impl ModelSource {
    /// Reads a name as a catalogue model, or else as a path, or else as `owner/name` with an optional `:variant`.
    pub fn parse(name: &str) -> Result<Self, ModelError> {
        if let Some(entry) = catalogue::find(name) {
            return Ok(Self::from_catalogue(entry));
        }
        if let Some(path) = real_path(Path::new(name)) {
            return if path.is_dir() { Self::from_folder(path) } else { Self::from_file(path) };
        }
        Self::from_hub_name(name).ok_or_else(|| ModelError::Unknown { name: name.to_owned() })
    }

    pub fn from_catalogue(entry: &'static CatalogueEntry) -> Self {
        Self::Hub { repository: entry.repository.clone(), variant: None, entry: Some(entry) }
    }

    fn from_file(file: PathBuf) -> Result<Self, ModelError> {
        let Some(mut parts) = split::part_paths(&file) else { return Ok(Self::File(file)) };
        // This fails if a part is missing.
        split::total_bytes(&file)?;
        Ok(Self::File(parts.swap_remove(0)))
    }

    fn from_folder(folder: PathBuf) -> Result<Self, ModelError> {
        let names = file_names(&folder)?;
        if let Some(gguf) = choose_gguf(names.iter().map(String::as_str), None) {
            return Self::from_file(folder.join(gguf));
        }
        if names.iter().any(|name| name.ends_with(".safetensors")) {
            return Ok(Self::Folder(folder));
        }
        let what = format!("{} holds no GGUF or safetensors model", folder.display());
        Err(ModelError::unsupported(what, "give the model's own folder or file"))
    }

    fn from_hub_name(name: &str) -> Option<Self> {
        let (repository, variant) = match name.split_once(':') {
            Some((repository, variant)) => (repository, Some(variant)),
            None => (name, None),
        };
        let (owner, model) = repository.split_once('/')?;
        let is_safe = is_safe_name(owner) && is_safe_name(model) && variant.is_none_or(is_safe_name);
        // A name such as `models/small.gguf` is a path that does not exist, and not a repository.
        if !is_safe || is_gguf(repository) {
            return None;
        }
        Some(Self::Hub { repository: repository.to_owned(), variant: variant.map(str::to_owned), entry: None })
    }

    /// Returns the name that the user sees, which is the same however the model was asked for.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) | Self::Folder(path) => path.display().to_string(),
            Self::Hub { entry: Some(entry), .. } => entry.name.clone(),
            Self::Hub { repository, variant: Some(variant), .. } => format!("{repository}:{variant}"),
            Self::Hub { repository, .. } => repository.clone(),
        }
    }

    /// Returns the name of the model's folder in the store.
    pub fn folder_name(&self) -> String {
        match self {
            Self::File(_) | Self::Folder(_) => {
                let hash = hex::encode(Sha256::digest(self.name()));
                format!("local--{}", &hash[..PATH_HASH_DIGITS])
            }
            Self::Hub { repository, variant, .. } => {
                let mut parts: Vec<&str> = repository.split('/').collect();
                if let Some(variant) = variant {
                    parts.push(variant.as_str());
                }
                parts.join("--").to_lowercase()
            }
        }
    }

    pub fn catalogue_entry(&self) -> Option<&'static CatalogueEntry> {
        match self {
            Self::Hub { entry, .. } => *entry,
            Self::File(_) | Self::Folder(_) => None,
        }
    }

    /// Returns the text by which the catalogue or the user picks one of the repository's GGUF files.
    pub fn gguf_variant(&self) -> Option<&str> {
        match self {
            Self::Hub { entry: Some(entry), .. } => entry.file.as_deref(),
            Self::Hub { variant, .. } => variant.as_deref(),
            Self::File(_) | Self::Folder(_) => None,
        }
    }
}

/// Resolves a path that exists. A part of a split file keeps its own name even if it is a link, as it is in the Hugging
/// Face cache, since the other parts are found by that name.
fn real_path(path: &Path) -> Option<PathBuf> {
    let resolved = path.canonicalize().ok()?;
    if split::part_paths(path).is_none() {
        return Some(resolved);
    }
    let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
    Some(folder.join(path.file_name()?))
}

/// Returns whether `name` is safe both as a part of a URL and as a file's name.
pub fn is_safe_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || matches!(character, '.' | '_' | '-'))
}

fn is_gguf(name: &str) -> bool {
    name.to_lowercase().ends_with(".gguf")
}

/// Returns whether `name` is a GGUF file, or a part of one, that is not a vision projector.
fn is_model(name: &str) -> bool {
    is_gguf(name) && !name.contains("mmproj")
}

/// Lists the names in `folder` in sorted order, without those that are not UTF-8.
pub fn file_names(folder: &Path) -> Result<Vec<String>, ModelError> {
    let entries = folder.read_dir().map_err(ModelError::io(folder))?;
    let mut names: Vec<_> = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}

/// Chooses the GGUF file that matches `variant`, or without a variant the one best suited to a CPU. It may be any part
/// of a split file, but a whole file wins over its parts, whose names are longer.
pub fn choose_gguf<'a>(names: impl Iterator<Item = &'a str>, variant: Option<&str>) -> Option<&'a str> {
    let models: Vec<_> = names.filter(|name| is_model(name)).collect();
    let shortest_containing = |part: &str| {
        let part = part.to_lowercase();
        models.iter().copied().filter(|name| name.to_lowercase().contains(&part)).min_by_key(|name| name.len())
    };
    match variant {
        Some(variant) => shortest_containing(variant),
        None => PREFERRED_QUANTISATIONS.into_iter().find_map(shortest_containing),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_resolve_in_any_letter_case_and_never_leave_the_store() {
        for (name, expected) in [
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
            let folder_name = ModelSource::parse(name).ok().map(|source| source.folder_name());
            assert_eq!(folder_name.as_deref(), expected, "{name}");
        }
    }

    #[test]
    fn chooses_a_whole_model_of_a_sensible_size() {
        let names = ["m-f16.gguf", "m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_M.gguf", "mmproj-q8_0.gguf"];
        assert_eq!(choose_gguf(names.into_iter(), None), Some("m-Q4_K_M.gguf"));
        assert_eq!(choose_gguf(names.into_iter(), Some("F16")), Some("m-f16.gguf"));
        assert_eq!(choose_gguf(names.into_iter(), Some("q8_0")), None);
        assert_eq!(choose_gguf(names[..2].iter().copied(), None), Some("m-Q4_K_M-00001-of-00002.gguf"));
    }
}
