//! Tools that read the project.

use globset::{GlobBuilder, GlobMatcher};
use kinglet_base::wording::{count, size};
use kinglet_base::{Error, ProjectPath, Text, fingerprint};
use kinglet_knowledge::images::is_image;
use kinglet_protocol::ToolKind;
use kinglet_session::Env;
use kinglet_session::fitting::fitting_lines;
use kinglet_workspace::is_key_file;
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeSet;

use super::paths::{existing, resolve, text_of};
use super::{Arguments, BuiltInTool, ToolContext, ToolError, ToolOutput, advice, knowing};
use crate::attach::warn_unless_utf8;
use crate::declarations::{ToolSpec, parameters_of};
use crate::knowledge::is_binary_document;
use crate::map;

const MAX_LINE_BYTES: usize = 1000;
const MAX_MATCH_BYTES: usize = 200;
const MAX_SEARCHED_BYTES: u64 = 2_000_000;
/// The tokens that are left for the line that says how to get more.
const FOOTER_TOKENS: usize = 30;
const MAX_LINES_READ: usize = 2000;
const USUAL_LISTED: usize = 500;
const USUAL_FOUND: usize = 1000;
const USUAL_MATCHES: usize = 100;
const MAX_MATCHES: usize = 1000;
const MAX_CONTEXT_LINES: usize = 20;

pub const TOOLS: &[BuiltInTool] = &[
    BuiltInTool {
        spec: ToolSpec {
            name: "read",
            aliases: &["read_file", "view", "view_file", "open_file", "cat"],
            hook_name: Some("read_file"),
            description: "Read a file",
            parameters: parameters_of::<ReadParameters>,
            kind: ToolKind::Read,
            ..ToolSpec::BASIC
        },
        run: read,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "ls",
            aliases: &["list_files", "list_directory", "list_dir"],
            hook_name: Some("list_files"),
            description: "List a folder",
            parameters: parameters_of::<LsParameters>,
            kind: ToolKind::Read,
            ..ToolSpec::BASIC
        },
        run: ls,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "grep",
            aliases: &["search_code", "grep_search", "search_files"],
            hook_name: Some("search_code"),
            description: "Search in files",
            parameters: parameters_of::<GrepParameters>,
            kind: ToolKind::Search,
            ..ToolSpec::BASIC
        },
        run: grep,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "find",
            aliases: &["find_files", "glob"],
            hook_name: Some("find_files"),
            description: "Find files by glob",
            parameters: parameters_of::<FindParameters>,
            kind: ToolKind::Search,
            ..ToolSpec::BASIC
        },
        run: find,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "find_symbol",
            aliases: &["find_definition"],
            description: "Show a definition and its uses",
            parameters: parameters_of::<SymbolParameters>,
            kind: ToolKind::Search,
            ..ToolSpec::BASIC
        },
        run: find_symbol,
    },
];

#[derive(Deserialize, JsonSchema)]
struct ReadParameters {
    path: String,
    /// The first line, counted from 1.
    offset: Option<usize>,
    #[schemars(extend("advertised" = false))]
    limit: Option<usize>,
    #[schemars(extend("advertised" = false))]
    end_line: Option<usize>,
}

fn read(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let parameters: ReadParameters = arguments.read()?;
    let path = resolve(context.turn.env, &parameters.path)?;
    if is_image(path.as_path()) {
        return knowing::read_image(context, arguments);
    }
    if is_binary_document(path.as_path()) {
        return knowing::read_document(context, arguments);
    }
    let text = text_of(context.turn.env, context.turn.authority, &path)?;
    context.turn.thread.seen.insert(path.clone(), fingerprint(text.bytes()));
    context.is_secret |= is_key_file(path.as_path());
    warn_unless_utf8(context.turn.env, &path.to_string(), &text);

    let first = parameters.offset.unwrap_or(1);
    let total = text.view().lines().count();
    if total == 0 {
        return Ok("The file is empty.".to_owned());
    }
    if first > total {
        return advice(format!("{path} has only {}", count(total, "line")));
    }
    let up_to_end_line = parameters.end_line.map(|last| last.saturating_sub(first) + 1);
    let limit = parameters.limit.or(up_to_end_line).unwrap_or(MAX_LINES_READ).min(MAX_LINES_READ);
    // Take one line more than the maximum, so that `page` can tell that the file goes on.
    let lines = text.view().lines().skip(first - 1).take(MAX_LINES_READ + 1);
    let lines: Vec<_> = lines.map(|line| clipped(line, MAX_LINE_BYTES)).collect();
    Ok(page(&lines, context.room, limit, |shown| {
        format!("[Lines {first}-{} of {total}. For more, read with offset {}.]", first + shown - 1, first + shown)
    }))
}

