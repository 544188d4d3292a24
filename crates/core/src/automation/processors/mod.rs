//! Processors: programs that read a reply, and answer in lines.

mod extracting;
mod watching;

use kinglet_workspace::platform::quote;

use super::library::{File, PROCESSORS};
use super::line::{self, Voice};
use super::program::Program;
use super::{Named, Outcome, variables};
use crate::chat::Chat;
use crate::commands::words::{first_word, words};
use crate::commands::writing::last_reply;
use crate::session::{Manner, Session};
use crate::stop::Stop;

/// What a processor has answered.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Said {
    pub text: String,
    pub values: Named,
    pub actions: Vec<String>,
    pub alerts: Vec<String>,
    /// Cancels the command that a hook is about.
    pub block: Option<String>,
    /// Rejects an agent's reply, or fails a gate.
    pub objection: Option<String>,
}

pub struct Input<'i> {
    pub text: &'i str,
    pub arguments: Vec<&'i str>,
    /// `BCODER_EVENT` and the like, for a hook.
    pub variables: Vec<(&'static str, String)>,
}

type BuiltIn = (&'static str, &'static str, fn(&mut Chat, &Input) -> Result<Said, Stop>);

pub fn built_in() -> impl Iterator<Item = &'static BuiltIn> {
    extracting::PROCESSORS.iter().chain(watching::PROCESSORS)
}

pub enum Processor {
    File(File),
    BuiltIn(&'static BuiltIn),
}

impl Said {
    fn parse(output: &str) -> Self {
        let mut said = Self::default();
        for line in output.lines() {
            match line.split_once(':').map(|(mark, rest)| (mark, rest.trim().to_owned())) {
                Some(("ACTION", action)) => said.actions.push(action),
                Some(("ALERT", alert)) => said.alerts.push(alert),
                Some(("BLOCK", why)) => said.block = Some(why),
                Some(("FAIL", why)) => said.objection = Some(why),
                _ => {
                    said.values.extend(variables::parameter(line));
                    said.text += &format!("{line}\n");
                }
            }
        }
        said
    }

    /// An action that the processor only copied from a reply is the model's.
    fn without_echoes(mut self, input: &str) -> Self {
        self.actions
            .retain(|action| !input.lines().any(|line| line.contains("ACTION:") && line.contains(action.as_str())));
        self
    }

    fn listing<const N: usize>(lines: &[String], values: [(&str, String); N]) -> Self {
        let values = values.map(|(name, value)| (name.to_owned(), value));
        Self { text: lines.join("\n"), values: values.into(), ..Self::default() }
    }

    pub fn show(&self, session: &Session) {
        if !self.text.trim().is_empty() {
            session.user.output(self.text.trim_end());
        }
        self.alerts.iter().for_each(|alert| session.user.warn(alert));
    }

    /// With its values for the action's placeholders.
    pub fn act(&self, chat: &mut Chat, action: &str) -> Outcome {
        let manner = Manner { origin: kinglet_workspace::Origin::User, is_remote: false, ..chat.session.manner };
        chat.session.user.note(action);
        chat.within(&format!("`{action}`"), self.values.clone(), |chat| {
            chat.in_manner(manner, |chat| line::perform(chat, action, Voice::Scripted))
        })
    }
}

impl Processor {
    pub fn find(session: &Session, name: &str) -> Result<Self, Stop> {
        let own = built_in().find(|it| it.0.eq_ignore_ascii_case(name.trim_end_matches(".py")));
        match (PROCESSORS.get(session, name), own) {
            (None, Some(own)) => Ok(Self::BuiltIn(own)),
            _ => {
                let file = PROCESSORS.find(session, name)?;
                // Python imports what lies beside a script.
                let neighbours = if matches!(file, File::Project(_)) { PROCESSORS.all(session) } else { Vec::new() };
                [&file].into_iter().chain(&neighbours).try_for_each(|file| file.require_trust(session))?;
                Ok(Self::File(file))
            }
        }
    }

