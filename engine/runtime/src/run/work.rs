//! Work that the supervisor starts as a run, and what a run may ask of the supervisor.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use praisonai_state::event::Purpose;
use praisonai_state::{Input, RunId};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{Agent, Stop};

/// How a run's work ended. A slash command's job may leave a message to be sent.
pub(crate) type Ended = Result<Option<Input>, Stop>;

/// What a run does, given its agent. Whoever starts it records its ending, so that a stuck run can be
/// ended without its help.
pub(crate) struct Work(Box<dyn FnOnce(Agent) -> BoxFuture<'static, Ended> + Send>);

impl Work {
    pub(crate) fn new<F, E>(work: impl FnOnce(Agent) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: Into<Stop>,
    {
        Self::with_message(|agent| work(agent).map(|ended| ended.map(|()| None)))
    }

    /// Work that may end with a message to be sent.
    pub(crate) fn with_message<F, E>(work: impl FnOnce(Agent) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Option<Input>, E>> + Send + 'static,
        E: Into<Stop>,
    {
        Self(Box::new(|agent| work(agent).map(|ended| ended.map_err(Into::into)).boxed()))
    }

    pub(crate) fn begin(self, agent: Agent) -> BoxFuture<'static, Ended> {
        (self.0)(agent)
    }
}

/// What a run asks of the supervisor about background tasks.
pub(crate) enum TaskRequest {
    /// The sender gets the task's id.
    Start(NewTask, oneshot::Sender<RunId>),
    Cancel(RunId),
}

/// A background task that is yet to start.
pub(crate) struct NewTask {
    pub(crate) agent: String,
    pub(crate) purpose: Purpose,
    /// Its command or assignment.
    pub(crate) task: String,
    /// The turn that it works for.
    pub(crate) turn: Option<RunId>,
    pub(crate) work: Work,
    /// For a task that only follows processes: has it end, and leave them running.
    pub(crate) let_go: Option<CancellationToken>,
}
