//! Prints the events of a log that are new: as a tree, as a row each, or as JSON.

use std::collections::BTreeSet;

use praisonai::state::Event;
use praisonai::state::story::{Row, Story};
use praisonai_frontends::view;
use praisonai_frontends::view::timeline::Timeline;
use praisonai_frontends::view::trace::Tree;
use praisonai_log::Log;
use praisonai_runtime::{Clock, SystemClock};

use super::window::Filter;
use crate::cli::console;

/// A live tree shows a request or a call before its end, once it has taken this many milliseconds.
const SLOW: u64 = 2000;

pub(super) enum Form {
    Tree(Box<Tree>),
    Events(Box<Timeline>),
    Json,
}

pub(super) struct Printer<'a> {
    filter: Filter<'a>,
    form: Form,
    story: Story,
    last: Option<Event>,
    /// The last event that has been read.
    seen: u64,
    /// The slow requests and calls that have been shown.
    shown_open: BTreeSet<u64>,
}

fn say_all(lines: &[String]) -> std::io::Result<()> {
    if lines.is_empty() { Ok(()) } else { console::say(&lines.join("\n")) }
}

impl<'a> Printer<'a> {
    /// It prints what follows the event `after`.
    pub(super) fn new(filter: Filter<'a>, form: Form, after: u64) -> Self {
        Self {
            filter,
            form,
            story: Story::default(),
            last: None,
            seen: after,
            shown_open: BTreeSet::new(),
        }
    }

    fn read(&mut self, log: &Log) -> anyhow::Result<()> {
        for event in log.events(self.seen) {
            let event = event?;
            self.seen = event.seq;
            match &mut self.form {
                Form::Tree(_) => self.story.add(&event),
                _ if !self.filter.accepts(&event) => {}
                Form::Events(timeline) => say_all(&timeline.add(&event))?,
                Form::Json => console::say(&view::event_json(&event)?)?,
            }
            self.last = Some(event);
        }
        if let Form::Events(timeline) = &mut self.form {
            say_all(timeline.flush().as_slice())?;
        }
        Ok(())
    }

    /// Prints all that there is, and gives whether a tree had any row to show.
    pub(super) fn print_all(mut self, log: &Log) -> anyhow::Result<bool> {
        self.read(log)?;
        let Form::Tree(mut tree) = self.form else { return Ok(true) };
        let rows = self.last.map(|last| self.story.finish(&last)).unwrap_or_default();
        let lines: Vec<_> = rows.iter().flat_map(|row| tree.lines(row)).collect();
        say_all(&lines)?;
        Ok(!lines.is_empty())
    }

    /// Prints what has become complete since the last time, and what has become slow.
    pub(super) fn print_new(&mut self, log: &Log) -> anyhow::Result<()> {
        self.read(log)?;
        let Form::Tree(tree) = &mut self.form else { return Ok(()) };
        let mut rows = self.story.take_rows();
        for row in self.story.open_rows().filter(|_| !tree.errors) {
            let millis = SystemClock.now().0.saturating_sub(row.began.0);
            if millis >= SLOW && self.shown_open.insert(row.seq) {
                rows.push(Row { millis, ..row.clone() });
            }
        }
        Ok(say_all(&Vec::from_iter(rows.iter().flat_map(|row| tree.lines(row))))?)
    }
}
