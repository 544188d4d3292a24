//! Has the model write one file of a build, and keeps only what parses.

use kinglet_base::{Error, ProjectPath, Result, estimate_tokens};
use kinglet_lang::{DefinitionKind, Language, Syntax};
use kinglet_model::estimate_request;
use kinglet_session::fitting::shortened;
use kinglet_solve::guided::language_name;
use kinglet_solve::placeholders;

use super::code::{self, FENCE, TRIES};
use super::designer::{BYTES_A_TOKEN, Designer};
use super::file_plan::PlannedFile;
use super::files::DesignFiles;
use super::{examples, filling};
use crate::jobs::SideQuestion;

const REVIEW_PROMPT: &str = include_str!("../../prompts/develop/review.txt");
const HOW_TO_WRITE_TESTS: &str = "Three short tests that import the code above and call its functions as they are \
    written. They make any file that they need";
const HOW_TO_WRITE_CODE: &str = "Short, complete and working, with no placeholders and no tests. Keep the logic in \
    functions that take and return values, apart from input and output. Prefer the standard library";

/// Returns the model's text for `file`, which is one of `planned`. `wishes` is what the user said about earlier tries.
/// Each `round` gives another text.
pub fn write_file(
    designer: &mut Designer,
    file: &PlannedFile,
    planned: &[PlannedFile],
    wishes: &str,
    round: u32,
) -> Result<String> {
    let path = &file.path;
    let brief = brief(designer, file, planned)?;
    let text =
        format!("{brief}\nWrite {path}: {} {wishes}\n{}", file.purpose, how_to_write(file, &designer.design.idea));
    let mut question = designer.code_request(format!("Writing {path}"), text);
    let beginning = beginning_of(designer, file, planned);

    let mut last_fault = String::new();
    for attempt in 0..TRIES {
        code::vary(&mut question, round * TRIES + attempt);
        let Some(mut draft) = code::ask(designer.files.env, designer.models, &question, path, &beginning)? else {
            last_fault = "it was too long".to_owned();
            continue;
        };
        if let Some(fault) = code::fault(path, &draft) {
            last_fault = fault;
            continue;
        }
        if designer.tuning.reviews {
            draft = review(designer, path, &question, draft)?;
        }
        return filling::fill_placeholders(designer, path, draft);
    }
    Err(Error::not_achieved(format!("none of {TRIES} drafts of {path} could be used ({last_fault})")))
}

fn how_to_write(file: &PlannedFile, idea: &str) -> String {
    if !file.examples.is_empty() {
        let transcript = examples::transcript(&file.examples);
        return format!("A short Python program for: {idea}\nIt prints exactly as in these examples:\n{transcript}");
    }
    let how = if file.path.is_test() { HOW_TO_WRITE_TESTS } else { HOW_TO_WRITE_CODE };
    format!("{how}. It is for: {idea}")
}

/// Returns the lines that a small model's text for `file` is made to start with.
pub fn beginning_of(designer: &Designer, file: &PlannedFile, planned: &[PlannedFile]) -> String {
    if !designer.tuning.is_small {
        String::new()
    } else if file.examples.is_empty() {
        test_imports(designer.files, &file.path, planned)
    } else {
        examples::opening_lines(&file.examples)
    }
}

/// Returns the context for a prompt about `file`: the decisions that it implements, the list of planned files, and the
/// code built so far. This takes about half of the context window.
pub fn brief(designer: &Designer, file: &PlannedFile, planned: &[PlannedFile]) -> Result<String> {
    let window = designer.tuning.window;
    let decision_tokens = designer.tuning.sized(window / 7, window / 4);
    let bytes_a_phase = decision_tokens * BYTES_A_TOKEN / (file.implements.len() + 1);
    let decisions =
        designer.background(|phase| file.implements.contains(&phase.id) || phase.is_conventions(), bytes_a_phase)?;
    let listed: String = planned.iter().map(|other| format!("{}: {}\n", other.path, other.purpose)).collect();
    let (listed, _) = shortened(&listed, window / 20);
    let built = built_code(designer.files, file, planned, window / 5);
    Ok(format!("{decisions}\nThe files:\n{listed}{built}"))
}

