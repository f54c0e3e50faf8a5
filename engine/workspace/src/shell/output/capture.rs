//! Keeps the head and the tail of a text, in bounded memory.

use praisonai_state::words::thousands;

/// A text, without its middle if it is long.
pub(super) struct Capture {
    head: String,
    head_limit: usize,
    tail: String,
    tail_limit: usize,
    total: u64,
}

impl Capture {
    /// Keeps `limit` bytes: a third from the head, and the rest from the tail, where errors are.
    pub(super) fn new(limit: usize) -> Self {
        let head_limit = limit / 3;
        let tail_limit = limit - head_limit;
        Self { head: String::new(), head_limit, tail: String::new(), tail_limit, total: 0 }
    }

    pub(super) fn push(&mut self, text: &str) {
        let room_in_head = if self.tail.is_empty() { self.head_limit - self.head.len() } else { 0 };
        let (for_head, for_tail) = text.split_at(text.floor_char_boundary(room_in_head));
        self.total += text.len() as u64;
        self.head.push_str(for_head);
        self.tail.push_str(last(for_tail, self.tail_limit));
        let excess = self.tail.len() - last(&self.tail, self.tail_limit).len();
        self.tail.drain(..excess);
    }

    pub(super) fn clear(&mut self) {
        *self = Self::new(self.head_limit + self.tail_limit);
    }

    /// Whether so many more bytes may make it lose some.
    pub(super) fn would_overflow(&self, bytes: usize) -> bool {
        // The head ends at a whole character, and so may stay short of its limit.
        self.total + (bytes + char::MAX_LEN_UTF8) as u64
            > (self.head_limit + self.tail_limit) as u64
    }

    /// At most the last `bytes` of the text.
    pub(super) fn end(&self, bytes: usize) -> String {
        let tail = last(&self.tail, bytes);
        if self.omitted() > 0 {
            return tail.to_owned();
        }
        [last(&self.head, bytes - tail.len()), tail].concat()
    }

    fn omitted(&self) -> u64 {
        self.total - (self.head.len() + self.tail.len()) as u64
    }

    /// All that is kept, with a line that says how much is not. `advice` goes into that line.
    pub(super) fn text(&self, advice: &str) -> String {
        let Self { head, tail, .. } = self;
        match self.omitted() {
            0 => [head.as_str(), tail].concat(),
            omitted => {
                format!("{head}\n[... {} bytes left out{advice} ...]\n{tail}", thousands(omitted))
            }
        }
    }
}

/// At most the last `bytes` of a text.
pub(super) fn last(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captured(limit: usize, pieces: &[&str]) -> Capture {
        let mut capture = Capture::new(limit);
        for piece in pieces {
            capture.push(piece);
        }
        capture
    }

    #[test]
    fn a_long_text_loses_its_middle_however_it_arrives() {
        let cases: &[(&[&str], &str)] = &[
            (&["abcdef"], "abcdef"),
            (&["abcdefghi"], "ab\n[... 3 bytes left out ...]\nfghi"),
            (&["a", "bcd", "efgh", "i"], "ab\n[... 3 bytes left out ...]\nfghi"),
            (&["aé", "b"], "aéb"),
        ];
        for (pieces, expected) in cases {
            assert_eq!(captured(6, pieces).text(""), *expected);
        }
    }

    #[test]
    fn the_end_reaches_into_the_head_only_if_nothing_lies_between() {
        assert_eq!(captured(6, &["abc"]).end(2), "bc");
        assert_eq!(captured(6, &["abcdefghi"]).end(6), "fghi");
    }
}
