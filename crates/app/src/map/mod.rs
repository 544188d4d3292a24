//! `/map` and `kinglet map`: the questions that a user can ask of the project map.

mod charts;
mod forms;
mod keywords;
mod queries;
mod shown;
mod stored;
mod trace;

pub use forms::{ACTIONS, FORMS};
pub use shown::Shown;

use kinglet_base::Result;
use kinglet_session::Env;
use kinglet_workspace::Authority;

/// Runs the action that the first of `words` names.
pub fn run(env: &Env, authority: Authority, words: &[&str]) -> Result<Shown> {
    // 1bcoder's scripts pass `-y` to skip a question that Kinglet does not ask.
    let words: Vec<&str> = words.iter().copied().filter(|word| !word.eq_ignore_ascii_case("-y")).collect();
    let Some((action, rest)) = words.split_first() else { return Err(forms::usage("")) };
    let action = action.to_lowercase();
    match (action.as_str(), rest) {
        ("locate", [_, ..]) => queries::locate(env, &rest.join(" ")),
        ("suspects", _) => queries::suspects(env, authority, rest),
        ("symbol", [name]) => queries::symbol(env, name),
        ("overview", [] | [_]) => queries::overview(env, rest.first().copied()),
        ("find", _) => charts::find(env, authority, rest),
        ("trace", [_, ..]) => trace::run(env, rest),
        ("index", [] | [_] | [_, _]) => charts::index(env, rest).map(Shown::saying),
        ("diff", []) => charts::diff(env),
        ("idiff", [] | [_] | [_, _]) => charts::index_and_diff(env, rest),
        ("keyword", ["index"]) => keywords::index(env).map(Shown::saying),
        ("keyword", ["extract", text @ ..]) if !text.is_empty() => keywords::extract(env, authority, text),
        _ => Err(forms::usage(&action)),
    }
}
