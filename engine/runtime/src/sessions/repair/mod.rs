//! Saves what is sound in a damaged log as a new session.
//!
//! The log gives the sound events, with gaps between them. `rebuild` copies them in order and numbers
//! them anew. On the way, `runs` fills in the starts and ends that the gaps took, `alignment` keeps
//! the positions of compactions right, `calls` keeps the ids of calls apart, and `files` keeps undo
//! from acting on half of a record.

mod alignment;
mod calls;
mod files;
mod outlook;
mod rebuild;
mod report;
mod runs;

use praisonai_log::{LogError, Salvage};
use praisonai_state::event::{Level, Notice};
use praisonai_state::{ApprovalMode, EventKind, SessionId};

use self::rebuild::Rebuild;
pub use self::report::{Loss, Repaired};
use super::{SessionBuilder, SessionError};
use crate::effects::Effects;

impl Effects {
    /// Copies all that is sound in a damaged session into a new one, and leaves the original as it is.
    /// It gives `None` for a session that is not damaged. `model` is used if the session's is lost.
    pub fn repair(&self, id: &SessionId, model: &str) -> Result<Option<Repaired>, SessionError> {
        match self.store.verify(id) {
            Ok(()) => return Ok(None),
            Err(LogError::Damaged { .. }) => {}
            Err(error) => return Err(error.into()),
        }
        let salvage = self.store.salvage(id)?;
        let Some(first) = salvage.events.first() else {
            return Err(SessionError::NothingSound(id.clone()));
        };
        let mut session = SessionBuilder::new(self, self.unused_session_id());
        if first.seq != 1 {
            let mut start = session.event(None, self.lost_start(&salvage, model));
            start.timestamp = salvage.summary.as_ref().map_or(first.timestamp, |s| s.created_at);
            session.copy(start);
        }
        let title = salvage.summary.as_ref().map(|summary| summary.name.clone());
        let (mut session, repaired) = Rebuild::run(session, self.ids.as_ref(), id, salvage);

        if let Some(title) = title
            && !title.is_empty()
            && title != session.state.ui.title
            && repaired.lost_anything()
        {
            session.add(None, EventKind::SessionRenamed { title });
        }
        session.add(None, EventKind::SessionForked { parent: id.clone() });
        if repaired.lost_anything() {
            let text = format!("This session was saved from the damaged log of {id}.\n{repaired}");
            session.add(None, EventKind::NoticeShown(Notice::new(Level::Warning, text)));
        }
        session.save(&self.store)?;
        Ok(Some(repaired))
    }

    /// Stands for a first event that is lost. Without a summary, the session is taken to be from here.
    fn lost_start(&self, salvage: &Salvage, model: &str) -> EventKind {
        let mut started = self.session_started(model, ApprovalMode::default());
        if let Some(summary) = salvage.summary.clone() {
            started.workspace = summary.workspace;
            started.project = summary.project;
            started.project_id = summary.project_id;
            started.location = summary.location;
            started.model = summary.model;
        }
        EventKind::SessionStarted(started)
    }
}
