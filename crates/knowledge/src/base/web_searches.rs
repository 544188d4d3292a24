//! Caches which pages a web search found, so that the same query is not sent again for some hours.

use rusqlite::{OptionalExtension, params};

use super::{KnowledgeBase, SECONDS_PER_HOUR, now};
use crate::KnowledgeResult;

const SEARCH_LIFETIME_SECONDS: i64 = 12 * SECONDS_PER_HOUR;

impl KnowledgeBase {
    /// Returns the addresses that a search for the same words found lately, if there was such a search.
    pub fn earlier_search(&self, query: &str) -> KnowledgeResult<Option<Vec<String>>> {
        let mut select =
            self.connection.prepare_cached("SELECT pages FROM searches WHERE query = ? AND expires > ?")?;
        let pages: Option<String> = select.query_row(params![cache_key(query), now()], |row| row.get(0)).optional()?;
        Ok(pages.map(|pages| pages.lines().map(str::to_owned).collect()))
    }

    /// Remembers the addresses of the `pages` that `query` found, and forgets the searches that have expired.
    pub fn record_search(&self, query: &str, pages: &[String]) -> KnowledgeResult<()> {
        self.connection.execute("DELETE FROM searches WHERE expires <= ?", [now()])?;
        let expires = now() + SEARCH_LIFETIME_SECONDS;
        self.connection
            .execute("REPLACE INTO searches VALUES (?, ?, ?)", params![cache_key(query), pages.join("\n"), expires])?;
        Ok(())
    }
}

/// Makes queries the same that differ only in letter case or spacing.
fn cache_key(query: &str) -> String {
    query.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}
