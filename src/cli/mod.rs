//! The command line. Each subcommand has a module, which parses its flags, calls the library and
//! prints the result.

mod background;
mod chat;
mod command;
mod config;
pub mod console;
mod diagnostics;
mod doctor;
mod flags;
pub mod helper;
mod login;
mod manual;
mod matrix;
mod mcp;
mod models;
mod permissions;
mod sanitise;
mod schema;
mod session;
mod test;
mod trust;
mod tui;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use praisonai::Environment;

use self::chat::Form;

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

/// The flags of the top level that hold for the agent in a test.
const FLAGS_FOR_TESTS: &[&str] = &[
    "model",
    "workspace",
    "approval",
    "safe",
    "no-safe",
    "dangerously-skip-approval",
    "tools",
    "append-system-prompt",
    "max-steps",
    "max-cost",
    "reasoning",
    "debug",
    "lsp",
    "no-lsp",
    "acp",
    "no-acp",
    "no-checkpoints",
    "skills",
    "no-rules",
    "no-color",
];

/// A terminal coding agent on an event log
#[derive(Parser)]
#[command(name = "praisonai", version, after_help = EXAMPLES, arg = flags::debug_flag())]
pub struct Cli {
    #[command(subcommand)]
    pub action: Option<Action>,
    #[command(flatten)]
    pub chat: chat::Arguments,
    /// The long name of each flag that was typed before the subcommand.
    #[arg(skip)]
    leading_flags: Vec<String>,
}

impl Cli {
    /// Parses the process's arguments. It exits on a mistake, or once it has printed the help.
    pub fn read() -> Self {
        let mut words: Vec<_> = std::env::args_os().collect();
        flags::repeat_list_flags(&mut words);
        move_subcommand_first(&mut words);
        let mut command = Self::command();
        let matches = command.try_get_matches_from_mut(words).unwrap_or_else(|error| error.exit());
        let mut cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        for flag in command.get_arguments() {
            if matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine) {
                cli.leading_flags.extend(flag.get_long().map(str::to_owned));
            }
        }
        cli
    }
}

/// The subcommands that a prompt can follow.
const TAKE_PROMPT: [&str; 3] = ["chat", "code", "run"];

/// Whether the arguments may hold a prompt, going by the first. A wrong guess only costs time.
pub fn may_send_at_once() -> bool {
    match std::env::args_os().nth(1).as_deref().and_then(OsStr::to_str) {
        None | Some("--version" | "-V" | "--help" | "-h") => false,
        Some(word) if TAKE_PROMPT.contains(&word) => true,
        Some(word) => !Action::has_subcommand(word),
    }
}

/// `praisonai -c chat` means `praisonai chat -c`, so a subcommand that has flags of the same names
/// as the top level is moved before them.
fn move_subcommand_first(words: &mut [OsString]) {
    for start in 2..words.len() {
        let Some(length) = movable_subcommand_length(&words[start..]) else { continue };
        // The word may also be a flag's value, as in `--model chat`, or a part of a prompt.
        if let Ok(cli) = Cli::try_parse_from(&words[..=start])
            && cli.action.is_some()
            && cli.chat.prompt.is_empty()
            && Cli::try_parse_from(&words[..start]).is_ok_and(|before| before.action.is_none())
        {
            words[1..start + length].rotate_right(length);
            return;
        }
    }
}

