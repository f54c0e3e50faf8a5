//! `/undo`, `/revert`, `/redo` and `/diff`.

use praisonai_state::EventKind;
use praisonai_state::event::{FileChange, Level, Scope, TurnsUndone};
use praisonai_state::report::Report;
use praisonai_state::timeline::Turn;
use praisonai_state::words::{counted, head};

use super::Then;
use crate::run::{Agent, Stop};
use crate::supervisor::Supervisor;

const BOTH: Scope = Scope { files: true, chat: true };
const ENABLE: &str =
    "Enable it with `checkpoints.auto: true` in config or `PRAISONAI_CHECKPOINTS=on`.";
const LISTED: usize = 20;

pub(super) fn undo(supervisor: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    take_back(supervisor, arguments, false)
}

pub(super) fn revert(supervisor: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    take_back(supervisor, arguments, true)
}

fn take_back(supervisor: &Supervisor, arguments: &str, is_revert: bool) -> Result<Then, String> {
    let (mut count, mut scope) = (1, BOTH);
    for word in arguments.split_whitespace() {
        match (word, word.parse::<i64>()) {
            ("--files", _) if scope.files => scope.chat = false,
            ("--chat", _) if scope.chat => scope.files = false,
            ("last", _) if is_revert => count = 1,
            (_, Ok(number)) if is_revert => count = number.max(0) as usize,
            _ => {
                return Err("Usage: /undo [--files|--chat], or /revert [n|last] [--files|--chat]"
                    .to_owned());
            }
        }
    }
    let off = scope.files && supervisor.effects.workspace.checkpoints.is_none();
    if off && !scope.chat {
        return Err(format!("Workspace checkpointing is disabled. {ENABLE}"));
    }
    scope.files &= !off;
    Ok(Then::job(move |agent| async move {
        let mut turns: Vec<Turn> = agent
            .journal
            .read(|state| state.timeline.undoable(scope).into_iter().cloned().collect());
        if turns.is_empty() {
            agent.notify(Level::Output, "Undo: No checkpoints yet — nothing to undo.");
            return Ok(None);
        } else if !(1..=turns.len()).contains(&count) {
            return Err(format!("Can only revert 1..{} turn(s).", turns.len()).into());
        }
        let turns = turns.split_off(turns.len() - count);
        let made = turns.iter().filter(|_| scope.files).flat_map(Turn::changes).cloned().collect();
        let refusal = "Nothing was changed. /undo --chat takes back the conversation alone.";
        let left = reverse(&agent, made, refusal, |changes| {
            EventKind::TurnsUndone(TurnsUndone {
                count,
                turns: turns.iter().map(|turn| turn.run.clone()).collect(),
                scope,
                changes,
            })
        })
        .await?;

        let files = || turns.iter().filter(|_| scope.files).filter_map(|turn| turn.files.as_ref());
        let uncovered: Vec<_> =
            turns.iter().filter(|_| scope.files).flat_map(Turn::uncovered).cloned().collect();
        let moved = Scope {
            files: files().next().is_some(),
            chat: scope.chat && turns.iter().any(Turn::has_chat),
        };
        let mut report =
            headline(&turns, moved, left.is_empty() && uncovered.is_empty(), is_revert);
        report += &(listing("Left as they are", left) + &listing("Not covered", uncovered));
        if files().any(|files| files.ran_commands) {
            report += "\nCommands ran: what they did inside ignored folders, to .git or outside the workspace stays.";
        }
        if off {
            report += &format!(
                "\nWorkspace checkpointing is disabled, so files were left as they are. {ENABLE}"
            );
        }
        agent.notify(Level::Output, report + "\n/redo brings it back.");
        Ok(None)
    }))
}

fn headline(turns: &[Turn], moved: Scope, whole: bool, is_revert: bool) -> String {
    let Turn { run, number, label, .. } = &turns[0];
    let id = head(run.as_str(), 7);
    let restored = if whole { "restored" } else { "partly restored" };
    if is_revert {
        let what = [(moved.files, "files"), (moved.chat, "conversation")]
            .map(|(moved, name)| moved.then_some(name));
        return format!(
            "Reverted {} turn(s) — {} {restored} to {id}.",
            turns.len(),
            what.into_iter().flatten().collect::<Vec<_>>().join(" + ")
        );
    }
    let chat = moved.chat.then(|| format!("✓ Undone last turn\nRemoved: {label}"));
    let files = moved
        .files
        .then(|| format!("Undo: Workspace {restored} to `{id}` (turn {number}: {label})."));
    chat.into_iter().chain(files).collect::<Vec<_>>().join("\n")
}

