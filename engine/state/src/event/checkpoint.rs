//! Events about what the agent did to files, and about taking it back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// What is at a path. That nothing is there is said outright, so that missing data is never read as it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Version {
    Absent,
    Folder {
        mode: u32,
    },
    /// The content is in the checkpoint store, under its hash.
    File {
        hash: Arc<str>,
        mode: u32,
    },
    Link {
        target: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    /// Absolute.
    pub path: String,
    pub before: Version,
    pub after: Version,
}

/// What one tool call did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FilesChanged {
    pub changes: Vec<FileChange>,
    /// What it changed, or may have, that cannot be taken back. Each says why.
    pub uncovered: Vec<String>,
}

/// How things stood before a call. It is on disk before the call acts, so that what the call did can
/// be worked out even after a crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Checkpoint {
    /// For a file tool: the path and the folders above it that were missing.
    Paths(Vec<(String, Version)>),
    /// For a command.
    Tree(Tree),
}

/// A whole workspace, in the checkpoint store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub root: String,
    pub hash: String,
}

/// Turns are taken back. The conversation goes at once; the files follow, and `files_restored` says so.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnsUndone {
    pub count: usize,
    #[serde(flatten)]
    pub scope: Scope,
    pub changes: Vec<FileChange>,
}

/// Which sides of a turn are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    pub files: bool,
    pub chat: bool,
}
