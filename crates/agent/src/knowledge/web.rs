//! Searches the web and fetches pages, through the knowledge base.
//!
//! Invariant: nothing that a model wrote leaves the machine without the user's consent, or with a secret in it.

use kinglet_base::{Error, Result, Status};
use kinglet_knowledge::documents::{Reader, Section};
use kinglet_knowledge::web::{SearchEngine, SearchResult, Url, Web, address, is_allowed};
use kinglet_knowledge::{KnowledgeBase, KnowledgeSource, Passage, SearchScope};
use kinglet_protocol::{Answer, Event};
use kinglet_session::Env;
use kinglet_session::settings::Permission;
use kinglet_workspace::Authority;
use std::time::Duration;

use super::{Knowledge, reader};

/// The pages of this many results are read. The other results are kept as their snippets.
const PAGES_READ: usize = 3;
/// A stored passage makes a new web search unnecessary only if its relevance is at least this.
const CERTAIN: f32 = 1.0;
const MAX_SECTIONS: usize = 5000;
/// The stamp of a page that was read in full.
const WHOLE: &str = "whole";
/// The stamp of a page of which only a search engine's snippet is known.
const SNIPPET: &str = "snippet";

/// A request that is about to leave the machine.
struct WebRequest<'o> {
    url: &'o Url,
    /// All the text in the request that a model may have written. It is checked for secrets and shown for approval.
    words: &'o str,
    /// What the user is asked about it.
    question: &'o str,
}

impl Knowledge {
    /// Adds the page at `written` to the knowledge base.
    ///
    /// A model gets the stored copy, if there is one. The user always gets a fresh copy, and may name a private host.
    pub fn fetch(
        &mut self,
        env: &Env,
        authority: Authority,
        base: &KnowledgeBase,
        written: &str,
    ) -> Result<KnowledgeSource> {
        let url = address(written)?;
        let reader = reader(env, authority)?;
        if let Some(known) = base.source(url.as_str())?
            && known.stamp == WHOLE
            && authority.is_model()
        {
            return Ok(known);
        }
        let outgoing = WebRequest { url: &url, words: url.as_str(), question: "Fetch this page?" };
        let mut web = self.reach(env, authority, &reader, &outgoing)?;
        if !authority.is_model() {
            web.allowed_hosts.push(host_and_port(&url));
        }
        read_page(env, base, &web, &url)
    }

    /// Finds up to `count` passages on the web. There are none only if the search found nothing.
    ///
    /// The user always gets a fresh search. A model gets what is known already, if that answers it.
    pub fn research(
        &mut self,
        env: &Env,
        authority: Authority,
        base: &KnowledgeBase,
        query: &str,
        count: usize,
    ) -> Result<Vec<Passage>> {
        let pages: Vec<_> = base.sources()?.into_iter().filter(|source| source.is_page).collect();
        let earlier = base.earlier_search(query)?;
        let sources = if !authority.is_model() {
            self.search_web(env, authority, base, query)?
        } else if let Some(found) = earlier {
            pages.into_iter().filter(|page| found.contains(&page.name)).collect()
        } else {
            let known = self.find(env, base, query, SearchScope::Among(&pages), count)?;
            if known.first().is_some_and(|best| best.relevance >= CERTAIN) {
                return Ok(known);
            }
            self.search_web(env, authority, base, query)?
        };
        let passages = self.find(env, base, query, SearchScope::Within(&sources), count)?;
        match sources.first() {
            Some(first) if passages.is_empty() => Ok(base.passages(first, 0, count)?),
            _ => Ok(passages),
        }
    }

