//! What can be done to stored sessions, alike from a slash command and from the command line.

mod draft;
mod export;
mod fork;
mod import;

use praisonai_checkpoints::Checkpoints;
use praisonai_log::{Log, LogError, Store};
use praisonai_state::{Event, EventKind, SessionId, Timestamp, words};

use self::draft::Draft;
pub use self::export::{Export, Format};
pub use self::fork::Extent;
use crate::Effects;

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(transparent)]
    Log(#[from] LogError),
    #[error("{0}")]
    Refused(String),
    #[error("The checkpoints cannot be pruned: {0}")]
    Prune(#[source] std::io::Error),
}

impl From<SessionError> for String {
    fn from(error: SessionError) -> Self {
        error.to_string()
    }
}

impl Effects {
    pub(crate) fn unused_session_id(&self) -> SessionId {
        std::iter::repeat_with(|| self.ids.session())
            .find(|id| !self.store.contains(id))
            .unwrap_or_default()
    }

    /// Deletes a session of this project, with the checkpoints that only it needs.
    pub(crate) fn delete(&self, id: &SessionId) -> Result<(), String> {
        let project = self.workspace.project();
        let own = self.workspace.checkpoints.as_ref().map(|store| (project.as_str(), store));
        Ok(self.delete_sessions(std::slice::from_ref(id), own.as_slice())?)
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
pub(crate) fn prune_checkpoints(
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
                let (trees, contents) =
                    store.read(&session.session_id).ok()?.state().ok()?.timeline.needs();
                Some(praisonai_checkpoints::SessionObjects { trees, contents })
            })
            .collect()
    })
}

fn iso(time: Timestamp) -> String {
    let time = chrono::DateTime::from_timestamp_millis(time.0.cast_signed()).unwrap_or_default();
    time.to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}
