//! What the user has typed before: one JSON string a line, shared by every terminal.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use rustyline::history::{History, SearchDirection, SearchResult};

/// A longer entry is a paste, and would slow every start.
const LONGEST_ENTRY: usize = 16 << 10;

/// rustyline's own file history changes the process's umask while it saves, under the feet of
/// other threads, and cannot be added to during a `readline` call.
#[derive(Clone)]
pub(crate) struct Typed {
    file: PathBuf,
    saves: bool,
    entries: Arc<Mutex<Vec<String>>>,
}

impl Typed {
    /// History is a convenience: without a usable file it lasts for this launch only.
    pub(crate) fn load(file: &Path, saves: bool, kept: usize) -> Self {
        let bytes = fs::read(file).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().collect();
        let recent = &lines[lines.len().saturating_sub(kept)..];
        // A file that some other program wrote is never cut.
        if saves && lines.len() > 2 * kept && lines.iter().all(|line| line.starts_with('"')) {
            fs::write(file, recent.join("\n") + "\n").ok();
        }
        let entries = recent.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
        Self {
            file: file.to_owned(),
            saves: saves && kept > 0,
            entries: Arc::new(Mutex::new(entries)),
        }
    }

    pub(crate) fn remember(&self, line: &str) {
        let mut entries = self.entries();
        if entries.last().is_none_or(|last| last != line) {
            entries.push(line.to_owned());
            if self.saves && line.len() <= LONGEST_ENTRY {
                self.store(line).ok();
            }
        }
    }

    fn store(&self, line: &str) -> io::Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.file.parent().unwrap_or(Path::new(".")))?;
        let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(&self.file)?;
        file.write_all((serde_json::to_string(line)? + "\n").as_bytes())
    }

    /// The entry `back` steps ago, where 1 is the latest.
    fn recall(&self, back: usize) -> Option<String> {
        self.entries().iter().rev().nth(back.checked_sub(1)?).cloned()
    }

    /// The entry with this part that is `older` matches before the latest, or else the oldest.
    pub(crate) fn containing(&self, part: &str, older: usize) -> Option<String> {
        self.entries()
            .iter()
            .rev()
            .filter(|entry| entry.contains(part))
            .take(older + 1)
            .last()
            .cloned()
    }

    /// The rest of the latest one-line entry that begins so.
    pub(crate) fn continuation(&self, begun: &str) -> Option<String> {
        self.entries().iter().rev().find_map(|entry| {
            entry
                .strip_prefix(begun)
                .filter(|rest| !rest.is_empty() && !entry.contains(char::is_control))
                .map(str::to_owned)
        })
    }

    fn entries(&self) -> MutexGuard<'_, Vec<String>> {
        self.entries.lock()
    }

    fn find(
        &self,
        start: usize,
        direction: SearchDirection,
        position: impl Fn(&str) -> Option<usize>,
    ) -> rustyline::Result<Option<SearchResult<'_>>> {
        let entries = self.entries();
        let hit = |idx: usize| {
            let entry = entries.get(idx)?;
            Some(SearchResult { idx, pos: position(entry)?, entry: entry.clone().into() })
        };
        Ok(match direction {
            SearchDirection::Reverse => (0..=start).rev().find_map(hit),
            SearchDirection::Forward => (start..entries.len()).find_map(hit),
        })
    }
}

/// rustyline only searches it. Adding and saving go through [`Typed::remember`].
impl History for Typed {
    fn get(
        &self,
        index: usize,
        direction: SearchDirection,
    ) -> rustyline::Result<Option<SearchResult<'_>>> {
        self.find(index, direction, |_| Some(0))
    }

    fn search(
        &self,
        term: &str,
        start: usize,
        direction: SearchDirection,
    ) -> rustyline::Result<Option<SearchResult<'_>>> {
        self.find(start, direction, |entry| entry.find(term))
    }

    fn starts_with(
        &self,
        term: &str,
        start: usize,
        direction: SearchDirection,
    ) -> rustyline::Result<Option<SearchResult<'_>>> {
        self.find(start, direction, |entry| entry.starts_with(term).then_some(term.len()))
    }

    fn len(&self) -> usize {
        self.entries().len()
    }

    fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    fn add(&mut self, _: &str) -> rustyline::Result<bool> {
        Ok(false)
    }

    fn add_owned(&mut self, _: String) -> rustyline::Result<bool> {
        Ok(false)
    }

    fn set_max_len(&mut self, _: usize) -> rustyline::Result<()> {
        Ok(())
    }

    fn ignore_dups(&mut self, _: bool) -> rustyline::Result<()> {
        Ok(())
    }

    fn ignore_space(&mut self, _: bool) {}

    fn save(&mut self, _: &Path) -> rustyline::Result<()> {
        Ok(())
    }

    fn append(&mut self, _: &Path) -> rustyline::Result<()> {
        Ok(())
    }

    fn load(&mut self, _: &Path) -> rustyline::Result<()> {
        Ok(())
    }

    fn clear(&mut self) -> rustyline::Result<()> {
        Ok(())
    }
}

/// Where the user is in the history.
#[derive(Default)]
pub(crate) struct Browsing {
    /// Zero is the draft.
    back: usize,
    draft: String,
}

impl Browsing {
    /// The text that is `step` entries further back, if there is one.
    pub(crate) fn step(&mut self, history: &Typed, line: &str, step: isize) -> Option<String> {
        if self.back == 0 {
            self.draft = line.to_owned();
        }
        let back = self.back.saturating_add_signed(step);
        let entry = if back == 0 { self.draft.clone() } else { history.recall(back)? };
        self.back = back;
        Some(entry)
    }
}

#[derive(Default)]
pub(crate) struct Search {
    pub(crate) query: String,
    /// How many matches have been passed over.
    pub(crate) older: usize,
    /// What was in the editor when it began.
    pub(crate) draft: String,
    pub(crate) found: Option<String>,
}
