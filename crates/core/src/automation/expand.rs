//! Puts values in place of `{{name}}`, `$` and `~`, and reads `-> name`.
//!
//! Invariant: what has been put in is never looked at again.

use kinglet_workspace::Origin;
use kinglet_workspace::platform::quote;
use regex::Regex;
use std::sync::LazyLock;

use super::Named;
use crate::chat::Chat;
use crate::commands::words::words;
use crate::stop::Stop;

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{([\w-]+)\}\}|\\?[$~]").expect("the pattern is valid"));
static CAPTURE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A(.*\S)\s+(\\?)->\s*(\w[\w-]*)\z").expect("the pattern is valid"));
const QUOTES: [char; 2] = ['"', '\''];
/// After one of these, the shell reads quotes by other rules.
static NESTING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"`|\$[({\[']|<<|(?:^|[\s;&|()<>])#").expect("the pattern is valid"));

/// The line, and the variable that is to hold what it prints.
pub fn split_capture(text: &str) -> (String, Option<&str>) {
    match CAPTURE.captures(text).map(|found| found.extract().1) {
        Some([line, "", name]) => (line.to_owned(), Some(name)),
        Some(_) => (text.rsplit_once("\\->").map_or(text.to_owned(), |(line, rest)| format!("{line}->{rest}")), None),
        None => (text.to_owned(), None),
    }
}

pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    TOKEN.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()))
}

#[derive(Default)]
pub struct Values<'v> {
    /// The first that has a name wins.
    variables: Vec<&'v Named>,
    output: Option<&'v str>,
    input: Option<&'v str>,
}

enum Piece<'t> {
    Written(&'t str),
    Value(&'t str),
}

impl<'v> Values<'v> {
    pub fn of(chat: &'v Chat) -> Self {
        let (automation, is_users) = (&chat.automation, chat.session.manner.origin == Origin::User);
        Self {
            variables: vec![&automation.bound, &chat.session.settings.vars],
            output: automation.last_output.as_deref().filter(|_| is_users),
            input: automation.last_input.as_deref().filter(|_| is_users),
        }
    }

    pub fn without_variables(self) -> Self {
        Self { variables: Vec::new(), ..self }
    }

    /// An empty variable is not set.
    pub fn variable(&self, name: &str) -> Option<&'v str> {
        self.variables.iter().find_map(|named| named.get(name)).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn pieces<'t>(&'t self, text: &'t str, is_shell: bool) -> Vec<Piece<'t>> {
        // Pasted text has its own prompts and paths.
        let (mut pieces, mut done, is_one_line) = (Vec::new(), 0, !text.contains('\n'));
        for found in TOKEN.captures_iter(text) {
            let token = found.get_match();
            let (before, after) = (&text[..token.start()], &text[token.end()..]);
            let is_word = is_one_line
                && before.trim_end_matches(QUOTES).chars().next_back().is_none_or(char::is_whitespace)
                && after.trim_start_matches(QUOTES).chars().next().is_none_or(char::is_whitespace);
            let piece = match (found.get(1), token.as_str()) {
                (Some(name), _) => self.variable(name.as_str()).map(Piece::Value),
                _ if !is_word => None,
                (_, "$") => self.output.map(Piece::Value),
                (_, "~") => self.input.filter(|_| !is_shell || before.ends_with(QUOTES)).map(Piece::Value),
                (_, escaped) => (!is_shell).then(|| Piece::Written(&escaped[1..])),
            };
            if let Some(piece) = piece {
                pieces.extend([Piece::Written(&text[done..token.start()]), piece]);
                done = token.end();
            }
        }
        pieces.push(Piece::Written(&text[done..]));
        pieces
    }

    pub fn fill(&self, text: &str) -> String {
        self.pieces(text, false).into_iter().map(|(Piece::Written(text) | Piece::Value(text))| text).collect()
    }

    /// For a command that writes to each of its words: a value with spaces stays in one.
    pub fn fill_words(&self, text: &str) -> String {
        let filled = words(text).into_iter().map(|word| self.fill(word));
        let quoted = filled.map(|word| if word.contains('"') { format!("'{word}'") } else { format!("\"{word}\"") });
        Vec::from_iter(quoted).join(" ")
    }

    pub fn fill_shell(&self, text: &str) -> Result<String, Stop> {
        let (mut line, mut written) = (String::new(), String::new());
        for piece in self.pieces(text, true) {
            match piece {
                Piece::Written(text) => [&mut line, &mut written].into_iter().for_each(|it| it.push_str(text)),
                Piece::Value(value) => {
                    line += &as_text(&written, value)?;
                    written.push('x');
                }
            }
        }
        Ok(line)
    }
}

/// `value`, such that a shell which has read `before` takes it literally.
fn as_text(before: &str, value: &str) -> Result<String, Stop> {
    let quoted = quote(value);
    if quoted == value {
        return Ok(quoted);
    } else if NESTING.is_match(before) || before.ends_with(['\\', '$', '^']) {
        return Err(Stop::bad_usage(
            "a value with spaces or signs cannot be quoted safely after a substitution, a comment or a backslash; \
             assign it first, as in `V={{name}}; ...`",
        ));
    }
    Ok(match open_quote(before) {
        Some(mark) => format!("{mark}{quoted}{mark}"),
        // It is the command itself, so its words are the program and its arguments.
        None if before.trim().is_empty() => Vec::from_iter(words(value).into_iter().map(quote)).join(" "),
        None => quoted,
    })
}

fn open_quote(line: &str) -> Option<char> {
    let (mut open, mut characters) = (None, line.chars());
    while let Some(character) = characters.next() {
        match (open, character) {
            (None | Some('"'), '\\') if cfg!(unix) => drop(characters.next()),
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
        let values = Values { variables: vec![&named], output: Some("~"), input: Some("in") };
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
        let values = Values { variables: vec![&named], ..Values::default() };
        for word in ["{{v}}", "\"{{v}}\"", "'{{v}}'", "\"\"'{{v}}'"] {
            let line = values.fill_shell(&format!("printf %s \\\"{word}")).unwrap();
            let output = kinglet_workspace::platform::shell_command(&line).output().unwrap();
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
