//! What the commands that work on the git repository share.

use std::collections::BTreeMap;

use praisonai_workspace::{Changes, Git, GitError, Unread, blocking};

use super::CommandError;
use crate::run::Agent;

/// Runs git in the workspace, off the engine's thread.
pub(super) async fn with_git<T: Send + 'static>(
    agent: &Agent,
    work: impl FnOnce(&Git) -> Result<T, GitError> + Send + 'static,
) -> Result<T, CommandError> {
    let workspace = agent.effects.workspace.clone().into();
    let secrets = agent.effects.secrets.clone();
    let git = Git::new(workspace, agent.policy().await?, secrets, agent.cancel.clone());
    let result = blocking(move || work(&git)).await;
    agent.check_cancelled()?;
    Ok(result?)
}

/// Names each changed file that has no patch, and what git could not look at.
pub(super) fn unread(changes: &Changes) -> String {
    let mut lines = by_reason(&changes.unread, |reason| match reason {
        Unread::Secret => "may hold secrets",
        Unread::TooLarge => "too large",
        Unread::NoRoom => "no room left",
        Unread::Binary => "binary",
        Unread::Unreadable => "cannot be read",
        Unread::Repository => "another repository",
    });
    lines.extend(changes.warnings.iter().map(|warning| format!("  {warning}")));
    lines.join("\n")
}

/// One indented line for each reason, with its paths.
pub(super) fn by_reason<R: Copy + Ord>(
    files: &[(String, R)],
    describe: fn(R) -> &'static str,
) -> Vec<String> {
    let mut groups: BTreeMap<R, Vec<&str>> = BTreeMap::new();
    for (path, reason) in files {
        groups.entry(*reason).or_default().push(path);
    }
    let line =
        |(reason, paths): (R, Vec<&str>)| format!("  {}: {}", describe(reason), paths.join(", "));
    groups.into_iter().map(line).collect()
}
