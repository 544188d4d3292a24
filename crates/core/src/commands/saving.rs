//! Commands that copy a reply or a file into a file.

use kinglet_model::reading::{blocks_for, code_blocks};
use kinglet_workspace::{ChangeSet, FileChange, ProjectPath};

use super::words::{take_flag, words};
use super::writing::{in_project, last_reply, write_all, write_in_project, write_named};
use super::{Command, Outcome, Takes, conversations, usage};
use crate::chat::Chat;
use crate::chat::attach::{locate, read_text};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{count, list};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "save",
        aliases: &[],
        forms: &[
            (
                "FILE... [code] [MODE]",
                "Save the last reply, or its blocks of code, one to a file. MODE is `overwrite` (-w), `append-above` (-aa), `append-below` (-ab) or `add-suffix`",
            ),
            ("", "The same as `/export`"),
        ],
        takes: Takes::Paths,
        run: |chat, arguments| {
            if arguments.is_empty() { conversations::export(chat, "") } else { save(chat, arguments) }
        },
    },
    Command {
        name: "bkup",
        aliases: &[],
        forms: &[
            ("[save] FILE", "Copy it to `FILE.bkup`; an older copy becomes `FILE.bkup(N)`"),
            ("restore FILE", "Put the latest copy back"),
        ],
        takes: Takes::Text(&["save", "restore"]),
        run: |chat, arguments| match words(arguments)[..] {
            ["save" | "restore"] => Err(usage("bkup")),
            [name] => back_up(&chat.session, name),
            [action, name] => match super::keyword(&chat.session, "/bkup ", action, &["save", "restore"])? {
                "restore" => restore(&chat.session, name),
                _ => back_up(&chat.session, name),
            },
            _ => Err(usage("bkup")),
        },
    },
];

fn save(chat: &mut Chat, arguments: &str) -> Outcome {
    let (session, mut names) = (&chat.session, words(arguments));
    let mut has = |flags: &[&str]| flags.iter().filter(|flag| take_flag(&mut names, flag)).count() > 0;
    let [is_code, overwrites, above, below, suffixes] =
        [&["code"][..], &["overwrite", "-w"], &["append-above", "-aa"], &["append-below", "-ab"], &["add-suffix"]]
            .map(&mut has);
    if names.is_empty() || [overwrites, above, below, suffixes].into_iter().filter(|it| *it).count() > 1 {
        return Err(usage("save"));
    }
    let reply = last_reply(chat)?;
    let texts = match names[..] {
        _ if !is_code => vec![reply; names.len()],
        [name] => blocks_for(name, reply),
        _ => code_blocks(reply),
    };
    if texts.len() < names.len() {
        let blocks = count(texts.len(), "whole block");
        return Err(Stop::not_achieved(format!(
            "the last reply has {blocks} of code, for {}; nothing was saved",
            count(names.len(), "file")
        )));
    }
    let mut saved = Vec::new();
    for (name, text) in names.into_iter().zip(texts) {
        let (text, name) =
            (format!("{}\n", text.trim_end()), if suffixes { with_suffix(session, name) } else { name.to_owned() });
        if (above || below) && (locate(session, &name).exists() || in_project(session, &name).is_ok()) {
            session.workspace.exclusively(|| append(session, &name, &text, above))??;
        } else if let Some(path) = in_project(session, &name).ok().filter(|_| overwrites) {
            write_in_project(session, path, text.into(), "/save")?;
        } else {
            write_named(session, &name, &text, "/save")?;
        }
        saved.push(name);
    }
    Ok(format!("Saved {}.", list(saved)))
}

fn append(session: &Session, name: &str, text: &str, above: bool) -> Result<(), Stop> {
    if !locate(session, name).exists() {
        return write_named(session, name, text, "/save");
    }
    let old = read_text(session, name)?;
    let gap = if old.view().is_empty() || old.view().ends_with('\n') { "" } else { "\n" };
    let joined = if above { format!("{text}{}", old.view()) } else { format!("{}{gap}{text}", old.view()) };
    let bytes =
        old.edited(&joined).ok_or_else(|| Stop::not_achieved(format!("{name} is not UTF-8; save it as UTF-8")))?;
    write_in_project(session, in_project(session, name)?, bytes, "/save")
}

/// The first of `out_1.txt`, `out_2.txt` and so on that is free.
fn with_suffix(session: &Session, name: &str) -> String {
    let extension = std::path::Path::new(name).extension().map_or(0, |extension| extension.len() + 1);
    let (stem, extension) = name.split_at_checked(name.len().saturating_sub(extension)).unwrap_or((name, ""));
    let mut names = (1..).map(|number| format!("{stem}_{number}{extension}"));
    names.find(|name| !locate(session, name).exists()).unwrap_or_default()
}

fn bytes_of(session: &Session, name: &str) -> Result<(ProjectPath, Option<Vec<u8>>), Stop> {
    let path = in_project(session, name)?;
    Ok((path.clone(), session.workspace.read(&path)?))
}

fn back_up(session: &Session, name: &str) -> Outcome {
    let (_, bytes) = bytes_of(session, name)?;
    let bytes = bytes.ok_or_else(|| Stop::bad_usage(format!("there is no file {name}; check the path")))?;
    let (path, older) = bytes_of(session, &format!("{name}.bkup"))?;
    let mut changes = vec![FileChange { path, before: older.clone(), after: Some(bytes) }];
    let free = (1..).map(|number| format!("{name}.bkup({number})")).find(|name| !locate(session, name).exists());
    if let Some(free) = free.filter(|_| older.is_some()) {
        changes.push(FileChange { path: in_project(session, &free)?, before: None, after: older });
    }
    write_all(session, ChangeSet(changes), "/bkup")?;
    Ok(format!("Saved {name}.bkup."))
}

fn restore(session: &Session, name: &str) -> Outcome {
    let none = || Stop::not_achieved(format!("there is no {name}.bkup; `/bkup save {name}` makes one"));
    let bytes = bytes_of(session, &format!("{name}.bkup"))?.1.ok_or_else(none)?;
    write_in_project(session, in_project(session, name)?, bytes, "/bkup")?;
    Ok(format!("Restored {name}; /undo takes that back."))
}
