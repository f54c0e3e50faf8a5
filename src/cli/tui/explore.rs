//! `tui explore`: searches for faults with random scripts.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use praisonai::state::words::counted;
use praisonai_runtime::sessions::Export;
use praisonai_simulate::explore::{Finding, explore};
use rayon::prelude::*;

use crate::cli::console;

const BATCH: u64 = 256;

thread_local! {
    /// The seed that this thread is trying.
    static SEED: Cell<Option<u64>> = const { Cell::new(None) };
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// How many seeds to try
    #[arg(long, default_value_t = 1000, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    /// Write a failing script to this new file, and not to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    name_seed_on_panic();
    let end = arguments.seed.saturating_add(arguments.runs);
    let Some((seed, finding)) = super::in_parallel(None, || first_fault(arguments.seed, end))?
    else {
        let runs = counted(arguments.runs as usize, "run");
        console::note(&format!("No fault in {runs}, from seed {}.", arguments.seed));
        return Ok(ExitCode::SUCCESS);
    };
    console::note(&format!(
        "✗ Seed {seed}: {}\n\nThis script shows it, with `praisonai tui simulate FILE --assert`:",
        finding.failure
    ));
    match &arguments.output {
        Some(path) => {
            // The script must not be lost, so an error in writing it shows it.
            Export::write(&finding.script, path, false)
                .map_err(anyhow::Error::msg)
                .context(finding.script)?;
            console::note(&path.display().to_string());
        }
        // The search has failed, whether or not anyone reads the script.
        None => drop(console::say(&finding.script)),
    }
    Ok(ExitCode::FAILURE)
}

/// A release does not outlive a panic, so it cannot shrink such a script.
fn name_seed_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if let Some(seed) = SEED.get() {
            console::note(&format!("✗ Seed {seed} causes a panic."));
        }
        report(panic);
    }));
}

/// The lowest seed that fails. Seeds are tried in batches, so that the search stops soon after it.
fn first_fault(start: u64, end: u64) -> Option<(u64, Finding)> {
    for first in (start..end).step_by(BATCH as usize) {
        let batch = first..end.min(first.saturating_add(BATCH));
        let fault = batch.into_par_iter().find_map_first(|seed| {
            SEED.set(Some(seed));
            Some((seed, explore(seed)?))
        });
        if fault.is_some() {
            return fault;
        }
    }
    None
}
