//! The temporary folders in which one script runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use praisonai_workspace::{Extent, LazyFiles};
use tempfile::TempDir;

use crate::files::{WriteError, set_file};
use crate::project::ProjectCopy;
use crate::script::Script;

/// Why a script's workspace cannot be made.
#[derive(Debug, thiserror::Error)]
pub(crate) enum WorldError {
    #[error("the project {} cannot be used: {source}", path.display())]
    Project { path: PathBuf, source: io::Error },
    #[error("`workspace`: the project has no folder {}", .0.display())]
    NoFolder(PathBuf),
    #[error("cannot make the workspace: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    File(#[from] WriteError),
}

/// Dropping it removes the folders.
pub(crate) struct World {
    _folder: TempDir,
    /// The top of the script's project.
    pub(crate) top: PathBuf,
    /// The folder in it that the agent works in.
    pub(crate) root: PathBuf,
    /// An empty folder outside it.
    pub(crate) scratch: PathBuf,
    /// The real path of the project that it starts from, if any.
    pub(crate) original: Option<PathBuf>,
    copy: Option<Arc<ProjectCopy>>,
}

/// The real path of a project's folder.
pub(crate) fn locate_project(path: &Path) -> Result<PathBuf, WorldError> {
    let real = path.join(".").canonicalize();
    real.map_err(|source| WorldError::Project { path: path.to_owned(), source })
}

impl World {
    /// Lays the script's files over the `project`. Commands that really run need all of it at once.
    pub(crate) fn new(
        script: &Script,
        project: Option<&Path>,
        runs_commands: bool,
    ) -> Result<Self, WorldError> {
        let folder = tempfile::Builder::new().prefix("praisonai-simulation-").tempdir()?;
        let real = folder.path().canonicalize()?;
        let (top, scratch) = (real.join("workspace"), real.join("scratch"));
        fs::create_dir(&top)?;
        fs::create_dir(&scratch)?;
        let original = project.map(locate_project).transpose()?;
        let copy = original.clone().map(|it| Arc::new(ProjectCopy::new(it, top.clone())));

        let mut root: PathBuf = top.join(&script.workspace).components().collect();
        if let Some(copy) = &copy {
            let reached =
                copy.follow(&root, 0).map(|it| top.iter().chain(&it).collect::<PathBuf>());
            root = reached
                .filter(|it| it.is_dir())
                .ok_or_else(|| WorldError::NoFolder(script.workspace.clone()))?;
            if runs_commands {
                copy.fetch_everything()?;
            } else if script.looks_back() {
                copy.fetch(&top, Extent::Tree);
            }
        }
        if root != top {
            fs::create_dir_all(&root)?;
            if !top.join(".git").exists() {
                // It marks the top, from which a project's rules about paths start.
                fs::create_dir(top.join(".git"))?;
            }
        }
        let world = Self { _folder: folder, top, root, scratch, original, copy };
        for (path, content) in &script.files {
            world.lay(&script.workspace.join(path), Some(content))?;
        }
        Ok(world)
    }

    pub(crate) fn lazy_files(&self) -> Option<Arc<dyn LazyFiles>> {
        Some(self.copy.clone()?)
    }

    /// Puts a file in the place of the project's, or takes that away. `path` starts from the top.
    pub(crate) fn lay(&self, path: &Path, content: Option<&str>) -> Result<(), WriteError> {
        let mut path = path.to_owned();
        if let Some(copy) = &self.copy
            && let Some(name) = path.file_name()
            && let Some(folder) = copy.follow(&self.top.join(&path).with_file_name(""), 0)
        {
            path = folder.join(name);
            copy.fetch(&self.top.join(&path), Extent::Entry);
            // It may be a link, or read-only. If it stays, the write below says why.
            fs::remove_file(self.top.join(&path)).ok();
        }
        set_file(&self.top, &path.to_string_lossy(), content)
    }
}
