//! Puts text on the user's clipboard.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::{env, thread};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// Starts the programs that can copy here, and returns the code that asks the terminal itself to. That
/// also works over SSH, but not in every terminal.
pub(crate) fn copy(text: &str) -> String {
    let is_set = |name| env::var_os(name).is_some();
    let is_wayland = is_set("WAYLAND_DISPLAY");
    let programs: [(bool, &[&str]); 4] = [
        (is_set("TMUX"), &["tmux", "load-buffer", "-w", "-"]),
        (cfg!(target_os = "macos") && !is_set("SSH_TTY"), &["pbcopy"]),
        (is_wayland, &["wl-copy"]),
        (is_set("DISPLAY") && !is_wayland, &["xclip", "-selection", "clipboard"]),
    ];
    for (_, words) in programs.into_iter().filter(|(applies, _)| *applies) {
        let text = text.to_owned();
        thread::spawn(move || {
            if let Err(error) = pipe_into(words, &text) {
                tracing::debug!(%error, "{} did not copy", words[0]);
            }
        });
    }
    format!("\x1b]52;c;{}\x1b\\", BASE64_STANDARD.encode(text))
}

fn pipe_into(words: &[&str], text: &str) -> io::Result<()> {
    let mut command = Command::new(words[0]);
    // It runs outside the sandbox, so not in the workspace, where a relative PATH might find it.
    command.args(&words[1..]).current_dir("/");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let written = child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(text.as_bytes()));
    child.wait()?;
    written
}
