//! Cuts a file into functions, methods and the statements between them.

use regex::Regex;
use std::sync::LazyLock;
use tree_sitter::Node;

use crate::syntax::{children, is_prose, walk};
use crate::{Family, Span, Syntax, WordKind, line_end, line_start, words};
use kinglet_workspace::edit::indentation;

const DEEPEST_NESTING: usize = 16;
/// A longer JavaScript statement is taken for a wrapper around the real definitions.
const LONGEST_WRAPPED_LINES: usize = 150;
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

/// Python defines things under these too.
const BRANCHES: [&str; 5] = ["if_statement", "try_statement", "elif_clause", "else_clause", "except_clause"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Function,
    Type,
    Value,
    /// A part of a file that is not code, such as a setting or a table.
    Entry,
    Prose,
    /// Code that defines no name.
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    pub kind: Kind,
    /// It holds the definitions that follow it, as a class does.
    pub is_holder: bool,
    /// Empty for a statement that defines nothing. A JavaScript test is named by its title.
    pub name: String,
    /// The class, type or module that it is in.
    pub owner: Option<String>,
    /// Whole lines, without the last line break.
    pub span: Span,
    /// Marked as a test by an attribute, its own or its module's.
    pub is_test: bool,
    /// The names that it uses, outside comments.
    pub mentions: Vec<Span>,
}

impl Definition {
    /// Lines that define no name.
    pub fn of_lines(span: Span) -> Self {
        Self {
            kind: Kind::Other,
            is_holder: false,
            name: String::new(),
            owner: None,
            span,
            is_test: false,
            mentions: Vec::new(),
        }
    }
}

#[derive(Clone, Default)]
struct Scope {
    owner: Option<String>,
    is_test: bool,
    depth: usize,
}

