//! `praisonai mcp …`: adding, listing and removing MCP servers, and logging in to them.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use praisonai::config::ServerFile;
use praisonai::state::UnknownName;
use praisonai::{Builder, LoadedConfig};
use praisonai_tools::mcp;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{block_on, console};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Add a server: an address, or a command after `--`
    #[command(
        after_help = "Examples:\n  praisonai mcp add docs https://mcp.example.com/mcp\n  praisonai mcp add files -e LEVEL=debug -- npx -y some-server"
    )]
    Add(Addition),
    /// Start every server, and say how it is and where it is from
    List,
    /// Remove a server that `add` has added
    Remove { name: String },
    /// Log in to a server in the browser
    Login { name: String },
    /// Delete the tokens for a server
    Logout { name: String },
}

#[derive(clap::Args)]
pub struct Addition {
    name: String,
    /// Its address, or its command with its arguments
    #[arg(required = true)]
    target: Vec<String>,
    /// A variable for its command
    #[arg(short, long = "env", value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for its requests
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE")]
    headers: Vec<String>,
    /// `project` puts it in `.mcp.json`, for everyone who trusts the project
    #[arg(short, long, default_value = "user", value_parser = ["user", "project"])]
    scope: String,
    /// It follows from the target, and is taken so that other agents' commands work
    #[arg(short, long, hide = true, value_parser = ["stdio", "http"])]
    transport: Option<String>,
}

pub fn run(action: Action, config: &LoadedConfig) -> anyhow::Result<ExitCode> {
    let text = match action {
        Action::Add(addition) => add(&addition, config)?,
        Action::List => list(config)?,
        Action::Remove { name } => {
            format!("Removed {name} from {}", remove(&name, config)?.display())
        }
        Action::Login { name } => log_in(&name, config)?,
        Action::Logout { name } => {
            ensure!(
                mcp::log_out(settings(&name, config)?, &config.mcp_launcher())?,
                "There is no login to {name}."
            );
            format!("Logged out of {name}.")
        }
    };
    console::say(&config.secrets().redact(&text))?;
    Ok(ExitCode::SUCCESS)
}

fn settings<'a>(name: &str, config: &'a LoadedConfig) -> anyhow::Result<&'a Value> {
    let servers = &config.values().mcp.servers;
    config.warnings().iter().filter(|_| !servers.contains_key(name)).for_each(console::warn);
    Ok(servers.get(name).ok_or_else(|| UnknownName::new("MCP server", name, servers.keys()))?)
}

fn add(addition: &Addition, config: &LoadedConfig) -> anyhow::Result<String> {
    let Addition { name, target, env, headers, scope, .. } = addition;
    let is_name = !name.is_empty()
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
    ensure!(is_name, "A server's name has only letters, digits, - and _.");
    let mut server = match target.as_slice() {
        [url] if url.starts_with("http://") || url.starts_with("https://") => {
            json!({"type": "http", "url": url})
        }
        words => json!({"command": words[0], "args": words[1..]}),
    };
    for (key, pairs, separator) in [("env", env, '='), ("headers", headers, ':')] {
        for pair in pairs {
            let (name, value) = pair
                .split_once(separator)
                .with_context(|| format!("Write each of `{key}` as NAME{separator}VALUE"))?;
            server[key][name.trim()] = value.trim().into();
        }
    }
    if let Some(reason) = mcp::why_unusable(&server) {
        bail!("The server was not added: {reason}");
    }
    let is_shared = scope == "project";
    let file = if is_shared {
        ServerFile::of_project(config)
    } else {
        ServerFile::of_user(config.environment())?
    };
    ensure!(
        file.add(name, server)?,
        "{} has a server {name}. First run: praisonai mcp remove {name}",
        file.path.display()
    );
    let next = if is_shared { " It counts once you have run `praisonai trust`." } else { "" };
    Ok(format!("Added {name} to {}.{next}", file.path.display()))
}

fn remove(name: &str, config: &LoadedConfig) -> anyhow::Result<PathBuf> {
    for file in [ServerFile::of_project(config), ServerFile::of_user(config.environment())?] {
        if file.remove(name)? {
            return Ok(file.path);
        }
    }
    settings(name, config)?;
    bail!("{name} is set up at {}. Remove it there.", source(name, config))
}

fn source<'a>(name: &str, config: &'a LoadedConfig) -> &'a str {
    config.source(&format!("mcp.servers.{name}")).unwrap_or_default()
}

fn list(config: &LoadedConfig) -> anyhow::Result<String> {
    config.warnings().iter().for_each(console::warn);
    let servers = Builder::new(config.clone()).effects()?.extensions.mcp.clone();
    let states = block_on(async {
        servers.start();
        servers.wait_up_to(Duration::MAX).await;
        let states = servers.status();
        servers.stop();
        states
    })?;
    let names = config.values().mcp.servers.keys();
    let lines: Vec<_> = names
        .zip(states)
        .map(|(name, state)| format!("{state}\n  {}", source(name, config)))
        .collect();
    Ok(if lines.is_empty() { "No MCP server is configured.".to_owned() } else { lines.join("\n") })
}

fn log_in(name: &str, config: &LoadedConfig) -> anyhow::Result<String> {
    let (sender, pasted) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        if let Some(address) =
            io::stdin().lines().map_while(Result::ok).find(|line| line.contains("://"))
        {
            // The browser may have come back by itself meanwhile.
            sender.send(address).ok();
        }
    });
    let show = |url: &str| {
        console::note(&format!(
            "To log in, open this address:\n{url}\nIf your browser is on another machine, paste the address that it ends at here."
        ));
    };
    block_on(mcp::log_in(name, settings(name, config)?, &config.mcp_launcher(), &show, pasted))??;
    Ok(format!("Logged in to {name}."))
}
