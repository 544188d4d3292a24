//! The three tools' conversations, as entries.

use kinglet_model::ToolCall;
use serde_json::Value;

use super::{items, words};
use crate::chat::secrets;
use crate::commands::is_command;
use crate::conversation::{Entry, Kind, transcript};

/// LangChain's is a text, or a list of parts.
fn content(value: &Value) -> String {
    value.as_str().map_or_else(
        || items(value).iter().map(|part| words(part.get("text").unwrap_or(part))).collect(),
        str::to_owned,
    )
}

/// So that Kinglet asks before it sends them to another machine.
fn marked(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.retain(|entry| !entry.text.trim().is_empty() || !entry.calls.is_empty());
    for entry in entries.iter_mut().filter(|entry| secrets::are_in(&entry.text)) {
        entry.key_files.push("An imported message".to_owned());
    }
    entries
}

pub fn of_onebcoder(text: &str) -> Vec<Entry> {
    marked(transcript::from_sections(text))
}

pub fn of_aicoder(saved: &Value) -> Vec<Entry> {
    let (mut entries, mut calls) = (Vec::new(), Vec::<ToolCall>::new());
    for message in items(&saved["raw_messages"]) {
        let (data, text) = (&message["data"], content(&message["data"]["content"]));
        entries.push(match words(&message["type"]) {
            "human" => Entry::new(Kind::Prompt, text),
            "ai" => {
                let call = |it: &Value| ToolCall {
                    id: words(&it["id"]).into(),
                    name: words(&it["name"]).into(),
                    arguments: it["args"].to_string(),
                };
                calls = items(&data["tool_calls"]).iter().map(call).collect();
                Entry { calls: calls.clone(), ..Entry::new(Kind::Reply, text) }
            }
            "tool" => {
                let call = calls.iter().find(|call| call.id == words(&data["tool_call_id"]));
                let call = call.map(|call| ToolCall { arguments: String::new(), ..call.clone() });
                let label = call.as_ref().map_or("tool", |call| &call.name).to_owned();
                Entry { label, calls: call.into_iter().collect(), ..Entry::new(Kind::Result, text) }
            }
            _ => Entry::new(Kind::Summary, text),
        });
    }
    // The messages lose what was compacted, and the turns do not.
    let turns = items(&saved["turns"]);
    let lost = turns.len().saturating_sub(entries.iter().filter(|entry| entry.kind == Kind::Prompt).count());
    let earlier = turns[..lost].iter().flat_map(|turn| {
        [Entry::new(Kind::Prompt, words(&turn["prompt"])), Entry::new(Kind::Reply, words(&turn["answer"]))]
    });
    marked(earlier.chain(entries).collect())
}

/// It saves its screen, so commands and their answers are among the messages.
pub fn of_verysmolcode(saved: &Value) -> Vec<Entry> {
    let (mut entries, mut is_in_command) = (Vec::new(), true);
    for (tag, text) in items(&saved["messages"]).iter().filter_map(|message| message.as_object()?.iter().next()) {
        is_in_command = if tag == "User" { is_command(words(text)) } else { is_in_command };
        entries.push(match tag.as_str() {
            _ if is_in_command => continue,
            "User" => Entry::new(Kind::Prompt, words(text)),
            "Assistant" => Entry::new(Kind::Reply, words(text)),
            "ToolCall" | "ToolResult" => {
                Entry { label: "a tool".to_owned(), ..Entry::new(Kind::Attachment, words(text)) }
            }
            _ => continue,
        });
    }
    marked(entries)
}
