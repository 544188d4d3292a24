//! How one test fails: where, with which exception, which values it compared, and what it demanded.

use kinglet_lang::{Pattern, Templates, WordKind, line_end, words};
use kinglet_runner::Failure;
use lazy_regex::regex_captures;
use std::rc::Rc;

use super::failing_test::{FailingTest, failing_test};
use super::output::{compared, exception, matching_text};
use crate::listing::last_lines;
use crate::project::SourceFile;

/// The size limit of a test excerpt, chosen so that a small model reads it in a few seconds.
const EXCERPT_BYTES: usize = 500;

/// What can be read from one failure and from its test's code.
#[derive(Debug, Clone)]
pub struct Symptom {
    pub failure: Failure,
    /// The test's code up to its failure.
    pub excerpt: String,
    /// The test's statement that failed.
    pub statement: String,
    /// The class of the exception, without its module. It is empty if the output names none.
    pub class: String,
    /// The line of output that says what went wrong.
    pub message: String,
    /// The two sides of a failed comparison, as their language shows them. Either may be the expected one.
    pub compared: Option<[String; 2]>,
    pub expectation: Option<Expectation>,
}

/// An exception or a warning that a test demands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expectation {
    pub is_warning: bool,
    /// The class that is demanded, without its module.
    pub class: String,
    /// A text that the test's pattern would match.
    pub message: Option<String>,
}

impl Symptom {
    pub(super) fn read(failure: &Failure, sources: &[Rc<SourceFile>]) -> Self {
        let exception = exception(&failure.detail);
        let mut symptom = Self {
            failure: failure.clone(),
            excerpt: String::new(),
            statement: String::new(),
            class: exception.class.to_owned(),
            message: exception.message.to_owned(),
            compared: compared(&failure.detail),
            expectation: None,
        };
        if let Some(test) = failing_test(failure, sources) {
            symptom.read_test(&test);
        }
        symptom
    }

    /// Fills in what only the test's code can tell.
    fn read_test(&mut self, test: &FailingTest) {
        let text = &test.source.text;
        let around = test.statements_around_failure();
        let end = around.last().map_or(test.definition.span.end, |innermost| line_end(text, innermost.end));
        self.excerpt = last_lines(&text[test.definition.span.start..end], EXCERPT_BYTES).to_owned();
        let Some((innermost, outer)) = around.split_last() else { return };
        self.statement = text[innermost.clone()].to_owned();

        // The expectation is in the statement itself, or in the header of an enclosing block such as `with
        // raises(..):`.
        let templates = test.source.language.templates();
        let headings = outer.iter().rev().map(|span| text[span.clone()].split(":\n").next().unwrap_or_default());
        let mut places = std::iter::once(&text[innermost.clone()]).chain(headings);
        self.expectation = places.find_map(|code| Expectation::read(code, templates));

        // A parametrised test has the class in a variable, but the runner prints it.
        if let Some((_, class)) = regex_captures!(r"DID NOT RAISE <class '(?:[\w.]+\.)?(\w+)'>", &self.message) {
            let message = self.expectation.take().and_then(|expected| expected.message);
            self.expectation = Some(Expectation { is_warning: false, class: class.to_owned(), message });
        }
    }

    /// Returns the contents of the strings that the error and the test have, likeliest to matter first.
    pub fn strings(&self) -> Vec<&str> {
        let mut texts = vec![self.message.as_str(), self.statement.as_str()];
        texts.extend(self.compared.iter().flatten().map(String::as_str));
        texts.extend(self.excerpt.lines().rev());
        let quoted = texts.into_iter().flat_map(words).filter(|word| word.kind == WordKind::Quoted);
        let contents = quoted.map(|word| &word.text[1..word.text.len() - 1]);
        // The id of a parametrised test ends with its arguments, as in `test_a[one-two]`.
        let arguments = self.failure.id.0.split_once('[').map_or("", |(_, arguments)| arguments);

        let mut strings: Vec<&str> = Vec::new();
        for string in contents.chain(arguments.split(['-', ']'])) {
            if !string.is_empty() && !strings.contains(&string) {
                strings.push(string);
            }
        }
        strings
    }
}

impl Expectation {
    /// Reads the exception, or else the warning, that a piece of a test demands.
    fn read(code: &str, templates: &Templates) -> Option<Self> {
        let captures = |patterns: &[Pattern]| patterns.iter().find_map(|Pattern(pattern)| pattern.captures(code));
        let error = captures(&templates.expects_error);
        let is_warning = error.is_none();
        let found = error.or_else(|| captures(&templates.expects_warning))?;
        let class = found.name("class").map_or("Error", |class| class.as_str());
        Some(Self {
            is_warning,
            class: class.rsplit('.').next().unwrap_or(class).to_owned(),
            message: found.name("message").map(|message| matching_text(message.as_str())),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_base::ProjectPath;
    use kinglet_runner::{Frame, TestId};

    fn symptom(file: &str, code: &str, line: usize, detail: &str) -> Symptom {
        let path = ProjectPath::new(file).unwrap();
        let frames = vec![Frame { path: path.clone(), line }];
        let failure = Failure { id: TestId::whole_command(), detail: detail.to_owned(), frames, obstacle: None };
        Symptom::read(&failure, &[Rc::new(SourceFile::new(path, code.to_owned()))])
    }

    #[test]
    fn what_a_test_demands_is_read_from_its_code() {
        for (file, body, line, class, message) in [
            ("test_a.py", "with pytest.raises(errors.Bad, match=r'^no \\(.*\\)'):\n    f()", 3, "Bad", Some("no ( )")),
            ("test_a.py", "self.assertRaisesRegex(KeyError, 'gone', f, 1)", 2, "KeyError", Some("gone")),
            ("test_a.py", "with pytest.warns(UserWarning):\n    f()", 2, "UserWarning", None),
            ("a.test.js", "assert.throws(() => f(1), RangeError)", 2, "RangeError", None),
            ("a.test.js", "assert.throws(() => f(1), /too big/)", 2, "Error", Some("too big")),
            ("a.test.ts", "expect(() => f(1)).toThrow('too big')", 2, "Error", Some("too big")),
        ] {
            let code = if file.ends_with("py") {
                format!("def test_a():\n  {body}\n")
            } else {
                format!("it('a', () => {{\n  {body}\n}})\n")
            };
            let expected = symptom(file, &code, line, "").expectation.expect(body);
            assert_eq!((expected.class.as_str(), expected.message.as_deref()), (class, message), "{body}");
        }
    }

    #[test]
    fn each_runner_gives_its_exception_and_values() {
        for (detail, class, has_values) in [
            (
                "a.py:1: in\nE   AssertionError: assert left == right\nE     left: 1\nE     right: 2",
                "AssertionError",
                true,
            ),
            ("a.py:1: in\nE   shop.errors.Invalid: no", "Invalid", false),
            ("Traceback\n  File \"a.py\", line 1\nAssertionError: 1 != 2\n", "AssertionError", true),
            ("  error: 'x'\n  name: 'AssertionError'\n  expected: 1\n  actual: 2\n", "AssertionError", true),
            ("    expect(received).toBe(expected)\n\n    Expected: 1\n    Received: 2\n", "", true),
            ("assertion `left == right` failed\n  left: 1\n right: 2\n", "", true),
        ] {
            let read = symptom("test_a.py", "", 1, detail);
            assert_eq!(read.class, class, "{detail}");
            assert_eq!(read.compared, has_values.then(|| ["1".to_owned(), "2".to_owned()]), "{detail}");
        }
    }
}
