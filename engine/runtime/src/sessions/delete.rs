//! Deletes sessions, and the checkpoints that no session needs.

use std::io;
use std::path::{Path, PathBuf};

use praisonai_checkpoints::{Checkpoints, Keep, Pruned};
use praisonai_log::LogError;
use praisonai_state::{SessionId, UIStateModel};
use praisonai_workspace::path_id;

use super::needs::{Needs, SessionNeeds};
use super::{CheckpointStores, SessionError};
use crate::effects::Effects;

/// Why checkpoints that may not be needed are still there.
#[derive(Debug, thiserror::Error)]
pub enum Spared {
    /// A session cannot be read, though it may be sound. It may need anything.
    #[error("No checkpoints were dropped, since a session that cannot be read may need them.")]
    Unreadable(#[source] LogError),
    /// A launch is at work in the project of this store.
    #[error("The checkpoints in {} are in use. Run `praisonai session prune` later.", .0.display())]
    InUse(PathBuf),
}

/// What became of the checkpoints when sessions were deleted or pruned.
#[derive(Debug, Default)]
pub struct Pruning {
    /// By how many bytes the stores have shrunk.
    pub freed_bytes: u64,
    /// Why they have not shrunk further.
    pub spared: Vec<Spared>,
}

impl Effects {
    /// Deletes a session, and prunes the stores of the projects that it has worked in.
    pub fn delete(&self, id: &SessionId) -> Result<Pruning, SessionError> {
        // A damaged session can be deleted too, and may have worked anywhere.
        let needs = SessionNeeds::read(&self.store, id).ok();
        self.store.delete(id)?;
        self.prune_stores(|project_id| {
            needs.as_ref().is_none_or(|needs| needs.projects.contains(project_id))
        })
    }

    /// Deletes these sessions, and prunes the store of every project.
    pub fn prune(&self, ids: &[SessionId]) -> Result<Pruning, SessionError> {
        for id in ids {
            self.store.delete(id)?;
        }
        self.prune_stores(|_| true)
    }

    fn prune_stores(&self, is_meant: impl Fn(&str) -> bool) -> Result<Pruning, SessionError> {
        let Some(stores) = &self.checkpoint_stores else {
            self.prune_own_store(Keep::AllThatIsNeeded).map_err(SessionError::Prune)?;
            return Ok(Pruning::default());
        };
        let mut needs = match self.current_needs() {
            Ok(needs) => needs,
            Err(error) => {
                return Ok(Pruning { freed_bytes: 0, spared: vec![Spared::Unreadable(error)] });
            }
        };
        let mut spared = Vec::new();
        let mut freed_bytes = 0;
        // One store that fails does not keep the others from being pruned.
        let mut outcome = stores.remove_map_caches(|id| !is_meant(id) || needs.has_session_in(id));
        for (project_id, folder) in stores.all() {
            if !is_meant(&project_id) {
                continue;
            }
            let store = Checkpoints::new(folder.clone(), true);
            let size_before = store.size();
            let pruned = store.prune(Keep::AllThatIsNeeded, || {
                needs.refresh().map_err(|error| spared.push(Spared::Unreadable(error))).ok()?;
                Some(needs.of_projects(&[project_id]))
            });
            match pruned {
                Ok(Pruned::Done) => freed_bytes += size_before.saturating_sub(store.size()),
                Ok(Pruned::InUse) => spared.push(Spared::InUse(folder)),
                Ok(Pruned::NeedsUnknown) => break,
                Err(error) => outcome = Err(error),
            }
        }
        outcome.map_err(SessionError::Prune)?;
        Ok(Pruning { freed_bytes, spared })
    }

    /// Reads the logs before any store is locked, since the first time that takes a while.
    fn current_needs(&self) -> Result<Needs<'_>, LogError> {
        let file = self.checkpoint_stores.as_ref().map(CheckpointStores::needs_file);
        let mut needs = Needs::load(&self.store, file);
        let refreshed = needs.refresh();
        needs.save();
        refreshed?;
        Ok(needs)
    }

    /// Prunes this project's store if it is close to its budget, or opens slowly.
    pub(crate) fn prune_if_due(&self) {
        if self.workspace.checkpoints.as_ref().is_some_and(Checkpoints::needs_pruning)
            && let Err(error) = self.prune_own_store(Keep::WithinBudget)
        {
            tracing::debug!(%error, "the checkpoints were not pruned");
        }
    }

    fn prune_own_store(&self, keep: Keep) -> io::Result<()> {
        let Some(checkpoints) = &self.workspace.checkpoints else { return Ok(()) };
        // Sessions in memory say nothing of what others need from a store on disk.
        if !self.store.is_shared() {
            return Ok(());
        }
        let projects = self.related_projects();
        let mut needs = self.current_needs().map_err(io::Error::other)?;
        let pruned = checkpoints.prune(keep, || {
            needs.refresh().inspect_err(|error| tracing::debug!("{error}")).ok()?;
            Some(needs.of_projects(&projects))
        })?;
        tracing::debug!(?pruned, "the project's checkpoints were due for pruning");
        Ok(())
    }

    /// The ids under which checkpoints of this workspace may have been stored.
    fn related_projects(&self) -> Vec<String> {
        [self.workspace.project.all_checkouts(), self.workspace.outer_checkouts()].concat()
    }

    /// Gives this project's store the checkpoints that a resumed session took under an earlier id,
    /// as it did before `git init` ran above its workspace.
    pub(crate) fn gather_checkpoints(&self, session: &UIStateModel) {
        let Some(stores) = &self.checkpoint_stores else { return };
        let Some(own) = &self.workspace.checkpoints else { return };
        let first =
            session.checkout.clone().unwrap_or_else(|| path_id(Path::new(&session.project)));
        let last =
            session.project_id.clone().unwrap_or_else(|| path_id(Path::new(&session.workspace)));
        for id in [first, last] {
            if id != self.workspace.project.id()
                && self.related_projects().contains(&id)
                && let Err(error) = own.share_from(&stores.of(&id))
            {
                tracing::debug!(id, %error, "a session's earlier checkpoints are out of reach");
            }
        }
    }
}
