//! The terminal itself: its size, lending it to other programs, and restoring it on the way out.

use std::io::{self, Write};
use std::process::{self, ExitStatus};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, panic};

use nix::sys::signal::{SigSet, Signal, killpg, raise};
use nix::sys::termios::{self, SetArg, Termios};
use nix::unistd::getpgrp;
use parking_lot::Mutex;
use terminal_size::{Height, Width};

/// Ends bracketed paste, a synchronised update and any colour, and shows the cursor.
const RESET: &str = "\x1b[?2004l\x1b[?2026l\x1b[0m\x1b[?25h";
const ENABLE_BRACKETED_PASTE: &str = "\x1b[?2004h";
const ENTER_ALTERNATE_SCREEN: &str = "\x1b[?1049h";
const LEAVE_ALTERNATE_SCREEN: &str = "\x1b[?1049l";
pub(crate) const BELL: &str = "\x07";
pub(crate) const CURSOR_UP: &str = "\x1b[A";
/// Erases from the cursor to the end of the screen.
pub(crate) const ERASE_DOWN: &str = "\x1b[J";

/// The exit code that Rust gives a program whose main thread panics.
const PANIC_EXIT_CODE: i32 = 101;

/// The terminal's settings from before a frontend changed them, while one is running.
static ORIGINAL_SETTINGS: Mutex<Option<Termios>> = Mutex::new(None);
static IS_ON_ALTERNATE_SCREEN: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) columns: usize,
    pub(crate) rows: usize,
}

/// The terminal's size, but never so small that nothing could be laid out.
pub(crate) fn size() -> Size {
    let Some((Width(columns), Height(rows))) = terminal_size::terminal_size() else {
        return Size { columns: 80, rows: 24 };
    };
    Size { columns: usize::from(columns).max(8), rows: usize::from(rows).max(4) }
}

/// Writes to stdout at once.
pub(crate) fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// Writes where a failure can only mean that the terminal has hung up, so nobody could be told.
pub(crate) fn write_best_effort(text: &str) {
    if let Err(error) = write(text) {
        tracing::debug!(%error, "cannot write to the terminal");
    }
}

/// Restores the terminal when it is dropped.
///
/// A panic on any thread restores it too, and then ends the process, because the other threads
/// would go on drawing over the panic's message.
pub(crate) struct RestoreGuard(());

impl RestoreGuard {
    pub(crate) fn new() -> io::Result<Self> {
        static PANIC_HOOK: Once = Once::new();
        *ORIGINAL_SETTINGS.lock() = Some(termios::tcgetattr(io::stdin())?);
        PANIC_HOOK.call_once(install_panic_hook);
        Ok(Self(()))
    }
}

impl Drop for RestoreGuard {
    fn drop(&mut self) {
        restore();
    }
}

fn install_panic_hook() {
    let previous_hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let was_in_use = restore();
        previous_hook(info);
        if was_in_use {
            process::exit(PANIC_EXIT_CODE);
        }
    }));
}

/// Puts the terminal back as it was found, and returns whether a frontend was using it.
fn restore() -> bool {
    let Some(original) = ORIGINAL_SETTINGS.lock().take() else {
        return false;
    };
    // A failure means that the terminal is gone. It is not logged, as this may run in a panic hook.
    termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &original).ok();
    write(RESET).ok();
    leave_alternate_screen().ok();
    true
}

pub(crate) fn enter_alternate_screen() -> io::Result<()> {
    let was_on = IS_ON_ALTERNATE_SCREEN.swap(true, Ordering::Relaxed);
    if was_on {
        return Ok(());
    }
    write(&format!("{ENTER_ALTERNATE_SCREEN}{ENABLE_BRACKETED_PASTE}"))
}

pub(crate) fn leave_alternate_screen() -> io::Result<()> {
    let was_on = IS_ON_ALTERNATE_SCREEN.swap(false, Ordering::Relaxed);
    if !was_on {
        return Ok(());
    }
    write(LEAVE_ALTERNATE_SCREEN)
}

/// Runs `work` with the terminal as it was found, and takes the terminal back afterwards.
fn with_original_settings<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let our_settings = termios::tcgetattr(io::stdin())?;
    if let Some(original) = &*ORIGINAL_SETTINGS.lock() {
        termios::tcsetattr(io::stdin(), SetArg::TCSADRAIN, original)?;
    }
    write(&format!("{RESET}\n"))?;
    let result = work();
    termios::tcsetattr(io::stdin(), SetArg::TCSADRAIN, &our_settings)?;
    write(ENABLE_BRACKETED_PASTE)?;
    result
}

/// Why the user's editor gave no text back.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EditorError {
    /// The temporary file or the terminal could not be used, or the shell did not start.
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("`{editor}` ended with {status}")]
    Failed { editor: String, status: ExitStatus },
}

/// Lets the user change `text` with the shell command `editor`, and returns the result.
pub(crate) fn run_editor(editor: &str, text: &str) -> Result<String, EditorError> {
    let file = tempfile::Builder::new().suffix(".md").tempfile()?;
    fs::write(&file, text)?;

    // The command may have arguments of its own, so the shell splits it. The path is not split.
    let mut command = process::Command::new("sh");
    command.arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(file.path());
    let status = with_original_settings(|| command.status())?;
    if !status.success() {
        return Err(EditorError::Failed { editor: editor.to_owned(), status });
    }

    let bytes = fs::read(&file)?;
    let (edited, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(edited.replace("\r\n", "\n").trim_end().to_owned())
}

/// Stops the process as Ctrl-Z does, and returns once it is resumed.
pub(crate) fn suspend() -> io::Result<()> {
    with_original_settings(stop_process_group)
}

fn stop_process_group() -> io::Result<()> {
    // The signal to the group may stop another thread first and let this one run on. So a second
    // signal is raised for this thread. It takes effect on unblocking, unless a resume has already
    // discarded it.
    let stop = SigSet::from(Signal::SIGTSTP);
    stop.thread_block()?;
    let sent = raise(Signal::SIGTSTP).and_then(|()| killpg(getpgrp(), Signal::SIGTSTP));
    stop.thread_unblock()?;
    Ok(sent?)
}
