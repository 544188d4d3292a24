//! Has the model write a site again from some line on. A model that cannot continue a prefill is
//! shown the site and asked for all of it.

use kinglet_lang::{line_end, line_start};
use kinglet_model::{Cancel, ChatEvent, ChatRequest, Lane, Message, Model, ModelError, Role, block_end};
use kinglet_workspace::edit::indentation;

use super::Candidate;
use crate::listing::{code_in, indented};
use crate::patch::{Edit, hunks};
use crate::site::Site;

/// For what a model says around the code.
const PREAMBLE_TOKENS: usize = 200;

/// The chance that attempt number `attempt`, from 0, holds the fix.
pub fn chance(attempt: u32) -> f32 {
    0.1 / (1.0 + attempt as f32 / 2.0)
}

pub fn rewrite(
    model: &mut dyn Model,
    site: &Site,
    attempt: u32,
    cancel: &Cancel,
) -> Result<Vec<Candidate>, ModelError> {
    let can_prefill = model.info().can_prefill;
    let start = if can_prefill { starting_point(site, attempt) } else { site.span.start };
    let (text, old) = (site.text(), &site.text()[start..site.span.end]);
    let request = ChatRequest {
        max_tokens: old.len() / 2 + 48,
        temperature: if attempt == 0 { 0.0 } else { 0.8 },
        seed: attempt,
        draft_from: Some(site.passage.text.clone()),
        lane: Lane::Side,
        ..ChatRequest::new(site.passage.messages.clone())
    };
    let new = if can_prefill {
        continued(model, site, start, request, cancel)?
    } else {
        corrected(model, site, request, cancel)?
    };

    let parts = hunks(&format!("{old}\n"), &format!("{new}\n"));
    let share = chance(attempt) / (1 + parts.len()) as f32;
    let parts = parts.into_iter().map(|part| {
        let end = (start + part.span.end).min(text.len());
        Edit::new((start + part.span.start).min(end)..end, part.text)
    });
    let edits = parts.chain([Edit::new(start..site.span.end, new)]);
    Ok(edits.map(|edit| Candidate { edit, chance: share }).collect())
}

/// The first block of code in the reply, indented as the site is.
fn corrected(
    model: &mut dyn Model,
    site: &Site,
    mut request: ChatRequest,
    cancel: &Cancel,
) -> Result<String, ModelError> {
    let task = String::from_iter(request.messages.iter().map(|message| message.content.as_str()));
    let (language, code) = (site.source.language.name, &site.passage.text);
    let prompt = format!(include_str!("../../prompts/correct.txt"), task = task, language = language, code = code);
    request.messages = vec![Message::new(Role::User, prompt.trim_end())];
    request.max_tokens += PREAMBLE_TOKENS;
    let reply = model.chat(&request, cancel, &mut |_| {})?.text;
    Ok(indented(code_in(&reply), indentation(code)))
}

/// What the model writes from `start` to the end of the definition.
fn continued(
    model: &mut dyn Model,
    site: &Site,
    start: usize,
    request: ChatRequest,
    cancel: &Cancel,
) -> Result<String, ModelError> {
    let prefill = format!("{}{}", site.passage.prefill, &site.text()[site.span.start..start]);
    let request = ChatRequest { prefill, stop: vec!["```".to_owned()], ..request };
    let depth = indentation(&site.passage.text).len();
    let (enough, mut written) = (cancel.child_token(), String::new());
    let result = model.chat(&request, &enough, &mut |event| {
        if let ChatEvent::Text(more) = event {
            written += &more;
            if block_end(&written, depth).is_some() {
                enough.cancel();
            }
        }
    });
    match result {
        Ok(reply) => written = reply.text,
        Err(ModelError::Cancelled) if !cancel.is_cancelled() => {}
        Err(error) => return Err(error),
    }
    written.push('\n');
    Ok(written[..block_end(&written, depth).unwrap_or(written.len())].trim_end().to_owned())
}

/// The end of the line before a statement: the first on even attempts, else the most suspect in turn.
fn starting_point(site: &Site, attempt: u32) -> usize {
    let mut statements: Vec<_> = site.anatomy.statements.iter().collect();
    let mut index = 0;
    if attempt % 2 == 1 && !statements.is_empty() {
        let suspicion = |start: usize| site.suspicion(&(start..line_end(site.text(), start)));
        statements.sort_by(|a, b| suspicion(b.start).total_cmp(&suspicion(a.start)));
        index = attempt as usize / 2 % statements.len();
    }
    let line = statements.get(index).map_or(0, |statement| line_start(site.text(), statement.start));
    line.saturating_sub(1).max(site.span.start)
}
