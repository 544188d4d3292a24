//! Writes the head of a GGUF file (version 3): metadata, then the table of tensors.

/// Each tensor's data starts at a multiple of this.
pub const ALIGNMENT: usize = 32;

pub enum Value {
    Count(u32),
    Number(f32),
    Flag(bool),
    Text(String),
    Texts(Vec<String>),
    Integers(Vec<i32>),
}

pub type Metadata = Vec<(&'static str, Value)>;

pub struct TensorEntry<'a> {
    pub name: &'a str,
    /// Outermost first, as safetensors has them.
    pub shape: &'a [usize],
    pub ggml_type: u32,
    pub bytes: usize,
}

const U32: u32 = 4;
const I32: u32 = 5;
const F32: u32 = 6;
const BOOL: u32 = 7;
const STRING: u32 = 8;
const ARRAY: u32 = 9;

#[derive(Default)]
struct Head(Vec<u8>);

impl Head {
    fn word(&mut self, word: u32) -> &mut Self {
        self.0.extend(word.to_le_bytes());
        self
    }

    fn size(&mut self, size: usize) -> &mut Self {
        self.0.extend((size as u64).to_le_bytes());
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.size(text.len()).0.extend(text.as_bytes());
        self
    }

    fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Count(count) => self.word(U32).word(*count),
            Value::Number(number) => self.word(F32).word(number.to_bits()),
            Value::Text(text) => self.word(STRING).text(text),
            Value::Flag(flag) => {
                self.word(BOOL).0.push(u8::from(*flag));
                self
            }
            Value::Texts(texts) => {
                let head = self.word(ARRAY).word(STRING).size(texts.len());
                texts.iter().fold(head, |head, text| head.text(text))
            }
            Value::Integers(integers) => {
                let head = self.word(ARRAY).word(I32).size(integers.len());
                integers.iter().fold(head, |head, integer| head.word(integer.cast_unsigned()))
            }
        }
    }
}

pub fn head(metadata: &Metadata, tensors: &[TensorEntry]) -> Vec<u8> {
    let mut head = Head(b"GGUF".to_vec());
    head.word(3).size(tensors.len()).size(metadata.len());
    for (key, value) in metadata {
        head.text(key).value(value);
    }
    let mut offset = 0;
    for tensor in tensors {
        head.text(tensor.name).word(tensor.shape.len() as u32);
        for &length in tensor.shape.iter().rev() {
            head.size(length);
        }
        head.word(tensor.ggml_type).size(offset);
        offset += tensor.bytes.next_multiple_of(ALIGNMENT);
    }
    let mut bytes = head.0;
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
    bytes
}
