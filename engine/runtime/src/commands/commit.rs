//! `/git-commit`: says what goes in and what does not, gets a message, and commits.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use praisonai_state::event::{Level, Purpose, Scope, Version};
use praisonai_state::timeline::{RecordedCall, calls_in_order};
use praisonai_state::words::{counted, head};
use praisonai_workspace::{Changes, CommitPlan, LeftOut, StagedFile, Unread, WorkDir};

use super::repository::{by_reason, unread, with_git};
use super::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::run::{Agent, Delegation};

/// The most of a diff, and of a list of files, that a model is given to write a message from.
const MESSAGE_DIFF_CHARS: usize = 12_000;
/// A shorter start of a patch would hold little but its header.
const SHORTEST_SHARE: usize = 400;
/// With more files left out than this, those that share a folder are named by it.
const MOST_NAMED: usize = 100;
const WRITE_MESSAGE: &str = "Write the git commit message for the change that you are given. Start with an imperative \
    subject of at most 72 characters. Add a short body only if the reason is not plain. Reply with the message alone.";

pub(super) fn start(_: &CommandContext, arguments: &str) -> CommandResult {
    let message = typed_message(arguments).to_owned();
    Ok(CommandOutcome::job(move |agent| commit(agent, message)))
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

async fn commit(agent: Agent, mut message: String) -> Result<(), CommandError> {
    let calls = agent.state(|state| calls_in_order(state.timeline.undoable(Scope::FILES)));
    let created = agent.in_workspace(move |workspace| created_files(workspace, &calls)).await;
    let needs_message = message.trim().is_empty();
    let (plan, changes) = with_git(&agent, move |git| {
        let plan = git.plan_commit(&created)?;
        let changes = if needs_message { plan.changes()? } else { Changes::default() };
        Ok((plan, changes))
    })
    .await?;

    let is_empty = plan.files.is_empty() && !plan.is_merge;
    let listing = if is_empty { "Nothing to commit.".to_owned() } else { listing(&plan) };
    agent.recorder.notify(Level::Output, &listing);
    if !plan.left_out.is_empty() {
        agent.recorder.notify(Level::Output, left_out(&plan.left_out));
    }
    if is_empty {
        return Ok(());
    }

    if needs_message {
        message = write_message(&agent, &listing, changes).await?;
    }
    let message = agent.effects.secrets.redact(message.trim()).into_owned();
    let said = with_git(&agent, move |_| plan.commit(&message)).await?;
    let summary: Vec<_> = said.lines().take(2).collect();
    agent.recorder.notify(Level::Output, format!("✓ {}", summary.join("\n ")));
    Ok(())
}

/// The real path of each file that did not exist before these calls and did after them, and whether
/// the calls certainly made it.
fn created_files(workspace: &WorkDir, calls: &[Arc<RecordedCall>]) -> HashMap<PathBuf, bool> {
    let is_file =
        |version: &Version| matches!(version, Version::File { .. } | Version::Link { .. });
    let mut created = HashMap::new();
    for call in calls {
        let Some(root) = workspace.find(&call.workspace) else { continue };
        for change in &call.changed.changes {
            let path = root.join(&*change.path);
            if !is_file(&change.after) {
                created.remove(&path);
            } else if !is_file(&change.before) {
                created.insert(path, !call.changed.uncertain);
            }
        }
    }
    created
}

fn listing(plan: &CommitPlan) -> String {
    let what = if plan.is_merge { "a merge, with " } else { "" };
    let mut text = format!("Committing {what}{}:", counted(plan.files.len(), "file"));
    for StagedFile { status, path, renamed_from } in &plan.files {
        text += &match renamed_from {
            Some(old) => format!("\n  {status} {old} -> {path}"),
            None => format!("\n  {status} {path}"),
        };
    }
    text
}

fn left_out(files: &[(String, LeftOut)]) -> String {
    let files = if files.len() > MOST_NAMED { &by_folder(files) } else { files };
    let lines = by_reason(files, |reason| match reason {
        LeftOut::Secret => "may hold secrets",
        LeftOut::NotStaged => "not staged",
        LeftOut::Untracked => "untracked",
        LeftOut::Doubtful => "appeared during a long command, so may be yours",
    });
    format!("Left out, until you `git add` them:\n{}", lines.join("\n"))
}

/// Joins the files that share a top folder and a reason, so that a folder of packages is one name.
fn by_folder(files: &[(String, LeftOut)]) -> Vec<(String, LeftOut)> {
    let mut groups: BTreeMap<_, Vec<&String>> = BTreeMap::new();
    for (path, reason) in files {
        let top = path.split_inclusive('/').next().unwrap_or(path);
        groups.entry((top, *reason)).or_default().push(path);
    }
    let mut named = Vec::new();
    for ((top, reason), paths) in groups {
        named.push(match paths.as_slice() {
            [only] => ((*only).clone(), reason),
            _ => (format!("{} in {top}", counted(paths.len(), "file")), reason),
        });
    }
    named
}

async fn write_message(
    agent: &Agent,
    listing: &str,
    mut changes: Changes,
) -> Result<String, CommandError> {
    let diff = fit_diff(&mut changes);
    let mut task = format!("{}\n\n{diff}", head(listing, MESSAGE_DIFF_CHARS));
    if !changes.is_whole() {
        let unread = unread(&changes);
        task += &format!("\nNot shown, or not in full:\n{}", head(&unread, MESSAGE_DIFF_CHARS));
        let warning = format!("The message is written without reading all of these:\n{unread}");
        agent.recorder.notify(Level::Warning, warning);
    }
    let request = Delegation::internal("Committer", Purpose::CommitMessage, WRITE_MESSAGE, task);
    let written = agent.delegate(request).await?;
    let unfenced: Vec<_> = written.lines().filter(|line| !line.starts_with("```")).collect();
    Ok(unfenced.join("\n"))
}

/// Shares the room among the patches, so that a long one crowds out no other. Those that are cut or
/// left out are added to the unread files.
fn fit_diff(changes: &mut Changes) -> String {
    let mut patches = std::mem::take(&mut changes.patches);
    patches.sort_by_cached_key(|patch| patch.text.len());
    let mut diff = String::new();
    let mut room = MESSAGE_DIFF_CHARS;
    let mut waiting = patches.len();
    for patch in patches {
        let share = (room / waiting).max(SHORTEST_SHARE);
        waiting -= 1;
        if share > room {
            changes.unread.push((patch.path, Unread::NoRoom));
            continue;
        }
        let kept = head(&patch.text, share);
        room -= kept.chars().count();
        diff += kept;
        if kept.len() < patch.text.len() {
            diff += "\n[cut]\n";
            changes.unread.push((patch.path, Unread::TooLarge));
        }
    }
    diff
}

#[cfg(test)]
mod tests {
    use praisonai_workspace::Patch;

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

    #[test]
    fn a_long_patch_is_cut_and_named_and_leaves_room_for_the_short_ones() {
        let patch = |path: &str, length| Patch { path: path.to_owned(), text: path.repeat(length) };
        let mut changes =
            Changes { patches: vec![patch("a", 50_000), patch("b", 2000)], ..Changes::default() };
        assert_eq!(fit_diff(&mut changes), "b".repeat(2000) + &"a".repeat(10_000) + "\n[cut]\n");
        assert_eq!(changes.unread, [("a".to_owned(), Unread::TooLarge)]);
    }

    #[test]
    fn a_long_list_names_folders() {
        let mut paths: Vec<_> = (0..MOST_NAMED).map(|number| format!("lib/{number}")).collect();
        paths.extend(["notes".to_owned(), "src/a".to_owned()]);
        let files: Vec<_> = paths.into_iter().map(|path| (path, LeftOut::Untracked)).collect();
        assert!(left_out(&files).ends_with("\n  untracked: 100 files in lib/, notes, src/a"));
    }
}
