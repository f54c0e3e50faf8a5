//! `tui snapshot`: folds a session's log and shows the state.

use std::process::ExitCode;

use praisonai::state::ui::Run;
use praisonai::state::{RunId, State, UIStateModel};
use praisonai::{Environment, LoadedConfig};
use praisonai_frontends::view::inspect;
use praisonai_log::Log;
use praisonai_runtime::{Clock, SystemClock};
use serde_json::{Value, json};

use super::lookup::{find, find_run, state_at};
use crate::cli::console;
use crate::cli::flags::Flags;

#[derive(clap::Args)]
pub struct Arguments {
    /// The session, by id or prefix, or a file of events [default: the latest]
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
    let log = match arguments.session.as_ref().or(arguments.run.as_ref()) {
        Some(id) => Some(find(id, environment)?.log),
        None => latest(&flags.load(environment)?)?,
    };
    let snapshot = match log {
        Some(log) => Snapshot::of(&log, arguments, environment)?,
        None => {
            note_no_session(environment)?;
            Snapshot::default()
        }
    };
    if arguments.json {
        console::say_json(&snapshot.json())?;
    } else if snapshot.ui.seq > 0 {
        console::say(&snapshot.text())?;
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(Default)]
struct Snapshot {
    ui: UIStateModel,
    /// The run that `--run` names.
    run: Option<Run>,
}

impl Snapshot {
    fn of(log: &Log, arguments: &Arguments, environment: &Environment) -> anyhow::Result<Self> {
        let ui = match arguments.at {
            Some(seq) => state_at(log, seq)?.ui,
            None => log.state()?.ui,
        };
        let sessions = environment.sessions()?;
        let seems_to_run = arguments.at.is_none() && ui.is_processing();
        if seems_to_run && sessions.contains(log.id()) && !sessions.has_owner(log.id()) {
            console::note(
                "No process is working on this session: it was cut short. Resuming it closes the open run.",
            );
        }
        let run = match &arguments.run {
            Some(prefix) => last_seen(log, &find_run(log, prefix)?, ui.seq)?,
            None => None,
        };
        Ok(Self { ui, run })
    }

    fn json(&self) -> Value {
        let mut report = json!(self.ui.report());
        report["timestamp"] = json!(SystemClock.now());
        if let Some(run) = &self.run {
            report["run"] = json!({
                "run_id": run.id,
                "agent_name": run.agent,
                "state": run.state,
                "input_content": run.input.text,
                "output_content": run.output(),
                "error": run.error,
                "parent_run_id": run.parent,
                "created_at": run.created_at,
                "started_at": run.started_at,
                "ended_at": run.ended_at,
            });
        }
        report
    }

    fn text(&self) -> String {
        let time = inspect::local_time(SystemClock.now(), "%Y-%m-%d %H:%M:%S");
        let mut text = format!("◉ PraisonAI Snapshot │ {time}\n{}", inspect::state(&self.ui));
        text += &format!("\n\nRecent Runs\n{}", inspect::recent_runs(&self.ui));
        if let Some(run) = &self.run {
            text += &format!("\n\nRun Details\n{}", inspect::run_details(run));
        }
        text
    }
}

fn note_no_session(environment: &Environment) -> anyhow::Result<()> {
    let mut text = "There is no session yet.".to_owned();
    if let Some(id) = environment.simulations()?.ids()?.iter().min() {
        text += &format!(" For a simulation, name it: --session {id}");
    }
    console::note(&text);
    Ok(())
}

/// The latest session of this project, or else of any.
pub(super) fn latest(config: &LoadedConfig) -> anyhow::Result<Option<Log>> {
    let store = config.environment().sessions()?;
    let checkouts = config.project().all_checkouts();
    for project in [Some(checkouts.as_slice()), None] {
        let listing = store.list(project, 1)?;
        // What a listing of the project names, one of all projects would name again.
        if project.is_none() || !listing.sessions.is_empty() {
            for error in &listing.unreadable {
                console::warn(error);
            }
        }
        if let Some(session) = listing.sessions.first() {
            return Ok(Some(store.read(&session.session_id)?));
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
