//! The forms of the map command, and the usage errors for a call that matches none of them.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};

/// An error message quotes at most this many bytes of an unknown action.
const MAX_QUOTED_ACTION: usize = 40;

/// Each way to call the map command: its arguments, and what that does.
pub const FORMS: &[(&str, &str)] = &[
    ("locate TEXT", "Rank the regions that a request or a traceback is about"),
    ("suspects [PATH|TEST...]", "Run the tests, and rank the code that their failure may come from"),
    ("symbol NAME", "Show where a name is defined and used"),
    ("overview [TOKENS]", "Outline the project"),
    ("find [TERM...] [-d 1|2|3]", "Filter the map by `name`, `!name`, `\\line`, `\\!line`, `-shown` and `-!hidden`"),
    ("trace NAME [-d N]", "What depends on a name or a file"),
    ("trace deps NAME [-d N] [-leaf]", "What it depends on"),
    ("trace NAME NAME", "Paths between two"),
    ("index [FOLDER] [2|3]", "Write `map.txt`, with variables at depth 3"),
    ("diff", "Compare the last two `map.txt`"),
    ("idiff [FOLDER] [2|3]", "Write it again, then compare"),
    ("keyword index", "Write `keyword.txt`"),
    (
        "keyword extract TEXT|FILE [-f] [-a] [-n] [-c]",
        "The project's names in a text: by parts, sorted, counted, with commas",
    ),
];

/// The actions (subcommands) of the map command, one of which begins every call.
pub const ACTIONS: &[&str] =
    &["locate", "suspects", "symbol", "overview", "find", "trace", "index", "diff", "idiff", "keyword"];

/// Makes the error for a wrong call of `action`, which may itself be empty or unknown.
pub fn usage(action: &str) -> Error {
    let actions = ACTIONS.join(", ");
    if action.is_empty() {
        return Error::bad_usage(format!("say what to do with the map: {actions}"));
    }
    let forms: Vec<String> = FORMS
        .iter()
        .filter(|(form, _)| form.split(' ').next() == Some(action))
        .map(|(form, _)| format!("map {form}"))
        .collect();
    if forms.is_empty() {
        let action = excerpt(action, MAX_QUOTED_ACTION);
        return Error::bad_usage(format!("there is no map {action}; choose from {actions}"));
    }
    Error::bad_usage(format!("usage: {}", forms.join(", or ")))
}

/// Takes `-d N` out of the `words` of `action`, and returns the number.
pub fn take_depth(words: &mut Vec<&str>, action: &str) -> Result<Option<usize>> {
    let Some(position) = words.iter().position(|word| *word == "-d") else { return Ok(None) };
    let depth = words.get(position + 1).and_then(|depth| depth.parse().ok());
    let depth = depth.filter(|depth| *depth > 0).ok_or_else(|| usage(action))?;
    words.drain(position..position + 2);
    Ok(Some(depth))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_call_is_told_the_right_ones() {
        for (action, start) in [
            ("", "say what to do with the map: locate, "),
            ("draw", "there is no map draw; choose from locate, "),
            ("keyword", "usage: map keyword index, or map keyword extract "),
        ] {
            assert!(usage(action).message.starts_with(start), "{action}");
        }
    }

    #[test]
    fn a_depth_is_a_positive_number() {
        let mut words = vec!["a", "-d", "2", "b"];
        assert_eq!(take_depth(&mut words, "find"), Ok(Some(2)));
        assert_eq!(words, ["a", "b"]);
        for mut words in [vec!["-d"], vec!["-d", "0"], vec!["-d", "deep"]] {
            assert_eq!(take_depth(&mut words, "find"), Err(usage("find")));
        }
    }
}
