//! What a simulation reports, while it runs and at its end.

use std::sync::Arc;

use praisonai_config::Agent;
use praisonai_log::{LogError, Store};
use praisonai_state::{Event, UIStateModel};

use crate::mutate::Met;
use crate::snapshot::SnapshotUpdate;

/// What a simulation has to show while it runs.
pub enum Observation<'a> {
    /// The engine has shown this event.
    Event(&'a Event),
    /// A `snapshot` step asks for this state to be printed.
    Snapshot(&'a UIStateModel),
}

/// How a script went.
pub struct Outcome {
    /// How many assertions held.
    pub passed: usize,
    /// The assertions that did not hold, each with its place in the script.
    pub failures: Vec<String>,
    /// What kept the script from running as written.
    pub errors: Vec<String>,
    /// What a launch would have warned of, such as a setting that needs trust.
    pub warnings: Vec<String>,
    /// The state after the last step.
    pub state: Arc<UIStateModel>,
    /// The sessions that it made.
    pub store: Store,
    /// The snapshots that it has written or removed.
    pub updated: Vec<SnapshotUpdate>,
    /// The events of its sessions that were never saved, since no message was sent in them.
    pub(crate) unsaved: Vec<Event>,
    pub(crate) met: Met,
    /// The kind of fault that ended the script early, such as the name of an invariant.
    pub(crate) halted_by: Option<&'static str>,
}

impl Outcome {
    pub(crate) fn new(agent: &Agent) -> Self {
        Self {
            passed: 0,
            failures: Vec::new(),
            errors: Vec::new(),
            state: Arc::default(),
            store: agent.effects.store.clone(),
            warnings: agent.warnings.clone(),
            updated: Vec::new(),
            unsaved: Vec::new(),
            met: Met::default(),
            halted_by: None,
        }
    }

    /// The events of each of its sessions.
    pub fn sessions(&self) -> Result<Vec<Vec<Event>>, LogError> {
        let mut sessions = Vec::new();
        for id in self.store.ids()? {
            sessions.push(self.store.read(&id)?.events(0).collect::<Result<_, _>>()?);
        }
        sessions.extend(
            self.unsaved.chunk_by(|one, next| one.session_id == next.session_id).map(<[_]>::to_vec),
        );
        Ok(sessions)
    }

    /// Whether the script ran to its end, and every assertion held.
    pub fn is_success(&self) -> bool {
        self.failures.is_empty() && self.errors.is_empty()
    }
}
