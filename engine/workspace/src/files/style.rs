//! A text file's byte order mark, encoding and line endings. They are hidden from the model, and
//! kept on disk.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use similar::DiffOp;

use super::diff::line_operations;

/// How far the end of a line is looked for, in bytes.
const MAX_LINE_SEARCH: usize = 4096;

/// A file's bytes, with the byte order mark split off and UTF-16 turned into UTF-8.
pub struct Styled {
    mark: Option<ByteOrderMark>,
    /// The text. Bytes of a legacy encoding stay as they are, so it need not be valid UTF-8.
    pub body: Vec<u8>,
    /// The line ending for new lines, in place of the one that most lines have.
    pub preferred_line_ending: Option<&'static str>,
}

struct ByteOrderMark {
    encoding: &'static Encoding,
    bytes: Vec<u8>,
}

impl Styled {
    /// Splits a file's bytes into style and text. Invalid UTF-16 is left as it is, with its mark.
    pub fn new(bytes: &[u8]) -> Self {
        let Some((encoding, mark_length)) = Encoding::for_bom(bytes) else {
            return Self::unmarked(bytes);
        };
        let (mark, rest) = bytes.split_at(mark_length);
        let body = match encoding.decode_without_bom_handling_and_without_replacement(rest) {
            Some(text) => text.as_bytes().to_vec(),
            None if encoding == UTF_8 => rest.to_vec(),
            None => return Self::unmarked(bytes),
        };
        Self {
            mark: Some(ByteOrderMark { encoding, bytes: mark.to_vec() }),
            body,
            preferred_line_ending: None,
        }
    }

    fn unmarked(body: &[u8]) -> Self {
        Self { mark: None, body: body.to_vec(), preferred_line_ending: None }
    }

    /// A range of the body, as a file of its own.
    pub fn part(&self, range: Range<usize>) -> Self {
        Self::unmarked(&self.body[range])
    }

    /// Whether the body holds a NUL byte, which text does not.
    pub fn is_binary(&self) -> bool {
        self.body.contains(&0)
    }

    /// The line ending that most lines have.
    pub fn line_ending(&self) -> &'static str {
        let lines = self.body.iter().filter(|byte| **byte == b'\n').count();
        let crlf_lines = self.body.windows(2).filter(|pair| pair == b"\r\n").count();
        if crlf_lines * 2 > lines { "\r\n" } else { "\n" }
    }

    /// The line ending of the line that holds this offset, if the line ends nearby.
    pub fn line_ending_at(&self, offset: usize) -> Option<&'static str> {
        let mut nearby = self.body[offset..].iter().take(MAX_LINE_SEARCH);
        let newline = offset + nearby.position(|byte| *byte == b'\n')?;
        Some(if self.body[..newline].ends_with(b"\r") { "\r\n" } else { "\n" })
    }

    /// The bytes of this file once `body` has replaced its own.
    pub fn with_body(&self, body: &[u8]) -> Vec<u8> {
        let Some(mark) = &self.mark else { return body.to_vec() };
        if mark.encoding == UTF_8 {
            return [&mark.bytes, body].concat();
        }
        let encode = if mark.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        let mut bytes = mark.bytes.clone();
        bytes.extend(String::from_utf8_lossy(body).encode_utf16().flat_map(encode));
        bytes
    }

    /// The bytes of this file once `content` has replaced all of it.
    ///
    /// A line that reads as before keeps its bytes, and any other takes the file's line ending.
    /// Content that has a CRLF of its own is taken as it is.
    pub fn rewritten(&self, mut content: &str) -> Vec<u8> {
        if self.mark.is_some() {
            content = content.strip_prefix('\u{feff}').unwrap_or(content);
        }
        if content.contains("\r\n") {
            return self.with_body(content.as_bytes());
        }

        let old_lines: Vec<&[u8]> = self.body.split_inclusive(|byte| *byte == b'\n').collect();
        let as_read = |line: &&[u8]| String::from_utf8_lossy(line).replace("\r\n", "\n");
        let old_text: Vec<String> = old_lines.iter().map(as_read).collect();
        let new_text: Vec<String> = content.split_inclusive('\n').map(str::to_owned).collect();
        let line_ending = self.preferred_line_ending.unwrap_or_else(|| self.line_ending());
        let old_bytes: Vec<&[u8]> = old_text.iter().map(String::as_bytes).collect();
        let new_bytes: Vec<&[u8]> = new_text.iter().map(String::as_bytes).collect();

        let mut body = Vec::new();
        for operation in line_operations(&old_bytes, &new_bytes) {
            if matches!(operation, DiffOp::Equal { .. }) {
                body.extend(old_lines[operation.old_range()].concat());
            } else {
                let added = new_text[operation.new_range()].concat();
                body.extend(added.replace('\n', line_ending).bytes());
            }
        }
        self.with_body(&body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_and_encoding_are_hidden_and_then_restored() {
        let cases: &[(&[u8], &[u8])] = &[
            (b"hi", b"hi"),
            (b"\xef\xbb\xbfhi", b"hi"),
            (b"\xef\xbb\xbfcaf\xe9", b"caf\xe9"),
            (b"\xff\xfeh\0i\0", b"hi"),
            (b"\xfe\xff\0h\0i", b"hi"),
            (b"\xff\xfeodd", b"\xff\xfeodd"),
        ];
        for (file, body) in cases {
            let styled = Styled::new(file);
            assert_eq!(styled.body, *body);
            assert_eq!(styled.with_body(body), *file);
        }
    }

    #[test]
    fn the_line_ending_is_that_of_most_lines() {
        for (file, ending) in
            [("", "\n"), ("a\r\n", "\r\n"), ("a\r\nb\n", "\n"), ("a\r\nb\r\nc\n", "\r\n")]
        {
            assert_eq!(Styled::new(file.as_bytes()).line_ending(), ending, "{file:?}");
        }
    }

    #[test]
    fn each_line_has_its_own_ending() {
        let styled = Styled::new(b"a\r\nb\nc");
        for (offset, ending) in [(0, Some("\r\n")), (2, Some("\r\n")), (3, Some("\n")), (5, None)] {
            assert_eq!(styled.line_ending_at(offset), ending, "{offset}");
        }
    }

    #[test]
    fn a_rewrite_keeps_the_bytes_of_unchanged_lines() {
        let cases: &[(&[u8], &str, &[u8])] = &[
            (b"a\r\nb\r\n", "a\nnew\n", b"a\r\nnew\r\n"),
            (b"a\r\nb\nc\n", "a\nb\nnew\n", b"a\r\nb\nnew\n"),
            (b"caf\xe9\nb\n", "caf\u{fffd}\nnew\n", b"caf\xe9\nnew\n"),
            (b"a\n", "a\r\nb\n", b"a\r\nb\n"),
            (b"\xef\xbb\xbfa\n", "\u{feff}b\n", b"\xef\xbb\xbfb\n"),
        ];
        for (file, content, expected) in cases {
            assert_eq!(Styled::new(file).rewritten(content), *expected, "{content:?}");
        }
    }
}
