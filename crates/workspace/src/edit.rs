//! Finds the text that a model means to replace, although it seldom copies it exactly.
//!
//! Invariant: only layout and typography are forgiven, never words, and only one place may match.

use regex::Regex;
use similar::DiffTag;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

static LINE_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A *(\d+)(?:\t|: ?| ?[|│] ?|→)").expect("the pattern is valid"));
const SPACES_PER_TAB: usize = 4;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    pub everywhere: bool,
    /// Decides between places that match equally, if one of them begins exactly here.
    pub line: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("the old text is not in the file{}", hint(nearest))]
    NotFound { nearest: String },
    #[error("the old text occurs {} times, at lines {lines:?}; add a neighbouring line to pick one", lines.len())]
    Ambiguous { lines: Vec<usize> },
    #[error("two of the edits overlap; join them into one")]
    Overlap,
    #[error("the old text is empty; give a line that is in the file, and repeat it in the new text")]
    Empty,
}

fn hint(nearest: &str) -> String {
    match nearest {
        "" => "; read the file and copy it exactly".to_owned(),
        _ => format!("; copy it exactly. The closest lines are:\n{nearest}"),
    }
}

type Splice = (Range<usize>, String);

/// Each is looked for in `text` as it is. One that is not there may build on those before it.
pub fn apply(text: &str, replacements: &[Replacement]) -> Result<String, EditError> {
    let mut splices: Vec<Splice> = Vec::new();
    for (index, replacement) in replacements.iter().enumerate() {
        match locate(text, replacement) {
            Ok(found) if found.iter().all(|splice| splices.contains(splice)) => {}
            Ok(found) => splices.extend(found),
            Err(EditError::NotFound { .. }) if index > 0 => {
                return apply(&spliced(text, splices)?, &replacements[index..]);
            }
            Err(error) => return Err(error),
        }
    }
    spliced(text, splices)
}

fn spliced(text: &str, mut splices: Vec<Splice>) -> Result<String, EditError> {
    splices.sort_by_key(|(range, _)| range.start);
    let (mut result, mut done) = (String::new(), 0);
    for (range, new) in splices {
        result += text.get(done..range.start).ok_or(EditError::Overlap)?;
        result += &new;
        done = range.end;
    }
    Ok(result + &text[done..])
}

fn locate(text: &str, replacement: &Replacement) -> Result<Vec<Splice>, EditError> {
    let [old, new] =
        [&replacement.old, &replacement.new].map(|side| side.replace("\r\n", "\n").replace('\u{FEFF}', ""));
    if old.trim().is_empty() {
        return Err(EditError::Empty);
    }
    let mut readings = vec![(old.clone(), new.clone(), replacement.line)];
    if let Some((first, bare)) = without_numbers(&old).filter(|(_, bare)| !bare.trim().is_empty()) {
        readings.push((bare, without_numbers(&new).map_or(new.clone(), |(_, bare)| bare), Some(first)));
    }
    if !old.contains('\n') && old.contains('\\') {
        let unescaped = |side: &str| side.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"");
        readings.push((unescaped(&old), unescaped(&new), replacement.line));
    }
    for (old, new, line) in readings {
        let mut found = exact(text, &old, &new);
        for likeness in [|line: &str| line.trim_end().to_owned(), |line: &str| plain(line.trim())] {
            found = if found.is_empty() { by_lines(text, &old, &new, likeness) } else { found };
        }
        found = if found.is_empty() { exact(text, &plain(&old), &new) } else { found };
        let lines = || found.iter().map(|(range, _)| 1 + text[..range.start].matches('\n').count());
        match found.len() {
            0 => {}
            _ if found.len() == 1 || replacement.everywhere => return Ok(found),
            _ => {
                let chosen = lines().take(1000).position(|at| Some(at) == line).map(|index| vec![found[index].clone()]);
                return chosen.ok_or_else(|| EditError::Ambiguous { lines: lines().take(10).collect() });
            }
        }
    }
    Err(EditError::NotFound { nearest: nearest(text, &old) })
}

/// A match that splits a word counts only if there is no other, and one that splits a number never.
fn exact(text: &str, old: &str, new: &str) -> Vec<Splice> {
    let splits = |range: &Range<usize>, is_part: fn(char) -> bool| {
        [range.start, range.end].iter().any(|&at| text[..at].ends_with(is_part) && text[at..].starts_with(is_part))
    };
    let mut found = Vec::from_iter(text.match_indices(old).map(|(at, _)| at..at + old.len()));
    // Matches that overlap each other are two places as well.
    if let [only] = &found[..] {
        let next = text.ceil_char_boundary(only.start + 1);
        found.extend(text[next..].find(old).map(|at| next + at..next + at + old.len()));
    }
    let splits_word = |range: &Range<usize>| splits(range, |c| c.is_ascii_alphanumeric() || c == '_');
    let has_whole = !found.iter().all(splits_word);
    found.retain(|range| {
        if has_whole { !splits_word(range) } else { !splits(range, |c| c.is_ascii_digit()) && !old.ends_with('\n') }
    });
    found.into_iter().map(|range| with_missing_indentation(text, range, old, new)).collect()
}

