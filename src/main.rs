//! The command line: parses arguments, and wires core to the engine and a front end.

mod arguments;
mod full_screen;
mod history;
mod input;
mod interrupt;
mod json;
mod log;
mod page;
mod phone;
mod print;
mod repl;
mod store;
mod watchdog;

use clap::Parser;
use kinglet_core::{Chat, Command, Event, Frontend, Opening, Status, Surroundings};
use kinglet_workspace::{Places, Workspace, WorkspaceError};
use std::path::Path;
use std::process::ExitCode;

use arguments::{Arguments, Task};
use interrupt::Interrupt;
use json::JsonLines;
use print::Printer;
use watchdog::Watchdog;

fn main() -> ExitCode {
    match std::env::args_os().nth(1).as_ref().and_then(|first| first.to_str()) {
        #[cfg(feature = "engine")]
        Some(kinglet_engine::WORKER_ARGUMENT) => return kinglet_engine::serve(),
        Some(watchdog::ARGUMENT) => return watchdog::serve(),
        Some(kinglet_core::PAGE_ARGUMENT) => return page::serve(),
        Some(kinglet_core::READER_ARGUMENT) if let Some(folder) = std::env::args_os().nth(2) => {
            return kinglet_core::serve_reader(Path::new(&folder));
        }
        _ => {}
    }
    log::start();
    let arguments = Arguments::parse();
    let frontend: Box<dyn Frontend> = if arguments.json { Box::new(JsonLines) } else { Box::new(Printer::default()) };
    let status = run(arguments, &*frontend).unwrap_or_else(|error| {
        frontend.show(Event::Done { status: Status::BadUsage, message: error.to_string() });
        Status::BadUsage
    });
    ExitCode::from(if status == Status::Done && print::has_lost_output() { Status::NotAchieved } else { status } as u8)
}

fn run(arguments: Arguments, frontend: &dyn Frontend) -> Result<Status, WorkspaceError> {
    let mut places = Places::from_environment()?;
    let store = store::open(&mut places);
    let workspace = &match &arguments.workspace {
        Some(folder) => Workspace::open(folder, places)?,
        None => Workspace::enclosing(Path::new("."), places)?,
    };
    let directory = workspace.relative(Path::new(".")).unwrap_or_default().under(workspace.root());
    let (continues, is_json, is_plain) = (arguments.continues, arguments.json, arguments.plain);
    let (task, flags) = arguments.resolve();
    let surroundings = Surroundings { workspace, directory, store: store.as_deref(), frontend, flags };
    // An editor cancels through its protocol, and a signal should end its agent.
    let interrupt = if let Task::Acp = task { Interrupt::default() } else { Interrupt::catch() };
    let cancel = interrupt.next();
    let open = |is_one_turn| Chat::open(&surroundings, Opening { continues, is_one_turn }, &cancel);
    let status = match task {
        Task::Command(command) => {
            let edits_as_it_goes = matches!(&command, Command::Fix(request) if request.in_place);
            let _watchdog = edits_as_it_goes.then(|| Watchdog::start(workspace)).transpose()?;
            Ok(kinglet_core::run(command, &surroundings, &cancel))
        }
        Task::Turn { prompt, waits_for_input } => open(true).map(|mut chat| {
            let piped = input::piped(waits_for_input || prompt.trim().is_empty(), frontend, &cancel);
            chat.input_with(&prompt, piped, &cancel)
        }),
        Task::Script { name, parameters, resumes } => {
            open(true).map(|mut chat| chat.run_script(&name, &parameters, resumes, &cancel))
        }
        Task::Converse if !is_json && !is_plain && print::is_attended() && full_screen::is_possible() => {
            Ok(full_screen::converse(surroundings, Opening { continues, is_one_turn: false }, &interrupt))
        }
        Task::Converse if !is_json && print::is_attended() => {
            Ok(repl::on_terminal(surroundings, Opening { continues, is_one_turn: false }, &interrupt))
        }
        Task::Telegram => Ok(phone::plain::serve(surroundings, Opening { continues, is_one_turn: true }, &interrupt)),
        Task::Print(bytes) => {
            print::result(&bytes);
            Ok(Status::Done)
        }
        #[cfg(not(feature = "acp"))]
        Task::Acp => {
            let message = "this build cannot serve an editor; build with the default features, or add `--features acp`"
                .to_owned();
            frontend.show(Event::Done { status: Status::BadUsage, message });
            Err(Status::BadUsage)
        }
        #[cfg(feature = "acp")]
        Task::Acp => {
            let setup = kinglet_acp::Setup {
                places: workspace.places.clone(),
                flags: surroundings.flags,
                open_store: store::open,
            };
            kinglet_acp::serve(setup).map(|()| Status::Done).map_err(|why| {
                print::complain(anstyle::AnsiColor::Red, "kinglet", &why);
                Status::NotAchieved
            })
        }
        Task::Converse => open(false).map(|chat| repl::on_pipe(chat, &cancel)),
    };
    Ok(status.unwrap_or_else(|failure| failure))
}
