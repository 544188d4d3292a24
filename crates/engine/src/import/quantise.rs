//! ggml's number formats, and which one a tensor gets.
#![allow(unsafe_code, reason = "llama-cpp-2 does not wrap ggml's quantiser")]

use llama_cpp_sys_2 as sys;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    F32,
    Q8,
    Q6K,
    Q4K,
}

/// Below this many weights a model loses too much at four bits, and is small enough at eight.
pub const SMALL_MODEL: usize = 600_000_000;

impl Format {
    /// Layers get Q4_K throughout: ggml repacks it for the CPU's widest kernels, which it does
    /// not do for the Q6_K that the usual "Q4_K_M" mixes in. The vocabulary keeps more bits.
    pub fn choose(shape: &[usize], is_vocabulary: bool, model_weights: usize) -> Self {
        match *shape {
            [_, columns] if columns % 256 == 0 && model_weights >= SMALL_MODEL => {
                if is_vocabulary {
                    Self::Q6K
                } else {
                    Self::Q4K
                }
            }
            [_, columns] if columns % 32 == 0 => Self::Q8,
            _ => Self::F32,
        }
    }

    pub fn ggml_type(self) -> sys::ggml_type {
        match self {
            Self::F32 => sys::GGML_TYPE_F32,
            Self::Q8 => sys::GGML_TYPE_Q8_0,
            Self::Q6K => sys::GGML_TYPE_Q6_K,
            Self::Q4K => sys::GGML_TYPE_Q4_K,
        }
    }

    pub fn row_bytes(self, columns: usize) -> usize {
        // SAFETY: arithmetic on a valid type; `choose` made `columns` a whole number of blocks.
        unsafe { sys::ggml_row_size(self.ggml_type(), columns as i64) }
    }

    /// Encodes whole rows of `columns` values, on all cores.
    pub fn encode(self, values: &[f32], columns: usize) -> Vec<u8> {
        let (rows, row_bytes) = (values.len() / columns, self.row_bytes(columns));
        let share = rows.div_ceil(num_cpus::get()).max(1);
        let mut encoded = vec![0; rows * row_bytes];
        std::thread::scope(|scope| {
            for (from, to) in values.chunks(share * columns).zip(encoded.chunks_mut(share * row_bytes)) {
                let (rows, columns) = ((to.len() / row_bytes) as i64, columns as i64);
                scope.spawn(move || {
                    let (from, to) = (from.as_ptr(), to.as_mut_ptr().cast());
                    // SAFETY: both slices hold exactly `rows` rows, and these formats need no
                    // importance matrix.
                    unsafe { sys::ggml_quantize_chunk(self.ggml_type(), from, to, 0, rows, columns, std::ptr::null()) }
                });
            }
        });
        encoded
    }
}
