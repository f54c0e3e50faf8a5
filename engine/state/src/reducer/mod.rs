//! The fold from events to state. It is total: any prefix of a log gives a valid state, and an
//! event about a run that is not live changes nothing.

mod launch;
mod run;
mod step;
#[cfg(test)]
mod tests;
mod timeline;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::launch::Launches;
use self::run::Submitted;
use crate::event::{Fact, Level, Notice, SessionStarted};
use crate::report::Report;
use crate::timeline::{OpenCall, Timeline};
use crate::ui::{Body, Run};
use crate::{Conversation, Droppable, Event, EventKind, RunId, UIStateModel, Usage, words};

const LONGEST_TITLE: usize = 200;
/// With a task's id after it, this names the fact that tells the model of the task's end.
pub const TASK_FACT: &str = "task:";

/// Everything that follows from a session's events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// What frontends render, as the launch that wrote last sees it.
    pub ui: UIStateModel,
    /// The conversation that the user's turns share.
    pub main: Conversation,
    /// What can be undone and redone.
    pub timeline: Timeline,
    /// The conversation of each live run that is not a turn.
    side: BTreeMap<RunId, Conversation>,
    /// The messages whose runs are not queued yet.
    submitted: BTreeMap<RunId, Submitted>,
    /// The run whose turn is the last in the main conversation.
    last_turn: Option<RunId>,
    /// The latest turn whose message a hook has refused.
    refused_turn: Option<RunId>,
    launches: Launches,
    /// The tasks that the main conversation has started, and has not heard the end of.
    awaited_tasks: Vec<RunId>,
    /// What `/context` last listed, whose numbers `/drop` takes.
    pub listed_items: Vec<Droppable>,
    /// By model, what its provider has turned out to need. Choosing a model anew forgets it.
    pub quirks: BTreeMap<String, serde_json::Value>,
}

impl State {
    /// Raise this when stored events come to fold differently, or this type changes its shape. States
    /// that were saved under another number are then ignored.
    pub const VERSION: u32 = 11;

    /// The state after these events.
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

    /// The tasks that have ended, though the model that started them has not been told.
    pub fn untold_task_ends(&self) -> Vec<Arc<Run>> {
        let is_untold = |run: &&Arc<Run>| !run.kept && self.awaited_tasks.contains(&run.id);
        self.ui.ended_tasks.iter().filter(is_untold).cloned().collect()
    }

    /// The calls that were cut short before their changes were recorded.
    pub fn unsettled(&self) -> Vec<OpenCall> {
        let is_over = |call: &&OpenCall| self.ui.running.iter().all(|run| run.id != call.run);
        self.timeline.open.iter().filter(is_over).cloned().collect()
    }

    /// Whether a crash has left a call's changes unrecorded, or an undo half done.
    pub fn needs_recovery(&self) -> bool {
        self.timeline.restoring.is_some() || !self.unsettled().is_empty()
    }

    /// Whether [`apply`](Self::apply) has all that it needs for this event. A saved state may
    /// [lack](Timeline::lacks_conversation_of) what an undo brings back.
    pub fn can_apply(&self, event: &Event) -> bool {
        !matches!(&event.kind, EventKind::TurnsUndone(undo) if undo.scope.chat && self.timeline.lacks_conversation_of(&undo.turns))
    }

    /// Folds in the next event as if nothing were ever compacted or dropped. The conversations then
    /// have all that was said, and was not undone or cleared.
    pub fn apply_uncut(&mut self, event: &Event) {
        if !matches!(event.kind, EventKind::Compacted(_) | EventKind::ItemsDropped { .. }) {
            self.apply(event);
        }
    }

