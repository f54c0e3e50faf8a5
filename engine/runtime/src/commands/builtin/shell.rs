//! `!command` and `!!command`.

use praisonai_state::event::{AttachmentAdded, Level, RunKind};
use praisonai_state::{Attachment, EventKind, RunId, UIStateModel};
use praisonai_workspace::shell::Ending;

use crate::commands::declaration::{Builtin, Timing};
use crate::commands::line::SHELL;
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult, user_shell};
use crate::run::{Agent, RunError};

pub(super) const COMMANDS: &[Builtin] =
    &[Builtin::new(SHELL, "Run a shell command; !! also attaches its output", shell)
        .arguments("command")
        .timing(Timing::AfterJobs)];

#[derive(Debug, thiserror::Error)]
#[error(
    "Shell escape is disabled. Set PRAISONAI_ALLOW_SHELL=1, or commands.allow_shell in the config."
)]
struct ShellDisabled;

/// `line` is what follows the first `!`.
fn shell(context: &CommandContext, line: &str) -> CommandResult {
    if !context.settings.allow_shell {
        return Err(CommandError::own(ShellDisabled));
    }
    let attaches = line.starts_with('!');
    let command = line.strip_prefix('!').unwrap_or(line).trim().to_owned();
    if command.is_empty() {
        let usage = "!command, or !!command to attach its output to your next message";
        return Err(CommandError::Usage(usage));
    }
    Ok(CommandOutcome::job(move |agent| async move {
        let output = run_and_show(&agent, &command).await?;
        if attaches {
            let attachment = Attachment::Shell { command, output: output.into() };
            let for_run = agent.state(|state| first_message_after(&state.ui, &agent.run));
            agent
                .recorder
                .record(EventKind::AttachmentAdded(AttachmentAdded { attachment, for_run }));
            agent
                .recorder
                .notify(Level::Output, "Output attached as context for the next message.");
        }
        Ok(())
    }))
}

async fn run_and_show(agent: &Agent, command: &str) -> Result<String, CommandError> {
    let finished = user_shell::run(agent, command, None).await?;
    let mut output = finished.output.trim_end().to_owned();
    if finished.ending != Ending::Exit(0) {
        if !output.is_empty() {
            output.push('\n');
        }
        output += &format!("[{}]", finished.ending.describe(user_shell::TIMEOUT));
    }
    agent.recorder.notify(Level::Verbatim, &output);
    if finished.ending == Ending::Cancelled {
        return Err(RunError::Cancelled.into());
    }
    Ok(output)
}

/// The first message that the user sent while a job ran. It is still queued, since turns wait for jobs.
fn first_message_after(ui: &UIStateModel, job: &RunId) -> Option<RunId> {
    let job = ui.run(job)?;
    let message = ui.queue.iter().find(|run| {
        run.kind == RunKind::Turn && run.retry_of.is_none() && run.queued_seq > job.queued_seq
    });
    message.map(|run| run.id.clone())
}
