//! Questions, answered with a line typed at the terminal.

use kinglet_core::{Answer, Ask};
use kinglet_model::Cancel;
use kinglet_tui::editor;
use kinglet_tui::render::printable;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use std::io::{self, Write};

const MOST_OPTIONS_SHOWN: usize = 40;

pub fn ask(ask: &Ask, cancel: &Cancel) -> Answer {
    let mut stderr = io::stderr();
    let prompt = match ask {
        Ask::Confirm { question, default } => format!("{question} [{}] ", if *default { "Y/n" } else { "y/N" }),
        Ask::Line { question, .. } => format!("{question} "),
        Ask::Approve { question } => format!("{question} [y/N, (a)lways, (e)dit, (f)eedback, (q)uit] "),
        Ask::Edit { question, text } => {
            let warn = |why: String| super::complain(anstyle::AnsiColor::Yellow, "warning", &why);
            return editor::edit(question, text).map_err(warn).map_or(Answer::No, Answer::Typed);
        }
        Ask::Choose { question, options } | Ask::Pick { question, options } => {
            for (number, option) in (1..).zip(options).take(MOST_OPTIONS_SHOWN) {
                let _ = writeln!(stderr, "{number:>4}  {}", printable(option));
            }
            if let Some(more @ 1..) = options.len().checked_sub(MOST_OPTIONS_SHOWN) {
                let _ = writeln!(stderr, "      and {more} more");
            }
            let how = if let Ask::Pick { .. } = ask {
                "Enter for all, or numbers such as 1 3-5"
            } else {
                "a number, or Enter for none"
            };
            format!("{question} [{how}] ")
        }
    };
    let config = Config::builder().behavior(Behavior::PreferTerm).build();
    let initial = if let Ask::Line { initial, .. } = ask { printable(initial) } else { Default::default() };
    loop {
        match DefaultEditor::with_config(config.clone())
            .and_then(|mut editor| editor.readline_with_initial(&printable(&prompt), (&initial, "")))
        {
            Ok(line) if matches!(ask, Ask::Line { .. }) => return Answer::Typed(line),
            Ok(line) => match (ask, line.trim().to_lowercase().as_str()) {
                (Ask::Approve { .. }, "f" | "feedback") => {
                    let question = "What do you want instead?".to_owned();
                    return self::ask(&Ask::Line { question, initial: String::new() }, cancel);
                }
                (Ask::Approve { .. }, "q" | "quit") => {
                    cancel.cancel();
                    return Answer::No;
                }
                (_, line) => {
                    if let Some(answer) = understand(ask, line) {
                        return answer;
                    }
                }
            },
            Err(error) => {
                if let ReadlineError::Interrupted = error {
                    cancel.cancel();
                }
                return Answer::No;
            }
        }
    }
}

fn understand(ask: &Ask, line: &str) -> Option<Answer> {
    match (ask, line) {
        (Ask::Confirm { default: false, .. } | Ask::Approve { .. } | Ask::Choose { .. }, "")
        | (_, "n" | "no" | "none" | "q") => Some(Answer::No),
        (Ask::Choose { options, .. }, _) if line.starts_with(char::is_alphabetic) => {
            let begun =
                Vec::from_iter((0..options.len()).filter(|&index| options[index].to_lowercase().starts_with(line)));
            (begun.len() == 1).then_some(Answer::Picked(begun))
        }
        (Ask::Choose { options, .. }, _) => {
            Some(Answer::Picked(vec![line.parse::<usize>().ok()?.checked_sub(1).filter(|&i| i < options.len())?]))
        }
        (_, "" | "y" | "yes") | (Ask::Pick { .. }, "a" | "all") => Some(Answer::Yes),
        (Ask::Approve { .. }, "a" | "all" | "always") => Some(Answer::All),
        (Ask::Approve { .. }, "e" | "edit") => Some(Answer::Edit),
        (Ask::Confirm { .. } | Ask::Approve { .. } | Ask::Line { .. } | Ask::Edit { .. }, _) => None,
        (Ask::Pick { options, .. }, _) => {
            let index = |number: &str| number.parse::<usize>().ok()?.checked_sub(1).filter(|&i| i < options.len());
            let ranges = line.split([' ', ',']).filter(|word| !word.is_empty()).map(|word| {
                let (first, last) = word.split_once('-').unwrap_or((word, word));
                Some(index(first)?..=index(last)?).filter(|range| !range.is_empty())
            });
            Some(Answer::Picked(ranges.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect()))
        }
    }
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
            assert_eq!(understand(&ask, line), expected, "{line}");
        }
    }
}
