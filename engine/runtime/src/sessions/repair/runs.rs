//! Fills in what a gap took from a run, so that the conversation is one that providers accept.

use praisonai_state::event::{
    Cause, Chunk, Outcome, RunFailed, RunKind, RunQueued, ToolCompleted, ToolResult,
};
use praisonai_state::ui::RunState;
use praisonai_state::{CallProgress, Entry, Event, EventKind, Input, RunId};

use super::rebuild::Rebuild;

pub(super) const LOST_MESSAGE: &str = "(This message was lost when the session's log was damaged.)";
const LOST_END: &str = "The end of this run was lost when the session's log was damaged.";
const LOST_RESULT: &str = "The result was lost when the session's log was damaged. \
                           The outcome is unknown: check before repeating the call.";

impl Rebuild<'_> {
    /// Adds whatever must come before an event that follows a gap, and says whether to keep the event.
    pub(super) fn prepare_run(&mut self, event: &Event) -> bool {
        use EventKind as E;
        let Some(run) = event.run_id.clone() else { return true };
        if matches!(event.kind, E::RunStarted {}) {
            self.queue(&run, event);
            self.make_room_for(&run);
        }
        if self.whole_runs.contains(&run) {
            return true;
        }
        let has_message = self.submitted_runs.contains(&run);
        match &event.kind {
            E::RunQueued(queued) => {
                let is_retried = |failed| self.session.state.ui.run(failed).is_some();
                if queued.kind == RunKind::Turn && !queued.retry_of.as_ref().is_some_and(is_retried)
                {
                    self.submit(&run);
                }
            }
            E::RunMerged { .. } | E::RunPaused {} | E::RunResumed {} if has_message => {
                self.queue(&run, event);
            }
            // Chunks with a hole in them would read as something that was never said.
            E::OutputChunk(_) | E::ReasoningChunk(_) => return self.streaming_runs.contains(&run),
            E::RequestSent(_) => {
                self.start(&run, event);
                self.await_reply(&run);
            }
            E::ReplyReceived(reply) => {
                self.start(&run, event);
                self.await_reply(&run);
                let streamed = self.running(&run).map(|run| run.draft.to_string());
                self.stream_rest(&run, &reply.text(), streamed);
            }
            E::RunCompleted { output } => {
                self.start(&run, event);
                self.close_calls(&run);
                let streamed = self.running(&run).map(|run| run.output().to_string());
                self.stream_rest(&run, output, streamed);
            }
            E::RunCancelled {} | E::RunFailed(_) => {
                if has_message {
                    self.queue(&run, event);
                }
                self.close_calls(&run);
            }
            E::PromptFrozen(_)
            | E::FactChanged(_)
            | E::FactWithdrawn(_)
            | E::Compacted(_)
            | E::ToolCallStarted(_)
            | E::ToolCallCompleted(_)
            | E::CheckpointTaken(_)
            | E::FilesChanged(_) => self.start(&run, event),
            _ => {}
        }
        true
    }

    /// Ends each run that has no sound event numbered `seq` or later, the newest first.
    pub(super) fn close_finished_runs(&mut self, seq: u64) {
        for run in self.session.state.ui.running.clone().iter().rev() {
            if !self.outlook.goes_on(&run.id, seq) {
                self.close(&run.id);
            }
        }
    }

    /// Deals with each waiting run of which nothing follows the gap that ends at `seq`. A message keeps
    /// its place in the conversation, unless a turn is running. Then it stays in the queue.
    pub(super) fn save_unanswered_messages(&mut self, seq: u64) {
        for run in self.submitted_runs.clone() {
            if !self.outlook.goes_on(&run, seq) {
                self.add(Some(&run), EventKind::RunQueued(RunQueued::default()));
            }
        }
        for run in self.session.state.ui.queue.clone() {
            if self.outlook.goes_on(&run.id, seq) || run.state == RunState::Paused {
                continue;
            }
            if run.kind != RunKind::Turn {
                self.add(Some(&run.id), EventKind::RunCancelled {});
            } else if self.running_turn().is_some() {
                self.add(Some(&run.id), EventKind::RunPaused {});
            } else {
                self.add(Some(&run.id), EventKind::RunStarted {});
                self.close(&run.id);
            }
        }
    }

    /// Gives a turn a message, if its own is lost.
    fn submit(&mut self, run: &RunId) {
        if !self.submitted_runs.contains(run) {
            self.add(Some(run), EventKind::MessageSubmitted(Input::new(LOST_MESSAGE)));
        }
    }

    /// Queues the run of an event, if the event that did so is lost.
    fn queue(&mut self, run: &RunId, event: &Event) {
        if self.queued_runs.contains(run) {
            return;
        }
        let is_alone =
            self.running_turn().is_none_or(|turn| !self.outlook.goes_on(&turn.id, event.seq));
        let mut queued = RunQueued::default();
        if self.submitted_runs.contains(run) || (is_alone && self.outlook.is_turn(run, event)) {
            self.submit(run);
        } else {
            queued.kind = RunKind::Side;
            queued.task = Some(LOST_MESSAGE.to_owned());
        }
        let mut lost = self.session.event(Some(run), EventKind::RunQueued(queued));
        lost.timestamp = event.timestamp;
        lost.trace_id = event.trace_id.clone();
        lost.agent_name = event.agent_name.clone();
        self.copy(lost);
    }

    /// Starts the run of an event, if the event that did so is lost.
    fn start(&mut self, run: &RunId, event: &Event) {
        self.queue(run, event);
        if self.session.state.ui.queue.iter().any(|waiting| waiting.id == *run) {
            self.make_room_for(run);
            self.add(Some(run), EventKind::RunStarted {});
        }
    }

    /// Turns run one at a time, so one that starts shows that the end of another is lost.
    fn make_room_for(&mut self, run: &RunId) {
        if self.session.state.ui.run(run).is_some_and(|run| run.kind == RunKind::Turn)
            && let Some(earlier) = self.running_turn().map(|turn| turn.id.clone())
        {
            self.close(&earlier);
        }
    }

    /// Makes sure that a reply can come next: the calls before it have results, or else the user has
    /// spoken since the last one.
    fn await_reply(&mut self, run: &RunId) {
        self.close_calls(run);
        let has_answered = match self.session.state.main.entries().last() {
            Some(Entry::Step(step) | Entry::Unfinished(step)) => step.calls().next().is_none(),
            _ => false,
        };
        if has_answered && self.running_turn().is_some_and(|turn| turn.id == *run) {
            let message = self.ids.run();
            self.submit(&message);
            self.add(Some(&message), EventKind::RunQueued(RunQueued::default()));
            self.add(Some(&message), EventKind::RunMerged { into: run.clone() });
        }
    }

    /// Streams the part of `text` whose chunks are lost, since the transcript is made of chunks.
    fn stream_rest(&mut self, run: &RunId, text: &str, streamed: Option<String>) {
        let Some(rest) = streamed.and_then(|streamed| text.strip_prefix(&streamed)) else { return };
        let has_begun = self.running(run).is_some_and(|run| !run.draft.is_empty());
        let rest = if has_begun { rest } else { rest.strip_prefix("\n\n").unwrap_or(rest) };
        if !rest.trim().is_empty() {
            self.await_reply(run);
            let chunk = Chunk { content: rest.to_owned(), attempt: 1 };
            self.add(Some(run), EventKind::OutputChunk(chunk));
        }
    }

    /// Gives a result to each call of the run's last step that has none. The call may well have run.
    fn close_calls(&mut self, run: &RunId) {
        if self.running(run).is_none() {
            return;
        }
        let Some(step) = self.session.state.conversation(run).steps().next_back().cloned() else {
            return;
        };
        for (call, progress) in step.calls() {
            if !matches!(progress, CallProgress::Done { .. }) {
                let completed = ToolCompleted {
                    call_id: call.id.clone(),
                    tool: call.name.clone(),
                    target: call.subject(),
                    result: ToolResult::new(Outcome::Interrupted, LOST_RESULT, "lost"),
                };
                self.add(Some(run), EventKind::ToolCallCompleted(completed));
            }
        }
    }

    fn close(&mut self, run: &RunId) {
        self.close_calls(run);
        let failed = RunFailed::new(LOST_END.to_owned(), Cause::Crash);
        self.add(Some(run), EventKind::RunFailed(failed));
    }
}
