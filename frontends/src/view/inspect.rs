//! States, events and sessions as plain text, for subcommands such as `tui snapshot`, `tui trace`
//! and `session list`. All of it is safe to print.

use praisonai_state::ui::Run;
use praisonai_state::words::{dollars, excerpt, head, tail, thousands};
use praisonai_state::{Event, Summary, Timestamp, UIStateModel};
use serde::Serialize;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::escape::printable;
use super::event::event_value;

/// The space between two columns of a table.
const COLUMN_GAP: usize = 2;

/// `time` in the local zone, written by a `strftime` format.
pub fn local_time(time: Timestamp, format: &str) -> String {
    let time = chrono::DateTime::from_timestamp_millis(time.0.cast_signed()).unwrap_or_default();
    time.with_timezone(&chrono::Local).format(format).to_string()
}

/// The name that a variant of an enum has in JSON, so that text and JSON use the same word.
pub(crate) fn json_name(variant: impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(Value::String(name)) => name,
        _ => String::new(),
    }
}

/// An overview of a snapshot: its session, latest messages, queue, questions and screen.
pub fn state(ui: &UIStateModel) -> String {
    let rule = "─".repeat(60);
    let mut text = format!("{rule}\n{}\n{rule}\n\n[Chat History]\n", headline(ui));
    for message in ui.recent_messages() {
        let role = json_name(message.role).to_uppercase();
        text += &format!("  {role}: {}\n", excerpt(&message.content.to_string(), 100));
    }
    let output = ui.current_run().map(|run| run.output().to_string()).unwrap_or_default();
    if !output.is_empty() {
        text += &format!("\n[Streaming] ({} chars)\n", output.chars().count());
        text += &format!("  {}\n", excerpt(tail(&output, 200), 200));
    }
    text += &format!("\n[Queue] Queued: {} │ Running: {}\n", ui.queue.len(), ui.running.len());
    if !ui.approvals.is_empty() {
        text += &format!("\n[Pending Approvals] {}\n", ui.approvals.len());
        for approval in ui.approvals.iter().take(3) {
            text += &format!("  ⚠ {}\n", approval.question.tool);
        }
    }
    text += &format!("\n[UI] Screen: {} │ Focus: {}\n", json_name(ui.screen), json_name(ui.focus));
    text += &rule;
    printable(&text).into_owned()
}

fn headline(ui: &UIStateModel) -> String {
    let session = head(ui.session_id.as_str(), 8);
    let mut text = format!("◉ PraisonAI │ Session: {session} │ Model: {}", ui.model);
    if ui.spend.usage.total() > 0 {
        text += &format!(" │ Tokens: {}", thousands(ui.spend.usage.total()));
    }
    if let Some(cost) = ui.spend.known_cost()
        && cost > 0.0
    {
        text += &format!(" │ ${cost:.4}");
    }
    if ui.is_processing() {
        text += " │ ⟳ Processing...";
    }
    text
}

/// A table of the five newest runs.
pub fn recent_runs(ui: &UIStateModel) -> String {
    let rows = ui.runs().take(5).map(|run| {
        let input = excerpt(&run.input.text, 50);
        vec![run.id.to_string(), run.agent.clone(), json_name(run.state), input]
    });
    table(&["ID", "Agent", "State", "Input"], rows)
}

/// A run with its whole input and output, one field a line.
pub fn run_details(run: &Run) -> String {
    let mut lines = vec![
        format!("  ID: {}", run.id),
        format!("  Agent: {}", run.agent),
        format!("  State: {}", json_name(run.state)),
        format!("  Input: {}", run.input.text),
        format!("  Output: {}", run.output()),
    ];
    if let Some(error) = &run.error {
        lines.push(format!("  Error: {error}"));
    }
    printable(&lines.join("\n")).into_owned()
}

/// The type of an event, its run, and the first `width` characters of its data.
pub fn event_line(event: &Event, width: usize) -> String {
    let json = event_value(event).unwrap_or_default();
    let mut line = format!("{:<22}", json["event_type"].as_str().unwrap_or_default());
    if let Some(run_id) = &event.run_id {
        line += &format!(" run={}", head(run_id.as_str(), 8));
    }
    if json["data"].as_object().is_some_and(|data| !data.is_empty()) {
        line += &format!(" {}", excerpt(&json["data"].to_string(), width));
    }
    printable(line.trim_end()).into_owned()
}

/// A table of sessions, in the order given.
pub fn sessions(sessions: &[Summary]) -> String {
    let rows = sessions.iter().map(|session| {
        vec![
            session.session_id.to_string(),
            excerpt(&session.name, 40),
            session.status.to_string(),
            session.event_count.to_string(),
            thousands(session.total_tokens),
            session.cost.map_or("unknown".to_owned(), dollars),
            session.parent_id.as_ref().map_or("-".to_owned(), ToString::to_string),
            local_time(session.updated_at, "%Y-%m-%d %H:%M"),
        ]
    });
    table(&["ID", "Name", "Status", "Events", "Tokens", "Cost", "Parent", "Updated"], rows)
}

/// Columns lined up under their headings. Each row is one line, whatever its cells contain.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut cells: Vec<Vec<String>> = vec![headings.iter().map(ToString::to_string).collect()];
    for row in rows {
        cells.push(row.iter().map(|cell| printable(cell).replace('\n', " ")).collect());
    }

    let mut widths = vec![0; headings.len()];
    for row in &cells {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }

    let mut lines = Vec::new();
    for row in &cells {
        let mut line = String::new();
        for (width, cell) in widths.iter().zip(row) {
            line += cell;
            line += &" ".repeat(width - cell.width() + COLUMN_GAP);
        }
        lines.push(line.trim_end().to_owned());
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_lines_up_wide_characters_and_keeps_each_row_on_one_line() {
        let rows = [vec!["日本語", "a\nb"], vec!["\x1b"]];
        let rows = rows.map(|row| row.into_iter().map(str::to_owned).collect());
        assert_eq!(table(&["ID", "Name"], rows), "ID      Name\n日本語  a b\n␛");
    }
}
