//! Writes the header of a GGUF file, which holds the metadata and then the table of tensors.

const MAGIC: &[u8] = b"GGUF";
const VERSION: u32 = 3;
/// Each tensor's data starts at a multiple of this.
const ALIGNMENT: usize = 32;
/// The version of ggml's quantised formats, which a file states as `general.quantization_version`.
pub const QUANTISATION_VERSION: u32 = 2;

// GGUF's codes for the types of metadata values.
const TYPE_U32: u32 = 4;
const TYPE_I32: u32 = 5;
const TYPE_F32: u32 = 6;
const TYPE_BOOL: u32 = 7;
const TYPE_STRING: u32 = 8;
const TYPE_ARRAY: u32 = 9;

/// One value of a file's metadata.
pub enum Value {
    U32(u32),
    F32(f32),
    Bool(bool),
    String(String),
    StringArray(Vec<String>),
    I32Array(Vec<i32>),
}

/// Some of a file's keys and values, in the order in which they are written.
pub type Metadata = Vec<(&'static str, Value)>;

/// One row of the table of tensors.
pub struct TensorEntry<'a> {
    pub name: &'a str,
    /// The lengths of the dimensions, with the outermost first, as safetensors has them.
    pub shape: Vec<usize>,
    pub ggml_type: u32,
    /// The size of the tensor's data, without padding.
    pub bytes: usize,
}

/// Encodes all that stands before the first tensor's data.
pub fn header(metadata: &[(String, Value)], tensors: &[TensorEntry]) -> Vec<u8> {
    let mut writer = HeaderWriter { bytes: MAGIC.to_vec() };
    writer.write_u32(VERSION);
    writer.write_size(tensors.len());
    writer.write_size(metadata.len());
    for (key, value) in metadata {
        writer.write_string(key);
        writer.write_value(value);
    }
    let mut offset = 0;
    for tensor in tensors {
        writer.write_tensor_entry(tensor, offset);
        offset += tensor.bytes.next_multiple_of(ALIGNMENT);
    }
    let padding = padding_after(writer.bytes.len());
    writer.bytes.extend(padding);
    writer.bytes
}

/// Returns the zeros that must follow `length` bytes for the next tensor to be aligned.
pub fn padding_after(length: usize) -> Vec<u8> {
    vec![0; length.next_multiple_of(ALIGNMENT) - length]
}

struct HeaderWriter {
    bytes: Vec<u8>,
}

impl HeaderWriter {
    fn write_u32(&mut self, number: u32) {
        self.bytes.extend(number.to_le_bytes());
    }

    fn write_size(&mut self, size: usize) {
        self.bytes.extend((size as u64).to_le_bytes());
    }

    fn write_string(&mut self, text: &str) {
        self.write_size(text.len());
        self.bytes.extend(text.as_bytes());
    }

    fn start_array(&mut self, element_type: u32, length: usize) {
        self.write_u32(TYPE_ARRAY);
        self.write_u32(element_type);
        self.write_size(length);
    }

    fn write_value(&mut self, value: &Value) {
        match value {
            Value::U32(number) => {
                self.write_u32(TYPE_U32);
                self.write_u32(*number);
            }
            Value::F32(number) => {
                self.write_u32(TYPE_F32);
                self.write_u32(number.to_bits());
            }
            Value::Bool(flag) => {
                self.write_u32(TYPE_BOOL);
                self.bytes.push(u8::from(*flag));
            }
            Value::String(text) => {
                self.write_u32(TYPE_STRING);
                self.write_string(text);
            }
            Value::StringArray(texts) => {
                self.start_array(TYPE_STRING, texts.len());
                for text in texts {
                    self.write_string(text);
                }
            }
            Value::I32Array(numbers) => {
                self.start_array(TYPE_I32, numbers.len());
                for number in numbers {
                    self.write_u32(number.cast_unsigned());
                }
            }
        }
    }

    /// Writes the table's row for a tensor whose data starts `offset` bytes after the header.
    fn write_tensor_entry(&mut self, tensor: &TensorEntry, offset: usize) {
        self.write_string(tensor.name);
        self.write_u32(tensor.shape.len() as u32);
        // GGUF lists the innermost dimension first.
        for &length in tensor.shape.iter().rev() {
            self.write_size(length);
        }
        self.write_u32(tensor.ggml_type);
        self.write_size(offset);
    }
}
