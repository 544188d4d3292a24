//! Commands that show, change and store settings.

use kinglet_model::Secret;
use kinglet_workspace::write_private_file;
use toml::Value;

use super::words::{first_word, take_flag, words};
use super::writing::write_in_project;
use super::{Command, Outcome, Takes, switching, usage};
use crate::automation::aliases::Aliases;
use crate::automation::legacy;
use crate::automation::library::{self, File};
use crate::chat::Chat;
use crate::chat::attach::{locate, read_exact};
use crate::session::Session;
use crate::settings::layers::{STATE, Source, leaves, lookup, path_of};
use crate::settings::table::{Key, SETTINGS};
use crate::settings::{PROJECT_FILE, file};
use crate::stop::Stop;
use crate::wording::{count, list, opening};
use crate::{Event, trust};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "config",
        aliases: &[],
        forms: &[
            ("[all]", "Show the settings that are not defaults, or all, with where each came from"),
            ("get KEY", "Show one, with its meaning"),
            ("set KEY VALUE", "Change one, now and in your own file"),
            (
                "save [global|FILE] [KEY...]",
                "Store the host, model, window, parameters, variables, processors and hooks in the project's file, or yours",
            ),
            ("load [global|FILE]", "Apply a file now"),
            ("show [global]", "Print a file"),
            ("auto on|off [global]", "Whether a file's host, model and parameters apply at the start"),
            ("del KEY [global]", "Remove a setting from a file"),
        ],
        takes: Takes::Keyword(&["all", "get", "set", "save", "load", "show", "auto", "del"]),
        run: |chat, arguments| following(chat, |chat| config(chat, arguments)),
    },
    Command {
        name: "trust",
        aliases: &[],
        forms: &[(
            "[off]",
            "Trust the project's settings, aliases, agents and the like as they are now, or stop trusting them",
        )],
        takes: Takes::Keyword(&["off"]),
        run: |chat, arguments| following(chat, |chat| set_trust(chat, arguments)),
    },
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Own,
    Project,
}

type Edits = [(Vec<String>, Option<Value>)];

/// Settings can change the host as surely as `/host` does.
fn following(chat: &mut Chat, change: impl FnOnce(&mut Chat) -> Outcome) -> Outcome {
    let before = switching::hosts(chat);
    let outcome = change(chat);
    switching::follow(chat, &before);
    outcome
}

fn config(chat: &mut Chat, arguments: &str) -> Outcome {
    let (session, mut words) = (&mut chat.session, words(arguments));
    let scope = if take_flag(&mut words, "global") { Scope::Own } else { Scope::Project };
    match words[..] {
        [] | ["all"] => show_settings(session, arguments),
        ["get", name] => {
            let key = key(name)?;
            show_under(session, &[&key.name()]);
            Ok(format!("{}.", key.setting.help))
        }
        ["set", _, _, ..] => {
            let (name, value) = first_word(first_word(arguments).1);
            set(session, &key(name)?, value.strip_prefix("= ").unwrap_or(value))
        }
        ["save", ref rest @ ..] => save(chat, scope, rest),
        ["load"]
            if scope == Scope::Project
                && text(session, scope)?.view().is_empty()
                && let Some(file) = legacy::of_project(session) =>
        {
            apply(session, &file.to_string(), legacy::parse(&file, &file.trusted_text(session)?)?)
        }
        ["load", path] if path.to_lowercase().ends_with(".yml") => {
            apply(session, path, legacy::parse(&File::Own(path.into()), read_exact(session, path)?.view())?)
        }
        ["load"] => load(session, &name(session, scope), &checked_text(session, scope)?, scope),
        ["load", path] => load(session, path, read_exact(session, path)?.view(), Scope::Project),
        ["show"] => {
            let (name, text) = (name(session, scope), text(session, scope)?);
            // Keys can be hidden only if they can be found.
            let table = file::syntax(&name, text.view())?;
            let keys = table.get("keys").map_or(Vec::new(), |keys| leaves(Vec::new(), keys));
            let keys = keys.iter().filter_map(|(_, key)| Secret::new(key.as_str()?));
            session.user.output(keys.fold(text.view().to_owned(), |text, key| key.hide_in(text)));
            Ok(if text.view().is_empty() { format!("{name} is empty or absent.") } else { String::new() })
        }
        ["auto", state @ ("on" | "off")] => {
            edit(session, scope, &[(path_of("auto"), Some((state == "on").into()))])?;
            Ok(format!("auto is {state} in {}.", name(session, scope)))
        }
        ["del", group @ ("var" | "param"), entry] => {
            let key = Key::find(entry).filter(|_| group == "param");
            delete(session, scope, key.map_or(vec![format!("{group}s"), entry.to_owned()], |key| key.path), None)
        }
        ["del", "proc", name] => delete(session, scope, path_of("procs"), Some(name)),
        ["del", name] => delete(session, scope, Key::find(name).map_or(path_of(name), |key| key.path), None),
        _ => Err(usage("config")),
    }
}

fn key(name: &str) -> Result<Key, Stop> {
    Key::find(name).ok_or_else(|| Stop::bad_usage(format!("{}: {}", opening(name, 60), file::unknown(name))))
}

