//! Deletes sessions, and the checkpoints that only they need.

use std::io;

use praisonai_checkpoints::{Checkpoints, SessionObjects};
use praisonai_log::{LogError, Store};
use praisonai_state::SessionId;

use super::SessionError;
use crate::effects::Effects;

impl Effects {
    /// Deletes a session of this project.
    pub(crate) fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        let project = self.workspace.project();
        let own = self.workspace.checkpoints.as_ref().map(|store| (project.as_str(), store));
        self.delete_sessions(std::slice::from_ref(id), own.as_slice())
    }

    /// Deletes sessions of any project. `checkpoints` holds projects with their stores, from which
    /// whatever no session needs any more is then dropped.
    pub fn delete_sessions(
        &self,
        ids: &[SessionId],
        checkpoints: &[(&str, &Checkpoints)],
    ) -> Result<(), SessionError> {
        for id in ids {
            self.store.delete(id)?;
        }
        for (project, store) in checkpoints {
            prune_checkpoints(&self.store, project, store).map_err(SessionError::Prune)?;
        }
        Ok(())
    }
}

/// Drops from a project's checkpoint store what none of its sessions needs.
pub(crate) fn prune_checkpoints(
    store: &Store,
    project: &str,
    checkpoints: &Checkpoints,
) -> io::Result<()> {
    // A session that cannot be read now may be repaired later, so nothing is dropped then.
    checkpoints.prune(|| {
        let needed = needed_objects(store, project);
        needed.inspect_err(|error| tracing::debug!("no checkpoints are pruned: {error}")).ok()
    })
}

fn needed_objects(store: &Store, project: &str) -> Result<Vec<SessionObjects>, LogError> {
    let mut listing = store.list(Some(project), usize::MAX)?;
    if let Some(error) = listing.unreadable.pop() {
        return Err(error);
    }
    let mut needed = Vec::new();
    for session in listing.sessions {
        let (trees, contents) = store.read(&session.session_id)?.state()?.timeline.needs();
        needed.push(SessionObjects { trees, contents });
    }
    Ok(needed)
}
