//! The few facts about a session that a listing needs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::WorkspaceRef;
use crate::{SessionId, Timestamp, UIStateModel};

/// Derived from the state, and stored beside the events so that listing need not fold them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    /// The session.
    pub session_id: SessionId,
    /// Its title.
    pub name: String,
    /// The project that it began in.
    pub project: String,
    /// The folder that it last worked in.
    pub workspace: String,
    /// The id of the working tree that it began in, unless it began in format 1.
    pub checkout: Option<String>,
    /// The id of the project that `workspace` is in. Format 1 has none.
    pub project_id: Option<String>,
    /// Identifies `workspace` wherever it is moved. Format 1 has none.
    pub location: Option<WorkspaceRef>,
    /// The git branch of its latest turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Its latest model.
    pub model: String,
    /// Whether it is at work.
    pub status: Activity,
    /// How many messages stand.
    pub message_count: u64,
    /// How many events its log has.
    pub event_count: u64,
    /// The tokens of all its requests.
    pub total_tokens: u64,
    /// In US dollars, unless some request has no price.
    pub cost: Option<f64>,
    /// When it began.
    pub created_at: Timestamp,
    /// When a turn last began or ended.
    pub updated_at: Timestamp,
    /// The session that it was forked from.
    pub parent_id: Option<SessionId>,
}

/// Whether a session is at work.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Activity {
    /// No turn is open.
    #[default]
    Idle,
    /// A process is working on a turn.
    Running,
    /// A turn is open, and no process is working on it.
    Interrupted,
}

impl Summary {
    /// The summary of a state.
    pub fn of(ui: &UIStateModel) -> Self {
        Self {
            session_id: ui.session_id.clone(),
            name: ui.title.clone(),
            project: ui.project.clone(),
            branch: ui.branch.clone(),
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
            checkout: ui.checkout.clone(),
            project_id: ui.project_id.clone(),
            location: ui.location.clone(),
        }
    }
}
