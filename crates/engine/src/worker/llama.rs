//! Loading a model into llama.cpp, and the settings that it runs with.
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

use super::cache::{BATCH_TOKENS, LANES, MOST_PADDING, SEQUENCES};
use crate::sizing::{self, CacheShape, CacheType};
use crate::wire::Load;

pub struct Weights {
    pub model: LlamaModel,
    backend: LlamaBackend,
    file_bytes: u64,
}

impl Weights {
    pub fn load(load: &Load) -> Result<Self, ModelError> {
        let file_bytes = load.path.metadata().map_err(ModelError::io(&load.path))?.len();
        let needed = sizing::memory_need(file_bytes);
        // SAFETY: the hook is a plain function, and uses no data pointer.
        unsafe { sys::llama_log_set(Some(log_errors), std::ptr::null_mut()) };
        let backend = LlamaBackend::init().map_err(ModelError::crashed)?;
        if needed > load.free_memory && !backend.supports_gpu_offload() {
            let name = load.name.clone();
            return Err(ModelError::TooLarge { name, needed, free: load.free_memory });
        }
        // ggml repacks most weights for the CPU, so a mapped file would be in memory twice.
        let params = LlamaModelParams::default().with_use_mmap(false);
        let model = LlamaModel::load_from_file(&backend, &load.path, &params)
            .map_err(|error| ModelError::corrupt(&load.path, error))?;
        Ok(Self { model, backend, file_bytes })
    }

    pub fn context(&self, load: &Load) -> Result<(LlamaContext<'_>, ModelInfo), ModelError> {
        let wanted = load.window.min(self.model.n_ctx_train() as usize);
        let plan = sizing::plan(load.free_memory, self.file_bytes, &self.cache_shape(), wanted);
        let cache_type = match plan.cache_type {
            CacheType::Half => KvCacheType::F16,
            CacheType::Byte => KvCacheType::Q8_0,
        };
        let can_branch = !self.model.is_recurrent() && !self.model.is_hybrid();
        let params = LlamaContextParams::default()
            .with_n_ctx(NonZeroU32::new((plan.window + MOST_PADDING) as u32))
            .with_n_batch(BATCH_TOKENS as u32)
            .with_n_ubatch(BATCH_TOKENS as u32)
            .with_n_seq_max(if can_branch { SEQUENCES } else { LANES } as u32)
            .with_kv_unified(true)
            .with_n_threads(load.threads as i32)
            .with_n_threads_batch(load.threads as i32)
            .with_type_k(cache_type)
            .with_type_v(cache_type);
        let context = self.model.new_context(&self.backend, params).map_err(ModelError::crashed)?;
        let info = ModelInfo {
            name: load.name.clone(),
            window: plan.window,
            can_branch,
            can_prefill: true,
            calls_tools: false,
            sees: false,
            is_relayed: false,
            runner: format!("llama.cpp on {} threads, {}", load.threads, features()),
            file_bytes: Some(self.file_bytes),
            quantisation: Some(format!("{:.1}-bit", self.model.size() as f64 * 8.0 / self.model.n_params() as f64)),
            trained_window: Some(self.model.n_ctx_train() as usize),
        };
        Ok((context, info))
    }

    /// Whether it makes one vector of a whole text.
    pub fn pools(&self) -> bool {
        let architecture = self.model.meta_val_str("general.architecture").unwrap_or_default();
        self.model.meta_val_str(&format!("{architecture}.pooling_type")).is_ok_and(|kind| kind != "0")
    }

    pub fn embedding_context(&self, load: &Load, window: u32) -> Result<LlamaContext<'_>, ModelError> {
        let params = LlamaContextParams::default()
            .with_embeddings(true)
            .with_n_ctx(NonZeroU32::new(window))
            .with_n_batch(window)
            .with_n_ubatch(window)
            .with_n_threads(load.threads as i32)
            .with_n_threads_batch(load.threads as i32);
        self.model.new_context(&self.backend, params).map_err(ModelError::crashed)
    }

    fn cache_shape(&self) -> CacheShape {
        let model = &self.model;
        let architecture = model.meta_val_str("general.architecture").unwrap_or_default();
        let head = model
            .meta_val_str(&format!("{architecture}.attention.key_length"))
            .ok()
            .and_then(|length| length.parse().ok())
            .unwrap_or(model.n_embd() as u64 / u64::from(model.n_head().max(1)));
        let heads = u64::from(model.n_layer()) * u64::from(model.n_head_kv().max(1));
        CacheShape { values_per_token: 2 * heads * head, can_quantise: head.is_multiple_of(32) }
    }
}

/// The back ends and vector instructions that this build of ggml uses.
fn features() -> String {
    // SAFETY: llama.cpp returns its own NUL-terminated string, valid until the next call.
    let report = unsafe { CStr::from_ptr(sys::llama_print_system_info()) }.to_string_lossy();
    let names: Vec<_> = report.split('|').filter_map(|item| item.trim().strip_suffix(" = 1")).collect();
    names.join(" ").replace(" : ", " ")
}

extern "C" fn log_errors(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    if level == sys::GGML_LOG_LEVEL_ERROR && !text.is_null() {
        // SAFETY: ggml passes a NUL-terminated string that outlives this call.
        let _ = std::io::stderr().write_all(unsafe { CStr::from_ptr(text) }.to_bytes());
    }
}
