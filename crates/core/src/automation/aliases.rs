//! The user's own names for commands, which hide built-in ones.

use super::library::{self, File};
use super::{Named, variables};
use crate::commands::words::{first_word, unquoted};
use crate::commands::{self, is_command};
use crate::session::Session;
use crate::stop::Stop;

pub const FILE: &str = "aliases.txt";
const ARGUMENTS: &str = "{{args}}";
const DEEPEST_ALIAS: usize = 10;

/// By name, in lower case and without the slash.
#[derive(Debug, Clone, Default)]
pub struct Aliases(pub Named);

pub fn name_in(definition: &str) -> String {
    definition.split('=').next().unwrap_or_default().trim().trim_start_matches('/').to_lowercase()
}

impl Aliases {
    /// A file that cannot be used is left out whole, with a warning.
    pub fn read(session: &Session, is_wanted: fn(&File) -> bool) -> Self {
        let mut aliases = Self::default();
        for file in library::every(session, FILE).into_iter().rev().filter(is_wanted) {
            let text = file.trusted_text(session);
            // 1bcoder ships `/plan` and `/compact` as agents, and here they are commands.
            let is_superseded = |line: &str| {
                file.may_be_stock(session) && commands::exists(&name_in(line)) && line.contains("= /agent ")
            };
            match text
                .and_then(|text| aliases.with(&file, library::lines(&text).filter(|(_, line)| !is_superseded(line))))
            {
                Ok(more) => aliases = more,
                Err(stop) => session.user.warn(format!("ignoring aliases: {}", stop.message)),
            }
        }
        aliases
    }

    pub fn with<'t>(&self, file: &File, definitions: impl Iterator<Item = (usize, &'t str)>) -> Result<Self, Stop> {
        let mut aliases = self.clone();
        for (number, definition) in definitions {
            aliases.define(definition).map_err(|fault| file.fault(number, fault))?;
        }
        Ok(aliases)
    }

    /// Of `/name = expansion`. Returns the name.
    pub fn define(&mut self, definition: &str) -> Result<String, String> {
        let (name, expansion) = (name_in(definition), definition.split_once('=').map_or("", |it| it.1.trim()));
        if !variables::is_name(&name) || expansion.is_empty() {
            return Err("write an alias as `/name = /command {{args}}`".to_owned());
        }
        let mut tried = self.clone();
        tried.0.insert(name.clone(), expansion.to_owned());
        tried.expand(&format!("/{name}"))?;
        *self = tried;
        Ok(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(&name.to_lowercase())
    }

    /// An alias that leads back to its own name means the built-in command.
    pub fn expand(&self, line: &str) -> Result<String, String> {
        let (mut line, mut used) = (line.to_owned(), Vec::new());
        while is_command(&line)
            && let Some((name, arguments)) = line.strip_prefix('/').map(first_word)
            && let Some((name, expansion)) = self.0.get_key_value(&name.to_lowercase())
        {
            if used.contains(&name.as_str()) && commands::exists(name) {
                break;
            }
            used.push(name.as_str());
            if used[..used.len() - 1].contains(&name.as_str()) {
                return Err(format!("the aliases go in a circle (/{}); change one of them", used.join(" → /")));
            } else if used.len() > DEEPEST_ALIAS {
                return Err(format!("/{} is more than {DEEPEST_ALIAS} aliases deep; shorten the chain", used[0]));
            }
            line = applied(expansion, arguments);
            if line.len() > crate::LARGEST_INPUT {
                return Err(format!("/{} makes too long a line; use {ARGUMENTS} fewer times", used[0]));
            }
        }
        Ok(line)
    }
}

fn applied(expansion: &str, arguments: &str) -> String {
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
        let mut aliases = Aliases::default();
        for definition in ["/g = /find {{args}} -c", "G2=/g -i", "/tree = /tree -d 1", "/q = /a \"{{args}}\" b"] {
            aliases.define(definition).unwrap();
        }
        for (line, expected) in
            [("/g2 x", "/find -i x -c"), ("/TREE src", "/tree -d 1 src"), ("/q \"x y\" --last", "/a \"x y\" b --last")]
        {
            assert_eq!(aliases.expand(line).unwrap(), expected);
        }
        assert!(aliases.define("/a = /q").unwrap_err().contains("/a → /q → /a"));
        assert!(!aliases.0.contains_key("a"));
    }
}
