//! Has the model decide a phase, with the levers that are on.

use kinglet_index::search_terms;
use kinglet_model::Finish;
use regex::{Captures, Regex};
use serde_json::{Value, json};
use std::sync::LazyLock;

use super::decision::{self, item, statements};
use super::phases::{Phase, Unit};
use super::studio::{BYTES_A_TOKEN, Studio};
use crate::chat::attach::fitting_lines;
use crate::jobs::asking::{Question, line_of, lines_of, list_schema, object_schema, text_schema};
use crate::stop::Stop;

const SENTENCE_TOKENS: usize = 70;
const ANGLES: [&str; 3] = ["Be rigorous.", "Be pragmatic.", "Think of what can go wrong."];

/// A limit cuts an answer off in mid-sentence.
fn whole_sentences(text: String, longest: usize) -> String {
    match text.rfind(". ").filter(|_| text.chars().count() + 3 >= longest && !text.ends_with('.')) {
        Some(end) => text[..=end].to_owned(),
        None => text,
    }
}

/// A small model begins by saying where it has its answer from, or by apologising.
fn without_preamble(answer: &str) -> String {
    static PREAMBLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(?:I apologi[sz]e|Sure|Certainly)[^.!]*[.!] |(?:Based on|According to) [^,.]*, )+(\w)")
            .expect("the pattern is valid")
    });
    PREAMBLE.replace(answer, |found: &Captures| found[1].to_uppercase()).into_owned()
}

impl Studio<'_, '_> {
    /// Of one answer, in characters.
    fn longest(&self) -> usize {
        self.sized(220, self.window / 30 * BYTES_A_TOKEN)
    }

    pub fn draft(&mut self, phase: &Phase) -> Result<String, Stop> {
        let background = self.background_for(Some(phase))?;
        let background = format!("{background}{}", self.grounds(phase, &background)?);
        let asked = format!("{background}\nYou are the {}. Decide {} for this idea.", phase.role, phase.title);
        let angles = if phase.is_critical && self.levers.drafts_several { &ANGLES[..] } else { &[""] };
        let unit = phase.unit.as_ref().filter(|_| self.chat.session.settings.devmode.decompose);
        let reflects = self.levers.reflects && unit.is_none() && !phase.is_review();
        let mut drafts = Vec::new();
        for asked in angles.iter().map(|angle| format!("{asked} {angle}")) {
            let answer = if self.model.is_small() { Self::one_by_one } else { Self::all_at_once };
            drafts.push(answer(self, phase, asked.trim_end(), reflects)?);
        }
        let draft = drafts.swap_remove(self.best(phase, &drafts)?);
        let units = unit.map(|unit| self.units(unit, &self.question("", &asked), &draft)).transpose()?;
        Ok(draft + &units.unwrap_or_default().concat())
    }

    fn all_at_once(&mut self, phase: &Phase, asked: &str, reflects: bool) -> Result<String, Stop> {
        let items = String::from_iter(phase.checklist.iter().map(|(label, question)| format!("\n{label}: {question}")));
        let question = self
            .question(format!("Drafting {}", phase.title), &format!("{asked}{items}"))
            .shaped(self.schema(phase, &[]));
        let longest = self.longest();
        let (json, draft) =
            self.parsed(&question, |reply| Some((reply.to_string(), answers(phase, reply, longest)?)))?;
        let next = question.followed(
            format!("Revising {}", phase.title),
            &json,
            include_str!("../../../prompts/develop/reflect.txt"),
        );
        let revise =
            || self.try_parsed(&next.shaped(self.schema(phase, &["Weakness"])), |reply| answers(phase, reply, longest));
        Ok(reflects.then(revise).transpose()?.flatten().unwrap_or(draft))
    }

    /// In JSON a small model answers with single words, or repeats one answer for every item.
    fn one_by_one(&mut self, phase: &Phase, asked: &str, reflects: bool) -> Result<String, Stop> {
        let mut draft = String::new();
        for (label, wanted) in &phase.checklist {
            let question = self
                .question(format!("Drafting {label}"), &format!("{asked}\n{wanted} Answer in one or two sentences."));
            let mut answer = self.sentences(question.clone())?;
            if let Some(first) = answer.clone().filter(|_| reflects) {
                let next = include_str!("../../../prompts/develop/reflect_on_one.txt");
                answer = self.sentences(question.followed(format!("Revising {label}"), &first, next))?.or(Some(first));
            }
            let silent =
                || Stop::not_achieved(format!("the model gave no answer on {label}; try again, or use a larger model"));
            draft += &item(label, &answer.ok_or_else(silent)?);
        }
        Ok(draft)
    }

    fn sentences(&mut self, mut question: Question) -> Result<Option<String>, Stop> {
        (question.request.max_tokens, question.request.stop) = (SENTENCE_TOKENS, vec!["```".to_owned()]);
        let reply = question.ask(&self.chat.session, &mut self.chat.providers)?;
        let longest = if reply.finish == Finish::Length { 0 } else { usize::MAX };
        Ok(line_of(&reply.text.replace("**", "").into()).map(|text| whole_sentences(without_preamble(&text), longest)))
    }

    /// The checklist is the reply's shape, so no item can be passed over.
    fn schema(&self, phase: &Phase, before: &[&str]) -> Value {
        let labels = before.iter().copied().chain(phase.checklist.iter().map(|(label, _)| label.as_str()));
        object_schema(labels.map(|label| (label, text_schema(self.longest()))))
    }

