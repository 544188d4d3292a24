//! Finds definitions in a syntax tree.
//!
//! The lists of node kinds hold the names of every grammar together, so one walk serves all languages.

use tree_sitter::Node;

use super::{Definition, DefinitionKind};
use crate::syntax::{children, is_prose, walk};
use crate::{Family, Syntax, WordKind, line_end, line_start, words};

/// Bounds the recursion. Code that is nested more deeply counts as part of the enclosing definition.
const DEEPEST_NESTING: usize = 16;
/// An expression statement with more lines than this is assumed to wrap the real definitions, as a JavaScript IIFE
/// does.
const MAX_STATEMENT_LINES: usize = 150;
/// Nodes that contain definitions and whose name becomes the `owner` of those definitions.
const OWNERS: [&str; 11] = [
    "class_definition",
    "class_declaration",
    "abstract_class_declaration",
    "record_declaration",
    "interface_declaration",
    "class_specifier",
    "struct_specifier",
    "impl_item",
    "trait_item",
    "mod_item",
    "namespace_definition",
];
/// Nodes that only hold definitions, without naming them.
const GROUPS: [&str; 7] = [
    "decorated_definition",
    "export_statement",
    "linkage_specification",
    "declaration_list",
    "preproc_ifdef",
    "preproc_if",
    "preproc_else",
];
/// Nodes under which Python may define things conditionally.
const BRANCHES: [&str; 5] = ["if_statement", "try_statement", "elif_clause", "else_clause", "except_clause"];
/// Substrings of the node kinds for imports, package clauses and decorators, none of which is a definition.
const IMPORTS: [&str; 5] = ["import", "package", "use_declaration", "preproc_include", "decorator"];
/// The functions by which JavaScript's test runners group tests.
const TEST_GROUPS: [&str; 3] = ["describe", "suite", "context"];
/// The fields that lead from a definition down to its name.
const NAME_FIELDS: [&str; 5] = ["name", "declarator", "left", "property", "attribute"];

/// What a definition inherits from the nodes around it.
#[derive(Clone, Default)]
struct Nesting {
    owner: Option<String>,
    is_test: bool,
    depth: usize,
}

/// Every definition under `root`. A container, such as a class, comes before its members.
pub fn outline(syntax: &Syntax, root: Node) -> Vec<Definition> {
    let mut definitions = Vec::new();
    collect(syntax, root, &Nesting::default(), &mut definitions);
    definitions
}

/// Adds the definitions among the children of `parent`.
fn collect(syntax: &Syntax, parent: Node, outer: &Nesting, definitions: &mut Vec<Definition>) {
    let can_enter = outer.depth < DEEPEST_NESTING;
    let mut marked_as_test = false;
    for node in children(parent) {
        if node.kind() == "attribute_item" {
            marked_as_test |= is_test_attribute(syntax.source(node));
            continue;
        }
        let is_test = std::mem::take(&mut marked_as_test) || outer.is_test;
        let nesting = Nesting { owner: outer.owner.clone(), is_test, depth: outer.depth + 1 };
        if can_enter && let Some(body) = owner_body(node) {
            let owner = owner_name(syntax, node);
            definitions.push(holder(syntax, node, owner.as_deref(), &nesting));
            collect(syntax, body, &Nesting { owner, ..nesting }, definitions);
        } else if can_enter && let Some(body) = wrapped_body(syntax, node) {
            collect(syntax, body, &nesting, definitions);
        } else if can_enter && (GROUPS.contains(&node.kind()) || branches_to_definitions(syntax, node, parent)) {
            collect(syntax, node, &nesting, definitions);
        } else if is_definition(node, parent) {
            definitions.push(definition(syntax, node, &nesting));
        }
    }
}

/// Whether a Rust attribute is like `#[test]` or `#[cfg(test)]`, and not like `#[cfg(not(test))]`.
fn is_test_attribute(attribute: &str) -> bool {
    let names: Vec<_> = words(attribute).map(|word| word.text).collect();
    names.iter().any(|name| name.ends_with("test")) && !names.contains(&"not")
}

/// The body of `node`, if that is a class, a module or the like.
fn owner_body(node: Node) -> Option<Node> {
    if OWNERS.contains(&node.kind()) { node.child_by_field_name("body") } else { None }
}

/// The name of a class, a module or an `impl`'s type, without type parameters.
fn owner_name(syntax: &Syntax, node: Node) -> Option<String> {
    let name = node.child_by_field_name("name").or(node.child_by_field_name("type"))?;
    let first_word = words(syntax.source(name)).next()?;
    Some(first_word.text.to_owned())
}

/// The definition of a node whose members belong to `owner`. An `impl` names its type, but does not define it.
fn holder(syntax: &Syntax, node: Node, owner: Option<&str>, nesting: &Nesting) -> Definition {
    let holder = Definition { is_holder: true, ..definition(syntax, node, nesting) };
    if node.kind() == "impl_item" {
        Definition { kind: DefinitionKind::Other, name: owner.unwrap_or_default().to_owned(), ..holder }
    } else {
        Definition { kind: DefinitionKind::Type, ..holder }
    }
}

/// The body of `describe(..., () => { ... })`, or of a function that wraps a whole module.
fn wrapped_body<'t>(syntax: &Syntax, node: Node<'t>) -> Option<Node<'t>> {
    if node.kind() != "expression_statement" {
        return None;
    }
    let is_test_group = words(syntax.source(node)).next().is_some_and(|word| TEST_GROUPS.contains(&word.text));
    let is_long = node.end_position().row - node.start_position().row > MAX_STATEMENT_LINES;
    if is_test_group || is_long { largest_block(node) } else { None }
}

