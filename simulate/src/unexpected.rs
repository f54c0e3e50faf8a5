//! Finds the errors and the broken setup files that a script has not said that it expects.

use std::collections::BTreeSet;

use praisonai_config::Problem;
use praisonai_state::{Event, EventKind};

use crate::expect::{Expectation, Subject};
use crate::script::Script;

/// The errors that some step has shown to be expected, by their places among the events.
#[derive(Default)]
pub(crate) struct ExpectedErrors {
    places: BTreeSet<usize>,
    /// How many events there were at each retry.
    retries: Vec<usize>,
}

fn errors(events: &[Event], from: usize) -> impl Iterator<Item = (usize, &Event, &str)> {
    events.iter().enumerate().skip(from).filter_map(|(index, event)| match &event.kind {
        EventKind::ErrorOccurred { message } => Some((index, event, message.as_str())),
        _ => None,
    })
}

impl ExpectedErrors {
    /// Notes the errors that an expectation speaks of. The latest line was sent at `line_start`.
    pub(crate) fn note(&mut self, expectation: &Expectation, events: &[Event], line_start: usize) {
        let from = match expectation.subject {
            Subject::Events | Subject::Output | Subject::Trace => line_start,
            Subject::Screen => 0,
            Subject::State if expectation.key == "recent_runs" => 0,
            _ => return,
        };
        for (index, event, message) in errors(events, from) {
            let mut names = vec!["error_occurred"];
            if event.run_id.is_some() {
                names.extend(["run_failed", "failed"]);
            }
            if expectation.speaks_of(message, &names) {
                self.places.insert(index);
            }
        }
    }

    /// Notes all errors from `from` on, which a step has waited for or retries.
    pub(crate) fn note_all(&mut self, events: &[Event], from: usize) {
        self.places.extend(errors(events, from).map(|(index, ..)| index));
    }

    /// Notes a retry, which may meet with the same error as before.
    pub(crate) fn note_retry(&mut self, place: usize) {
        self.retries.push(place);
    }

    /// The others, each with its place among the events.
    pub(crate) fn others<'a>(&self, events: &'a [Event]) -> Vec<(usize, &'a str)> {
        let mut others = Vec::new();
        let mut last_expected = None;
        for (index, _, message) in errors(events, 0) {
            let is_repeat = last_expected.is_some_and(|(place, earlier)| {
                earlier == message
                    && self.retries.iter().any(|retry| (place + 1..=index).contains(retry))
            });
            if is_repeat || self.places.contains(&index) {
                last_expected = Some((index, message));
            } else {
                others.push((index, message));
            }
        }
        others
    }
}

/// Whether the script expects to hear of a broken file, among its warnings or as a notice.
pub(crate) fn expects(script: &Script, problem: &Problem) -> bool {
    let as_notice = format!("Skipped {}", problem.text);
    script.expectations().any(|expectation| {
        matches!(expectation.subject, Subject::Warnings | Subject::Output)
            && expectation.speaks_of(&as_notice, &[])
    })
}
