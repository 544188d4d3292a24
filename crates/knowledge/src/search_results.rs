//! Parses what search engines answer. An error here is in words that read on from the engine's name.
//!
//! DuckDuckGo answers with HTML, so its parser runs in the reader's child process, as those of documents do.

use dom_query::{Document, Selection};
use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

/// The error for a search that DuckDuckGo refuses, whether by its status or with a challenge.
pub const DUCKDUCKGO_BLOCKED: &str =
    "has blocked the search, which lasts about an hour; wait, or set search.searxng to your own SearXNG";

/// One result of a web search.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SearchResult {
    /// The URL of the page.
    pub address: String,
    /// The page's title, as the search engine shows it.
    pub title: String,
    /// The excerpt of the page that the search engine shows.
    pub snippet: String,
}

/// Parses the JSON that a SearXNG server has answered with this `status`.
pub fn parse_searxng(status: StatusCode, body: &[u8]) -> Result<Vec<SearchResult>, String> {
    if status == StatusCode::FORBIDDEN {
        return Err("has blocked the search; add json to search.formats in its settings.yml".to_owned());
    }
    if status == StatusCode::TOO_MANY_REQUESTS {
        return Err("has blocked the search; turn its limiter off".to_owned());
    }
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let Some(results) = reply["results"].as_array() else {
        return Err(format!("answered {status}, and not as SearXNG does; check the setting search.searxng"));
    };
    let has_unresponsive_engines = reply["unresponsive_engines"].as_array().is_some_and(|engines| !engines.is_empty());
    if results.is_empty() && has_unresponsive_engines {
        return Err("is blocked by its own engines, or cannot reach them; try again later".to_owned());
    }
    Ok(results.iter().map(searxng_result).collect())
}

fn searxng_result(result: &Value) -> SearchResult {
    let field = |name: &str| result[name].as_str().unwrap_or_default().to_owned();
    SearchResult { address: field("url"), title: field("title"), snippet: field("content") }
}

/// Parses a page of results from DuckDuckGo's HTML version.
pub fn parse_duckduckgo(html: &str) -> Result<Vec<SearchResult>, String> {
    let page = Document::from(html);
    if page.select("#challenge-form, [class*=anomaly-modal]").exists() {
        return Err(DUCKDUCKGO_BLOCKED.to_owned());
    }
    if !page.select("#links, .no-results").exists() {
        return Err("sent a page without a list of results; try again, or set search.searxng".to_owned());
    }
    Ok(page.select("#links div.web-result").iter().filter_map(|result| duckduckgo_result(&result)).collect())
}

fn duckduckgo_result(result: &Selection) -> Option<SearchResult> {
    let link = result.select("h2 a");
    let target = Url::parse("https://duckduckgo.com").ok()?.join(&link.attr("href")?).ok()?;
    // A link may go through DuckDuckGo's redirector, which has the real address in this parameter.
    let redirected = target.query_pairs().find(|(name, _)| name == "uddg").map(|(_, address)| address.into_owned());
    Some(SearchResult {
        address: redirected.unwrap_or(target.into()),
        title: link.text().trim().to_owned(),
        snippet: result.select(".result__snippet").text().trim().to_owned(),
    })
}
