//! The status line and the queue.

use praisonai_state::ui::RunState;
use praisonai_state::words::{counted, dollars, excerpt, thousands};
use praisonai_state::{Timestamp, UIStateModel};

use super::line::{Line, Tone};

const SHOWN_QUEUE: usize = 3;

pub(crate) fn status(ui: &UIStateModel, now: Timestamp, columns: usize) -> Line {
    let line = match ui.foreground() {
        Some(run) if run.cancelling => {
            Line::new(Tone::Warning, "⏹ Interrupting… (Ctrl-C again to stop waiting)")
        }
        Some(_) if let Some(retry) = ui.running.iter().find_map(|run| run.retry.as_ref()) => {
            let seconds = retry.at.since(now).as_secs_f64().ceil();
            Line::new(Tone::Warning, &format!("⏳ Retrying in {seconds}s"))
                .and(Tone::Dim, " · Esc to interrupt")
        }
        Some(run) => {
            let seconds = now.since(run.started_at.unwrap_or(now)).as_secs();
            Line::new(Tone::Accent, &format!("⏳ {seconds}s")).and(Tone::Dim, " · Esc to interrupt")
        }
        None => Line::default(),
    };
    let context = match ui.window {
        _ if ui.context_tokens == 0 => None,
        Some(window) => {
            Some(format!("{}% context", (100 * ui.context_tokens).div_ceil(window.tokens.max(1))))
        }
        None => Some(format!("{} tokens", thousands(ui.context_tokens))),
    };
    let mode = if ui.plan {
        (Tone::Warning, "[PLAN]".to_owned())
    } else {
        (Tone::Dim, ui.mode.to_string())
    };
    // Each with how soon it goes when there is too little room.
    let mut parts = vec![(2, (Tone::Dim, ui.model.clone())), (if ui.plan { 0 } else { 1 }, mode)];
    let cost = ui.spend.known_cost().filter(|cost| *cost > 0.0).map(dollars);
    let queued = (!ui.queue.is_empty()).then(|| format!("{} queued", ui.queue.len()));
    let tasks = ui.tasks().filter(|task| task.ended_at.is_none()).count();
    let tasks = (tasks > 0).then(|| counted(tasks, "task"));
    for (rank, text) in [(3, context), (4, cost), (1, queued), (1, tasks)] {
        parts.extend(text.map(|text| (rank, (Tone::Dim, text))));
    }
    let joined = |most: u8| {
        let kept = parts.iter().filter(|(rank, _)| *rank <= most);
        kept.fold(line.clone(), |line, (_, (tone, text))| {
            if line.is_empty() { line } else { line.and(Tone::Dim, " · ") }.and(*tone, text)
        })
    };
    (0..=4)
        .rev()
        .map(joined)
        .find(|line| line.width() <= columns)
        .unwrap_or_else(|| joined(0).fitted(columns))
}

pub(crate) fn queue(ui: &UIStateModel) -> impl Iterator<Item = Line> {
    ui.queue.iter().take(SHOWN_QUEUE).map(|run| {
        let paused = if run.state == RunState::Paused {
            "(paused) "
        } else if run.steers {
            "(at the next step) "
        } else {
            ""
        };
        Line::new(Tone::Dim, &format!("↳ {paused}{}", excerpt(run.input.shown(), 200)))
    })
}

/// With the way back to a session that is `saved` and has anything in it.
pub(crate) fn farewell(ui: &UIStateModel, saved: bool) -> String {
    if saved && !ui.title.is_empty() {
        format!("Goodbye! To resume this session: praisonai -s {}", ui.session_id)
    } else {
        "Goodbye!".to_owned()
    }
}
