//! `praisonai background …`: the tasks of this project's sessions, seen from another terminal.

use std::process::ExitCode;

use praisonai_frontends::view::task_table;
use praisonai_runtime::{Clock, SystemClock};
use praisonai_state::ui::{RunState, Task};
use serde_json::json;

use crate::cli::console;
use praisonai::{Builder, LoadedConfig};

const SESSIONS: usize = 20;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the background tasks of this project's latest sessions
    List {
        /// Only those in this state
        #[arg(long, value_parser = ["pending", "running", "completed", "failed", "cancelled"])]
        status: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(
    Action::List { status, json }: Action,
    config: &LoadedConfig,
) -> anyhow::Result<ExitCode> {
    let (effects, now) = (Builder::new(config.clone()).effects()?, SystemClock.now());
    let (mut lines, mut rows) = (Vec::new(), Vec::new());
    for session in effects.store.list(Some(&effects.project()?), SESSIONS)?.sessions {
        let id = &session.session_id;
        let state = match effects.store.read(id).and_then(|log| log.state()) {
            Ok(state) => state,
            Err(error) => {
                console::note(&format!("Skipped session {id}. {error}"));
                continue;
            }
        };
        for mut task in state.ui.tasks().cloned() {
            // Its process has died, and has taken the task with it.
            if task.ended_at.is_none() && !effects.store.has_owner(id) {
                task.state = RunState::Failed;
            }
            let (name, found) = (&task.input.text, Task::of(&task, now));
            if status.as_ref().is_none_or(|wanted| *wanted == found.status.to_string()) {
                rows.push(
                    json!({"id": task.id, "name": name, "status": found.status, "session_id": id}),
                );
                lines.push(found);
            }
        }
    }
    if json { console::say_json(&rows) } else { console::say(&task_table(&lines)) }?;
    Ok(ExitCode::SUCCESS)
}
