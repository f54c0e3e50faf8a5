//! `/undo`, `/revert` and `/redo`.

use std::collections::{BTreeMap, HashSet};

use praisonai_checkpoints::{CheckpointError, Relocation};
use praisonai_state::event::{DoubtfulFile, GitBefore, Level, Purpose, Scope, TurnsUndone, Writes};
use praisonai_state::report::{GitLeft, Redo, Report, TurnLabel, Undo};
use praisonai_state::timeline::{GitMark, Turn};
use praisonai_state::{EventKind, RunId};

use crate::commands::declaration::{Builtin, Completion, Timing};
use crate::commands::reversal::{self, Reversal, ReversalPlan};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::run::{Agent, RunError};

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("undo", "Take back the last turn's files and conversation", undo)
        .destructive()
        .arguments("[--files|--chat] [--all]")
        .completion(Completion::Words(&["--files", "--chat", "--all"]))
        .timing(Timing::BetweenTurns),
    Builtin::new("revert", "Take back the last n turns", revert)
        .destructive()
        .arguments("[n|last] [--files|--chat] [--all]")
        .completion(Completion::Words(&["last", "--files", "--chat", "--all"]))
        .timing(Timing::BetweenTurns),
    Builtin::new("redo", "Take back the last undo", redo)
        .destructive()
        .timing(Timing::BetweenTurns),
];

pub(super) const ENABLE_CHECKPOINTS: &str =
    "Enable it with `checkpoints.auto: true` in config or `PRAISONAI_CHECKPOINTS=on`.";
const USAGE: &str = "/undo [--files|--chat] [--all], or /revert [n|last] [--files|--chat] [--all]";

#[derive(Debug, thiserror::Error)]
enum UndoError {
    #[error("Workspace checkpointing is disabled. {ENABLE_CHECKPOINTS}")]
    CheckpointsOff,
    #[error("Can only revert 1..{0} turn(s).")]
    OutOfRange(usize),
    #[error("There is no message {0} to go back to. /rewind lists them.")]
    NoSuchMessage(u64),
    #[error("The files are already as they were before message {0}.")]
    FilesAreBack(u64),
    #[error(
        "Refused: a background agent of that turn is still at work. Nothing was changed. Wait for it, or stop it with /tasks cancel {0}."
    )]
    AgentAtWork(RunId),
    #[error("Refused: {0}. Nothing was changed. /undo --chat takes back the conversation alone.")]
    CannotUndo(#[source] CheckpointError),
    #[error(
        "Refused: the folder that this launch opened at {0} has been moved, deleted or replaced. Nothing was changed. Quit, and run `praisonai -c` in its new place."
    )]
    RootMoved(String),
    #[error("Refused: {0}. Nothing was changed.")]
    Refused(#[source] CheckpointError),
}

/// What the user has asked to take back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Request {
    /// Whether it came from `/revert` or `/rewind`, which alone take a number.
    revert: bool,
    /// Whether it came from `/rewind`. `count` is then the number of the message to go back to.
    pub(super) rewind: bool,
    count: usize,
    scope: Scope,
    /// Whether files that may be the user's go back too, unasked.
    all: bool,
}

