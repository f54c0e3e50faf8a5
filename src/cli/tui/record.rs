//! `tui record`: turns a session into a script, and tries the script.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Error;
use praisonai_runtime::sessions::Export;
use praisonai_simulate::record::record;
use praisonai_simulate::{Options, Script, simulate};
use praisonai_state::words::counted;

use crate::cli::console;
use crate::cli::flags::Flags;
use praisonai::Builder;
use praisonai::Environment;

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
    let ran_in = log.state()?.ui.workspace;
    let mut flags = flags.clone();
    flags.workspace =
        Some(PathBuf::from(ran_in)).filter(|folder| folder.is_dir()).or(flags.workspace);
    let config = flags.load(environment)?;
    let recording =
        record(&events, &Builder::new(config.clone()).effects()?.workspace, &config.secrets())
            .map_err(Error::msg)?;
    match &arguments.output {
        Some(path) => Export::write(&recording.yaml, path, arguments.force).map_err(Error::msg)?,
        None => std::io::stdout().write_all(recording.yaml.as_bytes())?,
    }
    let name = arguments.output.as_deref().unwrap_or(Path::new("script")).display().to_string();
    let listed: String = recording.files.iter().map(|path| format!("\n  {path}")).collect();
    console::note(&format!(
        "It holds the conversation, the output of commands and searches, and content of {}.{listed}",
        counted(recording.files.len(), "file")
    ));
    let outcome =
        simulate(&Script::parse(&name, &recording.yaml)?, &Options::default(), &mut |_| {})?;
    match outcome.failures.iter().chain(&outcome.errors).next() {
        None => console::note(&format!(
            "✓ Recorded {name}. It replays, with {}.",
            counted(outcome.passed, "assertion")
        )),
        Some(problem) => console::note(&format!(
            "✗ Recorded {name}, but it does not replay as the session went:\n  {problem}"
        )),
    }
    Ok(ExitCode::from(u8::from(!outcome.is_success())))
}
