//! Commands that run steps: scripts, agents and loops.

use kinglet_automation::script::{self, Script, ScriptMode};
use kinglet_automation::{Interpreter, InterpreterState, Named, agents, repeat, variables};
use kinglet_base::wording::count;
use kinglet_base::{Error, Result};
use kinglet_session::Env;
use kinglet_session::library::{self, LibraryFile, SCRIPTS};
use kinglet_session::words::first_word;
use kinglet_workspace::Authority;

use super::picking::Picker;
use super::row::{Filling, SlashCommand, Takes};
use super::table::usage;

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "script",
        forms: &[
            ("apply [-y] [FILE] [KEY=VALUE...]", "Run a script's remaining steps; without -y, ask before each"),
            ("reapply [FILE] [KEY=VALUE...]", "Run all of its steps, unasked"),
            ("list", "List the scripts"),
            ("open [NAME|NUMBER]", "Choose the one that the other forms are about"),
            ("create [ctx] [NAME]", "Start one, empty or from the commands typed so far"),
            ("show|refresh", "Show it, with the steps that are done"),
            ("add LINE", "Append a step"),
            ("reset|clear", "Forget which steps are done, or empty it"),
        ],
        takes: Takes::Keyword(&[
            "apply", "reapply", "list", "open", "create", "show", "refresh", "add", "reset", "clear",
        ]),
        filling: Filling::ByHandler,
        run: |interpreter, arguments| match first_word(arguments) {
            ("apply", rest) => apply(interpreter, rest, StartAt::NextStep),
            ("reapply", rest) => apply(interpreter, rest, StartAt::FirstStep),
            _ => manage(interpreter.turn.env, interpreter.turn.authority, interpreter.state, arguments),
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "agent",
        aliases: &["ask ask", "advance advance", "fill fill"],
        forms: &[(
            "[NAME] [-t TURNS] [-y] TASK [plan STEP, STEP...|plan FILE]",
            "Let a model work through slash commands. `/NAME TASK` calls a named agent too",
        )],
        takes: Takes::Text(&["ask", "advance", "planning", "fill"]),
        filling: Filling::ByHandler,
        run: agents::run,
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "loop",
        aliases: &["loop-cancel off", "loop-stop off"],
        forms: &[
            ("[30s|5m|1h] [--max N] PROMPT", "Send a prompt again and again, back to back or at intervals"),
            ("[off]", "Show the loop, or end it"),
        ],
        takes: Takes::Text(&repeat::ENDINGS),
        filling: Filling::ByHandler,
        works_from_phone: true,
        run: |interpreter, arguments| match arguments {
            "" => Ok(repeat::status(interpreter.state)),
            word if repeat::ENDINGS.contains(&word) => Ok(repeat::end(interpreter.state)),
            _ => repeat::start(interpreter, arguments),
        },
        ..SlashCommand::DEFAULT
    },
];

/// Where a script's run begins.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StartAt {
    FirstStep,
    /// Steps that are already marked as done are skipped.
    NextStep,
}

/// Returns the open script, which `/script` acts on when no script is named.
pub fn open_script(state: &InterpreterState) -> Result<LibraryFile> {
    let open = state.open_script.clone();
    open.ok_or_else(|| Error::bad_usage("no script is open; `/script open` or `/script create` opens one"))
}

/// Handles the forms of `/script` that run nothing.
fn manage(env: &Env, authority: Authority, state: &mut InterpreterState, arguments: &str) -> Result<String> {
    match first_word(arguments) {
        ("" | "list", _) => {
            picker(&SCRIPTS.list(env), state)?.show(&env.user);
            Ok(String::new())
        }
        ("open", name) => open(env, state, name),
        ("create", rest) => create(env, authority, state, rest),
        ("show" | "refresh", "") => show(env, &open_script(state)?),
        ("add", line) if !line.is_empty() => {
            open_script(state)?.put_line(env, authority, line, |_| false)?;
            Ok("Added.".to_owned())
        }
        ("reset", "") => {
            Script::read(env, &open_script(state)?)?.reset(env, authority)?;
            Ok("No step is done.".to_owned())
        }
        ("clear", "") => empty(env, authority, &open_script(state)?),
        _ => Err(usage("script")),
    }
}

