//! Searches and fetches, with the user's consent, and through the knowledge base.

use kinglet_knowledge::documents::{Reader, Section};
use kinglet_knowledge::web::{Engine, Found, Url, Web, address, is_allowed};
use kinglet_knowledge::{Base, Passage, Scope, Source};
use kinglet_workspace::Origin;
use std::time::Duration;

use super::{Knowledge, reader};
use crate::session::Session;
use crate::settings::Permission;
use crate::stop::Stop;
use crate::{Answer, Event, Status};

const PAGES_READ: usize = 3;
/// A page that is known already saves a search only if it answers this well.
const CERTAIN: f32 = 1.0;
const MOST_SECTIONS: usize = 5000;
const WHOLE: &str = "whole";

fn with_port(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

impl Knowledge {
    /// `sent` is all of the model's words that would leave the machine.
    fn reach<'w>(
        &mut self,
        session: &'w Session,
        reader: &'w Reader,
        origin: Origin,
        (url, sent, question): (&Url, &str, &str),
    ) -> Result<Web<'w>, Stop> {
        let Session { settings, user, gate, .. } = session;
        if origin == Origin::Model && user.has_secret_in(sent) {
            return Err(Stop::not_achieved("that holds one of the user's keys, so it was not sent"));
        }
        let mut answer = Answer::No;
        let permit = gate.act_outside(origin, true, || {
            let is_listed = is_allowed(url, &settings.web.allowed_hosts) || is_allowed(url, &self.approved_hosts);
            is_listed || settings.web.confirmation == Permission::Allow || {
                user.show(Event::Excerpt(sent.to_owned()));
                answer = user.permit(question, format!("Yes, and whatever else goes to {}", url.authority()));
                self.approved_hosts.extend((answer == Answer::All).then(|| with_port(url)));
                matches!(answer, Answer::Yes | Answer::All)
            }
        });
        let permit = permit.ok_or_else(|| match answer {
            Answer::Nobody => {
                Stop::needed_approval("the web needs your approval; the setting web.confirmation gives it")
            }
            _ => Stop::needed_approval("the user does not want that sent"),
        })?;
        let (allowed_hosts, time) =
            (settings.web.allowed_hosts.clone(), Duration::from_secs(settings.search.timeout_seconds));
        Ok(Web { permit, reader, allowed_hosts, time, cancel: &user.cancel })
    }

    /// A model gets the copy in the base, while there is one. The user's own address may be private.
    pub fn fetch(&mut self, session: &Session, base: &Base, written: &str, origin: Origin) -> Result<Source, Stop> {
        let (url, reader) = (address(written)?, reader(session));
        if let Some(known) = base.source(url.as_str())?.filter(|it| it.stamp == WHOLE && origin == Origin::Model) {
            return Ok(known);
        }
        let mut web = self.reach(session, &reader, origin, (&url, url.as_str(), "Fetch this page?"))?;
        web.allowed_hosts.extend((origin == Origin::User).then(|| with_port(&url)));
        read_page(session, base, &web, &url)
    }

    /// Empty only if the search found nothing.
    pub fn research(
        &mut self,
        session: &Session,
        base: &Base,
        query: &str,
        origin: Origin,
        count: usize,
    ) -> Result<Vec<Passage>, Stop> {
        let pages = Vec::from_iter(base.sources()?.into_iter().filter(|source| source.is_page));
        let sources = match base.earlier_search(query)?.filter(|_| origin == Origin::Model) {
            Some(found) => pages.into_iter().filter(|page| found.contains(&page.name)).collect(),
            None if origin == Origin::User => self.search_web(session, base, query, origin)?,
            None => match self.find(session, base, query, Scope::Among(&pages), count)? {
                known if known.first().is_some_and(|best| best.relevance >= CERTAIN) => return Ok(known),
                _ => self.search_web(session, base, query, origin)?,
            },
        };
        match (self.find(session, base, query, Scope::Within(&sources), count)?, sources.first()) {
            (passages, Some(first)) if passages.is_empty() => Ok(base.passages(first, 0, count)?),
            (passages, _) => Ok(passages),
        }
    }

    fn search_web(&mut self, session: &Session, base: &Base, query: &str, origin: Origin) -> Result<Vec<Source>, Stop> {
        let (search, reader) = (&session.settings.search, reader(session));
        let engine = match &search.searxng {
            Some(own) => Engine::Searxng(address(own)?),
            None => Engine::DuckDuckGo(address(&search.duckduckgo)?),
        };
        let question = format!("Search for this at {}, and read the first results?", engine.url().authority());
        let mut web = self.reach(session, &reader, origin, (engine.url(), query, &question))?;
        session.user.waiting(format!("Searching at {}", engine.url().authority()));
        web.allowed_hosts.push(with_port(engine.url()));
        let results = web.search(&engine, query)?;
        web.allowed_hosts.pop();
        let mut sources = Vec::new();
        for (rank, Found { address: name, title, snippet }) in results.into_iter().take(search.max_results).enumerate()
        {
            let known = base.source(&name)?.filter(|known| known.stamp == WHOLE).map(Ok);
            match known.or_else(|| (rank < PAGES_READ).then(|| read_page(session, base, &web, &address(&name)?))) {
                Some(Ok(source)) => sources.push(source),
                Some(Err(stop)) if stop.status == Status::Interrupted => return Err(stop),
                failure => {
                    failure.and_then(Result::err).into_iter().for_each(|stop| session.user.warn(stop.message));
                    let text = format!("{title}\n{snippet}");
                    sources.push(base.put_page(&name, "snippet", &[Section { text, ..Section::default() }])?);
                }
            }
        }
        if !sources.is_empty() {
            base.record_search(query, &Vec::from_iter(sources.iter().map(|source| source.name.clone())))?;
        }
        Ok(sources)
    }
}

fn read_page(session: &Session, base: &Base, web: &Web, url: &Url) -> Result<Source, Stop> {
    session.user.waiting(format!("Fetching {}", url.authority()));
    let mut sections = web.page(url)?.sections;
    if sections.len() > MOST_SECTIONS {
        session.user.warn(format!("only the first {MOST_SECTIONS} sections of {url} are kept"));
        sections.truncate(MOST_SECTIONS);
    }
    Ok(base.put_page(url.as_str(), WHOLE, &sections)?)
}
