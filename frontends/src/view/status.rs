//! The status line, the queued messages above it, and the line that is printed on exit.

use praisonai_state::ui::{Run, RunState};
use praisonai_state::words::{counted, dollars, excerpt, thousands};
use praisonai_state::{Timestamp, UIStateModel};

use super::line::{Line, Tone};

const MAX_QUEUE_LINES: usize = 3;
const INTERRUPT_HINT: &str = " · Esc to interrupt";

/// How long a field stays when the status line is too wide. The lowest is dropped first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    Lowest,
    Low,
    Medium,
    High,
    Essential,
}

/// One of the facts on the status line.
struct Field {
    priority: Priority,
    tone: Tone,
    text: String,
}

impl Field {
    fn dim(priority: Priority, text: String) -> Self {
        Self { priority, tone: Tone::Dim, text }
    }
}

/// What the agent is doing, followed by as many facts about the session as fit in `columns`.
pub(crate) fn status(ui: &UIStateModel, now: Timestamp, columns: usize) -> Line {
    let activity = activity(ui, now);
    let fields = fields(ui);
    for least in [Priority::Lowest, Priority::Low, Priority::Medium, Priority::High] {
        let line = join(&activity, &fields, least);
        if line.width() <= columns {
            return line;
        }
    }
    join(&activity, &fields, Priority::Essential).truncate(columns)
}

/// The start of the status line, which is empty when nothing is running.
fn activity(ui: &UIStateModel, now: Timestamp) -> Line {
    let Some(run) = ui.foreground() else { return Line::default() };
    if run.cancelling {
        return Line::new(Tone::Warning, "⏹ Interrupting… (Ctrl-C again to stop waiting)");
    }
    if let Some(retry) = ui.running.iter().find_map(|run| run.retry.as_ref()) {
        let seconds = retry.at.since(now).as_secs_f64().ceil();
        return Line::new(Tone::Warning, &format!("⏳ Retrying in {seconds}s"))
            .and(Tone::Dim, INTERRUPT_HINT);
    }
    let seconds = now.since(run.started_at.unwrap_or(now)).as_secs();
    Line::new(Tone::Accent, &format!("⏳ {seconds}s")).and(Tone::Dim, INTERRUPT_HINT)
}

fn fields(ui: &UIStateModel) -> Vec<Field> {
    let mut fields = vec![Field::dim(Priority::Medium, ui.model.clone())];
    if ui.plan {
        let text = "[PLAN]".to_owned();
        fields.push(Field { priority: Priority::Essential, tone: Tone::Warning, text });
    } else {
        fields.push(Field::dim(Priority::High, ui.mode.to_string()));
    }
    if ui.context_tokens > 0 {
        fields.push(Field::dim(Priority::Low, context_used(ui)));
    }
    if let Some(cost) = ui.spend.known_cost()
        && cost > 0.0
    {
        fields.push(Field::dim(Priority::Lowest, dollars(cost)));
    }
    if !ui.queue.is_empty() {
        fields.push(Field::dim(Priority::High, format!("{} queued", ui.queue.len())));
    }
    let running_tasks = ui.tasks().filter(|task| task.ended_at.is_none()).count();
    if running_tasks > 0 {
        fields.push(Field::dim(Priority::High, counted(running_tasks, "task")));
    }
    fields
}

fn context_used(ui: &UIStateModel) -> String {
    let Some(window) = ui.window else {
        return format!("{} tokens", thousands(ui.context_tokens));
    };
    let percent = (100 * ui.context_tokens).div_ceil(window.tokens.max(1));
    format!("{percent}% context")
}

/// The activity, followed by the fields that have at least the priority `least`.
fn join(activity: &Line, fields: &[Field], least: Priority) -> Line {
    let mut line = activity.clone();
    for field in fields.iter().filter(|field| field.priority >= least) {
        if !line.is_empty() {
            line.push(Tone::Dim, " · ");
        }
        line.push(field.tone, &field.text);
    }
    line
}

/// A line for each of the first few queued messages.
pub(crate) fn queue(ui: &UIStateModel) -> impl Iterator<Item = Line> {
    ui.queue.iter().take(MAX_QUEUE_LINES).map(|run| queued_message(run))
}

fn queued_message(run: &Run) -> Line {
    let note = if run.state == RunState::Paused {
        "(paused) "
    } else if run.steers {
        "(at the next step) "
    } else {
        ""
    };
    Line::new(Tone::Dim, &format!("↳ {note}{}", excerpt(run.input.shown(), 200)))
}

/// The last line on exit. It says how to resume the session, if that is saved and not empty.
pub(crate) fn farewell(ui: &UIStateModel, is_saved: bool) -> String {
    if is_saved && !ui.title.is_empty() {
        format!("Goodbye! To resume this session: praisonai -s {}", ui.session_id)
    } else {
        "Goodbye!".to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::line::plain_text;

    #[test]
    fn a_narrow_status_line_drops_the_least_important_facts_first() {
        let mut ui = UIStateModel {
            model: "gpt-4o".to_owned(),
            plan: true,
            context_tokens: 1200,
            ..UIStateModel::default()
        };
        ui.spend.cost = 1.5;
        let cases = [
            (80, "gpt-4o · [PLAN] · 1,200 tokens · $1.5000"),
            (30, "gpt-4o · [PLAN] · 1,200 tokens"),
            (29, "gpt-4o · [PLAN]"),
            (14, "[PLAN]"),
            (4, "[PL…"),
        ];
        for (columns, expected) in cases {
            assert_eq!(plain_text(&[status(&ui, Timestamp(0), columns)]), [expected]);
        }
    }
}
