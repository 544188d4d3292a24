//! Asks the search engines that need no key.

use reqwest::StatusCode;
use std::collections::HashSet;
use url::Url;

use super::http::host_error;
use super::{Web, address};
use crate::KnowledgeResult;
use crate::search_results::{DUCKDUCKGO_BLOCKED, SearchResult, parse_searxng};

const MAX_QUERY_BYTES: usize = 400;
/// To both engines, a word that begins with one of these is an order, such as to go to another site.
const OPERATOR_PREFIXES: [char; 4] = ['!', ':', '<', '\\'];
/// DuckDuckGo answers with one of these statuses when it takes the client for a robot.
const DUCKDUCKGO_BLOCKED_STATUSES: [u16; 4] = [202, 403, 418, 429];

/// A web search engine, and where it is.
pub enum SearchEngine {
    /// DuckDuckGo's HTML version, at the address to which its form is posted.
    DuckDuckGo(Url),
    /// A SearXNG server, at its base address or that of its search page.
    Searxng(Url),
}

impl SearchEngine {
    /// Returns the address to which queries are sent.
    pub fn url(&self) -> &Url {
        match self {
            Self::DuckDuckGo(url) | Self::Searxng(url) => url,
        }
    }
}

impl Web<'_> {
    /// Searches the web for `query`. The list is empty only if the engine has searched and found nothing.
    pub fn search(&self, engine: &SearchEngine, query: &str) -> KnowledgeResult<Vec<SearchResult>> {
        let query = plain_query(query);
        let results = match engine {
            SearchEngine::DuckDuckGo(url) => self.search_duckduckgo(url, &query)?,
            SearchEngine::Searxng(base) => self.search_searxng(base, &query)?,
        };
        Ok(usable_results(results))
    }

    fn search_duckduckgo(&self, url: &Url, query: &str) -> KnowledgeResult<Vec<SearchResult>> {
        let response = self.post_form(url, &[("q", query), ("b", ""), ("kl", "wt-wt")])?;
        if DUCKDUCKGO_BLOCKED_STATUSES.contains(&response.status.as_u16()) {
            return Err(host_error(url, DUCKDUCKGO_BLOCKED));
        }
        if response.status != StatusCode::OK {
            return Err(host_error(url, format!("answered {}; try again later", response.status)));
        }
        self.reader.duckduckgo_results(url.authority(), &response.body, self.cancel)
    }

    fn search_searxng(&self, base: &Url, query: &str) -> KnowledgeResult<Vec<SearchResult>> {
        let base_path = base.path().trim_end_matches('/').trim_end_matches("/search");
        let mut url = base.clone();
        url.set_path(&format!("{base_path}/search"));
        url.query_pairs_mut().extend_pairs([("q", query), ("format", "json")]);
        let response = self.get(&url)?;
        parse_searxng(response.status, &response.body).map_err(|problem| host_error(base, problem))
    }
}

/// Shortens `query`, and quotes each word that an engine would take for an order.
fn plain_query(query: &str) -> String {
    let words = query[..query.floor_char_boundary(MAX_QUERY_BYTES)].split_whitespace();
    let quoted = |word: &str| if word.starts_with(OPERATOR_PREFIXES) { format!("\"{word}\"") } else { word.to_owned() };
    words.map(quoted).collect::<Vec<_>>().join(" ")
}

/// Normalises the addresses of `results`, and drops those that cannot be fetched or that repeat.
fn usable_results(results: Vec<SearchResult>) -> Vec<SearchResult> {
    let mut seen = HashSet::new();
    let mut usable = Vec::new();
    for result in results {
        let Ok(url) = address(&result.address) else { continue };
        let normalised = String::from(url);
        if seen.insert(normalised.clone()) {
            usable.push(SearchResult { address: normalised, ..result });
        }
    }
    usable
}
