//! The built-in processors that warn of something in a reply or a command.

use std::collections::BTreeSet;

use kinglet_agent::{TurnContext, map, prompt};
use kinglet_base::wording::list;
use kinglet_base::{Error, Result};
use kinglet_index::looks_like_code;
use kinglet_lang::{Language, WordKind, words};
use kinglet_session::{Env, secrets};
use lazy_regex::regex;

use super::{BuiltInProcessor, ProcessorInput, ProcessorOutput};

pub const PROCESSORS: &[BuiltInProcessor] = &[
    BuiltInProcessor {
        name: "grounding-check",
        meaning: "Warn if under half of the identifiers are in the project",
        run: |turn, input| check_grounding(turn.env, input.text),
    },
    BuiltInProcessor {
        name: "ctx_cut",
        meaning: "[PERCENT]: cut the conversation when the window is this full (90)",
        run: cut_if_full,
    },
    BuiltInProcessor {
        name: "rude_words",
        meaning: "[ua]: warn of profanity, also in Ukrainian",
        run: |_, input| Ok(check_profanity(input.text, &input.arguments)),
    },
    BuiltInProcessor {
        name: "secret_check",
        meaning: "[NAME=WORD...]: warn of keys, of big companies' names, and of these words",
        run: |_, input| Ok(check_secrets(input.text, &input.arguments)),
    },
    BuiltInProcessor {
        name: "sql_readonly_guard",
        meaning: "Warn of SQL that writes; as a hook, block it",
        run: |_, input| Ok(check_sql(input)),
    },
];

/// Limits how many of a reply's identifiers are looked up in the map, Kinglet's index of the project's code.
const MAX_IDENTIFIERS: usize = 200;
/// A reply may be made up if the project defines a smaller share of its identifiers than this.
const MIN_GROUNDED_PERCENT: usize = 50;
const DEFAULT_CUT_PERCENT: usize = 90;
const RUDE_STEMS: [&str; 7] = ["fuck", "shit", "bitch", "asshole", "bastard", "cunt", "motherf"];
const RUDE_STEMS_IN_UKRAINIAN: [&str; 7] = ["бляд", "блять", "хуй", "хує", "пизд", "сука", "мудак"];
const COMPANIES: [&str; 6] = ["google", "anthropic", "openai", "microsoft", "amazon", "nvidia"];

fn check_grounding(env: &Env, text: &str) -> Result<ProcessorOutput> {
    let names = identifiers(text);
    let unknown = map::with(env, |map| {
        let mut unknown = Vec::new();
        for &name in &names {
            if map.symbols(name)?.is_empty() && map.files_named(name).is_empty() {
                unknown.push(name);
            }
        }
        Ok(unknown)
    })?;
    let known = names.len() - unknown.len();
    let percent = (known * 100).checked_div(names.len()).unwrap_or(100);
    let summary = format!("{known} of {} identifiers are defined in the project.", names.len());
    let mut output = ProcessorOutput::of_text(summary).with_value("score", percent);
    if percent < MIN_GROUNDED_PERCENT {
        output.alerts.push(format!("the reply may be made up; unknown: {}", list(unknown)));
    }
    Ok(output)
}

/// Finds the paths in `text`, and its other words that look like code or follow a backtick.
fn identifiers(text: &str) -> BTreeSet<&str> {
    let with_extension = regex!(r"(?:[\w.-]+/)*[\w-]+(?:\.[\w-]+)*\.(\w+)").captures_iter(text);
    let paths: Vec<_> = with_extension
        .filter(|found| found[0].contains('/') || is_file_extension(&found[1]))
        .filter_map(|found| found.get(0))
        .collect();
    let names = words(text)
        .filter(|word| word.kind == WordKind::Name && !paths.iter().any(|path| path.range().contains(&word.span.start)))
        .filter(|word| looks_like_code(word.text) || text[..word.span.start].ends_with('`'))
        .map(|word| word.text);
    paths.iter().map(|path| path.as_str()).chain(names).take(MAX_IDENTIFIERS).collect()
}

/// Tells the end of a file's name from an attribute, such as that in `cart.total`.
fn is_file_extension(ending: &str) -> bool {
    Language::of(ending).is_some() || regex!("^(?:md|txt|rst|toml|ya?ml|json|ini|cfg|lock)$").is_match(ending)
}

fn cut_if_full(turn: &mut TurnContext, input: &ProcessorInput) -> Result<ProcessorOutput> {
    let usage = |_| Error::bad_usage("ctx_cut takes a percentage, such as 80");
    let threshold = match input.arguments.first() {
        Some(percent) => percent.trim_end_matches('%').parse().map_err(usage)?,
        None => DEFAULT_CUT_PERCENT,
    };
    let (used, window) = prompt::fill(turn);
    let percent = used * 100 / window.max(1);
    if percent < threshold {
        return Ok(ProcessorOutput::default());
    }
    Ok(ProcessorOutput::of_alert(format!("the window is {percent}% full")).with_action("/ctx cut"))
}

fn check_profanity(text: &str, arguments: &[&str]) -> ProcessorOutput {
    let mut stems = RUDE_STEMS.to_vec();
    if arguments.contains(&"ua") {
        stems.extend(RUDE_STEMS_IN_UKRAINIAN);
    }
    let is_rude = |word: &str| stems.iter().any(|stem| word.starts_with(stem));
    if text.to_lowercase().split(|character: char| !character.is_alphabetic()).any(is_rude) {
        ProcessorOutput::of_alert("the reply has profanity; read it before you share it".to_owned())
    } else {
        ProcessorOutput::default()
    }
}

fn check_secrets(text: &str, arguments: &[&str]) -> ProcessorOutput {
    let given = arguments.iter().filter_map(|argument| argument.rsplit('=').next()).filter(|word| !word.is_empty());
    let lower_case = text.to_lowercase();
    let mut found: Vec<&str> =
        COMPANIES.into_iter().chain(given).filter(|word| lower_case.contains(&word.to_lowercase())).collect();
    if secrets::are_in(text) {
        found.push("a key");
    }
    if found.is_empty() {
        return ProcessorOutput::default();
    }
    ProcessorOutput::of_alert(format!("the reply names {}; read it before you share it", list(found)))
}

fn check_sql(input: &ProcessorInput) -> ProcessorOutput {
    let writing = regex!(
        r"(?ix) \b (?: delete\s+from | (?:drop|alter)\s+(?:table|database|schema|index|view) | truncate\s+table
                     | update\s+\S+\s+set | insert\s+into ) \b"
    );
    let Some(statement) = writing.find(input.text) else { return ProcessorOutput::default() };
    let finding = format!("that has SQL which writes ({})", statement.as_str());
    if input.hook_variables.is_empty() {
        ProcessorOutput::of_alert(finding)
    } else {
        ProcessorOutput { block: Some(finding), ..ProcessorOutput::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sql_that_writes_is_a_warning_or_blocks_a_hook() {
        for (text, writes) in [
            ("select * from updates", false),
            ("UPDATE t\nSET a = 1", true),
            ("drop  view v", true),
            ("drop it", false),
        ] {
            let mut input = ProcessorInput { text, arguments: Vec::new(), hook_variables: Vec::new() };
            assert_eq!(!check_sql(&input).alerts.is_empty(), writes, "{text}");
            input.hook_variables.push(("BCODER_EVENT", "before_run".to_owned()));
            assert_eq!(check_sql(&input).block.is_some(), writes, "{text}");
        }
    }
}