fn name(session: &Session, scope: Scope) -> String {
    if scope == Scope::Own { session.own_settings_file().display().to_string() } else { PROJECT_FILE.to_owned() }
}

fn text(session: &Session, scope: Scope) -> Result<kinglet_workspace::Text, Stop> {
    let bytes = match scope {
        Scope::Own => session.own_settings_bytes()?,
        Scope::Project => trust::project_file(session.workspace)?.map_or(Vec::new(), |text| text.bytes().to_vec()),
    };
    file::text_of(&name(session, scope), bytes)
}

/// Editing or applying a project's file must not trust what someone else put there.
fn checked_text(session: &Session, scope: Scope) -> Outcome {
    let text = text(session, scope)?.view().to_owned();
    match scope == Scope::Own
        || text.is_empty()
        || trust::covers(session.workspace, &trust::project_path(), text.as_bytes())
    {
        true => Ok(text),
        false => {
            Err(Stop::needed_approval(format!("{PROJECT_FILE} is not trusted; read it (/config show), then /trust")))
        }
    }
}

pub fn edit(session: &mut Session, scope: Scope, edits: &Edits) -> Result<(), Stop> {
    session.refuse_remote("settings change")?;
    let _lock = (scope == Scope::Own).then(|| session.workspace.places.lock_own_files()).transpose()?;
    let edited = file::edited(&name(session, scope), &checked_text(session, scope)?, edits)?;
    let bytes = text(session, scope)?.edited(&edited).unwrap_or_else(|| edited.clone().into());
    if scope == Scope::Own {
        let path = session.own_settings_file();
        write_private_file(&path.canonicalize().unwrap_or(path), &bytes)?;
        return session.read_own_settings();
    }
    write_in_project(session, trust::project_path(), bytes, "config")?;
    session.read_project_settings(true)
}

fn set(session: &mut Session, key: &Key, text: &str) -> Outcome {
    let value = key.setting.kind.read(text);
    session.set(key, value.clone())?;
    let shown = if key.setting.key == "keys" { "[key]".to_owned() } else { value.to_string() };
    match edit(session, Scope::Own, &[(key.path.clone(), Some(value))]) {
        Ok(()) => Ok(format!("{} = {shown}, saved in {}.", key.name(), name(session, Scope::Own))),
        Err(stop) => Err(Stop { message: format!("set until Kinglet ends, but not saved: {}", stop.message), ..stop }),
    }
}

fn save(chat: &mut Chat, scope: Scope, words: &[&str]) -> Outcome {
    let (files, names): (Vec<&str>, Vec<&str>) =
        words.iter().partition(|word| word.contains(['/', '\\']) || word.ends_with(".toml"));
    let mut paths = names.iter().map(|name| Ok(key(name)?.path)).collect::<Result<Vec<_>, Stop>>()?;
    if names.is_empty() {
        paths = STATE.iter().chain(&["think", "servers.silence_seconds"]).map(|name| path_of(name)).collect();
        paths.extend(chat.session.settings.hooks.of_commands.keys().map(|key| vec!["hooks".to_owned(), key.clone()]));
    } else if names.contains(&"params") {
        paths.push(path_of("sampling"));
    }
    let mut state = chat.session.layers.merged(|source| source != Source::Default);
    if let Ok([only]) = chat.providers.routes(&chat.session) {
        state.extend([
            ("host".to_owned(), only.host.to_string().into()),
            ("model".to_owned(), only.model.clone().into()),
        ]);
    }
    let session = &mut chat.session;
    let values = paths.into_iter().filter_map(|path| Some(leaves(path.clone(), lookup(&state, &path)?))).flatten();
    let edits = Vec::from_iter(values.map(|(path, value)| (path, Some(value.clone()))));
    let is_personal =
        |path: &[String]| SETTINGS.iter().any(|setting| setting.is_personal && path.starts_with(&setting.path()));
    if (scope == Scope::Project || !files.is_empty())
        && edits.iter().any(|(path, _)| is_personal(path) || is_servers_key(path))
    {
        return Err(Stop::bad_usage("that setting belongs in your own file only; add `global`"));
    }
    let place = match files[..] {
        [] => edit(session, scope, &edits).map(|()| name(session, scope))?,
        [path] => {
            let old = if locate(session, path).exists() {
                read_exact(session, path)?.view().to_owned()
            } else {
                String::new()
            };
            super::writing::write_named(session, path, &file::edited(path, &old, &edits)?, "config")?;
            path.to_owned()
        }
        _ => return Err(usage("config")),
    };
    Ok(format!("Saved {} to {place}.", count(edits.len(), "setting")))
}

fn load(session: &mut Session, name: &str, text: &str, scope: Scope) -> Outcome {
    let file::Parsed { table, problems } = file::parse(name, text, scope == Scope::Own);
    if let Some(problem) = problems.first() {
        return Err(Stop::bad_usage(problem));
    }
    apply(session, name, table)
}

fn apply(session: &mut Session, name: &str, table: toml::Table) -> Outcome {
    let settings = count(leaves(Vec::new(), &table.clone().into()).len(), "setting");
    session.layers.add(Source::Typed, table);
    session.settle()?;
    Ok(format!("Applied {settings} from {name}."))
}

