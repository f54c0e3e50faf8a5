//! A log as a story: a tree of runs, each with its requests and calls.
//!
//! [`Story`] folds events into [`Row`]s, and can begin anywhere in a log. The [`Ledger`] follows what
//! each request carried, and charges that. [`Course`] lines up two runs.

mod course;
mod ledger;
mod requests;
mod row;
mod sanitise;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::course::{Course, Moment, MomentKind};
pub use self::ledger::{BreakCause, CacheBreak, Charge, Ledger, Spending};
pub use self::requests::Carried;
use self::row::millis;
pub use self::row::{Attempt, CallRow, Ending, Row, What};
pub use self::sanitise::Sanitiser;
use crate::event::{Level, Purpose, RunFailed, RunKind, RunQueued, ToolCompleted};
use crate::ui::Spend;
use crate::{Call, CallId, Event, EventKind, Input, RunId, Timestamp};

/// A run that has not ended.
#[derive(Default)]
struct OpenRun {
    queued: RunQueued,
    input: Arc<Input>,
    agent: String,
    began: Option<Timestamp>,
    /// The `parents` of its rows.
    place: Vec<u64>,
    spend: Spend,
    failed_calls: usize,
    output: String,
    request: Option<Row>,
    /// The calls of its last reply that have no result, each with its row once it has begun.
    calls: Vec<(Call, Option<Row>)>,
}

/// Folds events into rows.
#[derive(Default)]
pub struct Story {
    runs: BTreeMap<RunId, OpenRun>,
    /// The rows that are complete, and have not been taken.
    rows: Vec<Row>,
    /// A failure is logged both as an error and as the end of its run, and is told once.
    last_failure: String,
}

impl Story {
    /// Folds in the next event.
    pub fn add(&mut self, event: &Event) {
        let Some(id) = &event.run_id else { return self.add_plain(event, &[]) };
        match &event.kind {
            EventKind::RunStarted {} => self.begin(event, id),
            EventKind::RunMerged { into } => {
                let input = self.runs.remove(id).unwrap_or_default().input;
                let row = Row::of(event, self.place_of(into), What::Steered(input));
                self.rows.push(Row { run: Some(into.clone()), ..row });
            }
            EventKind::RunCompleted { .. } => self.end(event, id, Ending::Completed),
            EventKind::RunCancelled {} => self.end(event, id, Ending::Cancelled),
            EventKind::RunFailed(failed) => self.end(event, id, Ending::Failed(failed.clone())),
            EventKind::MessageSubmitted(input) => self.run(id).input = Arc::new(input.clone()),
            EventKind::RunQueued(queued) => {
                let run = self.run(id);
                run.queued = queued.clone();
                if let Some(task) = &queued.task {
                    run.input = Arc::new(Input::new(task));
                }
            }
            EventKind::TaskOutput { content } => self.run(id).output.clone_from(content),
            _ => self.add_step(event, id),
        }
    }

    /// The rows that have become complete since this was last called.
    pub fn take_rows(&mut self) -> Vec<Row> {
        std::mem::take(&mut self.rows)
    }

    /// The requests and calls that are under way.
    pub fn open_rows(&self) -> impl Iterator<Item = &Row> {
        self.runs.values().flat_map(|run| {
            run.request.iter().chain(run.calls.iter().filter_map(|(_, row)| row.as_ref()))
        })
    }

    /// All rows that have not been taken, in the order of the tree. `last` is the last event.
    pub fn finish(mut self, last: &Event) -> Vec<Row> {
        let mut open: Vec<_> =
            self.runs.iter().map(|(id, run)| (run.place.len(), id.clone())).collect();
        // Inner runs end before those around them.
        while let Some(deepest) = (0..open.len()).max_by_key(|index| open[*index].0) {
            let id = open.remove(deepest).1;
            let end = Event { run_id: Some(id.clone()), ..last.clone() };
            self.end(&end, &id, Ending::Unfinished);
        }
        self.rows.sort_by_cached_key(|row| [&row.parents[..], &[row.seq]].concat());
        self.rows
    }

