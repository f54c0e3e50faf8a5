//! Records events under the name of the run and the slash command that they belong to.

use std::sync::Arc;

use praisonai_state::event::{Level, Notice, RunKind};
use praisonai_state::report::Report;
use praisonai_state::ui::Run;
use praisonai_state::{EventKind, RunId};

use super::Journal;

/// What an event belongs to.
#[derive(Clone, Default)]
pub(super) struct Attribution {
    pub(super) run_id: Option<RunId>,
    pub(super) agent_name: Option<String>,
    pub(super) command_seq: Option<u64>,
}

/// The only way to add an event to a journal.
#[derive(Clone)]
pub(crate) struct Recorder {
    pub(crate) journal: Arc<Journal>,
    attribution: Attribution,
    /// The slash command as it was typed.
    command_line: Option<Arc<str>>,
}

impl Recorder {
    /// For events about the session as a whole.
    pub(crate) fn new(journal: &Arc<Journal>) -> Self {
        Self { journal: journal.clone(), attribution: Attribution::default(), command_line: None }
    }

    /// Records that a slash command was typed, and gives the recorder for all that follows from it.
    pub(crate) fn begin_command(&self, line: &str) -> Self {
        let typed = EventKind::CommandExecuted { input: line.to_owned() };
        let command_seq = Some(self.journal.record(&self.attribution, typed));
        let attribution = Attribution { command_seq, ..Attribution::default() };
        Self { journal: self.journal.clone(), attribution, command_line: Some(line.into()) }
    }

    /// The line that [`begin_command`](Self::begin_command) made this recorder for.
    pub(crate) fn command_line(&self) -> Option<&str> {
        self.command_line.as_deref()
    }

    /// For a run that is about to be queued, on behalf of this recorder's command if it has one.
    pub(crate) fn for_new_run(&self, run: &RunId, agent: &str) -> Self {
        self.with(Attribution {
            run_id: Some(run.clone()),
            agent_name: Some(agent.to_owned()),
            command_seq: self.attribution.command_seq,
        })
    }

    /// For a run that exists. Once a turn is queued it stands by itself, whichever command sent it.
    pub(crate) fn for_run(&self, run: &Run) -> Self {
        self.with(Attribution {
            run_id: Some(run.id.clone()),
            agent_name: Some(run.agent.clone()),
            command_seq: if run.kind == RunKind::Turn { None } else { run.command_seq },
        })
    }

    /// For the same command, and no run.
    pub(crate) fn without_run(&self) -> Self {
        let command_seq = self.attribution.command_seq;
        self.with(Attribution { command_seq, ..Attribution::default() })
    }

    fn with(&self, attribution: Attribution) -> Self {
        Self { journal: self.journal.clone(), attribution, command_line: None }
    }

    pub(crate) fn record(&self, kind: EventKind) {
        self.journal.record(&self.attribution, kind);
    }

    /// Tells the user something in a sentence.
    pub(crate) fn notify(&self, level: Level, text: impl Into<String>) {
        self.record(EventKind::NoticeShown(Notice::new(level, text)));
    }

    /// Gives the user facts, which the frontend puts into words.
    pub(crate) fn report(&self, level: Level, report: Report) {
        self.record(EventKind::NoticeShown(Notice::report(level, report)));
    }

    pub(crate) fn error(&self, error: &impl std::error::Error) {
        self.record(EventKind::ErrorOccurred { message: error.to_string() });
    }
}
