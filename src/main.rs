//! The command line: parses arguments, and wires core to the engine and a front end.

mod arguments;
mod print;
mod store;
mod watchdog;

use clap::Parser;
use kinglet_core::{Command, Event, Frontend, Status};
use kinglet_model::Cancel;
use kinglet_workspace::{Places, Workspace, WorkspaceError};
use std::path::Path;
use std::process::ExitCode;

use arguments::Arguments;
use print::Printer;
use watchdog::Watchdog;

fn main() -> ExitCode {
    match std::env::args_os().nth(1).as_ref().and_then(|first| first.to_str()) {
        #[cfg(feature = "engine")]
        Some(kinglet_engine::WORKER_ARGUMENT) => return kinglet_engine::serve(),
        Some(watchdog::ARGUMENT) => return watchdog::serve(),
        _ => {}
    }
    let arguments = Arguments::parse();
    let cancel = Cancel::new();
    let interrupt = cancel.clone();
    // Without a handler Ctrl+C kills Kinglet outright, which its files and children also survive.
    let _ = ctrlc::set_handler(move || interrupt.cancel());
    let printer = Printer::new(cancel.clone());
    let status = run(arguments, &printer, &cancel).unwrap_or_else(|error| {
        printer.show(Event::Done { status: Status::BadUsage, message: error.to_string() });
        Status::BadUsage
    });
    ExitCode::from(status as u8)
}

fn run(arguments: Arguments, printer: &Printer, cancel: &Cancel) -> Result<Status, WorkspaceError> {
    let mut places = Places::from_environment()?;
    let store = store::open(&mut places);
    let workspace = match &arguments.workspace {
        Some(folder) => Workspace::open(folder, places)?,
        None => Workspace::enclosing(Path::new("."), places)?,
    };
    let here = std::env::current_dir().ok().filter(|here| workspace.relative(here).is_some());
    let (command, flags) = arguments.resolve(here.unwrap_or_else(|| workspace.root().to_owned()));
    let edits_as_it_goes = matches!(&command, Command::Fix(request) if request.in_place);
    let _watchdog = edits_as_it_goes.then(|| Watchdog::start(&workspace)).transpose()?;
    Ok(kinglet_core::run(command, flags, &workspace, store.as_deref(), printer, cancel))
}
