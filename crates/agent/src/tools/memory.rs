//! Tools that keep facts about the project for later conversations.
//!
//! Invariant: a note outlasts the conversation, so the user must approve any note that text from a file or a web page
//! may have dictated.

use kinglet_base::Error;
use kinglet_index::search_terms;
use kinglet_protocol::Event;
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::memory::{self, Note};
use kinglet_session::{Env, secrets};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, BuiltInTool, ToolContext, ToolError, ToolOutput, advice};
use crate::declarations::{Offered, ToolSpec, parameters_of};

const REMEMBER: &str = "remember";

pub const TOOLS: &[BuiltInTool] = &[
    BuiltInTool {
        spec: ToolSpec {
            name: REMEMBER,
            aliases: &["save_memory"],
            description: "Keep a fact about the project for later conversations",
            parameters: parameters_of::<RememberParameters>,
            offered: Offered::IfRoomOrCued(&["remember", "memorise", "memorize"]),
            ..ToolSpec::BASIC
        },
        run: remember,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "recall",
            description: "Look through those facts",
            parameters: parameters_of::<RecallParameters>,
            offered: Offered::IfRoomOrCued(&["remember", "recall", "memory", "decided"]),
            ..ToolSpec::BASIC
        },
        run: recall,
    },
];

#[derive(Deserialize, JsonSchema)]
struct RememberParameters {
    note: String,
    category: Option<String>,
}

fn remember(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let RememberParameters { note, category } = arguments.read()?;
    let note = Note::new(&note, &category.unwrap_or_default())?;
    let env = &*context.turn.env;
    let authority = context.turn.authority;
    // Fail now if memory is off or unreadable, rather than after asking the user.
    notes(env)?;
    let always_asks =
        context.is_delegated || secrets::are_in(&note.text) || context.turn.entries().iter().any(is_from_outside);
    let permit = env.gate().act_outside(authority.for_model(), false, || {
        env.user.show(Event::Excerpt(note.text.clone()));
        (env.allows_edits(authority) && !always_asks)
            || env.user.agrees("Remember this for later conversations?", false)
    });
    let added = match permit {
        Some(_) => memory::add(env, note),
        None => Err(Error::needed_approval("not remembered; `/memory add` does that")),
    };
    context.unless_refused(added, REMEMBER)
}

/// Whether `entry` may have words in it that neither the user nor Kinglet wrote.
fn is_from_outside(entry: &Entry) -> bool {
    match entry.kind {
        EntryKind::Attachment => !entry.is_note(),
        EntryKind::Result => !entry.label.starts_with(REMEMBER),
        EntryKind::Summary => true,
        EntryKind::Prompt | EntryKind::Reply | EntryKind::Format => false,
    }
}

#[derive(Deserialize, JsonSchema)]
struct RecallParameters {
    query: Option<String>,
}

fn recall(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let RecallParameters { query } = arguments.read()?;
    let terms = search_terms(&query.unwrap_or_default());
    let is_wanted = |line: &String| terms.is_empty() || terms.iter().any(|term| line.to_lowercase().contains(term));
    let lines: String = notes(context.turn.env)?.iter().rev().map(Note::line).filter(is_wanted).collect();
    Ok(if lines.is_empty() { "No note is about that.".to_owned() } else { lines })
}

fn notes(env: &Env) -> Result<Vec<Note>, ToolError> {
    if env.settings().memory.enabled { Ok(memory::all(env)?) } else { advice("the user has turned memory off") }
}
