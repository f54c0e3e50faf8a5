//! The one reader of the terminal's keys. It also tells a paste from typing.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use signal_hook::SigId;
use signal_hook::consts::SIGWINCH;

use super::KEYBOARD_LOCK;
use super::decode::{self, PASTE_END, PASTE_START};
use crate::controls::looks_like_image;
use crate::keymap::Key;
use crate::view::theme::Shade;

/// How long an Esc waits to become the start of a sequence, in milliseconds.
const ESCAPE_GAP: u16 = 25;
/// How long the rest of a longer sequence, or of a marked paste, is waited for.
const SEQUENCE_GAP: u16 = 250;
const MARKED_PASTE_GAP: u16 = 5000;
/// Text that follows an Enter sooner than this was not typed by a person.
const TYPING_GAP: u16 = 5;
/// The gap that is allowed within an unmarked paste that has begun.
const UNMARKED_PASTE_GAP: u16 = 50;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    /// A key, with the bytes by which rustyline knows it.
    Key(Key, Vec<u8>),
    /// Its line breaks are all `\n`.
    Paste(String),
    Mouse(Mouse),
    /// Whether the window has the focus.
    Focus(bool),
    Background(Shade),
    Resize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mouse {
    pub(crate) action: MouseAction,
    /// Both count from 0.
    pub(crate) column: usize,
    pub(crate) row: usize,
}

/// What the left button or the wheel has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MouseAction {
    Press,
    Drag,
    Release,
    WheelUp,
    WheelDown,
}

impl Input {
    pub(super) fn key(key: Key, bytes: &[u8]) -> Self {
        Self::Key(key, bytes.to_vec())
    }

    fn paste(text: &str) -> Self {
        Self::Paste(text.replace("\r\n", "\n").replace('\r', "\n"))
    }

    /// The character that it stands for, if a paste could hold it.
    fn as_char(&self) -> Option<char> {
        match self {
            Self::Key(Key::Char(letter), _) => Some(*letter),
            Self::Key(Key::Enter, _) => Some('\r'),
            Self::Key(Key::Ctrl('j'), _) => Some('\n'),
            Self::Key(Key::Tab, _) => Some('\t'),
            _ => None,
        }
    }
}

pub(crate) struct Reader {
    keyboard: Arc<File>,
    /// Gets a byte for each resize.
    resizes: UnixStream,
    resize_handler: SigId,
    /// The bytes that have been read, and not decoded yet.
    bytes: Vec<u8>,
    /// Whether the terminal has shown that it marks its pastes.
    marks_pastes: bool,
}

/// Stops the reader's thread when it is dropped.
pub(crate) struct Reading(UnixStream);

impl Drop for Reading {
    fn drop(&mut self) {
        self.0.shutdown(std::net::Shutdown::Both).ok();
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        signal_hook::low_level::unregister(self.resize_handler);
    }
}

impl Reader {
    pub(crate) fn new(keyboard: Arc<File>) -> io::Result<Self> {
        let (resizes, sender) = UnixStream::pair()?;
        let resize_handler = signal_hook::low_level::pipe::register(SIGWINCH, sender)?;
        Ok(Self { keyboard, resizes, resize_handler, bytes: Vec::new(), marks_pastes: false })
    }

    /// Hands all input to `take` on a thread of its own, until that fails or the terminal is gone.
    pub(crate) fn forward(
        mut self,
        mut take: impl FnMut(Vec<Input>) -> io::Result<()> + Send + 'static,
    ) -> io::Result<Reading> {
        let reading = Reading(self.resizes.try_clone()?);
        thread::spawn(move || {
            loop {
                if let Err(error) = self.read().and_then(&mut take) {
                    return tracing::debug!(%error, "the terminal is no longer read");
                }
            }
        });
        Ok(reading)
    }

    /// Waits for input, and gives all that has come at once.
    pub(crate) fn read(&mut self) -> io::Result<Vec<Input>> {
        let mut waited = [
            PollFd::new(self.resizes.as_fd(), PollFlags::POLLIN),
            PollFd::new(self.keyboard.as_fd(), PollFlags::POLLIN),
        ];
        wait(&mut waited, PollTimeout::NONE)?;
        if waited[0].any() == Some(true) {
            return match self.resizes.read(&mut [0; 64])? {
                0 => Err(io::ErrorKind::UnexpectedEof.into()),
                _ => Ok(vec![Input::Resize]),
            };
        }
        let mut inputs = Vec::new();
        let mut gap = 0;
        while self.fill(gap)? {
            self.decode(&mut inputs)?;
            let first_break =
                inputs.iter().position(|input| matches!(input.as_char(), Some('\r' | '\n')));
            gap = match first_break {
                Some(index) if !self.marks_pastes && index + 2 < inputs.len() => UNMARKED_PASTE_GAP,
                Some(_) if !self.marks_pastes => TYPING_GAP,
                _ => break,
            };
        }
        Ok(recognise_pastes(inputs, self.marks_pastes))
    }

