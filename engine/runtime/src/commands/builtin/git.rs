//! The commands that run git for the user.

use std::num::NonZeroU32;

use praisonai_state::event::{Level, Purpose};
use praisonai_state::words::{counted, head};
use praisonai_workspace::{ChangedFile, Changes, Git, GitError, blocking};

use crate::commands::declaration::{Builtin, Completion, Timing};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::run::{Agent, Delegation};

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("git-status", "Show the working tree's status", status).timing(Timing::AfterJobs),
    Builtin::new("git-diff", "Show the uncommitted diff", diff)
        .arguments("[--staged]")
        .completion(Completion::Words(&["--staged"]))
        .timing(Timing::AfterJobs),
    Builtin::new("git-log", "Show the last commits", log)
        .arguments("[n]")
        .timing(Timing::AfterJobs),
    Builtin::new("git-commit", "Stage and commit; the model writes a missing message", commit)
        .aliases(&["commit"])
        .arguments("[message]")
        .timing(Timing::BetweenTurns),
    Builtin::new("git-undo", "Undo the last commit, and keep its changes staged", undo)
        .timing(Timing::BetweenTurns),
];

/// The most of a diff that a model is given to write a commit message from.
const MESSAGE_DIFF_CHARS: usize = 12_000;
const WRITE_MESSAGE: &str = "Write the git commit message for the change that you are given. Start with an imperative \
    subject of at most 72 characters. Add a short body only if the reason is not plain. Reply with the message alone.";

#[derive(Debug, thiserror::Error)]
#[error("There are unresolved conflicts. Resolve and `git add` them first.")]
struct Conflicts;

/// Runs git in the workspace, off the engine's thread.
pub(super) async fn with_git<T: Send + 'static>(
    agent: &Agent,
    work: impl FnOnce(&Git) -> Result<T, GitError> + Send + 'static,
) -> Result<T, CommandError> {
    let git = Git {
        workspace: agent.effects.workspace.clone().into(),
        policy: agent.policy().await?,
        cancel: agent.cancel.clone(),
    };
    let result = blocking(move || work(&git)).await;
    agent.check_cancelled()?;
    Ok(result?)
}

/// Prints what git says, or `if_silent` if it says nothing.
fn show(
    level: Level,
    if_silent: &'static str,
    work: impl FnOnce(&Git) -> Result<String, GitError> + Send + 'static,
) -> CommandResult {
    Ok(CommandOutcome::job(move |agent| async move {
        match with_git(&agent, work).await?.trim_end() {
            "" => agent.recorder.notify(Level::Output, if_silent),
            text => agent.recorder.notify(level, text),
        }
        Ok(())
    }))
}

fn status(_: &CommandContext, _: &str) -> CommandResult {
    let plain_status = ["-c", "color.status=false", "-c", "advice.statusHints=false", "status"];
    show(Level::Output, "", move |git| git.run(&plain_status, ""))
}

fn diff(_: &CommandContext, arguments: &str) -> CommandResult {
    let staged = match arguments {
        "" => false,
        "--staged" | "--cached" => true,
        _ => return Err(CommandError::Usage("/git-diff [--staged]")),
    };
    show(Level::Diff, "No changes.", move |git| git.diff(staged, &[]))
}

fn log(_: &CommandContext, count: &str) -> CommandResult {
    let count = if count.is_empty() { "10" } else { count };
    let Ok(count) = count.parse::<NonZeroU32>() else {
        return Err(CommandError::Usage("/git-log [number of commits]"));
    };
    show(Level::Output, "No commits.", move |git| {
        let format = "--format=%h %s (%an, %ar)";
        git.run(&["log", "--no-color", "--no-show-signature", format, &format!("-n{count}")], "")
    })
}

fn undo(_: &CommandContext, _: &str) -> CommandResult {
    show(Level::Output, "", |git| {
        Ok(format!("✓ Undid {}. Its changes are still staged.", git.undo_last_commit()?))
    })
}

fn commit(_: &CommandContext, arguments: &str) -> CommandResult {
    let message = typed_message(arguments).to_owned();
    Ok(CommandOutcome::job(move |agent| stage_and_commit(agent, message)))
}

/// The message without the `-m` and the quotes that people type from habit.
fn typed_message(arguments: &str) -> &str {
    let message = arguments.strip_prefix("-m ").map_or(arguments, str::trim_start);
    for quote in ['"', '\''] {
        if let Some(inside) = message.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote))
            && !inside.contains(quote)
        {
            return inside;
        }
    }
    message
}

async fn stage_and_commit(agent: Agent, mut message: String) -> Result<(), CommandError> {
    let changes = with_git(&agent, |git| git.changes(false, None)).await?;
    let staged = with_git(&agent, |git| git.changes(true, None)).await?;
    if changes.files.iter().any(ChangedFile::is_conflicted) {
        return Err(CommandError::own(Conflicts));
    }
    let left_out: Vec<_> =
        changes.secrets.iter().filter(|path| !staged.secrets.contains(path)).cloned().collect();
    if !left_out.is_empty() {
        let warning = format!(
            "Not staged, as they may hold secrets: {}. To commit one, `git add` it yourself.",
            left_out.join(", ")
        );
        agent.recorder.notify(Level::Warning, warning);
    }

    let mut rows: Vec<_> =
        changes.files.iter().map(|file| format!("  {} {}", file.status, file.path)).collect();
    rows.extend(staged.secrets.iter().map(|path| format!("     {path} (you staged it)")));
    if rows.is_empty() {
        agent.recorder.notify(Level::Output, "Nothing to commit.");
        return Ok(());
    }
    let listing = format!("Staging {}:\n{}", counted(rows.len(), "file"), rows.join("\n"));
    agent.recorder.notify(Level::Output, &listing);

    if message.trim().is_empty() {
        message = write_message(&agent, &listing, &changes).await?;
    }
    let said = with_git(&agent, move |git| git.commit(&changes, message.trim())).await?;
    let summary: Vec<_> = said.lines().take(2).collect();
    agent.recorder.notify(Level::Output, format!("✓ {}", summary.join("\n ")));
    Ok(())
}

async fn write_message(
    agent: &Agent,
    listing: &str,
    changes: &Changes,
) -> Result<String, CommandError> {
    let listing = head(listing, MESSAGE_DIFF_CHARS);
    let task = format!("{listing}\n\n{}", head(&changes.diff, MESSAGE_DIFF_CHARS));
    let request = Delegation::internal("Committer", Purpose::CommitMessage, WRITE_MESSAGE, task);
    let written = agent.delegate(request).await?;
    let unfenced: Vec<_> = written.lines().filter(|line| !line.starts_with("```")).collect();
    Ok(unfenced.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_loses_only_the_flag_and_quotes_around_all_of_it() {
        let table = [
            (r#"-m "Fix it""#, "Fix it"),
            ("'Fix it'", "Fix it"),
            (r#""a" and "b""#, r#""a" and "b""#),
            ("Don't", "Don't"),
        ];
        for (typed, message) in table {
            assert_eq!(typed_message(typed), message);
        }
    }
}
