//! `/clear`, `/sessions` and `/continue`.

use praisonai_state::EventKind;
use praisonai_state::words::{ago, counted};

use super::Then;
use crate::Resume;
use crate::supervisor::Supervisor;

const LISTED: usize = 10;

pub(super) fn clear(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    supervisor.journal.record(None, EventKind::ConversationCleared {});
    Ok(Then::Done)
}

pub(super) fn resume(_: &mut Supervisor, id: &str) -> Result<Then, String> {
    Ok(Then::Switch(if id.is_empty() { Resume::Latest } else { Resume::Id(id.to_owned()) }))
}

pub(super) fn list(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    let (effects, current) = (supervisor.effects.clone(), supervisor.journal.session_id.clone());
    Ok(Then::Compute(Box::new(move || {
        let listing = effects.store.list(Some(&effects.workspace.project()), LISTED);
        let listing = listing.map_err(|error| error.to_string())?;
        let rows = listing.sessions.iter().map(|session| {
            let mark = if session.session_id == current { '*' } else { ' ' };
            let messages = counted(session.message_count as usize, "message");
            let when = ago(effects.clock.now().since(session.updated_at));
            format!("{mark} {}  {when:<10}  {messages:<12}  {}", session.session_id, session.name)
        });
        let mut lines: Vec<_> = rows.collect();
        lines.push(
            if lines.is_empty() {
                "No saved sessions found."
            } else {
                "Use /continue ID to resume one."
            }
            .into(),
        );
        lines.extend(listing.unreadable.iter().map(ToString::to_string));
        Ok(lines.join("\n"))
    })))
}
