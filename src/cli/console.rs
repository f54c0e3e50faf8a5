//! Printing for the commands that have no frontend.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::LazyLock;

use praisonai_frontends::view;
use praisonai_simulate::junit::Status;
use regex::Regex;
use serde::Serialize;

/// A line on stdout.
pub fn say(text: &str) -> io::Result<()> {
    io::stdout().write_all(format!("{}\n", view::printable(text)).as_bytes())
}

/// A value on stdout, as indented JSON.
pub fn say_json(value: &impl Serialize) -> io::Result<()> {
    say(&view::json(&serde_json::to_string_pretty(value)?))
}

/// A line on stderr. If that is closed, there is nowhere left to report to.
pub fn note(text: &str) {
    writeln!(io::stderr(), "{}", view::printable(text)).ok();
}

/// A warning on stderr.
pub fn warn(text: impl Display) {
    note(&format!("Warning: {text}"));
}

/// Reports the error that ends the program. A reader that has seen enough, such as `head`, is none.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    if let Some(error) = error.downcast_ref::<io::Error>()
        && error.kind() == io::ErrorKind::BrokenPipe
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
        if !has_phrase(&text, &cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// Whether `phrase` stands in `text` as words of its own, and not as a part of a name or a path.
fn has_phrase(text: &str, phrase: &str) -> bool {
    text.match_indices(phrase).any(|(start, _)| {
        let before = text[..start].chars().next_back();
        let rest = &text[start + phrase.len()..];
        let after = rest.trim_start_matches(['.', ',', ';', ':', ')']).chars().next();
        before.is_none_or(|c| c.is_whitespace() || c == '(')
            && after.is_none_or(char::is_whitespace)
    })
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

/// The text with `***` for the password of any URL in it.
pub fn hide_url_password(text: &str) -> String {
    static PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(://[^/:@]*:)[^/]*@").expect("the pattern is valid"));
    PASSWORD.replace_all(text, "$1***@").into_owned()
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;
    use praisonai::ConfigError;

    use super::*;

    #[test]
    fn each_cause_of_an_error_is_named_once() {
        let source = io::Error::other("disk full");
        let names_its_cause = anyhow!(ConfigError::Workspace { path: "/w".into(), source });
        for (error, text) in [
            (anyhow!("alone"), "alone"),
            (anyhow!("inner").context("outer"), "outer: inner"),
            (anyhow!("a").context("a.yaml"), "a.yaml: a"),
            (
                names_its_cause.context("Stopped"),
                "Stopped: Cannot use /w as the workspace: disk full",
            ),
        ] {
            assert_eq!(describe(&error), text);
        }
    }
}
