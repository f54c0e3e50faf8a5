//! Starts an engine on its own thread, and passes signals on to it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use praisonai::state::event::{Level, Notice};
use praisonai::{Agent, ApprovalMode, Command, Effects, Engine, EventKind, Link, Resume, Update};
use praisonai_runtime::sessions::Extent;
use tokio::signal::unix::{SignalKind, signal};

use super::engine_thread::EngineThread;
use super::trace_file::TraceFiles;
use crate::cli::console;

/// After a signal, how long sessions have to close, and then how long output has to be read.
const PATIENCE_WITH_SESSIONS: Duration = Duration::from_secs(3);
const PATIENCE_WITH_READER: Duration = Duration::from_secs(2);

/// What to start.
pub(super) struct Launch {
    pub(super) agent: Agent,
    pub(super) thread: EngineThread,
    pub(super) resume: Resume,
    /// Whether to go on in a copy of the resumed session.
    pub(super) fork: bool,
    /// Whether a person is there, and stays for more than one answer.
    pub(super) interactive: bool,
    pub(super) trace_files: TraceFiles,
    /// The file that diagnostics go to, which the user is told of.
    pub(super) diagnostics_file: Option<PathBuf>,
}

/// An engine at work.
pub(super) struct Launched {
    pub(super) link: Link,
    ended_by: Arc<OnceLock<Signal>>,
    refused_change: Arc<OnceLock<ApprovalMode>>,
}

impl Launch {
    pub(super) fn start(self) -> anyhow::Result<Launched> {
        let Self { mut agent, thread, resume, fork, interactive, trace_files, diagnostics_file } =
            self;
        let (sender, updates) = crossbeam_channel::unbounded();
        let trace_files = Arc::new(trace_files);
        let refused_change = Arc::new(OnceLock::new());
        let refusals = refused_change.clone();
        let listener = move |update: Update| {
            if let Some(mode) = mode_for_refused_change(&update) {
                refusals.get_or_init(|| mode);
            }
            let alert = trace_files.record(&update);
            // The frontend is gone only when the program is leaving.
            sender.send(update).ok();
            if let Some(alert) = alert {
                sender.send(alert).ok();
            }
        };
        let resume = if fork { forked(&agent.effects, &resume) } else { Ok(resume) };
        let opened = resume.and_then(|resume| Ok(agent.open(&resume, listener.clone())?));
        let (engine, work) = match opened {
            // A person can carry on after a failed resume. A script must not run without its context.
            Err(error) if interactive => {
                agent.warnings.push(format!("{error}\nStarting a new session."));
                agent.open(&Resume::New, listener.clone())?
            }
            opened => opened?,
        };
        if let Some(path) = diagnostics_file {
            let text = format!("Diagnostics go to {}", path.display());
            listener(Update::Alert(Notice::new(Level::Info, text)));
        }

        let ended_by = forward_signals(&thread.runtime, &engine, interactive)?;
        let (arrived, is_last_work) =
            (ended_by.clone(), !interactive && !agent.settings.keeps_to_session);
        thread.run(work, move || {
            if is_last_work {
                exit_after(
                    PATIENCE_WITH_READER,
                    arrived.get().copied().unwrap_or_else(await_signal),
                );
            }
        });
        let link = Link {
            updates,
            trace_id: engine.trace_id().clone(),
            catalog: engine.catalog(),
            send: Arc::new(move |command| engine.send(command)),
        };
        Ok(Launched { link, ended_by, refused_change })
    }
}

impl Launched {
    /// The signal that ended the engine, if one did.
    pub(super) fn signal(&self) -> Option<Signal> {
        self.ended_by.get().copied()
    }

    /// If a change to a file was refused because nobody could be asked, the mode that allows it.
    pub(super) fn refused_change(&self) -> Option<ApprovalMode> {
        self.refused_change.get().copied()
    }
}

fn mode_for_refused_change(update: &Update) -> Option<ApprovalMode> {
    let Update::Changed { events, .. } = update else { return None };
    events.iter().find_map(|event| match &event.kind {
        EventKind::ToolCallCompleted(done) => done.result.change_needs,
        _ => None,
    })
}

/// Tells of the first signal that asks the program to end, whether or not an engine is at work.
pub(super) fn first_signal() -> crossbeam_channel::Receiver<()> {
    let (sender, receiver) = crossbeam_channel::bounded(1);
    std::thread::spawn(move || {
        let arrived = await_signal();
        sender.send(()).ok();
        exit_after(PATIENCE_WITH_SESSIONS + PATIENCE_WITH_READER, arrived);
    });
    receiver
}

fn await_signal() -> Signal {
    let arrival = async {
        let [interrupt, terminate, hangup] =
            [SIGINT, SIGTERM, SIGHUP].map(|it| signal(SignalKind::from_raw(it as i32)));
        let (mut interrupt, mut terminate, mut hangup) = (interrupt?, terminate?, hangup?);
        Ok(tokio::select! {
            _ = interrupt.recv() => SIGINT,
            _ = terminate.recv() => SIGTERM,
            _ = hangup.recv() => SIGHUP,
        })
    };
    crate::cli::block_on(arrival).flatten().unwrap_or_else(|error| {
        console::warn(format!("Signals cannot be watched: {error}"));
        loop {
            std::thread::park();
        }
    })
}

/// Ends a program that is still there after a signal, since nobody reads the rest of its output.
fn exit_after(patience: Duration, signal: Signal) {
    std::thread::sleep(patience);
    std::process::exit(128 + signal as i32);
}

fn forked(effects: &Effects, resume: &Resume) -> anyhow::Result<Resume> {
    let parent = effects.find(resume)?.unwrap_or_default();
    Ok(Resume::Id(effects.fork(&parent, Extent::Whole, None)?.to_string()))
}

/// Turns signals into commands. The cell that it gives is filled with the one that ends the engine.
fn forward_signals(
    runtime: &tokio::runtime::Handle,
    engine: &Engine,
    interactive: bool,
) -> std::io::Result<Arc<OnceLock<Signal>>> {
    let _context = runtime.enter();
    // The handler stays installed. A write that passes the limit on file sizes then fails and is
    // reported, where the signal would have killed the process.
    let _ignored = signal(SignalKind::from_raw(SIGXFSZ as i32))?;
    let ended_by = Arc::new(OnceLock::new());
    for watched in [SIGINT, SIGTERM, SIGHUP] {
        let mut arrivals = signal(SignalKind::from_raw(watched as i32))?;
        let engine = engine.clone();
        let ended_by = ended_by.clone();
        runtime.spawn(async move {
            while arrivals.recv().await.is_some() {
                if watched == SIGINT {
                    engine.send(Command::Cancel { run_id: None });
                }
                // At a terminal, Ctrl-C stops the turn and the conversation goes on.
                if watched != SIGINT || !interactive {
                    ended_by.get_or_init(|| watched);
                    engine.send(Command::Shutdown);
                }
            }
        });
    }
    Ok(ended_by)
}
