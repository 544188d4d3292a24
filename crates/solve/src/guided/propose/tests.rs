//! Proposes new tests for a function. The model writes only the tests, and only those that pass are kept.

use kinglet_base::indentation;
use std::collections::HashSet;

use super::Proposer;
use crate::draft::Draft;
use crate::edit::Patch;
use crate::edit::names::contains_word;
use crate::error::RequestResult;
use crate::guided::excerpt::Excerpt;
use crate::guided::place::{Place, language_name};
use crate::guided::task::Assignment;
use crate::guided::tools::Tools;
use crate::listing::indented;
use crate::prompting::Blank;
use crate::trials::Detail;
use crate::witness::{TestSlot, Testimony, Witness, has_assertion, test_body, test_name};

/// The model writes this many tests in each turn.
const SAMPLES: usize = 6;
const TEST_TOKENS: usize = 110;
const MAX_TURNS: u32 = 2;
/// One request adds at most this many tests.
const MAX_TESTS: usize = 3;
/// The model is shown at most this many lines of the function.
const MAX_FUNCTION_LINES: usize = 24;
/// A longer test is not shown to the model as an example.
const MAX_EXAMPLE_BYTES: usize = 450;

pub struct Tests {
    /// The names by which a test can reach the function, its own first.
    names: Vec<String>,
    slot: TestSlot,
    task: String,
    request: String,
    /// The bodies of the tests that have been tried.
    seen: HashSet<String>,
    /// The tests that pass.
    kept: Vec<String>,
    turn: u32,
}

impl Tests {
    pub fn new(function: &Place, names: &[&str], slot: TestSlot, assignment: &Assignment) -> Self {
        let task = format!(
            include_str!("../../../prompts/new_tests.txt"),
            language = function.language_name(),
            code = Excerpt::of_code(function, &assignment.request.terms, MAX_FUNCTION_LINES).text(),
        );
        let names = names.iter().map(|&name| name.to_owned()).collect();
        Self { names, slot, task, request: assignment.wording(), seen: HashSet::new(), kept: Vec::new(), turn: 0 }
    }

    /// Whether `test` is worth running: it reaches the function, has an assertion, and is new in its body.
    fn admit(&mut self, test: &str) -> bool {
        let body = test_body(test);
        let reaches_function = self.names.iter().any(|name| contains_word(body, name));
        reaches_function && has_assertion(body) && self.seen.insert(body.to_owned())
    }

    /// Numbers the name of `test`, if the file or a kept test has that name already.
    fn with_own_name(&self, test: &str, draft: &Draft) -> RequestResult<String> {
        let name = test_name(test).unwrap_or_default();
        let is_taken = contains_word(&draft.source(&self.slot.path)?.text, name)
            || self.kept.iter().any(|kept| test_name(kept) == Some(name));
        Ok(if is_taken { test.replacen(name, &format!("{name}_{}", self.kept.len() + 2), 1) } else { test.to_owned() })
    }

    fn patch(&self, tests: &[&str], draft: &Draft) -> RequestResult<Patch> {
        Ok(Patch::from([(self.slot.path.clone(), self.slot.file_with(draft, tests)?)]))
    }
}

impl Proposer for Tests {
    fn propose(&mut self, draft: &Draft, tools: &mut Tools) -> RequestResult<Option<Vec<Patch>>> {
        if self.turn == MAX_TURNS {
            return Ok(None);
        }
        tools.doing("Writing tests");
        let blank = test_blank(&self.task, self.names.first().map_or("", String::as_str), &self.slot, tools)
            .under_comment(&self.request);
        for sample in tools.fill(&blank, SAMPLES, self.turn)? {
            let sample = self.slot.with_known_fixtures(&sample);
            // A small model seldom gets all of its assertions right.
            for test in [Some(sample.clone()), up_to_first_assertion(&sample, &self.slot)].into_iter().flatten() {
                let witness = Witness::new(&self.slot, self.with_own_name(&test, draft)?, None);
                if self.admit(&test) && witness.run(draft, tools.trials(), Detail::Brief)? == Testimony::Passes {
                    self.kept.push(witness.code);
                    break;
                }
            }
        }
        self.turn += 1;
        let kept: Vec<_> = self.kept.iter().map(String::as_str).collect();
        kept.chunks(MAX_TESTS).map(|tests| self.patch(tests, draft)).collect::<RequestResult<_>>().map(Some)
    }
}

/// Builds the blank for a test of `subject` in `slot`, after the start of a neighbouring test.
pub fn test_blank(task: &str, subject: &str, slot: &TestSlot, tools: &Tools) -> Blank {
    let plain_neighbour = slot.neighbour.as_ref().filter(|neighbour| !neighbour.is_decorated);
    let attribute = if slot.path.extension() == "rs" { "#[test]\n" } else { "" };
    let unindented = plain_neighbour.map(|neighbour| indented(&neighbour.without_prose(), ""));
    let neighbour = unindented.map(|code| indented(&format!("{attribute}{code}"), slot.indent()));
    let example = neighbour.map(|code| up_to_first_assertion(&code, slot).unwrap_or(code));
    let example = example.filter(|code| code.len() <= MAX_EXAMPLE_BYTES && !tools.is_secret(code));
    Blank {
        task: task.to_owned(),
        language: language_name(&slot.path),
        context: example.map_or(String::new(), |code| format!("{code}\n\n")),
        opening: slot.opening(subject),
        is_definition: true,
        max_tokens: TEST_TOKENS,
        ..Blank::default()
    }
}

/// Cuts `test` off after the statement that has its first assertion, and closes it. Returns `None` if it has none.
pub fn up_to_first_assertion(test: &str, slot: &TestSlot) -> Option<String> {
    let lines: Vec<_> = test.lines().collect();
    let depth = |line: &str| indentation(line).len();
    let body_indent = lines.iter().map(|line| indentation(line)).find(|indent| indent.len() > slot.indent().len())?;
    let assertion = lines.iter().position(|line| has_assertion(line))?;
    let continues = |line: &&&str| {
        depth(line) > body_indent.len()
            || (depth(line) == body_indent.len() && line.trim_start().starts_with([')', ']', '}']))
    };
    let end = assertion + 1 + lines[assertion + 1..].iter().take_while(continues).count();
    let mut kept: Vec<_> =
        lines[..end].iter().filter(|line| !line.contains("t.plan(")).map(|&line| line.to_owned()).collect();
    kept.extend(slot.framework.last_statement.map(|last| format!("{body_indent}{last}")));
    kept.extend(slot.framework.closing().map(|closing| format!("{}{closing}", slot.indent())));
    Some(kept.join("\n"))
}
