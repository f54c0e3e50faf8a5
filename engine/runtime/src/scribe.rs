//! Keeps the log's I/O off the engine's thread, and commits streamed events in batches.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use parking_lot::Mutex;
use praisonai_log::{LogError, Writer};
use praisonai_state::{Event, Summary};
use tokio::sync::oneshot;

/// The longest that an event waits for its commit to begin.
const BATCH: Duration = Duration::from_millis(40);

pub(crate) enum Scribe {
    Thread(Sender<Job>),
    /// For a store in memory, where a commit is quicker than a thread switch.
    Inline(Box<Mutex<Writer>>),
}

pub(crate) enum Job {
    Push(Box<(Event, Option<Summary>)>),
    Run(Box<dyn FnOnce(&mut Writer) + Send>),
}

impl Scribe {
    pub(crate) fn new(writer: Writer, on_thread: bool) -> Self {
        if !on_thread {
            return Self::Inline(Box::new(Mutex::new(writer)));
        }
        let (jobs, inbox) = crossbeam_channel::unbounded();
        std::thread::spawn(move || serve(writer, &inbox));
        Self::Thread(jobs)
    }

    pub(crate) fn push(&self, event: Event, summary: Option<Summary>) {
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
        self.submit(Job::Run(Box::new(move |writer| drop(done.send(work(writer))))));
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
            // If the thread is gone, the next `run` reports it.
            Self::Thread(jobs) => drop(jobs.send(job)),
            Self::Inline(writer) => job.apply(&mut writer.lock()),
        }
    }
}

impl Job {
    fn apply(self, writer: &mut Writer) {
        match self {
            Self::Push(pushed) => writer.push(pushed.0, pushed.1),
            Self::Run(work) => work(writer),
        }
    }
}

fn serve(mut writer: Writer, inbox: &Receiver<Job>) {
    let mut due = None;
    loop {
        let job = match due {
            Some(deadline) if Instant::now() >= deadline => Err(RecvTimeoutError::Timeout),
            Some(deadline) => inbox.recv_deadline(deadline),
            None => inbox.recv().map_err(|_| RecvTimeoutError::Disconnected),
        };
        match job {
            Ok(job) => {
                job.apply(&mut writer);
                due = writer.has_unsaved().then(|| due.unwrap_or_else(|| Instant::now() + BATCH));
            }
            Err(RecvTimeoutError::Timeout) => {
                // The events stay with the writer, and the next commit that is awaited reports the failure.
                writer.commit().ok();
                due = None;
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
