//! The commands that show, switch, fork and move sessions.

use std::path::PathBuf;

use praisonai_state::words::{ago, counted};
use praisonai_state::{EventKind, SessionId};

use super::Then;
use crate::sessions::{Export, Extent, Format};
use crate::supervisor::Supervisor;
use crate::{Effects, Resume};

const LISTED: usize = 10;

fn require_saved(effects: &Effects, id: &SessionId) -> Result<(), &'static str> {
    if effects.store.contains(id) { Ok(()) } else { Err("The session has no messages yet.") }
}

pub(super) fn clear(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    supervisor.journal.record(None, EventKind::ConversationCleared {});
    Ok(Then::Done)
}

pub(super) fn resume(_: &mut Supervisor, id: &str) -> Result<Then, String> {
    Ok(Then::Switch(if id.is_empty() { Resume::Latest } else { Resume::Id(id.to_owned()) }))
}

pub(super) fn list(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    let (effects, current) = (supervisor.effects.clone(), supervisor.journal.session_id.clone());
    Ok(Then::Compute(Box::new(move || {
        let listing =
            effects.project().and_then(|project| effects.store.list(Some(&project), LISTED));
        let listing = listing.map_err(|error| error.to_string())?;
        let rows = listing.sessions.iter().map(|session| {
            let mark = if session.session_id == current { '*' } else { ' ' };
            let messages = counted(session.message_count as usize, "message");
            let when = ago(effects.clock.now().since(session.updated_at));
            format!("{mark} {}  {when:<10}  {messages:<12}  {}", session.session_id, session.name)
        });
        let mut lines: Vec<_> = rows.collect();
        lines.push(
            if lines.is_empty() {
                "No saved sessions found."
            } else {
                "Use /continue ID to resume one."
            }
            .into(),
        );
        lines.extend(listing.unreadable.iter().map(ToString::to_string));
        Ok(lines.join("\n"))
    })))
}

pub(super) fn show(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    let store = supervisor.effects.store.clone();
    let ui = supervisor.journal.read(|state| state.ui.clone());
    Ok(Then::Compute(Box::new(move || {
        let forks = store.forks(&ui.session_id).map_err(|error| error.to_string())?;
        let saved = if store.is_shared() { "" } else { " (not saved)" };
        let mut text = format!(
            "Session: {}{saved}\n  Title: {}\n  Model: {}\n  Workspace: {}",
            ui.session_id, ui.title, ui.model, ui.workspace
        );
        text += &format!("\n  Messages: {}", ui.message_count);
        text.extend(ui.parent_id.iter().map(|parent| format!("\n  Forked from: {parent}")));
        text.extend((!forks.is_empty()).then(|| format!("\n  Forks: {}", forks.join(", "))));
        Ok(text)
    })))
}

pub(super) fn branch(supervisor: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    let mut words: Vec<_> = arguments.split_whitespace().collect();
    let mut extent = Extent::Whole;
    if let Some(at) = words.iter().position(|word| ["--at", "-a"].contains(word)) {
        let back = words
            .get(at + 1)
            .and_then(|number| number.parse().ok())
            .ok_or("Usage: /branch [--at N] [title]")?;
        extent = Extent::TurnsBack(back);
        words.drain(at..at + 2);
    }
    let title =
        Some(words.join(" ").trim_matches('"').to_owned()).filter(|title| !title.is_empty());
    let (effects, parent) = (supervisor.effects.clone(), supervisor.journal.session_id.clone());
    Ok(Then::Enter(Box::new(move || {
        require_saved(&effects, &parent)?;
        let fork = effects.fork(&parent, extent, title)?;
        Ok((format!("✓ Branched: {parent} → {fork}"), fork))
    })))
}

/// One path, which may have spaces or be in quotes.
fn file(effects: &Effects, name: &str) -> Result<PathBuf, String> {
    Ok(effects
        .workspace
        .locate(name.trim().trim_matches(['"', '\'']))
        .map_err(|error| error.to_string())?
        .real)
}

pub(super) fn export(supervisor: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    let forced = arguments.strip_prefix("--force").or(arguments.strip_suffix("--force"));
    let name = Some(forced.unwrap_or(arguments).trim())
        .filter(|name| !name.is_empty())
        .unwrap_or("conversation.md")
        .to_owned();
    let force = forced.is_some();
    let (effects, id) = (supervisor.effects.clone(), supervisor.journal.session_id.clone());
    Ok(Then::Compute(Box::new(move || {
        require_saved(&effects, &id)?;
        let export = effects
            .store
            .read(&id)
            .and_then(|log| Export::of(&log))
            .map_err(|error| error.to_string())?;
        if export.messages.is_empty() {
            return Err(
                "There is nothing to export: what was cleared or undone is left out.".to_owned()
            );
        }
        let path = file(&effects, &name)?;
        Export::write(&export.render(Format::of(&path)), &path, force)
            .map(|()| format!("Exported to: {name}"))
    })))
}

pub(super) fn import(supervisor: &mut Supervisor, name: &str) -> Result<Then, String> {
    if name.is_empty() {
        return Err("Usage: /import FILE".to_owned());
    }
    let effects = supervisor.effects.clone();
    let name = name.to_owned();
    let model = supervisor.journal.read(|state| state.ui.model.clone());
    Ok(Then::Enter(Box::new(move || {
        let id = effects.import(&file(&effects, &name)?, &model)?;
        Ok((format!("Imported session: {id}"), id))
    })))
}
