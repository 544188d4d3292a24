//! Strings, patterns and tables, mended from the difference between what a test expected and what came.

use kinglet_lang::{Kind, Span, line_start, words};
use lazy_regex::regex;
use similar::DiffTag;

use super::idioms::is_pattern;
use super::{Candidate, Candidates, Material, Purpose};
use crate::edit::Edit;
use crate::evidence::Symptom;
use crate::site::Site;

/// Most faults of a table or a constant are of this kind, and this fraction as many of a function's.
const IN_FUNCTION: f32 = 0.2;
const MOST_KEYS: usize = 12;
const LONGEST_KEY: usize = 40;
const MOST_VALUES: usize = 4;
/// A string this long does not show in a test's value by chance.
const TELLING_LENGTH: f32 = 10.0;
/// A string that grows by more than this has been given the test's whole answer.
const MOST_GROWTH: usize = 200;

pub(super) fn literals(site: &Site, material: &Material) -> Vec<Candidate> {
    let mut from_difference = Candidates::at(site);
    let mut extended = Candidates::at(site);
    for (symptom, rank) in material.evidence.symptoms.iter().zip(1..) {
        if let Some([left, right]) = &symptom.compared {
            for (actual, expected) in [(left, right), (right, left)] {
                respell_strings(&mut from_difference, actual, expected);
            }
        }
        let keys = keys(symptom);
        for (key, place) in keys.iter().zip(1..) {
            let weight = 1.0 / (rank * place) as f32;
            add_rows(&mut extended, weight, key, &keys);
            add_characters(&mut extended, weight, key);
        }
    }
    let scale = if site.definition.kind == Kind::Value { 1.0 } else { IN_FUNCTION };
    [from_difference.sharing(0.5 * scale, 2.0), extended.sharing(0.5 * scale, 3.0)].concat()
}

/// The inside of a string's quotes, and the quote itself.
fn contents<'s>(site: &'s Site, string: &Span) -> Option<(Span, &'s str)> {
    let code = site.code(string);
    let opening = regex!(r#"^[A-Za-z]*("""|'''|["'`])"#).captures(code)?;
    let quote = opening.get(1)?.as_str();
    let inside = string.start + opening.get_match().end()..string.end.checked_sub(quote.len())?;
    (inside.start <= inside.end && code.ends_with(quote)).then_some((inside, quote))
}

/// Has each string that shows in `actual` say what `expected` has in its place, alone, with its copies, and all together.
fn respell_strings(found: &mut Candidates, actual: &str, expected: &str) {
    let site = found.site;
    let [actual, expected] = [actual, expected].map(unquoted);
    let alignment = Alignment::new(actual, expected);
    for takes_neighbours in [true, false] {
        let mut edits = Vec::new();
        for (inside, quote) in site.anatomy.strings.iter().filter_map(|string| contents(site, string)) {
            for fixed in fixed_parts(site, &inside) {
                let old = site.code(&fixed);
                let shown = actual.match_indices(old).map(|(start, _)| start..start + old.len());
                let new = shown.map(|span| alignment.counterpart(&span, takes_neighbours)).find(|new| *new != old);
                let new = new.filter(|new| !new.is_empty() && new.len() <= old.len() + MOST_GROWTH);
                edits.extend(new.map(|new| Edit::new(fixed, escaped(new, quote))));
            }
        }
        // A sign or two shows in any text by chance.
        let weight = |edit: &Edit| (edit.span.len() as f32 / TELLING_LENGTH).min(1.0).powi(2);
        let telling = edits.iter().filter(|edit| weight(edit) > 0.1);
        if let Some(all) = Edit::joined(site.text(), telling) {
            found.add_for(Purpose::Answer, 0.3, all);
        }
        for edit in &edits {
            let copies = edits.iter().filter(|other| site.code(&other.span) == site.code(&edit.span));
            let everywhere = Edit::joined(site.text(), copies).filter(|all| all.span.start == edit.span.start);
            found.add_for(Purpose::Answer, weight(edit) / 4.0, edit.clone());
            if let Some(everywhere) = everywhere {
                found.add_for(Purpose::Answer, weight(edit), everywhere);
            }
        }
    }
}

fn unquoted(value: &str) -> &str {
    let inside = regex!(r#"^b?(?:'(.*)'|"(.*)")$"#).captures(value).and_then(|found| found.get(1).or(found.get(2)));
    inside.map_or(value, |inside| inside.as_str())
}

fn escaped(text: &str, quote: &str) -> String {
    text.replace(&format!("\\{quote}"), quote).replace(quote, &format!("\\{quote}"))
}

/// The parts of a string between its placeholders.
fn fixed_parts(site: &Site, inside: &Span) -> Vec<Span> {
    let placeholders = regex!(r"\$?\{[^{}]*\}|%(?:\(\w+\))?[-0-9.]*[sdrfx]").find_iter(site.code(inside));
    let mut parts = Vec::new();
    let mut start = inside.start;
    for placeholder in placeholders {
        parts.push(start..inside.start + placeholder.start());
        start = inside.start + placeholder.end();
    }
    parts.push(start..inside.end);
    parts.retain(|part| !part.is_empty());
    parts
}

/// Two texts, side by side: each pair of spans is equal, or stands for the other.
struct Alignment<'t> {
    new: &'t str,
    pairs: Vec<(Span, Span, bool)>,
}

impl<'t> Alignment<'t> {
    fn new(old: &str, new: &'t str) -> Self {
        let cut = |text| -> Vec<&str> { regex!(r"\w+|\\.|(?s:.)").find_iter(text).map(|it| it.as_str()).collect() };
        let [old_pieces, new_pieces] = [cut(old), cut(new)];
        let ends = |pieces: &[&str]| -> Vec<usize> {
            let sums = pieces.iter().scan(0, |sum, piece| Some(std::mem::replace(sum, *sum + piece.len())));
            sums.chain([pieces.concat().len()]).collect()
        };
        let [old_ends, new_ends] = [ends(&old_pieces), ends(&new_pieces)];
        let pairs = kinglet_workspace::differences(&old_pieces, &new_pieces).into_iter().map(|op| {
            let old = old_ends[op.old_range().start]..old_ends[op.old_range().end];
            let new = new_ends[op.new_range().start]..new_ends[op.new_range().end];
            (old, new, op.tag() == DiffTag::Equal)
        });
        Self { new, pairs: pairs.collect() }
    }

    /// What the new text has for a span of the old. What was put in at its very edge may belong to it, or not.
    fn counterpart(&self, span: &Span, takes_neighbours: bool) -> &'t str {
        let mut taken = self.pairs.iter().filter_map(|(old, new, is_equal)| {
            let overlaps = old.start < span.end && span.start < old.end;
            let is_at_edge = old.is_empty() && (old.start == span.start || old.start == span.end);
            let moved = |offset: usize| new.start + offset.clamp(old.start, old.end) - old.start;
            let part = if *is_equal { moved(span.start)..moved(span.end) } else { new.clone() };
            (overlaps || (is_at_edge && takes_neighbours)).then_some(part)
        });
        let Some(first) = taken.next() else { return "" };
        let end = taken.next_back().map_or(first.end, |last| last.end);
        self.new.get(first.start..end).unwrap_or_default()
    }
}

