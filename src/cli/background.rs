//! `praisonai background …`: the tasks of this project's sessions, and the commands that were kept
//! running.

use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, bail};
use praisonai::state::RunId;
use praisonai::state::ui::{Phase, RunState, Task, TaskStatus};
use praisonai::state::words::excerpt;
use praisonai::{Builder, Effects, LoadedConfig};
use praisonai_frontends::view::{printable, task_table};
use praisonai_workspace::files;
use praisonai_workspace::shell::kept::{KeptCommand, KeptCommands};
use serde_json::json;

use super::console;

/// How many of the latest sessions are looked through.
const SESSIONS: usize = 20;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// List the tasks of this project's latest sessions, and every command that was kept running
    List {
        /// Only those in this state
        #[arg(long, value_parser = ["pending", "running", "completed", "failed", "cancelled"])]
        status: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the output of a command that was kept running
    Log {
        /// Its id, or the start of that
        id: String,
    },
    /// Stop a command that was kept running
    #[command(visible_alias = "cancel")]
    Stop {
        /// Its id, or the start of that
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// Stop all of this project's
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
}

/// One line of the list.
struct Listed {
    task: Task,
    /// All of its command or assignment.
    name: String,
    session_id: String,
    is_kept: bool,
}

pub fn run(action: Action, config: &LoadedConfig) -> anyhow::Result<ExitCode> {
    let effects = Builder::new(config.clone()).effects()?;
    let registry = effects.workspace.kept_commands.as_ref().context("There is no home folder.")?;
    match action {
        Action::List { status, json } => list(&effects, registry, status.as_deref(), json)?,
        Action::Log { id } => {
            let log = std::fs::read(registry.log_of(&find(registry, &id)?.id))?;
            console::say(printable(&files::text(&log)).trim_end())?;
        }
        Action::Stop { id: Some(id), .. } => stop(registry, &find(registry, &id)?)?,
        Action::Stop { id: None, .. } => {
            let mut commands = registry.all();
            commands.retain(|command| command.project_id == effects.workspace.project.id());
            if commands.is_empty() {
                console::say("No command of this project was kept running.")?;
            }
            for command in &commands {
                stop(registry, command)?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn find(registry: &KeptCommands, prefix: &str) -> anyhow::Result<KeptCommand> {
    let mut found = registry.all();
    found.retain(|command| !prefix.is_empty() && command.id.starts_with(prefix));
    if found.len() > 1 {
        bail!("`{prefix}` matches {} commands. Give more of the id.", found.len());
    }
    found.pop().with_context(|| {
        format!("No command with the id `{prefix}` was kept running. Any other task is reached with /tasks, in its own terminal.")
    })
}

fn stop(registry: &KeptCommands, command: &KeptCommand) -> anyhow::Result<()> {
    registry.stop(command);
    let verb = if command.is_running { "Stopped" } else { "It had ended already. Removed" };
    Ok(console::say(&printable(&format!("{verb} {}: {}", command.id, excerpt(&command.name, 60))))?)
}

fn list(
    effects: &Effects,
    registry: &KeptCommands,
    wanted: Option<&str>,
    json: bool,
) -> anyhow::Result<()> {
    let mut listed: Vec<_> =
        registry.all().into_iter().map(|command| of_kept(registry, command)).collect();
    for found in of_sessions(effects)? {
        if listed.iter().all(|kept| !kept.is_kept || kept.task.id != found.task.id) {
            listed.push(found);
        }
    }
    listed.retain(|entry| wanted.is_none_or(|wanted| wanted == entry.task.status.to_string()));
    if json {
        let entry = |Listed { task, name, session_id, is_kept }| json!({"id": task.id, "name": name, "status": task.status, "session_id": session_id, "kept": is_kept});
        console::say_json(&listed.into_iter().map(entry).collect::<Vec<_>>())?;
    } else {
        let tasks: Vec<_> = listed.into_iter().map(|entry| entry.task).collect();
        console::say(&printable(&task_table(&tasks)))?;
    }
    Ok(())
}

fn of_kept(registry: &KeptCommands, command: KeptCommand) -> Listed {
    let log = std::fs::read(registry.log_of(&command.id)).unwrap_or_default();
    let until = command.ended.map_or_else(SystemTime::now, |(_, time)| time);
    let task = Task {
        id: RunId::new(&command.id),
        name: excerpt(&command.name, 60),
        status: command.status(),
        phase: Phase::Other,
        lines: files::text(&log).lines().count(),
        seconds: until.duration_since(command.started_at).unwrap_or_default().as_secs(),
    };
    Listed { task, name: command.name, session_id: command.session_id, is_kept: true }
}

fn of_sessions(effects: &Effects) -> anyhow::Result<Vec<Listed>> {
    let now = effects.clock.now();
    let mut listed = Vec::new();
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
            let mut task = Task::of(&run, now);
            // For as long as it runs, the registry has the line for it.
            if task.status == TaskStatus::Kept {
                task.status = TaskStatus::Cancelled;
            }
            listed.push(Listed {
                task,
                name: run.input.text.clone(),
                session_id: id.to_string(),
                is_kept: false,
            });
        }
    }
    Ok(listed)
}
