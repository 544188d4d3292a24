//! What goes before a request, to save the model its first steps.

use kinglet_model::estimate_tokens;
use kinglet_workspace::{ProjectPath, fingerprint};

use crate::chat::compact::weight;
use crate::chat::secrets::{self, is_key_file};
use crate::chat::{Chat, attach};
use crate::conversation::{Entry, Kind};
use crate::tools;

/// A CPU reads this many tokens in about ten seconds. Nothing that the user did not attach takes a first request past it.
const FIRST_REQUEST: usize = 680;

/// `attached`, with the small files that `request` names and the tools that it calls for.
pub fn briefing(chat: &mut Chat, request: &str, mut attached: Vec<Entry>) -> Vec<Entry> {
    let fit = chat.providers.fit(&chat.session);
    let is_known = |text: &str| chat.conversation.entries().iter().any(|entry| entry.text.contains(text));
    let late = tools::signatures(tools::late(fit, request).filter(|tool| !is_known(&tool.signature())));
    let notes = [
        (!late.is_empty()).then(|| format!(include_str!("../../prompts/late_tools.txt"), tools = late)),
        chat.session.gate.read_only.then(|| include_str!("../../prompts/planning.txt").trim_end().to_owned()),
    ];
    attached.extend(
        notes
            .into_iter()
            .flatten()
            .map(|text| Entry { label: "a note".to_owned(), ..Entry::new(Kind::Attachment, text) }),
    );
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
    attached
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
