//! The built-in processors that warn of something in a reply or a command.

use kinglet_index::looks_like_code;
use kinglet_lang::{WordKind, words};
use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::{BuiltIn, Input, Said};
use crate::chat::{Chat, secrets};
use crate::map;
use crate::stop::Stop;
use crate::wording::list;

pub const PROCESSORS: &[BuiltIn] = &[
    ("grounding-check", "Warn if under half of the identifiers are in the project", grounding),
    ("ctx_cut", "[PERCENT]: cut the conversation when the window is this full (90)", cut),
    ("rude_words", "[ua]: warn of profanity, also in Ukrainian", rudeness),
    ("secret_check", "[NAME=WORD...]: warn of keys, of big companies' names, and of these words", sensitive),
    ("sql_readonly_guard", "Warn of SQL that writes; as a hook, block it", sql),
];

const MOST_IDENTIFIERS: usize = 200;
const RUDE: [&str; 7] = ["fuck", "shit", "bitch", "asshole", "bastard", "cunt", "motherf"];
const RUDE_IN_UKRAINIAN: [&str; 7] = ["бляд", "блять", "хуй", "хує", "пизд", "сука", "мудак"];
const COMPANIES: [&str; 6] = ["google", "anthropic", "openai", "microsoft", "amazon", "nvidia"];
static WRITING_SQL: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = r"delete\s+from|(?:drop|alter)\s+(?:table|database|schema|index|view)|truncate\s+table|update\s+\S+\s+set|insert\s+into";
    Regex::new(&format!(r"(?i)\b(?:{verbs})\b")).expect("the pattern is valid")
});

fn alerting(alert: Option<String>) -> Said {
    Said { alerts: Vec::from_iter(alert), ..Said::default() }
}

fn grounding(chat: &mut Chat, input: &Input) -> Result<Said, Stop> {
    let is_marked = |at: usize| input.text[..at].ends_with('`');
    let names = words(input.text)
        .filter(|it| it.kind == WordKind::Name && (looks_like_code(it.text) || is_marked(it.span.start)));
    let names = BTreeSet::from_iter(names.map(|word| word.text).take(MOST_IDENTIFIERS));
    let unknown = map::with(&chat.session, |map| {
        let mut unknown = Vec::new();
        for &name in &names {
            unknown.extend((map.symbols(name)?.is_empty() && map.files_named(name).is_empty()).then_some(name));
        }
        Ok(unknown)
    })?;
    let known = names.len() - unknown.len();
    let score = (known * 100).checked_div(names.len()).unwrap_or(100);
    let text = format!("{known} of {} identifiers are defined in the project.", names.len());
    let alerts = Vec::from_iter((score < 50).then(|| format!("the reply may be made up; unknown: {}", list(unknown))));
    Ok(Said { alerts, ..Said::listing(&[text], [("score", score.to_string())]) })
}

fn cut(chat: &mut Chat, input: &Input) -> Result<Said, Stop> {
    let most = input.arguments.first().map_or(Ok(90), |percent| percent.trim_end_matches('%').parse::<usize>());
    let most = most.map_err(|_| Stop::bad_usage("ctx_cut takes a percentage, such as 80"))?;
    let (used, window) = chat.fill();
    let percent = Some(used * 100 / window.max(1)).filter(|percent| *percent >= most);
    let actions = Vec::from_iter(percent.map(|_| "/ctx cut".to_owned()));
    Ok(Said { actions, ..alerting(percent.map(|percent| format!("the window is {percent}% full"))) })
}

fn rudeness(_: &mut Chat, input: &Input) -> Result<Said, Stop> {
    let more = if input.arguments.contains(&"ua") { &RUDE_IN_UKRAINIAN[..] } else { &[] };
    let text = input.text.to_lowercase();
    let is_rude = |word: &str| RUDE.iter().chain(more).any(|stem| word.starts_with(stem));
    let is_found = text.split(|c: char| !c.is_alphabetic()).any(is_rude);
    Ok(alerting(is_found.then(|| "the reply has profanity; read it before you share it".to_owned())))
}

fn sensitive(_: &mut Chat, input: &Input) -> Result<Said, Stop> {
    let given = input.arguments.iter().filter_map(|argument| argument.rsplit('=').next()).filter(|it| !it.is_empty());
    let text = input.text.to_lowercase();
    let found = COMPANIES.into_iter().chain(given).filter(|word| text.contains(&word.to_lowercase()));
    let found = Vec::from_iter(found.chain(secrets::are_in(input.text).then_some("a key")));
    Ok(alerting((!found.is_empty()).then(|| format!("the reply names {}; read it before you share it", list(found)))))
}

fn sql(_: &mut Chat, input: &Input) -> Result<Said, Stop> {
    let found = WRITING_SQL.find(input.text).map(|verb| format!("that has SQL which writes ({})", verb.as_str()));
    Ok(if input.variables.is_empty() { alerting(found) } else { Said { block: found, ..Said::default() } })
}
