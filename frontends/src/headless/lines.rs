//! Reads stdin a line at a time, on request, without blocking the frontend.

use std::io::{self, BufRead, Read};
use std::os::fd::AsFd;

use crossbeam_channel::Receiver;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::termios::{FlushArg, tcflush};

/// More than the engine takes as a message, so that it refuses the line and does not get part of it.
const LONGEST_LINE: u64 = 5 << 20;

/// `None` is the end of input.
type Arrival = io::Result<Option<String>>;

#[derive(Default)]
pub(super) struct Lines {
    pending: Option<Receiver<Arrival>>,
}

impl Lines {
    pub(super) fn request(&mut self) {
        self.pending.get_or_insert_with(|| {
            let (sender, receiver) = crossbeam_channel::bounded(1);
            std::thread::spawn(move || sender.send(read_line()));
            receiver
        });
    }

    pub(super) fn arrivals(&self) -> Receiver<Arrival> {
        self.pending.clone().unwrap_or_else(crossbeam_channel::never)
    }

    pub(super) fn arrived(&mut self) {
        self.pending = None;
    }

    /// The whole lines that wait in the terminal. A line that is only begun is discarded.
    pub(super) fn take_typed_ahead(&self) -> io::Result<Vec<String>> {
        let stdin = io::stdin();
        let mut lines = Vec::new();
        while self.pending.is_none()
            && poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], 0u8) == Ok(1)
        {
            let Some(line) = read_line()? else { break };
            lines.push(line);
        }
        tcflush(&stdin, FlushArg::TCIFLUSH)?;
        Ok(lines)
    }
}

pub(crate) fn read_line() -> Arrival {
    let mut stdin = io::stdin().lock();
    let mut bytes = Vec::new();
    match stdin.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)? as u64 {
        0 => return Ok(None),
        LONGEST_LINE if !bytes.ends_with(b"\n") => drop(stdin.skip_until(b'\n')?),
        _ => {}
    }
    let line = encoding_rs::UTF_8.decode(&bytes).0;
    Ok(Some(line.trim_end_matches(['\r', '\n']).to_owned()))
}
