//! Aliases: the user's own names for commands. An alias shadows a built-in command of the same name.
//!
//! Invariant: an alias is accepted only if it can be expanded, so a cycle is reported when it is defined, not when it
//! is used.

use kinglet_base::{MAX_INPUT_BYTES, Result};
use kinglet_session::Env;
use kinglet_session::library::{self, LibraryFile};
use kinglet_session::words::{first_word, is_command, is_name, unquoted};

use crate::expand::Named;
use crate::lookup::CommandLookup;

/// The name of the files that aliases are kept in.
pub const FILE: &str = "aliases.txt";
/// Stands for an alias's arguments in its expansion.
const ARGUMENTS: &str = "{{args}}";
/// Limits how many aliases one line may pass through.
const DEEPEST_ALIAS: usize = 10;

/// A set of aliases.
#[derive(Debug, Clone, Default)]
pub struct Aliases(
    /// Maps each name, in lower case and without its slash, to its expansion.
    pub Named,
);

/// Returns the name that `/name = expansion` defines, in lower case and without its slash.
pub fn name_in(definition: &str) -> String {
    definition.split('=').next().unwrap_or_default().trim().trim_start_matches('/').to_lowercase()
}

impl Aliases {
    /// Reads each alias file that `is_wanted` accepts. If several define an alias, the nearest file wins. A file with
    /// an error is skipped entirely, with a warning.
    pub fn read(env: &Env, commands: &dyn CommandLookup, is_wanted: fn(&LibraryFile) -> bool) -> Self {
        let mut aliases = Self::default();
        for file in library::every(env, FILE).into_iter().rev().filter(is_wanted) {
            match aliases.with_file(env, commands, &file) {
                Ok(extended) => aliases = extended,
                Err(error) => env.user.warn(format!("ignoring aliases: {}", error.message)),
            }
        }
        aliases
    }

    fn with_file(&self, env: &Env, commands: &dyn CommandLookup, file: &LibraryFile) -> Result<Self> {
        let text = file.trusted_text(env)?;
        // 1bcoder, a tool that Kinglet replaces, installs aliases that run `/plan` and `/compact` as agents. Skip such
        // aliases, so that they do not shadow Kinglet's commands of the same name.
        let is_superseded =
            |line: &str| file.may_be_stock(env) && commands.exists(&name_in(line)) && line.contains("= /agent ");
        self.with(commands, file, library::lines(&text).filter(|(_, line)| !is_superseded(line)))
    }

    /// Returns these aliases together with `definitions`, which are numbered lines of `file`.
    pub fn with<'t>(
        &self,
        commands: &dyn CommandLookup,
        file: &LibraryFile,
        definitions: impl Iterator<Item = (usize, &'t str)>,
    ) -> Result<Self> {
        let mut aliases = self.clone();
        for (number, definition) in definitions {
            aliases.define(commands, definition).map_err(|fault| file.fault(number, fault))?;
        }
        Ok(aliases)
    }

    /// Adds the alias that `/name = expansion` defines, and returns its name. A faulty one changes nothing.
    pub fn define(&mut self, commands: &dyn CommandLookup, definition: &str) -> Result<String, String> {
        let name = name_in(definition);
        let expansion = definition.split_once('=').map_or("", |(_, expansion)| expansion.trim());
        if !is_name(&name) || expansion.is_empty() {
            return Err("write an alias as `/name = /command {{args}}`".to_owned());
        }
        let mut extended = self.clone();
        extended.0.insert(name.clone(), expansion.to_owned());
        extended.expand(commands, &format!("/{name}"))?;
        *self = extended;
        Ok(name)
    }

    /// Tells whether `name`, in any case and without its slash, is an alias.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(&name.to_lowercase())
    }

    /// Replaces the alias at the start of `line` until none is left. An alias that leads back to its own name means
    /// the built-in command.
    pub fn expand(&self, commands: &dyn CommandLookup, line: &str) -> Result<String, String> {
        let mut line = line.to_owned();
        let mut chain: Vec<&str> = Vec::new();
        while is_command(&line)
            && let Some((typed, arguments)) = line.strip_prefix('/').map(first_word)
            && let Some((name, expansion)) = self.0.get_key_value(&typed.to_lowercase())
        {
            let is_repeated = chain.contains(&name.as_str());
            if is_repeated && commands.exists(name) {
                break;
            }
            chain.push(name);
            if is_repeated {
                return Err(format!("the aliases go in a circle (/{}); change one of them", chain.join(" → /")));
            }
            if chain.len() > DEEPEST_ALIAS {
                return Err(format!("/{} is more than {DEEPEST_ALIAS} aliases deep; shorten the chain", chain[0]));
            }
            line = with_arguments(expansion, arguments);
            if line.len() > MAX_INPUT_BYTES {
                return Err(format!("/{} makes too long a line; use {ARGUMENTS} fewer times", chain[0]));
            }
        }
        Ok(line)
    }
}

/// Puts `arguments` in place of `{{args}}`, or else at the end of `expansion`.
fn with_arguments(expansion: &str, arguments: &str) -> String {
    let line = if expansion.contains(&format!("\"{ARGUMENTS}\"")) {
        // Options are for the command, not part of the quoted text.
        let (options, text): (Vec<_>, Vec<_>) = arguments.split(' ').partition(|word| word.starts_with("--"));
        format!("{} {}", expansion.replace(ARGUMENTS, unquoted(&text.join(" "))), options.join(" "))
    } else if expansion.contains(ARGUMENTS) {
        expansion.replace(ARGUMENTS, arguments)
    } else {
        format!("{expansion} {arguments}")
    };
    line.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_chain_wrap_built_in_commands_and_never_circle() {
        let commands = ["find", "tree"];
        let mut aliases = Aliases::default();
        for definition in ["/g = /find {{args}} -c", "G2=/g -i", "/tree = /tree -d 1", "/q = /a \"{{args}}\" b"] {
            aliases.define(&commands, definition).unwrap();
        }
        for (line, expected) in
            [("/g2 x", "/find -i x -c"), ("/TREE src", "/tree -d 1 src"), ("/q \"x y\" --last", "/a \"x y\" b --last")]
        {
            assert_eq!(aliases.expand(&commands, line).unwrap(), expected);
        }
        assert!(aliases.define(&commands, "/a = /q").unwrap_err().contains("/a → /q → /a"));
        assert!(!aliases.has("a"));
    }
}
