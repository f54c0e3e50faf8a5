//! The status line, the queued messages above it, and the line that is printed on exit.

use praisonai_state::ui::{Run, RunState};
use praisonai_state::words::{counted, dollars, excerpt, thousands};
use praisonai_state::{ApprovalMode, UIStateModel};

use super::line::{Line, Tone};

const MAX_QUEUE_LINES: usize = 3;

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

/// As many facts about the session as fit in `columns`.
pub(crate) fn status(ui: &UIStateModel, branch: Option<&str>, columns: usize) -> Line {
    let fields = fields(ui, branch);
    for least in [Priority::Lowest, Priority::Low, Priority::Medium, Priority::High] {
        let line = join(&fields, least);
        if line.width() <= columns {
            return line;
        }
    }
    join(&fields, Priority::Essential).truncate(columns)
}

fn fields(ui: &UIStateModel, branch: Option<&str>) -> Vec<Field> {
    let effort = ui.effort.map(|effort| format!(" {effort}")).unwrap_or_default();
    let (tone, mode) = match ui.effective_mode() {
        ApprovalMode::Plan => (Tone::Warning, "[PLAN]".to_owned()),
        mode @ ApprovalMode::Bypass => (Tone::Bad, mode.to_string()),
        mode @ (ApprovalMode::AcceptEdits | ApprovalMode::Auto) => (Tone::Accent, mode.to_string()),
        mode => (Tone::Dim, mode.to_string()),
    };
    let mut fields = vec![
        Field::dim(Priority::Medium, format!("{}{effort}", ui.model)),
        Field { priority: Priority::Essential, tone, text: mode },
    ];
    if ui.context_tokens > 0 {
        fields.push(Field::dim(Priority::High, context_used(ui)));
    }
    if let Some(cost) = ui.spend.known_cost()
        && cost > 0.0
    {
        fields.push(Field::dim(Priority::High, dollars(cost)));
    }
    if !ui.queue.is_empty() {
        fields.push(Field::dim(Priority::Low, format!("{} queued", ui.queue.len())));
    }
    let running_tasks = ui.tasks().filter(|task| task.ended_at.is_none()).count();
    if running_tasks > 0 {
        fields.push(Field::dim(Priority::Medium, counted(running_tasks, "task")));
    }
    fields.extend(branch.map(|branch| Field::dim(Priority::Low, excerpt(branch, 30))));
    if ui.turn_count == 0 {
        fields.push(Field::dim(Priority::Lowest, "Shift-Tab changes the mode".to_owned()));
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

/// The fields that have at least the priority `least`.
fn join(fields: &[Field], least: Priority) -> Line {
    let mut line = Line::default();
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
            (50, "gpt-4o · [PLAN] · 1,200 tokens · $1.5000 · main"),
            (40, "gpt-4o · [PLAN] · 1,200 tokens · $1.5000"),
            (39, "[PLAN] · 1,200 tokens · $1.5000"),
            (14, "[PLAN]"),
            (4, "[PL…"),
        ];
        for (columns, expected) in cases {
            assert_eq!(plain_text(&[status(&ui, Some("main"), columns)]), [expected]);
        }
    }
}
