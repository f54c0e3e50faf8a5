//! Lets rustyline's Ctrl-R search the input history.

use std::path::Path;

use rustyline::Result;
use rustyline::history::{History, SearchDirection, SearchResult};

use crate::history::InputHistory;

/// The first entry from `start` on, in `direction`, for which `locate` gives a cursor position.
fn find(
    history: &InputHistory,
    start: usize,
    direction: SearchDirection,
    locate: impl Fn(&str) -> Option<usize>,
) -> Option<SearchResult<'static>> {
    let entries = history.entries();
    let result_at = |index: usize| {
        let entry = entries.get(index)?;
        Some(SearchResult { idx: index, pos: locate(entry)?, entry: entry.clone().into() })
    };
    match direction {
        SearchDirection::Reverse => (0..=start).rev().find_map(result_at),
        SearchDirection::Forward => (start..entries.len()).find_map(result_at),
    }
}

/// rustyline only reads. Entries are added and saved by [`InputHistory::remember`], so the methods
/// that would change the history do nothing.
impl History for InputHistory {
    fn get(&self, index: usize, direction: SearchDirection) -> Result<Option<SearchResult<'_>>> {
        Ok(find(self, index, direction, |_| Some(0)))
    }

    fn search(
        &self,
        term: &str,
        start: usize,
        direction: SearchDirection,
    ) -> Result<Option<SearchResult<'_>>> {
        Ok(find(self, start, direction, |entry| entry.find(term)))
    }

    fn starts_with(
        &self,
        term: &str,
        start: usize,
        direction: SearchDirection,
    ) -> Result<Option<SearchResult<'_>>> {
        Ok(find(self, start, direction, |entry| entry.strip_prefix(term).map(|_| term.len())))
    }

    fn len(&self) -> usize {
        self.entries().len()
    }

    fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    fn add(&mut self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn add_owned(&mut self, _: String) -> Result<bool> {
        Ok(false)
    }

    fn set_max_len(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn ignore_dups(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    fn ignore_space(&mut self, _: bool) {}

    fn save(&mut self, _: &Path) -> Result<()> {
        Ok(())
    }

    fn append(&mut self, _: &Path) -> Result<()> {
        Ok(())
    }

    fn load(&mut self, _: &Path) -> Result<()> {
        Ok(())
    }

    fn clear(&mut self) -> Result<()> {
        Ok(())
    }
}
