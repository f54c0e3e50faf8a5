//! The clock and the ids of a simulation, which are the same on every run and every machine.

use std::sync::atomic::{AtomicU64, Ordering};

use praisonai_runtime::{Clock, Ids};
use praisonai_state::{RunId, SessionId, Timestamp, TraceId};
use tokio::time::Instant;

/// Every simulation begins at 2024-01-01 00:00 UTC.
const EPOCH: Timestamp = Timestamp(1_704_067_200_000);

/// Follows tokio's time, which in a paused runtime jumps ahead whenever nothing can run.
pub(crate) struct VirtualClock {
    started: Instant,
}

impl VirtualClock {
    pub(crate) fn start() -> Self {
        Self { started: Instant::now() }
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Timestamp {
        EPOCH.after(self.started.elapsed())
    }

    fn today(&self) -> String {
        "2024-01-01".to_owned()
    }

    fn system(&self) -> &str {
        "linux"
    }
}

/// Counts up, so that a script can name `run-1`.
pub(crate) struct CountedIds {
    first_session: SessionId,
    sessions: AtomicU64,
    traces: AtomicU64,
    runs: AtomicU64,
}

impl CountedIds {
    pub(crate) fn new(first_session: SessionId) -> Self {
        Self { first_session, sessions: 0.into(), traces: 0.into(), runs: 0.into() }
    }
}

fn next(counter: &AtomicU64) -> u64 {
    counter.fetch_add(1, Ordering::Relaxed) + 1
}

impl Ids for CountedIds {
    fn session(&self) -> SessionId {
        match next(&self.sessions) {
            1 => self.first_session.clone(),
            number => SessionId::new(format!("{}-{number}", self.first_session)),
        }
    }

    fn trace(&self) -> TraceId {
        TraceId::new(format!("trace-{}", next(&self.traces)))
    }

    fn run(&self) -> RunId {
        RunId::new(format!("run-{}", next(&self.runs)))
    }
}
