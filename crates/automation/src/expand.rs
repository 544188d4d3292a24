//! Substitutes values for the placeholders `{{name}}` (a variable), `$` (the last output) and `~` (the last input).
//! Also parses the suffix `-> name`, which captures a line's output in a variable.
//!
//! Invariant: substituted text is never scanned again, so placeholders inside a value are not expanded.

use std::collections::BTreeMap;

use kinglet_base::{Error, Result, quote};
use kinglet_session::words::words;
use lazy_regex::regex;
use regex::{Captures, Regex};

/// Maps names to their values, for variables, parameters and aliases.
pub type Named = BTreeMap<String, String>;

const QUOTES: [char; 2] = ['"', '\''];

/// Matches `{{name}}`, whose name is the first group, and `$` or `~` with or without a backslash.
fn placeholder_pattern() -> &'static Regex {
    regex!(r"\{\{([\w-]+)\}\}|\\?[$~]")
}

/// Splits `LINE -> name` into the line and the variable that is to hold what it prints. `\->` is a plain arrow.
pub fn split_capture(text: &str) -> (String, Option<&str>) {
    let Some(found) = regex!(r"\A(.*\S)\s+(\\?)->\s*(\w[\w-]*)\z").captures(text) else {
        return (text.to_owned(), None);
    };
    let (_, [line, backslash, name]) = found.extract();
    if backslash.is_empty() {
        return (line.to_owned(), Some(name));
    }
    match text.rsplit_once("\\->") {
        Some((before, after)) => (format!("{before}->{after}"), None),
        None => (text.to_owned(), None),
    }
}

/// Lists the name of each `{{name}}` in `text`.
pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    placeholder_pattern().captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()))
}

/// Holds what the placeholders of a line stand for.
#[derive(Default)]
pub struct Values<'v> {
    /// The sets of variables, in order of precedence.
    variables: Vec<&'v Named>,
    /// What `$` stands for.
    output: Option<String>,
    /// What `~` stands for.
    input: Option<&'v str>,
}

/// A part of a line whose placeholders are filled.
enum Segment<'t> {
    /// The line's author wrote this.
    Written(&'t str),
    /// This took the place of a placeholder.
    Value(&'t str),
}

/// Says who reads a filled line. A shell has its own meanings for `~` and the backslash.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Destination {
    Kinglet,
    Shell,
}

impl<'v> Values<'v> {
    /// Takes sets of variables, of which earlier ones shadow later ones.
    pub(crate) fn of_variables(variables: Vec<&'v Named>) -> Self {
        Self { variables, output: None, input: None }
    }

    /// Adds the last output and the last input, for `$` and `~`.
    pub(crate) fn with_last(self, output: Option<String>, input: Option<&'v str>) -> Self {
        Self { output, input, ..self }
    }

    /// Keeps only `$` and `~`, so that `{{name}}` stays as it is written.
    pub fn without_variables(self) -> Self {
        Self { variables: Vec::new(), ..self }
    }

    /// Returns the value of a variable or parameter. An empty one counts as not set.
    pub fn variable(&self, name: &str) -> Option<&'v str> {
        let value = self.variables.iter().find_map(|named| named.get(name));
        value.map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Substitutes values for the placeholders in `text`. A placeholder without a value is left as it is.
    pub fn fill(&self, text: &str) -> String {
        let segments = self.segments(text, Destination::Kinglet);
        segments.into_iter().map(|(Segment::Written(text) | Segment::Value(text))| text).collect()
    }

    /// Substitutes and quotes each word separately, so that a value with spaces stays one word. This is for commands
    /// that treat each word as a file to write.
    pub fn fill_words(&self, text: &str) -> String {
        let quoted = |word: String| if word.contains('"') { format!("'{word}'") } else { format!("\"{word}\"") };
        let filled: Vec<String> = words(text).into_iter().map(|word| quoted(self.fill(word))).collect();
        filled.join(" ")
    }

    /// Substitutes values into a shell command, quoted so that the shell takes each one literally. Fails if a value is
    /// in a position where quoting may not be safe.
    pub fn fill_shell(&self, text: &str) -> Result<String> {
        let mut line = String::new();
        // `skeleton` is the line so far with `x` in place of each value. It is used to find the open quote, so that
        // quotes inside earlier values are not mistaken for the author's.
        let mut skeleton = String::new();
        for segment in self.segments(text, Destination::Shell) {
            match segment {
                Segment::Written(text) => {
                    line.push_str(text);
                    skeleton.push_str(text);
                }
                Segment::Value(value) => {
                    line += &shell_literal(&skeleton, value)?;
                    skeleton.push('x');
                }
            }
        }
        Ok(line)
    }

    fn segments<'t>(&'t self, text: &'t str, destination: Destination) -> Vec<Segment<'t>> {
        let mut segments = Vec::new();
        let mut done = 0;
        // Multi-line text is probably pasted, and may contain shell prompts and home paths. So `$` and `~` are
        // placeholders only in single-line text.
        let is_one_line = !text.contains('\n');
        for found in placeholder_pattern().captures_iter(text) {
            let replacement = match found.get(1) {
                Some(name) => self.variable(name.as_str()).map(Segment::Value),
                None if is_one_line => self.sign_replacement(text, &found, destination),
                None => None,
            };
            if let Some(replacement) = replacement {
                let placeholder = found.get_match();
                segments.push(Segment::Written(&text[done..placeholder.start()]));
                segments.push(replacement);
                done = placeholder.end();
            }
        }
        segments.push(Segment::Written(&text[done..]));
        segments
    }

