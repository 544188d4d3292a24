//! Turns messages into tokens with the model's own chat template.
//!
//! Invariant: only the template yields control tokens. The same characters in a message stay
//! text, so a file cannot forge a turn.

use aho_corasick::{AhoCorasick, MatchKind};
use kinglet_model::{ChatRequest, Message, ModelError, Thinking};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, Value};
use serde_json::json;

/// A Unicode noncharacter, put inside a control token's text to carry it through the template.
const SHIELD: char = '\u{FDD0}';
/// Another, which marks a place in what the template makes.
const END: char = '\u{FDD1}';
/// For base models, which have no template of their own.
const PLAIN_TEMPLATE: &str =
    "{% for message in messages %}{{ message.role }}: {{ message.content }}\n\n{% endfor %}assistant: ";

pub struct Prompter<'model> {
    pub model: &'model LlamaModel,
    template: String,
    control_tokens: Vec<LlamaToken>,
    control_texts: AhoCorasick,
}

impl<'model> Prompter<'model> {
    pub fn new(model: &'model LlamaModel) -> Result<Self, ModelError> {
        let vocab = model.vocab();
        let (control_tokens, texts): (Vec<_>, Vec<_>) = vocab
            .tokens()
            .filter(|&token| vocab.is_control(token))
            .filter_map(|token| Some((token, vocab.text(token)?.to_str().ok()?.to_owned())))
            .filter(|(_, text)| text.chars().count() > 1)
            .unzip();
        let control_texts =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(texts).map_err(ModelError::crashed)?;
        let template = model.chat_template(None).ok().and_then(|template| template.to_string().ok());
        let template = template.unwrap_or_else(|| PLAIN_TEMPLATE.to_owned());
        Ok(Self { model, template, control_tokens, control_texts })
    }

    pub fn request(&self, request: &ChatRequest) -> Result<Vec<LlamaToken>, ModelError> {
        let vocab = self.model.vocab();
        let marks = [vocab.fim_pre(), vocab.fim_suf(), vocab.fim_mid()];
        if let Some(suffix) = request.suffix.as_ref().filter(|_| marks.iter().all(|mark| mark.0 >= 0)) {
            // The prefill's first line opens a fence, for a model that answers in prose.
            let prefix = request
                .prefill
                .strip_prefix("```")
                .and_then(|rest| rest.split_once('\n'))
                .map_or(&request.prefill[..], |it| it.1);
            let start = Vec::from_iter(vocab.should_add_bos().then(|| vocab.bos()));
            return Ok([start, vec![marks[0]], self.plain(prefix), vec![marks[1]], self.plain(suffix), vec![marks[2]]]
                .concat());
        }
        self.prompt(&request.messages, &request.prefill, matches!(request.thinking, Thinking::Budget(_)))
    }

    /// The conversation, the opening of the assistant's turn, and `prefill`.
    pub fn prompt(&self, messages: &[Message], prefill: &str, thinks: bool) -> Result<Vec<LlamaToken>, ModelError> {
        self.tokens(&self.rendered(messages, thinks)?, prefill)
    }

    /// The conversation up to the last character of its last message.
    pub fn unfinished(&self, messages: &[Message]) -> Result<Vec<LlamaToken>, ModelError> {
        let mut messages = messages.to_vec();
        messages.last_mut().into_iter().for_each(|last| last.content.push(END));
        let rendered = self.rendered(&messages, false)?;
        self.tokens(rendered.rsplit_once(END).map_or(&rendered[..], |(start, _)| start), "")
    }

    fn rendered(&self, messages: &[Message], thinks: bool) -> Result<String, ModelError> {
        let vocab = self.model.vocab();
        let shielded: Vec<_> = messages.iter().map(|m| Message::new(m.role, self.shield(&m.content))).collect();
        render(&self.template, &shielded, &self.name(vocab.bos()), &self.name(vocab.eos()), thinks).map_err(|error| {
            let what = format!("the model's chat template failed ({error})");
            ModelError::unsupported(what, "choose another model with --model")
        })
    }

    fn tokens(&self, rendered: &str, prefill: &str) -> Result<Vec<LlamaToken>, ModelError> {
        let vocab = self.model.vocab();
        let mut tokens = Vec::new();
        let mut rest = 0;
        for found in self.control_texts.find_iter(rendered) {
            tokens.extend(self.plain(&rendered[rest..found.start()].replace(SHIELD, "")));
            tokens.push(self.control_tokens[found.pattern().as_usize()]);
            rest = found.end();
        }
        tokens.extend(self.plain(&(rendered[rest..].replace(SHIELD, "") + prefill)));
        if vocab.should_add_bos() && tokens.first() != Some(&vocab.bos()) {
            tokens.insert(0, vocab.bos());
        }
        if tokens.is_empty() {
            return Err(ModelError::unsupported("the prompt is empty", "send a message"));
        }
        Ok(tokens)
    }

    pub fn plain(&self, text: &str) -> Vec<LlamaToken> {
        self.model.vocab().tokenize(text.as_bytes(), false, false)
    }

    /// A token's bytes; none for a control token.
    pub fn piece(&self, token: LlamaToken) -> Vec<u8> {
        self.model.vocab().token_to_piece(token, false, None)
    }

    pub fn ends_reply(&self, token: LlamaToken) -> bool {
        self.model.vocab().is_eog(token)
    }

    fn name(&self, token: LlamaToken) -> String {
        let vocab = self.model.vocab();
        let known = (0..vocab.n_tokens()).contains(&token.0);
        let text = known.then(|| vocab.text(token)).flatten();
        text.map(|text| text.to_string_lossy().into_owned()).unwrap_or_default()
    }

    fn shield(&self, text: &str) -> String {
        let mut shielded = String::new();
        let mut rest = text;
        while let Some(found) = self.control_texts.find(rest) {
            let (before, after) = rest.split_at(rest.ceil_char_boundary(found.start() + 1));
            shielded.push_str(before);
            shielded.push(SHIELD);
            rest = after;
        }
        shielded + rest
    }
}

/// Renders as Hugging Face's `transformers` does, which is what templates are written for.
fn render(
    template: &str,
    messages: &[Message],
    bos: &str,
    eos: &str,
    thinks: bool,
) -> Result<String, minijinja::Error> {
    let mut jinja = Environment::new();
    jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.add_function("raise_exception", |message: String| -> Result<String, _> {
        Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    let context = json!({
        "messages": messages,
        "add_generation_prompt": true,
        "enable_thinking": thinks,
        "bos_token": bos,
        "eos_token": eos,
    });
    jinja.render_str(template, Value::from(Serde(context)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_model::Role;

    #[test]
    fn templates_get_python_methods_whitespace_control_and_the_thinking_switch() {
        let template = "{{ bos_token }}\n{% for m in messages %}\n  {% if m.content.startswith('hi') %}\n\
            [{{ m.role }}]{{ m.content.strip() }}{{ eos_token }}\n  {% endif %}\n{% endfor %}\n\
            {% if enable_thinking is defined and enable_thinking is false %}<think></think>{% endif %}";
        let rendered = render(template, &[Message::new(Role::User, "hi <b> ")], "<s>", "</s>", false);
        assert_eq!(rendered.unwrap(), "<s>\n[user]hi <b></s>\n<think></think>");
    }

    #[test]
    fn a_template_may_refuse_a_conversation() {
        let error = render("{{ raise_exception('roles must alternate') }}", &[], "", "", false).unwrap_err();
        assert!(error.to_string().contains("roles must alternate"));
    }
}
