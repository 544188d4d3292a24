//! Questions, answered with a line typed at the terminal.

use kinglet_base::Cancel;
use kinglet_protocol::{Answer, Ask, Extra};
use kinglet_tui::editor;
use kinglet_tui::render::printable;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use std::io::{self, Write};

use super::streams::warning;

const MAX_OPTIONS_SHOWN: usize = 40;

/// Asks the user, and waits for an answer that makes sense. Ctrl+C counts as no, and fires `cancel`.
pub fn ask_at_terminal(ask: &Ask, cancel: &Cancel) -> Answer {
    let prompt = match ask {
        Ask::Line { question, initial } => return ask_for_text(question, initial, cancel),
        Ask::Edit { question: file_name, text } => return ask_in_editor(file_name, text),
        Ask::Confirm { question, default: true } => format!("{question} [Y/n] "),
        Ask::Confirm { question, default: false } => format!("{question} [y/N] "),
        Ask::Approve { question, extras } => {
            let names = extras.iter().map(|extra| extra.name()).chain(["quit"]);
            let offered: Vec<_> = names.map(|name| format!("({}){}", &name[..1], &name[1..])).collect();
            format!("{question} [y/N, {}] ", offered.join(", "))
        }
        Ask::Choose { question, options } => {
            list_options(options);
            format!("{question} [a number, or Enter for none] ")
        }
        Ask::Pick { question, options } => {
            list_options(options);
            format!("{question} [Enter for all, or numbers such as 1 3-5] ")
        }
    };
    while let Some(line) = read_line(&prompt, "", cancel) {
        if let Some(answer) = act_on_line(ask, &line.trim().to_lowercase(), cancel) {
            return answer;
        }
    }
    Answer::No
}

fn ask_for_text(question: &str, initial: &str, cancel: &Cancel) -> Answer {
    read_line(&format!("{question} "), initial, cancel).map_or(Answer::No, Answer::Typed)
}

fn ask_in_editor(file_name: &str, text: &str) -> Answer {
    match editor::edit(file_name, text) {
        Ok(edited) => Answer::Typed(edited),
        Err(message) => {
            warning(&message);
            Answer::No
        }
    }
}

fn list_options(options: &[String]) {
    let mut stderr = io::stderr();
    for (number, option) in (1..).zip(options).take(MAX_OPTIONS_SHOWN) {
        let _ = writeln!(stderr, "{number:>4}  {}", printable(option));
    }
    if options.len() > MAX_OPTIONS_SHOWN {
        let _ = writeln!(stderr, "      and {} more", options.len() - MAX_OPTIONS_SHOWN);
    }
}

/// Reads a line that begins as `initial`. Returns `None` at an error, at Ctrl+D, or at Ctrl+C, which fires `cancel`.
fn read_line(prompt: &str, initial: &str, cancel: &Cancel) -> Option<String> {
    let config = Config::builder().behavior(Behavior::PreferTerm).build();
    let initial = printable(initial);
    let line = DefaultEditor::with_config(config)
        .and_then(|mut editor| editor.readline_with_initial(&printable(prompt), (&initial, "")));
    if let Err(ReadlineError::Interrupted) = line {
        cancel.cancel();
    }
    line.ok()
}

/// Works out the answer from `line`, which may take a second question. Returns `None` if `line` is not understood.
fn act_on_line(ask: &Ask, line: &str, cancel: &Cancel) -> Option<Answer> {
    let Ask::Approve { extras, .. } = ask else { return parse_answer(ask, line) };
    let is_meant = |name: &str| line == name || line == &name[..1] || (line == "all" && name == "always");
    if is_meant("quit") {
        cancel.cancel();
        return Some(Answer::No);
    }
    match extras.iter().find(|extra| is_meant(extra.name())) {
        Some(Extra::Always) => Some(Answer::All),
        Some(Extra::Edit) => Some(Answer::Edit),
        Some(Extra::Hunks) => Some(Answer::Hunks),
        Some(Extra::Feedback) => Some(ask_for_text("What do you want instead?", "", cancel)),
        None => parse_answer(ask, line),
    }
}

/// Interprets `line`, which is trimmed and in lower case. Returns `None` if it is no answer to `ask`.
fn parse_answer(ask: &Ask, line: &str) -> Option<Answer> {
    match (ask, line) {
        (_, "n" | "no" | "none" | "q") => Some(Answer::No),
        (Ask::Confirm { default: false, .. } | Ask::Approve { .. } | Ask::Choose { .. }, "") => Some(Answer::No),
        (Ask::Choose { options, .. }, _) => parse_choice(line, options).map(|index| Answer::Picked(vec![index])),
        (_, "" | "y" | "yes") | (Ask::Pick { .. }, "a" | "all") => Some(Answer::Yes),
        (Ask::Pick { options, .. }, _) => parse_ranges(line, options.len()).map(Answer::Picked),
        (Ask::Confirm { .. } | Ask::Approve { .. } | Ask::Line { .. } | Ask::Edit { .. }, _) => None,
    }
}

/// Finds the option that `line` names by its number, or by first letters that no other option has.
fn parse_choice(line: &str, options: &[String]) -> Option<usize> {
    if !line.starts_with(char::is_alphabetic) {
        return parse_option_number(line, options.len());
    }
    let mut matching = (0..options.len()).filter(|&index| options[index].to_lowercase().starts_with(line));
    let first = matching.next()?;
    if matching.next().is_none() { Some(first) } else { None }
}

/// Turns numbers and ranges, such as `1, 3-5`, into the indices of options.
fn parse_ranges(line: &str, option_count: usize) -> Option<Vec<usize>> {
    let mut indices = Vec::new();
    for word in line.split([' ', ',']).filter(|word| !word.is_empty()) {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let range = parse_option_number(first, option_count)?..=parse_option_number(last, option_count)?;
        if range.is_empty() {
            return None;
        }
        indices.extend(range);
    }
    Some(indices)
}

/// Turns the number that an option is listed under, which starts at 1, into its index.
fn parse_option_number(text: &str, option_count: usize) -> Option<usize> {
    let number: usize = text.parse().ok()?;
    number.checked_sub(1).filter(|&index| index < option_count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_understood_is_asked_again() {
        let confirm = |default| Ask::Confirm { question: String::new(), default };
        let choose =
            || Ask::Choose { question: String::new(), options: ["Summary", "all", "any"].map(String::from).into() };
        let pick = || Ask::Pick { question: String::new(), options: vec![String::new(); 5] };
        for (ask, line, expected) in [
            (confirm(true), "", Some(Answer::Yes)),
            (confirm(false), "", Some(Answer::No)),
            (confirm(true), "maybe", None),
            (pick(), "", Some(Answer::Yes)),
            (pick(), "1, 3-5", Some(Answer::Picked(vec![0, 2, 3, 4]))),
            (pick(), "0", None),
            (choose(), "s", Some(Answer::Picked(vec![0]))),
            (choose(), "a", None),
            (pick(), "2-6", None),
            (pick(), "4-2", None),
        ] {
            assert_eq!(parse_answer(&ask, line), expected, "{line}");
        }
    }
}
