//! How one test fails: where, with which exception, which values it compared, and what it demanded.

use kinglet_lang::{Definition, Pattern, Span, WordKind, line_end, line_offset, words};
use kinglet_runner::{Failure, Frame};
use lazy_regex::{regex, regex_captures};
use std::rc::Rc;

use crate::edit::changed_words;
use crate::listing::last_lines;
use crate::project::Source;

/// As much of a test as a small model reads in a few seconds.
const EXCERPT_BYTES: usize = 500;

/// What can be read from one failure and from its test's code.
#[derive(Debug, Clone)]
pub struct Symptom {
    pub failure: Failure,
    /// The test's code up to its failure.
    pub excerpt: String,
    /// The test's statement that failed.
    pub statement: String,
    /// The class of the exception, without its module. Empty if the output names none.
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
    /// Without its module.
    pub class: String,
    /// A text that the test's pattern would match.
    pub message: Option<String>,
}

/// The definition of a failing test.
pub struct FailingTest<'s> {
    pub source: &'s Rc<Source>,
    pub definition: &'s Definition,
    /// The start of the line at which it failed.
    pub failed_at: Option<usize>,
}

impl Symptom {
    pub(super) fn read(failure: &Failure, sources: &[Rc<Source>]) -> Self {
        let (class, message) = exception(&failure.detail);
        let mut symptom = Self {
            failure: failure.clone(),
            excerpt: String::new(),
            statement: String::new(),
            class: class.to_owned(),
            message: message.to_owned(),
            compared: compared(&failure.detail),
            expectation: None,
        };
        if let Some(test) = failing_test(failure, sources) {
            symptom.read_test(&test);
        }
        symptom
    }

    fn read_test(&mut self, test: &FailingTest) {
        let text = &test.source.text;
        let around = test.statements_around_failure();
        let end = around.last().map_or(test.definition.span.end, |innermost| line_end(text, innermost.end));
        self.excerpt = last_lines(&text[test.definition.span.start..end], EXCERPT_BYTES).to_owned();
        let Some((innermost, outer)) = around.split_last() else { return };
        self.statement = text[innermost.clone()].to_owned();

        let templates = test.source.language.templates();
        let headings = outer.iter().rev().map(|span| text[span.clone()].split(":\n").next().unwrap_or_default());
        self.expectation = [self.statement.as_str()].into_iter().chain(headings).find_map(|code| {
            expectation(&templates.expects_error, code, false).or(expectation(&templates.expects_warning, code, true))
        });
        // A parametrised test has the class in a variable, but the runner prints it.
        if let Some((_, class)) = regex_captures!(r"DID NOT RAISE <class '(?:[\w.]+\.)?(\w+)'>", &self.message) {
            let message = self.expectation.take().and_then(|expected| expected.message);
            self.expectation = Some(Expectation { is_warning: false, class: class.to_owned(), message });
        }
    }

    /// The contents of the strings that the error and the test have, likeliest to matter first.
    pub fn strings(&self) -> Vec<&str> {
        let parameters = self.failure.id.0.split_once('[').map_or("", |(_, parameters)| parameters);
        let test_lines = self.excerpt.lines().rev();
        let compared = self.compared.iter().flatten().map(String::as_str);
        let texts = [self.message.as_str(), &self.statement].into_iter().chain(compared).chain(test_lines);
        let quoted = texts.flat_map(words).filter(|word| word.kind == WordKind::Quoted);
        let mut strings: Vec<&str> = Vec::new();
        for string in quoted.map(|word| &word.text[1..word.text.len() - 1]).chain(parameters.split(['-', ']'])) {
            if !string.is_empty() && !strings.contains(&string) {
                strings.push(string);
            }
        }
        strings
    }
}

impl FailingTest<'_> {
    /// The statements that hold the failing line, outermost first.
    fn statements_around_failure(&self) -> Vec<Span> {
        let Some(line) = self.failed_at else { return Vec::new() };
        let code = self.source.text.len() - self.source.text[line..].trim_start().len();
        let mut statements = self.source.syntax().anatomy(&self.definition.span).statements;
        statements.retain(|statement| statement.contains(&code));
        if statements.is_empty() {
            statements.push(code..line_end(&self.source.text, code));
        }
        statements
    }
}

