//! Runs a command that prints a credential.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use praisonai_state::words::excerpt;
use tokio::process::Command;

use crate::ProviderError;

/// Long enough to touch a security key, or to agree in a browser.
const PATIENCE: Duration = Duration::from_secs(120);
const SHOWN_CHARS: usize = 300;

/// What a command prints. An error calls it `name`, and quotes only its standard error.
///
/// It runs outside the sandbox, so never in the workspace, whose files a program might load.
pub(super) async fn output(
    name: &str,
    command: &str,
    home: Option<&Path>,
) -> Result<String, ProviderError> {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", command])
        .current_dir(home.filter(|home| home.is_dir()).unwrap_or(Path::new("/")));
    let running = shell.stdin(Stdio::null()).kill_on_drop(true).output();
    let failure = match tokio::time::timeout(PATIENCE, running).await {
        Ok(Ok(output)) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        Ok(Ok(output)) => {
            let said = excerpt(&String::from_utf8_lossy(&output.stderr), SHOWN_CHARS);
            format!("failed ({}). {said}", output.status)
        }
        Ok(Err(error)) => format!("cannot be run: {error}."),
        Err(_) => format!("did not end in {} s.", PATIENCE.as_secs()),
    };
    Err(ProviderError::about_key(format!("{name} {}", failure.trim_end())))
}

/// The first line that a command prints. Password managers put their notes on later ones.
pub(super) async fn key(
    name: &str,
    command: &str,
    home: Option<&Path>,
) -> Result<String, ProviderError> {
    let printed = output(name, command, home).await?;
    let key = printed
        .trim()
        .lines()
        .next()
        .ok_or_else(|| ProviderError::about_key(format!("{name} printed no key.")))?;
    Ok(key.trim().to_owned())
}
