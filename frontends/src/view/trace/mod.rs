//! A run as people read it: the tree of `tui trace`, the page to share, and two runs compared.

mod page;
mod parting;
mod words;

use std::collections::BTreeMap;

use praisonai_state::story::{Row, Story, What};
use praisonai_state::words::{dollars, thousands};
use praisonai_state::{Event, EventKind, RunId, Summary};

pub use self::page::Page;
pub use self::parting::comparison;
use self::words::Told;
use super::inspect::local_time;

/// Which rows of a story are shown, and how much of each.
#[derive(Default)]
pub struct Tree {
    /// Whether nothing is cut.
    pub full: bool,
    /// Whether only what went wrong is shown.
    pub errors: bool,
    /// Only the rows that have this text, in any case, with the lines that have it.
    pub grep: Option<String>,
    /// Only this run, with the runs under it.
    pub run: Option<RunId>,
    /// Whether a turn shows the local time at which it began.
    pub clock: bool,
    /// The rows that others may be nested under, and that have not been shown.
    held_back: BTreeMap<u64, Vec<String>>,
    /// The row with which `run` began.
    root: Option<u64>,
    /// Whether `grep` has been found so far.
    has_matched: bool,
}

/// The line above a session's tree.
pub fn heading(summary: &Summary) -> String {
    let mut text =
        format!("Session {} · {} tokens", summary.session_id, thousands(summary.total_tokens));
    if let Some(cost) = summary.cost {
        text += &format!(" · {}", dollars(cost));
    }
    format!("{text} · in {}", summary.workspace)
}

/// The whole tree of these events, as `tui trace` draws it.
pub fn tree_of(events: &[Event]) -> String {
    let mut story = Story::default();
    for event in events {
        story.add(event);
    }
    let mut tree = Tree::default();
    let rows = events.last().map(|last| story.finish(last)).unwrap_or_default();
    rows.iter().flat_map(|row| tree.lines(row)).map(|line| line + "\n").collect()
}

impl Tree {
    /// The lines for the next row, after those for the rows around it that were held back.
    pub fn lines(&mut self, row: &Row) -> Vec<String> {
        if !self.is_in_run(row) {
            return Vec::new();
        }
        let mut told = Told::of(row);
        if self.clock && row.parents.is_empty() && matches!(row.what, What::Began { .. }) {
            told.headline += &local_time(row.began, " · %H:%M:%S");
        }
        let details = self.details(row, &mut told);
        let own = draw(row, &told.headline, details.as_deref().unwrap_or_default());
        if details.is_none() || (self.errors && !row.is_fault()) {
            if told.holds_others {
                self.held_back.insert(row.seq, own);
            }
            return Vec::new();
        }
        let around = row.parents.iter().filter_map(|parent| self.held_back.remove(parent));
        around.flatten().chain(own).collect()
    }

    fn is_in_run(&mut self, row: &Row) -> bool {
        if self.run.is_some() && row.run == self.run && matches!(row.what, What::Began { .. }) {
            self.root = Some(row.seq);
        }
        self.run.is_none()
            || row.run == self.run
            || self.root.is_some_and(|root| row.parents.contains(&root))
    }

    /// The lines under a row's headline, or `None` if it lacks the text that is looked for.
    fn details(&mut self, row: &Row, told: &mut Told) -> Option<Vec<String>> {
        let Some(wanted) = self.grep.as_deref().map(str::to_lowercase) else {
            let shown = told.details.iter().flat_map(|detail| detail.lines(self.full));
            return Some(shown.collect());
        };
        let found: Vec<_> =
            told.details.iter().flat_map(|detail| detail.lines_with(&wanted, self.full)).collect();
        if !found.is_empty() || told.headline.to_lowercase().contains(&wanted) {
            self.has_matched = true;
            return Some(found);
        }
        // This is where the model may have lost what was found further up.
        let What::Event(kind) = &row.what else { return None };
        if self.has_matched && matches!(**kind, EventKind::Compacted(_)) {
            told.headline += " · the text is not in the summary, nor in what was kept with it";
            return Some(told.details.iter().flat_map(|it| it.lines(self.full)).collect());
        }
        None
    }
}

fn draw(row: &Row, headline: &str, details: &[String]) -> Vec<String> {
    let is_last = matches!(row.what, What::Ended { .. });
    let (outer, branch, below) = match row.parents.len() {
        0 => (String::new(), "", "  "),
        depth if is_last => ("│ ".repeat(depth - 1), "└ ", "    "),
        depth => ("│ ".repeat(depth - 1), "├ ", "│   "),
    };
    let mut lines = vec![format!("{:>5}  {outer}{branch}{headline}", row.seq)];
    lines.extend(
        details.iter().map(|line| format!("       {outer}{below}{line}").trim_end().to_owned()),
    );
    lines
}
