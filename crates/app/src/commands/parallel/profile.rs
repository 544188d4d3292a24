//! `/parallel profile`, which keeps sets of workers under names.

use std::iter;

use kinglet_automation::variables;
use kinglet_base::wording::count;
use kinglet_base::{Error, Result};
use kinglet_session::profiles::{self, MAX_WORKERS, Worker};
use kinglet_session::words::{first_word, is_name};
use kinglet_session::{Env, Models, User, library};
use kinglet_workspace::Authority;

use crate::commands::table::usage;

/// Does `action`, which is `list`, `show`, `add` or `create`.
pub fn run(env: &Env, authority: Authority, models: &mut Models, action: &str, arguments: &str) -> Result<String> {
    let (name, written) = first_word(arguments);
    match action {
        "list" => {
            let profiles = profiles::all(env)?.into_iter();
            let rows = profiles.map(|profile| [profile.name, profile.text, profile.file.to_string()]);
            env.user.table(["PROFILE", "WORKERS", "FROM"], rows);
            Ok(String::new())
        }
        _ if !is_name(name) => Err(usage("parallel")),
        "show" => {
            env.user.output(profiles::find(env, name)?.text);
            Ok(String::new())
        }
        "add" => {
            let file = written.split_whitespace().last().unwrap_or("ctx");
            save(env, authority, name, &with_model_in_use(env, models, name, file)?)
        }
        _ if written.is_empty() => save(env, authority, name, &ask_for_workers(&env.user)),
        _ => save(env, authority, name, &split_workers(written)),
    }
}

fn split_workers(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

/// Returns the workers of the profile `name`, plus a new worker for the model in use, whose reply goes to `file`.
fn with_model_in_use(env: &Env, models: &mut Models, name: &str, file: &str) -> Result<Vec<String>> {
    let route = &models.routes(env)?[0];
    let profile = profiles::find(env, name)?;
    profile.file.require_trust(env)?;
    let mut workers = split_workers(&profile.text);
    workers.push(format!("{}|{}|{file}", route.host, route.model));
    Ok(workers)
}

fn ask_for_workers(user: &User) -> Vec<String> {
    let question = "HOST|MODEL|FILE of a worker, or nothing to finish:";
    iter::from_fn(|| variables::ask(user, question, || usage("parallel")).ok()).take(MAX_WORKERS).collect()
}

fn save(env: &Env, authority: Authority, name: &str, workers: &[String]) -> Result<String> {
    if workers.is_empty() {
        return Err(usage("parallel"));
    }
    for worker in workers {
        Worker::parse(worker).map_err(Error::bad_usage)?;
    }
    let file = library::in_project(env, profiles::FILE)?;
    let line = format!("{name}: {}", workers.join(" "));
    file.put_line(env, authority, &line, |old| profiles::name_in(old).eq_ignore_ascii_case(name))?;
    Ok(format!("Saved {name}, with {}, in {file}.", count(workers.len(), "worker")))
}
