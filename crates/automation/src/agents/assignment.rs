//! Reads what follows `/agent`: options, a task, and perhaps a plan.

use kinglet_base::{Error, Result};
use kinglet_session::Env;
use kinglet_session::files::{locate, read_exact};
use kinglet_session::words::{first_word, unquoted};
use kinglet_workspace::Authority;
use lazy_regex::regex;

use crate::expand::Values;

/// After one of these words, `plan` is part of the task ("review the plan") and does not introduce a list of steps.
const DETERMINERS: [&str; 6] = ["a", "the", "this", "that", "my", "our"];
const PLAN_EXTENSIONS: [&str; 2] = [".txt", ".md"];
/// In a plan file, a section whose heading contains one of these words is context, not steps.
const CONTEXT_HEADINGS: [&str; 4] = ["example", "summary", "note", "result"];
/// A line with only this separates steps that have several lines.
const STEP_SEPARATOR: &str = "===";

/// What an agent is asked to do.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Assignment {
    pub task: String,
    /// The limit that `-t` gives.
    pub most_turns: Option<usize>,
    /// Whether `-y` approves all actions and edits.
    pub approves: bool,
    /// The steps that the model is given, one per turn.
    pub plan: Vec<String>,
    /// The parts of a plan's file that are not steps.
    pub context: String,
}

impl Assignment {
    /// Takes the options at the start of `text`, and returns the rest.
    pub fn take_options<'t>(&mut self, mut text: &'t str) -> Result<&'t str> {
        loop {
            match first_word(text) {
                ("-y", rest) => {
                    self.approves = true;
                    text = rest;
                }
                ("-t", rest) => {
                    let (number, rest) = first_word(rest);
                    let turns = number.parse().ok().filter(|turns| *turns > 0);
                    let usage = || Error::bad_usage("-t takes a number of turns, such as 5");
                    self.most_turns = Some(turns.ok_or_else(usage)?);
                    text = rest;
                }
                _ => return Ok(text.trim()),
            }
        }
    }

    /// Parses the task and the plan from `written`, the text after the options, and substitutes their placeholders.
    pub fn read(&mut self, env: &Env, authority: Authority, values: &Values, written: &str) -> Result<()> {
        let task = self.take_plan(env, authority, values, written)?;
        self.task = values.fill(unquoted(task.trim()));
        for step in &mut self.plan {
            *step = values.fill(step);
        }
        Ok(())
    }

    /// Parses the plan at the end of `written`, and returns the task before it. `plan:` always introduces a plan. A
    /// bare `plan` does so only before a comma-separated list or an existing plan file, and `file:` only before such a
    /// file.
    fn take_plan<'t>(&mut self, env: &Env, authority: Authority, values: &Values, written: &'t str) -> Result<&'t str> {
        let Some(found) = regex!(r"(?s)\A(.*)(?:\A|\s)(plan:?|file:)\s+(\S.*)\z").captures(written) else {
            return Ok(written);
        };
        let (_, [task, keyword, plan]) = found.extract();
        let is_explicit = keyword == "plan:";
        let is_list = plan.contains(',');

        let name = values.fill(unquoted(plan));
        let is_file_name = !is_list && PLAN_EXTENSIONS.iter().any(|extension| name.to_lowercase().ends_with(extension));
        if is_file_name && (is_explicit || locate(env, &name).is_file()) {
            self.parse_plan(read_exact(env, authority, &name)?.view());
            return Ok(task);
        }

        let is_noun = task.rsplit(' ').next().is_some_and(|word| DETERMINERS.contains(&word));
        if is_explicit || (keyword == "plan" && is_list && !is_noun) {
            self.plan = plan.split(',').map(str::trim).filter(|step| !step.is_empty()).map(str::to_owned).collect();
            return Ok(task);
        }
        Ok(written)
    }

    /// Reads a plan's file, whose steps are separated by `===`, are the items of a list, or else are its lines.
    fn parse_plan(&mut self, text: &str) {
        let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
        if lines.contains(&STEP_SEPARATOR) {
            let steps = lines.split(|line| *line == STEP_SEPARATOR).map(|step| step.join("\n").trim().to_owned());
            self.plan = steps.filter(|step| !step.is_empty()).collect();
        } else if lines.iter().any(|line| list_item(line).is_some()) {
            self.parse_markdown(&lines);
        } else {
            self.plan = lines.into_iter().filter(|line| is_to_do(line)).map(str::to_owned).collect();
        }
    }

    fn parse_markdown(&mut self, lines: &[&str]) {
        let mut is_context = false;
        for line in lines {
            if line.starts_with('#') {
                is_context = CONTEXT_HEADINGS.iter().any(|word| line.to_lowercase().contains(word));
            }
            if is_context {
                self.context += &format!("{line}\n");
            } else if let Some(item) = list_item(line) {
                self.plan.push(item.to_owned());
            } else if is_to_do(line)
                && let Some(step) = self.plan.last_mut()
            {
                *step += &format!("\n{line}");
            }
        }
    }
}

/// Returns the text of a bulleted or numbered line that is not indented.
fn list_item(line: &str) -> Option<&str> {
    Some(regex!(r"^(?:[-*+]|\d+[.)])\s+(.+)").captures(line)?.get(1)?.as_str())
}

/// Tells whether a line is neither blank, a comment, nor marked as done.
fn is_to_do(line: &str) -> bool {
    !line.is_empty() && !line.starts_with('#') && !line.starts_with("[v]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_read_in_each_of_its_forms() {
        for (text, steps, context) in [
            ("# note\na\n\n[v] done\nb", ["a", "b"], ""),
            ("a\n- x\n===\nb\n===\n", ["a\n- x", "b"], ""),
            ("# Plan\n1. a\n   more\n2) b\n### Summary\n- all", ["a\n   more", "b"], "### Summary\n- all\n"),
        ] {
            let mut assignment = Assignment::default();
            assignment.parse_plan(text);
            assert_eq!(assignment.plan, steps);
            assert_eq!(assignment.context, context);
        }
    }

    #[test]
    fn options_count_only_at_the_start() {
        let mut assignment = Assignment::default();
        assert_eq!(assignment.take_options("-t 3 -y explain -t 9"), Ok("explain -t 9"));
        assert_eq!(assignment, Assignment { most_turns: Some(3), approves: true, ..Assignment::default() });
        assert!(assignment.take_options("-t 0 explain").is_err());
    }
}
