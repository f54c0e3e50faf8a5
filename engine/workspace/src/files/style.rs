//! A text file's byte order mark, encoding and line endings: hidden from the model, kept on disk.

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use similar::{Algorithm, DiffOp};

/// A file's bytes, with the mark split off and UTF-16 turned into UTF-8.
pub struct Styled {
    mark: Option<(&'static Encoding, Vec<u8>)>,
    /// Bytes of a legacy encoding stay as they are, so this need not be valid UTF-8.
    pub body: Vec<u8>,
    /// The ending for new lines, in place of the one that most lines have.
    pub ending: Option<&'static str>,
}

impl Styled {
    pub fn new(bytes: &[u8]) -> Self {
        let unmarked = || Self { mark: None, body: bytes.to_vec(), ending: None };
        let Some((encoding, length)) = Encoding::for_bom(bytes) else { return unmarked() };
        let (mark, rest) = bytes.split_at(length);
        let body = match encoding.decode_without_bom_handling_and_without_replacement(rest) {
            Some(text) => text.as_bytes().to_vec(),
            None if encoding == UTF_8 => rest.to_vec(),
            None => return unmarked(),
        };
        Self { mark: Some((encoding, mark.to_vec())), body, ending: None }
    }

    /// A stretch of the body, as a file of its own.
    pub fn part(&self, range: std::ops::Range<usize>) -> Self {
        Self { mark: None, body: self.body[range].to_vec(), ending: None }
    }

    /// The ending of the line that holds this offset, if it has one nearby.
    pub fn line_ending_at(&self, offset: usize) -> Option<&'static str> {
        let end = offset + self.body[offset..].iter().take(4096).position(|byte| *byte == b'\n')?;
        Some(if self.body[..end].ends_with(b"\r") { "\r\n" } else { "\n" })
    }

    pub fn is_binary(&self) -> bool {
        self.body.contains(&0)
    }

    /// The ending that most lines have.
    pub fn line_ending(&self) -> &'static str {
        let lines = self.body.iter().filter(|byte| **byte == b'\n').count();
        let crlf = self.body.windows(2).filter(|pair| pair == b"\r\n").count();
        if crlf * 2 > lines { "\r\n" } else { "\n" }
    }

    /// The bytes of this file once `body` has replaced its own.
    pub fn with_body(&self, body: &[u8]) -> Vec<u8> {
        match &self.mark {
            None => body.to_vec(),
            Some((encoding, mark)) if *encoding == UTF_8 => [mark, body].concat(),
            Some((encoding, mark)) => {
                let to_bytes =
                    if *encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
                let text = String::from_utf8_lossy(body);
                mark.iter().copied().chain(text.encode_utf16().flat_map(to_bytes)).collect()
            }
        }
    }

    /// The bytes of this file once `content` has replaced all of it. A line that reads as before
    /// keeps its bytes, and any other takes the file's line ending.
    pub fn rewritten(&self, content: &str) -> Vec<u8> {
        let content =
            content.strip_prefix('\u{feff}').filter(|_| self.mark.is_some()).unwrap_or(content);
        if content.contains("\r\n") {
            return self.with_body(content.as_bytes());
        }
        let old: Vec<_> = self.body.split_inclusive(|byte| *byte == b'\n').collect();
        let as_read: Vec<_> =
            old.iter().map(|line| String::from_utf8_lossy(line).replace("\r\n", "\n")).collect();
        let new: Vec<_> = content.split_inclusive('\n').map(str::to_owned).collect();
        let (mut body, ending) = (Vec::new(), self.ending.unwrap_or_else(|| self.line_ending()));
        let deadline = Some(std::time::Instant::now() + super::diff::DIFF_PATIENCE);
        for op in similar::capture_diff_slices_deadline(Algorithm::Myers, &as_read, &new, deadline)
        {
            match op {
                DiffOp::Equal { .. } => body.extend(old[op.old_range()].concat()),
                _ => body.extend(new[op.new_range()].concat().replace('\n', ending).bytes()),
            }
        }
        self.with_body(&body)
    }
}
