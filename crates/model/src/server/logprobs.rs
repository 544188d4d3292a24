//! Reads the log-probabilities that servers give, and finds the place of each token in its text.

use serde_json::Value;

use super::json::LenientJson;
use crate::{Alternative, ScoredToken};

/// Stands for a token's number where the server does not give it.
const UNKNOWN_TOKEN: i32 = -1;

/// A token of a reply, before its place in the text is known. A server may send it ahead of its text.
pub struct WrittenToken {
    bytes: Vec<u8>,
    logprob: f32,
    alternatives: Vec<Alternative>,
}

impl WrittenToken {
    /// Reads an entry in the shape that OpenAI, Ollama and llama-server share.
    pub fn read(entry: &Value) -> Option<Self> {
        let others = entry["top_logprobs"].items().iter().filter(|other| !is_same_token(entry, other));
        let alternatives = others.filter_map(|other| alternative(other["id"].as_i64(), &other["token"], other));
        let bytes = match entry["bytes"].as_array() {
            Some(bytes) => bytes.iter().map(|byte| u8::try_from(byte.as_u64()?).ok()).collect::<Option<_>>()?,
            None => entry["token"].text().into(),
        };
        Some(Self { bytes, logprob: logprob_of(entry)?, alternatives: alternatives.collect() })
    }
}

fn is_same_token(entry: &Value, other: &Value) -> bool {
    let field = if entry["id"].is_number() { "id" } else { "token" };
    entry[field] == other[field]
}

fn logprob_of(entry: &Value) -> Option<f32> {
    Some(entry["logprob"].as_f64()? as f32).filter(|logprob| logprob.is_finite())
}

fn alternative(id: Option<i64>, text: &Value, entry: &Value) -> Option<Alternative> {
    let token = id.and_then(|id| i32::try_from(id).ok()).unwrap_or(UNKNOWN_TOKEN);
    Some(Alternative { token, text: text.as_str()?.to_owned(), logprob: logprob_of(entry)? })
}

/// Places `tokens` in `written`, as far as they spell it. Any that come before it, such as a thought's, are skipped.
pub fn place(tokens: Vec<WrittenToken>, written: &str) -> Vec<ScoredToken> {
    let mut placed = Vec::new();
    let mut start = 0;
    for WrittenToken { bytes, logprob, alternatives } in tokens.into_iter().filter(|token| !token.bytes.is_empty()) {
        let rest = &written.as_bytes()[start..];
        // A stop sequence may have taken the end of the last token.
        let length = bytes.len().min(rest.len());
        if length > 0 && bytes[..length] == rest[..length] {
            placed.push(ScoredToken { span: start..start + length, logprob, alternatives });
            start += length;
        } else if start > 0 {
            break;
        }
    }
    placed
}

/// Given the tokens of a text that begins with `skipped`, returns those of the rest, with their places in that.
pub fn after(skipped: &str, mut tokens: Vec<ScoredToken>) -> Vec<ScoredToken> {
    tokens.retain(|token| token.span.end > skipped.len());
    for token in &mut tokens {
        // Another token could only have stood here if it begins with the same part of what is skipped.
        let overlap = skipped.get(token.span.start..).unwrap_or_default();
        token.alternatives.retain(|other| other.text.starts_with(overlap));
        for other in &mut token.alternatives {
            other.text.drain(..overlap.len());
        }
        token.span = token.span.start.saturating_sub(skipped.len())..token.span.end - skipped.len();
    }
    tokens
}

/// Reads the tokens of `text` from vLLM's `response` to a prompt that ends with `prefill` and `text`.
///
/// Returns `None` if the prompt's last tokens do not spell the text.
pub fn of_prompt(response: &Value, prefill: &str, text: &str) -> Option<Vec<ScoredToken>> {
    // Many chat templates trim a message.
    [text, text.trim_end()].into_iter().find_map(|text| place_from_end(response, prefill, text))
}

