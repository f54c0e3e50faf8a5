//! Copies events into a file as JSON lines, for `--trace` and `/debug`.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use parking_lot::Mutex;
use praisonai::state::event::{Level, Notice, Switch};
use praisonai::{Event, LoadedConfig, Update};
use praisonai_frontends::view;

/// How every trace begins. A file that begins otherwise is the user's, and is not written to.
const TRACE_START: &[u8] = br#"{"seq":"#;

pub(super) struct TraceFiles {
    /// Gets every event, until a write fails.
    trace: Mutex<Option<File>>,
    /// Gets the events while `/debug` is on.
    debug_path: PathBuf,
}

impl TraceFiles {
    pub(super) fn open(config: &LoadedConfig) -> anyhow::Result<Self> {
        let home = config.environment().home()?;
        let path = match &config.values().trace_file {
            Some(named) => Some(config.environment().expand_tilde(named)),
            None if config.values().trace_enabled => Some(home.join("trace.jsonl")),
            None => None,
        };
        let mut trace = None;
        if let Some(path) = path {
            let cannot_write = || format!("Cannot write the trace to {}", path.display());
            trace = Some(open(&path).with_context(cannot_write)?);
        }
        Ok(Self { trace: Mutex::new(trace), debug_path: home.join("async_tui_debug.log") })
    }

    /// Writes the update's events. It gives an alert if a file cannot be written.
    pub(super) fn record(&self, update: &Update) -> Option<Update> {
        let Update::Changed { events, snapshot } = update else { return None };
        let mut failure = self.append_to_trace(events).err();
        if snapshot.switches.contains(&Switch::Debug)
            && let Err(error) = open(&self.debug_path).and_then(|file| append(&file, events))
            // An alert for each chunk of a reply would bury the reply.
            && !events.iter().all(|event| event.kind.is_streamed())
        {
            failure.get_or_insert(error);
        }
        let text = format!("The trace cannot be written: {}", failure?);
        Some(Update::Alert(Notice::new(Level::Warning, text)))
    }

    fn append_to_trace(&self, events: &[Event]) -> io::Result<()> {
        let mut trace = self.trace.lock();
        let Some(file) = &*trace else { return Ok(()) };
        let written = append(file, events);
        if written.is_err() {
            *trace = None;
        }
        written
    }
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
    for event in events {
        let line = view::event_json(event)? + "\n";
        file.write_all(line.as_bytes())?;
    }
    Ok(())
}
