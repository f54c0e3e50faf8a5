//! Follows the processes that a command has left running, as a background task of its turn.

use std::time::Duration;

use praisonai_state::event::Purpose;
use praisonai_state::{CallId, RunId};
use praisonai_workspace::shell::Leftovers;
use tokio_util::sync::CancellationToken;

use super::periods::Stage;
use super::tasks::SHELL_AGENT;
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
        let let_go = CancellationToken::new();
        let task = NewTask {
            agent: SHELL_AGENT.to_owned(),
            purpose: Purpose::Shell,
            task: command.to_owned(),
            turn: self.turn(),
            let_go: Some(let_go.clone()),
            work: Work::new(|agent| agent.follow(leftovers, let_go)),
        };
        self.request_task(task).await.ok()
    }

    async fn follow(self, leftovers: Leftovers, let_go: CancellationToken) -> Result<(), RunError> {
        let followed = let_go.run_until_cancelled(self.wait_for(&leftovers));
        let ended = self.unless_cancelled(followed).await;
        let stage = match ended {
            Ok(Some(())) => Stage::Ended,
            Ok(None) => Stage::LetGo,
            Err(_) => self.stop_processes(leftovers).await,
        };
        let call = CallId::new(self.run.as_str());
        self.services.periods.lock().await.end_command(&self, &call, stage).await;
        ended.map(drop)
    }

    /// Kills the processes of a task that is cancelled, and says whether any lives on.
    async fn stop_processes(&self, leftovers: Leftovers) -> Stage {
        // A process that has detached itself is meant to outlast the launch.
        let is_leaving = self.is_leaving();
        let doomed = leftovers.clone();
        let killed = self.in_workspace(move |workspace| {
            if is_leaving && doomed.can_outlive_launch() {
                doomed.kill_attached();
            } else {
                doomed.kill_all(workspace.root());
            }
        });
        killed.await;
        if self.lives_on(&leftovers).await && leftovers.can_outlive_launch() {
            Stage::LeftRunning
        } else {
            Stage::Ended
        }
    }

    async fn wait_for(&self, leftovers: &Leftovers) {
        while self.is_any_running(leftovers).await {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
