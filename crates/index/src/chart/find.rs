//! Filters a chart with the terms of `/map find`.

use super::Chart;

/// Selects files of a chart, and lines of their summaries. Its terms match in any letter case.
#[derive(Debug, Default)]
pub struct Filter {
    /// A file's path must hold each bare `term`.
    in_name: Vec<String>,
    /// A file's path must hold no `!term`.
    not_in_name: Vec<String>,
    /// One line of a file's summary must hold every `\term`.
    on_one_line: Vec<String>,
    /// No line of a file's summary may hold a `\!term`.
    on_no_line: Vec<String>,
    /// If there is any `-term`, only the lines that hold one are shown.
    shown: Vec<String>,
    /// Lines that hold a `-!term` are not shown.
    hidden: Vec<String>,
}

impl Filter {
    /// Sorts the terms by their prefixes: `!`, `\`, `\!`, `-`, `-!` or none. A prefix on its own is ignored.
    pub fn new(terms: &[&str]) -> Self {
        let mut filter = Self::default();
        for term in terms {
            let (list, prefix_length) = match term.as_bytes() {
                [b'\\', b'!', ..] => (&mut filter.on_no_line, 2),
                [b'-', b'!', ..] => (&mut filter.hidden, 2),
                [b'\\', ..] => (&mut filter.on_one_line, 1),
                [b'-', ..] => (&mut filter.shown, 1),
                [b'!', ..] => (&mut filter.not_in_name, 1),
                _ => (&mut filter.in_name, 0),
            };
            let bare_term = &term[prefix_length..];
            if !bare_term.is_empty() {
                list.push(bare_term.to_lowercase());
            }
        }
        filter
    }

    /// Tells whether a file at `path` passes the terms that look at paths, so that others need not be charted.
    pub fn admits_name(&self, path: &str) -> bool {
        contains_all(path, &self.in_name) && !contains_any(path, &self.not_in_name)
    }

    /// Returns those of a file's `lines` that are shown, or `None` if the file does not pass.
    fn select_lines(&self, mut lines: Vec<String>) -> Option<Vec<String>> {
        let has_required_line =
            self.on_one_line.is_empty() || lines.iter().any(|line| contains_all(line, &self.on_one_line));
        let has_forbidden_line = lines.iter().any(|line| contains_any(line, &self.on_no_line));
        if !has_required_line || has_forbidden_line {
            return None;
        }
        lines.retain(|line| !contains_any(line, &self.hidden));
        if !self.shown.is_empty() {
            lines.retain(|line| contains_any(line, &self.shown));
            if lines.is_empty() {
                return None;
            }
        }
        Some(lines)
    }
}

impl Chart {
    /// Returns a block of text for each file that passes `filter`. It is the path alone at depth 1, has the file's
    /// lines except for links at depth 2, and has them all at a greater depth.
    pub fn find(&self, filter: &Filter, depth: usize) -> Vec<String> {
        let mut blocks = Vec::new();
        for (path, summary) in self.0.iter().filter(|(path, _)| filter.admits_name(path)) {
            let Some(mut lines) = filter.select_lines(summary.lines()) else { continue };
            lines.retain(|line| is_shown_at_depth(line, depth));
            lines.insert(0, path.clone());
            blocks.push(lines.join("\n"));
        }
        blocks
    }
}

fn is_shown_at_depth(line: &str, depth: usize) -> bool {
    match depth {
        0 | 1 => false,
        2 => !line.starts_with("  links"),
        _ => true,
    }
}

fn contains_all(text: &str, lowercase_terms: &[String]) -> bool {
    let text = text.to_lowercase();
    lowercase_terms.iter().all(|term| text.contains(term))
}

fn contains_any(text: &str, lowercase_terms: &[String]) -> bool {
    let text = text.to_lowercase();
    lowercase_terms.iter().any(|term| text.contains(term))
}
