//! Folds the life of a run: queued, started, ended.

use std::collections::VecDeque;
use std::sync::Arc;

use super::State;
use crate::event::{Cause, Level, RunKind, RunQueued};
use crate::ui::{Body, ChatMessage, Role, Run, RunState};
use crate::{Conversation, Event, EventKind, Input, Text};

/// More than are shown, so that some are left after an undo.
const KEPT_MESSAGES: usize = 25;
const KEPT_RUNS: usize = 20;
const INTERRUPTED: &str = "Turn interrupted by user.";
const LEFT: &str = "Turn interrupted: the program was closed.";

impl State {
    pub(super) fn queue_run(&mut self, event: &Event, queued: &RunQueued) {
        let Some(id) = event.run_id.clone() else { return };
        let retried = queued.retry_of.as_ref().and_then(|failed| self.ui.run(failed));
        let input = match (retried, &queued.task) {
            (Some(failed), _) => failed.input.clone(),
            (None, Some(task)) => Arc::new(Input::new(task)),
            (None, None) => std::mem::take(&mut self.submitted),
        };
        self.ui.queue.push(Arc::new(Run {
            id,
            trace_id: event.trace_id.clone(),
            agent: event.agent_name.clone().unwrap_or_default(),
            parent: queued.parent.clone(),
            kind: queued.kind,
            quiet: queued.quiet,
            steers: queued.steers,
            retry_of: queued.retry_of.clone(),
            input,
            created_at: event.timestamp,
            ..Run::default()
        }));
    }

    pub(super) fn hold_run(&mut self, event: &Event, paused: bool) {
        if let Some(index) = self.queue_position(event) {
            let run = Arc::make_mut(&mut self.ui.queue[index]);
            run.state = if paused { RunState::Paused } else { RunState::Queued };
            run.trace_id = event.trace_id.clone();
        }
    }

    pub(super) fn start_run(&mut self, event: &Event) {
        let Some(index) = self.queue_position(event) else { return };
        let mut run = Arc::unwrap_or_clone(self.ui.queue.remove(index));
        run.state = RunState::Running;
        run.started_at = Some(event.timestamp);
        if run.kind != RunKind::Turn {
            let mut conversation = Conversation::default();
            conversation.push_user(run.input.clone());
            self.side.insert(run.id.clone(), conversation);
        } else {
            if run.retry_of.is_none() && !self.ui.attachments.is_empty() {
                Arc::make_mut(&mut run.input).attachments.append(&mut self.ui.attachments);
            }
            let follows_failure = run.retry_of.is_some() && run.retry_of == self.last_turn;
            self.ui.active_at = event.timestamp;
            if follows_failure {
                self.overtake();
            } else {
                self.mark_turn(&run);
            }
            if !(follows_failure && self.main.reopen_turn()) {
                self.main.push_user(run.input.clone());
            }
            if !follows_failure {
                self.ui.transcript.push(event, false, Body::User(run.input.clone()));
                self.add_message(event, &run, Role::User, run.input.shown().into());
            }
            self.last_turn = Some(run.id.clone());
        }
        self.ui.running.push(run);
    }

    pub(super) fn merge_run(&mut self, event: &Event) {
        let Some(index) = self.queue_position(event) else { return };
        let run = self.ui.queue.remove(index);
        self.main.push_user(run.input.clone());
        self.show(event, Level::Info, &format!("↳ Steered: {}", run.input.text));
    }

    pub(super) fn end_run(&mut self, event: &Event) {
        let running = self.ui.running.iter().position(|run| Some(&run.id) == event.run_id.as_ref());
        let mut run = match (running, self.queue_position(event)) {
            (Some(index), _) => self.ui.running.remove(index),
            (None, Some(index)) => Arc::unwrap_or_clone(self.ui.queue.remove(index)),
            (None, None) => return,
        };
        (run.state, run.error) = match &event.kind {
            EventKind::RunFailed(failed) => (RunState::Failed, Some(failed.error.clone())),
            EventKind::RunCancelled {} => (RunState::Cancelled, None),
            _ => (RunState::Succeeded, None),
        };
        (run.cancelling, run.retry) = (false, None);
        run.ended_at = Some(event.timestamp);
        self.ui.approvals.retain(|approval| approval.run_id != run.id);
        self.ui.transcript.close(event);
        self.side.remove(&run.id);
        match run.kind {
            RunKind::Turn if running.is_some() => self.end_turn(event, &run),
            RunKind::Task => {
                self.show(
                    event,
                    Level::Info,
                    &format!("Background task: {}", run.task_line(event.timestamp)),
                );
                push_bounded(&mut self.ui.ended_tasks, Arc::new(run.clone()), KEPT_RUNS);
            }
            RunKind::Job if run.state == RunState::Cancelled => {
                self.show(event, Level::Warning, "Interrupted.");
            }
            _ => {}
        }
        push_bounded(&mut self.ui.finished, Arc::new(run), KEPT_RUNS);
    }

    fn end_turn(&mut self, event: &Event, run: &Run) {
        self.ui.active_at = event.timestamp;
        let cause = match &event.kind {
            EventKind::RunFailed(failed) => Some(failed.cause),
            _ => None,
        };
        let withdrawn =
            cause == Some(Cause::Rejected) && run.draft.is_empty() && self.main.withdraw_user();
        if !withdrawn {
            self.main.end_turn(&run.draft.to_string());
        }
        let output = run.output();
        if run.state == RunState::Succeeded || !output.is_empty() {
            self.add_message(event, run, Role::Assistant, output);
        }
        if run.state == RunState::Cancelled {
            let text = if run.left { LEFT } else { INTERRUPTED };
            self.add_message(event, run, Role::System, text.into());
            self.show(event, Level::Warning, text);
        }
        if let (Some(Cause::Crash), Some(error)) = (cause, &run.error) {
            self.show(event, Level::Warning, error);
        }
    }

    fn add_message(&mut self, event: &Event, run: &Run, role: Role, content: Text) {
        let message = ChatMessage {
            role,
            content,
            timestamp: event.timestamp,
            run_id: run.id.clone(),
            agent_name: (role == Role::Assistant).then(|| run.agent.clone()),
        };
        self.ui.message_count += 1;
        push_bounded(&mut self.ui.last_messages, Arc::new(message), KEPT_MESSAGES);
    }

    fn queue_position(&self, event: &Event) -> Option<usize> {
        self.ui.queue.iter().position(|run| Some(&run.id) == event.run_id.as_ref())
    }
}

fn push_bounded<T>(list: &mut VecDeque<T>, item: T, limit: usize) {
    while list.len() >= limit {
        list.pop_front();
    }
    list.push_back(item);
}
