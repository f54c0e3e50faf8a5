//! What can go wrong with a log.

use praisonai_state::SessionId;

use crate::FORMAT_VERSION;

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("Session not found: {0}")]
    NotFound(String),
    #[error("`{prefix}` matches several sessions ({matches}). Give more of the id.")]
    Ambiguous { prefix: String, matches: String },
    #[error(
        "`{0}` cannot be a session id: use 1 to 128 characters, with no `/` and no leading dot"
    )]
    BadId(SessionId),
    #[error(
        "{place} has format version {found}, and this program reads up to {FORMAT_VERSION}. \
         Upgrade praisonai to open it."
    )]
    Newer { place: String, found: u64 },
    #[error("{place} is damaged, and was left as it is: {detail}")]
    Damaged { place: String, detail: String },
    #[error("{place} is held by another process that does not respond. Is one suspended?")]
    Stalled { place: String },
    #[error("Session {0} is in use by another process. Try again when its turn is over.")]
    Busy(SessionId),
    #[error("{place} cannot be used: {detail}")]
    Unusable { place: String, detail: String },
}

/// A failure that does not yet name its file.
#[derive(Debug)]
pub(crate) enum Fault {
    Database(redb::Error),
    Damaged(String),
    Newer(u64),
    Stalled,
}

impl Fault {
    pub(crate) fn damaged(detail: impl ToString) -> Self {
        Self::Damaged(detail.to_string())
    }

    pub(crate) fn at(self, place: String) -> LogError {
        use std::io::ErrorKind::{InvalidData, UnexpectedEof};
        match self {
            Self::Newer(found) => LogError::Newer { place, found },
            Self::Stalled => LogError::Stalled { place },
            Self::Damaged(detail) => LogError::Damaged { place, detail },
            Self::Database(redb::Error::Io(error))
                if !matches!(error.kind(), InvalidData | UnexpectedEof) =>
            {
                LogError::Unusable { place, detail: error.to_string() }
            }
            Self::Database(
                error @ (redb::Error::Io(_)
                | redb::Error::Corrupted(_)
                | redb::Error::TableDoesNotExist(_)),
            ) => LogError::Damaged { place, detail: error.to_string() },
            Self::Database(error) => LogError::Unusable { place, detail: error.to_string() },
        }
    }
}

impl<E: Into<redb::Error>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Database(error.into())
    }
}
