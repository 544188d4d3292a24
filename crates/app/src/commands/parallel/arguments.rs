//! Reads the arguments of `/parallel`.
//!
//! Invariant: options are recognised only at the start and the end of the arguments. The text between is the prompt, so
//! a word in the middle of a prompt is never taken for an option.

use kinglet_session::profiles::Worker;
use kinglet_session::words::{first_word, is_name, unquoted};

const CONTEXT_FLAGS: [&str; 3] = ["--ctx", "--last", "--no-ctx"];

/// How much of the conversation the workers get.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SentContext {
    Whole,
    LastMessage,
    Nothing,
}

/// The arguments as they were written, before placeholders are substituted.
#[derive(Debug, PartialEq, Eq)]
pub struct ParallelArguments<'a> {
    pub prompt: &'a str,
    /// Each is `HOST|MODEL|FILE`, or the name of a profile.
    pub workers: Vec<&'a str>,
    pub context: SentContext,
}

impl<'a> ParallelArguments<'a> {
    /// Takes options off both ends of `text` until only the prompt is left.
    pub fn parse(mut text: &'a str) -> Self {
        let mut leading = Vec::new();
        let mut trailing = Vec::new();
        loop {
            let has_workers = leading.iter().chain(&trailing).any(|option| !CONTEXT_FLAGS.contains(option));
            if let Some((option, rest)) = take_first_option(text, !has_workers) {
                leading.push(option);
                text = rest;
            } else if let Some((option, rest)) = take_last_option(text, !has_workers) {
                trailing.push(option);
                text = rest;
            } else {
                break;
            }
        }
        let options = leading.into_iter().chain(trailing.into_iter().rev());
        let (flags, workers): (Vec<&str>, Vec<&str>) = options.partition(|option| CONTEXT_FLAGS.contains(option));
        let context = if flags.contains(&"--no-ctx") {
            SentContext::Nothing
        } else if flags.contains(&"--last") {
            SentContext::LastMessage
        } else {
            SentContext::Whole
        };
        Self { prompt: unquoted(text.trim()), workers, context }
    }
}

/// Takes one option off the start of `text`, and returns it with the remaining text. For `profile NAME`, the returned
/// option is the name.
fn take_first_option(text: &str, allows_profile: bool) -> Option<(&str, &str)> {
    let (first, after) = first_word(text);
    if is_option(first) {
        return Some((first, after));
    }
    (allows_profile && names_profile(first) && !after.is_empty()).then(|| first_word(after))
}

/// Does as [`take_first_option`] at the end of `text`.
fn take_last_option(text: &str, allows_profile: bool) -> Option<(&str, &str)> {
    let (before, last) = last_word(text);
    if is_option(last) {
        return Some((last, before));
    }
    let (earlier, previous) = last_word(before);
    (allows_profile && names_profile(previous) && is_name(last)).then_some((last, earlier))
}

fn is_option(word: &str) -> bool {
    CONTEXT_FLAGS.contains(&word) || Worker::is_written(word)
}

fn names_profile(word: &str) -> bool {
    matches!(word, "profile" | "profile:")
}

/// Returns what precedes the last word, and that word.
fn last_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.rsplit_once(char::is_whitespace).unwrap_or(("", text))
}

#[cfg(test)]
mod tests {
    use super::SentContext::{LastMessage, Nothing, Whole};
    use super::*;

    #[test]
    fn options_stand_only_at_the_ends() {
        for (text, prompt, workers, context) in [
            ("\"say \"a|b|c\" now\" --last h:1|m|ctx", "say \"a|b|c\" now", vec!["h:1|m|ctx"], LastMessage),
            ("profile small what is a profile for --no-ctx", "what is a profile for", vec!["small"], Nothing),
            ("\"why\" profile: review", "why", vec!["review"], Whole),
            ("profile small what matches cat|dog|bird", "what matches cat|dog|bird", vec!["small"], Whole),
            ("why h:1|m|ctx h:2|m|ctx", "why", vec!["h:1|m|ctx", "h:2|m|ctx"], Whole),
            ("--last h:1|m|ctx h:2|m|ctx", "", vec!["h:1|m|ctx", "h:2|m|ctx"], LastMessage),
            ("h:1|m|ctx why h:2|m|ctx h:3|m|ctx", "why", vec!["h:1|m|ctx", "h:2|m|ctx", "h:3|m|ctx"], Whole),
        ] {
            assert_eq!(ParallelArguments::parse(text), ParallelArguments { prompt, workers, context });
        }
    }
}
