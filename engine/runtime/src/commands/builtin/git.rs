//! The commands that run git for the user.

use std::num::NonZeroU32;

use praisonai_state::event::Level;
use praisonai_workspace::{Git, GitError};

use crate::commands::declaration::{Builtin, Completion, Timing};
use crate::commands::repository::{unread, with_git};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult, commit};

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("git-status", "Show the working tree's status", status).timing(Timing::AfterJobs),
    Builtin::new("git-diff", "Show the uncommitted diff", diff)
        .arguments("[--staged]")
        .completion(Completion::Words(&["--staged"]))
        .timing(Timing::AfterJobs),
    Builtin::new("git-log", "Show the last commits", log)
        .arguments("[n]")
        .timing(Timing::AfterJobs),
    Builtin::new("git-commit", "Commit; the model writes a missing message", commit::start)
        .destructive()
        .aliases(&["commit"])
        .arguments("[message]")
        .timing(Timing::BetweenTurns),
    Builtin::new("git-undo", "Undo the last commit, and keep its changes staged", undo)
        .destructive()
        .timing(Timing::BetweenTurns),
];

/// Prints what git says, or `if_silent` if it says nothing.
fn show(
    if_silent: &'static str,
    work: impl FnOnce(&Git) -> Result<String, GitError> + Send + 'static,
) -> CommandResult {
    Ok(CommandOutcome::job(move |agent| async move {
        let said = with_git(&agent, work).await?;
        let text = if said.trim_end().is_empty() { if_silent } else { said.trim_end() };
        agent.recorder.notify(Level::Output, text);
        Ok(())
    }))
}

fn status(_: &CommandContext, _: &str) -> CommandResult {
    let plain_status = ["-c", "color.status=false", "-c", "advice.statusHints=false", "status"];
    show("", move |git| git.run(&plain_status))
}

fn diff(_: &CommandContext, arguments: &str) -> CommandResult {
    let staged = match arguments {
        "" => false,
        "--staged" | "--cached" => true,
        _ => return Err(CommandError::Usage("/git-diff [--staged]")),
    };
    Ok(CommandOutcome::job(move |agent| async move {
        let changes = with_git(&agent, move |git| git.changes(staged, None)).await?;
        let diff = changes.diff();
        if !diff.is_empty() {
            agent.recorder.notify(Level::Diff, diff.trim_end());
        }
        if !changes.is_whole() {
            agent.recorder.notify(Level::Output, format!("Not shown:\n{}", unread(&changes)));
        } else if diff.is_empty() {
            agent.recorder.notify(Level::Output, "No changes.");
        }
        Ok(())
    }))
}

fn log(_: &CommandContext, count: &str) -> CommandResult {
    let count = if count.is_empty() { "10" } else { count };
    let Ok(count) = count.parse::<NonZeroU32>() else {
        return Err(CommandError::Usage("/git-log [number of commits]"));
    };
    show("No commits.", move |git| {
        let format = "--format=%h %s (%an, %ar)";
        git.run(&["log", "--no-color", "--no-show-signature", format, &format!("-n{count}")])
    })
}

fn undo(_: &CommandContext, _: &str) -> CommandResult {
    show("", |git| {
        Ok(format!("✓ Undid {}. Its changes are still staged.", git.undo_last_commit()?))
    })
}
