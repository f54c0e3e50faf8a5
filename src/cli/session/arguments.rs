//! The subcommands and flags of `praisonai session`.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    pub action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// List this project's sessions, the most recent first
    List(Selection),
    /// Show a session's details and its last messages
    Show {
        id: String,
        /// List only what was asked
        #[arg(long)]
        recap: bool,
    },
    /// Go on with a session; without a terminal or a prompt, print its last messages
    Resume {
        id: String,
        prompt: Option<String>,
        /// Print the last messages and exit
        #[arg(long)]
        transcript: bool,
    },
    /// Copy a session, or a file of events, into a new one
    Fork {
        id: String,
        /// Keep only the turns up to this message. From 0, a turn counts two: yours and the answer
        #[arg(long, value_name = "I")]
        at_message: Option<u64>,
        /// Keep only the events through this one, which `tui trace` numbers
        #[arg(long, value_name = "SEQ", conflicts_with = "at_message")]
        at: Option<u64>,
        #[arg(long)]
        title: Option<String>,
    },
    /// Save all that is sound in a damaged session as a new one
    Repair { id: String },
    /// Give a session a title
    Rename { id: String, title: String },
    /// Delete a session and its checkpoints; its forks stay
    Delete {
        id: String,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// Write a session as Markdown, as JSON, or in Harbor's trajectory format
    Export(Export),
    /// Make a new session from a JSON export, a list of messages, or a session file of Claude Code or Codex
    Import { file: PathBuf },
    /// Find the sessions that mention a text
    Search {
        text: String,
        #[command(flatten)]
        selection: Selection,
    },
    /// Drop the checkpoints that no session needs, and with a flag, old sessions too
    Prune(Prune),
}

#[derive(clap::Args)]
pub struct Export {
    pub(super) id: String,
    /// Default: by the output's extension, or else md
    #[arg(short, long, value_parser = ["md", "json", "atif"])]
    pub(super) format: Option<String>,
    /// Default: stdout
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    pub(super) force: bool,
    /// Leave out tool results, attachments, your paths and what looks like a token
    #[arg(long, alias = "sanitize")]
    pub(super) sanitise: bool,
}

#[derive(clap::Args)]
pub struct Prune {
    /// Delete those not used for this many days
    #[arg(long, value_name = "DAYS")]
    pub(super) older_than: Option<u32>,
    /// Spare this many of the most recent. Without --older-than, delete all the others
    #[arg(long, value_name = "N")]
    pub(super) keep: Option<usize>,
    /// Delete sessions of every project. Checkpoints are pruned in all of them anyway
    #[arg(long)]
    pub(super) all: bool,
    /// Only say what would be deleted
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    pub(super) yes: bool,
}

#[derive(clap::Args)]
pub struct Selection {
    /// How many to show; 0 shows all
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: usize,
    #[command(flatten)]
    pub(super) projects: Projects,
}

#[derive(clap::Args)]
pub struct Projects {
    /// Of every project
    #[arg(long)]
    pub(super) all: bool,
    /// Of the project in this folder
    #[arg(long, value_name = "DIR", conflicts_with = "all")]
    pub(super) project: Option<PathBuf>,
}

impl Selection {
    pub(super) fn limit(&self) -> usize {
        if self.limit == 0 { usize::MAX } else { self.limit }
    }
}
