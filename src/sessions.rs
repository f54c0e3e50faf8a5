//! `praisonai session …`.

use std::process::ExitCode;

use praisonai_frontends::view::inspect;
use serde_json::json;

use crate::console;
use crate::environment::Environment;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List this project's sessions, the most recent first
    List {
        /// How many to show
        #[arg(short = 'n', long, default_value_t = 20)]
        limit: usize,
        /// Of every project
        #[arg(long)]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(action: Action, project: &str, environment: &Environment) -> anyhow::Result<ExitCode> {
    let Action::List { limit, all, json } = action;

    let listing = environment.sessions()?.list(Some(project).filter(|_| !all), limit)?;
    listing.unreadable.iter().for_each(|error| console::note(&format!("Warning: {error}")));
    match listing.sessions.as_slice() {
        sessions if json => console::say_json(&json!({"sessions": sessions}))?,
        [] if all => console::say("No saved sessions found.")?,
        [] => console::say("No saved sessions found. --all lists those of other projects.")?,
        sessions => console::say(&inspect::sessions(sessions))?,
    }
    Ok(ExitCode::SUCCESS)
}
