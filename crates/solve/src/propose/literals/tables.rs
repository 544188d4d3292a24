//! Adds what a failing test mentions to a table, to a character class or to a string that is a set of characters.

use kinglet_lang::{Span, line_start, words};
use lazy_regex::regex;

use super::contents;
use crate::edit::Edit;
use crate::evidence::Symptom;
use crate::propose::idioms::is_pattern;
use crate::propose::{CandidateSet, EditPurpose};
use crate::site::Site;

const MAX_KEYS: usize = 12;
/// A string with more bytes than this is a message, and only its words may be keys.
const MAX_KEY_BYTES: usize = 40;
/// How many values from the table, and how many from the test, are tried for a new key.
const MAX_VALUES: usize = 4;
/// Multiplies the weight of a new row whose value is one of the test's strings.
const TEST_VALUE_FACTOR: f32 = 0.3;
/// Multiplies the weight of a new character in a class of a pattern.
const CHARACTER_CLASS_FACTOR: f32 = 0.5;
/// A table counts as sorted if it has more than this many rows for each that is out of order.
const ROWS_PER_MISPLACED: usize = 10;
/// A table with fewer rows than this is sorted only by chance.
const MIN_SORTED_ROWS: usize = 3;

/// Lists what a table may lack: the short strings of the error and the test, and then the words of all of them.
pub fn likely_keys(symptom: &Symptom) -> Vec<String> {
    let strings = symptom.strings();
    let whole = strings.iter().filter(|string| string.len() <= MAX_KEY_BYTES && !string.contains(' '));
    let parts = strings.iter().flat_map(|string| words(string)).map(|word| word.text);
    let mut keys: Vec<String> = Vec::new();
    for key in whole.copied().chain(parts).filter(|key| !key.contains(['"', '\''])) {
        if keys.len() < MAX_KEYS && keys.iter().all(|known| known != key) {
            keys.push(key.to_owned());
        }
    }
    keys
}

/// Adds a row for `key`, like its peers, to each table whose rows begin with a string. Any of `keys` may be its value.
pub fn add_rows(candidates: &mut CandidateSet, weight: f32, key: &str, keys: &[String]) {
    let site = candidates.site;
    for spans in &site.anatomy.tables {
        let rows: Option<Vec<_>> = spans.iter().map(|span| TableRow::read(site.code(span))).collect();
        let Some(rows) = rows else { continue };
        let key = in_case_of(key, &rows);
        if rows.iter().any(|row| row.key == key) {
            continue;
        }
        let previous = row_before(&key, &rows);
        let gap = gap_before(site, &spans[previous]);
        let quote = rows[previous].quote;
        for (rest, factor) in likely_rests(&rows, &key, keys) {
            let edit = Edit::insert(spans[previous].end, format!(",{gap}{quote}{key}{quote}{rest}"));
            candidates.add_edit(EditPurpose::Answer, weight * factor, edit);
        }
    }
}

/// A row that begins with a string.
struct TableRow<'s> {
    quote: &'s str,
    key: &'s str,
    /// All that follows the key, such as a colon and a value.
    rest: &'s str,
}

impl<'s> TableRow<'s> {
    fn read(code: &'s str) -> Option<Self> {
        let (_, [quote, key, rest]) = regex!(r#"(?s)^(["'])([^"']*)["']((?::.*)?)$"#).captures(code)?.extract();
        Some(Self { quote, key, rest })
    }

    /// Returns what follows this row's key, with `key` wherever the row repeats its own.
    fn rest_for(&self, key: &str) -> String {
        if self.key.is_empty() { self.rest.to_owned() } else { self.rest.replace(self.key, key) }
    }
}

/// Puts `key` in upper case if all of a table's keys are, since it is then looked up in that case.
fn in_case_of(key: &str, rows: &[TableRow]) -> String {
    let has_lower = rows.iter().any(|row| row.key.contains(char::is_lowercase));
    let has_upper = rows.iter().any(|row| row.key.contains(char::is_uppercase));
    if has_upper && !has_lower { key.to_uppercase() } else { key.to_owned() }
}

/// Returns the index of the row that `key` should follow: the last, unless the table is sorted.
fn row_before(key: &str, rows: &[TableRow]) -> usize {
    let last = rows.len() - 1;
    let misplaced = rows.windows(2).filter(|pair| pair[0].key > pair[1].key).count();
    let is_sorted = rows.len() >= MIN_SORTED_ROWS && misplaced * ROWS_PER_MISPLACED < rows.len();
    if is_sorted { rows.iter().rposition(|row| row.key < key).unwrap_or(last) } else { last }
}

/// Returns the line break and indentation before a row that has its own line, or else a space.
fn gap_before<'s>(site: &'s Site, row: &Span) -> &'s str {
    if site.opens_line(row.start) { site.code(&(line_start(site.text(), row.start) - 1..row.start)) } else { " " }
}

