//! Searches the names and the content of the project's files.

use kinglet_base::wording::{count, excerpt};
use kinglet_base::{Error, ProjectPath, Result, Text};
use kinglet_session::Env;
use kinglet_session::words::take_flag;
use kinglet_workspace::is_key_file;
use regex::{Regex, RegexBuilder};

use super::take_value;
use crate::commands::table::usage;

const MOST_MATCHES: usize = 200;
/// Files of more bytes than this are not searched.
const LARGEST_SEARCHED: u64 = 2_000_000;
/// At most this many bytes of a matching line are shown.
const LONGEST_LINE: usize = 200;

/// Returns the matches of the pattern in `words`, one on each line.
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
    if matches.len() > MOST_MATCHES {
        matches.truncate(MOST_MATCHES);
        matches.push(format!("… only the first {MOST_MATCHES}; narrow the pattern"));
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

/// Adds matching lines to `matches`, until there are more than can be shown.
fn search_content(env: &Env, files: &[ProjectPath], regex: &Regex, matches: &mut Vec<String>) -> Result<()> {
    let is_too_large = |file: &ProjectPath| {
        file.under(env.workspace.root()).metadata().is_ok_and(|metadata| metadata.len() > LARGEST_SEARCHED)
    };
    let mut skipped = 0;
    for file in files {
        if env.user.cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
        if matches.len() > MOST_MATCHES {
            break;
        }
        if is_key_file(file.as_path()) || is_too_large(file) {
            skipped += 1;
        } else if let Some(text) = env.workspace.read(file).ok().flatten().and_then(Text::new) {
            let lines = text.view().lines().enumerate().filter(|(_, line)| regex.is_match(line));
            for (index, line) in lines.take(MOST_MATCHES + 1) {
                matches.push(format!("{file}:{}: {}", index + 1, excerpt(line, LONGEST_LINE)));
            }
        }
    }
    if skipped > 0 {
        env.user.note(format!("Not searched: {}, too large or holding keys.", count(skipped, "file")));
    }
    Ok(())
}
