//! The frontends: everything that a person or another program sees of the agent.
//!
//! | Module | For |
//! |---|---|
//! | [`repl`] | A terminal, inline, so that its scrollback keeps working. |
//! | [`fullscreen`] | A terminal, on the whole screen. |
//! | [`headless`] | Pipes, scripts and dumb terminals: plain text or JSON lines. |
//! | [`protocol`] | Other programs: commands in and events out, as JSON lines. |
//!
//! # How data passes through
//!
//! A frontend holds a [`Link`] to an engine. Updates arrive over it with a snapshot of the state.
//! The [`view`] layer turns each snapshot into styled lines, and the frontend puts them on its
//! screen or stream. All wording lives in that layer, so every frontend says the same thing.
//!
//! In the other direction, the two interactive frontends ask `keymap` what a key means, and carry
//! the answer out by changing the draft or sending a [`Command`]. They also share the completion
//! `menu`, the input `history` and the `approval_guard`, which prevents accidental answers.
//!
//! # What this crate must not know
//!
//! It depends on `praisonai-state` and on no other part of the engine. It never reads the log, the
//! config or the workspace, and it does not interpret slash commands: the engine does that, so that
//! they work alike everywhere. It shows the facts in events, and never parses text for them.

#![warn(missing_docs)]

mod approval_guard;
pub mod fullscreen;
pub mod headless;
mod history;
mod keymap;
mod menu;
pub mod protocol;
pub mod repl;
mod terminal;
pub mod view;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crossbeam_channel::Receiver;
use praisonai_state::{Catalog, Command, Timestamp, TraceId, Update};

pub use praisonai_state::{Preferences, Theme};

/// The least time between two frames.
const FRAME_INTERVAL: Duration = Duration::from_millis(16);
/// How often the elapsed time is redrawn during a turn.
const TICK_INTERVAL: Duration = Duration::from_millis(500);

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

/// The time on the wall clock.
fn now() -> Timestamp {
    Timestamp(0).after(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}
