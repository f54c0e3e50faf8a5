//! Starts an engine on its own thread, and passes signals on to it.

use std::sync::{Arc, OnceLock};

use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use praisonai_frontends::Link;
use praisonai_runtime::sessions::Extent;
use praisonai_runtime::{Effects, Engine, Resume, Settings};
use praisonai_state::event::{Level, Notice};
use praisonai_state::{Command, Update};
use tokio::signal::unix::{SignalKind, signal};

use crate::tracing::Tracer;

pub struct Launch {
    pub settings: Settings,
    pub effects: Effects,
    pub resume: Resume,
    /// Whether to go on in a copy of the resumed session.
    pub fork: bool,
    pub interactive: bool,
    /// Shown before the first message.
    pub warnings: Vec<String>,
    pub tracer: Tracer,
}

pub struct Launched {
    pub link: Link,
    ended_by: Arc<OnceLock<Signal>>,
}

impl Launched {
    /// A person can carry on after a failed resume. A script must not run without its context.
    pub fn start(launch: Launch) -> anyhow::Result<Self> {
        let Launch { settings, effects, resume, fork, interactive, mut warnings, tracer } = launch;
        let (sender, updates) = crossbeam_channel::unbounded();
        let tracer = Arc::new(tracer);
        let listener = move |update| {
            let alert = tracer.take(&update);
            // The frontend is gone only when the program is leaving.
            for update in [update].into_iter().chain(alert) {
                drop(sender.send(update));
            }
        };
        let open = |resume| {
            anyhow::Ok(Engine::open(settings.clone(), effects.clone(), &resume, listener.clone())?)
        };
        let resume = if fork { forked(&effects, &resume) } else { Ok(resume) };
        let (engine, work) = match resume.and_then(open) {
            Err(error) if interactive => {
                warnings.push(format!("{error}\nStarting a new session."));
                open(Resume::New)?
            }
            opened => opened?,
        };
        for warning in warnings {
            listener(Update::Alert(Notice::new(Level::Warning, warning)));
        }

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ended_by = Arc::new(OnceLock::new());
        for watched in [SIGINT, SIGTERM, SIGHUP, SIGXFSZ] {
            let _context = runtime.enter();
            let mut arrivals = signal(SignalKind::from_raw(watched as i32))?;
            let (engine, ended_by) = (engine.clone(), ended_by.clone());
            runtime.spawn(async move {
                while arrivals.recv().await.is_some() {
                    match watched {
                        // The write that passed the limit on file sizes fails, and is reported.
                        SIGXFSZ => continue,
                        SIGINT => engine.send(Command::Cancel { run_id: None }),
                        _ => {}
                    }
                    if !(interactive && watched == SIGINT) {
                        ended_by.get_or_init(|| watched);
                        engine.send(Command::Shutdown);
                    }
                }
            });
        }
        std::thread::spawn(move || {
            runtime.block_on(work);
            runtime.shutdown_background();
        });
        let (trace_id, catalog) = (engine.trace_id().clone(), engine.catalog());
        Ok(Self {
            link: Link {
                send: Arc::new(move |command| engine.send(command)),
                updates,
                trace_id,
                catalog,
            },
            ended_by,
        })
    }

    /// The signal that ended the engine, if one did.
    pub fn signal(&self) -> Option<Signal> {
        self.ended_by.get().copied()
    }
}

fn forked(effects: &Effects, resume: &Resume) -> anyhow::Result<Resume> {
    let parent = effects.find(resume)?.unwrap_or_default();
    Ok(Resume::Id(effects.fork(&parent, Extent::Whole, None)?.to_string()))
}
