//! Commands about the workspace: `!`, `/plan`, `/map`, `/files` and `/status`.

use std::time::Duration;

use praisonai_state::event::{AttachmentAdded, Level};
use praisonai_state::{ApprovalMode, Attachment, EventKind, Input};
use praisonai_workspace::shell::{Ending, Finished, Job, has_sandbox};
use praisonai_workspace::{Running, blocking};

use super::Then;
use crate::run::Stop;
use crate::supervisor::Supervisor;

pub(super) const ESCAPE_TIMEOUT: Duration = Duration::from_secs(30);
const ESCAPE_BYTES: usize = 100_000;
const LISTED_FILES: usize = 20;

/// Runs a command that the user wrote, outside the sandbox.
pub(super) async fn run_for_user(
    agent: &crate::run::Agent,
    command: &str,
) -> Result<Finished, String> {
    let workspace = &agent.effects.workspace;
    let job = Job {
        command: command.to_owned(),
        cwd: workspace.root().to_owned(),
        timeout: ESCAPE_TIMEOUT,
        sandbox: None,
        keep: ESCAPE_BYTES,
    };
    let running = Running { cancel: agent.cancel.clone(), show: std::sync::Arc::new(drop) };
    workspace.shell.run(job, running).await.map_err(String::from)
}

/// `!command` runs it, and `!!command` also hands its output to the next message.
pub(super) fn escape(supervisor: &mut Supervisor, line: &str) -> Result<Then, String> {
    if !supervisor.settings.allow_shell {
        return Err("Shell escape is disabled. Set PRAISONAI_ALLOW_SHELL=1, or commands.allow_shell in the config.".to_owned());
    }
    let (command, attach) = line.strip_prefix('!').map_or((line, false), |command| (command, true));
    let command = command.trim().to_owned();
    if command.is_empty() {
        return Err(
            "Usage: !command, or !!command to attach its output to your next message".to_owned()
        );
    }
    Ok(Then::job(move |agent| async move {
        let finished = run_for_user(&agent, &command).await?;
        let mut output = finished.output.trim_end().to_owned();
        if finished.ending != Ending::Exit(0) {
            output = format!("{output}\n[{}]", finished.ending.describe(ESCAPE_TIMEOUT))
                .trim_start_matches('\n')
                .to_owned();
        }
        agent.notify(Level::Verbatim, &output);
        if finished.ending == Ending::Cancelled {
            return Err(Stop::Cancelled);
        }
        if attach {
            agent.record(EventKind::AttachmentAdded(AttachmentAdded {
                attachment: Attachment::Shell { command, output: output.into() },
                for_run: agent
                    .journal
                    .read(|state| state.ui.next_queued().map(|run| run.id.clone())),
            }));
            agent.notify(Level::Output, "Output attached as context for the next message.");
        }
        Ok(None)
    }))
}

pub(super) fn plan(supervisor: &mut Supervisor, task: &str) -> Result<Then, String> {
    let on = match task.to_lowercase().as_str() {
        "" => !supervisor.journal.read(|state| state.ui.plan),
        word @ ("on" | "off") => word == "on",
        _ => {
            supervisor.journal.record(None, EventKind::PlanChanged { on: true });
            supervisor
                .journal
                .notify(Level::Info, format!("[PLAN] Creating plan (read-only) for: {task}"));
            let text = format!(
                "Study the code, and then write a numbered, step-by-step plan for this task. Change nothing.\n\n{task}"
            );
            return Ok(Then::Submit(Input {
                typed: Some(format!("/plan {task}")),
                read_only: true,
                ..Input::new(text)
            }));
        }
    };
    supervisor.journal.record(None, EventKind::PlanChanged { on });
    let report = if on {
        "[PLAN] Plan mode enabled — read-only. Writes/edits/commands are denied until you /plan off."
    } else if supervisor.settings.read_only {
        "Plan mode disabled. This launch stays read-only (--no-acp)."
    } else if supervisor.settings.approval == ApprovalMode::Reject {
        "Plan mode disabled. The approval mode is still `reject`."
    } else {
        "Plan mode disabled. Writes/edits/commands are allowed again."
    };
    Ok(Then::Print(report.to_owned()))
}

pub(super) fn map(_: &mut Supervisor, path: &str) -> Result<Then, String> {
    let path = path.to_owned();
    Ok(Then::job(move |agent| async move {
        let (workspace, cancel) = (agent.effects.workspace.clone(), agent.cancel.clone());
        let map = blocking(move || workspace.map(&path, &cancel))
            .await
            .map_err(|error| error.to_string())?;
        if agent.cancel.is_cancelled() {
            return Err(Stop::Cancelled);
        }
        agent.notify(Level::Output, map);
        Ok(None)
    }))
}

pub(super) fn files(supervisor: &mut Supervisor, path: &str) -> Result<Then, String> {
    let (workspace, path) = (supervisor.effects.workspace.clone(), path.to_owned());
    Ok(Then::Compute(Box::new(move || {
        let folder = workspace.locate(&path).map_err(|error| error.to_string())?;
        let mut rows: Vec<_> = workspace
            .files_under(&folder)
            .take(LISTED_FILES + 1)
            .map(|file| format!("  @{}", file.shown))
            .collect();
        match rows.len() {
            0 => return Ok(format!("There are no files in {}.", folder.shown)),
            1..=LISTED_FILES => {}
            _ => rows[LISTED_FILES] = "  … and more. /files FOLDER lists one folder.".to_owned(),
        }
        Ok(format!("Workspace files:\n{}", rows.join("\n")))
    })))
}

pub(super) fn status(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    let (workspace, settings) = (&supervisor.effects.workspace, &supervisor.settings);
    let mode = supervisor.journal.read(|state| state.ui.effective_mode());
    let sandbox = match (mode == ApprovalMode::Auto, has_sandbox()) {
        (_, false) => "not available on this system",
        (true, true) => "on",
        (false, true) => "used in auto mode only",
    };
    let mut text = format!(
        "Runtime Status\n  Workspace: {}\n  Approval mode: {mode}\n  Sandbox: {sandbox}",
        workspace.name()
    );
    text += &format!("\n  Read-only: {}", settings.read_only || mode == ApprovalMode::Plan);
    text += &format!("\n  ACP: {}", if settings.read_only { "disabled" } else { "ready" });
    text += &format!(
        "\n  LSP: {}",
        if workspace.servers.is_enabled() { "enabled" } else { "disabled (tree-sitter only)" }
    );
    text.extend(
        workspace
            .servers
            .status()
            .iter()
            .map(|(language, state)| format!("\n    {language}: {state}")),
    );
    Ok(Then::Print(text))
}
