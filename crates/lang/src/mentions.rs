//! The names that code uses, outside comments and strings, and how it uses each.

use regex::Regex;
use std::sync::LazyLock;
use tree_sitter::{Node, Tree};

use crate::{Family, Span, Syntax};

const IMPORTS: [&str; 6] = [
    "import_statement",
    "import_from_statement",
    "use_declaration",
    "import_spec",
    "import_declaration",
    "preproc_include",
];
/// Every name directly inside these is a new one.
const PATTERNS: &str = "parameters lambda_parameters formal_parameters closure_parameters inferred_parameters pattern_list \
    tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern array_pattern object_pattern rest_pattern \
    as_pattern_target typed_parameter mut_pattern ref_pattern reference_pattern type_parameters";
/// In these, and in any definition or declaration, the name in one of [`BINDING_FIELDS`] is new.
const BINDERS: &str = "assignment for_statement for_in_clause for_in_statement for_expression enhanced_for_statement \
    arrow_function function_expression assignment_pattern named_expression enum_variant catch_clause preproc_def";
const BINDING_FIELDS: [&str; 5] = ["name", "left", "pattern", "declarator", "parameter"];
const LABELLERS: [&str; 5] = ["keyword_argument", "pair", "pair_pattern", "field_initializer", "property_signature"];

/// For languages without a grammar: a comment of any usual kind, or a word.
static COMMENT_OR_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^|\s)(?:#|//|--\s).*|(?s:/\*.*?\*/|<!--.*?-->)|[\p{L}_]\w*").expect("the pattern is valid")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Use,
    /// It brings the name into being: a parameter, a variable or a definition.
    Binding,
    /// A keyword argument or a key.
    Label,
    Imported,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mention {
    pub span: Span,
    pub role: Role,
    /// It follows a dot, or the like.
    pub is_member: bool,
}

/// How a name is used, in 1bcoder's terms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Usage {
    Import,
    Call,
    Ref,
    Expr,
}

impl Usage {
    pub const ALL: [Self; 4] = [Self::Import, Self::Call, Self::Ref, Self::Expr];

    pub fn name(self) -> &'static str {
        ["import", "call", "ref", "expr"][self as usize]
    }
}

impl Mention {
    pub fn usage(&self, text: &str) -> Usage {
        let (before, after) = (text[..self.span.start].trim_end_matches(' '), &text[self.span.end..]);
        match self.role {
            Role::Imported => Usage::Import,
            _ if after.starts_with('(') || after.starts_with("!(") => Usage::Call,
            _ if before.ends_with(['(', '[', '{', ','])
                && after.trim_start_matches(' ').starts_with([')', ']', '}', ',']) =>
            {
                Usage::Ref
            }
            _ => Usage::Expr,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Name,
    Import,
    /// An import, if it names a module.
    MaybeImport,
    Pattern,
    Binder,
    Labeller,
    Plain,
}

fn class(kind: &str, family: Family) -> Class {
    let is_in = |list: &str| list.split_whitespace().any(|listed| listed == kind);
    let declares = ["_definition", "_declaration", "_declarator", "_item", "parameter", "_spec", "_signature"];
    match kind {
        _ if kind.contains("identifier") && !kind.starts_with("scoped") && kind != "qualified_identifier" => {
            Class::Name
        }
        "self" | "this" | "crate" | "super" => Class::Name,
        "import_declaration" if family == Family::Go => Class::Plain,
        "variable_declarator" | "export_statement" if family == Family::JavaScript => Class::MaybeImport,
        _ if IMPORTS.contains(&kind) => Class::Import,
        _ if is_in(PATTERNS) => Class::Pattern,
        _ if LABELLERS.contains(&kind) => Class::Labeller,
        _ if is_in(BINDERS) || declares.iter().any(|end| kind.ends_with(end)) => Class::Binder,
        _ => Class::Plain,
    }
}

/// By a node kind's number, since there are millions of nodes to tell apart.
fn classes(tree: &Tree, family: Family) -> Vec<Class> {
    let grammar = tree.language();
    let kinds = (0..grammar.node_kind_count() as u16)
        .map(|id| grammar.node_kind_for_id(id).filter(|_| grammar.node_kind_is_named(id)));
    kinds.map(|kind| kind.map_or(Class::Plain, |kind| class(kind, family))).collect()
}

impl Syntax<'_> {
    /// In order.
    pub fn mentions(&self) -> Vec<Mention> {
        self.mentions_and_imports().0
    }

    /// The mentions, and the span of each import statement, from one walk of the tree.
    pub fn mentions_and_imports(&self) -> (Vec<Mention>, Vec<Span>) {
        let Some(tree) = &self.tree else {
            let found = COMMENT_OR_WORD
                .find_iter(self.text)
                .filter(|it| it.as_str().starts_with(|c: char| c == '_' || c.is_alphabetic()));
            return (
                found.map(|word| Mention { span: word.range(), role: Role::Use, is_member: false }).collect(),
                Vec::new(),
            );
        };
        let (classes, mut cursor) = (classes(tree, self.language.family()), tree.walk());
        let (mut mentions, mut imports, mut parents) = (Vec::new(), Vec::<Span>::new(), Vec::new());
        loop {
            let node = cursor.node();
            let class = classes.get(usize::from(node.kind_id())).copied().unwrap_or(Class::Plain);
            if class == Class::Name && self.text.get(node.byte_range()).is_some_and(|name| !name.is_empty()) {
                let role = match parents.last() {
                    _ if imports.last().is_some_and(|import| import.contains(&node.start_byte())) => Role::Imported,
                    Some(Class::Pattern) => Role::Binding,
                    Some(Class::Binder | Class::MaybeImport)
                        if cursor.field_name().is_some_and(|it| BINDING_FIELDS.contains(&it)) =>
                    {
                        Role::Binding
                    }
                    Some(Class::Labeller) if cursor.field_name() != Some("value") => Role::Label,
                    _ => Role::Use,
                };
                mentions.push(Mention { span: node.byte_range(), role, is_member: self.is_member(node.start_byte()) });
            } else if class == Class::Import || (class == Class::MaybeImport && self.names_a_module(node)) {
                imports.push(node.byte_range());
            }
            if class != Class::Name && cursor.goto_first_child() {
                parents.push(class);
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return (mentions, imports);
                }
                parents.pop();
            }
        }
    }

    fn is_member(&self, start: usize) -> bool {
        let before = &self.text[..start];
        (before.ends_with('.') && !before.ends_with(".."))
            || (before.ends_with("::") && !self.language.is_python())
            || (before.ends_with("->") && self.language.family() == Family::C)
    }

    fn names_a_module(&self, node: Node) -> bool {
        let loads = |value: Node| ["require(", "await import("].iter().any(|call| self.source(value).starts_with(call));
        node.child_by_field_name("source").is_some() || node.child_by_field_name("value").is_some_and(loads)
    }
}