/// What a table may lack: the short strings of the error and the test, and then the words of the longer ones.
fn keys(symptom: &Symptom) -> Vec<String> {
    let strings = symptom.strings();
    let whole = strings.iter().filter(|string| string.len() <= LONGEST_KEY && !string.contains(' '));
    let parts = strings.iter().flat_map(|string| words(string)).map(|word| word.text);
    let mut keys: Vec<String> = Vec::new();
    for key in whole.copied().chain(parts).filter(|key| !key.contains(['"', '\''])) {
        if keys.len() < MOST_KEYS && keys.iter().all(|known| known != key) {
            keys.push(key.to_owned());
        }
    }
    keys
}

/// One more row, like its peers, in each table whose rows begin with a string.
fn add_rows(found: &mut Candidates, weight: f32, key: &str, keys: &[String]) {
    let site = found.site;
    for rows in &site.anatomy.tables {
        let parts: Option<Vec<_>> = rows.iter().map(|row| Row::read(site.code(row))).collect();
        let Some(parts) = parts else { continue };
        let key = in_case_of(key, parts.iter().map(|row| row.key));
        if parts.iter().any(|row| row.key == key) {
            continue;
        }
        let is_sorted =
            parts.len() > 2 && parts.windows(2).filter(|pair| pair[0].key > pair[1].key).count() * 10 < parts.len();
        let before = parts.iter().rposition(|row| is_sorted && row.key < key.as_str()).unwrap_or(parts.len() - 1);
        let previous = &rows[before];
        let has_own_line = site.opens_line(previous.start);
        let gap =
            if has_own_line { site.code(&(line_start(site.text(), previous.start) - 1..previous.start)) } else { " " };
        for (rest, likelihood) in rests(&parts, &key, keys) {
            let quote = parts[before].quote;
            let edit = Edit::insert(previous.end, format!(",{gap}{quote}{key}{quote}{rest}"));
            found.add_for(Purpose::Answer, weight * likelihood, edit);
        }
    }
}

/// A row that begins with a string.
struct Row<'s> {
    quote: &'s str,
    key: &'s str,
    /// All that follows the key, such as a colon and a value.
    rest: &'s str,
}

