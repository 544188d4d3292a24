//! A text's syntax tree, and the walks over it that the other modules share.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::{Language, Span};

const PARSE_TIME: Duration = Duration::from_secs(10);

pub struct Syntax<'a> {
    pub text: &'a str,
    pub language: Language,
    pub(crate) tree: Option<Tree>,
}

impl<'a> Syntax<'a> {
    pub fn parse(language: Language, text: &'a str) -> Self {
        let tree = language.grammar.and_then(|grammar| {
            let mut parser = Parser::new();
            parser.set_language(&grammar()).ok()?;
            // Recovering from errors can take a time that grows with the square of the text.
            let started = Instant::now();
            let mut goes_on = |_: &ParseState| {
                if started.elapsed() < PARSE_TIME { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            let options = ParseOptions::new().progress_callback(&mut goes_on);
            parser.parse_with_options(&mut |at, _| text.as_bytes().get(at..).unwrap_or_default(), None, Some(options))
        });
        Self { text, language, tree }
    }

    /// Grammars lag behind languages and cannot expand macros, so valid code may have some:
    /// compare the count before and after an edit.
    pub fn errors(&self) -> usize {
        self.error_lines().len()
    }

    /// From 1.
    pub fn error_lines(&self) -> Vec<usize> {
        let mut errors = Vec::new();
        self.walk(|node| {
            // The Python grammar accepts a block with nothing in it.
            let is_empty_block = self.language.is_python() && node.kind() == "block" && node.byte_range().is_empty();
            errors.extend(
                (node.is_error() || node.is_missing() || is_empty_block).then(|| node.start_position().row + 1),
            );
            node.has_error() || self.language.is_python()
        });
        errors
    }

    /// Equal for texts that differ only in layout and comments.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        if self.tree.is_none() {
            self.text.hash(&mut hasher);
        }
        self.walk(|node| {
            let is_leaf = node.child_count() == 0 || node.kind().ends_with("_content");
            if !is_comment(node) {
                let mut cursor = node.walk();
                let children = node.children(&mut cursor).filter(|&child| !is_comment(child)).count();
                (node.kind_id(), children, is_leaf.then(|| self.source(node))).hash(&mut hasher);
            }
            !is_comment(node) && !is_leaf
        });
        hasher.finish()
    }

    pub(crate) fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The file's own statements and definitions.
    pub(crate) fn top_level(&self) -> Vec<Node<'_>> {
        self.tree.as_ref().map_or(Vec::new(), |tree| children(tree.root_node()))
    }

    /// The nodes that hold `offset`, outermost first.
    pub(crate) fn enclosing(&self, offset: usize) -> Vec<Node<'_>> {
        let innermost =
            self.tree.as_ref().and_then(|tree| tree.root_node().descendant_for_byte_range(offset, offset + 1));
        let mut nodes: Vec<_> = std::iter::successors(innermost, Node::parent).collect();
        nodes.reverse();
        nodes
    }

    /// Visits nodes in order, entering those for which `visit` is true. It does not recurse, so
    /// any depth is safe.
    pub(crate) fn walk<'t>(&'t self, visit: impl FnMut(Node<'t>) -> bool) {
        if let Some(tree) = &self.tree {
            walk(tree.root_node(), visit);
        }
    }
}

pub(crate) fn walk<'t>(root: Node<'t>, mut visit: impl FnMut(Node<'t>) -> bool) {
    let mut cursor = root.walk();
    loop {
        if visit(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}

/// Whether the node's children are statements.
pub(crate) fn is_block(node: Node) -> bool {
    ["block", "statement_block", "compound_statement", "statement_list", "constructor_body"].contains(&node.kind())
}

/// Whether the node's children are statements that run when it does. Python's grammar also has blocks
/// that hold the members of a class, or the cases of a `match`.
pub(crate) fn holds_statements(node: Node) -> bool {
    is_block(node)
        && !node.parent().is_some_and(|parent| ["class_definition", "match_statement"].contains(&parent.kind()))
}

pub(crate) fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

/// A comment, or a string standing alone as Python's docstrings do.
pub(crate) fn is_prose(node: Node) -> bool {
    is_comment(node)
        || (node.kind() == "expression_statement" && node.named_child(0).is_some_and(|child| child.kind() == "string"))
}

pub(crate) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|&child| !is_comment(child)).collect()
}

pub(crate) fn overlaps(a: &Span, b: &Span) -> bool {
    a.start < b.end && b.start < a.end
}

#[cfg(test)]
mod tests {
    use super::*;

    fn python(text: &str) -> Syntax<'_> {
        Syntax::parse(Language::of("py").unwrap(), text)
    }

    #[test]
    fn layout_and_comments_are_no_difference_but_indentation_is() {
        let original = python("if a:\n    b(1)\n    c('x')\n").fingerprint();
        assert_eq!(python("if a:  # why\n    b( 1 )\n\n    c('x')\n").fingerprint(), original);
        assert_ne!(python("if a:\n    b(1)\nc('x')\n").fingerprint(), original);
        assert_ne!(python("if a:\n    b(1)\n    c('x ')\n").fingerprint(), original);
    }

    #[test]
    fn counts_errors_at_any_depth() {
        assert_eq!(python("x = (1)\n").errors(), 0);
        assert!(python("x = (1\n").errors() > 0);
        assert!(python("if x:\ny = 1\n").errors() > 0);
        assert!(python(&format!("x = {}", "[".repeat(100_000))).errors() > 0);
    }
}
