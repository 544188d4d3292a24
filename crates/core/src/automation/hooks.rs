//! Hooks: the user's scripts and programs, run before and after a command or a tool, and at the end of a turn.
//!
//! Invariant: a guard that cannot run, crashes or hangs blocks what it guards.

use kinglet_workspace::Origin;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::library::{File, SCRIPTS};
use super::processors::{Input, Processor};
use super::program::{Program, Ran};
use super::script::{self, Running, Script};
use super::{Named, Outcome};
use crate::chat::Chat;
use crate::chat::attach::{self, locate};
use crate::commands::words::{first_word, split_path};
use crate::commands::{self, is_command};
use crate::session::{Manner, Session};
use crate::stop::Stop;

const TOOL_HOOK_SECONDS: u64 = 60;
const LONGEST_RESULT: usize = 4000;

/// The setting `hooks`.
#[derive(Debug, Default, Deserialize)]
pub struct Hooks {
    #[serde(default, rename = "PreToolUse")]
    before_tool: Vec<ToolHook>,
    #[serde(default, rename = "PostToolUse")]
    after_tool: Vec<ToolHook>,
    #[serde(default, rename = "Stop")]
    after_turn: Vec<ToolHook>,
    /// By `before_NAME` or `after_NAME`.
    #[serde(flatten)]
    pub of_commands: Named,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolHook {
    #[serde(default)]
    matcher: String,
    command: String,
}

impl Hooks {
    pub fn check(value: &toml::Value) -> Result<(), String> {
        let is_known = |key: &&String| {
            ["PreToolUse", "PostToolUse", "Stop"].contains(&key.as_str())
                || key.split_once('_').is_some_and(|(when, _)| ["before", "after"].contains(&when))
        };
        match value.as_table().and_then(|table| table.keys().find(|key| !is_known(key))) {
            Some(key) => {
                Err(format!("{key} is none of PreToolUse, PostToolUse, Stop, before_COMMAND and after_COMMAND"))
            }
            None => crate::settings::shaped::<Self>(value),
        }
    }

    /// When each fires, and what it runs.
    pub fn rows(&self) -> Vec<[String; 2]> {
        let events = [("PreToolUse", &self.before_tool), ("PostToolUse", &self.after_tool), ("Stop", &self.after_turn)];
        let of_tools = events.into_iter().flat_map(|(event, hooks)| {
            hooks.iter().map(move |it| [format!("{event} {}", it.matcher).trim().to_owned(), it.command.clone()])
        });
        self.of_commands.iter().map(|(key, what)| [key.replacen('_', " /", 1), what.clone()]).chain(of_tools).collect()
    }
}

pub enum Hook {
    Script(Script),
    Guard(Processor),
}

impl Hook {
    /// `what` is a command, a script or a processor.
    pub fn find(chat: &Chat, command: &str, what: &str) -> Result<Self, Stop> {
        let session = &chat.session;
        let script = if is_command(what) {
            Script::parse(&File::Own(format!("the hook of /{command}").into()), what)?
        } else if what.to_lowercase().ends_with(".txt") || SCRIPTS.get(session, what).is_some() {
            let file = SCRIPTS.find(session, what)?;
            Script::parse(&file, &file.trusted_text(session)?)?.afresh()
        } else {
            return Processor::find(session, what).map(Self::Guard);
        };
        match script.line_with(&chat.automation.aliases, command) {
            Some(line) => Err(script.file.fault(line, format!("/{command} would start this hook again; take it out"))),
            None => script.check(chat).map(|()| Self::Script(script)),
        }
    }

