//! `kinglet fix --watch`: looks for a fix after each save.
//!
//! Invariant: it gives way to the user. It runs at low priority, drops its work when they save again, and between saves
//! holds nothing that another Kinglet would have to wait for.

use kinglet_base::{Cancel, ProjectPath, Result};
use kinglet_model::routing::Purpose;
use kinglet_session::models::SideModel;
use kinglet_session::{Env, Models};
use kinglet_workspace::{Authority, Workspace, platform};
use std::time::{Duration, Instant, SystemTime};

use super::FixRequest;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// In a large project, the pause is this many times as long as a look at the files takes.
const PAUSE_FACTOR: u32 = 10;

/// The size and the time of each of the project's files, which a save changes.
type Stamps = Vec<(ProjectPath, Option<(u64, SystemTime)>)>;

/// Runs `request` now and after each save, until the user interrupts.
pub fn watch(env: &mut Env, authority: Authority, models: &mut Models, request: &FixRequest) -> Result<String> {
    platform::lower_priority();
    if !request.no_model {
        env.user.waiting("Loading the model");
        SideModel::open(env, models, Purpose::Side)?;
    }
    let interrupt = env.user.cancel.clone();
    while !interrupt.is_cancelled() {
        // The thread needs a workspace of its own.
        let watched = Workspace::open(env.workspace.root(), env.workspace.places.clone())?;
        let before = stamps(&watched);
        let saved = interrupt.child_token();
        env.user.cancel = saved.clone();
        let watcher = std::thread::spawn(move || cancel_on_save(&watched, before, &saved));
        match super::run(env, authority, models, request) {
            Ok(message) => env.user.note(message),
            Err(_) if env.user.cancel.is_cancelled() => {}
            Err(error) if error.status == kinglet_base::Status::BadUsage => return Err(error),
            Err(error) => env.user.warn(error.message),
        }
        if !env.user.cancel.is_cancelled() {
            env.user.note("Watching for a save; Ctrl+C stops.");
        }
        let _ = watcher.join();
    }
    env.user.cancel = interrupt;
    Ok(String::new())
}

/// Cancels `saved` once the files differ from `before` and have stopped changing, since one save may write several.
fn cancel_on_save(workspace: &Workspace, before: Stamps, saved: &Cancel) {
    let mut last = before.clone();
    let mut pause = POLL_INTERVAL;
    while !saved.is_cancelled() {
        std::thread::sleep(pause);
        let started = Instant::now();
        let now = stamps(workspace);
        pause = POLL_INTERVAL.max(started.elapsed() * PAUSE_FACTOR);
        if now != before && now == last {
            saved.cancel();
        }
        last = now;
    }
}

fn stamps(workspace: &Workspace) -> Stamps {
    let stamp = |path: &ProjectPath| {
        let metadata = path.under(workspace.root()).metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    };
    let mut files = workspace.files().unwrap_or_default();
    // Editors keep swap and lock files beside the one that is being edited.
    files.retain(|path| !lazy_regex::regex_is_match!(r"\.sw[a-p]$|~$|^\.?#", path.file_name()));
    files.into_iter().map(|path| (path.clone(), stamp(&path))).collect()
}
