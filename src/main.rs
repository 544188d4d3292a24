//! The command line: parses arguments, and wires the application to the engine and a front end.

#[cfg(feature = "acp")]
mod acp;
mod arguments;
mod full_screen;
mod history;
mod input;
mod interrupt;
mod json;
mod log;
mod man;
mod page;
mod pasted_images;
mod phone;
mod print;
mod repl;
mod store;
mod watchdog;

use clap::Parser;
use kinglet_agent::fix::Checks;
use kinglet_app::{App, Opening, StandaloneCommand, Start};
use kinglet_base::{Cancel, Status};
use kinglet_knowledge::documents;
use kinglet_protocol::{Backend, Event, Frontend, Op};
use kinglet_session::Setup;
use kinglet_workspace::{Places, Workspace, WorkspaceError};
use std::path::Path;
use std::process::ExitCode;

use arguments::{CliArguments, Invocation};
use interrupt::Interrupt;
use json::JsonLines;
use print::Printer;
use watchdog::Watchdog;

fn main() -> ExitCode {
    if let Some(exit_code) = run_as_child_process() {
        return exit_code;
    }
    log::start();
    let arguments = CliArguments::parse_from(arguments::with_prompts_kept_whole(std::env::args_os()));
    let frontend: Box<dyn Frontend> = if arguments.json { Box::new(JsonLines) } else { Box::new(Printer::default()) };
    let mut status = run(arguments, &*frontend).unwrap_or_else(|error| {
        frontend.show(Event::Done { status: Status::BadUsage, message: error.to_string() });
        Status::BadUsage
    });
    if status == Status::Done && print::has_lost_output() {
        status = Status::NotAchieved;
    }
    ExitCode::from(status as u8)
}

/// Kinglet runs some jobs in child processes of its own binary, with the job named by the first argument. Runs that
/// job, or returns `None` if this process is not such a child.
fn run_as_child_process() -> Option<ExitCode> {
    let first_argument = std::env::args_os().nth(1)?;
    match first_argument.to_str()? {
        #[cfg(feature = "engine")]
        kinglet_engine::WORKER_ARGUMENT => Some(kinglet_engine::serve()),
        watchdog::ARGUMENT => Some(watchdog::serve()),
        kinglet_automation::processors::PAGE_ARGUMENT => Some(page::serve()),
        documents::ARGUMENT => {
            let folder = std::env::args_os().nth(2)?;
            Some(documents::serve(Path::new(&folder)))
        }
        _ => None,
    }
}

/// Where an open-ended conversation takes place.
enum Interface {
    FullScreen,
    LineEditor,
    Pipe,
}

impl Interface {
    fn choose(arguments: &CliArguments) -> Self {
        if arguments.json || !print::is_interactive() {
            Self::Pipe
        } else if arguments.plain || !full_screen::is_supported() {
            Self::LineEditor
        } else {
            Self::FullScreen
        }
    }
}

/// Opens the project, and does what `arguments` ask for.
fn run(arguments: CliArguments, frontend: &dyn Frontend) -> Result<Status, WorkspaceError> {
    let mut places = Places::from_environment()?;
    let store = store::open(&mut places);
    let workspace = match &arguments.workspace {
        Some(folder) => Workspace::open(folder, places)?,
        None => Workspace::enclosing(Path::new("."), places)?,
    };
    let directory = workspace.relative(Path::new(".")).unwrap_or_default().under(workspace.root());
    let interface = Interface::choose(&arguments);
    let start = arguments.start();
    let flags = arguments.flags();
    let setup = Setup { workspace: &workspace, directory, store: store.as_deref(), frontend, flags };
    dispatch(arguments.into_invocation(), setup, interface, start)
}

/// Carries `invocation` out. If it needs a conversation, `start` says which.
fn dispatch(
    invocation: Invocation,
    setup: Setup,
    interface: Interface,
    start: Start,
) -> Result<Status, WorkspaceError> {
    // An editor cancels work through the protocol, so no Ctrl+C handler is installed and SIGINT ends the process.
    let interrupt = if let Invocation::Acp = invocation { Interrupt::default() } else { Interrupt::install() };
    let cancel = interrupt.new_token();
    let one_turn = Opening { start, is_one_turn: true };
    let many_turns = Opening { start, is_one_turn: false };
    let status = match invocation {
        Invocation::Command(command) => run_command(command, &setup, &cancel)?,
        Invocation::FixPiped { mut request, waits_for_input } => {
            let piped = input::read_piped(waits_for_input, setup.frontend, &cancel);
            if waits_for_input || !piped.is_empty() {
                request.checks = Some(Checks::Piped(String::from_utf8_lossy(&piped).into_owned()));
            }
            run_command(StandaloneCommand::Fix(request), &setup, &cancel)?
        }
        Invocation::Turn { prompt, waits_for_input } => with_app(&setup, one_turn, &cancel, |mut app| {
            let is_input_expected = waits_for_input || prompt.trim().is_empty();
            let piped = input::read_piped(is_input_expected, setup.frontend, &cancel);
            app.submit(Op::Prompt { text: prompt, piped }, &cancel)
        }),
        Invocation::Script { name, parameters, resumes } => {
            with_app(&setup, one_turn, &cancel, |mut app| app.submit(Op::Script { name, parameters, resumes }, &cancel))
        }
        Invocation::Converse => match interface {
            Interface::FullScreen => full_screen::converse(setup, many_turns, &interrupt),
            Interface::LineEditor => repl::on_terminal(setup, many_turns, &interrupt),
            Interface::Pipe => with_app(&setup, many_turns, &cancel, |mut app| repl::on_pipe(&mut app, &cancel)),
        },
        Invocation::Telegram => phone::plain::serve(setup, one_turn, &interrupt),
        #[cfg(feature = "acp")]
        Invocation::Acp => acp::serve(setup),
        #[cfg(not(feature = "acp"))]
        Invocation::Acp => refuse_editor(setup.frontend),
        Invocation::Print(bytes) => {
            print::to_stdout(&bytes);
            Status::Done
        }
    };
    Ok(status)
}

fn run_command(command: StandaloneCommand, setup: &Setup, cancel: &Cancel) -> Result<Status, WorkspaceError> {
    let edits_in_place = matches!(&command, StandaloneCommand::Fix(request) if request.in_place);
    let _watchdog = if edits_in_place { Some(Watchdog::start(setup.workspace)?) } else { None };
    Ok(kinglet_app::run_standalone(command, setup, cancel))
}

/// Opens a conversation for `work`. If that fails, the user has already been shown why.
fn with_app(setup: &Setup, opening: Opening, cancel: &Cancel, work: impl FnOnce(App) -> Status) -> Status {
    match App::open(setup, opening, cancel) {
        Ok(app) => work(app),
        Err(status) => status,
    }
}

#[cfg(not(feature = "acp"))]
fn refuse_editor(frontend: &dyn Frontend) -> Status {
    let message = "this build cannot serve an editor; build with the default features, or add `--features acp`";
    frontend.show(Event::Done { status: Status::BadUsage, message: message.to_owned() });
    Status::BadUsage
}