impl Syntax<'_> {
    /// Without those that only hold others.
    pub fn definitions(&self) -> Vec<Definition> {
        let (mut found, mentions) = (self.outline(), self.mentions());
        found.retain(|definition| !definition.is_holder);
        for Definition { span, mentions: own, .. } in &mut found {
            let inside = &mentions[mentions.partition_point(|it| it.span.start < span.start)..];
            *own = inside.iter().map(|it| it.span.clone()).take_while(|it| it.start < span.end).collect();
        }
        found
    }

    /// A definition's span, extended over the decorators above it.
    pub fn with_decorators(&self, span: &Span) -> Span {
        let code = span.start + indentation(&self.text[span.clone()]).len();
        let holder = self.enclosing(code).into_iter().rfind(|node| {
            node.kind() == "decorated_definition" && line_end(self.text, node.end_byte() - 1) == span.end
        });
        let is_its_own = |node: &Node| node.child_by_field_name("definition").is_some_and(|it| it.start_byte() == code);
        holder.filter(is_its_own).map_or(span.start, |node| line_start(self.text, node.start_byte()))..span.end
    }

    /// With holders, and without mentions.
    pub fn outline(&self) -> Vec<Definition> {
        let Some(tree) = &self.tree else { return by_indentation(self.text) };
        let mut found = Vec::new();
        self.collect(tree.root_node(), &Scope::default(), &mut found);
        found
    }

    fn collect(&self, parent: Node, scope: &Scope, found: &mut Vec<Definition>) {
        let mut marked_as_test = false;
        for node in children(parent) {
            if node.kind() == "attribute_item" {
                let names: Vec<_> = words(self.source(node)).map(|word| word.text).collect();
                marked_as_test |= names.iter().any(|name| name.ends_with("test")) && !names.contains(&"not");
                continue;
            }
            let is_test = std::mem::take(&mut marked_as_test) || scope.is_test;
            let inner = Scope { owner: scope.owner.clone(), is_test, depth: scope.depth + 1 };
            let can_enter = scope.depth < DEEPEST_NESTING;
            let body = node.child_by_field_name("body").filter(|_| OWNERS.contains(&node.kind()));
            if let Some(body) = body.filter(|_| can_enter) {
                let name = node.child_by_field_name("name").or(node.child_by_field_name("type"));
                let owner = name.and_then(|name| words(self.source(name)).next()).map(|word| word.text.to_owned());
                let header = Definition { is_holder: true, ..self.definition(node, inner.clone()) };
                found.push(match node.kind() {
                    "impl_item" => Definition { kind: Kind::Other, name: owner.clone().unwrap_or_default(), ..header },
                    _ => Definition { kind: Kind::Type, ..header },
                });
                self.collect(body, &Scope { owner, ..inner }, found);
            } else if let Some(body) = self.wrapped_body(node).filter(|_| can_enter) {
                self.collect(body, &inner, found);
            } else if can_enter && (GROUPS.contains(&node.kind()) || self.branches_to_definitions(node, parent)) {
                self.collect(node, &inner, found);
            } else if !is_prose(node)
                && !is_import(node)
                && node.child_count() > 0
                && !BRANCHES.contains(&parent.kind())
            {
                found.push(self.definition(node, inner));
            }
        }
    }

    /// The body of `describe(..., () => { ... })`, or of a function that wraps a whole module.
    fn wrapped_body<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        let is_group =
            words(self.source(node)).next().is_some_and(|w| ["describe", "suite", "context"].contains(&w.text));
        let is_long = node.end_position().row - node.start_position().row > LONGEST_WRAPPED_LINES;
        let mut body = None;
        if node.kind() == "expression_statement" && (is_group || is_long) {
            walk(node, |inner| {
                if inner.kind() == "statement_block"
                    && body.is_none_or(|b: Node| b.byte_range().len() < inner.byte_range().len())
                {
                    body = Some(inner);
                }
                inner.kind() != "statement_block"
            });
        }
        body
    }

    fn branches_to_definitions(&self, node: Node, parent: Node) -> bool {
        let defines = || BRANCHES.contains(&node.kind()) && self.source(node).contains(" def ");
        let is_branch =
            || BRANCHES.contains(&parent.kind()) && (node.kind() == "block" || BRANCHES.contains(&node.kind()));
        self.language.is_python() && (defines() || is_branch())
    }

    fn definition(&self, node: Node, scope: Scope) -> Definition {
        let last = node.end_byte().saturating_sub(1).max(node.start_byte());
        let span = line_start(self.text, node.start_byte())..line_end(self.text, last);
        let is_loop = node.kind().starts_with("for_");
        let name = self.name(node).filter(|_| !is_loop).unwrap_or_default().to_owned();
        let receiver =
            node.child_by_field_name("receiver").and_then(|list| list.named_child(0)?.child_by_field_name("type"));
        let receiver = receiver.and_then(|it| words(self.source(it)).find(|word| word.kind == WordKind::Name));
        let owner = scope.owner.or(receiver.map(|word| word.text.to_owned()));
        let kind = self.kind(node, &name);
        Definition { kind, is_holder: false, name, owner, span, is_test: scope.is_test, mentions: Vec::new() }
    }

    fn kind(&self, node: Node, name: &str) -> Kind {
        let is = |parts: &[&str]| parts.iter().any(|part| node.kind().contains(part));
        let heading = self.source(node).lines().next().unwrap_or_default();
        let is_title =
            || !heading.split(['"', '\'']).next().unwrap_or_default().contains(name) && !is(&["method", "function"]);
        match () {
            () if name.is_empty()
                || (self.language.family() == Family::JavaScript && (is_title() || name == "exports")) =>
            {
                Kind::Other
            }
            () if is(&["function", "method", "constructor", "macro", "template"]) => Kind::Function,
            () if is(&["struct", "enum", "type", "interface", "union", "class"]) => Kind::Type,
            () if self.language.family() == Family::JavaScript
                && ["=>", "function"].iter().any(|it| heading.contains(it)) =>
            {
                Kind::Function
            }
            // A prototype only repeats a definition.
            () if self.language.family() == Family::C && heading.contains('(') && !heading.contains(['=', '#']) => {
                Kind::Other
            }
            () => Kind::Value,
        }
    }

    /// Grammars agree that the name is found by following a few fields down from a definition.
    fn name(&self, mut node: Node) -> Option<&str> {
        loop {
            if node.child_count() == 0 {
                return node.kind().contains("identifier").then(|| self.source(node));
            }
            if let Some(arguments) = node.child_by_field_name("arguments") {
                let title = arguments.named_child(0).filter(|first| first.kind() == "string")?;
                return title.named_child(0).filter(|_| !self.language.is_python()).map(|text| self.source(text));
            }
            let fields = ["name", "declarator", "left", "property", "attribute"];
            let is_holder = ["declaration", "expression_statement"].iter().any(|kind| node.kind().ends_with(kind));
            let by_field = fields.iter().find_map(|field| node.child_by_field_name(field));
            let skips_template = node.kind() == "template_declaration";
            node = by_field.or_else(|| node.named_child(skips_template.into()).filter(|_| is_holder))?;
        }
    }
}