/// The test that has the failure's name, or else the first test that its traceback passes through.
pub fn failing_test<'s>(failure: &Failure, sources: &'s [Rc<Source>]) -> Option<FailingTest<'s>> {
    let mut traced: Vec<_> = failure.frames.iter().filter_map(|frame| test_at(frame, sources)).collect();
    let full_name = failure.id.name().unwrap_or_default();
    let short_name = full_name.rsplit('.').next().unwrap_or(full_name);
    let is_named = |test: &Definition| !test.name.is_empty() && [full_name, short_name].contains(&test.name.as_str());
    // Node gives the test's heading as its outermost frame.
    let is_in_body = |test: &FailingTest| test.failed_at > Some(test.definition.span.start);
    let own = |test: &FailingTest| is_named(test.definition);
    if let Some(index) = traced.iter().rposition(|test| own(test) && is_in_body(test)).or(traced.iter().position(own)) {
        return Some(traced.swap_remove(index));
    }
    let namesakes = sources.iter().flat_map(|source| {
        let tests = source.definitions.iter().filter(|definition| is_named(definition) && source.is_test(definition));
        tests.map(move |definition| FailingTest { source, definition, failed_at: None })
    });
    let is_in_other_file =
        |test: &FailingTest| failure.id.file().is_some_and(|file| !test.source.path.as_path().ends_with(file));
    namesakes.min_by_key(is_in_other_file).or(traced.into_iter().next())
}

fn test_at<'s>(frame: &Frame, sources: &'s [Rc<Source>]) -> Option<FailingTest<'s>> {
    let source = sources.iter().find(|source| source.path == frame.path)?;
    let offset = line_offset(&source.text, frame.line);
    let definition = source.definitions.iter().find(|definition| definition.span.contains(&offset))?;
    source.is_test(definition).then_some(FailingTest { source, definition, failed_at: Some(offset) })
}

/// Whether a test that fails at the same line is nearer to passing: its values are more alike, or its error is another.
pub fn is_nearer(before: &Failure, after: &Failure) -> bool {
    let gap = |[left, right]: &[String; 2]| {
        let (removed, added) = changed_words(left, right);
        removed.concat().len() + added.concat().len()
    };
    match (compared(&before.detail), compared(&after.detail)) {
        (Some(before), Some(after)) => gap(&after) < gap(&before),
        (Some(_), None) => false,
        (None, _) => effect(before, after) != Effect::None,
    }
}

/// What an edit has done to a test that still fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It fails just as before.
    None,
    /// It fails the same check with other values, so the edited code has a say in them.
    OtherValues,
    /// It fails somewhere else or in another way, as it does after most nonsense.
    OtherFailure,
}

/// How `after` differs from `before`, times and addresses aside.
pub fn effect(before: &Failure, after: &Failure) -> Effect {
    let said = |failure: &Failure| {
        let values = compared(&failure.detail).unwrap_or_default().concat();
        regex!(r"0x[0-9a-f]+").replace_all(&format!("{}{values}", exception(&failure.detail).1), "").into_owned()
    };
    if exception(&before.detail).0 != exception(&after.detail).0 || is_further(after, before) {
        Effect::OtherFailure
    } else if said(before) == said(after) {
        Effect::None
    } else {
        Effect::OtherValues
    }
}

/// Whether the test got past the line at which it failed before.
pub fn is_further(before: &Failure, after: &Failure) -> bool {
    fn in_tests(failure: &Failure) -> impl Iterator<Item = &Frame> {
        failure.frames.iter().rev().filter(|frame| frame.path.is_test())
    }
    let first_difference = in_tests(before).zip(in_tests(after)).find(|(old, new)| old != new);
    first_difference.is_some_and(|(old, new)| old.path == new.path && old.line < new.line)
}

