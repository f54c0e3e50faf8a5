//! `/undo`, `/revert` and `/redo`.

use praisonai_checkpoints::{CheckpointError, Relocation};
use praisonai_state::event::{FileChange, Level, Purpose, Scope, TurnsUndone, Writes};
use praisonai_state::report::{Redo, Report, TurnLabel, Undo};
use praisonai_state::timeline::{Turn, calls_in_order};
use praisonai_state::{EventKind, RunId, UIStateModel};

use crate::commands::declaration::{Builtin, Completion, Timing};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::run::{Agent, RunError};

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("undo", "Take back the last turn's files and conversation", undo)
        .arguments("[--files|--chat]")
        .completion(Completion::Words(&["--files", "--chat"]))
        .timing(Timing::BetweenTurns),
    Builtin::new("revert", "Take back the last n turns", revert)
        .arguments("[n|last] [--files|--chat]")
        .completion(Completion::Words(&["last", "--files", "--chat"]))
        .timing(Timing::BetweenTurns),
    Builtin::new("redo", "Take back the last undo", redo).timing(Timing::BetweenTurns),
];

pub(super) const ENABLE_CHECKPOINTS: &str =
    "Enable it with `checkpoints.auto: true` in config or `PRAISONAI_CHECKPOINTS=on`.";
const USAGE: &str = "/undo [--files|--chat], or /revert [n|last] [--files|--chat]";

#[derive(Debug, thiserror::Error)]
enum UndoError {
    #[error("Workspace checkpointing is disabled. {ENABLE_CHECKPOINTS}")]
    CheckpointsOff,
    #[error("Can only revert 1..{0} turn(s).")]
    OutOfRange(usize),
    #[error(
        "Refused: a background agent of that turn is still at work. Nothing was changed. Wait for it, or stop it with /tasks cancel {0}."
    )]
    AgentAtWork(RunId),
    #[error("Refused: {0}. Nothing was changed. /undo --chat takes back the conversation alone.")]
    CannotUndo(#[source] CheckpointError),
    #[error("Refused: {0}. Nothing was changed.")]
    CannotRedo(#[source] CheckpointError),
}

/// What the user has asked to take back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Request {
    /// Whether it came from `/revert`, which alone takes a number.
    revert: bool,
    count: usize,
    scope: Scope,
}

impl Request {
    fn parse(arguments: &str, revert: bool) -> Option<Self> {
        let mut request = Self { revert, count: 1, scope: Scope::BOTH };
        for word in arguments.split_whitespace() {
            match word {
                "--files" if request.scope.files => request.scope.chat = false,
                "--chat" if request.scope.chat => request.scope.files = false,
                "last" if revert => request.count = 1,
                number if revert => request.count = number.parse::<i64>().ok()?.max(0) as usize,
                _ => return None,
            }
        }
        Some(request)
    }
}

fn undo(context: &CommandContext, arguments: &str) -> CommandResult {
    start(context, Request::parse(arguments, false))
}

fn revert(context: &CommandContext, arguments: &str) -> CommandResult {
    start(context, Request::parse(arguments, true))
}

fn start(context: &CommandContext, request: Option<Request>) -> CommandResult {
    let mut request = request.ok_or(CommandError::Usage(USAGE))?;
    let checkpoints_off = request.scope.files && context.effects.workspace.checkpoints.is_none();
    if checkpoints_off {
        if !request.scope.chat {
            return Err(CommandError::own(UndoError::CheckpointsOff));
        }
        request.scope.files = false;
    }
    Ok(CommandOutcome::job(move |agent| take_back(agent, request, checkpoints_off)))
}