    /// Reads what arrives within `gap` milliseconds, and says whether anything did.
    fn fill(&mut self, gap: u16) -> io::Result<bool> {
        let _reading = KEYBOARD_LOCK.lock();
        if !wait(&mut [PollFd::new(self.keyboard.as_fd(), PollFlags::POLLIN)], gap.into())? {
            return Ok(false);
        }
        let mut buffer = [0; 4096];
        match self.keyboard.read(&mut buffer)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => self.bytes.extend_from_slice(&buffer[..count]),
        }
        Ok(true)
    }

    /// Decodes all that has been read, and waits for the rest of a sequence that has begun.
    fn decode(&mut self, inputs: &mut Vec<Input>) -> io::Result<()> {
        let mut start = 0;
        while start < self.bytes.len() {
            let rest = &self.bytes[start..];
            let gap = if rest.len() == 1 && rest.is_ascii() { ESCAPE_GAP } else { SEQUENCE_GAP };
            let (input, length) = if rest.starts_with(PASTE_START) {
                self.marked_paste(start)?
            } else if let Some(decoded) = decode::first(rest) {
                decoded
            } else if self.fill(gap)? {
                continue;
            } else {
                decode::unfinished(&self.bytes[start..])
            };
            inputs.extend(input);
            start += length;
        }
        self.bytes.clear();
        Ok(())
    }

    /// The paste that begins at `start`, and its length with both marks.
    fn marked_paste(&mut self, start: usize) -> io::Result<(Option<Input>, usize)> {
        self.marks_pastes = true;
        let mut searched = start;
        let (end, mark) = loop {
            if let Some(found) = memchr::memmem::find(&self.bytes[searched..], PASTE_END) {
                break (searched + found, PASTE_END.len());
            }
            searched = self.bytes.len() - PASTE_END.len();
            if !self.fill(MARKED_PASTE_GAP)? {
                break (self.bytes.len(), 0);
            }
        };
        let text = String::from_utf8_lossy(&self.bytes[start + PASTE_START.len()..end]);
        Ok((Some(Input::paste(&text)), end + mark - start))
    }
}

fn wait(files: &mut [PollFd<'_>], timeout: PollTimeout) -> io::Result<bool> {
    loop {
        match poll(files, timeout) {
            Err(Errno::EINTR) => {}
            ready => return Ok(ready? > 0),
        }
    }
}

/// Text that arrives all at once is a paste if it has a line break inside it, unless the terminal would
/// have marked that. So is the path of a dropped image, which some terminals never mark.
fn recognise_pastes(inputs: Vec<Input>, marks_pastes: bool) -> Vec<Input> {
    let mut recognised = Vec::new();
    for run in inputs.chunk_by(|one, next| one.as_char().is_some() && next.as_char().is_some()) {
        let text: String = run.iter().filter_map(Input::as_char).collect();
        let has_lines = !marks_pastes && text.trim_end().contains(['\r', '\n']);
        if has_lines || (looks_like_image(&text) && !text.contains(['\r', '\n'])) {
            recognised.push(Input::paste(&text));
        } else {
            recognised.extend_from_slice(run);
        }
    }
    // A CRLF is one Enter.
    recognised.dedup_by(|next, previous| {
        (previous.as_char(), next.as_char()) == (Some('\r'), Some('\n'))
    });
    recognised
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(text: &str) -> Vec<Input> {
        text.chars().filter_map(|letter| decode::first(letter.to_string().as_bytes())?.0).collect()
    }

    #[test]
    fn a_burst_with_a_line_break_inside_is_a_paste_until_the_terminal_has_marked_one() {
        let paste = |text: &str| vec![Input::Paste(text.to_owned())];
        let cases = [
            ("a\rb", false, paste("a\nb")),
            ("a\r\n\tb\r", false, paste("a\n\tb\n")),
            ("ab\r\n", false, typed("ab\r")),
            ("a\r\x01b", false, typed("a\r\x01b")),
            ("a\rb\r", true, typed("a\rb\r")),
            ("'/a b.png' ", true, paste("'/a b.png' ")),
        ];
        for (text, marks_pastes, expected) in cases {
            assert_eq!(recognise_pastes(typed(text), marks_pastes), expected, "{text:?}");
        }
    }
}
