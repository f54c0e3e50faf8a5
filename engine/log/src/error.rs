//! What can go wrong with a log.

use std::io::{self, ErrorKind};

use praisonai_state::SessionId;

use crate::FORMAT_VERSION;

/// Why a session could not be found, read or written.
///
/// A `place` is the path of a log or of the store, or a description of one that is in memory.
#[derive(Debug, thiserror::Error)]
pub enum LogError {
    /// No session has this id, or an id that starts with it.
    #[error("Session not found: {0}")]
    NotFound(String),
    /// Several sessions have an id that starts with the prefix.
    #[error("`{prefix}` matches several sessions ({}). Give more of the id.", matches.join(", "))]
    Ambiguous {
        /// What was asked for.
        prefix: String,
        /// The first few of the ids.
        matches: Vec<String>,
    },
    /// The id cannot be the name of a file.
    #[error(
        "`{0}` cannot be a session id: use 1 to 128 characters, with no `/` and no leading dot"
    )]
    BadId(SessionId),
    /// A later release wrote the log.
    #[error(
        "{place} has format version {found}, and this program reads up to {FORMAT_VERSION}. \
         Upgrade praisonai to open it."
    )]
    Newer {
        /// The log.
        place: String,
        /// The format version that it has.
        found: u64,
    },
    /// The log's contents are not what was written.
    #[error(
        "{place} is damaged, and was left as it is: {source}. \
         To save what is sound, run `praisonai session repair {id}`."
    )]
    Damaged {
        /// The session.
        id: SessionId,
        /// The log.
        place: String,
        /// What is wrong with it.
        source: Damage,
    },
    /// Another process has kept a write transaction open for too long.
    #[error("{place} is held by another process that does not respond. Is one suspended?")]
    Stalled {
        /// The log.
        place: String,
    },
    /// Another process holds the session's lock.
    #[error("Session {0} is in use by another process. Try again when its turn is over.")]
    Busy(SessionId),
    /// Reading or writing failed, though the contents may be sound.
    #[error("{place} cannot be used: {source}")]
    Unusable {
        /// The log or the store.
        place: String,
        /// The failure, such as a full disk.
        source: io::Error,
    },
}

/// What is wrong with a damaged log.
#[derive(Debug, thiserror::Error)]
pub enum Damage {
    /// The start of the file is not a sound header of redb's.
    #[error("its header is not valid")]
    BadHeader,
    /// The file was cut short, or something was added to it.
    #[error("it does not have the length that it was written with")]
    WrongLength,
    /// The page at this offset fails the checksum that its parent holds.
    #[error("the page at byte {0} fails its checksum")]
    BadPage(u64),
    /// The record with this `seq` fails its checksum, or belongs elsewhere.
    #[error("event {0} fails its checksum")]
    BadRecord(u64),
    /// The log has had an event with this `seq`, and no longer does.
    #[error("event {0} is missing")]
    MissingEvent(u64),
    /// The value of this key in the `meta` table fails its checksum.
    #[error("its {0} fails its checksum")]
    BadMeta(String),
    /// The `meta` table lacks this key.
    #[error("it has no {0}")]
    MissingMeta(String),
    /// An event refers to a payload with this hash, and no text has it.
    #[error("payload {0} is missing or has changed")]
    BadPayload(String),
    /// An event lacks the field that one of its payloads belongs in.
    #[error("event {seq} has no {pointer}")]
    MissingField {
        /// The event's number.
        seq: u64,
        /// The field, as a JSON pointer.
        pointer: String,
    },
    /// A record is not an event.
    #[error("event {seq}: {source}")]
    BadEvent {
        /// The event's number.
        seq: u64,
        /// Why it cannot be parsed.
        source: serde_json::Error,
    },
    /// Some other value cannot be turned into JSON, or back.
    #[error(transparent)]
    Json(serde_json::Error),
    /// redb cannot make sense of the file.
    #[error(transparent)]
    Database(Box<redb::Error>),
}

/// A failure that does not yet name its file. [`Fault::at`] makes a [`LogError`] of it.
#[derive(Debug)]
pub(crate) enum Fault {
    Database(redb::Error),
    Damaged(Damage),
    Newer(u64),
    Stalled,
}

impl Fault {
    pub(crate) fn json(error: serde_json::Error) -> Self {
        Self::Damaged(Damage::Json(error))
    }

    pub(crate) fn at(self, id: &SessionId, place: String) -> LogError {
        let source = match self {
            Self::Newer(found) => return LogError::Newer { place, found },
            Self::Stalled => return LogError::Stalled { place },
            Self::Damaged(damage) => damage,
            Self::Database(redb::Error::Io(error)) => match error.downcast::<Damage>() {
                Ok(damage) => damage,
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => Damage::WrongLength,
                Err(error) if error.kind() == ErrorKind::InvalidData => Damage::BadHeader,
                Err(source) => return LogError::Unusable { place, source },
            },
            Self::Database(
                error @ (redb::Error::Corrupted(_) | redb::Error::TableDoesNotExist(_)),
            ) => Damage::Database(Box::new(error)),
            Self::Database(error) => {
                return LogError::Unusable { place, source: io::Error::other(error) };
            }
        };
        LogError::Damaged { id: id.clone(), place, source }
    }
}

/// Damage that is found beneath redb can pass through it only as an I/O error.
impl From<Damage> for io::Error {
    fn from(damage: Damage) -> Self {
        Self::new(ErrorKind::InvalidData, damage)
    }
}

impl<E: Into<redb::Error>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Database(error.into())
    }
}
