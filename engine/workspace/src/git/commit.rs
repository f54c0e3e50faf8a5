//! Makes a commit that holds exactly what the user was shown.
//!
//! The commit is put together in a copy of the index, and hooks work on that copy too. The real index
//! changes only once the commit exists, so a failure or a cancel leaves it as it was.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::process::read_entries;
use super::status::ChangedFile;
use super::{Changes, Git, GitError};
use crate::files;

/// A commit that is ready to be made.
pub struct CommitPlan {
    /// What it holds.
    pub files: Vec<StagedFile>,
    /// The changes that it does not hold, by their paths from the repository's root.
    pub left_out: Vec<(String, LeftOut)>,
    /// Whether it concludes a merge, which it may do with no files.
    pub is_merge: bool,
    /// Works on the copy of the index.
    draft: Git,
    /// The tree of the real index when it was copied.
    index_tree: String,
    position: Position,
    _folder: TempDir,
}

/// One file of a commit.
#[derive(Debug, PartialEq, Eq)]
pub struct StagedFile {
    /// git's letter for the change, such as `A`, `M`, `D` or `R`.
    pub status: char,
    /// From the repository's root.
    pub path: String,
    /// The path that it had, if it is renamed.
    pub renamed_from: Option<String>,
}

/// Why a change stays out of a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftOut {
    /// The file may hold secrets.
    Secret,
    /// The user has staged other changes, and not this one.
    NotStaged,
    /// The file is new, and the agent did not make it.
    Untracked,
    /// The file is new, and either the agent or someone else has made it.
    Doubtful,
}

/// The last commit, and how the index differs from it.
#[derive(PartialEq, Eq)]
struct Position {
    base: String,
    staged: Vec<Vec<u8>>,
}

impl Git {
    /// Plans a commit of what is staged. If nothing is, it takes the changes to tracked files and the
    /// new files that are certainly the agent's, unless they may hold secrets.
    ///
    /// `created` has the real path of each file that appeared during the agent's calls, and whether
    /// the agent certainly made it.
    pub fn plan_commit(&self, created: &HashMap<PathBuf, bool>) -> Result<CommitPlan, GitError> {
        let (folder, draft) = self.copy_index()?;
        let changed = draft.status(self.root())?.files;
        if changed.iter().any(ChangedFile::is_conflicted) {
            return Err(GitError::Conflicts);
        }
        let position = draft.position()?;
        let index_tree = draft.run(&["write-tree"])?.trim().to_owned();
        let is_merge = self.find_commit("MERGE_HEAD")?.is_some();
        let user_has_chosen = is_merge || changed.iter().any(ChangedFile::has_staged_changes);

        let mut taken = Vec::new();
        let mut left_out = Vec::new();
        for file in changed.iter().filter(|file| file.has_unstaged_changes()) {
            match self.reason_to_leave(file, user_has_chosen, created) {
                Some(reason) => left_out.push((file.path.display().to_string(), reason)),
                None => taken.push(file),
            }
        }
        draft.stage(&taken)?;
        let files = draft.staged_files(&position.base)?;
        // Of a submodule, only a new commit can be staged.
        let staged: HashSet<_> =
            files.iter().flat_map(|file| file.renamed_from.iter().chain([&file.path])).collect();
        for path in taken.iter().map(|file| file.path.display().to_string()) {
            if !staged.contains(&path) {
                left_out.push((path, LeftOut::NotStaged));
            }
        }
        Ok(CommitPlan { files, left_out, is_merge, draft, index_tree, position, _folder: folder })
    }

    fn reason_to_leave(
        &self,
        file: &ChangedFile,
        user_has_chosen: bool,
        created: &HashMap<PathBuf, bool>,
    ) -> Option<LeftOut> {
        let path = self.resolve(&file.path);
        if self.policy.hides(&path) {
            return Some(LeftOut::Secret);
        }
        if user_has_chosen {
            return Some(LeftOut::NotStaged);
        }
        if file.is_untracked() {
            match created.get(&path.real) {
                None => return Some(LeftOut::Untracked),
                Some(false) => return Some(LeftOut::Doubtful),
                Some(true) => {}
            }
        }
        let holds_key =
            files::read(&path).is_ok_and(|bytes| self.secrets.are_in(&files::text(&bytes)));
        if holds_key { Some(LeftOut::Secret) } else { None }
    }

