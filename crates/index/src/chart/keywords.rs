//! The project's vocabulary, and the names in it that a text speaks of.

use std::collections::BTreeMap;

use crate::name_parts;

/// Each name, with the lines of `map.txt` that hold it.
pub struct Keywords(BTreeMap<String, Vec<usize>>);

#[derive(Debug, Clone, Copy, Default)]
pub struct Extraction {
    /// A word also matches any name that has all of its parts.
    pub is_fuzzy: bool,
    pub is_alphabetical: bool,
    pub is_by_count: bool,
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.len() > 1 && !word.starts_with(|c: char| c.is_ascii_digit()))
}

impl Keywords {
    pub fn of(map_text: &str) -> Self {
        let mut found = BTreeMap::<String, Vec<usize>>::new();
        for (number, line) in (1..).zip(map_text.lines()).skip(1) {
            // The format's own words are not the project's.
            let content =
                if line.starts_with(' ') { line.split_once([':', '→']).map_or(line, |it| it.1) } else { line };
            let is_label =
                |name: &&str| line.starts_with(' ') && ["ln", "import", "call", "ref", "expr"].contains(name);
            for name in names(content).filter(|name| !is_label(name)) {
                let lines = found.entry(name.to_owned()).or_default();
                lines.extend((lines.last() != Some(&number)).then_some(number));
            }
        }
        Self(found)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// No field can hold a comma or a quote.
    pub fn csv(&self) -> String {
        let mut rows = Vec::from_iter(&self.0);
        rows.sort_by_cached_key(|(word, _)| word.to_lowercase());
        let rows = rows.iter().map(|(word, lines)| {
            format!("{word},{},{}\r\n", lines.len(), Vec::from_iter(lines.iter().map(usize::to_string)).join(";"))
        });
        format!("word,count,lines\r\n{}", String::from_iter(rows))
    }

    /// Each with its count, by default in the order of `text`.
    pub fn extract(&self, text: &str, how: Extraction) -> Vec<(&str, usize)> {
        let mut by_part = BTreeMap::<String, Vec<&String>>::new();
        for word in self.0.keys().filter(|_| how.is_fuzzy) {
            name_parts(word).into_iter().for_each(|part| by_part.entry(part).or_default().push(word));
        }
        let (mut found, mut asked, mut seen) =
            (Vec::new(), std::collections::HashSet::new(), std::collections::HashSet::new());
        for word in names(text).filter(|word| asked.insert(*word)) {
            let parts = name_parts(word);
            let alike = parts
                .first()
                .filter(|_| word.len() > 2)
                .and_then(|first| by_part.get(first))
                .into_iter()
                .flatten()
                .copied();
            let alike = alike.filter(|name| parts.iter().all(|part| name_parts(name).contains(part)));
            let matches = self.0.get_key_value(word).map(|(name, _)| name).into_iter().chain(alike);
            found.extend(matches.filter(|name| seen.insert(*name)).map(|name| (name.as_str(), self.0[name].len())));
        }
        if how.is_alphabetical {
            found.sort_by_cached_key(|(name, _)| name.to_lowercase());
        } else if how.is_by_count {
            found.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        }
        found
    }
}
