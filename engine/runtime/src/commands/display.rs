//! The commands that show more of the conversation, or show it differently.

use praisonai_state::EventKind;
use praisonai_state::diff::FileDiff;
use praisonai_state::event::{Level, Switch};
use praisonai_state::report::Report;
use praisonai_state::ui::{Body, Role, Screen};
use praisonai_state::words::excerpt;

use super::Then;
use super::general::toggle;
use crate::supervisor::Supervisor;

pub(super) fn expand(supervisor: &mut Supervisor, number: &str) -> Result<Then, String> {
    let back = if number.is_empty() {
        Some(0)
    } else {
        number.parse().ok().and_then(|number: usize| number.checked_sub(1))
    };
    let back = back.ok_or("Usage: /expand [n]")?;
    let ui = supervisor.journal.read(|state| state.ui.clone());
    let mut results = ui.transcript.blocks.iter().rev().filter_map(|block| {
        if let Body::Tool(tool) = &block.body {
            Some((&tool.target, tool.result.as_ref()?))
        } else {
            None
        }
    });
    let (path, result) =
        results.nth(back).ok_or("There is no such tool call in the recent turns.")?;
    match &result.diff {
        Some(hunks) => {
            let change = result.change.unwrap_or_default();
            let file = FileDiff {
                path: path.clone(),
                change,
                hunks: hunks.clone(),
                ..FileDiff::default()
            };
            supervisor.journal.report(Level::Diff, Report::Diff { files: vec![file] });
        }
        None => supervisor.journal.notify(Level::Verbatim, &result.content),
    }
    Ok(Then::Done)
}

pub(super) fn history(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    let messages = supervisor.journal.read(|state| state.ui.last_messages.clone());
    let rows = messages.iter().skip(messages.len().saturating_sub(10)).map(|message| {
        let speaker = match message.role {
            Role::User => "You",
            Role::Assistant => "Agent",
            Role::System => "System",
        };
        format!("{speaker:>6}: {}", excerpt(&message.content.to_string(), 100))
    });
    Ok(Then::Print(if messages.is_empty() {
        "No messages yet.".to_owned()
    } else {
        rows.collect::<Vec<_>>().join("\n")
    }))
}

pub(super) fn dense(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    Ok(toggle(supervisor, Switch::Dense, "Compact display"))
}

pub(super) fn multiline(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    Ok(toggle(supervisor, Switch::Multiline, "Multiline input"))
}

pub(super) fn settings(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    supervisor.journal.record(None, EventKind::ScreenChanged { screen: Screen::Settings });
    let (model, mode) =
        supervisor.journal.read(|state| (state.ui.model.clone(), state.ui.effective_mode()));
    Ok(Then::Print(format!(
        "Model: {model}\nMode: {mode}\n`praisonai config` shows every setting."
    )))
}
