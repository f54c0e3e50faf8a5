//! The state as scripts and `tui snapshot --json` see it.

use std::sync::Arc;

use serde::Serialize;

use super::{ChatMessage, Run, RunState, Screen, UIStateModel, Widget};
use crate::{RunId, SessionId, words};

/// How many messages and runs an overview lists.
const LISTED: usize = 5;

/// The state in brief, under the names that scripts assert on.
#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    /// The session.
    pub session_id: SessionId,
    /// Its model.
    pub model: String,
    /// The screen that is shown.
    pub current_screen: Screen,
    /// The widget that has the focus.
    pub focused_widget: Widget,
    /// Whether a run is going or about to start.
    pub is_processing: bool,
    /// The turn that is going.
    pub current_run_id: Option<RunId>,
    /// How many characters that turn has said.
    pub streaming_content_length: usize,
    /// How many messages stand.
    pub message_count: u64,
    /// The last few of them, oldest first.
    pub last_messages: Vec<Arc<ChatMessage>>,
    /// How many runs wait.
    pub queued_count: usize,
    /// How many are going.
    pub running_count: usize,
    /// How many questions wait for an answer.
    pub pending_tool_calls: usize,
    /// The tokens of all requests.
    pub total_tokens: u64,
    /// `None` when some request has no known price.
    pub total_cost: Option<f64>,
    /// The newest first.
    pub recent_runs: Vec<RunOverview>,
}

/// A run in brief.
#[derive(Clone, Debug, Serialize)]
pub struct RunOverview {
    /// Its id.
    pub run_id: RunId,
    /// The name of its agent.
    pub agent: String,
    /// How far it has come.
    pub state: RunState,
    /// The start of its message.
    pub input: String,
}

impl From<&Run> for RunOverview {
    fn from(run: &Run) -> Self {
        let input = words::head(run.input.shown(), 50).to_owned();
        Self { run_id: run.id.clone(), agent: run.agent.clone(), state: run.state, input }
    }
}

impl UIStateModel {
    /// The last five messages, oldest first.
    pub fn recent_messages(&self) -> impl Iterator<Item = &Arc<ChatMessage>> {
        self.last_messages.range(self.last_messages.len().saturating_sub(LISTED)..)
    }

    /// The state in brief.
    pub fn report(&self) -> Overview {
        let current = self.current_run();
        let streamed = current.map(|run| run.output().to_string()).unwrap_or_default();
        Overview {
            session_id: self.session_id.clone(),
            model: self.model.clone(),
            current_screen: self.screen,
            focused_widget: self.focus,
            is_processing: self.is_processing(),
            current_run_id: current.map(|run| run.id.clone()),
            streaming_content_length: streamed.chars().count(),
            message_count: self.message_count,
            last_messages: self.recent_messages().cloned().collect(),
            queued_count: self.queue.len(),
            running_count: self.running.len(),
            pending_tool_calls: self.approvals.len(),
            total_tokens: self.spend.usage.total(),
            total_cost: self.spend.known_cost(),
            recent_runs: self.runs().take(LISTED).map(RunOverview::from).collect(),
        }
    }
}