/// How many of the first words name a subcommand that takes the top level's flags.
fn movable_subcommand_length(words: &[OsString]) -> Option<usize> {
    let next = words.get(1).and_then(|word| word.to_str());
    match (words.first()?.to_str()?, next) {
        (word, _) if TAKE_PROMPT.contains(&word) => Some(1),
        ("resume" | "acp" | "config" | "doctor", _) | ("tui", None) => Some(1),
        ("tui", Some("launch")) => Some(2),
        ("tui", Some(next)) if next.starts_with('-') => Some(1),
        _ => None,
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
    /// Choose an earlier session to go on with, or name it by its id
    Resume(chat::ResumeArguments),
    /// Serve an editor through the Agent Client Protocol, on stdin and stdout
    Acp(chat::editor::Arguments),
    /// Print the JSON Schema of commands, events, the state or the config
    Schema { subject: Option<schema::Subject> },
    /// Work with saved sessions
    #[command(after_help = SESSION_EXAMPLES)]
    Session(session::Arguments),
    /// List your slash commands, and install packs of them
    #[command(subcommand)]
    Command(command::Action),
    /// List background tasks, and stop those that were kept running
    #[command(subcommand)]
    Background(background::Action),
    /// Show every setting, and where its value came from
    Config(config::Arguments),
    /// Choose a provider, and try and save its key
    #[command(
        after_help = "Examples:\n  praisonai login\n  pass show llm/anthropic | praisonai login anthropic"
    )]
    Login { provider: Option<String> },
    /// Delete a key that was saved
    Logout { provider: Option<String> },
    /// Add, list and remove MCP servers, and log in to them
    #[command(subcommand)]
    Mcp(mcp::Action),
    /// List models with their windows and prices
    #[command(after_help = "Example:\n  praisonai models sonnet")]
    Models(models::Arguments),
    /// Check the key, endpoint, model, store and language servers, or lint the setup
    Doctor(doctor::Arguments),
    /// Show and change this project's permission rules
    #[command(subcommand)]
    Permissions(permissions::Action),
    /// Let this project's settings and commands count, and language servers run its code
    Trust(trust::Arguments),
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

impl Action {
    /// The flags of the top level that it uses, if it makes or runs tests. Their result must not rest
    /// on a flag that was passed over.
    fn flags_for_tests(&self) -> Option<&'static [&'static str]> {
        match self {
            Self::Tui(arguments) => arguments.flags_for_tests(),
            Self::Test(_) => Some(FLAGS_FOR_TESTS),
            _ => None,
        }
    }
}

/// Runs the subcommand, or else a conversation.
pub fn run(cli: Cli, environment: &Environment) -> anyhow::Result<ExitCode> {
    let flags = &cli.chat.flags;
    diagnostics::start(flags.debug, environment)?;
    let Some(action) = cli.action else { return chat::run(&cli.chat, Form::Any, environment) };
    if let Some(word) = cli.chat.prompt.first() {
        anyhow::bail!("`{word}` is not a command. If this is a prompt, put all of it in quotes.");
    }
    if let Some(used) = action.flags_for_tests()
        && let Some(flag) = cli.leading_flags.iter().find(|flag| !used.contains(&flag.as_str()))
    {
        console::note(&format!(
            "Error: --{flag} before this command would do nothing. Its --help lists the flags that it takes."
        ));
        return Ok(ExitCode::from(tui::BROKEN));
    }
    match action {
        Action::Chat(arguments) => chat::run(&arguments, Form::Any, environment),
        Action::Run(arguments) => chat::run(&arguments, Form::OneShot, environment),
        Action::Resume(arguments) => chat::run(&arguments.into_chat()?, Form::Any, environment),
        Action::Acp(arguments) => chat::editor::run(&arguments, environment),
        Action::Schema { subject } => schema::run(subject),
        Action::Session(arguments) => session::run(arguments, &cli.chat, environment),
        Action::Command(action) => command::run(action, &flags.load(environment)?),
        Action::Background(action) => background::run(action, &flags.load(environment)?),
        Action::Config(arguments) => config::run(&arguments, environment),
        Action::Doctor(arguments) => doctor::run(&arguments, environment),
        Action::Login { provider } => login::log_in(provider.as_deref(), &flags.load(environment)?),
        Action::Logout { provider } => login::log_out(provider.as_deref(), environment),
        Action::Mcp(action) => mcp::run(action, &flags.load(environment)?),
        Action::Models(arguments) => models::run(&arguments, &flags.load(environment)?),
        Action::Permissions(action) => permissions::run(action, &flags.load(environment)?),
        Action::Trust(arguments) => trust::run(&arguments, flags, environment),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_before_a_subcommand_go_to_it() {
        for (typed, moved) in [
            ("-c chat", "chat -c"),
            ("--model m run hi", "run --model m hi"),
            ("-c tui launch", "tui launch -c"),
            ("-c tui", "tui -c"),
            ("schema config", "schema config"),
            ("--model chat", "--model chat"),
            ("-w a tui trace 1", "-w a tui trace 1"),
            ("-w a session list", "-w a session list"),
        ] {
            let line = format!("praisonai {typed}");
            let mut words: Vec<OsString> = line.split(' ').map(Into::into).collect();
            move_subcommand_first(&mut words);
            assert_eq!(words[1..].join(" ".as_ref()), moved);
        }
    }
}
