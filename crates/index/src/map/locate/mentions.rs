//! Picks out of a request what it gives exactly: the lines of a traceback, the paths of files and names from the code.

use kinglet_base::ProjectPath;
use kinglet_lang::{WordKind, words};
use kinglet_runner::{Frame, FrameLocator};

use crate::looks_like_code;
use crate::map::Map;

/// Only this many words of a text are tried as paths.
const MAX_PATHS: usize = 40;
/// Only this many words of a text are tried as names.
const MAX_NAMES: usize = 32;
/// Besides white space, these characters end a path in prose.
const PATH_DELIMITERS: &str = "`'\",;:()?!@#";

/// How sure it is that a word is a name from the code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    /// The word is spelled, called or quoted as only code is.
    Sure,
    /// The word has a capital in the middle of a sentence.
    Possible,
}

impl Certainty {
    /// Returns the factor by which the bonus for being named is multiplied.
    pub fn weight(self) -> f32 {
        match self {
            Self::Sure => 1.0,
            Self::Possible => 0.5,
        }
    }
}

impl Map {
    /// Finds the project's lines that a traceback in `text` passes through, innermost first.
    pub fn frames(&self, text: &str) -> Vec<Frame> {
        if !text.contains([':', '"']) {
            return Vec::new();
        }
        let mentioned = self.files.iter().filter(|path| text.contains(path.file_name())).cloned().collect();
        FrameLocator::new(&self.root, &ProjectPath::default(), mentioned).frames(text)
    }

    /// Finds the project's files that `text` names, by their whole paths or by the ends of them.
    pub fn files_in_text(&self, text: &str) -> Vec<&ProjectPath> {
        let mut files: Vec<&ProjectPath> = text
            .split(|c: char| c.is_whitespace() || PATH_DELIMITERS.contains(c))
            .map(|word| word.trim_end_matches('.'))
            .filter(|word| may_be_path(word))
            .take(MAX_PATHS)
            .flat_map(|word| self.files_named(word))
            .collect();
        files.dedup();
        files
    }
}

/// Tells whether `word` has an extension or a folder, or is a name such as `Makefile`.
fn may_be_path(word: &str) -> bool {
    word.contains(['.', '/']) || (word.ends_with("file") && word != "file")
}

/// Returns the words of `text` that may be names, once each and with how sure that is.
pub fn names_in(text: &str) -> Vec<(&str, Certainty)> {
    let mut names: Vec<(&str, Certainty)> = Vec::new();
    for (start, word) in prose_words(text) {
        let Some(certainty) = certainty_of(word, &text[..start], &text[start + word.len()..]) else { continue };
        let is_new = names.iter().all(|(name, _)| *name != word);
        if word.len() > 1 && is_new && names.len() < MAX_NAMES {
            names.push((word, certainty));
        }
    }
    names
}

/// Splits `text` into words, each after its offset. It looks inside quotes, because an apostrophe opens no string in
/// prose.
fn prose_words(text: &str) -> Vec<(usize, &str)> {
    let mut found = Vec::new();
    for word in words(text) {
        if matches!(word.kind, WordKind::Quoted) {
            let after_quote = word.span.start + 1;
            found.extend(words(&word.text[1..]).map(|inner| (after_quote + inner.span.start, inner.text)));
        } else {
            found.push((word.span.start, word.text));
        }
    }
    found
}

/// Judges `word` by its spelling and by the text `before` and `after` it. Returns `None` for an ordinary word.
fn certainty_of(word: &str, before: &str, after: &str) -> Option<Certainty> {
    let is_marked_as_code = after.starts_with(['(', '`']) || before.ends_with("::");
    if looks_like_code(word) || is_marked_as_code {
        Some(Certainty::Sure)
    } else if word.starts_with(char::is_uppercase) && before.trim_end().ends_with(char::is_alphanumeric) {
        Some(Certainty::Possible)
    } else {
        None
    }
}
