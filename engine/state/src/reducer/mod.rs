//! The fold from events to state. It is total: any prefix of a log gives a valid state, and an
//! event about a run that is not live changes nothing.

mod run;
mod step;
mod timeline;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::event::{Checkpoint, Level, Notice};
use crate::timeline::Timeline;
use crate::ui::{Body, Run};
use crate::{Conversation, Event, EventKind, Input, RunId, UIStateModel, words};

const TITLE_CHARS: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub ui: UIStateModel,
    /// The conversation that the user's turns share.
    pub main: Conversation,
    pub timeline: Timeline,
    /// The conversation of each live run that is not a turn.
    side: BTreeMap<RunId, Conversation>,
    /// The message that the next queued run answers.
    submitted: Arc<Input>,
    /// The run whose turn is the last in the main conversation.
    last_turn: Option<RunId>,
}

impl State {
    pub fn fold<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut state = Self::default();
        for event in events {
            state.apply(event);
        }
        state
    }

    /// The conversation that a run reads and extends.
    pub fn conversation(&self, run: &RunId) -> &Conversation {
        self.side.get(run).unwrap_or(&self.main)
    }

    /// The calls that were cut short before their changes were recorded.
    pub fn unsettled(&self) -> Vec<(RunId, Checkpoint)> {
        let is_over = |run: &RunId| !self.ui.running.iter().any(|running| running.id == *run);
        self.timeline.open.iter().filter(|(run, _)| is_over(run)).cloned().collect()
    }

    /// Whether a crash has left a call's changes unrecorded, or an undo half done.
    pub fn needs_mending(&self) -> bool {
        self.timeline.restoring.is_some() || !self.unsettled().is_empty()
    }

    pub fn apply(&mut self, event: &Event) {
        use EventKind as E;
        self.keep_time(event);
        let ui = &mut self.ui;
        ui.seq = event.seq;
        match &event.kind {
            E::RequestEncoded { .. } => {}
            E::SessionStarted(start) => {
                ui.session_id = event.session_id.clone();
                ui.workspace = start.workspace.clone();
                ui.project = start.project.clone();
                ui.model = start.model.clone();
                ui.mode = start.mode;
                ui.created_at = event.timestamp;
                ui.active_at = event.timestamp;
            }
            E::SessionForked { parent } => {
                (ui.parent_id, ui.active_at) = (Some(parent.clone()), event.timestamp);
            }
            E::SessionImported { usage, cost } => {
                let spend = &mut ui.spend;
                (spend.usage, spend.cost, spend.unpriced) =
                    (*usage, cost.unwrap_or(0.0), if cost.is_some() { 0 } else { spend.requests });
                spend.sent = spend.requests;
            }
            E::SessionRenamed { title } => ui.title = words::excerpt(title, 200),
            E::WorkspaceChanged { workspace } => ui.workspace = workspace.clone(),
            E::ModelChanged { model } => (ui.model, ui.window) = (model.clone(), None),
            E::Switched { switch, on: true } => _ = ui.switches.insert(*switch),
            E::Switched { switch, on: false } => _ = ui.switches.remove(switch),
            E::ModeChanged { mode } => ui.mode = *mode,
            E::PlanChanged { on } => ui.plan = *on,
            E::ConversationCleared {} => self.clear(),

            E::CommandExecuted { input } => {
                ui.transcript.push(event, false, Body::Command(input.clone()));
            }
            E::NoticeShown(notice) => self.show(event, notice.level, &notice.text),
            E::ErrorOccurred { message } => self.show(event, Level::Error, message),
            E::StatusUpdated { status } => ui.status = status.clone(),
            E::ScreenChanged { screen } => ui.screen = *screen,
            E::FocusChanged { widget } => ui.focus = *widget,

            E::AttachmentAdded(attachment) => ui.attachments.push(attachment.clone()),
            E::MessageSubmitted(input) => {
                if ui.title.is_empty() {
                    ui.title = words::excerpt(input.shown(), TITLE_CHARS);
                }
                self.submitted = Arc::new(input.clone());
            }
            E::RunQueued(queued) => self.queue_run(event, queued),
            E::RunPaused {} => self.hold_run(event, true),
            E::RunResumed {} => self.hold_run(event, false),
            E::RunStarted {} => self.start_run(event),
            E::RunMerged {} => self.merge_run(event),
            E::CancelRequested { leaving } => {
                self.with_run(event, |run, _| (run.cancelling, run.left) = (true, *leaving));
            }
            E::RunCompleted { .. } | E::RunCancelled {} | E::RunFailed(_) => self.end_run(event),

            E::PromptFrozen(prompt) => self.with_run(event, |_, talk| talk.freeze(prompt)),
            E::FactChanged(fact) if event.run_id.is_none() => self.main.tell(fact),
            E::FactChanged(fact) => self.with_run(event, |_, talk| talk.tell(fact)),
            E::RequestSent(request) => self.begin_attempt(event, request),
            E::OutputChunk(chunk) => self.stream_answer(event, &chunk.content),
            E::ReasoningChunk(chunk) => self.stream_reasoning(event, &chunk.content),
            E::ReplyReceived(reply) => self.receive_reply(event, reply),
            E::RetryScheduled(retry) => self.await_retry(event, retry),
            E::ReasoningDropped {} => self.with_run(event, |_, talk| talk.rebase(true)),
            E::WindowLearnt(window) => ui.window = Some(*window),
            E::Compacted(compaction) => self.compact(event, compaction),

            E::ToolApprovalRequired(question) => self.ask(event, question),
            E::ToolApprovalAnswered(answered) => self.drop_question(event, &answered.call_id),
            E::ToolCallStarted(started) => self.start_call(event, started),
            E::TaskOutput { content } => {
                self.with_run(event, |run, _| run.answer = content.as_str().into());
            }
            E::ToolOutput(output) => self.show_call_output(event, output),
            E::ToolCallCompleted(completed) => self.complete_call(event, completed),

            E::BaselineTaken(tree) => self.timeline.baseline = Some(tree.clone()),
            E::CheckpointTaken(checkpoint) => self.open_checkpoint(event, checkpoint),
            E::FilesChanged(changed) => self.record_changes(event, changed),
            E::TurnsUndone(undo) => self.undo(undo),
            E::TurnsRedone { changes } => self.redo(changes),
            E::FilesRestored { .. } => self.timeline.restoring = None,
        }
    }

    fn show(&mut self, event: &Event, level: Level, text: &str) {
        self.ui.transcript.push(event, false, Body::Notice(Notice::new(level, text)));
    }

    fn clear(&mut self) {
        self.main = Conversation::default();
        self.last_turn = None;
        self.ui.transcript.wipe();
        self.ui.message_count = 0;
        self.ui.turn_count = 0;
        self.overtake();
        self.timeline.turns.retain_mut(|turn| {
            turn.chat = None;
            turn.changes().next().is_some()
        });
        self.ui.context_tokens = 0;
        self.ui.last_messages.clear();
        self.ui.attachments.clear();
    }

    /// Changes the event's run and its conversation, if the run is going.
    fn with_run(&mut self, event: &Event, change: impl FnOnce(&mut Run, &mut Conversation)) {
        let running = self.ui.running.iter_mut().find(|run| Some(&run.id) == event.run_id.as_ref());
        if let Some(run) = running {
            let conversation = self.side.get_mut(&run.id).unwrap_or(&mut self.main);
            change(run, conversation);
        }
    }
}
