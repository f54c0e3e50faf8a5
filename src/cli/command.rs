//! `praisonai command …`: the user's own slash commands.

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Context;
use praisonai::config::packs;
use praisonai::state::words::{counted, excerpt};
use praisonai::{Builder, CustomCommand, Environment, Extensions, LoadedConfig};
use praisonai_frontends::view::inspect;
use praisonai_runtime::custom_commands;

use super::{block_on, console};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// List your commands and skills
    List {
        /// Also the built-in ones, and the prompts of MCP servers
        #[arg(short, long)]
        all: bool,
        /// With whole descriptions
        #[arg(short, long)]
        verbose: bool,
    },
    /// Print a command's template
    Show { name: String },
    /// Add a pack: a folder or git repository with `commands/` or `skills/`, a plugin or a marketplace
    Install {
        source: String,
        /// Of a marketplace, the plugins to take. By default it is all
        plugins: Vec<String>,
        /// Agree to the hooks and servers that it would run
        #[arg(long)]
        agree: bool,
    },
    /// Remove a pack
    Uninstall { name: String },
}

pub fn run(action: Action, config: &LoadedConfig) -> anyhow::Result<ExitCode> {
    let extensions = Builder::new(config.clone()).effects()?.extensions;
    let text = match action {
        Action::List { all, verbose } => list(&extensions, all, verbose)?,
        Action::Show { name } => show(&extensions, &name)?,
        Action::Install { source, plugins, agree } => {
            install(&source, &plugins, agree, config.environment())?
        }
        Action::Uninstall { name } => {
            packs::uninstall(&name, config.environment())?;
            format!("Removed {name}")
        }
    };
    for problem in &extensions.take_problems() {
        console::note(problem);
    }
    console::say(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn list(extensions: &Extensions, all: bool, verbose: bool) -> anyhow::Result<String> {
    let mut rows = Vec::new();
    if all {
        for (name, summary) in praisonai_runtime::builtin_commands() {
            rows.push(vec![name.to_owned(), "built-in".to_owned(), summary.to_owned()]);
        }
    }
    let commands = if all { with_mcp_prompts(extensions)? } else { custom_commands(extensions) };
    let width = if verbose { 1024 } else { 70 };
    for command in commands {
        let description = excerpt(&command.description, width);
        rows.push(vec![command.name, command.source.to_string(), description]);
    }
    Ok(inspect::table(&["Name", "Source", "Description"], rows))
}

fn show(extensions: &Extensions, name: &str) -> anyhow::Result<String> {
    let is_named = |command: &CustomCommand| command.name == name.trim_start_matches('/');
    // Servers are slow to start, so they are asked only if no file has the name.
    let mut found = custom_commands(extensions).into_iter().find(is_named);
    if found.is_none() {
        found = with_mcp_prompts(extensions)?.into_iter().find(is_named);
    }
    let command = found.with_context(|| format!("Command '{name}' not found"))?;
    Ok(match command.template() {
        Some(template) => template.text.clone(),
        None => format!("{} ({})", command.description, command.source),
    })
}

fn install(
    source: &str,
    plugins: &[String],
    agrees: bool,
    environment: &Environment,
) -> anyhow::Result<String> {
    let fetched = packs::fetch(source, plugins, environment)?;
    let mut installed = Vec::new();
    for pack in &fetched.packs {
        for link in &pack.skipped_links {
            console::note(&format!("Skipped {}: a pack holds no links.", link.display()));
        }
        pack.problems.iter().for_each(console::warn);
        if !pack.programs.is_empty() {
            console::note(&format!(
                "{} would run these, outside the sandbox:\n  {}",
                pack.name,
                pack.programs.join("\n  ")
            ));
        }
        installed.push(format!("Installed {} ({})", pack.name, counted(pack.files, "file")));
    }
    if !agrees && fetched.packs.iter().any(|pack| !pack.programs.is_empty()) {
        let is_agreed = std::io::stdin().is_terminal() && console::confirm("Install?")?;
        anyhow::ensure!(is_agreed, "Nothing was installed. To agree to that, pass --agree.");
    }
    fetched.install()?;
    Ok(installed.join("\n"))
}

/// The commands, with the MCP servers started for long enough to name their prompts.
fn with_mcp_prompts(extensions: &Extensions) -> std::io::Result<Vec<CustomCommand>> {
    block_on(async {
        extensions.mcp.start();
        extensions.mcp.settle().await;
        let commands = custom_commands(extensions);
        extensions.mcp.stop();
        commands
    })
}
