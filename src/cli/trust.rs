//! `praisonai trust`, and the same question at the start of a conversation.

use std::io;
use std::process::ExitCode;

use anyhow::Context;
use praisonai::Theme;
use praisonai::config::Trust;
use praisonai::{Builder, CustomCommand, Environment, LoadedConfig, UserFiles};
use praisonai_runtime::custom_commands;

use super::console;
use super::flags::Flags;

#[derive(clap::Args)]
pub struct Arguments {
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
    /// Trust only this command or skill, as it is now
    #[arg(long, value_name = "NAME", conflicts_with = "revoke")]
    command: Option<String>,
}

pub fn run(
    arguments: &Arguments,
    flags: &Flags,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let config = flags.load(environment)?;
    let trust = config.trust();
    let project = trust.project.display();
    if arguments.revoke {
        trust.revoke()?;
        console::say(&format!("No longer trusted: {project}"))?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(name) = &arguments.command {
        trust_commands(config, Some(name.trim_start_matches('/')))?;
        return Ok(ExitCode::SUCCESS);
    }
    trust.grant()?;
    console::say(&format!("Trusted: {project}\nLanguage servers may now run its code."))?;
    if !trust.settings.is_empty() || trust.model.is_some() {
        console::say(&format!("These settings now count:\n{}", settings(trust)))?;
    }
    // The settings that count now may lead to more commands.
    let trust_all = || trust_commands(flags.load(environment)?, None);
    if let Err(error) = trust_all() {
        console::warn(format!("Its commands are not trusted yet: {}", console::describe(&error)));
    }
    Ok(ExitCode::SUCCESS)
}

/// Agrees to the command of this name, or else to all, and shows what each may now do.
fn trust_commands(config: LoadedConfig, name: Option<&str>) -> anyhow::Result<()> {
    let extensions = Builder::new(config).effects()?.extensions;
    let mut commands = custom_commands(&extensions);
    if let Some(name) = name {
        commands.retain(|command| command.name.eq_ignore_ascii_case(name));
        commands.first().with_context(|| format!("Command '{name}' not found"))?;
    }
    let mut lines = Vec::new();
    for command in &commands {
        lines.extend(trust_command(extensions.files.as_ref(), command)?);
    }
    if !lines.is_empty() {
        console::say(&format!(
            "These commands are trusted until they change:\n{}",
            lines.join("\n")
        ))?;
    } else if let Some(name) = name {
        console::say(&format!("/{name} needs no trust."))?;
    }
    Ok(())
}

/// Gives the lines that say what was agreed to.
fn trust_command(files: &dyn UserFiles, command: &CustomCommand) -> io::Result<Vec<String>> {
    let Some(request) = files.trust_request(command) else { return Ok(Vec::new()) };
    files.trust(&request)?;
    let mut lines = vec![format!("  /{} ({})", command.name, request.file)];
    lines.extend(request.commands.iter().map(|command| format!("    $ {command}")));
    lines.extend(request.model.iter().map(|model| format!("    model: {model}")));
    Ok(lines)
}

/// Asks the person at the terminal whether the project's settings should count, and records a yes.
/// It is a dialog if there is a theme to draw it in.
pub fn ask(trust: &Trust, drawn_in: Option<Theme>) -> io::Result<bool> {
    let heading = if trust.changed {
        "The settings of this project, or the files that they name, have changed"
    } else {
        "This project has settings that need your trust"
    };
    let risk = "They can run programs, send your code elsewhere, or allow tools unasked.";
    let project = trust.project.display();
    let question = format!("{heading}:\n{}\n{risk}\nTrust {project}?", settings(trust));
    let agreed = match drawn_in {
        Some(theme) => {
            let answers = ["Yes, trust this project", "No, go on without them"];
            praisonai_frontends::confirm(
                "Allow this project's settings?",
                &question,
                answers,
                theme,
            )?
        }
        None => console::confirm(&question)?,
    };
    if agreed {
        trust.grant()?;
    }
    Ok(agreed)
}

/// One line for each setting that needs trust, and for each file that they name.
fn settings(trust: &Trust) -> String {
    let mut lines = Vec::new();
    for entry in trust.settings.iter().chain(&trust.model) {
        lines.push(format!("  {}: {}", entry.key(), entry.value));
    }
    for file in &trust.files {
        lines.push(match &file.value {
            Some(value) => format!("  the file {}: {:?}", file.name, value.trim()),
            None => format!("  the file {}, as it is now", file.name),
        });
    }
    lines.join("\n")
}