    fn fire(self, chat: &mut Chat, event: &str, arguments: &str) -> Result<(), Stop> {
        let (file, rest) = if event.ends_with("_run") { ("", "") } else { split_path(arguments) };
        let range = Some(first_word(rest).0).filter(|word| attach::lines(word).is_some()).unwrap_or_default();
        let guard = match self {
            Self::Guard(guard) => guard,
            Self::Script(mut script) => {
                // A command need not have either, and a name may have spaces.
                let file = if file.contains(' ') {
                    "\"{{file}}\""
                } else if file.is_empty() {
                    ""
                } else {
                    "{{file}}"
                };
                for line in script.lines.iter_mut().filter(|line| commands::name_in(&line.text) != Some("run")) {
                    line.text = line.text.replace(" {{file}}", &format!(" {file}"));
                }
                script.lines.iter_mut().for_each(|line| line.text = line.text.replace("{{range}}", range));
                let parameters = Named::from([("file".to_owned(), split_path(arguments).0.to_owned())]);
                return script::run(chat, script, parameters, Running::AsHook).map(drop);
            }
        };
        let text = if file.is_empty() { arguments } else { file };
        let variables =
            [("BCODER_EVENT", event), ("BCODER_FILE", file), ("BCODER_RANGE", range), ("BCODER_CONTENT", text)];
        let variables = variables.map(|(name, value)| (name, value.to_owned())).into();
        let said = guard.run(chat, Input { text, arguments: Vec::new(), variables })?;
        said.show(&chat.session);
        match &said.block {
            Some(why) => Err(Stop::not_achieved(why)),
            None => said.actions.iter().try_for_each(|action| said.act(chat, action).map(drop)),
        }
    }
}

/// Does `work`, which is `/command arguments`, between its hooks.
pub fn around(chat: &mut Chat, command: &str, arguments: &str, work: impl FnOnce(&mut Chat) -> Outcome) -> Outcome {
    let fire = |chat: &mut Chat, when: &str| {
        let event = format!("{when}_{command}");
        let Some(what) = chat.session.settings.hooks.of_commands.get(&event).cloned() else { return Ok(()) };
        // A hook has the user's rights, which a model's path must not borrow.
        if chat.session.manner.origin == Origin::Model && command != "run" {
            let path = split_path(arguments).0;
            if path.starts_with(['@', '-'])
                || path.contains(|c: char| "\"'".contains(c) || (c.is_whitespace() && c != ' '))
            {
                return Err(Stop::not_achieved("that is no plain path; name the file as it is"));
            }
            attach::require_inside(&chat.session, &locate(&chat.session, path))?;
        }
        let manner = Manner { origin: Origin::User, is_remote: false, ..chat.session.manner };
        chat.within(&format!("the hook {when} /{command}"), Named::new(), |chat| {
            chat.in_manner(manner, |chat| Hook::find(chat, command, &what)?.fire(chat, &event, arguments))
        })
    };
    fire(chat, "before")
        .map_err(|stop| Stop { message: format!("a hook stopped /{command}: {}", stop.message), ..stop })?;
    let message = work(chat)?;
    fire(chat, "after").unwrap_or_else(|stop| chat.session.user.warn(stop.message));
    Ok(message)
}

/// One use of a tool, as aicoder's hooks know it.
pub struct ToolUse<'u> {
    /// The first is aicoder's, and the second Kinglet's.
    pub names: Vec<&'u str>,
    pub arguments: Value,
}

impl ToolUse<'_> {
    fn matches(&self, matcher: &str) -> bool {
        let main = &self.names[..self.names.len().min(2)];
        ["", "*"].contains(&matcher)
            || matcher.split('|').any(|name| self.names.contains(&name))
            || Regex::new(matcher).is_ok_and(|regex| main.iter().any(|name| regex.is_match(name)))
    }

    fn fire(&self, session: &Session, event: &str, hook: &ToolHook, result: &str) -> Result<Ran, Stop> {
        let (tool, result) = (self.names.first().unwrap_or(&""), &result[..result.floor_char_boundary(LONGEST_RESULT)]);
        let payload = json!({"event": event, "tool": tool, "args": self.arguments, "result": result});
        let variables = vec![
            ("AICODER_EVENT", event.to_owned()),
            ("AICODER_TOOL", (*tool).to_owned()),
            ("AICODER_TOOL_ARGS", self.arguments.to_string()),
        ];
        let (name, line, directory) = (&format!("the {event} hook"), &hook.command, session.workspace.root());
        Program { name, line, directory, variables, seconds: TOOL_HOOK_SECONDS }.run(session, &payload.to_string())
    }

    pub fn clear(&self, session: &Session) -> Result<(), Stop> {
        for hook in session.settings.hooks.before_tool.iter().filter(|hook| self.matches(&hook.matcher)) {
            let ran = self.fire(session, "PreToolUse", hook, "")?;
            if ran.status != 0 {
                return Err(Stop::not_achieved(format!("a hook of the user's forbids this: {}", ran.said())));
            }
        }
        Ok(())
    }

    /// What the hooks have to add to `result`.
    pub fn follow(&self, session: &Session, result: &str) -> String {
        let hooks = session.settings.hooks.after_tool.iter().filter(|hook| self.matches(&hook.matcher));
        let said = hooks
            .map(|it| self.fire(session, "PostToolUse", it, result).map_or_else(|stop| stop.message, |it| it.said()));
        said.filter(|said| !said.is_empty()).map(|said| format!("\n{said}")).collect()
    }
}

pub fn after_turn(session: &Session, answer: &str) {
    for hook in &session.settings.hooks.after_turn {
        match (ToolUse { names: Vec::new(), arguments: json!({}) }).fire(session, "Stop", hook, answer) {
            Ok(ran) if ran.status == 0 => {}
            Ok(ran) => {
                session.user.warn(format!("the Stop hook failed with exit status {}: {}", ran.status, ran.said()))
            }
            Err(stop) => session.user.warn(stop.message),
        }
    }
}
