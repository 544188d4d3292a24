//! Describes a loop: what it repeats, how often, and how far it has got.

use std::time::Duration;

use kinglet_base::wording::{count, excerpt};
use kinglet_base::{Error, Result};
use kinglet_session::words::first_word;

const MAX_INTERVAL_SECONDS: u64 = 7 * 24 * 3600;
/// Gives the seconds that each suffix of an interval stands for.
const UNITS: [(char, u64); 3] = [('s', 1), ('m', 60), ('h', 3600)];
const LIMIT_OPTIONS: [&str; 2] = ["--max", "-n"];

/// A prompt that is sent again and again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoopState {
    pub prompt: String,
    /// The pause between the end of one round and the start of the next.
    pub interval: Duration,
    pub most_rounds: Option<usize>,
    pub rounds_done: usize,
    /// Whether a model asked for the loop. If so, the prompt is sent as plain text, and is never expanded or run as a
    /// command.
    pub is_the_models: bool,
}

impl LoopState {
    /// Reads `[5m] [--max N] PROMPT`, where the limit may also stand inside or after the prompt.
    pub fn parse(arguments: &str) -> Result<Self> {
        let (first, rest) = first_word(arguments);
        let seconds = interval_seconds(first);
        let text = if seconds.is_some() { rest } else { arguments };
        let mut words: Vec<&str> = text.split(' ').collect();
        let most_rounds = take_limit(&mut words).filter(|most| *most > 0);
        let prompt = words.join(" ").trim().to_owned();
        let seconds = seconds.unwrap_or(0);
        if prompt.is_empty() || words.contains(&"--max") || seconds > MAX_INTERVAL_SECONDS {
            return Err(Error::bad_usage("usage: /loop [30s|5m|1h] [--max N] PROMPT, at least once a week"));
        }
        Ok(Self { prompt, interval: Duration::from_secs(seconds), most_rounds, rounds_done: 0, is_the_models: false })
    }

    /// Tells whether the limit allows another round.
    pub fn has_rounds_left(&self) -> bool {
        self.most_rounds.is_none_or(|most| self.rounds_done < most)
    }

    /// Gives the prompt, the pace and the limit, as a part of a sentence.
    pub fn description(&self) -> String {
        let pace = match self.interval.as_secs() {
            0 => "back to back".to_owned(),
            seconds => format!("every {seconds} s"),
        };
        let limit = self.most_rounds.map_or("until it is stopped".to_owned(), |most| count(most, "time"));
        format!("\"{}\", {pace}, {limit}", excerpt(&self.prompt, 400))
    }
}

/// Reads a word such as `5m`.
fn interval_seconds(word: &str) -> Option<u64> {
    UNITS.into_iter().find_map(|(suffix, seconds)| {
        let number: u64 = word.strip_suffix(suffix)?.parse().ok()?;
        Some(number.saturating_mul(seconds))
    })
}

/// Takes the first `--max N` or `-n N` out of `words`, and returns its number.
fn take_limit(words: &mut Vec<&str>) -> Option<usize> {
    let mut options = words.windows(2).enumerate().filter(|(_, pair)| LIMIT_OPTIONS.contains(&pair[0]));
    let (index, limit) = options.find_map(|(index, pair)| Some((index, pair[1].parse().ok()?)))?;
    words.drain(index..index + 2);
    Some(limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_comes_first_and_the_limit_anywhere() {
        for (arguments, seconds, most_rounds, prompt) in [
            ("10m --max 5 is it green", 600, Some(5), "is it green"),
            ("wait 5m -n 2 then look", 0, Some(2), "wait 5m then look"),
            ("30s grep -n x --max 0", 30, None, "grep -n x"),
        ] {
            let expected = LoopState {
                prompt: prompt.to_owned(),
                interval: Duration::from_secs(seconds),
                most_rounds,
                rounds_done: 0,
                is_the_models: false,
            };
            assert_eq!(LoopState::parse(arguments), Ok(expected));
        }
        for arguments in ["5m", "--max x go", "999999999999999999h go"] {
            assert!(LoopState::parse(arguments).is_err(), "{arguments}");
        }
    }
}
