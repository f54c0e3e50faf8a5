//! Keeps the head and the tail of a command's output, in bounded memory.

use praisonai_state::words::thousands;

/// How much is shown while the command runs.
const LATEST_BYTES: usize = 600;

#[derive(Default)]
pub(super) struct Capture {
    /// A third of this goes to the head, and the rest to the tail, where errors are.
    keep: usize,
    head: Vec<u8>,
    tail: Vec<u8>,
    total: u64,
}

impl Capture {
    pub(super) fn new(keep: usize) -> Self {
        Self { keep, ..Self::default() }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        let (head_bytes, tail_bytes) = (self.keep / 3, self.keep - self.keep / 3);
        self.total += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(head_bytes - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(last(rest, tail_bytes));
        self.tail.drain(..self.tail.len().saturating_sub(tail_bytes));
    }

    pub(super) fn total(&self) -> u64 {
        self.total
    }

    pub(super) fn latest(&self) -> String {
        let recent = [last(&self.head, LATEST_BYTES), last(&self.tail, LATEST_BYTES)].concat();
        plain(last(&recent, LATEST_BYTES))
    }

    pub(super) fn text(&self) -> String {
        match self.total - (self.head.len() + self.tail.len()) as u64 {
            0 => plain(&[&self.head[..], &self.tail].concat()),
            omitted => {
                let (head, tail) = (plain(&self.head), plain(&self.tail));
                format!("{head}\n[... {} bytes left out ...]\n{tail}", thousands(omitted))
            }
        }
    }
}

fn last(bytes: &[u8], count: usize) -> &[u8] {
    &bytes[bytes.len().saturating_sub(count)..]
}

/// Colours and cursor movements only cost the model tokens. The stripper drops tabs too, and lets an
/// unfinished sequence swallow what follows, so it is given one stretch between them at a time.
fn plain(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n");
    let stretches = text.split_inclusive(['\t', '\n']).map(|stretch| {
        let (body, gap) = stretch.split_at(stretch.trim_end_matches(['\t', '\n']).len());
        if body.contains('\x1b') {
            strip_ansi_escapes::strip_str(body) + gap
        } else {
            stretch.to_owned()
        }
    });
    stretches.collect()
}