impl Request {
    pub(super) fn parse(arguments: &str, revert: bool) -> Option<Self> {
        let mut request = Self { revert, rewind: false, count: 1, scope: Scope::BOTH, all: false };
        for word in arguments.split_whitespace() {
            match word {
                "--files" if request.scope.files => request.scope.chat = false,
                "--chat" if request.scope.chat => request.scope.files = false,
                "--all" => request.all = true,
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

pub(super) fn start(context: &CommandContext, request: Option<Request>) -> CommandResult {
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
    let Request { revert, rewind, mut count, scope, all } = request;
    if scope.files {
        check_root(&agent)?;
    }
    let kept_earlier = agent.state(|state| state.timeline.kept().cloned());
    if let Some(kept) = kept_earlier.filter(|_| all && !revert && scope.files) {
        return complete(&agent, &kept).await;
    }
    agent.record_running_commands().await;
    if rewind {
        count = turns_since_message(&agent, count as u64, scope)?;
    }
    let turns = last_turns(&agent, count, scope)?;
    if turns.is_empty() {
        agent.recorder.notify(Level::Output, "Undo: No checkpoints yet — nothing to undo.");
        return Ok(());
    }
    let with_files: Vec<&Turn> =
        turns.iter().filter(|turn| scope.files && turn.files.is_some()).collect();
    if let Some(task) = tasks_of(&agent, &with_files, Purpose::Delegation).pop() {
        return Err(CommandError::own(UndoError::AgentAtWork(task)));
    }
    let runs: Vec<_> = turns.iter().map(|turn| turn.run.clone()).collect();
    if scope.chat && agent.state(|state| state.timeline.lacks_conversation_of(&runs)) {
        agent.recorder.journal.recall_conversations().await.map_err(RunError::from)?;
    }

    let mut reversal = Reversal::default();
    reversal.add_turns(&agent, &with_files, !all).map_err(no_undo)?;
    let (plan, kept_files) = agree_on_plan(&agent, &mut reversal).await?;
    if scope.files {
        // The question may have been open for long.
        check_root(&agent)?;
    }
    let runs = turns.iter().map(|turn| turn.run.clone()).collect();
    let brought_back = reversal.brought_back(&plan);
    let kept = reversal.into_kept();
    let event =
        |writes| EventKind::TurnsUndone(TurnsUndone { count, turns: runs, scope, writes, kept });
    let left = plan.carry_out(&agent, event).await?;
    // The undo may have made a root again that a command had deleted.
    agent.effects.workspace.note_root();

    let mut files = with_files.iter().flat_map(|turn| &turn.files);
    let report = Undo {
        revert,
        rewind,
        turns: turns.iter().map(TurnLabel::from).collect(),
        restored: Scope {
            files: !with_files.is_empty(),
            chat: scope.chat && turns.iter().any(Turn::has_chat),
        },
        left,
        uncovered: uncovered_in(&with_files),
        kept: kept_files,
        brought_back,
        repositories: git_left(&agent, &with_files).await,
        running_tasks: tasks_of(&agent, &with_files, Purpose::Shell),
        ran_commands: files.any(|files| files.ran_commands),
        checkpoints_off,
    };
    agent.recorder.report(Level::Output, Report::Undo(report));
    Ok(())
}

/// Files must not be written at a path that the project has left.
fn check_root(agent: &Agent) -> Result<(), CommandError> {
    let workspace = &agent.effects.workspace;
    if workspace.is_root_in_place() {
        return Ok(());
    }
    Err(CommandError::own(UndoError::RootMoved(workspace.name())))
}

fn no_undo(error: CheckpointError) -> CommandError {
    CommandError::own(UndoError::CannotUndo(error))
}

fn refused(error: CheckpointError) -> CommandError {
    CommandError::own(UndoError::Refused(error))
}

/// How many turns lie between now and the time before the message with this number.
fn turns_since_message(agent: &Agent, number: u64, scope: Scope) -> Result<usize, CommandError> {
    agent.state(|state| {
        let turns = state.timeline.undoable(Scope::BOTH);
        let first = turns.iter().find(|turn| turn.has_message() && turn.number == number);
        let first = first.ok_or(CommandError::own(UndoError::NoSuchMessage(number)))?;
        match state.timeline.count_from(first, scope) {
            0 => Err(CommandError::own(UndoError::FilesAreBack(number))),
            count => Ok(count),
        }
    })
}

/// The last `count` turns that have something in `scope` to undo, or none if no turn has.
fn last_turns(agent: &Agent, count: usize, scope: Scope) -> Result<Vec<Turn>, CommandError> {
    agent.state(|state| {
        let undoable = state.timeline.undoable(scope);
        if !undoable.is_empty() && !(1..=undoable.len()).contains(&count) {
            return Err(CommandError::own(UndoError::OutOfRange(undoable.len())));
        }
        let earlier = undoable.len().saturating_sub(count);
        Ok(undoable.into_iter().skip(earlier).cloned().collect())
    })
}

/// Plans an undo. Files that may be the user's are in the plan only if the user agrees, and are
/// otherwise given beside it.
async fn agree_on_plan(
    agent: &Agent,
    reversal: &mut Reversal,
) -> Result<(ReversalPlan, Vec<DoubtfulFile>), CommandError> {
    let plan = reversal.plan(agent).await.map_err(no_undo)?;
    let at_risk = reversal.at_risk(&plan);
    let doubtful = reversal::doubtful_files(&at_risk);
    if doubtful.is_empty() || reversal::ask(agent, doubtful.clone()).await? {
        return Ok((plan, Vec::new()));
    }
    reversal.keep(&at_risk);
    Ok((reversal.plan(agent).await.map_err(no_undo)?, doubtful))
}

/// Takes back what an earlier undo has kept.
async fn complete(agent: &Agent, kept: &Writes) -> Result<(), CommandError> {
    let mut reversal = Reversal::default();
    reversal.add(agent, &kept.workspace, &kept.changes).map_err(refused)?;
    let plan = reversal.plan(agent).await.map_err(refused)?;
    let left = plan.carry_out(agent, EventKind::UndoCompleted).await?;
    agent.recorder.report(Level::Output, Report::UndoCompleted { left });
    Ok(())
}

/// What the turns changed that cannot be taken back. A folder that many builds wrote is named once.
fn uncovered_in(turns: &[&Turn]) -> Vec<String> {
    let mut seen = HashSet::new();
    turns
        .iter()
        .flat_map(|turn| turn.uncovered())
        .filter(|line| seen.insert(*line))
        .cloned()
        .collect()
}

/// The background tasks of one kind that these turns started, and that are still running.
fn tasks_of(agent: &Agent, turns: &[&Turn], purpose: Purpose) -> Vec<RunId> {
    let is_undone = |turn: &RunId| turns.iter().any(|undone| undone.run == *turn);
    agent.state(|state| {
        let tasks =
            state.ui.running.iter().filter(|run| {
                run.purpose == Some(purpose) && run.turn.as_ref().is_some_and(is_undone)
            });
        tasks.map(|run| run.id.clone()).collect()
    })
}

/// What these turns' commands changed in git's own data, and is still changed.
async fn git_left(agent: &Agent, turns: &[&Turn]) -> Vec<GitLeft> {
    let files = turns.iter().flat_map(|turn| &turn.files);
    let mut marks: Vec<GitMark> = files.flat_map(|files| files.git.clone()).collect();
    // Commands of several turns may overlap, and those turns then share their marks.
    marks.sort_by_key(|mark| (mark.seq, mark.before.nested.clone()));
    marks.dedup();
    let left = agent.in_workspace(move |workspace| {
        let mut repositories = BTreeMap::new();
        for GitMark { workspace: made_in, before, uncertain, .. } in marks {
            let nested = match Relocation::new(workspace, &made_in) {
                Ok(relocation) => before.nested.as_ref().map(|folder| relocation.path(folder)),
                // A workspace that has lost its repository may no longer be known by it.
                Err(_) if *made_in.path == *workspace.root() => before.nested.clone(),
                Err(_) => continue,
            };
            let first = GitBefore { nested: nested.clone(), ..GitBefore::default() };
            let (all, is_uncertain) = repositories.entry(nested).or_insert((first, false));
            all.add(before);
            *is_uncertain |= uncertain;
        }
        let Ok(tracker) = workspace.tracker() else { return Vec::new() };
        let mut left = Vec::new();
        for (before, uncertain) in repositories.into_values() {
            left.extend(tracker.git_left(&before).map(|left| GitLeft { uncertain, ..left }));
        }
        left
    });
    left.await
}

fn redo(_: &CommandContext, _: &str) -> CommandResult {
    Ok(CommandOutcome::job(|agent| async move {
        let Some(undone) = agent.state(|state| state.timeline.redoable().cloned()) else {
            agent.recorder.notify(Level::Output, "Nothing to redo.");
            return Ok(());
        };
        if undone.writes.iter().any(|writes| !writes.changes.is_empty()) {
            check_root(&agent)?;
        }
        let mut reversal = Reversal::default();
        for writes in &undone.writes {
            reversal.add(&agent, &writes.workspace, &writes.changes).map_err(refused)?;
        }
        let plan = reversal.plan(&agent).await.map_err(refused)?;
        let left = plan.carry_out(&agent, EventKind::TurnsRedone).await?;
        let report = Redo {
            turns: undone.turns.iter().map(TurnLabel::from).collect(),
            chat: undone.has_chat(),
            superseded: undone.superseded,
            left,
        };
        agent.recorder.report(Level::Output, Report::Redo(report));
        Ok::<_, CommandError>(())
    }))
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
