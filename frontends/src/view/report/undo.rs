//! `/undo`, `/revert` and `/redo`.

use std::collections::BTreeSet;

use praisonai_state::report::{Redo, RewindPoint, TurnLabel, Undo};
use praisonai_state::words::{counted, head};

const LISTED_FILES: usize = 20;
const ID_CHARS: usize = 7;

const KEPT: &str = "Left because the changes may be yours";
const BROUGHT_BACK: &str = "Brought back, though it may be you who deleted them";
const COMMANDS_RAN: &str = "Commands ran: what they did in build or dependency folders, to .git or outside the workspace stays.";
const CHECKPOINTS_OFF: &str = "Workspace checkpointing is disabled, so files were left as they are. \
    Enable it with `checkpoints.auto: true` in config or `PRAISONAI_CHECKPOINTS=on`.";

pub(super) fn undo(undo: &Undo) -> String {
    let mut lines = match undo.turns.first() {
        Some(earliest) => headline(undo, earliest),
        None => Vec::new(),
    };
    list_files(&mut lines, "Left as they are", &undo.left);
    list_files(&mut lines, "Not covered", &undo.uncovered);
    list_files(&mut lines, BROUGHT_BACK, &undo.brought_back);
    let kept: Vec<String> = undo.kept.iter().map(|file| file.path.clone()).collect();
    list_files(&mut lines, KEPT, &kept);
    if !kept.is_empty() {
        lines.push("/undo --all takes them back too.".to_owned());
    }
    lines.extend(undo.repositories.iter().map(super::git::not_taken_back));
    for task in &undo.running_tasks {
        lines.push(format!(
            "Task {task} is still running, and what it changes from now on cannot be undone. /tasks cancel {task} stops it."
        ));
    }
    if undo.ran_commands {
        lines.push(COMMANDS_RAN.to_owned());
    }
    if undo.checkpoints_off {
        lines.push(CHECKPOINTS_OFF.to_owned());
    }
    lines.push("/redo brings it back.".to_owned());
    lines.join("\n")
}

pub(super) fn rewind_points(points: &[RewindPoint]) -> String {
    if points.is_empty() {
        return "There is no message to go back to.".to_owned();
    }
    let mut text = String::new();
    for RewindPoint { turn, file_count, .. } in points {
        text +=
            &format!("{:>3}  {:<9}  {}\n", turn.number, counted(*file_count, "file"), turn.label);
    }
    text + "/rewind N goes back to before message N. With --files or --chat, it takes back only that."
}

fn headline(undo: &Undo, earliest: &TurnLabel) -> Vec<String> {
    let TurnLabel { run_id, number, label } = earliest;
    let id = head(run_id.as_str(), ID_CHARS);
    let is_whole = undo.left.is_empty()
        && undo.uncovered.is_empty()
        && undo.kept.is_empty()
        && undo.repositories.is_empty();
    let restored = if is_whole { "restored" } else { "partly taken back" };
    if undo.revert || undo.rewind {
        let sides = match (undo.restored.files, undo.restored.chat) {
            (true, true) => "files + conversation",
            (true, false) => "files",
            (false, _) => "conversation",
        };
        if undo.rewind {
            let turns = counted(undo.turns.len(), "turn");
            return vec![format!("Rewound {turns}, to before “{label}”: {sides} {restored}.")];
        }
        return vec![format!(
            "Reverted {} turn(s) — {sides} {restored} to {id}.",
            undo.turns.len()
        )];
    }
    let mut lines = Vec::new();
    if undo.restored.chat {
        lines.push("✓ Undone last turn".to_owned());
        lines.push(format!("Removed: {label}"));
    }
    if undo.restored.files {
        lines.push(format!("Undo: Workspace {restored} to `{id}` (turn {number}: {label})."));
    }
    lines
}

pub(super) fn completed(left: &[String]) -> String {
    let except = if left.is_empty() { "" } else { ", except for those below" };
    let mut lines = vec![format!("Undo: The files that were left are taken back{except}.")];
    list_files(&mut lines, "Left as they are", left);
    lines.push("/redo brings it back.".to_owned());
    lines.join("\n")
}

pub(super) fn no_undo(file: Option<&str>, reason: &str) -> String {
    match file {
        Some(file) => {
            format!("/undo will not be able to take back this change to {file}: {reason}.")
        }
        None => format!("/undo will not be able to take back what commands change here: {reason}."),
    }
}

pub(super) fn not_covered(count: usize, first: &[String]) -> String {
    let mut text =
        format!("/undo will not be able to take back what commands do to {}", first.join(", "));
    if count > first.len() {
        text += &format!(" and {} more", count - first.len());
    }
    text + "."
}

pub(super) fn redo(redo: &Redo) -> String {
    let extent = match (redo.chat, redo.superseded) {
        (true, _) => "",
        (false, true) => " (files only: the conversation has gone on since)",
        (false, false) => " (files only)",
    };
    let turns = counted(redo.turns.len(), "turn");
    let label = redo.turns.first().map_or("", |turn| &turn.label);
    let redone = if redo.left.is_empty() { "✓ Redone" } else { "Partly redone" };
    let mut lines = vec![format!("{redone} {turns}{extent}: {label}")];
    list_files(&mut lines, "Left as they are", &redo.left);
    lines.join("\n")
}

/// Adds the first few files under a heading, in order and once each.
fn list_files(lines: &mut Vec<String>, heading: &str, files: &[String]) {
    if files.is_empty() {
        return;
    }
    let files: BTreeSet<_> = files.iter().collect();
    lines.push(format!("{heading}:"));
    lines.extend(files.iter().take(LISTED_FILES).map(|file| format!("  {file}")));
    if files.len() > LISTED_FILES {
        lines.push(format!("  and {} more", files.len() - LISTED_FILES));
    }
}