/// A line that was quoted without all of its indentation lends the rest to the lines that replace it.
fn with_missing_indentation(text: &str, range: Range<usize>, old: &str, new: &str) -> Splice {
    let missing = &text[text[..range.start].rfind('\n').map_or(0, |at| at + 1)..range.start];
    if missing.is_empty() || !missing.trim().is_empty() {
        return (range, new.to_owned());
    } else if new.is_empty() && old.ends_with('\n') {
        return (range.start - missing.len()..range.end, String::new());
    }
    let full = missing.len() + indentation(old).len();
    let opens_block = new.lines().next().is_some_and(|first| first.trim_end().ends_with([':', '{']));
    let is_shallow =
        |second: &str| !second.trim().is_empty() && indentation(second).len() < full + usize::from(opens_block);
    if old.trim_end().contains('\n') || !new.lines().nth(1).is_some_and(is_shallow) {
        return (range, new.to_owned());
    }
    let lines = new.split_inclusive('\n').enumerate();
    (
        range,
        lines
            .map(
                |(index, line)| {
                    if index == 0 || line.trim().is_empty() { line.to_owned() } else { format!("{missing}{line}") }
                },
            )
            .collect(),
    )
}

/// Compares the lines that are not blank, each as `likeness` makes it.
fn by_lines(text: &str, old: &str, new: &str, likeness: fn(&str) -> String) -> Vec<Splice> {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let lines = starts.zip(text.split('\n')).filter(|(_, line)| !line.trim().is_empty());
    let lines = Vec::from_iter(lines.map(|(start, line)| (start, line, likeness(line))));
    let quoted = Vec::from_iter(old.lines().filter(|line| !line.trim().is_empty()));
    let wanted = Vec::from_iter(quoted.iter().map(|line| likeness(line)));
    let matches = lines.windows(wanted.len().max(1)).filter(|window| window.iter().map(|(.., like)| like).eq(&wanted));
    let blank_lines = |side: &str| side.len() - side.trim_start_matches('\n').len();
    let trailing = |side: &str| side.len() - side.trim_end_matches('\n').len();
    let new = &new[blank_lines(new).min(blank_lines(old))..];
    let new = &new[..new.len() - trailing(new).min(trailing(old).max(1))];
    let splices = matches.filter_map(|window| {
        let (first, (last, line, _)) = (window.first()?.0, window.last()?);
        let end = (last + line.len() + usize::from(new.is_empty())).min(text.len());
        Some((first..end, relaid(new, &quoted, &Vec::from_iter(window.iter().map(|(_, line, _)| *line)))?))
    });
    splices.collect()
}

/// `new` in the file's layout, given how the model `quoted` the `real` lines. Lines that it kept stay as they were.
fn relaid(new: &str, quoted: &[&str], real: &[&str]) -> Option<String> {
    let pairs = || quoted.iter().zip(real).map(|(quoted, real)| (indentation(quoted), indentation(real)));
    let depths: BTreeMap<_, _> = pairs().collect();
    let is_consistent = pairs().all(|(quoted, real)| depths[quoted] == real);
    let has_tabs = real.iter().any(|line| line.starts_with('\t'));
    let new = Vec::from_iter(new.split('\n'));
    let mut lines = Vec::new();
    for (tag, from, to) in crate::differences(quoted, &new).iter().map(|operation| operation.as_tag_tuple()) {
        let filled = |lines: &[&str]| lines.iter().filter(|line| !line.trim().is_empty()).count();
        let new = &new[to];
        for (offset, line) in new.iter().enumerate() {
            let (depth, own) = (indentation(line), from.start + filled(&new[..offset]));
            lines.push(match tag {
                DiffTag::Equal => real[own].to_owned(),
                _ if line.trim().is_empty() => String::new(),
                _ if from.len() == filled(new) && depth == indentation(quoted[own]) => {
                    format!("{}{}", indentation(real[own]), line.trim_start())
                }
                _ if is_consistent => format!("{}{}", moved(depth, &depths, has_tabs)?, line.trim_start()),
                _ => return None,
            });
        }
    }
    Some(lines.join("\n"))
}

