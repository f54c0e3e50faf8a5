//! `tui simulate`: runs scripts and reports on them.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use praisonai::config::Entry;
use praisonai::state::diff::ChangeKind;
use praisonai::state::{Event, SessionId, State};
use praisonai::{Environment, Provider, snapshot_mode};
use praisonai_frontends::view::{self, inspect};
use praisonai_simulate::junit::{self, Status, Test};
use praisonai_simulate::{
    Observation, Options, Outcome, Script, SnapshotMode, SnapshotUpdate, simulate,
};
use rayon::prelude::*;

use super::running::{self, BROKEN, Running};
use super::suite::{self, Shard};
use crate::cli::console;
use crate::cli::flags::Flags;
use crate::cli::matrix::{self, Matrix};

const DEMO: &str = include_str!("../../../fixtures/scripts/demo.yaml");

#[derive(clap::Args)]
pub struct Arguments {
    /// Scripts, or folders of them
    #[arg(required_unless_present = "demo", value_name = "SCRIPT")]
    scripts: Vec<PathBuf>,
    /// Run the built-in script, in which the agent fixes a bug. Implies --assert
    #[arg(long, conflicts_with_all = ["scripts", "shard", "real_llm"])]
    demo: bool,
    /// Write the results as JUnit XML. Implies --assert
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Run only part I of N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The mock's seed, in place of each script's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Start no more scripts once one has failed
    #[arg(long)]
    fail_fast: bool,
    /// Check each step's `expected`, and fail on a wait that times out
    #[arg(long)]
    assert: bool,
    /// Use the mock model (the default)
    #[arg(long, overrides_with = "real_llm")]
    mock: bool,
    /// Use a real model; needs PRAISONAI_REAL_LLM=1
    #[arg(long, overrides_with = "mock")]
    real_llm: bool,
    /// Print events as text (the default)
    #[arg(long, overrides_with = "jsonl")]
    pretty: bool,
    /// Print events as JSON lines; everything else goes to stderr
    #[arg(long, overrides_with = "pretty")]
    jsonl: bool,
    /// Accept the snapshots that are new or have changed, and list them. Implies --assert
    #[arg(long)]
    update: bool,
    /// The model, in place of each script's
    #[arg(short, long, value_name = "NAME")]
    model: Option<String>,
    #[command(flatten)]
    running: Running,
    #[command(flatten, next_help_heading = "With --real-llm")]
    matrix: matrix::Arguments,
}

pub fn run(arguments: &Arguments, flags: &Flags, environment: &Environment) -> ExitCode {
    if arguments.real_llm && !environment.is_on("PRAISONAI_REAL_LLM") {
        console::note("Error: Real LLM mode requires PRAISONAI_REAL_LLM=1 environment variable");
        return ExitCode::FAILURE;
    }
    match Runner::new(arguments, flags, environment).and_then(|runner| runner.run_all()) {
        Ok((tests, _)) if count(&tests, Status::Error) > 0 => ExitCode::from(BROKEN),
        Ok((tests, is_whole)) => console::exit_code(is_whole && count(&tests, Status::Failed) == 0),
        Err(error) => running::broken(&error),
    }
}

impl Arguments {
    /// One script is shown event by event, and a suite with a line for each script.
    fn is_one_script(&self) -> bool {
        self.demo || matches!(self.scripts.as_slice(), [path] if !path.is_dir())
    }
}

/// Output that cannot be written is dropped: a reader that stops early must not change the result.
struct Runner<'a> {
    arguments: &'a Arguments,
    environment: &'a Environment,
    options: Options,
    matrix: matrix::Arguments,
    has_failed: AtomicBool,
}

impl<'a> Runner<'a> {
    fn new(
        arguments: &'a Arguments,
        flags: &Flags,
        environment: &'a Environment,
    ) -> anyhow::Result<Self> {
        let mut flags = flags.clone();
        let mut matrix = arguments.matrix.clone();
        matrix.take_over(&mut flags, arguments.model.as_ref(), arguments.real_llm)?;
        if let Some(flag) = matrix.table_flag() {
            ensure!(
                arguments.real_llm,
                "{flag} needs --real-llm: the mock gives the same result each time"
            );
            ensure!(
                !arguments.jsonl && !arguments.update,
                "{flag} goes with neither --jsonl nor --update"
            );
        }
        ensure!(
            !arguments.real_llm || arguments.seed.is_none(),
            "--seed is the mock's, and does nothing with --real-llm"
        );
        let options = Options {
            assert: arguments.assert
                || arguments.demo
                || arguments.update
                || arguments.junit.is_some()
                || matrix.table_flag().is_some(),
            seed: arguments.seed,
            snapshots: if arguments.update {
                SnapshotMode::Update
            } else {
                // On the command line, only `--update` accepts a change.
                match snapshot_mode(environment) {
                    SnapshotMode::Update => SnapshotMode::Propose,
                    mode => mode,
                }
            },
            ..arguments.running.options(&flags, environment, arguments.real_llm)?
        };
        Ok(Self { arguments, environment, options, matrix, has_failed: AtomicBool::new(false) })
    }

