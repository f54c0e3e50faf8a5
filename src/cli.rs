//! The command line's top level. Each subcommand keeps its own flags.

use clap::{Parser, Subcommand};

use crate::flags::Flags;
use crate::{cases, chat, permissions, sessions, tui};

const EXAMPLES: &str = "Examples:
  praisonai                                 Talk in the terminal
  praisonai -c                              Continue this project's last session
  git diff | praisonai \"review this\"        One answer, with the pipe attached
  praisonai tui simulate flow.yaml --assert Replay a script as a test
  praisonai tui trace ID --follow           Watch a session's events";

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
    /// `praisonai -c chat` means `praisonai chat -c`, so the subcommand is moved to the front.
    pub fn read() -> Self {
        let mut words: Vec<_> = std::env::args_os().collect();
        let talks = |index: &usize| {
            ["chat", "code", "run", "config", "doctor"].iter().any(|name| words[*index] == *name)
                && Self::try_parse_from(&words[..=*index])
                    .is_ok_and(|cli| cli.action.is_some() && cli.chat.prompt.is_empty())
        };
        if let Some(index) = (1..words.len()).find(talks) {
            words[1..=index].rotate_right(1);
        }
        Self::parse_from(words)
    }
}

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
pub enum Action {
    /// Talk in the terminal, or answer one prompt
    #[command(visible_alias = "code")]
    Chat(chat::Arguments),
    /// Answer one prompt and exit
    Run(chat::Arguments),
    /// Work with saved sessions
    Session(sessions::Arguments),
    /// List your slash commands, and install packs of them
    #[command(subcommand)]
    Command(crate::commands::Action),
    /// Show background tasks
    #[command(subcommand)]
    Background(crate::background::Action),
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
    #[command(args_conflicts_with_subcommands = true, mut_arg("prompt", |prompt| prompt.long("prompt")))]
    Tui {
        #[command(subcommand)]
        action: Option<TuiAction>,
        #[command(flatten)]
        launch: chat::Arguments,
    },
    /// Run test suites against a model
    #[command(subcommand)]
    Test(cases::Action),
}

#[derive(Subcommand)]
pub enum TuiAction {
    /// Talk in the full screen (the default)
    Launch(chat::Arguments),
    /// Run a YAML or JSON script against the engine, with a mock model
    Simulate(tui::simulate::Arguments),
    /// Show the state of a session
    Snapshot(tui::snapshot::Arguments),
    /// Show the events of a session or a run
    Trace(tui::trace::Arguments),
    /// Turn a session into a script that replays it offline
    Record(tui::record::Arguments),
    /// Search for faults in the engine with random scripts
    Explore(tui::explore::Arguments),
    /// Print the JSON Schema of scripts, for editors
    Schema,
}