async fn take_back(
    agent: Agent,
    request: Request,
    checkpoints_off: bool,
) -> Result<(), CommandError> {
    let Request { revert, count, scope } = request;
    let mut undoable: Vec<Turn> =
        agent.state(|state| state.timeline.undoable(scope).into_iter().cloned().collect());
    if undoable.is_empty() {
        agent.recorder.notify(Level::Output, "Undo: No checkpoints yet — nothing to undo.");
        return Ok(());
    }
    if count == 0 || count > undoable.len() {
        return Err(CommandError::own(UndoError::OutOfRange(undoable.len())));
    }
    let turns = undoable.split_off(undoable.len() - count);
    let with_files: Vec<&Turn> =
        turns.iter().filter(|turn| scope.files && turn.files.is_some()).collect();
    if let Some(task) = agent.state(|state| agent_at_work(&state.ui, &with_files)) {
        return Err(CommandError::own(UndoError::AgentAtWork(task)));
    }

    let runs = turns.iter().map(|turn| turn.run.clone()).collect();
    let event =
        |writes| EventKind::TurnsUndone(TurnsUndone { count, turns: runs, scope, writes });
    let mut made = Vec::new();
    for call in calls_in_order(with_files.iter().copied()) {
        let relocation = Relocation::new(&agent.effects.workspace, &call.workspace);
        let relocation = relocation.map_err(UndoError::CannotUndo).map_err(CommandError::own)?;
        made.extend(relocation.changes(&call.changed.changes));
    }
    let left = reverse(&agent, made, UndoError::CannotUndo, event).await?;

    let report = Undo {
        revert,
        turns: turns.iter().map(TurnLabel::from).collect(),
        restored: Scope {
            files: !with_files.is_empty(),
            chat: scope.chat && turns.iter().any(Turn::has_chat),
        },
        left,
        uncovered: with_files.iter().flat_map(|turn| turn.uncovered()).cloned().collect(),
        ran_commands: with_files
            .iter()
            .flat_map(|turn| &turn.files)
            .any(|files| files.ran_commands),
        checkpoints_off,
    };
    agent.recorder.report(Level::Output, Report::Undo(report));
    Ok(())
}

/// A background agent that would go on writing for one of these turns after it was undone.
fn agent_at_work(ui: &UIStateModel, turns: &[&Turn]) -> Option<RunId> {
    let is_undone = |turn: &RunId| turns.iter().any(|undone| undone.run == *turn);
    let agent = ui.running.iter().find(|run| {
        run.purpose == Some(Purpose::Delegation) && run.turn.as_ref().is_some_and(is_undone)
    });
    agent.map(|run| run.id.clone())
}

fn redo(_: &CommandContext, _: &str) -> CommandResult {
    Ok(CommandOutcome::job(|agent| async move {
        let Some(undone) = agent.state(|state| state.timeline.redoable().cloned()) else {
            agent.recorder.notify(Level::Output, "Nothing to redo.");
            return Ok(());
        };
        let mut made = Vec::new();
        if !undone.writes.changes.is_empty() {
            let relocation = Relocation::new(&agent.effects.workspace, &undone.writes.workspace);
            let relocation = relocation.map_err(UndoError::CannotRedo).map_err(CommandError::own)?;
            made = relocation.changes(&undone.writes.changes);
        }
        let left = reverse(&agent, made, UndoError::CannotRedo, EventKind::TurnsRedone).await?;
        let report = Redo {
            turns: undone.turns.iter().map(TurnLabel::from).collect(),
            chat: undone.has_chat(),
            superseded: undone.superseded,
            left,
        };
        agent.recorder.report(Level::Output, Report::Redo(report));
        Ok(())
    }))
}

/// Takes back the changes that were `made`: it shows the diff, logs the `event`, and then writes the
/// files. It gives those that stay as they are.
async fn reverse(
    agent: &Agent,
    made: Vec<FileChange>,
    refusal: fn(CheckpointError) -> UndoError,
    event: impl FnOnce(Writes) -> EventKind,
) -> Result<Vec<String>, CommandError> {
    let workspace = agent.effects.workspace.reference();
    if made.is_empty() {
        agent.recorder.record(event(Writes { changes: made, workspace }));
        return Ok(Vec::new());
    }
    let planned = agent.in_workspace(move |workspace| {
        let tracker = workspace.tracker()?;
        let restoration = tracker.plan_reversal(&made)?;
        Ok((tracker.describe(&restoration.changes, "")?, restoration))
    });
    let (files, restoration) = planned.await.map_err(refusal).map_err(CommandError::own)?;
    agent.recorder.journal.commit().await.map_err(RunError::from)?;
    agent.check_cancelled()?;
    if !files.is_empty() {
        agent.recorder.report(Level::Diff, Report::Diff { files });
    }
    agent.recorder.record(event(Writes { changes: restoration.changes.clone(), workspace }));
    let mut left = restoration.left.clone();
    left.extend(agent.restore_files().await?);
    Ok(left)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_revert_takes_a_number_and_the_two_scopes_exclude_each_other() {
        let table = [
            ("", false, Some((1, Scope::BOTH))),
            ("--files", false, Some((1, Scope::FILES))),
            ("3 --files", true, Some((3, Scope::FILES))),
            ("-2", true, Some((0, Scope::BOTH))),
            ("3", false, None),
            ("--files --chat", true, None),
        ];
        for (arguments, revert, expected) in table {
            let parsed = Request::parse(arguments, revert);
            assert_eq!(
                parsed.map(|request| (request.count, request.scope)),
                expected,
                "{arguments}"
            );
        }
    }
}
