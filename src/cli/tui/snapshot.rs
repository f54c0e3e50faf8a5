//! `tui snapshot`: folds a session's log and shows the state.

use std::process::ExitCode;

use anyhow::Context;
use praisonai_frontends::view::inspect;
use praisonai_log::Log;
use praisonai_runtime::{Clock, SystemClock};
use praisonai_state::ui::Run;
use praisonai_state::{RunId, State, UIStateModel};
use praisonai_workspace::project_of;
use serde_json::json;

use super::lookup::{Found, find, find_run, state_at};
use crate::cli::console;
use crate::cli::flags::Flags;
use praisonai::Environment;

#[derive(clap::Args)]
pub struct Arguments {
    /// The session, by id or prefix [default: the latest]
    #[arg(short, long, value_name = "ID")]
    session: Option<String>,
    /// Also show this run in detail
    #[arg(short, long, value_name = "ID")]
    run: Option<String>,
    /// Show the state just after this event
    #[arg(long, value_name = "SEQ")]
    at: Option<u64>,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

pub fn run(
    arguments: &Arguments,
    flags: &Flags,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let found = match arguments.session.as_ref().or(arguments.run.as_ref()) {
        Some(id) => Some(find(id, environment)?),
        None => latest(
            &project_of(flags.load(environment)?.workspace()).display().to_string(),
            environment,
        )?,
    };
    let (mut ui, mut run) = (UIStateModel::default(), None);
    match found {
        None => {
            let simulated = environment.simulations()?.ids()?;
            let hint = simulated
                .iter()
                .min()
                .map(|id| format!(" For a simulation, name it: --session {id}"));
            console::note(&format!("There is no session yet.{}", hint.unwrap_or_default()));
        }
        Some(Found { log, .. }) => {
            ui = arguments.at.map_or_else(|| Ok(log.state()?), |seq| state_at(&log, seq))?.ui;
            if ui.is_processing()
                && arguments.at.is_none()
                && environment.sessions()?.contains(log.id())
                && !environment.sessions()?.has_owner(log.id())
            {
                console::note(
                    "No process is working on this session: it was cut short. Resuming it closes the open run.",
                );
            }
            if let Some(prefix) = &arguments.run {
                let id = find_run(&log, prefix)?
                    .with_context(|| format!("No session or run found for: {prefix}"))?;
                run = last_seen(&log, &id, ui.seq)?;
            }
        }
    }
    let now = SystemClock.now();
    if arguments.json {
        let mut report = json!(ui.report());
        report["timestamp"] = json!(now);
        if let Some(run) = &run {
            report["run"] = json!({
                "run_id": run.id, "agent_name": run.agent, "state": run.state, "input_content": run.input.text,
                "output_content": run.output(), "error": run.error, "parent_run_id": run.parent,
                "created_at": run.created_at, "started_at": run.started_at, "ended_at": run.ended_at,
            });
        }
        console::say_json(&report)?;
    } else if ui.seq > 0 {
        let time = inspect::local_time(now, "%Y-%m-%d %H:%M:%S");
        console::say(&format!("◉ PraisonAI Snapshot │ {time}\n{}", inspect::state(&ui)))?;
        console::say(&format!("\nRecent Runs\n{}", inspect::recent_runs(&ui)))?;
        if let Some(run) = &run {
            console::say(&format!("\nRun Details\n{}", inspect::run_details(run)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The latest session of this project, or else of any.
fn latest(project: &str, environment: &Environment) -> anyhow::Result<Option<Found>> {
    let store = environment.sessions()?;
    for project in [Some(project), None] {
        if let Some(session) = store.list(project, 1)?.sessions.first() {
            return Ok(Some(Found { log: store.read(&session.session_id)?, run: None }));
        }
    }
    Ok(None)
}

/// A snapshot holds only recent runs, so the log is folded up to the end of this one.
fn last_seen(log: &Log, run: &RunId, until: u64) -> anyhow::Result<Option<Run>> {
    let mut state = State::default();
    for event in log.events(0).take(until as usize) {
        state.apply(&event?);
        if state.ui.run(run).is_some_and(|run| run.ended_at.is_some()) {
            break;
        }
    }
    Ok(state.ui.run(run).cloned())
}
