//! Events as the lines of `tui trace`, with runs of chunks folded and with timings.

use std::collections::HashMap;

use praisonai_state::words::{counted, excerpt, head};
use praisonai_state::{Event, EventKind, RunId, Timestamp};

use super::inspect::{event_line, local_time};

const WIDTH: usize = 100;

#[derive(Default)]
pub struct Timeline {
    /// The first of the chunks that are not yet printed, their number, their text and the time of the last.
    chunks: Option<(Event, usize, String, Timestamp)>,
    /// When each run, request and call began.
    began: HashMap<(Option<RunId>, String), Timestamp>,
}

fn lead(event: &Event) -> String {
    format!("{} {:>4}", local_time(event.timestamp, "%H:%M:%S%.3f"), event.seq)
}

impl Timeline {
    /// The lines that are complete with this event.
    pub fn add(&mut self, event: &Event) -> Vec<String> {
        let (EventKind::OutputChunk(chunk) | EventKind::ReasoningChunk(chunk)) = &event.kind else {
            let took = self
                .time(event)
                .map(|began| format!(" [{} ms]", event.timestamp.since(began).as_millis()));
            let line =
                format!("{} {}{}", lead(event), event_line(event, WIDTH), took.unwrap_or_default());
            return self.flush().into_iter().chain([line]).collect();
        };
        let same = self.chunks.as_ref().is_some_and(|(first, ..)| {
            first.run_id == event.run_id && first.kind.name() == event.kind.name()
        });
        let done = if same { None } else { self.flush() };
        let (_, count, text, last) =
            self.chunks.get_or_insert_with(|| (event.clone(), 0, String::new(), event.timestamp));
        (*count, *last) = (*count + 1, event.timestamp);
        if text.len() < 8 * WIDTH {
            text.push_str(&chunk.content);
        }
        Vec::from_iter(done)
    }

    /// The line for the chunks so far.
    pub fn flush(&mut self) -> Option<String> {
        let (first, count, text, last) = self.chunks.take()?;
        let run = first.run_id.as_ref().map_or("", |run| head(run.as_str(), 8));
        let (chunks, took) = (counted(count, "chunk"), last.since(first.timestamp).as_millis());
        Some(format!(
            "{} {:<22} run={run} {:?} [{chunks}, {took} ms]",
            lead(&first),
            first.kind.name(),
            excerpt(&text, WIDTH)
        ))
    }

    /// Notes a beginning, or gives that of what this event ends.
    fn time(&mut self, event: &Event) -> Option<Timestamp> {
        let (what, begins) = match &event.kind {
            EventKind::RunStarted {} => ("run", true),
            EventKind::RunCompleted { .. }
            | EventKind::RunFailed(_)
            | EventKind::RunCancelled {} => ("run", false),
            EventKind::RequestSent(_) => ("request", true),
            EventKind::ReplyReceived(_) | EventKind::RetryScheduled(_) => ("request", false),
            EventKind::ToolCallStarted(call) => (call.call_id.as_str(), true),
            EventKind::ToolCallCompleted(call) => (call.call_id.as_str(), false),
            _ => return None,
        };
        let key = (event.run_id.clone(), what.to_owned());
        if begins {
            self.began.insert(key, event.timestamp);
            None
        } else {
            self.began.remove(&key)
        }
    }
}
