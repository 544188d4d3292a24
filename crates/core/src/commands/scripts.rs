//! Commands that run steps: scripts, agents and loops.

use super::words::first_word;
use super::{Command, Outcome, Takes, usage};
use crate::Answer;
use crate::automation::library::{self, File, SCRIPTS};
use crate::automation::repeat::{self, Repeat};
use crate::automation::script::{self, Running, Script};
use crate::automation::{Named, agents, variables};
use crate::chat::Chat;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{count, opening};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "script",
        aliases: &[],
        forms: &[
            ("apply [-y] [FILE] [KEY=VALUE...]", "Run a script's remaining steps; without -y, ask before each"),
            ("reapply [FILE] [KEY=VALUE...]", "Run all of its steps, unasked"),
            ("list", "List the scripts"),
            ("open [NAME|NUMBER]", "Choose the one that the other forms are about"),
            ("create [ctx] [NAME]", "Start one, empty or from the commands typed so far"),
            ("show|refresh", "Show it, with the steps that are done"),
            ("add LINE", "Append a step"),
            ("reset|clear", "Forget which steps are done, or empty it"),
        ],
        takes: Takes::Written(&[
            "apply", "reapply", "list", "open", "create", "show", "refresh", "add", "reset", "clear",
        ]),
        run: script,
    },
    Command {
        name: "agent",
        aliases: &["ask ask", "advance advance", "fill fill"],
        forms: &[(
            "[NAME] [-t TURNS] [-y] TASK [plan STEP, STEP...|plan FILE]",
            "Let a model work through slash commands. `/NAME TASK` calls a named agent too",
        )],
        takes: Takes::WrittenText(&["ask", "advance", "planning", "fill"]),
        run: agents::run,
    },
    Command {
        name: "loop",
        aliases: &["loop-cancel off", "loop-stop off"],
        forms: &[
            ("[30s|5m|1h] [--max N] PROMPT", "Send a prompt again and again, back to back or at intervals"),
            ("[off]", "Show the loop, or end it"),
        ],
        takes: Takes::WrittenText(&repeat::ENDINGS),
        run: |chat, arguments| match arguments {
            "" => Ok(chat.automation.repeating.as_ref().map_or("No loop is running.".to_owned(), Repeat::status)),
            word if repeat::ENDINGS.contains(&word) => Ok(repeat::end(chat)),
            _ => repeat::start(chat, Repeat::parse(arguments)?),
        },
    },
];

pub fn none_is_open() -> Stop {
    Stop::bad_usage("no script is open; `/script open` or `/script create` opens one")
}

/// The index of the row that `name` gives by name or number, or that the user picks. Without `name`, only lists them.
pub fn picked(
    session: &Session,
    noun: &str,
    rows: &[(String, String)],
    name: Option<&str>,
) -> Result<Option<usize>, Stop> {
    let options = rows.iter().map(|(name, note)| format!("{name}  {note}")).collect();
    let answer = match name {
        _ if rows.is_empty() => {
            return Err(Stop::not_achieved(format!("there is no {noun} yet; `/help {noun}` says how to make one")));
        }
        None => Err(Answer::Nobody),
        Some("") => session.user.choose(&format!("Which {noun}?"), options),
        Some(name) => {
            let named = rows.iter().position(|(known, _)| known.eq_ignore_ascii_case(name.trim_end_matches(".txt")));
            let numbered = || name.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < rows.len());
            let unknown =
                || Stop::bad_usage(format!("there is no {noun} {}; `/{noun} list` shows them", opening(name, 60)));
            Ok(named.or_else(numbered).ok_or_else(unknown)?)
        }
    };
    if answer == Err(Answer::Nobody) {
        let rows =
            (1..).zip(rows).map(|(number, (name, note)): (usize, _)| [number.to_string(), name.clone(), note.clone()]);
        session.user.table(["#", "NAME", ""], rows);
    }
    Ok(answer.ok())
}

