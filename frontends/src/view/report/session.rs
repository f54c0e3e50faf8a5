//! `/queue`, `/history`, `/session` and `/sessions`.

use praisonai_state::report::{MessageExcerpt, QueuedMessage, SessionDetails, SessionList};
use praisonai_state::ui::Role;
use praisonai_state::words::{ago, counted};

pub(super) fn queue(processing: bool, messages: &[QueuedMessage]) -> String {
    let mut text = String::new();
    if processing {
        text += "⏳ Processing...\n\n";
    }
    if messages.is_empty() {
        return text + "No messages in queue";
    }
    text += &format!("Queued Messages ({}):\n", messages.len());
    for (index, message) in messages.iter().enumerate() {
        let paused = if message.paused { " (paused)" } else { "" };
        text += &format!("  {index}. ↳ {}{paused}\n", message.text);
    }
    text += "\nUse /queue clear to clear, /queue remove N to remove";
    if messages.iter().any(|message| message.paused) {
        text += ", /queue resume to send";
    }
    text
}

pub(super) fn history(messages: &[MessageExcerpt]) -> String {
    if messages.is_empty() {
        return "No messages yet.".to_owned();
    }
    let row = |message: &MessageExcerpt| {
        let speaker = match message.role {
            Role::User => "You",
            Role::Assistant => "Agent",
            Role::System => "System",
        };
        format!("{speaker:>6}: {}", message.text)
    };
    messages.iter().map(row).collect::<Vec<_>>().join("\n")
}

pub(super) fn details(details: &SessionDetails) -> String {
    let session = &details.session;
    let unsaved = if details.saved { "" } else { " (not saved)" };
    let mut lines = vec![
        format!("Session: {}{unsaved}", session.session_id),
        format!("Title: {}", session.name),
        format!("Model: {}", session.model),
        format!("Workspace: {}", session.workspace),
        format!("Messages: {}", session.message_count),
    ];
    if let Some(parent) = &session.parent_id {
        lines.push(format!("Forked from: {parent}"));
    }
    if !details.forks.is_empty() {
        lines.push(format!("Forks: {}", details.forks.join(", ")));
    }
    lines.join("\n  ")
}

pub(super) fn list(list: &SessionList) -> String {
    let mut lines = Vec::new();
    for session in &list.sessions {
        let id = &session.session_id;
        let mark = if *id == list.current { '*' } else { ' ' };
        let when = ago(list.now.since(session.updated_at));
        let messages = counted(session.message_count as usize, "message");
        lines.push(format!("{mark} {id}  {when:<10}  {messages:<12}  {}", session.name));
    }
    if !lines.is_empty() {
        lines.push("Use /continue ID to resume one.".to_owned());
    } else if list.foreign.is_empty() {
        lines.push("No saved sessions found.".to_owned());
    }
    for session in &list.foreign {
        let when = ago(list.now.since(session.updated_at));
        lines.push(format!(
            "  {}, {when}: {}\n    /import {}",
            session.agent, session.title, session.path
        ));
    }
    lines.extend_from_slice(&list.unreadable);
    lines.join("\n")
}
