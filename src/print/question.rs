//! Questions, answered with a line typed at the terminal.

use kinglet_core::{Answer, Ask};
use kinglet_model::Cancel;
use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::render::printable;

const MOST_OPTIONS_SHOWN: usize = 40;

pub fn ask(ask: &Ask, cancel: &Cancel) -> Answer {
    let mut stderr = io::stderr();
    let prompt = match ask {
        Ask::Confirm { question, default } => format!("{question} [{}] ", if *default { "Y/n" } else { "y/N" }),
        Ask::Pick { question, options } => {
            for (number, option) in (1..).zip(options).take(MOST_OPTIONS_SHOWN) {
                let _ = writeln!(stderr, "{number:>4}  {}", printable(option));
            }
            if let Some(more @ 1..) = options.len().checked_sub(MOST_OPTIONS_SHOWN) {
                let _ = writeln!(stderr, "      and {more} more");
            }
            format!("{question} [Enter for all, or numbers such as 1 3-5] ")
        }
    };
    loop {
        let _ = write!(stderr, "{}", printable(&prompt));
        let Some(line) = read_line(cancel) else {
            let _ = writeln!(stderr);
            return Answer::No;
        };
        if let Some(answer) = understand(ask, &line.trim().to_lowercase()) {
            return answer;
        }
    }
}

/// `None` at the end of input or on Ctrl+C, which does not interrupt a read.
fn read_line(cancel: &Cancel) -> Option<String> {
    let (sender, line) = mpsc::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    while !cancel.is_cancelled() {
        match line.recv_timeout(Duration::from_millis(20)) {
            Err(RecvTimeoutError::Timeout) => {}
            read => return read.ok()??.ok(),
        }
    }
    None
}

fn understand(ask: &Ask, line: &str) -> Option<Answer> {
    match (ask, line) {
        (Ask::Confirm { default: false, .. }, "") | (_, "n" | "no" | "none" | "q") => Some(Answer::No),
        (_, "" | "y" | "yes") | (Ask::Pick { .. }, "a" | "all") => Some(Answer::Yes),
        (Ask::Confirm { .. }, _) => None,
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
        let pick = || Ask::Pick { question: String::new(), options: vec![String::new(); 5] };
        for (ask, line, expected) in [
            (confirm(true), "", Some(Answer::Yes)),
            (confirm(false), "", Some(Answer::No)),
            (confirm(true), "maybe", None),
            (pick(), "", Some(Answer::Yes)),
            (pick(), "1, 3-5", Some(Answer::Picked(vec![0, 2, 3, 4]))),
            (pick(), "0", None),
            (pick(), "2-6", None),
            (pick(), "4-2", None),
        ] {
            assert_eq!(understand(&ask, line), expected, "{line}");
        }
    }
}
