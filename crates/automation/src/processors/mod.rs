//! Processors: programs that read a model's reply and print lines in response. Some are built in, and the user may add
//! their own.
//!
//! Besides plain text and `key=value` lines, a processor may print actions and objections. An *action*
//! (`ACTION: /read a.py`) is a line of input that the processor asks Kinglet to run. An *objection* (`FAIL: reason`)
//! rejects the reply, which makes a named agent try again or a script's gate jump to its label. [`ProcessorOutput`]
//! lists every kind of line.
//!
//! The `BCODER_` environment variables are named after 1bcoder, a tool that Kinglet replaces. The names are kept so
//! that scripts written for 1bcoder still work.
//!
//! Invariant: an action that a processor merely copied from the model's reply is dropped. Actions run with the user's
//! rights, which the model would otherwise gain.

mod extracting;
mod output;
mod showing;
mod watching;

pub use output::ProcessorOutput;
pub use showing::PAGE_ARGUMENT;

use std::path::MAIN_SEPARATOR;

use kinglet_agent::{TurnContext, status};
use kinglet_base::{Error, Result, quote};
use kinglet_session::Env;
use kinglet_session::library::{LibraryFile, PROCESSORS};
use kinglet_session::program::{Program, ProgramOutput};
use kinglet_session::words::{first_word, words};

use crate::interpreter::Interpreter;

/// A shell ends with this status if it cannot find the program.
const COMMAND_NOT_FOUND: i32 = 127;
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// What a processor is given.
pub(crate) struct ProcessorInput<'i> {
    /// The text to process, which is usually the model's last reply.
    pub text: &'i str,
    pub arguments: Vec<&'i str>,
    /// Holds `BCODER_EVENT` and the like if the processor runs as a hook, and is empty otherwise.
    pub hook_variables: Vec<(&'static str, String)>,
}

/// A processor that is part of Kinglet.
pub struct BuiltInProcessor {
    /// The name by which it is called.
    pub name: &'static str,
    /// Its arguments and what it does, for `/proc list`.
    pub meaning: &'static str,
    run: fn(&mut TurnContext, &ProcessorInput) -> Result<ProcessorOutput>,
}

/// Lists the processors that are part of Kinglet.
pub fn built_in() -> impl Iterator<Item = &'static BuiltInProcessor> {
    [extracting::PROCESSORS, showing::PROCESSORS, watching::PROCESSORS].into_iter().flatten()
}

/// A processor that has been found, and may be run.
pub enum Processor {
    /// A program file that belongs to the user, or to the project if the user trusts it.
    File(LibraryFile),
    /// A part of Kinglet.
    BuiltIn(&'static BuiltInProcessor),
}

impl Processor {
    /// Finds the processor called `name`, and asks the user to trust it if it comes from the project. A file takes
    /// precedence over a built-in processor of the same name.
    pub fn find(env: &Env, name: &str) -> Result<Self> {
        if PROCESSORS.get(env, name).is_none()
            && let Some(found) = built_in().find(|known| known.name.eq_ignore_ascii_case(name.trim_end_matches(".py")))
        {
            return Ok(Self::BuiltIn(found));
        }
        let file = PROCESSORS.find(env, name)?;
        file.require_trust(env)?;
        // A Python script can import its sibling files, so those must be trusted too.
        if matches!(file, LibraryFile::Project(_)) {
            for neighbour in PROCESSORS.all(env) {
                neighbour.require_trust(env)?;
            }
        }
        Ok(Self::File(file))
    }

