//! Commands that name things: variables, aliases and prompts.

use super::words::{first_word, unquoted, words};
use super::writing::write_named;
use super::{Command, Outcome, Takes, usage};
use crate::automation::expand::{Values, placeholders};
use crate::automation::library::{self, File, PROMPTS, SCRIPTS};
use crate::automation::line::{self, Voice};
use crate::automation::{Named, aliases, variables};
use crate::chat::Chat;
use crate::chat::attach::{locate, read_exact};
use crate::conversation::Kind;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{count, list, opening};

const UNSET: &str = "NaN";
const PROMPT_LINES: &str = "prompts.txt";

pub const COMMANDS: &[Command] = &[
    Command {
        name: "var",
        aliases: &[],
        forms: &[
            ("get [NAME]", "Show the variables, or one"),
            ("set NAME=VALUE", "Set one, for `{{NAME}}`"),
            ("set NAME KEY", "Set one to the last processor's value of that key"),
            ("def|del NAME...", "Declare some as not yet set, or remove them"),
            ("save|load FILE", "Write or read a `.var` file"),
            ("extract [FILE]", "Declare the placeholders of the open script, or of a file"),
        ],
        takes: Takes::Written(&["get", "set", "def", "del", "save", "load", "extract"]),
        run: variable,
    },
    Command {
        name: "alias",
        aliases: &[],
        forms: &[
            ("[/NAME = EXPANSION]", "List the aliases, or define one; `{{args}}` stands for its arguments"),
            ("save|clear /NAME", "Keep one in the project's aliases.txt, or drop it until Kinglet ends"),
        ],
        takes: Takes::WrittenText(&["save", "clear"]),
        run: alias,
    },
    Command {
        name: "prompt",
        aliases: &[],
        forms: &[
            ("load [NAME|NUMBER]", "Send a saved message, asking for its placeholders"),
            ("save|delete NAME", "Keep your last message under a name, or remove one"),
            ("list", "List them"),
        ],
        takes: Takes::Written(&["load", "save", "delete", "list"]),
        run: prompt,
    },
];

fn variable(chat: &mut Chat, arguments: &str) -> Outcome {
    let (action, rest) = first_word(arguments);
    if action == "set" {
        return set(chat, rest);
    }
    let (rest, known) = (Values::of(chat).fill(rest), chat.session.settings.vars.clone());
    let shown = |value: &str| if value.is_empty() { UNSET.to_owned() } else { value.to_owned() };
    let unknown = |name: &str| Stop::not_achieved(format!("there is no variable {name}; `/var get` lists them"));
    let session = &mut chat.session;
    match (action, &words(&rest)[..]) {
        ("" | "get", []) if known.is_empty() => return Ok("There are no variables.".to_owned()),
        ("" | "get", []) => session.user.output(String::from_iter(
            known.iter().map(|(name, it)| format!("{name} = {}\n", opening(&shown(it), 200))),
        )),
        ("get", [name]) => session.user.output(shown(known.get(*name).ok_or_else(|| unknown(name))?)),
        ("def", names @ [_, ..]) => return declare(session, names.iter().copied()),
        ("del", names @ [_, ..]) => {
            for name in names {
                known.get(*name).ok_or_else(|| unknown(name))?;
                session.forget(&["vars".to_owned(), (*name).to_owned()])?;
            }
            return Ok(format!("Removed {}.", list(names)));
        }
        ("save", [name]) => return save(session, name, &known),
        ("load", [name]) => return load(session, name),
        ("extract", []) => {
            let script = chat.automation.open_script.as_ref().ok_or_else(super::scripts::none_is_open)?;
            return declare(session, placeholders(&script.text(session)?));
        }
        ("extract", [name]) => {
            let text = match SCRIPTS.get(session, name) {
                Some(script) => script.text(session)?,
                None => read_exact(session, name)?.view().to_owned(),
            };
            return declare(session, placeholders(&text));
        }
        _ => return Err(usage("var")),
    }
    Ok(String::new())
}

fn set(chat: &mut Chat, arguments: &str) -> Outcome {
    let (name, value) = match (arguments.split_once('='), &words(arguments)[..]) {
        (Some((name, value)), _) => (name.trim(), Values::of(chat).fill(unquoted(value.trim()))),
        (None, [name, key]) => {
            let known = chat.automation.extracted.get(*key).or(chat.session.settings.vars.get(*key));
            let none =
                || Stop::not_achieved(format!("no processor has given {key}; for that text, `/var set {name}={key}`"));
            (*name, known.ok_or_else(none)?.clone())
        }
        _ => return Err(usage("var")),
    };
    variables::set(&mut chat.session, name, &value)?;
    Ok(format!("{name} = {}", opening(chat.session.settings.vars.get(name).unwrap_or(&value), 200)))
}

fn declare<'n>(session: &mut Session, names: impl Iterator<Item = &'n str>) -> Outcome {
    for name in names {
        if !session.settings.vars.contains_key(name) {
            variables::set(session, name, "")?;
        }
    }
    let unset = list(session.settings.vars.iter().filter(|(_, value)| value.is_empty()).map(|(name, _)| name));
    Ok(if unset.is_empty() { "All are set.".to_owned() } else { format!("Not yet set: {unset}.") })
}

fn with_extension(name: &str) -> String {
    if std::path::Path::new(name).extension().is_some() { name.to_owned() } else { format!("{name}.var") }
}