fn place_from_end(response: &Value, prefill: &str, text: &str) -> Option<Vec<ScoredToken>> {
    let whole = format!("{prefill}{text}");
    let mut positions = response["prompt_logprobs"].as_array()?.iter().enumerate().rev();
    let mut unplaced = whole.as_str();
    let mut placed = Vec::new();
    while unplaced.len() > prefill.len() {
        let (position, candidates) = positions.next()?;
        let (own, alternatives) = read_candidates(candidates, response["prompt_token_ids"][position].as_i64())?;
        let end = unplaced.len();
        // The reply's first token may begin in the chat template.
        unplaced = unplaced.strip_suffix(&own.text).or(own.text.ends_with(unplaced).then_some(""))?;
        placed.push(ScoredToken { span: unplaced.len()..end, logprob: own.logprob, alternatives });
    }
    placed.reverse();
    Some(after(prefill, placed))
}

/// Returns the prompt's own token at one position, and the others. Without `own_id`, the first is the prompt's.
fn read_candidates(candidates: &Value, own_id: Option<i64>) -> Option<(Alternative, Vec<Alternative>)> {
    let entries = candidates.as_object()?.iter();
    let mut tokens: Vec<Alternative> =
        entries.filter_map(|(id, entry)| alternative(id.parse().ok(), &entry["decoded_token"], entry)).collect();
    let own = tokens.remove(tokens.iter().position(|token| own_id.is_none_or(|id| id == i64::from(token.token)))?);
    tokens.sort_by(|first, second| second.logprob.total_cmp(&first.logprob));
    Some((own, tokens))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// Writes each token as its text, followed by its alternatives.
    fn spelled(tokens: &[ScoredToken], text: &str) -> Vec<String> {
        let spell = |token: &ScoredToken| {
            let others: String = token.alternatives.iter().map(|other| format!("|{}", other.text)).collect();
            format!("{}{others}", &text[token.span.clone()])
        };
        tokens.iter().map(spell).collect()
    }

    #[test]
    fn a_replys_tokens_are_placed_after_the_tail_and_before_the_stop() {
        let entry = |token: &str, others: &[&str]| {
            let top: Vec<_> = others.iter().map(|other| json!({"token": other, "logprob": -2})).collect();
            WrittenToken::read(&json!({"token": token, "logprob": -1, "top_logprobs": top})).unwrap()
        };
        let tokens = vec![
            entry("<think>", &[]),
            entry(")", &[","]),
            entry(":\n", &[":\n", ":\n\n", " ->"]),
            entry("", &[]),
            entry(" a", &[" b"]),
            entry(";`", &[]),
            entry("``", &[]),
        ];
        let placed = after("):", place(tokens, "):\n a;"));
        assert_eq!(spelled(&placed, "\n a;"), ["\n|\n\n", " a| b", ";"]);
    }

    #[test]
    fn a_prompts_tokens_are_placed_from_its_end() {
        let token = |text: &str, logprob: f32| json!({"decoded_token": text, "logprob": logprob});
        let response = json!({
            "prompt_token_ids": [0, 1, 2, 5],
            "prompt_logprobs": [
                null,
                {"1": token("x", -1.0)},
                {"2": token(" -", -9.0), "3": token(" *", -3.0), "4": token(" +", -1.0), "7": token(")", -2.0)},
                {"6": token("z", -1.0), "5": token("y", -2.0)},
            ],
        });
        for (prefill, text, expected) in [
            ("x", " -y", Some([" -| +|)| *", "y|z"])),
            ("x ", "-y\n", Some(["-|+|*", "y|z"])),
            ("x", " +y", None),
            ("", "wx -y", None),
        ] {
            let tokens = of_prompt(&response, prefill, text).map(|tokens| spelled(&tokens, text));
            assert_eq!(tokens, expected.map(|tokens| tokens.map(str::to_owned).to_vec()), "{text:?}");
        }
    }
}
