//! Builds prompts and samples replies, adapting to the model's capabilities, such as prefill and parallel sampling.

use kinglet_base::{Cancel, Finish, indentation};
use kinglet_model::reading::document_in;
use kinglet_model::{ChatRequest, Infill, Lane, Message, Model, Reply, Role, Sampling, block_end};

use crate::error::RequestResult;
use crate::listing::{FENCE, code_in, indented};

/// A model whose reply cannot be prefilled gets this many more tokens, for what it says around the code.
const PREAMBLE_TOKENS: usize = 200;
/// The estimated length of a token, used to allow for a reply that repeats the context.
const BYTES_PER_TOKEN: usize = 3;
const TEMPERATURE: f32 = 0.7;
/// After a round has failed, the next must differ from it.
const LATER_TEMPERATURE: f32 = 1.0;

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
#[derive(Default)]
pub struct Blank {
    /// What the model is asked to write.
    pub task: String,
    /// The name of the language, as it stands after a Markdown code fence.
    pub language: String,
    /// The code above the blank.
    pub context: String,
    /// The first characters of the blank, which the model continues.
    pub opening: String,
    /// The code below the blank, for a model that fills in the middle.
    pub below: Option<String>,
    /// Whether the blank ends with the definition that it opens, rather than with the reply.
    pub is_definition: bool,
    /// Whether it may have code fences of its own, so that the first one does not end it.
    pub is_prose: bool,
    /// The model need write no more after a statement that has one of these.
    pub last_words: Vec<String>,
    /// How many tokens the model may write into it.
    pub max_tokens: usize,
}

impl Blank {
    /// Repeats `request` as a comment right above the blank, where a small model heeds it most.
    pub fn under_comment(mut self, request: &str) -> Self {
        self.context += &self.as_comment(request);
        self
    }

    fn as_comment(&self, text: &str) -> String {
        let start_of_comment = format!("{}{}", indentation(&self.opening), self.comment_marker());
        text.lines().map(|line| format!("{start_of_comment} {line}\n")).collect()
    }

    /// Returns the indentation of the definition that the blank opens, if it opens one.
    fn depth(&self) -> Option<usize> {
        self.is_definition.then(|| indentation(&self.opening).len())
    }

    /// Builds the request. The code so far is prefilled as the start of the reply if the model supports that. Otherwise
    /// the prompt asks the model to finish the code.
    fn chat_request(&self, can_prefill: bool, round: u32) -> ChatRequest {
        let begun = format!("{FENCE}{}\n{}{}", self.language, self.context, self.opening);
        let request = if can_prefill {
            ChatRequest {
                prefill: begun,
                stop: if self.is_prose { Vec::new() } else { vec![FENCE.to_owned()] },
                infill: self.infill(),
                ..side_request(vec![Message::new(Role::User, &self.task)], self.max_tokens)
            }
        } else {
            let prompt = format!(include_str!("../prompts/finish.txt"), task = self.task, code = begun);
            let max_tokens = self.max_tokens + PREAMBLE_TOKENS + self.context.len() / BYTES_PER_TOKEN;
            side_request(vec![Message::new(Role::User, prompt.trim_end())], max_tokens)
        };
        let temperature = if round == 0 { TEMPERATURE } else { LATER_TEMPERATURE };
        ChatRequest { temperature, seed: round, ..request }
    }

    /// Presents the blank as a gap in its file, with the task as a comment above it.
    fn infill(&self) -> Option<Infill> {
        let suffix = self.below.clone()?;
        let task = self.as_comment(&self.task);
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

/// Returns completions of `blank`, each with the blank's opening, likeliest first. A model that can sample in parallel
/// gives up to `count`, and any other at most one. Round 0 has the likeliest completion of all.
pub fn fill_blank(
    model: &mut dyn Model,
    blank: &Blank,
    count: usize,
    round: u32,
    cancel: &Cancel,
) -> RequestResult<Vec<String>> {
    let can_prefill = model.info().can_prefill;
    let mut request = blank.chat_request(can_prefill, round);
    if can_prefill {
        let sampling = Sampling {
            depth: blank.depth(),
            banned: blank.banned_tokens(),
            last_words: blank.last_words.clone(),
            ..Sampling::new(request, count)
        };
        let mut samples = model.sample(&sampling, cancel)?;
        samples.sort_by(|a, b| b.logprob.total_cmp(&a.logprob));
        return Ok(samples.iter().map(|sample| blank.completed_by(&sample.text)).collect());
    }
    if round == 0 {
        request.temperature = 0.0;
    }
    let reply = model.chat(&request, cancel, &mut |_| {})?;
    Ok(blank.read_reply(&reply).into_iter().collect())
}
