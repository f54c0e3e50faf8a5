//! Folds the life of a run: its message, and then queued, started, ended.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{State, push_bounded};
use crate::event::{
    AttachmentAdded, Cause, HookDecision, HookEvent, HookRan, Level, Notice, RunKind, RunQueued,
};
use crate::report::Report;
use crate::ui::{Body, ChatMessage, Role, Run, RunState, Task, TurnEnd};
use crate::{Attachment, Conversation, Event, EventKind, Input, Text, words};

/// More than are shown, so that some are left after an undo.
const KEPT_MESSAGES: usize = 25;
const KEPT_RUNS: usize = 20;
const TITLE_CHARS: usize = 60;

/// The system messages that mark an interrupted turn in `last_messages`, where scripts assert on them.
const INTERRUPTED_BY_USER: &str = "Turn interrupted by user.";
const INTERRUPTED_BY_EXIT: &str = "Turn interrupted: the program was closed.";

/// A message between its `message_submitted` and its `run_queued`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Submitted {
    input: Arc<Input>,
    added_attachments: Vec<Attachment>,
}

impl State {
    pub(super) fn add_attachment(&mut self, added: &AttachmentAdded) {
        let AttachmentAdded { attachment, for_run } = added;
        match self.ui.queue.iter_mut().find(|run| Some(&run.id) == for_run.as_ref()) {
            Some(run) => {
                let run = Arc::make_mut(run);
                Arc::make_mut(&mut run.input).attachments.push(attachment.clone());
                run.added_attachments.push(attachment.clone());
            }
            None => self.ui.attachments.push(attachment.clone()),
        }
    }

    pub(super) fn submit_message(&mut self, event: &Event, input: &Input) {
        if self.ui.title.is_empty() {
            self.ui.title = words::excerpt(input.shown(), TITLE_CHARS);
        }
        let Some(run) = event.run_id.clone() else { return };
        let taken = self.ui.attachments.extract_if(.., |held| input.attachments.contains(held));
        let added_attachments = taken.collect();
        self.submitted.insert(run, Submitted { input: Arc::new(input.clone()), added_attachments });
    }

    pub(super) fn queue_run(&mut self, event: &Event, queued: &RunQueued) {
        let Some(id) = event.run_id.clone() else { return };
        let submitted = self.submitted.remove(&id).unwrap_or_default();
        let retried = queued.retry_of.as_ref().and_then(|failed| self.ui.run(failed));
        let input = match (retried, &queued.task) {
            (Some(failed), _) => failed.input.clone(),
            (None, Some(task)) => Arc::new(Input::new(task)),
            (None, None) => submitted.input,
        };
        self.ui.queue.push(Arc::new(Run {
            id,
            trace_id: event.trace_id.clone(),
            agent: event.agent_name.clone().unwrap_or_default(),
            parent: queued.parent.clone(),
            turn: queued.turn.clone().or_else(|| retried?.turn.clone()),
            kind: queued.kind,
            purpose: queued.purpose,
            quiet: queued.quiet,
            steers: queued.steers,
            retry_of: queued.retry_of.clone(),
            queued_seq: event.seq,
            command_seq: event.command_seq,
            input,
            added_attachments: submitted.added_attachments,
            created_at: event.timestamp,
            ..Run::default()
        }));
    }

    pub(super) fn set_paused(&mut self, event: &Event, paused: bool) {
        if let Some(index) = self.queue_position(event) {
            let run = Arc::make_mut(&mut self.ui.queue[index]);
            run.state = if paused { RunState::Paused } else { RunState::Queued };
            run.trace_id = event.trace_id.clone();
        }
    }

    pub(super) fn start_run(&mut self, event: &Event) {
        let Some(mut run) = self.take_from_queue(event) else { return };
        run.state = RunState::Running;
        run.started_at = Some(event.timestamp);
        if run.kind == RunKind::Turn {
            self.start_turn(event, &mut run);
        } else {
            let mut conversation = Conversation::default();
            conversation.push_user(run.input.clone());
            self.side.insert(run.id.clone(), conversation);
        }
        self.ui.running.push(run);
    }

    /// The retry of the conversation's last turn goes on with that turn. Any other run begins a new one.
    fn start_turn(&mut self, event: &Event, run: &mut Run) {
        let continues = run.retry_of.is_some() && run.retry_of == self.last_turn;
        self.ui.active_at = event.timestamp;
        self.last_turn = Some(run.id.clone());
        self.invalidate_redo();
        if continues {
            if !self.main.reopen_turn() {
                self.main.push_user(run.input.clone());
            }
            return;
        }
        if self.ui.checklist.iter().all(|item| item.done) {
            self.ui.checklist.clear();
        }
        run.turn = Some(run.id.clone());
        self.mark_turn(run);
        self.main.push_user(run.input.clone());
        let sent = Event { command_seq: run.command_seq, ..event.clone() };
        self.ui.transcript.push_closed(&sent, Body::User(run.input.clone()));
        self.add_message(event, run, Role::User, run.input.shown().into());
    }

