//! Turns messages into tokens with the model's own chat template.
//!
//! Invariant: only the template yields control tokens. The same characters in a message stay text, so a file cannot
//! forge a turn.

use aho_corasick::{AhoCorasick, MatchKind};
use kinglet_model::{ChatRequest, Message, ModelError, Thinking};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;

use super::errors::needs_another_model;
use super::template::Template;

/// This Unicode noncharacter is put inside a control token's text in a message, to carry it through the template as
/// plain text.
const ESCAPE: char = '\u{FDD0}';
/// This Unicode noncharacter marks where the last message ends in what the template makes.
const END_MARKER: char = '\u{FDD1}';
/// The template for base models, which have none of their own.
const PLAIN_TEMPLATE: &str =
    "{% for message in messages %}{{ message.role }}: {{ message.content }}\n\n{% endfor %}assistant: ";

/// Translates between text and one model's tokens.
pub struct Prompter<'model> {
    pub model: &'model LlamaModel,
    template: String,
    control_tokens: Vec<LlamaToken>,
    /// Finds the texts of the control tokens. A pattern's number is its token's index in `control_tokens`.
    control_texts: AhoCorasick,
}

impl<'model> Prompter<'model> {
    pub fn new(model: &'model LlamaModel) -> Result<Self, ModelError> {
        let vocab = model.vocab();
        let (control_tokens, texts): (Vec<_>, Vec<_>) = vocab
            .tokens()
            .filter(|&token| vocab.is_control(token))
            .filter_map(|token| Some((token, vocab.text(token)?.to_str().ok()?.to_owned())))
            // A single character has no inside in which to escape it.
            .filter(|(_, text)| text.chars().count() > 1)
            .unzip();
        let control_texts =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(texts).map_err(ModelError::crashed)?;
        let own_template = model.chat_template(None).ok().and_then(|template| template.to_string().ok());
        let template = own_template.unwrap_or_else(|| PLAIN_TEMPLATE.to_owned());
        Ok(Self { model, template, control_tokens, control_texts })
    }

    /// Returns a request's prompt. It asks to fill in the middle if the request has a suffix and the model can do that.
    pub fn request_tokens(&self, request: &ChatRequest) -> Result<Vec<LlamaToken>, ModelError> {
        if let Some(infill) = &request.infill
            && self.can_fill_in_the_middle()
        {
            return Ok(self.fill_in_the_middle_tokens(&infill.prefix, &infill.suffix));
        }
        let enable_thinking = matches!(request.thinking, Thinking::Budget(_));
        self.chat_tokens(&request.messages, &request.prefill, enable_thinking)
    }

    /// Returns the tokens of the conversation, the opening of the assistant's turn, and `prefill`.
    pub fn chat_tokens(
        &self,
        messages: &[Message],
        prefill: &str,
        enable_thinking: bool,
    ) -> Result<Vec<LlamaToken>, ModelError> {
        let rendered = self.render(messages, enable_thinking)?;
        self.tokenise_rendered(&rendered, prefill)
    }

    /// Returns the tokens of the conversation up to the last character of its last message.
    pub fn unfinished_tokens(&self, messages: &[Message]) -> Result<Vec<LlamaToken>, ModelError> {
        let mut messages = messages.to_vec();
        if let Some(last) = messages.last_mut() {
            last.content.push(END_MARKER);
        }
        let rendered = self.render(&messages, false)?;
        let end = rendered.rfind(END_MARKER).unwrap_or(rendered.len());
        self.tokenise_rendered(&rendered[..end], "")
    }

    /// Tokenises `text` as plain text, which never yields a control token.
    pub fn text_tokens(&self, text: &str) -> Vec<LlamaToken> {
        self.model.vocab().tokenize(text.as_bytes(), false, false)
    }

    /// Returns the bytes that a token stands for. A control token has none.
    pub fn token_bytes(&self, token: LlamaToken) -> Vec<u8> {
        self.model.vocab().token_to_piece(token, false, None)
    }

    pub fn ends_reply(&self, token: LlamaToken) -> bool {
        self.model.vocab().is_eog(token)
    }

    fn can_fill_in_the_middle(&self) -> bool {
        let vocab = self.model.vocab();
        // llama.cpp gives a negative id for a token that the model lacks.
        [vocab.fim_pre(), vocab.fim_suf(), vocab.fim_mid()].iter().all(|token| token.0 >= 0)
    }

    fn fill_in_the_middle_tokens(&self, prefix: &str, suffix: &str) -> Vec<LlamaToken> {
        let vocab = self.model.vocab();
        let mut tokens = Vec::new();
        if vocab.should_add_bos() {
            tokens.push(vocab.bos());
        }
        tokens.push(vocab.fim_pre());
        tokens.extend(self.text_tokens(prefix));
        tokens.push(vocab.fim_suf());
        tokens.extend(self.text_tokens(suffix));
        tokens.push(vocab.fim_mid());
        tokens
    }

    /// Applies the chat template to `messages`, with the control tokens' texts in them escaped.
    fn render(&self, messages: &[Message], enable_thinking: bool) -> Result<String, ModelError> {
        let escaped: Vec<_> =
            messages.iter().map(|message| Message::new(message.role, self.escape(&message.content))).collect();
        let vocab = self.model.vocab();
        let bos = self.token_name(vocab.bos());
        let eos = self.token_name(vocab.eos());
        let variables = serde_json::json!({
            "messages": escaped,
            "add_generation_prompt": true,
            "enable_thinking": enable_thinking,
            "bos_token": bos,
            "eos_token": eos,
        });
        Template::new(&self.template)
            .and_then(|template| template.render(&variables))
            .map_err(|error| needs_another_model(format!("the model's chat template failed ({error})")))
    }

    /// Tokenises what the template made, in which control tokens count as such, and then `prefill` as plain text.
    fn tokenise_rendered(&self, rendered: &str, prefill: &str) -> Result<Vec<LlamaToken>, ModelError> {
        let mut tokens = Vec::new();
        let mut text_start = 0;
        for control in self.control_texts.find_iter(rendered) {
            tokens.extend(self.text_tokens(&unescape(&rendered[text_start..control.start()])));
            tokens.push(self.control_tokens[control.pattern().as_usize()]);
            text_start = control.end();
        }
        let last_text = unescape(&rendered[text_start..]) + prefill;
        tokens.extend(self.text_tokens(&last_text));

        let vocab = self.model.vocab();
        if vocab.should_add_bos() && tokens.first() != Some(&vocab.bos()) {
            tokens.insert(0, vocab.bos());
        }
        if tokens.is_empty() {
            return Err(ModelError::unsupported("the prompt is empty", "send a message"));
        }
        Ok(tokens)
    }

    /// Returns a token's text in the vocabulary, such as `<s>`, or an empty string if the model lacks the token.
    fn token_name(&self, token: LlamaToken) -> String {
        let vocab = self.model.vocab();
        if !(0..vocab.n_tokens()).contains(&token.0) {
            return String::new();
        }
        vocab.text(token).map(|text| text.to_string_lossy().into_owned()).unwrap_or_default()
    }

    /// Puts [`ESCAPE`] after the first character of each control token's text in `text`.
    fn escape(&self, text: &str) -> String {
        let mut escaped = String::new();
        let mut rest = text;
        while let Some(control) = self.control_texts.find(rest) {
            let (before, after) = rest.split_at(rest.ceil_char_boundary(control.start() + 1));
            escaped.push_str(before);
            escaped.push(ESCAPE);
            rest = after;
        }
        escaped + rest
    }
}

fn unescape(text: &str) -> String {
    text.replace(ESCAPE, "")
}
