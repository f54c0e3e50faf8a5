//! Background tasks, as they are told to the user and to the model.

use super::{Phase, Run, RunState, UIStateModel};
use crate::event::RunKind;
use crate::{Timestamp, words};

/// Lines of [`Run::task_line`] under their headings.
pub fn task_table(lines: &[String]) -> String {
    match lines {
        [] => "No background tasks".to_owned(),
        _ => format!("ID        Status     Progress     Duration  Name\n{}", lines.join("\n")),
    }
}

impl UIStateModel {
    /// The last few that have ended, and then those that run.
    pub fn tasks(&self) -> impl Iterator<Item = &Run> {
        self.ended_tasks
            .iter()
            .map(AsRef::as_ref)
            .chain(self.running.iter().filter(|run| run.kind == RunKind::Task))
    }

    pub fn task(&self, prefix: &str) -> Result<&Run, String> {
        match self
            .tasks()
            .filter(|task| task.id.as_str().starts_with(prefix))
            .collect::<Vec<_>>()
            .as_slice()
        {
            [only] => Ok(only),
            several => {
                several.iter().find(|task| task.id.as_str() == prefix).copied().ok_or_else(|| {
                    format!("`{prefix}` matches {}.", words::counted(several.len(), "task"))
                })
            }
        }
    }
}

impl Run {
    pub fn task_status(&self) -> &'static str {
        match self.state {
            RunState::Queued | RunState::Paused => "pending",
            RunState::Running => "running",
            RunState::Succeeded => "completed",
            RunState::Failed => "failed",
            RunState::Cancelled => "cancelled",
        }
    }

    /// What a sub-agent is doing, or how much a task has printed.
    fn task_progress(&self) -> String {
        let lines = || words::counted(self.output().to_string().lines().count(), "line");
        match self.timing.phase {
            _ if self.ended_at.is_some() => lines(),
            Phase::Model => "thinking".to_owned(),
            Phase::Tools => "using tools".to_owned(),
            Phase::Waiting => "waiting".to_owned(),
            Phase::Other => lines(),
        }
    }

    pub fn task_line(&self, now: Timestamp) -> String {
        let seconds = self.ended_at.unwrap_or(now).since(self.created_at).as_secs();
        let name = words::excerpt(&self.input.text, 60);
        let (id, status, progress) = (&self.id, self.task_status(), self.task_progress());
        format!("{id}  {status:<9}  {progress:<11}  {seconds:>7}s  {name}")
    }

    pub fn task_report(&self, now: Timestamp) -> String {
        format!(
            "{}\n{}\n{}",
            self.task_line(now),
            self.output().to_string().trim_end(),
            self.error.as_deref().unwrap_or_default()
        )
        .trim_end()
        .to_owned()
    }
}
