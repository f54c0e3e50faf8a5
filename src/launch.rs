//! Starts an engine on its own thread, and passes signals on to it.

use std::sync::{Arc, OnceLock};

use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use praisonai_frontends::Link;
use praisonai_runtime::{Effects, Engine, Resume, Settings};
use praisonai_state::event::{Level, Notice};
use praisonai_state::{Command, Update};
use tokio::signal::unix::{SignalKind, signal};

use crate::tracing::Tracer;

pub struct Launched {
    pub link: Link,
    ended_by: Arc<OnceLock<Signal>>,
}

impl Launched {
    /// A person can carry on after a failed resume. A script must not run without its context.
    pub fn start(
        settings: Settings,
        effects: Effects,
        resume: &Resume,
        interactive: bool,
        mut warnings: Vec<String>,
        tracer: Tracer,
    ) -> anyhow::Result<Self> {
        let (sender, updates) = crossbeam_channel::unbounded();
        let tracer = Arc::new(tracer);
        let listener = move |update| {
            let alert = tracer.take(&update);
            // The frontend is gone only when the program is leaving.
            [update].into_iter().chain(alert).for_each(|update| drop(sender.send(update)));
        };
        let open =
            |resume| Engine::open(settings.clone(), effects.clone(), resume, listener.clone());
        let (engine, work) = match open(resume) {
            Err(error) if interactive => {
                warnings.push(format!("{error}\nStarting a new session."));
                open(&Resume::New)?
            }
            opened => opened?,
        };
        warnings
            .into_iter()
            .for_each(|warning| listener(Update::Alert(Notice::new(Level::Warning, warning))));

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
                        SIGXFSZ => {}
                        SIGINT if interactive => engine.send(Command::Cancel { run_id: None }),
                        _ => {
                            ended_by.get_or_init(|| watched);
                            engine.send(Command::Shutdown);
                        }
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