    fn best(&mut self, phase: &Phase, drafts: &[String]) -> Result<usize, Stop> {
        if drafts.len() == 1 {
            return Ok(0);
        }
        let listed = String::from_iter(
            (1..).zip(drafts).map(|(number, draft): (usize, _)| format!("\nDraft {number}:\n{draft}")),
        );
        let asked = format!(
            "The idea: {}\n{listed}\nWhich draft of {} is the most exact and complete?",
            self.design.idea, phase.title
        );
        let question = self
            .question("Judging the drafts", &asked)
            .shaped(object_schema([("best", json!({"type": "integer", "enum": [1, 2, 3]}))]));
        let read =
            |reply: &Value| (reply["best"].as_u64()? as usize).checked_sub(1).filter(|index| *index < drafts.len());
        Ok(self.critically(|session, providers| question.try_parsed(session, providers, read))?.unwrap_or(0))
    }

    /// Lists them, then asks about one at a time.
    fn units(&mut self, unit: &Unit, asked: &Question, overview: &str) -> Result<Vec<String>, Stop> {
        let (most, longest) = (self.sized(2, 20), self.longest());
        let listing = asked.followed(
            format!("Listing each {}", unit.name),
            overview,
            &format!("Name each {} that this idea needs.", unit.name),
        );
        let listing = listing.shaped(object_schema([("names", list_schema(text_schema(40), 1, most))]));
        let names = self.try_parsed(&listing, |reply| Some(lines_of(reply.get("names")?)))?.unwrap_or_default();
        let mut units = Vec::new();
        for name in names.iter().take(most) {
            let next = format!("Now only the {} \"{name}\", briefly. {}", unit.name, unit.question);
            let question = listing.followed(format!("Designing {name}"), &json!({"names": names}).to_string(), &next);
            let detail = match self.model.is_small() {
                true => self.sentences(question)?,
                false => self
                    .try_parsed(&question.shaped(object_schema([("answer", text_schema(longest))])), |it| {
                        line_of(&it["answer"])
                    })?,
            };
            match detail {
                Some(detail) => units.push(item(name, &whole_sentences(detail, longest))),
                None => self.chat.session.user.warn(format!("the model could not describe {name}, so it is left out")),
            }
        }
        Ok(units)
    }

    /// `draft` as the user's `message` changes it, and the role's answer. Lines that are not named stay as they are.
    pub fn amended(&mut self, phase: &Phase, draft: &str, message: &str) -> Result<(String, String), Stop> {
        let lines = statements(draft);
        let numbered = Vec::from_iter(
            (1..)
                .zip(&lines)
                .map(|(number, line): (usize, _)| format!("{number}. {}\n", line.trim_start_matches("- "))),
        );
        let shown = fitting_lines(numbered.iter().map(String::as_str), self.window / 4);
        let asked = format!(
            include_str!("../../../prompts/develop/reply.txt"),
            statements = numbered[..shown].concat(),
            message = message
        );
        let asked = format!(
            "{}\nYou are the {}, deciding {}.\n{asked}",
            self.background_for(Some(phase))?,
            phase.role,
            phase.title
        );
        let is_question = message.ends_with(['?', '？']);
        let change = object_schema([
            ("line", json!({"type": "integer", "minimum": 0, "maximum": shown})),
            ("text", text_schema(self.longest())),
        ]);
        let changes = list_schema(change, usize::from(!is_question), self.sized(2, 10));
        let schema = object_schema([("changes", changes), ("answer", text_schema(self.longest()))]);
        let reply = self
            .try_parsed(&self.question("Thinking that over", &asked).shaped(schema), |reply| Some(reply.clone()))?
            .unwrap_or_default();
        let mut amended = format!("{}\n", draft.trim_end());
        for change in reply["changes"].as_array().into_iter().flatten() {
            let (Some(text), number) = (line_of(&change["text"]), change["line"].as_u64().unwrap_or(0) as usize) else {
                continue;
            };
            match lines.get(number.wrapping_sub(1)) {
                Some(old) => amended = decision::restated(&amended, old, decision::split(&text).1).unwrap_or(amended),
                None => amended += &format!("- {text}\n"),
            }
        }
        // What the user has decided must not depend on the model's taking it up.
        let (terms, lower) = (search_terms(message), amended.to_lowercase());
        let lacks_words = terms.iter().filter(|term| lower.contains(*term)).count() * 3 < terms.len() * 2;
        if !is_question && (lacks_words || amended.trim_end() == draft.trim_end()) {
            amended += &item("Also", &Vec::from_iter(message.split_whitespace()).join(" "));
        }
        Ok((amended, line_of(&reply["answer"]).unwrap_or("Noted.".to_owned())))
    }
}

fn answers(phase: &Phase, reply: &Value, longest: usize) -> Option<String> {
    phase
        .checklist
        .iter()
        .map(|(label, _)| Some(item(label, &whole_sentences(line_of(&reply[label])?, longest))))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_preamble_is_dropped() {
        let answers = ["I apologize for that. Based on the idea, use SQLite.", "Use SQLite."];
        assert_eq!(answers.map(super::without_preamble), ["Use SQLite."; 2]);
    }
}
