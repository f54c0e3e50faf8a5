//! What can be done to stored sessions, alike from a slash command and from the command line.

mod atif;
mod builder;
mod delete;
mod export;
mod fork;
mod import;
mod needs;
mod project;
mod repair;
mod stores;

use std::io;
use std::path::PathBuf;

use praisonai_log::{Log, LogError};
use praisonai_state::{EventKind, FailureKind, SessionId, words};

pub use self::atif::trajectory;
use self::builder::SessionBuilder;
pub use self::delete::{Pruning, Spared};
pub use self::export::{Export, Format};
pub use self::fork::Extent;
pub use self::import::{ImportError, MessageError, OtherAgents};
pub use self::repair::{Loss, Repaired};
pub use self::stores::CheckpointStores;
use crate::effects::Effects;

/// Which session to open.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Resume {
    /// One that does not exist yet.
    #[default]
    New,
    /// The project's most recent one.
    Latest,
    /// By its id, or the start of it.
    Id(String),
}

/// Why a session cannot be opened.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// This project has no session.
    #[error(
        "No previous session to continue in {0}. `praisonai session list --all` lists those of \
         other projects, and `-s ID` continues one here."
    )]
    NoneToContinue(String),
    /// The session cannot be found or read.
    #[error(transparent)]
    Log(#[from] LogError),
}

impl OpenError {
    /// What sort of failure it is.
    pub fn kind(&self) -> FailureKind {
        match self {
            Self::NoneToContinue(_) => FailureKind::NotFound,
            Self::Log(error) => failure_kind_of(error),
        }
    }
}

/// What sort of failure an error of the log is.
pub fn failure_kind_of(error: &LogError) -> FailureKind {
    match error {
        LogError::NotFound(_) | LogError::Ambiguous { .. } | LogError::BadId(_) => {
            FailureKind::NotFound
        }
        LogError::Busy(_) => FailureKind::Busy,
        _ => FailureKind::Storage,
    }
}

/// Why a stored session cannot be changed, copied or made.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    /// Its log cannot be read or written.
    #[error(transparent)]
    Log(#[from] LogError),
    /// A damaged log holds no event that could be saved.
    #[error(
        "No event of session {0} can be saved. Its log was left as it is, and \
         `praisonai session delete {0}` deletes it."
    )]
    NothingSound(SessionId),
    /// A fork is to end at an event that the session does not have.
    #[error("There is no event {seq}: the session has 1 to {last}.")]
    NoSuchEvent {
        /// The one that was asked for.
        seq: u64,
        /// The session's last.
        last: u64,
    },
    /// A new title is blank.
    #[error("The title is empty.")]
    EmptyTitle,
    /// A fork was to leave out more turns than the session has, which is this many.
    #[error("Can only branch 1..{0} turn(s) back.")]
    TooFewTurns(usize),
    /// A fork was to end at a message that the session does not have.
    #[error(
        "There is no message {index}: the session has {count}, counted from 0, two for each turn."
    )]
    NoSuchMessage {
        /// The message that was asked for.
        index: u64,
        /// How many there are.
        count: u64,
    },
    /// A file holds no conversation that can be read.
    #[error("Cannot import {}: {source}", path.display())]
    Import {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: ImportError,
    },
    /// An export would replace this file.
    #[error("{} exists. Name another file, or add --force to replace it.", .0.display())]
    FileExists(PathBuf),
    /// An export cannot be written.
    #[error("Cannot write {}: {source}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The sessions are deleted, but their checkpoints are still there.
    #[error("The checkpoints cannot be pruned: {0}")]
    Prune(#[source] io::Error),
}

impl Effects {
    /// The stored session that is meant. `None` stands for a new one.
    pub fn find(&self, resume: &Resume) -> Result<Option<SessionId>, OpenError> {
        match resume {
            Resume::New => Ok(None),
            Resume::Id(prefix) => Ok(Some(self.store.resolve(prefix)?)),
            Resume::Latest => match self.latest_session()? {
                Some(id) => Ok(Some(id)),
                None => Err(OpenError::NoneToContinue(self.project_path())),
            },
        }
    }

    pub(crate) fn unused_session_id(&self) -> SessionId {
        loop {
            let id = self.ids.session();
            if !self.store.contains(&id) {
                return id;
            }
        }
    }

    /// Gives a stored session a title.
    pub fn rename(&self, id: &SessionId, title: &str) -> Result<(), SessionError> {
        if title.trim().is_empty() {
            return Err(SessionError::EmptyTitle);
        }
        let renamed = EventKind::SessionRenamed { title: title.to_owned() };
        Ok(self.store.amend(SessionBuilder::new(self, id.clone()).event(None, renamed))?)
    }
}

/// The first message of a session that holds `text` in any letter case, with the words around it.
pub fn search(log: &Log, text: &str) -> Result<Option<String>, LogError> {
    let wanted = text.to_lowercase();
    for event in log.events_of(&["message_submitted", "reply_received", "session_renamed"])? {
        let said = match event?.kind {
            EventKind::MessageSubmitted(input) => input.text,
            EventKind::ReplyReceived(reply) => reply.text(),
            EventKind::SessionRenamed { title } => title,
            _ => continue,
        };
        if let Some((before, _)) = said.to_lowercase().split_once(&wanted) {
            let start = before.chars().count().saturating_sub(20);
            let around: String = said.chars().skip(start).take(200).collect();
            return Ok(Some(words::excerpt(&around, 70)));
        }
    }
    Ok(None)
}
