//! Builds prompts and samples replies, adapting to the model's capabilities, such as prefill and parallel sampling.

use kinglet_base::{Finish, indentation};
use kinglet_model::reading::document_in;
use kinglet_model::{ChatRequest, Infill, Lane, Message, Reply, Role, Sample, Sampling, block_end};

use super::comments::without_comments;
use super::{Guide, GuideResult};
use crate::listing::{FENCE, code_in, indented};

/// A model whose reply cannot be prefilled gets this many more tokens, for what it says around the code.
const PREAMBLE_TOKENS: usize = 200;
/// The estimated length of a token, used to allow for a reply that repeats the context.
const BYTES_PER_TOKEN: usize = 3;
const TEMPERATURE: f32 = 0.7;
/// Multiplies a sample's mean log probability to give its merit.
const LOGPROB_WEIGHT: f32 = 4.0;
/// Added to a sample's merit for each further sample with the same code.
const AGREEMENT_BONUS: f32 = 0.5;

/// Builds a conversation from a prompt file's system message and examples, followed by `question`.
///
/// In the text of the file, `>>> ` begins each example's question and `<<< ` its answer.
pub fn few_shot_messages(file: &str, question: impl Into<String>) -> Vec<Message> {
    let mut sections = file.trim_end().split("\n>>> ");
    let mut messages = vec![Message::new(Role::System, sections.next().unwrap_or_default())];
    for (asked, answered) in sections.filter_map(|example| example.split_once("\n<<< ")) {
        messages.push(Message::new(Role::User, asked));
        messages.push(Message::new(Role::Assistant, answered));
    }
    if let Some(last) = messages.last_mut() {
        last.is_fixed = true;
    }
    messages.push(Message::new(Role::User, question));
    messages
}

/// Builds a request that runs in a side lane, and so leaves the conversation's cache alone.
pub fn side_request(messages: Vec<Message>, max_tokens: usize) -> ChatRequest {
    ChatRequest { max_tokens, lane: Lane::Side, ..ChatRequest::new(messages) }
}

/// Code for the model to finish.
pub struct Blank<'b> {
    /// What the model is asked to write.
    pub task: String,
    /// The name of the language, as it stands after a Markdown code fence.
    pub language: &'b str,
    /// The code above the blank.
    pub context: String,
    /// The first characters of the blank, which the model continues.
    pub opening: String,
    /// The code below the blank, for a model that fills in the middle.
    pub below: Option<&'b str>,
    /// Whether the blank ends with the definition that it opens, rather than with the reply.
    pub is_definition: bool,
    /// Whether it may have code fences of its own, so that the first one does not end it.
    pub is_prose: bool,
    /// How many tokens the model may write into it.
    pub max_tokens: usize,
}

