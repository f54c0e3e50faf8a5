//! Follows the processes that a command has left running, as a background task of its turn.

use std::time::Duration;

use praisonai_state::event::Purpose;
use praisonai_state::{CallId, RunId};
use praisonai_workspace::shell::Leftovers;

use super::host::SHELL_AGENT;
use super::{Agent, NewTask, RunError, Work};

/// How often the task asks whether the processes have ended.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A process that is about to end is waited for in this many steps.
const SETTLING_STEPS: u32 = 10;
const SETTLING_STEP: Duration = Duration::from_millis(5);

impl Agent {
    /// Whether any of the processes is still running after a moment.
    pub(super) async fn lives_on(&self, leftovers: &Leftovers) -> bool {
        for _ in 0..SETTLING_STEPS {
            if !self.is_any_running(leftovers).await {
                return false;
            }
            tokio::time::sleep(SETTLING_STEP).await;
        }
        true
    }

    async fn is_any_running(&self, leftovers: &Leftovers) -> bool {
        if leftovers.is_empty() {
            return false;
        }
        let leftovers = leftovers.clone();
        self.in_workspace(move |workspace| leftovers.are_running(workspace.root())).await
    }

    /// Starts the task that lasts as long as the processes do. There is none if the engine is ending.
    pub(super) async fn start_following(
        &self,
        command: &str,
        leftovers: &Leftovers,
    ) -> Option<RunId> {
        let leftovers = leftovers.clone();
        let task = NewTask {
            agent: SHELL_AGENT.to_owned(),
            purpose: Purpose::Shell,
            task: command.to_owned(),
            turn: self.turn(),
            work: Work::new(|agent| agent.follow(leftovers)),
        };
        self.request_task(task).await.ok()
    }

    async fn follow(self, leftovers: Leftovers) -> Result<(), RunError> {
        let ended = self.unless_cancelled(self.wait_for(&leftovers)).await;
        if ended.is_err() {
            // A process that has detached itself is meant to outlast the launch.
            let is_leaving =
                self.state(|state| state.ui.run(&self.run).is_some_and(|run| run.leaving));
            let leftovers = leftovers.clone();
            let killed = self.in_workspace(move |workspace| {
                if is_leaving {
                    leftovers.kill_attached();
                } else {
                    leftovers.kill_all(workspace.root());
                }
            });
            killed.await;
        }
        let lives_on = self.lives_on(&leftovers).await;
        let call = CallId::new(self.run.as_str());
        self.services.periods.lock().await.end_command(&self, &call, lives_on).await;
        ended
    }

    async fn wait_for(&self, leftovers: &Leftovers) {
        while self.is_any_running(leftovers).await {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
