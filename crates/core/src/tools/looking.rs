//! Tools that read the project.

use globset::{GlobBuilder, GlobMatcher};
use kinglet_knowledge::documents::Format;
use kinglet_knowledge::images::is_image;
use kinglet_workspace::{ProjectPath, Text, fingerprint};
use regex::RegexBuilder;
use std::collections::BTreeSet;

use super::{Arguments, Failure, Offered, Outcome, Tool, advice, existing, knowing, missing, place};
use crate::agent::Agent;
use crate::chat::attach::{fitting_lines, read_text_at};
use crate::chat::secrets::is_key_file;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{count, size};

const LONGEST_LINE: usize = 1000;
const LONGEST_MATCH: usize = 200;
const LARGEST_SEARCHED: u64 = 2_000_000;

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "read",
        aliases: "read_file view view_file open_file cat",
        parameters: "path offset?#",
        description: "Read a file",
        offered: Offered::Always,
        run: read,
    },
    Tool {
        name: "ls",
        aliases: "list_files list_directory list_dir",
        parameters: "path?",
        description: "List a folder",
        offered: Offered::Always,
        run: ls,
    },
    Tool {
        name: "grep",
        aliases: "search_code grep_search search_files",
        parameters: "pattern path?",
        description: "Search in files",
        offered: Offered::Always,
        run: grep,
    },
    Tool {
        name: "find",
        aliases: "find_files glob",
        parameters: "pattern",
        description: "Find files by glob",
        offered: Offered::Always,
        run: find,
    },
    Tool {
        name: "find_symbol",
        aliases: "find_definition",
        parameters: "name",
        description: "Show a definition and its uses",
        offered: Offered::Always,
        run: |agent, arguments| Ok(crate::map::symbol(&agent.chat.session, &arguments.required("name")?)?),
    },
];

fn clipped(line: &str, bytes: usize) -> String {
    match line.split_at(line.floor_char_boundary(bytes)) {
        (whole, "") => format!("{whole}\n"),
        (start, rest) => format!("{start} [and {} more on this line]\n", size(rest.len() as u64)),
    }
}

/// As many of `lines` as there is room for, and what `rest` says given how many that is.
fn page(agent: &Agent, lines: &[String], limit: usize, rest: impl Fn(usize) -> String) -> String {
    let shown =
        fitting_lines(lines.iter().map(String::as_str), agent.room.saturating_sub(30)).clamp(1, limit).min(lines.len());
    lines[..shown].concat() + &if shown < lines.len() { rest(shown) } else { String::new() }
}

pub fn text_of(session: &Session, path: &ProjectPath) -> Result<Text, Failure> {
    let file = path.under(session.workspace.root());
    match file.metadata() {
        Err(_) => Err(missing(session, path)),
        Ok(found) if found.is_dir() => advice(format!("{path} is a folder; list it with ls")),
        Ok(found) if found.len() > session.settings.context.max_file_kb * 1000 => advice(format!(
            "{path} has {}, too much to open; look at a part with bash, as in `head -c 2000`",
            size(found.len())
        )),
        Ok(_) => Ok(read_text_at(session, &file, path.as_str())?),
    }
}

fn read(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let path = place(&agent.chat.session, &arguments.required("path")?)?;
    if is_image(path.as_path()) {
        return knowing::read_image(agent, arguments);
    } else if Format::of(path.as_path()).is_some_and(|format| !format.is_text()) {
        return knowing::read_document(agent, arguments);
    }
    let text = text_of(&agent.chat.session, &path)?;
    let (first, total) = (arguments.number("offset").unwrap_or(1), text.view().lines().count());
    agent.chat.seen.insert(path.clone(), fingerprint(text.bytes()));
    agent.is_secret |= is_key_file(path.as_path());
    if str::from_utf8(text.bytes()).is_err() {
        agent
            .chat
            .session
            .user
            .warn(format!("{path} is not UTF-8, so the model sees a placeholder for some characters"));
    }
    if first > total {
        return if total == 0 {
            Ok("The file is empty.".to_owned())
        } else {
            advice(format!("{path} has only {}", count(total, "line")))
        };
    }
    let limit = arguments
        .number("limit")
        .or(arguments.number("end_line").map(|last| last.saturating_sub(first) + 1))
        .unwrap_or(2000);
    let lines = Vec::from_iter(text.view().lines().skip(first - 1).take(2001).map(|line| clipped(line, LONGEST_LINE)));
    Ok(page(agent, &lines, limit.min(2000), |shown| {
        format!("[Lines {first}-{} of {total}. For more, read with offset {}.]", first + shown - 1, first + shown)
    }))
}

