//! What the agent is doing now, and its checklist.

use praisonai_state::event::{Purpose, RunKind};
use praisonai_state::ui::{Block, Body, Phase, Run};
use praisonai_state::words::counted;
use praisonai_state::{Timestamp, UIStateModel};

use super::line::{Line, Tone};
use super::{blocks, calls};
use crate::TICK_INTERVAL;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const INTERRUPT_HINT: &str = " · Esc to interrupt";
const MAX_CHECKLIST_ROWS: usize = 6;
/// Open blocks are among the latest, so no more than these are looked at.
const RECENT_BLOCKS: usize = 200;
/// A heading is looked for in this much of the end of the reasoning.
const RECENT_THOUGHT_BYTES: usize = 8192;

/// One line that says what is going on and for how long, and under it a running command's latest output.
pub(crate) fn activity(ui: &UIStateModel, now: Timestamp, columns: usize) -> Vec<Line> {
    let Some(run) = ui.foreground() else { return Vec::new() };
    if run.cancelling {
        return vec![Line::new(Tone::Warning, "⏹ Interrupting… (Ctrl-C again to stop waiting)")];
    }
    if let Some(retry) = ui.running.iter().find_map(|run| run.retry.as_ref()) {
        let seconds = retry.at.since(now).as_secs_f64().ceil();
        return vec![
            Line::new(Tone::Warning, &format!("⏳ Retrying in {seconds}s"))
                .and(Tone::Dim, INTERRUPT_HINT),
        ];
    }
    let elapsed = now.since(run.started_at.unwrap_or(now));
    let spinner =
        SPINNER[(elapsed.as_millis() / TICK_INTERVAL.as_millis()) as usize % SPINNER.len()];
    let time = if elapsed.as_secs() < 10 {
        format!("{}s", elapsed.as_secs())
    } else {
        blocks::duration(elapsed)
    };
    let end = Line::new(Tone::Dim, &format!(" · {time}{INTERRUPT_HINT}"));

    let is_in_background = |block: &Block| {
        block.run_id.as_ref().and_then(|id| ui.run(id)).is_some_and(|run| run.kind == RunKind::Task)
    };
    let recent = ui.transcript.blocks.iter().rev().take(RECENT_BLOCKS).map(AsRef::as_ref);
    let open: Vec<&Block> = recent.filter(|block| block.open && !is_in_background(block)).collect();
    let doing = Line::new(Tone::Accent, &format!("{spinner} {}", doing(ui, run, &open)));
    let mut lines = vec![doing.truncate(columns.saturating_sub(end.width()).max(2)).append(&end)];
    if let Some(Body::Tool(call)) = open.first().map(|block| &block.body) {
        lines.extend(calls::latest_output(call));
    }
    lines
}

/// `open` has the newest block first.
fn doing(ui: &UIStateModel, run: &Run, open: &[&Block]) -> String {
    let has_purpose = |purpose| ui.running.iter().any(|run| run.purpose == Some(purpose));
    match open.first().map(|block| &block.body) {
        Some(Body::Tool(call)) => {
            match open.iter().filter(|block| block.run_id == open[0].run_id).count() {
                1 => calls::activity(call),
                count => format!("{} and {}", calls::activity(call), counted(count - 1, "other")),
            }
        }
        Some(Body::Reasoning(text)) => {
            let start = text.len().saturating_sub(RECENT_THOUGHT_BYTES);
            let recent = text.since(start);
            match recent.lines().rfind(|line| line.starts_with("**") || line.starts_with("# ")) {
                Some(heading) => format!("Thinking: {}", blocks::thought_heading(heading)),
                None => "Thinking".to_owned(),
            }
        }
        Some(_) => "Answering".to_owned(),
        None if has_purpose(Purpose::Summary) => "Summing up the conversation".to_owned(),
        None if has_purpose(Purpose::CommitMessage) => "Writing the commit message".to_owned(),
        None if run.timing.phase == Phase::Model => "Waiting for the model".to_owned(),
        None => "Working".to_owned(),
    }
}

/// During a turn, the items around the current one. Between turns, one row if any are left to do.
pub(crate) fn checklist(ui: &UIStateModel) -> Vec<Line> {
    let items = &ui.checklist;
    let Some(current) = items.iter().position(|item| !item.done) else { return Vec::new() };
    let done = items.iter().filter(|item| item.done).count();
    let progress = format!("{done} of {} done", items.len());
    if ui.current_run().is_none() {
        return vec![Line::new(Tone::Dim, &format!("  ☐ {} · {progress}", items[current].text))];
    }
    let first = current.saturating_sub(1).min(items.len().saturating_sub(MAX_CHECKLIST_ROWS));
    let shown = items.iter().enumerate().skip(first).take(MAX_CHECKLIST_ROWS);
    let mut lines: Vec<_> =
        shown.map(|(index, item)| blocks::checklist_item(item, index == current)).collect();
    if items.len() > MAX_CHECKLIST_ROWS {
        lines.push(Line::new(Tone::Dim, &format!("    {progress}")));
    }
    lines
}
