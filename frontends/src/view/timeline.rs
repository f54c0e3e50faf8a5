//! Events as the lines of `tui trace`, with consecutive chunks folded into one line, and with
//! timings.

use std::collections::HashMap;

use praisonai_state::words::{counted, excerpt, head};
use praisonai_state::{CallId, Event, EventKind, RunId, Timestamp};

use super::inspect::{event_line, local_time};

/// How many characters of an event's data are shown.
const DATA_WIDTH: usize = 100;
/// Enough text to fill [`DATA_WIDTH`], even with wide characters and collapsed white space.
const MAX_FOLDED_BYTES: usize = 8 * DATA_WIDTH;

/// Turns a session's events, given in order, into lines of text.
#[derive(Default)]
pub struct Timeline {
    chunks: Option<FoldedChunks>,
    /// When each run, request and call that has not ended yet began.
    started_at: HashMap<(Option<RunId>, TimedStep), Timestamp>,
}

/// Consecutive chunks of one kind and one run, whose line is not printed yet.
struct FoldedChunks {
    first: Event,
    count: usize,
    text: String,
    last_at: Timestamp,
}

/// Something whose duration is shown on the line of the event that ends it.
#[derive(PartialEq, Eq, Hash)]
enum TimedStep {
    Run,
    Request,
    Call(CallId),
}

impl Timeline {
    /// Takes the next event, and returns the lines that are now complete.
    pub fn add(&mut self, event: &Event) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.continues_chunks(event)
            && let Some(line) = self.flush()
        {
            lines.push(line);
        }
        if let EventKind::OutputChunk(chunk) | EventKind::ReasoningChunk(chunk) = &event.kind {
            self.fold_chunk(event, &chunk.content);
        } else {
            lines.push(self.timed_line(event));
        }
        lines
    }

    /// Returns the line for the chunks so far, if there are any. Call it after the last event.
    pub fn flush(&mut self) -> Option<String> {
        let FoldedChunks { first, count, text, last_at } = self.chunks.take()?;
        let start = time_and_seq(&first);
        let kind = first.kind.name();
        let run = first.run_id.as_ref().map_or("", |run| head(run.as_str(), 8));
        let text = excerpt(&text, DATA_WIDTH);
        let chunks = counted(count, "chunk");
        let millis = last_at.since(first.timestamp).as_millis();
        Some(format!("{start} {kind:<22} run={run} {text:?} [{chunks}, {millis} ms]"))
    }

    fn continues_chunks(&self, event: &Event) -> bool {
        let Some(FoldedChunks { first, .. }) = &self.chunks else { return false };
        first.run_id == event.run_id && first.kind.name() == event.kind.name()
    }

    fn fold_chunk(&mut self, event: &Event, content: &str) {
        let chunks = self.chunks.get_or_insert_with(|| FoldedChunks {
            first: event.clone(),
            count: 0,
            text: String::new(),
            last_at: event.timestamp,
        });
        chunks.count += 1;
        chunks.last_at = event.timestamp;
        if chunks.text.len() < MAX_FOLDED_BYTES {
            chunks.text.push_str(content);
        }
    }

    fn timed_line(&mut self, event: &Event) -> String {
        let mut line = format!("{} {}", time_and_seq(event), event_line(event, DATA_WIDTH));
        if let Some(step) = step_started_by(&event.kind) {
            self.started_at.insert((event.run_id.clone(), step), event.timestamp);
        } else if let Some(step) = step_ended_by(&event.kind)
            && let Some(start) = self.started_at.remove(&(event.run_id.clone(), step))
        {
            line += &format!(" [{} ms]", event.timestamp.since(start).as_millis());
        }
        line
    }
}

fn step_started_by(kind: &EventKind) -> Option<TimedStep> {
    match kind {
        EventKind::RunStarted {} => Some(TimedStep::Run),
        EventKind::RequestSent(_) => Some(TimedStep::Request),
        EventKind::ToolCallStarted(call) => Some(TimedStep::Call(call.call_id.clone())),
        _ => None,
    }
}

fn step_ended_by(kind: &EventKind) -> Option<TimedStep> {
    match kind {
        EventKind::RunCompleted { .. } | EventKind::RunFailed(_) | EventKind::RunCancelled {} => {
            Some(TimedStep::Run)
        }
        EventKind::ReplyReceived(_) | EventKind::RetryScheduled(_) => Some(TimedStep::Request),
        EventKind::ToolCallCompleted(call) => Some(TimedStep::Call(call.call_id.clone())),
        _ => None,
    }
}

fn time_and_seq(event: &Event) -> String {
    format!("{} {:>4}", local_time(event.timestamp, "%H:%M:%S%.3f"), event.seq)
}
