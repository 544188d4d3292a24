//! Finds statements of two phases that contradict each other, and settles them.

use kinglet_index::search_terms;
use kinglet_solve::guided::after_examples;
use serde_json::{Value, json};

use super::decision::{self, statements};
use super::design;
use super::phases::Phase;
use super::studio::Studio;
use crate::Answer;
use crate::automation::Outcome;
use crate::chat::attach::fitting_lines;
use crate::jobs::asking::{Question, line_of, list_schema, object_schema, text_schema};
use crate::stop::Stop;
use crate::wording::{count, opening};

const NOTES: &str = "docs/dev/consistency_notes.md";
const MOST_STATEMENTS: usize = 400;

#[derive(Clone, PartialEq, Eq)]
pub struct Statement {
    phase: &'static Phase,
    text: String,
}

pub type Contradiction = [Statement; 2];

impl Statement {
    fn shown(&self) -> String {
        opening(decision::split(&self.text).1, 400)
    }
}

pub fn described([earlier, later]: &Contradiction) -> String {
    format!(
        "{} says \"{}\", but {} says \"{}\"",
        earlier.phase.title,
        earlier.shown(),
        later.phase.title,
        later.shown()
    )
}

impl Studio<'_, '_> {
    /// Between `phase` and those that `is_other` picks.
    fn contradictions(&mut self, phase: &Phase, is_other: impl Fn(&Phase) -> bool) -> Result<Vec<Contradiction>, Stop> {
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for (its, decision) in
            self.design.decisions(&self.chat.session)?.into_iter().filter(|(its, _)| *its == phase || is_other(its))
        {
            let lines = statements(&decision)
                .into_iter()
                .take(MOST_STATEMENTS)
                .map(|text| Statement { phase: its, text: text.to_owned() });
            if its == phase { own.extend(lines) } else { others.extend(lines) }
        }
        let mut pairs = alike(&others, &own, self.sized(3, 4));
        if !self.model.is_small() || self.chat.session.settings.devmode.judge_model.is_some() {
            let suspected = self.suspected(&others, &own)?;
            pairs.extend(Vec::from_iter(suspected.into_iter().filter(|pair| !pairs.contains(pair))));
        }
        let mut found = Vec::new();
        for (a, b) in pairs {
            let messages = after_examples(
                include_str!("../../../prompts/develop/contradiction.txt"),
                format!("A: {}\nB: {}", others[a].shown(), own[b].shown()),
            );
            let question =
                Question::new(format!("Comparing {} with {}", phase.title, others[a].phase.title), messages, 20);
            let question = question.shaped(object_schema([("contradiction", json!({"type": "boolean"}))]));
            if self.critically(|session, providers| {
                question.try_parsed(session, providers, |reply| reply["contradiction"].as_bool())
            })? == Ok(true)
            {
                found.push([others[a].clone(), own[b].clone()]);
            }
        }
        Ok(found)
    }

    /// A larger model also sees conflicts between statements that share no word.
    fn suspected(&mut self, others: &[Statement], own: &[Statement]) -> Result<Vec<(usize, usize)>, Stop> {
        let numbered = |statements: &[Statement], tokens: usize| {
            let lines = Vec::from_iter(
                (1..)
                    .zip(statements)
                    .map(|(number, it): (usize, _)| format!("{number}. {}\n", opening(&it.shown(), 160))),
            );
            lines[..fitting_lines(lines.iter().map(String::as_str), tokens)].concat()
        };
        if others.is_empty() || own.is_empty() {
            return Ok(Vec::new());
        }
        let (a, b) = (numbered(others, self.window / 2), numbered(own, self.window / 8));
        let pair = object_schema(["a", "b"].map(|name| (name, json!({"type": "integer"}))));
        let asked = format!("List A:\n{a}\nList B:\n{b}\nWhich statements of A and B contradict each other, if any?");
        let question = self
            .question("Comparing the decisions", &asked)
            .shaped(object_schema([("pairs", list_schema(pair, 0, 4))]));
        let index = |number: &Value, within: &[Statement]| {
            (number.as_u64()? as usize).checked_sub(1).filter(|at| *at < within.len())
        };
        let read = |reply: &Value| {
            Some(Vec::from_iter(
                reply["pairs"]
                    .as_array()?
                    .iter()
                    .take(4)
                    .filter_map(|it| index(&it["a"], others).zip(index(&it["b"], own))),
            ))
        };
        Ok(self.critically(|session, providers| question.try_parsed(session, providers, read))?.unwrap_or_default())
    }

