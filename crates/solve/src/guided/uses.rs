//! Says where a name is used. The map knows this exactly, so no model is asked.

use kinglet_index::Region;
use kinglet_lang::{DefinitionKind, NameUsage, line_span};

use super::{Guide, GuideResult};
use crate::edit::names::contains_word;

/// At most this many users of a symbol are listed, and the rest are counted.
const MAX_LISTED_USERS: usize = 40;

impl Guide<'_, '_> {
    /// Lists the code that uses each symbol called `name`, as text for the user.
    pub fn uses(&self, name: &str) -> GuideResult<String> {
        let mut lines = Vec::new();
        for symbol in self.exact_symbols(name)? {
            let users = self.users_of(&symbol)?;
            let ending = if users.is_empty() { "nowhere in the project." } else { "in:" };
            lines.push(format!("{symbol} is used {ending}"));
            for user in users.iter().take(MAX_LISTED_USERS) {
                let note = if user.is_test { " (a test)" } else { "" };
                lines.push(format!("  {}{note}", self.at_first_use(user, &symbol.name)?));
            }
            if users.len() > MAX_LISTED_USERS {
                lines.push(format!("  and {} more", users.len() - MAX_LISTED_USERS));
            }
        }
        Ok(lines.join("\n"))
    }

    /// Returns the regions of code that do more with `symbol` than import it.
    fn users_of(&self, symbol: &Region) -> GuideResult<Vec<Region>> {
        let links = self.resources.map.links_to(symbol)?.into_iter();
        let mut users: Vec<_> = links.filter(|link| link.usage != NameUsage::Import).map(|link| link.from).collect();
        users.dedup();
        users.retain(|user| user.kind != DefinitionKind::Prose);
        Ok(users)
    }

    /// Returns `user`, pointing at the first of its lines that has `name`.
    fn at_first_use(&self, user: &Region, name: &str) -> GuideResult<Region> {
        let source = self.files.source(&user.path)?;
        let code = &source.text[line_span(&source.text, &user.lines)];
        let heading = match code.lines().position(|line| contains_word(line, name)) {
            Some(index) => user.lines.start() + index,
            None => user.heading,
        };
        Ok(Region { heading, ..user.clone() })
    }
}