impl<'s> Row<'s> {
    fn read(code: &'s str) -> Option<Self> {
        let (_, [quote, key, rest]) = regex!(r#"(?s)^(["'])([^"']*)["']((?::.*)?)$"#).captures(code)?.extract();
        Some(Self { quote, key, rest })
    }
}

/// What may follow a new key: the key again where rows map to themselves, the commonest values, or a test's string.
fn rests(rows: &[Row], key: &str, keys: &[String]) -> Vec<(String, f32)> {
    let share = |is_it: &dyn Fn(&Row) -> bool| rows.iter().filter(|row| is_it(row)).count() as f32 / rows.len() as f32;
    let own = |row: &Row| if row.key.is_empty() { row.rest.to_owned() } else { row.rest.replace(row.key, key) };
    let mut rests: Vec<(String, f32)> = Vec::new();
    for rest in rows.iter().filter(|row| !row.rest.contains('\n')).map(own) {
        if rests.iter().all(|(known, _)| *known != rest) {
            let likelihood = share(&|row| own(row) == rest);
            rests.push((rest, likelihood));
        }
    }
    rests.sort_by(|a, b| b.1.total_cmp(&a.1));
    rests.truncate(MOST_VALUES);
    let quote = rows[0].quote;
    if rows[0].rest.ends_with(quote) {
        rests.extend(keys.iter().take(MOST_VALUES).map(|value| (format!(": {quote}{value}{quote}"), 0.3)));
    }
    rests
}

/// A table that has all its keys in one letter case is looked up in that case.
fn in_case_of<'k>(key: &str, mut peers: impl Iterator<Item = &'k str> + Clone) -> String {
    if peers.clone().all(|peer| !peer.contains(char::is_lowercase)) && peers.any(|it| it.contains(char::is_uppercase)) {
        key.to_uppercase()
    } else {
        key.to_owned()
    }
}

/// One more character in a class of a pattern, or in a string that is a set of characters.
fn add_characters(found: &mut Candidates, weight: f32, key: &str) {
    let site = found.site;
    let mut characters = key.chars();
    let (Some(character), None) = (characters.next(), characters.next()) else { return };
    for string in &site.anatomy.strings {
        if is_pattern(site, string) {
            for class in
                regex!(r"\[\^?((?:[^\\\]]|\\.)+)\]").captures_iter(site.code(string)).filter_map(|it| it.get(1))
            {
                let escape = if "-]^\\".contains(character) { "\\" } else { "" };
                let edit = Edit::insert(string.start + class.start(), format!("{escape}{character}"));
                found.add_for(Purpose::Answer, weight / 2.0, edit);
            }
        } else if let Some((inside, _)) =
            contents(site, string).filter(|(inside, _)| is_set(site.code(inside), character))
        {
            let twin = site.code(&inside).find(|other: char| other.eq_ignore_ascii_case(&character));
            let offset = twin.map_or(inside.end, |twin| inside.start + twin + character.len_utf8());
            found.add_for(Purpose::Answer, weight, Edit::insert(offset, character));
        }
    }
}

/// Whether `text` has each of several characters once, and lacks `character`.
fn is_set(text: &str, character: char) -> bool {
    let is_repeated = |(index, own): (usize, char)| own != '\\' && text[..index].contains(own);
    text.len() > 1 && !text.contains(character) && !text.char_indices().any(is_repeated)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::propose::results_of;

    #[test]
    fn a_string_or_a_table_gets_what_the_test_misses() {
        let compared = |left: &str, right: &str| format!("E   AssertionError\nE   left: {left}\nE   right: {right}");
        for (code, detail, mended) in [
            (
                "def f(n):\n    return f'<td>{n} item(s)</td>'\n",
                compared("'<td>2 item(s)</td>'", "'<td class=\"n\">2 things</td>'"),
                "def f(n):\n    return f'<td class=\"n\">{n} things</td>'\n",
            ),
            (
                "UNITS = {\n    'g': 'g',\n    'kg': 'kg',\n}\n",
                "E   KeyError: 'oz'".to_owned(),
                "UNITS = {\n    'g': 'g',\n    'kg': 'kg',\n    'oz': 'oz',\n}\n",
            ),
            ("YES = ('Y', 'ON')\n", "E   ValueError: 'true'".to_owned(), "YES = ('Y', 'ON', 'TRUE')\n"),
            ("FLAGS = 'rwx'\n", "E   ValueError: bad flag 'W'".to_owned(), "FLAGS = 'rwWx'\n"),
            ("NAME = compile(r'[a-z]+')\n", "E   ValueError: 'a-b'".to_owned(), "NAME = compile(r'[\\-a-z]+')\n"),
        ] {
            assert!(results_of(literals, "a.py", code, &detail).contains(&mended.to_owned()), "{mended}");
        }
    }
}
