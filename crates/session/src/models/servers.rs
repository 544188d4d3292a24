//! Finds model servers, asks what they can run, and starts LM Studio's if it is down.

use kinglet_base::{Error, Result, quote};
use kinglet_model::server::{self, ListedModel, ServerConfig};
use kinglet_model::{Address, Api, Host, Locality, ModelError, ServerError};
use std::path::PathBuf;
use std::time::Duration;

use crate::env::Env;

/// The timeout for probing a server during discovery.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(2);
const LM_STUDIO_START_TIMEOUT: Duration = Duration::from_secs(60);

/// Returns the servers that answer on their usual ports, with their models. They are probed in parallel.
pub fn discover(env: &Env) -> Vec<(Host, Vec<ListedModel>)> {
    let settings = env.settings();
    let cancel = &env.user.cancel;
    std::thread::scope(|scope| {
        let mut probes = Vec::new();
        for host in settings.usual_servers().into_iter().filter(|host| host.reach() < Locality::Hosted) {
            let Host::Server(address) = &host else { continue };
            let access = ServerConfig { silence: DISCOVERY_TIMEOUT, ..settings.access(address) };
            probes.push(scope.spawn(move || Some((host, server::list(&access, cancel).ok()?))));
        }
        probes.into_iter().filter_map(|probe| probe.join().ok()?).collect()
    })
}

/// Lists the models that `host` can run now.
pub fn offers(env: &Env, host: &Host) -> Result<Vec<ListedModel>> {
    let Host::Server(address) = host else {
        let installed = env.require_store()?.list().into_iter().filter(|listing| listing.installed && !listing.embeds);
        return Ok(installed.map(|listing| ListedModel { name: listing.name, ..ListedModel::default() }).collect());
    };
    require_key(env, host)?;
    let list = || server::list(&env.settings().access(address), &env.user.cancel);
    Ok(starting_lm_studio(env, address, list)?)
}

/// Lists the names of a server's models that take images, or that may.
pub fn seeing_models(env: &Env, address: &Address) -> Result<Vec<String>> {
    Ok(server::list_vision_models(&env.settings().access(address), &env.user.cancel)?)
}

pub(super) fn require_key(env: &Env, host: &Host) -> Result<()> {
    if host.api() == Some(Api::Gemini) && !env.settings().keys.has_gemini() {
        return Err(Error::bad_usage("Gemini needs a key; set GEMINI_API_KEY, or `/config set keys.gemini KEY`"));
    }
    Ok(())
}

/// Calls `ask`. If that finds nothing listening where LM Studio belongs, it starts LM Studio and asks again.
pub(super) fn starting_lm_studio<T>(
    env: &Env,
    address: &Address,
    ask: impl Fn() -> Result<T, ModelError>,
) -> Result<T, ModelError> {
    match ask() {
        Err(error @ ModelError::Server { fault: ServerError::Unreachable(_), .. })
            if is_lm_studios_place(env, address) =>
        {
            let program = find_lms(env).ok_or(error)?;
            let line = format!("{} server start --port {}", quote(&program.to_string_lossy()), address.port());
            env.user.waiting("Starting LM Studio's server");
            let shell = env.workspace.shell(env.workspace.root(), env.server_permit.clone());
            let launched = shell.launch(&line, LM_STUDIO_START_TIMEOUT, &env.user.cancel);
            launched.map_err(|error| ModelError::Unavailable(error.to_string()))?;
            ask()
        }
        answer => answer,
    }
}

fn is_lm_studios_place(env: &Env, address: &Address) -> bool {
    let Some(Host::Server(usual)) = &env.settings().servers.lmstudio else { return false };
    usual.port() == address.port() && Host::Server(address.clone()).reach() == Locality::ThisMachine
}

/// Finds `lms`, LM Studio's command. Relative folders in `PATH` are skipped, since they could lead to a program in the
/// project.
fn find_lms(env: &Env) -> Option<PathBuf> {
    let name = format!("lms{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain([env.workspace.places.home.join(".lmstudio/bin")]);
    folders.map(|folder| folder.join(&name)).find(|program| program.is_absolute() && program.is_file())
}
