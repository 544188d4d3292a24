//! Reads the tensors of safetensors files, under the names and in the order of rows that llama.cpp expects.

use half::{bf16, f16};
use kinglet_model::ModelError;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::architecture::Architecture;
use super::files::cannot_import;

/// A safetensors file opens with the length of its header, in this many bytes.
const LENGTH_FIELD_BYTES: usize = 8;
const MAX_HEADER_BYTES: u64 = 100 << 20;
/// This many values are converted at a time, which bounds the import's memory.
const BLOCK_VALUES: usize = 2 << 20;

/// A vector or matrix of weights, whose values are still on disk.
pub struct Tensor<'a> {
    /// The name by which llama.cpp knows the tensor.
    pub name: String,
    pub shape: Vec<usize>,
    pub file: &'a Path,
    /// The position in `file` at which the values start.
    offset: u64,
    dtype: Dtype,
    /// The number of rows in one attention head, if this is a matrix of queries or keys whose rows are interleaved.
    rotary_head_rows: Option<usize>,
}

/// Lists the tensors in `file` that llama.cpp uses, and fails if one of them cannot be imported.
pub fn list<'a>(file: &'a Path, architecture: &dyn Architecture) -> Result<Vec<Tensor<'a>>, ModelError> {
    let (header, data_start) = read_header(file).map_err(|error| ModelError::corrupt(file, error))?;
    let mut tensors = Vec::new();
    for original_name in header.offset_keys() {
        if architecture.is_unused(&original_name) {
            continue;
        }
        let Some(info) = header.info(&original_name) else { continue };
        let unknown_kind = || cannot_import(format!("its tensor {original_name} is of an unknown kind"));
        let name = architecture.tensor_name(&original_name).ok_or_else(unknown_kind)?;
        let rotary_heads = architecture.heads_to_interleave(&name);
        if !is_float_vector_or_matrix(info) || rotary_heads.is_some_and(|heads| !splits_into_half_heads(info, heads)) {
            return Err(unknown_kind());
        }
        tensors.push(Tensor {
            name,
            shape: info.shape.clone(),
            file,
            offset: data_start + info.data_offsets.0 as u64,
            dtype: info.dtype,
            rotary_head_rows: rotary_heads.map(|heads| info.shape[0] / heads),
        });
    }
    Ok(tensors)
}

fn is_float_vector_or_matrix(info: &TensorInfo) -> bool {
    let is_float = matches!(info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16);
    is_float && matches!(info.shape.len(), 1 | 2) && !info.shape.contains(&0)
}

/// Returns whether this is a matrix that gives each of `heads` an even number of rows.
fn splits_into_half_heads(info: &TensorInfo, heads: usize) -> bool {
    info.shape.len() == 2 && info.shape[0].is_multiple_of(2 * heads)
}

/// Returns a safetensors file's header, and the position at which its data starts.
fn read_header(path: &Path) -> io::Result<(Metadata, u64)> {
    let mut file = File::open(path)?;
    let mut length_field = [0; LENGTH_FIELD_BYTES];
    file.read_exact(&mut length_field)?;
    let header_bytes = u64::from_le_bytes(length_field).min(MAX_HEADER_BYTES);
    let header: Metadata = serde_json::from_reader(io::BufReader::new((&file).take(header_bytes)))?;

    let data_start = LENGTH_FIELD_BYTES as u64 + header_bytes;
    let data_bytes = file.metadata()?.len().checked_sub(data_start);
    if data_bytes != Some(header.data_len() as u64) {
        return Err(io::Error::other("its length is not what its header says"));
    }
    Ok((header, data_start))
}

impl Tensor<'_> {
    pub fn value_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// Returns the number of values in a row.
    pub fn columns(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    /// Returns whether the tensor stands outside the layers, as the matrices with a row for each token do.
    pub fn is_vocabulary(&self) -> bool {
        !self.name.starts_with("blk.")
    }

    /// Returns whether ggml adds this tensor to others without decoding it, so that it must not be quantised.
    pub fn needs_full_precision(&self) -> bool {
        matches!(self.name.as_str(), "position_embd.weight" | "token_types.weight")
    }

    /// Reads the values in blocks of whole rows. A rotary tensor comes one head at a time.
    pub fn blocks(&self) -> io::Result<impl Iterator<Item = io::Result<Vec<f32>>>> {
        let mut file = File::open(self.file)?;
        file.seek(SeekFrom::Start(self.offset))?;
        let block_rows = self.rotary_head_rows.unwrap_or((BLOCK_VALUES / self.columns()).max(1));
        let block_values = block_rows * self.columns();
        let total = self.value_count();
        let starts = (0..total).step_by(block_values);
        Ok(starts.map(move |start| self.read_block(&mut file, block_values.min(total - start))))
    }

    /// Reads the next `count` values, with their rows in llama.cpp's order.
    fn read_block(&self, file: &mut File, count: usize) -> io::Result<Vec<f32>> {
        let mut bytes = vec![0; count * self.dtype.bitsize() / 8];
        file.read_exact(&mut bytes)?;
        let values = decode(&bytes, self.dtype);
        if !values.iter().all(|value| value.is_finite()) {
            return Err(io::Error::other(format!("{} holds values that are no numbers", self.name)));
        }
        if self.rotary_head_rows.is_some() {
            return Ok(interleave_halves(&values, self.columns()));
        }
        Ok(values)
    }
}

fn decode(bytes: &[u8], dtype: Dtype) -> Vec<f32> {
    match dtype {
        Dtype::BF16 => bytes.as_chunks().0.iter().map(|value| bf16::from_le_bytes(*value).to_f32()).collect(),
        Dtype::F16 => bytes.as_chunks().0.iter().map(|value| f16::from_le_bytes(*value).to_f32()).collect(),
        _ => bytes.as_chunks().0.iter().map(|value| f32::from_le_bytes(*value)).collect(),
    }
}

/// Reorders the rows of one head, since `transformers` rotates row `i` with row `i + half`, and llama.cpp rotates
/// neighbours.
fn interleave_halves(head: &[f32], columns: usize) -> Vec<f32> {
    let (first_half, second_half) = head.split_at(head.len() / 2);
    let mut interleaved = Vec::with_capacity(head.len());
    for (row, partner) in first_half.chunks(columns).zip(second_half.chunks(columns)) {
        interleaved.extend_from_slice(row);
        interleaved.extend_from_slice(partner);
    }
    interleaved
}