impl Blank<'_> {
    /// Returns the indentation of the definition that the blank opens, if it opens one.
    fn depth(&self) -> Option<usize> {
        self.is_definition.then(|| indentation(&self.opening).len())
    }

    /// Builds the request. The code so far is prefilled as the start of the reply if the model supports that. Otherwise
    /// the prompt asks the model to finish the code.
    fn chat_request(&self, can_prefill: bool, seed: u32) -> ChatRequest {
        let begun = format!("{FENCE}{}\n{}{}", self.language, self.context, self.opening);
        let request = if can_prefill {
            ChatRequest {
                prefill: begun,
                stop: if self.is_prose { Vec::new() } else { vec![FENCE.to_owned()] },
                infill: self.infill(),
                ..side_request(vec![Message::new(Role::User, &self.task)], self.max_tokens)
            }
        } else {
            let prompt = format!(include_str!("../../prompts/finish.txt"), task = self.task, code = begun);
            let max_tokens = self.max_tokens + PREAMBLE_TOKENS + self.context.len() / BYTES_PER_TOKEN;
            side_request(vec![Message::new(Role::User, prompt.trim_end())], max_tokens)
        };
        ChatRequest { temperature: TEMPERATURE, seed, ..request }
    }

    /// Presents the blank as a gap in its file, with the task as a comment above it.
    fn infill(&self) -> Option<Infill> {
        let suffix = self.below?.to_owned();
        let start_of_comment = format!("{}{}", indentation(&self.opening), self.comment_marker());
        let task: String = self.task.lines().map(|line| format!("{start_of_comment} {line}\n")).collect();
        Some(Infill { prefix: format!("{}{task}{}", self.context, self.opening), suffix })
    }

    fn comment_marker(&self) -> &'static str {
        if self.language == "python" { "#" } else { "//" }
    }

    /// The comment markers to ban while sampling a definition, unless its opening or the task contains one. A small
    /// model can spend as long on comments as on the code.
    fn banned_tokens(&self) -> Vec<String> {
        let marker = self.comment_marker();
        let allows_comments = !self.is_definition || self.opening.contains(marker) || self.task.contains(marker);
        if allows_comments { Vec::new() } else { vec![marker.to_owned(), format!(" {marker}")] }
    }

    /// Joins the opening to what the model wrote after it.
    fn completed_by(&self, continuation: &str) -> String {
        let text = format!("{}{continuation}", self.opening);
        if self.is_prose { document_in(&format!("{FENCE}\n{text}")).to_owned() } else { text.trim_end().to_owned() }
    }

    /// Returns the filled blank from a reply that was not prefilled, or `None` if the reply lacks it or was cut off inside it.
    fn read_reply(&self, reply: &Reply) -> Option<String> {
        let written = self.find_in(&reply.text)?;
        let start = if written.starts_with(self.opening.as_str()) { self.opening.len() } else { 0 };
        let body = format!("{}\n", &written[start..]);
        match self.depth().and_then(|depth| block_end(&body, depth)) {
            Some(end) => Some(written[..(start + end).min(written.len())].trim_end().to_owned()),
            None => (reply.finish == Finish::Stop).then_some(written),
        }
    }

    /// Returns the code of `reply` from the line that opens the blank, since the reply may repeat the context.
    fn find_in(&self, reply: &str) -> Option<String> {
        let code = if self.is_prose { document_in(reply) } else { code_in(reply) };
        if !self.is_definition {
            return Some(code.to_owned());
        }
        let opening_line = self.opening.lines().next().unwrap_or_default().trim();
        let is_in_context = |line: &str| self.context.lines().any(|old| old.trim() == line);
        let opens_blank = |line: &str| line.starts_with(opening_line) && !is_in_context(line);
        let lines: Vec<_> = code.lines().skip_while(|line| !opens_blank(line.trim())).collect();
        if lines.is_empty() {
            return None;
        }
        Some(indented(&lines.join("\n"), indentation(&self.opening)))
    }
}

impl Guide<'_, '_> {
    /// Sends `request` and waits for the whole reply, without showing it to the user.
    pub(super) fn ask_model(&mut self, request: &ChatRequest) -> GuideResult<Reply> {
        Ok(self.resources.model.chat(request, self.resources.cancel, &mut |_| {})?)
    }

    /// Returns the first line of the model's likeliest reply.
    pub(super) fn short_reply(&mut self, messages: Vec<Message>, max_tokens: usize) -> GuideResult<String> {
        let reply = self.ask_model(&side_request(messages, max_tokens))?;
        Ok(reply.text.trim().lines().next().unwrap_or_default().to_owned())
    }

    /// Returns completions of `blank`, each including the blank's opening. A model that can sample in parallel gives up
    /// to `count`, and any other gives at most one.
    pub(super) fn fill_blank(&mut self, blank: &Blank, count: usize, round: u32) -> GuideResult<Vec<Sample>> {
        let can_prefill = self.resources.model.info().can_prefill;
        let mut request = blank.chat_request(can_prefill, round);
        // The first round always runs to its end.
        let time = (round > 0).then(|| self.resources.time.saturating_sub(self.started.elapsed()));

        if can_prefill {
            let sampling = Sampling { request, count, depth: blank.depth(), time, banned: blank.banned_tokens() };
            let mut samples = self.resources.model.sample(&sampling, self.resources.cancel)?;
            for sample in &mut samples {
                sample.text = blank.completed_by(&sample.text);
            }
            return Ok(samples);
        }

        if round == 0 {
            request.temperature = 0.0;
        }
        let reply = self.ask_model(&request)?;
        Ok(match blank.read_reply(&reply) {
            Some(text) => vec![Sample { text, logprob: 0.0 }],
            None => Vec::new(),
        })
    }
}

/// Returns the distinct texts of `samples`, best first. A text is scored by its log probability, its `bonus` in nats,
/// and the number of samples that agree with it.
pub fn rank_samples(samples: Vec<Sample>, bonus: impl Fn(&str) -> f32) -> Vec<String> {
    let mut ranked: Vec<(f32, String)> = Vec::new();
    for Sample { text, logprob } in samples {
        let code = bare_code(&text);
        match ranked.iter_mut().find(|(_, known)| bare_code(known) == code) {
            Some((merit, _)) => *merit += AGREEMENT_BONUS,
            None => ranked.push((logprob * LOGPROB_WEIGHT + bonus(&text), text)),
        }
    }
    ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    ranked.into_iter().map(|(_, text)| text).collect()
}

/// Strips the comments and the white space, in which two samples may differ and still agree.
fn bare_code(text: &str) -> String {
    without_comments(text).split_whitespace().collect()
}
