//! The ways in which an invariant can be broken.

use praisonai_state::RunId;

/// A broken invariant. Its message begins with the invariant's name, as the manual lists it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Violation {
    #[error("fold: the events up to {0} do not fold to the state that was shown")]
    ShownStateDiffers(u64),
    #[error("fold: the stored log does not fold to the live state")]
    StoredStateDiffers,
    #[error("log: it differs from the events that were shown")]
    LogDiffers,
    #[error("log: it lacks a finished turn or a call that has begun")]
    NotDurable,
    #[error("log: a crash lost a finished turn or a call that had begun")]
    LostInCrash,
    #[error("queue: the message of {0} was shown as queued, and a crash lost it")]
    QueuedLostInCrash(RunId),
    #[error("queue: {0} left the queue without starting or being cancelled")]
    LeftQueue(RunId),
    #[error("queue: {0} started twice")]
    StartedTwice(RunId),
    #[error("approval: {0} ran unapproved")]
    Unapproved(String),
    #[error("plan: {0} ran in plan mode")]
    RanInPlanMode(String),
    #[error("once: {0} ran twice for one call")]
    RanTwice(String),
    #[error("once: a command ran without an event for it")]
    UnloggedCommand,
    #[error("undo: {0} is not as the turn found it")]
    NotRestored(String),
    #[error("end: a run never ends")]
    RunNeverEnds,
}

impl Violation {
    /// The name of the invariant that is broken.
    pub(crate) fn invariant(&self) -> &'static str {
        match self {
            Self::ShownStateDiffers(_) | Self::StoredStateDiffers => "fold",
            Self::LogDiffers | Self::NotDurable | Self::LostInCrash => "log",
            Self::QueuedLostInCrash(_) | Self::LeftQueue(_) | Self::StartedTwice(_) => "queue",
            Self::Unapproved(_) => "approval",
            Self::RanInPlanMode(_) => "plan",
            Self::RanTwice(_) | Self::UnloggedCommand => "once",
            Self::NotRestored(_) => "undo",
            Self::RunNeverEnds => "end",
        }
    }
}
