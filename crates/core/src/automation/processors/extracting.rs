//! The built-in processors that take something out of a reply, or show it.

use kinglet_model::reading::code_blocks;
use kinglet_workspace::platform::quote;
use kinglet_workspace::{ProjectPath, write_own_file};
use regex::{Regex, RegexBuilder};
use std::sync::LazyLock;
use std::time::Duration;

use super::{BuiltIn, Input, Said};
use crate::automation::library::{self, File};
use crate::automation::program::Program;
use crate::chat::Chat;
use crate::chat::attach::locate;
use crate::commands::words::take_flag;
use crate::stop::Stop;
use crate::wording::count;
use crate::{Event, PAGE_ARGUMENT};

pub const PROCESSORS: &[BuiltIn] = &[
    ("extract-files", "List the files that are named; offers to read a single one", files),
    ("extract-code", "Print the blocks of code; offers to save a single one under the name given", code),
    ("extract-list", "Put the first list on one line, with commas", list),
    ("regexp-extract", "PATTERN [-i] [-u] [-g N]: print matches, in any case, each once, or a group", matches),
    ("collect-files", "[FILE]: add the files that are named to collected-files.txt", collect),
    ("md", "Show as Markdown", |chat, input| {
        chat.session.user.show(Event::Document(input.text.to_owned()));
        Ok(Said::default())
    }),
    ("mdx", "[FILE]: write a page with Markdown, maths and Mermaid diagrams", page),
];

static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = "py|pyi|js|jsx|mjs|cjs|ts|tsx|rs|go|java|kt|cs|c|h|cc|cpp|hpp|rb|php|swift|sh|bat|ps1|sql|html|css|scss|vue|xml|\
        json|yaml|yml|toml|ini|cfg|conf|env|md|rst|txt|csv|tf";
    Regex::new(&format!(r"(?i)[\w.:/\\-]*\w\.(?:{kinds})\b")).expect("the pattern is valid")
});
static ITEM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(?:[-*•+]|\d+[.)])\s+(.+)").expect("the pattern is valid"));

