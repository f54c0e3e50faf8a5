//! The one way in which state changes: an event is folded, sent to the log, and published.

mod choices;
mod chunks;
mod recorder;
mod worker;

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_log::{LogError, Writer};
use praisonai_state::{
    ApprovalMode, Event, EventKind, Secrets, SessionId, State, Summary, TraceId, UIStateModel,
    Update,
};

use self::choices::Choices;
pub(crate) use self::chunks::ChunkRecorder;
use self::recorder::Attribution;
pub(crate) use self::recorder::Recorder;
pub(crate) use self::worker::LogWorker;
use crate::effects::Clock;

/// The state is saved once this many events would have to be folded to resume the session.
const SAVE_EVERY: u64 = 1000;

pub(crate) type Listener = Arc<dyn Fn(Update) + Send + Sync>;

/// What every journal of one launch shares.
#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) trace_id: TraceId,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) listener: Listener,
    /// Texts that never enter the log.
    pub(crate) secrets: Secrets,
}

/// One open session: its state, and the way to its log.
pub(crate) struct Journal {
    pub(crate) session_id: SessionId,
    launch: Launch,
    worker: LogWorker,
    folded: Mutex<Folded>,
}

struct Folded {
    state: State,
    /// Set from when another launch writes until this one takes the session back.
    own_choices: Option<Choices>,
    unpublished: Vec<Event>,
    /// While above zero, an event that must not be shown before it is durable is on its way.
    holds: u32,
    /// How many events a resume would have to fold on top of the saved state.
    since_saved: u64,
}

impl Folded {
    fn snapshot_for(&self, launch: &TraceId) -> UIStateModel {
        let mut ui = self.state.snapshot_for(launch);
        if let Some(choices) = &self.own_choices {
            choices.show_in(&mut ui);
        }
        ui
    }
}

/// Keeps updates back from the frontend for as long as it lives.
pub(crate) struct Hold(Arc<Journal>);

impl Journal {
    /// `state` is the fold of what `writer` has stored.
    pub(crate) fn new(
        session_id: SessionId,
        launch: Launch,
        writer: Writer,
        state: State,
        on_disk: bool,
    ) -> Arc<Self> {
        let since_saved = writer.folded_on_resume();
        let folded =
            Folded { state, own_choices: None, unpublished: Vec::new(), holds: 0, since_saved };
        let worker = LogWorker::new(writer, on_disk);
        Arc::new(Self { session_id, launch, worker, folded: Mutex::new(folded) })
    }

    pub(crate) fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.folded.lock().state)
    }

    /// The session as this launch sees it.
    pub(crate) fn ui(&self) -> UIStateModel {
        self.folded.lock().snapshot_for(&self.launch.trace_id)
    }

    /// Logs this launch's model and plan mode again, if another launch has changed them. The
    /// session's lock must be held.
    pub(crate) fn restore_own_choices(&self) {
        let events = {
            let mut folded = self.folded.lock();
            let Some(choices) = folded.own_choices.take() else { return };
            choices.events_to_restore(&folded.state.ui)
        };
        for event in events {
            self.record(&Attribution::default(), event);
        }
    }

    /// Shows this launch's mode, while another launch keeps it from being logged.
    pub(crate) fn show_own_mode(&self, mode: ApprovalMode) {
        let mut folded = self.folded.lock();
        let choices = folded.own_choices.take().unwrap_or_else(|| Choices::of(&folded.state.ui));
        folded.own_choices = Some(choices.in_mode(mode));
        self.publish(&mut folded);
    }

    /// Shows the event at once, and gives its `seq`. It reaches the disk with the next batch.
    fn record(&self, attribution: &Attribution, kind: EventKind) -> u64 {
        let kind = self.launch.secrets.redact_event(kind);
        let mut folded = self.folded.lock();
        let seq = folded.state.ui.seq + 1;
        let event = Event {
            seq,
            timestamp: self.launch.clock.now(),
            trace_id: self.launch.trace_id.clone(),
            session_id: self.session_id.clone(),
            run_id: attribution.run_id.clone(),
            agent_name: attribution.agent_name.clone(),
            command_seq: attribution.command_seq,
            kind,
        };
        folded.state.apply(&event);
        // A compaction is slow to fold, so the state after one is always saved.
        let is_compaction = matches!(event.kind, EventKind::Compacted(_));
        folded.since_saved += if is_compaction { SAVE_EVERY } else { 1 };
        let summary =
            if event.kind.is_streamed() { None } else { Some(Summary::of(&folded.state.ui)) };
        self.worker.push(event.clone(), summary);
        folded.unpublished.push(event);
        self.publish(&mut folded);
        seq
    }

    pub(crate) fn hold(self: &Arc<Self>) -> Hold {
        self.folded.lock().holds += 1;
        Hold(self.clone())
    }

    /// Makes everything recorded so far durable. The commit begins even if this is not awaited.
    pub(crate) fn commit(&self) -> impl Future<Output = Result<(), LogError>> + use<> {
        self.worker.run(Writer::commit)
    }

    /// Has the next commit save the state, if enough has happened to make a resume slow without.
    pub(crate) fn save_state_if_due(&self) {
        let mut folded = self.folded.lock();
        folded.state.timeline.leave_out_old_conversations();
        if folded.since_saved >= SAVE_EVERY && !folded.state.timeline.is_heavy() {
            folded.since_saved = 0;
            let mut state = folded.state.clone();
            state.timeline.leave_out_long_conversations();
            self.worker.tell(move |writer| writer.save_state(state));
        }
    }

    pub(crate) fn worker(&self) -> &LogWorker {
        &self.worker
    }

    /// Folds what other processes have added to the log.
    pub(crate) async fn catch_up(&self) -> Result<(), LogError> {
        let seq = self.read(|state| state.ui.seq);
        let events = self.worker.run(move |writer| writer.read_after(seq)).await?;
        if events.iter().any(|event| self.read(|state| !state.can_apply(event))) {
            self.recall_conversations().await?;
        }
        if !events.is_empty() {
            let mut folded = self.folded.lock();
            if folded.own_choices.is_none() {
                folded.own_choices = Some(Choices::of(&folded.state.ui));
            }
            for event in &events {
                folded.state.apply(event);
            }
            folded.unpublished.extend(events);
            self.publish(&mut folded);
        }
        Ok(())
    }

    /// Reads from the log the conversations that were left out, for an undo that needs one.
    pub(crate) async fn recall_conversations(&self) -> Result<(), LogError> {
        let seq = self.read(|state| state.ui.seq);
        let whole = self.worker.run(move |writer| writer.fold_from_start(seq)).await?;
        self.folded.lock().state.timeline.recall(&whole.timeline);
        Ok(())
    }

    /// Sends the frontend the state as it is.
    pub(crate) fn announce(&self) {
        self.publish(&mut self.folded.lock());
    }

    fn publish(&self, folded: &mut Folded) {
        if folded.holds == 0 {
            let events = std::mem::take(&mut folded.unpublished);
            let snapshot = Arc::new(folded.snapshot_for(&self.launch.trace_id));
            (self.launch.listener)(Update::Changed { events, snapshot });
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut folded = self.0.folded.lock();
        folded.holds -= 1;
        self.0.publish(&mut folded);
    }
}
