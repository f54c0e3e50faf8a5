//! The lines that the user has sent before, and the ways to bring one back.
//!
//! The file holds one JSON string a line, and every terminal appends to it. rustyline's own file
//! history is not used: it changes the process's umask while it saves, which affects other threads,
//! and nothing can be added to it during a `readline` call.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use praisonai_state::Secrets;

/// A longer entry is most likely a paste. It is not saved, because it would slow every start.
const MAX_SAVED_BYTES: usize = 16 << 10;

/// The lines that were sent, oldest first.
pub(crate) struct InputHistory {
    /// The file that new entries are appended to, if they are saved.
    save_to: Option<PathBuf>,
    /// What is kept out of that file.
    secrets: Secrets,
    entries: Vec<String>,
    is_latest_unsent: bool,
}

impl InputHistory {
    /// An empty history that is never saved.
    pub(crate) fn in_memory() -> Self {
        Self {
            save_to: None,
            secrets: Secrets::default(),
            entries: Vec::new(),
            is_latest_unsent: false,
        }
    }

    /// Reads the last `max_entries` lines of `file`, which is written to only if `saves` is set.
    ///
    /// History is a convenience, so without a usable file it lasts for this launch only.
    pub(crate) fn load(file: &Path, saves: bool, max_entries: usize, secrets: Secrets) -> Self {
        let bytes = fs::read(file).unwrap_or_else(|error| {
            tracing::debug!(file = %file.display(), %error, "starting without input history");
            Vec::new()
        });
        let stored = String::from_utf8_lossy(&bytes);
        // A key may have been typed before it was set, or saved by a version that kept keys.
        let text = secrets.redact(&stored);
        let lines: Vec<_> = text.lines().collect();
        let recent = &lines[lines.len().saturating_sub(max_entries)..];

        let kept = if lines.len() > 2 * max_entries { recent } else { &lines };
        // A file that some other program wrote is never changed.
        let should_rewrite = saves
            && (kept.len() < lines.len() || text != stored)
            && lines.iter().all(|line| line.starts_with('"'));
        if should_rewrite && let Err(error) = fs::write(file, kept.join("\n") + "\n") {
            tracing::debug!(file = %file.display(), %error, "cannot rewrite the input history");
        }

        let entries: Vec<String> =
            recent.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let skipped = recent.len() - entries.len();
        if skipped > 0 {
            tracing::debug!(file = %file.display(), skipped, "skipped unreadable history lines");
        }
        let save_to = if saves && max_entries > 0 { Some(file.to_owned()) } else { None };
        Self { save_to, secrets, entries, is_latest_unsent: false }
    }

    /// Adds `line`, unless it repeats the latest entry.
    pub(crate) fn remember(&mut self, line: &str) {
        let entries = &mut self.entries;
        let is_repeated = entries.last().is_some_and(|last| last == line);
        if !is_repeated {
            entries.push(line.to_owned());
        } else if !self.is_latest_unsent {
            return;
        }
        self.is_latest_unsent = false;

        let Some(file) = &self.save_to else { return };
        if line.len() > MAX_SAVED_BYTES {
            tracing::debug!(bytes = line.len(), "a line is too long to save in the input history");
        } else if let Err(error) = append_line(file, &self.secrets.redact(line)) {
            tracing::debug!(file = %file.display(), %error, "cannot save the input history");
        }
    }

    /// Lets ↑ bring back a draft that was not sent. It is not saved, as it may have been cleared for a reason.
    pub(crate) fn keep_unsent(&mut self, draft: String) {
        if !draft.trim().is_empty() {
            self.entries.push(draft);
            self.is_latest_unsent = true;
        }
    }

    /// The rest of the latest one-line entry that starts with `prefix`.
    pub(crate) fn suggestion(&self, prefix: &str) -> Option<String> {
        for entry in self.entries().iter().rev() {
            if let Some(rest) = entry.strip_prefix(prefix)
                && !rest.is_empty()
                && !entry.contains(char::is_control)
            {
                return Some(rest.to_owned());
            }
        }
        None
    }

    pub(crate) fn entries(&self) -> &[String] {
        &self.entries
    }
}

/// Creates the file and its folder for the owner alone, since messages can hold secrets.
fn append_line(file: &Path, line: &str) -> io::Result<()> {
    let folder = file.parent().unwrap_or(Path::new("."));
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(file)?;
    file.write_all((serde_json::to_string(line)? + "\n").as_bytes())
}

/// Which way to move through the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Older,
    Newer,
}

/// Where Up and Down have taken the user in the history.
#[derive(Default)]
pub(crate) struct HistoryCursor {
    /// 0 is the user's own draft, and 1 is the latest entry.
    steps_back: usize,
    /// The draft from before the first step, which Down returns to.
    saved_draft: String,
}

impl HistoryCursor {
    /// Moves by one entry, and returns the text to show in place of `draft`. Returns `None` when
    /// there is nothing older.
    pub(crate) fn step(
        &mut self,
        direction: Direction,
        history: &InputHistory,
        draft: &str,
    ) -> Option<String> {
        if self.steps_back == 0 {
            self.saved_draft = draft.to_owned();
        }
        let steps_back = match direction {
            Direction::Older => self.steps_back + 1,
            Direction::Newer => self.steps_back.saturating_sub(1),
        };
        let text = match steps_back {
            0 => self.saved_draft.clone(),
            _ => history.entries().iter().nth_back(steps_back - 1)?.clone(),
        };
        self.steps_back = steps_back;
        Some(text)
    }
}