#[derive(Deserialize, JsonSchema)]
struct LsParameters {
    path: Option<String>,
    #[schemars(extend("advertised" = false))]
    limit: Option<usize>,
}

fn ls(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let LsParameters { path, limit } = arguments.read()?;
    let (folder, files) = files_under(context.turn.env, path.as_deref())?;
    let line_for = |inside: ProjectPath| match inside.as_str().split_once('/') {
        Some((subfolder, _)) => format!("{subfolder}/\n"),
        None if inside.as_str().is_empty() => format!("{folder}\n"),
        None => format!("{inside}\n"),
    };
    let lines: BTreeSet<_> = files.iter().filter_map(|file| file.within(&folder)).map(line_for).collect();
    let lines: Vec<_> = lines.into_iter().collect();
    Ok(listing(&lines, context.room, limit.unwrap_or(USUAL_LISTED), "The folder is empty."))
}

#[derive(Deserialize, JsonSchema)]
struct GrepParameters {
    pattern: String,
    path: Option<String>,
    #[schemars(extend("advertised" = false))]
    limit: Option<usize>,
    /// How many lines to show before and after each match.
    #[schemars(extend("advertised" = false))]
    context: Option<usize>,
    #[schemars(extend("advertised" = false))]
    glob: Option<String>,
    #[serde(default)]
    #[schemars(extend("advertised" = false))]
    ignore_case: bool,
}

fn grep(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let parameters: GrepParameters = arguments.read()?;
    let env = &*context.turn.env;
    let limit = parameters.limit.unwrap_or(USUAL_MATCHES).min(MAX_MATCHES);
    let context_lines = parameters.context.unwrap_or(0).min(MAX_CONTEXT_LINES);
    // `glob` is also a synonym of `pattern`. If it supplied the pattern, it must not filter the files as well.
    let filter = parameters.glob.as_deref().filter(|glob| *glob != parameters.pattern).map(glob).transpose()?;
    let regex = search_pattern(&parameters.pattern, parameters.ignore_case)?;
    let (named, files) = files_under(env, parameters.path.as_deref())?;

    let mut found = Vec::new();
    let mut skipped = 0;
    for path in files.iter().filter(|path| filter.as_ref().is_none_or(|filter| filter.is_match(path.as_str()))) {
        if env.user.cancel.is_cancelled() {
            return Err(Error::interrupted().into());
        }
        if found.len() > limit {
            break;
        }
        let is_too_large =
            path.under(env.workspace.root()).metadata().is_ok_and(|file| file.len() > MAX_SEARCHED_BYTES);
        if is_too_large || (is_key_file(path.as_path()) && *path != named) {
            skipped += 1;
        } else if let Some(text) = env.workspace.read(path).ok().flatten().and_then(Text::new) {
            let matches = matching_lines(text.view(), &regex, limit + 1, context_lines).into_iter();
            found.extend(matches.map(|(number, line)| format!("{path}:{number}: {}", clipped(line, MAX_MATCH_BYTES))));
        }
    }
    context.is_secret |= is_key_file(named.as_path());
    let mut result = listing(&found, context.room, limit, "No matches. Try one short word.").trim_end().to_owned();
    if skipped > 0 {
        result += &format!("\n[Not searched: {}, too large or holding keys.]", count(skipped, "file"));
    }
    Ok(result)
}

/// Models mean some patterns literally and others as regular expressions, so this matches either way.
fn search_pattern(pattern: &str, ignores_case: bool) -> Result<Regex, ToolError> {
    let compile = |source: &str| RegexBuilder::new(source).case_insensitive(ignores_case).build();
    let literal = regex::escape(pattern);
    match compile(&format!("{literal}|{pattern}")).or_else(|_| compile(&literal)) {
        Ok(regex) if !pattern.is_empty() => Ok(regex),
        _ => advice("give a short pattern"),
    }
}