/// Formats the other built files for a prompt, latest first, in at most `tokens`. A file that does not fit is reduced
/// to its signatures.
fn built_code(files: DesignFiles, file: &PlannedFile, planned: &[PlannedFile], mut tokens: usize) -> String {
    let mut built = String::new();
    for other in planned.iter().rev().filter(|other| other.is_done && other.path != file.path) {
        let Ok(Some(text)) = files.read(other.path.as_str()) else { continue };
        let forms = [text.view().to_owned(), signatures(&other.path, text.view())];
        let Some(shown) = forms.into_iter().find(|form| estimate_tokens(form) <= tokens) else { continue };
        if !shown.trim().is_empty() && Language::of_file(&other.path).has_grammar() {
            tokens -= estimate_tokens(&shown);
            built += &format!("\n{}\n", code::quoted(&other.path, &shown));
        }
    }
    built
}

/// The first line of each function and type.
fn signatures(path: &ProjectPath, text: &str) -> String {
    let outline = Syntax::parse(Language::of_file(path), text).outline();
    outline
        .iter()
        .filter(|definition| matches!(definition.kind, DefinitionKind::Function | DefinitionKind::Type))
        .filter_map(|definition| text[definition.span.clone()].lines().find(|line| line.contains(&definition.name)))
        .map(|line| format!("{line}\n"))
        .collect()
}

/// Returns the import lines to prefill a Python test with, since a small model would guess the names to import. Returns
/// an empty string for any other kind of file.
fn test_imports(files: DesignFiles, test: &ProjectPath, planned: &[PlannedFile]) -> String {
    let is_python = |path: &ProjectPath| path.extension() == "py";
    if !(is_python(test) && test.file_name().starts_with("test")) {
        return String::new();
    }
    planned
        .iter()
        .filter(|file| file.is_done && is_python(&file.path) && !file.path.is_test())
        .filter_map(|file| {
            let text = files.read(file.path.as_str()).ok()??;
            python_import(test, &file.path, text.view())
        })
        .collect()
}

/// Returns the line with which `test` imports the top-level functions and types of `source`, whose content is `text`.
fn python_import(test: &ProjectPath, source: &ProjectPath, text: &str) -> Option<String> {
    let outline = Syntax::parse(Language::of_file(source), text).outline();
    let names: Vec<&str> = outline
        .iter()
        .filter(|definition| matches!(definition.kind, DefinitionKind::Function | DefinitionKind::Type))
        .filter(|definition| definition.owner.is_none() && definition.name != "main")
        .map(|definition| definition.name.as_str())
        .collect();
    let names = names.join(", ");
    if names.is_empty() {
        return None;
    }
    let relative = test.ancestors().nth(1).and_then(|folder| source.within(&folder)).unwrap_or(source.clone());
    let module = relative.as_str().trim_end_matches(".py").replace('/', ".");
    Some(format!("from {module} import {names}\n"))
}

/// Has the judge revise `draft`, the reply to `request`. A revision that is broken, much shorter or less complete is
/// dropped.
fn review(designer: &mut Designer, path: &ProjectPath, request: &SideQuestion, draft: String) -> Result<String> {
    let shown = format!("{FENCE}{}\n{draft}{FENCE}", language_name(path));
    let question = request.followed(format!("Reviewing {path}"), &shown, REVIEW_PROMPT);
    let needed_tokens = estimate_request(&question.request) + code::tokens_to_rewrite(&draft);
    if needed_tokens > designer.tuning.window * 3 / 4 {
        designer.files.env.user.note(format!("{path} is too long to review in this window."));
        return Ok(draft);
    }
    let revised = designer.with_judge(|env, models| code::ask(env, models, &question, path, ""))?;
    let no_worse = revised.filter(|revised| {
        code::can_replace(path, &draft, revised)
            && placeholders(path, revised).len() <= placeholders(path, &draft).len()
    });
    Ok(no_worse.unwrap_or(draft))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_imports_what_its_source_defines_other_than_main() {
        let path = |name: &str| ProjectPath::new(name).unwrap();
        let code = "def add(a, b):\n    return a + b\n\n\ndef main():\n    print(add(1, 2))\n";
        for (test, text, expected) in [
            ("app/test_sums.py", code, Some("from sums import add\n")),
            ("tests/test_sums.py", code, Some("from app.sums import add\n")),
            ("app/test_sums.py", "print(1)\n", None),
        ] {
            assert_eq!(python_import(&path(test), &path("app/sums.py"), text).as_deref(), expected, "{test}");
        }
    }
}
