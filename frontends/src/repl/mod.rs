//! The inline REPL, which leaves finished output in the terminal's own scrollback.
//!
//! It has two main threads. The editor's thread stays inside a single `readline` call for the whole
//! session, because handing the terminal back and forth loses typed text; `keys` handles Enter
//! and the other special keys from inside that call. The calling thread takes updates from the
//! engine, and has the `painter` turn them into frames that are printed above the prompt.

mod editor;
mod history_search;
mod keys;
mod painter;
mod paste;
mod prompt;
mod region;
mod rewrite;
mod shared;

use std::io;
use std::os::unix::thread::JoinHandleExt;
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, SendTimeoutError, Sender, after, at, never, select_biased};
use nix::sys::pthread::pthread_kill;
use nix::sys::signal::Signal;
use praisonai_state::{Command, Secrets, Update};
use rustyline::ExternalPrinter;

use self::painter::Painter;
use self::shared::{PaintRequest, SharedState};
use crate::history::InputHistory;
use crate::{FRAME_INTERVAL, Link, Preferences, TICK_INTERVAL, terminal};

/// How long each step of exiting waits for the editor, which takes no output during a Ctrl-R
/// search.
const EXIT_TIMEOUT: Duration = Duration::from_millis(300);

/// The settings of the REPL. The full screen takes the same.
pub struct Options {
    /// The file that holds the lines that the user has sent before.
    pub history_file: PathBuf,
    /// Whether the session and the input history are saved.
    pub saves: bool,
    /// What is kept out of the saved input history.
    pub secrets: Secrets,
    /// The `interactive` section of the config.
    pub preferences: Preferences,
    /// The shell command that edits a file, such as the value of `$EDITOR`.
    pub editor: String,
}

impl Options {
    pub(crate) fn load_history(&self) -> InputHistory {
        let max_entries = self.preferences.max_history as usize;
        InputHistory::load(&self.history_file, self.saves, max_entries, self.secrets.clone())
    }
}

/// Runs the REPL on the process's terminal until the engine ends.
pub fn run(link: &Link, options: Options) -> io::Result<()> {
    let restore_guard = terminal::RestoreGuard::new()?;
    let shared = SharedState::new();
    let mut painter =
        Painter::new(options.preferences.clone(), link.trace_id.clone(), shared.clone());
    for update in link.updates.try_iter() {
        painter.apply(update);
    }
    terminal::write(&painter.frame().unwrap_or_default())?;

    let (request_sender, requests) = crossbeam_channel::unbounded();
    let (editor_thread, printer) = editor::start(link.clone(), &options, shared, request_sender)?;
    let frames = spawn_printer(printer);

    paint_until_closed(link, &mut painter, &requests, &frames);

    flush(&frames);
    stop_editor(&editor_thread);
    let farewell = painter.farewell(options.saves);
    drop(restore_guard);
    terminal::write_best_effort(&farewell);
    Ok(())
}

/// Prints frames on a thread of their own, because rustyline's printer can block.
fn spawn_printer(mut printer: impl ExternalPrinter + Send + 'static) -> Sender<String> {
    let (sender, frames) = crossbeam_channel::bounded(0);
    thread::spawn(move || {
        for frame in frames {
            if let Err(error) = printer.print(frame) {
                tracing::debug!(%error, "the line editor takes no more output");
                return;
            }
        }
    });
    sender
}

/// Takes updates even while the editor takes no frames, so the engine never waits for the screen.
fn paint_until_closed(
    link: &Link,
    painter: &mut Painter,
    requests: &Receiver<PaintRequest>,
    frames: &Sender<String>,
) {
    let mut next_frame_at = Instant::now();
    let mut unsent_frame: Option<String> = None;
    while !painter.is_closed() {
        if unsent_frame.is_none() && Instant::now() >= next_frame_at {
            unsent_frame = painter.frame();
            painter.mark_painted();
        }
        if let Some(frame) = unsent_frame.take() {
            match frames.send_timeout(frame, FRAME_INTERVAL) {
                Ok(()) => next_frame_at = Instant::now() + FRAME_INTERVAL,
                Err(SendTimeoutError::Timeout(frame)) => unsent_frame = Some(frame),
                Err(SendTimeoutError::Disconnected(_)) => link.send(Command::Shutdown),
            }
        }
        let timer = if unsent_frame.is_some() || painter.is_stale() {
            at(next_frame_at)
        } else if painter.needs_ticks() {
            after(TICK_INTERVAL)
        } else {
            never()
        };
        select_biased! {
            recv(link.updates) -> update => painter.apply(update.unwrap_or(Update::Closed)),
            recv(requests) -> request => if let Ok(request) = request {
                painter.handle(&request);
            },
            recv(timer) -> _ => {}
        }
        for update in link.updates.try_iter() {
            painter.apply(update);
        }
    }
    if let Some(frame) = unsent_frame {
        send_before_exit(frames, frame);
    }
}

/// Waits until the last frame is on screen.
///
/// The printing thread holds one frame and the editor another, so the second of two empty frames
/// is taken only once the real one has been drawn.
fn flush(frames: &Sender<String>) {
    for _ in 0..2 {
        send_before_exit(frames, region::EMPTY_FRAME.to_owned());
    }
}

fn send_before_exit(frames: &Sender<String>, frame: String) {
    if let Err(error) = frames.send_timeout(frame, EXIT_TIMEOUT) {
        tracing::debug!(%error, "the line editor did not take a last frame");
    }
}

/// Ends the editor's `readline` call, which SIGINT does even when it is blocked in a read.
fn stop_editor(thread: &JoinHandle<()>) {
    let deadline = Instant::now() + EXIT_TIMEOUT;
    while !thread.is_finished() && Instant::now() < deadline {
        // This fails only if the thread has just ended by itself.
        pthread_kill(thread.as_pthread_t(), Signal::SIGINT).ok();
        thread::sleep(Duration::from_millis(2));
    }
}
