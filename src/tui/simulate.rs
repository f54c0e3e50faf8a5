//! `tui simulate`: runs a script and reports on it.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use praisonai_frontends::view::inspect;
use praisonai_simulate::{Observation, Options, Outcome, Script, simulate};
use praisonai_state::{Event, State};

use crate::console;
use crate::environment::Environment;
use crate::flags::Flags;
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Arguments {
    script: PathBuf,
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
    /// Really run the shell commands that the script has no result for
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
        let mut options = Options { assert: self.assert, timeout, ..Options::default() };
        if self.real_llm {
            if !environment.is_on("PRAISONAI_REAL_LLM") {
                bail!("Real LLM mode requires PRAISONAI_REAL_LLM=1 environment variable");
            }
            let setup = Setup::load(flags, environment)?;
            options.provider = Some(Arc::new(setup.provider.clone()));
            options.model = setup.model()?;
        }
        if self.run_commands {
            options.shell = Some(Arc::new(Setup::load(flags, environment)?.shell()));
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
            Observation::Event(event) if self.jsonl => console::say(&inspect::event_json(event)?),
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

pub fn run(
    arguments: &Arguments,
    flags: &Flags,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let options = arguments.options(flags, environment)?;
    let script = Script::load(&arguments.script)?;
    let mut shown = Ok(());
    let outcome = simulate(&script, &options, &mut |observation| {
        if shown.is_ok() {
            shown = arguments.show(&observation);
        }
    })?;
    if let Err(error) = keep(&outcome.events, environment) {
        console::note(&format!("Warning: this run cannot be inspected later. {error:#}"));
    }
    let shown = shown.and_then(|()| arguments.report(&summary(&outcome, arguments.assert)));
    // A reader that stops early must not turn a failure into a pass.
    if !outcome.is_success() {
        return Ok(ExitCode::FAILURE);
    }
    shown?;
    Ok(ExitCode::SUCCESS)
}

/// Stores the run for `tui trace` and `tui snapshot`.
fn keep(events: &[Event], environment: &Environment) -> anyhow::Result<()> {
    Ok(environment.simulations()?.replace(events, &State::fold(events))?)
}

fn summary(outcome: &Outcome, assert: bool) -> String {
    let Outcome { passed, failures, errors, .. } = outcome;
    let mut text = match assert {
        true => format!(
            "\nSimulation Results\n  Passed: {passed}\n  Failed: {}\n  Errors: {}",
            failures.len(),
            errors.len()
        ),
        false => "\nSimulation finished. Nothing was checked: --assert does that.".to_owned(),
    };
    if outcome.state.is_processing() {
        text += "\n  The script ended during a turn, which was cancelled. A `wait` step lets it finish.";
    }
    text.extend(failures.iter().chain(errors).map(|problem| format!("\n  ✗ {problem}")));
    text
}
