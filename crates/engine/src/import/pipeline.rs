//! Recognises what a `tokenizer.json` does to text before and after it merges tokens.

use serde::Deserialize;
use serde_json::Value as Json;

/// The pattern by which Llama 3's tokenizer splits text before merging.
const LLAMA_3_SPLIT: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
/// Qwen's pattern differs from Llama 3's in taking digits one at a time.
const QWEN_2_SPLIT: &str =
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
/// The pre-tokenizers that llama.cpp can reproduce.
const PRE_TOKENIZERS: [PreTokenizer; 5] = [
    PreTokenizer { name: "gpt-2", split: Split::Gpt2, ignores_merges: false },
    PreTokenizer { name: "smollm", split: Split::DigitsThenGpt2, ignores_merges: false },
    PreTokenizer { name: "llama-bpe", split: Split::Pattern(LLAMA_3_SPLIT), ignores_merges: true },
    PreTokenizer { name: "smaug-bpe", split: Split::Pattern(LLAMA_3_SPLIT), ignores_merges: false },
    PreTokenizer { name: "qwen2", split: Split::Pattern(QWEN_2_SPLIT), ignores_merges: false },
];

/// What llama.cpp does under one value of `tokenizer.ggml.pre`.
struct PreTokenizer {
    name: &'static str,
    split: Split<'static>,
    /// Whether a piece of text that is itself a token is taken whole, without merging.
    ignores_merges: bool,
}

/// A way of splitting text into the pieces within which tokens are merged.
#[derive(PartialEq)]
enum Split<'a> {
    Gpt2,
    DigitsThenGpt2,
    Pattern(&'a str),
}

/// All of `tokenizer.json` but its tokens. It is read first, so that a tokenizer of another kind is refused as that,
/// and not as a damaged file.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Pipeline {
    normalizer: Json,
    pre_tokenizer: Json,
    post_processor: Json,
    model: MergeSettings,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct MergeSettings {
    r#type: Option<String>,
    ignore_merges: bool,
}

impl Pipeline {
    /// Returns llama.cpp's name for the way that text is split before merging.
    ///
    /// A wrong name still gives text, only worse, so an unknown pre-tokenizer gets `None` and is refused.
    pub fn pre_tokenizer_name(&self) -> Option<&'static str> {
        // llama.cpp does not normalise. That is harmless for NFC, the form that nearly all text already has.
        let keeps_text = steps(&self.normalizer, "normalizers").iter().all(|step| step["type"] == "NFC");
        if !keeps_text || self.model.r#type.as_ref().is_some_and(|kind| kind != "BPE") {
            return None;
        }
        let split = self.split()?;
        let is_same = |known: &&PreTokenizer| known.split == split && known.ignores_merges == self.model.ignore_merges;
        PRE_TOKENIZERS.iter().find(is_same).map(|known| known.name)
    }

    /// Returns whether a special token is put before every text.
    pub fn adds_first_token(&self) -> bool {
        steps(&self.post_processor, "processors").iter().any(|step| step["single"][0]["SpecialToken"].is_object())
    }

    fn split(&self) -> Option<Split<'_>> {
        let (last, earlier) = steps(&self.pre_tokenizer, "pretokenizers").split_last()?;
        if last["type"] != "ByteLevel" || last["add_prefix_space"] == true {
            return None;
        }
        let uses_gpt2_split = last["use_regex"] != false;
        match earlier {
            [] if uses_gpt2_split => Some(Split::Gpt2),
            [step] if uses_gpt2_split && step["individual_digits"] == true => Some(Split::DigitsThenGpt2),
            [step] if !uses_gpt2_split && keeps_each_match(step) => {
                step["pattern"]["Regex"].as_str().map(Split::Pattern)
            }
            _ => None,
        }
    }
}

/// Lists the steps of a stage, which is absent, or one step, or a sequence of them under `key`.
fn steps<'a>(stage: &'a Json, key: &str) -> &'a [Json] {
    match stage[key].as_array() {
        Some(steps) => steps,
        None if stage.is_null() => &[],
        None => std::slice::from_ref(stage),
    }
}

/// Returns whether a step makes a piece of each match of its pattern, which can be said in two ways.
fn keeps_each_match(step: &Json) -> bool {
    step["behavior"] == "Isolated" || (step["behavior"] == "Removed" && step["invert"] == true)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn splitting(pattern: &str, behavior: &str) -> Json {
        let split = json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": false});
        json!({"pretokenizers": [split, {"type": "ByteLevel", "use_regex": false}]})
    }

    #[test]
    fn only_a_pre_tokenizer_that_the_engine_reproduces_gets_a_name() {
        let llama = splitting(LLAMA_3_SPLIT, "Isolated");
        let qwen = splitting(QWEN_2_SPLIT, "Isolated");
        let digits = json!({"pretokenizers": [{"type": "Digits", "individual_digits": true}, {"type": "ByteLevel"}]});
        for (tokenizer, expected) in [
            (json!({"pre_tokenizer": {"type": "ByteLevel"}}), Some("gpt-2")),
            (json!({"pre_tokenizer": digits}), Some("smollm")),
            (json!({"pre_tokenizer": llama, "model": {"ignore_merges": true}}), Some("llama-bpe")),
            (json!({"pre_tokenizer": llama}), Some("smaug-bpe")),
            (json!({"pre_tokenizer": qwen, "normalizer": {"type": "NFC"}}), Some("qwen2")),
            (json!({"pre_tokenizer": qwen, "normalizer": {"type": "Lowercase"}}), None),
            (json!({"pre_tokenizer": qwen, "model": {"ignore_merges": true}}), None),
            (json!({"pre_tokenizer": qwen, "model": {"type": "Unigram"}}), None),
            (json!({"pre_tokenizer": splitting(QWEN_2_SPLIT, "MergedWithNext")}), None),
            (json!({"pre_tokenizer": splitting(r"\w+", "Isolated")}), None),
            (json!({"pre_tokenizer": {"type": "Metaspace"}}), None),
            (json!({}), None),
        ] {
            let pipeline = Pipeline::deserialize(&tokenizer).unwrap();
            assert_eq!(pipeline.pre_tokenizer_name(), expected, "{tokenizer}");
        }
    }

    #[test]
    fn a_token_is_added_first_only_if_it_stands_before_the_text() {
        let token = json!({"SpecialToken": {"id": "<s>"}});
        let text = json!({"Sequence": {"id": "A"}});
        for (post_processor, expected) in [
            (json!({"single": [token, text]}), true),
            (json!({"processors": [{"type": "ByteLevel"}, {"single": [token, text]}]}), true),
            (json!({"single": [text, token], "pair": [token, text]}), false),
            (Json::Null, false),
        ] {
            let pipeline = Pipeline { post_processor, ..Pipeline::default() };
            assert_eq!(pipeline.adds_first_token(), expected, "{}", pipeline.post_processor);
        }
    }
}
