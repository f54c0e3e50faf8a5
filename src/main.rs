//! The `praisonai` binary: it reads flags and the environment, and wires an engine to a frontend.

mod attachments;
mod chat;
mod cli;
mod console;
mod environment;
mod sessions;
mod tui;

use std::process::ExitCode;

use clap::Parser;

use self::cli::{Action, Cli, TuiAction};
use self::environment::Environment;

fn main() -> ExitCode {
    let cli = Cli::parse();
    run(cli, &Environment::read()).unwrap_or_else(|error| console::fail(&error))
}

fn run(cli: Cli, environment: &Environment) -> anyhow::Result<ExitCode> {
    match cli.action {
        None => chat::run(cli.chat, false, environment),
        Some(Action::Chat(arguments)) => chat::run(arguments, false, environment),
        Some(Action::Run(arguments)) => chat::run(arguments, true, environment),
        Some(Action::Session(action)) => sessions::run(action, environment),
        Some(Action::Tui(TuiAction::Simulate(arguments))) => {
            tui::simulate::run(&arguments, environment)
        }
        Some(Action::Tui(TuiAction::Snapshot(arguments))) => {
            tui::snapshot::run(&arguments, environment)
        }
        Some(Action::Tui(TuiAction::Trace(arguments))) => tui::trace::run(&arguments, environment),
    }
}
