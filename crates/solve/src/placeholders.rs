//! Finds functions that are not written yet, by their syntax.

use kinglet_lang::{Kind, Language, Span, Syntax, line_number};
use kinglet_workspace::ProjectPath;

pub(crate) const PLACEHOLDERS: [&str; 6] =
    ["notimplemented", "not implemented", "todo!(", "unimplemented", "todo\"", "todo'"];
const REMARKS: [&str; 6] = ["todo", "fixme", "implement ", "your code", "add your", "placeholder"];
const MEANT_EMPTY: [&str; 4] = ["@abstractmethod", "@overload", "__init__", "constructor"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placeholder {
    pub name: String,
    pub line: usize,
    /// The whole function.
    pub span: Span,
    /// Where its signature ends.
    pub body_start: usize,
}

/// From the end of the signature and docstring to the end of `function`, if that is all that it has.
pub(crate) fn missing_body(syntax: &Syntax, function: Span) -> Option<Span> {
    let (language, text) = (syntax.language, syntax.text);
    let is_placeholder =
        |code: &str| ["pass", "..."].contains(&code) || PLACEHOLDERS.iter().any(|it| code.to_lowercase().contains(it));
    // A method is itself a statement of its class.
    let mut statements = syntax.anatomy(&function).statements;
    statements.retain(|it| !text[function.start..it.start].trim().is_empty());
    let start = match &statements[..] {
        _ if !language.has_grammar() => return None,
        [only] if is_placeholder(&text[only.clone()]) && !text[only.clone()].contains('\n') => only.start,
        [] if language.is_python() => function.end,
        [] => function.start + text[function.clone()].strip_suffix('}')?.len(),
        _ => return None,
    };
    Some(text[..start].trim_end().len()..function.end)
}

/// Those with no body, and those with a comment that stands in for code.
pub fn placeholders(path: &ProjectPath, text: &str) -> Vec<Placeholder> {
    let language = Language::of_file(path);
    let syntax = Syntax::parse(language, text);
    let functions = syntax.outline().into_iter().filter(|it| it.kind == Kind::Function && language.has_grammar());
    let unwritten = functions.filter_map(|function| {
        let (span, anatomy) = (function.span.clone(), syntax.anatomy(&function.span));
        let is_remark = |prose: &&Span| {
            let words = text[(*prose).clone()].trim_start_matches(['#', '/', '*', ' ']).to_lowercase();
            REMARKS.iter().any(|remark| words.starts_with(remark))
        };
        let remark = anatomy.prose.iter().find(is_remark).map(|it| text[..it.start].trim_end().len());
        let decorators = text[..span.start].lines().rev().take_while(|line| line.trim_start().starts_with('@'));
        let is_meant =
            decorators.chain([&text[span.clone()]]).any(|code| MEANT_EMPTY.iter().any(|it| code.contains(it)))
                || function.owner.as_ref().is_some_and(|owner| text.contains(&format!("{owner}(Protocol")));
        let empty = missing_body(&syntax, span.clone()).filter(|_| !is_meant).map(|body| body.start);
        let body_start = remark.filter(|start| *start > span.start).or(empty)?;
        Some(Placeholder { name: function.name, line: line_number(text, span.start), span, body_start })
    });
    unwritten.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_is_known_by_its_shape_and_not_by_a_word() {
        for (path, text, expected) in [
            (
                "a.py",
                "def a():\n    pass\n\ndef b():\n    \"\"\"Doc.\"\"\"\n\ndef c():\n    # TODO: sum\n    return 0\n",
                "a b c",
            ),
            ("a.py", "def add_todo(todo):\n    print('TODO list')\n\nclass E(Exception):\n    pass\n", ""),
            (
                "a.py",
                "class A:\n    @abstractmethod\n    def a(self):\n        ...\n    def b(self):\n        raise NotImplementedError\n",
                "b",
            ),
            (
                "a.js",
                "function a() {}\nfunction b() { throw new Error('Not implemented'); }\nconst c = () => 1;\n",
                "a b",
            ),
            ("a.rs", "fn a() -> u8 {\n    todo!()\n}\nfn b() -> u8 {\n    1\n}\n", "a"),
            ("a.md", "def a():\n    pass\n", ""),
        ] {
            let found = placeholders(&ProjectPath::new(path).unwrap(), text);
            assert_eq!(Vec::from_iter(found.into_iter().map(|it| it.name)).join(" "), expected, "{text}");
        }
    }
}
