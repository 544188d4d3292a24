//! Turns a request into the tokens that the model reads.
//!
//! Invariant: only the chat template yields control tokens, so a file, a tool or a tool's result cannot forge a turn.

use kinglet_model::families::{FAMILIES, ThoughtSyntax};
use kinglet_model::{ChatRequest, Infill, Message, ModelError, Thinking, ToolCall, ToolDeclaration};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;

use super::chat_format::ChatFormat;
use super::errors::needs_another_model;
use super::healing::{Tail, heal};
use super::vocabulary::Vocabulary;

/// This Unicode noncharacter marks where the last message ends in what the template makes.
const END_MARKER: char = '\u{FDD1}';
/// The template for base models, which have none of their own.
const PLAIN_TEMPLATE: &str =
    "{% for message in messages %}{{ message.role }}: {{ message.content }}\n\n{% endfor %}assistant:\n\n";

/// What the model reads for one request, and how its reply has to begin.
pub struct Prompt {
    pub tokens: Vec<LlamaToken>,
    /// The end of the prefill, which is not in `tokens`.
    pub tail: Tail,
    /// The thought in which `tokens` end, if the model is to think.
    pub thought: Option<OpenThought>,
}

/// A thought that a prompt has begun.
pub struct OpenThought {
    pub syntax: &'static ThoughtSyntax,
    /// It is broken off after this many tokens.
    pub budget: usize,
}

/// Builds the prompts for one model.
pub struct Prompter<'model> {
    pub vocabulary: Vocabulary<'model>,
    pub format: ChatFormat,
    can_infill: bool,
}

impl<'model> Prompter<'model> {
    pub fn new(model: &'model LlamaModel) -> Result<Self, ModelError> {
        let vocabulary = Vocabulary::new(model)?;
        let vocab = model.vocab();
        let own_template = model.chat_template(None).ok().and_then(|template| template.to_string().ok());
        let name_of = |token| String::from_utf8_lossy(&vocabulary.markup(token)).into_owned();
        let template = own_template.as_deref().unwrap_or(PLAIN_TEMPLATE);
        let format =
            ChatFormat::new(template, &name_of(vocab.bos()), &name_of(vocab.eos())).map_err(broken_template)?;

        let model_name = model.meta_val_str("general.name").unwrap_or_default();
        let is_trained = own_template.is_none() || FAMILIES.is_trained_to_infill(&model_name);
        let has_tokens =
            [vocab.fim_pre(), vocab.fim_suf(), vocab.fim_mid()].into_iter().all(|token| vocabulary.has(token));
        Ok(Self { vocabulary, format, can_infill: is_trained && has_tokens })
    }

    /// Returns a request's prompt. It asks to fill in the middle if the request has a gap and the model can do that.
    pub fn prompt(&self, request: &ChatRequest) -> Result<Prompt, ModelError> {
        if let Some(infill) = request.infill.as_ref().filter(|_| self.can_infill) {
            return self.infill_prompt(infill);
        }
        let thought = self.thought_for(request);
        let markup = self.render(&request.messages, &request.tools, thought.is_some())?;
        let (mut tokens, last_text) = self.vocabulary.split_markup(&markup);
        // A schema's grammar has to follow the prefill from its first token to its last, so that one is not healed.
        let (last_tokens, tail) = match request.schema {
            Some(_) => (self.vocabulary.text_tokens(&(last_text + &request.prefill)), Tail::default()),
            None => heal(&self.vocabulary, &last_text, &request.prefill),
        };
        tokens.extend(last_tokens);
        Ok(Prompt { tokens: self.with_beginning(tokens)?, tail, thought })
    }

    /// Returns the tokens of the conversation and of `reply`, as if the model had written that without thinking.
    pub fn tokens_with_reply(&self, messages: &[Message], reply: &str) -> Result<Vec<LlamaToken>, ModelError> {
        let markup = self.render(messages, &[], false)? + &self.vocabulary.escape(reply);
        self.with_beginning(self.vocabulary.markup_tokens(&markup))
    }

