//! Fits a model's window and cache to the memory that is free.

const MIB: u64 = 1 << 20;
/// The engine's code, vocabulary and working buffers.
const OVERHEAD: u64 = 180 * MIB;
/// Stands in for the smallest useful cache until the model's shape is known.
const SMALL_CACHE: u64 = 120 * MIB;
const SMALLEST_WINDOW: usize = 1024;
/// Below this many tokens, a coarser cache is better than a shorter one.
const COMFORTABLE_WINDOW: usize = 2048;
/// llama.cpp rounds a window up to a multiple of this.
const WINDOW_STEP: usize = 256;

/// The least memory in which a model of this file size is useful.
pub fn memory_need(file_bytes: u64) -> u64 {
    file_bytes.saturating_add(OVERHEAD + SMALL_CACHE)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CacheType {
    Half,
    Byte,
}

#[derive(Debug, PartialEq, Eq)]
pub struct CachePlan {
    pub window: usize,
    pub cache_type: CacheType,
}

pub struct CacheShape {
    /// Keys and values stored for each token, over all layers.
    pub values_per_token: u64,
    /// Whether a head's length is a whole number of quantisation blocks.
    pub can_quantise: bool,
}

/// The cache takes at most half of what the weights leave: the user's tests need the rest.
pub fn plan(free: u64, file_bytes: u64, shape: &CacheShape, wanted: usize) -> CachePlan {
    let budget = free.saturating_sub(file_bytes + OVERHEAD) / 2;
    let window = |bytes_per_token: u64| {
        let fits = (budget / bytes_per_token.max(1)) as usize / WINDOW_STEP * WINDOW_STEP;
        fits.max(SMALLEST_WINDOW).min(wanted)
    };
    let half = window(shape.values_per_token * 2);
    if half >= wanted.min(COMFORTABLE_WINDOW) || !shape.can_quantise {
        CachePlan { window: half, cache_type: CacheType::Half }
    } else {
        CachePlan { window: window(shape.values_per_token * 34 / 32), cache_type: CacheType::Byte }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn less_memory_shortens_the_window_and_then_coarsens_the_cache() {
        let shape = CacheShape { values_per_token: 24 * 2 * 2048, can_quantise: true };
        for (free_mib, window, cache_type) in [
            (16_000, 8192, CacheType::Half),
            (3000, 4608, CacheType::Half),
            (1800, 3072, CacheType::Byte),
            (1300, 1024, CacheType::Byte),
        ] {
            let planned = plan(free_mib * MIB, 1000 * MIB, &shape, 8192);
            assert_eq!(planned, CachePlan { window, cache_type }, "{free_mib} MiB");
        }
    }
}
