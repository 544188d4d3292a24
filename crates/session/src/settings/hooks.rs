//! The setting `hooks`: what the user wants run around commands and tools.

use serde::Deserialize;
use std::collections::BTreeMap;

use super::kind::has_shape;

const TOOL_EVENTS: [&str; 3] = ["PreToolUse", "PostToolUse", "Stop"];

/// The hooks that the user has set up.
#[derive(Debug, Default, Deserialize)]
pub struct Hooks {
    /// The programs that run before a tool, and may forbid it.
    #[serde(default, rename = "PreToolUse")]
    pub before_tool: Vec<ToolHook>,
    /// The programs that run after a tool, and may add to its result.
    #[serde(default, rename = "PostToolUse")]
    pub after_tool: Vec<ToolHook>,
    /// The programs that run at the end of a turn.
    #[serde(default, rename = "Stop")]
    pub after_turn: Vec<ToolHook>,
    /// What runs around a slash command, by `before_NAME` or `after_NAME`.
    #[serde(flatten)]
    pub of_commands: BTreeMap<String, String>,
}

/// A program that runs around the uses of some tools.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolHook {
    /// The tools that it is for, as names or a regular expression. A blank means all.
    #[serde(default)]
    pub matcher: String,
    /// The shell command to run.
    pub command: String,
}

impl Hooks {
    /// Says what is wrong with a value of the setting, if anything is.
    pub(super) fn check(value: &toml::Value) -> Result<(), String> {
        match value.as_table().and_then(|table| table.keys().find(|key| !is_event(key))) {
            Some(key) => {
                Err(format!("{key} is none of PreToolUse, PostToolUse, Stop, before_COMMAND and after_COMMAND"))
            }
            None => has_shape::<Self>(value),
        }
    }

    /// Returns a row of a table for each hook: when it fires, and what it runs.
    pub fn rows(&self) -> Vec<[String; 2]> {
        let mut rows: Vec<_> =
            self.of_commands.iter().map(|(event, action)| [event.replacen('_', " /", 1), action.clone()]).collect();
        for (event, hooks) in TOOL_EVENTS.into_iter().zip([&self.before_tool, &self.after_tool, &self.after_turn]) {
            for hook in hooks {
                rows.push([format!("{event} {}", hook.matcher).trim().to_owned(), hook.command.clone()]);
            }
        }
        rows
    }
}

fn is_event(key: &str) -> bool {
    TOOL_EVENTS.contains(&key) || key.starts_with("before_") || key.starts_with("after_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_events_with_the_right_shape_pass() {
        for (text, is_valid) in [
            ("before_run = 'guard'", true),
            ("Stop = [{ command = 'make' }]", true),
            ("during_run = 'guard'", false),
            ("Stop = [{ program = 'make' }]", false),
        ] {
            let table: toml::Table = text.parse().unwrap();
            assert_eq!(Hooks::check(&table.into()).is_ok(), is_valid, "{text}");
        }
    }
}
