//! The command line: parses arguments, and wires core to the engine and a front end.

mod arguments;
mod full_screen;
mod history;
mod input;
mod interrupt;
mod json;
mod log;
mod man;
mod page;
mod phone;
mod print;
mod repl;
mod store;
mod watchdog;

use clap::Parser;
use kinglet_base::Cancel;
use kinglet_core::{Chat, Command, Event, Frontend, Opening, Status, Surroundings};
use kinglet_workspace::{Places, Workspace, WorkspaceError};
use std::path::Path;
use std::process::ExitCode;

use arguments::{Arguments, Invocation};
use interrupt::Interrupt;
use json::JsonLines;
use print::Printer;
use watchdog::Watchdog;

fn main() -> ExitCode {
    if let Some(exit_code) = run_as_child_process() {
        return exit_code;
    }
    log::start();
    let arguments = Arguments::parse();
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

/// Kinglet starts itself again for some jobs, which the first argument names. Returns `None` if this is no such child.
fn run_as_child_process() -> Option<ExitCode> {
    let first_argument = std::env::args_os().nth(1)?;
    match first_argument.to_str()? {
        #[cfg(feature = "engine")]
        kinglet_engine::WORKER_ARGUMENT => Some(kinglet_engine::serve()),
        watchdog::ARGUMENT => Some(watchdog::serve()),
        kinglet_core::PAGE_ARGUMENT => Some(page::serve()),
        kinglet_core::READER_ARGUMENT => {
            let folder = std::env::args_os().nth(2)?;
            Some(kinglet_core::serve_reader(Path::new(&folder)))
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
    fn choose(arguments: &Arguments) -> Self {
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
fn run(arguments: Arguments, frontend: &dyn Frontend) -> Result<Status, WorkspaceError> {
    let mut places = Places::from_environment()?;
    let store = store::open(&mut places);
    let workspace = match &arguments.workspace {
        Some(folder) => Workspace::open(folder, places)?,
        None => Workspace::enclosing(Path::new("."), places)?,
    };
    let directory = workspace.relative(Path::new(".")).unwrap_or_default().under(workspace.root());
    let interface = Interface::choose(&arguments);
    let continues = arguments.continues;
    let flags = arguments.flags();
    let surroundings = Surroundings { workspace: &workspace, directory, store: store.as_deref(), frontend, flags };
    dispatch(arguments.into_invocation(), surroundings, interface, continues)
}

/// Carries `invocation` out. If it needs a conversation, `continues` says whether that is the project's latest.
fn dispatch(
    invocation: Invocation,
    surroundings: Surroundings,
    interface: Interface,
    continues: bool,
) -> Result<Status, WorkspaceError> {
    // An editor cancels through its protocol, and a signal should end its agent.
    let interrupt = if let Invocation::Acp = invocation { Interrupt::default() } else { Interrupt::install() };
    let cancel = interrupt.new_token();
    let one_turn = Opening { continues, is_one_turn: true };
    let many_turns = Opening { continues, is_one_turn: false };
    let status = match invocation {
        Invocation::Command(command) => run_command(command, &surroundings, &cancel)?,
        Invocation::Turn { prompt, waits_for_input } => with_chat(&surroundings, one_turn, &cancel, |mut chat| {
            let is_input_expected = waits_for_input || prompt.trim().is_empty();
            let piped = input::read_piped(is_input_expected, surroundings.frontend, &cancel);
            chat.input_with(&prompt, piped, &cancel)
        }),
        Invocation::Script { name, parameters, resumes } => with_chat(&surroundings, one_turn, &cancel, |mut chat| {
            chat.run_script(&name, &parameters, resumes, &cancel)
        }),
        Invocation::Converse => match interface {
            Interface::FullScreen => full_screen::converse(surroundings, many_turns, &interrupt),
            Interface::LineEditor => repl::on_terminal(surroundings, many_turns, &interrupt),
            Interface::Pipe => with_chat(&surroundings, many_turns, &cancel, |chat| repl::on_pipe(chat, &cancel)),
        },
        Invocation::Telegram => phone::plain::serve(surroundings, one_turn, &interrupt),
        Invocation::Acp => serve_editor(surroundings),
        Invocation::Print(bytes) => {
            print::to_stdout(&bytes);
            Status::Done
        }
    };
    Ok(status)
}

fn run_command(command: Command, surroundings: &Surroundings, cancel: &Cancel) -> Result<Status, WorkspaceError> {
    let edits_in_place = matches!(&command, Command::Fix(request) if request.in_place);
    let _watchdog = if edits_in_place { Some(Watchdog::start(surroundings.workspace)?) } else { None };
    Ok(kinglet_core::run(command, surroundings, cancel))
}

/// Opens a conversation for `work`. If that fails, core has already shown why.
fn with_chat(
    surroundings: &Surroundings,
    opening: Opening,
    cancel: &Cancel,
    work: impl FnOnce(Chat) -> Status,
) -> Status {
    match Chat::open(surroundings, opening, cancel) {
        Ok(chat) => work(chat),
        Err(status) => status,
    }
}

#[cfg(feature = "acp")]
fn serve_editor(surroundings: Surroundings) -> Status {
    let places = surroundings.workspace.places.clone();
    let setup = kinglet_acp::ServerSetup { places, flags: surroundings.flags, open_store: store::open };
    match kinglet_acp::serve(setup) {
        Ok(()) => Status::Done,
        Err(message) => {
            print::error(&message);
            Status::NotAchieved
        }
    }
}

#[cfg(not(feature = "acp"))]
fn serve_editor(surroundings: Surroundings) -> Status {
    let message = "this build cannot serve an editor; build with the default features, or add `--features acp`";
    surroundings.frontend.show(Event::Done { status: Status::BadUsage, message: message.to_owned() });
    Status::BadUsage
}
