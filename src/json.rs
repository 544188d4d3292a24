//! `--json`: one object a line on standard output. This schema is public; core's events are not.

use kinglet_core::{Answer, Ask, Event, Frontend, Progress};
use kinglet_model::{Cancel, Finish};
use kinglet_tui::render::is_active;
use serde_json::{Value, json};

use crate::print::result;

const VERSION: u32 = 1;

pub struct JsonLines;

fn write(kind: &str, fields: Value) {
    let mut object = json!({"version": VERSION, "type": kind});
    for (name, value) in fields.as_object().into_iter().flatten() {
        object[name] = value.clone();
    }
    // JSON allows these raw, but the line may be shown on a terminal.
    let escaped = |c: char| if is_active(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    result(format!("{}\n", String::from_iter(object.to_string().chars().map(escaped))).as_bytes());
}

impl Frontend for JsonLines {
    fn show(&self, event: Event) {
        let (kind, fields) = match event {
            Event::Text(text) => ("text", json!({"text": text})),
            Event::Thinking(text) => ("thinking", json!({"text": text})),
            Event::Tool { name, subject } => ("tool", json!({"name": name, "subject": subject})),
            Event::ToolResult { name, is_error, text } => {
                ("tool_result", json!({"name": name, "error": is_error, "text": text}))
            }
            Event::Standing(_) | Event::Applied | Event::Cleared => return,
            Event::Output(text) | Event::Document(text) | Event::Copy(text) => ("output", json!({"text": text})),
            Event::Note(text) | Event::Excerpt(text) => ("note", json!({"text": text})),
            Event::Warning(text) => ("warning", json!({"text": text})),
            Event::Diff(text) => ("diff", json!({"text": text})),
            Event::Patch(changes) => ("diff", json!({"text": String::from_utf8_lossy(&changes.patch())})),
            Event::Table(rows) => ("table", json!({"rows": rows})),
            Event::Progress(progress) => ("progress", described(progress)),
            Event::Replied { model, finish, usage } => {
                let (finish, input, cached) = (finish == Finish::Length, usage.prompt_tokens, usage.cached_tokens);
                let tokens = json!({"input": input, "cached": cached, "output": usage.reply_tokens});
                ("reply", json!({"model": model, "finish": if finish { "length" } else { "stop" }, "tokens": tokens}))
            }
            Event::Done { status, message } => ("done", json!({"status": status as u8, "message": message})),
        };
        write(kind, fields);
    }

    fn ask(&self, ask: Ask, _: &Cancel) -> Answer {
        let (question, options) = match ask {
            Ask::Confirm { question, .. }
            | Ask::Line { question, .. }
            | Ask::Edit { question, .. }
            | Ask::Approve { question } => (question, Vec::new()),
            Ask::Choose { question, options } | Ask::Pick { question, options } => (question, options),
        };
        write("unanswered", json!({"question": question, "options": options}));
        Answer::Nobody
    }
}

fn described(progress: Progress) -> Value {
    match progress {
        Progress::Waiting(text) => json!({"text": text}),
        Progress::Bytes { label, done, total } => json!({"text": label, "done": done, "total": total}),
        Progress::Reading { done, total } => json!({"text": "Reading the prompt", "done": done, "total": total}),
        Progress::Searching { suspect, tried, .. } => json!({"text": format!("Searching {suspect}"), "done": tried}),
    }
}