    fn search_web(
        &mut self,
        env: &Env,
        authority: Authority,
        base: &KnowledgeBase,
        query: &str,
    ) -> Result<Vec<KnowledgeSource>> {
        let settings = &env.settings().search;
        let reader = reader(env, authority)?;
        let engine = match &settings.searxng {
            Some(own) => SearchEngine::Searxng(address(own)?),
            None => SearchEngine::DuckDuckGo(address(&settings.duckduckgo)?),
        };
        let url = engine.url();
        let question = &format!("Search for this at {}, and read the first results?", url.authority());
        let mut web = self.reach(env, authority, &reader, &WebRequest { url, words: query, question })?;
        env.user.waiting(format!("Searching at {}", url.authority()));
        // The engine may be on a private host. Allow that host for the search only, so that no result can lead to it.
        web.allowed_hosts.push(host_and_port(url));
        let results = web.search(&engine, query)?;
        web.allowed_hosts.pop();

        let mut sources = Vec::new();
        for (rank, result) in results.into_iter().take(settings.max_results).enumerate() {
            sources.push(keep_result(env, base, &web, result, rank < PAGES_READ)?);
        }
        if !sources.is_empty() {
            let names: Vec<_> = sources.iter().map(|source| source.name.clone()).collect();
            base.record_search(query, &names)?;
        }
        Ok(sources)
    }

    /// Gets consent for `outgoing`, and returns the client that may send it.
    fn reach<'w>(
        &mut self,
        env: &'w Env,
        authority: Authority,
        reader: &'w Reader,
        outgoing: &WebRequest,
    ) -> Result<Web<'w>> {
        if authority.is_model() && env.user.has_secret_in(outgoing.words) {
            return Err(Error::not_achieved("that holds one of the user's keys, so it was not sent"));
        }
        let mut answer = Answer::No;
        let permit = env.gate().act_outside(authority, true, || {
            answer = self.consent(env, outgoing);
            matches!(answer, Answer::Yes | Answer::All)
        });
        let permit = permit.ok_or_else(|| {
            Error::needed_approval(if answer == Answer::Nobody {
                "the web needs your approval; the setting web.confirmation gives it"
            } else {
                "the user does not want that sent"
            })
        })?;
        let settings = env.settings();
        Ok(Web {
            permit,
            reader,
            allowed_hosts: settings.web.allowed_hosts.clone(),
            time: Duration::from_secs(settings.search.timeout_seconds),
            cancel: &env.user.cancel,
        })
    }

    /// Asks the user, unless the settings or an earlier answer allow the host.
    fn consent(&mut self, env: &Env, outgoing: &WebRequest) -> Answer {
        let settings = &env.settings().web;
        let url = outgoing.url;
        let is_listed = is_allowed(url, &settings.allowed_hosts) || is_allowed(url, &self.approved_hosts);
        if is_listed || settings.confirmation == Permission::Allow {
            return Answer::Yes;
        }
        env.user.show(Event::Excerpt(outgoing.words.to_owned()));
        let answer = env.user.permit(outgoing.question, format!("Yes, and whatever else goes to {}", url.authority()));
        if answer == Answer::All {
            self.approved_hosts.push(host_and_port(url));
        }
        answer
    }
}

fn host_and_port(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

/// Keeps the page of a search's result, or its snippet if the page is not to be read or cannot be.
fn keep_result(
    env: &Env,
    base: &KnowledgeBase,
    web: &Web,
    result: SearchResult,
    reads_page: bool,
) -> Result<KnowledgeSource> {
    if let Some(known) = base.source(&result.address)?.filter(|known| known.stamp == WHOLE) {
        return Ok(known);
    }
    if reads_page {
        let url = address(&result.address).map_err(Error::from);
        match url.and_then(|url| read_page(env, base, web, &url)) {
            Ok(source) => return Ok(source),
            Err(error) if error.status == Status::Interrupted => return Err(error),
            Err(error) => env.user.warn(error.message),
        }
    }
    let text = format!("{}\n{}", result.title, result.snippet);
    Ok(base.put_page(&result.address, SNIPPET, &[Section { text, ..Section::default() }])?)
}

fn read_page(env: &Env, base: &KnowledgeBase, web: &Web, url: &Url) -> Result<KnowledgeSource> {
    env.user.waiting(format!("Fetching {}", url.authority()));
    let mut sections = web.page(url)?.sections;
    if sections.len() > MAX_SECTIONS {
        env.user.warn(format!("only the first {MAX_SECTIONS} sections of {url} are kept"));
        sections.truncate(MAX_SECTIONS);
    }
    Ok(base.put_page(url.as_str(), WHOLE, &sections)?)
}
