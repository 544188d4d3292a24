//! The user's uncommitted work. A finding after an unfinished change is mended by carrying that change on.

use kinglet_lang::{Word, WordKind, words};

use crate::RecentChange;
use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::edit::word_hunks;

/// A hunk with more bytes than this is new code, in which a word does not stand for the old one at its place.
const MAX_COMPARED_BYTES: usize = 4000;

#[derive(Default)]
pub struct UnfinishedChange {
    /// The lines that each hunk has removed, and those that it has added.
    hunks: Vec<(String, String)>,
    /// Each run of words that was replaced, with its replacement.
    replacements: Vec<(String, String)>,
}

impl UnfinishedChange {
    pub fn read(project: &Draft, recent: &[RecentChange]) -> Self {
        let with_added = |change: &RecentChange| {
            let source = project.original(&change.path).ok().filter(|source| source.language.has_grammar())?;
            Some((change.removed.clone(), source.text.get(change.span(&source.text))?.to_owned()))
        };
        Self::of_hunks(recent.iter().filter_map(with_added).collect())
    }

    pub fn of_hunks(hunks: Vec<(String, String)>) -> Self {
        let mut replacements = Vec::new();
        for (old, new) in hunks.iter().filter(|(old, new)| old.len() + new.len() <= MAX_COMPARED_BYTES) {
            let edits = word_hunks(old, new).into_iter();
            replacements.extend(edits.map(|edit| (old[edit.span].trim().to_owned(), edit.text.trim().to_owned())));
        }
        Self { hunks, replacements }
    }

    /// Each piece of a line that was replaced, from its first changed word to its last, with what stands there now.
    pub fn edits(&self) -> impl Iterator<Item = (&str, &str)> {
        let paired = self.hunks.iter().filter(|(old, new)| old.lines().count() == new.lines().count());
        paired.flat_map(|(old, new)| old.lines().zip(new.lines())).filter_map(|(old, new)| changed_middle(old, new))
    }

    /// Each name that was replaced by another, with that other. Where more was replaced, it is the first name of each.
    pub fn renames(&self) -> impl Iterator<Item = (&str, &str)> {
        fn first_name(code: &str) -> Option<&str> {
            let line = code.lines().find(|line| !line.trim_start().starts_with(['#', '/', '@']))?;
            let is_whole = |word: &Word| word.kind == WordKind::Name && !line[word.span.end..].starts_with('.');
            words(line).next().filter(is_whole).map(|word| word.text)
        }
        self.replacements.iter().filter_map(|(old, new)| first_name(old).zip(first_name(new)))
    }

    /// Whether some line differs from what it was only in that it has `new` for `old`, each of which has as many names.
    pub fn only_renames(&self, old: &str, new: &str) -> bool {
        let count_names = |code: &str| words(code).filter(|word| word.kind == WordKind::Name).count();
        let has_such_line = |(removed, added): &(String, String)| {
            let mut renamed = removed.lines().filter(|line| line.contains(old)).map(|line| line.replace(old, new));
            renamed.any(|line| added.contains(line.trim()))
        };
        count_names(old) == count_names(new) && self.hunks.iter().any(has_such_line)
    }

    /// The changed lines that have `name`, as a diff for the model to read.
    pub fn lines_with(&self, name: &str) -> String {
        let marked =
            |mark: char, lines: &str| String::from_iter(lines.lines().map(|line| format!("{mark}{}\n", line.trim())));
        let hunks = self.hunks.iter().filter(|(_, added)| contains_word(added, name));
        hunks.map(|(removed, added)| marked('-', removed) + &marked('+', added)).collect()
    }

    /// The code that stood where the variable or the field `name` is now read.
    pub fn replaced_by<'u>(&'u self, name: &'u str) -> impl Iterator<Item = &'u str> {
        let reads_name = move |new: &str| {
            let member = new.rsplit('.').next().unwrap_or(new);
            member.trim_start_matches('*') == name && !new.contains(' ')
        };
        let replaced = self.replacements.iter().filter(move |(old, new)| !old.is_empty() && reads_name(new));
        replaced.map(|(old, _)| old.as_str())
    }

    /// The pieces of strings in whose place the string `name` is now formatted, each as a string of its own.
    pub fn replaced_in_strings(&self, name: &str) -> Vec<String> {
        let mut pieces = Vec::new();
        for (removed, added) in self.hunks.iter().filter(|(_, added)| contains_word(added, name)) {
            let [old, new] = [removed, added].map(|code| words(code).filter(|word| word.kind == WordKind::Quoted));
            pieces.extend(old.zip(new).filter_map(|(old, new)| piece_under_field(old.text, new.text)));
        }
        pieces
    }

    /// The lines that were added.
    pub fn added_lines(&self) -> impl Iterator<Item = &str> {
        self.hunks.iter().flat_map(|(_, added)| added.lines())
    }

    /// Whether one of the lines of `code` was added, and has brought in `name`.
    pub fn introduces(&self, name: &str, code: &str) -> bool {
        self.hunks.iter().any(|(removed, added)| {
            let is_part_of_code = |line: &str| contains_word(line, name) && code.contains(line.trim());
            added.lines().any(is_part_of_code) && !contains_word(removed, name)
        })
    }

    /// Whether replacing the lines `old` by `new` would put back a line that the user has changed.
    pub fn is_taken_back(&self, old: &str, new: &str) -> bool {
        let has_line =
            |lines: &str, line: &str| !line.trim().is_empty() && lines.lines().any(|own| own.trim() == line.trim());
        self.hunks.iter().any(|(removed, added)| {
            old.lines().any(|line| has_line(added, line)) && new.lines().any(|line| has_line(removed, line))
        })
    }
}

/// What is left of two lines without the words that they begin and end with alike.
fn changed_middle<'l>(old: &'l str, new: &'l str) -> Option<(&'l str, &'l str)> {
    let [old_words, new_words] = [old, new].map(|line| Vec::from_iter(words(line)));
    let same_start = old_words.iter().zip(&new_words).take_while(|(a, b)| a.text == b.text).count();
    let [old_rest, new_rest] = [&old_words[same_start..], &new_words[same_start..]];
    let same_end = old_rest.iter().rev().zip(new_rest.iter().rev()).take_while(|(a, b)| a.text == b.text).count();
    let middle = |line: &'l str, rest: &[Word]| {
        let changed = &rest[..rest.len() - same_end];
        Some(&line[changed.first()?.span.start..changed.last()?.span.end])
    };
    middle(old, old_rest).zip(middle(new, new_rest))
}

/// What the string `old` has where the string `new`, which is otherwise the same, has a field to format.
fn piece_under_field(old: &str, new: &str) -> Option<String> {
    let mut fields = lazy_regex::regex!(r"%[sv]|\{\w*\}").find_iter(new);
    let piece = fields.find_map(|field| old.strip_prefix(&new[..field.start()])?.strip_suffix(&new[field.end()..]))?;
    let quote = &old[..1];
    (old != new).then(|| format!("{quote}{piece}{quote}"))
}