    fn run(&mut self, id: &RunId) -> &mut OpenRun {
        self.runs.entry(id.clone()).or_default()
    }

    fn place_of(&self, id: &RunId) -> &[u64] {
        self.runs.get(id).map_or(&[], |run| &run.place)
    }

    fn begin(&mut self, event: &Event, id: &RunId) {
        let queued = self.run(id).queued.clone();
        let holder = queued.parent.as_ref().or(queued.turn.as_ref());
        let mut place = holder.map(|holder| self.place_of(holder).to_vec()).unwrap_or_default();
        if queued.kind == RunKind::Job {
            // The row of its slash command stands for it.
            place.extend(event.command_seq);
        } else {
            let input = self.run(id).input.clone();
            self.rows.push(Row::of(event, &place, What::Began { queued, input }));
            place.push(event.seq);
        }
        let run = self.run(id);
        run.place = place;
        run.began = Some(event.timestamp);
        run.agent = event.agent_name.clone().unwrap_or_default();
    }

    fn end(&mut self, event: &Event, id: &RunId, ending: Ending) {
        let Some(run) = self.runs.remove(id) else { return };
        let open = run.request.into_iter().chain(run.calls.into_iter().filter_map(|(_, row)| row));
        self.rows.extend(open.map(|row| row.until(event.timestamp)));
        if let Some(parent) = run.queued.parent.as_ref().and_then(|id| self.runs.get_mut(id)) {
            parent.spend.add(run.spend);
        }
        if run.began.is_none() || run.queued.kind == RunKind::Job {
            // A run that began before the story did has no row to end, but its failure is news.
            if let Ending::Failed(RunFailed { error: message, .. }) = ending {
                let error = Event { kind: EventKind::ErrorOccurred { message }, ..event.clone() };
                self.add_plain(&error, &run.place);
            }
            return;
        }
        if let Ending::Failed(failed) = &ending {
            let is_same =
                |row: &mut Row| row.seq + 1 == event.seq && matches!(row.what, What::Event(_));
            if self.last_failure == failed.error {
                self.rows.pop_if(is_same);
            }
            self.last_failure.clone_from(&failed.error);
        }
        let is_shell = run.queued.purpose == Some(Purpose::Shell);
        let output = if is_shell { run.output } else { String::new() };
        let row = Row::of(
            event,
            &run.place,
            What::Ended { ending, spend: run.spend, failed_calls: run.failed_calls, output },
        );
        let began = run.began.unwrap_or(event.timestamp);
        self.rows.push(Row { began, agent: run.agent, ..row }.until(event.timestamp));
    }

    fn add_plain(&mut self, event: &Event, place: &[u64]) {
        use EventKind as E;
        let is_told = match &event.kind {
            E::ErrorOccurred { message } => {
                std::mem::replace(&mut self.last_failure, message.clone()) != *message
            }
            E::NoticeShown(notice) => matches!(notice.level, Level::Warning | Level::Error),
            E::CommandExecuted { .. } => {
                self.last_failure.clear();
                true
            }
            kind => matches!(
                kind,
                E::Compacted(_)
                    | E::HookRan(_)
                    | E::ItemsDropped { .. }
                    | E::TurnsUndone(_)
                    | E::TurnsRedone(_)
                    | E::ModelChanged { .. }
                    | E::EffortChanged { .. }
                    | E::RequestChanged { .. }
                    | E::QuirksLearnt { .. }
                    | E::ModeChanged { .. }
                    | E::FactChanged(_)
                    | E::FactWithdrawn(_)
                    | E::SessionForked { .. }
            ),
        };
        if is_told {
            let command = Vec::from_iter(event.command_seq);
            let place = if place.is_empty() { &command } else { place };
            self.rows.push(Row::of(event, place, What::Event(Box::new(event.kind.clone()))));
        }
    }

