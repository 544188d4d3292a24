//! Runs a checkpoint by the conventions of `transformers`, slowly and plainly, to say what an import must compute.

use serde_json::Value;
use std::f32::consts::TAU;

use super::checkpoint::{Checkpoint, HEADS, HIDDEN, KEY_HEADS, LAYERS};

type Vector = Vec<f32>;

/// Returns the log-probability of each of `tokens` but the first.
pub fn logprobs(model: &Checkpoint, tokens: &[u32]) -> Vector {
    let embeddings = &model.tensors["model.embed_tokens.weight"].1;
    let mut states: Vec<_> = tokens.iter().map(|&id| embeddings[id as usize * HIDDEN..][..HIDDEN].to_vec()).collect();
    for number in 0..LAYERS {
        let layer = Layer { model, number };
        let mut seen = Vec::new();
        for state in &mut states {
            let attended = layer.attention(state, &mut seen);
            add(state, &attended);
            let fed = layer.feed_forward(state);
            add(state, &fed);
        }
    }
    let output = if model.tensors.contains_key("lm_head.weight") { "lm_head" } else { "model.embed_tokens" };
    let logprob = |(state, &next): (&Vector, &u32)| {
        let logits = project(model, output, &normalise(model, "model.norm", state));
        softmax(&logits)[next as usize].ln()
    };
    states.iter().zip(&tokens[1..]).map(logprob).collect()
}

struct Layer<'a> {
    model: &'a Checkpoint,
    number: usize,
}

impl Layer<'_> {
    fn name(&self, part: &str) -> String {
        format!("model.layers.{}.{part}", self.number)
    }

    /// Attends from the next position, and adds its keys and values to those `seen` so far.
    fn attention(&self, state: &[f32], seen: &mut Vec<(Vec<Vector>, Vec<Vector>)>) -> Vector {
        let input = normalise(self.model, &self.name("input_layernorm"), state);
        let queries = self.heads("q", &input, seen.len());
        seen.push((self.heads("k", &input, seen.len()), self.heads("v", &input, seen.len())));
        let mut mixed = Vector::new();
        for (head, query) in queries.iter().enumerate() {
            let shared = head / (HEADS / KEY_HEADS);
            let scale = (query.len() as f32).sqrt();
            let scores: Vector = seen.iter().map(|(keys, _)| dot(query, &keys[shared]) / scale).collect();
            let weights = softmax(&scores);
            for index in 0..query.len() {
                mixed.push(seen.iter().zip(&weights).map(|((_, values), weight)| weight * values[shared][index]).sum());
            }
        }
        project(self.model, &self.name("self_attn.o_proj"), &mixed)
    }

    /// Returns the heads of the queries, keys or values, for a `kind` of `q`, `k` or `v`.
    fn heads(&self, kind: &str, input: &[f32], position: usize) -> Vec<Vector> {
        let projected = project(self.model, &self.name(&format!("self_attn.{kind}_proj")), input);
        let has_positions = self.model.config["no_rope_layers"][self.number] != 0;
        let finish = |head: &[f32]| {
            let head = normalise(self.model, &self.name(&format!("self_attn.{kind}_norm")), head);
            if kind != "v" && has_positions { rotate(&self.model.config, &head, position) } else { head }
        };
        projected.chunks(self.model.head_length()).map(finish).collect()
    }

    fn feed_forward(&self, state: &[f32]) -> Vector {
        let input = normalise(self.model, &self.name("post_attention_layernorm"), state);
        let gates = project(self.model, &self.name("mlp.gate_proj"), &input);
        let values = project(self.model, &self.name("mlp.up_proj"), &input);
        let gated: Vector =
            gates.iter().zip(values).map(|(gate, value)| value * gate / (1.0 + (-gate).exp())).collect();
        project(self.model, &self.name("mlp.down_proj"), &gated)
    }
}

/// Rotates each value in the first half of a head with its partner in the second.
fn rotate(config: &Value, head: &[f32], position: usize) -> Vector {
    let half = head.len() / 2;
    let mut rotated = head.to_vec();
    for pair in 0..half {
        let (frequency, gain) = frequency_and_gain(config, pair as f32, half as f32);
        let (sin, cos) = (position as f32 * frequency).sin_cos();
        rotated[pair] = gain * (head[pair] * cos - head[pair + half] * sin);
        rotated[pair + half] = gain * (head[pair + half] * cos + head[pair] * sin);
    }
    rotated
}

fn frequency_and_gain(config: &Value, pair: f32, pairs: f32) -> (f32, f32) {
    let rope = config.get("rope_parameters").unwrap_or(&config["rope_scaling"]);
    let setting = |name: &str| rope.get(name).or(config.get(name)).and_then(Value::as_f64).map(|value| value as f32);
    let theta = setting("rope_theta").unwrap_or(10_000.0);
    let plain = theta.powf(-pair / pairs);
    let Some(factor) = setting("factor") else { return (plain, 1.0) };
    let window = setting("original_max_position_embeddings").unwrap_or_default();
    let (slowed_share, gain) = match rope.get("rope_type").unwrap_or(&rope["type"]).as_str().unwrap() {
        "yarn" => {
            let pair_with = |rotations: f32| pairs * (window / (rotations * TAU)).ln() / theta.ln();
            let first = pair_with(32.0).floor().max(0.0);
            let last = pair_with(1.0).ceil();
            ((pair - first) / (last - first), setting("attention_factor").unwrap_or(0.1 * factor.ln() + 1.0))
        }
        "llama3" => {
            let low = setting("low_freq_factor").unwrap();
            let high = setting("high_freq_factor").unwrap();
            ((high - window * plain / TAU) / (high - low), 1.0)
        }
        _ => (1.0, 1.0),
    };
    (plain + (plain / factor - plain) * slowed_share.clamp(0.0, 1.0), gain)
}

/// Applies the RMS norm `name`, if the model has it.
fn normalise(model: &Checkpoint, name: &str, input: &[f32]) -> Vector {
    let Some((_, weights)) = model.tensors.get(&format!("{name}.weight")) else { return input.to_vec() };
    let size = (dot(input, input) / input.len() as f32 + 1e-6).sqrt();
    input.iter().zip(weights).map(|(value, weight)| value / size * weight).collect()
}

fn project(model: &Checkpoint, name: &str, input: &[f32]) -> Vector {
    let (_, weights) = &model.tensors[&format!("{name}.weight")];
    let mut output: Vector = weights.chunks(input.len()).map(|row| dot(row, input)).collect();
    if let Some((_, bias)) = model.tensors.get(&format!("{name}.bias")) {
        add(&mut output, bias);
    }
    output
}

fn softmax(scores: &[f32]) -> Vector {
    let total: f32 = scores.iter().map(|score| score.exp()).sum();
    scores.iter().map(|score| score.exp() / total).collect()
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn add(sum: &mut [f32], addend: &[f32]) {
    sum.iter_mut().zip(addend).for_each(|(sum, addend)| *sum += addend);
}
