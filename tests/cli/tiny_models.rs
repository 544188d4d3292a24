//! The engine on each family's real architecture and vocabulary, with the random weights of `tests/tiny_models`.
//!
//! These models write nonsense, so the tests check that the engine agrees with itself. Each test takes its turn with
//! [`alone`], since the engine's other tests kill every engine of this process.

use kinglet_base::{Cancel, Finish};
use kinglet_engine::{HubSettings, LocalStore, WorkerLauncher};
use kinglet_model::*;

use crate::engine::{alone, asking, passage};
use crate::servers::chat;
use crate::support::*;

const FAMILIES: [&str; 7] = ["qwen2", "qwen3", "smollm3", "granite", "llama", "sliding", "hybrid"];
const CODE: &str = "def mean(values):\n    total = sum(values)  # Größe, 世界 🙂\n\n    return total / len(values)\n";
/// Rounding moves a log-probability by less than this, whereas a lost cache cell moves some by far more.
const TOLERANCE: f32 = 0.25;

/// Loads one of [`FAMILIES`] with a window of 1024 tokens. The caller must hold [`alone`].
pub fn load_tiny(name: &str) -> Box<dyn Model> {
    let file = in_target(&format!("test-tools/tiny-models/{name}.gguf"));
    assert!(file.exists(), "{} is missing: run `scripts/install-tools test`", file.display());
    let launcher = WorkerLauncher { program: KINGLET.into(), free_memory: || 4 << 30, detach: |_| {} };
    let options = LoadOptions { window: 1024, threads: Some(1), unload_after: PATIENCE, prompt_cache: None };
    let store = LocalStore { hub: HubSettings::from_environment(), launcher };
    let finish_loading = store.start_loading(file.to_str().unwrap(), &options).unwrap();
    finish_loading(&Cancel::new()).unwrap()
}

fn score(model: &mut dyn Model, passage: &ScoringInput) -> Vec<ScoredToken> {
    model.scorer().unwrap().score(passage, &Cancel::new()).unwrap()
}

/// Returns the largest difference between two scorings of one passage.
fn largest_difference(first: &[ScoredToken], second: &[ScoredToken]) -> f32 {
    assert_eq!(first.len(), second.len());
    first.iter().zip(second).map(|(one, other)| (one.logprob - other.logprob).abs()).fold(0.0, f32::max)
}

/// Returns this many numbered lines about `topic`, of about eight tokens each.
fn filler(topic: &str, lines: usize) -> String {
    (0..lines).map(|line| format!("{topic} = item + {line}\n")).collect()
}

#[test]
fn every_family_chats_and_a_second_turn_reads_only_what_is_new() {
    let _turn = alone();
    for name in FAMILIES {
        let mut model = load_tiny(name);
        let mut request = asking("What is the capital of France?");
        let first = chat(&mut *model, &request);
        assert!(!first.text.is_empty(), "{name}: {first:?}");
        assert_eq!(chat(&mut *model, &request).text, first.text, "{name}");

        request.messages.extend([Message::new(Role::Assistant, "Paris."), Message::new(Role::User, "And of Italy?")]);
        let second = chat(&mut *model, &request);
        assert_ne!(second.text, first.text, "{name}");
        // The hybrid's state has the first reply in it, and cannot go back to before that.
        assert_eq!(second.usage.cached_tokens > 10, name != "hybrid", "{name}: {second:?}");
    }
}

#[test]
fn every_family_scores_each_byte_of_a_passage_once() {
    let _turn = alone();
    for name in FAMILIES {
        let mut model = load_tiny(name);
        for text in [CODE, "\n\n\tif  a<=b:\r\n", " x"] {
            let scored = score(&mut *model, &passage(text));
            let mut end = 0;
            for token in &scored {
                assert!(token.span.start == end && token.span.end > end, "{name}: {token:?} in {text:?}");
                assert!(token.logprob.is_finite() && token.logprob < 0.0, "{name}: {token:?}");
                end = token.span.end;
            }
            assert_eq!(end, text.len(), "{name}: {text:?}");
        }
    }
}

