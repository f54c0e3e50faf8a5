//! `tui simulate`: runs scripts and reports on them.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use praisonai_frontends::view::{self, inspect};
use praisonai_log::Store;
use praisonai_simulate::junit::{self, Status, Test};
use praisonai_simulate::{Observation, Options, Outcome, Script, simulate};
use praisonai_state::State;
use rayon::prelude::*;

use super::suite::{self, Shard};
use crate::cli::console;
use crate::cli::flags::Flags;
use praisonai::Environment;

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

impl Arguments {
    fn options(&self, flags: &Flags, environment: &Environment) -> anyhow::Result<Options> {
        let timeout =
            Duration::try_from_secs_f64(self.timeout).ok().filter(|timeout| !timeout.is_zero());
        let timeout = timeout.context("--timeout must be a number of seconds above zero")?;
        let mut options =
            Options { assert: self.assert, timeout, seed: self.seed, ..Options::default() };
        if self.real_llm {
            if !environment.is_on("PRAISONAI_REAL_LLM") {
                bail!("Real LLM mode requires PRAISONAI_REAL_LLM=1 environment variable");
            }
            let config = flags.load(environment)?;
            options.provider = Some(Arc::new(config.provider().clone()));
            options.model = config.model();
        }
        if self.run_commands {
            anyhow::ensure!(
                praisonai_workspace::shell::has_sandbox(),
                "--run-commands needs a sandbox, and this system has none"
            );
            options.shell = Some(flags.load(environment)?.system_shell());
        }
        Ok(options)
    }

    /// Under `--jsonl`, stdout is for events alone.
    fn report(&self, text: &str) -> io::Result<()> {
        if self.jsonl {
            console::note(text);
            Ok(())
        } else {
            console::say(text)
        }
    }

    fn show(&self, observation: &Observation<'_>) -> io::Result<()> {
        match observation {
            Observation::Snapshot(ui) => self.report(&inspect::state(ui)),
            Observation::Event(event) if self.jsonl => console::say(&view::event_json(event)?),
            Observation::Event(event) => {
                let seconds = event.timestamp.0 / 1000;
                let time = format!(
                    "{:02}:{:02}:{:02}",
                    seconds / 3600 % 24,
                    seconds / 60 % 60,
                    seconds % 60
                );
                console::say(&format!("[{time}] {}", inspect::event_line(event, 50)))
            }
        }
    }
}

/// A failed assertion exits with 1, and anything that keeps a script from running with this.
const BROKEN: u8 = 2;

pub fn run(
    arguments: &Arguments,
    flags: &Flags,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let tests = run_all(arguments, &arguments.options(flags, environment)?, environment)
        .inspect_err(|error| console::note(&format!("Error: {error:#}")));
    let any = |status| tests.iter().flatten().any(|test| test.status == status);
    Ok(ExitCode::from(if tests.is_err() || any(Status::Error) {
        BROKEN
    } else {
        any(Status::Failed).into()
    }))
}

/// Output that cannot be written is dropped: a reader that stops early must not change the result.
fn run_all(
    arguments: &Arguments,
    options: &Options,
    environment: &Environment,
) -> anyhow::Result<Vec<Test>> {
    let scripts = suite::scripts(&arguments.scripts, arguments.shard)?;
    let alone = arguments.scripts.len() == 1 && !arguments.scripts[0].is_dir();
    let stop = AtomicBool::new(false);
    let run = |path: &PathBuf| {
        let (began, name, mut lines) = (Instant::now(), path.display().to_string(), Vec::new());
        if stop.load(Ordering::Relaxed) {
            return Test {
                name,
                status: Status::Skipped,
                message: "--fail-fast".to_owned(),
                duration: Duration::ZERO,
            };
        }
        let mut observer = |observation: Observation<'_>| match observation {
            _ if alone => drop(arguments.show(&observation)),
            Observation::Event(event) if arguments.jsonl => {
                lines.extend(view::event_json(event));
            }
            _ => {}
        };
        let outcome = Script::load(path)
            .map_err(anyhow::Error::from)
            .and_then(|script| Ok(simulate(&script, options, &mut observer)?));
        let (status, message) = match &outcome {
            Ok(outcome) if outcome.is_success() => (Status::Passed, String::new()),
            Ok(outcome) => (
                if outcome.errors.is_empty() { Status::Failed } else { Status::Error },
                [&outcome.failures[..], &outcome.errors].concat().join("\n  "),
            ),
            Err(error) => (Status::Error, error.to_string()),
        };
        stop.fetch_or(arguments.fail_fast && status != Status::Passed, Ordering::Relaxed);
        if let Some(Err(error)) = outcome
            .as_ref()
            .ok()
            .filter(|_| alone || status != Status::Passed)
            .map(|outcome| keep(&outcome.store, environment))
        {
            console::note(&format!("Warning: this run cannot be inspected later. {error:#}"));
        }
        for warning in outcome.iter().flat_map(|outcome| &outcome.warnings) {
            console::note(&format!("Warning: {name}: {warning}"));
        }
        if !lines.is_empty() {
            console::say(&lines.join("\n")).ok();
        }
        match &outcome {
            Ok(outcome) if alone => drop(arguments.report(&summary(outcome, arguments.assert))),
            Err(error) if alone => console::note(&format!("Error: {error}")),
            _ => drop(
                arguments
                    .report(format!("{} {name}\n  {message}", console::mark(status)).trim_end()),
            ),
        }
        Test { name, status, message, duration: began.elapsed() }
    };
    let tests: Vec<_> = if alone {
        scripts.iter().map(run).collect()
    } else {
        super::in_parallel(|| scripts.par_iter().with_max_len(1).map(run).collect())?
    };
    if !alone {
        let [passed, failed, broken, skipped] =
            [Status::Passed, Status::Failed, Status::Error, Status::Skipped]
                .map(|status| tests.iter().filter(|test| test.status == status).count());
        let unchecked =
            if arguments.assert { "" } else { "\nNothing was checked: --assert does that." };
        arguments.report(&format!("\nScripts: {passed} passed, {failed} failed, {broken} broken, {skipped} not run{unchecked}")).ok();
    }
    arguments.junit.iter().try_for_each(|path| {
        junit::write(path, "simulate", &tests).with_context(|| path.display().to_string())
    })?;
    Ok(tests)
}

/// Stores a run's sessions for `tui trace` and `tui snapshot`.
fn keep(store: &Store, environment: &Environment) -> anyhow::Result<()> {
    for id in store.ids()? {
        let events = store.read(&id)?.events(0).collect::<Result<Vec<_>, _>>()?;
        environment.simulations()?.replace(&events, &State::fold(&events))?;
    }
    Ok(())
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
    text.extend(failures.iter().chain(errors).map(|problem| format!("\n  ✗ {problem}")));
    text
}
