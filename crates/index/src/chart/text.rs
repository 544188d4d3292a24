//! Writes and reads a chart in the format of 1bcoder's `map.txt`, which has a block like this for each file:
//!
//! ```text
//! shop/cart.py
//!   defines : Cart(ln:4), total(ln:9)
//!   links  → shop/tax.py (import,call:rate)
//!   vars    : items(ln:5)
//! ```

use kinglet_lang::NameUsage;
use std::collections::BTreeSet;
use std::fmt;

use super::{Chart, FileSummary, NameAtLine, UsedNames};

impl Chart {
    /// Parses the text of a `map.txt`. Lines that it does not understand are passed over.
    pub fn read(text: &str) -> Self {
        let mut chart = Self::default();
        let mut path = String::new();
        for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("# ")) {
            if !line.starts_with([' ', '\t']) {
                path = line.trim_end().replace('\\', "/");
                chart.0.entry(path.clone()).or_default();
            } else if let Some(summary) = chart.0.get_mut(&path) {
                summary.read_line(line);
            }
        }
        chart
    }

    /// Writes the chart as a `map.txt`. The project's `root` and the `depth` appear only in its first line.
    pub fn text(&self, root: &str, depth: usize) -> String {
        let mut text = format!("# project map — {root}  depth:{depth}\n");
        for (path, summary) in &self.0 {
            text += &format!("\n{path}\n");
            for line in summary.lines() {
                text += &line;
                text.push('\n');
            }
        }
        text
    }
}

impl FileSummary {
    /// Returns the indented lines that stand under the file's path.
    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.defines.is_empty() {
            lines.push(format!("  defines : {}", format_names(&self.defines)));
        }
        for (target, used_names) in &self.links {
            lines.push(format!("  links  → {target} ({})", format_used_names(used_names)));
        }
        if !self.variables.is_empty() {
            lines.push(format!("  vars    : {}", format_names(&self.variables)));
        }
        lines
    }

    fn read_line(&mut self, line: &str) {
        let Some((label, rest)) = line.trim().split_once(' ') else { return };
        match label {
            "defines" => self.defines = parse_names(rest),
            "vars" => self.variables = parse_names(rest),
            _ => {
                if let Some((target, used_names)) = parse_link(rest) {
                    self.links.insert(target, used_names);
                }
            }
        }
    }
}

impl fmt::Display for NameAtLine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}(ln:{})", self.name, self.line)
    }
}

fn format_names(names: &[NameAtLine]) -> String {
    names.iter().map(NameAtLine::to_string).collect::<Vec<_>>().join(", ")
}

/// Writes each name after the ways in which it is used, as in `import,call:rate, ref:LIMIT`.
pub(super) fn format_used_names(used_names: &UsedNames) -> String {
    let mut items = Vec::new();
    for (name, usages) in used_names {
        let usages: Vec<&str> = usages.iter().map(|usage| usage.name()).collect();
        items.push(format!("{}:{name}", usages.join(",")));
    }
    items.join(", ")
}

fn parse_names(list: &str) -> Vec<NameAtLine> {
    list.trim_start_matches([' ', ':']).split(", ").filter_map(parse_name).collect()
}

fn parse_name(item: &str) -> Option<NameAtLine> {
    let (name, line) = item.rsplit_once("(ln:")?;
    Some(NameAtLine { name: name.to_owned(), line: line.trim_end_matches(')').parse().unwrap_or(0) })
}

/// Parses `→ shop/tax.py (import,call:rate)` into the file that is linked to and the names used from it.
fn parse_link(link: &str) -> Option<(String, UsedNames)> {
    let (_, link) = link.split_once('→')?;
    let (target, items) = link.trim().strip_suffix(')')?.rsplit_once(" (")?;
    let mut used_names = UsedNames::new();
    for (usages, name) in items.split(", ").filter_map(|item| item.split_once(':')) {
        used_names.insert(name.to_owned(), parse_usages(usages));
    }
    Some((target.replace('\\', "/"), used_names))
}

fn parse_usages(list: &str) -> BTreeSet<NameUsage> {
    NameUsage::ALL.into_iter().filter(|usage| list.split(',').any(|given| given == usage.name())).collect()
}
