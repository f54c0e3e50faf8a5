//! Turns a file or a folder into an attachment for a message.

use std::fmt;
use std::io::{self, Read};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use praisonai_state::Attachment;
use praisonai_state::words::thousands;

use crate::files::{self, FileError};
use crate::path::ResolvedPath;
use crate::work_dir::WorkDir;

/// The most text that is attached from one file in the workspace.
const MAX_TEXT_BYTES: usize = 50_000;
/// The most that is read of a file to find a range of lines in it.
const MAX_SEARCHED_BYTES: u64 = 16 << 20;
/// Providers take 5 MB of base64.
const MAX_IMAGE_BYTES: u64 = 3_750_000;
const MAX_LISTED_ENTRIES: usize = 50;
/// These are left out of a folder's listing even where no ignore file says so.
const UNLISTED: &[&str] = &["node_modules", "__pycache__", "venv"];

/// Why something cannot be attached.
#[derive(Debug, thiserror::Error)]
pub enum AttachmentError {
    /// It is binary, and not an image that providers take.
    #[error("it is not text, nor a PNG, JPEG, GIF or WebP image")]
    Unsupported,
    /// It is a larger image than providers take.
    #[error("an image may be {} bytes at most", thousands(MAX_IMAGE_BYTES))]
    ImageTooLarge,
    /// The range that was asked for holds none of its lines.
    #[error("it has no lines {first}-{last}")]
    NoSuchLines {
        /// The first line of the range, counted from 1.
        first: usize,
        /// The last line of the range.
        last: usize,
    },
    /// It cannot be opened.
    #[error(transparent)]
    Open(#[from] FileError),
    /// It cannot be read.
    #[error(transparent)]
    Read(#[from] io::Error),
}

/// Lines of a file, counted from 1, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LineRange {
    pub(crate) first: usize,
    pub(crate) last: usize,
}

impl LineRange {
    fn select(self, text: &str) -> Result<String, AttachmentError> {
        let Self { first, last } = self;
        let lines = text.split_inclusive('\n').take(last).skip(first.saturating_sub(1));
        let selected: String = lines.collect();
        if selected.is_empty() {
            return Err(AttachmentError::NoSuchLines { first, last });
        }
        Ok(selected)
    }
}

impl fmt::Display for LineRange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.first, self.last)
    }
}

/// Makes an image or a text attachment. The bytes decide which, and not the name.
pub fn attachment(name: &str, bytes: &[u8]) -> Result<Attachment, AttachmentError> {
    let name = name.to_owned();
    let Some(media_type) = image_type(bytes) else {
        let content = files::text(bytes);
        if content.contains('\0') {
            return Err(AttachmentError::Unsupported);
        }
        return Ok(Attachment::Text { name, content: content.into() });
    };
    if bytes.len() as u64 > MAX_IMAGE_BYTES {
        return Err(AttachmentError::ImageTooLarge);
    }
    let data = BASE64_STANDARD.encode(bytes).into();
    Ok(Attachment::Image { name, media_type: media_type.to_owned(), data })
}

fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// Attaches a folder's listing, an image, or the start of a text or of a range of its lines.
pub(crate) fn attach_path(
    work_dir: &WorkDir,
    name: &str,
    path: &ResolvedPath,
    lines: Option<LineRange>,
) -> Result<Attachment, AttachmentError> {
    if path.real.is_dir() {
        return Ok(listing(name, work_dir.walk(path)));
    }
    let (file, _) = files::open(path)?;
    // One byte more than an image may have is enough to tell that it is too large.
    let limit = if lines.is_some() { MAX_SEARCHED_BYTES } else { MAX_IMAGE_BYTES + 1 };
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;

    let whole = attachment(name, &bytes)?;
    let Attachment::Text { content, .. } = &whole else { return Ok(whole) };
    Ok(match lines {
        Some(lines) => shortened_text(format!("{name}:{lines}"), &lines.select(content)?),
        None => shortened_text(name.to_owned(), content),
    })
}

fn shortened_text(name: String, text: &str) -> Attachment {
    let mut content = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
    if content.len() < text.len() {
        content.push_str("\n[Cut at 50 KB. read_file gives the rest.]");
    }
    Attachment::Text { name, content: content.into() }
}

fn listing(name: &str, mut walk: ignore::WalkBuilder) -> Attachment {
    walk.max_depth(Some(1)).hidden(true);
    let mut lines = Vec::new();
    for entry in files::readable_entries(&walk) {
        if entry.depth() == 0 || UNLISTED.iter().any(|unlisted| entry.file_name() == *unlisted) {
            continue;
        }
        let slash = if entry.path().is_dir() { "/" } else { "" };
        lines.push(format!("{}{slash}", entry.file_name().display()));
    }
    let items = lines.len();
    if items > MAX_LISTED_ENTRIES {
        lines.truncate(MAX_LISTED_ENTRIES);
        lines.push(format!("[and {} more]", items - MAX_LISTED_ENTRIES));
    }
    Attachment::Listing { name: name.to_owned(), content: lines.join("\n").into(), items }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_known_by_its_first_bytes() {
        let cases: &[(&[u8], Option<&str>)] = &[
            (b"\x89PNG\r\n", Some("image/png")),
            (b"\xff\xd8\xff\xe0", Some("image/jpeg")),
            (b"GIF89a", Some("image/gif")),
            (b"RIFF\0\0\0\0WEBP", Some("image/webp")),
            (b"RIFF\0\0\0\0WAVE", None),
            (b"GIF is a format", None),
        ];
        for (bytes, expected) in cases {
            assert_eq!(image_type(bytes), *expected);
        }
    }

    #[test]
    fn other_binary_content_and_large_images_are_refused() {
        assert!(matches!(attachment("a.png", b"a\0b"), Err(AttachmentError::Unsupported)));
        let mut image = b"\x89PNG".to_vec();
        image.resize(3_750_001, 0);
        assert!(matches!(attachment("a.png", &image), Err(AttachmentError::ImageTooLarge)));
    }
}
