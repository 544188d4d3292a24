//! Finds functions that are not written yet, by their syntax.

use kinglet_base::ProjectPath;
use kinglet_lang::{Definition, DefinitionKind, Language, Span, Syntax, line_number};

/// Code that contains one of these, in any letter case, is marked as unimplemented.
const UNIMPLEMENTED_MARKERS: [&str; 6] =
    ["notimplemented", "not implemented", "todo!(", "unimplemented", "todo\"", "todo'"];
/// A comment that begins with one of these, in any letter case, stands in for code.
const TODO_COMMENT_STARTS: [&str; 6] = ["todo", "fixme", "implement ", "your code", "add your", "placeholder"];
/// A function that has one of these in its text or its decorators may be empty on purpose.
const MEANT_EMPTY_MARKERS: [&str; 4] = ["@abstractmethod", "@overload", "__init__", "constructor"];

/// A function whose body has yet to be written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placeholder {
    /// The function's own name, without that of its class.
    pub name: String,
    /// The line on which the function begins, counted from 1.
    pub line: usize,
    /// The bytes that the whole function takes up in its file.
    pub span: Span,
    /// The offset at which the signature ends and the missing code should begin.
    pub body_start: usize,
}

/// Finds the functions in `text` that have no body, or that have a comment which stands in for code.
pub fn placeholders(path: &ProjectPath, text: &str) -> Vec<Placeholder> {
    let language = Language::of_file(path);
    if !language.has_grammar() {
        return Vec::new();
    }
    let syntax = Syntax::parse(language, text);
    let functions = syntax.outline().into_iter().filter(|definition| definition.kind == DefinitionKind::Function);
    functions.filter_map(|function| as_placeholder(&syntax, function)).collect()
}

fn as_placeholder(syntax: &Syntax, function: Definition) -> Option<Placeholder> {
    let body_start = match todo_comment_start(syntax, &function.span) {
        Some(start) => start,
        None if is_meant_to_be_empty(syntax.text, &function) => return None,
        None => missing_body(syntax, function.span.clone())?.start,
    };
    let line = line_number(syntax.text, function.span.start);
    Some(Placeholder { name: function.name, line, span: function.span, body_start })
}

/// Finds the first comment in `function` that stands in for code, and returns where the code before it ends.
fn todo_comment_start(syntax: &Syntax, function: &Span) -> Option<usize> {
    let text = syntax.text;
    let comments = syntax.anatomy(function).prose;
    let todo = comments.iter().find(|comment| is_todo_comment(&text[comment.start..comment.end]))?;
    let start = text[..todo.start].trim_end().len();
    (start > function.start).then_some(start)
}

fn is_todo_comment(comment: &str) -> bool {
    let words = comment.trim_start_matches(['#', '/', '*', ' ']).to_lowercase();
    TODO_COMMENT_STARTS.iter().any(|start| words.starts_with(start))
}

fn is_meant_to_be_empty(text: &str, function: &Definition) -> bool {
    let has_marker = |code: &str| MEANT_EMPTY_MARKERS.iter().any(|marker| code.contains(marker));
    let lines_above = text[..function.span.start].lines().rev();
    let mut decorators = lines_above.take_while(|line| line.trim_start().starts_with('@'));
    let is_in_protocol = function.owner.as_ref().is_some_and(|owner| text.contains(&format!("{owner}(Protocol")));
    decorators.any(has_marker) || has_marker(&text[function.span.clone()]) || is_in_protocol
}

/// Returns the span from the end of the signature and docstring to the end of `function`, if it has no real body.
pub(crate) fn missing_body(syntax: &Syntax, function: Span) -> Option<Span> {
    if !syntax.language.has_grammar() {
        return None;
    }
    let text = syntax.text;
    let mut statements = syntax.anatomy(&function).statements;
    // A method is itself a statement of its class.
    statements.retain(|statement| !text[function.start..statement.start].trim().is_empty());
    let start = match &statements[..] {
        [only] if is_placeholder_statement(&text[only.clone()]) => only.start,
        [] if syntax.language.is_python() => function.end,
        [] => function.start + text[function.clone()].strip_suffix('}')?.len(),
        _ => return None,
    };
    Some(text[..start].trim_end().len()..function.end)
}

fn is_placeholder_statement(statement: &str) -> bool {
    !statement.contains('\n') && (matches!(statement, "pass" | "...") || says_unimplemented(statement))
}

/// Whether `code` says that it is not written yet, as `raise NotImplementedError` does.
pub(crate) fn says_unimplemented(code: &str) -> bool {
    let code = code.to_lowercase();
    UNIMPLEMENTED_MARKERS.iter().any(|marker| code.contains(marker))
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
            let names: Vec<_> = found.into_iter().map(|placeholder| placeholder.name).collect();
            assert_eq!(names.join(" "), expected, "{text}");
        }
    }
}
