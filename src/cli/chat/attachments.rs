//! Reads what `-f` and a pipe attach to a prompt.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use praisonai::state::Attachment;
use praisonai_workspace::read_at_most;

use crate::cli::console;

const MAX_MIB: u64 = 4;
/// How long a pipe may be silent before the user is has_warned why nothing is happening.
const NOTICE_AFTER: Duration = Duration::from_secs(1);
const GIVE_UP_AFTER: Duration = Duration::from_secs(60);

/// A file, or for `-` all of stdin, however long that takes.
pub fn file(path: &Path) -> anyhow::Result<Attachment> {
    if path == Path::new("-") {
        return read("stdin", io::stdin());
    }
    let name = path.display().to_string();
    read(&name, File::open(path).with_context(|| format!("Cannot attach {name}"))?)
}

/// What is piped in, if anything is.
pub fn pipe() -> anyhow::Result<Option<Attachment>> {
    let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let attachment =
        read("stdin", PipeWithTimeout { pipe: stdin, limit: GIVE_UP_AFTER, has_warned: false })?;
    match &attachment {
        Attachment::Text { content, .. } if content.trim().is_empty() => Ok(None),
        _ => Ok(Some(attachment)),
    }
}

fn read(name: &str, source: impl Read) -> anyhow::Result<Attachment> {
    let bytes = read_at_most(source, MAX_MIB).with_context(|| format!("Cannot attach {name}"))?;
    praisonai_workspace::attachment(name, &bytes).with_context(|| format!("Cannot attach {name}"))
}

/// A pipe that fails once it has been silent for too long. CI runners often leave one open.
struct PipeWithTimeout<P> {
    pipe: P,
    limit: Duration,
    has_warned: bool,
}

impl<P: AsFd> PipeWithTimeout<P> {
    fn is_ready(&self, within: Duration) -> io::Result<bool> {
        let within = PollTimeout::try_from(within).map_err(io::Error::other)?;
        Ok(poll(&mut [PollFd::new(self.pipe.as_fd(), PollFlags::POLLIN)], within)? > 0)
    }
}

impl<P: AsFd + Read> Read for PipeWithTimeout<P> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let first_wait = NOTICE_AFTER.min(self.limit);
        if !self.is_ready(first_wait)? {
            if !self.has_warned {
                self.has_warned = true;
                console::note(
                    "Waiting for the input on stdin to end, to attach it to the prompt. To send none, add </dev/null.",
                );
            }
            if !self.is_ready(self.limit - first_wait)? {
                let seconds = self.limit.as_secs();
                return Err(io::Error::other(format!(
                    "nothing came for {seconds} s. Add `</dev/null` to send no input, or `-f -` to wait without limit."
                )));
            }
        }
        self.pipe.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_that_stays_silent_fails_and_names_both_ways_out() {
        let (pipe, _held_open) = io::pipe().unwrap();
        let silent = PipeWithTimeout { pipe, limit: Duration::from_millis(10), has_warned: true };
        let error = format!("{:#}", read("stdin", silent).unwrap_err());
        assert!(error.contains("</dev/null") && error.contains("-f -"), "{error}");
    }
}
