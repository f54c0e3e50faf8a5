//! What can be done to stored sessions, alike from a slash command and from the command line.

mod export;
mod import;

use praisonai_log::{Log, LogError, Store};
use praisonai_state::event::RunKind;
use praisonai_state::{Event, EventKind, RunId, SessionId, State, Timestamp, words};
use praisonai_workspace::checkpoints::Checkpoints;

pub use self::export::{Export, Format};
use crate::Effects;

/// How much of a session a fork takes.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    Whole,
    /// All but the last few turns.
    TurnsBack(u64),
    /// Through the turn that holds this message, counted from 0.
    ThroughMessage(u64),
}

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(transparent)]
    Log(#[from] LogError),
    #[error("{0}")]
    Refused(String),
}

impl From<SessionError> for String {
    fn from(error: SessionError) -> Self {
        error.to_string()
    }
}

/// A session that is made at one stroke, and not by a running engine.
struct Draft {
    events: Vec<Event>,
    state: State,
    template: Event,
}

impl Draft {
    fn new(effects: &Effects, id: SessionId) -> Self {
        let (timestamp, trace_id) = (effects.clock.now(), effects.ids.trace());
        let template = Event {
            seq: 0,
            timestamp,
            trace_id,
            session_id: id,
            run_id: None,
            agent_name: None,
            kind: EventKind::RunStarted {},
        };
        Self { events: Vec::new(), state: State::default(), template }
    }

    fn push(&mut self, event: Event) {
        let event = Event {
            seq: self.state.ui.seq + 1,
            session_id: self.template.session_id.clone(),
            ..event
        };
        self.state.apply(&event);
        self.events.push(event);
    }

    fn add(&mut self, run: Option<&RunId>, kind: EventKind) {
        self.push(Event {
            run_id: run.cloned(),
            agent_name: run.map(|_| "Assistant".to_owned()),
            kind,
            ..self.template.clone()
        });
    }

    fn save(self, store: &Store) -> Result<SessionId, SessionError> {
        store.insert(&self.events, &self.state)?;
        Ok(self.template.session_id)
    }
}

impl Effects {
    pub(crate) fn unused_session_id(&self) -> SessionId {
        std::iter::repeat_with(|| self.ids.session())
            .find(|id| !self.store.contains(id))
            .unwrap_or_default()
    }

    /// Copies a session's events into a new one, which therefore outlives it.
    pub fn fork(
        &self,
        parent: &SessionId,
        extent: Extent,
        title: Option<String>,
    ) -> Result<SessionId, SessionError> {
        let log = self.store.read(parent)?;
        let end = last_to_copy(&log, extent, self.store.has_owner(parent))?;
        let mut draft = Draft::new(self, self.unused_session_id());
        for event in log.events(0).take(end as usize) {
            draft.push(event?);
        }
        for waiting in draft.state.ui.queue.clone() {
            draft.add(Some(&waiting.id), EventKind::RunCancelled {});
        }
        draft.add(None, EventKind::SessionForked { parent: parent.clone() });
        title.into_iter().for_each(|title| draft.add(None, EventKind::SessionRenamed { title }));
        draft.save(&self.store)
    }

    /// Deletes a session of this project, with the checkpoints that only it needs.
    pub(crate) fn delete(&self, id: &SessionId) -> Result<(), String> {
        self.store.delete(id).map_err(|error| error.to_string())?;
        let pruned = self.workspace.checkpoints.as_ref().map(|checkpoints| {
            prune_checkpoints(&self.store, &self.workspace.project(), checkpoints)
        });
        pruned
            .transpose()
            .map(drop)
            .map_err(|error| format!("The checkpoints cannot be pruned: {error}"))
    }

    pub fn rename(&self, id: &SessionId, title: &str) -> Result<(), SessionError> {
        if title.trim().is_empty() {
            return Err(SessionError::Refused("The title is empty.".to_owned()));
        }
        let renamed = Event {
            kind: EventKind::SessionRenamed { title: title.to_owned() },
            ..Draft::new(self, id.clone()).template
        };
        Ok(self.store.amend(renamed)?)
    }
}

fn last_to_copy(log: &Log, extent: Extent, is_live: bool) -> Result<u64, SessionError> {
    // For each turn that stands, the last event before it and the number of messages before it.
    let (mut state, mut starts, mut last_idle) = (State::default(), Vec::new(), 0);
    for event in log.events(0) {
        let event = event?;
        let (turns, messages) = (state.ui.turn_count, state.ui.message_count);
        state.apply(&event);
        if matches!(event.kind, EventKind::RunStarted {}) && state.ui.turn_count > turns {
            starts.truncate(turns as usize);
            starts.push((event.seq - 1, messages));
        }
        if state.ui.running.iter().all(|run| matches!(run.kind, RunKind::Side | RunKind::Task)) {
            last_idle = event.seq;
        }
    }
    starts.truncate(state.ui.turn_count as usize);
    let whole = if is_live { last_idle } else { state.ui.seq };
    let refuse = |message| Err(SessionError::Refused(message));
    match extent {
        Extent::Whole => Ok(whole),
        Extent::TurnsBack(back) if (1..=starts.len() as u64).contains(&back) => {
            Ok(starts[starts.len() - back as usize].0)
        }
        Extent::TurnsBack(_) => {
            refuse(format!("Can only branch 1..{} turn(s) back.", starts.len()))
        }
        Extent::ThroughMessage(index) if index >= state.ui.message_count => refuse(format!(
            "There is no message {index}: the session has {}, counted from 0.",
            state.ui.message_count
        )),
        Extent::ThroughMessage(index) => {
            Ok(starts.iter().find(|(_, before)| *before > index).map_or(whole, |(seq, _)| *seq))
        }
    }
}

/// The first message of a session that holds `text` in any letter case, with the words around it.
pub fn search(log: &Log, text: &str) -> Result<Option<String>, LogError> {
    let wanted = text.to_lowercase();
    for event in log.events(0) {
        let said = match event?.kind {
            EventKind::MessageSubmitted(input) => input.text,
            EventKind::ReplyReceived(reply) => reply.text(),
            EventKind::SessionRenamed { title } => title,
            _ => continue,
        };
        if let Some((before, _)) = said.to_lowercase().split_once(&wanted) {
            let around: String =
                said.chars().skip(before.chars().count().saturating_sub(20)).take(200).collect();
            return Ok(Some(words::excerpt(&around, 70)));
        }
    }
    Ok(None)
}

/// Drops from a project's checkpoint store what none of its sessions needs.
pub fn prune_checkpoints(
    store: &Store,
    project: &str,
    checkpoints: &Checkpoints,
) -> std::io::Result<()> {
    checkpoints.prune(|| {
        // A session that cannot be read now may be mended later, so nothing is dropped then.
        let listing = store
            .list(Some(project), usize::MAX)
            .ok()
            .filter(|listing| listing.unreadable.is_empty())?;
        listing
            .sessions
            .iter()
            .map(|session| {
                Some(store.read(&session.session_id).ok()?.state().ok()?.timeline.needs())
            })
            .collect()
    })
}

fn iso(time: Timestamp) -> String {
    let time = chrono::DateTime::from_timestamp_millis(time.0.cast_signed()).unwrap_or_default();
    time.to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}
