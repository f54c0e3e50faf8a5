//! Keeps the log's I/O off the engine's thread, and commits streamed events in batches.

use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use praisonai_log::{LogError, Writer};
use praisonai_state::{Event, Summary};
use tokio::sync::oneshot;

/// The longest that an event waits for its commit to begin.
const BATCH: Duration = Duration::from_millis(40);

/// Owns a session's [`Writer`], and does the work that it is handed in order.
///
/// The work is done on the spot for as long as it touches no disk, since that is quicker than a
/// switch of threads. So it is for a store in memory, and for a session that is not yet saved.
pub(crate) struct LogWorker {
    on_disk: bool,
    /// It is `None` only while the writer moves to its thread.
    place: Mutex<Option<Place>>,
}

/// Where the writer is.
enum Place {
    Here(Box<Writer>),
    Thread(WriterThread),
}

struct WriterThread {
    jobs: Sender<Job>,
    thread: Thread,
}

enum Job {
    /// An event, with the summary after it if that has changed.
    Push(Box<(Event, Option<Summary>)>),
    Run(Box<dyn FnOnce(&mut Writer) + Send>),
}

impl LogWorker {
    pub(super) fn new(writer: Writer, on_disk: bool) -> Self {
        Self { on_disk, place: Mutex::new(Some(Place::Here(Box::new(writer)))) }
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
        let mut place = self.place.lock();
        *place = match place.take() {
            Some(Place::Here(writer)) if self.on_disk && writer.is_saving() => {
                Some(Place::Thread(WriterThread::start(*writer)))
            }
            unchanged => unchanged,
        };
        match place.as_mut() {
            Some(Place::Here(writer)) => job.apply(writer),
            Some(Place::Thread(thread)) => thread.submit(job),
            // Its thread could not be started, which the next `run` reports.
            None => {}
        }
    }
}

impl WriterThread {
    fn start(writer: Writer) -> Self {
        let (jobs, inbox) = crossbeam_channel::unbounded();
        let serving = thread::spawn(move || serve(writer, &inbox));
        Self { jobs, thread: serving.thread().clone() }
    }

    fn submit(&self, job: Job) {
        let is_work = matches!(job, Job::Run(_));
        // If the thread is gone, the next `run` reports it.
        self.jobs.send(job).ok();
        if is_work {
            self.thread.unpark();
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
    while let Ok(job) = inbox.recv() {
        job.apply(&mut writer);
        let deadline = Instant::now() + BATCH;
        while writer.has_unsaved() {
            // Only work ends this wait, so a batch of events costs one switch of threads.
            if inbox.is_empty() {
                thread::park_timeout(deadline.saturating_duration_since(Instant::now()));
            }
            inbox.try_iter().take(inbox.len()).for_each(|job| job.apply(&mut writer));
            if Instant::now() >= deadline {
                // The events stay with the writer, and the next commit that is awaited reports the failure.
                if let Err(error) = writer.commit() {
                    tracing::debug!("a batch of events was not saved: {error}");
                }
                break;
            }
        }
    }
}
