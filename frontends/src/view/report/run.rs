//! What a run shows along its way: its checklist, its retries and its interruption.

use praisonai_state::event::{ChecklistItem, Retry, RunKind};

pub(super) fn checklist(items: &[ChecklistItem]) -> String {
    let row = |item: &ChecklistItem| format!("{} {}", if item.done { '☑' } else { '☐' }, item.text);
    items.iter().map(row).collect::<Vec<_>>().join("\n")
}

pub(super) fn retry(retry: &Retry, seconds: u64, retracted: bool) -> String {
    let Retry { number, limit, reason, .. } = retry;
    let reason = reason.trim_end_matches('.');
    let void = if retracted { " The reply that it had begun is void." } else { "" };
    format!("{reason}.{void} Retry {number} of {limit} in {seconds} s.")
}

pub(super) fn interrupted(run: RunKind, leaving: bool) -> &'static str {
    match run {
        RunKind::Turn if leaving => "Turn interrupted: the program was closed.",
        RunKind::Turn => "Turn interrupted by user.",
        _ => "Interrupted.",
    }
}
