//! A running command's output and input, shared between its thread and whoever talks to it.
//!
//! Bytes are decoded, read as `plain` text or on a `screen`, and kept twice: all of them, and those
//! that nobody has taken yet. Each `capture` loses its middle when it grows long, and the whole
//! then goes to a `saved` file.

mod capture;
mod plain;
mod saved;
mod screen;

use std::fmt;
use std::sync::Arc;

use encoding_rs::{Decoder, UTF_8};
use parking_lot::Mutex;

use self::capture::Capture;
use self::plain::PlainText;
use self::saved::SavedFile;
pub use self::saved::SavedOutputs;
use self::screen::Screen;
pub(super) use self::screen::{COLUMNS, ROWS};

/// How much is shown while the command runs.
const LATEST_BYTES: usize = 600;

/// What a command's standard streams lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Streams {
    /// A pipe whose text is taken as it is. There is no input.
    Verbatim,
    /// A pipe whose text loses its colours and what was drawn over. There is no input.
    Output,
    /// The same, with a pipe for input.
    Pipes,
    /// A terminal.
    Terminal,
}

/// The other end of one command's streams. Clones share it.
#[derive(Clone)]
pub struct Console {
    streams: Streams,
    state: Arc<Mutex<State>>,
}

struct State {
    decoder: Decoder,
    reader: Reader,
    whole: Capture,
    unread: Capture,
    /// Where the whole is to be saved once it is long.
    saving: Option<SavedOutputs>,
    saved: Option<SavedFile>,
    received: u64,
    /// How many bytes had been received when the news was last taken.
    taken: u64,
    /// What was typed, and has not reached the command yet.
    typed: Vec<String>,
    /// What the terminal has to answer.
    answers: String,
    /// What the sandbox has refused so far, in words, and whether that has been taken.
    refusals: (String, bool),
}

enum Reader {
    Verbatim,
    Plain(Box<PlainText>),
    Screen(Box<Screen>),
}

impl Console {
    /// Gives at most `limit` bytes at a time.
    pub fn new(streams: Streams, limit: usize) -> Self {
        let reader = match streams {
            Streams::Verbatim => Reader::Verbatim,
            Streams::Output | Streams::Pipes => Reader::Plain(Box::default()),
            Streams::Terminal => Reader::Screen(Box::new(Screen::new())),
        };
        let state = State {
            decoder: UTF_8.new_decoder_without_bom_handling(),
            reader,
            whole: Capture::new(limit),
            unread: Capture::new(limit),
            saving: None,
            saved: None,
            received: 0,
            taken: 0,
            typed: Vec::new(),
            answers: String::new(),
            refusals: (String::new(), true),
        };
        Self { streams, state: Arc::new(Mutex::new(state)) }
    }

    /// Has output that is over the limit saved in a file.
    #[must_use]
    pub fn saving_in(self, outputs: Option<SavedOutputs>) -> Self {
        self.state.lock().saving = outputs;
        self
    }

    /// Says that another process reads the command's output, and sends on what it makes of it.
    pub(super) fn expect_plain_text(&self) {
        self.state.lock().reader = Reader::Verbatim;
    }

    /// What the streams lead to.
    pub fn streams(&self) -> Streams {
        self.streams
    }