/// A search for an entry that contains what the user is typing.
#[derive(Clone)]
pub(crate) struct HistorySearch {
    query: String,
    /// How many newer matches the user has passed over.
    skipped: usize,
    /// The draft from before the search.
    saved_draft: String,
    found: Option<String>,
}

impl HistorySearch {
    pub(crate) fn new(draft: &str) -> Self {
        Self { query: String::new(), skipped: 0, saved_draft: draft.to_owned(), found: None }
    }

    pub(crate) fn query(&self) -> &str {
        &self.query
    }

    pub(crate) fn has_match(&self) -> bool {
        self.found.is_some()
    }

    pub(crate) fn saved_draft(&self) -> &str {
        &self.saved_draft
    }

    /// What stands after the draft during the search.
    pub(crate) fn label(&self) -> String {
        let failed = if self.has_match() || self.query.is_empty() { "" } else { "no match, " };
        format!("({failed}reverse-i-search: {})", self.query)
    }

    /// What the draft shows during the search: the match, or else what it held before.
    pub(crate) fn shown_text(&self) -> &str {
        self.found.as_deref().unwrap_or(&self.saved_draft)
    }

    /// Adds a character to the query, and finds the latest match.
    pub(crate) fn push(&mut self, letter: char, history: &InputHistory) {
        self.query.push(letter);
        self.find(0, history);
    }

    /// Removes the query's last character, and finds the latest match.
    pub(crate) fn pop(&mut self, history: &InputHistory) {
        self.query.pop();
        self.find(0, history);
    }

    /// Finds the next older match, or stays on the oldest.
    pub(crate) fn find_older(&mut self, history: &InputHistory) {
        self.find(self.skipped + 1, history);
    }

    fn find(&mut self, skipped: usize, history: &InputHistory) {
        let entries = history.entries();
        let matches = entries.iter().rev().filter(|entry| entry.contains(&self.query));
        self.found = matches.take(skipped + 1).last().cloned();
        self.skipped = skipped;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history_of(lines: &[&str]) -> InputHistory {
        let mut history = InputHistory::in_memory();
        for line in lines {
            history.remember(line);
        }
        history
    }

    #[test]
    fn browsing_stops_at_the_oldest_entry_and_returns_to_the_draft() {
        let history = history_of(&["one", "two", "two"]);
        let steps = [
            (Direction::Older, "draft", Some("two")),
            (Direction::Older, "two", Some("one")),
            (Direction::Older, "one", None),
            (Direction::Newer, "one", Some("two")),
            (Direction::Newer, "two", Some("draft")),
            (Direction::Newer, "draft", Some("draft")),
        ];
        let mut cursor = HistoryCursor::default();
        for (direction, draft, expected) in steps {
            assert_eq!(cursor.step(direction, &history, draft).as_deref(), expected, "{draft}");
        }
    }

    #[test]
    fn a_suggestion_is_the_rest_of_the_latest_one_line_entry() {
        let history = history_of(&["fix tests", "fix docs", "fix it\nall", "fix"]);
        let cases = [("fix", Some(" docs")), ("fix t", Some("ests")), ("fix i", None), ("x", None)];
        for (prefix, expected) in cases {
            assert_eq!(history.suggestion(prefix).as_deref(), expected, "{prefix}");
        }
    }

    #[test]
    fn a_search_goes_from_the_latest_match_to_the_oldest_and_falls_back_to_the_draft() {
        let history = history_of(&["a zebra", "other", "zoo"]);
        let mut search = HistorySearch::new("draft");
        search.push('z', &history);
        assert_eq!(search.shown_text(), "zoo");
        search.find_older(&history);
        search.find_older(&history);
        assert_eq!(search.shown_text(), "a zebra");
        search.push('x', &history);
        assert_eq!(search.shown_text(), "draft");
        search.pop(&history);
        assert_eq!(search.shown_text(), "zoo");
    }

    #[test]
    fn a_long_file_is_trimmed_only_if_it_is_ours_and_saving_is_on() {
        let ours = "\"a\"\n\"b\"\n\"c\"\n";
        let foreign = "a\n\"b\"\n\"c\"\n";
        let cases = [(ours, true, "\"c\"\n"), (ours, false, ours), (foreign, true, foreign)];
        for (before, saves, after) in cases {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, before).unwrap();
            assert_eq!(
                *InputHistory::load(file.path(), saves, 1, Secrets::default()).entries(),
                ["c"]
            );
            assert_eq!(fs::read_to_string(&file).unwrap(), after);
        }
    }

    #[test]
    fn a_key_is_not_saved_and_one_that_was_is_taken_out() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "\"old sk-0123456789\"\n").unwrap();
        let secrets = Secrets::new(["sk-0123456789".to_owned()]);
        InputHistory::load(file.path(), true, 10, secrets).remember("new sk-0123456789");
        assert_eq!(
            fs::read_to_string(&file).unwrap(),
            "\"old [redacted API key]\"\n\"new [redacted API key]\"\n"
        );
    }

    #[test]
    fn entries_outlive_the_launch_unless_they_are_very_long() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("new/history.jsonl");
        let mut history = InputHistory::load(&file, true, 10, Secrets::default());
        history.remember("two\nlines");
        history.remember(&"x".repeat(MAX_SAVED_BYTES + 1));
        assert_eq!(history.entries().len(), 2);
        assert_eq!(
            *InputHistory::load(&file, true, 10, Secrets::default()).entries(),
            ["two\nlines"]
        );
    }
}
