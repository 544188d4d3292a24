//! The ways in which a model is asked, each of which makes do with what the model can do.

use kinglet_model::reading::document_in;
use kinglet_model::{ChatRequest, Finish, Lane, Message, Role, Sample, Sampling, block_end};
use kinglet_workspace::edit::indentation;

use super::remarks::without_remarks;
use super::{Guide, Guided};
use crate::listing::{FENCE, code_in, indented};

/// For what a model says around the code.
const PREAMBLE_TOKENS: usize = 200;
const TEMPERATURE: f32 = 0.7;

/// A prompt file's system message and examples, then `question`.
pub fn after_examples(file: &str, question: impl Into<String>) -> Vec<Message> {
    let mut parts = file.trim_end().split("\n>>> ");
    let mut messages = Vec::from_iter(parts.next().map(|system| Message::new(Role::System, system)));
    for (asked, answered) in parts.filter_map(|example| example.split_once("\n<<< ")) {
        messages.extend([Message::new(Role::User, asked), Message::new(Role::Assistant, answered)]);
    }
    messages.last_mut().into_iter().for_each(|last| last.is_fixed = true);
    messages.push(Message::new(Role::User, question));
    messages
}

pub fn side_request(messages: Vec<Message>, max_tokens: usize) -> ChatRequest {
    ChatRequest { max_tokens, lane: Lane::Side, ..ChatRequest::new(messages) }
}

/// Code for the model to finish.
pub struct Blank<'b> {
    pub task: String,
    pub language: &'b str,
    /// The code above it.
    pub context: String,
    /// How it begins.
    pub opening: String,
    /// The code below it, for a model that fills in the middle.
    pub below: Option<&'b str>,
    /// It ends with the definition that it opens, not with the reply.
    pub is_definition: bool,
    /// It may have code fences of its own, so the first one does not end it.
    pub is_prose: bool,
    pub max_tokens: usize,
}

impl Guide<'_, '_> {
    /// The first line of the likeliest reply.
    pub(super) fn short_reply(&mut self, messages: Vec<Message>, max_tokens: usize) -> Guided<String> {
        let reply = self.means.model.chat(&side_request(messages, max_tokens), self.means.cancel, &mut |_| {})?;
        Ok(reply.text.trim().lines().next().unwrap_or_default().to_owned())
    }

    /// Ways to finish `blank`, each with its opening: `count` where they can be written side by side, else one.
    pub(super) fn fill(&mut self, blank: &Blank, count: usize, round: u32) -> Guided<Vec<Sample>> {
        let Blank { task, language, context, opening, .. } = blank;
        let (info, cancel) = (self.means.model.info().clone(), self.means.cancel);
        let depth = blank.is_definition.then(|| indentation(opening).len());
        let begun = format!("{FENCE}{language}\n{context}{opening}");
        let mut request = side_request(vec![Message::new(Role::User, task)], blank.max_tokens);
        (request.temperature, request.seed) = (TEMPERATURE, round);
        if info.can_prefill {
            (request.prefill, request.stop) =
                (begun, (!blank.is_prose).then(|| FENCE.to_owned()).into_iter().collect());
            request.suffix = blank.below.map(str::to_owned);
        } else {
            let asked = format!(include_str!("../../prompts/finish.txt"), task = task, code = begun);
            request.messages = vec![Message::new(Role::User, asked.trim_end())];
            request.max_tokens += PREAMBLE_TOKENS + context.len() / 3;
        }
        let whole = |rest: &str| {
            let text = format!("{opening}{rest}");
            if blank.is_prose {
                document_in(&format!("{FENCE}\n{text}")).to_owned()
            } else {
                text.trim_end().to_owned()
            }
        };
        // Comments take a small model as long as its code does. `//` is also Python's division.
        let mark = if *language == "python" { "#" } else { "//" };
        let is_wanted = !blank.is_definition || opening.contains(mark) || task.contains(mark);
        let banned = if is_wanted { Vec::new() } else { vec![mark.to_owned(), format!(" {mark}")] };
        let time = (round > 0).then(|| self.means.time.saturating_sub(self.started.elapsed()));
        if let Some(scorer) = self.means.model.scorer().filter(|_| info.can_branch) {
            let samples = scorer.sample(&Sampling { request, count, depth, time, banned }, cancel)?;
            return Ok(samples.into_iter().map(|sample| Sample { text: whole(&sample.text), ..sample }).collect());
        }
        request.temperature = if round == 0 { 0.0 } else { TEMPERATURE };
        let reply = self.means.model.chat(&request, cancel, &mut |_| {})?;
        let written = if info.can_prefill { Some(whole(&reply.text)) } else { from_opening(&reply.text, blank) };
        let text = written.and_then(|written| {
            let start = if written.starts_with(opening.as_str()) { opening.len() } else { 0 };
            match depth.and_then(|depth| block_end(&format!("{}\n", &written[start..]), depth)) {
                Some(end) => Some(written[..(start + end).min(written.len())].trim_end().to_owned()),
                None => (reply.finish == Finish::Stop).then_some(written),
            }
        });
        Ok(Vec::from_iter(text.map(|text| Sample { text, logprob: 0.0 })))
    }
}

/// What a reply has from the line that opens the blank, since it may repeat the context.
fn from_opening(reply: &str, blank: &Blank) -> Option<String> {
    let code = if blank.is_prose { document_in(reply) } else { code_in(reply) };
    if !blank.is_definition {
        return Some(code.to_owned());
    }
    let first = blank.opening.lines().next().unwrap_or_default().trim();
    let opens =
        |line: &str| line.trim().starts_with(first) && !blank.context.lines().any(|old| old.trim() == line.trim());
    let lines = Vec::from_iter(code.lines().skip_while(|line| !opens(line)));
    (!lines.is_empty()).then(|| indented(&lines.join("\n"), indentation(&blank.opening)))
}

/// Likeliest first, where being written more than once counts too.
pub fn by_agreement(samples: Vec<Sample>, bonus: impl Fn(&str) -> f32) -> Vec<String> {
    const SURENESS: f32 = 4.0;
    let bare = |text: &str| String::from_iter(without_remarks(text).split_whitespace());
    let mut ranked: Vec<(f32, String)> = Vec::new();
    for Sample { text, logprob } in samples {
        match ranked.iter_mut().find(|(_, known)| bare(known) == bare(&text)) {
            Some((merit, _)) => *merit += 0.5,
            None => ranked.push((logprob * SURENESS + bonus(&text), text)),
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().map(|(_, text)| text).collect()
}
