//! Fixes that the error itself names: a compiler's suggestion, a "did you mean", a missing import.

use kinglet_lang::{Span, line_offset, line_span, words};
use kinglet_runner::Failure;
use lazy_regex::{Lazy, Regex, lazy_regex, regex, regex_captures};
use std::rc::Rc;

use crate::edit::imports::{import_of, with_import};
use crate::edit::{Edit, difference};
use crate::evidence::FaultEvidence;
use crate::project::SourceFile;

const MAX_HINTS: usize = 12;
/// The share of their letters that a wrong name and the suggested one must have in common.
const MIN_SIMILARITY: f32 = 0.5;

/// Captures the name that an error suggests in place of an unknown one.
static SUGGESTED_NAME: Lazy<Regex> =
    lazy_regex!(r#"(?i)(?:did you mean:?|a similar name[^`\n]*|help: [^`\n]*) ['‘`"](\w+)['’`"]"#);

/// An edit to a file, which need not lie in any definition.
type Hint = (Rc<SourceFile>, Edit);

/// Whether a failure is in the project's own code, and suggests what to write instead.
pub fn names_its_fix(failure: &Failure) -> bool {
    let is_in_code = failure.frames.first().is_some_and(|frame| !frame.path.is_test());
    is_in_code && (SUGGESTED_NAME.is_match(&failure.detail) || failure.detail.contains("\nhelp: "))
}

/// Lists the edits that the failures suggest, except for those to tests.
pub fn hints(evidence: &FaultEvidence) -> Vec<Hint> {
    let mut hints: Vec<Hint> = Vec::new();
    for failure in evidence.symptoms.iter().map(|symptom| &symptom.failure) {
        let suggested = rustc_suggestions(&evidence.sources, &failure.detail);
        for (source, edit) in suggested.into_iter().chain(fixes_for_unknown_name(&evidence.sources, failure)) {
            let is_known = hints.iter().any(|(other, known)| other.path == source.path && *known == edit);
            if !is_known && !edits_a_test(&source, &edit) {
                hints.push((source, edit));
            }
        }
    }
    hints.truncate(MAX_HINTS);
    hints
}

fn edits_a_test(source: &SourceFile, edit: &Edit) -> bool {
    let offset = edit.span.start;
    if source.path.is_test() || source.is_in_test(offset) {
        return true;
    }
    // Unlike `definitions`, the outline includes containers such as a test module.
    source.syntax().outline().iter().any(|definition| definition.is_test && definition.span.contains(&offset))
}

/// Lists the fixes for a name that does not exist: its right spelling, and its import.
fn fixes_for_unknown_name(sources: &[Rc<SourceFile>], failure: &Failure) -> Vec<Hint> {
    let Some(frame) = failure.frames.first() else { return Vec::new() };
    let Some(source) = sources.iter().find(|source| source.path == frame.path) else { return Vec::new() };
    let line = line_span(&source.text, &(frame.line..=frame.line));
    let mut edits = respellings(source, line, &failure.detail);
    if let Some(edit) = missing_import(source, sources, &failure.detail) {
        edits.push(edit);
    }
    edits.into_iter().map(|edit| (source.clone(), edit)).collect()
}

/// Imports the name that the error in `detail` says is not defined.
fn missing_import(source: &SourceFile, sources: &[Rc<SourceFile>], detail: &str) -> Option<Edit> {
    let unknown = regex!(r"name '(\w+)' is not defined|(\w+) is not defined|Cannot find name '(\w+)'|undefined: (\w+)");
    let (_, [name]) = unknown.captures(detail)?.extract();
    let statement = import_of(name, source, &source.text, sources)?;
    difference(&source.text, &with_import(source.language, &source.text, &statement))
}

/// Puts each name that `detail` suggests in place of the word on `line` that is most like it.
fn respellings(source: &SourceFile, line: Span, detail: &str) -> Vec<Edit> {
    let written: Vec<_> = words(&source.text[line.clone()]).collect();
    let edits = SUGGESTED_NAME.captures_iter(detail).filter_map(|suggestion| {
        let meant = &suggestion[1];
        let others: Vec<_> = written.iter().map(|word| word.text).filter(|name| *name != meant).collect();
        let nearest = similar::get_close_matches(meant, &others, 1, MIN_SIMILARITY).pop()?;
        let wrong = written.iter().find(|word| word.text == nearest)?;
        Some(Edit::new(wrong.span.clone(), meant).shifted(line.start))
    });
    edits.collect()
}

/// Reads rustc's suggestions. Under `help:` it prints lines as they should be: changed ones after `|` or `~`, and
/// others as a diff.
fn rustc_suggestions(sources: &[Rc<SourceFile>], output: &str) -> Vec<Hint> {
    let mut hints = Vec::new();
    let mut source = None;
    let mut is_help = false;
    let mut just_removed = None;
    for line in output.lines() {
        if line.starts_with(char::is_alphabetic) {
            is_help = line.starts_with("help");
        } else if let Some((_, file)) = regex_captures!(r"^ *--> (.+):\d+:\d+$", line) {
            source = sources.iter().find(|source| source.path.as_path().ends_with(file));
        } else if is_help
            && let Some(source) = source
            && let Some((_, number, marker, code)) = regex_captures!(r"^ *(\d+) ([-+~|]) (.*)$", line)
            && let Ok(number) = number.parse::<usize>()
        {
            // A `+` straight after a `-` of the same line replaces it.
            let is_insertion = marker == "+" && just_removed != Some(number);
            just_removed = (marker == "-").then_some(number);
            let old = line_span(&source.text, &(number..=number));
            if is_insertion {
                hints.push((source.clone(), Edit::insert(line_offset(&source.text, number), format!("{code}\n"))));
            } else if marker != "-" && source.text[old.clone()] != *code {
                hints.push((source.clone(), Edit::new(old, code)));
            }
        }
    }
    hints
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_base::ProjectPath;
    use kinglet_runner::{Frame, TestId};

    #[test]
    fn an_errors_own_advice_becomes_an_edit() {
        let rustc = "error[E0384]: cannot assign twice\n --> a.rs:2:1\n  |\n2 | n = 2;\nhelp: consider this\n  |\n";
        for (file, text, detail, fixed) in [
            (
                "a.py",
                "x = 1\ny = x.totl\n",
                "no attribute 'totl'. Did you mean: 'total'?".to_owned(),
                "x = 1\ny = x.total\n",
            ),
            (
                "a.py",
                "import os\nre.sub(1)\n",
                "NameError: name 're' is not defined".into(),
                "import os\nimport re\nre.sub(1)\n",
            ),
            (
                "a.py",
                "import os\ntax(1)\n",
                "name 'tax' is not defined".into(),
                "import os\nfrom rates import tax\ntax(1)\n",
            ),
            (
                "a.rs",
                "let n = 1;\nn = 2;\n",
                format!("{rustc}1 | let mut n = 1;\n  |     +++\n"),
                "let mut n = 1;\nn = 2;\n",
            ),
            ("a.rs", "a;\nb;\n", format!("{rustc}1 + use x::Y;\n"), "use x::Y;\na;\nb;\n"),
            ("a.rs", "a;\nb;\n", format!("{rustc}2 - b;\n2 + c;\n"), "a;\nc;\n"),
        ] {
            let source = |file, text: &str| Rc::new(SourceFile::new(ProjectPath::new(file).unwrap(), text.to_owned()));
            let sources = [source(file, text), source("rates.py", "def tax(n): pass\n")];
            let frames = vec![Frame { path: sources[0].path.clone(), line: 2 }];
            let failure = Failure { id: TestId::whole_command(), detail, frames, obstacle: None };
            let found = hints(&FaultEvidence::new(sources.into(), &[failure], Default::default()));
            let results: Vec<_> = found.iter().filter_map(|(_, edit)| edit.apply(text)).collect();
            assert_eq!(results, [fixed]);
        }
    }
}
