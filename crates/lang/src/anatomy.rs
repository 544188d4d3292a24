//! The parts of a stretch of code, in terms that hold for every language.

use tree_sitter::Node;

use crate::syntax::{children, is_prose, overlaps};
use crate::{Span, Syntax, WordKind, words};

const BLOCKS: [&str; 5] = ["block", "statement_block", "compound_statement", "statement_list", "constructor_body"];
const BINARY: [&str; 4] = ["binary_expression", "binary_operator", "boolean_operator", "comparison_operator"];

#[derive(Debug, Default)]
pub struct Anatomy {
    /// Comments and docstrings.
    pub prose: Vec<Span>,
    pub statements: Vec<Span>,
    pub conditions: Vec<Span>,
    /// The two sides of each binary operator.
    pub operands: Vec<(Span, Span)>,
    /// The items of each list of arguments or tuple.
    pub lists: Vec<Vec<Span>>,
    /// Each call, with what could stand in for it: its only argument, or its receiver.
    pub calls: Vec<(Span, Span)>,
    /// Each call's callee and its bracketed arguments.
    pub invocations: Vec<(Span, Span)>,
    /// What is assigned, returned or looped over.
    pub results: Vec<Span>,
    /// Arguments, indexes, bounds and results: expressions that could be off by one.
    pub values: Vec<Span>,
    pub variables: Vec<Span>,
    /// Names after a dot.
    pub members: Vec<Span>,
}

impl Syntax<'_> {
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
            } else if span.start <= range.start && range.end <= span.end {
                anatomy.add(node, self.text);
            }
            true
        });
        anatomy
    }
}

impl Anatomy {
    fn add(&mut self, node: Node, text: &str) {
        let (kind, parts) = (node.kind(), children(node));
        let spans = || parts.iter().map(Node::byte_range);
        let field = |name| node.child_by_field_name(name);
        if node.parent().is_some_and(|parent| BLOCKS.contains(&parent.kind()))
            && node.is_named()
            && !BLOCKS.contains(&kind)
        {
            self.statements.push(node.byte_range());
        }
        if let Some(condition) = field("condition") {
            let is_bracketed = ["parenthesized_expression", "condition_clause"].contains(&condition.kind());
            self.conditions.push(condition.named_child(0).filter(|_| is_bracketed).unwrap_or(condition).byte_range());
        }
        let is_assignment = ["assignment", "declarator", "let_declaration", "for_", "pair", "keyword_argument"];
        if is_assignment.iter().any(|part| kind.contains(part)) {
            self.results.extend(field("right").or(field("value")).map(|value| value.byte_range()));
        } else if kind.starts_with("return_") {
            self.results.extend(spans());
        }
        if let Some(arguments) = field("arguments") {
            self.invocations.push((node.start_byte()..arguments.start_byte(), arguments.byte_range()));
            let receiver = field("function").and_then(|callee| callee.named_child(0)).or(field("object"));
            let only_argument = arguments.named_child(0).filter(|_| arguments.named_child_count() == 1);
            self.calls
                .extend(receiver.into_iter().chain(only_argument).map(|part| (node.byte_range(), part.byte_range())));
        }
        match (kind, &parts[..]) {
            (_, [left, right]) if BINARY.contains(&kind) => {
                self.operands.push((left.byte_range(), right.byte_range()));
                self.values.push(right.byte_range());
            }
            ("argument_list" | "arguments" | "tuple" | "expression_list" | "tuple_expression", _) => {
                self.lists.push(spans().collect());
                self.values.extend(spans());
            }
            ("slice" | "range_expression" | "return_statement", _) => self.values.extend(spans()),
            ("subscript" | "subscript_expression" | "index_expression" | "array_access", [_, index]) => {
                self.values.push(index.byte_range());
            }
            (_, []) if kind.ends_with("identifier") && kind != "type_identifier" => {
                self.add_name(node.byte_range(), text)
            }
            _ => {}
        }
    }

    fn add_name(&mut self, span: Span, text: &str) {
        let before = &text[..span.start];
        let is_member = (before.ends_with('.') && !before.ends_with("..")) || before.ends_with("->");
        if is_member { &mut self.members } else { &mut self.variables }.push(span);
    }

    /// The items between `brackets`, as an invocation gives them.
    pub fn arguments(&self, text: &str, brackets: &Span) -> &[Span] {
        let inner = text.get(brackets.start + 1..brackets.end).unwrap_or_default();
        let first = brackets.end - inner.trim_start().len();
        let lists = self.lists.iter().filter(|items| items.first().is_some_and(|item| item.start == first));
        lists.map(Vec::as_slice).next().unwrap_or_default()
    }

    pub fn is_prose(&self, offset: usize) -> bool {
        self.prose.iter().any(|span| span.contains(&offset))
    }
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
