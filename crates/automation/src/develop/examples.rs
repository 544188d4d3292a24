//! The examples that a command-line program must get right. They come from the user if possible, since a small model
//! is no better at working out a result than at writing the program.

use kinglet_base::Result;
use kinglet_solve::guided::few_shot_messages;
use lazy_regex::{regex, regex_is_match, regex_replace_all};
use serde::{Deserialize, Serialize};

use super::designer::Designer;
use crate::jobs::SideQuestion;

const PROMPT: &str = include_str!("../../prompts/develop/examples.txt");
const REPLY_TOKENS: usize = 150;
/// The commands that an example uses to give the program its input.
const FEEDERS: [&str; 3] = ["echo", "printf", "cat"];

/// One run of a program.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    /// A shell line, which calls the program by the stem of its file's name.
    pub run: String,
    /// All that the line prints.
    pub prints: String,
}

impl Example {
    /// Returns the name by which the line calls the program.
    pub fn command(&self) -> Option<String> {
        self.first_call()?.into_iter().next().filter(|word| is_command(word) && !word.starts_with("python"))
    }

    /// Returns the words of the line's first call of the program.
    fn first_call(&self) -> Option<Vec<String>> {
        let words = shlex::split(&self.run)?;
        let mut calls = words.split(|word| word == "|" || word == "&&");
        calls.find(|call| call.first().is_some_and(|word| !FEEDERS.contains(&word.as_str()))).map(<[String]>::to_vec)
    }

    /// Whether the line is one command, with plain words and text from `echo`. A model's line may be no more.
    pub fn is_plain(&self) -> bool {
        regex_is_match!(r#"^(echo ('[^']*'|"[^"$`\\]*") \| )?[\w .,:=+%'"-]+$"#, &self.run)
    }
}

/// Whether `name` can be both a command and the stem of a file's name.
pub fn is_command(name: &str) -> bool {
    regex_is_match!(r"^[A-Za-z][A-Za-z0-9_-]*$", name)
}

/// Whether the examples that go with `idea` may be shell lines. "`GET /health` gives `ok`" only looks like one.
pub fn may_be_shell_lines(idea: &str) -> bool {
    regex_is_match!(r"(?i)\b(command.line|cli|terminal|prints?)\b|`(\$|echo|python3?) |`\./", idea)
}

/// Finds the examples in `text`, such as "`double 2` prints `4`".
pub fn stated_in(text: &str) -> Vec<Example> {
    let stated = regex!(r"(?i)`([^`\n]+)` *(?:should |must )?(?:print|give|output|show|→|->|=>)s?:? *`([^`]*)`");
    let read = |(_, [run, prints]): (&str, [&str; 2])| Example {
        run: regex_replace_all!(r"(?:\bpython3? +|\./)(?:[\w.-]+/)*([\w-]+)\.py\b", run.trim_start_matches("$ "), "$1")
            .into_owned(),
        prints: prints.replace("\\n", "\n"),
    };
    let examples = stated.captures_iter(text).map(|found| read(found.extract()));
    examples.filter(|example| example.command().is_some()).collect()
}

/// Asks the model for examples of `command`. There are none unless the idea is for a command-line program.
pub fn suggested(designer: &mut Designer, command: &str) -> Result<Vec<Example>> {
    let idea = &designer.design.idea;
    if !regex_is_match!(r"(?i)\b(command.line|cli)\b", idea) {
        return Ok(Vec::new());
    }
    let messages = few_shot_messages(PROMPT, format!("{command}: {idea}"));
    let reply =
        SideQuestion::new("Thinking of examples", messages, REPLY_TOKENS).ask(designer.files.env, designer.models)?;
    let mut examples = stated_in(&reply.text);
    examples.retain(|example| example.is_plain() && example.command().as_deref() == Some(command));
    Ok(examples)
}

/// Shows `examples` as they would look in a terminal.
pub fn transcript(examples: &[Example]) -> String {
    examples.iter().map(|Example { run, prints }| format!("$ {run}\n{prints}\n")).collect()
}

/// Returns the first lines of a Python program that takes its input as `examples` give it. Left to itself, a small model
/// asks for input, opens a file, or spends its tokens on checking the arguments.
pub fn opening_lines(examples: &[Example]) -> String {
    let mut lines = "import sys\n\n".to_owned();
    let longest_call = examples.iter().filter_map(Example::first_call).max_by_key(Vec::len).unwrap_or_default();
    if let [_, arguments @ ..] = &longest_call[..]
        && !arguments.is_empty()
    {
        lines += &format!("args = sys.argv[1:]  # Such as {arguments:?}\n");
    }
    if examples.iter().any(|example| example.run.contains(" | ")) {
        lines += "text = sys.stdin.read()\n";
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_are_read_as_people_write_them() {
        for (text, expected) in [
            ("so `twice 2` prints `4`.", "$ twice 2\n4\n"),
            ("`$ python3 twice.py 2` -> `4`, `./twice.py 0` Should Give `0`", "$ twice 2\n4\n$ twice 0\n0\n"),
            (r"`echo 'a | b' | twice` outputs: `a\nb`", "$ echo 'a | b' | twice\na\nb\n"),
            ("`python src/twice.py 2` prints `4`", "$ twice 2\n4\n"),
            ("`python -m twice 2` prints `4`", ""),
            ("`twice(2)` gives `4`", ""),
            ("`twice` or `thrice`", ""),
        ] {
            assert_eq!(transcript(&stated_in(text)), expected, "{text}");
        }
    }

    #[test]
    fn a_request_to_a_server_is_not_a_shell_line() {
        assert!(!may_be_shell_lines("A web API. `GET /health` gives `ok`."));
        assert!(may_be_shell_lines("A doubler. `twice 2` prints `4`."));
    }

    #[test]
    fn a_program_opens_by_taking_the_input_that_its_examples_give() {
        for (text, expected) in [
            ("`sum 1` prints `1`, `sum 1 '2 3'` prints `6`", "args = sys.argv[1:]  # Such as [\"1\", \"2 3\"]\n"),
            ("`echo 1 | sum` prints `1`", "text = sys.stdin.read()\n"),
        ] {
            assert_eq!(opening_lines(&stated_in(text)), format!("import sys\n\n{expected}"));
        }
    }

    #[test]
    fn a_model_may_only_call_the_program() {
        for (run, is_plain) in [
            ("twice -n 2.5 'a b'", true),
            ("echo 'a; b' | twice", true),
            ("twice 2; touch other", false),
            ("twice 2 > other", false),
            ("echo \"$(date)\" | twice", false),
        ] {
            assert_eq!(Example { run: run.into(), prints: String::new() }.is_plain(), is_plain, "{run}");
        }
    }
}
