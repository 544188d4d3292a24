//! The parts of a stretch of code, in terms that hold for every language.

use tree_sitter::Node;

use crate::syntax::{children, holds_statements, is_block, is_prose, overlaps};
use crate::{Span, Syntax, WordKind, words};

const BINARY: [&str; 4] = ["binary_expression", "binary_operator", "boolean_operator", "comparison_operator"];
const JOINTS: [&str; 4] = ["and", "or", "&&", "||"];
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
/// Parts of the names of the nodes that hold a value for a name.
const ASSIGNMENTS: [&str; 6] = ["assignment", "declarator", "let_declaration", "for_", "pair", "keyword_argument"];
/// The same for nodes that compute a value from others.
const COMPOUNDS: [&str; 7] = ["call", "subscript", "attribute", "member_", "binary_", "_operator", "index_"];

/// Each list is in the order of the text, with a part before those inside it.
#[derive(Debug, Default)]
pub struct Anatomy {
    /// Comments and docstrings.
    pub prose: Vec<Span>,
    pub functions: Vec<Function>,
    pub statements: Vec<Span>,
    /// The body of each loop.
    pub loops: Vec<Span>,
    /// What decides each branch, loop or filter.
    pub conditions: Vec<Span>,
    /// The two sides of each `and` and `or`.
    pub clauses: Vec<Span>,
    /// The two sides of each binary operator.
    pub operands: Vec<(Span, Span)>,
    /// Calls, indexes, members and operations.
    pub compounds: Vec<Span>,
    pub calls: Vec<Call>,
    /// The items of each list of arguments or tuple.
    pub lists: Vec<Vec<Span>>,
    /// The rows of each list, set or map that is written out.
    pub tables: Vec<Vec<Span>>,
    /// What is assigned, returned or looped over.
    pub results: Vec<Span>,
    /// Arguments, indexes, bounds and results: expressions that could be off by one.
    pub values: Vec<Span>,
    /// Strings and regular expressions, with their prefixes and quotes.
    pub strings: Vec<Span>,
    /// The classes that each handler catches.
    pub caught: Vec<Span>,
    pub variables: Vec<Span>,
    /// Names after a dot.
    pub members: Vec<Span>,
}

/// A function, a method or a closure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    /// Without its decorators.
    pub span: Span,
    /// With their brackets.
    pub parameters: Span,
    /// Each name that the parameters bind.
    pub parameter_names: Vec<Span>,
    pub body: Span,
}

/// A call of a function or a method.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    pub span: Span,
    /// All that comes before the brackets.
    pub callee: Span,
    /// The object that a method is called on.
    pub receiver: Option<Span>,
    pub arguments: Vec<Span>,
}

impl Syntax<'_> {
    /// The parts that lie wholly inside `span`. Without a grammar, each line counts as a statement.
    pub fn anatomy(&self, span: &Span) -> Anatomy {
        if self.tree.is_none() {
            return by_lines(self.text, span);
        }
        let mut anatomy = Anatomy::default();
        self.walk(|node| {
            let range = node.byte_range();
            if !overlaps(&range, span) {
                return false;
            } else if is_prose(node) {
                anatomy.prose.push(range);
                return false;
            } else if node.is_named() && span.start <= range.start && range.end <= span.end {
                anatomy.add_structure(node);
                anatomy.add_expression(node, self.text);
            }
            true
        });
        anatomy
    }
}

impl Anatomy {
    fn add_structure(&mut self, node: Node) {
        let kind = node.kind();
        let field = |name| node.child_by_field_name(name);
        if node.parent().is_some_and(holds_statements) && !is_block(node) {
            self.statements.push(node.byte_range());
        }
        self.functions.extend(function(node));
        self.conditions.extend(condition(node).map(|condition| condition.byte_range()));
        if LOOPS.contains(&kind) {
            self.loops.extend(field("body").map(|body| body.byte_range()));
        }
        if ASSIGNMENTS.iter().any(|part| kind.contains(part)) {
            self.results.extend(field("right").or(field("value")).map(|value| value.byte_range()));
        } else if kind.starts_with("return_") {
            self.results.extend(spans(node));
        }
        if kind == "except_clause" {
            let classes = node.named_child(0).filter(|&first| !is_block(first));
            let classes = classes.and_then(|it| if it.kind() == "as_pattern" { it.named_child(0) } else { Some(it) });
            self.caught.extend(classes.map(|classes| classes.byte_range()));
        }
    }