#[test]
fn every_family_but_the_hybrid_branches_alike_in_a_batch_and_alone() {
    let _turn = alone();
    for name in FAMILIES {
        let mut model = load_tiny(name);
        assert_eq!(model.info().can_branch, name != "hybrid");
        let passage = passage(CODE);
        let scored = score(&mut *model, &passage);
        let others: Vec<_> = scored[..6].iter().map(|token| &token.alternatives[0]).collect();
        let fork_at = |position: usize| Fork { position, token: others[position].token, enter_block: false };
        let forks: Vec<_> = (0..others.len()).map(fork_at).collect();
        let mut branch = |forks: &[Fork]| model.scorer().unwrap().branch(&passage, forks, &Cancel::new());
        if name == "hybrid" {
            assert!(matches!(branch(&forks), Err(ModelError::Unsupported { .. })));
            continue;
        }
        let texts = |branches: Vec<Option<Branch>>| branches.into_iter().map(|branch| Some(branch?.text));
        let together: Vec<_> = texts(branch(&forks).unwrap()).collect();
        let apart: Vec<_> = forks.chunks(1).flat_map(|fork| texts(branch(fork).unwrap())).collect();
        // Rounding may turn a near tie between two tokens, so not all must agree.
        let agreeing = together.iter().zip(&apart).filter(|(one, other)| one.is_some() && one == other).count();
        assert!(agreeing >= forks.len() / 2, "{name}: {together:?} {apart:?}");
    }
}

#[test]
fn every_family_samples_and_begins_with_the_likeliest() {
    let _turn = alone();
    for name in FAMILIES {
        let mut model = load_tiny(name);
        let mut has_varied = false;
        // A random model may be sure that its line ends at once, so one beginning is not enough.
        for prefill in ["", "It is seven", "Perhaps the", "Take a number"] {
            let request = ChatRequest { prefill: prefill.to_owned(), ..asking("Name a number.") };
            let request = ChatRequest { stop: vec!["\n".to_owned()], max_tokens: 60, ..request };
            let likeliest = chat(&mut *model, &request);
            let mut sample = |count, seed| {
                let request = ChatRequest { temperature: 1.0, seed, ..request.clone() };
                let sampling = Sampling::new(request, count);
                model.sample(&sampling, &Cancel::new()).unwrap()
            };
            let greedy = sample(1, 0).pop().map(|sample| sample.text.trim().to_owned());
            let expected = (likeliest.finish != Finish::Length).then_some(likeliest.text.trim());
            assert_eq!(greedy.as_deref(), expected, "{name}: {prefill}");
            let samples = [sample(8, 1), sample(8, 2)].concat();
            assert!(samples.iter().all(|sample| !sample.text.contains('\n')), "{name}: {samples:?}");
            has_varied |= samples.iter().any(|sample| sample.text != samples[0].text);
        }
        assert!(has_varied, "{name}");
    }
}

/// A model with a sliding window lets llama.cpp reuse a lane's older cells, which a shorter prefix needs again.
#[test]
fn other_requests_do_not_change_a_passages_scores() {
    let _turn = alone();
    let with_context = |topic, text: String| {
        let messages = vec![Message::new(Role::User, filler(topic, 12))];
        ScoringInput { messages, ..passage(&text) }
    };
    let watched = with_context("context", filler("total", 16));
    let mut changed = Vec::new();
    for name in FAMILIES {
        let fresh = score(&mut *load_tiny(name), &watched);
        let mut model = load_tiny(name);
        let elsewhere = score(&mut *model, &with_context("other", filler("total", 16)));
        assert!(largest_difference(&fresh, &elsewhere) > 2.0 * TOLERANCE, "{name} ignores its context");

        for (round, lines) in [2, 40, 10, 50, 90, 5, 45].into_iter().enumerate() {
            let topic = format!("talk{round}");
            chat(&mut *model, &ChatRequest { max_tokens: 4, ..asking(&filler(&topic, lines)) });
            if round % 3 == 2 {
                score(&mut *model, &with_context("context", filler(&topic, 10)));
            }
            let difference = largest_difference(&fresh, &score(&mut *model, &watched));
            if difference > TOLERANCE {
                changed.push(format!("{name} by {difference} in round {round}"));
            }
        }
    }
    assert!(changed.is_empty(), "the scores changed: {changed:?}");
}
