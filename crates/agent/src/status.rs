//! What a front end shows about the conversation at all times.
//!
//! Invariant: the status is computed from information already at hand, without contacting a server.

use kinglet_model::ModelInfo;
use kinglet_protocol::{Event, PLANNING, StatusSnapshot};
use kinglet_session::settings::{Mode, Permission};
use kinglet_session::{Env, Handling, Models, Thread};
use kinglet_workspace::Authority;

use crate::context::TurnContext;
use crate::phone::Phone;
use crate::prompt::PromptBuilder;
use crate::toolbox::Toolbox;

/// Describes the model, how full its window is, the mode and the task list.
pub fn snapshot(
    env: &Env,
    authority: Authority,
    handling: Handling,
    models: &Models,
    thread: &Thread,
    tools: &Toolbox,
) -> StatusSnapshot {
    let mode = models.mode(env, authority, handling);
    let (model, fill) = match models.current() {
        Some((_, Some(info))) => {
            let builder = PromptBuilder { env, mode, thread, tools };
            let (_, tokens) = builder.request(thread.conversation.entries(), models.known_fit(env));
            (describe_model(info), Some((tokens, info.window)))
        }
        Some((route, None)) => (route.model.clone(), None),
        None => ("no model yet; /model or /host chooses one".to_owned(), None),
    };
    StatusSnapshot {
        model,
        fill,
        tokens_per_second: models.tokens_per_second(),
        badges: badges(env, authority, mode, fill.is_some()),
        todos: thread.conversation.todos().to_vec(),
        mode: if env.is_read_only(authority) { PLANNING.to_owned() } else { env.shown("mode") },
        uses_phone: Phone::of(env).is_some(),
    }
}

/// Takes the snapshot of a turn in progress.
pub fn of(turn: &TurnContext) -> StatusSnapshot {
    snapshot(turn.env, turn.authority, turn.handling, turn.models, turn.thread, turn.tools)
}

/// Sends the snapshot of a turn in progress to the front end.
pub fn show(turn: &TurnContext) {
    turn.env.user.show(Event::Status(of(turn)));
}

fn badges(env: &Env, authority: Authority, mode: Mode, is_connected: bool) -> Vec<&'static str> {
    let settings = env.settings();
    let is_read_only = env.is_read_only(authority);
    let mode = match mode {
        Mode::Agent => "agent",
        Mode::Guided => "guided",
        Mode::Chat | Mode::Auto => "chat",
    };
    let badges = [
        (is_connected || settings.mode != Mode::Auto, mode),
        (is_read_only, "PLAN"),
        (env.is_discussing, "DEV"),
        (settings.search.grounding, "WEB"),
        (env.allows_edits(authority) && !is_read_only, "auto-edit"),
        (settings.shell.confirmation == Permission::Allow, "auto-run"),
    ];
    badges.into_iter().filter_map(|(holds, badge)| holds.then_some(badge)).collect()
}

/// Names a model with its size, quantisation and the window in use, as in `qwen [1.1G Q4_K_M 32K]`.
pub fn describe_model(info: &ModelInfo) -> String {
    let facts = [info.file_bytes.map(short_size), info.quantisation.clone(), Some(short_window(info.window))];
    let known: Vec<_> = facts.into_iter().flatten().collect();
    format!("{} [{}]", info.name, known.join(" "))
}

fn short_size(bytes: u64) -> String {
    if bytes >= 1_000_000_000 { format!("{:.1}G", bytes as f64 / 1e9) } else { format!("{}M", bytes / 1_000_000) }
}

fn short_window(tokens: usize) -> String {
    let thousands = if tokens.is_multiple_of(1024) { tokens / 1024 } else { tokens.div_ceil(1000) };
    format!("{thousands}K")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_windows_read_as_their_makers_write_them() {
        assert_eq!([145_000_000, 1_120_000_000].map(short_size), ["145M", "1.1G"]);
        assert_eq!([32_768, 200_000, 1500].map(short_window), ["32K", "200K", "2K"]);
    }
}
