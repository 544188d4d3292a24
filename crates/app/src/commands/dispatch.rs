//! Runs a line that begins with `/` or `!`.
//!
//! Invariant: placeholders such as `{{name}}` are substituted only after the line's command has been identified, so a
//! variable's value cannot change which command runs.

use kinglet_automation::expand::Values;
use kinglet_automation::{Interpreter, agents, hooks};
use kinglet_base::{Error, Result};
use kinglet_session::library::AGENTS;
use kinglet_session::words::first_word;
use kinglet_session::{Env, User};
use kinglet_workspace::Authority;

use super::row::{Filling, SlashCommand, Takes};
use super::{correction, shell, table};

/// Finds the line's command, checks that its sender may use it, and runs it between its hooks.
pub fn run(interpreter: &mut Interpreter, line: &str) -> Result<String> {
    if let Some(shell_line) = line.strip_prefix('!') {
        return run_shell_line(interpreter, shell_line.trim());
    }
    let authority = interpreter.turn.authority;
    let (typed, written) = first_word(line.trim_start_matches('/'));
    let (command, implied) = resolve(interpreter.turn.env, authority, typed)?;
    // The arguments are not logged, since they may hold a new API key that Kinglet does not yet know to hide.
    tracing::debug!(command = command.name, "slash command");
    permit_from_phone(authority, command)?;

    let filled = fill(&interpreter.values(), command.filling, written)?;
    let arguments = checked(interpreter.user(), authority, command, format!("{implied} {filled}").trim())?;
    agents::permit(interpreter, command.name, &arguments)?;
    hooks::around(interpreter, command.name, &arguments, |interpreter| (command.run)(interpreter, &arguments))
}

/// Runs `!COMMAND`, which has the permissions and the hooks of `/run`.
fn run_shell_line(interpreter: &mut Interpreter, written: &str) -> Result<String> {
    permit_from_phone(interpreter.turn.authority, &shell::RUN)?;
    let line = interpreter.values().fill_shell(written)?;
    hooks::around(interpreter, shell::RUN.name, &line, |interpreter| shell::run_unseen(&mut interpreter.turn, &line))
}

/// Returns the command that `typed` names, and any arguments that this spelling implies. The name of an agent stands
/// for `/agent NAME`.
fn resolve<'t>(env: &Env, authority: Authority, typed: &'t str) -> Result<(&'static SlashCommand, &'t str)> {
    let name = if typed.is_empty() { "help" } else { typed };
    if table::find(name).is_none() && AGENTS.get(env, name).is_some() {
        return Ok((correction::command(&env.user, authority, "agent")?.command, name));
    }
    let spelling = correction::command(&env.user, authority, name)?;
    Ok((spelling.command, spelling.implied))
}

fn permit_from_phone(authority: Authority, command: &SlashCommand) -> Result<()> {
    if command.works_from_phone {
        return Ok(());
    }
    authority.refuse_remote(&format!("/{} works", command.name)).map_err(|refusal| {
        let allowed: Vec<_> =
            table::commands().filter(|other| other.works_from_phone).map(|other| other.name).collect();
        Error { message: format!("{}. These work here: /stop /{}", refusal.message, allowed.join(" /")), ..refusal }
    })
}

/// Substitutes values for the placeholders in the arguments, in the manner that `filling` selects.
fn fill(values: &Values, filling: Filling, written: &str) -> Result<String> {
    match filling {
        Filling::ByHandler => Ok(written.to_owned()),
        Filling::Shell => values.fill_shell(written),
        Filling::Words if values.fill(written) != written => Ok(values.fill_words(written)),
        Filling::Words | Filling::Text => Ok(values.fill(written)),
    }
}

/// Checks the arguments against what the command takes, and returns them with their keyword spelled correctly.
fn checked(user: &User, authority: Authority, command: &SlashCommand, arguments: &str) -> Result<String> {
    let (word, rest) = first_word(arguments);
    let is_number = word.starts_with(|first: char| first.is_ascii_digit());
    match command.takes {
        Takes::Nothing if !word.is_empty() => Err(Error::bad_usage(format!("/{} takes no arguments", command.name))),
        Takes::Keyword(keywords) if !word.is_empty() && !is_number => {
            let keyword = correction::keyword(user, authority, &format!("/{} ", command.name), word, keywords)?;
            Ok(format!("{keyword} {rest}").trim().to_owned())
        }
        _ => Ok(arguments.to_owned()),
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, reason = "a test stands in for the user")]
mod tests {
    use super::*;

    #[test]
    fn the_phone_gets_only_commands_that_change_no_setting_and_run_nothing_given() {
        let phone = Authority::of_user().remote();
        let mut allowed: Vec<_> = table::commands()
            .filter(|command| permit_from_phone(phone, command).is_ok())
            .map(|command| command.name)
            .collect();
        allowed.sort_unstable();
        let expected = [
            "clear", "commit", "diff", "help", "history", "loop", "new", "plan", "read", "redo", "repair", "resume",
            "retry", "review", "status", "todo", "tokens", "tools", "undo", "version",
        ];
        assert_eq!(allowed, expected);
    }
}
