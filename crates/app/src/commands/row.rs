//! The declaration of a slash command, which is one row in the table of commands.

use kinglet_automation::Interpreter;
use kinglet_base::Result;

/// A slash command, with everything that the rest of Kinglet needs to know about it.
pub struct SlashCommand {
    pub name: &'static str,
    /// Other names for the command. Words after the first are implied arguments: on `/memory`, `"remember add"` makes
    /// `/remember` mean `/memory add`.
    pub aliases: &'static [&'static str],
    /// Each form of the command, as the syntax of its arguments and a description.
    pub forms: &'static [(&'static str, &'static str)],
    pub takes: Takes,
    pub filling: Filling,
    /// Whether the command is accepted over Telegram. This must be false for a command that changes settings, or that
    /// runs its arguments as a program.
    pub works_from_phone: bool,
    /// Whether the command is useful only in a terminal, in which case editors do not offer it.
    pub needs_terminal: bool,
    /// Whether `/script create ctx` records the command as a step. This is for commands that do work, as opposed to
    /// showing or arranging things.
    pub is_repeatable: bool,
    /// The command's position in the list of those that a named agent may use as tools, or `None` if no agent may use
    /// it. This must be `None` for a command that could widen a model's own permissions.
    pub agent_tool_rank: Option<u8>,
    /// The handler, which takes the arguments and returns the closing message for the user.
    pub run: fn(&mut Interpreter, &str) -> Result<String>,
}

impl SlashCommand {
    /// The values for fields that a row does not set: no arguments, and no permissions.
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

    /// Returns a short summary: the first clause of the first form's description.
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
    /// Any text. Completion suggests these as the first word.
    Text(&'static [&'static str]),
    Paths,
    CommandName,
}

/// How values are substituted for placeholders, such as `{{name}}`, in a command's arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filling {
    /// A value goes in as it is.
    Text,
    /// A value stays within its word, so that it cannot become another file or a flag.
    Words,
    /// A value is quoted, so that it cannot become shell syntax.
    Shell,
    /// The handler gets the arguments as they were written, and substitutes the values itself.
    ByHandler,
}
