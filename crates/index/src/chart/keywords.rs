//! The project's vocabulary, and the names in it that a text speaks of.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use crate::name_parts;

/// These words on the indented lines of a `map.txt` belong to its format, and not to the project.
const FORMAT_WORDS: [&str; 5] = ["ln", "import", "call", "ref", "expr"];
/// A shorter word than this matches only a keyword that is exactly the same.
const MIN_FUZZY_LENGTH: usize = 3;

/// The names in a `map.txt`, each with the numbers of the lines that hold it.
pub struct Keywords(BTreeMap<String, Vec<usize>>);

/// How [`Keywords::extract`] matches keywords, and in which order it returns them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extraction {
    /// Makes a word also match any keyword that has all of its parts.
    pub is_fuzzy: bool,
    /// Sorts the keywords alphabetically. It overrides `is_by_count`.
    pub is_alphabetical: bool,
    /// Sorts the keywords so that the most frequent comes first.
    pub is_by_count: bool,
}

/// Keywords, under each of the parts of their names.
type PartIndex<'k> = BTreeMap<String, Vec<&'k str>>;

impl Keywords {
    /// Collects the names in the text of a `map.txt`, leaving out its title line.
    pub fn of(map_text: &str) -> Self {
        let mut keywords: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (number, line) in (1..).zip(map_text.lines()).skip(1) {
            for name in project_names(line) {
                let numbers = keywords.entry(name.to_owned()).or_default();
                if numbers.last() != Some(&number) {
                    numbers.push(number);
                }
            }
        }
        Self(keywords)
    }

    /// Returns how many different keywords there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Writes each keyword with its count and its lines as CSV. No field needs quoting, since none can hold a comma or
    /// a quote.
    pub fn csv(&self) -> String {
        let mut rows: Vec<_> = self.0.iter().collect();
        rows.sort_by_cached_key(|(word, _)| word.to_lowercase());
        let mut csv = String::from("word,count,lines\r\n");
        for (word, lines) in rows {
            let numbers: Vec<String> = lines.iter().map(usize::to_string).collect();
            csv += &format!("{word},{},{}\r\n", lines.len(), numbers.join(";"));
        }
        csv
    }

    /// Returns the keywords that `text` speaks of, each with the number of lines that hold it. They are in the order
    /// of `text` unless `options` asks for another.
    pub fn extract(&self, text: &str, options: Extraction) -> Vec<(&str, usize)> {
        let by_part = if options.is_fuzzy { self.index_by_part() } else { PartIndex::new() };
        let mut found = Vec::new();
        let mut seen_words = HashSet::new();
        let mut seen_keywords = HashSet::new();
        for word in identifiers(text).filter(|word| seen_words.insert(*word)) {
            let mut matches = fuzzy_matches(word, &by_part);
            if let Some((exact, _)) = self.0.get_key_value(word) {
                matches.insert(0, exact.as_str());
            }
            for keyword in matches {
                if seen_keywords.insert(keyword) {
                    found.push((keyword, self.0[keyword].len()));
                }
            }
        }
        if options.is_alphabetical {
            found.sort_by_cached_key(|(keyword, _)| keyword.to_lowercase());
        } else if options.is_by_count {
            found.sort_by_key(|(_, count)| Reverse(*count));
        }
        found
    }

    fn index_by_part(&self) -> PartIndex<'_> {
        let mut by_part = PartIndex::new();
        for keyword in self.0.keys() {
            for part in name_parts(keyword) {
                by_part.entry(part).or_default().push(keyword.as_str());
            }
        }
        by_part
    }
}

/// Finds the keywords that have all of the parts of `word`.
fn fuzzy_matches<'k>(word: &str, by_part: &PartIndex<'k>) -> Vec<&'k str> {
    if word.len() < MIN_FUZZY_LENGTH {
        return Vec::new();
    }
    let parts = name_parts(word);
    let Some(candidates) = parts.first().and_then(|first| by_part.get(first)) else { return Vec::new() };
    candidates.iter().copied().filter(|keyword| parts.iter().all(|part| name_parts(keyword).contains(part))).collect()
}

/// Returns the names on one line of a `map.txt`, without the words of the format itself.
fn project_names(line: &str) -> Vec<&str> {
    if !line.starts_with(' ') {
        return identifiers(line).collect();
    }
    let after_label = line.split_once([':', '→']).map_or(line, |(_, rest)| rest);
    identifiers(after_label).filter(|name| !FORMAT_WORDS.contains(name)).collect()
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.len() > 1 && !word.starts_with(|c: char| c.is_ascii_digit()))
}
