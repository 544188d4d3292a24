//! Has a model read a diff, for `/review`, `/commit` and the critic (the review at the end of an agent's turn).

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_model::routing::Purpose;
use kinglet_model::{ChatEvent, ChatRequest, Lane, Message, Role, estimate_request, reading};
use kinglet_protocol::{Event, Progress};
use kinglet_session::fitting::{fitting_lines, shortened};
use kinglet_session::models::ModelCall;
use kinglet_session::{Env, Models, secrets};
use serde_json::{Value, json};

use crate::entries::key_files_if;

const REPLY_TOKENS: usize = 600;
const MAX_PARTS: usize = 12;
const MAX_FINDINGS_PER_PART: usize = 5;
const MAX_QUOTED_REQUEST_BYTES: usize = 400;
/// A commit message is drafted from at most this many tokens of the diff.
const MAX_COMMIT_TOKENS: usize = 4000;
const MAX_COMMIT_MESSAGE_BYTES: usize = 100;

fn ask(env: &Env, models: &mut Models, purpose: Purpose, diff: &str, question: &str, schema: Value) -> Result<String> {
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

/// Returns the bugs that the model sees in `diff`, each as `file: problem`. A long diff is read in parts.
pub fn findings(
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
    let mut findings = Vec::new();
    for part in parts {
        let question = format!(include_str!("../prompts/review.txt"), task = task, diff = part.trim_end());
        let reply = ask(env, models, purpose, &part, &question, findings_schema())?;
        for finding in read_findings(&reply)? {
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
        "properties": {"file": {"type": "string"}, "problem": {"type": "string"}},
        "required": ["file", "problem"],
    });
    json!({
        "type": "object",
        "properties": {"findings": {"type": "array", "items": finding, "maxItems": MAX_FINDINGS_PER_PART}},
        "required": ["findings"],
    })
}

fn read_findings(reply: &str) -> Result<Vec<String>> {
    let verdict = reply.find('{').and_then(|start| reading::value(&reply[start..])).unwrap_or_default();
    let Some(findings) = verdict["findings"].as_array() else {
        let start = excerpt(reply, 80);
        return Err(Error::not_achieved(format!("the model gave no verdict (\"{start}\"); try a larger one")));
    };
    Ok(findings.iter().map(finding_as_text).filter(|finding| !finding.ends_with(": ")).collect())
}

fn finding_as_text(finding: &Value) -> String {
    if let Some(text) = finding.as_str() {
        return text.to_owned();
    }
    let field = |key: &str| finding[key].as_str().unwrap_or_default().trim();
    format!("{}: {}", field("file").trim_start_matches("b/"), field("problem"))
}

/// Has the model draft a commit message of one line for `diff`.
pub fn commit_message(env: &Env, models: &mut Models, diff: &str) -> Result<String> {
    let room = (models.window(env) / 2).min(MAX_COMMIT_TOKENS);
    let question = format!(include_str!("../prompts/commit.txt"), diff = shortened(diff, room).0.trim_end());
    let schema = json!({
        "type": "object",
        "properties": {"message": {"type": "string", "maxLength": MAX_COMMIT_MESSAGE_BYTES}},
        "required": ["message"],
    });
    let reply = ask(env, models, Purpose::Fast, diff, &question, schema)?;
    read_commit_message(&reply)
        .ok_or_else(|| Error::not_achieved("the model drafted no message; give one with /commit MESSAGE"))
}

fn read_commit_message(reply: &str) -> Option<String> {
    let json = reading::value(reply).unwrap_or_default();
    let message = json["message"].as_str().unwrap_or(reply);
    let mut lines = message.lines().map(|line| line.trim_matches(['`', '"', ' ']));
    let line = lines.find(|line| !line.is_empty() && !line.ends_with(':'))?;
    Some(excerpt(line, MAX_COMMIT_MESSAGE_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn findings_are_read_as_objects_or_as_strings() {
        let reply = r#"Sure: {"findings": [{"file": "b/a.py", "problem": " off by one"}, "typo", {"file": "c.py"}]}"#;
        assert_eq!(read_findings(reply).unwrap(), ["a.py: off by one", "typo"]);
        assert!(read_findings("Looks fine.").is_err());
    }

    #[test]
    fn a_commit_message_is_the_first_line_that_is_no_preamble() {
        for (reply, message) in [
            (r#"{"message": "Add a flag"}"#, Some("Add a flag")),
            ("Here is the message:\n```\nAdd a flag\n```", Some("Add a flag")),
            ("", None),
        ] {
            assert_eq!(read_commit_message(reply).as_deref(), message, "{reply}");
        }
    }
}
