//! Where a launch looks for a project's files, and what it calls them.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_workspace::{Extent, LazyFiles, project_of, read_at_most};

use crate::{ConfigError, ReadError};

const MAX_MIB: u64 = 1;

/// A workspace, and the project around it.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    /// The workspace, with its links resolved.
    pub(crate) root: PathBuf,
    /// The highest folder whose files count as the project's.
    pub(crate) project: PathBuf,
    /// If set, nothing outside the project is read, and the project goes by this name.
    pub(crate) confined_as: Option<String>,
    pub(crate) lazy_files: Option<Arc<dyn LazyFiles>>,
    /// Whether the project's config file and `.mcp.json` are passed over.
    pub(crate) ignores_config: bool,
}

impl Scope {
    /// A workspace in the repository that holds it, if one does.
    pub(crate) fn in_project(workspace: &Path) -> Result<Self, ConfigError> {
        let scope = Self::alone(workspace)?;
        Ok(Self { project: project_of(&scope.root).to_owned(), ..scope })
    }

    /// A workspace that is its own project, whatever lies above it.
    pub(crate) fn alone(workspace: &Path) -> Result<Self, ConfigError> {
        let root = workspace
            .canonicalize()
            .map_err(|source| ConfigError::Workspace { path: workspace.to_owned(), source })?;
        Ok(Self {
            project: root.clone(),
            root,
            confined_as: None,
            lazy_files: None,
            ignores_config: false,
        })
    }

    /// The folders from the project's root down to the workspace.
    pub(crate) fn levels(&self) -> Vec<&Path> {
        let mut levels: Vec<_> =
            self.root.ancestors().take_while(|folder| folder.starts_with(&self.project)).collect();
        levels.reverse();
        levels
    }

    /// A path as the user, the model and the log know it.
    pub(crate) fn show(&self, path: &Path) -> PathBuf {
        match (&self.confined_as, path.strip_prefix(&self.project)) {
            (Some(name), Ok(rest)) => Path::new(name).join(rest),
            _ => path.to_owned(),
        }
    }

    /// Whether confinement allows a look at this path. One that is missing counts as outside, so
    /// that a confined launch cannot tell which files exist out there.
    pub(crate) fn reaches(&self, path: &Path) -> bool {
        self.fetch(path, Extent::Entry);
        self.confined_as.is_none()
            || path.canonicalize().is_ok_and(|real| real.starts_with(&self.project))
    }

    /// Whether there is anything at a path.
    pub(crate) fn has(&self, path: &Path) -> bool {
        self.fetch(path, Extent::Entry);
        path.exists()
    }

    pub(crate) fn fetch(&self, path: &Path, extent: Extent) {
        if let Some(files) = &self.lazy_files {
            files.fetch(path, extent);
        }
    }

    /// Whether a path is in the project, as it is written or once its links are resolved.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.project)
            || path.canonicalize().is_ok_and(|real| real.starts_with(&self.project))
    }

    /// Reads a file of settings, if it is within reach.
    pub(crate) fn read(&self, path: &Path) -> Result<String, ReadError> {
        let shown = self.show(path);
        if !self.reaches(path) {
            return Err(ReadError::Outside { path: shown });
        }
        read_text(path, shown)
    }
}

/// The number of the first line that has `part` in it, or else 1.
pub(crate) fn line_with(text: &str, part: &str) -> usize {
    text.lines().position(|line| line.contains(part)).unwrap_or(0) + 1
}

/// Reads a text file of up to 1 MiB. Errors call it `shown`.
pub(crate) fn read_text(path: &Path, shown: PathBuf) -> Result<String, ReadError> {
    if !path.is_file() {
        return Err(ReadError::NotAFile { path: shown });
    }
    match File::open(path).and_then(|file| read_at_most(file, MAX_MIB)) {
        Ok(bytes) => Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned()),
        Err(source) => Err(ReadError::Io { path: shown, source }),
    }
}