/// The files in the folder that `arguments` name, or that file. A folder that is ignored is listed if it is named.
fn files_under(session: &Session, arguments: &Arguments) -> Result<(ProjectPath, Vec<ProjectPath>), Failure> {
    let folder = existing(session, arguments.word("path").as_deref().filter(|path| *path != "/").unwrap_or("."))?;
    let full = folder.under(session.workspace.root());
    let mut files =
        Vec::from_iter(session.workspace.files()?.into_iter().filter(|file| file.within(&folder).is_some()));
    if files.is_empty() && !folder.as_str().is_empty() {
        let inside = full
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| session.workspace.relative(&entry.path()));
        files = if full.is_file() { vec![folder.clone()] } else { inside.collect() };
    }
    Ok((folder, files))
}

fn ls(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let (folder, files) = files_under(&agent.chat.session, arguments)?;
    let names = BTreeSet::from_iter(files.iter().filter_map(|file| file.within(&folder)).map(|rest| {
        match rest.as_str().split_once('/') {
            Some((inner, _)) => format!("{inner}/\n"),
            None if rest.as_str().is_empty() => format!("{folder}\n"),
            None => format!("{rest}\n"),
        }
    }));
    Ok(listing(agent, Vec::from_iter(names), arguments.number("limit").unwrap_or(500), "The folder is empty."))
}

fn listing(agent: &Agent, lines: Vec<String>, limit: usize, nothing: &str) -> String {
    if lines.is_empty() {
        return nothing.to_owned();
    }
    page(agent, &lines, limit, |shown| format!("[Only the first {shown}. Narrow the path or the pattern.]"))
}

/// Without a slash it matches in any folder, and a plain word matches a part of a name.
fn glob(pattern: &str) -> Result<GlobMatcher, Failure> {
    let pattern = pattern.trim_start_matches("./");
    let pattern =
        if pattern.contains(['*', '?', '[', '{', '/']) { format!("**/{pattern}") } else { format!("**/*{pattern}*") };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(true).build();
    glob.map(|glob| glob.compile_matcher()).or_else(|error| advice(format!("{error}; give a glob such as *.py")))
}

fn find(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let (glob, (_, files)) =
        (glob(arguments.required("pattern")?.trim())?, files_under(&agent.chat.session, arguments)?);
    let found = files.iter().filter(|file| glob.is_match(file.as_str())).map(|file| format!("{file}\n"));
    Ok(listing(
        agent,
        found.collect(),
        arguments.number("limit").unwrap_or(1000),
        "No file has such a name. To search inside files, use grep.",
    ))
}

fn grep(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let (session, pattern) = (&agent.chat.session, arguments.required("pattern")?);
    let (limit, context) =
        (arguments.number("limit").unwrap_or(100).min(1000), arguments.number("context").unwrap_or(0).min(20));
    let only = arguments.word("glob").filter(|glob| *glob != pattern).map(|pattern| glob(&pattern)).transpose()?;
    // Models mean some patterns literally and others as expressions.
    let literal = regex::escape(&pattern);
    let mut readings = [format!("{literal}|{pattern}"), literal].into_iter();
    let regex = readings
        .find_map(|source| RegexBuilder::new(&source).case_insensitive(arguments.flag("ignore_case")).build().ok());
    let Some(regex) = regex.filter(|_| !pattern.is_empty()) else { return advice("give a short pattern") };
    let (mut found, mut skipped, (named, files)) = (Vec::new(), 0, files_under(session, arguments)?);
    for path in files.iter().filter(|path| only.as_ref().is_none_or(|only| only.is_match(path.as_str()))) {
        if session.user.cancel.is_cancelled() {
            return Err(Stop::interrupted().into());
        } else if found.len() > limit {
            break;
        } else if path.under(session.workspace.root()).metadata().is_ok_and(|file| file.len() > LARGEST_SEARCHED)
            || (is_key_file(path.as_path()) && *path != named)
        {
            skipped += 1;
            continue;
        }
        let Some(text) = session.workspace.read(path).ok().flatten().and_then(Text::new) else { continue };
        let lines = Vec::from_iter(text.view().lines());
        let hits = (0..lines.len()).filter(|&at| regex.is_match(lines[at])).take(limit + 1);
        let shown =
            BTreeSet::from_iter(hits.flat_map(|at| at.saturating_sub(context)..lines.len().min(at + context + 1)));
        found.extend(shown.into_iter().map(|at| format!("{path}:{}: {}", at + 1, clipped(lines[at], LONGEST_MATCH))));
    }
    agent.is_secret |= is_key_file(named.as_path());
    let skipped = if skipped > 0 {
        format!("\n[Not searched: {}, too large or holding keys.]", count(skipped, "file"))
    } else {
        String::new()
    };
    Ok(listing(agent, found, limit, "No matches. Try one short word.").trim_end().to_owned() + &skipped)
}
