//! Fixes that the error itself names: a compiler's suggestion, a "did you mean", a missing import.

use kinglet_lang::{Span, line_offset, line_span, words};
use kinglet_runner::Failure;
use regex::Regex;
use std::rc::Rc;
use std::sync::LazyLock;

use crate::guided::imports::{import_from, standard_import, with_import};
use crate::patch::{Edit, difference};
use crate::project::Source;

const MOST_FAILURES: usize = 4;
const MOST_HINTS: usize = 12;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static MEANT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)(?:did you mean:?|a similar name[^`\n]*|help: [^`\n]*) ['‘`"](\w+)['’`"]"#));
static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:name '(\w+)' is not defined|(\w+) is not defined|Cannot find name '(\w+)'|undefined: (\w+))")
});
static RUSTC_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *--> (.+):\d+:\d+$"));
static RUSTC_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *(\d+) ([-+~|]) (.*)$"));

/// Whether a failure is in the project's own code, and suggests what to write instead.
pub fn names_its_fix(failure: &Failure) -> bool {
    failure.frames.first().is_some_and(|frame| !frame.path.is_test())
        && (MEANT.is_match(&failure.detail) || failure.detail.contains("\nhelp: "))
}

pub fn hints(sources: &[Rc<Source>], failures: &[Failure]) -> Vec<(Rc<Source>, Edit)> {
    let mut found: Vec<(Rc<Source>, Edit)> = Vec::new();
    for failure in failures.iter().take(MOST_FAILURES) {
        let mut hints = rustc_suggestions(sources, &failure.detail);
        let frame = failure.frames.first();
        if let Some((frame, source)) =
            frame.and_then(|it| Some((it, sources.iter().find(|source| source.path == it.path)?)))
        {
            let line = line_span(&source.text, &(frame.line..=frame.line));
            let edits =
                respellings(source, line, &failure.detail).into_iter().chain(imports(source, sources, &failure.detail));
            hints.extend(edits.map(|edit| (source.clone(), edit)));
        }
        for (source, edit) in hints {
            let in_test = source.definitions.iter().any(|it| it.is_test && it.span.contains(&edit.span.start));
            if !source.path.is_test() && !in_test && !found.iter().any(|it| it.0.path == source.path && it.1 == edit) {
                found.push((source, edit));
            }
        }
    }
    found.truncate(MOST_HINTS);
    found
}

fn respellings(source: &Source, line: Span, detail: &str) -> Vec<Edit> {
    let names = Vec::from_iter(words(&source.text[line.clone()]));
    let spelt = Vec::from_iter(names.iter().map(|word| word.text));
    let edits = MEANT.captures_iter(detail).filter_map(|meant| {
        let others = Vec::from_iter(spelt.iter().copied().filter(|name| *name != &meant[1]));
        let nearest = similar::get_close_matches(&meant[1], &others, 1, 0.5).pop()?;
        let Span { start, end } = names.iter().find(|word| word.text == nearest)?.span;
        Some(Edit::new(line.start + start..line.start + end, &meant[1]))
    });
    edits.collect()
}

fn imports(importer: &Source, sources: &[Rc<Source>], detail: &str) -> Vec<Edit> {
    let Some(name) = UNKNOWN.captures(detail).and_then(|found| found.iter().skip(1).flatten().next()) else {
        return Vec::new();
    };
    let (name, Source { language, text, .. }) = (name.as_str(), importer);
    let defines = |it: &&Rc<Source>| it.definitions.iter().any(|own| own.name == name && own.owner.is_none());
    let homes = sources.iter().filter(|it| it.path != importer.path && !it.path.is_test()).filter(defines);
    let lines =
        homes.filter_map(|home| import_from(home, name, importer, None)).chain(standard_import(*language, text, name));
    lines.filter_map(|line| difference(text, &with_import(*language, text, &line))).collect()
}

/// Under `help:`, rustc prints lines as they should be: changed ones after `|` or `~`, and others as a diff.
fn rustc_suggestions(sources: &[Rc<Source>], output: &str) -> Vec<(Rc<Source>, Edit)> {
    let (mut found, mut source, mut is_help, mut removed) = (Vec::new(), None, false, None);
    for line in output.lines() {
        if line.starts_with(char::is_alphabetic) {
            is_help = line.starts_with("help");
        } else if let Some(file) = RUSTC_FILE.captures(line) {
            source = sources.iter().find(|it| it.path.as_path().ends_with(&file[1]));
        } else if let (true, Some(source), Some(shown)) = (is_help, source, RUSTC_LINE.captures(line))
            && let Ok(number) = shown[1].parse()
        {
            let (start, whole) = (line_offset(&source.text, number), line_span(&source.text, &(number..=number)));
            let edit = match &shown[2] {
                "-" => None,
                "+" if removed != Some(number) => Some(Edit::new(start..start, format!("{}\n", &shown[3]))),
                _ => (source.text[whole.clone()] != shown[3]).then(|| Edit::new(whole, &shown[3])),
            };
            removed = edit.is_none().then_some(number).filter(|_| &shown[2] == "-");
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
            let found = hints(&sources, &[Failure { id: TestId::whole_command(), detail, frames, obstacle: None }]);
            assert_eq!(Vec::from_iter(found.iter().filter_map(|(_, edit)| edit.apply(text))), [mended]);
        }
    }
}
