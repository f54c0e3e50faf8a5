//! Keeps the head and the tail of a command's output, in bounded memory.

use praisonai_state::words::thousands;

/// How much is shown while the command runs.
const LATEST_BYTES: usize = 600;

/// The output of one command, without its middle if it is long.
pub(super) struct Capture {
    head: Vec<u8>,
    head_limit: usize,
    tail: Vec<u8>,
    tail_limit: usize,
    total: u64,
}

impl Capture {
    /// Keeps `limit` bytes: a third from the head, and the rest from the tail, where errors are.
    pub(super) fn new(limit: usize) -> Self {
        let head_limit = limit / 3;
        let tail_limit = limit - head_limit;
        Self { head: Vec::new(), head_limit, tail: Vec::new(), tail_limit, total: 0 }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let room_in_head = self.head_limit - self.head.len();
        let (for_head, for_tail) = bytes.split_at(bytes.len().min(room_in_head));
        self.head.extend_from_slice(for_head);
        self.tail.extend_from_slice(last(for_tail, self.tail_limit));
        let excess = self.tail.len().saturating_sub(self.tail_limit);
        self.tail.drain(..excess);
    }

    /// How many bytes the command has written, whether or not they are kept.
    pub(super) fn total(&self) -> u64 {
        self.total
    }

    /// The end of the output so far, for display.
    pub(super) fn latest(&self) -> String {
        let recent = [last(&self.head, LATEST_BYTES), last(&self.tail, LATEST_BYTES)].concat();
        plain_text(last(&recent, LATEST_BYTES))
    }

    /// All that is kept, with a line that says how much is not.
    pub(super) fn text(&self) -> String {
        let omitted = self.total - (self.head.len() + self.tail.len()) as u64;
        if omitted == 0 {
            return plain_text(&[self.head.as_slice(), &self.tail].concat());
        }
        let head = plain_text(&self.head);
        let tail = plain_text(&self.tail);
        format!("{head}\n[... {} bytes left out ...]\n{tail}", thousands(omitted))
    }
}

fn last(bytes: &[u8], count: usize) -> &[u8] {
    &bytes[bytes.len().saturating_sub(count)..]
}

/// Removes colours and cursor movements, which only cost the model tokens.
fn plain_text(bytes: &[u8]) -> String {
    const SEPARATORS: [char; 2] = ['\t', '\n'];
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n");
    let mut plain = String::with_capacity(text.len());
    // `strip_str` drops tabs too, and lets an unfinished escape sequence swallow what follows, so
    // it is given only what lies between two separators.
    for segment in text.split_inclusive(SEPARATORS) {
        if segment.contains('\x1b') {
            let body = segment.trim_end_matches(SEPARATORS);
            plain.push_str(&strip_ansi_escapes::strip_str(body));
            plain.push_str(&segment[body.len()..]);
        } else {
            plain.push_str(segment);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captured(limit: usize, chunks: &[&[u8]]) -> Capture {
        let mut capture = Capture::new(limit);
        for chunk in chunks {
            capture.push(chunk);
        }
        capture
    }

    #[test]
    fn long_output_loses_its_middle_however_it_arrives() {
        let cases: &[(&[&[u8]], &str)] = &[
            (&[b"abcdef"], "abcdef"),
            (&[b"abcdefghi"], "ab\n[... 3 bytes left out ...]\nfghi"),
            (&[b"a", b"bcd", b"efgh", b"i"], "ab\n[... 3 bytes left out ...]\nfghi"),
            (&[b"a\xc3", b"\xa9b"], "aéb"),
        ];
        for (chunks, expected) in cases {
            assert_eq!(captured(6, chunks).text(), *expected);
        }
    }

    #[test]
    fn the_latest_output_is_its_last_600_bytes() {
        let capture = captured(3000, &[&[b'a'; 1000], &[b'b'; 100]]);
        assert_eq!(capture.latest(), "a".repeat(500) + &"b".repeat(100));
    }

    #[test]
    fn escapes_go_while_tabs_and_later_lines_stay() {
        for (output, expected) in [
            ("\x1b[31mred\x1b[0m\tplain\n", "red\tplain\n"),
            ("10%\r20%\r\ndone", "10%\n20%\ndone"),
            ("\x1b]unfinished\nnext", "\nnext"),
        ] {
            assert_eq!(plain_text(output.as_bytes()), expected);
        }
    }
}
