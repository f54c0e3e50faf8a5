//! The commands about the user's own setup: `/init`, `/memory` and `/mcp`.

use std::io;
use std::path::PathBuf;

use praisonai_state::Input;
use praisonai_state::event::Level;

use crate::commands::declaration::{Builtin, Timing};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::extensions::memory;

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("init", "Draft an AGENTS.md for this project", init).timing(Timing::AfterMessages),
    Builtin::new("memory", "Show what is remembered for this project", show_memory),
    Builtin::new("mcp", "Show the MCP servers", mcp).timing(Timing::AfterJobs),
];

const INIT: &str = "Study this project, and write AGENTS.md in its root for coding agents who come after you. If one exists, improve it. \
    Give the commands that build, test and lint it, its layout, and the conventions that the code does not make plain. Keep it under 60 lines.";

#[derive(Debug, thiserror::Error)]
#[error("{}: {source}", file.display())]
struct UnreadableMemory {
    file: PathBuf,
    source: io::Error,
}

fn init(_: &CommandContext, _: &str) -> CommandResult {
    let input = Input { typed: Some("/init".to_owned()), ..Input::new(INIT) };
    Ok(CommandOutcome::Submit(input.into()))
}

fn show_memory(context: &CommandContext, _: &str) -> CommandResult {
    let Some(file) = context.effects.extensions.memory.clone() else {
        return Ok(CommandOutcome::print("Memory is off. Start with --memory."));
    };
    Ok(context.compute(move |_| {
        let facts = match memory::read(&file) {
            Ok(facts) if facts.is_empty() => "Nothing is remembered yet.".to_owned(),
            Ok(facts) => facts,
            Err(source) => return Err(CommandError::own(UnreadableMemory { file, source })),
        };
        Ok(CommandOutcome::print(format!("{}\n{facts}", file.display())))
    }))
}

fn mcp(_: &CommandContext, _: &str) -> CommandResult {
    Ok(CommandOutcome::job(|agent| async move {
        let extensions = &agent.effects.extensions;
        // After a cancel, it shows the servers as far as they have come.
        extensions.mcp.refresh();
        agent.cancel.run_until_cancelled(extensions.mcp.settle()).await;
        let mut text = extensions.mcp.status().join("\n");
        if text.is_empty() {
            text += "No MCP server is configured.";
            if !extensions.files.project_is_trusted() {
                text += " A project's own count only after `praisonai trust`.";
            }
        }
        agent.recorder.notify(Level::Output, text);
        Ok(())
    }))
}
