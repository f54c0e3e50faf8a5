//! `tui explore`: searches for faults with random scripts.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use praisonai_runtime::sessions::Export;
use praisonai_simulate::explore::explore;
use praisonai_state::words::counted;
use rayon::prelude::*;

use crate::cli::console;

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
    let end = arguments.seed.saturating_add(arguments.runs);
    // In batches, so that the search stops soon after the lowest seed that fails.
    let batch = |from: u64| {
        (from..end.min(from.saturating_add(64)))
            .into_par_iter()
            .find_map_first(|seed| Some((seed, explore(seed)?)))
    };
    let Some((seed, finding)) =
        super::in_parallel(|| (arguments.seed..end).step_by(64).find_map(batch))?
    else {
        console::note(&format!(
            "No fault in {}, from seed {}.",
            counted(arguments.runs as usize, "run"),
            arguments.seed
        ));
        return Ok(ExitCode::SUCCESS);
    };
    console::note(&format!(
        "✗ Seed {seed}: {}\n\nThis script shows it, with `praisonai tui simulate FILE --assert`:",
        finding.failure
    ));
    match &arguments.output {
        Some(path) => {
            Export::write(&finding.script, path, false)
                .map_err(anyhow::Error::msg)
                .context(finding.script)?;
            console::note(&path.display().to_string());
        }
        None => _ = console::say(&finding.script),
    }
    Ok(ExitCode::FAILURE)
}
