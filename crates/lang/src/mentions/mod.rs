//! The names that code uses, outside comments and strings, and how it uses each.

mod classes;

use lazy_regex::{Lazy, Regex, lazy_regex};
use tree_sitter::{Node, TreeCursor};

use crate::{Family, Span, Syntax};
use classes::{NodeClass, NodeClasses};

/// The fields of a binder that hold the new name.
const BINDING_FIELDS: [&str; 5] = ["name", "left", "pattern", "declarator", "parameter"];

/// Matches a comment of any usual kind, or a word. It serves the languages without a grammar.
static COMMENT_OR_WORD: Lazy<Regex> = lazy_regex!(r"(?m)(?:^|\s)(?:#|//|--\s).*|(?s:/\*.*?\*/|<!--.*?-->)|[\p{L}_]\w*");

/// What a [`Mention`] does with its name, by its place in the syntax tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MentionRole {
    /// It refers to something that is defined elsewhere.
    Use,
    /// It introduces the name, as a parameter, a variable or a definition.
    Binding,
    /// It is the keyword of an argument, or a key.
    Label,
    /// It is part of an import statement.
    Imported,
}

/// One occurrence of a name in code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mention {
    /// Where the name is in the text.
    pub span: Span,
    /// Whether the name is used, bound, imported or only a label here.
    pub role: MentionRole,
    /// Whether the name follows `.`, `::` or `->`, as a member of something else does.
    pub is_member: bool,
}

/// How a name is used. The categories come from 1bcoder, a tool that Kinglet replaces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NameUsage {
    /// The name is part of an import statement.
    Import,
    /// The name is called, as a function or a macro.
    Call,
    /// The name is passed on whole, as an argument or as an item of a collection.
    Ref,
    /// The name is used in any other way.
    Expr,
}

impl NameUsage {
    /// Every usage, in the order of their discriminants.
    pub const ALL: [Self; 4] = [Self::Import, Self::Call, Self::Ref, Self::Expr];

    /// The word for this usage that users read and type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Import => "import",
            Self::Call => "call",
            Self::Ref => "ref",
            Self::Expr => "expr",
        }
    }
}

impl Mention {
    /// Tells how the name is used from the characters around it in `text`, which is that of its file.
    pub fn usage(&self, text: &str) -> NameUsage {
        let before = text[..self.span.start].trim_end_matches(' ');
        let after = &text[self.span.end..];
        let starts_item = before.ends_with(['(', '[', '{', ',']);
        let ends_item = after.trim_start_matches(' ').starts_with([')', ']', '}', ',']);
        if self.role == MentionRole::Imported {
            NameUsage::Import
        } else if after.starts_with('(') || after.starts_with("!(") {
            NameUsage::Call
        } else if starts_item && ends_item {
            NameUsage::Ref
        } else {
            NameUsage::Expr
        }
    }
}

impl Syntax<'_> {
    /// Every mention of a name, in the order of the text.
    pub fn mentions(&self) -> Vec<Mention> {
        let (mentions, _) = self.mentions_and_imports();
        mentions
    }

    /// The mentions, and the span of each import statement, from one walk of the tree.
    pub fn mentions_and_imports(&self) -> (Vec<Mention>, Vec<Span>) {
        let Some(tree) = &self.tree else { return (mentions_without_grammar(self.text), Vec::new()) };
        let classes = NodeClasses::new(tree, self.language.family());
        let mut cursor = tree.walk();
        let mut mentions = Vec::new();
        let mut imports: Vec<Span> = Vec::new();
        let mut ancestors: Vec<NodeClass> = Vec::new();
        loop {
            let node = cursor.node();
            let class = classes.of(node);
            if class == NodeClass::Name && !self.source(node).is_empty() {
                let is_imported = imports.last().is_some_and(|import| import.contains(&node.start_byte()));
                let role =
                    if is_imported { MentionRole::Imported } else { role_at(&cursor, ancestors.last().copied()) };
                mentions.push(Mention { span: node.byte_range(), role, is_member: self.is_member(node.start_byte()) });
            } else if class == NodeClass::Import || (class == NodeClass::MaybeImport && self.names_a_module(node)) {
                imports.push(node.byte_range());
            }
            if class != NodeClass::Name && cursor.goto_first_child() {
                ancestors.push(class);
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return (mentions, imports);
                }
                ancestors.pop();
            }
        }
    }

    /// Whether the name at `start` follows one of the language's operators for members.
    fn is_member(&self, start: usize) -> bool {
        let before = &self.text[..start];
        (before.ends_with('.') && !before.ends_with(".."))
            || (before.ends_with("::") && !self.language.is_python())
            || (before.ends_with("->") && self.language.family() == Family::C)
    }

    /// Whether a JavaScript declaration or export takes its value from another module.
    fn names_a_module(&self, node: Node) -> bool {
        let loads = |value: Node| ["require(", "await import("].iter().any(|call| self.source(value).starts_with(call));
        node.child_by_field_name("source").is_some() || node.child_by_field_name("value").is_some_and(loads)
    }
}

/// The role of the name at `cursor`, which is directly inside a node of the class `parent`.
fn role_at(cursor: &TreeCursor, parent: Option<NodeClass>) -> MentionRole {
    let is_in_binding_field = || cursor.field_name().is_some_and(|field| BINDING_FIELDS.contains(&field));
    match parent {
        Some(NodeClass::Pattern) => MentionRole::Binding,
        Some(NodeClass::Binder | NodeClass::MaybeImport) if is_in_binding_field() => MentionRole::Binding,
        Some(NodeClass::Labeller) if cursor.field_name() != Some("value") => MentionRole::Label,
        _ => MentionRole::Use,
    }
}

/// Takes every word outside comments for a use of a name.
fn mentions_without_grammar(text: &str) -> Vec<Mention> {
    let starts_name = |character: char| character == '_' || character.is_alphabetic();
    let names = COMMENT_OR_WORD.find_iter(text).filter(|found| found.as_str().starts_with(starts_name));
    names.map(|name| Mention { span: name.range(), role: MentionRole::Use, is_member: false }).collect()
}
