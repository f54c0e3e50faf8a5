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
mod manual;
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
use self::cli::{Action, Cli};
use self::environment::Environment;
use self::setup::Setup;

fn main() -> ExitCode {
    let cli = Cli::read();
    run(cli, &Environment::read()).unwrap_or_else(|error| console::fail(&error))
}

fn run(cli: Cli, environment: &Environment) -> anyhow::Result<ExitCode> {
    let Some(action) = cli.action else { return chat::run(&cli.chat, Form::Any, environment) };
    if let Some(word) = cli.chat.prompt.first() {
        anyhow::bail!("`{word}` is not a command. If this is a prompt, put all of it in quotes.");
    }
    let flags = &cli.chat.flags;
    let setup = || Setup::load(flags, environment);
    match action {
        Action::Chat(arguments) => chat::run(&arguments, Form::Any, environment),
        Action::Run(arguments) => chat::run(&arguments, Form::OneShot, environment),
        Action::Session(arguments) => match (arguments.action, arguments.json || cli.chat.json) {
            (sessions::Action::Resume { id, prompt, transcript: false }, json)
                if prompt.is_some() || (std::io::stdin().is_terminal() && !json) =>
            {
                chat::run(&cli.chat.resuming(id, prompt), Form::Any, environment)
            }
            (action, json) => sessions::run(action, json, &setup()?),
        },
        Action::Config { json, flags } => doctor::config(json, &Setup::load(&flags, environment)?),
        Action::Command(action) => commands::run(action, &setup()?),
        Action::Background(action) => background::run(action, &setup()?),
        Action::Doctor(flags) => doctor::doctor(&Setup::load(&flags, environment)?),
        Action::Permissions(action) => permissions::run(action, &setup()?),
        Action::Trust { revoke } => permissions::trust(revoke, &setup()?.loaded.trust),
        Action::Tui(arguments) => tui::run(arguments, flags, environment),
        Action::Test(cases::Action::Interactive(arguments)) => {
            cases::run(&arguments, flags, environment)
        }
        Action::Completions { shell } => manual::completions(shell),
        Action::Man { output } => manual::man(output.as_deref()),
    }
}
