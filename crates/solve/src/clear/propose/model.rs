//! Asks the model about a finding, and has it rewrite the statement that the finding is in.

use kinglet_base::{estimate_tokens, indentation};
use kinglet_lang::{Span, line_end, line_start};
use kinglet_model::{ChatRequest, Model, ModelError, Sampling};
use lazy_regex::regex_is_match;
use std::collections::HashMap;

use crate::clear::candidate::{Basis, Candidate, MAX_SHOWN_LINES, Spot};
use crate::clear::screen::{keeps_substance, says_what_to_write};
use crate::edit::Edit;
use crate::listing::{FENCE, code_in, indented};
use crate::prompting::{few_shot_messages, side_request};
use crate::search::Deadline;

const SAMPLES: usize = 4;
const TEMPERATURE: f32 = 0.7;
/// A longer statement is rewritten by the line.
const MAX_REWRITTEN_LINES: usize = 8;
/// A rewrite may have this many more tokens than the old code.
const GROWTH_TOKENS: usize = 32;
const MAX_NOTES: usize = 2;
/// The types that would only silence a type checker.
const BANNED_TOKENS: [&str; 4] = ["Any", " Any", " any", " cast"];

/// Gives the model when it is first needed, so that none is fetched or loaded for findings that the program clears.
pub trait ModelSource {
    /// Whether there may be a model, as far as can be told without opening it.
    fn has_model(&self) -> bool;

    /// Returns the model, or `None` if there is none to ask.
    fn model(&mut self) -> Option<&mut dyn Model>;

    /// Hears why the model could not answer. It is not asked again.
    fn failed(&mut self, error: ModelError);
}

/// Code for the model to write.
pub struct Question {
    /// What it is shown of the project.
    pub code: String,
    /// The start of its answer.
    pub opening: String,
    pub stop: &'static str,
    pub max_tokens: usize,
}

/// The model, with all that it has answered so far.
pub struct Writer<'w> {
    source: &'w mut dyn ModelSource,
    is_secret: fn(&str) -> bool,
    deadline: Deadline,
    has_failed: bool,
    answers: HashMap<String, Vec<String>>,
}

/// The model, as it is asked about one finding.
pub struct Asking<'a, 'w> {
    writer: &'a mut Writer<'w>,
    spot: &'a Spot<'a, 'a>,
    /// Tells the user that a wait begins.
    announce: &'a dyn Fn(),
    /// Why the model was not asked.
    pub obstacle: Option<&'static str>,
}

impl<'w> Writer<'w> {
    pub fn new(source: &'w mut dyn ModelSource, is_secret: fn(&str) -> bool, deadline: Deadline) -> Self {
        Self { source, is_secret, deadline, has_failed: false, answers: HashMap::new() }
    }

    pub fn about<'a>(&'a mut self, spot: &'a Spot, announce: &'a dyn Fn()) -> Asking<'a, 'w> {
        Asking { writer: self, spot, announce, obstacle: None }
    }

    /// Returns what follows the question's opening in each of the model's answers, likeliest first.
    fn ask(&mut self, prompt: &str, language: &str, question: &Question) -> Result<Vec<String>, ModelError> {
        let Some(model) = self.source.model() else { return Ok(Vec::new()) };
        let messages = few_shot_messages(include_str!("../../../prompts/finding.txt"), prompt);
        if !model.info().can_prefill {
            let request = side_request(messages, question.max_tokens + 2 * estimate_tokens(prompt));
            let reply = model.chat(&ChatRequest { temperature: 0.0, ..request }, &self.deadline.cancel, &mut |_| {})?;
            let code = code_in(&reply.text);
            return Ok(Vec::from_iter(code.split_once(question.opening.trim()).map(|(_, rest)| rest.to_owned())));
        }
        let request = ChatRequest {
            prefill: format!("{FENCE}{language}\n{}", question.opening),
            stop: vec![FENCE.to_owned(), question.stop.to_owned()],
            temperature: TEMPERATURE,
            ..side_request(messages, question.max_tokens)
        };
        let banned =
            BANNED_TOKENS.iter().filter(|token| !prompt.contains(&format!("{token}("))).map(|&token| token.to_owned());
        let sampling = Sampling { banned: banned.collect(), ..Sampling::new(request, SAMPLES) };
        let mut samples = model.sample(&sampling, &self.deadline.cancel)?;
        samples.sort_by(|a, b| b.logprob.total_cmp(&a.logprob));
        Ok(samples.into_iter().map(|sample| sample.text).collect())
    }
}

