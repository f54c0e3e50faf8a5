//! The inline REPL. One thread stays inside a single `readline` call for the whole session, since
//! handing the terminal back and forth loses typed text. Another paints above its prompt.

mod burst;
mod editor;
mod keys;
mod painter;
mod region;

use std::os::unix::thread::JoinHandleExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use crossbeam_channel::{Receiver, SendTimeoutError, Sender, after, at, never, select_biased};
use nix::sys::pthread::pthread_kill;
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use praisonai_state::{Command, UIStateModel, Update};
use rustyline::ExternalPrinter;

use self::painter::Painter;
use crate::gate::Gate;
use crate::history::{Search, Typed};
use crate::menu::Menu;
use crate::{FRAME, Link, Preferences, TICK, terminal};

/// How long leaving waits for the editor, which takes no output during a history search.
const LAST_PAINT: Duration = Duration::from_millis(300);

pub struct Options {
    pub history_file: PathBuf,
    /// Whether the session and what is typed are kept.
    pub saves: bool,
    pub preferences: Preferences,
    /// The command that edits a file.
    pub editor: String,
}

impl Options {
    pub(crate) fn history(&self) -> Typed {
        Typed::load(&self.history_file, self.saves, self.preferences.max_history as usize)
    }
}

/// What the editor and the painter both need to know.
#[derive(Default)]
struct Shared {
    ui: Arc<UIStateModel>,
    gate: Gate,
    menu: Menu,
    /// Whether the draft came from the history, or is in the middle of a paste. It then has no menu.
    recalled: bool,
    /// The search that `/` began in vi mode.
    search: Option<Search>,
    /// How many rows the draft takes.
    draft_rows: usize,
}

type Common = Arc<Mutex<Shared>>;

/// What the editor asks of the painter.
enum Request {
    ClearScreen,
    Repaint,
    Alert(String),
    /// The shell has written below the live region, so it is no longer where it was.
    Suspended,
}

/// Runs until the engine ends.
pub fn run(link: &Link, options: Options) -> io::Result<()> {
    let guard = terminal::Guard::new()?;
    let common = Common::default();
    let mut painter =
        Painter::new(options.preferences.clone(), link.trace_id.clone(), common.clone());
    for update in link.updates.try_iter() {
        painter.take(update);
    }
    terminal::write(&painter.frame().unwrap_or_default())?;

    let (requests, requested) = crossbeam_channel::unbounded();
    let (editor, mut printer) = editor::start(link.clone(), &options, common, requests)?;
    let (frames, to_print) = crossbeam_channel::bounded::<String>(0);
    thread::spawn(move || to_print.iter().try_for_each(|frame| printer.print(frame)));

    paint(link, &mut painter, &requested, &frames);

    // The editor holds one frame in waiting, so the third is taken once the first is on screen.
    for _ in 0..2 {
        frames.send_timeout(region::NOTHING.to_owned(), LAST_PAINT).ok();
    }
    let deadline = Instant::now() + LAST_PAINT;
    while !editor.is_finished() && Instant::now() < deadline {
        // SIGINT ends a blocked read. It fails only if the thread has just ended by itself.
        pthread_kill(editor.as_pthread_t(), Signal::SIGINT).ok();
        thread::sleep(Duration::from_millis(2));
    }
    let farewell = painter.farewell(options.saves);
    drop(guard);
    // A terminal that has hung up cannot be told goodbye.
    terminal::write(&farewell).ok();
    Ok(())
}

/// Updates are always taken, even while the editor takes no frames, so the engine never waits.
fn paint(
    link: &Link,
    painter: &mut Painter,
    requested: &Receiver<Request>,
    frames: &Sender<String>,
) {
    let mut next_frame = Instant::now();
    let mut waiting: Option<String> = None;
    while !painter.closed {
        if waiting.is_none() && Instant::now() >= next_frame {
            waiting = painter.frame();
            painter.changed = false;
        }
        if let Some(frame) = waiting.take() {
            match frames.send_timeout(frame, FRAME) {
                Ok(()) => next_frame = Instant::now() + FRAME,
                Err(SendTimeoutError::Timeout(frame)) => waiting = Some(frame),
                Err(SendTimeoutError::Disconnected(_)) => link.send(Command::Shutdown),
            }
        }
        let wake = if waiting.is_some() || painter.changed {
            at(next_frame)
        } else if painter.is_ticking() {
            after(TICK)
        } else {
            never()
        };
        select_biased! {
            recv(link.updates) -> update => painter.take(update.unwrap_or(Update::Closed)),
            recv(requested) -> request => if let Ok(request) = request {
                painter.grant(&request);
            },
            recv(wake) -> _ => {}
        }
        for update in link.updates.try_iter() {
            painter.take(update);
        }
    }
    if let Some(frame) = waiting {
        frames.send_timeout(frame, LAST_PAINT).ok();
    }
}
