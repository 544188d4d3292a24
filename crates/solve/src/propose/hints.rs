//! Fixes that the error itself names: a compiler's suggestion, a "did you mean", a missing import.

use kinglet_lang::{Span, line_offset, line_span, words};
use kinglet_runner::Failure;
use lazy_regex::{Lazy, Regex, lazy_regex, regex, regex_captures};
use std::rc::Rc;

use crate::edit::imports::{import_of, with_import};
use crate::edit::{Edit, difference};
use crate::evidence::Evidence;
use crate::project::Source;

const MOST_HINTS: usize = 12;
/// The share of their letters that a wrong name and the suggested one must have in common.
const LIKENESS: f32 = 0.5;

static MEANT: Lazy<Regex> =
    lazy_regex!(r#"(?i)(?:did you mean:?|a similar name[^`\n]*|help: [^`\n]*) ['‘`"](\w+)['’`"]"#);

/// An edit to a file, which need not lie in any definition.
type Hint = (Rc<Source>, Edit);

/// Whether a failure is in the project's own code, and suggests what to write instead.
pub fn names_its_fix(failure: &Failure) -> bool {
    let is_in_code = failure.frames.first().is_some_and(|frame| !frame.path.is_test());
    is_in_code && (MEANT.is_match(&failure.detail) || failure.detail.contains("\nhelp: "))
}

/// The edits that the failures suggest, but for those to tests.
pub fn hints(evidence: &Evidence) -> Vec<Hint> {
    let mut found: Vec<Hint> = Vec::new();
    for failure in evidence.symptoms.iter().map(|symptom| &symptom.failure) {
        let suggested = rustc_suggestions(&evidence.sources, &failure.detail);
        for (source, edit) in suggested.into_iter().chain(for_a_name(&evidence.sources, failure)) {
            let in_test = source
                .syntax()
                .outline()
                .iter()
                .chain(&source.definitions)
                .any(|it| it.is_test && it.span.contains(&edit.span.start));
            let is_known = found.iter().any(|(other, known)| other.path == source.path && *known == edit);
            if !source.path.is_test() && !in_test && !is_known {
                found.push((source, edit));
            }
        }
    }
    found.truncate(MOST_HINTS);
    found
}

/// For a name that does not exist: its right spelling, or its import.
fn for_a_name(sources: &[Rc<Source>], failure: &Failure) -> Vec<Hint> {
    let Some(frame) = failure.frames.first() else { return Vec::new() };
    let Some(source) = sources.iter().find(|source| source.path == frame.path) else { return Vec::new() };
    let line = line_span(&source.text, &(frame.line..=frame.line));
    let unknown = regex!(r"name '(\w+)' is not defined|(\w+) is not defined|Cannot find name '(\w+)'|undefined: (\w+)");
    let name = unknown.captures(&failure.detail).map(|found| found.extract::<1>().1[0]);
    let statement = name.and_then(|name| import_of(name, source, &source.text, sources));
    let import = statement.and_then(|it| difference(&source.text, &with_import(source.language, &source.text, &it)));
    respellings(source, line, &failure.detail).into_iter().chain(import).map(|edit| (source.clone(), edit)).collect()
}

fn respellings(source: &Source, line: Span, detail: &str) -> Vec<Edit> {
    let written: Vec<_> = words(&source.text[line.clone()]).collect();
    let edits = MEANT.captures_iter(detail).filter_map(|meant| {
        let others: Vec<_> = written.iter().map(|word| word.text).filter(|name| *name != &meant[1]).collect();
        let nearest = similar::get_close_matches(&meant[1], &others, 1, LIKENESS).pop()?;
        let wrong = written.iter().find(|word| word.text == nearest)?;
        Some(Edit::new(wrong.span.clone(), &meant[1]).shifted(line.start))
    });
    edits.collect()
}

/// Under `help:`, rustc prints lines as they should be: changed ones after `|` or `~`, and others as a diff.
fn rustc_suggestions(sources: &[Rc<Source>], output: &str) -> Vec<Hint> {
    let mut found = Vec::new();
    let mut source = None;
    let mut is_help = false;
    let mut just_removed = None;
    for line in output.lines() {
        if line.starts_with(char::is_alphabetic) {
            is_help = line.starts_with("help");
        } else if let Some((_, file)) = regex_captures!(r"^ *--> (.+):\d+:\d+$", line) {
            source = sources.iter().find(|source| source.path.as_path().ends_with(file));
        } else if let Some(source) = source.filter(|_| is_help)
            && let Some((_, number, mark, code)) = regex_captures!(r"^ *(\d+) ([-+~|]) (.*)$", line)
            && let Ok(number) = number.parse()
        {
            let old = line_span(&source.text, &(number..=number));
            let edit = match mark {
                "-" => None,
                "+" if just_removed != Some(number) => {
                    Some(Edit::insert(line_offset(&source.text, number), format!("{code}\n")))
                }
                _ => (source.text[old.clone()] != *code).then(|| Edit::new(old, code)),
            };
            just_removed = (mark == "-").then_some(number);
            found.extend(edit.map(|edit| (source.clone(), edit)));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_runner::{Frame, TestId};
    use kinglet_workspace::ProjectPath;

    #[test]
    fn an_errors_own_advice_becomes_an_edit() {
        let rustc = "error[E0384]: cannot assign twice\n --> a.rs:2:1\n  |\n2 | n = 2;\nhelp: consider this\n  |\n";
        for (file, text, detail, mended) in [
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
            let source = |file, text: &str| Rc::new(Source::new(ProjectPath::new(file).unwrap(), text.to_owned()));
            let sources = [source(file, text), source("rates.py", "def tax(n): pass\n")];
            let frames = vec![Frame { path: sources[0].path.clone(), line: 2 }];
            let failure = Failure { id: TestId::whole_command(), detail, frames, obstacle: None };
            let found = hints(&Evidence::new(sources.into(), &[failure], Default::default()));
            let results: Vec<_> = found.iter().filter_map(|(_, edit)| edit.apply(text)).collect();
            assert_eq!(results, [mended]);
        }
    }
}