    /// Also gives whether all was run that should have been.
    fn run_all(&self) -> anyhow::Result<(Vec<Test>, bool)> {
        let scripts = if self.arguments.demo {
            vec![PathBuf::from("demo")]
        } else {
            suite::scripts(&self.arguments.scripts, self.arguments.shard)?
        };
        let (tests, is_whole) = match &self.options.provider {
            Some(provider) if self.matrix.table_flag().is_some() => {
                self.run_matrix(&scripts, provider)?
            }
            _ if self.arguments.is_one_script() => {
                (scripts.iter().map(|path| self.run_alone(path)).collect(), true)
            }
            _ => (self.run_suite(&scripts)?, true),
        };
        if let Some(path) = &self.arguments.junit {
            junit::write(path, "simulate", &tests).with_context(|| path.display().to_string())?;
        }
        Ok((tests, is_whole))
    }

    fn run_matrix(
        &self,
        scripts: &[PathBuf],
        provider: &Arc<dyn Provider>,
    ) -> anyhow::Result<(Vec<Test>, bool)> {
        // No money is spent on a suite that cannot be read.
        let loaded =
            scripts.iter().map(|path| Script::load(path)).collect::<Result<Vec<_>, _>>()?;
        let names = scripts.iter().map(|path| path.display().to_string()).collect();
        let matrix = Matrix::new(
            &self.matrix,
            names,
            &self.options.model,
            provider.clone(),
            self.arguments.fail_fast,
        )?;
        let (finished, is_whole) = matrix.run(|trial| {
            let mut options = Options {
                provider: Some(trial.meter.clone()),
                snapshots: SnapshotMode::Check,
                ..self.options.clone()
            };
            options.overrides.push(Entry::new("agent.model", trial.model, "--models"));
            let began = Instant::now();
            let outcome = simulate(&loaded[trial.case], &options, &mut |_| {}).map_err(Into::into);
            let mut test = as_test(&scripts[trial.case], &outcome, began.elapsed());
            let cause = test.message.lines().next().unwrap_or_default();
            let mut words = format!(
                "{} {} ({:.1} s) {cause}",
                console::mark(test.status),
                test.name,
                test.duration.as_secs_f64()
            );
            if let (Ok(outcome), false) = (&outcome, test.status == Status::Passed) {
                let hint = self.keep(outcome, &format!("-{}", trial.number));
                words += &hint;
                test.message += &hint;
            }
            (test, words)
        });
        matrix.tabulate(&finished)?;
        Ok((finished.into_iter().map(|it| it.test).collect(), is_whole))
    }

    fn run_alone(&self, path: &Path) -> Test {
        let began = Instant::now();
        let outcome = self.play(path, &mut |observation| self.show(&observation));
        match &outcome {
            Ok(outcome) => {
                let hint = self.keep(outcome, "");
                let hint = if outcome.is_success() { "" } else { &hint };
                self.report(&format!(
                    "{}{}{hint}",
                    summary(outcome, self.options.assert),
                    updates(outcome)
                ));
            }
            Err(error) => console::note(&format!("Error: {error}")),
        }
        as_test(path, &outcome, began.elapsed())
    }

    fn run_suite(&self, scripts: &[PathBuf]) -> anyhow::Result<Vec<Test>> {
        let tests: Vec<_> = super::in_parallel(self.matrix.jobs, || {
            scripts.par_iter().with_max_len(1).map(|path| self.run_in_suite(path)).collect()
        })?;
        let mut text = format!(
            "\nScripts: {} passed, {} failed, {} broken, {} not run",
            count(&tests, Status::Passed),
            count(&tests, Status::Failed),
            count(&tests, Status::Error),
            count(&tests, Status::Skipped),
        );
        if !self.options.assert {
            text += "\nNothing was checked: --assert does that.";
        }
        self.report(&text);
        Ok(tests)
    }

    fn run_in_suite(&self, path: &Path) -> Test {
        if self.arguments.fail_fast && self.has_failed.load(Ordering::Relaxed) {
            return Test {
                name: path.display().to_string(),
                status: Status::Skipped,
                message: "--fail-fast".to_owned(),
                duration: Duration::ZERO,
            };
        }
        let began = Instant::now();
        // Scripts run side by side, so each one's events are printed together at its end.
        let mut lines = Vec::new();
        let outcome = self.play(path, &mut |observation| {
            if self.arguments.jsonl
                && let Observation::Event(event) = observation
                && let Ok(line) = view::event_json(event)
            {
                lines.push(line);
            }
        });
        let test = as_test(path, &outcome, began.elapsed());
        let mut text = format!("{} {}", console::mark(test.status), test.name);
        if test.status != Status::Passed {
            self.has_failed.store(true, Ordering::Relaxed);
            text += &format!("\n  {}", test.message);
        }
        match &outcome {
            Ok(outcome) if outcome.is_success() => text += &updates(outcome),
            Ok(outcome) => text += &self.keep(outcome, ""),
            Err(_) => {}
        }
        if !lines.is_empty() {
            console::say(&lines.join("\n")).ok();
        }
        self.report(&text);
        test
    }

