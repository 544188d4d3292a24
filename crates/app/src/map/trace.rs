//! `map trace`: what depends on a name, what it depends on, and the paths between two.

use kinglet_base::wording::{excerpt, list, nearest};
use kinglet_base::{Error, Result};
use kinglet_index::chart::{Chart, TraceEndpoint};
use kinglet_protocol::{Answer, Ask};
use kinglet_session::Env;
use kinglet_session::words::{first_word, take_flag};

use super::charts;
use super::forms::{take_depth, usage};
use super::shown::Shown;

const DEFAULT_DEPTH: usize = 8;
/// At most this many definitions of one name are traced. Any others are only listed.
const MAX_TRACED_STARTS: usize = 5;
/// How many paths are kept without asking, after a bare `l` or when there is nobody to ask.
const PATHS_AT_ONCE: usize = 10;
/// An error message quotes at most this many bytes of an unknown name.
const MAX_QUOTED_NAME: usize = 80;

/// What becomes of a path that has just been shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum PathChoice {
    Keep,
    Skip,
    /// It is kept, and so are this many more.
    KeepWithNext(usize),
    KeepAndStop,
    /// There is nobody to ask, so the first few are kept.
    Unanswered,
    /// The user has closed the question without choosing.
    Dismissed,
}

const QUESTION: &str = "There are more. Keep this path? [Y]es, [s]kip it, [l N] and the next N, [n] and no more:";

impl PathChoice {
    fn ask(env: &Env) -> Self {
        loop {
            match env.user.ask(Ask::Line { question: QUESTION.to_owned(), initial: String::new() }) {
                Answer::Typed(line) => match Self::parse(&line) {
                    Some(choice) => return choice,
                    None => continue,
                },
                Answer::Nobody => return Self::Unanswered,
                _ => return Self::Dismissed,
            }
        }
    }

    fn parse(line: &str) -> Option<Self> {
        match first_word(line.to_lowercase().trim()) {
            ("" | "y" | "yes", "") => Some(Self::Keep),
            ("s" | "skip", "") => Some(Self::Skip),
            ("n" | "no", "") => Some(Self::KeepAndStop),
            ("l", "") => Some(Self::KeepWithNext(PATHS_AT_ONCE)),
            ("l", count) => count.parse().ok().map(Self::KeepWithNext),
            _ => None,
        }
    }

    fn is_from_user(self) -> bool {
        !matches!(self, Self::Unanswered | Self::Dismissed)
    }

    fn keeps_path(self) -> bool {
        !matches!(self, Self::Skip | Self::Dismissed)
    }

    /// Whether the search ends with the path that has this `number`, counted from 1.
    fn stops_at(self, number: usize) -> bool {
        match self {
            Self::Keep | Self::Skip | Self::KeepWithNext(_) => false,
            Self::KeepAndStop | Self::Dismissed => true,
            Self::Unanswered => number == PATHS_AT_ONCE,
        }
    }
}

/// Runs whichever form of `map trace` the `words` have.
pub fn run(env: &Env, words: &[&str]) -> Result<Shown> {
    let mut words = words.to_vec();
    let depth = take_depth(&mut words, "trace")?.unwrap_or(DEFAULT_DEPTH);
    let only_leaves = take_flag(&mut words, "-leaf");
    let chart = charts::chart(env, false, |_| true)?;
    match words[..] {
        ["deps", name] if only_leaves => show_trees(env, &chart, name, |start| chart.leaves(start, depth)),
        ["deps", name] => show_trees(env, &chart, name, |start| chart.tree(start, false, depth)),
        [name] if !only_leaves => show_trees(env, &chart, name, |start| chart.tree(start, true, depth)),
        [from, to] if !only_leaves => show_paths(env, &chart, from, to, depth),
        _ => Err(usage("trace")),
    }
}

/// Finds the definitions and files that are called `name`. It is an error if there is none.
fn find_starts<'c>(chart: &'c Chart, name: &str) -> Result<Vec<TraceEndpoint<'c>>> {
    let starts = chart.starts(name);
    if !starts.is_empty() {
        return Ok(starts);
    }
    let remedy = match nearest(name, chart.names()) {
        Some(meant) => format!("did you mean {meant}?"),
        None => "`map locate` finds code by its words".to_owned(),
    };
    Err(Error::not_achieved(format!("no definition or file is called {}; {remedy}", excerpt(name, MAX_QUOTED_NAME))))
}

fn show_trees(env: &Env, chart: &Chart, name: &str, draw: impl Fn(&TraceEndpoint) -> String) -> Result<Shown> {
    let starts = find_starts(chart, name)?;
    let (traced, others) = starts.split_at(starts.len().min(MAX_TRACED_STARTS));
    let mut paragraphs: Vec<String> = traced.iter().map(draw).collect();
    if !others.is_empty() {
        paragraphs.push(format!("Not traced: {}", list(others.iter().map(|start| start.path))));
    }
    Ok(Shown::new(env, paragraphs.join("\n\n")))
}

/// Shows the paths one at a time, and lets the user choose which of them the model gets.
fn show_paths(env: &Env, chart: &Chart, from: &str, to: &str, depth: usize) -> Result<Shown> {
    let starts = find_starts(chart, from)?;
    let ends = find_starts(chart, to)?;
    let mut paths = starts.iter().flat_map(|start| chart.paths(start, &ends, depth)).zip(1..).peekable();
    if paths.peek().is_none() {
        let why = why_no_path(&starts, &ends, depth);
        return Err(Error::not_achieved(format!("there is no path from {from} to {to}: {why}")));
    }

    let mut shown = Shown::default();
    let mut left_to_keep_unasked: usize = 0;
    while let Some((path, number)) = paths.next() {
        let text = format!("path {number}: {from} → {to}\n{path}\n\n");
        env.user.output(&text);
        let asks = paths.peek().is_some() && left_to_keep_unasked == 0;
        let choice = if asks { PathChoice::ask(env) } else { PathChoice::Keep };
        shown.is_wanted |= asks && choice.is_from_user();
        left_to_keep_unasked = match choice {
            PathChoice::KeepWithNext(count) => count,
            _ => left_to_keep_unasked.saturating_sub(1),
        };
        if choice.keeps_path() {
            shown.text += &text;
        }
        if choice.stops_at(number) {
            break;
        }
    }
    Ok(shown)
}

fn why_no_path(starts: &[TraceEndpoint], ends: &[TraceEndpoint], depth: usize) -> String {
    let is_one_file = starts.iter().any(|start| ends.iter().any(|end| end.path == start.path));
    if is_one_file { "both are in one file".to_owned() } else { format!("no chain of up to {depth} links joins them") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_kept_or_skipped_by_a_letter() {
        for (line, expected) in [
            ("", Some(PathChoice::Keep)),
            (" S ", Some(PathChoice::Skip)),
            ("l 3", Some(PathChoice::KeepWithNext(3))),
            ("n", Some(PathChoice::KeepAndStop)),
            ("l many", None),
        ] {
            assert_eq!(PathChoice::parse(line), expected, "{line}");
        }
    }
}
