//! The questions about regions of code: `map locate`, `suspects`, `symbol` and `overview`.

use kinglet_agent::{FixRequest, fix, map};
use kinglet_base::{Error, Result};
use kinglet_index::{LocateQuery, Region};
use kinglet_session::Env;
use kinglet_workspace::Authority;

use super::forms::usage;
use super::shown::Shown;

const MAX_RANKED_REGIONS: usize = 10;
const DEFAULT_OVERVIEW_TOKENS: usize = 600;

/// Ranks the regions that a request or a traceback is about.
pub fn locate(env: &Env, text: &str) -> Result<Shown> {
    let hits = map::with(env, |map| map.locate(LocateQuery { text, ..LocateQuery::default() }, MAX_RANKED_REGIONS))?;
    if hits.is_empty() {
        return Err(Error::not_achieved(
            "none of those words is in the project; try the words that its code would use",
        ));
    }
    let regions: Vec<(Region, f32)> = hits.into_iter().map(|hit| (hit.region, hit.score)).collect();
    Ok(show_ranking(env, &regions))
}

/// Runs the tests, and ranks the code that their failure may come from.
pub fn suspects(env: &Env, authority: Authority, targets: &[&str]) -> Result<Shown> {
    let targets = targets.iter().map(|&target| target.to_owned()).collect();
    let suspects = fix::suspects(env, authority, &FixRequest { targets, ..FixRequest::default() })?;
    if suspects.is_empty() {
        return Ok(Shown::saying("No test fails.".to_owned()));
    }
    Ok(show_ranking(env, &suspects))
}

/// Shows where `name` is defined and used.
pub fn symbol(env: &Env, name: &str) -> Result<Shown> {
    Ok(Shown::new(env, map::symbol(env, name)?))
}

/// Outlines the project in the number of tokens that the user typed.
pub fn overview(env: &Env, tokens: Option<&str>) -> Result<Shown> {
    let tokens = tokens.map_or(Ok(DEFAULT_OVERVIEW_TOKENS), str::parse).map_err(|_| usage("overview"))?;
    Ok(Shown::new(env, map::with(env, |map| map.overview(tokens))?))
}

/// Shows the best regions as a table. The model gets them without their scores.
fn show_ranking(env: &Env, regions: &[(Region, f32)]) -> Shown {
    let mut rows = Vec::new();
    let mut lines = Vec::new();
    for (region, score) in regions.iter().take(MAX_RANKED_REGIONS) {
        let place = format!("{}:{}-{}", region.path, region.lines.start(), region.lines.end());
        let name = region.full_name();
        lines.push(format!("{place} {name}"));
        rows.push([place, name, format!("{score:.2}")]);
    }
    env.user.table(["PLACE", "NAME", "SCORE"], rows);
    Shown { text: lines.join("\n"), ..Shown::default() }
}
