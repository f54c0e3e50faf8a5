//! How checkpoints fail.

use std::io;
use std::path::PathBuf;

use praisonai_state::words::thousands;
use praisonai_workspace::PathError;

use crate::skip::SkipReason;

/// Why changes cannot be recorded, shown or taken back.
#[derive(Debug, thiserror::Error)]
pub enum CheckpointError {
    /// The workspace has no store.
    #[error("checkpoints are off")]
    Disabled,
    /// The store's folder cannot be created, locked or listed.
    #[error("the checkpoint store {} cannot be used: {source}", folder.display())]
    Open {
        /// The store's folder.
        folder: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// Another process has held the store's lock for too long.
    #[error(
        "the checkpoint store {} cannot be used: another process is pruning it",
        folder.display()
    )]
    Busy {
        /// The store's folder.
        folder: PathBuf,
    },
    /// Something could not be added to the store.
    #[error("the checkpoint store cannot be written: {0}")]
    Write(#[source] io::Error),
    /// The workspace is the user's home or `/`.
    #[error("the workspace is a home or root folder, which is not scanned")]
    HomeOrRoot,
    /// The workspace's own folder has too many entries to scan.
    #[error("the workspace has over {} files, so it is not scanned", thousands(*limit as u64))]
    TooManyFiles {
        /// The most entries that a scan may have.
        limit: usize,
    },
    /// The workspace's own folder cannot be listed.
    #[error("the workspace cannot be read: {0}")]
    UnreadableWorkspace(#[source] SkipReason),
    /// The user cancelled a scan.
    #[error("the scan was interrupted")]
    Interrupted,
    /// The file that a tool writes cannot be stored.
    #[error(transparent)]
    NotStored(#[from] SkipReason),
    /// An earlier scan is missing from the store, or is damaged.
    #[error("its checkpoint is missing from the store")]
    MissingTree(#[source] io::Error),
    /// An earlier version of a file is missing from the store, or is damaged.
    #[error("the stored content of {path} is missing or damaged")]
    MissingContent {
        /// The file's path as it is shown.
        path: String,
        /// Why it could not be read.
        source: io::Error,
    },
    /// The changes belong to another working tree, such as the one that this was copied from.
    #[error("those changes were made in {}, and this is another workspace", workspace.display())]
    Elsewhere {
        /// Where that workspace was at the time.
        workspace: PathBuf,
    },
    /// The path that a diff was asked for cannot be used.
    #[error(transparent)]
    Path(#[from] PathError),
}