/// With `item`, only that item of a list.
fn delete(session: &mut Session, scope: Scope, path: Vec<String>, item: Option<&str>) -> Outcome {
    let (name, dotted) = (name(session, scope), path.join("."));
    let table = file::syntax(&name, text(session, scope)?.view())?;
    let other = if scope == Scope::Own { "" } else { "; add `global` for your own file" };
    let value =
        lookup(&table, &path).ok_or_else(|| Stop::not_achieved(format!("{name} does not set {dotted}{other}")))?;
    let others = |item: &str| {
        let items = value.as_array().into_iter().flatten();
        Value::Array(items.filter(|it| it.as_str().is_none_or(|it| first_word(it).0 != item)).cloned().collect())
    };
    edit(session, scope, &[(path.clone(), item.map(others))])?;
    session.layers.unset(Source::Typed, &path);
    session.settle()?;
    Ok(format!("Removed {} from {name}.", item.unwrap_or(&dotted)))
}

fn set_trust(chat: &mut Chat, arguments: &str) -> Outcome {
    let session = &mut chat.session;
    let mut files =
        Vec::from_iter(trust::project_file(session.workspace)?.map(|_| File::Project(trust::project_path())));
    files.extend(library::of_project(session));
    if files.is_empty() {
        return Ok(format!("This project has no {PROJECT_FILE} and no automation, so there is nothing to trust."));
    }
    let names = format!("{} {}", list(&files), if files.len() == 1 { "is" } else { "are" });
    if arguments.is_empty() {
        for file in &files {
            let (File::Project(path), content) = (file, file.content(session)?) else { continue };
            if !trust::covers(session.workspace, path, &content) {
                session.user.show(Event::Excerpt(format!(
                    "{path}:\n{}",
                    str::from_utf8(&content).unwrap_or_default().trim_end()
                )));
                trust::grant(session.workspace, [(path.clone(), content)])?;
            }
        }
        session.read_project_settings(true).and_then(|()| session.read_legacy_settings())?;
        chat.automation.aliases.0.extend(Aliases::read(session, |_| true).0);
        return Ok(format!("{names} trusted, until the next change."));
    }
    trust::withdraw(session.workspace)?;
    session.trusts = false;
    [Source::Project, Source::Legacy]
        .into_iter()
        .for_each(|source| session.layers.set_file(source, toml::Table::new()));
    chat.automation.aliases = Aliases::read(session, |file| !matches!(file, File::Project(_)));
    session.settle().map(|()| format!("{names} no longer trusted."))
}

pub fn create_project_settings(session: &Session) -> Outcome {
    const TEXT: &str = "# This project's settings for Kinglet. `kinglet --config` lists the keys.\nversion = 1\n";
    if trust::project_file(session.workspace)?.is_some() {
        return Ok(format!("{PROJECT_FILE} exists already."));
    }
    write_in_project(session, trust::project_path(), TEXT.into(), "init")?;
    trust::grant(session.workspace, [(trust::project_path(), TEXT.into())])?;
    Ok(format!("Created {PROJECT_FILE}."))
}

fn is_servers_key(path: &[String]) -> bool {
    path.first().is_some_and(|group| group == "mcp")
        && path.get(3).is_some_and(|part| part == "env" || part == "headers")
}

fn rows(session: &Session) -> Vec<([String; 3], Source)> {
    let (merged, mut rows) = (session.layers.merged(|_| true), Vec::new());
    for setting in SETTINGS {
        let Some(value) = lookup(&merged, &setting.path()) else {
            rows.push(([setting.key.to_owned(), "-".to_owned(), "default".to_owned()], Source::Default));
            continue;
        };
        for (path, value) in leaves(setting.path(), value) {
            let source = session.layers.source(&path).unwrap_or(Source::Default);
            let is_key = setting.key == "keys" || is_servers_key(&path);
            let value = if is_key { "[key]".to_owned() } else { opening(&value.to_string(), 70) };
            rows.push(([path.join("."), value, source.to_string()], source));
        }
    }
    rows
}

const HEADING: [&str; 3] = ["SETTING", "VALUE", "FROM"];

pub fn show_under(session: &Session, groups: &[&str]) {
    let is_under = |name: &str| groups.iter().any(|group| name == *group || name.starts_with(&format!("{group}.")));
    session.user.table(HEADING, rows(session).into_iter().map(|(row, _)| row).filter(|row| is_under(&row[0])));
}

/// `which` is `all`, or else empty for only those that are set.
pub fn show_settings(session: &Session, which: &str) -> Outcome {
    let shown =
        Vec::from_iter(rows(session).into_iter().filter(|(_, source)| which == "all" || *source != Source::Default));
    let file = session.own_settings_file();
    if shown.is_empty() {
        return Ok(format!(
            "Every setting is at its default; `/config all` lists them. Your file is {}.",
            file.display()
        ));
    }
    session.user.table(HEADING, shown.into_iter().map(|(row, _)| row));
    Ok(format!("Your file is {}.", file.display()))
}
