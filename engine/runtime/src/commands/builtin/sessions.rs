//! The commands that show, switch, fork and move sessions.

use std::path::PathBuf;

use praisonai_state::report::{Report, SessionDetails, SessionList};
use praisonai_state::{SessionId, Summary};

use crate::commands::declaration::{Builtin, Completion, Timing};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::sessions::{Export, Extent, Format, Resume};

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("clear", "Clear the screen and the model's memory", clear)
        .destructive()
        .aliases(&["reset"])
        .timing(Timing::BetweenTurns),
    Builtin::new("new", "Start a new session", new).destructive().timing(Timing::BetweenTurns),
    Builtin::new("resume", "Choose an earlier session to go on with", choose)
        .arguments("[id]")
        .completion(Completion::Sessions)
        .timing(Timing::BetweenTurns),
    Builtin::new("sessions", "List this project's recent sessions", list),
    Builtin::new("continue", "Continue the most recent session, or the one named", resume)
        .arguments("[id]")
        .completion(Completion::Sessions)
        .timing(Timing::BetweenTurns),
    Builtin::new("session", "Show this session, its parent and its forks", show),
    Builtin::new("branch", "Fork this session, here or N turns back", branch)
        .arguments("[--at N] [title]")
        .timing(Timing::BetweenTurns),
    Builtin::new("export", "Write the conversation as Markdown, or JSON for a .json file", export)
        .arguments("[file] [--force]")
        .completion(Completion::Paths),
    Builtin::new("import", "Go on with a conversation from an export or another agent", import)
        .arguments("file")
        .completion(Completion::Paths)
        .timing(Timing::BetweenTurns),
];

const LISTED: usize = 10;

#[derive(Debug, thiserror::Error)]
enum EmptySession {
    #[error("The session has no messages yet.")]
    NeverUsed,
    #[error("There is nothing to export: what was cleared or undone is left out.")]
    Cleared,
}

fn require_saved(context: &CommandContext) -> Result<(), CommandError> {
    if context.effects.store.contains(context.session_id()) {
        Ok(())
    } else {
        Err(CommandError::own(EmptySession::NeverUsed))
    }
}

/// One path, which may have spaces or be in quotes.
fn file(context: &CommandContext, name: &str) -> Result<PathBuf, CommandError> {
    Ok(context.effects.workspace.locate(name.trim().trim_matches(['"', '\'']))?.real)
}

fn open_new(id: &SessionId, greeting: String) -> CommandOutcome {
    CommandOutcome::Open { session: Resume::Id(id.to_string()), greeting: Some(greeting) }
}

fn clear(_: &CommandContext, _: &str) -> CommandResult {
    Ok(CommandOutcome::Clear)
}

fn new(_: &CommandContext, _: &str) -> CommandResult {
    Ok(CommandOutcome::Open { session: Resume::New, greeting: None })
}

fn resume(_: &CommandContext, id: &str) -> CommandResult {
    let session = if id.is_empty() { Resume::Latest } else { Resume::Id(id.to_owned()) };
    Ok(CommandOutcome::Open { session, greeting: None })
}

fn choose(context: &CommandContext, id: &str) -> CommandResult {
    if !id.is_empty() {
        return resume(context, id);
    }
    Ok(context.compute(|context| {
        let foreign = context.effects.foreign_sessions();
        Ok(CommandOutcome::report(Report::Resumable(SessionList {
            foreign,
            ..own_sessions(context)?
        })))
    }))
}

fn list(context: &CommandContext, _: &str) -> CommandResult {
    Ok(context
        .compute(|context| Ok(CommandOutcome::report(Report::Sessions(own_sessions(context)?)))))
}

fn own_sessions(context: &CommandContext) -> Result<SessionList, CommandError> {
    let listing = context.effects.project_sessions(LISTED)?;
    Ok(SessionList {
        current: context.session_id().clone(),
        now: context.effects.clock.now(),
        sessions: listing.sessions,
        unreadable: listing.unreadable.iter().map(ToString::to_string).collect(),
        foreign: Vec::new(),
    })
}

fn show(context: &CommandContext, _: &str) -> CommandResult {
    let session = Summary::of(&context.ui());
    Ok(context.compute(|context| {
        let store = &context.effects.store;
        Ok(CommandOutcome::report(Report::Session(SessionDetails {
            session,
            saved: store.is_shared(),
            forks: store.forks(context.session_id())?,
        })))
    }))
}

fn branch(context: &CommandContext, arguments: &str) -> CommandResult {
    let mut words: Vec<_> = arguments.split_whitespace().collect();
    let mut extent = Extent::Whole;
    if let Some(at) = words.iter().position(|word| ["--at", "-a"].contains(word)) {
        let back = words.get(at + 1).and_then(|number| number.parse().ok());
        extent = Extent::TurnsBack(back.ok_or(CommandError::Usage("/branch [--at N] [title]"))?);
        words.drain(at..at + 2);
    }
    let title = match words.join(" ").trim_matches('"') {
        "" => None,
        title => Some(title.to_owned()),
    };
    let fork = context.compute(move |context| {
        require_saved(context)?;
        let parent = context.session_id();
        let fork = context.effects.fork(parent, extent, title)?;
        Ok(open_new(&fork, format!("✓ Branched: {parent} → {fork}")))
    });
    Ok(CommandOutcome::BeforeLeaving(Box::new(fork)))
}

fn export(context: &CommandContext, arguments: &str) -> CommandResult {
    let without_flag = arguments.strip_prefix("--force").or(arguments.strip_suffix("--force"));
    let force = without_flag.is_some();
    let name = match without_flag.unwrap_or(arguments).trim() {
        "" => "conversation.md".to_owned(),
        name => name.to_owned(),
    };
    Ok(context.compute(move |context| {
        require_saved(context)?;
        let export = Export::of(&context.effects.store.read(context.session_id())?)?;
        if export.messages.is_empty() {
            return Err(CommandError::own(EmptySession::Cleared));
        }
        let path = file(context, &name)?;
        let text = export.render(Format::of(&path));
        Export::write(&context.effects.secrets.redact(&text), &path, force)?;
        Ok(CommandOutcome::print(format!("Exported to: {name}")))
    }))
}

fn import(context: &CommandContext, name: &str) -> CommandResult {
    if name.is_empty() {
        return Err(CommandError::Usage("/import FILE"));
    }
    let name = name.to_owned();
    Ok(context.compute(move |context| {
        let id = context.effects.import(&file(context, &name)?, &context.ui().model)?;
        Ok(open_new(&id, format!("Imported session: {id}")))
    }))
}