/// The longest of the outermost blocks inside `node`.
fn largest_block<'t>(node: Node<'t>) -> Option<Node<'t>> {
    let mut largest: Option<Node<'t>> = None;
    walk(node, |inner| {
        if inner.kind() != "statement_block" {
            return true;
        }
        if largest.is_none_or(|block| block.byte_range().len() < inner.byte_range().len()) {
            largest = Some(inner);
        }
        false
    });
    largest
}

/// Whether `node` is a Python `if` or `try` that defines functions, or a branch of one that has been entered.
fn branches_to_definitions(syntax: &Syntax, node: Node, parent: Node) -> bool {
    if !syntax.language.is_python() {
        return false;
    }
    let is_branch = BRANCHES.contains(&node.kind());
    let defines_functions = is_branch && syntax.source(node).contains(" def ");
    let is_inner_branch = BRANCHES.contains(&parent.kind()) && (node.kind() == "block" || is_branch);
    defines_functions || is_inner_branch
}

/// Whether `node` is more than a comment, an import, a single token or the condition of a branch.
fn is_definition(node: Node, parent: Node) -> bool {
    !is_prose(node) && !kind_contains(node, &IMPORTS) && node.child_count() > 0 && !BRANCHES.contains(&parent.kind())
}

fn definition(syntax: &Syntax, node: Node, nesting: &Nesting) -> Definition {
    let last_byte = node.end_byte().saturating_sub(1).max(node.start_byte());
    let is_loop = node.kind().starts_with("for_");
    let name = if is_loop { "" } else { name_of(syntax, node).unwrap_or_default() };
    Definition {
        kind: kind_of(syntax, node, name),
        is_holder: false,
        name: name.to_owned(),
        owner: nesting.owner.clone().or_else(|| receiver_type(syntax, node)),
        span: line_start(syntax.text, node.start_byte())..line_end(syntax.text, last_byte),
        is_test: nesting.is_test,
        mentions: Vec::new(),
    }
}

/// The type that a Go method belongs to.
fn receiver_type(syntax: &Syntax, node: Node) -> Option<String> {
    let receiver = node.child_by_field_name("receiver")?.named_child(0)?;
    let type_node = receiver.child_by_field_name("type")?;
    let name = words(syntax.source(type_node)).find(|word| word.kind == WordKind::Name)?;
    Some(name.text.to_owned())
}

fn kind_of(syntax: &Syntax, node: Node, name: &str) -> DefinitionKind {
    let heading = syntax.source(node).lines().next().unwrap_or_default();
    let is_javascript = syntax.language.family() == Family::JavaScript;
    if name.is_empty() || (is_javascript && (is_title(node, heading, name) || name == "exports")) {
        return DefinitionKind::Other;
    }
    if kind_contains(node, &["function", "method", "constructor", "macro", "template"]) {
        return DefinitionKind::Function;
    }
    if kind_contains(node, &["struct", "enum", "type", "interface", "union", "class"]) {
        return DefinitionKind::Type;
    }
    if is_javascript && (heading.contains("=>") || heading.contains("function")) {
        return DefinitionKind::Function;
    }
    // A C prototype only declares a function that is defined elsewhere.
    let is_prototype = syntax.language.family() == Family::C && heading.contains('(') && !heading.contains(['=', '#']);
    if is_prototype { DefinitionKind::Other } else { DefinitionKind::Value }
}

/// Whether `name` comes from a string in the heading, as the title of a JavaScript test does.
fn is_title(node: Node, heading: &str, name: &str) -> bool {
    let before_string = heading.split(['"', '\'']).next().unwrap_or_default();
    !before_string.contains(name) && !kind_contains(node, &["method", "function"])
}

/// The name that `node` defines. In every grammar it is reached by descending through a few fields. A call such as
/// `it("adds", ...)` is named by its title.
fn name_of<'a>(syntax: &Syntax<'a>, mut node: Node) -> Option<&'a str> {
    loop {
        if node.child_count() == 0 {
            return node.kind().contains("identifier").then(|| syntax.source(node));
        }
        if let Some(arguments) = node.child_by_field_name("arguments") {
            return title_of_call(syntax, arguments);
        }
        node = sole_export(syntax, node).or(toward_name(node))?;
    }
}

/// The function that `node` assigns to `module.exports`, if that has a name of its own.
fn sole_export<'t>(syntax: &Syntax, node: Node<'t>) -> Option<Node<'t>> {
    node.child_by_field_name("left").filter(|left| syntax.source(*left) == "module.exports")?;
    let value = node.child_by_field_name("right").filter(|value| value.kind() == "function_expression")?;
    value.child_by_field_name("name")
}

/// The text of a call's first argument, if it is a string, as in a JavaScript test. Always `None` in Python.
fn title_of_call<'a>(syntax: &Syntax<'a>, arguments: Node) -> Option<&'a str> {
    if syntax.language.is_python() {
        return None;
    }
    let title = arguments.named_child(0).filter(|first| first.kind() == "string")?;
    Some(syntax.source(title.named_child(0)?))
}

/// The child of `node` that is its name or holds it.
fn toward_name(node: Node) -> Option<Node> {
    if let Some(child) = NAME_FIELDS.iter().find_map(|field| node.child_by_field_name(field)) {
        return Some(child);
    }
    match node.kind() {
        // The first child is the template's parameters.
        "template_declaration" => node.named_child(1),
        kind if kind.ends_with("declaration") || kind.ends_with("expression_statement") => node.named_child(0),
        _ => None,
    }
}

/// Whether the name of the node's kind has one of `parts` in it.
fn kind_contains(node: Node, parts: &[&str]) -> bool {
    parts.iter().any(|part| node.kind().contains(part))
}
