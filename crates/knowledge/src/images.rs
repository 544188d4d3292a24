//! Makes a picture fit to send to a model.

use base64::Engine;
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};
use kinglet_model::Image;
use std::io::Cursor;
use std::path::Path;

use crate::{KnowledgeError, Known};

pub const LARGEST_IMAGE: u64 = 20_000_000;
/// Models scale a larger one down themselves.
const LONGEST_SIDE: u32 = 1568;
/// Of a picture once it is unpacked: 50 megapixels, with transparency.
const MOST_BYTES: u64 = 200_000_000;

pub fn is_image(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
}

/// Upright, small enough, and without its metadata, such as where it was taken.
pub fn prepared(name: &str, bytes: &[u8]) -> Known<Image> {
    let unreadable =
        |cause| format!("cannot be read ({cause}); give a PNG, JPEG, WebP or GIF of at most 50 megapixels");
    convert(bytes).map_err(|cause| KnowledgeError::Unreadable(name.to_owned(), unreadable(cause)))
}

pub fn from_base64(name: &str, encoded: &str) -> Known<Image> {
    prepared(name, &base64::engine::general_purpose::STANDARD.decode(encoded).unwrap_or_default())
}

fn convert(bytes: &[u8]) -> ImageResult<Image> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let format = if reader.format() == Some(ImageFormat::Jpeg) { ImageFormat::Jpeg } else { ImageFormat::Png };
    let (mut decoder, mut limits) = (reader.into_decoder()?, Limits::default());
    limits.max_alloc = Some(MOST_BYTES);
    limits.reserve(decoder.total_bytes())?;
    let (orientation, mut picture) = (decoder.orientation()?, DynamicImage::from_decoder(decoder)?);
    if picture.width().max(picture.height()) > LONGEST_SIDE * 2 {
        picture = picture.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    } else if picture.width().max(picture.height()) > LONGEST_SIDE {
        picture = picture.resize(LONGEST_SIDE, LONGEST_SIDE, FilterType::Triangle);
    }
    picture.apply_orientation(orientation);
    let mut encoded = Cursor::new(Vec::new());
    picture.write_to(&mut encoded, format)?;
    let base64 = base64::engine::general_purpose::STANDARD.encode(encoded.into_inner());
    Ok(Image { media_type: format.to_mime_type().to_owned(), base64 })
}
