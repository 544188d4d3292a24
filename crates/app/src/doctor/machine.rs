//! What this machine offers, apart from any model.

use kinglet_base::wording::{count, size};
use kinglet_session::Env;
use kinglet_session::models::discover;
use kinglet_workspace::platform::{Sandbox, free_memory, processor};

use super::report;

/// Reports on the build, the processor, the memory, the sandbox and the servers that are running.
pub fn report_machine(env: &Env) {
    let engine = if env.has_engine() { "with" } else { "without" };
    report(env, "kinglet", format!("{}, {engine} the embedded engine", env!("CARGO_PKG_VERSION")));
    report(env, "settings", env.own_settings_file().display());
    report(env, "cpu", processor());
    report(env, "memory", format!("{} free", size(free_memory())));
    report(env, "sandbox", describe_sandbox(env));
    report(env, "servers", describe_servers(env));
}

fn describe_sandbox(env: &Env) -> String {
    let gate = env.gate();
    match Sandbox::available().next() {
        _ if gate.unconfined => "turned off, so tests run with all your rights".to_owned(),
        None => "none works here, so `fix` asks before it runs tests; on Linux, install bubblewrap".to_owned(),
        Some(_) if gate.network => "confines writes; the network is allowed".to_owned(),
        Some(sandbox) => {
            let sockets = if sandbox.hides_local_services() { "and" } else { "but not all" };
            format!("{sandbox:?} confines writes, and hides the network {sockets} local services")
        }
    }
}

fn describe_servers(env: &Env) -> String {
    let servers: Vec<String> = discover(env)
        .into_iter()
        .map(|(host, offers)| format!("{host} with {}", count(offers.len(), "model")))
        .collect();
    if servers.is_empty() { "none on the usual ports".to_owned() } else { servers.join("; ") }
}
