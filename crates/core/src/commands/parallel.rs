//! Commands that put several models to work.

use kinglet_model::{ChatRequest, Message, Role};

use super::words::{first_word, unquoted};
use super::writing::{in_project, write_in_project, write_named};
use super::{Command, Outcome, Takes, usage};
use crate::Event;
use crate::automation::expand::Values;
use crate::automation::library::{self, TEAMS};
use crate::automation::profiles::{self, MOST_WORKERS, Worker};
use crate::automation::{team, variables};
use crate::chat::Chat;
use crate::conversation::{Entry, Kind, key_files};
use crate::providers::Asked;
use crate::stop::Stop;
use crate::wording::{count, list};

const OPTIONS: [&str; 3] = ["--ctx", "--last", "--no-ctx"];

pub const COMMANDS: &[Command] = &[
    Command {
        name: "parallel",
        aliases: &[
            "small profile small",
            "explain profile explain",
            "thinking profile thinking",
            "short profile short",
        ],
        forms: &[
            (
                "[PROMPT] [--last|--no-ctx] [profile NAME] [HOST|MODEL|FILE...]",
                "Ask several models at once. A FILE of `ctx` is the conversation; the options send less of it",
            ),
            ("profile list|show NAME", "List the profiles, or print one"),
            ("profile create NAME [HOST|MODEL|FILE...]", "Save a set of workers"),
            ("profile add NAME", "Add the model in use to one"),
        ],
        takes: Takes::WrittenText(&["profile"]),
        run: |chat, arguments| match (first_word(arguments).0, first_word(first_word(arguments).1)) {
            ("profile", (action @ ("list" | "show" | "create" | "add"), rest)) => profile(chat, action, rest),
            _ => parallel(chat, arguments),
        },
    },
    Command {
        name: "team",
        aliases: &[],
        forms: &[
            ("run NAME [--param KEY=VALUE...]", "Run a team's scripts side by side, each on its own model"),
            ("list|show NAME", "List the teams, or one's workers"),
            ("new NAME", "Start a team's file"),
        ],
        takes: Takes::Written(&["run", "list", "show", "new"]),
        run: team,
    },
];

/// The prompt is what is left between the options, so no value in it can be taken for one.
fn split(mut text: &str) -> (&str, Vec<&str>) {
    let mut options = Vec::new();
    let is_option = |word: &str| OPTIONS.contains(&word) || Worker::is_written(word);
    let is_profile = |word: &str| ["profile", "profile:"].contains(&word);
    fn last_word(text: &str) -> (&str, &str) {
        text.trim().rsplit_once(char::is_whitespace).unwrap_or(("", text.trim()))
    }
    loop {
        let ((first, after), (before, last)) = (first_word(text), last_word(text));
        let has_workers = options.iter().any(|option| !OPTIONS.contains(option));
        let option;
        (option, text) = match () {
            () if is_option(first) => (first, after),
            () if is_profile(first) && !has_workers && !after.is_empty() => first_word(after),
            () if is_option(last) => (last, before),
            () if is_profile(last_word(before).1) && variables::is_name(last) && !has_workers => {
                (last, last_word(before).0)
            }
            () => return (unquoted(text.trim()), options),
        };
        options.push(option);
    }
}

fn parallel(chat: &mut Chat, arguments: &str) -> Outcome {
    let ((prompt, options), values, mut workers) = (split(arguments), Values::of(chat), Vec::new());
    for option in options.iter().rev().filter(|option| !OPTIONS.contains(option)).map(|option| values.fill(option)) {
        match option.contains('|') {
            true => workers.push(Worker::parse(&option).map_err(Stop::bad_usage)?),
            false => workers.extend(profiles::workers(&chat.session, &option)?),
        }
    }
    let prompt = Some(values.fill(prompt))
        .filter(|it| !it.is_empty())
        .map(|it| Entry::new(Kind::Prompt, chat.session.user.keys.hide(it)));
    let all = chat.conversation.entries();
    let last = all.iter().rposition(|entry| entry.kind == Kind::Prompt);
    let context = match () {
        () if options.contains(&"--no-ctx") => &[],
        () if options.contains(&"--last") => last.map_or(&[][..], |at| &all[at..=at]),
        () if prompt.is_none() => last.map_or(&[][..], |at| &all[..=at]),
        () => all,
    };
    let entries = [context, prompt.as_slice()].concat();
    if !(1..=MOST_WORKERS).contains(&workers.len()) || entries.is_empty() {
        return Err(usage("parallel"));
    }
    let mut messages = crate::conversation::messages(chat.conversation.role().unwrap_or_default(), &entries, false);
    messages.retain(|it| it.role != Role::System || !(it.content.is_empty() || options.contains(&"--no-ctx")));
    let messages = messages.into_iter().map(|message| Message { signed: None, ..message }).collect();
    let (request, cancel): (ChatRequest, _) =
        (chat.session.settings.request(messages), &chat.session.user.cancel.clone());
    let key_files = key_files(&entries);
    let asked = Asked { workers: &workers, request: &request, key_files: &key_files, cancel };
    let replies = asked.replies(&chat.session, &mut chat.providers);

    let (mut failed, mut prompt) = (Vec::new(), prompt);
    for (Worker { model, file, .. }, reply) in workers.iter().zip(replies) {
        let session = &chat.session;
        let kept = reply.and_then(|reply| {
            let text = format!("{}\n", reply.text.trim());
            match file.as_ref().map(|name| (name, in_project(session, name))) {
                _ if text.trim().is_empty() => return Err(Stop::not_achieved("its reply was empty")),
                Some((_, Ok(path))) => write_in_project(session, path, text.clone().into(), "/parallel")?,
                Some((name, Err(_))) => write_named(session, name, &text, "/parallel")?,
                None => session.user.show(Event::Document(format!("[{model}]\n{text}"))),
            }
            Ok(text.trim_end().to_owned())
        });
        match (kept, file) {
            (Ok(_), Some(name)) => session.user.note(format!("{model}'s reply is in {name}.")),
            (Ok(text), None) => {
                let reply = Entry::new(Kind::Reply, format!("[{model}]\n{text}"));
                let reply = Entry { label: model.clone(), key_files: key_files.clone(), ..reply };
                prompt.take().into_iter().chain([reply]).for_each(|entry| chat.add(entry));
                chat.automation.last_output = Some(text);
            }
            (Err(_), _) if cancel.is_cancelled() => failed.push(model),
            (Err(stop), _) => {
                session.user.warn(format!("{model}: {}", stop.message));
                failed.push(model);
            }
        }
    }
    let remedy = "`/parallel profile create NAME` says which models a name stands for";
    if failed.is_empty() {
        Ok(String::new())
    } else {
        Err(Stop::not_achieved(format!("no reply from {}; {remedy}", list(failed))))
    }
}