    /// Gives the folder that holds the copy, and a git that works on the copy.
    fn copy_index(&self) -> Result<(TempDir, Self), GitError> {
        let index = self.root().join(self.run(&["rev-parse", "--git-path", "index"])?.trim_end());
        let folder = tempfile::Builder::new()
            .prefix("praisonai-commit-")
            .tempdir_in(index.with_file_name(""))
            .map_err(GitError::CopyIndex)?;
        let copy = folder.path().join("index");
        // A new repository has no index yet.
        if index.exists() {
            copy_with_time(&index, &copy).map_err(GitError::CopyIndex)?;
        }
        Ok((folder, Self { index: Some(copy), ..self.clone() }))
    }

    fn position(&self) -> Result<Position, GitError> {
        let base = self.base()?;
        let (staged, _) =
            self.read(&["diff-index", "--cached", "-z", &base, "--"], read_entries)?;
        Ok(Position { base, staged })
    }

    /// Stages exactly these paths. `git add` would also take all of a folder that now has the name
    /// of one.
    fn stage(&self, files: &[&ChangedFile]) -> Result<(), GitError> {
        let (missing, present): (Vec<&ChangedFile>, Vec<_>) =
            files.iter().partition(|file| file.is_missing());
        for (option, files) in [("--force-remove", missing), ("--add", present)] {
            let mut paths = Vec::new();
            for file in files {
                paths.extend(file.path.as_os_str().as_bytes());
                paths.push(0);
            }
            if !paths.is_empty() {
                self.run_with_input(&["update-index", option, "-z", "--stdin"], paths)?;
            }
        }
        Ok(())
    }

    fn staged_files(&self, base: &str) -> Result<Vec<StagedFile>, GitError> {
        let options = ["--cached", "--ita-invisible-in-index", "--name-status", "-M", "-z"];
        let arguments = [&["diff-index"], &options[..], &[base, "--"]].concat();
        let (entries, _) = self.read(&arguments, read_entries)?;
        let mut entries = entries.iter().map(|entry| String::from_utf8_lossy(entry).into_owned());
        let mut files = Vec::new();
        while let Some(status) = entries.next().and_then(|entry| entry.chars().next()) {
            let renamed_from = if status == 'R' { entries.next() } else { None };
            files.push(StagedFile {
                status,
                path: entries.next().unwrap_or_default(),
                renamed_from,
            });
        }
        Ok(files)
    }

    /// Brings the index up to the new commit, at the paths where that differs from `old_tree`.
    /// `git reset` would pass over an empty file that was added with `--intent-to-add`.
    fn catch_up_index(&self, old_tree: &str) -> Result<(), GitError> {
        let (entries, _) =
            self.read(&["diff-tree", "-r", "-z", old_tree, "HEAD", "--"], read_entries)?;
        let mut updates = Vec::new();
        for [change, path] in entries.as_chunks().0 {
            let fields: Vec<_> = change.split(|byte| *byte == b' ').collect();
            if let [_old_mode, mode, _old_hash, hash, _status] = fields.as_slice() {
                updates.extend([mode, b" ".as_slice(), hash, b"\t", path, b"\0"].concat());
            }
        }
        if updates.is_empty() {
            return Ok(());
        }
        self.run_with_input(&["update-index", "-z", "--index-info"], updates)?;
        if let Err(error) = self.run(&["update-index", "-q", "--refresh"]) {
            tracing::debug!(%error, "git will have to read the committed files again");
        }
        Ok(())
    }
}

impl CommitPlan {
    /// The patches of exactly what it holds.
    pub fn changes(&self) -> Result<Changes, GitError> {
        self.draft.changes(true, None)
    }

    /// Makes the commit, and returns what git printed.
    pub fn commit(self, message: &str) -> Result<String, GitError> {
        // Once the commit exists, a cancel must not keep the index from following it.
        let real = Git { index: None, cancel: CancellationToken::new(), ..self.draft.clone() };
        if real.position()? != self.position {
            return Err(GitError::Overtaken);
        }
        let said = self.draft.run_with_input(&["commit", "--file=-"], message.into());
        // A cancel can also come during a hook that runs after the commit.
        let was_cancelled = matches!(said, Err(GitError::Interrupted));
        if said.is_ok() || (was_cancelled && real.base()? != self.position.base) {
            let caught_up = real.catch_up_index(&self.index_tree);
            caught_up.map_err(|error| GitError::IndexBehind(Box::new(error)))?;
        }
        said
    }
}

/// git compares a file's time with that of the index, to find an edit made in the same instant.
fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let modified = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    File::open(to)?.set_modified(modified)
}
