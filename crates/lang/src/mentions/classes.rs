//! Classifies a grammar's node kinds by how they use the names inside them.

use tree_sitter::{Node, Tree};

use crate::Family;

const IMPORTS: [&str; 6] = [
    "import_statement",
    "import_from_statement",
    "use_declaration",
    "import_spec",
    "import_declaration",
    "preproc_include",
];
/// Node kinds that bind every name directly inside them.
const PATTERNS: [&str; 19] = [
    "parameters",
    "lambda_parameters",
    "formal_parameters",
    "closure_parameters",
    "inferred_parameters",
    "pattern_list",
    "tuple_pattern",
    "list_pattern",
    "list_splat_pattern",
    "dictionary_splat_pattern",
    "array_pattern",
    "object_pattern",
    "rest_pattern",
    "as_pattern_target",
    "typed_parameter",
    "mut_pattern",
    "ref_pattern",
    "reference_pattern",
    "type_parameters",
];
/// These bind one name each, as the nodes with [`DECLARATION_SUFFIXES`] do.
const BINDERS: [&str; 13] = [
    "assignment",
    "for_statement",
    "for_in_clause",
    "for_in_statement",
    "for_expression",
    "enhanced_for_statement",
    "arrow_function",
    "function_expression",
    "assignment_pattern",
    "named_expression",
    "enum_variant",
    "catch_clause",
    "preproc_def",
];
/// The endings of the names of the nodes that are a definition or a declaration.
const DECLARATION_SUFFIXES: [&str; 7] =
    ["_definition", "_declaration", "_declarator", "_item", "parameter", "_spec", "_signature"];
/// These pair a keyword or a key with a value.
const LABELLERS: [&str; 5] = ["keyword_argument", "pair", "pair_pattern", "field_initializer", "property_signature"];

/// What a kind of node means for the names directly inside it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeClass {
    /// The node is itself a name.
    Name,
    /// The node is an import statement.
    Import,
    /// The node is an import if it names a module, and otherwise acts as a binder.
    MaybeImport,
    /// The node binds every name directly inside it.
    Pattern,
    /// The node binds the name in one of its fields, such as `name` or `left`.
    Binder,
    /// A name in the node is a label, unless it is the value.
    Labeller,
    /// The names in the node are only used.
    Plain,
}

/// The class of each node kind in one grammar, indexed by kind id. A project can have millions of nodes, so comparing
/// kind names for each would be slow.
pub struct NodeClasses(Vec<NodeClass>);

impl NodeClasses {
    /// Classifies every kind of node in the grammar that `tree` was parsed with.
    pub fn new(tree: &Tree, family: Family) -> Self {
        let grammar = tree.language();
        let mut classes = Vec::new();
        for id in 0..grammar.node_kind_count() as u16 {
            classes.push(match grammar.node_kind_for_id(id) {
                Some(kind) if grammar.node_kind_is_named(id) => classify(kind, family),
                _ => NodeClass::Plain,
            });
        }
        Self(classes)
    }

    /// The class of `node`. An error node has no number in the grammar, and is plain.
    pub fn of(&self, node: Node) -> NodeClass {
        self.0.get(usize::from(node.kind_id())).copied().unwrap_or(NodeClass::Plain)
    }
}

fn classify(kind: &str, family: Family) -> NodeClass {
    match kind {
        _ if is_simple_identifier(kind) => NodeClass::Name,
        "self" | "this" | "crate" | "super" => NodeClass::Name,
        // In Go, each `import_spec` inside it is a statement of its own.
        "import_declaration" if family == Family::Go => NodeClass::Plain,
        "variable_declarator" | "export_statement" if family == Family::JavaScript => NodeClass::MaybeImport,
        _ if IMPORTS.contains(&kind) => NodeClass::Import,
        _ if PATTERNS.contains(&kind) => NodeClass::Pattern,
        _ if LABELLERS.contains(&kind) => NodeClass::Labeller,
        _ if BINDERS.contains(&kind) || is_declaration(kind) => NodeClass::Binder,
        _ => NodeClass::Plain,
    }
}

/// Whether `kind` is one name, and not a path of several.
fn is_simple_identifier(kind: &str) -> bool {
    kind.contains("identifier") && !kind.starts_with("scoped") && kind != "qualified_identifier"
}

fn is_declaration(kind: &str) -> bool {
    DECLARATION_SUFFIXES.iter().any(|suffix| kind.ends_with(suffix))
}