/// The first `most` lines that match and those around them, each with its number.
fn matching_lines<'t>(text: &'t str, regex: &Regex, most: usize, context_lines: usize) -> Vec<(usize, &'t str)> {
    let lines: Vec<_> = text.lines().collect();
    let around = |index: usize| index.saturating_sub(context_lines)..lines.len().min(index + context_lines + 1);
    let matches = (0..lines.len()).filter(|&index| regex.is_match(lines[index])).take(most);
    let shown: BTreeSet<_> = matches.flat_map(around).collect();
    shown.into_iter().map(|index| (index + 1, lines[index])).collect()
}

#[derive(Deserialize, JsonSchema)]
struct FindParameters {
    pattern: String,
    #[schemars(extend("advertised" = false))]
    path: Option<String>,
    #[schemars(extend("advertised" = false))]
    limit: Option<usize>,
}

fn find(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let FindParameters { pattern, path, limit } = arguments.read()?;
    let glob = glob(pattern.trim())?;
    let (_, files) = files_under(context.turn.env, path.as_deref())?;
    let found: Vec<_> =
        files.iter().filter(|file| glob.is_match(file.as_str())).map(|file| format!("{file}\n")).collect();
    let nothing = "No file has such a name. To search inside files, use grep.";
    Ok(listing(&found, context.room, limit.unwrap_or(USUAL_FOUND), nothing))
}

/// Compiles `pattern` to match at any depth. A plain word matches any file name that contains it.
fn glob(pattern: &str) -> Result<GlobMatcher, ToolError> {
    let pattern = pattern.trim_start_matches("./");
    let pattern =
        if pattern.contains(['*', '?', '[', '{', '/']) { format!("**/{pattern}") } else { format!("**/*{pattern}*") };
    match GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => advice(format!("{error}; give a glob such as *.py")),
    }
}

#[derive(Deserialize, JsonSchema)]
struct SymbolParameters {
    name: String,
}

fn find_symbol(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let SymbolParameters { name } = arguments.read()?;
    Ok(map::symbol(context.turn.env, &name)?)
}

/// Resolves `written`, and lists the files in that folder, or that file. An ignored folder is listed if it is named.
fn files_under(env: &Env, written: Option<&str>) -> Result<(ProjectPath, Vec<ProjectPath>), ToolError> {
    let named = existing(env, written.filter(|path| *path != "/").unwrap_or("."))?;
    let mut files: Vec<_> = env.workspace.files()?.into_iter().filter(|file| file.within(&named).is_some()).collect();
    if files.is_empty() && !named.as_str().is_empty() {
        let full = named.under(env.workspace.root());
        if full.is_file() {
            files.push(named.clone());
        } else if let Ok(entries) = full.read_dir() {
            files.extend(entries.flatten().filter_map(|entry| env.workspace.relative(&entry.path())));
        }
    }
    Ok((named, files))
}

/// Cuts `line` to `bytes`, says so, and ends it with a newline.
fn clipped(line: &str, bytes: usize) -> String {
    match line.split_at(line.floor_char_boundary(bytes)) {
        (whole, "") => format!("{whole}\n"),
        (start, rest) => format!("{start} [and {} more on this line]\n", size(rest.len() as u64)),
    }
}

/// Joins as many of `lines` as fit in `room` tokens, up to `limit`. If some are left, `footer` is given how many fit.
fn page(lines: &[String], room: usize, limit: usize, footer: impl Fn(usize) -> String) -> String {
    let fitting = fitting_lines(lines.iter().map(String::as_str), room.saturating_sub(FOOTER_TOKENS));
    let shown = fitting.clamp(1, limit).min(lines.len());
    let mut page = lines[..shown].concat();
    if shown < lines.len() {
        page += &footer(shown);
    }
    page
}

fn listing(lines: &[String], room: usize, limit: usize, nothing: &str) -> String {
    if lines.is_empty() {
        return nothing.to_owned();
    }
    page(lines, room, limit, |shown| format!("[Only the first {shown}. Narrow the path or the pattern.]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_literally_or_as_an_expression() {
        for (pattern, line) in [("a.b(", "x = a.b(1)"), ("a[0]", "a[0] = 1"), ("^def \\w+", "def f():")] {
            assert!(search_pattern(pattern, false).unwrap().is_match(line), "{pattern}");
        }
        assert!(search_pattern("", false).is_err());
    }

    #[test]
    fn a_glob_matches_in_any_folder() {
        for (pattern, path, expected) in
            [("*.py", "src/A.PY", true), ("cart", "src/carts.js", true), ("src/*.py", "src/deep/a.py", false)]
        {
            assert_eq!(glob(pattern).unwrap().is_match(path), expected, "{pattern}");
        }
    }
}
