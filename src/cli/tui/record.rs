//! `tui record`: turns a session into a script, and tries the script.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Error};
use praisonai::state::words::counted;
use praisonai::{Builder, Environment};
use praisonai_runtime::sessions::Export;
use praisonai_simulate::record::{Project, Recording, record};
use praisonai_simulate::{Options, Script, SnapshotMode, simulate};

use crate::cli::console;
use crate::cli::flags::Flags;

#[derive(clap::Args)]
pub struct Arguments {
    /// The session, by id or prefix, or a file of events [default: this project's latest]
    session: Option<String>,
    /// Have the script run on the project's own setup, and pin what that gave the model
    #[arg(long)]
    project: bool,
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
    let log = match &arguments.session {
        Some(id) => super::lookup::find(id, environment)?.log,
        None => super::snapshot::latest(&flags.load(environment)?)?
            .context("This project has no session to record.")?,
    };
    let events = log.events(0).collect::<Result<Vec<_>, _>>()?;
    // The session's files are read where it ran, if that folder is still there.
    let ran_in = PathBuf::from(log.state()?.ui.workspace);
    let mut flags = flags.clone();
    if ran_in.is_dir() {
        flags.workspace = Some(ran_in);
    }
    let config = flags.load(environment)?;
    let effects = Builder::new(config.clone()).effects()?;
    let path = arguments.output.as_deref().unwrap_or(Path::new("script"));
    let folder = path.with_file_name(".");
    std::fs::create_dir_all(folder.components().collect::<PathBuf>())
        .with_context(|| folder.display().to_string())?;
    let mut project = None;
    if arguments.project {
        project = Some(Project::around(config.workspace(), &folder.canonicalize()?)?);
    }
    let recording = record(&events, &effects, &config.secrets().texts(), project.as_ref())?;
    // It is tried as in CI, where none of the user's keys is known.
    let mut options = Options { snapshots: SnapshotMode::Ignore, ..Options::default() };
    if arguments.output.is_some() {
        Export::write(&recording.yaml, path, arguments.force).map_err(Error::msg)?;
        options.snapshots = SnapshotMode::Update;
    } else {
        std::io::stdout().write_all(recording.yaml.as_bytes())?;
    }

    describe(&recording);
    if arguments.project && arguments.output.is_none() {
        console::note(
            "Save it in this folder, and write its snapshot with `praisonai tui simulate FILE --update`.",
        );
    }
    try_replay(&path.display().to_string(), &recording.yaml, &options)
}

fn describe(recording: &Recording) {
    let files = counted(recording.files.len(), "file");
    let holds = format!(
        "It holds the conversation, the output of commands and searches, and content of {files}."
    );
    console::note(&[std::slice::from_ref(&holds), &recording.files].concat().join("\n  "));
    for (title, items) in [
        ("It leaves out:", &recording.left_out),
        (
            "The session did not have these as they are now, which is how they are pinned:",
            &recording.changed,
        ),
        ("git ignores these, so the script will fail in a clone:", &recording.ignored),
    ] {
        if !items.is_empty() {
            console::note(&format!("{title}\n  {}", items.join("\n  ")));
        }
    }
}

fn try_replay(name: &str, yaml: &str, options: &Options) -> anyhow::Result<ExitCode> {
    let outcome = simulate(&Script::parse(name, yaml)?, options, &mut |_| {})?;
    if let Some(problem) = outcome.failures.first().or(outcome.errors.first()) {
        console::note(&format!(
            "✗ Recorded {name}, but it does not replay as the session went:\n  {problem}"
        ));
        return Ok(ExitCode::FAILURE);
    }
    let mut files = name.to_owned();
    for update in outcome.updated.iter().filter(|update| update.path.exists()) {
        files += &format!(" and {}", update.path.display());
    }
    let assertions = counted(outcome.passed, "assertion");
    console::note(&format!("✓ Recorded {files}. It replays, with {assertions}."));
    Ok(ExitCode::SUCCESS)
}
