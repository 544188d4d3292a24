//! `/save`, which copies the last reply into files.

use std::path::Path;

use kinglet_base::wording::{count, list};
use kinglet_base::{Error, Result};
use kinglet_model::reading::{blocks_for, code_blocks};
use kinglet_session::files::{locate, read_text};
use kinglet_session::words::{take_flag, words};
use kinglet_session::writing::{in_project, write_in_project, write_named};
use kinglet_session::{Env, Thread};
use kinglet_workspace::Authority;

use super::conversations;
use super::row::{Filling, SlashCommand, Takes};
use super::table::usage;

const UNDO_LABEL: &str = "/save";

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "save",
    forms: &[
        (
            "FILE... [code] [MODE]",
            "Save the last reply, or its blocks of code, one to a file. MODE is `overwrite` (-w), \
             `append-above` (-aa), `append-below` (-ab) or `add-suffix`",
        ),
        ("", "The same as `/export`"),
    ],
    takes: Takes::Paths,
    filling: Filling::Words,
    is_repeatable: true,
    agent_tool_rank: Some(8),
    run: |interpreter, arguments| {
        let turn = &interpreter.turn;
        match arguments {
            "" => conversations::export(turn.env, turn.authority, &turn.thread.conversation, ""),
            _ => save(turn.env, turn.authority, turn.thread, arguments),
        }
    },
    ..SlashCommand::DEFAULT
}];

/// What to do about a file that exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum SaveMode {
    Ask,
    Overwrite,
    AppendAbove,
    AppendBelow,
    AddSuffix,
}

const MODE_FLAGS: [(&str, SaveMode); 7] = [
    ("overwrite", SaveMode::Overwrite),
    ("-w", SaveMode::Overwrite),
    ("append-above", SaveMode::AppendAbove),
    ("-aa", SaveMode::AppendAbove),
    ("append-below", SaveMode::AppendBelow),
    ("-ab", SaveMode::AppendBelow),
    ("add-suffix", SaveMode::AddSuffix),
];

#[derive(Debug, PartialEq, Eq)]
struct SaveArguments<'a> {
    names: Vec<&'a str>,
    only_code: bool,
    mode: SaveMode,
}

impl<'a> SaveArguments<'a> {
    /// Returns `None` if there is no file name, or if two different modes are given.
    fn parse(arguments: &'a str) -> Option<Self> {
        let mut names = words(arguments);
        let only_code = take_flag(&mut names, "code");
        let mut mode = SaveMode::Ask;
        for (flag, meant) in MODE_FLAGS {
            if take_flag(&mut names, flag) {
                if mode != SaveMode::Ask && mode != meant {
                    return None;
                }
                mode = meant;
            }
        }
        (!names.is_empty()).then_some(Self { names, only_code, mode })
    }
}

fn save(env: &Env, authority: Authority, thread: &Thread, arguments: &str) -> Result<String> {
    let SaveArguments { names, only_code, mode } = SaveArguments::parse(arguments).ok_or_else(|| usage("save"))?;
    let reply = thread.last_reply()?;
    let texts = match names[..] {
        _ if !only_code => vec![reply; names.len()],
        [name] => blocks_for(name, reply),
        _ => code_blocks(reply),
    };
    if texts.len() < names.len() {
        let blocks = count(texts.len(), "whole block");
        let files = count(names.len(), "file");
        return Err(Error::not_achieved(format!(
            "the last reply has {blocks} of code, for {files}; nothing was saved"
        )));
    }
    let mut saved = Vec::new();
    for (name, text) in names.into_iter().zip(texts) {
        let name = if mode == SaveMode::AddSuffix { with_suffix(env, name) } else { name.to_owned() };
        write(env, authority, &name, &format!("{}\n", text.trim_end()), mode)?;
        saved.push(name);
    }
    if only_code {
        Ok(format!("Saved the last reply's code as {}.", list(saved)))
    } else {
        Ok(format!("Saved the last reply as {}; `/export FILE` saves the whole conversation.", list(saved)))
    }
}

fn write(env: &Env, authority: Authority, name: &str, text: &str, mode: SaveMode) -> Result<()> {
    match (mode, in_project(env, name)) {
        (SaveMode::AppendAbove | SaveMode::AppendBelow, path) if path.is_ok() || locate(env, name).exists() => {
            env.workspace.exclusively(|| append(env, authority, name, text, mode))?
        }
        (SaveMode::Overwrite, Ok(path)) => write_in_project(env, authority, path, text.into(), UNDO_LABEL),
        _ => write_named(env, authority, name, text, UNDO_LABEL),
    }
}

fn append(env: &Env, authority: Authority, name: &str, text: &str, mode: SaveMode) -> Result<()> {
    if !locate(env, name).exists() {
        return write_named(env, authority, name, text, UNDO_LABEL);
    }
    let file = read_text(env, authority, name)?;
    let old = file.view();
    let gap = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
    let joined = if mode == SaveMode::AppendAbove { format!("{text}{old}") } else { format!("{old}{gap}{text}") };
    let bytes =
        file.edited(&joined).ok_or_else(|| Error::not_achieved(format!("{name} is not UTF-8; save it as UTF-8")))?;
    write_in_project(env, authority, in_project(env, name)?, bytes, UNDO_LABEL)
}

/// For a `name` such as `out.txt`, returns the first of `out_1.txt`, `out_2.txt` and so on that does not exist.
fn with_suffix(env: &Env, name: &str) -> String {
    let extension_length = Path::new(name).extension().map_or(0, |extension| extension.len() + 1);
    let (stem, extension) = name.split_at_checked(name.len().saturating_sub(extension_length)).unwrap_or((name, ""));
    let mut names = (1..).map(|number| format!("{stem}_{number}{extension}"));
    names.find(|name| !locate(env, name).exists()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_a_name_and_at_most_one_mode() {
        for (arguments, mode) in [
            ("a.py", Some(SaveMode::Ask)),
            ("-W a.py overwrite", Some(SaveMode::Overwrite)),
            ("a.py code -ab", Some(SaveMode::AppendBelow)),
            ("a.py -aa -ab", None),
            ("code -w", None),
        ] {
            let parsed = SaveArguments::parse(arguments);
            assert_eq!(parsed.as_ref().map(|parsed| parsed.mode), mode, "{arguments}");
            assert!(parsed.is_none_or(|parsed| parsed.names == ["a.py"]), "{arguments}");
        }
    }
}
