//! Predicts how fast the engine would run on this machine, without a model.
//!
//! Reading a prompt is limited by arithmetic, so it is rated from the cores and their vector instructions. Writing
//! fetches every weight for each token, so it is also limited by the memory, whose bandwidth is measured.

use kinglet_model::Throughput;
use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use crate::kernels;

/// Whether llama.cpp is built for a GPU, of which the processor says nothing. On Apple silicon it always has Metal.
const HAS_GPU: bool = cfg!(any(
    feature = "metal",
    feature = "cuda",
    feature = "vulkan",
    all(target_os = "macos", target_arch = "aarch64")
));
/// The bytes of weights that one core with AVX2 reads in a second. Two read 46 tokens a second of a 1 GB model.
const AVX2_CORE_RATE: f64 = 23e9;
/// A core that is built for 8-bit dot products on 512-bit vectors is taken to be this much faster.
const VNNI_FACTOR: f64 = 1.5;
/// A core with only 128-bit vectors is taken to have this share of the speed.
const NARROW_FACTOR: f64 = 0.5;
/// Tokens that are read in a batch share the work of unpacking the weights, so writing is at least this much slower.
const BATCH_GAIN: f64 = 3.0;
/// The share of the memory's bandwidth that the engine reaches while it writes.
const BANDWIDTH_SHARE: f64 = 0.7;

/// The buffer that is timed is larger than a processor's caches.
const BUFFER_BYTES: usize = 128 << 20;
/// The buffer is read this often at most. The fastest pass counts, since other programs only ever slow one down.
const MAX_PASSES: usize = 12;
/// No further pass begins after this long.
const MEASURING_TIME: Duration = Duration::from_millis(150);

/// Returns the most that `threads` cores of this kind get through. It is the same however busy the machine is.
pub fn rated(threads: usize) -> Option<Throughput> {
    (!HAS_GPU).then(|| of_cores(threads, vector_factor()))
}

/// Returns [`rated`], lowered to what the memory delivers now.
pub fn measured(threads: usize) -> Option<Throughput> {
    let rated = rated(threads)?;
    Some(memory_bandwidth(threads).map_or(rated, |bandwidth| limited_by(rated, bandwidth)))
}

fn of_cores(cores: usize, vector_factor: f64) -> Throughput {
    let reading = cores as f64 * AVX2_CORE_RATE * vector_factor;
    Throughput { reading, writing: reading / BATCH_GAIN }
}

fn limited_by(rated: Throughput, bandwidth: f64) -> Throughput {
    Throughput { writing: rated.writing.min(bandwidth * BANDWIDTH_SHARE), ..rated }
}

/// Compares one core with one that has AVX2.
fn vector_factor() -> f64 {
    match (cfg!(target_arch = "x86_64"), kernels::can_use_newer()) {
        (true, true) => VNNI_FACTOR,
        (true, false) => 1.0,
        (false, _) => NARROW_FACTOR,
    }
}

/// Measures the bytes a second that `threads` read together. Returns `None` if memory or threads cannot be had.
pub fn memory_bandwidth(threads: usize) -> Option<f64> {
    let length = BUFFER_BYTES / size_of::<u64>();
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(length).ok()?;
    // Pages that were never written would all be the same page of zeros.
    buffer.resize(length, 1);

    let started = Instant::now();
    let mut fastest = time_one_pass(&buffer, threads)?;
    for _ in (1..MAX_PASSES).take_while(|_| started.elapsed() < MEASURING_TIME) {
        fastest = fastest.min(time_one_pass(&buffer, threads)?);
    }
    Some(BUFFER_BYTES as f64 / fastest.as_secs_f64())
}

fn time_one_pass(buffer: &[u64], threads: usize) -> Option<Duration> {
    let started = Instant::now();
    thread::scope(|scope| {
        for part in buffer.chunks(buffer.len().div_ceil(threads.max(1))) {
            let read = move || black_box(black_box(part).iter().fold(0, |all, word| all ^ word));
            thread::Builder::new().spawn_scoped(scope, read).ok()?;
        }
        Some(())
    })?;
    Some(started.elapsed())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_follows_the_cores_and_writing_the_lesser_of_cores_and_memory() {
        for (cores, vector_factor, bandwidth, expected) in [
            (2, 1.0, 18e9, (46, 13)),
            (2, 1.0, 90e9, (46, 15)),
            (16, 1.0, 40e9, (368, 28)),
            (4, NARROW_FACTOR, 4e9, (46, 3)),
        ] {
            let speed = limited_by(of_cores(cores, vector_factor), bandwidth).speed_of(1_000_000_000);
            assert_eq!((speed.reading.round() as u32, speed.writing.round() as u32), expected, "{cores} cores");
        }
    }

    #[test]
    fn the_bandwidth_is_one_that_memory_can_have() {
        for threads in [1, 3] {
            let bandwidth = memory_bandwidth(threads).unwrap();
            assert!((1e7..2e12).contains(&bandwidth), "{bandwidth} on {threads} threads");
        }
    }
}
