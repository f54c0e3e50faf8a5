//! Printing for the commands that have no frontend.

use std::io::{self, Write};
use std::process::ExitCode;

use praisonai_frontends::view;
use praisonai_simulate::junit::Status;
use serde::Serialize;

/// A line on stdout.
pub fn say(text: &str) -> io::Result<()> {
    io::stdout().write_all(format!("{}\n", view::printable(text)).as_bytes())
}

pub fn say_json(value: &impl Serialize) -> io::Result<()> {
    say(&view::json(&serde_json::to_string_pretty(value)?))
}

/// A line on stderr. If that is closed, there is nowhere left to report to.
pub fn note(text: &str) {
    writeln!(io::stderr(), "{}", view::printable(text)).ok();
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    note(&format!("Error: {}", describe(error)));
    ExitCode::FAILURE
}

/// An error and its causes, each once. The library's errors name their cause in their own message.
pub fn describe(error: &anyhow::Error) -> String {
    let mut text = error.to_string();
    for cause in error.chain().skip(1) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// Asks the person at the terminal for a yes. What was typed before the question is no answer to it.
pub fn confirm(question: &str) -> io::Result<bool> {
    nix::sys::termios::tcflush(io::stdin(), nix::sys::termios::FlushArg::TCIFLUSH)?;
    note(&format!("{question} [y/N]"));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// What stands before a test's name.
pub fn mark(status: Status) -> char {
    use Status::{Error, Failed, Passed, Skipped};
    match status {
        Passed => '✓',
        Failed => '✗',
        Error => '!',
        Skipped => '-',
    }
}

/// The exit code of a command that passes or fails as a whole.
pub fn exit_code(went_well: bool) -> ExitCode {
    if went_well { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