    fn play(
        &self,
        path: &Path,
        observer: &mut dyn FnMut(Observation<'_>),
    ) -> anyhow::Result<Outcome> {
        let script =
            if self.arguments.demo { Script::parse("demo", DEMO)? } else { Script::load(path)? };
        let outcome = simulate(&script, &self.options, observer)?;
        for warning in &outcome.warnings {
            console::warn(format!("{}: {warning}", path.display()));
        }
        Ok(outcome)
    }

    fn show(&self, observation: &Observation<'_>) {
        let line = match observation {
            Observation::Snapshot(ui) => return self.report(&inspect::state(ui)),
            Observation::Event(event) if self.arguments.jsonl => view::event_json(event),
            Observation::Event(event) => Ok(timed_line(event)),
        };
        if let Ok(line) = line {
            console::say(&line).ok();
        }
    }

    /// Under `--jsonl`, stdout is for events alone.
    fn report(&self, text: &str) {
        if self.arguments.jsonl {
            console::note(text);
        } else {
            console::say(text).ok();
        }
    }

    /// Stores a run's sessions for `tui trace` and `tui snapshot`, with `suffix` after their ids. One
    /// that failed also gets a file. Gives the lines that say how to look at it.
    fn keep(&self, outcome: &Outcome, suffix: &str) -> String {
        let id = format!("{}{suffix}", outcome.state.session_id);
        let mut hint = String::new();
        let mut store = || -> anyhow::Result<()> {
            let mut sessions = outcome.sessions()?;
            for event in sessions.iter_mut().flatten() {
                event.session_id = SessionId::new(format!("{}{suffix}", event.session_id));
            }
            if !outcome.is_success() {
                hint = format!("\n  Its file: {}", self.write_run_file(&id, &sessions)?.display());
            }
            for events in &sessions {
                self.environment.simulations()?.replace(events, &State::fold(events))?;
            }
            hint.insert_str(0, &format!("\n  To see the run: praisonai tui trace {id}"));
            Ok(())
        };
        if let Err(error) = store() {
            console::warn(format!(
                "this run is not stored in the home. {}",
                console::describe(&error)
            ));
        }
        hint
    }

    /// The file goes beside the JUnit report, which a CI job keeps, or else into the home.
    fn write_run_file(&self, id: &str, sessions: &[Vec<Event>]) -> anyhow::Result<PathBuf> {
        let folder = match &self.arguments.junit {
            Some(report) => report.with_file_name("failed-runs"),
            None => self.environment.home()?.join("failed-runs"),
        };
        let path = folder.join(format!("{id}.jsonl"));
        let mut text = String::new();
        for event in sessions.iter().flatten() {
            text += &view::event_json(event)?;
            text.push('\n');
        }
        praisonai_workspace::write_private(&path, text.as_bytes())
            .with_context(|| path.display().to_string())?;
        Ok(path)
    }
}

/// A line for each snapshot that was written or removed.
fn updates(outcome: &Outcome) -> String {
    let mut text = String::new();
    for SnapshotUpdate { path, change, keys } in &outcome.updated {
        let verb = match change {
            ChangeKind::Created => "Wrote",
            ChangeKind::Modified => "Updated",
            ChangeKind::Deleted => "Removed",
        };
        text += &format!("\n  {verb} {}", path.display());
        if !keys.is_empty() {
            text += &format!(", for {}", keys.join(", "));
        }
    }
    text
}

/// The time is in UTC, so that a script prints the same everywhere.
fn timed_line(event: &Event) -> String {
    let seconds = event.timestamp.0 / 1000;
    let time = format!("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    format!("[{time}] {}", inspect::event_line(event, 50))
}

fn as_test(path: &Path, outcome: &anyhow::Result<Outcome>, duration: Duration) -> Test {
    let status = match outcome {
        Ok(outcome) if outcome.is_success() => Status::Passed,
        Ok(outcome) if outcome.errors.is_empty() => Status::Failed,
        _ => Status::Error,
    };
    let message = match outcome {
        Ok(outcome) => [&outcome.failures[..], &outcome.errors].concat().join("\n  "),
        Err(error) => error.to_string(),
    };
    Test { name: path.display().to_string(), status, message, duration }
}

fn count(tests: &[Test], status: Status) -> usize {
    tests.iter().filter(|test| test.status == status).count()
}

fn summary(outcome: &Outcome, assert: bool) -> String {
    let Outcome { passed, failures, errors, .. } = outcome;
    let mut text = if assert {
        format!(
            "\nSimulation Results\n  Passed: {passed}\n  Failed: {}\n  Errors: {}",
            failures.len(),
            errors.len()
        )
    } else {
        "\nSimulation finished. Nothing was checked: --assert does that.".to_owned()
    };
    if outcome.state.is_processing() {
        text += "\n  The script ended during a turn, which was cancelled. A `wait` step lets it finish.";
    }
    for problem in failures.iter().chain(errors) {
        text += &format!("\n  ✗ {problem}");
    }
    text
}
