//! Runs the user's hooks: programs that run before and after a tool, and at the end of a turn. They use the protocol of
//! aicoder, a tool that Kinglet replaces.
//!
//! Invariant: if a hook that precedes a tool cannot start, crashes or hangs, the tool is blocked.

use kinglet_base::{Error, Result};
use kinglet_session::Env;
use kinglet_session::program::{Program, ProgramOutput};
use kinglet_session::settings::ToolHook;
use kinglet_workspace::Authority;
use regex::Regex;
use serde_json::{Value, json};

const TIMEOUT_SECONDS: u64 = 60;
/// A hook is given at most this many bytes of a tool's result.
const MAX_RESULT_BYTES: usize = 4000;

/// One tool call, as it is described to hooks.
pub(crate) struct ToolUse<'u> {
    /// The first name is aicoder's, the second is Kinglet's, and any others are aliases.
    pub names: Vec<&'u str>,
    pub arguments: Value,
}

impl ToolUse<'_> {
    /// A matcher is empty, `*`, names joined by `|`, or a regular expression for one of the two main names.
    fn matches(&self, matcher: &str) -> bool {
        let matches_main_name = |regex: Regex| self.names.iter().take(2).any(|name| regex.is_match(name));
        ["", "*"].contains(&matcher)
            || matcher.split('|').any(|name| self.names.contains(&name))
            || Regex::new(matcher).is_ok_and(matches_main_name)
    }

    fn run_hook(
        &self,
        env: &Env,
        authority: Authority,
        event: &str,
        hook: &ToolHook,
        result: &str,
    ) -> Result<ProgramOutput> {
        let tool = self.names.first().copied().unwrap_or_default();
        let result = &result[..result.floor_char_boundary(MAX_RESULT_BYTES)];
        let payload = json!({"event": event, "tool": tool, "args": self.arguments, "result": result});
        let program = Program {
            name: &format!("the {event} hook"),
            line: &hook.command,
            directory: env.workspace.root(),
            variables: vec![
                ("AICODER_EVENT", event.to_owned()),
                ("AICODER_TOOL", tool.to_owned()),
                ("AICODER_TOOL_ARGS", self.arguments.to_string()),
            ],
            seconds: TIMEOUT_SECONDS,
        };
        program.run(env, authority, &payload.to_string())
    }

    /// Runs the hooks that come before the tool, and fails if one forbids it.
    pub fn before(&self, env: &Env, authority: Authority) -> Result<()> {
        for hook in env.settings().hooks.before_tool.iter().filter(|hook| self.matches(&hook.matcher)) {
            let output = self.run_hook(env, authority, "PreToolUse", hook, "")?;
            if output.status != 0 {
                return Err(Error::not_achieved(format!("a hook of the user's forbids this: {}", output.tail())));
            }
        }
        Ok(())
    }

    /// Runs the hooks that come after the tool, and returns what they have to add to `result`.
    pub fn after(&self, env: &Env, authority: Authority, result: &str) -> String {
        let mut added = String::new();
        for hook in env.settings().hooks.after_tool.iter().filter(|hook| self.matches(&hook.matcher)) {
            let said = match self.run_hook(env, authority, "PostToolUse", hook, result) {
                Ok(output) => output.tail(),
                Err(error) => error.message,
            };
            if !said.is_empty() {
                added += &format!("\n{said}");
            }
        }
        added
    }
}

/// Runs the `Stop` hooks with the turn's `answer`. One that fails only causes a warning.
pub fn after_turn(env: &Env, authority: Authority, answer: &str) {
    let no_tool = ToolUse { names: Vec::new(), arguments: json!({}) };
    for hook in &env.settings().hooks.after_turn {
        match no_tool.run_hook(env, authority, "Stop", hook, answer) {
            Ok(output) if output.status == 0 => {}
            Ok(output) => {
                env.user.warn(format!("the Stop hook failed with exit status {}: {}", output.status, output.tail()));
            }
            Err(error) => env.user.warn(error.message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alias_matches_only_in_full() {
        let edit = ToolUse { names: vec!["edit_file", "edit", "str_replace"], arguments: json!({}) };
        for (matcher, expected) in
            [("", true), ("*", true), ("write|str_replace", true), ("^edit_", true), ("str_", false), ("(", false)]
        {
            assert_eq!(edit.matches(matcher), expected, "{matcher}");
        }
    }
}
