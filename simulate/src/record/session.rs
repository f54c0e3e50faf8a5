//! Sorts a session's events: what the user did becomes a step, and the rest goes to its turn.

use praisonai_state::event::RunKind;
use praisonai_state::ui::Run;
use praisonai_state::{Attachment, Event, EventKind, State};
use serde_json::{Map, Value, json};

use super::LEFT_OUT;
use super::files::Files;
use super::turn::Turn;
use super::written::{step, written};

/// The jobs that shape the conversation or the files. Others, such as git commands, are left out.
const JOBS: &[&str] = &["/compact", "/undo", "/revert", "/redo"];

pub(super) struct Recorder<'a> {
    pub(super) files: Files<'a>,
    /// The fold of the events before the one in hand.
    pub(super) state: State,
    /// The script's settings.
    pub(super) top: Map<String, Value>,
    pub(super) steps: Vec<Value>,
    pub(super) replies: Vec<Value>,
    pub(super) played: Vec<Value>,
    /// The patterns that the session's own answers saved as rules.
    pub(super) granted: Vec<String>,
    pub(super) turn: Option<Turn>,
}

impl<'a> Recorder<'a> {
    pub(super) fn of(events: &[Event], files: Files<'a>) -> Self {
        let mut recorder = Self {
            files,
            state: State::default(),
            top: Map::new(),
            steps: Vec::new(),
            replies: Vec::new(),
            played: Vec::new(),
            granted: Vec::new(),
            turn: None,
        };
        for event in events {
            recorder.take(event);
            recorder.state.apply(event);
        }
        recorder.interrupt("cancel");
        recorder
    }

    fn take(&mut self, event: &Event) {
        let ui = &self.state.ui;
        let run = event.run_id.as_ref().and_then(|id| ui.run(id)).cloned();
        let is_root = run.as_ref().is_some_and(|run| run.parent.is_none());
        let recorded = ui
            .foreground()
            .filter(|front| self.turn.is_some() && (front.kind == RunKind::Turn || is_job(front)));
        match (&event.kind, run) {
            (EventKind::SessionStarted(start), _) => self.top.extend([
                ("model".to_owned(), json!(start.model)),
                ("approval".to_owned(), json!(start.mode)),
            ]),
            (EventKind::ModelChanged { model }, _) => {
                self.steps.push(step("model", json!({"model": model})));
            }
            (EventKind::ModeChanged { mode }, _) => {
                self.steps.push(step("restart", json!({"approval": mode})));
            }
            (EventKind::PlanChanged { on }, _) if *on != ui.plan => {
                self.input(if *on { "/plan" } else { "/plan off" });
            }
            (EventKind::ConversationCleared {}, _) => self.input("/clear"),
            (EventKind::RunStarted {}, Some(run)) if is_root && self.turn.is_none() => {
                self.begin(&run);
            }
            (
                EventKind::RunCompleted { .. }
                | EventKind::RunCancelled {}
                | EventKind::RunFailed(_),
                Some(run),
            ) if is_root && recorded.is_some_and(|front| front.id == run.id) => {
                self.end(&event.kind, run.kind == RunKind::Turn);
            }
            (_, Some(run)) if self.is_played_back(&run) => {}
            (EventKind::ReplyReceived(reply), Some(run))
                if !run.input.assignments.is_empty() && !is_handoff(&run) =>
            {
                self.replies.push(written(reply));
            }
            _ if recorded.is_some() => self.follow(event),
            _ => {}
        }
    }

    /// The call that began another agent is played back, so that agent's own steps are left out.
    fn is_played_back(&self, run: &Run) -> bool {
        let parent = run.parent.as_ref().and_then(|parent| self.state.ui.run(parent));
        matches!(run.kind, RunKind::Side | RunKind::Task)
            && run.agent != "Summariser"
            && !parent.is_some_and(is_handoff)
    }

    fn begin(&mut self, run: &Run) {
        let start = self.steps.len();
        match run.kind {
            RunKind::Turn if run.retry_of.is_some() => self.steps.push(step("retry", Value::Null)),
            RunKind::Turn if is_handoff(run) => self.input(run.input.shown()),
            RunKind::Turn => {
                for attachment in &run.input.attachments {
                    self.attach(attachment);
                }
                self.steps.push(step("submit", json!({"content": run.input.text})));
            }
            _ if is_job(run) => self.input(&run.input.text),
            _ => return,
        }
        self.turn = Some(Turn { start, ..Turn::default() });
    }

    fn input(&mut self, line: &str) {
        self.steps.push(step("input", json!({"content": line})));
    }

    fn attach(&mut self, attachment: &Attachment) {
        let (name, content) = match attachment {
            Attachment::Text { name, content } if self.files.hold(name) => (name, &**content),
            Attachment::Text { name, .. } => (name, LEFT_OUT),
            Attachment::Listing { name, content, .. }
            | Attachment::Shell { command: name, output: content } => (name, &**content),
            Attachment::Image { name, .. } => (name, "[an image]"),
        };
        self.steps.push(step("attach", json!({"name": name, "content": content})));
    }
}

fn is_job(run: &Run) -> bool {
    JOBS.iter().any(|job| run.input.text.starts_with(job))
}

fn is_handoff(run: &Run) -> bool {
    !run.input.assignments.is_empty() && run.input.typed.is_some()
}
