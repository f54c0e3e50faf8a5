//! After an undo, each file that the user left alone is again as the turn found it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use praisonai_state::event::{RunKind, TurnsUndone};
use praisonai_state::{Event, EventKind, RunId, State};

use super::violation::Violation;

/// The content of each file of the workspace, by its path.
type Contents = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub(super) struct UndoWatcher {
    turns: HashMap<RunId, TurnStart>,
    /// The earliest turn of the undo whose files are being restored.
    undoing: Option<RunId>,
}

/// The workspace as a turn found it.
struct TurnStart {
    contents: Contents,
    /// The files that someone else has changed since.
    exempt: HashSet<String>,
}

impl UndoWatcher {
    pub(super) fn exempt(&mut self, path: &str) {
        for turn in self.turns.values_mut() {
            turn.exempt.insert(path.to_owned());
        }
    }

    pub(super) fn observe(
        &mut self,
        event: &Event,
        is_turn: bool,
        state: &State,
        root: &Path,
    ) -> Result<(), Violation> {
        match &event.kind {
            EventKind::RunStarted {} if is_turn => {
                let start = TurnStart { contents: read_contents(root), exempt: HashSet::new() };
                self.turns.insert(event.run_id.clone().unwrap_or_default(), start);
            }
            // An agent in the background works for the turn that started it, while later ones run.
            EventKind::ToolCallStarted(call) if is_in_background(event, state) => {
                self.exempt(&call.target);
            }
            EventKind::ToolCallCompleted(call) if is_in_background(event, state) => {
                self.exempt(&call.target);
                for file in &call.result.patched {
                    self.exempt(&file.seen.path);
                }
            }
            EventKind::TurnsUndone(undo) => self.undoing = earliest_restored(undo, state),
            EventKind::TurnsRedone(writes) => {
                // Files that come back after later turns have run are in none of those turns'
                // starts.
                let is_superseded =
                    state.timeline.redoable().is_some_and(|undone| undone.superseded);
                if is_superseded && !writes.changes.is_empty() {
                    self.turns.clear();
                }
            }
            EventKind::FilesRestored { .. } => self.check_restored(root)?,
            _ => {}
        }
        Ok(())
    }

    fn check_restored(&mut self, root: &Path) -> Result<(), Violation> {
        let Some(run) = self.undoing.take() else { return Ok(()) };
        let Some(start) = self.turns.get(&run) else { return Ok(()) };
        let now = read_contents(root);
        for path in start.contents.keys().chain(now.keys()) {
            if !start.exempt.contains(path) && start.contents.get(path) != now.get(path) {
                return Err(Violation::NotRestored(path.clone()));
            }
        }
        Ok(())
    }
}

fn is_in_background(event: &Event, state: &State) -> bool {
    let run = event.run_id.as_ref().and_then(|id| state.ui.run(id));
    run.is_some_and(|run| run.kind == RunKind::Task)
}

/// The earliest of the turns whose files an undo puts back.
fn earliest_restored(undo: &TurnsUndone, state: &State) -> Option<RunId> {
    if !undo.scope.files {
        return None;
    }
    let turns = state.timeline.undoable(undo.scope);
    let earliest =
        turns.iter().find(|turn| undo.turns.contains(&turn.run) && turn.files.is_some())?;
    Some(earliest.run.clone())
}

fn read_contents(root: &Path) -> Contents {
    let mut contents = Contents::new();
    for entry in walkdir::WalkDir::new(root).into_iter().flatten() {
        // Folders cannot be read, and so are left out.
        if let Ok(path) = entry.path().strip_prefix(root)
            && let Ok(bytes) = fs::read(entry.path())
        {
            contents.insert(path.display().to_string(), bytes);
        }
    }
    contents
}