impl Asking<'_, '_> {
    /// Returns the ways in which the model goes on from the question's opening, likeliest first.
    pub fn complete(&mut self, question: &Question) -> Vec<String> {
        let prompt = self.prompt(question);
        let key = format!("{prompt}{}", question.opening);
        if let Some(known) = self.writer.answers.get(&key) {
            return known.clone();
        }
        if self.writer.has_failed || !self.writer.source.has_model() || (self.writer.is_secret)(&prompt) {
            return Vec::new();
        }
        if !self.writer.deadline.cancel.is_cancelled() {
            (self.announce)();
            match self.writer.ask(&prompt, self.spot.source.language.name, question) {
                Ok(answers) => {
                    tracing::debug!(prompt, opening = question.opening, ?answers, "asked about a finding");
                    self.writer.answers.insert(key, answers.clone());
                    return answers;
                }
                Err(ModelError::Cancelled) => {}
                Err(error) => {
                    self.writer.has_failed = true;
                    self.writer.source.failed(error);
                    return Vec::new();
                }
            }
        }
        self.obstacle = Some("there was no time left to ask the model");
        Vec::new()
    }

    /// The code comes first, so that questions about one function share what the model has read.
    fn prompt(&self, question: &Question) -> String {
        let spot = self.spot;
        let shown: Vec<_> = question.code.lines().take(MAX_SHOWN_LINES).collect();
        let notes = spot.finding.notes.iter().take(MAX_NOTES).filter(|note| !note.contains("://"));
        let explanation: Vec<_> = [&spot.finding.message].into_iter().chain(notes).map(String::as_str).collect();
        let code = indented(&shown.join("\n"), "");
        format!("{FENCE}{}\n{code}\n{FENCE}\n{}", spot.source.language.name, explanation.join("\n"))
    }
}

/// Has the model write the finding's statement anew. It is not let near a test, since nothing would check that, and
/// a lint that does not say what to write only makes it copy the code.
pub fn rewrite(spot: &Spot, asking: &mut Asking) -> Vec<Candidate> {
    let is_mismatch =
        regex_is_match!(r"(?i)incompatible|mismatch|unsupported operand|not assignable", &spot.finding.message);
    let is_worth_asking =
        says_what_to_write(spot) || is_mismatch || spot.finding.stops_build || spot.finding.code.is_empty();
    if spot.is_in_test() || !is_worth_asking {
        return Vec::new();
    }
    let span = rewritten_lines(spot);
    let old = spot.code(&span);
    let max_tokens = estimate_tokens(old) + GROWTH_TOKENS;
    let answers = asking.complete(&Question { code: old.to_owned(), opening: String::new(), stop: FENCE, max_tokens });
    let candidate = |answer: &String| {
        let new = indented(answer.trim_start_matches('\n').trim_end(), indentation(old));
        let basis = match spot.finding.stops_build {
            // Code that does not build has no behaviour to keep, so only the user can judge what is offered for it.
            true if !new.is_empty() => Basis::Guess,
            false if keeps_substance(spot, old, &new) => Basis::Tested,
            _ => return None,
        };
        Some(Candidate::new(basis, [Edit::new(span.clone(), new)]))
    };
    answers.iter().filter_map(candidate).collect()
}

/// The whole lines of the finding's statement, or else only its own line if that would be too many.
fn rewritten_lines(spot: &Spot) -> Span {
    let statement = spot.statement().filter(|span| spot.code(span).lines().count() <= MAX_REWRITTEN_LINES);
    statement.map_or(spot.line(), |span| line_start(spot.text(), span.start)..line_end(spot.text(), span.end))
}
