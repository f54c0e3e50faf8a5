//! Records one turn: the model's replies, where it waited, and how it ended.

use std::collections::HashMap;

use praisonai_state::event::Cause;
use praisonai_state::{Call, CallId, Event, EventKind, Part};
use serde_json::{Map, Value, json};

use super::session::Recorder;
use super::written::{failure, step, tidy, written};

/// The turn or job that is being recorded.
#[derive(Default)]
pub(super) struct Turn {
    /// Where its steps begin.
    pub(super) start: usize,
    pub(super) calls: HashMap<CallId, Call>,
    pub(super) answers: HashMap<CallId, Value>,
    pub(super) tools: Vec<Value>,
    pub(super) changed: Map<String, Value>,
    /// The latest played call that could have changed files.
    pub(super) writer: Option<usize>,
    /// Whether the last reply never came, and may yet be replaced by a retry's.
    pub(super) open: bool,
    pub(super) retried: bool,
    /// Not counting those that were made again.
    pub(super) requests: usize,
    pub(super) pause: Option<Pause>,
}

/// Where a turn last waited.
pub(super) enum Pause {
    Request,
    Approval(CallId),
    Call(CallId),
}

impl Turn {
    pub(super) fn is_paused_at(&self, id: &CallId) -> bool {
        matches!(&self.pause, Some(Pause::Approval(call) | Pause::Call(call)) if call == id)
    }
}

impl Recorder<'_> {
    pub(super) fn follow(&mut self, event: &Event) {
        let Some(turn) = &mut self.turn else { return };
        let unanswered = self.replies.last_mut().filter(|_| turn.open);
        match (&event.kind, unanswered) {
            (EventKind::RequestSent(_), unanswered) => {
                if std::mem::take(&mut turn.retried) {
                    // An attempt that was made again changed nothing.
                    self.replies.pop();
                } else {
                    turn.requests += 1;
                    if let Some(refused) = unanswered {
                        refused["fault"] = "overflow".into();
                    }
                }
                self.replies.push(json!({"content": "", "fault": "stall"}));
                (turn.open, turn.pause) = (true, Some(Pause::Request));
            }
            (EventKind::OutputChunk(chunk), Some(reply)) => {
                if let Some(Value::String(content)) = reply.get_mut("content") {
                    content.push_str(&chunk.content);
                }
            }
            (EventKind::RetryScheduled(_) | EventKind::ReasoningDropped {}, _) => {
                turn.retried = true;
            }
            (EventKind::Compacted(_), Some(refused)) => {
                (refused["fault"], turn.open) = ("overflow".into(), false);
            }
            (EventKind::RunFailed(failed), Some(reply)) => {
                (*reply, turn.open) = (failure(reply, &failed.error, failed.cause), false);
            }
            (EventKind::ReplyReceived(reply), Some(slot)) => {
                let mut reply = reply.clone();
                for part in &mut reply.parts {
                    if let Part::Call(call) = part {
                        self.files.censor(call);
                        turn.calls.insert(call.id.clone(), call.clone());
                    }
                }
                (*slot, turn.open) = (written(&reply), false);
            }
            (EventKind::ToolApprovalRequired(question), _) => {
                turn.pause = Some(Pause::Approval(question.call_id.clone()));
            }
            (EventKind::ToolCallStarted(call), _) => {
                turn.pause = Some(Pause::Call(call.call_id.clone()));
            }
            (EventKind::ToolApprovalAnswered(answered), _) => self.answer(answered),
            (EventKind::ToolCallCompleted(done), _) => self.complete(event.seq, done),
            _ => {}
        }
    }

    /// Stops the turn where it was waiting.
    pub(super) fn interrupt(&mut self, action: &str) {
        let Some(turn) = &mut self.turn else { return };
        let wait = match turn.pause.take() {
            Some(Pause::Approval(_)) => step("wait", json!({"condition": "approval"})),
            Some(Pause::Request) => {
                step("wait", json!({"event": "request_sent", "count": turn.requests}))
            }
            Some(Pause::Call(_)) | None => step("sleep", json!({"seconds": 0.1})),
        };
        self.steps.extend([wait, step(action, Value::Null)]);
    }

    pub(super) fn end(&mut self, ending: &EventKind, is_turn: bool) {
        let is_open = self.turn.as_ref().is_some_and(|turn| turn.open);
        match ending {
            EventKind::RunCancelled {} => self.interrupt("cancel"),
            EventKind::RunFailed(failed) if failed.cause == Cause::Crash => self.interrupt("crash"),
            EventKind::RunFailed(failed)
                if is_open && let Some(reply) = self.replies.last_mut() =>
            {
                *reply = failure(reply, &failed.error, failed.cause);
            }
            _ => {}
        }
        let Some(turn) = self.turn.take() else { return };
        let mut expected =
            json!({"events": [ending.name()], "tools": turn.tools, "files": turn.changed});
        match ending {
            EventKind::RunCompleted { output } if is_turn => {
                expected["reply"] = output.clone().into();
            }
            EventKind::RunFailed(failed)
                if failed.cause == Cause::Limit && failed.error.contains("step limit") =>
            {
                self.top.insert("max_steps".to_owned(), turn.requests.into());
            }
            // An undo has put files back.
            _ if !is_turn => self.files.forget(),
            _ => {}
        }
        self.steps.push(json!({"action": "wait", "expected": tidy(expected)}));
    }
}