/// The class of the exception, and the line that names it.
fn exception(detail: &str) -> (&str, &str) {
    let by_pytest = regex!(r"(?m)^E +((?:[\w.<>]+\.)?([A-Z]\w*)(?::.*)?)$").captures(detail);
    let by_others = || {
        let named = regex!(r"(?m)^\s*((?:[\w.]+\.)?(\w*(?:Error|Exception|Iteration))(?: \[\w+\])?(?::.*)?)$");
        named.captures_iter(detail).last()
    };
    if let Some(found) = by_pytest.or_else(by_others) {
        let (_, [line, class]) = found.extract();
        return (class, line);
    }
    // Node's TAP gives the two apart.
    let class = regex_captures!(r"(?m)^ *name: '(\w+)'$", detail).map_or("", |(_, class)| class);
    let message = regex_captures!(r"(?m)^ *error: (?:\|-\n *)?(.+)$", detail).map(|(_, message)| message);
    (class, message.or(detail.lines().map(str::trim).rfind(|line| !line.is_empty())).unwrap_or_default())
}

/// Each pattern is one runner's way of showing two values.
fn compared(detail: &str) -> Option<[String; 2]> {
    let by_pytest =
        regex_captures!(r#"(?m)^E +(?:Expected r|R)egex: (['"].+['"])\nE +(?:Input|Actual message): (.+)$"#, detail);
    let by_unittest = || regex_captures!(r#"(?m)AssertionError: (".+") does not match (".+")$"#, detail);
    if let Some((_, pattern, message)) = by_pytest.or_else(by_unittest) {
        return Some([format!("'{}'", matching_text(pattern)), message.to_owned()]);
    }
    let patterns = [
        regex!(r"(?m)^(?:E)? *left: (.+)\n(?:E)? *right: (.+)$"),
        regex!(r"(?m)^ *expected: (.+)\n *actual: (.+)$"),
        regex!(r"(?ms)^ *expected:\n(.+?)\n *actual:\n(.+?)\n *operator:"),
        regex!(r"(?m)^ *actual: (.+),\n *expected: (.+),$"),
        regex!(r"(?m)^ *Expected(?: \w+)?: +(.+)\n *Received(?: \w+)?: +(.+)$"),
        regex!(r"(?m)AssertionError(?: \[\w+\])?: (?:\w+ differ: )?(.+) (?:!=|!==|==) (.+)$"),
        regex!(r"(?m)expected (.+) to (?:\w+ )?(?:be|equal) (.+?)(?: //.*)?$"),
    ];
    let (_, sides) = patterns.iter().find_map(|pattern| pattern.captures(detail))?.extract();
    Some(sides.map(|side| regex!(r"\n *").replace_all(side.trim_start(), ", ").into_owned()))
}

fn expectation(patterns: &[Pattern], code: &str, is_warning: bool) -> Option<Expectation> {
    let found = patterns.iter().find_map(|Pattern(pattern)| pattern.captures(code))?;
    let class = found.name("class").map_or("Error", |class| class.as_str());
    Some(Expectation {
        is_warning,
        class: class.rsplit('.').next().unwrap_or(class).to_owned(),
        message: found.name("message").map(|message| matching_text(message.as_str())),
    })
}

/// A plain text that a quoted regular expression matches, if the expression is a simple one.
fn matching_text(quoted: &str) -> String {
    let pattern = quoted[1..quoted.len() - 1].trim_start_matches('^').trim_end_matches('$');
    let without_gaps = regex!(r" *\.\*\?? *").replace_all(pattern, " ");
    regex!(r"\\+(\W)").replace_all(without_gaps.trim(), "$1").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_runner::TestId;
    use kinglet_workspace::ProjectPath;

    fn symptom(file: &str, code: &str, line: usize, detail: &str) -> Symptom {
        let path = ProjectPath::new(file).unwrap();
        let frames = vec![Frame { path: path.clone(), line }];
        let failure = Failure { id: TestId::whole_command(), detail: detail.to_owned(), frames, obstacle: None };
        Symptom::read(&failure, &[Rc::new(Source::new(path, code.to_owned()))])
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
            let code = match file.ends_with("py") {
                true => format!("def test_a():\n  {body}\n"),
                false => format!("it('a', () => {{\n  {body}\n}})\n"),
            };
            let expected = symptom(file, &code, line, "").expectation.expect(body);
            assert_eq!((expected.class.as_str(), expected.message.as_deref()), (class, message), "{body}");
        }
    }

    #[test]
    fn each_runner_gives_its_exception_and_values() {
        for (detail, class, sides) in [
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
            assert_eq!(
                (read.class.as_str(), read.compared),
                (class, sides.then(|| ["1".into(), "2".into()])),
                "{detail}"
            );
        }
    }
}
