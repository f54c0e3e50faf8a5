//! Runs the shell commands that the user wrote, after `!` or in a command's template.

use std::sync::Arc;
use std::time::Duration;

use praisonai_workspace::sandbox::Profile;
use praisonai_workspace::shell::{Console, Finished, Job, Streams};
use praisonai_workspace::{Running, ToolError};

use crate::run::Agent;

pub(super) const TIMEOUT: Duration = Duration::from_secs(30);
const KEPT_BYTES: usize = 100_000;

/// The command is the user's own, so it needs a `sandbox` only where nothing may be changed.
pub(super) async fn run(
    agent: &Agent,
    command: &str,
    sandbox: Option<Arc<Profile>>,
) -> Result<Finished, ToolError> {
    let workspace = &agent.effects.workspace;
    let console =
        Console::new(Streams::Output, KEPT_BYTES).saving_in(workspace.saved_outputs.clone());
    let job = Job { sandbox, ..Job::new(command, workspace.root(), TIMEOUT, console) };
    let running = Running { cancel: agent.cancel.clone(), ..Running::default() };
    let finished = workspace.shell.run(job, running).await;
    agent.report_shell_problem();
    finished
}
