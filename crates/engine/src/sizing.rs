//! Fits a model's context window and KV cache to the memory that is free.

const MIB: u64 = 1 << 20;
/// The memory that the engine's code, vocabulary and working buffers take.
const OVERHEAD_BYTES: u64 = 180 * MIB;
/// Stands in for the size of the smallest useful cache until the model's shape is known.
const SMALL_CACHE_BYTES: u64 = 120 * MIB;
/// A lack of memory never shortens a window below this many tokens.
const MIN_WINDOW: usize = 1024;
/// Below this many tokens, a coarser cache is better than a shorter one.
const COMFORTABLE_WINDOW: usize = 2048;
/// llama.cpp rounds a window up to a multiple of this.
const WINDOW_STEP: usize = 256;

const F16_BYTES: u64 = 2;
/// An 8-bit cache stores its values in blocks of this many.
pub const Q8_BLOCK_VALUES: u64 = 32;
/// Each such block takes a byte for each value, and two for their common scale.
const Q8_BLOCK_BYTES: u64 = 34;

/// Returns the least memory, in bytes, in which a model of this file size is useful.
pub fn memory_need(file_bytes: u64) -> u64 {
    file_bytes.saturating_add(OVERHEAD_BYTES + SMALL_CACHE_BYTES)
}

/// The number format in which the cache stores keys and values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CacheType {
    F16,
    Q8,
}

impl CacheType {
    fn bytes_for(self, values: u64) -> u64 {
        match self {
            Self::F16 => values * F16_BYTES,
            Self::Q8 => values * Q8_BLOCK_BYTES / Q8_BLOCK_VALUES,
        }
    }
}

/// The length and number format chosen for a model's cache.
#[derive(Debug, PartialEq, Eq)]
pub struct CachePlan {
    pub window: usize,
    pub cache_type: CacheType,
}

/// The facts about a model that decide how much memory its cache takes.
pub struct CacheShape {
    /// How many numbers are stored for each token, counting keys and values over all layers.
    pub values_per_token: u64,
    /// Whether a head's length is a whole number of quantisation blocks.
    pub can_quantise: bool,
}

/// Chooses a cache that takes at most half of the memory that the weights leave, since the user's tests need the rest.
pub fn plan(free_bytes: u64, file_bytes: u64, shape: &CacheShape, wanted_window: usize) -> CachePlan {
    let budget = free_bytes.saturating_sub(file_bytes + OVERHEAD_BYTES) / 2;
    let plan_for = |cache_type: CacheType| {
        let bytes_per_token = cache_type.bytes_for(shape.values_per_token).max(1);
        let affordable = (budget / bytes_per_token) as usize;
        let rounded_down = affordable / WINDOW_STEP * WINDOW_STEP;
        CachePlan { window: rounded_down.max(MIN_WINDOW).min(wanted_window), cache_type }
    };
    let precise = plan_for(CacheType::F16);
    let is_long_enough = precise.window >= wanted_window.min(COMFORTABLE_WINDOW);
    if is_long_enough || !shape.can_quantise { precise } else { plan_for(CacheType::Q8) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn less_memory_shortens_the_window_and_then_coarsens_the_cache() {
        let shape = CacheShape { values_per_token: 24 * 2 * 2048, can_quantise: true };
        for (free_mib, window, cache_type) in [
            (16_000, 8192, CacheType::F16),
            (3000, 4608, CacheType::F16),
            (1800, 3072, CacheType::Q8),
            (1300, 1024, CacheType::Q8),
        ] {
            let planned = plan(free_mib * MIB, 1000 * MIB, &shape, 8192);
            assert_eq!(planned, CachePlan { window, cache_type }, "{free_mib} MiB");
        }
    }
}