fn picker(scripts: &[(String, LibraryFile)], state: &InterpreterState) -> Result<Picker> {
    let rows = scripts.iter().map(|(name, file)| {
        let mark = if state.open_script.as_ref() == Some(file) { " (open)" } else { "" };
        (name.clone(), format!("{file}{mark}"))
    });
    Picker::new("script", rows.collect())
}

fn open(env: &Env, state: &mut InterpreterState, name: &str) -> Result<String> {
    let file = if let Ok(file) = SCRIPTS.find(env, name) {
        file
    } else {
        let scripts = SCRIPTS.list(env);
        let Some(index) = picker(&scripts, state)?.pick(&env.user, name)? else { return Ok(String::new()) };
        scripts[index].1.clone()
    };
    show(env, state.open_script.insert(file))
}

fn create(env: &Env, authority: Authority, state: &mut InterpreterState, arguments: &str) -> Result<String> {
    let (lines, name) = match first_word(arguments) {
        ("ctx", name) => (state.history.clone(), name),
        _ => (Vec::new(), arguments),
    };
    let name = if name.is_empty() { variables::ask(&env.user, "name", || usage("script"))? } else { name.to_owned() };
    let file = library::in_project(env, &SCRIPTS.file_name(&name))?;
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    file.create(env, authority, &env.user.hide_keys(text))?;
    let message = format!("Created {file}, with {}.", count(lines.len(), "step"));
    state.open_script = Some(file);
    Ok(message)
}

fn show(env: &Env, file: &LibraryFile) -> Result<String> {
    let script = Script::read(env, file)?;
    let mut listing = String::new();
    for line in &script.lines {
        let mark = if line.is_done { "[v] " } else { "" };
        listing += &format!("{:3} {mark}{}\n", line.number, line.text);
    }
    env.user.output(listing);
    Ok(format!("{file} has {}.", count(script.lines.len(), "step")))
}

fn empty(env: &Env, authority: Authority, file: &LibraryFile) -> Result<String> {
    let can_be_undone = matches!(file, LibraryFile::Project(_));
    if !can_be_undone && !env.user.agrees(format!("Empty {file} for good?"), false) {
        return Err(Error::needed_approval(format!("{file} was left alone, since /undo could not restore it")));
    }
    file.write(env, authority, "")?;
    Ok(format!("Emptied {file}."))
}

fn apply(interpreter: &mut Interpreter, arguments: &str, start: StartAt) -> Result<String> {
    let (mut words, parameters) = variables::split_parameters(&interpreter.values(), arguments);
    let says_yes = words.iter().any(|word| word == "-y");
    words.retain(|word| word != "-y");
    let file = match &words[..] {
        [] => open_script(interpreter.state)?,
        [name] => SCRIPTS.find(interpreter.turn.env, name)?,
        _ => return Err(usage("script")),
    };
    let is_approved = says_yes || interpreter.turn.env.approves || interpreter.turn.authority.is_unattended();
    let mode = if is_approved || start == StartAt::FirstStep { ScriptMode::Unattended } else { ScriptMode::StepByStep };
    run_file(interpreter, &file, parameters, start, mode)
}

/// Runs a script unattended. With `resumes`, steps that are already marked as done are skipped.
pub fn start_script(interpreter: &mut Interpreter, name: &str, parameters: Named, resumes: bool) -> Result<String> {
    let file = SCRIPTS.find(interpreter.turn.env, name)?;
    let start = if resumes { StartAt::NextStep } else { StartAt::FirstStep };
    run_file(interpreter, &file, parameters, start, ScriptMode::Unattended)
}

fn run_file(
    interpreter: &mut Interpreter,
    file: &LibraryFile,
    parameters: Named,
    start: StartAt,
    mode: ScriptMode,
) -> Result<String> {
    // The user chose the outermost script by name, so it needs no further trust. A script started from within other
    // automation was not chosen by the user, so it must be trusted.
    if interpreter.is_outermost() {
        interpreter.state.open_script = Some(file.clone());
    } else {
        file.require_trust(interpreter.turn.env)?;
    }
    let mut script = Script::read(interpreter.turn.env, file)?;
    if start == StartAt::FirstStep {
        script = script.afresh();
    }
    script::run(interpreter, script, parameters, mode)
}
