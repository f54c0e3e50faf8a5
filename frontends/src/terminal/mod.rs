//! The terminal itself: its size, lending it to other programs, and restoring it on the way out.

pub(crate) mod attention;
pub(crate) mod clipboard;
mod decode;
pub(crate) mod input;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::{self, ExitStatus};
use std::sync::{Arc, Once};
use std::{env, fs, panic};

use nix::sys::signal::{SigSet, Signal, killpg, raise};
use nix::sys::termios::{self, SetArg, Termios};
use nix::unistd::getpgrp;
use parking_lot::Mutex;
use terminal_size::{Height, Width};

use crate::view::theme::{Look, Shade};
use crate::{Preferences, Theme};

/// Ends a synchronised update and any colour, and shows the cursor.
const RESET: &str = "\x1b[?2026l\x1b[0m\x1b[?25h";
/// Asks for the background colour. The answer arrives among the keys, and nothing waits for it.
const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";
pub(crate) const HIDE_CURSOR: &str = "\x1b[?25l";
pub(crate) const SHOW_CURSOR: &str = "\x1b[?25h";
pub(crate) const BELL: &str = "\x07";
pub(crate) const CURSOR_UP: &str = "\x1b[A";
/// Erases from the cursor to the end of the screen.
pub(crate) const ERASE_DOWN: &str = "\x1b[J";

/// The exit code that Rust gives a program whose main thread panics.
pub const PANIC_EXIT_CODE: i32 = 101;

/// A feature of the terminal, as the codes that turn it on and off.
#[derive(Clone, Copy)]
pub(crate) struct Mode(&'static str, &'static str);

impl Mode {
    pub(crate) const MARKED_PASTES: Self = Self("\x1b[?2004h", "\x1b[?2004l");
    pub(crate) const ALTERNATE_SCREEN: Self = Self("\x1b[?1049h", "\x1b[?1049l");
    /// The buttons, the wheel and drags.
    pub(crate) const MOUSE: Self = Self("\x1b[?1002h\x1b[?1006h", "\x1b[?1006l\x1b[?1002l");
    const FOCUS_REPORTS: Self = Self("\x1b[?1004h", "\x1b[?1004l");
    /// Tells Shift-Enter from Enter.
    const MODIFIED_KEYS: Self = Self("\x1b[>4;1m", "\x1b[>4m");
    const OWN_TITLE: Self = Self("\x1b[22;2t", "\x1b]2;\x1b\\\x1b[23;2t");

    /// The modes of both interactive frontends.
    pub(crate) fn usual(preferences: &Preferences) -> Vec<Self> {
        let mut modes = vec![Self::FOCUS_REPORTS, Self::MODIFIED_KEYS, Self::MARKED_PASTES];
        if preferences.window_title {
            modes.push(Self::OWN_TITLE);
        }
        modes
    }
}

/// The terminal while a frontend has it.
#[derive(Clone)]
struct Taken {
    /// The REPL puts something else in the place of stdin, so this is the way to the terminal.
    keyboard: Arc<File>,
    original: Termios,
    modes: Vec<Mode>,
}

static TAKEN: Mutex<Option<Taken>> = Mutex::new(None);
/// Held while keys are read, and while another program has the terminal.
static KEYBOARD_LOCK: Mutex<()> = Mutex::new(());

impl Taken {
    fn take_over(&self) -> io::Result<()> {
        let mut raw = self.original.clone();
        termios::cfmakeraw(&mut raw);
        // A line feed still returns the cursor to the start of the row.
        raw.output_flags = self.original.output_flags;
        termios::tcsetattr(&self.keyboard, SetArg::TCSANOW, &raw)?;
        write(&self.modes.iter().map(|mode| mode.0).collect::<String>())
    }

    fn hand_back(&self) -> io::Result<()> {
        let written =
            write(&(self.modes.iter().rev().map(|mode| mode.1).collect::<String>() + RESET));
        termios::tcsetattr(&self.keyboard, SetArg::TCSANOW, &self.original)?;
        written
    }
}

/// What the environment says of the terminal's colours.
pub(crate) fn look(theme: Theme) -> Look {
    let background = match env::var("COLORFGBG").unwrap_or_default().rsplit(';').next() {
        Some("7" | "15") => Some(Shade::Light),
        Some("0" | "8") => Some(Shade::Dark),
        _ => None,
    };
    let has_rgb = env::var("COLORTERM").is_ok_and(|kind| kind == "truecolor" || kind == "24bit");
    Look { theme, background, has_rgb }
}

/// Asks the terminal whether it is light or dark, if the theme leaves that open.
pub(crate) fn ask_background(theme: Theme) {
    if theme == Theme::Default {
        write_best_effort(ASK_BACKGROUND);
    }
}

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
pub(crate) struct RestoreGuard {
    /// Where keys are read from.
    pub(crate) keyboard: Arc<File>,
}

impl RestoreGuard {
    /// Has the terminal pass each key on as it is typed, and turns these modes on.
    pub(crate) fn new(modes: Vec<Mode>) -> io::Result<Self> {
        static PANIC_HOOK: Once = Once::new();
        let keyboard = Arc::new(File::from(io::stdin().as_fd().try_clone_to_owned()?));
        let taken =
            Taken { original: termios::tcgetattr(&keyboard)?, keyboard: keyboard.clone(), modes };
        *TAKEN.lock() = Some(taken.clone());
        PANIC_HOOK.call_once(install_panic_hook);
        let guard = Self { keyboard };
        taken.take_over()?;
        Ok(guard)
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
    let Some(taken) = TAKEN.lock().take() else { return false };
    // A failure means that the terminal is gone. It is not logged, as this may run in a panic hook.
    taken.hand_back().ok();
    true
}

/// Runs `work` with the terminal as it was found, and takes the terminal back afterwards.
fn with_original_settings<T>(work: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
    let _no_reading = KEYBOARD_LOCK.lock();
    let taken = TAKEN.lock().clone().ok_or(io::ErrorKind::NotConnected)?;
    taken.hand_back()?;
    write("\n")?;
    let result = work(&taken.keyboard);
    taken.take_over()?;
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
    let status = with_original_settings(|keyboard| command.stdin(keyboard.try_clone()?).status())?;
    if !status.success() {
        return Err(EditorError::Failed { editor: editor.to_owned(), status });
    }

    let bytes = fs::read(&file)?;
    let (edited, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(edited.replace("\r\n", "\n").trim_end().to_owned())
}

/// Stops the process as Ctrl-Z does, and returns once it is resumed.
pub(crate) fn suspend() -> io::Result<()> {
    with_original_settings(|_| stop_process_group())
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
