//! The inline REPL, which leaves finished output in the terminal's own scrollback.
//!
//! It has three main threads. One reads the terminal, and passes keys on through the `relay`. The
//! editor's thread stays inside a single `readline` call for the whole session, because handing the
//! terminal back and forth loses typed text; `keys` handles Enter and the other special keys from
//! inside that call. The calling thread takes updates from the engine, and has the `painter` turn
//! them into frames that are printed above the prompt.

mod editor;
mod keys;
mod painter;
mod prompt;
mod region;
mod relay;
mod rewrite;
mod shared;

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, SendTimeoutError, Sender, at, never, select_biased};
use parking_lot::Mutex;
use praisonai_state::{Command, Secrets, Update};
use rustyline::ExternalPrinter;

use self::painter::Painter;
pub(crate) use self::region::LiveRegion;
use self::relay::Relay;
use self::shared::{PaintRequest, Relayed, SharedState};
use crate::controls::{Controls, MENU_PATIENCE};
use crate::history::InputHistory;
use crate::terminal::input::Reader;
use crate::terminal::{Mode, RestoreGuard};
use crate::{FRAME_INTERVAL, Link, Preferences, terminal};

/// How long each step of exiting waits for the editor.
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
    let preferences = &options.preferences;
    let restore_guard = RestoreGuard::new(Mode::usual(preferences))?;
    let controls = Controls::new(
        link.trace_id.clone(),
        link.catalog.clone(),
        preferences.clone(),
        options.load_history(),
        MENU_PATIENCE,
    );
    let shared = Arc::new(Mutex::new(SharedState {
        controls,
        relayed: VecDeque::new(),
        draft_rows: 0,
        is_draft_hidden: false,
    }));
    let (relay, stdin_guard) = Relay::open(restore_guard.keyboard.clone(), shared.clone())?;
    let mut painter =
        Painter::new(preferences, link.trace_id.clone(), shared.clone(), relay.clone());
    for update in link.updates.try_iter() {
        painter.apply(update);
    }
    terminal::write(&painter.frame().unwrap_or_default())?;
    terminal::ask_background(preferences.color_scheme);

    let (request_sender, requests) = crossbeam_channel::unbounded();
    let (editor_thread, printer) =
        editor::start(link.clone(), &options, shared, request_sender.clone())?;
    let frames = spawn_printer(printer);
    let (passing, vi_mode, hang_up) =
        (relay.clone(), preferences.vi_mode, ShutdownOnDrop(link.clone()));
    let reading = Reader::new(restore_guard.keyboard.clone())?.forward(move |inputs| {
        let _ends_with_reader = &hang_up;
        passing.pass_on(inputs, vi_mode, &request_sender)
    })?;

    paint_until_closed(link, &mut painter, &requests, &frames);

    flush(&frames);
    stop_editor(&editor_thread, &relay);
    let farewell = painter.farewell(options.saves);
    drop((reading, stdin_guard, restore_guard));
    terminal::write_best_effort(&farewell);
    Ok(())
}

/// Ends the engine once the terminal can no longer be read.
struct ShutdownOnDrop(Link);

impl Drop for ShutdownOnDrop {
    fn drop(&mut self) {
        self.0.send(Command::Shutdown);
    }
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
        }
        if let Some(frame) = unsent_frame.take() {
            match frames.send_timeout(frame, FRAME_INTERVAL) {
                Ok(()) => next_frame_at = Instant::now() + FRAME_INTERVAL,
                Err(SendTimeoutError::Timeout(frame)) => unsent_frame = Some(frame),
                Err(SendTimeoutError::Disconnected(_)) => link.send(Command::Shutdown),
            }
        }
        let timer =
            if unsent_frame.is_some() || painter.is_stale() || Instant::now() < next_frame_at {
                at(next_frame_at)
            } else {
                painter
                    .next_change()
                    .map_or_else(never, |wait| at(next_frame_at.max(Instant::now() + wait)))
            };
        select_biased! {
            recv(link.updates) -> update => painter.apply(update.unwrap_or(Update::Closed)),
            recv(requests) -> request => if let Ok(request) = request {
                painter.handle(request);
            },
            recv(timer) -> _ => {}
        }
        for update in link.updates.try_iter() {
            painter.apply(update);
        }
        for request in requests.try_iter() {
            painter.handle(request);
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

/// Ends the editor's `readline` call.
fn stop_editor(thread: &JoinHandle<()>, relay: &Relay) {
    let deadline = Instant::now() + EXIT_TIMEOUT;
    if relay.send(Relayed::Stop).is_ok() {
        while !thread.is_finished() && Instant::now() < deadline {
            thread::sleep(Duration::from_micros(200));
        }
    }
}
