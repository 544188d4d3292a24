//! Gathers the facts that the model needs to decide a phase, from the project's code, its documents and the web.

use kinglet_agent::{entries, knowledge, map};
use kinglet_base::{Result, Status};
use kinglet_index::{Map, MapError, Region};
use kinglet_knowledge::Passage;
use kinglet_lang::{DefinitionKind, Language};
use kinglet_session::fitting::shortened;
use kinglet_session::{Env, secrets};

use super::designer::Designer;
use super::phases::Phase;
use super::studio::Studio;
use crate::jobs::overview;
use crate::jobs::schema::{lines_of, list_schema, object_schema, text_schema};

/// How many passages of the knowledge base the model is shown.
const PASSAGES: usize = 3;
/// The most web searches that a small model is asked for in one phase.
const MAX_SMALL_SEARCHES: usize = 2;
/// The most web searches that are made for one phase.
const MAX_SEARCHES: usize = 3;
/// The most characters in a web search.
const MAX_SEARCH_CHARS: usize = 100;
/// How many results of each web search are read.
const PAGES_A_SEARCH: usize = 1;
/// How many files are looked through for a sample of the project's style.
const MAX_SAMPLED_FILES: usize = 20;
/// A function with this many lines shows the project's style as well as any longer one.
const LINES_OF_A_GOOD_SAMPLE: usize = 20;

/// The facts for `phase`, in about a sixth of the window.
pub fn gather(studio: &mut Studio, phase: &Phase, background: &str) -> Result<String> {
    let window = studio.tuning.window;
    let share = window / 18;
    let topic = format!("{} {}", phase.title, studio.design.idea);
    let turn = &mut studio.interpreter.turn;
    let passages = turn.tools.knowledge.search(turn.env, turn.authority, &topic, PASSAGES)?;
    let mut found = turn.tools.knowledge.show(passages, share);

    let wants_research = phase.researches && turn.env.settings().devmode.research;
    if wants_research && !studio.interpreter.state.developing.is_offline {
        match research(studio, phase, background) {
            Ok(passages) => found.extend(studio.interpreter.turn.tools.knowledge.show(passages, share)),
            Err(error) if error.status == Status::Interrupted => return Err(error),
            Err(error) => {
                studio.user().note(format!("Going on without web research: {}.", error.message));
                studio.interpreter.state.developing.is_offline = true;
            }
        }
    }
    studio.interpreter.turn.tools.knowledge.shown.clear();

    let documents = if found.is_empty() { String::new() } else { format!("\n{}\n", knowledge::as_text(&found)) };
    Ok(existing_code(studio.interpreter.turn.env, window, phase.is_conventions()) + &documents)
}

/// Searches the web for what the model wants to know.
fn research(studio: &mut Studio, phase: &Phase, background: &str) -> Result<Vec<Passage>> {
    let searches = choose_searches(&mut studio.designer(), phase, background)?;
    let turn = &mut studio.interpreter.turn;
    let authority = turn.authority.for_model();
    let mut passages = Vec::new();
    for search in searches.iter().take(MAX_SEARCHES) {
        let base = knowledge::open(turn.env)?;
        passages.extend(turn.tools.knowledge.research(turn.env, authority, &base, search, PAGES_A_SEARCH)?);
    }
    Ok(passages)
}

fn choose_searches(designer: &mut Designer, phase: &Phase, background: &str) -> Result<Vec<String>> {
    let text = format!(
        "{background}\nAs the {}, write web searches for the current facts that you need for {}.",
        phase.role, phase.title
    );
    let most = designer.tuning.sized(MAX_SMALL_SEARCHES, MAX_SEARCHES);
    let schema = object_schema([("searches", list_schema(text_schema(MAX_SEARCH_CHARS), 1, most))]);
    let question = designer.question("Choosing what to look up", &text).shaped(schema);
    let searches = designer.try_parsed(&question, |reply| Some(lines_of(&reply["searches"])))?;
    Ok(searches.unwrap_or_default())
}

/// Describes the code that the project has, if any. `with_samples` adds a function and a test, to show its style.
pub fn existing_code(env: &Env, window: usize, with_samples: bool) -> String {
    let Some(samples) = map::if_possible(env, sample_functions) else { return String::new() };
    let share = window / 24;
    let mut shown = String::new();
    if with_samples {
        for sample in &samples {
            let code = entries::attachment(sample.path.as_str(), &map::code_of(env, sample), false).text;
            if !secrets::are_in(&code) {
                shown += &format!("{}\n", shortened(&code, share).0);
            }
        }
    }
    format!("\nThe project exists. Keep to its language and its ways:\n{}\n{shown}", overview(env, share).trim_end())
}

/// A sizeable function from the project's code and one from its tests. It is `None` if there is no code at all.
fn sample_functions(map: &Map) -> Result<Option<Vec<Region>>, MapError> {
    let code: Vec<_> = map.files().iter().filter(|path| Language::of_file(path).has_grammar()).collect();
    if code.is_empty() {
        return Ok(None);
    }
    let mut samples = Vec::new();
    for wants_test in [false, true] {
        let mut regions = Vec::new();
        for path in code.iter().filter(|path| path.is_test() == wants_test).take(MAX_SAMPLED_FILES) {
            regions.extend(map.regions_in(path)?);
        }
        let functions = regions.into_iter().filter(|region| region.kind == DefinitionKind::Function);
        if let Some(best) = functions.max_by_key(|region| region.lines.clone().count().min(LINES_OF_A_GOOD_SAMPLE)) {
            samples.push(best);
        }
    }
    Ok(Some(samples))
}