    /// Returns the replacement for a `$` or `~` in `text`, or `None` to leave it as it is. The sign is replaced only if
    /// it is a word by itself, ignoring quotes around it.
    fn sign_replacement<'t>(
        &'t self,
        text: &'t str,
        found: &Captures<'t>,
        destination: Destination,
    ) -> Option<Segment<'t>> {
        let sign = found.get_match();
        let before = &text[..sign.start()];
        let after = &text[sign.end()..];
        let starts_word = before.trim_end_matches(QUOTES).chars().next_back().is_none_or(char::is_whitespace);
        let ends_word = after.trim_start_matches(QUOTES).chars().next().is_none_or(char::is_whitespace);
        if !starts_word || !ends_word {
            return None;
        }
        let is_shell = destination == Destination::Shell;
        match sign.as_str() {
            "$" => self.output.as_deref().map(Segment::Value),
            // To a shell, a bare `~` is the home folder.
            "~" if is_shell && !before.ends_with(QUOTES) => None,
            "~" => self.input.map(Segment::Value),
            _ if is_shell => None,
            escaped => Some(Segment::Written(&escaped[1..])),
        }
    }
}

/// Quotes `value` so that the shell takes it literally when it follows the text `before`.
fn shell_literal(before: &str, value: &str) -> Result<String> {
    let quoted = quote(value);
    if quoted == value {
        return Ok(quoted);
    }
    // Substitutions, here-documents and comments have their own quoting rules, which `open_quote` does not track.
    let nesting = regex!(r"`|\$[({\[']|<<|(?:^|[\s;&|()<>])#");
    if nesting.is_match(before) || before.ends_with(['\\', '$', '^']) {
        return Err(Error::bad_usage(
            "a value with spaces or signs cannot be quoted safely after a substitution, a comment or a backslash; \
             assign it first, as in `V={{name}}; ...`",
        ));
    }
    Ok(match open_quote(before) {
        // format! => Close the author's quote, insert the quoted value, and reopen the quote.
        Some(mark) => format!("{mark}{quoted}{mark}"),
        // The value is the command itself, so its words are the program and its arguments.
        None if before.trim().is_empty() => words(value).into_iter().map(quote).collect::<Vec<_>>().join(" "),
        None => quoted,
    })
}

/// Returns the quotation mark that is open at the end of a shell's command line.
fn open_quote(line: &str) -> Option<char> {
    let mut open = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (open, character) {
            (None | Some('"'), '\\') if cfg!(unix) => {
                characters.next();
            }
            (None, '"') => open = Some('"'),
            (None, '\'') if cfg!(unix) => open = Some('\''),
            (Some(mark), _) if mark == character => open = None,
            _ => {}
        }
    }
    open
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_and_set_variables_are_replaced_and_only_once() {
        let named = Named::from([("a".to_owned(), "$ ~ {{a}}".to_owned()), ("unset".to_owned(), String::new())]);
        let values = Values::of_variables(vec![&named]).with_last(Some("~".to_owned()), Some("in"));
        for (text, expected) in [
            ("{{a}} {{unset}} {{other}}", "$ ~ {{a}} {{unset}} {{other}}"),
            (r#"$ "$" "so $" ~ \$ \~"#, r#"~ "~" "so ~" in $ ~"#),
            ("$HOME HEAD~1 end$ ~/x", "$HOME HEAD~1 end$ ~/x"),
            ("$ ls\n$ pwd", "$ ls\n$ pwd"),
        ] {
            assert_eq!(values.fill(text), expected);
        }
        assert_eq!(values.fill_shell("ls ~ \"~\"").unwrap(), "ls ~ \"in\"");
    }

    #[test]
    fn a_value_reaches_a_program_as_it_is_inside_any_quotes() {
        let value = "a 'b' \"c\" $(d) `e` ; \\ \n *";
        let named = Named::from([("v".to_owned(), value.to_owned())]);
        let values = Values::of_variables(vec![&named]);
        for word in ["{{v}}", "\"{{v}}\"", "'{{v}}'", "\"\"'{{v}}'"] {
            let line = values.fill_shell(&format!("printf %s \\\"{word}")).unwrap();
            let output = kinglet_base::shell_command(&line).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), format!("\"{value}"), "{line}");
        }
        for line in ["echo \"$(echo {{v}})\"", "echo `echo {{v}}`", "echo \\{{v}}", "echo;# {{v}}"] {
            assert!(values.fill_shell(line).is_err(), "{line}");
        }
    }

    #[test]
    fn a_capture_ends_a_single_line() {
        assert_eq!(split_capture("/tree ->files"), ("/tree".to_owned(), Some("files")));
        assert_eq!(split_capture(r"fn f() \-> usize"), ("fn f() -> usize".to_owned(), None));
        for text in ["a\nfn f() -> usize", "a->b", "a -> b c"] {
            assert_eq!(split_capture(text), (text.to_owned(), None));
        }
    }
}
