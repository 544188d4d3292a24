//! What a row in the table of commands says about its command.

use kinglet_automation::Interpreter;
use kinglet_base::Result;

/// A slash command, with everything that the rest of Kinglet needs to know about it.
pub struct SlashCommand {
    pub name: &'static str,
    /// Its other spellings. Any words after the first are the arguments that the spelling stands for.
    pub aliases: &'static [&'static str],
    /// Each way to call it: the arguments, and what that does.
    pub forms: &'static [(&'static str, &'static str)],
    pub takes: Takes,
    pub filling: Filling,
    /// Only a command that neither changes a setting nor runs what it is given may work from the phone.
    pub works_from_phone: bool,
    /// It is of use only in a terminal, so an editor does not offer it.
    pub needs_terminal: bool,
    /// It does work, as opposed to showing or arranging things, so `/script create ctx` records it.
    pub is_repeatable: bool,
    /// Its place among the commands that a named agent may have as tools. A command that could widen a model's own
    /// rights must have none.
    pub agent_tool_rank: Option<u8>,
    /// Runs it with its arguments, and returns the closing message.
    pub run: fn(&mut Interpreter, &str) -> Result<String>,
}

impl SlashCommand {
    /// What a row has unless it says otherwise: no arguments, and no permissions.
    pub const DEFAULT: Self = Self {
        name: "",
        aliases: &[],
        forms: &[],
        takes: Takes::Nothing,
        filling: Filling::Text,
        works_from_phone: false,
        needs_terminal: false,
        is_repeatable: false,
        agent_tool_rank: None,
        run: |_, _| Ok(String::new()),
    };

    /// Returns the first clause of the meaning of its first form.
    pub fn gist(&self) -> &'static str {
        let meaning = self.forms.first().map_or("", |(_, meaning)| meaning);
        meaning.split("; ").flat_map(|clause| clause.split(". ")).next().unwrap_or(meaning)
    }
}

/// The arguments that a command accepts, for checking and completing them.
#[derive(Clone, Copy)]
pub enum Takes {
    Nothing,
    /// The first word is one of these, or a number.
    Keyword(&'static [&'static str]),
    /// Any text, for which completion suggests these.
    Text(&'static [&'static str]),
    Paths,
    CommandName,
}

/// How the values of placeholders are put into a command's arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filling {
    /// A value goes in as it is.
    Text,
    /// A value stays within its word, so that it cannot become another file or a flag.
    Words,
    /// A value is quoted, so that it cannot become shell syntax.
    Shell,
    /// The handler reads the arguments as they were written, and fills them in itself.
    ByHandler,
}
