//! Translates the ways in which a model scales its rotary position encoding to reach a longer context.

use kinglet_model::ModelError;
use serde::Deserialize;
use std::f32::consts::TAU;

use super::files::cannot_import;
use super::gguf::{Metadata, Value};

// YaRN blends between these two numbers of rotations, and llama.cpp reads no others from these families' files.
const YARN_BETA_FAST: f32 = 32.0;
const YARN_BETA_SLOW: f32 = 1.0;

/// The `rope_scaling` or `rope_parameters` of a `config.json`.
#[derive(Deserialize)]
pub struct RopeSettings {
    rope_type: Option<String>,
    /// The older name of `rope_type`. A file may have both.
    r#type: Option<String>,
    /// The base frequency, which newer files keep here.
    pub rope_theta: Option<f32>,
    /// The share of each head that is rotated, which newer files keep here.
    pub partial_rotary_factor: Option<f32>,
    factor: Option<f32>,
    original_max_position_embeddings: Option<u32>,
    attention_factor: Option<f32>,
    beta_fast: Option<f32>,
    beta_slow: Option<f32>,
    mscale_all_dim: Option<f32>,
    truncate: Option<bool>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
}

/// A scaling that llama.cpp can apply. Each `factor` says how many times longer the context becomes.
pub enum Scaling {
    None,
    Linear { factor: f32 },
    Yarn { factor: f32, original_window: u32, attention_factor: Option<f32> },
    Llama3(Llama3Scaling),
}

/// Llama 3's scaling, which slows each frequency according to how often it rotates within the original window.
pub struct Llama3Scaling {
    factor: f32,
    original_window: u32,
    /// A frequency with fewer rotations is slowed by the whole factor.
    few_rotations: f32,
    /// A frequency with more rotations is left alone.
    many_rotations: f32,
}

impl RopeSettings {
    /// Returns the scaling of a model whose context holds `window` tokens, and refuses one that llama.cpp lacks.
    pub fn scaling(&self, window: u32) -> Result<Scaling, ModelError> {
        let original_window = self.original_max_position_embeddings.unwrap_or(window);
        match self.rope_type.as_deref().or(self.r#type.as_deref()) {
            None | Some("default") => Ok(Scaling::None),
            Some("linear") => Ok(Scaling::Linear { factor: self.factor()? }),
            Some("yarn") => self.yarn(original_window),
            Some("llama3") => self.llama3(original_window),
            Some(kind) => {
                Err(cannot_import(format!("its position encoding is scaled by {kind:?}, not linear, yarn or llama3")))
            }
        }
    }

    fn factor(&self) -> Result<f32, ModelError> {
        let factor = self.factor.filter(|factor| factor.is_finite() && *factor >= 1.0);
        factor.ok_or_else(|| cannot_import("the scaling of its position encoding has no factor of 1 or more"))
    }

    fn yarn(&self, original_window: u32) -> Result<Scaling, ModelError> {
        let is_standard = self.beta_fast.is_none_or(|beta| beta == YARN_BETA_FAST)
            && self.beta_slow.is_none_or(|beta| beta == YARN_BETA_SLOW)
            && self.mscale_all_dim.is_none_or(|scale| scale == 0.0)
            && self.truncate != Some(false);
        if !is_standard {
            return Err(cannot_import("the engine cannot follow its beta, mscale or truncate settings for YaRN"));
        }
        Ok(Scaling::Yarn { factor: self.factor()?, original_window, attention_factor: self.attention_factor })
    }

    fn llama3(&self, original_window: u32) -> Result<Scaling, ModelError> {
        let factor = self.factor()?;
        match self.low_freq_factor.zip(self.high_freq_factor) {
            Some((few_rotations, many_rotations)) if few_rotations < many_rotations => {
                Ok(Scaling::Llama3(Llama3Scaling { factor, original_window, few_rotations, many_rotations }))
            }
            _ => Err(cannot_import("its llama3 scaling has no low_freq_factor below a high_freq_factor")),
        }
    }
}

impl Scaling {
    /// Returns the metadata that makes llama.cpp apply this scaling. Llama 3's is a tensor instead.
    pub fn hyperparameters(&self) -> Metadata {
        let kind = |name: &str| ("rope.scaling.type", Value::String(name.to_owned()));
        match *self {
            Self::None | Self::Llama3(_) => Metadata::new(),
            Self::Linear { factor } => vec![kind("linear"), ("rope.scaling.factor", Value::F32(factor))],
            Self::Yarn { factor, original_window, attention_factor } => {
                // A stated attention factor replaces YaRN's usual one, whereas llama.cpp multiplies the two.
                let usual = 1.0 + 0.1 * factor.ln();
                vec![
                    kind("yarn"),
                    ("rope.scaling.factor", Value::F32(factor)),
                    ("rope.scaling.original_context_length", Value::U32(original_window)),
                    ("rope.scaling.attn_factor", Value::F32(attention_factor.unwrap_or(usual) / usual)),
                ]
            }
        }
    }
}

impl Llama3Scaling {
    /// Returns the number by which each of a head's frequencies is divided.
    pub fn frequency_divisors(&self, theta: f32, head_length: u32) -> Vec<f32> {
        let frequencies = (0..head_length / 2).map(|pair| theta.powf(-2.0 * pair as f32 / head_length as f32));
        frequencies.map(|frequency| self.divisor(frequency)).collect()
    }

    fn divisor(&self, frequency: f32) -> f32 {
        let rotations = self.original_window as f32 * frequency / TAU;
        let kept = ((rotations - self.few_rotations) / (self.many_rotations - self.few_rotations)).clamp(0.0, 1.0);
        1.0 / (kept + (1.0 - kept) / self.factor)
    }
}
