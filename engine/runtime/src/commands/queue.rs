//! `/queue` and `/steer`.

use praisonai_state::ui::RunState;
use praisonai_state::words::{counted, excerpt};
use praisonai_state::{EventKind, UIStateModel};

use super::Then;
use crate::supervisor::Supervisor;

pub(super) fn queue(supervisor: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    let journal = &supervisor.journal;
    let ui = journal.read(|state| state.ui.clone());
    let words: Vec<_> = arguments.split_whitespace().collect();
    Ok(Then::Print(match words.as_slice() {
        [] => listing(&ui),
        ["clear"] => {
            for run in &ui.queue {
                journal.record(Some(&run.as_ref().into()), EventKind::RunCancelled {});
            }
            format!("✓ Cleared {}", counted(ui.queue.len(), "queued message"))
        }
        ["remove", number] => {
            let run = number.parse().ok().and_then(|index: usize| ui.queue.get(index));
            let run = run.ok_or_else(|| {
                format!("There is no queued message {number}. /queue shows their numbers.")
            })?;
            journal.record(Some(&run.as_ref().into()), EventKind::RunCancelled {});
            format!("✓ Removed: {}", excerpt(run.input.shown(), 70))
        }
        ["resume"] => {
            let paused: Vec<_> =
                ui.queue.iter().filter(|run| run.state == RunState::Paused).collect();
            for run in &paused {
                journal.record(Some(&run.as_ref().into()), EventKind::RunResumed {});
            }
            format!("✓ Resumed {}", counted(paused.len(), "paused message"))
        }
        _ => return Err("Usage: /queue, /queue clear, /queue remove N or /queue resume".to_owned()),
    }))
}

fn listing(ui: &UIStateModel) -> String {
    let mut text = if ui.current_run().is_some() { "⏳ Processing...\n\n" } else { "" }.to_owned();
    if ui.queue.is_empty() {
        return text + "No messages in queue";
    }
    text += &format!("Queued Messages ({}):\n", ui.queue.len());
    for (index, run) in ui.queue.iter().enumerate() {
        let paused = if run.state == RunState::Paused { " (paused)" } else { "" };
        text += &format!("  {index}. ↳ {}{paused}\n", excerpt(run.input.shown(), 70));
    }
    text += "\nUse /queue clear to clear, /queue remove N to remove";
    if ui.queue.iter().any(|run| run.state == RunState::Paused) {
        text += ", /queue resume to send";
    }
    text
}

pub(super) fn steer(_: &mut Supervisor, text: &str) -> Result<Then, String> {
    if text.is_empty() {
        Err("Usage: /steer TEXT".to_owned())
    } else {
        Ok(Then::Steer(text.to_owned()))
    }
}
