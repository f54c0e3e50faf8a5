//! The thread that an engine runs on.
//!
//! It starts before the engine is opened, so that it is ready by then. Starting it afterwards delays
//! the first request by about 0.4 ms.

use std::io;
use std::pin::Pin;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

type Work = Pin<Box<dyn Future<Output = ()> + Send>>;
type Afterwards = Box<dyn FnOnce() + Send>;

/// Dropping it ends the thread.
pub(super) struct EngineThread {
    pub(super) runtime: Handle,
    work: oneshot::Sender<(Work, Afterwards)>,
}

impl EngineThread {
    pub(super) fn start() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (sender, receiver) = oneshot::channel::<(Work, Afterwards)>();
        let started = Self { runtime: runtime.handle().clone(), work: sender };
        std::thread::spawn(move || {
            let Ok((work, afterwards)) = runtime.block_on(receiver) else {
                return runtime.shutdown_background();
            };
            runtime.block_on(work);
            runtime.shutdown_background();
            afterwards();
        });
        Ok(started)
    }

    /// Runs the engine's work to its end, stops every task that is left, and calls `afterwards`.
    pub(super) fn run(
        self,
        work: impl Future<Output = ()> + Send + 'static,
        afterwards: impl FnOnce() + Send + 'static,
    ) {
        // If the thread is gone, so is the work, and the frontend finds its engine closed.
        self.work.send((Box::pin(work), Box::new(afterwards))).ok();
    }
}
