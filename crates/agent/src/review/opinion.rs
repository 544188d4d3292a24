//! Asks a model what is wrong with a diff.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_model::routing::Purpose;
use kinglet_model::{ChatEvent, ChatRequest, Lane, Message, Role, estimate_request};
use kinglet_protocol::{Event, Progress};
use kinglet_session::fitting::{fitting_lines, shortened};
use kinglet_session::models::ModelCall;
use kinglet_session::{Env, Models, secrets};
use kinglet_solve::review::{Diff, read_findings};
use serde_json::{Value, json};

use crate::entries::key_files_if;

const REPLY_TOKENS: usize = 600;
const MAX_PARTS: usize = 12;
const MAX_FINDINGS_PER_PART: usize = 5;
const MAX_QUOTED_REQUEST_BYTES: usize = 400;
const PROMPT: &str = include_str!("../../prompts/review.txt");

/// Puts `question`, which is about `diff`, to a model outside the conversation.
pub(super) fn ask(
    env: &Env,
    models: &mut Models,
    purpose: Purpose,
    diff: &str,
    question: &str,
    schema: Value,
) -> Result<String> {
    let request = ChatRequest {
        max_tokens: REPLY_TOKENS,
        schema: Some(schema),
        lane: Lane::Side,
        ..ChatRequest::new(vec![Message::new(Role::User, env.user.hide_keys(question))])
    };
    let call = ModelCall {
        purpose,
        build: &|_| (request.clone(), estimate_request(&request)),
        key_files: &key_files_if(secrets::are_in_diff(diff), "The diff"),
        unmasked: "",
        cancel: &env.user.cancel,
    };
    let sent = models.send(env, &call, &mut |event| match event {
        ChatEvent::Reading { done, total } => env.user.show(Event::Progress(Progress::Reading { done, total })),
        _ => env.user.waiting("Going over the diff"),
    })?;
    Ok(sent.reply.text)
}

/// Returns the bugs that the model sees in `diff` and can point to, each with its file and line. A long diff is read in
/// parts.
pub(crate) fn findings(
    env: &Env,
    models: &mut Models,
    purpose: Purpose,
    diff: &str,
    request: Option<&str>,
) -> Result<Vec<String>> {
    let parts = split_diff(diff, models.window(env) / 2)?;
    let task = match request {
        Some(request) => format!(" It was made for this request: \"{}\".", excerpt(request, MAX_QUOTED_REQUEST_BYTES)),
        None => String::new(),
    };
    let whole = Diff::parse(diff);
    let mut findings: Vec<String> = Vec::new();
    for part in parts {
        let question = format!(include_str!("../../prompts/review.txt"), task = task, diff = part.trim_end());
        let reply = ask(env, models, purpose, &part, &question, findings_schema())?;
        let Some(found) = read_findings(&reply, &whole, PROMPT) else {
            let start = excerpt(&reply, 80);
            return Err(Error::not_achieved(format!("the model gave no verdict (\"{start}\"); try a larger one")));
        };
        for finding in found.iter().map(ToString::to_string) {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
    }
    Ok(findings)
}

/// Cuts `diff` into parts of at most `tokens`, each of which starts by naming its file.
fn split_diff(diff: &str, tokens: usize) -> Result<Vec<String>> {
    let lines: Vec<_> = diff.lines().map(|line| shortened(line, tokens / 4).0 + "\n").collect();
    let mut rest = lines.as_slice();
    let mut heading = "";
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let fitting = fitting_lines(rest.iter().map(String::as_str), tokens);
        let (part, later) = rest.split_at(fitting.max(1));
        parts.push(format!("{heading}{}", part.concat()));
        if parts.len() > MAX_PARTS {
            return Err(Error::not_achieved(format!(
                "the diff is over {MAX_PARTS} times what the model can read at once; name some of its files"
            )));
        }
        if let Some(last_heading) = part.iter().rfind(|line| line.starts_with("+++ ")) {
            heading = last_heading;
        }
        rest = later;
    }
    Ok(parts)
}

fn findings_schema() -> Value {
    let finding = json!({
        "type": "object",
        "properties": {"file": {"type": "string"}, "line": {"type": "string"}, "problem": {"type": "string"}},
        "required": ["file", "line", "problem"],
    });
    json!({
        "type": "object",
        "properties": {"findings": {"type": "array", "items": finding, "maxItems": MAX_FINDINGS_PER_PART}},
        "required": ["findings"],
    })
}
