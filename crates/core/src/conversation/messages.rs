//! Entries as messages that every server accepts, whatever was cut off, compacted or forgotten.
//!
//! Invariant: the user speaks first, roles alternate, each native call has its result straight
//! after it, and any other result is plain text.

use kinglet_model::{Message, Role, ToolCall};

use super::{Entry, Kind};

const NO_RESULT: &str = "This call did not finish, or its result was forgotten.";

/// With its calls, or the marks of a result, written out.
pub fn as_text(entry: &Entry) -> String {
    let written = |call: &ToolCall| {
        format!("\n<tool_call>{{\"name\": {:?}, \"arguments\": {}}}</tool_call>", call.name, call.arguments)
    };
    match entry.kind {
        Kind::Result => format!("<tool_response>\n{}:\n{}\n</tool_response>", entry.label, entry.text.trim_end()),
        _ if entry.calls.is_empty() => entry.text.clone(),
        _ => format!("{}{}", entry.text, String::from_iter(entry.calls.iter().map(written))).trim_start().to_owned(),
    }
}

/// Without `takes_tools`, all calls are text.
pub fn messages(system: &str, entries: &[Entry], takes_tools: bool) -> Vec<Message> {
    let mut messages = vec![Message::new(Role::System, system)];
    let mut entries = entries.iter().skip_while(|entry| entry.kind == Kind::Reply).peekable();
    while let Some(entry) = entries.next() {
        let role = if entry.kind == Kind::Reply { Role::Assistant } else { Role::User };
        let is_native = takes_tools && role == Role::Assistant && !entry.calls.is_empty();
        let calls = if is_native { entry.calls.clone() } else { Vec::new() };
        let text = if is_native { entry.text.clone() } else { as_text(entry) };
        if role == Role::User && messages.last().is_some_and(|last| last.role == Role::Tool) {
            messages.push(Message::new(Role::Assistant, "Noted."));
        }
        let message = match messages.pop_if(|last| last.role == role) {
            Some(last) => Message { images: last.images, ..Message::new(role, format!("{}\n\n{text}", last.content)) },
            None => {
                Message { signed: entry.signed.clone().filter(|_| calls == entry.calls), ..Message::new(role, text) }
            }
        };
        let images = [&message.images[..], &entry.images].concat();
        messages.push(Message { calls: calls.clone(), images, ..message });
        for call in calls {
            let result =
                entries.next_if(|next| next.kind == Kind::Result && next.calls.iter().any(|it| it.id == call.id));
            let text = result.map_or(NO_RESULT, |result| &result.text);
            messages.push(Message {
                calls: vec![ToolCall { arguments: String::new(), ..call }],
                ..Message::new(Role::Tool, text)
            });
        }
    }
    messages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_taken_out_each_call_has_its_result_and_roles_alternate() {
        let call = |id: &str| ToolCall { id: id.into(), name: "ls".into(), arguments: "{}".into() };
        let entry =
            |kind, ids: &[&str]| Entry { calls: ids.iter().map(|id| call(id)).collect(), ..Entry::new(kind, "x") };
        let whole = [
            entry(Kind::Prompt, &[]),
            entry(Kind::Reply, &["a", "b"]),
            entry(Kind::Result, &["a"]),
            entry(Kind::Result, &["b"]),
            entry(Kind::Prompt, &[]),
            entry(Kind::Reply, &[]),
            entry(Kind::Reply, &["c"]),
            entry(Kind::Result, &["c"]),
        ];
        for kept in 0..1 << whole.len() {
            let entries =
                Vec::from_iter((0..whole.len()).filter(|bit| kept >> bit & 1 == 1).map(|at| whole[at].clone()));
            let shape = |takes_tools| {
                String::from_iter(
                    messages("", &entries, takes_tools)
                        .iter()
                        .map(|it| format!("{:?}{}", it.role, String::from_iter(it.calls.iter().map(|call| &*call.id)))),
                )
            };
            let valid = |pattern: &str| {
                regex::Regex::new(&format!("^System(User({pattern}AssistantUser)*({pattern}(Assistant)?)?)?$")).unwrap()
            };
            assert!(valid("(AssistantabToolaToolb|AssistantcToolc)*").is_match(&shape(true)), "{}", shape(true));
            assert!(valid("").is_match(&shape(false)), "{}", shape(false));
        }
    }
}
