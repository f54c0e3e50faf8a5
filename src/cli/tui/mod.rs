//! `praisonai tui …`: the full screen, and the commands that simulate and inspect sessions.

mod diff;
mod explore;
mod lookup;
mod mutate;
mod record;
mod run_file;
mod running;
mod simulate;
mod snapshot;
mod suite;
mod trace;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use praisonai::Environment;

pub(super) use self::lookup::file_named;
pub(super) use self::run_file::open_and_tell as open_run_file;
pub use self::running::BROKEN;
use super::chat::{self, Form};
use super::console;
use super::flags::Flags;

const SIMULATE_EXAMPLES: &str = "Examples:
  praisonai tui simulate flow.yaml --assert
  praisonai tui simulate flows/ --assert --junit report.xml --shard 1/4
  praisonai tui simulate flows/ --update
  praisonai tui simulate flows/ --real-llm --models A,B --repeat 5 --max-cost 2";

const TRACE_EXAMPLES: &str = "Examples:
  praisonai tui trace --follow
  praisonai tui trace run.jsonl --errors
  praisonai tui trace 3f2a --cost
  praisonai tui trace 3f2a --html run.html
  praisonai tui trace 3f2a --type tool_call_completed --jsonl";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, mut_arg("prompt", |prompt| prompt.long("prompt")))]
#[group(skip)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    launch: chat::Arguments,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
enum Action {
    /// Talk in the full screen (the default)
    Launch(chat::Arguments),
    /// Run a YAML or JSON script against the engine, with a mock model
    #[command(after_help = SIMULATE_EXAMPLES)]
    Simulate(simulate::Arguments),
    /// Break each part of a project's setup in turn, and name what no script notices
    Mutate(mutate::Arguments),
    /// Show the state of a session
    Snapshot(snapshot::Arguments),
    /// Show what happened in a session or a run, and what it cost
    #[command(after_help = TRACE_EXAMPLES)]
    Trace(trace::Arguments),
    /// Show where two runs first part, and their files, cost and time
    Diff(diff::Arguments),
    /// Turn a session into a script that replays it offline
    Record(record::Arguments),
    /// Search for faults in the engine with random scripts
    Explore(explore::Arguments),
    /// Print the JSON Schema of scripts, for editors
    Schema,
}

impl Arguments {
    /// The flags of the top level that it uses, if it makes or runs tests.
    pub fn flags_for_tests(&self) -> Option<&'static [&'static str]> {
        match self.action {
            Some(Action::Simulate(_) | Action::Mutate(_)) => Some(super::FLAGS_FOR_TESTS),
            Some(Action::Record(_) | Action::Explore(_)) => {
                Some(&["workspace", "debug", "no-color"])
            }
            _ => None,
        }
    }
}

pub fn run(
    arguments: Arguments,
    flags: &Flags,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    match arguments.action.unwrap_or(Action::Launch(arguments.launch)) {
        Action::Launch(arguments) => chat::run(&arguments, Form::FullScreen, environment),
        Action::Simulate(arguments) => Ok(simulate::run(&arguments, flags, environment)),
        Action::Mutate(arguments) => Ok(mutate::run(&arguments, flags, environment)),
        Action::Snapshot(arguments) => snapshot::run(&arguments, flags, environment),
        Action::Trace(arguments) => trace::run(&arguments, flags, environment),
        Action::Diff(arguments) => diff::run(&arguments, environment),
        Action::Record(arguments) => record::run(&arguments, flags, environment),
        Action::Explore(arguments) => explore::run(&arguments),
        Action::Schema => {
            console::say(praisonai_simulate::SCHEMA.trim_end())?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// Scripts run in a pool of their own. In the global one they would wait for their own scans, for ever.
fn in_parallel<T: Send>(
    jobs: Option<NonZeroUsize>,
    work: impl FnOnce() -> T + Send,
) -> anyhow::Result<T> {
    Ok(rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.map_or(0, NonZeroUsize::get))
        .build()?
        .install(work))
}
