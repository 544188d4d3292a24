//! The commands that need no conversation, such as `kinglet fix` and `kinglet undo`.
#![allow(clippy::disallowed_methods, reason = "this is where the user's input enters Kinglet")]

use kinglet_agent::{FixRequest, fix};
use kinglet_base::{Cancel, Result, Status};
use kinglet_session::{Env, Models, Setup, Strictness, models, undo};
use kinglet_workspace::{Authority, Direction};

use crate::startup::{self, SettingsToRead};
use crate::{commands, doctor, import, map};

const INTERRUPTED: &str = "Interrupted. Your files are as they were.";

/// A command that runs once and needs no conversation.
#[derive(Debug)]
pub enum StandaloneCommand {
    /// Searches for a change that makes failing tests pass, or clears what checkers report.
    Fix(FixRequest),
    /// Asks the project map a question, given as the words that `/map` takes.
    Map(Vec<String>),
    /// Takes back Kinglet's last change to the project.
    Undo,
    /// Lists the models that the embedded engine can run.
    ListModels,
    /// Downloads the named model, or else the one that suits this machine.
    PullModel(Option<String>),
    /// Deletes the named model from the disk.
    RemoveModel(String),
    /// Reports on the machine, and tries the model.
    Doctor,
    /// Lists every setting with its value and its source.
    ShowSettings,
    /// Creates the project's settings file.
    Init,
    /// Imports the data of 1bcoder, aicoder and verysmolcode, the tools that Kinglet replaces.
    Import,
}

impl StandaloneCommand {
    /// Says whether damaged settings stop the command. Commands that help the user recover, or that use no setting,
    /// only warn.
    fn strictness(&self) -> Strictness {
        match self {
            Self::Undo | Self::RemoveModel(_) | Self::Init | Self::Import | Self::Doctor => Strictness::Warns,
            Self::Fix(_) | Self::Map(_) | Self::ListModels | Self::PullModel(_) | Self::ShowSettings => {
                Strictness::Stops
            }
        }
    }

    fn settings_to_read(&self) -> SettingsToRead {
        match self {
            Self::Undo | Self::RemoveModel(_) | Self::Init | Self::Import => SettingsToRead::OwnOnly,
            Self::Fix(_) | Self::Map(_) | Self::ListModels | Self::PullModel(_) | Self::ShowSettings | Self::Doctor => {
                SettingsToRead::OwnAndProject
            }
        }
    }

    fn run(self, env: &mut Env, authority: Authority, setup: &Setup) -> Result<String> {
        match self {
            Self::Fix(request) if request.watch => fix::watch(env, authority, &mut Models::default(), &request),
            Self::Fix(request) => fix::run(env, authority, &mut Models::default(), &request),
            Self::Map(words) => {
                let words: Vec<&str> = words.iter().map(String::as_str).collect();
                Ok(map::run(env, authority, &words)?.message)
            }
            Self::Undo => undo::run(env, authority, Direction::Undo),
            Self::ListModels => models::list(env),
            Self::PullModel(name) => models::pull(env, name.as_deref()),
            Self::RemoveModel(name) => models::remove(env, &name),
            Self::Doctor => doctor::run(env, &mut Models::default()),
            Self::ShowSettings => commands::show_all_settings(env),
            Self::Init => commands::create_project_settings(env, authority),
            Self::Import => import::run(env, authority, setup),
        }
    }
}

/// Runs `command` to its end, which is always a [`kinglet_protocol::Event::Done`].
pub fn run_standalone(command: StandaloneCommand, setup: &Setup, cancel: &Cancel) -> Status {
    let authority = Authority::of_user();
    let mut env = match startup::start(setup, authority, command.strictness(), command.settings_to_read(), cancel) {
        Ok(env) => env,
        Err(status) => return status,
    };
    let result = command.run(&mut env, authority, setup);
    env.user.done(result, INTERRUPTED)
}
