//! `/proc`, which passes the model's replies through processors: built-in filters, or the user's own programs.
//!
//! A call is a processor's name with its arguments, and a standing call runs after every reply. A processor may output
//! actions, which are lines that it asks Kinglet to run.

use kinglet_agent::{TurnContext, attach};
use kinglet_automation::Interpreter;
use kinglet_automation::processors::{self, Processor, ProcessorOutput};
use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_protocol::{Answer, Event};
use kinglet_session::Env;
use kinglet_session::files::read_exact;
use kinglet_session::library::{self, PROCESSORS};
use kinglet_session::settings::SettingKey;
use kinglet_session::words::{first_word, split_path};
use kinglet_workspace::Authority;

use super::row::{Filling, SlashCommand, Takes};
use super::table::usage;

const TEMPLATE: &str = include_str!("../../data/automation/processor.py");
/// A label quotes at most this many bytes of a processor's name and arguments.
const MAX_LABEL_BYTES: usize = 80;

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "proc",
    forms: &[
        ("run NAME [ARGUMENT...] [-f FILE]", "Pass the last reply, or a file, through a processor"),
        ("on NAME [ARGUMENT...]", "Do that after every reply"),
        ("off [NAME]", "Stop one, or all"),
        ("list", "List the processors"),
        ("new NAME", "Start one in Python"),
    ],
    takes: Takes::Keyword(&["run", "on", "off", "list", "new"]),
    filling: Filling::ByHandler,
    run,
    ..SlashCommand::DEFAULT
}];

fn run(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let authority = interpreter.turn.authority;
    let (action, call) = first_word(arguments);
    let (name, _) = first_word(call);
    match (action, name) {
        ("" | "list", "") => {
            list(interpreter.turn.env);
            Ok(String::new())
        }
        ("off", "") => set_standing(interpreter.turn.env, authority, Vec::new()),
        (_, "") => Err(usage("proc")),
        ("off", _) => {
            let standing = standing_without(interpreter.turn.env, name);
            set_standing(interpreter.turn.env, authority, standing)
        }
        ("on", _) => {
            Processor::find(interpreter.turn.env, name)?;
            let mut standing = standing_without(interpreter.turn.env, name);
            standing.push(interpreter.values().fill(call));
            set_standing(interpreter.turn.env, authority, standing)
        }
        ("new", _) => create(interpreter.turn.env, authority, name),
        ("run", _) => run_once(interpreter, call),
        _ => Err(usage("proc")),
    }
}

/// Lists the user's processors, then each built-in one that is not overridden by a processor of the same name.
fn list(env: &Env) {
    let row = |name: &str, description: String| {
        let is_on = env.settings().procs.iter().any(|call| first_word(call).0 == name);
        [format!("{name}{}", if is_on { " (on)" } else { "" }), description]
    };
    let stored = PROCESSORS.list(env);
    let mut rows: Vec<_> = stored.iter().map(|(name, file)| row(name, file.to_string())).collect();
    for processor in processors::built_in() {
        if stored.iter().all(|(name, _)| name != processor.name) {
            rows.push(row(processor.name, processor.meaning.to_owned()));
        }
    }
    env.user.table(["PROCESSOR", "WHAT"], rows);
}

/// Returns the standing calls, except those of the processor `name`.
fn standing_without(env: &Env, name: &str) -> Vec<String> {
    env.settings().procs.iter().filter(|call| !first_word(call).0.eq_ignore_ascii_case(name)).cloned().collect()
}

fn set_standing(env: &mut Env, authority: Authority, calls: Vec<String>) -> Result<String> {
    let listed = if calls.is_empty() { "nothing".to_owned() } else { calls.join("; ") };
    env.set(authority, &SettingKey::known("procs"), calls)?;
    Ok(format!("After each reply: {listed}."))
}

fn create(env: &Env, authority: Authority, name: &str) -> Result<String> {
    let file = library::in_project(env, &PROCESSORS.file_name(name))?;
    file.create(env, authority, TEMPLATE)?;
    Ok(format!("Created {file}."))
}

fn run_once(interpreter: &mut Interpreter, written: &str) -> Result<String> {
    let (call, input) = call_and_input(interpreter, written)?;
    let output = processors::call(interpreter, &call, &input)?;
    if let Some(reason) = output.objection.as_ref().or(output.block.as_ref()) {
        return Err(Error::not_achieved(reason));
    }
    if !output.text.trim_end().is_empty() {
        interpreter.user().set_last_output(output.text.trim_end().to_owned());
    }
    match output.actions.last() {
        Some(action) => offer_action(interpreter, &output, action),
        None => {
            offer_text(&mut interpreter.turn, &call, &output.text);
            Ok(String::new())
        }
    }
}

/// Returns the call with its placeholders substituted, and the processor's input: the content of the file after `-f`,
/// or else the last reply.
fn call_and_input(interpreter: &Interpreter, written: &str) -> Result<(String, String)> {
    let turn = &interpreter.turn;
    let values = interpreter.values();
    let Some((before, rest)) = written.rsplit_once(" -f ") else {
        return Ok((values.fill(written), turn.thread.last_reply()?.to_owned()));
    };
    let (name, after) = split_path(rest.trim());
    let text = read_exact(turn.env, turn.authority, &values.fill(name))?;
    Ok((values.fill(&format!("{before} {after}")), text.view().to_owned()))
}

fn offer_text(turn: &mut TurnContext, call: &str, text: &str) {
    let is_worth_asking = !text.trim().is_empty() && !turn.authority.is_unattended();
    if is_worth_asking && turn.env.user.agrees("Show it to the model?", false) {
        let entry = attach::output(turn, &format!("Output of {}", excerpt(call, MAX_LABEL_BYTES)), text, "");
        turn.add(entry);
    }
}

fn offer_action(interpreter: &mut Interpreter, output: &ProcessorOutput, action: &str) -> Result<String> {
    let env = &*interpreter.turn.env;
    if !interpreter.turn.authority.is_unattended() && !env.approves {
        let mut preview = action.to_owned();
        for (name, value) in &output.values {
            preview = preview.replace(&format!("{{{{{name}}}}}"), value);
        }
        env.user.show(Event::Excerpt(preview));
        match env.user.confirm("Run this?", false) {
            Answer::Yes => {}
            Answer::Nobody => return Ok("Its action was not run; --yes runs it.".to_owned()),
            _ => return Ok(String::new()),
        }
    }
    output.act(interpreter, action)
}
