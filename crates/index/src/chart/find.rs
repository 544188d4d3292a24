//! `/map find`'s filter syntax.

use super::Chart;

/// Terms are in lower case.
#[derive(Debug, Default)]
pub struct Filter {
    in_name: Vec<String>,
    not_in_name: Vec<String>,
    on_one_line: Vec<String>,
    on_no_line: Vec<String>,
    shown: Vec<String>,
    hidden: Vec<String>,
}

impl Filter {
    pub fn new(terms: &[&str]) -> Self {
        let mut filter = Self::default();
        for term in terms {
            let (list, mark) = match term.as_bytes() {
                [b'\\', b'!', ..] => (&mut filter.on_no_line, 2),
                [b'-', b'!', ..] => (&mut filter.hidden, 2),
                [b'\\', ..] => (&mut filter.on_one_line, 1),
                [b'-', ..] => (&mut filter.shown, 1),
                [b'!', ..] => (&mut filter.not_in_name, 1),
                _ => (&mut filter.in_name, 0),
            };
            list.extend(Some(term[mark..].to_lowercase()).filter(|term| !term.is_empty()));
        }
        filter
    }

    pub fn admits_name(&self, path: &str) -> bool {
        self.in_name.iter().all(holds(path)) && !self.not_in_name.iter().any(holds(path))
    }
}

fn holds(text: &str) -> impl Fn(&String) -> bool + use<> {
    let text = text.to_lowercase();
    move |term| text.contains(term)
}

impl Chart {
    /// Each file that passes, with its lines: none at depth 1, and no links at depth 2.
    pub fn find(&self, filter: &Filter, depth: usize) -> Vec<String> {
        let blocks = self.0.iter().filter(|(path, _)| filter.admits_name(path)).filter_map(|(path, block)| {
            let mut lines = block.lines();
            let has_line =
                filter.on_one_line.is_empty() || lines.iter().any(|line| filter.on_one_line.iter().all(holds(line)));
            let passes = has_line && !lines.iter().any(|line| filter.on_no_line.iter().any(holds(line)));
            lines.retain(|line| {
                (filter.shown.is_empty() || filter.shown.iter().any(holds(line)))
                    && !filter.hidden.iter().any(holds(line))
            });
            let passes = passes && (filter.shown.is_empty() || !lines.is_empty());
            lines.retain(|line| depth > 2 || (depth == 2 && !line.starts_with("  links")));
            passes.then(|| format!("{path}{}", String::from_iter(lines.iter().map(|line| format!("\n{line}")))))
        });
        blocks.collect()
    }
}