fn script(chat: &mut Chat, arguments: &str) -> Outcome {
    let (action, rest) = first_word(arguments);
    let (session, open) = (&chat.session, chat.automation.open_script.clone().ok_or_else(none_is_open));
    match (action, rest) {
        ("apply" | "reapply", _) => apply(chat, rest, action == "reapply"),
        ("" | "list" | "open", _) => {
            let scripts = SCRIPTS.list(session);
            let note = |file: &File| format!("{file}{}", if open.as_ref() == Ok(file) { " (open)" } else { "" });
            let rows = Vec::from_iter(scripts.iter().map(|(name, file)| (name.clone(), note(file))));
            let file = match SCRIPTS.find(session, rest) {
                Ok(file) if action == "open" => file,
                _ => match picked(session, "script", &rows, (action == "open").then_some(rest))? {
                    Some(index) => scripts[index].1.clone(),
                    None => return Ok(String::new()),
                },
            };
            show(session, chat.automation.open_script.insert(file))
        }
        ("create", _) => {
            let (lines, name) = match first_word(rest) {
                ("ctx", name) => (&chat.automation.history[..], name),
                _ => (&[][..], rest),
            };
            let name =
                if name.is_empty() { variables::ask(session, "name", || usage("script"))? } else { name.to_owned() };
            let file = library::in_project(session, &SCRIPTS.file_name(&name))?;
            file.create(
                session,
                &session.user.keys.hide(String::from_iter(lines.iter().map(|line| format!("{line}\n")))),
            )?;
            let message = format!("Created {file}, with {}.", count(lines.len(), "step"));
            chat.automation.open_script = Some(file);
            Ok(message)
        }
        ("show" | "refresh", "") => show(session, &open?),
        ("add", line) if !line.is_empty() => open?.put_line(session, line, |_| false).map(|()| "Added.".to_owned()),
        ("reset", "") => Script::read(session, &open?)?.reset(session).map(|()| "No step is done.".to_owned()),
        ("clear", "") => {
            let file = open?;
            if !matches!(file, File::Project(_)) && !session.user.agrees(format!("Empty {file} for good?"), false) {
                return Err(Stop::needed_approval(format!("{file} was left alone, since /undo could not restore it")));
            }
            file.write(session, "").map(|()| format!("Emptied {file}."))
        }
        _ => Err(usage("script")),
    }
}

fn show(session: &Session, file: &File) -> Outcome {
    let script = Script::read(session, file)?;
    let lines =
        script.lines.iter().map(|it| format!("{:3} {}{}\n", it.number, if it.is_done { "[v] " } else { "" }, it.text));
    session.user.output(String::from_iter(lines));
    Ok(format!("{file} has {}.", count(script.lines.len(), "step")))
}

fn apply(chat: &mut Chat, arguments: &str, is_afresh: bool) -> Outcome {
    let (mut words, parameters) = variables::split_parameters(chat, arguments);
    let before = words.len();
    words.retain(|word| word != "-y");
    let asks = !is_afresh && words.len() == before && !chat.session.approves && !chat.session.manner.is_unattended;
    let name = match &words[..] {
        [] => None,
        [name] => Some(name.as_str()),
        _ => return Err(usage("script")),
    };
    start(chat, name, parameters, is_afresh, if asks { Running::StepByStep } else { Running::Unattended })
}

/// Without `name`, the open script.
pub fn start(chat: &mut Chat, name: Option<&str>, parameters: Named, is_afresh: bool, running: Running) -> Outcome {
    let (session, is_outermost) = (&chat.session, chat.automation.running.is_empty());
    let file = name
        .map_or_else(|| chat.automation.open_script.clone().ok_or_else(none_is_open), |it| SCRIPTS.find(session, it))?;
    // The user has named only the outermost.
    if is_outermost {
        chat.automation.open_script = Some(file.clone());
    } else {
        file.require_trust(session)?;
    }
    let script = Script::read(session, &file)?;
    script::run(chat, if is_afresh { script.afresh() } else { script }, parameters, running)
}
