//! Background tasks.

use praisonai_state::ui::{Phase, Task, TaskStatus};
use praisonai_state::words::counted;

/// Tasks under their headings, as `/tasks` and `background list` show them.
pub fn task_table(tasks: &[Task]) -> String {
    if tasks.is_empty() {
        return "No background tasks".to_owned();
    }
    let rows: Vec<_> = tasks.iter().map(row).collect();
    format!("ID        Status     Progress     Duration  Name\n{}", rows.join("\n"))
}

pub(super) fn details(task: &Task, output: &str, error: Option<&str>) -> String {
    let text = format!("{}\n{}\n{}", row(task), output.trim_end(), error.unwrap_or_default());
    text.trim_end().to_owned()
}

pub(super) fn ended(task: &Task) -> String {
    let Task { id, name, .. } = task;
    if task.status == TaskStatus::Kept {
        return format!("Still running: {name}\n`praisonai background stop {id}` stops it.");
    }
    format!("Background task: {}", row(task))
}

fn row(task: &Task) -> String {
    let Task { id, name, status, seconds, .. } = task;
    let progress = match task.phase {
        Phase::Model => "thinking".to_owned(),
        Phase::Tools => "using tools".to_owned(),
        Phase::Waiting => "waiting".to_owned(),
        Phase::Other => counted(task.lines, "line"),
    };
    format!("{id}  {status:<9}  {progress:<11}  {seconds:>7}s  {name}")
}
