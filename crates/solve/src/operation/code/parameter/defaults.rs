//! Reads the default and the type that a request gives a new parameter.

use kinglet_lang::Span;
use lazy_regex::{regex_captures, regex_is_match};

use super::cues::{DEFAULT, UNCHANGED};
use super::value::{leading_type, leading_value};
use super::wish::Wish;
use crate::request::Request;

/// Reads the type and the default. Returns `None` if the request speaks of a default that cannot be read.
pub fn read(request: &Request, name: &Span, wish: &mut Wish) -> Option<()> {
    let Request { brief, prose, .. } = request;
    let mut rest = &brief[name.end..];
    if let Some(typed) = rest.trim_start_matches('?').strip_prefix(": ") {
        let annotation = leading_type(typed)?;
        rest = &typed.trim_start()[annotation.len()..];
        wish.annotation = Some(annotation.to_owned());
    } else if let Some((_, typed)) = regex_captures!(r"\b(?:of type|typed as|typed|annotated as) (.*)", rest) {
        wish.annotation = Some(leading_type(typed)?.to_owned());
    }
    let given = if let Some(value) = rest.trim_start().strip_prefix('=') {
        Some(leading_value(value)?)
    } else if let Some(cue) = DEFAULT.find_all(prose).find(|cue| cue != name) {
        default_near(brief, &cue)?
    } else {
        let callers = regex_captures!(
            r"callers? (?:\w+ )?(?:pass|use|get|give)s? (.*)|pass(?:ing)? (\S+) (?:at|from|in|for) .*call",
            rest
        );
        let hard_coded = regex_captures!(r#"(?:hard.?coded|magic) (?:[a-z]+ ){0,2}?(["'0-9-].*)"#, brief);
        let value = callers.map(|(_, after, before)| if after.is_empty() { before } else { after });
        value.or(hard_coded.map(|(_, value)| value)).and_then(leading_value)
    };
    wish.default = given.map(str::to_owned);
    Some(())
}

/// Reads the value beside the word "default". The inner result is `None` if it is to be whatever is used today.
fn default_near<'t>(text: &'t str, cue: &Span) -> Option<Option<&'t str>> {
    let before = regex_captures!(r#"("[^"]*"|'[^']*'|[^\s(]+) (?:by|as(?: the| its)?) $"#, &text[..cue.start]);
    if let Some((_, value)) = before.filter(|(_, value)| !value.ends_with([',', ';']) && *value != "and") {
        return leading_value(value).map(Some);
    }
    // A cue in an unspaced script runs on into the value.
    let cue_end = text[cue.clone()]
        .find(|c: char| c.is_ascii() && !text[cue.start..].starts_with(|first: char| first < '\u{2e80}'));
    let after = &text[cue_end.map_or(cue.end, |length| cue.start + length)..];
    let (_, value) = regex_captures!(r"(?s)^(?: (?:value|it|to|of|is|should|be|es|de|ist)\b| ?[:=])*(.*)", after)?;
    let clause = value.split([',', ';']).next().unwrap_or_default();
    let leading = leading_value(value);
    let is_word = leading.is_none_or(|value| value.chars().all(|letter| letter.is_ascii_lowercase()));
    let keeps_value = UNCHANGED.is_in(clause) || text[..cue.start].ends_with("same ");
    if is_word
        && keeps_value
        && !regex_is_match!(r"^ ?(?:true|false|none|null|on|off)\b|current (?:dir|work|time|date|user)", clause)
    {
        return Some(None);
    }
    leading.map(Some)
}
