//! Adds an npm script or a console script with a dictated command, or removes one.

use lazy_regex::{regex, regex_captures, regex_is_match};

use super::document::{Change, Document};
use super::wording::{ADD, REMOVE, Wording};
use crate::draft::Draft;
use crate::operation::Step;
use crate::request::Cue;

static SCRIPT: Cue = Cue::new("script, scripts, entry point, скрипт, 脚本, スクリプト");
static SCRIPT_WORDS: Cue = Cue::new("npm, yarn, console, called, named, command");
static RUNS: Cue = Cue::new(
    "that runs, which runs, to run, running, runs, that calls, pointing to, pointing at, that points to, =, ->",
);
/// A command with one of these is described, and not dictated.
static DESCRIPTION: Cue =
    Cue::new("the, a, an, all, and, then, with, our, my, every, in, for, but, so, only, it, tests, both");

pub fn change_script(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wording = Wording::new(step.order);
    let runs = RUNS.find(&step.order.prose);
    wording.take_all(|token| runs.as_ref().is_some_and(|runs| token.span.start >= runs.start));
    let [is_script, adds, removes, _] = [&SCRIPT, &ADD, &REMOVE, &SCRIPT_WORDS].map(|cue| wording.take(cue));
    let files = wording.take_files(draft);
    let [name] = &wording.rest()[..] else { return None };
    let is_console = regex_is_match!(r"(?i)console|entry point|pyproject", &step.order.prose);
    let (file, mut keys) =
        if is_console { ("pyproject.toml", vec!["project", "scripts"]) } else { ("package.json", vec!["scripts"]) };
    if !is_script || files.iter().any(|path| path.as_str() != file) {
        return None;
    }
    let document = Document::all(draft, |path| path.as_str() == file).pop()?;
    keys.push(name.text);
    if removes && runs.is_none() {
        return Change::new(vec![document.without(document.get(&keys)?)?], format!("Removed the script {}", name.text));
    }
    let command = command(&step.order.brief[runs?.end..])?;
    let fits = match is_console {
        true => regex_is_match!(r"^[\w.]+:[\w.]+$", &command) && document.get(&["project"]).is_some(),
        false => !regex_is_match!(r"^\S+\.[cm]?[jt]s$", &command),
    };
    let edited = document.with_string(&keys, &command).filter(|_| adds && fits && document.get(&keys).is_none())?;
    Change::new(vec![edited], format!("Added the script {}", name.text))
}

/// Reads a command that is quoted, or is said as "eslint on src".
fn command(said: &str) -> Option<String> {
    let (_, said) = regex_captures!(r"^\s*(.+?)(?: (?:to|in) (?:package\.json|pyproject\.toml))?$", said)?;
    if let Some((_, ticked, double, single)) = regex_captures!(r#"^(?:`([^`]+)`|"([^"]+)"|'([^']+)')\.?$"#, said) {
        return Some([ticked, double, single].concat());
    }
    let said = said.strip_suffix('.').filter(|rest| !rest.ends_with([' ', '.'])).unwrap_or(said);
    let command = regex!(r" (?:on|over|against) (?:the (\S+) (?:folder|directory)|(\S+))$").replace(said, " $1$2");
    let is_described = command.split(' ').any(|word| DESCRIPTION.find(word) == Some(0..word.len()));
    (!is_described && command.is_ascii() && !command.contains([',', '`'])).then(|| command.into_owned())
}
