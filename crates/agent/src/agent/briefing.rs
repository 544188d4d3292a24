//! Gathers code and notes to put before a user's request, so that the model spends fewer steps looking for them.

use kinglet_base::{ProjectPath, estimate_tokens, fingerprint};
use kinglet_index::{Hit, LocateQuery};
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::files::read_text_at;
use kinglet_session::models::Fit;
use kinglet_session::{Env, Thread, secrets};
use kinglet_workspace::{Authority, is_key_file};

use crate::context::TurnContext;
use crate::declarations::ToolSpec;
use crate::entries::{attachment, weight_of};
use crate::mcp::McpTool;
use crate::toolbox::Toolbox;
use crate::{knowledge, map, prompt};

/// The token budget of the system prompt, request and briefing together. A CPU reads this many tokens in about ten
/// seconds. Files that the user attached do not count against it.
const FIRST_REQUEST_TOKENS: usize = 680;
const OVERVIEW_TOKENS: usize = 160;
/// The tokens of the overview's label and fence.
const LABEL_TOKENS: usize = 20;
/// A region is shown only if it has this share of the best region's score.
const MIN_SCORE_SHARE: f32 = 0.5;
const MAX_NAMED_FILES: usize = 50;

/// Returns `attached`, plus the code that `request` names or seems to be about, and a note that declares any further
/// tools that it needs.
pub fn briefing(turn: &mut TurnContext, request: &str, mut attached: Vec<Entry>) -> Vec<Entry> {
    let fit = turn.models.fit(turn.env);
    turn.tools.mcp.list_tools(turn.env, turn.authority);
    let late = late_tools(turn.env, turn.tools, turn.entries(), fit, request);
    if !late.is_empty() {
        attached.push(Entry::note(format!(include_str!("../../prompts/late_tools.txt"), tools = late)));
    }
    if turn.is_read_only() {
        attached.push(Entry::note(include_str!("../../prompts/planning.txt").trim_end()));
    }
    let room = FIRST_REQUEST_TOKENS.saturating_sub(prompt::tokens(turn, &[], fit) + estimate_tokens(request));
    let room = prepend_named_files(turn.env, turn.authority, turn.thread, request, room, &mut attached);
    let located = from_map(turn.env, turn.entries(), request, room, &attached);
    [located, attached].concat()
}

/// Declares, one a line, the tools that `request` calls for and the model has not been told about.
fn late_tools(env: &Env, tools: &Toolbox, entries: &[Entry], fit: Fit, request: &str) -> String {
    let cues = if knowledge::has_sources(env) { format!("{request} knowledge") } else { request.to_owned() };
    let built_in = tools.built_in.late(fit, &cues).into_iter().map(ToolSpec::summary);
    let of_servers = tools.mcp.late(fit, request).into_iter().map(McpTool::summary);
    let is_new = |line: &String| !entries.iter().any(|entry| entry.text.contains(line));
    built_in.chain(of_servers).filter(is_new).collect::<Vec<_>>().join("\n")
}

/// Puts the files that `request` names before `attached`, as far as they fit in `room`. Returns the room that is left.
fn prepend_named_files(
    env: &Env,
    authority: Authority,
    thread: &mut Thread,
    request: &str,
    mut room: usize,
    attached: &mut Vec<Entry>,
) -> usize {
    for path in named_files(env, request) {
        let Ok(text) = read_text_at(env, authority, &path.under(env.workspace.root()), path.as_str()) else {
            continue;
        };
        let entry = attachment(path.as_str(), text.view(), false);
        let tokens = weight_of(&entry);
        let is_new = thread.conversation.entries().iter().chain(attached.iter()).all(|known| known.text != entry.text);
        if is_new && tokens <= room && !secrets::are_in(text.view()) {
            thread.seen.insert(path, fingerprint(text.bytes()));
            attached.insert(0, entry);
            room -= tokens;
        }
    }
    room
}

fn named_files(env: &Env, request: &str) -> Vec<ProjectPath> {
    request
        .split(|c: char| c.is_whitespace() || "`'\",;:()?!".contains(c))
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| word.contains('.'))
        .take(MAX_NAMED_FILES)
        .filter_map(|word| env.workspace.relative(&env.directory.join(word)))
        .filter(|path| !is_key_file(path.as_path()))
        .collect()
}

/// Attaches the code regions that `request` seems to be about, best last. A conversation's first request also gets an
/// overview of the project.
fn from_map(env: &Env, entries: &[Entry], request: &str, room: usize, attached: &[Entry]) -> Vec<Entry> {
    let is_first_request = entries.iter().all(|entry| entry.kind != EntryKind::Prompt);
    map::if_possible(env, |map| {
        let hits = map.locate(
            LocateQuery { text: request, ..LocateQuery::default() },
            env.settings().workspace.max_context_files,
        )?;
        let mut found = Vec::new();
        let mut room = room;
        for Hit { region, .. } in hits.iter().filter(|hit| hit.score >= hits[0].score * MIN_SCORE_SHARE) {
            let code = map::code_of(env, region);
            let label = format!("{}, lines {}-{}", region.path, region.lines.start(), region.lines.end());
            let entry = attachment(&label, &code, false);
            let tokens = weight_of(&entry);
            let is_new = entries.iter().chain(attached).all(|known| !known.text.contains(&code));
            if is_new && tokens <= room && !secrets::are_in(&code) {
                found.insert(0, entry);
                room -= tokens;
            }
        }
        if is_first_request {
            let overview = map.overview(room.min(OVERVIEW_TOKENS).saturating_sub(LABEL_TOKENS))?;
            if overview.lines().count() > 1 {
                found.insert(0, attachment("The project", &overview, false));
            }
        }
        Ok(found)
    })
}