    /// Warns of those of a new decision, and notes them down.
    pub fn compare(&mut self, phase: &Phase) -> Result<(), Stop> {
        let found = self.contradictions(phase, |_| true)?;
        let session = &self.chat.session;
        if found.is_empty() {
            return Ok(());
        }
        found.iter().for_each(|it| session.user.warn(format!("{}; /dev resolve settles that", described(it))));
        let old =
            design::read(session, NOTES)?.map_or("# Consistency notes\n".to_owned(), |text| text.view().to_owned());
        let lines = String::from_iter(found.iter().map(|it| format!("- {}\n", described(it))));
        let notes =
            design::change(session, NOTES, &format!("{old}\n## {} — {}\n\n{lines}", phase.title, decision::now()))?;
        self.design.save(session, vec![notes], "consistency notes")
    }

    pub fn resolve(&mut self) -> Outcome {
        let (mut settled, mut left) = (0, 0);
        for (phase, _) in self.design.decisions(&self.chat.session)? {
            for contradiction in self.contradictions(phase, |other| other.index() < phase.index())? {
                let user = &self.chat.session.user;
                user.output(format!("{}.\n", described(&contradiction)));
                let [earlier, later] = &contradiction;
                let options = vec![
                    format!("Change {}", later.phase.title),
                    format!("Change {}", earlier.phase.title),
                    "Leave both".to_owned(),
                ];
                let is_settled = match user.choose("Which should give way?", options) {
                    Ok(0) => self.give_way(later, earlier)?,
                    Ok(1) => self.give_way(earlier, later)?,
                    Err(Answer::Nobody) if self.chat.session.approves => self.give_way(later, earlier)?,
                    _ if user.cancel.is_cancelled() => return Err(Stop::interrupted()),
                    _ => false,
                };
                (settled, left) = (settled + usize::from(is_settled), left + usize::from(!is_settled));
            }
        }
        let carried = self.carry_changes()?;
        match (settled, left) {
            (0, 0) => Ok(format!("No contradiction was found, though a subtle one may escape the model. {carried}")
                .trim_end()
                .to_owned()),
            (_, 0) => Ok(format!("Settled {}. {carried}", count(settled, "contradiction")).trim_end().to_owned()),
            _ => Err(Stop::not_achieved(format!(
                "{} left as it was; `/dev revisit PHASE` changes a decision",
                count(left, "contradiction")
            ))),
        }
    }

    /// Only that one statement is rewritten.
    fn give_way(&mut self, wrong: &Statement, right: &Statement) -> Result<bool, Stop> {
        let asked = format!(
            "This is decided: {}\nRewrite the next statement so that it agrees, changing as little as you can: {}",
            right.shown(),
            wrong.shown()
        );
        let question = self
            .question(format!("Rewriting {}", wrong.phase.title), &asked)
            .shaped(object_schema([("statement", text_schema(400))]));
        let new =
            self.try_parsed(&question, |reply| line_of(&reply["statement"]).filter(|new| *new != wrong.shown()))?;
        let session = &self.chat.session;
        let decided = self.design.decided(session, wrong.phase)?;
        let Some(((decision, transcript), new)) = decided.zip(new) else { return Ok(false) };
        let Some(decision) = decision::restated(&decision, &wrong.text, &new) else { return Ok(false) };
        let transcript =
            format!("{transcript}\n\nTo agree with {}, this was replaced: {}", right.phase.title, wrong.text);
        let file = self.design.capture(session, wrong.phase, &decision, transcript.trim())?;
        session.user.note(format!("{file} now says: {new}"));
        Ok(true)
    }
}

/// The pairs that share the most words, rare ones counting for more. Only statements about one thing can conflict.
fn alike(others: &[Statement], own: &[Statement], most: usize) -> Vec<(usize, usize)> {
    let stems = |it: &Statement| {
        Vec::from_iter(search_terms(&it.shown()).iter().map(|term| String::from_iter(term.chars().take(5))))
    };
    let [others, own] = [others, own].map(|statements| Vec::from_iter(statements.iter().map(stems)));
    let mut pairs = Vec::new();
    for (b, terms) in own.iter().enumerate() {
        let rarities = Vec::from_iter(
            terms.iter().map(|term| 1.0 / others.iter().filter(|it| it.contains(term)).count().max(1) as f32),
        );
        for (a, other) in others.iter().enumerate().filter(|(_, other)| *other != terms) {
            pairs.push((
                terms
                    .iter()
                    .zip(&rarities)
                    .filter(|(term, _)| other.contains(term))
                    .map(|(_, rarity)| rarity)
                    .sum::<f32>(),
                (a, b),
            ));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs.into_iter().filter(|(shared, _)| *shared > 0.0).take(most).map(|(_, pair)| pair).collect()
}
