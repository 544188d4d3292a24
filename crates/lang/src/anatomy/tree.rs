//! Reads the anatomy of code from its syntax tree.
//!
//! The lists of node kinds hold the names of every grammar together, so one walk serves all languages.

use tree_sitter::Node;

use super::{Anatomy, CallExpression, Function};
use crate::span::overlaps;
use crate::syntax::{children, holds_statements, is_block, is_prose};
use crate::{Span, Syntax};

const BINARY_OPERATIONS: [&str; 4] =
    ["binary_expression", "binary_operator", "boolean_operator", "comparison_operator"];
const LOGICAL_OPERATORS: [&str; 4] = ["and", "or", "&&", "||"];
const STRINGS: [&str; 6] =
    ["string", "template_string", "string_literal", "interpreted_string_literal", "raw_string_literal", "regex"];
const TABLES: [&str; 8] =
    ["list", "set", "tuple", "dictionary", "array", "object", "array_expression", "literal_value"];
const LOOPS: [&str; 7] = [
    "for_statement",
    "for_in_statement",
    "while_statement",
    "do_statement",
    "for_expression",
    "while_expression",
    "loop_expression",
];
/// Substrings of the node kinds that bind a value to a name.
const ASSIGNMENTS: [&str; 6] = ["assignment", "declarator", "let_declaration", "for_", "pair", "keyword_argument"];
/// Substrings of the node kinds that compute a value from other values.
const COMPOUNDS: [&str; 7] = ["call", "subscript", "attribute", "member_", "binary_", "_operator", "index_"];

/// The parts of a parsed text that lie wholly inside `span`.
pub fn anatomy(syntax: &Syntax, span: &Span) -> Anatomy {
    let mut anatomy = Anatomy::default();
    syntax.walk(|node| {
        let range = node.byte_range();
        if !overlaps(&range, span) {
            return false;
        }
        if is_prose(node) {
            anatomy.prose.push(range);
            return false;
        }
        if node.is_named() && span.start <= range.start && range.end <= span.end {
            anatomy.add_structure(node);
            anatomy.add_results(node);
            anatomy.add_expression(node, syntax.text);
        }
        true
    });
    anatomy
}

impl Anatomy {
    /// Records what `node` contributes as a statement, a function, a branch, a loop or a handler.
    fn add_structure(&mut self, node: Node) {
        if node.parent().is_some_and(holds_statements) && !is_block(node) {
            self.statements.push(node.byte_range());
        }
        if let Some(function) = as_function(node) {
            self.functions.push(function);
        }
        if let Some(condition) = condition_of(node) {
            self.conditions.push(condition.byte_range());
        }
        if LOOPS.contains(&node.kind())
            && let Some(body) = node.child_by_field_name("body")
        {
            self.loops.push(body.byte_range());
        }
        if let Some(classes) = caught_classes(node) {
            self.caught.push(classes.byte_range());
        }
    }

    /// Records the values that `node` assigns, returns or loops over.
    fn add_results(&mut self, node: Node) {
        let kind = node.kind();
        if ASSIGNMENTS.iter().any(|part| kind.contains(part)) {
            if let Some(value) = node.child_by_field_name("right").or(node.child_by_field_name("value")) {
                self.results.push(value.byte_range());
            }
        } else if kind.starts_with("return_") {
            self.results.extend(child_spans(node));
        }
    }

    /// Records what `node` contributes as an expression. `text` is that of the whole file.
    fn add_expression(&mut self, node: Node, text: &str) {
        let kind = node.kind();
        let parts = child_spans(node);
        if let Some(call) = as_call(node) {
            self.calls.push(call);
        }
        if COMPOUNDS.iter().any(|part| kind.contains(part)) {
            self.compounds.push(node.byte_range());
        }
        if TABLES.contains(&kind) && !parts.is_empty() {
            self.tables.push(parts.clone());
        }
        match (kind, &parts[..]) {
            (_, [left, right]) if BINARY_OPERATIONS.contains(&kind) => self.add_operands(left, right, text),
            ("argument_list" | "arguments" | "tuple" | "expression_list" | "tuple_expression", _) => {
                self.values.extend_from_slice(&parts);
                self.lists.push(parts);
            }
            ("slice" | "range_expression" | "return_statement", _) => self.values.extend(parts),
            ("subscript" | "subscript_expression" | "index_expression" | "array_access", [_, index]) => {
                self.values.push(index.clone());
            }
            _ if STRINGS.contains(&kind) => self.strings.push(node.byte_range()),
            (_, []) if kind.ends_with("identifier") && kind != "type_identifier" => {
                self.add_name(node.byte_range(), text);
            }
            _ => {}
        }
    }

