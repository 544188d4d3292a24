//! Read-only queries about the slash commands. This is a trait because the command table is in a crate that depends on
//! this one.

/// Answers questions about the slash commands without running any.
pub trait CommandLookup {
    /// Tells whether `name`, without its slash, is a spelling of a built-in command.
    fn exists(&self, name: &str) -> bool;

    /// Returns the main name of the command that `line` runs, whichever spelling the line uses.
    fn name_in(&self, line: &str) -> Option<&'static str>;

    /// Returns the usage lines of `tool`, which is a command and perhaps a subcommand.
    fn forms_of(&self, tool: &str) -> String;

    /// Tells whether `name` is the main name of a command that does work, as opposed to showing or arranging things.
    /// Only such commands go into a script that is made from what the user has typed.
    fn is_repeatable(&self, name: &str) -> bool;

    /// Lists the commands that a named agent may have as tools. None of them could widen a model's own rights.
    fn grantable(&self) -> Vec<&'static str>;
}

/// A table of commands for tests, which has only the names in the array.
#[cfg(test)]
impl<const N: usize> CommandLookup for [&'static str; N] {
    fn exists(&self, name: &str) -> bool {
        self.contains(&name)
    }

    fn name_in(&self, line: &str) -> Option<&'static str> {
        let (typed, _) = kinglet_session::words::first_word(line.strip_prefix('/')?);
        self.iter().copied().find(|name| *name == typed)
    }

    fn forms_of(&self, _: &str) -> String {
        String::new()
    }

    fn is_repeatable(&self, _: &str) -> bool {
        false
    }

    fn grantable(&self) -> Vec<&'static str> {
        self.to_vec()
    }
}
