//! Reads stdin a line at a time, on request, without blocking the frontend.

use std::io::{self, BufRead, Read};
use std::os::fd::AsFd;
use std::thread;

use crossbeam_channel::Receiver;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{FlushArg, tcflush};

/// A longer line is cut here. This is more than the engine takes as a message, so the engine
/// refuses the line, and never acts on a part of it.
const MAX_LINE_BYTES: usize = 5 << 20;

/// Reads only when asked, so that input for a later prompt or question is not taken early.
#[derive(Default)]
pub(super) struct LineReader {
    /// The read that is in progress.
    pending: Option<Receiver<io::Result<Option<String>>>>,
}

impl LineReader {
    /// Starts to read a line on another thread, unless a read is already in progress.
    pub(super) fn request(&mut self) {
        if self.pending.is_none() {
            let (sender, receiver) = crossbeam_channel::bounded(1);
            thread::spawn(move || sender.send(read_line()));
            self.pending = Some(receiver);
        }
    }

    /// The channel on which the requested line arrives. Without a request, nothing ever does.
    pub(super) fn receiver(&self) -> Receiver<io::Result<Option<String>>> {
        self.pending.clone().unwrap_or_else(crossbeam_channel::never)
    }

    /// Records that the requested line has arrived.
    pub(super) fn finish_request(&mut self) {
        self.pending = None;
    }

    /// Takes the whole lines that are waiting in the terminal, and discards an unfinished one.
    pub(super) fn take_typed_ahead(&self) -> io::Result<Vec<String>> {
        let mut lines = Vec::new();
        while self.pending.is_none() && has_input() {
            let Some(line) = read_line()? else { break };
            lines.push(line);
        }
        tcflush(io::stdin(), FlushArg::TCIFLUSH)?;
        Ok(lines)
    }
}

fn has_input() -> bool {
    let stdin = io::stdin();
    poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1)
}

/// Waits for a line, and returns it without its line ending. `None` is the end of input.
fn read_line() -> io::Result<Option<String>> {
    Ok(read_at_most(MAX_LINE_BYTES)?.map(|(line, _)| line))
}

/// The same with a limit of the caller's, and says whether the line was cut there.
pub(crate) fn read_at_most(max_bytes: usize) -> io::Result<Option<(String, bool)>> {
    let mut stdin = io::stdin().lock();
    let mut bytes = Vec::new();
    stdin.by_ref().take(max_bytes as u64).read_until(b'\n', &mut bytes)?;
    if bytes.is_empty() {
        return Ok(None);
    }
    let is_cut = bytes.len() == max_bytes && !bytes.ends_with(b"\n");
    if is_cut {
        stdin.skip_until(b'\n')?;
    }
    let (line, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(Some((line.trim_end_matches(['\r', '\n']).to_owned(), is_cut)))
}