fn listing(heading: &str, mut items: Vec<String>) -> String {
    items.sort();
    items.dedup();
    let more =
        (items.len() > LISTED).then(|| format!("and {} more", items.split_off(LISTED).len()));
    let rows: String = items.into_iter().chain(more).map(|item| format!("\n  {item}")).collect();
    if rows.is_empty() { rows } else { format!("\n{heading}:{rows}") }
}

/// Shows the diff, logs the `event`, and takes the changes back. Gives the files that stay as they are.
async fn reverse(
    agent: &Agent,
    made: Vec<FileChange>,
    refusal: &str,
    event: impl FnOnce(Vec<FileChange>) -> EventKind,
) -> Result<Vec<String>, Stop> {
    if made.is_empty() {
        agent.record(event(made));
        return Ok(Vec::new());
    }
    let planned = agent.in_workspace(move |workspace| {
        let restoration = workspace.tracker()?.plan_reversal(&made)?;
        Ok((workspace.tracker()?.describe(&restoration.changes, "")?, restoration))
    });
    let (diff, restoration) =
        planned.await.map_err(|why: praisonai_checkpoints::CheckpointError| {
            format!("Refused: {why}. {refusal}")
        })?;
    agent.journal.commit().await?;
    if agent.cancel.is_cancelled() {
        return Err(Stop::Cancelled);
    }
    if !diff.is_empty() {
        agent.journal.report(Level::Diff, Report::Diff { files: diff });
    }
    agent.record(event(restoration.changes.clone()));
    Ok([restoration.left.clone(), agent.restore().await?].concat())
}

pub(super) fn redo(_: &mut Supervisor, _: &str) -> Result<Then, String> {
    Ok(Then::job(|agent| async move {
        let Some(undone) = agent.journal.read(|state| state.timeline.redoable().cloned()) else {
            agent.notify(Level::Output, "Nothing to redo.");
            return Ok(None);
        };
        let left = reverse(&agent, undone.changes.clone(), "Nothing was changed.", |changes| {
            EventKind::TurnsRedone { changes }
        })
        .await?;
        let what = match (undone.has_chat(), undone.superseded) {
            (true, _) => "",
            (false, true) => " (files only: the conversation has gone on since)",
            (false, false) => " (files only)",
        };
        let label = undone.turns.first().map_or("", |turn| &turn.label);
        agent.notify(
            Level::Output,
            format!(
                "✓ Redone {}{what}: {label}{}",
                counted(undone.turns.len(), "turn"),
                listing("Left as they are", left)
            ),
        );
        Ok(None)
    }))
}

pub(super) fn diff(supervisor: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    if supervisor.effects.workspace.checkpoints.is_none() {
        return Ok(Then::Print(format!(
            "Workspace checkpointing is disabled, so /diff has no session baseline to compare against.\n\n{ENABLE}"
        )));
    }
    let mut words = shlex::split(arguments).ok_or("A quote is not closed.")?;
    let last_turn = words.extract_if(.., |word| word == "--turn" || word == "-t").count() > 0;
    let only = match words.as_slice() {
        [] => String::new(),
        [path] if !path.starts_with('-') => path.clone(),
        _ => return Err("Usage: /diff [--turn] [file]".to_owned()),
    };
    Ok(Then::job(move |agent| async move {
        if !last_turn && let Err(why) = agent.log_baseline().await {
            agent.notify(Level::Warning, format!("Only what file tools changed is shown: {why}."));
        }
        let (baseline, made) = agent.journal.read(|state| {
            let turns = state.timeline.undoable(Scope { files: true, chat: false });
            let first = if last_turn { turns.len().saturating_sub(1) } else { 0 };
            (
                state.timeline.baseline.clone(),
                turns[first..].iter().flat_map(|turn| turn.changes()).cloned().collect::<Vec<_>>(),
            )
        });
        let (cancel, path) = (agent.cancel.clone(), only.clone());
        let diff = agent.in_workspace(move |workspace| {
            if last_turn {
                workspace.tracker()?.describe(&made, &only)
            } else {
                workspace.tracker()?.diff_since(baseline.as_ref(), &made, &only, &cancel)
            }
        });
        match diff.await.map_err(|why| format!("There is no diff: {why}."))? {
            diff if diff.is_empty() => {
                let place =
                    if path.is_empty() { path } else { format!(" to {}", agent.existing(&path)?) };
                let span = if last_turn { "in the last turn" } else { "since the session began" };
                agent.notify(Level::Output, format!("No changes{place} {span}."));
            }
            files => agent.journal.report(Level::Diff, Report::Diff { files }),
        }
        Ok(None)
    }))
}
