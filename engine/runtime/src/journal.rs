//! The one way in which state changes: an event is folded, sent to the log, and published.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use praisonai_log::{LogError, Writer};
use praisonai_state::event::{Level, Notice};
use praisonai_state::ui::Run;
use praisonai_state::words::REDACTED;
use praisonai_state::{Event, EventKind, RunId, SessionId, State, Summary, TraceId, Update};

use crate::Clock;
use crate::scribe::Scribe;

const SAVE_EVERY: u64 = 1000;

pub(crate) type Listener = Arc<dyn Fn(Update) + Send + Sync>;

/// What every journal of one launch shares.
#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) trace_id: TraceId,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) listener: Listener,
    pub(crate) secrets: Arc<[String]>,
}

/// The run that an event belongs to.
#[derive(Clone, Debug)]
pub(crate) struct Author {
    pub(crate) run: RunId,
    pub(crate) agent: String,
}

impl From<&Run> for Author {
    fn from(run: &Run) -> Self {
        Self { run: run.id.clone(), agent: run.agent.clone() }
    }
}

pub(crate) struct Journal {
    pub(crate) session_id: SessionId,
    launch: Launch,
    scribe: Scribe,
    folded: Mutex<Folded>,
}

struct Folded {
    state: State,
    unpublished: Vec<Event>,
    /// While above zero, an event that must not be shown before it is durable is on its way.
    holds: u32,
    /// How much work a reader has had added since the state was last saved, counted in events.
    since_saved: u64,
}

/// Keeps updates back for as long as it lives.
pub(crate) struct Hold<'a>(&'a Journal);

impl Journal {
    pub(crate) fn new(session_id: SessionId, launch: Launch, scribe: Scribe, state: State) -> Self {
        // When that was is not known, so it is taken to be the last multiple.
        let since_saved = state.ui.seq % SAVE_EVERY;
        Self {
            session_id,
            launch,
            scribe,
            folded: Mutex::new(Folded { state, unpublished: Vec::new(), holds: 0, since_saved }),
        }
    }

    pub(crate) fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.folded().state)
    }

    /// Shows the event at once. It reaches the disk with the next batch.
    pub(crate) fn record(&self, author: Option<&Author>, kind: EventKind) {
        let kind = self.redact(kind);
        let mut folded = self.folded();
        let event = Event {
            seq: folded.state.ui.seq + 1,
            timestamp: self.launch.clock.now(),
            trace_id: self.launch.trace_id.clone(),
            session_id: self.session_id.clone(),
            run_id: author.map(|author| author.run.clone()),
            agent_name: author.map(|author| author.agent.clone()),
            command_seq: None,
            kind,
        };
        folded.state.apply(&event);
        folded.since_saved +=
            if matches!(event.kind, EventKind::Compacted(_)) { SAVE_EVERY } else { 1 };
        let summary = (!event.kind.is_streamed()).then(|| Summary::of(&folded.state.ui));
        self.scribe.push(event.clone(), summary);
        folded.unpublished.push(event);
        self.publish(&mut folded);
    }

    /// A key can turn up in anything: a file that was read, a command's output, a paste.
    fn redact(&self, kind: EventKind) -> EventKind {
        let secrets = &self.launch.secrets;
        let json = (!secrets.is_empty()).then(|| serde_json::to_string(&kind).ok()).flatten();
        let Some(json) = json.filter(|json| secrets.iter().any(|secret| json.contains(secret)))
        else {
            return kind;
        };
        let redacted = secrets.iter().fold(json, |json, secret| json.replace(secret, REDACTED));
        serde_json::from_str(&redacted).unwrap_or(kind)
    }

    pub(crate) fn notify(&self, level: Level, text: impl Into<String>) {
        self.record(None, EventKind::NoticeShown(Notice::new(level, text)));
    }

    pub(crate) fn report(&self, level: Level, report: praisonai_state::report::Report) {
        self.record(None, EventKind::NoticeShown(Notice::report(level, report)));
    }

    pub(crate) fn complain(&self, message: impl ToString) {
        self.record(None, EventKind::ErrorOccurred { message: message.to_string() });
    }

    pub(crate) fn hold(&self) -> Hold<'_> {
        self.folded().holds += 1;
        Hold(self)
    }

    /// Makes everything recorded so far durable. The commit begins even if this is not awaited.
    pub(crate) fn commit(&self) -> impl Future<Output = Result<(), LogError>> + use<> {
        self.scribe.run(Writer::commit)
    }

    /// Has the next commit save the state, if enough has happened to make a resume slow without.
    pub(crate) fn save_state_if_due(&self) {
        let mut folded = self.folded();
        if folded.since_saved >= SAVE_EVERY && !folded.state.timeline.is_heavy() {
            folded.since_saved = 0;
            let state = folded.state.clone();
            self.scribe.tell(move |writer| writer.save_state(state));
        }
    }

    pub(crate) fn scribe(&self) -> &Scribe {
        &self.scribe
    }

    /// Folds what other processes have added to the log.
    pub(crate) async fn catch_up(&self) -> Result<(), LogError> {
        let seq = self.read(|state| state.ui.seq);
        let events = self.scribe.run(move |writer| writer.read_after(seq)).await?;
        if !events.is_empty() {
            let mut folded = self.folded();
            for event in &events {
                folded.state.apply(event);
            }
            folded.unpublished.extend(events);
            self.publish(&mut folded);
        }
        Ok(())
    }

    /// Sends the state as it is.
    pub(crate) fn announce(&self) {
        self.publish(&mut self.folded());
    }

    fn publish(&self, folded: &mut Folded) {
        if folded.holds == 0 {
            let events = std::mem::take(&mut folded.unpublished);
            (self.launch.listener)(Update::Changed {
                events,
                snapshot: Arc::new(folded.state.ui.clone()),
            });
        }
    }

    fn folded(&self) -> MutexGuard<'_, Folded> {
        self.folded.lock()
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        let mut folded = self.0.folded();
        folded.holds -= 1;
        self.0.publish(&mut folded);
    }
}
