//! `praisonai background …`: the tasks of this project's sessions, seen from another terminal.

use std::process::ExitCode;

use praisonai::state::ui::{RunState, Task};
use praisonai::{Builder, LoadedConfig};
use praisonai_frontends::view::task_table;
use serde_json::json;

use super::console;

/// How many of the latest sessions are looked through.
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

pub fn run(action: Action, config: &LoadedConfig) -> anyhow::Result<ExitCode> {
    let Action::List { status: wanted, json } = action;
    let effects = Builder::new(config.clone()).effects()?;
    let now = effects.clock.now();
    let mut tasks = Vec::new();
    let mut entries = Vec::new();
    let listing = effects.project_sessions(SESSIONS)?;
    for error in &listing.unreadable {
        console::warn(error);
    }
    for session in listing.sessions {
        let id = &session.session_id;
        let state = match effects.store.read(id).and_then(|log| log.state()) {
            Ok(state) => state,
            Err(error) => {
                console::warn(error);
                continue;
            }
        };
        for mut run in state.ui.tasks().cloned() {
            // Its process has died, and has taken the task with it.
            if run.ended_at.is_none() && !effects.store.has_owner(id) {
                run.state = RunState::Failed;
            }
            let task = Task::of(&run, now);
            let status = task.status.to_string();
            if wanted.as_ref().is_none_or(|wanted| *wanted == status) {
                let name = &run.input.text;
                entries
                    .push(json!({"id": run.id, "name": name, "status": status, "session_id": id}));
                tasks.push(task);
            }
        }
    }
    if json {
        console::say_json(&entries)?;
    } else {
        console::say(&task_table(&tasks))?;
    }
    Ok(ExitCode::SUCCESS)
}