/// Lists the weighted texts that could follow a new key: the table's commonest values, with the new key substituted
/// where a row repeats its own, and the test's strings.
fn likely_rests(rows: &[TableRow], key: &str, keys: &[String]) -> Vec<(String, f32)> {
    let mut rests: Vec<(String, f32)> = Vec::new();
    for rest in rows.iter().filter(|row| !row.rest.contains('\n')).map(|row| row.rest_for(key)) {
        if rests.iter().all(|(known, _)| *known != rest) {
            let alike = rows.iter().filter(|row| row.rest_for(key) == rest).count();
            rests.push((rest, alike as f32 / rows.len() as f32));
        }
    }
    rests.sort_by(|a, b| b.1.total_cmp(&a.1));
    rests.truncate(MAX_VALUES);

    let quote = rows[0].quote;
    let has_string_values = rows[0].rest.ends_with(quote);
    if has_string_values {
        rests.extend(keys.iter().take(MAX_VALUES).map(|value| (format!(": {quote}{value}{quote}"), TEST_VALUE_FACTOR)));
    }
    rests
}

/// If `key` is one character, adds it to each class of a pattern and each string that is a set of characters.
pub fn add_characters(candidates: &mut CandidateSet, weight: f32, key: &str) {
    let site = candidates.site;
    let Ok(character) = key.parse::<char>() else { return };
    for string in &site.anatomy.strings {
        if is_pattern(site, string) {
            for edit in additions_to_classes(site, string, character) {
                candidates.add_edit(EditPurpose::Answer, weight * CHARACTER_CLASS_FACTOR, edit);
            }
        } else if let Some(edit) = addition_to_set(site, string, character) {
            candidates.add_edit(EditPurpose::Answer, weight, edit);
        }
    }
}

/// Lists an edit for each character class in `pattern`, which puts `character` at its start.
fn additions_to_classes(site: &Site, pattern: &Span, character: char) -> Vec<Edit> {
    let escape = if "-]^\\".contains(character) { "\\" } else { "" };
    let classes =
        regex!(r"\[\^?((?:[^\\\]]|\\.)+)\]").captures_iter(site.code(pattern)).filter_map(|class| class.get(1));
    classes.map(|members| Edit::insert(pattern.start + members.start(), format!("{escape}{character}"))).collect()
}

/// Adds `character` to a string that is a set without it: after its twin in the other case, or else at the end.
fn addition_to_set(site: &Site, string: &Span, character: char) -> Option<Edit> {
    let (inside, _) = contents(site, string)?;
    let members = site.code(&inside);
    if !is_character_set(members) || members.contains(character) {
        return None;
    }
    let twin = members.find(|other: char| other.eq_ignore_ascii_case(&character));
    let offset = twin.map_or(inside.end, |twin| inside.start + twin + character.len_utf8());
    Some(Edit::insert(offset, character))
}

/// Whether `text` looks like a set of characters: it has several, and none but a backslash is repeated.
fn is_character_set(text: &str) -> bool {
    let has_repeat =
        text.char_indices().any(|(index, character)| character != '\\' && text[..index].contains(character));
    text.len() > 1 && !has_repeat
}
