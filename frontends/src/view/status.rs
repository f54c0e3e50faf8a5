//! The status line and the queue.

use praisonai_state::ui::RunState;
use praisonai_state::words::excerpt;
use praisonai_state::{Timestamp, UIStateModel};

use super::line::{Line, Tone};

const SHOWN_QUEUE: usize = 3;

pub(crate) fn status(ui: &UIStateModel, now: Timestamp) -> Line {
    let mut line = match ui.foreground() {
        Some(run) if run.cancelling => {
            Line::new(Tone::Warning, "⏹ Interrupting… (Ctrl-C again to stop waiting) · ")
        }
        Some(_) if let Some(retry) = ui.running.iter().find_map(|run| run.retry.as_ref()) => {
            let seconds = retry.at.since(now).as_secs_f64().ceil();
            Line::new(Tone::Warning, &format!("⏳ Retrying in {seconds}s"))
                .and(Tone::Dim, " · Ctrl-C to interrupt · ")
        }
        Some(run) => {
            let seconds = now.since(run.started_at.unwrap_or(now)).as_secs();
            Line::new(Tone::Accent, &format!("⏳ {seconds}s"))
                .and(Tone::Dim, " · Ctrl-C to interrupt · ")
        }
        None => Line::default(),
    };
    line.push(Tone::Dim, &format!("{} · ", ui.model));
    if ui.plan {
        line.push(Tone::Warning, "[PLAN]")
    } else {
        line.push(Tone::Dim, &ui.mode.to_string())
    }
    if !ui.queue.is_empty() {
        line.push(Tone::Dim, &format!(" · {} queued", ui.queue.len()));
    }
    line
}

pub(crate) fn queue(ui: &UIStateModel) -> impl Iterator<Item = Line> {
    ui.queue.iter().take(SHOWN_QUEUE).map(|run| {
        let paused = if run.state == RunState::Paused { "(paused) " } else { "" };
        Line::new(Tone::Dim, &format!("↳ {paused}{}", excerpt(run.input.shown(), 200)))
    })
}
