//! Which stored sessions are this project's.

use praisonai_log::{Listing, LogError};
use praisonai_state::event::SessionStarted;
use praisonai_state::{ApprovalMode, SessionId};

use crate::effects::Effects;

/// So many of the latest sessions of other worktrees are opened, to see if they have come here since.
const CHECKED_FOR_A_MOVE: usize = 10;

impl Effects {
    /// The latest `limit` sessions of the project that is meant from this workspace.
    pub fn project_sessions(&self, limit: usize) -> Result<Listing, LogError> {
        self.store.list(Some(&self.listed_checkouts()?), limit)
    }

    /// The ids of all those sessions, the latest first.
    pub fn project_session_ids(&self) -> Result<Vec<SessionId>, LogError> {
        Ok(self.store.recent(&self.listed_checkouts()?)?.into_iter().map(|(id, _)| id).collect())
    }

    /// The working trees of this project. If it is no repository and has no sessions, the nearest
    /// folder above that has some stands in.
    fn listed_checkouts(&self) -> Result<Vec<String>, LogError> {
        let own = self.workspace.project.all_checkouts();
        let is_repository = self.workspace.project.root().join(".git").exists();
        if is_repository || self.store.lists_any(self.workspace.project.checkout()) {
            return Ok(own);
        }
        let nearest_first = [own.as_slice(), &self.workspace.outer_checkouts()].concat();
        let sessions = self.store.recent(&nearest_first)?;
        let has_sessions =
            |id: &&String| sessions.iter().any(|(_, checkout)| *checkout == Some(id));
        match nearest_first.iter().find(has_sessions) {
            Some(id) if !own.contains(id) => Ok(vec![id.clone()]),
            _ => Ok(own),
        }
    }

    /// The latest session of this working tree, or else of the project's other worktrees.
    pub(super) fn latest_session(&self) -> Result<Option<SessionId>, LogError> {
        let listed = self.listed_checkouts()?;
        let own = self.workspace.project.own_checkouts();
        let sessions = self.store.recent(&listed)?;
        for (position, (id, checkout)) in sessions.iter().enumerate() {
            if checkout.is_none_or(|checkout| own.contains(checkout))
                || (position < CHECKED_FOR_A_MOVE && self.last_worked_in(id, &own))
            {
                return Ok(Some(id.clone()));
            }
        }
        Ok(sessions.into_iter().next().map(|(id, _)| id))
    }

    fn last_worked_in(&self, id: &SessionId, checkouts: &[String]) -> bool {
        let Ok(summary) = self.store.read(id).and_then(|log| log.summary()) else { return false };
        summary.location.is_some_and(|location| checkouts.contains(&location.checkout))
    }

    pub(super) fn project_path(&self) -> String {
        self.workspace.project.root().display().to_string()
    }

    /// The first event of a session that begins in this workspace.
    pub(crate) fn session_started(&self, model: &str, mode: ApprovalMode) -> SessionStarted {
        SessionStarted {
            workspace: self.workspace.name(),
            project: self.project_path(),
            project_id: Some(self.workspace.project.id().to_owned()),
            location: Some(self.workspace.reference()),
            model: model.to_owned(),
            mode,
        }
    }

    /// Makes sure that what a session stores for this project can be found again, by a launch after
    /// a move and by a pruning.
    pub(crate) fn register_project(&self) {
        if !self.store.is_shared() {
            return;
        }
        self.workspace.project.save();
        if let Some(stores) = &self.checkpoint_stores {
            stores.note_folder();
        }
    }
}
