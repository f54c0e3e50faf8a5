//! The frontends: everything that a person or another program sees of the agent.
//!
//! | Module | For |
//! |---|---|
//! | [`repl`] | A terminal, inline, so that its scrollback keeps working. |
//! | [`fullscreen`] | A terminal, on the whole screen. |
//! | [`headless`] | Pipes, scripts and dumb terminals: plain text or JSON lines. |
//! | [`protocol`] | Other programs: commands in, and events, replies and state out, as JSON lines. |
//! | [`acp`] | Editors, through the Agent Client Protocol. |
//! | [`sdk`] | Scripts that want one result, in the shape that Claude Code gives it. |
//!
//! # How data passes through
//!
//! A frontend holds a [`Link`] to an engine. Updates arrive over it with a snapshot of the state.
//! The [`view`] layer turns each snapshot into styled lines, and the frontend puts them on its
//! screen or stream. All wording lives in that layer, so every frontend says the same thing.
//!
//! In the other direction, `terminal` turns bytes into keys, and the two interactive frontends hand
//! those to `controls`. That holds all that they share between the transcript and the draft (menus,
//! dialogs, pickers and the history), asks `keymap` what a key means, and answers with actions: change
//! the draft, or send a [`Command`].
//!
//! # What this crate must not know
//!
//! It depends on `praisonai-state` and on no other part of the engine. It never reads the log, the
//! config or the workspace, and it does not interpret slash commands: the engine does that, so that
//! they work alike everywhere. It shows the facts in events, and never parses text for them.

#![warn(missing_docs)]

pub mod acp;
mod confirm;
mod controls;
pub mod fullscreen;
pub mod headless;
mod history;
mod keymap;
pub mod protocol;
pub mod repl;
pub mod sdk;
mod terminal;
pub mod view;
mod wire;

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crossbeam_channel::Receiver;
use praisonai_state::event::Notice;
use praisonai_state::{Catalog, Command, Timestamp, TraceId, Update};

pub use self::confirm::confirm;
pub use self::terminal::PANIC_EXIT_CODE;
pub use praisonai_state::{Preferences, Theme};

/// The least time between two frames.
const FRAME_INTERVAL: Duration = Duration::from_millis(16);
/// How often the spinner and the elapsed time are redrawn during a turn.
const TICK_INTERVAL: Duration = Duration::from_millis(125);

/// A frontend's whole connection to an engine.
#[derive(Clone)]
pub struct Link {
    /// Hands a command to the engine without waiting for it.
    pub send: Arc<dyn Fn(Command) + Send + Sync>,
    /// What the engine reports, in order. The last is [`Update::Closed`].
    pub updates: Receiver<Update>,
    /// Tells this launch's part of a session from what other launches added.
    pub trace_id: TraceId,
    /// Looks up completions, sessions and the git branch.
    pub catalog: Arc<dyn Catalog>,
}

impl Link {
    /// Hands a command to the engine without waiting for it.
    pub fn send(&self, command: Command) {
        (self.send)(command);
    }

    /// Ends the engine, and waits until it has saved the session.
    fn close(&self) {
        self.send(Command::Shutdown);
        for update in &self.updates {
            if matches!(update, Update::Closed) {
                return;
            }
        }
    }
}

/// Writes a notice to stderr, for a frontend whose stdout belongs to a program.
fn tell_on_stderr(notice: &Notice) {
    let text = view::line::render(&view::blocks::notice(notice), Theme::None);
    // If stderr is closed, there is nowhere left to say so.
    std::io::stderr().write_all(text.as_bytes()).ok();
}

/// The time on the wall clock.
fn now() -> Timestamp {
    Timestamp(0).after(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}
