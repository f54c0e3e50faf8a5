//! Tells an Enter from a line break in a paste that the terminal did not mark as one.
//!
//! A line is held back for a moment. If more text follows at once, it goes back into the draft.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

/// No typist is this quick.
const GAP: Duration = Duration::from_millis(5);

/// A line, and what sends it.
type Held = (String, Box<dyn FnOnce() + Send>);

#[derive(Clone, Default)]
pub(super) struct Burst(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    held: Option<Held>,
    last_key: Option<Instant>,
    pasting: bool,
}

impl Burst {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub(super) fn hold(&self, line: String, send: impl FnOnce() + Send + 'static) {
        self.state().held = Some((line, Box::new(send)));
        let this = self.clone();
        std::thread::spawn(move || {
            std::thread::sleep(2 * GAP);
            let mut state = this.state();
            let is_due = state.last_key.is_none_or(|key| key.elapsed() >= GAP);
            if is_due && let Some((_, send)) = state.held.take() {
                send();
            }
        });
    }

    /// Notes a key. It gives the line that turns out to be part of a paste, and whether the key is.
    pub(super) fn key(&self, is_text: bool) -> (Option<String>, bool) {
        let mut state = self.state();
        // Drawing a long draft takes time, so a paste that has begun is allowed more.
        let gap = if state.pasting { 10 * GAP } else { GAP };
        let follows =
            state.last_key.replace(Instant::now()).is_some_and(|last| last.elapsed() < gap)
                && is_text;
        let line = match state.held.take() {
            Some((line, _)) if follows => Some(line),
            Some((_, send)) => {
                send();
                None
            }
            None => None,
        };
        state.pasting = follows && (state.pasting || line.is_some());
        (line, state.pasting)
    }
}
