//! Converts the saved conversations of 1bcoder, aicoder and verysmolcode into Kinglet's entries.

use kinglet_model::ToolCall;
use kinglet_session::conversation::{Entry, EntryKind, transcript};
use kinglet_session::secrets;
use kinglet_session::words::is_command;
use serde_json::Value;

use super::sources::{items, string};

/// Reads a context that 1bcoder saved as text.
pub fn of_onebcoder(text: &str) -> Vec<Entry> {
    tidy(transcript::from_sections(text))
}

/// Reads a session of aicoder, which stores both LangChain's messages and a plain list of turns.
pub fn of_aicoder(saved: &Value) -> Vec<Entry> {
    let recent = of_langchain(items(&saved["raw_messages"]));
    // aicoder drops compacted messages from `raw_messages`, but keeps every turn in `turns`. So the older part of the
    // conversation is taken from `turns`, and the recent part from the more detailed messages.
    let turns = items(&saved["turns"]);
    let recent_prompts = recent.iter().filter(|entry| entry.kind == EntryKind::Prompt).count();
    let mut entries = Vec::new();
    for turn in &turns[..turns.len().saturating_sub(recent_prompts)] {
        entries.push(Entry::new(EntryKind::Prompt, string(&turn["prompt"])));
        entries.push(Entry::new(EntryKind::Reply, string(&turn["answer"])));
    }
    entries.extend(recent);
    tidy(entries)
}

fn of_langchain(messages: &[Value]) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut last_calls: Vec<ToolCall> = Vec::new();
    for message in messages {
        let data = &message["data"];
        let text = langchain_text(&data["content"]);
        let entry = match string(&message["type"]) {
            "human" => Entry::new(EntryKind::Prompt, text),
            "ai" => {
                last_calls = items(&data["tool_calls"]).iter().map(langchain_call).collect();
                Entry { calls: last_calls.clone(), ..Entry::new(EntryKind::Reply, text) }
            }
            "tool" => tool_result(last_calls.iter().find(|call| call.id == string(&data["tool_call_id"])), text),
            _ => Entry::new(EntryKind::Summary, text),
        };
        entries.push(entry);
    }
    entries
}

/// The content of a LangChain message is a text, or a list of parts.
fn langchain_text(content: &Value) -> String {
    match content.as_str() {
        Some(text) => text.to_owned(),
        None => items(content).iter().map(|part| string(part.get("text").unwrap_or(part))).collect(),
    }
}

fn langchain_call(call: &Value) -> ToolCall {
    ToolCall { id: string(&call["id"]).into(), name: string(&call["name"]).into(), arguments: call["args"].to_string() }
}

/// Makes the entry for a tool's result. `call` is `None` if the session no longer holds the matching call.
fn tool_result(call: Option<&ToolCall>, text: String) -> Entry {
    let result = Entry::new(EntryKind::Result, text);
    let Some(call) = call else { return Entry { label: "tool".to_owned(), ..result } };
    let calls = vec![ToolCall { arguments: String::new(), ..call.clone() }];
    Entry { label: call.name.clone(), calls, ..result }
}

/// Reads a session of verysmolcode. That tool saves everything on its screen, so slash commands and their output have
/// to be filtered out.
pub fn of_verysmolcode(saved: &Value) -> Vec<Entry> {
    let mut entries = Vec::new();
    // Starts as true to skip the greeting, which comes before the user's first message.
    let mut is_in_command = true;
    for message in items(&saved["messages"]) {
        let Some((tag, text)) = message.as_object().and_then(|members| members.iter().next()) else { continue };
        let text = string(text);
        if tag == "User" {
            is_in_command = is_command(text);
        }
        if is_in_command {
            continue;
        }
        match tag.as_str() {
            "User" => entries.push(Entry::new(EntryKind::Prompt, text)),
            "Assistant" => entries.push(Entry::new(EntryKind::Reply, text)),
            "ToolCall" | "ToolResult" => {
                entries.push(Entry { label: "a tool".to_owned(), ..Entry::new(EntryKind::Attachment, text) });
            }
            _ => {}
        }
    }
    tidy(entries)
}

/// Drops empty entries, and marks those with secrets so that Kinglet asks before it sends them to another machine.
fn tidy(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.retain(|entry| !entry.text.trim().is_empty() || !entry.calls.is_empty());
    for entry in entries.iter_mut().filter(|entry| secrets::are_in(&entry.text)) {
        entry.key_files.push("An imported message".to_owned());
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn texts(entries: Vec<Entry>) -> Vec<String> {
        entries.into_iter().map(|entry| entry.text).collect()
    }

    #[test]
    fn turns_that_aicoder_compacted_come_back() {
        let saved = json!({
            "turns": [{"prompt": "first", "answer": "one"}, {"prompt": "second", "answer": "two"}],
            "raw_messages": [
                {"type": "human", "data": {"content": "second"}},
                {"type": "ai", "data": {"content": [{"text": "t"}, "wo"]}},
            ],
        });
        assert_eq!(texts(of_aicoder(&saved)), ["first", "one", "second", "two"]);
    }

    #[test]
    fn verysmolcodes_commands_and_their_answers_are_left_out() {
        let saved = json!({"messages": [
            {"Assistant": "Welcome"}, {"User": "hello"}, {"Assistant": "hi"}, {"User": "/help"}, {"Assistant": "Commands"},
        ]});
        assert_eq!(texts(of_verysmolcode(&saved)), ["hello", "hi"]);
    }
}
