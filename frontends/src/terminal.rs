//! The terminal's size, and putting it back as it was found.

use std::io::{self, Write};
use std::sync::{Mutex, Once, PoisonError};

use nix::sys::signal::{SigSet, Signal, killpg, raise};
use nix::sys::termios::{self, SetArg, Termios};
use nix::unistd::getpgrp;

/// Ends bracketed paste, a synchronised update and any colour, and shows the cursor.
const RESET: &str = "\x1b[?2004l\x1b[?2026l\x1b[0m\x1b[?25h";

static FOUND: Mutex<Option<Termios>> = Mutex::new(None);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) columns: usize,
    pub(crate) rows: usize,
}

pub(crate) fn size() -> Size {
    let (columns, rows) =
        terminal_size::terminal_size().map_or((80, 24), |(width, height)| (width.0, height.0));
    Size { columns: usize::from(columns).max(8), rows: usize::from(rows).max(4) }
}

/// Restores the terminal when dropped. A panic on any thread does so too, and ends the process,
/// since the other threads would go on drawing over its message.
pub(crate) struct Guard(());

impl Guard {
    pub(crate) fn new() -> io::Result<Self> {
        static HOOK: Once = Once::new();
        *FOUND.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(termios::tcgetattr(io::stdin())?);
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                let was_held = restore();
                report(panic);
                if was_held {
                    std::process::exit(101);
                }
            }));
        });
        Ok(Self(()))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        restore();
    }
}

/// Failures are ignored: they mean that the terminal is gone.
fn restore() -> bool {
    let Some(found) = FOUND.lock().unwrap_or_else(PoisonError::into_inner).take() else {
        return false;
    };
    termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &found).ok();
    write(RESET).ok();
    true
}

/// Stops the process as Ctrl-Z does, and returns with the terminal as it was once it is resumed.
pub(crate) fn suspend() -> io::Result<()> {
    let ours = termios::tcgetattr(io::stdin())?;
    if let Some(found) = &*FOUND.lock().unwrap_or_else(PoisonError::into_inner) {
        termios::tcsetattr(io::stdin(), SetArg::TCSADRAIN, found)?;
    }
    write(&format!("{RESET}\n"))?;
    // The signal to the group may stop another thread first, and let this one run on. The one raised
    // for this thread stops it at the unblocking, unless a resume has already discarded it.
    let stop = SigSet::from(Signal::SIGTSTP);
    stop.thread_block()?;
    let sent = raise(Signal::SIGTSTP).and_then(|()| killpg(getpgrp(), Signal::SIGTSTP));
    stop.thread_unblock()?;
    termios::tcsetattr(io::stdin(), SetArg::TCSADRAIN, &ours)?;
    write("\x1b[?2004h")?;
    Ok(sent?)
}

pub(crate) fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
