//! A processor's output: text, `key=value` lines, and lines that begin with a marker such as `ACTION:`.

use kinglet_base::Result;
use kinglet_session::User;

use crate::expand::Named;
use crate::interpreter::Interpreter;
use crate::line::{self, Voice};
use crate::variables;

/// The parsed output of a processor.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ProcessorOutput {
    /// The lines without a marker, which are shown to the user.
    pub text: String,
    /// The `key=value` lines, which fill the placeholders of the actions.
    pub values: Named,
    /// The `ACTION:` lines: input that the processor asks Kinglet to run.
    pub actions: Vec<String>,
    /// The `ALERT:` lines: warnings for the user.
    pub alerts: Vec<String>,
    /// The `BLOCK:` line: a reason to cancel the command, if the processor runs as a hook before that command.
    pub block: Option<String>,
    /// The `FAIL:` line: a reason to reject a named agent's reply, or to fail a script's gate.
    pub objection: Option<String>,
}

impl ProcessorOutput {
    /// Reads what a program has printed.
    pub(super) fn parse(printed: &str) -> Self {
        let mut output = Self::default();
        for line in printed.lines() {
            match line.split_once(':').map(|(mark, rest)| (mark, rest.trim().to_owned())) {
                Some(("ACTION", action)) => output.actions.push(action),
                Some(("ALERT", alert)) => output.alerts.push(alert),
                Some(("BLOCK", reason)) => output.block = Some(reason),
                Some(("FAIL", reason)) => output.objection = Some(reason),
                _ => {
                    if let Some((name, value)) = variables::parameter(line) {
                        output.values.insert(name, value);
                    }
                    output.text += &format!("{line}\n");
                }
            }
        }
        output
    }

    /// Drops the actions that also appear in `input`. The model wrote those, so they must not run with the user's
    /// rights.
    pub(super) fn without_echoes(mut self, input: &str) -> Self {
        let is_echo = |action: &str| input.lines().any(|line| line.contains("ACTION:") && line.contains(action));
        self.actions.retain(|action| !is_echo(action));
        self
    }

    /// Creates an output that has only `text`.
    pub(super) fn of_text(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    /// Creates an output that has only a warning.
    pub(super) fn of_alert(alert: String) -> Self {
        Self { alerts: vec![alert], ..Self::default() }
    }

    /// Adds a value, as a `name=value` line would.
    pub(super) fn with_value(mut self, name: &str, value: impl ToString) -> Self {
        self.values.insert(name.to_owned(), value.to_string());
        self
    }

    /// Adds an action, as an `ACTION:` line would.
    pub(super) fn with_action(mut self, action: &str) -> Self {
        self.actions.push(action.to_owned());
        self
    }

    /// Shows the text and the alerts.
    pub(crate) fn show(&self, user: &User) {
        if !self.text.trim().is_empty() {
            user.output(self.text.trim_end());
        }
        for alert in &self.alerts {
            user.warn(alert);
        }
    }

    /// Runs `action` with the user's rights, substituting this output's `values` for its `{{name}}` placeholders.
    pub fn act(&self, interpreter: &mut Interpreter, action: &str) -> Result<String> {
        let authority = interpreter.turn.authority.for_trusted_setup();
        interpreter.user().note(action);
        let mut nested = interpreter.within(&format!("`{action}`"), self.values.clone())?;
        line::perform(&mut nested.with_authority(authority), action, Voice::Scripted)
    }

    /// Runs each action that `may_act` allows, up to the first that fails.
    pub(crate) fn act_on_all(&self, interpreter: &mut Interpreter, may_act: fn(&str) -> bool) -> Result<()> {
        for action in self.actions.iter().filter(|action| may_act(action)) {
            self.act(interpreter, action)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_count_only_at_the_start_of_a_line() {
        let output =
            ProcessorOutput::parse("file=a b.py\n ACTION: /run x\nACTION: /read {{file}}\nx = 1\nALERT: odd\n");
        assert_eq!(output.values, Named::from([("file".to_owned(), "a b.py".to_owned())]));
        assert_eq!(output.actions, ["/read {{file}}"]);
        assert_eq!(output.alerts, ["odd"]);
    }

    #[test]
    fn an_action_that_the_reply_had_is_dropped() {
        let output = ProcessorOutput::parse("ACTION: /run x\nACTION: /tree\n");
        assert_eq!(output.without_echoes("See /tree.\n**ACTION:** /run x").actions, ["/tree"]);
    }
}
