//! Finds statements of two phases that contradict each other.
//!
//! Asking about every pair would take too long, so a few likely pairs are picked, and the model judges each alone.

use kinglet_base::Result;
use kinglet_base::wording::excerpt;
use kinglet_index::search_terms;
use kinglet_session::fitting::fitting_lines;
use kinglet_solve::guided::few_shot_messages;
use serde_json::{Value, json};
use std::fmt;

use super::decision::{self, statements};
use super::designer::Designer;
use super::phases::Phase;
use crate::jobs::SideQuestion;
use crate::jobs::schema::{index_in, list_schema, numbered_lines, object_schema};

const PROMPT: &str = include_str!("../../prompts/develop/contradiction.txt");
/// How much of a statement the model and the user are shown.
pub const MAX_STATEMENT_LEN: usize = 400;
/// How much of a statement is shown in a list of all of them.
const MAX_LISTED_STATEMENT_LEN: usize = 160;
/// The most statements of one decision that are compared.
const MAX_STATEMENTS: usize = 400;
/// The most pairs that are picked for their shared words when the model is small.
const MAX_SMALL_PAIRS: usize = 3;
/// The most pairs that are picked for their shared words. The model may suggest as many more.
const MAX_PAIRS: usize = 4;
/// The most tokens in the reply about one pair.
const VERDICT_TOKENS: usize = 20;
/// Words are compared by this many leading characters, as a crude form of stemming.
const STEM_LENGTH: usize = 5;

/// One line of a decision.
#[derive(Clone)]
pub struct Statement {
    /// The phase whose decision it belongs to.
    pub phase: &'static Phase,
    /// The whole line, including its lead: the bullet and label, such as `- **Storage**: `.
    pub text: String,
}

impl Statement {
    /// Returns the statement without its lead, cut to a length that can be shown.
    pub fn shown(&self) -> String {
        let (_, without_lead) = decision::split(&self.text);
        excerpt(without_lead, MAX_STATEMENT_LEN)
    }
}

/// Two statements that cannot both hold.
pub struct Contradiction {
    /// The statement from another phase.
    pub other: Statement,
    /// The statement from the phase that was examined.
    pub own: Statement,
}

impl fmt::Display for Contradiction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { other, own } = self;
        write!(
            formatter,
            "{} says \"{}\", but {} says \"{}\"",
            other.phase.title,
            other.shown(),
            own.phase.title,
            own.shown()
        )
    }
}

/// Two statements that may conflict, by their indices.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct StatementPair {
    other: usize,
    own: usize,
}

/// Finds the contradictions between `phase` and the phases that `is_compared` picks.
pub fn find(
    designer: &mut Designer,
    phase: &Phase,
    is_compared: impl Fn(&Phase) -> bool,
) -> Result<Vec<Contradiction>> {
    let mut own = Vec::new();
    let mut others = Vec::new();
    for (decided, text) in designer.design.decisions(designer.files)? {
        if decided == phase {
            own.extend(statements_of(decided, &text));
        } else if is_compared(decided) {
            others.extend(statements_of(decided, &text));
        }
    }

    let mut pairs = alike(&others, &own, designer.tuning.sized(MAX_SMALL_PAIRS, MAX_PAIRS));
    if !designer.tuning.is_small || designer.judge.is_some() {
        let mut suspected = suspected(designer, &others, &own)?;
        suspected.retain(|pair| !pairs.contains(pair));
        pairs.extend(suspected);
    }

    let mut found = Vec::new();
    for pair in pairs {
        let candidate = Contradiction { other: others[pair.other].clone(), own: own[pair.own].clone() };
        if is_confirmed(designer, &candidate)? {
            found.push(candidate);
        }
    }
    Ok(found)
}

fn statements_of(phase: &'static Phase, decision: &str) -> Vec<Statement> {
    let lines = statements(decision).into_iter().take(MAX_STATEMENTS);
    lines.map(|text| Statement { phase, text: text.to_owned() }).collect()
}

