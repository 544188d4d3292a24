//! A text's syntax tree, and the walks over it that the other modules share.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::Language;

/// Parsing is abandoned after this long, because error recovery can take quadratic time in the length of the text.
const PARSE_TIMEOUT: Duration = Duration::from_secs(10);
/// The kinds of node whose children are statements.
const BLOCKS: [&str; 5] = ["block", "statement_block", "compound_statement", "statement_list", "constructor_body"];

/// A text together with its syntax tree, if it has one.
pub struct Syntax<'a> {
    /// The source code, to which every span refers.
    pub text: &'a str,
    /// The language as which the text was read.
    pub language: Language,
    /// The syntax tree, or `None` if the language has no grammar or parsing timed out.
    pub(crate) tree: Option<Tree>,
}

impl<'a> Syntax<'a> {
    /// Parses `text`. This never fails: code with errors gets a tree that marks them.
    pub fn parse(language: Language, text: &'a str) -> Self {
        let tree = language.grammar.and_then(|grammar| parse_tree(&grammar(), text));
        Self { text, language, tree }
    }

    /// Counts the syntax errors. Grammars lag behind languages and cannot expand macros, so valid code may have
    /// some: compare the count before and after an edit.
    pub fn errors(&self) -> usize {
        self.error_lines().len()
    }

    /// The line of each syntax error, counted from 1.
    pub fn error_lines(&self) -> Vec<usize> {
        let is_python = self.language.is_python();
        let mut lines = Vec::new();
        self.walk(|node| {
            // An empty block is an error in Python, but the grammar accepts it, so check for it here.
            let is_empty_block = is_python && node.kind() == "block" && node.byte_range().is_empty();
            if node.is_error() || node.is_missing() || is_empty_block {
                lines.push(node.start_position().row + 1);
            }
            node.has_error() || is_python
        });
        lines
    }

    /// A hash that is equal for texts that differ only in layout and comments.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        if self.tree.is_none() {
            self.text.hash(&mut hasher);
        }
        self.walk(|node| {
            if is_comment(node) {
                return false;
            }
            let is_leaf = node.child_count() == 0 || node.kind().ends_with("_content");
            let leaf_text = is_leaf.then(|| self.source(node));
            let mut cursor = node.walk();
            let child_count = node.children(&mut cursor).filter(|&child| !is_comment(child)).count();
            (node.kind_id(), child_count, leaf_text).hash(&mut hasher);
            !is_leaf
        });
        hasher.finish()
    }

    /// The text that `node` covers.
    pub(crate) fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The file's own statements and definitions.
    pub(crate) fn top_level(&self) -> Vec<Node<'_>> {
        self.tree.as_ref().map_or(Vec::new(), |tree| children(tree.root_node()))
    }

    /// The nodes that hold `offset`, outermost first.
    pub(crate) fn enclosing(&self, offset: usize) -> Vec<Node<'_>> {
        let Some(tree) = &self.tree else { return Vec::new() };
        let innermost = tree.root_node().descendant_for_byte_range(offset, offset + 1);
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

/// Returns `None` if the grammar cannot be loaded, or if parsing times out.
fn parse_tree(grammar: &tree_sitter::Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let started = Instant::now();
    let mut check_timeout = |_: &ParseState| {
        if started.elapsed() < PARSE_TIMEOUT { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut check_timeout);
    parser.parse_with_options(&mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(), None, Some(options))
}

/// Visits `root` and the nodes below it in order, entering those for which `visit` is true.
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
    BLOCKS.contains(&node.kind())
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

/// Whether the node is a comment, or a string standing alone as Python's docstrings do.
pub(crate) fn is_prose(node: Node) -> bool {
    is_comment(node)
        || (node.kind() == "expression_statement" && node.named_child(0).is_some_and(|child| child.kind() == "string"))
}

/// The node's named children, without comments.
pub(crate) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|&child| !is_comment(child)).collect()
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
