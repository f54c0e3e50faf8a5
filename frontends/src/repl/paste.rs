//! Tells a pressed Enter from a line break in a paste that the terminal did not mark as one.
//!
//! A submitted line is held back for a moment. If more text follows at once, the line was part of
//! a paste and goes back into the draft. Otherwise it is sent.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Keys that follow each other faster than this were not typed by a person.
const PASTE_GAP: Duration = Duration::from_millis(5);
/// The gap that is allowed once a paste has begun, because drawing a long draft takes time.
const GAP_WITHIN_PASTE: Duration = Duration::from_millis(50);
/// How long a line is held back if no key follows it.
const HOLD_TIME: Duration = Duration::from_millis(10);

#[derive(Clone, Default)]
pub(super) struct PasteDetector(Arc<Mutex<RecentInput>>);

#[derive(Default)]
struct RecentInput {
    held: Option<HeldLine>,
    last_key_at: Option<Instant>,
    is_pasting: bool,
}

struct HeldLine {
    text: String,
    send: Box<dyn FnOnce() + Send>,
}

/// Where a key came from.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum KeySource {
    Keyboard,
    /// The key is the first sign of a paste, whose first line was mistaken for a message.
    PasteAfter {
        held_line: String,
    },
    /// The key continues a paste.
    Paste,
}

impl PasteDetector {
    /// Calls `send` in a moment, unless `text` turns out to be the first line of a paste.
    pub(super) fn hold(&self, text: String, send: impl FnOnce() + Send + 'static) {
        self.0.lock().held = Some(HeldLine { text, send: Box::new(send) });
        let recent = self.0.clone();
        thread::spawn(move || {
            thread::sleep(HOLD_TIME);
            let mut recent = recent.lock();
            // After a very recent key, the held line is a later one, which has a timer of its own.
            let is_quiet = recent.last_key_at.is_none_or(|at| at.elapsed() >= PASTE_GAP);
            if is_quiet && let Some(held) = recent.held.take() {
                (held.send)();
            }
        });
    }

    /// Records a key, which `is_text` if a paste could contain it.
    pub(super) fn note_key(&self, is_text: bool) -> KeySource {
        self.0.lock().note_key(is_text, Instant::now())
    }
}

impl RecentInput {
    fn note_key(&mut self, is_text: bool, now: Instant) -> KeySource {
        let gap = if self.is_pasting { GAP_WITHIN_PASTE } else { PASTE_GAP };
        let follows_at_once = self.last_key_at.is_some_and(|at| now.duration_since(at) < gap);
        self.last_key_at = Some(now);

        let held = self.held.take();
        if !is_text || !follows_at_once {
            self.is_pasting = false;
            // The line must reach the engine before anything that this key sends.
            if let Some(held) = held {
                (held.send)();
            }
            return KeySource::Keyboard;
        }
        if let Some(held) = held {
            self.is_pasting = true;
            return KeySource::PasteAfter { held_line: held.text };
        }
        if self.is_pasting { KeySource::Paste } else { KeySource::Keyboard }
    }
}

#[cfg(test)]
mod tests {
    use crossbeam_channel::Receiver;

    use super::*;

    /// The state just after Enter on the line `first`, and a channel that tells when it is sent.
    fn after_enter(at: Instant) -> (RecentInput, Receiver<()>) {
        let (sender, sent) = crossbeam_channel::unbounded();
        let send = Box::new(move || sender.send(()).unwrap());
        let held = Some(HeldLine { text: "first".to_owned(), send });
        (RecentInput { held, last_key_at: Some(at), is_pasting: false }, sent)
    }

    #[test]
    fn text_straight_after_enter_is_a_paste_until_there_is_a_pause() {
        let start = Instant::now();
        let (mut recent, sent) = after_enter(start);
        let keys = [
            (1, KeySource::PasteAfter { held_line: "first".to_owned() }),
            (40, KeySource::Paste),
            (90, KeySource::Keyboard),
            (91, KeySource::Keyboard),
        ];
        for (millis, expected) in keys {
            assert_eq!(recent.note_key(true, start + Duration::from_millis(millis)), expected);
        }
        assert!(sent.is_empty());
    }

    #[test]
    fn a_later_key_or_a_control_key_sends_the_held_line_first() {
        for (is_text, millis) in [(true, 5), (false, 1)] {
            let start = Instant::now();
            let (mut recent, sent) = after_enter(start);
            let source = recent.note_key(is_text, start + Duration::from_millis(millis));
            assert_eq!(source, KeySource::Keyboard);
            assert_eq!(sent.len(), 1);
        }
    }
}
