//! States, events and sessions as text, for `tui snapshot`, `tui trace`, `tui simulate` and
//! `session list`. All of it is safe to print.

use praisonai_state::ui::Run;
use praisonai_state::words::{excerpt, head, tail, thousands};
use praisonai_state::{Event, Summary, Timestamp, UIStateModel};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::printable;

/// `time` in the local zone, by a `strftime` format.
pub fn local_time(time: Timestamp, format: &str) -> String {
    let time = chrono::DateTime::from_timestamp_millis(time.0.cast_signed()).unwrap_or_default();
    time.with_timezone(&chrono::Local).format(format).to_string()
}

/// The name that a state or a role has in JSON.
pub(crate) fn name(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|value| value.as_str().map(str::to_owned))
        .unwrap_or_default()
}

pub fn state(ui: &UIStateModel) -> String {
    let rule = "─".repeat(60);
    let mut text = format!(
        "{rule}\n◉ PraisonAI │ Session: {} │ Model: {}",
        head(ui.session_id.as_str(), 8),
        ui.model
    );
    if ui.spend.usage.total() > 0 {
        text += &format!(" │ Tokens: {}", thousands(ui.spend.usage.total()));
    }
    if let Some(cost) = ui.spend.known_cost().filter(|cost| *cost > 0.0) {
        text += &format!(" │ ${cost:.4}");
    }
    if ui.is_processing() {
        text += " │ ⟳ Processing...";
    }
    text += &format!("\n{rule}\n\n[Chat History]\n");
    for message in ui.recent_messages() {
        text += &format!(
            "  {}: {}\n",
            name(message.role).to_uppercase(),
            excerpt(&message.content.to_string(), 100)
        );
    }
    if let Some(output) =
        ui.current_run().map(|run| run.output().to_string()).filter(|output| !output.is_empty())
    {
        text += &format!(
            "\n[Streaming] ({} chars)\n  {}\n",
            output.chars().count(),
            excerpt(tail(&output, 200), 200)
        );
    }
    text += &format!("\n[Queue] Queued: {} │ Running: {}\n", ui.queue.len(), ui.running.len());
    if !ui.approvals.is_empty() {
        text += &format!("\n[Pending Approvals] {}\n", ui.approvals.len());
        text.extend(
            ui.approvals.iter().take(3).map(|approval| format!("  ⚠ {}\n", approval.question.tool)),
        );
    }
    text += &format!("\n[UI] Screen: {} │ Focus: {}\n{rule}", name(ui.screen), name(ui.focus));
    printable(&text).into_owned()
}

pub fn recent_runs(ui: &UIStateModel) -> String {
    let row = |run: &Run| {
        vec![run.id.to_string(), run.agent.clone(), name(run.state), excerpt(&run.input.text, 50)]
    };
    table(&["ID", "Agent", "State", "Input"], ui.runs().take(5).map(row))
}

pub fn run_details(run: &Run) -> String {
    let mut text =
        format!("  ID: {}\n  Agent: {}\n  State: {}", run.id, run.agent, name(run.state));
    text += &format!("\n  Input: {}\n  Output: {}", run.input.text, run.output());
    text.extend(run.error.iter().map(|error| format!("\n  Error: {error}")));
    printable(&text).into_owned()
}

/// The type of an event, its run, and the first `width` characters of its data.
pub fn event_line(event: &Event, width: usize) -> String {
    let json = super::event_value(event).unwrap_or_default();
    let mut line = format!("{:<22}", json["event_type"].as_str().unwrap_or_default());
    line.extend(event.run_id.iter().map(|run| format!(" run={}", head(run.as_str(), 8))));
    if json["data"].as_object().is_some_and(|data| !data.is_empty()) {
        line += &format!(" {}", excerpt(&json["data"].to_string(), width));
    }
    printable(line.trim_end()).into_owned()
}

pub fn sessions(sessions: &[Summary]) -> String {
    let row = |session: &Summary| {
        vec![
            session.session_id.to_string(),
            excerpt(&session.name, 40),
            session.status.to_string(),
            session.event_count.to_string(),
            thousands(session.total_tokens),
            session.cost.map_or("unknown".to_owned(), praisonai_state::words::dollars),
            session.parent_id.as_ref().map_or("-".to_owned(), ToString::to_string),
            local_time(session.updated_at, "%Y-%m-%d %H:%M"),
        ]
    };
    table(
        &["ID", "Name", "Status", "Events", "Tokens", "Cost", "Parent", "Updated"],
        sessions.iter().map(row),
    )
}

/// Columns lined up under their headings.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let cell = |text: &String| printable(text).replace('\n', " ");
    let rows = rows.into_iter().map(|row| row.iter().map(cell).collect());
    let rows: Vec<Vec<String>> = [headings.iter().map(|text| (*text).to_owned()).collect()]
        .into_iter()
        .chain(rows)
        .collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| Some(row.get(column)?.width())).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..headings.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.width()));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
