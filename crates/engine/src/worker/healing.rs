//! Token healing: keeps a prompt from ending inside a token.
//!
//! Qwen and Llama 3 have one token for `):` and the line break after it, and SmolLM2 has one for a line break and the
//! indentation after it. A prefill that stops in between shows the model something that it never saw in training. So
//! the punctuation and white space at the end are left out of the prompt, and the model is held to writing them itself.
//! The end of a word is the end of a token in any vocabulary.

use llama_cpp_2::token::LlamaToken;

use super::vocabulary::Vocabulary;

/// At most this many tokens are left out, since each costs a step to write again.
const MAX_TAIL_TOKENS: usize = 8;

/// The end of a prefill, which the model has still to write.
#[derive(Debug, Clone, Default)]
pub struct Tail {
    bytes: Vec<u8>,
    /// The offsets inside `bytes` at which a token may end. If it could end anywhere, a model that wanted `) ->` would
    /// spell `):` with two tokens.
    breaks: Vec<usize>,
    /// Counts the bytes that have been written.
    written: usize,
}

/// Tokenises `before` and `prefill` as one text, and takes the tokens that later text could change off its end.
pub fn heal(vocabulary: &Vocabulary, before: &str, prefill: &str) -> (Vec<LlamaToken>, Tail) {
    let text = format!("{before}{prefill}");
    let mut tokens = vocabulary.text_tokens(&text);
    let unsettled_length = prefill.len() - prefill.trim_end_matches(|last: char| !last.is_alphanumeric()).len();
    let ends_of_tail = |tokens: &[LlamaToken]| token_ends(vocabulary, tokens.iter().rev().take(MAX_TAIL_TOKENS));
    let tail_lengths: Vec<_> = ends_of_tail(&tokens).into_iter().filter(|&end| end <= unsettled_length).collect();
    let Some(&tail_length) = tail_lengths.last() else { return (tokens, Tail::default()) };

    let tail_tokens = tokens.split_off(tokens.len() - tail_lengths.len());
    let mut breaks = token_ends(vocabulary, &tail_tokens);
    if let Some(at_line_end) = vocabulary.text_tokens(&format!("{text}\n")).strip_prefix(&tokens[..]) {
        breaks.extend(token_ends(vocabulary, at_line_end));
    }
    let bytes = text.as_bytes()[text.len() - tail_length..].to_vec();
    (tokens, Tail { bytes, breaks, written: 0 })
}

/// Returns how many bytes the first token has, the first two, and so on.
fn token_ends<'t>(vocabulary: &Vocabulary, tokens: impl IntoIterator<Item = &'t LlamaToken>) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut end = 0;
    for &token in tokens {
        end += vocabulary.bytes(token).len();
        ends.push(end);
    }
    ends
}

impl Tail {
    /// Returns whether the model is free to go on as it likes.
    pub fn is_written(&self) -> bool {
        self.written == self.bytes.len()
    }

    /// Rules out, in `logits`, the tokens that do not go on with the tail.
    pub fn restrict(&self, vocabulary: &Vocabulary, logits: &mut [f32]) {
        if self.is_written() {
            return;
        }
        for (logit, token_bytes) in logits.iter_mut().zip(vocabulary.all_bytes()) {
            if !self.allows(token_bytes) {
                *logit = f32::NEG_INFINITY;
            }
        }
    }

    fn allows(&self, token_bytes: &[u8]) -> bool {
        let rest = &self.bytes[self.written..];
        let is_part = || !token_bytes.is_empty() && rest.starts_with(token_bytes);
        token_bytes.starts_with(rest) || (is_part() && self.breaks.contains(&(self.written + token_bytes.len())))
    }

    /// Takes the bytes of the token that the model has chosen, and returns those that go beyond the prefill.
    pub fn advance(&mut self, mut token_bytes: Vec<u8>) -> Vec<u8> {
        let covered = token_bytes.len().min(self.bytes.len() - self.written);
        self.written += covered;
        token_bytes.split_off(covered)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::worker::vocabulary::with_vocabulary;

    const CODE: [&str; 3] = [
        include_str!("../../../../examples/lending/lending/loans.py"),
        include_str!("stream.rs"),
        "function f(a) {\n\tif (!g(a[0]())) {\n\t\treturn `é${a}`;\n\t}\n}\n\n\nconst _x = {'k': [1, 20]};\n",
    ];

    /// Cuts `code` wherever that is not inside a word, and checks each part as a prefill for the rest.
    fn check_every_cut(vocabulary: &Vocabulary, code: &str, name: &str) {
        let whole = vocabulary.text_tokens(code);
        let is_in_word =
            |cut: usize| code[..cut].ends_with(char::is_alphanumeric) && code[cut..].starts_with(char::is_alphanumeric);
        // SentencePiece puts a space before the very first token, which is no part of the prefill.
        let from_first_word = code.char_indices().skip_while(|(_, character)| !character.is_alphanumeric());
        for (cut, next) in from_first_word.skip(1).filter(|&(cut, _)| !is_in_word(cut)) {
            let case = format!("{name}: {:?}", &code[code.floor_char_boundary(cut.saturating_sub(30))..cut]);
            let (tokens, mut tail) = heal(vocabulary, "", &code[..cut]);
            assert!(whole.starts_with(&tokens), "{case} ends inside a token");

            let is_line_end = next == '\n' && !code[cut + 1..].starts_with('\n');
            let mut reply = Vec::new();
            for &token in &whole[tokens.len()..] {
                let token_bytes = vocabulary.bytes(token);
                assert!(!is_line_end || tail.allows(&token_bytes), "{case} cannot be finished as it is written");
                reply.extend(tail.advance(token_bytes));
                if tail.is_written() {
                    break;
                }
            }
            assert!(code.as_bytes()[cut..].starts_with(&reply), "{case}");
        }
    }

    #[test]
    fn no_prefill_ends_inside_a_token_of_a_real_vocabulary() {
        for name in ["qwen2", "smollm3", "granite", "llama"] {
            with_vocabulary(name, |vocabulary| {
                for code in CODE {
                    check_every_cut(vocabulary, code, name);
                }
            });
        }
    }

    #[test]
    fn a_token_must_finish_the_tail_or_stop_at_a_break() {
        let tail = Tail { bytes: b"()):".to_vec(), breaks: vec![2, 4], written: 0 };
        for (token, expected) in [("()", true), ("()):\n", true), ("(", false), ("();", false), ("", false)] {
            assert_eq!(tail.allows(token.as_bytes()), expected, "{token:?}");
        }
    }
}
