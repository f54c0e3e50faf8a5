//! Finds and replaces a text as it was written, whichever line endings the file has.

use std::ops::Range;

use praisonai_workspace::files::Styled;

/// Every place where `text` stands, overlapping ones too. A newline in it matches either line ending.
pub(super) fn find(body: &[u8], text: &str) -> Vec<Range<usize>> {
    let mut unix = Vec::with_capacity(body.len());
    // Where each dropped carriage return stood, as an offset into `unix`.
    let mut dropped = Vec::new();
    for (index, byte) in body.iter().enumerate() {
        match (byte, body.get(index + 1)) {
            (b'\r', Some(b'\n')) => dropped.push(unix.len()),
            _ => unix.push(*byte),
        }
    }
    let original = |offset: usize| offset + dropped.partition_point(|at| *at < offset);
    let finder = memchr::memmem::Finder::new(text);
    let mut matches = Vec::new();
    let mut from = 0;
    while let Some(distance) = finder.find(&unix[from..]) {
        let start = from + distance;
        matches.push(original(start)..original(start + text.len()));
        from = start + 1;
    }
    matches
}

/// The file with `new` in place of each match, in the line endings that stood there.
pub(super) fn replace(file: &Styled, matches: &[Range<usize>], new: &str) -> Vec<u8> {
    let usual_ending = file.line_ending();
    let mut body = Vec::new();
    let mut copied = 0;
    for range in matches {
        // It overlaps the match before it, which has been replaced.
        if range.start < copied {
            continue;
        }
        body.extend_from_slice(&file.body[copied..range.start]);
        let mut replaced = file.part(range.clone());
        replaced.preferred_line_ending =
            Some(file.line_ending_at(range.start).unwrap_or(usual_ending));
        body.extend(replaced.rewritten(new));
        copied = range.end;
    }
    body.extend_from_slice(&file.body[copied..]);
    file.with_body(&body)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(content: &str, old: &str, new: &str) -> String {
        let file = Styled::new(content.as_bytes());
        String::from_utf8_lossy(&replace(&file, &find(&file.body, old), new)).into_owned()
    }

    #[test]
    fn overlapping_matches_all_count_and_are_replaced_from_the_left() {
        assert_eq!(find(b"aaa", "aa"), [0..2, 1..3]);
        assert_eq!(replaced("aaa", "aa", "b"), "ba");
    }

    #[test]
    fn a_replacement_takes_the_line_endings_of_what_it_replaces() {
        assert_eq!(replaced("a\r\nb\r\nc\n", "a\nb", "x\ny\nz"), "x\r\ny\r\nz\r\nc\n");
    }
}
