//! `/loop`, and the two things that a model may ask Kinglet for.
//!
//! Invariant: a model's loop starts only once the user has agreed to it, and repeats a message, never a command.

use std::time::{Duration, Instant};

use super::Outcome;
use super::line::{self, Voice};
use super::steps::{self, Approval, Ending, Step, Steps};
use crate::chat::Chat;
use crate::commands::is_command;
use crate::commands::words::first_word;
use crate::stop::Stop;
use crate::wording::{count, opening};
use crate::{Event, Status};

const POLL: Duration = Duration::from_millis(200);
const LONGEST_INTERVAL: u64 = 7 * 24 * 3600;
/// With no pause between them, more would only hammer a server that is down.
const MOST_FAILURES_IN_A_ROW: usize = 5;
pub const ENDINGS: [&str; 3] = ["off", "stop", "cancel"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repeat {
    prompt: String,
    interval: Duration,
    most: Option<usize>,
    done: usize,
    /// Then the prompt is only text.
    is_the_models: bool,
}

impl Repeat {
    /// Of `[5m] [--max N] PROMPT`.
    pub fn parse(arguments: &str) -> Result<Self, Stop> {
        let (first, rest) = first_word(arguments);
        let seconds = [('s', 1), ('m', 60), ('h', 3600)]
            .into_iter()
            .find_map(|(unit, seconds)| Some(first.strip_suffix(unit)?.parse::<u64>().ok()?.saturating_mul(seconds)));
        let mut words = Vec::from_iter(if seconds.is_some() { rest } else { arguments }.split(' '));
        let limit = words.windows(2).enumerate().find_map(|(at, pair)| {
            Some((at, pair[1].parse::<usize>().ok().filter(|_| ["--max", "-n"].contains(&pair[0]))?))
        });
        limit.into_iter().for_each(|(at, _)| drop(words.drain(at..at + 2)));
        let (prompt, most) = (words.join(" ").trim().to_owned(), limit.map(|it| it.1).filter(|most| *most > 0));
        if prompt.is_empty() || words.contains(&"--max") || seconds > Some(LONGEST_INTERVAL) {
            return Err(Stop::bad_usage("usage: /loop [30s|5m|1h] [--max N] PROMPT, at least once a week"));
        }
        Ok(Self { prompt, interval: Duration::from_secs(seconds.unwrap_or(0)), most, done: 0, is_the_models: false })
    }

    pub fn described(&self) -> String {
        let pace = match self.interval.as_secs() {
            0 => "back to back".to_owned(),
            seconds => format!("every {seconds} s"),
        };
        let most = self.most.map_or("until it is stopped".to_owned(), |most| count(most, "time"));
        format!("\"{}\", {pace}, {most}", opening(&self.prompt, 400))
    }

    pub fn status(&self) -> String {
        format!("Looping {}; {} done.", self.described(), self.done)
    }
}

#[derive(Default)]
struct Run {
    last_ended: Option<Instant>,
    rounds: usize,
    failures: usize,
    last_failure: Option<Stop>,
}

/// A loop that is started during another takes its place.
pub fn start(chat: &mut Chat, repeat: Repeat) -> Outcome {
    chat.session.user.note(format!("Looping {}. `/loop off` or an interruption ends it.", repeat.described()));
    if chat.automation.repeating.replace(repeat).is_some() {
        return Ok(String::new());
    }
    let mut run = Run::default();
    let ended = steps::run(chat, &mut run);
    chat.automation.repeating = None;
    let message = format!("The loop has ended, after {}", count(run.rounds, "round"));
    match ended.map(|()| run.last_failure)? {
        Some(stop) => Err(Stop { message: format!("{message}; the last failed"), ..stop }),
        None => Ok(format!("{message}.")),
    }
}

impl Steps for Run {
    fn next(&mut self, chat: &mut Chat) -> Result<Option<Step>, Stop> {
        let mut shown = None;
        loop {
            while let Some(typed) = chat.queued.pop_front().or_else(|| chat.session.user.frontend.typed()) {
                match chat.dispatch(&typed) {
                    Ok(message) if message.is_empty() => {}
                    Ok(message) => chat.session.user.note(message),
                    Err(stop) => chat.session.user.warn(stop.message),
                }
                shown = None;
            }
            let wanted = chat.automation.repeating.as_ref().filter(|it| it.most.is_none_or(|most| it.done < most));
            let Some(Repeat { prompt, interval, done, .. }) = wanted.filter(|_| !chat.has_ended) else {
                return Ok(None);
            };
            let since = self.last_ended.filter(|_| *done > 0).map_or(*interval, |at| at.elapsed());
            let left = interval.saturating_sub(since);
            if chat.session.user.cancel.is_cancelled() {
                return Err(Stop::interrupted());
            } else if left.is_zero() {
                return Ok(Some(Step {
                    text: prompt.clone(),
                    label: format!("[round {}]", done + 1),
                    needs_approval: false,
                }));
            } else if shown.replace(()).is_none() {
                chat.session.user.waiting(format!("Round {} starts in {:.0} s", done + 1, left.as_secs_f32()));
            }
            std::thread::sleep(left.min(POLL));
        }
    }

    fn take(&mut self, chat: &mut Chat, text: &str, _: Approval) -> Outcome {
        match chat.automation.repeating.as_ref().is_some_and(|repeat| repeat.is_the_models) {
            true => line::say(chat, text, Vec::new()),
            false => line::perform(chat, text, Voice::Scripted),
        }
    }

    fn ended(&mut self, chat: &mut Chat, ending: Ending) -> Result<(), Stop> {
        (self.last_ended, self.rounds) = (Some(Instant::now()), self.rounds + 1);
        chat.automation.repeating.iter_mut().for_each(|repeat| repeat.done += 1);
        let Ending::Failed(stop) = ending else {
            (self.failures, self.last_failure) = (0, None);
            return Ok(());
        };
        self.failures += 1;
        let is_paced = chat.automation.repeating.as_ref().is_some_and(|repeat| !repeat.interval.is_zero());
        if stop.status == Status::BadUsage || (!is_paced && self.failures >= MOST_FAILURES_IN_A_ROW) {
            return Err(Stop { message: format!("the loop has ended: {}", stop.message), ..stop });
        }
        chat.session.user.warn(&self.last_failure.insert(stop).message);
        Ok(())
    }
}

/// Acts on the `CMD:` lines of `reply` that are not in a block of code.
pub fn hear_requests(chat: &mut Chat, reply: &str) {
    let prose = reply.split("```").step_by(2).flat_map(str::lines);
    for request in prose.filter_map(|line| line.trim().strip_prefix("CMD:")).map(str::trim).take(3) {
        let user = &chat.session.user;
        let result = match first_word(request) {
            ("/compact", "") => line::perform(chat, "/ctx compact", Voice::Scripted),
            ("/loop-cancel" | "/loop-stop", "") => Ok(end(chat)),
            ("/loop", word) if ENDINGS.contains(&word) => Ok(end(chat)),
            ("/loop", arguments) => match Repeat::parse(arguments) {
                Ok(repeat) if !is_command(&repeat.prompt) => {
                    user.show(Event::Excerpt(repeat.prompt.clone()));
                    match user.agrees(format!("The model wants to loop {}. Allow it?", repeat.described()), false) {
                        true => start(chat, Repeat { is_the_models: true, ..repeat }),
                        false => Err(Stop::needed_approval("the model's loop was not started; /loop starts one")),
                    }
                }
                _ => Err(Stop::not_achieved("the model's loop was not started, as it has no message to repeat")),
            },
            _ => Err(Stop::not_achieved(format!("ignoring the model's request for `{}`", opening(request, 60)))),
        };
        match result {
            Ok(message) => chat.session.user.note(message),
            Err(stop) => chat.session.user.warn(stop.message),
        }
    }
}

pub fn end(chat: &mut Chat) -> String {
    // It stays until its run notices, so that no second run starts inside the first.
    match &mut chat.automation.repeating {
        Some(repeat) => {
            repeat.most = Some(0);
            "Ending the loop.".to_owned()
        }
        None => "No loop is running.".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_comes_first_and_the_limit_anywhere() {
        for (arguments, seconds, most, prompt) in [
            ("10m --max 5 is it green", 600, Some(5), "is it green"),
            ("wait 5m -n 2 then look", 0, Some(2), "wait 5m then look"),
            ("30s grep -n x --max 0", 30, None, "grep -n x"),
        ] {
            let expected = Repeat {
                prompt: prompt.to_owned(),
                interval: Duration::from_secs(seconds),
                most,
                done: 0,
                is_the_models: false,
            };
            assert_eq!(Repeat::parse(arguments), Ok(expected));
        }
        assert!(["5m", "--max x go", "999999999999999999h go"].iter().all(|it| Repeat::parse(it).is_err()));
    }
}
