use praisonai_state::RunId;
use praisonai_state::event::{ChecklistItem, Scope};
use praisonai_state::report::{TurnLabel, Undo};

use super::*;

fn undo(change: impl FnOnce(&mut Undo)) -> String {
    let turn = TurnLabel { run_id: RunId::new("0123456789"), number: 3, label: "Fix it".into() };
    let mut undo = Undo {
        rewind: false,
        revert: false,
        turns: vec![turn],
        restored: Scope::BOTH,
        left: Vec::new(),
        uncovered: Vec::new(),
        kept: Vec::new(),
        brought_back: Vec::new(),
        repositories: Vec::new(),
        running_tasks: Vec::new(),
        ran_commands: false,
        checkpoints_off: false,
    };
    change(&mut undo);
    report_text(&Report::Undo(undo))
}

#[test]
fn an_undo_names_the_sides_that_went_back() {
    assert_eq!(
        undo(|_| {}),
        "✓ Undone last turn\nRemoved: Fix it\nUndo: Workspace restored to `0123456` (turn 3: Fix it).\n/redo brings it back."
    );
    let files_alone = undo(|undo| {
        undo.revert = true;
        undo.restored = Scope::FILES;
    });
    assert_eq!(
        files_alone,
        "Reverted 1 turn(s) — files restored to 0123456.\n/redo brings it back."
    );
}

#[test]
fn an_undo_that_left_files_is_never_called_restored_and_lists_twenty() {
    let text = undo(|undo| undo.left = (10..33).chain([10]).map(|n| format!("f{n}")).collect());
    assert!(text.contains("Workspace partly taken back"), "{text}");
    assert!(text.contains("Left as they are:\n  f10\n  f11\n"), "{text}");
    assert!(text.contains("  f29\n  and 3 more\n"), "{text}");
}

#[test]
fn a_checklist_ticks_what_is_done() {
    let item = |text: &str, done| ChecklistItem { text: text.into(), done };
    let items = vec![item("read", true), item("write", false)];
    assert_eq!(report_text(&Report::Checklist { items }), "☑ read\n☐ write");
}
