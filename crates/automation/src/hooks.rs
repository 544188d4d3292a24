//! Hooks of slash commands: the user's scripts and processors, run before and after a command.
//!
//! Invariant: if a *guard* (a processor used as a hook) before a command cannot start, crashes or hangs, the command is
//! blocked.

use kinglet_base::{Error, Result};
use kinglet_session::Env;
use kinglet_session::files::{line_range, locate, require_may_access};
use kinglet_session::library::{LibraryFile, SCRIPTS};
use kinglet_session::words::{first_word, is_command, split_path};
use kinglet_workspace::Authority;

use crate::expand::Named;
use crate::interpreter::Interpreter;
use crate::processors::{Processor, ProcessorInput};
use crate::script::{self, Script, ScriptMode};

/// What runs before or after a command.
pub enum Hook {
    /// Lines that run unattended. A line that fails gives only a warning.
    Script(Script),
    /// A processor, which may block the command.
    Guard(Processor),
}

impl Hook {
    /// Resolves `what`, which is a slash command or the name of a script or a processor, as a hook of `command`.
    pub fn find(interpreter: &Interpreter, command: &str, what: &str) -> Result<Self> {
        let env = &*interpreter.turn.env;
        let script = if is_command(what) {
            Script::parse(&LibraryFile::Own(format!("the hook of /{command}").into()), what)?
        } else if what.to_lowercase().ends_with(".txt") || SCRIPTS.get(env, what).is_some() {
            let file = SCRIPTS.find(env, what)?;
            Script::parse(&file, &file.trusted_text(env)?)?.afresh()
        } else {
            return Processor::find(env, what).map(Self::Guard);
        };
        if let Some(line) = script.line_that_runs(interpreter.commands, interpreter.aliases(), command) {
            return Err(script.file.fault(line, format!("/{command} would start this hook again; take it out")));
        }
        script.check(interpreter)?;
        Ok(Self::Script(script))
    }
}

/// Runs `work`, which performs `/command arguments`, between the command's hooks. If the `before` hook fails, `work`
/// does not run.
pub fn around(
    interpreter: &mut Interpreter,
    command: &str,
    arguments: &str,
    work: impl FnOnce(&mut Interpreter) -> Result<String>,
) -> Result<String> {
    fire(interpreter, "before", command, arguments)
        .map_err(|error| Error { message: format!("a hook stopped /{command}: {}", error.message), ..error })?;
    let message = work(interpreter)?;
    if let Err(error) = fire(interpreter, "after", command, arguments) {
        interpreter.report(error);
    }
    Ok(message)
}

/// Runs the hook of `command` for `when`, which is `before` or `after`, if the user has set one.
fn fire(interpreter: &mut Interpreter, when: &str, command: &str, arguments: &str) -> Result<()> {
    let event = format!("{when}_{command}");
    let Some(what) = interpreter.turn.env.settings().hooks.of_commands.get(&event).cloned() else { return Ok(()) };
    let authority = interpreter.turn.authority;
    // A hook runs with the user's rights and is given the command's path. Check a path that a model chose, or the model
    // could use the hook to reach files that it may not access.
    if authority.is_model() && command != "run" {
        require_plain_project_path(interpreter.turn.env, authority, split_path(arguments).0)?;
    }
    let mut nested = interpreter.within(&format!("the hook {when} /{command}"), Named::new())?;
    let mut trusted = nested.with_authority(authority.for_trusted_setup());
    let occasion = Occasion::new(&event, arguments);
    match Hook::find(&trusted, command, &what)? {
        Hook::Script(script) => run_script(&mut trusted, script, &occasion),
        Hook::Guard(guard) => run_guard(&mut trusted, &guard, &occasion),
    }
}

/// Refuses a path that `authority` may not access, or that a hook's line could parse as an option, an `@` mention or
/// several arguments.
fn require_plain_project_path(env: &Env, authority: Authority, path: &str) -> Result<()> {
    let is_special =
        |character: char| matches!(character, '"' | '\'') || (character.is_whitespace() && character != ' ');
    if path.starts_with(['@', '-']) || path.contains(is_special) {
        return Err(Error::not_achieved("that is no plain path; name the file as it is"));
    }
    require_may_access(env, authority, &locate(env, path))
}

/// What a hook is told about the command that it runs for.
struct Occasion<'o> {
    /// The hook's key in the settings, such as `before_edit`.
    event: &'o str,
    arguments: &'o str,
    /// The file that the command is about, or nothing.
    file: &'o str,
    /// The range of lines that follows the file, or nothing.
    range: &'o str,
}

impl<'o> Occasion<'o> {
    fn new(event: &'o str, arguments: &'o str) -> Self {
        let (file, rest) = if event.ends_with("_run") { ("", "") } else { split_path(arguments) };
        let (next_word, _) = first_word(rest);
        let range = if line_range(next_word).is_some() { next_word } else { "" };
        Self { event, arguments, file, range }
    }
}

fn run_script(interpreter: &mut Interpreter, mut script: Script, occasion: &Occasion) -> Result<()> {
    // Drop the argument if the command has no file, and quote it if the file name contains spaces.
    let file_argument = match occasion.file {
        "" => " ",
        file if file.contains(' ') => " \"{{file}}\"",
        _ => " {{file}}",
    };
    for line in &mut script.lines {
        // `/run` lines need no such care, since values are shell-quoted when they are substituted.
        if interpreter.commands.name_in(&line.text) != Some("run") {
            line.text = line.text.replace(" {{file}}", file_argument);
        }
        line.text = line.text.replace("{{range}}", occasion.range);
    }
    let parameters = Named::from([("file".to_owned(), split_path(occasion.arguments).0.to_owned())]);
    script::run(interpreter, script, parameters, ScriptMode::AsHook)?;
    Ok(())
}

fn run_guard(interpreter: &mut Interpreter, guard: &Processor, occasion: &Occasion) -> Result<()> {
    let text = if occasion.file.is_empty() { occasion.arguments } else { occasion.file };
    let hook_variables = vec![
        ("BCODER_EVENT", occasion.event.to_owned()),
        ("BCODER_FILE", occasion.file.to_owned()),
        ("BCODER_RANGE", occasion.range.to_owned()),
        ("BCODER_CONTENT", text.to_owned()),
    ];
    let output = guard.run(interpreter, &ProcessorInput { text, arguments: Vec::new(), hook_variables })?;
    output.show(interpreter.user());
    if let Some(reason) = &output.block {
        return Err(Error::not_achieved(reason));
    }
    output.act_on_all(interpreter, |_| true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_learns_the_file_and_the_range() {
        for (event, arguments, file, range) in [
            ("before_edit", "a.py 3-5 rename it", "a.py", "3-5"),
            ("after_edit", "\"my file.py\" rename it", "my file.py", ""),
            ("before_run", "cat a.py", "", ""),
        ] {
            let occasion = Occasion::new(event, arguments);
            assert_eq!((occasion.file, occasion.range), (file, range), "{arguments}");
        }
    }
}
