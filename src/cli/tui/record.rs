//! `tui record`: turns a session into a script, and tries the script.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Error;
use praisonai::state::words::counted;
use praisonai::{Builder, Environment};
use praisonai_runtime::sessions::Export;
use praisonai_simulate::record::record;
use praisonai_simulate::{Options, Script, simulate};

use crate::cli::console;
use crate::cli::flags::Flags;

#[derive(clap::Args)]
pub struct Arguments {
    /// The session, by id or prefix
    session: String,
    /// Where to write the script [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(
    arguments: &Arguments,
    flags: &Flags,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let log = super::lookup::find(&arguments.session, environment)?.log;
    let events = log.events(0).collect::<Result<Vec<_>, _>>()?;
    // The session's files are read where it ran, if that folder is still there.
    let ran_in = PathBuf::from(log.state()?.ui.workspace);
    let mut flags = flags.clone();
    if ran_in.is_dir() {
        flags.workspace = Some(ran_in);
    }
    let config = flags.load(environment)?;
    let effects = Builder::new(config.clone()).effects()?;
    let recording = record(&events, &effects, &config.secrets())?;
    match &arguments.output {
        Some(path) => Export::write(&recording.yaml, path, arguments.force).map_err(Error::msg)?,
        None => std::io::stdout().write_all(recording.yaml.as_bytes())?,
    }

    let files = counted(recording.files.len(), "file");
    console::note(&format!(
        "It holds the conversation, the output of commands and searches, and content of {files}."
    ));
    for path in &recording.files {
        console::note(&format!("  {path}"));
    }
    let name = arguments.output.as_deref().unwrap_or(Path::new("script")).display().to_string();
    try_replay(&name, &recording.yaml)
}

fn try_replay(name: &str, yaml: &str) -> anyhow::Result<ExitCode> {
    let outcome = simulate(&Script::parse(name, yaml)?, &Options::default(), &mut |_| {})?;
    if let Some(problem) = outcome.failures.first().or(outcome.errors.first()) {
        console::note(&format!(
            "✗ Recorded {name}, but it does not replay as the session went:\n  {problem}"
        ));
        return Ok(ExitCode::FAILURE);
    }
    let assertions = counted(outcome.passed, "assertion");
    console::note(&format!("✓ Recorded {name}. It replays, with {assertions}."));
    Ok(ExitCode::SUCCESS)
}