    /// Records the two sides of a binary operator.
    fn add_operands(&mut self, left: &Span, right: &Span, text: &str) {
        let operator = text[left.end..right.start].trim();
        if LOGICAL_OPERATORS.contains(&operator) {
            self.clauses.push(left.clone());
            self.clauses.push(right.clone());
        }
        self.operands.push((left.clone(), right.clone()));
        self.values.push(right.clone());
    }
}

fn child_spans(node: Node) -> Vec<Span> {
    children(node).iter().map(Node::byte_range).collect()
}

/// The condition of a branch, a loop or a filter, without the brackets that some languages demand.
fn condition_of(node: Node) -> Option<Node> {
    let condition = match node.kind() {
        "if_clause" => node.named_child(0)?,
        "conditional_expression" => node.child_by_field_name("condition").or(node.named_child(1))?,
        _ => node.child_by_field_name("condition")?,
    };
    let is_bracketed = ["parenthesized_expression", "condition_clause"].contains(&condition.kind());
    if is_bracketed { condition.named_child(0).or(Some(condition)) } else { Some(condition) }
}

/// The classes that Python's `except` clause names, without its `as`.
fn caught_classes(node: Node) -> Option<Node> {
    if node.kind() != "except_clause" {
        return None;
    }
    let classes = node.named_child(0).filter(|&first| !is_block(first))?;
    if classes.kind() == "as_pattern" { classes.named_child(0) } else { Some(classes) }
}

fn as_call(node: Node) -> Option<CallExpression> {
    let list = node.child_by_field_name("arguments")?;
    let start_of_callee = node.child_by_field_name("function").and_then(|callee| callee.named_child(0));
    let receiver = start_of_callee.or(node.child_by_field_name("object"));
    // In `sum(x for x in xs)` the brackets belong to the one argument.
    let is_lone_generator = list.kind() == "generator_expression";
    Some(CallExpression {
        span: node.byte_range(),
        callee: node.start_byte()..list.start_byte(),
        receiver: receiver.map(|receiver| receiver.byte_range()),
        arguments: if is_lone_generator { Vec::from([list.byte_range()]) } else { child_spans(list) },
    })
}

fn as_function(node: Node) -> Option<Function> {
    // JavaScript's `catch` also has a parameter and a body, but is not a function.
    if node.kind() == "catch_clause" {
        return None;
    }
    let parameters = node.child_by_field_name("parameters").or(node.child_by_field_name("parameter"))?;
    let body = node.child_by_field_name("body")?;
    Some(Function {
        span: node.byte_range(),
        parameters: parameters.byte_range(),
        parameter_names: bound_names(parameters),
        body: body.byte_range(),
    })
}

/// The names that `parameters` bind, in order, without those in their types and default values.
fn bound_names(parameters: Node) -> Vec<Span> {
    let mut names = Vec::new();
    let mut waiting = vec![parameters];
    while let Some(part) = waiting.pop() {
        if part.child_count() == 0 && part.kind().contains("identifier") {
            names.push(part.byte_range());
        }
        let unbound = ["type", "value", "right", "key"].map(|field| part.child_by_field_name(field));
        for child in children(part).into_iter().rev() {
            // In the pattern `{ key: name }`, it is the value that binds.
            let binds = !unbound.contains(&Some(child)) || part.kind() == "pair_pattern";
            if binds && child.kind() != "property_identifier" {
                waiting.push(child);
            }
        }
    }
    names
}
