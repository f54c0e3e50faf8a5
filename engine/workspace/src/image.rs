//! Makes a picture fit what every provider takes.

use std::io::Cursor;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use praisonai_state::Image;

/// The largest file that is taken for a picture.
pub const MAX_FILE_BYTES: u64 = 32 << 20;
/// Providers take 5 MB of base64.
const MAX_BYTES: usize = 3_750_000;
/// Anthropic's limit for a request with many pictures, which is the strictest.
const MAX_SIDE: u32 = 2000;
const MAX_PIXELS: u64 = 64_000_000;
const JPEG_QUALITY: u8 = 85;

/// Why a picture cannot be shown.
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    /// It is past a limit.
    #[error("an image may have {} MiB and {} million pixels at most", MAX_FILE_BYTES >> 20, MAX_PIXELS / 1_000_000)]
    TooLarge,
    /// A provider would refuse it, and with it every later request.
    #[error("the image is damaged: {0}")]
    Damaged(#[from] image::ImageError),
}

/// A picture that is ready to be sent.
pub struct Fitted {
    /// The picture.
    pub image: Image,
    /// Its width and height as they were.
    original: (u32, u32),
    size: (u32, u32),
}

impl Fitted {
    /// The words that go with it.
    pub fn describe(&self, name: &str) -> String {
        let ((width, height), (new_width, new_height)) = (self.original, self.size);
        let scaled = if self.size == self.original {
            String::new()
        } else {
            format!(", shown at {new_width}x{new_height}")
        };
        format!("{name} is an image of {width}x{height}{scaled}.")
    }
}

fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some(ImageFormat::Png),
        other => image::guess_format(other).ok().filter(ImageFormat::reading_enabled),
    }
}

/// Whether a file that starts so is a PNG, JPEG, GIF or WebP image.
pub fn is_image(start: &[u8]) -> bool {
    format_of(start).is_some()
}

/// Checks a picture, and scales it down if it is too large. Of an animation, the first frame is taken.
pub fn fit(bytes: &[u8]) -> Result<Fitted, ImageError> {
    let format = image::guess_format(bytes)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    if bytes.len() as u64 > MAX_FILE_BYTES || u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(ImageError::TooLarge);
    }
    let orientation = decoder.orientation()?;
    let decoded = DynamicImage::from_decoder(decoder)?;
    let original = (width, height);
    let is_taken_everywhere = matches!(format, ImageFormat::Png | ImageFormat::Jpeg);
    if is_taken_everywhere && width.max(height) <= MAX_SIDE && bytes.len() <= MAX_BYTES {
        return Ok(Fitted { image: encoded(format, bytes), original, size: original });
    }

    // One kind of pixel keeps the code for scaling small.
    let mut pixels = decoded.into_rgba8();
    let longest = width.max(height);
    if longest > MAX_SIDE {
        let scaled =
            |side: u32| (u64::from(side) * u64::from(MAX_SIDE) / u64::from(longest)).max(1) as u32;
        pixels = image::imageops::thumbnail(&pixels, scaled(width), scaled(height));
    }
    let pixels = upright(pixels, orientation);
    let size = pixels.dimensions();
    let mut file = Vec::new();
    if format != ImageFormat::Jpeg {
        pixels.write_with_encoder(PngEncoder::new(&mut file))?;
        if file.len() <= MAX_BYTES {
            return Ok(Fitted { image: encoded(ImageFormat::Png, &file), original, size });
        }
    }
    for quality in [JPEG_QUALITY, JPEG_QUALITY / 2] {
        file.clear();
        JpegEncoder::new_with_quality(&mut file, quality).encode_image(&pixels)?;
        if file.len() <= MAX_BYTES {
            return Ok(Fitted { image: encoded(ImageFormat::Jpeg, &file), original, size });
        }
    }
    Err(ImageError::TooLarge)
}

/// A camera stores how a photograph is to be turned, and that note is lost when it is written anew.
fn upright(
    pixels: image::RgbaImage,
    orientation: image::metadata::Orientation,
) -> image::RgbaImage {
    use image::metadata::Orientation as O;
    match orientation {
        O::Rotate90 => image::imageops::rotate90(&pixels),
        O::Rotate180 => image::imageops::rotate180(&pixels),
        O::Rotate270 => image::imageops::rotate270(&pixels),
        _ => pixels,
    }
}

fn encoded(format: ImageFormat, bytes: &[u8]) -> Image {
    Image {
        media_type: format.to_mime_type().to_owned(),
        data: BASE64_STANDARD.encode(bytes).into(),
    }
}

/// The same as [`fit`], for a picture that the user has chosen. One that cannot be decoded here is
/// left for the provider to judge.
pub(crate) fn fit_or_pass(bytes: &[u8]) -> Result<Image, ImageError> {
    match (fit(bytes), format_of(bytes)) {
        (Err(ImageError::Damaged(_)), Some(format)) if bytes.len() <= MAX_BYTES => {
            Ok(encoded(format, bytes))
        }
        (fitted, _) => Ok(fitted?.image),
    }
}

/// The same as [`fit`], for a picture in base64.
pub fn fit_encoded(text: &str) -> Option<Fitted> {
    let compact: String = text.split_whitespace().collect();
    fit(&BASE64_STANDARD.decode(compact).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn png(width: u32, height: u32) -> Vec<u8> {
        let mut file = Vec::new();
        image::GrayImage::new(width, height)
            .write_with_encoder(PngEncoder::new(&mut file))
            .unwrap();
        file
    }

    #[test]
    fn a_small_picture_is_sent_as_it_is_and_a_large_one_is_scaled() {
        let small = png(3, 2);
        assert_eq!(*fit(&small).unwrap().image.data, BASE64_STANDARD.encode(&small));
        let wide = fit(&png(8000, 40)).unwrap();
        assert_eq!(wide.describe("a"), "a is an image of 8000x40, shown at 2000x10.");
        assert_eq!(fit_encoded(&wide.image.data).unwrap().original, (2000, 10));
        assert_eq!(fit(&png(1, 5000)).unwrap().size, (1, 2000));
    }

    #[test]
    fn a_picture_that_is_cut_off_is_refused() {
        let whole = png(50, 50);
        assert!(
            is_image(&whole[..20]) && !is_image(b"GIF is a format") && !is_image(b"BM is text")
        );
        assert!(matches!(fit(&whole[..whole.len() - 30]), Err(ImageError::Damaged(_))));
    }
}
