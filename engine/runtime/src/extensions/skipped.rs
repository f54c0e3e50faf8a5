//! Notes of skipped files, each of which the user is shown once.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;

use parking_lot::Mutex;

/// Files are read again and again, and a broken one is skipped each time. This reports it once.
#[derive(Default)]
pub struct SkippedFiles(Mutex<Notes>);

#[derive(Default)]
struct Notes {
    all: BTreeSet<String>,
    unreported: BTreeSet<String>,
}

impl SkippedFiles {
    /// Notes that a file was skipped, and why.
    pub fn add(&self, path: &Path, reason: impl Display) {
        self.add_note(format!("Skipped {}: {reason}.", path.display()));
    }

    pub(super) fn add_note(&self, note: String) {
        let mut notes = self.0.lock();
        if notes.all.insert(note.clone()) {
            tracing::debug!("{note}");
            notes.unreported.insert(note);
        }
    }

    /// The notes that no earlier call has returned.
    pub fn take_new(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unreported).into_iter().collect()
    }
}
