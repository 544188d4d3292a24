//! The tensors of safetensors files, under the names and in the order that llama.cpp expects.

use half::{bf16, f16};
use kinglet_model::ModelError;
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::{Architecture, cannot_import};

const LARGEST_HEADER: u64 = 100 << 20;
/// Values converted at a time, which bounds the import's memory.
const BLOCK_VALUES: usize = 2 << 20;

pub struct Tensor<'a> {
    pub name: String,
    pub shape: Vec<usize>,
    pub file: &'a Path,
    offset: u64,
    dtype: Dtype,
    /// For queries and keys, the rows of one head.
    rotary_rows: Option<usize>,
}

pub(super) fn list<'a>(file: &'a Path, architecture: &dyn Architecture) -> Result<Vec<Tensor<'a>>, ModelError> {
    let (header, data_start) = read_header(file).map_err(|error| ModelError::corrupt(file, error))?;
    let mut tensors = Vec::new();
    for original in header.offset_keys() {
        let Some(info) = header.info(&original).filter(|_| !architecture.is_unused(&original)) else {
            continue;
        };
        let unusable = || cannot_import(format!("its tensor {original} is of an unknown kind"));
        let name = architecture.tensor_name(&original).ok_or_else(unusable)?;
        let is_float = matches!(info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16);
        if !is_float || !matches!(info.shape.len(), 1 | 2) || info.shape.contains(&0) {
            return Err(unusable());
        }
        let heads = architecture.rotary_heads(&name);
        if heads.is_some_and(|heads| info.shape.len() != 2 || info.shape[0] % (2 * heads) != 0) {
            return Err(unusable());
        }
        tensors.push(Tensor {
            name,
            shape: info.shape.clone(),
            file,
            offset: data_start + info.data_offsets.0 as u64,
            dtype: info.dtype,
            rotary_rows: heads.map(|heads| info.shape[0] / heads),
        });
    }
    Ok(tensors)
}

fn read_header(path: &Path) -> io::Result<(Metadata, u64)> {
    let mut file = File::open(path)?;
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length).min(LARGEST_HEADER);
    let header: Metadata = serde_json::from_reader(io::BufReader::new((&file).take(length)))?;
    if file.metadata()?.len().checked_sub(8 + length) != Some(header.data_len() as u64) {
        return Err(io::Error::other("its length is not what its header says"));
    }
    Ok((header, 8 + length))
}

impl Tensor<'_> {
    pub fn values(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn columns(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    pub fn is_vocabulary(&self) -> bool {
        !self.name.starts_with("blk.")
    }

    /// ggml adds these to other tensors without decoding them.
    pub fn is_added_as_it_is(&self) -> bool {
        ["position_embd.weight", "token_types.weight"].contains(&self.name.as_str())
    }

    /// The values in blocks of whole rows.
    pub fn blocks(&self) -> io::Result<impl Iterator<Item = io::Result<Vec<f32>>>> {
        let mut file = File::open(self.file)?;
        file.seek(SeekFrom::Start(self.offset))?;
        let columns = self.columns();
        let block = columns * self.rotary_rows.unwrap_or((BLOCK_VALUES / columns).max(1));
        Ok((0..self.values()).step_by(block).map(move |start| {
            let mut bytes = vec![0; block.min(self.values() - start) * self.dtype.bitsize() / 8];
            file.read_exact(&mut bytes)?;
            let values = decode(&bytes, self.dtype);
            if !values.iter().all(|value| value.is_finite()) {
                return Err(io::Error::other(format!("{} holds values that are no numbers", self.name)));
            }
            Ok(if self.rotary_rows.is_some() { interleave_halves(&values, columns) } else { values })
        }))
    }
}

fn decode(bytes: &[u8], dtype: Dtype) -> Vec<f32> {
    match dtype {
        Dtype::BF16 => bytes.as_chunks().0.iter().map(|b| bf16::from_le_bytes(*b).to_f32()).collect(),
        Dtype::F16 => bytes.as_chunks().0.iter().map(|b| f16::from_le_bytes(*b).to_f32()).collect(),
        _ => bytes.as_chunks().0.iter().map(|b| f32::from_le_bytes(*b)).collect(),
    }
}

/// `transformers` rotates row `i` of a head with row `i + half`; llama.cpp rotates neighbours.
fn interleave_halves(head: &[f32], columns: usize) -> Vec<f32> {
    let (first, second) = head.split_at(head.len() / 2);
    first.chunks(columns).zip(second.chunks(columns)).flat_map(|(a, b)| [a, b]).flatten().copied().collect()
}
