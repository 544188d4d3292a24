//! Chooses one of ggml's number formats for each tensor, and encodes values in it.
#![allow(unsafe_code, reason = "llama-cpp-2 does not wrap ggml's quantiser")]

use llama_cpp_sys_2 as sys;

/// Below this many weights a model loses too much at four bits, and is small enough at eight.
pub const SMALL_MODEL_WEIGHTS: usize = 600_000_000;
/// Q4_K and Q6_K encode a row in blocks of this many values.
const K_BLOCK_VALUES: usize = 256;
/// Q8_0 encodes a row in blocks of this many values.
const Q8_BLOCK_VALUES: usize = 32;

/// A number format in which ggml can store a tensor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TensorFormat {
    F32,
    Q8,
    Q6K,
    Q4K,
}

impl TensorFormat {
    /// Chooses the format for a tensor of this shape, in a model that has `model_weights` weights in all.
    ///
    /// Layers get Q4_K throughout: ggml repacks it for the CPU's widest kernels, which it does not do for the Q6_K that
    /// the usual "Q4_K_M" mixes in. The vocabulary keeps more bits.
    pub fn choose(shape: &[usize], is_vocabulary: bool, model_weights: usize) -> Self {
        let [_rows, columns] = *shape else { return Self::F32 };
        if columns.is_multiple_of(K_BLOCK_VALUES) && model_weights >= SMALL_MODEL_WEIGHTS {
            if is_vocabulary { Self::Q6K } else { Self::Q4K }
        } else if columns.is_multiple_of(Q8_BLOCK_VALUES) {
            Self::Q8
        } else {
            Self::F32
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

    /// Returns the encoded size of a row of `columns` values.
    pub fn row_bytes(self, columns: usize) -> usize {
        // SAFETY: this is arithmetic on a valid type, and `choose` made `columns` a whole number of blocks.
        unsafe { sys::ggml_row_size(self.ggml_type(), columns as i64) }
    }

    /// Encodes whole rows of `columns` values, on all cores.
    pub fn encode(self, values: &[f32], columns: usize) -> Vec<u8> {
        let total_rows = values.len() / columns;
        let row_bytes = self.row_bytes(columns);
        let rows_per_thread = total_rows.div_ceil(num_cpus::get()).max(1);
        let mut encoded = vec![0; total_rows * row_bytes];
        std::thread::scope(|scope| {
            let inputs = values.chunks(rows_per_thread * columns);
            let outputs = encoded.chunks_mut(rows_per_thread * row_bytes);
            for (input, output) in inputs.zip(outputs) {
                let rows = (output.len() / row_bytes) as i64;
                let columns = columns as i64;
                scope.spawn(move || {
                    let source = input.as_ptr();
                    let target = output.as_mut_ptr().cast();
                    let importance = std::ptr::null();
                    // SAFETY: both slices hold exactly `rows` rows, and these formats need no importance matrix.
                    unsafe { sys::ggml_quantize_chunk(self.ggml_type(), source, target, 0, rows, columns, importance) }
                });
            }
        });
        encoded
    }
}
