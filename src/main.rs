//! The `praisonai` binary: it reads flags and the environment, and wires an engine to a frontend.

mod attachments;
mod background;
mod cases;
mod chat;
mod cli;
mod commands;
mod config;
mod console;
mod doctor;
mod environment;
mod flags;
mod launch;
mod packs;
mod permissions;
mod sessions;
mod setup;
mod team;
mod tracing;
mod tui;

use std::io::IsTerminal;
use std::process::ExitCode;

use self::chat::Form;
use self::cli::{Action, Cli, TuiAction};
use self::environment::Environment;
use self::setup::Setup;

fn main() -> ExitCode {
    let cli = Cli::read();
    run(cli, &Environment::read()).unwrap_or_else(|error| console::fail(&error))
}

fn run(cli: Cli, environment: &Environment) -> anyhow::Result<ExitCode> {
    let flags = &cli.chat.flags;
    let setup = || Setup::load(flags, environment);
    let project = || {
        anyhow::Ok(praisonai_workspace::project_of(&flags.root(environment)?).display().to_string())
    };
    if let (Some(_), Some(word)) = (&cli.action, cli.chat.prompt.first()) {
        anyhow::bail!("`{word}` is not a command. If this is a prompt, put all of it in quotes.");
    }
    match cli.action {
        None => chat::run(&cli.chat, Form::Any, environment),
        Some(Action::Chat(arguments)) => chat::run(&arguments, Form::Any, environment),
        Some(Action::Run(arguments)) => chat::run(&arguments, Form::OneShot, environment),
        Some(Action::Session(arguments)) => match arguments.action {
            sessions::Action::Resume { id, prompt, transcript: false }
                if prompt.is_some() || (std::io::stdin().is_terminal() && !arguments.json) =>
            {
                chat::run(&cli.chat.resuming(id, prompt), Form::Any, environment)
            }
            _ => sessions::run(arguments, &setup()?),
        },
        Some(Action::Config { json, flags }) => {
            doctor::config(json, &Setup::load(&flags, environment)?)
        }
        Some(Action::Command(action)) => commands::run(action, &setup()?),
        Some(Action::Background(action)) => background::run(action, &setup()?),
        Some(Action::Doctor(flags)) => doctor::doctor(&Setup::load(&flags, environment)?),
        Some(Action::Permissions(action)) => permissions::run(action, &setup()?),
        Some(Action::Trust { revoke }) => permissions::trust(revoke, &setup()?.loaded.trust),
        Some(Action::Tui { action: Some(TuiAction::Simulate(arguments)), .. }) => {
            tui::simulate::run(&arguments, flags, environment)
        }
        Some(Action::Tui { action: Some(TuiAction::Snapshot(arguments)), .. }) => {
            tui::snapshot::run(&arguments, &project()?, environment)
        }
        Some(Action::Tui { action: Some(TuiAction::Record(arguments)), .. }) => {
            tui::record::run(&arguments, flags, environment)
        }
        Some(Action::Tui { action: Some(TuiAction::Explore(arguments)), .. }) => {
            tui::explore::run(&arguments)
        }
        Some(Action::Tui { action: Some(TuiAction::Schema), .. }) => {
            Ok(console::say_json(&praisonai_simulate::schema()).map(|()| ExitCode::SUCCESS)?)
        }
        Some(
            Action::Tui { action: Some(TuiAction::Launch(arguments)), .. }
            | Action::Tui { action: None, launch: arguments },
        ) => chat::run(&arguments, Form::FullScreen, environment),
        Some(Action::Test(cases::Action::Interactive(arguments))) => {
            cases::run(&arguments, flags, environment)
        }
        Some(Action::Tui { action: Some(TuiAction::Trace(arguments)), .. }) => {
            tui::trace::run(&arguments, environment)
        }
    }
}
