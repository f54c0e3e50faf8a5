//! `/status`, `/settings`, `/tools` and `/files`.

use praisonai_state::ApprovalMode;
use praisonai_state::report::{SandboxLevel, SandboxState, Status};

/// The name of a sandbox's level, as the manual has it.
pub fn sandbox_level_name(level: SandboxLevel) -> &'static str {
    match level {
        SandboxLevel::Namespaces => "namespaces, Landlock and seccomp",
        SandboxLevel::Landlock => "Landlock and seccomp",
        SandboxLevel::Seatbelt => "Seatbelt",
    }
}

pub(super) fn status(status: &Status) -> String {
    let mut sandbox = match status.sandbox {
        SandboxState::On => "on",
        SandboxState::Unused => "for commands that only read, and for all in auto mode",
        SandboxState::Unavailable => {
            "not available on this system, so auto mode asks before commands"
        }
    }
    .to_owned();
    if let Some(level) = status.sandbox_level {
        sandbox += &format!(" ({})", sandbox_level_name(level));
    }
    if !status.sandbox_network && status.sandbox != SandboxState::Unavailable {
        sandbox += ", with no network";
    }
    let mut lines = vec![
        "Runtime Status".to_owned(),
        format!("Workspace: {}", status.workspace),
        format!("Approval mode: {}", status.mode),
        format!("Sandbox: {sandbox}"),
        format!("Read-only: {}", status.read_only),
        format!("ACP: {}", if status.acp { "ready" } else { "disabled" }),
        format!("LSP: {}", if status.lsp { "enabled" } else { "disabled (tree-sitter only)" }),
    ];
    for server in &status.language_servers {
        lines.push(format!("  {}: {}", server.language, server.state));
    }
    lines.join("\n  ")
}

pub(super) fn settings(model: &str, mode: ApprovalMode) -> String {
    format!("Model: {model}\nMode: {mode}\n`praisonai config` shows every setting.")
}

pub(super) fn tools(names: &[String], also: &[String]) -> String {
    let mut rows: String = names.iter().map(|name| format!("\n  • {name}")).collect();
    if !also.is_empty() {
        rows += &format!("\nAlso accepted: {}", also.join(", "));
    }
    format!("Available tools: {}{rows}", names.len())
}

pub(super) fn files(folder: &str, files: &[String], more: bool) -> String {
    if files.is_empty() {
        return format!("There are no files in {folder}.");
    }
    let mut text = "Workspace files:".to_owned();
    for file in files {
        text += &format!("\n  @{file}");
    }
    if more {
        text += "\n  … and more. /files FOLDER lists one folder.";
    }
    text
}

pub(super) fn model(current: &str) -> String {
    format!(
        "Current model: {current}\nExamples: gpt-6.2-sol, claude-sonnet-5-5, gemini-3.8-flash, ollama/NAME. `praisonai models` lists more.\nUsage: /model <model-name>"
    )
}
