//! Stands between the terminal and rustyline, which reads stdin and knows only the older keys.
//!
//! For the whole session, stdin is a pseudo-terminal of our own. Ordinary keys are passed into it.
//! Anything else waits in a queue, and one [`SIGNAL`] takes its place, so the order is kept. That is
//! also the only way to change the draft without a key.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use crossbeam_channel::Sender;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::pty::openpty;
use nix::sys::termios::tcgetattr;
use nix::unistd::dup2_stdin;
use parking_lot::Mutex;

use super::shared::{PaintRequest, Relayed, SharedState};
use crate::keymap::Key;
use crate::terminal::input::Input;

/// A code point that Unicode has promised never to give to a character.
pub(super) const SIGNAL: char = '\u{fdd0}';

#[derive(Clone)]
pub(super) struct Relay {
    editor_input: Arc<File>,
    shared: Arc<Mutex<SharedState>>,
}

/// Makes stdin the terminal again when it is dropped.
pub(super) struct StdinGuard(Arc<File>);

impl Drop for StdinGuard {
    fn drop(&mut self) {
        dup2_stdin(&self.0).ok();
    }
}

impl Relay {
    /// Takes the place of stdin. `keyboard` must be in raw mode, which the pseudo-terminal copies.
    pub(super) fn open(
        keyboard: Arc<File>,
        shared: Arc<Mutex<SharedState>>,
    ) -> io::Result<(Self, StdinGuard)> {
        let pair = openpty(None, &tcgetattr(&keyboard)?)?;
        fcntl(&pair.master, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        dup2_stdin(&pair.slave)?;
        Ok((Self { editor_input: Arc::new(pair.master.into()), shared }, StdinGuard(keyboard)))
    }

    pub(super) fn send(&self, relayed: Relayed) -> io::Result<()> {
        self.shared.lock().relayed.push_back(relayed);
        self.editor_input.as_ref().write_all(SIGNAL.to_string().as_bytes())
    }

    /// Passes on what has come from the terminal.
    pub(super) fn pass_on(
        &self,
        inputs: Vec<Input>,
        vi_mode: bool,
        requests: &Sender<PaintRequest>,
    ) -> io::Result<()> {
        for input in inputs {
            match input {
                Input::Key(Key::Char(SIGNAL) | Key::F(_), _) | Input::Mouse(_) => {}
                // rustyline would join an Esc with the key after it, and in vi take a digit for a count.
                Input::Key(Key::Esc, _) if !vi_mode => self.send(Relayed::Key(Key::Esc))?,
                Input::Key(key @ Key::Char('1'..='9'), _)
                    if vi_mode && self.shared.lock().is_draft_hidden =>
                {
                    self.send(Relayed::Key(key))?;
                }
                Input::Key(_, bytes) => self.editor_input.as_ref().write_all(&bytes)?,
                Input::Paste(text) => self.send(Relayed::Paste(text))?,
                report => requests
                    .send(PaintRequest::Report(report))
                    .map_err(|_| io::ErrorKind::BrokenPipe)?,
            }
        }
        Ok(())
    }
}