fn profile(chat: &mut Chat, action: &str, arguments: &str) -> Outcome {
    let arguments = Values::of(chat).fill(arguments);
    let (session, (name, written)) = (&chat.session, first_word(&arguments));
    let mut workers = Vec::from_iter(written.split_whitespace().map(str::to_owned));
    match action {
        "list" => {
            let rows = profiles::all(session)?.into_iter().map(|it| [it.name, it.text, it.file.to_string()]);
            session.user.table(["PROFILE", "WORKERS", "FROM"], rows);
            return Ok(String::new());
        }
        _ if !variables::is_name(name) => return Err(usage("parallel")),
        "show" => {
            session.user.output(profiles::find(session, name)?.text);
            return Ok(String::new());
        }
        "add" => {
            let route = chat.providers.routes(session)?[0].clone();
            let target = workers.pop().unwrap_or("ctx".to_owned());
            let old = profiles::find(session, name).and_then(|it| it.file.require_trust(session).map(|()| it.text))?;
            workers = old
                .split_whitespace()
                .map(str::to_owned)
                .chain([format!("{}|{}|{target}", route.host, route.model)])
                .collect();
        }
        _ if workers.is_empty() => {
            let question = "HOST|MODEL|FILE of a worker, or nothing to finish:";
            workers.extend(
                std::iter::from_fn(|| variables::ask(session, question, || usage("parallel")).ok()).take(MOST_WORKERS),
            );
        }
        _ => {}
    }
    workers.first().ok_or_else(|| usage("parallel"))?;
    workers.iter().try_for_each(|worker| Worker::parse(worker).map(drop)).map_err(Stop::bad_usage)?;
    let file = library::in_project(session, profiles::FILE)?;
    file.put_line(session, &format!("{name}: {}", workers.join(" ")), |old| {
        profiles::name_in(old).eq_ignore_ascii_case(name)
    })?;
    Ok(format!("Saved {name}, with {}, in {file}.", count(workers.len(), "worker")))
}

fn team(chat: &mut Chat, arguments: &str) -> Outcome {
    let (action, rest) = first_word(arguments);
    let (session, (words, parameters)) = (&chat.session, variables::split_parameters(chat, rest));
    match (action, &words[..]) {
        ("" | "list", []) => {
            session.user.table(["TEAM", "FROM"], TEAMS.list(session).into_iter().map(|it| [it.0, it.1.to_string()]))
        }
        ("show", [name]) => {
            let file = TEAMS.find(session, name)?;
            let rows = team::parse(&file, &file.text(session)?)?.into_iter();
            let rows = rows.map(|it| [it.name, it.host, it.model, it.script, it.depends_on.join(", ")]);
            session.user.table(["WORKER", "HOST", "MODEL", "SCRIPT", "AFTER"], rows);
        }
        ("new", [name]) => {
            let file = library::in_project(session, &TEAMS.file_name(name))?;
            file.create(session, &library::File::BuiltIn("teams/code-analysis.yaml").text(session)?)?;
            return Ok(format!("Created {file}."));
        }
        ("run", [name]) => {
            let file = TEAMS.find(session, name)?;
            return team::run(chat, &file, parameters);
        }
        _ => return Err(usage("team")),
    }
    Ok(String::new())
}

#[cfg(test)]
mod tests {
    #[test]
    fn options_stand_only_at_the_ends() {
        for (text, prompt, options) in [
            ("\"say \"a|b|c\" now\" --last h:1|m|ctx", "say \"a|b|c\" now", &["h:1|m|ctx", "--last"][..]),
            ("profile small what is a profile for --no-ctx", "what is a profile for", &["small", "--no-ctx"]),
            ("\"why\" profile: review", "why", &["review"]),
            ("profile small what matches cat|dog|bird", "what matches cat|dog|bird", &["small"]),
        ] {
            assert_eq!(super::split(text), (prompt, options.to_vec()));
        }
    }
}
