//! Everything that Kinglet can be asked to do, whichever front end asks.
//!
//! Invariant: nothing here prints or reads a terminal. It sends [`Event`]s and [`Ask`]s to a
//! [`Frontend`], which shows them and decides nothing.

mod agent;
mod automation;
mod chat;
mod commands;
mod conversation;
mod doctor;
mod editing;
mod fix;
mod git;
mod guided;
mod import;
mod jobs;
mod knowledge;
mod map;
mod masks;
mod mcp;
mod models;
mod parsers;
mod phone;
mod protocol;
mod providers;
mod review;
mod session;
mod settings;
mod stop;
mod tools;
mod trust;
mod undo;
mod unsaved;
mod user;
mod verify;
mod wording;

pub use chat::{Chat, LARGEST_INPUT, MODES, Opening};
pub use commands::{Listed, complete, listed, meaning};
pub use conversation::{Todo, TodoState};
pub use fix::FixRequest;
pub use kinglet_knowledge::documents::{ARGUMENT as READER_ARGUMENT, serve as serve_reader};
pub use kinglet_mcp::Definition as McpServer;
pub use map::FORMS as MAP_FORMS;
pub use parsers::parse_every_way;
pub use phone::Phone;
pub use protocol::{Answer, Ask, Event, Frontend, Material, Progress, Said, Sender, Standing, Status};
pub use session::Surroundings;
pub use settings::Flags;
pub use wording::{fenced, table_as_text};

use kinglet_model::Cancel;

use providers::Providers;
use session::{Session, Strictness};
use stop::Stop;

/// Started with this, the binary turns Markdown on standard input into a page.
pub const PAGE_ARGUMENT: &str = "--render-page";

/// What needs no conversation.
#[derive(Debug)]
pub enum Command {
    Fix(FixRequest),
    Map(Vec<String>),
    Undo,
    ListModels,
    PullModel(Option<String>),
    RemoveModel(String),
    Doctor,
    ShowSettings,
    Init,
    Import,
}

/// Runs `command` to its end, which is always an [`Event::Done`].
pub fn run(command: Command, surroundings: &Surroundings, cancel: &Cancel) -> Status {
    let (strictness, reads_project) = match command {
        Command::Undo | Command::RemoveModel(_) | Command::Init | Command::Import => (Strictness::Warns, false),
        Command::Doctor => (Strictness::Warns, true),
        _ => (Strictness::Stops, true),
    };
    let mut session = match start(surroundings, strictness, reads_project, cancel) {
        Ok(session) => session,
        Err(status) => return status,
    };
    let result = match command {
        Command::Fix(request) => fix::run(&session, &mut Providers::default(), &request),
        Command::Map(words) => {
            map::run(&session, &Vec::from_iter(words.iter().map(String::as_str))).map(|shown| shown.message)
        }
        Command::Undo => undo::run(&session, kinglet_workspace::Direction::Undo),
        Command::ListModels => models::list(&session),
        Command::PullModel(name) => models::pull(&session, name.as_deref()),
        Command::RemoveModel(name) => models::remove(&session, &name),
        Command::Doctor => doctor::run(&session, &mut Providers::default()),
        Command::ShowSettings => commands::show_settings(&session, "all"),
        Command::Import => import::run(&mut session, surroundings),
        Command::Init => commands::create_project_settings(&session),
    };
    session.user.done(result, "Interrupted. Your files are as they were.")
}

/// A failure has been shown.
fn start<'a>(
    surroundings: &Surroundings<'a>,
    strictness: Strictness,
    reads_project: bool,
    cancel: &Cancel,
) -> Result<Session<'a>, Status> {
    let start = || {
        let mut session = Session::start(surroundings, strictness, cancel)?;
        if reads_project {
            session.read_project_settings(surroundings.flags.trust)?;
            session.read_legacy_settings()?;
        }
        Ok(session)
    };
    start().map_err(|Stop { status, message }| {
        surroundings.frontend.show(Event::Done { status, message });
        status
    })
}
