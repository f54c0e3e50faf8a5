//! Runs the user's own git, for the slash commands. No argument passes through a shell.

mod changes;
mod commit;
mod patches;
mod process;
mod status;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_state::Secrets;
use tokio_util::sync::CancellationToken;

pub use self::changes::{Changes, Patch, Unread};
pub use self::commit::{CommitPlan, LeftOut, StagedFile};
use crate::path::{PathError, ResolvedPath};
use crate::permissions::Policy;
use crate::project::project_of;
use crate::work_dir::SharedWorkDir;

/// Why git gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    /// This workspace starts no real programs, as in a simulation.
    #[error("git is not available here")]
    Unavailable,
    /// There is no `git` on the `PATH`.
    #[error("git is not installed")]
    NotInstalled,
    /// The system could not start git.
    #[error("git did not start: {0}")]
    Start(#[source] io::Error),
    /// The system could not say whether git had ended.
    #[error("git could not be waited for: {0}")]
    Wait(#[source] io::Error),
    /// What git printed is needed whole, and did not arrive so.
    #[error("git's output could not be read: {0}")]
    Output(#[source] io::Error),
    /// The user cancelled the command.
    #[error("git was interrupted")]
    Interrupted,
    /// git exited with a failure.
    #[error("git failed: {output}")]
    Failed {
        /// What it printed, with its standard error first.
        output: String,
    },
    /// The commit that was to be undone has no parent.
    #[error("The first commit cannot be undone: nothing is before it.")]
    FirstCommit,
    /// A merge has left files with conflicts.
    #[error("There are unresolved conflicts. Resolve and `git add` them first.")]
    Conflicts,
    /// The copy of the index in which a commit is put together could not be made.
    #[error("git's index could not be copied: {0}")]
    CopyIndex(#[source] io::Error),
    /// Someone staged or committed between the plan and the commit.
    #[error("The index or HEAD changed in the meantime, so nothing was committed. Try again.")]
    Overtaken,
    /// The commit exists, but the index does not know.
    #[error("The commit was made, but the index is behind it. Run `git reset`. {0}")]
    IndexBehind(#[source] Box<GitError>),
    /// The path that was asked about cannot be used.
    #[error(transparent)]
    Path(#[from] PathError),
}

/// The git repository that holds a workspace.
#[derive(Clone)]
pub struct Git {
    workspace: SharedWorkDir,
    policy: Arc<Policy>,
    secrets: Secrets,
    cancel: CancellationToken,
    /// An index to work on in place of the repository's own.
    index: Option<PathBuf>,
}

impl Git {
    /// The workspace may be a folder inside the repository. `policy` and `secrets` say which files
    /// may hold secrets, and `cancel` stops git.
    pub fn new(
        workspace: SharedWorkDir,
        policy: Arc<Policy>,
        secrets: Secrets,
        cancel: CancellationToken,
    ) -> Self {
        Self { workspace, policy, secrets, cancel, index: None }
    }

    /// Takes back the last commit, and leaves its changes staged. Returns its short hash and
    /// subject.
    pub fn undo_last_commit(&self) -> Result<String, GitError> {
        let last =
            self.run(&["log", "--no-color", "--no-show-signature", "--format=%h %s", "-n1"])?;
        self.find_commit("HEAD~1")?.ok_or(GitError::FirstCommit)?;
        self.run(&["reset", "--soft", "HEAD~1"])?;
        Ok(last.trim().to_owned())
    }

    fn root(&self) -> &Path {
        project_of(self.workspace.root())
    }

    /// Where a path that git names is.
    fn resolve(&self, path: &Path) -> ResolvedPath {
        self.workspace.resolved_path(self.root().join(path))
    }

    /// The hash that a name such as `HEAD` stands for, if there is one.
    fn find_commit(&self, name: &str) -> Result<Option<String>, GitError> {
        match self.run(&["rev-parse", "--verify", "--quiet", name]) {
            Ok(hash) => Ok(Some(hash.trim().to_owned())),
            Err(GitError::Failed { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// What changes are measured from: the last commit, or before the first the empty tree.
    fn base(&self) -> Result<String, GitError> {
        match self.find_commit("HEAD")? {
            Some(head) => Ok(head),
            None => Ok(self.run(&["hash-object", "-t", "tree", "--stdin"])?.trim().to_owned()),
        }
    }
}
