//! `praisonai command …`: the user's own slash commands.

use std::process::ExitCode;

use anyhow::Context;
use praisonai_frontends::view::inspect;
use praisonai_runtime::Custom;
use praisonai_state::words::excerpt;

use crate::setup::Setup;
use crate::{console, packs};

#[derive(clap::Subcommand)]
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
    /// Add a pack: a folder or git repository with `commands/` or `skills/`
    Install { source: String },
    /// Remove a pack
    Uninstall { name: String },
}

pub fn run(action: Action, setup: &Setup<'_>) -> anyhow::Result<ExitCode> {
    let (effects, packs) = (setup.effects()?, setup.environment.home()?.join("packs"));
    let (extensions, workspace) = (&effects.extensions, &effects.workspace);
    let commands = |with_servers: bool| {
        crate::setup::block_on(async {
            if with_servers {
                extensions.mcp.start();
                extensions.mcp.settle().await;
            }
            let found = extensions.commands(workspace);
            if with_servers {
                extensions.mcp.stop();
            }
            found
        })
    };
    let text = match action {
        Action::List { all, verbose } => {
            let own = commands(all)?;
            let builtin =
                praisonai_runtime::builtin_commands().filter(|_| all).map(|(name, summary)| {
                    vec![name.to_owned(), "built-in".to_owned(), summary.to_owned()]
                });
            let rows = own.into_iter().map(|custom| {
                vec![
                    custom.name,
                    custom.source,
                    excerpt(&custom.description, if verbose { 1024 } else { 70 }),
                ]
            });
            inspect::table(&["Name", "Source", "Description"], builtin.chain(rows))
        }
        Action::Show { name } => {
            let is_it = |custom: &Custom| custom.name == name.trim_start_matches('/');
            let found = match commands(false)?.into_iter().find(is_it) {
                None => commands(true)?.into_iter().find(is_it),
                found => found,
            };
            let found = found.with_context(|| format!("Command '{name}' not found"))?;
            let described = || format!("{} ({})", found.description, found.source);
            found.template().map_or_else(described, str::to_owned)
        }
        Action::Install { source } => packs::install(&source, &packs)?,
        Action::Uninstall { name } => packs::uninstall(&name, &packs)?,
    };
    for problem in &extensions.take_problems() {
        console::note(problem);
    }
    console::say(&text)?;
    Ok(ExitCode::SUCCESS)
}
