//! The system's shell, and how to make any text one word of its command line.

use std::borrow::Cow;
use std::process::Command;

/// Prepares a process that runs `line` in the system's shell, without any sandbox.
#[cfg(unix)]
pub fn shell_command(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// Prepares a process that runs `line` in `cmd`, without any sandbox.
///
/// Going through `cmd` is also what finds `npm.cmd` and `gradlew.bat` by their bare names.
#[cfg(windows)]
pub fn shell_command(line: &str) -> Command {
    use std::os::windows::process::CommandExt;

    let mut command = Command::new("cmd.exe");
    command.raw_arg(format!("/d /e:on /v:off /s /c \"{line}\""));
    command
}

/// Quotes `word` so that this platform's shell passes it on as one argument, without expanding anything in it.
pub fn quote(word: &str) -> String {
    if cfg!(windows) { for_cmd(word) } else { for_sh(word) }
}

fn for_sh(word: &str) -> String {
    // No argument can hold a NUL, which is all that `try_quote` refuses.
    shlex::try_quote(&word.replace('\0', "")).map(Cow::into_owned).unwrap_or_default()
}

/// Quotes `word` for the `cmd` of Windows.
///
/// `cmd` expands `%name%` even inside quotes, so each `%` is followed by an empty expansion that breaks the name. A
/// quote is doubled, so that neither `cmd` nor the program takes it for the end of the word.
fn for_cmd(word: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || r"-_.:/\".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    let mut quoted = String::from('"');
    // Backslashes are special only before a quote, where each must be doubled.
    let mut backslashes = 0;
    for character in word.chars().filter(|character| !character.is_control()) {
        match character {
            '"' => quoted += &format!("{}\"\"", "\\".repeat(backslashes)),
            '%' => quoted += "%%cd:~,%",
            other => quoted.push(other),
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
    }
    quoted + &"\\".repeat(backslashes) + "\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_for_cmd() {
        for (word, quoted) in [
            (r"tests\a.py::test_b", r"tests\a.py::test_b"),
            ("a & del b", r#""a & del b""#),
            (r#"say \"hi""#, r#""say \\""hi""""#),
            (r"C:\My Files\", r#""C:\My Files\\""#),
            ("%PATH%", r#""%%cd:~,%PATH%%cd:~,%""#),
            ("", r#""""#),
        ] {
            assert_eq!(for_cmd(word), quoted);
        }
    }
}
