//! Has the model draft the decision of a phase.

use kinglet_base::{Error, Finish, Result};
use lazy_regex::regex;
use regex::Captures;
use serde_json::{Value, json};

use super::decision::item;
use super::designer::Designer;
use super::grounds;
use super::phases::{Phase, Unit};
use super::studio::Studio;
use crate::jobs::SideQuestion;
use crate::jobs::schema::{index_in, line_of, lines_of, list_schema, object_schema, text_schema};

const REFLECT_PROMPT: &str = include_str!("../../prompts/develop/reflect.txt");
const REFLECT_ON_ONE_PROMPT: &str = include_str!("../../prompts/develop/reflect_on_one.txt");
/// The most tokens in an answer of one or two sentences.
const SENTENCE_TOKENS: usize = 70;
/// Each of several drafts is asked for with one of these, so that they differ.
const ANGLES: [&str; 3] = ["Be rigorous.", "Be pragmatic.", "Think of what can go wrong."];
/// The most units, such as endpoints, that a small model designs in one phase.
const MAX_SMALL_UNITS: usize = 2;
/// The most units that a larger model designs in one phase.
const MAX_UNITS: usize = 20;
/// The most characters in the name of a unit.
const MAX_UNIT_NAME_CHARS: usize = 40;
/// An answer that comes within this many characters of its limit has probably been cut off.
const LIMIT_MARGIN: usize = 3;

/// Gathers the facts for `phase`, and returns the model's draft of its decision.
pub fn draft(studio: &mut Studio, phase: &Phase) -> Result<String> {
    let background = studio.designer().background_without(Some(phase))?;
    let grounds = grounds::gather(studio, phase, &background)?;
    let prompt = format!("{background}{grounds}\nYou are the {}. Decide {} for this idea.", phase.role, phase.title);

    let designer = &mut studio.designer();
    let unit = phase.unit.as_ref().filter(|_| designer.files.env.settings().devmode.decompose);
    let reflects = designer.tuning.reflects && unit.is_none() && !phase.is_review();
    let angles: &[&str] = if phase.is_critical && designer.tuning.drafts_several { &ANGLES } else { &[""] };
    let answer = if designer.tuning.is_small { answer_one_by_one } else { answer_all_at_once };
    let mut drafts = Vec::new();
    for angle in angles {
        drafts.push(answer(designer, phase, format!("{prompt} {angle}").trim_end(), reflects)?);
    }

    let best = choose_best(designer, phase, &drafts)?;
    let mut draft = drafts.swap_remove(best);
    if let Some(unit) = unit {
        let units = design_units(designer, unit, &prompt, &draft)?;
        draft += &units;
    }
    Ok(draft)
}

/// Asks for the whole checklist in one reply. The reply's JSON schema requires every item, so the model cannot skip
/// one. If `reflects` is set, the model then names a weakness of its draft and revises it.
fn answer_all_at_once(designer: &mut Designer, phase: &Phase, prompt: &str, reflects: bool) -> Result<String> {
    let longest = designer.tuning.longest_answer();
    let checklist: String = phase.checklist.iter().map(|(label, question)| format!("\n{label}: {question}")).collect();
    let question = designer
        .question(format!("Drafting {}", phase.title), &format!("{prompt}{checklist}"))
        .shaped(checklist_schema(phase, &[], longest));
    let (json, draft) =
        designer.parsed(&question, |reply| Some((reply.to_string(), read_checklist(phase, reply, longest)?)))?;
    if !reflects {
        return Ok(draft);
    }
    let schema = checklist_schema(phase, &["Weakness"], longest);
    let revision = question.followed(format!("Revising {}", phase.title), &json, REFLECT_PROMPT).shaped(schema);
    let revised = designer.try_parsed(&revision, |reply| read_checklist(phase, reply, longest))?;
    Ok(revised.unwrap_or(draft))
}

/// The schema of an object with a text for each of `first_labels`, and then for each item of the checklist.
fn checklist_schema(phase: &Phase, first_labels: &[&str], longest: usize) -> Value {
    let labels = first_labels.iter().copied().chain(phase.checklist.iter().map(|(label, _)| label.as_str()));
    object_schema(labels.map(|label| (label, text_schema(longest))))
}

/// The statements in `reply`, provided that it answers every item.
fn read_checklist(phase: &Phase, reply: &Value, longest: usize) -> Option<String> {
    let mut draft = String::new();
    for (label, _) in &phase.checklist {
        draft += &item(label, &within_limit(line_of(&reply[label])?, longest));
    }
    Some(draft)
}

/// Asks about one item at a time, in prose. In JSON a small model answers with single words, or repeats one answer for
/// every item.
fn answer_one_by_one(designer: &mut Designer, phase: &Phase, prompt: &str, reflects: bool) -> Result<String> {
    let mut draft = String::new();
    for (label, wanted) in &phase.checklist {
        let text = format!("{prompt}\n{wanted} Answer in one or two sentences.");
        let question = designer.question(format!("Drafting {label}"), &text);
        let Some(mut answer) = ask_for_sentences(designer, question.clone())? else {
            return Err(Error::not_achieved(format!(
                "the model gave no answer on {label}; try again, or use a larger model"
            )));
        };
        if reflects {
            let revision = question.followed(format!("Revising {label}"), &answer, REFLECT_ON_ONE_PROMPT);
            answer = ask_for_sentences(designer, revision)?.unwrap_or(answer);
        }
        draft += &item(label, &answer);
    }
    Ok(draft)
}

