//! Has a model read a diff: for the critic, `/review` and `/commit`.

use kinglet_model::routing::Purpose;
use kinglet_model::{ChatEvent, ChatRequest, Lane, Message, Role, estimate_request, reading};
use serde_json::{Value, json};

use crate::chat::attach::{fitting_lines, shortened};
use crate::chat::{Chat, secrets};
use crate::providers::Call;
use crate::stop::Stop;
use crate::wording::opening;
use crate::{Event, Progress};

const REPLY_TOKENS: usize = 600;
const MOST_PARTS: usize = 12;

fn ask(chat: &mut Chat, purpose: Purpose, diff: &str, question: &str, schema: Option<Value>) -> Result<String, Stop> {
    let (session, text) = (&chat.session, chat.session.user.keys.hide(question));
    let request = ChatRequest {
        max_tokens: REPLY_TOKENS,
        schema,
        lane: Lane::Side,
        ..ChatRequest::new(vec![Message::new(Role::User, text)])
    };
    let key_files = Vec::from_iter(secrets::are_in_diff(diff).then(|| "The diff".to_owned()));
    let build = |_| (request.clone(), estimate_request(&request));
    let call = Call { purpose, build: &build, key_files: &key_files, unmasked: "", cancel: &session.user.cancel };
    let sent = chat.providers.send(session, &call, &mut |event| match event {
        ChatEvent::Reading { done, total } => session.user.show(Event::Progress(Progress::Reading { done, total })),
        _ => session.user.waiting("Going over the diff"),
    });
    Ok(sent?.reply.text)
}

/// Each as `file: problem`. A diff too long for the window is read in parts.
pub fn findings(chat: &mut Chat, purpose: Purpose, diff: &str, request: Option<&str>) -> Result<Vec<String>, Stop> {
    let room = chat.providers.window(&chat.session) / 2;
    let lines = Vec::from_iter(diff.lines().map(|line| shortened(line, room / 4).0 + "\n"));
    let (mut rest, mut parts, mut heading) = (&lines[..], Vec::new(), "");
    while !rest.is_empty() {
        let part;
        (part, rest) = rest.split_at(fitting_lines(rest.iter().map(String::as_str), room).max(1));
        parts.push(format!("{heading}{}", part.concat()));
        heading = part.iter().rfind(|line| line.starts_with("+++ ")).map_or(heading, String::as_str);
        if parts.len() > MOST_PARTS {
            return Err(Stop::not_achieved(format!(
                "the diff is over {MOST_PARTS} times what the model can read at once; name some of its files"
            )));
        }
    }
    let text = json!({"type": "string"});
    let finding =
        json!({"type": "object", "properties": {"file": text, "problem": text}, "required": ["file", "problem"]});
    let schema = json!({"type": "object", "properties": {"findings": {"type": "array", "items": finding, "maxItems": 5}}, "required": ["findings"]});
    let task = request
        .map_or(String::new(), |request| format!(" It was made for this request: \"{}\".", opening(request, 400)));
    let mut findings = Vec::new();
    for part in parts {
        let question = format!(include_str!("../prompts/review.txt"), task = task, diff = part.trim_end());
        let reply = ask(chat, purpose, &part, &question, Some(schema.clone()))?;
        let verdict = reply.find('{').and_then(|start| reading::value(&reply[start..])).unwrap_or_default();
        let unreadable =
            || Stop::not_achieved(format!("the model gave no verdict (\"{}\"); try a larger one", opening(&reply, 80)));
        for finding in verdict["findings"].as_array().ok_or_else(unreadable)? {
            let [file, problem] = ["file", "problem"].map(|key| finding[key].as_str().unwrap_or_default().trim());
            let finding =
                finding.as_str().map_or(format!("{}: {problem}", file.trim_start_matches("b/")), str::to_owned);
            findings.extend(Some(finding).filter(|finding| !finding.ends_with(": ") && !findings.contains(finding)));
        }
    }
    Ok(findings)
}

pub fn commit_message(chat: &mut Chat, diff: &str) -> Result<String, Stop> {
    let room = (chat.providers.window(&chat.session) / 2).min(4000);
    let question = format!(include_str!("../prompts/commit.txt"), diff = shortened(diff, room).0.trim_end());
    let schema = json!({"type": "object", "properties": {"message": {"type": "string", "maxLength": 100}}, "required": ["message"]});
    let reply = ask(chat, Purpose::Fast, diff, &question, Some(schema))?;
    let given = reading::value(&reply).and_then(|it| Some(it.get("message")?.as_str()?.to_owned())).unwrap_or(reply);
    let line = given
        .lines()
        .map(|line| line.trim_matches(['`', '"', ' ']))
        .find(|line| !line.is_empty() && !line.ends_with(':'));
    line.map(|line| opening(line, 100))
        .ok_or_else(|| Stop::not_achieved("the model drafted no message; give one with /commit MESSAGE"))
}
