//! The state as scripts and `tui snapshot --json` see it.

use std::sync::Arc;

use serde::Serialize;

use super::{ChatMessage, Run, RunState, Screen, UIStateModel, Widget};
use crate::{RunId, SessionId, words};

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub session_id: SessionId,
    pub model: String,
    pub current_screen: Screen,
    pub focused_widget: Widget,
    pub is_processing: bool,
    pub current_run_id: Option<RunId>,
    pub streaming_content_length: usize,
    pub message_count: u64,
    pub last_messages: Vec<Arc<ChatMessage>>,
    pub queued_count: usize,
    pub running_count: usize,
    pub pending_tool_calls: usize,
    pub total_tokens: u64,
    /// `None` when some request has no known price.
    pub total_cost: Option<f64>,
    /// The newest first.
    pub recent_runs: Vec<RunReport>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunReport {
    pub run_id: RunId,
    pub agent: String,
    pub state: RunState,
    pub input: String,
}

impl From<&Run> for RunReport {
    fn from(run: &Run) -> Self {
        let input = words::head(run.input.shown(), 50).to_owned();
        Self { run_id: run.id.clone(), agent: run.agent.clone(), state: run.state, input }
    }
}

impl UIStateModel {
    /// The last five, oldest first.
    pub fn recent_messages(&self) -> impl Iterator<Item = &Arc<ChatMessage>> {
        self.last_messages.range(self.last_messages.len().saturating_sub(5)..)
    }

    pub fn report(&self) -> Report {
        let current = self.current_run();
        Report {
            session_id: self.session_id.clone(),
            model: self.model.clone(),
            current_screen: self.screen,
            focused_widget: self.focus,
            is_processing: self.is_processing(),
            current_run_id: current.map(|run| run.id.clone()),
            streaming_content_length: current
                .map_or(0, |run| run.output().since(0).chars().count()),
            message_count: self.message_count,
            last_messages: self.recent_messages().cloned().collect(),
            queued_count: self.queue.len(),
            running_count: self.running.len(),
            pending_tool_calls: self.approvals.len(),
            total_tokens: self.spend.usage.total(),
            total_cost: self.spend.known_cost(),
            recent_runs: self.runs().take(5).map(RunReport::from).collect(),
        }
    }
}