    /// A message that a hook objects to is taken out of the conversation.
    pub(super) fn note_hook(&mut self, event: &Event, hook: &HookRan) {
        let is_refused = hook.decision >= Some(HookDecision::Block);
        let is_turn = self.last_turn.is_some() && self.last_turn == event.run_id;
        let is_first_refusal = self.refused_turn != event.run_id;
        if hook.event == HookEvent::UserPromptSubmit && is_refused && is_turn && is_first_refusal {
            self.main.withdraw_user();
            self.refused_turn = event.run_id.clone();
        }
    }

    pub(super) fn merge_run(&mut self, event: &Event) {
        let Some(run) = self.take_from_queue(event) else { return };
        self.main.push_user(run.input.clone());
        self.show_report(event, Level::Info, Report::Steered { text: run.input.text.clone() });
    }

    pub(super) fn end_run(&mut self, event: &Event) {
        let running = self.ui.running.iter().position(|run| Some(&run.id) == event.run_id.as_ref());
        let found = match running {
            Some(index) => Some(self.ui.running.remove(index)),
            None => self.take_from_queue(event),
        };
        let Some(mut run) = found else { return };
        match &event.kind {
            EventKind::RunFailed(failed) => {
                run.state = RunState::Failed;
                run.error = Some(failed.error.clone());
            }
            EventKind::RunCancelled {} => run.state = RunState::Cancelled,
            _ => run.state = RunState::Succeeded,
        }
        run.cancelling = false;
        run.retry = None;
        run.ended_at = Some(event.timestamp);
        self.ui.approvals.retain(|approval| approval.run_id != run.id);
        self.ui.transcript.close(event);
        self.side.remove(&run.id);

        let run = Arc::new(run);
        match run.kind {
            RunKind::Turn if running.is_some() => self.end_turn(event, &run),
            RunKind::Job if run.state == RunState::Cancelled => self.show_interruption(event, &run),
            RunKind::Task => {
                let ended = Report::TaskEnded(Task::of(&run, event.timestamp));
                self.show_report(event, if run.kept { Level::Warning } else { Level::Info }, ended);
                push_bounded(&mut self.ui.ended_tasks, run.clone(), KEPT_RUNS);
            }
            _ => {}
        }
        push_bounded(&mut self.ui.finished, run, KEPT_RUNS);
    }

    fn end_turn(&mut self, event: &Event, run: &Run) {
        self.ui.active_at = event.timestamp;
        let cause = match &event.kind {
            EventKind::RunFailed(failed) => Some(failed.cause),
            _ => None,
        };
        let withdrawn =
            cause == Some(Cause::Rejected) && run.draft.is_empty() && self.main.withdraw_user();
        if !withdrawn && self.refused_turn != event.run_id {
            self.main.end_turn(&run.draft.to_string());
        }
        let output = run.output();
        if run.state == RunState::Succeeded || !output.is_empty() {
            self.add_message(event, run, Role::Assistant, output);
        }
        if run.state == RunState::Cancelled {
            let text = if run.leaving { INTERRUPTED_BY_EXIT } else { INTERRUPTED_BY_USER };
            self.add_message(event, run, Role::System, text.into());
            self.show_interruption(event, run);
        }
        // Any other failure has an `error_occurred` of its own.
        if let (Some(Cause::Crash), Some(error)) = (cause, &run.error) {
            self.show(event, Notice::new(Level::Warning, error));
        } else {
            self.sum_up_turn(event, run);
        }
    }

    fn sum_up_turn(&mut self, event: &Event, run: &Run) {
        let turn = self.timeline.turns.iter().rfind(|turn| Some(&turn.run) == run.turn.as_ref());
        let changed_files = match turn {
            Some(turn) if turn.changes().next().is_some() => turn.changed_files().len(),
            // Without checkpoints, only the work of file tools is known.
            _ => self.ui.transcript.written_paths().len(),
        };
        let started_at = run.started_at.unwrap_or(event.timestamp);
        let end = TurnEnd {
            state: run.state,
            duration: event.timestamp.since(started_at).as_millis() as u64,
            changed_files,
            cost: run.spend.known_cost(),
        };
        self.ui.transcript.push_closed(event, Body::TurnEnd(end));
    }

    fn show_interruption(&mut self, event: &Event, run: &Run) {
        let report = Report::Interrupted { run: run.kind, leaving: run.leaving };
        self.show_report(event, Level::Warning, report);
    }

    fn add_message(&mut self, event: &Event, run: &Run, role: Role, content: Text) {
        let message = ChatMessage {
            role,
            content,
            timestamp: event.timestamp,
            run_id: run.id.clone(),
            agent_name: if role == Role::Assistant { Some(run.agent.clone()) } else { None },
        };
        self.ui.message_count += 1;
        push_bounded(&mut self.ui.last_messages, Arc::new(message), KEPT_MESSAGES);
    }

    fn queue_position(&self, event: &Event) -> Option<usize> {
        self.ui.queue.iter().position(|run| Some(&run.id) == event.run_id.as_ref())
    }

    fn take_from_queue(&mut self, event: &Event) -> Option<Run> {
        let index = self.queue_position(event)?;
        let mut run = Arc::unwrap_or_clone(self.ui.queue.remove(index));
        run.added_attachments.clear();
        Some(run)
    }
}
