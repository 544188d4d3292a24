//! `--json`: one object a line on standard output. This schema is public; the backend's events are not.

use kinglet_base::{Cancel, Finish, Usage};
use kinglet_protocol::{Answer, Ask, Event, Frontend, Progress};
use kinglet_tui::render::is_terminal_control;
use serde_json::{Value, json};

use crate::print;

const SCHEMA_VERSION: u32 = 1;

/// The front end for programs. It prints each event as JSON, and reports each question as unanswered.
pub struct JsonLines;

impl Frontend for JsonLines {
    fn show(&self, event: Event) {
        let (kind, fields) = match event {
            Event::Text(text) => ("text", json!({"text": text})),
            Event::Thinking(text) => ("thinking", json!({"text": text})),
            Event::Tool { name, subject, .. } => ("tool", json!({"name": name, "subject": subject})),
            Event::ToolResult { name, is_error, text, .. } => {
                ("tool_result", json!({"name": name, "error": is_error, "text": text}))
            }
            Event::Status(_) | Event::Applied | Event::Cleared => return,
            Event::Output(text) | Event::Document(text) | Event::Copy(text) => ("output", json!({"text": text})),
            Event::Note(text) | Event::Excerpt(text) => ("note", json!({"text": text})),
            Event::Transcript(messages) => {
                return messages.iter().for_each(|message| self.show(Event::Note(message.to_string())));
            }
            Event::Warning(text) => ("warning", json!({"text": text})),
            Event::Diff(text) => ("diff", json!({"text": text})),
            Event::Patch(changes) => ("diff", json!({"text": String::from_utf8_lossy(&changes.patch())})),
            Event::Table(rows) => ("table", json!({"rows": rows})),
            Event::Progress(progress) => ("progress", progress_fields(progress)),
            Event::Replied { model, finish, usage } => ("reply", reply_fields(&model, finish, &usage)),
            Event::Done { status, message } => ("done", json!({"status": status as u8, "message": message})),
        };
        print_object(kind, fields);
    }

    fn ask(&self, ask: Ask, _: &Cancel) -> Answer {
        let (question, options) = match ask {
            Ask::Confirm { question, .. }
            | Ask::Line { question, .. }
            | Ask::Edit { question, .. }
            | Ask::Approve { question, .. } => (question, Vec::new()),
            Ask::Choose { question, options } | Ask::Pick { question, options } => (question, options),
        };
        print_object("unanswered", json!({"question": question, "options": options}));
        Answer::Nobody
    }
}

fn progress_fields(progress: Progress) -> Value {
    match progress {
        Progress::Waiting(text) => json!({"text": text}),
        Progress::Bytes { label, done, total } => json!({"text": label, "done": done, "total": total}),
        Progress::Reading { done, total } => json!({"text": "Reading the prompt", "done": done, "total": total}),
        Progress::Searching { suspect, tried, .. } => json!({"text": format!("Searching {suspect}"), "done": tried}),
    }
}

fn reply_fields(model: &str, finish: Finish, usage: &Usage) -> Value {
    let finish = if finish == Finish::Length { "length" } else { "stop" };
    let tokens = json!({"input": usage.prompt_tokens, "cached": usage.cached_tokens, "output": usage.reply_tokens});
    json!({"model": model, "finish": finish, "tokens": tokens})
}

/// Prints one line: the schema's version, the `kind` of event, and then its `fields`.
fn print_object(kind: &str, fields: Value) {
    let mut object = json!({"version": SCHEMA_VERSION, "type": kind});
    if let Value::Object(fields) = fields {
        for (name, value) in fields {
            object[name.as_str()] = value;
        }
    }
    let line = escape_terminal_controls(&object.to_string()) + "\n";
    print::to_stdout(line.as_bytes());
}

/// Escapes the control characters that JSON allows raw, since the line may be shown on a terminal.
fn escape_terminal_controls(json: &str) -> String {
    let mut escaped = String::new();
    for character in json.chars() {
        if is_terminal_control(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
