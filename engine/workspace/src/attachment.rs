//! Turns a file or a folder into an attachment for a message.

use std::fmt;
use std::io::{self, Read};

use praisonai_state::{Attachment, Image};

use crate::files::{self, FileError};
use crate::image::{self, ImageError};
use crate::path::ResolvedPath;
use crate::work_dir::WorkDir;

/// The most text that is attached from one file in the workspace.
const MAX_TEXT_BYTES: usize = 50_000;
/// The most that is read of a file to find a range of lines in it.
const MAX_SEARCHED_BYTES: u64 = 16 << 20;
const MAX_LISTED_ENTRIES: usize = 50;
/// These are left out of a folder's listing even where no ignore file says so.
const UNLISTED: &[&str] = &["node_modules", "__pycache__", "venv"];

/// Why something cannot be attached.
#[derive(Debug, thiserror::Error)]
pub enum AttachmentError {
    /// It is binary, and not an image that providers take.
    #[error("it is not text, nor a PNG, JPEG, GIF or WebP image")]
    Unsupported,
    /// It is an image that cannot be sent.
    #[error(transparent)]
    Image(#[from] ImageError),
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
    if image::is_image(bytes) {
        let Image { media_type, data } = image::fit_or_pass(bytes)?;
        return Ok(Attachment::Image { name, media_type, data });
    }
    let content = files::text(bytes);
    if content.contains('\0') {
        return Err(AttachmentError::Unsupported);
    }
    Ok(Attachment::Text { name, content: content.into() })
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
    let mut bytes = Vec::new();
    // Any character of the text that is attached has at most four bytes.
    let for_text = if lines.is_some() { MAX_SEARCHED_BYTES } else { 4 * MAX_TEXT_BYTES as u64 };
    (&file).take(for_text).read_to_end(&mut bytes)?;
    if image::is_image(&bytes) {
        file.take(image::MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    }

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
    fn other_binary_content_and_large_damaged_images_are_refused() {
        assert!(matches!(attachment("a.png", b"a\0b"), Err(AttachmentError::Unsupported)));
        let mut image = b"\x89PNG".to_vec();
        image.resize(3_750_001, 0);
        assert!(matches!(attachment("a", &image), Err(AttachmentError::Image(_))));
    }
}
