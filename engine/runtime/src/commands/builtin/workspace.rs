//! The commands about the workspace: `/status`, `/files` and `/map`.

use praisonai_state::ApprovalMode;
use praisonai_state::event::Level;
use praisonai_state::report::{LanguageServer, Report, SandboxState, Status};
use praisonai_workspace::sandbox;

use crate::commands::declaration::{Builtin, Completion, Timing};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::run::Agent;

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("status", "Show the mode, the sandbox and the language servers", status),
    Builtin::new("files", "List workspace files", files)
        .arguments("[folder]")
        .completion(Completion::Paths),
    Builtin::new("map", "Show the most used definitions", map)
        .aliases(&["repo"])
        .arguments("[path]")
        .completion(Completion::Paths)
        .timing(Timing::AfterJobs),
];

const LISTED_FILES: usize = 20;

/// A path as it is shown, for a command that found nothing to say about it. If nothing is there at
/// all, it was mistyped.
pub(super) fn existing_path(agent: &Agent, path: &str) -> Result<String, CommandError> {
    let resolved = agent.effects.workspace.locate(path)?;
    if resolved.real.exists() {
        Ok(resolved.shown)
    } else {
        Err(CommandError::NoSuchPath(path.to_owned()))
    }
}

fn status(context: &CommandContext, _: &str) -> CommandResult {
    let workspace = &context.effects.workspace;
    let mode = context.ui().effective_mode();
    // What a confined workspace logs must not depend on the machine.
    let sandbox_level = if workspace.is_confined() { None } else { sandbox::level() };
    let sandbox = if !workspace.is_confined() && sandbox_level.is_none() {
        SandboxState::Unavailable
    } else if mode == ApprovalMode::Auto {
        SandboxState::On
    } else {
        SandboxState::Unused
    };
    let servers = workspace.servers.status().into_iter().map(|(language, state)| LanguageServer {
        language: language.to_string(),
        state: state.to_string(),
    });
    Ok(CommandOutcome::report(Report::Status(Status {
        workspace: workspace.name(),
        mode,
        sandbox,
        sandbox_level,
        sandbox_network: workspace.sandbox_network,
        read_only: context.settings.read_only || mode == ApprovalMode::Plan,
        acp: !context.settings.read_only,
        lsp: workspace.servers.is_enabled(),
        language_servers: servers.collect(),
    })))
}

fn files(context: &CommandContext, path: &str) -> CommandResult {
    let path = path.to_owned();
    Ok(context.compute(move |context| {
        let workspace = &context.effects.workspace;
        let folder = workspace.locate(&path)?;
        let mut found = workspace.files_under(&folder).map(|file| file.shown);
        let files = found.by_ref().take(LISTED_FILES).collect();
        let more = found.next().is_some();
        Ok(CommandOutcome::report(Report::Files { folder: folder.shown.clone(), files, more }))
    }))
}

fn map(_: &CommandContext, path: &str) -> CommandResult {
    let path = path.to_owned();
    Ok(CommandOutcome::job(move |agent| async move {
        let cancel = agent.cancel.clone();
        let map = agent.in_workspace(move |workspace| workspace.map(&path, &cancel)).await;
        agent.check_cancelled()?;
        agent.recorder.notify(Level::Output, map.map_err(CommandError::own)?);
        Ok(())
    }))
}
