//! Translates between text and one model's tokens.
//!
//! Invariant: only markup yields control tokens. The same characters in escaped text stay text.

use aho_corasick::{AhoCorasick, MatchKind};
use kinglet_model::ModelError;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;
use std::cell::OnceCell;

/// This Unicode noncharacter is put inside a control token's text in a message, to carry it through the template as
/// plain text.
const ESCAPE: char = '\u{FDD0}';

/// The tokens of one model.
pub struct Vocabulary<'model> {
    pub model: &'model LlamaModel,
    control_tokens: Vec<LlamaToken>,
    /// Finds the texts of the control tokens. A pattern's number is its token's index in `control_tokens`.
    control_texts: AhoCorasick,
    /// The bytes of every token, by its number, once they have been needed.
    all_bytes: OnceCell<Vec<Vec<u8>>>,
}

impl<'model> Vocabulary<'model> {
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
        Ok(Self { model, control_tokens, control_texts, all_bytes: OnceCell::new() })
    }

    /// Tokenises `text` as plain text, which never yields a control token.
    pub fn text_tokens(&self, text: &str) -> Vec<LlamaToken> {
        self.model.vocab().tokenize(text.as_bytes(), false, false)
    }

    /// Tokenises what a template made, in which the texts of control tokens count as such unless they are escaped.
    pub fn markup_tokens(&self, markup: &str) -> Vec<LlamaToken> {
        let (mut tokens, last_text) = self.split_markup(markup);
        tokens.extend(self.text_tokens(&last_text));
        tokens
    }

    /// Returns the tokens of `markup` up to its last control token, and the plain text after that.
    pub fn split_markup(&self, markup: &str) -> (Vec<LlamaToken>, String) {
        let mut tokens = Vec::new();
        let mut text_start = 0;
        for control in self.control_texts.find_iter(markup) {
            tokens.extend(self.text_tokens(&unescape(&markup[text_start..control.start()])));
            tokens.push(self.control_tokens[control.pattern().as_usize()]);
            text_start = control.end();
        }
        (tokens, unescape(&markup[text_start..]))
    }

    /// Puts [`ESCAPE`] after the first character of each control token's text in `text`.
    pub fn escape(&self, text: &str) -> String {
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

    /// Returns the bytes that a token stands for. A control token has none.
    pub fn bytes(&self, token: LlamaToken) -> Vec<u8> {
        self.model.vocab().token_to_piece(token, false, None)
    }

    /// Returns the bytes of every token, in the order of their numbers.
    pub fn all_bytes(&self) -> &[Vec<u8>] {
        self.all_bytes.get_or_init(|| self.model.vocab().tokens().map(|token| self.bytes(token)).collect())
    }

    /// Returns a token as markup, in which a control token is its name, such as `<s>`. It is empty if the model lacks
    /// the token.
    pub fn markup(&self, token: LlamaToken) -> Vec<u8> {
        if self.has(token) { self.model.vocab().token_to_piece(token, true, None) } else { Vec::new() }
    }

    /// Returns whether the model has this token. llama.cpp gives a negative number for a special one that it lacks.
    pub fn has(&self, token: LlamaToken) -> bool {
        (0..self.model.n_vocab()).contains(&token.0)
    }

    pub fn ends_reply(&self, token: LlamaToken) -> bool {
        self.model.vocab().is_eog(token)
    }
}

fn unescape(text: &str) -> String {
    text.replace(ESCAPE, "")
}

/// Calls `check` with the real vocabulary of one of the tiny models that `scripts/install-tools` makes.
#[cfg(test)]
pub fn with_vocabulary(name: &str, check: impl FnOnce(&Vocabulary)) {
    use llama_cpp_2::llama_backend::LlamaBackend;
    use llama_cpp_2::model::params::LlamaModelParams;
    use std::sync::LazyLock;

    static BACKEND: LazyLock<LlamaBackend> = LazyLock::new(|| {
        let mut backend = LlamaBackend::init().unwrap();
        backend.void_logs();
        backend
    });
    let file = format!("{}/../../target/test-tools/tiny-models/{name}.gguf", env!("CARGO_MANIFEST_DIR"));
    let model = LlamaModel::load_from_file(&BACKEND, file, &LlamaModelParams::default().with_vocab_only(true)).unwrap();
    check(&Vocabulary::new(&model).unwrap());
}