    fn add_expression(&mut self, node: Node, text: &str) {
        let kind = node.kind();
        let parts = spans(node);
        self.calls.extend(call(node));
        if COMPOUNDS.iter().any(|part| kind.contains(part)) {
            self.compounds.push(node.byte_range());
        }
        if TABLES.contains(&kind) && !parts.is_empty() {
            self.tables.push(parts.clone());
        }
        match (kind, &parts[..]) {
            (_, [left, right]) if BINARY.contains(&kind) => {
                if JOINTS.contains(&text[left.end..right.start].trim()) {
                    self.clauses.extend_from_slice(&parts);
                }
                self.operands.push((left.clone(), right.clone()));
                self.values.push(right.clone());
            }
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

    fn add_name(&mut self, span: Span, text: &str) {
        let before = &text[..span.start];
        let is_member = (before.ends_with('.') && !before.ends_with("..")) || before.ends_with("->");
        let names = if is_member { &mut self.members } else { &mut self.variables };
        names.push(span);
    }

    /// Whether `offset` is in a comment or a docstring.
    pub fn is_prose(&self, offset: usize) -> bool {
        self.prose.iter().any(|span| span.contains(&offset))
    }

    /// The innermost statement that holds `offset`.
    pub fn statement_at(&self, offset: usize) -> Option<&Span> {
        self.statements.iter().rfind(|statement| statement.contains(&offset))
    }
}

fn spans(node: Node) -> Vec<Span> {
    children(node).iter().map(Node::byte_range).collect()
}

/// Without the brackets that some languages demand.
fn condition(node: Node) -> Option<Node> {
    let condition = match node.kind() {
        "if_clause" => node.named_child(0),
        "conditional_expression" => node.child_by_field_name("condition").or(node.named_child(1)),
        _ => node.child_by_field_name("condition"),
    }?;
    let is_bracketed = ["parenthesized_expression", "condition_clause"].contains(&condition.kind());
    condition.named_child(0).filter(|_| is_bracketed).or(Some(condition))
}

fn call(node: Node) -> Option<Call> {
    let list = node.child_by_field_name("arguments")?;
    let of_callee = node.child_by_field_name("function").and_then(|callee| callee.named_child(0));
    let is_lone_generator = list.kind() == "generator_expression";
    Some(Call {
        span: node.byte_range(),
        callee: node.start_byte()..list.start_byte(),
        receiver: of_callee.or(node.child_by_field_name("object")).map(|receiver| receiver.byte_range()),
        arguments: if is_lone_generator { Vec::from([list.byte_range()]) } else { spans(list) },
    })
}

fn function(node: Node) -> Option<Function> {
    let parameters = node.child_by_field_name("parameters").or(node.child_by_field_name("parameter"))?;
    let body = node.child_by_field_name("body").filter(|_| node.kind() != "catch_clause")?;
    let mut parameter_names = Vec::new();
    let mut waiting = vec![parameters];
    while let Some(part) = waiting.pop() {
        if part.child_count() == 0 && part.kind().contains("identifier") {
            parameter_names.push(part.byte_range());
        }
        let unbound = ["type", "value", "right", "key"].map(|field| part.child_by_field_name(field));
        let binds = |child: &Node| !unbound.contains(&Some(*child)) || part.kind() == "pair_pattern";
        waiting.extend(children(part).into_iter().rev().filter(binds).filter(|it| it.kind() != "property_identifier"));
    }
    Some(Function {
        span: node.byte_range(),
        parameters: parameters.byte_range(),
        parameter_names,
        body: body.byte_range(),
    })
}

fn by_lines(text: &str, span: &Span) -> Anatomy {
    let mut anatomy = Anatomy::default();
    let mut offset = span.start;
    for line in text[span.clone()].split('\n') {
        let code = line.trim();
        let start = offset + line.len() - line.trim_start().len();
        if ["#", "//", "--"].iter().any(|mark| code.starts_with(mark)) {
            anatomy.prose.push(start..start + code.len());
        } else if !code.is_empty() {
            anatomy.statements.push(start..start + code.len());
            for name in words(code).filter(|word| word.kind == WordKind::Name) {
                anatomy.add_name(start + name.span.start..start + name.span.end, text);
            }
        }
        offset += line.len() + 1;
    }
    anatomy
}

#[cfg(test)]
mod tests {
    use crate::{Language, Syntax};

    #[test]
    fn parameters_are_told_from_their_types_and_defaults() {
        for (extension, code, expected) in [
            ("py", "def f(self, a: int, b=c, *d, e: F = g, **h): pass", "self a b d e h"),
            ("js", "function f(a, b = c, { d, e: g }, ...h) {}", "a b d g h"),
            ("js", "const f = a => { return a }", "a"),
            ("ts", "function f(a: A, b?: B, c = d) {}", "a b c"),
            ("go", "package p\nfunc f(a, b int, c C) {}", "a b c"),
        ] {
            let anatomy = Syntax::parse(Language::of(extension).unwrap(), code).anatomy(&(0..code.len()));
            let names: Vec<_> = anatomy.functions[0].parameter_names.iter().map(|name| &code[name.clone()]).collect();
            assert_eq!(names.join(" "), expected, "{code}");
        }
    }
}
