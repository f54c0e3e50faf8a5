//! Writes lines to stdout on a thread of its own. What a slow reader has not taken yet waits in a
//! temporary file that has no name, so the engine is not held up, and memory does not grow.

use std::fs::File;
use std::io::{self, Write};
use std::mem;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex};
use serde::Serialize;

use crate::view;

/// How much waits in memory, and how much is read back from the file at once.
const BUFFER_BYTES: usize = 256 << 10;

/// Clones write to the same stream, a whole line at a time.
#[derive(Clone)]
pub(crate) struct Outbox(Arc<Shared>);

#[derive(Default)]
struct Shared {
    waiting: Mutex<Waiting>,
    has_changed: Condvar,
}

#[derive(Default)]
struct Waiting {
    /// What is older than `recent`.
    overflow: Option<Overflow>,
    recent: Vec<u8>,
    is_finishing: bool,
    /// How the writing has ended, once it has.
    ending: Option<Result<(), Arc<io::Error>>>,
}

struct Overflow {
    file: File,
    written: u64,
    read: u64,
}

impl Outbox {
    pub(crate) fn start() -> Self {
        let shared = Arc::new(Shared::default());
        let outbox = Self(shared.clone());
        thread::spawn(move || {
            let ending = shared.write_out();
            shared.waiting.lock().ending.get_or_insert(ending.map_err(Arc::new));
            shared.has_changed.notify_all();
        });
        outbox
    }

    pub(crate) fn send(&self, message: &impl Serialize) -> io::Result<()> {
        self.send_line(&view::json(&serde_json::to_string(message)?))
    }

    /// Fails if an earlier line could not be written.
    pub(crate) fn send_line(&self, line: &str) -> io::Result<()> {
        let mut waiting = self.0.waiting.lock();
        if waiting.ending.is_none()
            && waiting.recent.len() > BUFFER_BYTES
            && let Err(error) = waiting.move_to_file()
        {
            let cause = format!(
                "stdout is read slowly, and the temporary folder cannot hold the rest: {error}"
            );
            waiting.ending = Some(Err(Arc::new(io::Error::other(cause))));
        }
        waiting.check()?;
        waiting.recent.extend_from_slice(line.as_bytes());
        waiting.recent.push(b'\n');
        self.0.has_changed.notify_all();
        Ok(())
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.0.waiting.lock().check().is_err()
    }

    /// Waits until everything is written.
    pub(crate) fn finish(&self) -> io::Result<()> {
        let mut waiting = self.0.waiting.lock();
        waiting.is_finishing = true;
        self.0.has_changed.notify_all();
        self.0.has_changed.wait_while(&mut waiting, |waiting| waiting.ending.is_none());
        waiting.check()
    }
}

impl Shared {
    fn write_out(&self) -> io::Result<()> {
        loop {
            let bytes = {
                let mut waiting = self.waiting.lock();
                self.has_changed.wait_while(&mut waiting, |it| {
                    it.overflow.is_none() && it.recent.is_empty() && !it.is_finishing
                });
                waiting.take_oldest()?
            };
            if bytes.is_empty() {
                return Ok(());
            }
            let mut stdout = io::stdout().lock();
            stdout.write_all(&bytes)?;
            stdout.flush()?;
        }
    }
}

impl Waiting {
    fn check(&self) -> io::Result<()> {
        match &self.ending {
            Some(Err(error)) => Err(io::Error::new(error.kind(), error.clone())),
            _ => Ok(()),
        }
    }

    fn move_to_file(&mut self) -> io::Result<()> {
        let overflow = match &mut self.overflow {
            Some(overflow) => overflow,
            None => {
                self.overflow.insert(Overflow { file: tempfile::tempfile()?, written: 0, read: 0 })
            }
        };
        overflow.file.write_all(&self.recent)?;
        overflow.written += self.recent.len() as u64;
        self.recent.clear();
        Ok(())
    }

    fn take_oldest(&mut self) -> io::Result<Vec<u8>> {
        let Some(overflow) = &mut self.overflow else { return Ok(mem::take(&mut self.recent)) };
        let mut bytes = vec![0; BUFFER_BYTES.min((overflow.written - overflow.read) as usize)];
        overflow.file.read_exact_at(&mut bytes, overflow.read)?;
        overflow.read += bytes.len() as u64;
        if overflow.read == overflow.written {
            self.overflow = None;
        }
        Ok(bytes)
    }
}
