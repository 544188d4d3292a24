//! Cuts a file into functions, methods and the statements between them.

mod by_indentation;
mod by_tree;

use kinglet_base::indentation;

use crate::{Mention, Span, Syntax, line_end, line_start};

/// What a [`Definition`] defines.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum DefinitionKind {
    /// A function, a method, a constructor or a macro.
    Function,
    /// A class, a struct, an enum or an interface, and also a module that holds definitions.
    Type,
    /// A constant, a variable or a field.
    Value,
    /// A part of a file that is not code, such as a setting or a table.
    Entry,
    /// A part of a document that is written for people to read.
    Prose,
    /// Code that defines no name.
    Other,
}

/// A run of whole lines that defines one thing, or a statement between such runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    /// What sort of thing the lines define.
    pub kind: DefinitionKind,
    /// Whether it holds the definitions that follow it, as a class does.
    pub is_holder: bool,
    /// The name that is defined, or nothing for a statement that defines none. A JavaScript test is named by its title.
    pub name: String,
    /// The class, type or module that the definition is in.
    pub owner: Option<String>,
    /// The definition's whole lines, without the last line break.
    pub span: Span,
    /// Whether an attribute, its own or its module's, marks it as a test.
    pub is_test: bool,
    /// The names that the definition uses, outside comments.
    pub mentions: Vec<Span>,
}

impl Definition {
    /// Makes a definition of lines that define no name.
    pub fn of_lines(span: Span) -> Self {
        Self {
            kind: DefinitionKind::Other,
            is_holder: false,
            name: String::new(),
            owner: None,
            span,
            is_test: false,
            mentions: Vec::new(),
        }
    }
}

impl Syntax<'_> {
    /// The file's definitions with the names that each uses. Those that only hold others are left out.
    pub fn definitions(&self) -> Vec<Definition> {
        let mut definitions = self.outline();
        let mentions = self.mentions();
        definitions.retain(|definition| !definition.is_holder);
        for definition in &mut definitions {
            definition.mentions = mentions_inside(&mentions, &definition.span);
        }
        definitions
    }

    /// The file's definitions, also those that hold others, with their [`Definition::mentions`] left empty.
    pub fn outline(&self) -> Vec<Definition> {
        match &self.tree {
            Some(tree) => by_tree::outline(self, tree.root_node()),
            None => by_indentation::outline(self.text),
        }
    }

    /// Extends a definition's span over the decorators above it.
    pub fn with_decorators(&self, span: &Span) -> Span {
        self.start_of_decorators(span).unwrap_or(span.start)..span.end
    }

    /// The start of the line of the first decorator, if the definition at `span` has any.
    fn start_of_decorators(&self, span: &Span) -> Option<usize> {
        let code_start = span.start + indentation(&self.text[span.clone()]).len();
        let decorated = self.enclosing(code_start).into_iter().rfind(|node| {
            node.kind() == "decorated_definition" && line_end(self.text, node.end_byte() - 1) == span.end
        })?;
        // The last method of a decorated class ends where the class does, so `decorated` may be the class. Check that
        // it starts with this definition too.
        let is_its_own = decorated.child_by_field_name("definition")?.start_byte() == code_start;
        is_its_own.then(|| line_start(self.text, decorated.start_byte()))
    }
}

/// The spans of those `mentions`, which are in the order of the text, that start inside `span`.
fn mentions_inside(mentions: &[Mention], span: &Span) -> Vec<Span> {
    let first = mentions.partition_point(|mention| mention.span.start < span.start);
    let inside = mentions[first..].iter().take_while(|mention| mention.span.start < span.end);
    inside.map(|mention| mention.span.clone()).collect()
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
            ("js", "module.exports = function a(x) {\n  return x\n}", "a"),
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
