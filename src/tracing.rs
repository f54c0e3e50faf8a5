//! Copies events into a file as JSON lines, for `--trace` and `/debug`.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use parking_lot::Mutex;
use praisonai_frontends::view::inspect;
use praisonai_state::event::{Level, Notice, Switch};
use praisonai_state::{Event, Update};

use crate::setup::Setup;

const TRACE_START: &[u8] = br#"{"seq":"#;

pub struct Tracer {
    /// Gets every event.
    trace: Mutex<Option<File>>,
    /// Gets the events while `/debug` is on.
    debug: PathBuf,
}

fn open(path: &Path) -> io::Result<File> {
    praisonai_workspace::create_private_dir(&path.with_file_name(""))?;
    // Through /dev/stderr, a shell's redirection says where the trace may go.
    if path.is_file() && !path.starts_with("/dev") {
        let mut start = Vec::new();
        File::open(path)?.take(TRACE_START.len() as u64).read_to_end(&mut start)?;
        if !TRACE_START.starts_with(&start) {
            return Err(io::Error::other("it exists, and is not a trace"));
        }
    }
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

fn append(mut file: &File, events: &[Event]) -> io::Result<()> {
    events
        .iter()
        .try_for_each(|event| file.write_all((inspect::event_json(event)? + "\n").as_bytes()))
}

impl Tracer {
    pub fn new(setup: &Setup<'_>) -> anyhow::Result<Self> {
        let (config, home) = (setup.config(), setup.environment.home()?);
        let named = config.trace_file.as_ref().map(|path| setup.environment.untilde(path));
        let path = named.or_else(|| config.trace_enabled.then(|| home.join("trace.jsonl")));
        let trace = path.map(|path| {
            open(&path).with_context(|| format!("Cannot write the trace to {}", path.display()))
        });
        Ok(Self { trace: Mutex::new(trace.transpose()?), debug: home.join("async_tui_debug.log") })
    }

    /// Gives an alert if a file cannot be written.
    pub fn take(&self, update: &Update) -> Option<Update> {
        let Update::Changed { events, snapshot } = update else { return None };
        let mut trace = self.trace.lock();
        let traced = trace
            .as_ref()
            .map_or(Ok(()), |file| append(file, events))
            .inspect_err(|_| *trace = None);
        let debugging = snapshot.switches.contains(&Switch::Debug);
        let debugged = if debugging {
            open(&self.debug).and_then(|file| append(&file, events))
        } else {
            Ok(())
        };
        let error = traced
            .and(debugged)
            .err()
            .filter(|_| !events.iter().all(|event| event.kind.is_streamed()) || trace.is_none())?;
        Some(Update::Alert(Notice::new(
            Level::Warning,
            format!("The trace cannot be written: {error}"),
        )))
    }
}
