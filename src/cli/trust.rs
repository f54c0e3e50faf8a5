//! `praisonai trust`, and the same question at the start of a conversation.

use std::io;
use std::process::ExitCode;

use praisonai::config::Trust;

use super::console;

#[derive(clap::Args)]
pub struct Arguments {
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
}

pub fn run(arguments: &Arguments, trust: &Trust) -> anyhow::Result<ExitCode> {
    let project = trust.project.display();
    if arguments.revoke {
        trust.revoke()?;
        console::say(&format!("No longer trusted: {project}"))?;
        return Ok(ExitCode::SUCCESS);
    }
    trust.grant()?;
    let mut text = format!("Trusted: {project}\nLanguage servers may now run its code.");
    if !trust.settings.is_empty() {
        text += &format!("\nThese settings now count:\n{}", settings(trust));
    }
    console::say(&text)?;
    Ok(ExitCode::SUCCESS)
}

/// Asks the person at the terminal whether the project's settings should count, and records a yes.
pub fn ask(trust: &Trust) -> io::Result<bool> {
    let heading = if trust.changed {
        "The settings of this project have changed"
    } else {
        "This project has settings that need your trust"
    };
    let risk = "They can run programs, send your code elsewhere, or allow tools unasked.";
    let project = trust.project.display();
    let agreed =
        console::confirm(&format!("{heading}:\n{}\n{risk}\nTrust {project}?", settings(trust)))?;
    if agreed {
        trust.grant()?;
    }
    Ok(agreed)
}

/// One line for each setting that needs trust.
fn settings(trust: &Trust) -> String {
    let lines: Vec<_> =
        trust.settings.iter().map(|entry| format!("  {}: {}", entry.key(), entry.value)).collect();
    lines.join("\n")
}
