//! Adds patterns to `.gitignore` or a file like it, or removes them.

use kinglet_base::ProjectPath;
use lazy_regex::regex_is_match;

use super::document::{Change, Document};
use super::list::List;
use super::wording::{ADD, REMOVE, Token, Wording};
use crate::draft::Draft;
use crate::operation::Step;
use crate::request::Cue;

/// What people call the files that are often ignored, with the pattern for each.
const USUAL_PATTERNS: [(&str, &str); 8] = [
    ("log", "*.log"),
    ("pyc", "*.pyc"),
    (".pyc", "*.pyc"),
    (".log", "*.log"),
    ("tmp", "*.tmp"),
    ("swap", "*.swp"),
    ("backup", "*.bak"),
    ("env", ".env"),
];

static IGNORE_WORDS: Cue = Cue::new(
    "ignore, ignores, ignoring, ignored, git, make, folder, folders, directory, directories, dir, files, pattern, \
     patterns, covering, plus",
);

pub fn change_ignored(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wording = Wording::new(step.order);
    let named = wording.take_all(|token| regex_is_match!(r"^\.?(?:git|docker|npm|eslint|prettier)ignore$", token.text));
    let [file] = &named[..] else { return None };
    let path = ProjectPath::new(format!(".{}", file.text.trim_start_matches('.')))?;
    let [removes, adds, ignores] = [&REMOVE, &ADD, &IGNORE_WORDS].map(|cue| wording.take(cue));
    let words = wording.rest();
    // Two bare words in a row, as in "build artifacts", describe files and do not name them.
    let has_phrase = words.windows(2).any(|pair| &step.order.brief[pair[0].span.end..pair[1].span.start] == " ");
    if has_phrase || words.is_empty() || removes == (adds || (ignores && !removes)) {
        return None;
    }
    let patterns: Vec<_> = words.iter().map(|word| pattern(word, &step.order.brief, draft)).collect::<Option<_>>()?;
    let mut document = Document::open(draft, &path)?;
    for pattern in &patterns {
        let list = List::of_lines(document.text(), 0..document.text().len());
        let index = list.texts().iter().position(|line| line.trim_matches('/') == pattern.trim_matches('/'));
        document = match (removes, index) {
            (true, _) => document.edited(list.remove(index?)?)?,
            (false, None) => document.with_lines(pattern)?,
            (false, Some(_)) => continue,
        };
    }
    Change::new(vec![document], format!("{} {}", if removes { "Removed" } else { "Added" }, patterns.join(", ")))
}

/// Returns the pattern that a word stands for, unless it may be a description such as "Python".
fn pattern<'r>(word: &Token<'r>, brief: &str, draft: &Draft) -> Option<&'r str> {
    let is_kind_of_file = brief[word.span.end..].starts_with(" files");
    let usual = USUAL_PATTERNS.into_iter().find(|(name, _)| is_kind_of_file && *name == word.text);
    let is_usual_folder = regex_is_match!(r"^(?:build|dist|coverage|target|venv|htmlcov|logs|tmp|vendor)$", word.text);
    let is_folder = regex_is_match!(r"^ (?:folder|dir)", &brief[word.span.end..])
        || draft.workspace.root().join(word.text.replace(['/', '.'], "_")).exists();
    let is_literal = word.is_quoted || word.text.contains(['.', '*', '/', '_']) || is_usual_folder || is_folder;
    usual.map(|(_, pattern)| pattern).or(is_literal.then_some(word.text))
}
