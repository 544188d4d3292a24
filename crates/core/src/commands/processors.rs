//! Commands that run the user's own programs: processors and hooks.

use super::words::{first_word, split_path};
use super::writing::last_reply;
use super::{Command, Outcome, Takes, name_in, usage};
use crate::automation::expand::Values;
use crate::automation::hooks::Hook;
use crate::automation::library::{self, PROCESSORS};
use crate::automation::processors::{self, Processor};
use crate::chat::{Chat, attach};
use crate::settings::layers::path_of;
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::wording::opening;
use crate::{Answer, Event};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "proc",
        aliases: &[],
        forms: &[
            ("run NAME [ARGUMENT...] [-f FILE]", "Pass the last reply, or a file, through a processor"),
            ("on NAME [ARGUMENT...]", "Do that after every reply"),
            ("off [NAME]", "Stop one, or all"),
            ("list", "List the processors"),
            ("new NAME", "Start one in Python"),
        ],
        takes: Takes::Written(&["run", "on", "off", "list", "new"]),
        run: processor,
    },
    Command {
        name: "hook",
        aliases: &["hooks list"],
        forms: &[
            ("before|after COMMAND WHAT", "Run a script, a processor or a slash command around a command"),
            ("list", "List the hooks, also those around tools"),
            ("clear [COMMAND]", "Remove a command's hooks, or those of all commands"),
        ],
        takes: Takes::Written(&["before", "after", "list", "clear"]),
        run: hook,
    },
];

fn processor(chat: &mut Chat, arguments: &str) -> Outcome {
    let (action, call) = first_word(arguments);
    let (name, mut standing) = (first_word(call).0, chat.session.settings.procs.clone());
    let is_named = |other: &String| first_word(other).0.eq_ignore_ascii_case(name);
    match (action, name) {
        ("" | "list", "") => {
            let stored = PROCESSORS.list(&chat.session);
            let own = processors::built_in().filter(|it| stored.iter().all(|(name, _)| name != it.0));
            let rows = stored.iter().map(|(name, file)| (name.as_str(), file.to_string()));
            let rows = rows.chain(own.map(|it| (it.0, it.1.to_owned()))).map(|(name, what)| {
                let is_on = standing.iter().any(|call| first_word(call).0 == name);
                [format!("{name}{}", if is_on { " (on)" } else { "" }), what]
            });
            chat.session.user.table(["PROCESSOR", "WHAT"], rows);
            return Ok(String::new());
        }
        ("off", _) => standing.retain(|other| !name.is_empty() && !is_named(other)),
        (_, "") => return Err(usage("proc")),
        ("on", _) => {
            Processor::find(&chat.session, name)?;
            standing.retain(|other| !is_named(other));
            standing.push(Values::of(chat).fill(call));
        }
        ("new", _) => {
            let file = library::in_project(&chat.session, &PROCESSORS.file_name(name))?;
            file.create(&chat.session, include_str!("../../data/automation/processor.py"))?;
            return Ok(format!("Created {file}."));
        }
        ("run", _) => return run_once(chat, call),
        _ => return Err(usage("proc")),
    }
    let message =
        format!("After each reply: {}.", if standing.is_empty() { "nothing".to_owned() } else { standing.join("; ") });
    chat.session.set(&Key::known("procs"), standing).map(|()| message)
}

fn run_once(chat: &mut Chat, call: &str) -> Outcome {
    let values = Values::of(chat);
    let (call, text) = match call.rsplit_once(" -f ").map(|(before, after)| (before, split_path(after.trim()))) {
        Some((before, (name, after))) => {
            (format!("{before} {after}"), attach::read_exact(&chat.session, &values.fill(name))?.view().to_owned())
        }
        None => (call.to_owned(), last_reply(chat)?.to_owned()),
    };
    let call = values.fill(&call);
    let said = processors::call(chat, &call, &text)?;
    if let Some(why) = said.objection.as_ref().or(said.block.as_ref()) {
        return Err(Stop::not_achieved(why));
    }
    chat.automation.last_output =
        Some(said.text.trim_end().to_owned()).filter(|it| !it.is_empty()).or(chat.automation.last_output.take());
    let (user, is_unattended) = (&chat.session.user, chat.session.manner.is_unattended);
    let Some(action) = said.actions.last() else {
        if !said.text.trim().is_empty() && !is_unattended && user.agrees("Show it to the model?", false) {
            let entry = attach::output(chat, &format!("Output of {}", opening(&call, 80)), &said.text, "");
            chat.add(entry);
        }
        return Ok(String::new());
    };
    if !is_unattended && !chat.session.approves {
        let shown =
            said.values.iter().fold(action.clone(), |it, (name, value)| it.replace(&format!("{{{{{name}}}}}"), value));
        user.show(Event::Excerpt(shown));
        match user.confirm("Run this?", false) {
            Answer::Yes => {}
            Answer::Nobody => return Ok("Its action was not run; --yes runs it.".to_owned()),
            _ => return Ok(String::new()),
        }
    }
    said.act(chat, action)
}

fn hook(chat: &mut Chat, arguments: &str) -> Outcome {
    let (action, rest) = first_word(arguments);
    let (typed, what) = first_word(rest);
    let unknown = || Stop::bad_usage(format!("there is no /{}; /help lists the commands", opening(typed, 40)));
    let command = || name_in(&format!("/{}", typed.trim_start_matches('/'))).ok_or_else(unknown);
    match (action, typed, what) {
        ("" | "list", "", _) => match chat.session.settings.hooks.rows() {
            rows if rows.is_empty() => return Ok("There are no hooks.".to_owned()),
            rows => chat.session.user.table(["WHEN", "WHAT"], rows),
        },
        ("clear", _, "") => {
            let ending = if typed.is_empty() { String::new() } else { format!("_{}", command()?) };
            let keys = Vec::from_iter(
                chat.session.settings.hooks.of_commands.keys().filter(|it| it.ends_with(&ending)).cloned(),
            );
            keys.iter().try_for_each(|key| chat.session.forget(&path_of(&format!("hooks.{key}"))))?;
            return Ok(format!("Removed {}.", crate::wording::count(keys.len(), "hook")));
        }
        ("before" | "after", _, _) if !what.is_empty() && command()? != "hook" => {
            Hook::find(chat, command()?, what)?;
            chat.session.set(&Key::known(&format!("hooks.{action}_{}", command()?)), what)?;
            return Ok(format!("{what} now runs {action} /{}.", command()?));
        }
        _ => return Err(usage("hook")),
    }
    Ok(String::new())
}