fn is_confirmed(designer: &mut Designer, Contradiction { other, own }: &Contradiction) -> Result<bool> {
    let messages = few_shot_messages(PROMPT, format!("A: {}\nB: {}", other.shown(), own.shown()));
    let activity = format!("Comparing {} with {}", own.phase.title, other.phase.title);
    let schema = object_schema([("contradiction", json!({"type": "boolean"}))]);
    let question = SideQuestion::new(activity, messages, VERDICT_TOKENS).shaped(schema);
    Ok(designer.judged(&question, |reply| reply["contradiction"].as_bool())? == Some(true))
}

/// Asks the model which pairs may conflict. Unlike [`alike`], a capable model can spot a conflict between statements
/// that share no word.
fn suspected(designer: &mut Designer, others: &[Statement], own: &[Statement]) -> Result<Vec<StatementPair>> {
    if others.is_empty() || own.is_empty() {
        return Ok(Vec::new());
    }
    let window = designer.tuning.window;
    let text = format!(
        "List A:\n{}\nList B:\n{}\nWhich statements of A and B contradict each other, if any?",
        listed(others, window / 2),
        listed(own, window / 8)
    );
    let pair_schema = object_schema(["a", "b"].map(|name| (name, json!({"type": "integer"}))));
    let schema = object_schema([("pairs", list_schema(pair_schema, 0, MAX_PAIRS))]);
    let question = designer.question("Comparing the decisions", &text).shaped(schema);

    let read_pair = |pair: &Value| {
        Some(StatementPair { other: index_in(&pair["a"], others.len())?, own: index_in(&pair["b"], own.len())? })
    };
    let pairs: Option<Vec<StatementPair>> = designer.judged(&question, |reply| {
        Some(reply["pairs"].as_array()?.iter().take(MAX_PAIRS).filter_map(read_pair).collect())
    })?;
    Ok(pairs.unwrap_or_default())
}

/// A numbered list of as many statements as fit in `tokens`.
fn listed(statements: &[Statement], tokens: usize) -> String {
    let lines =
        numbered_lines(statements.iter().map(|statement| excerpt(&statement.shown(), MAX_LISTED_STATEMENT_LEN)));
    let fitting = fitting_lines(lines.iter().map(String::as_str), tokens);
    lines[..fitting].concat()
}

/// Returns up to `most` pairs that share the most words, with rare words weighted higher. Statements can conflict only
/// if they are about the same thing, and shared words are a cheap sign of that.
fn alike(others: &[Statement], own: &[Statement], most: usize) -> Vec<StatementPair> {
    let others: Vec<Vec<String>> = others.iter().map(stems).collect();
    let rarity = |stem: &String| 1.0 / others.iter().filter(|other| other.contains(stem)).count().max(1) as f32;
    let mut scored = Vec::new();
    for (own_index, own_stems) in own.iter().map(stems).enumerate() {
        let weighted: Vec<(&String, f32)> = own_stems.iter().map(|stem| (stem, rarity(stem))).collect();
        for (other_index, other_stems) in others.iter().enumerate() {
            let shared = weighted.iter().filter(|(stem, _)| other_stems.contains(stem));
            let score: f32 = shared.map(|(_, weight)| weight).sum();
            if score > 0.0 && *other_stems != own_stems {
                scored.push((score, StatementPair { other: other_index, own: own_index }));
            }
        }
    }
    scored.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    scored.into_iter().take(most).map(|(_, pair)| pair).collect()
}

fn stems(statement: &Statement) -> Vec<String> {
    search_terms(&statement.shown()).iter().map(|term| term.chars().take(STEM_LENGTH).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::develop::phases;

    #[test]
    fn only_statements_that_share_words_and_differ_are_paired() {
        let phase = &phases::all()[0];
        let others = statements_of(phase, "- Buttons turn blue\n- Invoices expire monthly\n- Invoices expire yearly");
        let own = statements_of(phase, "- Invoices expire yearly");
        assert_eq!(alike(&others, &own, 3), [StatementPair { other: 1, own: 0 }]);
    }
}
