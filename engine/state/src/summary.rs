//! The few facts about a session that a listing needs.

use serde::{Deserialize, Serialize};

use crate::{SessionId, Timestamp, UIStateModel};

/// Derived from the state, and stored beside the events so that listing need not fold them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub session_id: SessionId,
    pub name: String,
    pub project: String,
    pub workspace: String,
    pub model: String,
    pub status: Activity,
    pub message_count: u64,
    pub event_count: u64,
    pub total_tokens: u64,
    pub cost: Option<f64>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub parent_id: Option<SessionId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Activity {
    #[default]
    Idle,
    Running,
    /// A turn is open, and no process is working on it.
    Interrupted,
}

impl Summary {
    pub fn of(ui: &UIStateModel) -> Self {
        Self {
            session_id: ui.session_id.clone(),
            name: ui.title.clone(),
            project: ui.project.clone(),
            model: ui.model.clone(),
            status: if ui.is_processing() { Activity::Running } else { Activity::Idle },
            message_count: ui.message_count,
            event_count: ui.seq,
            total_tokens: ui.spend.usage.total(),
            cost: ui.spend.known_cost(),
            created_at: ui.created_at,
            updated_at: ui.active_at,
            parent_id: ui.parent_id.clone(),
            workspace: ui.workspace.clone(),
        }
    }
}
