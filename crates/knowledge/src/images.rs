//! Makes a picture fit to send to a model.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};
use kinglet_model::Image;
use std::io::Cursor;
use std::path::Path;

use crate::{KnowledgeError, KnowledgeResult};

/// The size, in bytes, of the largest image file that callers should read.
pub const MAX_IMAGE_BYTES: u64 = 20_000_000;
/// Models scale down a picture with a longer side than this themselves, so more pixels would be wasted.
const MAX_SIDE_PIXELS: u32 = 1568;
/// A picture may take this much memory once it is decoded, which is 50 megapixels with transparency.
const MAX_DECODED_BYTES: u64 = 200_000_000;

/// Tells, by its extension, whether `path` is an image in a format that can be read.
pub fn is_image(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
}

/// Returns the picture in `bytes` upright, small enough, and without its metadata, such as where it was taken. An error
/// calls it `name`.
pub fn prepared(name: &str, bytes: &[u8]) -> KnowledgeResult<Image> {
    convert(bytes).map_err(|cause| KnowledgeError::Unreadable {
        name: name.to_owned(),
        reason: format!("cannot be read ({cause}); give a PNG, JPEG, WebP or GIF of at most 50 megapixels"),
    })
}

/// Decodes a picture from Base64, and makes it fit to send as [`prepared`] does.
pub fn from_base64(name: &str, encoded: &str) -> KnowledgeResult<Image> {
    prepared(name, &BASE64.decode(encoded).unwrap_or_default())
}

/// Encodes a JPEG again as a JPEG, and anything else as a PNG.
fn convert(bytes: &[u8]) -> ImageResult<Image> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let format = if reader.format() == Some(ImageFormat::Jpeg) { ImageFormat::Jpeg } else { ImageFormat::Png };
    let mut decoder = reader.into_decoder()?;
    check_decoded_size(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = scale_down(DynamicImage::from_decoder(decoder)?);
    picture.apply_orientation(orientation);
    let mut encoded = Cursor::new(Vec::new());
    picture.write_to(&mut encoded, format)?;
    Ok(Image { media_type: format.to_mime_type().to_owned(), base64: BASE64.encode(encoded.into_inner()) })
}

fn check_decoded_size(bytes: u64) -> ImageResult<()> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    limits.reserve(bytes)
}

fn scale_down(picture: DynamicImage) -> DynamicImage {
    let longest_side = picture.width().max(picture.height());
    if longest_side > MAX_SIDE_PIXELS * 2 {
        // This method is much quicker, but gives jagged edges unless the picture shrinks a lot.
        picture.thumbnail(MAX_SIDE_PIXELS, MAX_SIDE_PIXELS)
    } else if longest_side > MAX_SIDE_PIXELS {
        picture.resize(MAX_SIDE_PIXELS, MAX_SIDE_PIXELS, FilterType::Triangle)
    } else {
        picture
    }
}