fn once_each(mut items: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// Only paths that stay inside a project.
fn file_names(text: &str) -> Vec<String> {
    let names = FILE_NAME.find_iter(text).map(|name| name.as_str().replace('\\', "/"));
    once_each(names.filter(|name| !name.contains(':') && ProjectPath::new(name).is_some()).collect())
}

fn none(what: &str) -> Stop {
    Stop::not_achieved(format!("the text has no {what}; ask again, or give a file with -f"))
}

fn files(_: &mut Chat, input: &Input) -> Result<Said, Stop> {
    let names = file_names(input.text);
    let first = names.first().ok_or_else(|| none("names of files"))?.clone();
    let actions = Vec::from_iter((names.len() == 1).then(|| "/read {{file}}".to_owned()));
    Ok(Said { actions, ..Said::listing(&names, [("file", first), ("count", names.len().to_string())]) })
}

fn code(_: &mut Chat, input: &Input) -> Result<Said, Stop> {
    let blocks = Vec::from_iter(code_blocks(input.text).into_iter().map(|block| block.trim_end().to_owned()));
    let first = blocks.first().ok_or_else(|| none("whole block of code"))?;
    let language = input.text.split("```").nth(1).and_then(|fence| fence.lines().next()).unwrap_or_default().trim();
    let mut said = Said::listing(&blocks, [("code_count", blocks.len().to_string()), ("lang", language.to_owned())]);
    if let ([name], 1) = (&file_names(&input.text.replace(first, ""))[..], blocks.len()) {
        said.values.insert("file".to_owned(), name.clone());
        // The name is the model's, so its text is shown and approved as any edit is.
        said.actions.push("/edit {{file}} code".to_owned());
    }
    Ok(said)
}

fn list(_: &mut Chat, input: &Input) -> Result<Said, Stop> {
    let lines = input.text.lines().filter(|line| !line.trim().is_empty()).map(|line| ITEM.captures(line));
    let items = lines.skip_while(Option::is_none).map_while(|item| Some(item?[1].replace("**", "").replace('`', "")));
    let items = Some(Vec::from_iter(items)).filter(|items| !items.is_empty()).ok_or_else(|| none("list"))?;
    Ok(Said::listing(&[items.join(", ")], [("count", items.len().to_string()), ("list", items.join(", "))]))
}

fn matches(_: &mut Chat, input: &Input) -> Result<Said, Stop> {
    let usage = || Stop::bad_usage("usage: /proc run regexp-extract PATTERN [-i] [-u] [-g N]");
    let mut words = input.arguments.clone();
    let [any_case, is_unique] = ["-i", "-u"].map(|flag| take_flag(&mut words, flag));
    let (pattern, group) = match words[..] {
        [pattern] => (pattern, 0),
        [pattern, "-g", group] | ["-g", group, pattern] => (pattern, group.parse().map_err(|_| usage())?),
        _ => return Err(usage()),
    };
    let regex = RegexBuilder::new(pattern).case_insensitive(any_case).multi_line(true).build().map_err(|error| {
        let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        Stop::bad_usage(format!("that is no regular expression ({cause}); correct it"))
    })?;
    let found =
        Vec::from_iter(regex.captures_iter(input.text).filter_map(|it| Some(it.get(group)?.as_str().to_owned())));
    let found = if is_unique { once_each(found) } else { found };
    let first = found.first().ok_or_else(|| none("match"))?.clone();
    Ok(Said::listing(&found, [("count", found.len().to_string()), ("first", first), ("matches", found.join(","))]))
}

fn collect(chat: &mut Chat, input: &Input) -> Result<Said, Stop> {
    let session = &chat.session;
    let file = match input.arguments.first() {
        Some(name) => File::at(session, &locate(session, name)),
        None => library::in_project(session, "collected-files.txt")?,
    };
    let old = Vec::from_iter(file.text(session)?.lines().map(str::to_owned));
    let new = Vec::from_iter(file_names(input.text).into_iter().filter(|name| !old.contains(name)));
    if !new.is_empty() {
        file.write(session, &format!("{}\n", [old, new.clone()].concat().join("\n")))?;
        session.user.note(format!("Added {} to {file}.", count(new.len(), "name")));
    }
    Ok(Said::default())
}

/// A process of its own draws the page, since a diagram may take without end.
fn page(chat: &mut Chat, input: &Input) -> Result<Said, Stop> {
    let (session, name) = (&chat.session, "the page's renderer");
    let kinglet = std::env::current_exe().map_err(Stop::not_achieved)?;
    let (line, seconds) =
        (format!("{} {PAGE_ARGUMENT}", quote(&kinglet.to_string_lossy())), session.settings.automation.seconds);
    let path = session.workspace.cache_folder()?.join("reply.html");
    write_own_file(&path, b"")?;
    let line = &format!("{line} > {}", quote(&path.to_string_lossy()));
    let ran = Program { name, line, directory: &session.directory, variables: Vec::new(), seconds }
        .run(session, input.text)?;
    if ran.status != 0 {
        return Err(Stop::not_achieved(format!("{name} failed ({}); try `/proc run md`", ran.said())));
    } else if let Some(name) = input.arguments.first() {
        let page = std::fs::read_to_string(&path).map_err(Stop::not_achieved)?;
        crate::commands::writing::write_named(session, name, &page, "mdx")?;
        return Ok(Said::listing(&[(*name).to_owned()], [("file", (*name).to_owned())]));
    }
    let path = path.display().to_string();
    if !session.manner.is_unattended && session.user.agrees("Open it in your browser?", true) {
        let opener = if cfg!(windows) {
            "start \"\""
        } else if cfg!(target_os = "macos") {
            "open"
        } else {
            "xdg-open"
        };
        let shell = session.workspace.shell(&session.directory, session.gate.run_for_user());
        shell.launch(&format!("{opener} {}", quote(&path)), Duration::from_secs(1), &session.user.cancel)?;
    }
    Ok(Said::listing(std::slice::from_ref(&path), [("file", path.clone())]))
}
