//! Keeps the log's I/O off the engine's thread, and commits streamed events in batches.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use parking_lot::Mutex;
use praisonai_log::{LogError, Writer};
use praisonai_state::{Event, Summary};
use tokio::sync::oneshot;

/// The longest that an event waits for its commit to begin.
const BATCH: Duration = Duration::from_millis(40);

/// Owns a session's [`Writer`], and does the work that it is handed in order.
pub(crate) enum LogWorker {
    Thread(Sender<Job>),
    Inline(Box<Mutex<Writer>>),
}

pub(crate) enum Job {
    /// An event, with the summary after it if that has changed.
    Push(Box<(Event, Option<Summary>)>),
    Run(Box<dyn FnOnce(&mut Writer) + Send>),
}

impl LogWorker {
    pub(super) fn on_thread(writer: Writer) -> Self {
        let (jobs, inbox) = crossbeam_channel::unbounded();
        std::thread::spawn(move || serve(writer, &inbox));
        Self::Thread(jobs)
    }

    /// For a store in memory, where a commit is quicker than a thread switch.
    pub(super) fn inline(writer: Writer) -> Self {
        Self::Inline(Box::new(Mutex::new(writer)))
    }

    pub(super) fn push(&self, event: Event, summary: Option<Summary>) {
        self.submit(Job::Push(Box::new((event, summary))));
    }

    /// Works on the writer, after everything pushed so far has reached it. The work is handed over
    /// at once, whether or not the result is awaited.
    pub(crate) fn run<T: Send + 'static, F>(
        &self,
        work: F,
    ) -> impl Future<Output = Result<T, LogError>> + use<T, F>
    where
        F: FnOnce(&mut Writer) -> Result<T, LogError> + Send + 'static,
    {
        let (done, result) = oneshot::channel();
        self.tell(move |writer| {
            // Nobody may be waiting for the result.
            done.send(work(writer)).ok();
        });
        async {
            let stopped = || LogError::Unusable {
                place: "The log".into(),
                source: std::io::Error::other("its writer has stopped"),
            };
            result.await.unwrap_or_else(|_| Err(stopped()))
        }
    }

    /// The same, for work that has no result.
    pub(crate) fn tell(&self, work: impl FnOnce(&mut Writer) + Send + 'static) {
        self.submit(Job::Run(Box::new(work)));
    }

    fn submit(&self, job: Job) {
        match self {
            Self::Thread(jobs) => {
                // If the thread is gone, the next `run` reports it.
                jobs.send(job).ok();
            }
            Self::Inline(writer) => job.apply(&mut writer.lock()),
        }
    }
}

impl Job {
    fn apply(self, writer: &mut Writer) {
        match self {
            Self::Push(pushed) => {
                let (event, summary) = *pushed;
                writer.push(event, summary);
            }
            Self::Run(work) => work(writer),
        }
    }
}

fn serve(mut writer: Writer, inbox: &Receiver<Job>) {
    let mut commit_at = None;
    loop {
        let job = match commit_at {
            Some(deadline) if Instant::now() >= deadline => Err(RecvTimeoutError::Timeout),
            Some(deadline) => inbox.recv_deadline(deadline),
            None => inbox.recv().map_err(|_| RecvTimeoutError::Disconnected),
        };
        match job {
            Ok(job) => {
                job.apply(&mut writer);
                if !writer.has_unsaved() {
                    commit_at = None;
                } else if commit_at.is_none() {
                    commit_at = Some(Instant::now() + BATCH);
                }
            }
            Err(RecvTimeoutError::Timeout) => {
                // The events stay with the writer, and the next commit that is awaited reports the failure.
                if let Err(error) = writer.commit() {
                    tracing::debug!("a batch of events was not saved: {error}");
                }
                commit_at = None;
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