/// A short answer in prose, on one line. It is `None` if the model said nothing.
fn ask_for_sentences(designer: &mut Designer, mut question: SideQuestion) -> Result<Option<String>> {
    question.request.max_tokens = SENTENCE_TOKENS;
    question.request.stop = vec!["```".to_owned()];
    let reply = question.ask(designer.files.env, designer.models)?;
    let Some(line) = line_of(&reply.text.replace("**", "").into()) else { return Ok(None) };
    let answer = without_preamble(&line);
    Ok(Some(if reply.finish == Finish::Length { whole_sentences(answer) } else { answer }))
}

/// The index of the draft that the judge prefers, or of the first.
fn choose_best(designer: &mut Designer, phase: &Phase, drafts: &[String]) -> Result<usize> {
    if drafts.len() == 1 {
        return Ok(0);
    }
    let listed: String =
        drafts.iter().enumerate().map(|(index, draft)| format!("\nDraft {}:\n{draft}", index + 1)).collect();
    let text = format!(
        "The idea: {}\n{listed}\nWhich draft of {} is the most exact and complete?",
        designer.design.idea, phase.title
    );
    let schema = object_schema([("best", json!({"type": "integer", "enum": [1, 2, 3]}))]);
    let question = designer.question("Judging the drafts", &text).shaped(schema);
    let best = designer.judged(&question, |reply| index_in(&reply["best"], drafts.len()))?;
    Ok(best.unwrap_or(0))
}

/// Has the model list the phase's units, such as its endpoints, and then describe each in a separate request.
/// `overview` is the draft so far. Returns one statement for each unit.
fn design_units(designer: &mut Designer, unit: &Unit, prompt: &str, overview: &str) -> Result<String> {
    let most = designer.tuning.sized(MAX_SMALL_UNITS, MAX_UNITS);
    let request = format!("Name each {} that this idea needs.", unit.name);
    let listing = designer
        .question("", prompt)
        .followed(format!("Listing each {}", unit.name), overview, &request)
        .shaped(object_schema([("names", list_schema(text_schema(MAX_UNIT_NAME_CHARS), 1, most))]));
    let names = designer.try_parsed(&listing, |reply| reply.get("names").map(lines_of))?.unwrap_or_default();
    let listed = json!({"names": names}).to_string();

    let mut statements = String::new();
    for name in names.iter().take(most) {
        let request = format!("Now only the {} \"{name}\", briefly. {}", unit.name, unit.question);
        let question = listing.followed(format!("Designing {name}"), &listed, &request);
        match describe_unit(designer, question)? {
            Some(description) => statements += &item(name, &description),
            None => designer.files.env.user.warn(format!("the model could not describe {name}, so it is left out")),
        }
    }
    Ok(statements)
}

fn describe_unit(designer: &mut Designer, question: SideQuestion) -> Result<Option<String>> {
    let longest = designer.tuning.longest_answer();
    let description = if designer.tuning.is_small {
        ask_for_sentences(designer, question)?
    } else {
        let question = question.shaped(object_schema([("answer", text_schema(longest))]));
        designer.try_parsed(&question, |reply| line_of(&reply["answer"]))?
    };
    Ok(description.map(|description| within_limit(description, longest)))
}

/// Drops the end of an answer that a limit of `longest` characters has cut off in mid-sentence.
fn within_limit(answer: String, longest: usize) -> String {
    if answer.chars().count() + LIMIT_MARGIN >= longest { whole_sentences(answer) } else { answer }
}

/// Drops an unfinished last sentence, unless it is the only one.
fn whole_sentences(text: String) -> String {
    match text.rfind(". ") {
        Some(end) if !text.ends_with('.') => text[..=end].to_owned(),
        _ => text,
    }
}

/// Drops a small model's opening filler, such as "I apologize for that." or "Based on the idea,".
fn without_preamble(answer: &str) -> String {
    regex!(r"^(?:(?:I apologi[sz]e|Sure|Certainly)[^.!]*[.!] |(?:Based on|According to) [^,.]*, )+(\w)")
        .replace(answer, |found: &Captures| found[1].to_uppercase())
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_preamble_is_dropped() {
        let answers = ["I apologize for that. Based on the idea, use SQLite.", "Use SQLite."];
        assert_eq!(answers.map(without_preamble), ["Use SQLite."; 2]);
    }

    #[test]
    fn only_an_answer_that_reached_its_limit_loses_an_unfinished_sentence() {
        for (answer, longest, expected) in [
            ("Use SQLite. It is", 18, "Use SQLite."),
            ("Use SQLite. It is", 100, "Use SQLite. It is"),
            ("Use SQLite. It fits.", 20, "Use SQLite. It fits."),
            ("Use SQLite since", 16, "Use SQLite since"),
        ] {
            assert_eq!(within_limit(answer.to_owned(), longest), expected);
        }
    }
}