    /// Returns the tokens of the conversation up to the last character of its last message.
    pub fn unfinished_tokens(
        &self,
        messages: &[Message],
        tools: &[ToolDeclaration],
    ) -> Result<Vec<LlamaToken>, ModelError> {
        let mut messages = messages.to_vec();
        if let Some(last) = messages.last_mut() {
            last.content.push(END_MARKER);
        }
        let markup = self.render(&messages, tools, false)?;
        let end = markup.rfind(END_MARKER).unwrap_or(markup.len());
        self.with_beginning(self.vocabulary.markup_tokens(&markup[..end]))
    }

    /// A thought comes first in a reply, so one that is prefilled has none.
    fn thought_for(&self, request: &ChatRequest) -> Option<OpenThought> {
        let Thinking::Budget(budget) = request.thinking else { return None };
        let syntax = self.format.thoughts.filter(|_| request.prefill.is_empty())?;
        Some(OpenThought { syntax, budget: budget as usize })
    }

    fn infill_prompt(&self, infill: &Infill) -> Result<Prompt, ModelError> {
        let vocab = self.vocabulary.model.vocab();
        let (prefix, tail) = heal(&self.vocabulary, "", &infill.prefix);
        let mut tokens = vec![vocab.fim_pre()];
        tokens.extend(prefix);
        tokens.push(vocab.fim_suf());
        tokens.extend(self.vocabulary.text_tokens(&infill.suffix));
        tokens.push(vocab.fim_mid());
        Ok(Prompt { tokens: self.with_beginning(tokens)?, tail, thought: None })
    }

    /// Applies the chat template, with the control tokens' texts in the messages and the tools escaped.
    fn render(&self, messages: &[Message], tools: &[ToolDeclaration], is_thinking: bool) -> Result<String, ModelError> {
        let messages: Vec<_> = messages.iter().map(|message| self.escape_message(message)).collect();
        let tools: Vec<_> = tools.iter().map(|tool| self.escape_tool(tool)).collect();
        self.format.render(&messages, &tools, is_thinking).map_err(broken_template)
    }

    fn escape_message(&self, message: &Message) -> Message {
        let escape_call = |call: &ToolCall| ToolCall {
            id: call.id.clone(),
            name: self.vocabulary.escape(&call.name),
            arguments: self.escape_json(&serde_json::from_str(&call.arguments).unwrap_or_default()).to_string(),
        };
        let calls = message.calls.iter().map(escape_call).collect();
        Message { calls, ..Message::new(message.role, self.vocabulary.escape(&message.content)) }
    }

    fn escape_tool(&self, tool: &ToolDeclaration) -> ToolDeclaration {
        ToolDeclaration {
            name: self.vocabulary.escape(&tool.name),
            description: self.vocabulary.escape(&tool.description),
            parameters: self.escape_json(&tool.parameters),
        }
    }

    /// Escapes the keys and the strings, which are the only places in JSON that a control token's text can be in.
    fn escape_json(&self, value: &serde_json::Value) -> serde_json::Value {
        serde_json::from_str(&self.vocabulary.escape(&value.to_string())).unwrap_or_default()
    }

    /// Puts the token that begins a sequence first, if the model wants it and the template has not written it.
    fn with_beginning(&self, mut tokens: Vec<LlamaToken>) -> Result<Vec<LlamaToken>, ModelError> {
        let vocab = self.vocabulary.model.vocab();
        if vocab.should_add_bos() && tokens.first() != Some(&vocab.bos()) {
            tokens.insert(0, vocab.bos());
        }
        if tokens.is_empty() {
            return Err(ModelError::unsupported("the prompt is empty", "send a message"));
        }
        Ok(tokens)
    }
}

fn broken_template(error: minijinja::Error) -> ModelError {
    needs_another_model(format!("the model's chat template failed ({error})"))
}