    /// Takes what the command has written.
    pub fn push(&self, bytes: &[u8]) {
        let state = &mut *self.state.lock();
        state.received += bytes.len() as u64;
        let room = state.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0);
        let mut text = String::with_capacity(room);
        // There is room for all of it.
        let _ = state.decoder.decode_to_string(bytes, &mut text, false);
        let settled = match &mut state.reader {
            Reader::Verbatim => text,
            Reader::Plain(plain) => plain.push(&text),
            Reader::Screen(screen) => {
                let scrolled = screen.push(&text);
                state.answers += &screen.answers_to(&text);
                scrolled
            }
        };
        state.keep(&settled);
    }

    /// How many bytes the command has written.
    pub fn received(&self) -> u64 {
        self.state.lock().received
    }

    /// How many of those have been [taken](Self::take).
    pub fn taken(&self) -> u64 {
        self.state.lock().taken
    }

    /// Whether it is a terminal that looks as it does when a program waits for a key.
    pub fn shows_prompt(&self) -> bool {
        matches!(&self.state.lock().reader, Reader::Screen(screen) if screen.shows_prompt())
    }

    /// The end of the output so far, for display.
    pub fn latest(&self) -> String {
        let state = self.state.lock();
        let text = match &state.reader {
            Reader::Verbatim => state.whole.end(LATEST_BYTES),
            Reader::Plain(plain) => {
                state.whole.end(LATEST_BYTES) + capture::last(plain.recent(), LATEST_BYTES)
            }
            Reader::Screen(screen) => screen.picture(),
        };
        capture::last(&text, LATEST_BYTES).to_owned() + &state.refusals.0
    }

    /// All of the output so far.
    pub fn whole(&self) -> String {
        let mut state = self.state.lock();
        state.flush();
        state.whole.text(&state.advice())
    }

    /// The output since this was last called.
    pub fn take(&self) -> String {
        let mut state = self.state.lock();
        state.flush();
        let mut news = state.unread.text(&state.advice());
        state.unread.clear();
        state.taken = state.received;
        if !std::mem::replace(&mut state.refusals.1, true) {
            news += &state.refusals.0;
        }
        news
    }

    /// Says what the sandbox has refused so far.
    pub(super) fn set_refusals(&self, explanation: String) {
        let refusals = &mut self.state.lock().refusals;
        if refusals.0 != explanation {
            *refusals = (explanation, false);
        }
    }

    /// Whether the command has an input.
    pub fn takes_input(&self) -> bool {
        matches!(self.streams, Streams::Pipes | Streams::Terminal)
    }

    /// Types into the command's input.
    pub fn type_text(&self, text: String) {
        self.state.lock().typed.push(text);
    }

    /// What has been typed, and what the terminal answers, since this was last called.
    pub(super) fn take_input(&self) -> (Vec<String>, String) {
        let mut state = self.state.lock();
        (std::mem::take(&mut state.typed), std::mem::take(&mut state.answers))
    }
}

impl fmt::Debug for Console {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Console").field(&self.streams).finish()
    }
}

impl State {
    fn flush(&mut self) {
        let text = match &mut self.reader {
            Reader::Verbatim => return,
            Reader::Plain(plain) => plain.flush(),
            Reader::Screen(screen) => screen.flush(),
        };
        self.keep(&text);
    }

    fn keep(&mut self, text: &str) {
        if self.whole.would_overflow(text.len())
            && let Some(outputs) = self.saving.take()
        {
            match outputs.create() {
                Ok(file) => self.saved.insert(file).push(&self.whole.text("")),
                Err(error) => tracing::debug!(%error, "a command's long output is not saved"),
            }
        }
        if let Some(file) = &mut self.saved {
            file.push(text);
        }
        self.whole.push(text);
        self.unread.push(text);
    }

    fn advice(&self) -> String {
        self.saved.as_ref().map(SavedFile::advice).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_taken_is_new_and_what_is_cut_is_saved() {
        let folder = tempfile::tempdir().unwrap();
        let outputs = SavedOutputs::under(folder.path().to_owned());
        let console = Console::new(Streams::Output, 30).saving_in(Some(outputs.clone()));
        console.push(b"caf\xc3");
        console.push(b"\xa9\n");
        assert_eq!((console.take(), console.take()), ("café\n".to_owned(), String::new()));

        let long = "0123456789\n".repeat(9);
        console.push(long.as_bytes());
        let news = console.take();
        let path = news.split(' ').find(|word| word.starts_with('/')).unwrap();
        assert!(outputs.holds(path.as_ref()), "{news}");
        assert_eq!(std::fs::read_to_string(path).unwrap(), format!("café\n{long}"));
    }
}
