//! The search engines that need no key.

use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::{Answer, Web, address, failure};
use crate::Known;

const LONGEST_QUERY: usize = 400;
const BLOCKED: &str =
    "has blocked the search, which lasts about an hour; wait, or set search.searxng to your own SearXNG";

pub enum Engine {
    DuckDuckGo(Url),
    Searxng(Url),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub address: String,
    pub title: String,
    pub snippet: String,
}

impl Engine {
    pub fn url(&self) -> &Url {
        let (Self::DuckDuckGo(url) | Self::Searxng(url)) = self;
        url
    }
}

impl Web<'_> {
    /// Empty only if the engine has searched and found nothing.
    pub fn search(&self, engine: &Engine, query: &str) -> Known<Vec<Found>> {
        // To both engines these begin an order, such as to go to another site.
        let words = query[..query.floor_char_boundary(LONGEST_QUERY)].split_whitespace();
        let quoted =
            |word: &str| if word.starts_with(['!', ':', '<', '\\']) { format!("\"{word}\"") } else { word.to_owned() };
        let query = Vec::from_iter(words.map(quoted)).join(" ");
        let found = match engine {
            Engine::DuckDuckGo(url) => {
                let form = [("q", query.as_str()), ("b", ""), ("kl", "wt-wt")];
                let Answer { status, body, .. } = self.request(url, &|client, url| client.post(url).form(&form))?;
                match status.as_u16() {
                    200 => self.reader.results(url.authority(), &body, self.cancel)?,
                    202 | 403 | 418 | 429 => return Err(failure(url, BLOCKED)),
                    _ => return Err(failure(url, format!("answered {status}; try again later"))),
                }
            }
            Engine::Searxng(base) => {
                let mut url = base.clone();
                url.set_path(&format!("{}/search", base.path().trim_end_matches('/').trim_end_matches("/search")));
                url.query_pairs_mut().extend_pairs([("q", query.as_str()), ("format", "json")]);
                searxng_results(&self.request(&url, &|client, url| client.get(url))?)
                    .map_err(|why| failure(base, why))?
            }
        };
        let usable = |found: Found| Some(Found { address: address(&found.address).ok()?.into(), ..found });
        let mut seen = std::collections::HashSet::new();
        Ok(found.into_iter().filter_map(usable).filter(|found| seen.insert(found.address.clone())).collect())
    }
}

fn searxng_results(Answer { status, body, .. }: &Answer) -> Result<Vec<Found>, String> {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let has_silent_engines = reply["unresponsive_engines"].as_array().is_some_and(|engines| !engines.is_empty());
    let found = |result: &Value| {
        let [address, title, snippet] =
            ["url", "title", "content"].map(|it| result[it].as_str().unwrap_or("").to_owned());
        Found { address, title, snippet }
    };
    match (*status, reply["results"].as_array()) {
        (StatusCode::FORBIDDEN, _) => {
            Err("has blocked the search; add json to search.formats in its settings.yml".to_owned())
        }
        (StatusCode::TOO_MANY_REQUESTS, _) => Err("has blocked the search; turn its limiter off".to_owned()),
        (_, Some(results)) if results.is_empty() && has_silent_engines => {
            Err("is blocked by its own engines, or cannot reach them; try again later".to_owned())
        }
        (_, Some(results)) => Ok(results.iter().map(found).collect()),
        (_, None) => Err(format!("answered {status}, and not as SearXNG does; check the setting search.searxng")),
    }
}

/// The error reads on from the engine's name.
pub(crate) fn duckduckgo_results(page: &str) -> Result<Vec<Found>, String> {
    let page = dom_query::Document::from(page);
    if page.select("#challenge-form, [class*=anomaly-modal]").exists() {
        return Err(BLOCKED.to_owned());
    } else if !page.select("#links, .no-results").exists() {
        return Err("sent a page without a list of results; try again, or set search.searxng".to_owned());
    }
    let found = |result: dom_query::Selection| {
        let link = result.select("h2 a");
        let target = Url::parse("https://duckduckgo.com").ok()?.join(&link.attr("href")?).ok()?;
        let unwrapped = target.query_pairs().find(|(name, _)| name == "uddg").map(|(_, inner)| inner.into_owned());
        let [title, snippet] = [link, result.select(".result__snippet")].map(|it| it.text().trim().to_owned());
        Some(Found { address: unwrapped.unwrap_or(target.into()), title, snippet })
    };
    Ok(page.select("#links div.web-result").iter().filter_map(found).collect())
}
