//! An event in the JSON that users are promised: its facts, and beside them the same in words.

use praisonai_state::event::{Preview, Question};
use praisonai_state::{Event, EventKind};
use serde_json::Value;

use super::report::notice_text;
use super::{diff, json};

/// The words that an event's JSON has besides its facts, with the path to them under `data`.
fn words(kind: &EventKind) -> Option<(&'static [&'static str], String)> {
    match kind {
        EventKind::NoticeShown(notice) if notice.report.is_some() => {
            Some((&["text"], notice_text(notice).into_owned()))
        }
        EventKind::ToolApprovalRequired(Question { preview: Preview::Diff(file), .. }) => {
            Some((&["preview", "diff"], diff::unified_text(file)))
        }
        _ => None,
    }
}

/// An event as `--jsonl` prints it. A report also has its `text`, and a preview its unified `diff`.
pub fn event_value(event: &Event) -> Result<Value, serde_json::Error> {
    let mut value = serde_json::from_slice::<Value>(&serde_json::to_vec(event)?)?;
    if let Some((path, text)) = words(&event.kind) {
        let mut field = &mut value["data"];
        for key in path {
            field = &mut field[key];
        }
        *field = text.into();
    }
    Ok(value)
}

/// [`event_value`] as one line that is safe to print.
pub fn event_json(event: &Event) -> Result<String, serde_json::Error> {
    // Most events have no words to add, and need not be made into a tree first.
    let line = if words(&event.kind).is_none() {
        serde_json::to_string(event)?
    } else {
        event_value(event)?.to_string()
    };
    Ok(json(&line).into_owned())
}
