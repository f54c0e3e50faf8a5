//! `tui mutate`: breaks each part of a setup in turn, and names the changes that no script notices.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use praisonai::Environment;
use praisonai::state::words::counted;
use praisonai_simulate::Script;
use praisonai_simulate::junit::{self, Status, Test};
use praisonai_simulate::mutate::{Baseline, Mutation, Verdict, mutations};
use rayon::prelude::*;

use super::running::{self, Running};
use super::suite;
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
    #[command(flatten)]
    running: Running,
}

pub fn run(arguments: &Arguments, flags: &Flags, environment: &Environment) -> ExitCode {
    match mutate(arguments, flags, environment) {
        Ok(is_guarded) => console::exit_code(is_guarded),
        Err(error) => running::broken(&error),
    }
}

/// Gives whether every change was noticed.
fn mutate(arguments: &Arguments, flags: &Flags, environment: &Environment) -> anyhow::Result<bool> {
    let options = arguments.running.options(flags, environment, false)?;
    let scripts = suite::scripts(&arguments.scripts, None)?;
    let run_all = || -> anyhow::Result<Vec<(Test, usize)>> {
        let baseline = |path: &PathBuf| Ok(Baseline::of(Script::load(path)?, &options)?);
        let suite = scripts.par_iter().map(baseline).collect::<anyhow::Result<Vec<_>>>()?;
        let mutations = mutations(&suite)?;
        ensure!(
            !mutations.is_empty(),
            "The project has no rule file, command, skill, permission rule or server to change."
        );
        let try_one = |mutation: &Mutation| {
            let verdict = mutation.run(&suite, &options);
            (as_test(mutation, &verdict), verdict.runs)
        };
        Ok(mutations.par_iter().with_max_len(1).map(try_one).collect())
    };
    let (tests, runs): (Vec<_>, Vec<_>) = super::in_parallel(None, run_all)??.into_iter().unzip();
    if let Some(path) = &arguments.junit {
        junit::write(path, "mutate", &tests).with_context(|| path.display().to_string())?;
    }

    let (noticed, missed): (Vec<_>, Vec<_>) =
        tests.iter().partition(|it| it.status == Status::Passed);
    let mut text = String::new();
    for test in noticed.iter().chain(&missed) {
        text += &format!("{} {} {}\n", console::mark(test.status), test.name, test.message);
    }
    let runs = counted(scripts.len() + runs.iter().sum::<usize>(), "run");
    text += &format!(
        "\nChanges: {} noticed, {} not noticed, in {runs} of {}",
        noticed.len(),
        missed.len(),
        counted(scripts.len(), "script")
    );
    // A reader that stops early must not turn a failure into a pass.
    console::say(&text).ok();
    Ok(missed.is_empty())
}

fn as_test(mutation: &Mutation, verdict: &Verdict) -> Test {
    let (status, message) = match &verdict.noticed_by {
        Some(script) => (Status::Passed, format!("fails {}", script.display())),
        None => (Status::Failed, "fails no script".to_owned()),
    };
    Test { name: mutation.describe(), status, message, duration: verdict.duration }
}