    fn add_step(&mut self, event: &Event, id: &RunId) {
        let Self { runs, rows, last_failure } = self;
        let now = event.timestamp;
        // An error may follow the end of its run.
        if !runs.contains_key(id) && matches!(event.kind, EventKind::ErrorOccurred { .. }) {
            return self.add_plain(event, &[]);
        }
        let run = runs.entry(id.clone()).or_default();
        match &event.kind {
            EventKind::RequestSent(sent) => {
                last_failure.clear();
                run.spend.sent += 1;
                let attempt = Attempt {
                    sent: sent.clone(),
                    first_token: None,
                    reply: None,
                    partial: String::new(),
                    retry: None,
                };
                let row = Row::of(event, &run.place, What::Request(Box::new(attempt)));
                rows.extend(run.request.replace(row).map(|unanswered| unanswered.until(now)));
            }
            EventKind::OutputChunk(chunk) => run.stream(now, &chunk.content),
            EventKind::ReasoningChunk(_) => run.stream(now, ""),
            EventKind::RetryScheduled(retry) => {
                rows.extend(run.close_request(now, |attempt| attempt.retry = Some(retry.clone())));
            }
            EventKind::ReplyReceived(reply) => {
                run.calls = reply.calls().map(|call| (call.clone(), None)).collect();
                if run.request.is_some() {
                    run.spend.add_reply(reply);
                }
                rows.extend(run.close_request(now, |attempt| {
                    attempt.partial.clear();
                    attempt.first_token = reply.first_token.or(attempt.first_token);
                    attempt.reply = Some(reply.clone());
                }));
            }
            EventKind::ToolApprovalRequired(question) => {
                run.open_call(event, &question.call_id, &question.tool, &question.target, true);
            }
            EventKind::ToolCallStarted(call) => {
                run.open_call(event, &call.call_id, &call.tool, &call.target, false);
            }
            EventKind::ToolCallCompleted(done) => rows.extend(run.close_call(event, done)),
            _ => {
                let place = run.place.clone();
                self.add_plain(event, &place);
            }
        }
    }
}

impl OpenRun {
    fn stream(&mut self, now: Timestamp, text: &str) {
        if let Some(Row { began, what: What::Request(attempt), .. }) = &mut self.request {
            attempt.first_token.get_or_insert(millis(*began, now));
            attempt.partial.push_str(text);
        }
    }

    fn close_request(&mut self, now: Timestamp, change: impl FnOnce(&mut Attempt)) -> Option<Row> {
        let mut row = self.request.take()?.until(now);
        if let What::Request(attempt) = &mut row.what {
            change(attempt);
        }
        Some(row)
    }

    /// Notes that a call has begun to wait, or to act, and gives its place among the calls.
    fn open_call(
        &mut self,
        event: &Event,
        id: &CallId,
        tool: &str,
        target: &str,
        is_asking: bool,
    ) -> usize {
        let index = self.calls.iter().position(|(call, _)| call.id == *id).unwrap_or_else(|| {
            self.calls
                .push((Call { id: id.clone(), name: tool.to_owned(), ..Call::default() }, None));
            self.calls.len() - 1
        });
        let (call, row) = &mut self.calls[index];
        let mut waited = 0;
        if let Some(Row { began, what: What::Call(earlier), .. }) = row {
            if !earlier.is_asking {
                return index;
            }
            waited = millis(*began, event.timestamp);
        }
        let open = CallRow {
            call: call.clone(),
            target: target.to_owned(),
            waited,
            is_asking,
            result: None,
        };
        *row = Some(Row::of(event, &self.place, What::Call(Box::new(open))));
        index
    }

    fn close_call(&mut self, event: &Event, done: &ToolCompleted) -> Option<Row> {
        let index = self.open_call(event, &done.call_id, &done.tool, &done.target, false);
        let mut row = self.calls.remove(index).1?.until(event.timestamp);
        row.seq = event.seq;
        if let What::Call(call) = &mut row.what {
            call.result = Some(done.result.clone());
        }
        self.failed_calls += usize::from(row.is_fault());
        Some(row)
    }
}
