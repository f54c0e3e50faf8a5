//! Records one turn: the model's replies, where it waited, and how it ended.

use std::collections::{HashMap, HashSet};

use praisonai_state::event::{Cause, Limit, RunKind};
use praisonai_state::{Call, CallId, Event, EventKind, Part, Reply, RunId};
use serde_json::{Map, Value, json};

use super::script::{step, without_empty_fields};
use super::session::Recorder;

/// The turn or job that is being recorded.
pub(super) struct RecordedTurn {
    pub(super) run: RunId,
    /// The index of the first of its steps.
    pub(super) first_step: usize,
    /// How many requests the replay makes before it.
    earlier_requests: usize,
    /// How many it makes before the turn's latest line, from which a wait counts.
    pub(super) requests_before_line: usize,
    /// The calls that the model has asked for, in this run or in one of its children.
    pub(super) calls: HashMap<(Option<RunId>, CallId), Call>,
    /// Whether a sub-agent that the replay starts again has run since the last `delegate` call.
    pub(super) has_delegated: bool,
    is_steered: bool,
    /// The step that answers each question. It is added once its call is known to be asked about
    /// again.
    pub(super) answers: HashMap<CallId, Value>,
    /// The steps for changes of the mode or the rules, which the replay does not need yet.
    pub(super) held_changes: Vec<Value>,
    /// The commands that ran unasked, as reads.
    pub(super) reads: HashSet<CallId>,
    /// What its last step expects under `tools`.
    pub(super) expected_tools: Vec<Value>,
    /// What its last step expects under `files`.
    pub(super) expected_files: Map<String, Value>,
    pub(super) expected_hooks: Vec<Value>,
    /// The index of its latest command among the calls that are played back.
    pub(super) latest_command: Option<usize>,
    waiting_for: Option<Wait>,
}

/// What a turn last waited for. If it is interrupted, that is where.
enum Wait {
    Reply,
    Answer(CallId),
    Result(CallId),
}

impl RecordedTurn {
    pub(super) fn new(run: RunId, first_step: usize, earlier_requests: usize) -> Self {
        Self {
            run,
            first_step,
            earlier_requests,
            requests_before_line: earlier_requests,
            calls: HashMap::new(),
            has_delegated: false,
            is_steered: false,
            answers: HashMap::new(),
            held_changes: Vec::new(),
            reads: HashSet::new(),
            expected_tools: Vec::new(),
            expected_files: Map::new(),
            expected_hooks: Vec::new(),
            latest_command: None,
            waiting_for: None,
        }
    }

    pub(super) fn is_waiting_for(&self, id: &CallId) -> bool {
        matches!(&self.waiting_for, Some(Wait::Answer(call) | Wait::Result(call)) if call == id)
    }
}

fn wait_for_request(count: usize) -> Value {
    step("wait", json!({"event": "request_sent", "count": count}))
}

impl Recorder<'_> {
    /// Takes an event of the turn, or of a run that the turn's replay starts again.
    pub(super) fn follow_turn(&mut self, event: &Event) {
        let Some(turn) = &mut self.turn else { return };
        match &event.kind {
            EventKind::RequestSent(_) => {
                self.replies.request_sent();
                turn.waiting_for = Some(Wait::Reply);
                if let Some(messages) = self.outline.steering.get(&event.seq) {
                    turn.is_steered = true;
                    self.replies.is_steered = true;
                    self.steps.push(wait_for_request(
                        self.replies.requests() - turn.requests_before_line,
                    ));
                    self.steps.extend(
                        messages.iter().map(|text| step("steer", json!({"content": text}))),
                    );
                }
            }
            EventKind::RunStarted {} => {
                turn.has_delegated |=
                    self.outline.lone_agents.iter().any(|it| Some(it) == event.run_id.as_ref());
            }
            EventKind::OutputChunk(chunk) => self.replies.add_chunk(&chunk.content),
            EventKind::RetryScheduled(_)
            | EventKind::RequestChanged { .. }
            | EventKind::ReasoningDropped {} => {
                self.replies.will_retry();
            }
            EventKind::Compacted(_) => self.replies.overflowed(),
            EventKind::RunFailed(failed) if failed.cause != Cause::Crash => {
                self.replies.failed(failed);
            }
            EventKind::ReplyReceived(reply) => self.record_reply(event, reply.clone()),
            EventKind::ToolApprovalRequired(question) => {
                turn.waiting_for = Some(Wait::Answer(question.call_id.clone()));
            }
            EventKind::ToolCallStarted(call) => {
                if call.as_read {
                    turn.reads.insert(call.call_id.clone());
                }
                turn.waiting_for = Some(Wait::Result(call.call_id.clone()));
            }
            EventKind::ToolApprovalAnswered(answered) => self.record_answer(answered),
            EventKind::ToolCallCompleted(done) => self.record_call(event, done),
            _ => {}
        }
    }

    fn record_reply(&mut self, event: &Event, mut reply: Reply) {
        let Some(turn) = &mut self.turn else { return };
        for part in &mut reply.parts {
            if let Part::Call(call) = part {
                self.files.censor(call);
                turn.calls.insert((event.run_id.clone(), call.id.clone()), call.clone());
            }
        }
        self.replies.received(&reply);
    }

    /// Adds the steps that let the turn get to where it was waiting, and then stop it with
    /// `action`.
    pub(super) fn interrupt_turn(&mut self, action: &str) {
        let Some(turn) = &self.turn else { return };
        self.steps.push(match turn.waiting_for {
            Some(Wait::Answer(_)) => step("wait", json!({"condition": "approval"})),
            Some(Wait::Reply) => {
                wait_for_request(self.replies.requests() - turn.requests_before_line)
            }
            Some(Wait::Result(_)) | None => step("sleep", json!({"seconds": 0.1})),
        });
        self.steps.push(step(action, Value::Null));
    }

    /// Adds the step that waits for the turn's end, with all that is expected of the turn.
    pub(super) fn end_turn(&mut self, ending: &EventKind, kind: RunKind) {
        match ending {
            EventKind::RunCancelled {} => self.interrupt_turn("cancel"),
            EventKind::RunFailed(failed) if failed.cause == Cause::Crash => {
                self.interrupt_turn("crash");
            }
            EventKind::RunFailed(failed) => self.replies.failed(failed),
            _ => {}
        }
        self.replies.end_turn();
        let Some(mut turn) = self.turn.take() else { return };
        turn.expected_files.retain(|path, _| !self.files.hooked.contains(path));
        let mut events = vec![ending.name()];
        if turn.is_steered && turn.requests_before_line == turn.earlier_requests {
            events.insert(0, "run_merged");
        }
        let mut expected = json!({
            "events": events,
            "tools": turn.expected_tools,
            "hooks": turn.expected_hooks,
            "files": turn.expected_files,
        });
        match ending {
            EventKind::RunCompleted { output } if kind == RunKind::Turn => {
                expected["reply"] = output.clone().into();
            }
            EventKind::RunFailed(failed) if failed.limit == Some(Limit::Steps) => {
                let requests = self.replies.requests() - turn.earlier_requests;
                self.settings.insert("max_steps".to_owned(), requests.into());
            }
            _ => {}
        }
        if kind == RunKind::Job {
            // It may have been an undo, which has put files back.
            self.files.lose_track();
        }
        self.steps.push(json!({"action": "wait", "expected": without_empty_fields(expected)}));
        self.steps.extend(turn.held_changes);
    }
}
