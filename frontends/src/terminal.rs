//! The terminal's size, and putting it back as it was found.

use std::io::{self, Write};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{SigSet, Signal, killpg, raise};
use nix::sys::termios::{self, SetArg, Termios};
use nix::unistd::getpgrp;
use parking_lot::Mutex;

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
        *FOUND.lock() = Some(termios::tcgetattr(io::stdin())?);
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
    let Some(found) = FOUND.lock().take() else {
        return false;
    };
    termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &found).ok();
    write(RESET).ok();
    set_fullscreen(false).ok();
    true
}

/// Hands the terminal over as it was found, and takes it back afterwards.
fn lend<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let ours = termios::tcgetattr(io::stdin())?;
    if let Some(found) = &*FOUND.lock() {
        termios::tcsetattr(io::stdin(), SetArg::TCSADRAIN, found)?;
    }
    write(&format!("{RESET}\n"))?;
    let result = work();
    termios::tcsetattr(io::stdin(), SetArg::TCSADRAIN, &ours)?;
    write("\x1b[?2004h")?;
    result
}

/// Lets the user change a text in their own editor.
pub(crate) fn edit(editor: &str, text: &str) -> io::Result<String> {
    let file = tempfile::Builder::new().suffix(".md").tempfile()?;
    std::fs::write(&file, text)?;
    let status = lend(|| {
        std::process::Command::new("sh")
            .arg("-c")
            .arg(format!("{editor} \"$1\""))
            .arg("sh")
            .arg(file.path())
            .status()
    })?;
    if !status.success() {
        return Err(io::Error::other(format!("`{editor}` ended with {status}")));
    }
    let bytes = std::fs::read(&file)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").trim_end().to_owned())
}

/// Stops the process as Ctrl-Z does, and returns once it is resumed.
pub(crate) fn suspend() -> io::Result<()> {
    lend(stop)
}

fn stop() -> io::Result<()> {
    // The signal to the group may stop another thread first, and let this one run on. The one raised
    // for this thread stops it at the unblocking, unless a resume has already discarded it.
    let stop = SigSet::from(Signal::SIGTSTP);
    stop.thread_block()?;
    let sent = raise(Signal::SIGTSTP).and_then(|()| killpg(getpgrp(), Signal::SIGTSTP));
    stop.thread_unblock()?;
    Ok(sent?)
}

pub(crate) fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// Goes to the alternate screen or back, unless it is there.
pub(crate) fn set_fullscreen(on: bool) -> io::Result<()> {
    static IS_ON: AtomicBool = AtomicBool::new(false);
    match (IS_ON.swap(on, Ordering::Relaxed), on) {
        (false, true) => write("\x1b[?1049h\x1b[?2004h"),
        (true, false) => write("\x1b[?1049l"),
        _ => Ok(()),
    }
}
