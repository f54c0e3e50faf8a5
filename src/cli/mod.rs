//! The command line. Each subcommand has a module, which parses its flags, calls the library and
//! prints the result.

mod background;
mod chat;
mod command;
pub mod console;
mod doctor;
mod flags;
mod manual;
mod permissions;
mod session;
mod test;
mod tui;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use praisonai::Environment;

use self::chat::Form;
use self::flags::Flags;

const EXAMPLES: &str = "Examples:
  praisonai                                 Talk in the terminal
  praisonai -c                              Continue this project's last session
  git diff | praisonai \"review this\"        One answer, with the pipe attached
  praisonai tui simulate flow.yaml --assert Replay a script as a test
  praisonai tui trace ID --follow           Watch a session's events";

const RUN_EXAMPLES: &str = "Examples:
  praisonai run \"explain @src/main.rs\"
  praisonai run --approval auto --max-cost 0.50 \"make the tests pass\"
  praisonai run --command deploy staging";

const SESSION_EXAMPLES: &str = "Examples:
  praisonai session list --all
  praisonai session search \"token refresh\"
  praisonai session export 3f2a -o notes.md";

/// A terminal coding agent on an event log
#[derive(Parser)]
#[command(name = "praisonai", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub action: Option<Action>,
    #[command(flatten)]
    pub chat: chat::Arguments,
}

impl Cli {
    /// `praisonai -c chat` means `praisonai chat -c`, so a subcommand with flags of the same names is
    /// moved to the front.
    pub fn read() -> Self {
        let mut words: Vec<_> = std::env::args_os().collect();
        let word = |index: usize| words.get(index).and_then(|word| word.to_str());
        let subcommand = |index: usize| {
            let length = match (word(index)?, word(index + 1)) {
                ("chat" | "code" | "run" | "config" | "doctor", _) => 1,
                ("tui", Some("launch")) => 2,
                ("tui", next) if next.is_none_or(|next| next.starts_with('-')) => 1,
                _ => return None,
            };
            let cli = Self::try_parse_from(&words[..=index]).ok()?;
            (cli.action.is_some() && cli.chat.prompt.is_empty()).then_some((index, length))
        };
        if let Some((index, length)) = (1..words.len()).find_map(subcommand) {
            words[1..index + length].rotate_right(length);
        }
        Self::parse_from(words)
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
pub enum Action {
    /// Talk in the terminal, or answer one prompt
    #[command(visible_alias = "code")]
    Chat(chat::Arguments),
    /// Answer one prompt and exit
    #[command(after_help = RUN_EXAMPLES)]
    Run(chat::Arguments),
    /// Work with saved sessions
    #[command(after_help = SESSION_EXAMPLES)]
    Session(session::Arguments),
    /// List your slash commands, and install packs of them
    #[command(subcommand)]
    Command(command::Action),
    /// Show background tasks
    #[command(subcommand)]
    Background(background::Action),
    /// Show every setting, and where its value came from
    Config {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        flags: Flags,
    },
    /// Check the key, endpoint, model, store and language servers
    Doctor(Flags),
    /// Show and change this project's permission rules
    #[command(subcommand)]
    Permissions(permissions::Action),
    /// Let this project's settings count, and language servers run its code
    Trust {
        /// Take the trust back
        #[arg(long)]
        revoke: bool,
    },
    /// Talk in the full screen, or simulate, record and trace sessions
    Tui(tui::Arguments),
    /// Run test suites against a model
    #[command(subcommand)]
    Test(test::Action),
    /// Print a completion script for your shell
    #[command(
        after_help = "Example:\n  praisonai completions bash > ~/.local/share/bash-completion/completions/praisonai"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  praisonai man --output ~/.local/share/man/man1")]
    Man {
        /// Write a page for each subcommand into this folder instead
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
}

pub fn run(cli: Cli, environment: &Environment) -> anyhow::Result<ExitCode> {
    let Some(action) = cli.action else { return chat::run(&cli.chat, Form::Any, environment) };
    if let Some(word) = cli.chat.prompt.first() {
        anyhow::bail!("`{word}` is not a command. If this is a prompt, put all of it in quotes.");
    }
    let flags = &cli.chat.flags;
    let config = || flags.load(environment);
    match action {
        Action::Chat(arguments) => chat::run(&arguments, Form::Any, environment),
        Action::Run(arguments) => chat::run(&arguments, Form::OneShot, environment),
        Action::Session(arguments) => match (arguments.action, arguments.json || cli.chat.json) {
            (session::Action::Resume { id, prompt, transcript: false }, json)
                if prompt.is_some() || (std::io::stdin().is_terminal() && !json) =>
            {
                chat::run(&cli.chat.resuming(id, prompt), Form::Any, environment)
            }
            (action, json) => session::run(action, json, &config()?),
        },
        Action::Config { json, flags } => doctor::config(json, &flags.load(environment)?),
        Action::Command(action) => command::run(action, &config()?),
        Action::Background(action) => background::run(action, &config()?),
        Action::Doctor(flags) => doctor::doctor(&flags.load(environment)?),
        Action::Permissions(action) => permissions::run(action, &config()?),
        Action::Trust { revoke } => permissions::trust(revoke, config()?.trust()),
        Action::Tui(arguments) => tui::run(arguments, flags, environment),
        Action::Test(test::Action::Interactive(arguments)) => {
            test::run(&arguments, flags, environment)
        }
        Action::Completions { shell } => manual::completions(shell),
        Action::Man { output } => manual::man(output.as_deref()),
    }
}

/// For the few requests that are made outside the engine.
fn block_on<T>(work: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(result)
}
