//! `praisonai --helper …`: work that the engine needs a process of its own for. It is not for users.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use praisonai::state::event::Outcome;
use praisonai::{ApprovalMode, Planning, Policy, SystemShell, Toolbox, Workspace};
use praisonai_workspace::shell::{HELPER_FLAG, kept};
use tokio::signal::unix::{SignalKind, signal};

/// Does the work that the process's arguments name, or gives `None` if they name none.
pub fn run() -> Option<anyhow::Result<ExitCode>> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next()? != HELPER_FLAG {
        return None;
    }
    let work: OsString = arguments.next()?;
    match work.to_str()? {
        "keep" => Some(keep()),
        "apply-patch" => Some(apply_patch(arguments.next())),
        _ => None,
    }
}

fn keep() -> anyhow::Result<ExitCode> {
    super::block_on(async {
        let mut terminated = signal(SignalKind::terminate())?;
        let running = praisonai_workspace::Running::default();
        let stop = running.cancel.clone();
        tokio::spawn(async move {
            terminated.recv().await;
            stop.cancel();
        });
        let status =
            praisonai_workspace::blocking(|| kept::host(std::env::vars_os(), running.cancel));
        Ok(ExitCode::from(status.await?))
    })?
}

/// Applies the patch in the argument, or else on stdin, for a shell command that does more besides.
fn apply_patch(argument: Option<OsString>) -> anyhow::Result<ExitCode> {
    let text = match argument {
        Some(text) => text.to_string_lossy().into_owned(),
        None => std::io::read_to_string(std::io::stdin())?,
    };
    let workspace = Arc::new(Workspace::open(".".as_ref(), Arc::new(SystemShell::new([])))?);
    let policy =
        Arc::new(Policy::new(ApprovalMode::Bypass, workspace.clone(), &Toolbox::default())?);
    let planning = Planning { workspace, seen: Arc::default(), policy };
    let result = super::block_on(praisonai_tools::patch::apply(&text, &planning))??;
    super::console::say(&result.content)?;
    Ok(if result.outcome == Outcome::Ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