fn save(session: &Session, name: &str, known: &Named) -> Outcome {
    let (kept, long): (Vec<_>, Vec<_>) =
        known.iter().filter(|it| !it.1.is_empty()).partition(|it| !it.1.contains('\n'));
    if !long.is_empty() {
        session.user.warn(format!("left out, since a value has one line there: {}", list(long.iter().map(|it| it.0))));
    }
    let description = opening(known.get("description").map_or("", String::as_str), 500);
    let lines = String::from_iter(kept.iter().map(|(name, value)| format!("{name}={value}\n")));
    write_named(session, &with_extension(name), &format!("# {description}\n{lines}"), "/var save")?;
    Ok(format!("Saved {} to {}.", count(kept.len(), "variable"), with_extension(name)))
}

fn load(session: &mut Session, name: &str) -> Outcome {
    let name = if locate(session, name).is_file() { name.to_owned() } else { with_extension(name) };
    let text = read_exact(session, &name)?;
    let file = File::Own(name.clone().into());
    let entries = library::lines(text.view()).map(|(number, line)| {
        let entry = line.split_once('=').map(|(name, value)| (name.trim().trim_matches(['{', '}']), value.trim()));
        entry.filter(|(name, _)| variables::is_name(name)).ok_or_else(|| file.fault(number, "write `name=value`"))
    });
    let entries = entries.collect::<Result<Vec<_>, _>>()?;
    entries.iter().try_for_each(|(name, value)| variables::set(session, name, value))?;
    Ok(format!("Loaded {} from {name}.", count(entries.len(), "variable")))
}

fn alias(chat: &mut Chat, arguments: &str) -> Outcome {
    let (known, session) = (&mut chat.automation.aliases, &chat.session);
    match first_word(arguments) {
        ("", _) if known.0.is_empty() => return Ok("There are no aliases.".to_owned()),
        ("", _) => session.user.output(String::from_iter(known.0.iter().map(|(name, it)| format!("/{name} = {it}\n")))),
        (action @ ("save" | "clear"), name) if !name.contains('=') => {
            let name = aliases::name_in(name);
            let unknown = || Stop::not_achieved(format!("there is no alias /{name}; /alias lists them"));
            let expansion = known.0.get(&name).ok_or_else(unknown)?;
            if action == "clear" {
                known.0.remove(&name);
                return Ok(format!("Dropped /{name}."));
            }
            let file = library::in_project(session, aliases::FILE)?;
            file.put_line(session, &format!("/{name} = {expansion}"), |old| aliases::name_in(old) == name)?;
            return Ok(format!("Saved /{name} in {file}."));
        }
        _ if arguments.contains('\n') => return Err(Stop::bad_usage("an alias has one line; make a script of it")),
        _ => return known.define(arguments).map(|name| format!("Defined /{name}.")).map_err(Stop::bad_usage),
    }
    Ok(String::new())
}

/// Each name, with its file and its text.
fn prompts(session: &Session) -> Result<Vec<(String, File, String)>, Stop> {
    let mut prompts = Vec::new();
    for (name, file) in PROMPTS.list(session) {
        let text = file.text(session)?.trim().to_owned();
        prompts.push((name, file, text));
    }
    for file in library::every(session, PROMPT_LINES) {
        for (number, line) in library::lines(&file.text(session)?) {
            let (name, text) = line.split_once(':').ok_or_else(|| file.fault(number, "write `name: message`"))?;
            prompts.push((name.trim().to_owned(), file.clone(), text.trim().to_owned()));
        }
    }
    Ok(prompts.into_iter().filter(|(.., text)| !text.is_empty()).collect())
}

fn prompt(chat: &mut Chat, arguments: &str) -> Outcome {
    let (session, (action, name)) = (&chat.session, first_word(arguments));
    if action == "save" {
        let last = chat.conversation.entries().iter().rfind(|entry| entry.kind == Kind::Prompt);
        let last = last.ok_or_else(|| Stop::not_achieved("there is no message to save; send one first"))?;
        let name = Some(name.trim_end_matches(".txt"))
            .filter(|name| variables::is_name(name))
            .ok_or_else(|| usage("prompt"))?;
        let file = File::Own(session.workspace.places.config.join(PROMPTS.file_name(name)));
        return file.create(session, &format!("{}\n", last.text)).map(|()| format!("Saved {file}."));
    }
    let prompts = prompts(session)?;
    let rows = Vec::from_iter(prompts.iter().map(|(name, _, text)| (name.clone(), opening(text, 70))));
    let name = if ["", "list"].contains(&action) { None } else { Some(name) };
    let Some(index) = super::scripts::picked(session, "prompt", &rows, name)? else { return Ok(String::new()) };
    let (name, file, text) = &prompts[index];
    if action == "delete" {
        let old = file.text(session)?;
        let is_other = |line: &&str| line.split(':').next().is_none_or(|it| it.trim() != name);
        let is_shared = library::every(session, PROMPT_LINES).contains(file);
        match file {
            _ if is_shared => file.write(session, &String::from_iter(old.split_inclusive('\n').filter(is_other)))?,
            File::Own(path) => std::fs::remove_file(path).map_err(kinglet_workspace::WorkspaceError::io(path))?,
            _ => {
                return Err(Stop::not_achieved(format!("{file} is a file of the project; delete it as you would any")));
            }
        }
        return Ok(format!("Removed {name}, which was: {text}"));
    }
    file.require_trust(session)?;
    let mut values = Named::new();
    for placeholder in placeholders(text).filter(|name| Values::of(chat).variable(name).is_none()) {
        if !values.contains_key(placeholder) {
            let missing = || Stop::bad_usage(format!("{name} needs a value; `/var set {placeholder}=VALUE` gives one"));
            values.insert(placeholder.to_owned(), variables::ask(session, placeholder, missing)?);
        }
    }
    chat.within(&format!("the prompt {name}"), values, |chat| line::perform(chat, text, Voice::Scripted))
}
