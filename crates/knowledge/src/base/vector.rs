//! Embedding vectors, quantised to one byte for each number so that a search can read them all.

/// The number with the largest magnitude is stored as this, or as its negative.
const QUANTIZED_MAX: f32 = 127.0;

/// A vector in its stored form: a little-endian `f32` scale, and then one signed byte for each number. Once scaled, its
/// length is 1.
#[derive(Default)]
pub struct QuantizedVector(Vec<u8>);

impl QuantizedVector {
    pub fn new(numbers: &[f32]) -> Self {
        let largest = numbers.iter().fold(f32::MIN_POSITIVE, |largest, number| largest.max(number.abs()));
        let quantized: Vec<i8> =
            numbers.iter().map(|number| (number / largest * QUANTIZED_MAX).round() as i8).collect();
        let length = quantized.iter().map(|&number| f32::from(number).powi(2)).sum::<f32>().sqrt().max(1.0);
        let mut bytes = length.recip().to_le_bytes().to_vec();
        bytes.extend(quantized.into_iter().map(i8::cast_unsigned));
        Self(bytes)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Computes the cosine similarity with another vector in its `stored` form. It is 0 if their sizes differ.
    pub fn cosine(&self, stored: &[u8]) -> f32 {
        let Some((own_scale, own)) = self.0.split_first_chunk() else { return 0.0 };
        let Some((other_scale, other)) = stored.split_first_chunk() else { return 0.0 };
        if own.len() != other.len() {
            return 0.0;
        }
        dot_product(own, other) as f32 * f32::from_le_bytes(*own_scale) * f32::from_le_bytes(*other_scale)
    }
}

/// Multiplies two vectors of signed bytes. The arithmetic wraps, so that no overflow check slows the loop.
fn dot_product(left: &[u8], right: &[u8]) -> i32 {
    let widen = |byte: &u8| i32::from(byte.cast_signed());
    left.iter().zip(right).map(|(left, right)| widen(left).wrapping_mul(widen(right))).fold(0, i32::wrapping_add)
}
