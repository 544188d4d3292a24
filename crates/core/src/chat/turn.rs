//! Gets the model's reply to the conversation as it stands.

use kinglet_model::routing::Purpose;
use kinglet_model::{ChatEvent, Finish};

use super::{Chat, compact};
use crate::conversation::{self, Entry, Kind, ids, key_files};
use crate::providers::{Call, Sent, Unsent};
use crate::stop::Stop;
use crate::{Event, Progress};

const MOST_COMPACTIONS: usize = 3;

/// What has been shown of a reply.
#[derive(Default)]
struct Shown {
    text: String,
    thinking: String,
}

impl Chat<'_> {
    /// `guess` holds unless the user has asked for a tier.
    pub(crate) fn reply(&mut self, guess: Purpose) -> Result<String, Stop> {
        let (purpose, mut compactions, mut may_be_empty) = (self.next_purpose.take().unwrap_or(guess), 0, false);
        self.providers.forget_overflows();
        loop {
            let mut shown = Shown::default();
            match self.send(purpose, &mut shown) {
                Ok(sent) if !shown.text.trim().is_empty() => return Ok(self.keep(sent, shown)),
                Ok(Sent { reply, .. }) if reply.finish == Finish::Length => {
                    let remedy = "raise it with `/param max_tokens N`, or try `/think off`";
                    return Err(Stop::not_achieved(format!(
                        "the model reached its length limit before it answered; {remedy}"
                    )));
                }
                Ok(_) if may_be_empty => {
                    return Err(Stop::not_achieved("the model's reply was empty; /retry, or reword it"));
                }
                Ok(_) => may_be_empty = true,
                Err(Unsent::Overflow { tokens, window }) => {
                    compactions += 1;
                    if compactions > MOST_COMPACTIONS || !compact::to_fit(self, tokens, window, compactions > 1)? {
                        if !self.providers.try_wider() {
                            return Err(self.refuse(tokens, window));
                        }
                        compactions = 0;
                    }
                }
                Err(Unsent::Withheld(file)) => {
                    self.remove(ids(self
                        .conversation
                        .entries()
                        .iter()
                        .filter(|entry| entry.key_files.contains(&file))));
                    self.session.user.note(format!("Took {file} out of the conversation."));
                }
                Err(Unsent::Stopped(stop)) => {
                    if !shown.text.trim().is_empty() {
                        self.add(Entry::new(Kind::Reply, shown.text));
                    }
                    return Err(stop);
                }
            }
        }
    }

    fn send(&mut self, purpose: Purpose, shown: &mut Shown) -> Result<Sent, Unsent> {
        let Self { session, conversation, instructions, providers, .. } = self;
        let build = |window| {
            instructions.warn_if_cut(&session.user, window);
            let messages =
                conversation::messages(&instructions.system(conversation.role(), window), conversation.entries());
            let tokens = conversation.tokens(&messages);
            (session.settings.request(messages), tokens)
        };
        let call = Call {
            purpose,
            build: &build,
            key_files: &key_files(conversation.entries()),
            cancel: &session.user.cancel,
        };
        providers.send(session, &call, &mut |event| match event {
            ChatEvent::Reading { done, total } => session.user.show(Event::Progress(Progress::Reading { done, total })),
            ChatEvent::Text(text) => {
                shown.text += &text;
                session.user.show(Event::Text(text));
            }
            ChatEvent::Thinking(text) => {
                shown.thinking += &text;
                match session.settings.think.show {
                    true => session.user.show(Event::Thinking(text)),
                    false => session.user.waiting("Thinking"),
                }
            }
        })
    }

    fn keep(&mut self, Sent { reply, route, window }: Sent, Shown { text, thinking }: Shown) -> String {
        self.conversation.measure(&self.messages(window), reply.usage.prompt_tokens);
        let keeps_thinking = !self.session.settings.think.exclude && !thinking.trim().is_empty();
        let text = if keeps_thinking { format!("<think>{thinking}</think>\n\n{text}") } else { text };
        self.add(Entry { label: route.model.clone(), signed: reply.signed, ..Entry::new(Kind::Reply, text) });
        self.session.user.show(Event::Replied { model: route.model, finish: reply.finish, usage: reply.usage });
        if reply.finish == Finish::Length {
            self.session.user.warn(
                "the reply was cut off at its length limit; ask the model to go on, or raise `/param max_tokens`",
            );
        }
        String::new()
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
