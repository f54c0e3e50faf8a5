//! Shell completions and man pages, made from the command line's own definition.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

pub fn completions(shell: Shell) -> anyhow::Result<ExitCode> {
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "praisonai", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// Prints the main page, or writes one for each subcommand into `folder`.
pub fn man(folder: Option<&Path>) -> anyhow::Result<ExitCode> {
    match folder {
        None => clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?,
        Some(folder) => std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
            .with_context(|| format!("Cannot write to {}", folder.display()))?,
    }
    Ok(ExitCode::SUCCESS)
}
