//! Turns a mistyped command, keyword or name into the one that was meant.

use kinglet_base::wording::{excerpt, nearest};
use kinglet_base::{Error, Result};
use kinglet_protocol::Answer;
use kinglet_session::User;
use kinglet_workspace::Authority;

use super::table::{self, Spelling, usage};

/// A message quotes at most this many bytes of an unknown word.
const MAX_QUOTED_BYTES: usize = 80;

/// Finds the command that `typed` names, or was meant to name.
pub fn command(user: &User, authority: Authority, typed: &str) -> Result<Spelling> {
    if let Some(spelling) = table::find(typed) {
        return Ok(spelling);
    }
    let meant = corrected(user, authority, "/", typed, table::suggested_names(), "/help lists the commands")?;
    table::find(meant).ok_or_else(|| usage("help"))
}

/// Finds the keyword that `typed` is, or was meant to be. `before` is what precedes it on the line.
pub fn keyword(
    user: &User,
    authority: Authority,
    before: &str,
    typed: &str,
    keywords: &[&'static str],
) -> Result<&'static str> {
    if let Some(&keyword) = keywords.iter().find(|keyword| keyword.eq_ignore_ascii_case(typed)) {
        return Ok(keyword);
    }
    let remedy = format!("choose from {}", keywords.join(", "));
    corrected(user, authority, before, typed, keywords.iter().copied(), &remedy)
}

/// Returns the option closest to the mistyped word `typed`. The user is asked to confirm it, unless a model wrote the
/// line.
///
/// `before` is the text that precedes the word on the line, and `remedy` is the advice that ends the error message.
pub fn corrected<'o>(
    user: &User,
    authority: Authority,
    before: &str,
    typed: &str,
    options: impl IntoIterator<Item = &'o str>,
    remedy: &str,
) -> Result<&'o str> {
    let unknown = format!("there is no {before}{}", excerpt(typed, MAX_QUOTED_BYTES));
    let meant = nearest(typed, options).ok_or_else(|| Error::bad_usage(format!("{unknown}; {remedy}")))?;
    // A model's typo is corrected without asking, since an error would cost it a whole turn. The corrected command or
    // path still goes through the permission checks afterwards.
    if authority.is_model() {
        user.warn(format!("{unknown}, so it is taken for {meant}"));
        return Ok(meant);
    }
    match user.confirm(format!("Did you mean {before}{meant}?"), true) {
        Answer::Yes => Ok(meant),
        Answer::Nobody => Err(Error::bad_usage(format!("{unknown}; did you mean {before}{meant}?"))),
        _ => Err(Error::bad_usage(format!("{unknown}; {remedy}"))),
    }
}