    /// Runs the processor, without showing its output or running its actions.
    pub(crate) fn run(&self, interpreter: &mut Interpreter, input: &ProcessorInput) -> Result<ProcessorOutput> {
        match self {
            Self::BuiltIn(processor) => (processor.run)(&mut interpreter.turn, input),
            Self::File(file) => run_file(interpreter, file, input),
        }
    }
}

fn run_file(interpreter: &mut Interpreter, file: &LibraryFile, input: &ProcessorInput) -> Result<ProcessorOutput> {
    let env = &*interpreter.turn.env;
    let path = file.path(env).unwrap_or_default().display().to_string();
    let program = Program {
        name: &file.to_string(),
        line: &command_line(&path, &input.arguments),
        directory: &env.directory,
        variables: [context_variables(interpreter), input.hook_variables.clone()].concat(),
        seconds: env.settings().automation.seconds,
    };
    let ran = program.run(env, interpreter.turn.authority, input.text)?;
    if ran.status == 0 {
        return Ok(ProcessorOutput::parse(&ran.output).without_echoes(input.text));
    }
    let Some(substitute) = substitute_for(&path, &ran) else {
        return Err(Error::not_achieved(format!("{file} failed with exit status {}: {}", ran.status, ran.tail())));
    };
    env.user.warn(format!("{file} cannot start, so the built-in {} takes its place", substitute.name));
    (substitute.run)(&mut interpreter.turn, input)
}

fn command_line(path: &str, arguments: &[&str]) -> String {
    let program = if path.to_lowercase().ends_with(".py") { vec![PYTHON, path] } else { vec![path] };
    let quoted: Vec<String> = program.iter().chain(arguments).map(|word| quote(word)).collect();
    quoted.join(" ")
}

/// Returns the environment variables that tell a processor the working directory, how full the context window is, and
/// the task of the running agent, if any.
fn context_variables(interpreter: &Interpreter) -> Vec<(&'static str, String)> {
    let turn = &interpreter.turn;
    // `fill` is the tokens in use and the window's size. It is `None` until a model is connected. In that case, report
    // no usage and the window size that is known without connecting.
    let (used, window) = status::of(turn).fill.unwrap_or_else(|| (0, turn.models.known_fit(turn.env).window));
    let percent = used * 100 / window.max(1);
    let mut variables = vec![
        ("BCODER_WORKDIR", turn.env.directory.display().to_string()),
        ("BCODER_CTX_USED", used.to_string()),
        ("BCODER_CTX_MAX", window.to_string()),
        ("BCODER_CTX_PCT", percent.to_string()),
    ];
    if !interpreter.agent_tools().is_empty()
        && let Some(task) = interpreter.parameters().get("task")
    {
        variables.extend([
            ("BCODER_AGENT_CTX_USED", used.to_string()),
            ("BCODER_AGENT_CTX_PCT", percent.to_string()),
            ("BCODER_TASK", task.clone()),
        ]);
    }
    variables
}

/// Returns the built-in processor with the same name as the script at `path`, if that script could not start. The
/// scripts installed by 1bcoder may need a Python interpreter or modules that are missing here.
fn substitute_for(path: &str, failed: &ProgramOutput) -> Option<&'static BuiltInProcessor> {
    let lacks_python = failed.status == COMMAND_NOT_FOUND || failed.errors.contains("ModuleNotFoundError");
    if !lacks_python {
        return None;
    }
    built_in().find(|processor| path.ends_with(&format!("{MAIN_SEPARATOR}{}.py", processor.name)))
}

/// Runs a processor on `text` and shows its output. `call` is the processor's name followed by its arguments.
///
/// The output's `key=value` lines replace `state.extracted`, where `/var set NAME KEY` looks them up. Running the
/// output's actions is left to the caller.
pub fn call(interpreter: &mut Interpreter, call: &str, text: &str) -> Result<ProcessorOutput> {
    let (name, arguments) = first_word(call);
    let input = ProcessorInput { text, arguments: words(arguments), hook_variables: Vec::new() };
    let output = Processor::find(interpreter.turn.env, name)?.run(interpreter, &input)?;
    output.show(interpreter.user());
    interpreter.state.extracted = output.values.clone();
    Ok(output)
}

/// Runs each processor in `calls` on `reply`, runs the actions that `may_act` allows, and returns the first objection.
/// A processor or an action that fails only causes a warning.
pub(crate) fn watch(
    interpreter: &mut Interpreter,
    calls: &[String],
    reply: &str,
    may_act: fn(&str) -> bool,
) -> Option<String> {
    let mut objection = None;
    for watcher in calls {
        let result = call(interpreter, watcher, reply).and_then(|output| {
            if objection.is_none() {
                objection = output.objection.clone();
            }
            output.act_on_all(interpreter, may_act)
        });
        if let Err(error) = result {
            interpreter.report(error);
        }
    }
    objection
}
