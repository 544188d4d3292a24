//! The parts of a GGUF file that is split, whose names end like `-00001-of-00003.gguf`.
//!
//! llama.cpp is given the first part, and finds the others beside it by their names.

use kinglet_model::ModelError;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Both numbers in a part's name have this many digits.
const DIGITS: usize = 5;

/// Returns the name of the part `number`, counted from 1, of a file that is split in `count`.
pub fn part_name(stem: &str, number: usize, count: usize) -> String {
    format!("{stem}-{number:0DIGITS$}-of-{count:0DIGITS$}.gguf")
}

/// Lists in order the names of all the parts that `name` is one of. Returns `None` if it is not the name of a part.
pub fn part_names(name: &str) -> Option<Vec<String>> {
    let (rest, count) = name.strip_suffix(".gguf")?.rsplit_once("-of-")?;
    let (stem, number) = rest.rsplit_once('-')?;
    let count = parse_number(count)?;
    let is_in_range = (1..=count).contains(&parse_number(number)?);
    is_in_range.then(|| (1..=count).map(|number| part_name(stem, number, count)).collect())
}

fn parse_number(digits: &str) -> Option<usize> {
    let is_well_formed = digits.len() == DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit());
    digits.parse().ok().filter(|_| is_well_formed)
}

/// Lists in order the paths of all the parts that `file` is one of. Returns `None` if it is not named as a part.
pub fn part_paths(file: &Path) -> Option<Vec<PathBuf>> {
    let names = part_names(file.file_name()?.to_str()?)?;
    Some(names.into_iter().map(|name| file.with_file_name(name)).collect())
}

/// Returns the size of a GGUF file together with its other parts, and fails if one is missing.
pub fn total_bytes(file: &Path) -> Result<u64, ModelError> {
    let Some(parts) = part_paths(file) else { return Ok(file.metadata().map_err(ModelError::io(file))?.len()) };
    let part_bytes = |part: &PathBuf| match part.metadata() {
        Ok(metadata) => Ok(metadata.len()),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let what = format!("the model is split into {} files, and {} is missing", parts.len(), part.display());
            Err(ModelError::unsupported(what, "put all of them in that folder"))
        }
        Err(error) => Err(ModelError::io(part)(error)),
    };
    parts.iter().map(part_bytes).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_part_names_them_all() {
        let both = Some("a-of-b-00001-of-00002.gguf a-of-b-00002-of-00002.gguf");
        for (name, expected) in [
            ("a-of-b-00001-of-00002.gguf", both),
            ("a-of-b-00002-of-00002.gguf", both),
            ("a-00003-of-00002.gguf", None),
            ("a-00000-of-00000.gguf", None),
            ("a-1-of-2.gguf", None),
            ("a-00001-of-+0002.gguf", None),
            ("a-00001-of-00002.safetensors", None),
            ("mixture-of-experts.gguf", None),
        ] {
            assert_eq!(part_names(name).map(|names| names.join(" ")).as_deref(), expected, "{name}");
        }
    }
}
