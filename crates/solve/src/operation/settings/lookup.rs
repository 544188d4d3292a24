//! Finds the setting that a step describes.

use kinglet_base::ProjectPath;
use kinglet_index::{looks_like_code, nicknames};
use kinglet_lang::{line_end, line_start};
use lazy_regex::regex_is_match;

use super::document::Document;
use super::entries::{Entry, Format};
use super::wording::{Token, stems};
use crate::draft::Draft;
use crate::project::MAX_SOURCE_FILE_BYTES;

/// A step need not say these words of a name, and they alone do not describe it.
const WEAK_WORDS: &str = "default max num count days hours minutes seconds ms list map table all";
/// A description may have these words, as in "the lead time", although the setting does not.
const NEUTRAL_WORDS: &str = "default time long";

/// A setting that fits a description.
pub struct Match {
    pub document: Document,
    pub entry: Entry,
    /// How many words of its name the step has.
    said: usize,
    /// How many words of its name the step lacks, other than weak ones.
    unsaid: usize,
}

/// Whether a file is the project's own work, and not a test, a sample, a lock file or another's code.
pub fn is_own(path: &ProjectPath) -> bool {
    !path.is_test()
        && !regex_is_match!(r"(?:^|/)(?:docs?|examples?|_?vendor|dist|fixtures|bench\w*)/|[.-]lock\b", path.as_str())
}

/// Returns the setting that `words` describe, among those in `files` or else anywhere, of which `fits` approves.
///
/// It is several settings only if tools repeat one value under one name. It is none if there is any doubt.
pub fn described(
    draft: &Draft,
    words: &[Token],
    files: &[ProjectPath],
    fits: impl Fn(&Document, &Entry) -> bool,
) -> Vec<Match> {
    let wanted: Vec<_> = words.iter().flat_map(|word| stems(word.text)).collect();
    let is_searched = |path: &ProjectPath| match files {
        [] => is_own(path) && Format::of(path) != Format::Plain && may_hold(draft, path, &wanted),
        _ => files.contains(path),
    };
    let mut matches = Vec::new();
    for document in Document::all(draft, is_searched) {
        matches.extend(document.entries.iter().filter_map(|entry| matching(&document, entry, words, &wanted)));
    }
    // A setting that has the very name rules out those with a longer one, even if its own value does not fit.
    if matches.iter().any(|found| found.unsaid == 0 && found.said > 1) {
        matches.retain(|found| found.unsaid == 0);
    }
    matches.retain(|found| fits(&found.document, &found.entry));
    if matches.iter().any(|found| found.document.format == Format::Code && found.unsaid == 0) {
        matches.retain(|found| found.document.format == Format::Code);
    }
    // "The default separator" is DEFAULT_SEPARATOR, and not a parameter called separator.
    let is_exact = |found: &Match| found.said > 1 && found.said == wanted.len() && found.unsaid == 0;
    if matches.iter().any(is_exact) {
        matches.retain(is_exact);
    }
    let is_repeated = |found: &Match| {
        let is_same = found.document.value(&found.entry) == matches[0].document.value(&matches[0].entry);
        is_same && found.said > 1 && found.unsaid == 0 && matches!(found.document.format, Format::Toml | Format::Ini)
    };
    if matches.len() == 1 || matches.iter().all(is_repeated) { matches } else { Vec::new() }
}

/// Whether a file has one of the stems, which is much faster to tell than what its settings are.
fn may_hold(draft: &Draft, path: &ProjectPath, stems: &[String]) -> bool {
    let metadata = path.under(draft.workspace.root()).metadata();
    if !metadata.is_ok_and(|metadata| metadata.len() <= MAX_SOURCE_FILE_BYTES) {
        return false;
    }
    let bytes = draft.workspace.read(path).ok().flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes).to_lowercase();
    stems.iter().any(|stem| text.contains(stem))
}

/// Matches an entry if its name, its holders, its file and its comment account for every word of the description.
fn matching(document: &Document, entry: &Entry, words: &[Token], wanted: &[String]) -> Option<Match> {
    let name = stems(entry.name());
    let said = name.iter().filter(|stem| wanted.contains(stem)).count();
    if said == 0 {
        return None;
    }
    let weak = stems(WEAK_WORDS);
    let keys = stems(&entry.keys.join(" "));
    let unsaid = name.iter().filter(|stem| !wanted.contains(stem) && !weak.contains(stem)).count();
    let strong_name: Vec<_> = name.iter().filter(|stem| !weak.contains(stem)).collect();
    let telling = if strong_name.is_empty() { keys.iter().collect() } else { strong_name };
    let is_described = telling.iter().any(|stem| wanted.contains(stem) && !weak.contains(stem)) || said > 1;
    let context = stems(&format!(
        "{NEUTRAL_WORDS} {} {} {}",
        document.path(),
        nicknames(document.path()),
        comment(document, entry)
    ));
    let is_explained = wanted.iter().all(|stem| keys.contains(stem) || context.contains(stem));
    let is_key = |name: &str| entry.keys.iter().any(|key| key.replace('-', "_").eq_ignore_ascii_case(name));
    let has_names = words.iter().flat_map(|word| word.text.split('.')).filter(|part| looks_like_code(part)).all(is_key);
    let is_match = is_described && is_explained && has_names && unsaid <= 1;
    is_match.then(|| Match { document: document.clone(), entry: entry.clone(), said, unsaid })
}

/// Returns the comment after an entry, or else the one on the line above it.
fn comment<'d>(document: &'d Document, entry: &Entry) -> &'d str {
    let text = document.text();
    let marker = document.scanner().comment;
    let after = &text[entry.value.end..line_end(text, entry.value.end)];
    let above = text[..line_start(text, entry.start)].lines().next_back().unwrap_or("");
    after.split_once(marker).map(|(_, comment)| comment).or(above.trim().strip_prefix(marker)).unwrap_or("")
}
