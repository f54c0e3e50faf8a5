//! `praisonai --helper …`: work that the engine needs a process of its own for. It is not for users.

use std::ffi::OsString;
use std::process::ExitCode;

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