/// The file's indentation for a line that the model indented by `depth`.
fn moved(depth: &str, depths: &BTreeMap<&str, &str>, has_tabs: bool) -> Option<String> {
    let width = |indent: &str| indent.replace('\t', &" ".repeat(SPACES_PER_TAB)).len() as isize;
    let (quoted, real) = depths.iter().min_by_key(|(quoted, _)| (width(quoted) - width(depth)).abs())?;
    let columns = usize::try_from(width(real) + width(depth) - width(quoted)).ok()?;
    Some(if has_tabs { "\t".repeat(columns.div_ceil(SPACES_PER_TAB)) } else { " ".repeat(columns) })
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// With plain quotes and dashes, and single spaces between words.
fn plain(text: &str) -> String {
    let mut plain = String::new();
    for character in text.chars() {
        match character {
            '“' | '”' | '„' | '"' | '‘' | '’' | '\'' => {
                plain.push(if "‘’'".contains(character) { '\'' } else { '"' })
            }
            '\u{2010}'..='\u{2015}' | '−' => plain.push('-'),
            '\n' => plain.push('\n'),
            _ if character.is_whitespace() => plain.extend((!plain.ends_with(' ')).then_some(' ')),
            _ => plain.push(character),
        }
    }
    plain
}

/// The first number and the bare text, if each line starts with its number as a listing shows it.
fn without_numbers(text: &str) -> Option<(usize, String)> {
    let numbers = text.lines().filter(|line| !line.is_empty()).map(|line| LINE_NUMBER.captures(line)?[1].parse().ok());
    let numbers: Vec<usize> = numbers.collect::<Option<_>>()?;
    let bare = text.split_inclusive('\n').map(|line| LINE_NUMBER.replace(line, ""));
    Some((*numbers.first().filter(|_| numbers.is_sorted())?, bare.collect()))
}

/// The lines around the one most like the first of `old`.
fn nearest(text: &str, old: &str) -> String {
    let first = old.trim().lines().next().unwrap_or_default();
    let words = Vec::from_iter(
        first.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).take(30),
    );
    let shared = |line: &str| words.iter().filter(|word| line.contains(**word)).map(|word| word.len()).sum::<usize>();
    let best = text.lines().enumerate().map(|(index, line)| (shared(line), std::cmp::Reverse(index))).max();
    let Some((3.., std::cmp::Reverse(index))) = best else { return String::new() };
    let lines = text.lines().skip(index).take(old.trim().lines().count().clamp(2, 12));
    Vec::from_iter(lines.map(|line| &line[..line.floor_char_boundary(200)])).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, edits: &[(&str, &str)]) -> Result<String, EditError> {
        let edits =
            edits.iter().map(|&(old, new)| Replacement { old: old.into(), new: new.into(), ..Replacement::default() });
        apply(text, &Vec::from_iter(edits))
    }

    #[test]
    fn layout_is_forgiven_and_the_files_own_is_kept() {
        const CODE: &str = "def f():\n    if a:  \n        b(“x”)\n\n    return 1\n";
        for (case, text, old, new, expected) in [
            (
                "no indentation",
                CODE,
                "if a:\n    b(\"x\")",
                "if a:\n    b(\"x\")\n    c()",
                CODE.replace("”)\n", "”)\n        c()\n"),
            ),
            ("flattened", CODE, "if a:\nb(\"x\")\nreturn 1", "if a:\nb(\"x\")\n\nreturn 2", CODE.replace('1', "2")),
            ("a line grows", CODE, "return 1", "g()\nreturn 1", CODE.replace("    return", "    g()\n    return")),
            ("a line is removed", CODE, "return 1\n", "", CODE.replace("    return 1\n", "")),
            ("numbers", CODE, "   5:     return 1", "   5:     return 2", CODE.replace('1', "2")),
            ("numbers pick one", "a\na\n", "2\ta", "b", "a\nb\n".into()),
            ("numeric keys", "1: a\n2: b\n", "1: a\n2: b", "1: c\n2: b", "1: c\n2: b\n".into()),
            ("escaped twice", "a\nb\n", "a\\nb", "c\\nd", "c\nd\n".into()),
            (
                "tabs",
                "f {\n\tg\n}\n",
                "  g\n}",
                "  g\n  if {\n      h\n  }\n}",
                "f {\n\tg\n\tif {\n\t\th\n\t}\n}\n".into(),
            ),
            ("a whole word first", "max = 1\nx = 1\n", "x = 1", "x = 2", "max = 1\nx = 2\n".into()),
            ("no final newline", "a\nb", "b\n", "c\n", "a\nc".into()),
        ] {
            assert_eq!(edited(text, &[(old, new)]), Ok(expected), "{case}");
        }
        assert_eq!(edited("a b", &[("b", "c"), ("a", "b"), ("b c", "d")]).as_deref(), Ok("d"));
    }

    #[test]
    fn what_is_unsure_is_refused() {
        for (text, edits, expected) in [
            ("a\n b\n  b\n", &[("\tb", "c")][..], "2 times, at lines [2, 3]"),
            ("x\nx\nx\n", &[("x\nx", "y")], "2 times"),
            ("limit = 900\n", &[("limit = 90", "limit = 1")], "closest lines are:\nlimit = 900"),
            ("a b c", &[("a b", "x"), ("b c", "y")], "overlap"),
            ("a", &[(" ", "x")], "empty"),
            ("a\nb\n", &[("2:", "x")], "not in the file"),
        ] {
            assert!(edited(text, edits).is_err_and(|error| error.to_string().contains(expected)), "{edits:?}");
        }
    }
}