fn is_import(node: Node) -> bool {
    ["import", "package", "use_declaration", "preproc_include", "decorator"]
        .iter()
        .any(|kind| node.kind().contains(kind))
}

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let keyword = r"\b(?:defp?|fn|fun|func|function|sub|proc)\s+(?:\w+[.:])?(\w+)";
    let signature = r"^\s*(?:\w[\w<>\[\],?]*\s+)+(\w+)\s*\([^;]*$|^\s*(\w+)\s*(?:\(\)\s*\{|(?:<-|=)\s*function)";
    Regex::new(&format!("{keyword}|{signature}")).expect("the pattern is valid")
});

/// A definition runs from a heading over all that is indented further, and a closing line. Other
/// lines are grouped into paragraphs.
fn by_indentation(text: &str) -> Vec<Definition> {
    let mut found: Vec<Definition> = Vec::new();
    let mut open: Option<usize> = None;
    let (mut offset, mut in_paragraph) = (0, false);
    for line in text.split('\n') {
        let span = offset..offset + line.len();
        offset = span.end + 1;
        let (depth, code) = (indentation(line).len(), line.trim());
        if code.is_empty() {
            in_paragraph = false;
            continue;
        }
        let is_bracket = matches!(code.trim_end_matches(';'), "{" | "}" | "end");
        let heading = HEADING.captures(line).filter(|_| !code.starts_with(['#', '/', '*', '-']));
        let name = heading.and_then(|found| found.iter().skip(1).flatten().next());
        let continues = match open {
            Some(outer) => depth > outer || (depth == outer && is_bracket),
            None => in_paragraph && name.is_none(),
        };
        match found.last_mut() {
            Some(last) if continues => last.span.end = span.end,
            _ => {
                (open, in_paragraph) = (name.map(|_| depth), true);
                let name = name.map_or(String::new(), |name| name.as_str().to_owned());
                let kind = if name.is_empty() { Kind::Other } else { Kind::Function };
                found.push(Definition { kind, name, ..Definition::of_lines(span) });
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use crate::{Language, Syntax};

    #[test]
    fn finds_definitions_in_every_language() {
        for (extension, text, expected) in [
            (
                "py",
                "import os\nMAX = 3\n@dataclass\nclass A:\n    'doc'\n    @property\n    def b(self):\n        def c(): pass\n",
                "MAX A.b",
            ),
            (
                "js",
                "export const a = () => 1\nexports.b = function () {}\nclass C { d() {} }\ndescribe('x', () => { it('adds up', () => {}) })",
                "a b C.d adds up",
            ),
            ("ts", "export function a<T>(x: T): T { return x }\nexport class B { private c(): void {} }", "a B.c"),
            ("tsx", "const A = () => <p>hi</p>", "A"),
            (
                "rs",
                "use a::b;\nconst N: u8 = 1;\nimpl<T> Tr for A<T> { fn b() {} }\n#[cfg(test)]\nmod tests { fn c() {} }\n#[test]\nfn d() {}\nfn e() {}",
                "N A.b tests.c! d! e",
            ),
            ("go", "package p\nconst N = 1\nfunc (s *S) A() {}\nfunc b() {}\n", "N S.A b"),
            ("java", "package p;\nclass A { int n = 1; A() {} int b() { return n; } }", "A.n A.A A.b"),
            ("c", "#include <a.h>\n#define N 3\nstatic char *a(int x) { return 0; }\n", "N a"),
            (
                "cpp",
                "namespace n { class A { int b() { return 1; } };\nint A::c() { return 2; }\ntemplate <class T> T d(T x) { return x; } }",
                "A.b n.c n.d",
            ),
            ("rb", "class A\n  def b(x)\n    x\n  end\n\n  def self.c\n  end\nend\n", " b c "),
            ("sh", "add() {\n  echo 1\n}\n", "add"),
        ] {
            let definitions = Syntax::parse(Language::of(extension).unwrap(), text).definitions();
            let names = definitions.iter().map(|found| {
                let owner = found.owner.as_ref().map_or(String::new(), |owner| format!("{owner}."));
                format!("{owner}{}{}", found.name, if found.is_test { "!" } else { "" })
            });
            assert_eq!(names.collect::<Vec<_>>().join(" "), expected, "{extension}");
        }
    }
}
