//! How each test framework writes a test and its assertions.

use kinglet_lang::{Family, Language, WordKind, words};
use lazy_regex::{regex, regex_captures};

/// What an experiment prints before the value that it saw. The templates write it in two parts, so that a traceback
/// which quotes them is not taken for it.
pub const SAW: &str = "kinglet-saw ";

/// The templates of one framework. A tab stands for one step of indentation.
#[derive(Debug, Clone, Copy)]
pub struct Framework {
    family: Family,
    /// Asserts that `{call}` gives `{value}`.
    pub equal: Option<&'static str>,
    /// Asserts that `{call}` raises `{class}`.
    pub raises: Option<&'static str>,
    /// Fails, and prints [`SAW`] and the value of `{call}`.
    pub show: Option<&'static str>,
    /// Makes `{call}` and ignores its value.
    pub call: &'static str,
    /// The statement that ends every test.
    pub last_statement: Option<&'static str>,
}

const PYTEST: Framework = Framework {
    family: Family::Python,
    equal: Some("assert {call} == {value}"),
    raises: Some("with pytest.raises({class}):\n\t{call}"),
    show: Some("raise AssertionError(\"kinglet\" + \"-saw \" + repr({call}))"),
    call: "{call}",
    last_statement: None,
};
const UNITTEST: Framework = Framework {
    equal: Some("self.assertEqual({call}, {value})"),
    raises: Some("with self.assertRaises({class}):\n\t{call}"),
    ..PYTEST
};
const NODE_ASSERT: Framework = Framework {
    family: Family::JavaScript,
    equal: Some("assert.deepStrictEqual({call}, {value});"),
    raises: Some("assert.throws(() => {call}, {class});"),
    show: Some("throw new Error('kinglet' + '-saw ' + JSON.stringify({call}));"),
    call: "{call};",
    last_statement: None,
};
const JEST: Framework = Framework {
    equal: Some("expect({call}).toEqual({value});"),
    raises: Some("expect(() => {call}).toThrow({class});"),
    ..NODE_ASSERT
};
const CHAI: Framework = Framework {
    equal: Some("expect({call}).to.deep.equal({value});"),
    raises: Some("expect(() => {call}).to.throw({class});"),
    ..NODE_ASSERT
};
const TAPE: Framework = Framework {
    equal: Some("t.deepEqual({call}, {value});"),
    raises: Some("t.throws(function () { {call}; }, {class});"),
    last_statement: Some("t.end();"),
    ..NODE_ASSERT
};
const RUST: Framework = Framework {
    family: Family::Rust,
    equal: Some("assert_eq!({call}, {value});"),
    raises: Some("assert!(format!(\"{:?}\", {call}).contains(\"{class}\"));"),
    show: Some("panic!(\"{}-saw {:?}\", \"kinglet\", {call});"),
    call: "let _ = {call};",
    last_statement: None,
};
const GO: Framework = Framework {
    family: Family::Go,
    equal: Some("if got := {call}; got != {value} {\n\tt.Fatalf(\"got %v\", got)\n}"),
    raises: None,
    show: Some("t.Fatal(\"kinglet\"+\"-saw\", {call})"),
    call: "{call}",
    last_statement: None,
};

impl Framework {
    /// Recognises the framework of a test file from its `text`. Returns `None` for a language that has no templates.
    pub fn of(language: Language, text: &str, is_in_class: bool) -> Option<Self> {
        Some(match language.family() {
            Family::Python if is_in_class && text.contains("self.assert") => UNITTEST,
            Family::Python => PYTEST,
            Family::JavaScript if regex!(r"\bt\.(?:end|plan)\(").is_match(text) => TAPE,
            Family::JavaScript if text.contains("expect(") && text.contains(").to.") => CHAI,
            Family::JavaScript if text.contains("expect(") => JEST,
            Family::JavaScript => NODE_ASSERT,
            Family::Rust => RUST,
            Family::Go => GO,
            _ => return None,
        })
    }

    /// Returns how a test of `subject` begins, up to the rest of its name. `sibling` is the first line of another test.
    pub fn opening(&self, subject: &str, sibling: &str) -> String {
        let subject = subject.trim_matches('_');
        match self.family {
            Family::Python => format!("def test_{subject}_"),
            Family::Rust => format!("#[test]\nfn {subject}_"),
            Family::Go => {
                let (initial, rest) = subject.split_at(subject.ceil_char_boundary(1));
                format!("func Test{}{rest}", initial.to_uppercase())
            }
            _ => {
                let function = regex_captures!(r"^\s*(\w+)\(", sibling).map_or("test", |(_, function)| function);
                format!("{function}({}{subject}", quote_in(sibling))
            }
        }
    }

    /// Returns the heading of a test that checks a request. It takes the parameters of `sibling`, if that is given.
    pub fn heading(&self, subject: &str, sibling: &str, is_in_class: bool) -> String {
        let parameters = sibling.find('(').map(|bracket| &sibling[bracket..]);
        let rest = match self.family {
            Family::Python => {
                format!("as_requested{}", parameters.unwrap_or(if is_in_class { "(self):" } else { "():" }))
            }
            Family::Rust => "as_requested() {".to_owned(),
            Family::Go => "AsRequested(t *testing.T) {".to_owned(),
            _ => {
                let title = words(sibling).find(|word| word.kind == WordKind::Quoted);
                let callback = title.map(|title| &sibling[title.span.end..]).filter(|rest| rest.ends_with('{'));
                format!(" works as requested{}{}", quote_in(sibling), callback.unwrap_or(", () => {"))
            }
        };
        self.opening(subject, sibling) + &rest
    }

    /// Returns the line that closes a test, if the language has one.
    pub fn closing(&self) -> Option<&'static str> {
        match self.family {
            Family::Python => None,
            Family::JavaScript => Some("});"),
            _ => Some("}"),
        }
    }
}

fn quote_in(line: &str) -> char {
    line.chars().find(|character| matches!(character, '"' | '\'')).unwrap_or('\'')
}

/// Returns the name or the title of the test in `code`, or `None` if that is no test.
pub fn test_name(code: &str) -> Option<&str> {
    let heading = regex!(
        r#"(?m)^\s*(?:(?:async )?def (test\w*)|func (Test\w+)|#\[test\]\s*fn (\w+)|(?:it|test)\(['"`](.+?)['"`],)"#
    );
    Some(heading.captures(code)?.iter().skip(1).flatten().next()?.as_str())
}

/// Returns `test` without its heading.
pub fn test_body(test: &str) -> &str {
    regex!(r"(?m)[:{]$").find(test).map_or("", |end| &test[end.end()..])
}

/// Whether `code` asserts something, in some framework.
pub fn has_assertion(code: &str) -> bool {
    regex!(r"assert|expect\(|raises\(|\bt\.(?:\w*[eE]qual|same|is|ok|notOk|throws|Error|Fatal)").is_match(code)
}
