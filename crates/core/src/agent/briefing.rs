//! What goes before a request, to save the model its first steps.

use kinglet_index::{Clues, Hit};
use kinglet_model::estimate_tokens;
use kinglet_workspace::{ProjectPath, fingerprint};

use crate::chat::compact::weight;
use crate::chat::secrets::{self, is_key_file};
use crate::chat::{Chat, attach};
use crate::conversation::{Entry, Kind};
use crate::mcp::Borrowed;
use crate::{knowledge, map, tools};

/// A CPU reads this many tokens in about ten seconds. Nothing that the user did not attach takes a first request past it.
const FIRST_REQUEST: usize = 680;
const OVERVIEW_TOKENS: usize = 160;
const LABEL_TOKENS: usize = 20;
/// Of the best region's score.
const LEAST_SHARE: f32 = 0.5;

/// `attached`, with the code that `request` names or is about, and the tools that it calls for.
pub fn briefing(chat: &mut Chat, request: &str, mut attached: Vec<Entry>) -> Vec<Entry> {
    let fit = chat.providers.fit(&chat.session);
    chat.mcp.list_tools(&chat.session);
    let is_known = |text: &str| chat.conversation.entries().iter().any(|entry| entry.text.contains(text));
    let has_sources = knowledge::file(&chat.session).exists()
        && knowledge::open(&chat.session).is_ok_and(|base| base.sources().is_ok_and(|sources| !sources.is_empty()));
    let cues = if has_sources { format!("{request} knowledge") } else { request.to_owned() };
    let own = tools::late(fit, &cues).map(|tool| tools::signatures([tool].into_iter()));
    let borrowed = chat.mcp.late(fit, request).into_iter().map(Borrowed::summary);
    let late = Vec::from_iter(own.chain(borrowed).filter(|line| !is_known(line))).join("\n");
    let notes = [
        (!late.is_empty()).then(|| format!(include_str!("../../prompts/late_tools.txt"), tools = late)),
        chat.session.gate.read_only.then(|| include_str!("../../prompts/planning.txt").trim_end().to_owned()),
    ];
    attached.extend(notes.into_iter().flatten().map(Entry::note));
    let mut room = FIRST_REQUEST.saturating_sub(chat.tokens(&[], fit) + estimate_tokens(request));
    for path in named_files(chat, request) {
        let Ok(text) = attach::read_text_at(&chat.session, &path.under(chat.session.workspace.root()), path.as_str())
        else {
            continue;
        };
        let entry = attach::entry(path.as_str(), text.view(), false);
        let is_new = chat.conversation.entries().iter().chain(&attached).all(|known| known.text != entry.text);
        if let Some(left) =
            room.checked_sub(weight(std::slice::from_ref(&entry))).filter(|_| is_new && !secrets::are_in(text.view()))
        {
            chat.seen.insert(path, fingerprint(text.bytes()));
            attached.insert(0, entry);
            room = left;
        }
    }
    let located = from_map(chat, request, room, &attached);
    [located, attached].concat()
}

/// The regions that `request` seems to be about and, at a conversation's start, an overview, in `room` tokens.
fn from_map(chat: &Chat, request: &str, room: usize, attached: &[Entry]) -> Vec<Entry> {
    let (session, entries) = (&chat.session, chat.conversation.entries());
    let is_first = entries.iter().all(|entry| entry.kind != Kind::Prompt);
    map::if_possible(session, |map| {
        let hits =
            map.locate(Clues { text: request, ..Clues::default() }, session.settings.workspace.max_context_files)?;
        let (mut found, mut room) = (Vec::new(), room);
        for Hit { region, .. } in hits.iter().filter(|hit| hit.score >= hits[0].score * LEAST_SHARE) {
            let code = map::code_of(session, region);
            let entry = attach::entry(
                &format!("{}, lines {}-{}", region.path, region.lines.start(), region.lines.end()),
                &code,
                false,
            );
            let is_new = entries.iter().chain(attached).all(|known| !known.text.contains(&code));
            if let Some(left) =
                room.checked_sub(weight(std::slice::from_ref(&entry))).filter(|_| is_new && !secrets::are_in(&code))
            {
                found.insert(0, entry);
                room = left;
            }
        }
        let overview = if is_first {
            map.overview(room.min(OVERVIEW_TOKENS).saturating_sub(LABEL_TOKENS))?
        } else {
            String::new()
        };
        if overview.lines().count() > 1 {
            found.insert(0, attach::entry("The project", &overview, false));
        }
        Ok(found)
    })
}

fn named_files(chat: &Chat, request: &str) -> Vec<ProjectPath> {
    let words =
        request.split(|c: char| c.is_whitespace() || "`'\",;:()?!".contains(c)).map(|word| word.trim_end_matches('.'));
    let paths = words
        .filter(|word| word.contains('.'))
        .take(50)
        .filter_map(|word| chat.session.workspace.relative(&chat.session.directory.join(word)));
    paths.filter(|path| !is_key_file(path.as_path())).collect()
}
