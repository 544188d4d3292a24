//! `/find`, which searches the names and the content of the project's files with a regular expression.

use kinglet_base::wording::{count, excerpt};
use kinglet_base::{Error, ProjectPath, Result, Text};
use kinglet_session::Env;
use kinglet_session::words::take_flag;
use kinglet_workspace::is_key_file;
use regex::{Regex, RegexBuilder};

use super::take_value;
use crate::commands::table::usage;

const MAX_MATCHES: usize = 200;
/// The content of a larger file is not searched.
const MAX_FILE_BYTES: u64 = 2_000_000;
/// At most this many bytes of a matching line are shown.
const MAX_LINE_BYTES: usize = 200;

/// Searches for the pattern in `words`, and returns one match per line.
///
/// `-f` selects file names and `-c` selects content. With neither flag, or with both, names and content are both
/// searched. `-i` ignores letter case, and `--ext EXT` limits the search to files with that extension.
pub fn search(env: &Env, mut words: Vec<&str>) -> Result<String> {
    let extension = take_value(&mut words, "--ext").map(|typed| typed.trim_start_matches(['*', '.']).to_lowercase());
    let only_names = take_flag(&mut words, "-f");
    let only_content = take_flag(&mut words, "-c");
    let ignores_case = take_flag(&mut words, "-i");
    let regex = compile(&words.join(" "), ignores_case)?;

    let mut files = env.workspace.files()?;
    if let Some(extension) = extension {
        files.retain(|file| file.extension() == extension);
    }
    let mut matches = Vec::new();
    if only_names || !only_content {
        matches.extend(files.iter().filter(|file| regex.is_match(file.file_name())).map(ProjectPath::to_string));
    }
    if only_content || !only_names {
        search_content(env, &files, &regex, &mut matches)?;
    }
    if matches.len() > MAX_MATCHES {
        matches.truncate(MAX_MATCHES);
        matches.push(format!("… only the first {MAX_MATCHES}; narrow the pattern"));
    }
    Ok(matches.join("\n"))
}

fn compile(pattern: &str, ignores_case: bool) -> Result<Regex> {
    if pattern.is_empty() {
        return Err(usage("find"));
    }
    RegexBuilder::new(pattern).case_insensitive(ignores_case).build().map_err(|error| {
        let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        let escaped = regex::escape(pattern);
        Error::bad_usage(format!("that is no regular expression ({cause}); for the text itself, try {escaped}"))
    })
}

/// Adds matching lines to `matches`, and stops once there are more than [`MAX_MATCHES`].
///
/// Files that are too large, or whose names suggest that they hold secrets, are skipped and counted in a note to the
/// user. That note calls secrets "keys".
fn search_content(env: &Env, files: &[ProjectPath], regex: &Regex, matches: &mut Vec<String>) -> Result<()> {
    let is_too_large = |file: &ProjectPath| {
        file.under(env.workspace.root()).metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES)
    };
    let mut skipped = 0;
    for file in files {
        if env.user.cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
        if matches.len() > MAX_MATCHES {
            break;
        }
        if is_key_file(file.as_path()) || is_too_large(file) {
            skipped += 1;
        } else if let Some(text) = env.workspace.read(file).ok().flatten().and_then(Text::new) {
            let lines = text.view().lines().enumerate().filter(|(_, line)| regex.is_match(line));
            for (index, line) in lines.take(MAX_MATCHES + 1) {
                matches.push(format!("{file}:{}: {}", index + 1, excerpt(line, MAX_LINE_BYTES)));
            }
        }
    }
    if skipped > 0 {
        env.user.note(format!("Not searched: {}, too large or holding keys.", count(skipped, "file")));
    }
    Ok(())
}
