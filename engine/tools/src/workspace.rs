//! The folder that an agent works in, with the services that tools use there.

use std::io;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::Arc;

use praisonai_checkpoints::{CheckpointError, Checkpoints, Tracker};
use praisonai_code::lsp::Servers;
use praisonai_code::syntax::{MapError, TagCache};
use praisonai_workspace::WorkDir;
use praisonai_workspace::shell::Shell;
use tokio_util::sync::CancellationToken;

use crate::Search;

/// The folder that an agent works in, and what it may use there. It derefs to its [`WorkDir`].
pub struct Workspace {
    work_dir: WorkDir,
    tag_cache: TagCache,
    /// The language servers.
    pub servers: Servers,
    /// Web search. A simulation has none.
    pub search: Option<Search>,
    /// `None` when they are turned off.
    pub checkpoints: Option<Checkpoints>,
}

impl Workspace {
    /// Opens a folder, with no checkpoints, language servers or web search.
    pub fn open(root: &Path, shell: Arc<dyn Shell>) -> io::Result<Self> {
        Ok(Self {
            work_dir: WorkDir::open(root, shell)?,
            tag_cache: TagCache::default(),
            servers: Servers::default(),
            search: None,
            checkpoints: None,
        })
    }

    /// See [`WorkDir::confined_as`].
    pub fn confined_as(self, shown: &str) -> Self {
        Self { work_dir: self.work_dir.confined_as(shown), ..self }
    }

    /// See [`WorkDir::confined_to`].
    pub fn confined_to(self, top: &Path, shown: &str) -> Self {
        Self { work_dir: self.work_dir.confined_to(top, shown), ..self }
    }

    /// The repository map of a folder.
    pub fn map(&self, path: &str, cancel: &CancellationToken) -> Result<String, MapError> {
        self.tag_cache.map(&self.work_dir, path, cancel)
    }

    /// The checkpoints of this folder. It fails when they are off.
    pub fn tracker(&self) -> Result<Tracker<'_>, CheckpointError> {
        let checkpoints = self.checkpoints.as_ref().ok_or(CheckpointError::Disabled)?;
        Ok(checkpoints.tracking(&self.work_dir))
    }
}

impl Deref for Workspace {
    type Target = WorkDir;

    fn deref(&self) -> &WorkDir {
        &self.work_dir
    }
}

impl DerefMut for Workspace {
    fn deref_mut(&mut self) -> &mut WorkDir {
        &mut self.work_dir
    }
}

impl AsRef<WorkDir> for Workspace {
    fn as_ref(&self) -> &WorkDir {
        &self.work_dir
    }
}
