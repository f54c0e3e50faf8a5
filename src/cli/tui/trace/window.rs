//! Finds where in a log a trace begins. The log is read from its end, so its length does not count.

use praisonai::state::{Event, EventKind, RunId};
use praisonai_log::Log;

/// How many events are read at once, at most.
const PAGE: u64 = 2048;

/// Which events are wanted.
pub(super) struct Filter<'a> {
    pub(super) run: Option<RunId>,
    /// Empty for all.
    pub(super) types: &'a [String],
}

impl Filter<'_> {
    pub(super) fn accepts(&self, event: &Event) -> bool {
        let is_of_run = self.run.is_none() || event.run_id == self.run;
        let is_of_type =
            self.types.is_empty() || self.types.iter().any(|name| name == event.kind.name());
        is_of_run && is_of_type
    }
}

/// The latest wanted event that is not among the last `limit`.
pub(super) fn last_left_out(
    log: &Log,
    since: u64,
    limit: usize,
    filter: &Filter<'_>,
) -> anyhow::Result<Option<u64>> {
    nth_from_end(log, since, limit, &|event| filter.accepts(event))
}

/// The event before the last `count` messages, if there are more than those.
pub(super) fn before_last_turns(log: &Log, count: usize) -> anyhow::Result<Option<u64>> {
    let is_message = |event: &Event| matches!(event.kind, EventKind::MessageSubmitted(_));
    if nth_from_end(log, 0, count, &is_message)?.is_none() {
        return Ok(None);
    }
    Ok(nth_from_end(log, 0, count - 1, &is_message)?.map(|seq| seq - 1))
}

/// The wanted event after `since` that `count` more of them follow.
fn nth_from_end(
    log: &Log,
    since: u64,
    count: usize,
    is_wanted: &dyn Fn(&Event) -> bool,
) -> anyhow::Result<Option<u64>> {
    let mut end = log.last_seq()?;
    let mut counted = 0;
    // If all are wanted, this is all that has to be read.
    let mut page = (count as u64).min(PAGE) + 1;
    while end > since {
        let start = end.saturating_sub(page).max(since);
        let events = log.read(start, (end - start) as usize)?;
        for event in events.iter().rev().filter(|event| is_wanted(event)) {
            if counted == count {
                return Ok(Some(event.seq));
            }
            counted += 1;
        }
        end = start;
        page = (2 * page).min(PAGE);
    }
    Ok(None)
}
