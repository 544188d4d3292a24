//! Probes: code that is added to a trial copy to see what happens as the tests run.
//!
//! Invariant: a probed file behaves like the original, and is never shown to the user. Each probe appends JSON lines to
//! a log, which `kinglet-runner` reads back as observations.

use std::path::Path;
use tree_sitter::Node;

use crate::syntax::{children, holds_statements, is_block, is_prose};
use crate::{Probe, Span, Syntax, words};

/// The tokens by which a statement may keep the next one from running.
const EXITS: [&str; 6] = ["return", "raise", "throw", "break", "continue", "?"];

impl Syntax<'_> {
    /// The text with numbered probes that report to `log`, or `None` if the language has no probes.
    pub fn with_probes(&self, probes: &[(usize, Probe)], log: &Path) -> Option<String> {
        if !self.takes_probes() {
            return None;
        }
        let insertions = self.language.dialect().instrument(self, probes, log)?;
        Some(insertions.apply(self.text))
    }

    /// Whether [`Self::with_probes`] can watch this text.
    pub fn takes_probes(&self) -> bool {
        self.tree.is_some() && self.language.dialect().has_probes()
    }

    /// The last statement that runs as the file is loaded, or `None` in a language that runs nothing then.
    pub fn end_of_loading(&self) -> Option<Span> {
        if !self.language.dialect().runs_code_on_load() {
            return None;
        }
        self.top_level().last().map(|node| node.byte_range())
    }

    /// The basic blocks: sequences of statements that are all reached if the first one is. An enclosing block comes
    /// before those nested in it.
    pub fn basic_blocks(&self) -> Vec<Span> {
        let mut blocks = Vec::new();
        self.walk(|node| {
            if holds_statements(node) {
                self.add_basic_blocks(node, &mut blocks);
            }
            true
        });
        blocks
    }

    /// Splits the statements directly inside `parent` into basic blocks.
    fn add_basic_blocks(&self, parent: Node, blocks: &mut Vec<Span>) {
        let mut continues_block = false;
        for statement in children(parent).into_iter().filter(|&child| !is_block(child) && !is_prose(child)) {
            if continues_block && let Some(block) = blocks.last_mut() {
                block.end = statement.end_byte();
            } else if statement.kind() == "label" {
                continue;
            } else {
                blocks.push(statement.byte_range());
            }
            // An attribute belongs to the statement after it, so no probe may come between them.
            continues_block = statement.kind() == "attribute_item" || !may_exit(self.source(statement));
        }
    }
}

fn may_exit(statement: &str) -> bool {
    words(statement).any(|word| EXITS.contains(&word.text))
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
