//! Probes: code that is added to a trial copy to see what happens as the tests run.
//!
//! Invariant: a probed file does what the original did, and never reaches the user. Each probe
//! appends JSON lines to a log, which `kinglet-runner` reads back as observations.

use std::path::Path;

use crate::syntax::{children, holds_statements, is_block, is_prose};
use crate::{Family, Function, Span, Syntax, words};

/// What to find out at one place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Probe {
    /// How often these statements, one of [`Syntax::basic_blocks`], are reached.
    Reach(Span),
    /// The value of some expressions, and the truth of others, each time just before a statement runs.
    Record { statement: Span, values: Vec<String>, predicates: Vec<String> },
    /// The outcome of each call of a function. With `nearby`, it is also called with similar arguments.
    Calls { function: Function, nearby: bool },
}

/// Pieces of text to add to a file. Those at one offset keep the order in which they were added.
#[derive(Debug, Default)]
pub struct Insertions(Vec<(usize, String)>);

impl Insertions {
    pub(crate) fn add(&mut self, offset: usize, text: impl Into<String>) {
        self.0.push((offset, text.into()));
    }

    pub(crate) fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(offset, _)| *offset);
        let mut result = String::new();
        let mut copied = 0;
        for (offset, inserted) in &self.0 {
            result.extend([&text[copied..*offset], inserted]);
            copied = *offset;
        }
        result + &text[copied..]
    }
}

impl Syntax<'_> {
    /// The text with numbered probes that report to `log`, or `None` if the language has no probes.
    pub fn with_probes(&self, probes: &[(usize, Probe)], log: &Path) -> Option<String> {
        self.tree.as_ref()?;
        Some(self.language.dialect().lower(self, probes, log)?.apply(self.text))
    }

    /// Whether [`Self::with_probes`] can watch this text.
    pub fn takes_probes(&self) -> bool {
        self.tree.is_some()
            && matches!(self.language.family(), Family::Python | Family::JavaScript | Family::Rust | Family::Go)
    }

    /// The last statement that runs as the file is loaded. `None` in a language that runs nothing then.
    pub fn end_of_loading(&self) -> Option<Span> {
        let is_interpreted = matches!(self.language.family(), Family::Python | Family::JavaScript);
        self.top_level().last().filter(|_| is_interpreted).map(|node| node.byte_range())
    }

    /// Runs of statements that are all reached if the first is. One that holds another comes before it.
    pub fn basic_blocks(&self) -> Vec<Span> {
        let mut blocks: Vec<Span> = Vec::new();
        self.walk(|node| {
            let statements = if holds_statements(node) { children(node) } else { Vec::new() };
            let mut is_open = false;
            for statement in statements.into_iter().filter(|&child| !is_block(child) && !is_prose(child)) {
                match blocks.last_mut() {
                    Some(block) if is_open => block.end = statement.end_byte(),
                    _ if statement.kind() == "label" => continue,
                    _ => blocks.push(statement.byte_range()),
                }
                is_open = statement.kind() == "attribute_item" || !may_leave(self.source(statement));
            }
            true
        });
        blocks
    }
}

fn may_leave(statement: &str) -> bool {
    words(statement).any(|word| ["return", "raise", "throw", "break", "continue", "?"].contains(&word.text))
}

#[cfg(test)]
mod tests {
    use crate::{Language, Syntax};

    #[test]
    fn a_block_ends_where_code_may_leave_it_and_members_and_cases_are_none() {
        let code = "class A:\n    def f(self, a):\n        g()\n        match a:\n            case 1:\n                \
            return 1\n        h()\n        i()\n";
        let blocks = Syntax::parse(Language::of("py").unwrap(), code).basic_blocks();
        let openings: Vec<_> = blocks.into_iter().filter_map(|block| code[block].lines().next()).collect();
        assert_eq!(openings, ["g()", "h()", "return 1"]);
    }
}
