//! Loads a model into llama.cpp, and chooses the settings that it runs with.
#![allow(unsafe_code, reason = "llama-cpp-2 wraps neither the log hook nor the feature report")]

use kinglet_model::{ModelError, ModelInfo};
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::{KvCacheType, LlamaContextParams};
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_sys_2 as sys;
use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::num::NonZeroU32;

use super::cache::{BATCH_TOKENS, LANES, MAX_PADDING, SEQUENCES};
use crate::sizing::{self, CachePlan, CacheShape, CacheType, Q8_BLOCK_VALUES};
use crate::wire::WorkerSettings;
use crate::{kernels, split};

/// The value of `pooling_type` in a model that does not pool.
const NO_POOLING: &str = "0";

/// A model in memory, from which a context for chat or for embeddings is made.
pub struct Weights {
    pub model: LlamaModel,
    backend: LlamaBackend,
    file_bytes: u64,
}

impl Weights {
    /// Reads the model's file, unless there is neither enough free memory nor a GPU.
    pub fn load(settings: &WorkerSettings) -> Result<Self, ModelError> {
        let file_bytes = split::total_bytes(&settings.path)?;
        let needed = sizing::memory_need(file_bytes);
        // SAFETY: the hook is a plain function, and uses no data pointer.
        unsafe { sys::llama_log_set(Some(log_errors), std::ptr::null_mut()) };
        kernels::choose();
        let backend = LlamaBackend::init().map_err(ModelError::crashed)?;
        if needed > settings.free_memory && !backend.supports_gpu_offload() {
            return Err(ModelError::TooLarge { name: settings.name.clone(), needed, free: settings.free_memory });
        }
        // ggml repacks most weights for the CPU, so a mapped file would be in memory twice.
        let params = LlamaModelParams::default().with_use_mmap(false);
        let model = LlamaModel::load_from_file(&backend, &settings.path, &params)
            .map_err(|error| ModelError::corrupt(&settings.path, error))?;
        Ok(Self { model, backend, file_bytes })
    }

    /// Returns whether the model pools its tokens into one vector for a whole text.
    pub fn is_embedding_model(&self) -> bool {
        self.hyperparameter("pooling_type").is_some_and(|pooling| pooling != NO_POOLING)
    }

    /// Chooses a KV cache that fits the free memory.
    pub fn plan_cache(&self, settings: &WorkerSettings) -> CachePlan {
        let wanted_window = settings.window.min(self.model.n_ctx_train() as usize);
        sizing::plan(settings.free_memory, self.file_bytes, &self.cache_shape(), wanted_window)
    }

    /// Makes a context with the planned cache, and describes the model as it runs there.
    pub fn chat_context(
        &self,
        settings: &WorkerSettings,
        plan: &CachePlan,
    ) -> Result<(LlamaContext<'_>, ModelInfo), ModelError> {
        let cache_type = match plan.cache_type {
            CacheType::F16 => KvCacheType::F16,
            CacheType::Q8 => KvCacheType::Q8_0,
        };
        let sequences = if self.can_branch() { SEQUENCES } else { LANES };
        let params = LlamaContextParams::default()
            .with_n_ctx(NonZeroU32::new((plan.window + MAX_PADDING) as u32))
            .with_n_batch(BATCH_TOKENS as u32)
            .with_n_ubatch(BATCH_TOKENS as u32)
            .with_n_seq_max(sequences as u32)
            .with_kv_unified(true)
            .with_n_threads(settings.threads as i32)
            .with_n_threads_batch(settings.threads as i32)
            .with_type_k(cache_type)
            .with_type_v(cache_type);
        let context = self.model.new_context(&self.backend, params).map_err(ModelError::crashed)?;
        Ok((context, self.info(settings, plan.window)))
    }

    /// Makes a context that reads up to `window` tokens in one batch, and pools them.
    pub fn embedding_context(&self, settings: &WorkerSettings, window: u32) -> Result<LlamaContext<'_>, ModelError> {
        let params = LlamaContextParams::default()
            .with_embeddings(true)
            .with_n_ctx(NonZeroU32::new(window))
            .with_n_batch(window)
            .with_n_ubatch(window)
            .with_n_threads(settings.threads as i32)
            .with_n_threads_batch(settings.threads as i32);
        self.model.new_context(&self.backend, params).map_err(ModelError::crashed)
    }

    /// Returns whether the model's cache can go back to an earlier token, which a recurrent state cannot.
    fn can_branch(&self) -> bool {
        !self.model.is_recurrent() && !self.model.is_hybrid()
    }

    fn info(&self, settings: &WorkerSettings, window: usize) -> ModelInfo {
        let bits_per_weight = self.model.size() as f64 * 8.0 / self.model.n_params() as f64;
        ModelInfo {
            name: settings.name.clone(),
            window,
            can_branch: self.can_branch(),
            can_prefill: true,
            calls_tools: false,
            sees: false,
            is_relayed: false,
            runner: format!("llama.cpp on {} threads, {}", settings.threads, ggml_features()),
            file_bytes: Some(self.file_bytes),
            quantisation: Some(format!("{bits_per_weight:.1}-bit")),
            trained_window: Some(self.model.n_ctx_train() as usize),
        }
    }

    fn cache_shape(&self) -> CacheShape {
        let model = &self.model;
        let stated_length = self.hyperparameter("attention.key_length").and_then(|length| length.parse::<u64>().ok());
        let head_length = stated_length.unwrap_or(model.n_embd() as u64 / u64::from(model.n_head().max(1)));
        let heads = u64::from(model.n_layer()) * u64::from(model.n_head_kv().max(1));
        CacheShape {
            // Each head stores both a key and a value.
            values_per_token: 2 * heads * head_length,
            can_quantise: head_length.is_multiple_of(Q8_BLOCK_VALUES),
        }
    }

    /// Reads a value from the metadata that the model's file keeps under the name of its architecture.
    fn hyperparameter(&self, key: &str) -> Option<String> {
        let architecture = self.model.meta_val_str("general.architecture").unwrap_or_default();
        self.model.meta_val_str(&format!("{architecture}.{key}")).ok()
    }
}

/// Names the back ends and vector instructions that this build of ggml uses.
fn ggml_features() -> String {
    // SAFETY: llama.cpp returns its own NUL-terminated string, valid until the next call.
    let report = unsafe { CStr::from_ptr(sys::llama_print_system_info()) }.to_string_lossy();
    // The report reads like `CPU : SSE3 = 1 | AVX = 1 |`.
    let names: Vec<_> = report.split('|').filter_map(|item| item.trim().strip_suffix(" = 1")).collect();
    names.join(" ").replace(" : ", " ")
}

/// Passes llama.cpp's errors to standard error, where the parent reads them, and drops the rest of its log.
extern "C" fn log_errors(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    if level == sys::GGML_LOG_LEVEL_ERROR && !text.is_null() {
        // SAFETY: ggml passes a NUL-terminated string that outlives this call.
        let message = unsafe { CStr::from_ptr(text) };
        let _ = std::io::stderr().write_all(message.to_bytes());
    }
}
