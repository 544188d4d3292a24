//! The first step of every run: reading the settings, and telling the user if that fails.

use kinglet_base::{Cancel, Error, Result, Status};
use kinglet_protocol::Event;
use kinglet_session::{Env, Setup, Strictness, config};
use kinglet_workspace::Authority;

/// Says which settings files a run reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SettingsToRead {
    /// Only the user's own are read, so nobody is asked whether to trust the project.
    OwnOnly,
    /// The project's are read after the user's own.
    OwnAndProject,
}

/// Reads the settings and builds the [`Env`] for a run. An error is shown to the user here, so only its status is
/// returned.
pub fn start<'a>(
    setup: &Setup<'a>,
    authority: Authority,
    strictness: Strictness,
    settings: SettingsToRead,
    cancel: &Cancel,
) -> Result<Env<'a>, Status> {
    read_settings(setup, authority, strictness, settings, cancel).map_err(|Error { status, message, .. }| {
        setup.frontend.show(Event::Done { status, message });
        status
    })
}

fn read_settings<'a>(
    setup: &Setup<'a>,
    authority: Authority,
    strictness: Strictness,
    settings: SettingsToRead,
    cancel: &Cancel,
) -> Result<Env<'a>> {
    let mut env = Env::start(setup, authority, strictness, cancel)?;
    if settings == SettingsToRead::OwnAndProject {
        config::read_project_settings(&mut env, setup.flags.trust)?;
        config::read_legacy_settings(&mut env)?;
    }
    Ok(env)
}
