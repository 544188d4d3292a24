//! Gets the model's reply to the conversation as it stands.

use kinglet_model::reading::{loop_start, possible_call};
use kinglet_model::routing::Purpose;
use kinglet_model::{ChatEvent, ChatRequest, Finish, Reply};
use serde_json::Value;

use super::prompt::Prompter;
use super::{Chat, compact};
use crate::conversation::{Entry, Kind, ids, key_files};
use crate::providers::{Call, Fit, Sent, Unsent};
use crate::settings::Mode;
use crate::stop::Stop;
use crate::{Event, Progress, agent, guided};

const MOST_COMPACTIONS: usize = 3;
const LOOP_CHECK_BYTES: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Showing {
    Everything,
    /// Up to what may be a call.
    Prose,
    Nothing,
}

pub struct Asking {
    pub purpose: Purpose,
    pub showing: Showing,
    /// For a model whose calls are text.
    pub schema: Option<Value>,
    pub may_be_empty: bool,
}

/// A reply that is not yet in the conversation.
#[derive(Default)]
pub struct Heard {
    pub reply: Reply,
    /// How much of its text the user has seen.
    pub shown: usize,
    /// It was stopped for repeating itself, and cut back.
    pub has_looped: bool,
    thinking: String,
    model: String,
}

impl Chat<'_> {
    /// `guess` holds unless the user has asked for a tier.
    pub(crate) fn reply(&mut self, guess: Purpose) -> Result<String, Stop> {
        let purpose =
            self.next_purpose.take().unwrap_or(if self.session.gate.read_only { Purpose::Smart } else { guess });
        guided::choose_mode(self)?;
        let outcome = match self.session.mode() {
            Mode::Agent => agent::turn(self, purpose),
            Mode::Guided => guided::turn(self, purpose),
            Mode::Chat | Mode::Auto => self.answer_plainly(purpose),
        };
        crate::knowledge::grounding::cite(self);
        outcome
    }

    pub(crate) fn answer_plainly(&mut self, purpose: Purpose) -> Result<String, Stop> {
        let heard = self.hear(&Asking { purpose, showing: Showing::Everything, schema: None, may_be_empty: false })?;
        self.keep_answer(heard).map(|()| String::new())
    }

    pub(crate) fn hear(&mut self, asking: &Asking) -> Result<Heard, Stop> {
        let (mut compactions, mut was_empty) = (0, false);
        self.providers.forget_overflows();
        loop {
            let (mut heard, fit) = (Heard::default(), self.providers.known_fit(&self.session));
            match self.send(asking, &mut heard) {
                _ if heard.has_looped && !self.session.user.cancel.is_cancelled() => return Ok(heard),
                Ok(Sent { reply, route, estimate }) => {
                    self.conversation.measure(estimate, reply.usage.prompt_tokens);
                    let has_calls = !reply.calls.is_empty() && asking.showing != Showing::Everything;
                    let is_finished = asking.may_be_empty && fit == self.providers.known_fit(&self.session);
                    if has_calls || !reply.text.trim().is_empty() || (is_finished && reply.finish == Finish::Stop) {
                        return Ok(Heard { reply, model: route.model, ..heard });
                    } else if reply.finish == Finish::Length {
                        let remedy = "raise it with `/param max_tokens N`, or try `/think off`";
                        return Err(Stop::not_achieved(format!(
                            "the model reached its length limit before it answered; {remedy}"
                        )));
                    } else if std::mem::replace(&mut was_empty, true) {
                        return Err(Stop::not_achieved("the model's reply was empty; /retry, or reword it"));
                    }
                }
                Err(Unsent::Overflow { tokens, window }) => {
                    compactions += 1;
                    if compactions > MOST_COMPACTIONS || !compact::to_fit(self, tokens, window, compactions > 1)? {
                        if !self.providers.try_wider() {
                            return Err(self.refuse(tokens, window));
                        }
                        compactions = 0;
                    }
                }
                Err(Unsent::Withheld(file)) => self.withhold(&file),
                Err(Unsent::Stopped(stop)) => {
                    if !heard.reply.text[..heard.shown].trim().is_empty() {
                        self.add(Entry::new(Kind::Reply, &heard.reply.text[..heard.shown]));
                    }
                    return Err(stop);
                }
            }
        }
    }

    fn send(&mut self, asking: &Asking, heard: &mut Heard) -> Result<Sent, Unsent> {
        let Self { session, conversation, instructions, providers, mcp, .. } = self;
        let (user, prompter) = (&session.user, Prompter { session, conversation, instructions, mcp });
        let build = |fit: Fit| {
            instructions.warn_if_cut(user, fit.window);
            let (request, tokens) = prompter.request(conversation.entries(), fit);
            (ChatRequest { schema: asking.schema.clone().filter(|_| !fit.takes_tools), ..request }, tokens)
        };
        let cancel = &user.cancel.child_token();
        let from_key_files = conversation.entries().iter().filter(|entry| !entry.key_files.is_empty());
        let unmasked: String = from_key_files.map(|entry| entry.text.as_str()).collect();
        let call = Call {
            purpose: asking.purpose,
            build: &build,
            key_files: &key_files(conversation.entries()),
            unmasked: &unmasked,
            cancel,
        };
        let sent = providers.send(session, &call, &mut |event| match event {
            ChatEvent::Reading { done, total } => user.show(Event::Progress(Progress::Reading { done, total })),
            ChatEvent::Text(_) if heard.has_looped => {}
            ChatEvent::Text(piece) => {
                let text = &mut heard.reply.text;
                *text += &piece;
                let end = match asking.showing {
                    Showing::Everything => text.len(),
                    Showing::Prose => prose_end(text, heard.shown),
                    Showing::Nothing => 0,
                };
                if end > heard.shown {
                    user.show(Event::Text(text[std::mem::replace(&mut heard.shown, end)..end].to_owned()));
                } else if text[heard.shown..].trim().len() > 40 {
                    user.waiting("Writing");
                }
                if text.len() % LOOP_CHECK_BYTES < piece.len() && loop_start(text).is_some() {
                    heard.has_looped = true;
                    cancel.cancel();
                }
            }
            ChatEvent::Thinking(text) => {
                heard.thinking += &text;
                match session.settings.think.show && asking.showing != Showing::Nothing {
                    true => user.show(Event::Thinking(text)),
                    false => user.waiting("Thinking"),
                }
            }
        });
        if let Some(start) = loop_start(&heard.reply.text).filter(|_| heard.has_looped) {
            heard.reply.text.truncate(start);
            (heard.shown, heard.reply.finish) = (heard.shown.min(start), Finish::Length);
        }
        sent
    }

    pub(crate) fn keep(&mut self, Heard { reply, thinking, model, .. }: Heard) {
        let Reply { text, calls, signed, finish, usage } = reply;
        let keeps_thinking = !self.session.settings.think.exclude && !thinking.trim().is_empty();
        let text = if keeps_thinking { format!("<think>{thinking}</think>\n\n{text}") } else { text };
        let text = if text.trim().is_empty() && calls.is_empty() { "Done.".to_owned() } else { text };
        self.add(Entry { label: model.clone(), signed, calls, ..Entry::new(Kind::Reply, text) });
        self.session.user.show(Event::Replied { model, finish, usage });
        self.show_standing();
    }

    /// For a reply that ends its turn.
    pub(crate) fn keep_answer(&mut self, mut heard: Heard) -> Result<(), Stop> {
        let (is_cut, has_looped) = (heard.reply.finish == Finish::Length, heard.has_looped);
        if !std::mem::take(&mut heard.reply.calls).is_empty() {
            heard.reply.signed = None;
        }
        self.keep(heard);
        if has_looped {
            return Err(Stop::not_achieved(
                "the model began to repeat itself and was stopped; /retry, or try `/param repeat_penalty 1.1`",
            ));
        } else if is_cut {
            self.session.user.warn(
                "the reply was cut off at its length limit; ask the model to go on, or raise `/param max_tokens`",
            );
        }
        Ok(())
    }

    fn withhold(&mut self, file: &String) {
        let entries = self.conversation.entries();
        let withheld = Vec::from_iter(entries.iter().filter(|entry| entry.key_files.contains(file)));
        let awaited = entries.last().filter(|last| last.kind == Kind::Result && withheld.contains(last)).cloned();
        self.remove(ids(withheld));
        if let Some(result) = awaited {
            self.add(Entry {
                text: "The user keeps this private; go on without it.".to_owned(),
                key_files: Vec::new(),
                ..result
            });
        }
        self.session.user.note(format!("Took {file} out of the conversation."));
    }

    /// What cannot be sent must not stay, or every later message would fail too.
    fn refuse(&mut self, tokens: usize, window: usize) -> Stop {
        self.remove(ids(self.conversation.unanswered().iter().filter(|entry| entry.kind != Kind::Summary)));
        Stop::not_achieved(format!(
            "that message and its attachments need about {tokens} tokens, too many for a window of {window} with room for \
             a reply, so they were taken out again; send less, or widen the window with /ctx N. /history still has them"
        ))
    }
}

/// How far `text` can be shown. A line's first word waits for the second, since it may open a call.
fn prose_end(text: &str, shown: usize) -> usize {
    let line = text[..shown].rfind('\n').map_or(0, |end| end + 1);
    let last_line = text.rfind('\n').map_or(0, |end| end + 1);
    let settled = if text[last_line..].trim().contains(' ') { text.len() } else { last_line };
    let end = possible_call(&text[line..]).map_or(settled, |at| settled.min(line + at));
    if text[..end].trim().is_empty() { 0 } else { end }
}
