//! `/diff`.

use praisonai_checkpoints::{CheckpointError, Relocation};
use praisonai_state::event::{Level, Scope};
use praisonai_state::report::Report;
use praisonai_state::timeline::calls_in_order;

use super::undo::ENABLE_CHECKPOINTS;
use super::workspace::existing_path;
use crate::commands::declaration::{Builtin, Completion, Timing};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::run::Agent;

pub(super) const COMMANDS: &[Builtin] =
    &[Builtin::new("diff", "Show what has changed in this session, or in the last turn", diff)
        .arguments("[--turn] [file]")
        .completion(Completion::Paths)
        .timing(Timing::AfterJobs)];

#[derive(Debug, thiserror::Error)]
#[error("There is no diff: {0}.")]
struct NoDiff(#[source] CheckpointError);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Span {
    Session,
    LastTurn,
}

fn diff(context: &CommandContext, arguments: &str) -> CommandResult {
    if context.effects.workspace.checkpoints.is_none() {
        return Ok(CommandOutcome::print(format!(
            "Workspace checkpointing is disabled, so /diff has no session baseline to compare against.\n\n{ENABLE_CHECKPOINTS}"
        )));
    }
    let mut span = Span::Session;
    let mut path = String::new();
    for word in shlex::split(arguments).ok_or(CommandError::OpenQuote)? {
        if word == "--turn" || word == "-t" {
            span = Span::LastTurn;
        } else if path.is_empty() && !word.starts_with('-') {
            path = word;
        } else {
            return Err(CommandError::Usage("/diff [--turn] [file]"));
        }
    }
    Ok(CommandOutcome::job(move |agent| show(agent, span, path)))
}

/// An empty `path` stands for all files.
async fn show(agent: Agent, span: Span, path: String) -> Result<(), CommandError> {
    // Before the first message nothing can have changed, and the workspace is not stored for that.
    if agent.state(|state| state.ui.spend.sent == 0) {
        return say_no_changes(&agent, span, &path);
    }
    if span == Span::Session
        && let Err(error) = agent.log_baseline().await
    {
        let warning = format!("Only what file tools changed is shown: {error}.");
        agent.recorder.notify(Level::Warning, warning);
    }
    agent.record_running_commands().await;
    let baseline = agent.state(|state| state.timeline.baseline.clone());
    let calls = agent.state(|state| {
        let turns = state.timeline.undoable(Scope::FILES);
        match span {
            Span::Session => calls_in_order(turns),
            Span::LastTurn => calls_in_order(turns.last().copied()),
        }
    });
    let cancel = agent.cancel.clone();
    let only = path.clone();
    let compared = agent.in_workspace(move |workspace| {
        let tracker = workspace.tracker()?;
        let mut made = Vec::new();
        for call in calls {
            match Relocation::new(workspace, &call.workspace) {
                Ok(relocation) => made.extend(relocation.changes(&call.changed.changes)),
                Err(error) if span == Span::LastTurn => return Err(error),
                Err(error) => tracing::debug!("a call is no part of the diff: {error}"),
            }
        }
        if span == Span::LastTurn {
            made.retain(|change| !change.ignored);
            return tracker.describe(&made, &only);
        }
        let tree = baseline.and_then(|baseline| {
            Some(Relocation::new(workspace, &baseline.workspace).ok()?.tree(&baseline.tree))
        });
        tracker.diff_since(tree.as_ref(), &made, &only, &cancel)
    });
    let files = compared.await.map_err(|error| CommandError::own(NoDiff(error)))?;
    if !files.is_empty() {
        agent.recorder.report(Level::Diff, Report::Changes { files });
        return Ok(());
    }
    say_no_changes(&agent, span, &path)
}

fn say_no_changes(agent: &Agent, span: Span, path: &str) -> Result<(), CommandError> {
    let mut text = "No changes".to_owned();
    if !path.is_empty() {
        text += &format!(" to {}", existing_path(agent, path)?);
    }
    text += match span {
        Span::Session => " since the session began.",
        Span::LastTurn => " in the last turn.",
    };
    agent.recorder.notify(Level::Output, text);
    Ok(())
}
