//! What follows `/agent`: options, a task, and perhaps a plan.

use regex::Regex;
use std::sync::LazyLock;

use crate::automation::expand::Values;
use crate::chat::Chat;
use crate::chat::attach::{locate, read_exact};
use crate::commands::words::{first_word, unquoted};
use crate::stop::Stop;

static PLAN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\A(.*)(?:\A|\s)(plan:?|file:)\s+(\S.*)\z").expect("the pattern is valid"));
static ITEM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:[-*+]|\d+[.)])\s+(.+)").expect("the pattern is valid"));
const CONTEXT_HEADINGS: [&str; 4] = ["example", "summary", "note", "result"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Task {
    pub text: String,
    pub turns: Option<usize>,
    pub approves: bool,
    pub plan: Vec<String>,
    /// The parts of a plan that are not steps.
    pub context: String,
}

impl Task {
    /// Takes the leading options, and returns the rest.
    pub fn options<'t>(&mut self, mut text: &'t str) -> Result<&'t str, Stop> {
        loop {
            text = match first_word(text) {
                ("-y", rest) => {
                    self.approves = true;
                    rest
                }
                ("-t", rest) => {
                    let turns = first_word(rest).0.parse().ok().filter(|turns| *turns > 0);
                    self.turns = Some(turns.ok_or_else(|| Stop::bad_usage("-t takes a number of turns, such as 5"))?);
                    first_word(rest).1
                }
                _ => return Ok(text.trim()),
            };
        }
    }

    /// A bare `plan` is an ordinary word, unless a list or a file follows it.
    pub fn read(&mut self, chat: &Chat, written: &str) -> Result<(), Stop> {
        let (values, mut text) = (Values::of(chat), written);
        if let Some((_, [before, word, plan])) = PLAN.captures(written).map(|found| found.extract()) {
            let name = values.fill(unquoted(plan));
            let is_noun =
                before.rsplit(' ').next().is_some_and(|it| ["a", "the", "this", "that", "my", "our"].contains(&it));
            let is_file = [".txt", ".md"].iter().any(|it| name.to_lowercase().ends_with(it)) && !plan.contains(',');
            if is_file && (word == "plan:" || locate(&chat.session, &name).is_file()) {
                self.take_plan(read_exact(&chat.session, &name)?.view());
                text = before;
            } else if word == "plan:" || (word == "plan" && plan.contains(',') && !is_noun) {
                self.plan = plan.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect();
                text = before;
            }
        }
        self.text = values.fill(unquoted(text.trim()));
        self.plan.iter_mut().for_each(|step| *step = values.fill(step));
        Ok(())
    }

    fn take_plan(&mut self, text: &str) {
        let is_filled = |line: &&str| !line.is_empty() && !line.starts_with('#') && !line.starts_with("[v]");
        let lines = Vec::from_iter(text.lines().map(str::trim_end));
        if lines.contains(&"===") {
            let steps = lines.split(|line| *line == "===").map(|step| step.join("\n").trim().to_owned());
            self.plan = steps.filter(|step| !step.is_empty()).collect();
            return;
        } else if !lines.iter().any(|line| ITEM.is_match(line)) {
            self.plan = lines.into_iter().filter(is_filled).map(str::to_owned).collect();
            return;
        }
        let mut is_context = false;
        for line in lines {
            if line.starts_with('#') {
                is_context = CONTEXT_HEADINGS.iter().any(|word| line.to_lowercase().contains(word));
            }
            match (ITEM.captures(line), self.plan.last_mut()) {
                _ if is_context => self.context += &format!("{line}\n"),
                (Some(item), _) => self.plan.push(item[1].to_owned()),
                (None, Some(step)) if is_filled(&line) => *step += &format!("\n{line}"),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_read_in_each_of_its_forms() {
        for (text, steps, context) in [
            ("# note\na\n\n[v] done\nb", &["a", "b"][..], ""),
            ("a\n- x\n===\nb\n===\n", &["a\n- x", "b"], ""),
            ("# Plan\n1. a\n   more\n2) b\n### Summary\n- all", &["a\n   more", "b"], "### Summary\n- all\n"),
        ] {
            let mut task = Task::default();
            task.take_plan(text);
            assert_eq!((task.plan, task.context.as_str()), (steps.iter().map(|it| it.to_string()).collect(), context));
        }
    }
}
