//! `map keyword`: lists the identifiers in the project, and finds those that occur in a text.

use kinglet_base::wording::count;
use kinglet_base::{Error, Result};
use kinglet_index::chart::{Extraction, Keywords};
use kinglet_session::words::take_flag;
use kinglet_session::{Env, files};
use kinglet_workspace::Authority;

use super::charts::{self, FULL_DEPTH};
use super::shown::Shown;
use super::stored::{self, MAP};

/// Writes `keyword.txt`.
pub fn index(env: &Env) -> Result<String> {
    // The line numbers in `keyword.txt` refer to `map.txt`, so that file has to exist first.
    if stored::read(env, MAP)?.is_none() {
        env.user.note(charts::index(env, &[])?);
    }
    let keywords = Keywords::of(&stored::read(env, MAP)?.unwrap_or_default());
    let path = stored::write(env, "keyword.txt", &keywords.csv())?;
    Ok(format!("Wrote {} to {path}.", count(keywords.count(), "keyword")))
}

/// Shows the project's names that occur in `words`, or in the file that they name.
pub fn extract(env: &Env, authority: Authority, words: &[&str]) -> Result<Shown> {
    let mut words = words.to_vec();
    let is_fuzzy = take_flag(&mut words, "-f");
    let is_alphabetical = take_flag(&mut words, "-a");
    let shows_counts = take_flag(&mut words, "-n");
    let is_by_count = take_flag(&mut words, "-s") || shows_counts;
    let separator = if take_flag(&mut words, "-c") { ", " } else { "\n" };
    let text = match words[..] {
        [name] if files::locate(env, name).is_file() => files::read_exact(env, authority, name)?.view().to_owned(),
        _ => words.join(" "),
    };

    let keywords = Keywords::of(&charts::chart(env, true, |_| true)?.text("", FULL_DEPTH));
    let found = keywords.extract(&text, Extraction { is_fuzzy, is_alphabetical, is_by_count });
    if found.is_empty() {
        let remedy = if is_fuzzy { "" } else { "; -f matches parts of names" };
        return Err(Error::not_achieved(format!("none of the project's names is in that{remedy}")));
    }
    let names: Vec<String> = found
        .into_iter()
        .map(|(name, count)| if shows_counts { format!("{name}({count})") } else { name.to_owned() })
        .collect();
    Ok(Shown::new(env, names.join(separator)))
}