    pub fn run(&self, chat: &mut Chat, input: Input) -> Result<Said, Stop> {
        let file = match self {
            Self::BuiltIn((.., run)) => return run(chat, &input),
            Self::File(file) => file,
        };
        let (used, window) = chat.standing().fill.unwrap_or((0, chat.providers.known_fit(&chat.session).window));
        let (session, percent) = (&chat.session, (used * 100 / window.max(1)).to_string());
        let path = file.path(session).unwrap_or_default().display().to_string();
        let python = path.to_lowercase().ends_with(".py").then_some(if cfg!(windows) { "python" } else { "python3" });
        let line =
            Vec::from_iter(python.into_iter().chain([path.as_str()]).chain(input.arguments.iter().copied()).map(quote))
                .join(" ");
        let mut variables = vec![
            ("BCODER_WORKDIR", session.directory.display().to_string()),
            ("BCODER_CTX_USED", used.to_string()),
            ("BCODER_CTX_MAX", window.to_string()),
            ("BCODER_CTX_PCT", percent.clone()),
        ];
        if let Some(task) = chat.automation.bound.get("task").filter(|_| !chat.automation.tools.is_empty()) {
            let agents = [("BCODER_AGENT_CTX_USED", used.to_string()), ("BCODER_AGENT_CTX_PCT", percent)];
            variables.extend(agents.into_iter().chain([("BCODER_TASK", task.clone())]));
        }
        variables.extend(input.variables.clone());
        let (name, seconds) = (&file.to_string(), session.settings.automation.seconds);
        let ran = Program { name, line: &line, directory: &session.directory, variables, seconds }
            .run(session, input.text)?;
        // 1bcoder's copies of its own processors need its Python.
        let lacks_python = ran.status == 127 || ran.errors.contains("ModuleNotFoundError");
        let stand_in =
            built_in().find(|it| lacks_python && path.ends_with(&format!("{}{}.py", std::path::MAIN_SEPARATOR, it.0)));
        match (ran.status, stand_in) {
            (0, _) => Ok(Said::parse(&ran.output).without_echoes(input.text)),
            (_, Some((name, _, run))) => {
                session.user.warn(format!("{file} cannot start, so the built-in {name} takes its place"));
                run(chat, &input)
            }
            (status, None) => {
                Err(Stop::not_achieved(format!("{file} failed with exit status {status}: {}", ran.said())))
            }
        }
    }
}

/// `call` is a processor's name and its arguments.
pub fn call(chat: &mut Chat, call: &str, text: &str) -> Result<Said, Stop> {
    let (name, arguments) = first_word(call);
    let input = Input { text, arguments: words(arguments), variables: Vec::new() };
    let said = Processor::find(&chat.session, name)?.run(chat, input)?;
    said.show(&chat.session);
    chat.automation.extracted = said.values.clone();
    Ok(said)
}

/// To the last reply.
pub fn objection(chat: &mut Chat, gate: &str) -> Result<Option<String>, Stop> {
    let reply = last_reply(chat).unwrap_or_default().to_owned();
    Ok(call(chat, gate, &reply)?.objection)
}

/// Runs `calls` on `reply`, takes the actions that `may_act` allows, and returns the first objection. A fault is a warning.
pub fn watch(chat: &mut Chat, calls: &[String], reply: &str, may_act: fn(&str) -> bool) -> Option<String> {
    let mut objection = None;
    for name in calls {
        let watched = call(chat, name, reply).and_then(|said| {
            objection = objection.take().or(said.objection.clone());
            said.actions.iter().filter(|action| may_act(action)).try_for_each(|action| said.act(chat, action).map(drop))
        });
        watched.unwrap_or_else(|stop| chat.session.user.warn(stop.message));
    }
    objection
}

/// Nobody has confirmed their actions, so they may only shorten the conversation.
pub fn after_reply(chat: &mut Chat, reply: &str) {
    let standing = chat.session.settings.procs.clone();
    watch(chat, &standing, reply, |action| ["/ctx cut", "/ctx compact"].contains(&action));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_count_only_at_the_start_of_a_line() {
        let said = Said::parse("file=a b.py\n ACTION: /run x\nACTION: /read {{file}}\nx = 1\nALERT: odd\n");
        assert_eq!(said.values, Named::from([("file".to_owned(), "a b.py".to_owned())]));
        assert_eq!((said.actions, said.alerts), (vec!["/read {{file}}".to_owned()], vec!["odd".to_owned()]));
    }
}
