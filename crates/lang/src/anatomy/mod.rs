//! Breaks a span of code into language-independent parts, such as statements, conditions and calls.

mod tree;

use crate::{Span, Syntax, WordKind, words};

/// What opens a comment in the languages that have no grammar.
const COMMENT_MARKERS: [&str; 3] = ["#", "//", "--"];

/// The parts of a span of code, by kind. Each list is in source order, with outer parts before nested ones.
#[derive(Debug, Default)]
pub struct Anatomy {
    /// The comments and docstrings.
    pub prose: Vec<Span>,
    /// The functions, methods and closures.
    pub functions: Vec<Function>,
    /// The statements, at every depth.
    pub statements: Vec<Span>,
    /// The body of each loop.
    pub loops: Vec<Span>,
    /// The expression that decides each branch, loop or filter.
    pub conditions: Vec<Span>,
    /// The two sides of each `and` and `or`.
    pub clauses: Vec<Span>,
    /// The two sides of each binary operator.
    pub operands: Vec<(Span, Span)>,
    /// The expressions that compute a value from others: calls, indexes, members and operations.
    pub compounds: Vec<Span>,
    /// The calls of functions and methods.
    pub calls: Vec<CallExpression>,
    /// The items of each list of arguments or tuple.
    pub lists: Vec<Vec<Span>>,
    /// The elements of each list, set or map literal.
    pub tables: Vec<Vec<Span>>,
    /// The expressions that are assigned, returned or looped over.
    pub results: Vec<Span>,
    /// The expressions that could be off by one: arguments, indexes, bounds and results.
    pub values: Vec<Span>,
    /// The strings and regular expressions, with their prefixes and quotes.
    pub strings: Vec<Span>,
    /// The classes that each exception handler catches.
    pub caught: Vec<Span>,
    /// The names that stand by themselves, and do not follow a dot or an arrow.
    pub variables: Vec<Span>,
    /// The names that follow a dot or an arrow.
    pub members: Vec<Span>,
}

/// A function, a method or a closure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    /// The whole function, without its decorators.
    pub span: Span,
    /// The list of parameters, with its brackets.
    pub parameters: Span,
    /// Each name that the parameters bind.
    pub parameter_names: Vec<Span>,
    /// The block or the expression that the function runs.
    pub body: Span,
}

/// A call of a function or a method.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallExpression {
    /// The whole call, up to its closing bracket.
    pub span: Span,
    /// The part of the call that comes before the brackets.
    pub callee: Span,
    /// The object that a method is called on.
    pub receiver: Option<Span>,
    /// Each argument, without the commas between them.
    pub arguments: Vec<Span>,
}

impl Syntax<'_> {
    /// The parts that lie wholly inside `span`. Without a grammar, each line counts as a statement.
    pub fn anatomy(&self, span: &Span) -> Anatomy {
        if self.tree.is_some() { tree::anatomy(self, span) } else { anatomy_by_lines(self.text, span) }
    }
}

impl Anatomy {
    /// Whether `offset` is in a comment or a docstring.
    pub fn is_prose(&self, offset: usize) -> bool {
        self.prose.iter().any(|span| span.contains(&offset))
    }

    /// The innermost statement that holds `offset`.
    pub fn statement_at(&self, offset: usize) -> Option<&Span> {
        self.statements.iter().rfind(|statement| statement.contains(&offset))
    }

    /// Records a name as a member if it follows `.` or `->` in `text`, and otherwise as a variable.
    fn add_name(&mut self, span: Span, text: &str) {
        let before = &text[..span.start];
        let is_member = (before.ends_with('.') && !before.ends_with("..")) || before.ends_with("->");
        let names = if is_member { &mut self.members } else { &mut self.variables };
        names.push(span);
    }
}

/// Finds what can be found without a grammar: comments, statements and names.
fn anatomy_by_lines(text: &str, span: &Span) -> Anatomy {
    let mut anatomy = Anatomy::default();
    let mut offset = span.start;
    for line in text[span.clone()].split('\n') {
        let code = line.trim();
        let start = offset + line.len() - line.trim_start().len();
        let code_span = start..start + code.len();
        if COMMENT_MARKERS.iter().any(|marker| code.starts_with(marker)) {
            anatomy.prose.push(code_span);
        } else if !code.is_empty() {
            anatomy.statements.push(code_span);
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
