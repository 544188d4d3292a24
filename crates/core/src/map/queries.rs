//! Questions about regions.

use kinglet_index::{Clues, Region};

use super::{Shown, code_of, usage, with};
use crate::fix::{self, FixRequest};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{list, opening};

const MOST_RANKED: usize = 10;
const OVERVIEW_TOKENS: usize = 600;
const MOST_DEFINITIONS: usize = 3;
const MOST_USES: usize = 30;

fn ranked(session: &Session, regions: Vec<(Region, f32)>) -> Shown {
    let rows = Vec::from_iter(regions.iter().take(MOST_RANKED).map(|(region, score)| {
        [
            format!("{}:{}-{}", region.path, region.lines.start(), region.lines.end()),
            region.full_name(),
            format!("{score:.2}"),
        ]
    }));
    let text = Vec::from_iter(rows.iter().map(|[place, name, _]| format!("{place} {name}"))).join("\n");
    session.user.table(["PLACE", "NAME", "SCORE"], rows);
    Shown { text, ..Shown::default() }
}

pub fn locate(session: &Session, text: &str) -> Result<Shown, Stop> {
    let hits = with(session, |map| map.locate(Clues { text, ..Clues::default() }, MOST_RANKED))?;
    if hits.is_empty() {
        return Err(Stop::not_achieved("none of those words is in the project; try the words that its code would use"));
    }
    Ok(ranked(session, hits.into_iter().map(|hit| (hit.region, hit.score)).collect()))
}

pub fn suspects(session: &Session, targets: &[&str]) -> Result<Shown, Stop> {
    let request =
        FixRequest { targets: targets.iter().map(|&target| target.to_owned()).collect(), ..FixRequest::default() };
    Ok(match fix::suspects(session, &request)? {
        suspects if suspects.is_empty() => Shown::saying("No test fails.".to_owned()),
        suspects => ranked(session, suspects),
    })
}

pub fn overview(session: &Session, tokens: Option<&str>) -> Result<Shown, Stop> {
    let tokens = tokens.map_or(Ok(OVERVIEW_TOKENS), str::parse).map_err(|_| usage("overview"))?;
    Ok(Shown::new(session, with(session, |map| map.overview(tokens))?))
}

/// Where `name` is defined, with the first definitions' code, and what uses it.
pub fn symbol(session: &Session, name: &str) -> Result<String, Stop> {
    let (symbols, links, alike) = with(session, |map| {
        let symbols = map.symbols(name)?;
        let links =
            symbols.iter().take(MOST_DEFINITIONS).map(|symbol| map.links_to(symbol)).collect::<Result<Vec<_>, _>>()?;
        let alike =
            if symbols.is_empty() { map.locate(Clues { text: name, ..Clues::default() }, 3)? } else { Vec::new() };
        Ok((symbols, links, alike))
    })?;
    if symbols.is_empty() {
        let remedy = if alike.is_empty() {
            "check the spelling".to_owned()
        } else {
            format!("the nearest are {}", list(alike.iter().map(|hit| &hit.region)))
        };
        return Err(Stop::not_achieved(format!("nothing in the project defines {}; {remedy}", opening(name, 80))));
    }
    let described = symbols.iter().zip(links).map(|(symbol, mut links)| {
        links.retain(|link| link.usage != kinglet_lang::Usage::Import);
        links.dedup_by_key(|link| link.from.clone());
        let uses = String::from_iter(links.iter().take(MOST_USES).map(|link| format!("\n  {}", link.from)));
        let more =
            if links.len() > MOST_USES { format!("\n  and {} more", links.len() - MOST_USES) } else { String::new() };
        format!(
            "{symbol}\n{}\n{}{uses}{more}",
            code_of(session, symbol),
            if links.is_empty() { "No use was found." } else { "Used by:" }
        )
    });
    let others = symbols
        .get(MOST_DEFINITIONS..)
        .filter(|others| !others.is_empty())
        .map(|others| format!("Also defined at {}", list(others)));
    Ok(Vec::from_iter(described.chain(others)).join("\n\n"))
}