    /// Folds in the next event.
    pub fn apply(&mut self, event: &Event) {
        use EventKind as E;
        self.enter_launch(event);
        self.keep_time(event);
        let ui = &mut self.ui;
        ui.seq = event.seq;
        match &event.kind {
            E::SessionStarted(start) => self.start_session(event, start),
            E::SessionForked { parent } => {
                ui.parent_id = Some(parent.clone());
                ui.active_at = event.timestamp;
            }
            E::SessionImported { usage, cost } => self.import_spend(*usage, *cost),
            E::SessionRenamed { title } => ui.title = words::excerpt(title, LONGEST_TITLE),
            E::WorkspaceChanged { workspace, project_id, location } => {
                ui.workspace = workspace.clone();
                ui.project_id = project_id.clone();
                ui.location = location.clone();
            }
            E::BranchChanged { branch } => ui.branch.clone_from(branch),
            E::ModelChanged { model } => {
                ui.model = model.clone();
                ui.window = None;
                self.quirks.remove(model);
            }
            E::EffortChanged { effort } => ui.effort = *effort,
            E::Switched { switch, on: true } => {
                ui.switches.insert(*switch);
            }
            E::Switched { switch, on: false } => {
                ui.switches.remove(switch);
            }
            E::ModeChanged { mode } => ui.mode = *mode,
            E::LaunchRulesChanged { allowed } => ui.allowed = allowed.clone(),
            E::PlanChanged { on } => ui.plan = *on,
            E::ConversationCleared {} => self.clear(),

            E::CommandExecuted { input } => {
                ui.transcript.push_closed(event, Body::Command(input.clone()));
            }
            E::NoticeShown(notice) => self.show(event, notice.clone()),
            E::ErrorOccurred { message } => self.show(event, Notice::new(Level::Error, message)),
            E::StatusUpdated { status } => ui.status = status.clone(),
            E::ScreenChanged { screen } => ui.screen = *screen,
            E::FocusChanged { widget } => ui.focus = *widget,

            E::AttachmentAdded(added) => self.add_attachment(added),
            E::MessageSubmitted(input) => self.submit_message(event, input),
            E::RunQueued(queued) => self.queue_run(event, queued),
            E::RunPaused {} => self.set_paused(event, true),
            E::RunResumed {} => self.set_paused(event, false),
            E::RunStarted {} => self.start_run(event),
            E::RunMerged { .. } => self.merge_run(event),
            E::CancelRequested { leaving } => self.with_run(event, |run, _| {
                run.cancelling = true;
                run.leaving = *leaving;
            }),
            E::RunCompleted { .. } | E::RunCancelled {} | E::RunFailed(_) => self.end_run(event),

            E::PromptFrozen(prompt) => {
                self.with_run(event, |_, conversation| conversation.freeze(prompt));
            }
            E::FactChanged(fact) | E::FactWithdrawn(fact) => self.tell_model(event, fact),
            E::RequestSent(request) => self.begin_attempt(event, request),
            E::RequestEncoded { .. } | E::RequestChanged { .. } => {}
            E::QuirksLearnt { model, quirks } => {
                self.quirks.insert(model.clone(), quirks.clone());
            }
            E::OutputChunk(chunk) => self.stream_answer(event, &chunk.content),
            E::ReasoningChunk(chunk) => self.stream_reasoning(event, &chunk.content),
            E::ReplyReceived(reply) => self.receive_reply(event, reply),
            E::RetryScheduled(retry) => self.await_retry(event, retry),
            E::ReasoningDropped {} => {
                self.with_run(event, |_, conversation| conversation.drop_opaque_data());
            }
            E::WindowLearnt(window) => ui.window = Some(*window),
            E::Compacted(compaction) => self.compact(event, compaction),
            E::ItemsDropped { items } => self.drop_items(event, items),

            E::ToolApprovalRequired(question) => self.ask(event, question),
            E::ToolApprovalAnswered(answered) => self.drop_question(event, &answered.call_id),
            E::ToolApprovalWithdrawn { call_id } => self.drop_question(event, call_id),
            E::ToolCallStarted(started) => self.start_call(event, started),
            E::TaskOutput { content } => {
                self.with_run(event, |run, _| run.answer = content.as_str().into());
            }
            E::TaskKept {} => self.with_run(event, |run, _| run.kept = true),
            E::ToolOutput(output) => self.show_call_output(event, output),
            E::ToolCallCompleted(completed) => self.complete_call(event, completed),
            E::HookRan(hook) => self.note_hook(event, hook),

            E::BaselineTaken(baseline) => self.timeline.baseline = Some(baseline.clone()),
            E::CheckpointTaken(taken) => self.open_checkpoint(event, taken),
            E::FilesChanged(changes) => self.record_changes(event, changes),
            E::TurnsUndone(undo) => self.undo(event, undo),
            E::UndoCompleted(writes) => self.complete_undo(writes),
            E::TurnsRedone(writes) => self.redo(writes),
            E::FilesRestored { .. } => self.timeline.restoring = None,
        }
    }

    fn start_session(&mut self, event: &Event, start: &SessionStarted) {
        let ui = &mut self.ui;
        ui.session_id = event.session_id.clone();
        ui.workspace = start.workspace.clone();
        ui.project = start.project.clone();
        ui.checkout = start.location.as_ref().map(|location| location.checkout.clone());
        ui.project_id = start.project_id.clone();
        ui.location = start.location.clone();
        ui.model = start.model.clone();
        ui.mode = start.mode;
        ui.created_at = event.timestamp;
        ui.active_at = event.timestamp;
    }

    fn import_spend(&mut self, usage: Usage, cost: Option<f64>) {
        let spend = &mut self.ui.spend;
        spend.usage = usage;
        spend.cost = cost.unwrap_or(0.0);
        spend.unpriced = if cost.is_some() { 0 } else { spend.requests };
        spend.sent = spend.requests;
    }

    /// A fact outside any run goes into the main conversation.
    fn tell_model(&mut self, event: &Event, fact: &Fact) {
        if let Some(task) = fact.name.strip_prefix(TASK_FACT) {
            self.awaited_tasks.retain(|id| id.as_str() != task);
        }
        match event.run_id {
            Some(_) => self.with_run(event, |_, conversation| conversation.tell(fact)),
            None => self.main.tell(fact),
        }
    }

    fn show(&mut self, event: &Event, notice: Notice) {
        if let Some(Report::Context(context)) = notice.report.as_deref() {
            self.listed_items.clone_from(&context.items);
        }
        self.ui.transcript.push_closed(event, Body::Notice(notice));
    }

    fn show_report(&mut self, event: &Event, level: Level, report: Report) {
        self.show(event, Notice::report(level, report));
    }

    fn clear(&mut self) {
        self.main = Conversation::default();
        self.last_turn = None;
        self.awaited_tasks.clear();
        self.ui.transcript.wipe();
        self.ui.checklist.clear();
        self.ui.message_count = 0;
        self.ui.turn_count = 0;
        self.ui.context_tokens = 0;
        self.ui.last_messages.clear();
        self.ui.attachments.clear();
        self.keep_only_files();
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

/// Adds an item, and drops the oldest ones beyond `limit`.
fn push_bounded<T>(list: &mut VecDeque<T>, item: T, limit: usize) {
    while list.len() >= limit {
        list.pop_front();
    }
    list.push_back(item);
}
