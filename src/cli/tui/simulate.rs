//! `tui simulate`: runs scripts and reports on them.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use praisonai::Environment;
use praisonai::state::{Event, Secrets, State};
use praisonai_frontends::view::{self, inspect};
use praisonai_log::Store;
use praisonai_simulate::junit::{self, Status, Test};
use praisonai_simulate::{Observation, Options, Outcome, Script, simulate};
use praisonai_workspace::sandbox;
use rayon::prelude::*;

use super::suite::{self, Shard};
use crate::cli::console;
use crate::cli::flags::Flags;

#[derive(clap::Args)]
pub struct Arguments {
    /// Scripts, or folders of them
    #[arg(required = true, value_name = "SCRIPT")]
    scripts: Vec<PathBuf>,
    /// Write the results as JUnit XML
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
    /// Really run, in the sandbox, the shell commands that the script has no result for
    #[arg(long)]
    run_commands: bool,
    /// The limit for the whole script
    #[arg(long, default_value_t = 60.0, value_name = "SECONDS")]
    timeout: f64,
}

/// A failed assertion exits with 1, and anything that keeps a script from running with this.
const BROKEN: u8 = 2;

pub fn run(
    arguments: &Arguments,
    flags: &Flags,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let runner = Runner {
        arguments,
        environment,
        options: arguments.options(flags, environment)?,
        has_failed: AtomicBool::new(false),
    };
    let tests = match runner.run_all() {
        Ok(tests) => tests,
        Err(error) => {
            console::note(&format!("Error: {}", console::describe(&error)));
            return Ok(ExitCode::from(BROKEN));
        }
    };
    if count(&tests, Status::Error) > 0 {
        return Ok(ExitCode::from(BROKEN));
    }
    Ok(console::exit_code(count(&tests, Status::Failed) == 0))
}

impl Arguments {
    fn options(&self, flags: &Flags, environment: &Environment) -> anyhow::Result<Options> {
        let timeout = Duration::try_from_secs_f64(self.timeout).unwrap_or_default();
        ensure!(!timeout.is_zero(), "--timeout must be a number of seconds above zero");
        let mut options =
            Options { assert: self.assert, timeout, seed: self.seed, ..Options::default() };
        // The user's config is read only to lend a script the real model or the real shell.
        if !self.real_llm && !self.run_commands {
            return Ok(options);
        }
        if self.real_llm && !environment.is_on("PRAISONAI_REAL_LLM") {
            bail!("Real LLM mode requires PRAISONAI_REAL_LLM=1 environment variable");
        }
        let config = flags.load(environment)?;
        options.secrets = Secrets::new(config.secrets());
        if self.real_llm {
            options.provider = Some(Arc::new(config.provider().clone()));
            options.model = config.model();
        }
        if self.run_commands {
            ensure!(
                sandbox::level().is_some(),
                "--run-commands needs a sandbox, and this system has none"
            );
            options.shell = Some(config.system_shell());
        }
        Ok(options)
    }

    /// One script is shown event by event, and a suite with a line for each script.
    fn is_one_script(&self) -> bool {
        matches!(self.scripts.as_slice(), [path] if !path.is_dir())
    }
}

/// Output that cannot be written is dropped: a reader that stops early must not change the result.
struct Runner<'a> {
    arguments: &'a Arguments,
    environment: &'a Environment,
    options: Options,
    has_failed: AtomicBool,
}

impl Runner<'_> {
    fn run_all(&self) -> anyhow::Result<Vec<Test>> {
        let scripts = suite::scripts(&self.arguments.scripts, self.arguments.shard)?;
        let tests = if self.arguments.is_one_script() {
            scripts.iter().map(|path| self.run_alone(path)).collect()
        } else {
            self.run_suite(&scripts)?
        };
        if let Some(path) = &self.arguments.junit {
            junit::write(path, "simulate", &tests).with_context(|| path.display().to_string())?;
        }
        Ok(tests)
    }

    fn run_alone(&self, path: &Path) -> Test {
        let began = Instant::now();
        let outcome = self.play(path, &mut |observation| self.show(&observation));
        match &outcome {
            Ok(outcome) => {
                self.keep(&outcome.store);
                self.report(&summary(outcome, self.arguments.assert));
            }
            Err(error) => console::note(&format!("Error: {error}")),
        }
        as_test(path, &outcome, began.elapsed())
    }

    fn run_suite(&self, scripts: &[PathBuf]) -> anyhow::Result<Vec<Test>> {
        let tests: Vec<_> = super::in_parallel(|| {
            scripts.par_iter().with_max_len(1).map(|path| self.run_in_suite(path)).collect()
        })?;
        let mut text = format!(
            "\nScripts: {} passed, {} failed, {} broken, {} not run",
            count(&tests, Status::Passed),
            count(&tests, Status::Failed),
            count(&tests, Status::Error),
            count(&tests, Status::Skipped),
        );
        if !self.arguments.assert {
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
        if test.status != Status::Passed {
            self.has_failed.store(true, Ordering::Relaxed);
            if let Ok(outcome) = &outcome {
                self.keep(&outcome.store);
            }
        }
        if !lines.is_empty() {
            console::say(&lines.join("\n")).ok();
        }
        let mark = console::mark(test.status);
        self.report(format!("{mark} {}\n  {}", test.name, test.message).trim_end());
        test
    }

    fn play(
        &self,
        path: &Path,
        observer: &mut dyn FnMut(Observation<'_>),
    ) -> anyhow::Result<Outcome> {
        let outcome = simulate(&Script::load(path)?, &self.options, observer)?;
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

    /// Stores a run's sessions for `tui trace` and `tui snapshot`.
    fn keep(&self, store: &Store) {
        if let Err(error) = copy_sessions(store, self.environment) {
            console::warn(format!(
                "this run cannot be inspected later. {}",
                console::describe(&error)
            ));
        }
    }
}

fn copy_sessions(store: &Store, environment: &Environment) -> anyhow::Result<()> {
    for id in store.ids()? {
        let events = store.read(&id)?.events(0).collect::<Result<Vec<_>, _>>()?;
        environment.simulations()?.replace(&events, &State::fold(&events))?;
    }
    Ok(())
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
