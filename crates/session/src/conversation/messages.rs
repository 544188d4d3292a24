//! Converts entries into messages that every server accepts, even if entries were interrupted, compacted or removed.
//!
//! Invariant: the user speaks first, roles alternate, each native tool call (one in the API's own fields) has its
//! result straight after it, and any other result is plain text.

use kinglet_model::{Message, Role, ToolCall};

use super::entry::{Entry, EntryKind};

const NO_RESULT: &str = "This call did not finish, or its result was forgotten.";

/// Renders an entry as plain text, with tool calls in `<tool_call>` tags and a result in `<tool_response>` tags.
pub fn as_text(entry: &Entry) -> String {
    if entry.kind == EntryKind::Result {
        format!("<tool_response>\n{}:\n{}\n</tool_response>", entry.label, entry.text.trim_end())
    } else if entry.calls.is_empty() {
        entry.text.clone()
    } else {
        let calls: String = entry.calls.iter().map(call_as_text).collect();
        format!("{}{calls}", entry.text).trim_start().to_owned()
    }
}

fn call_as_text(call: &ToolCall) -> String {
    format!("\n<tool_call>{{\"name\": {:?}, \"arguments\": {}}}</tool_call>", call.name, call.arguments)
}

/// Returns the messages of a request. Unless the server `takes_tools`, all calls and results are text.
pub fn messages(system: &str, entries: &[Entry], takes_tools: bool) -> Vec<Message> {
    let mut messages = vec![Message::new(Role::System, system)];
    let mut entries = entries.iter().skip_while(|entry| entry.kind == EntryKind::Reply).peekable();
    while let Some(entry) = entries.next() {
        let message = message_of(entry, takes_tools);
        let native_calls = message.calls.clone();
        push_alternating(&mut messages, message);
        for call in native_calls {
            let result = entries.next_if(|next| is_result_of(next, &call));
            messages.push(result_message(call, result.map_or(NO_RESULT, |result| &result.text)));
        }
    }
    messages
}

fn message_of(entry: &Entry, takes_tools: bool) -> Message {
    let role = if entry.kind == EntryKind::Reply { Role::Assistant } else { Role::User };
    let message = if takes_tools && role == Role::Assistant && !entry.calls.is_empty() {
        Message { calls: entry.calls.clone(), ..Message::new(role, entry.text.clone()) }
    } else {
        Message::new(role, as_text(entry))
    };
    let signed = entry.signed.clone().filter(|_| message.calls == entry.calls);
    Message { signed, images: entry.images.clone(), ..message }
}

/// Appends `message`, joined to the last one if that has the same role.
fn push_alternating(messages: &mut Vec<Message>, mut message: Message) {
    // For roles to alternate, an assistant message must come between a tool's result and a user message.
    if message.role == Role::User && messages.last().is_some_and(|last| last.role == Role::Tool) {
        messages.push(Message::new(Role::Assistant, "Noted."));
    }
    if let Some(last) = messages.pop_if(|last| last.role == message.role) {
        message.content = format!("{}\n\n{}", last.content, message.content);
        message.images = [last.images, message.images].concat();
        message.signed = None;
    }
    messages.push(message);
}

fn is_result_of(entry: &Entry, call: &ToolCall) -> bool {
    entry.kind == EntryKind::Result && entry.calls.iter().any(|answered| answered.id == call.id)
}

fn result_message(call: ToolCall, text: &str) -> Message {
    Message { calls: vec![ToolCall { arguments: String::new(), ..call }], ..Message::new(Role::Tool, text) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use regex::Regex;

    fn entry(kind: EntryKind, call_ids: &[&str]) -> Entry {
        let call = |id: &&str| ToolCall { id: (*id).into(), name: "ls".into(), arguments: "{}".into() };
        Entry { calls: call_ids.iter().map(call).collect(), ..Entry::new(kind, "x") }
    }

    /// Writes each message as its role and the ids of its calls.
    fn shape(entries: &[Entry], takes_tools: bool) -> String {
        let mut shape = String::new();
        for message in messages("", entries, takes_tools) {
            shape += &format!("{:?}", message.role);
            shape.extend(message.calls.iter().map(|call| call.id.as_str()));
        }
        shape
    }

    fn valid_shapes(calls: &str) -> Regex {
        Regex::new(&format!("^System(User({calls}AssistantUser)*({calls}(Assistant)?)?)?$")).unwrap()
    }

    #[test]
    fn whatever_is_taken_out_each_call_has_its_result_and_roles_alternate() {
        let whole = [
            entry(EntryKind::Prompt, &[]),
            entry(EntryKind::Reply, &["a", "b"]),
            entry(EntryKind::Result, &["a"]),
            entry(EntryKind::Result, &["b"]),
            entry(EntryKind::Prompt, &[]),
            entry(EntryKind::Reply, &[]),
            entry(EntryKind::Reply, &["c"]),
            entry(EntryKind::Result, &["c"]),
        ];
        let with_tools = valid_shapes("(AssistantabToolaToolb|AssistantcToolc)*");
        let without_tools = valid_shapes("");
        for kept in 0..1 << whole.len() {
            let indices = (0..whole.len()).filter(|index| kept >> index & 1 == 1);
            let entries: Vec<_> = indices.map(|index| whole[index].clone()).collect();
            for (takes_tools, valid) in [(true, &with_tools), (false, &without_tools)] {
                let shape = shape(&entries, takes_tools);
                assert!(valid.is_match(&shape), "{shape}");
            }
        }
    }
}
