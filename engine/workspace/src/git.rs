//! Runs the user's own git, for the slash commands. No argument passes through a shell.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crossbeam_channel::Receiver;
use tokio_util::sync::CancellationToken;

use crate::files;
use crate::path::{PathError, ResolvedPath};
use crate::permissions::Policy;
use crate::project::project_of;
use crate::shell::PipedProcess;
use crate::work_dir::SharedWorkDir;

/// The most of git's output that is kept.
const MAX_OUTPUT_BYTES: u64 = 8 << 20;
/// How long output is waited for after git has exited. A hook may leave a process behind that
/// holds the pipes open.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(2);
/// Every call starts with these, so that git runs no pager or monitor and prints names as they are.
const GLOBAL_OPTIONS: [&str; 6] = [
    "--no-pager",
    "--no-optional-locks",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "core.quotePath=false",
];
/// A diff that prints plain text, and runs nothing that a repository's settings name.
const PLAIN_DIFF: [&str; 4] = ["diff", "--no-ext-diff", "--no-textconv", "--no-color"];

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
    /// The user cancelled the command.
    #[error("git was interrupted")]
    Interrupted,
    /// git exited with a failure.
    #[error("git failed: {output}")]
    Failed {
        /// Its standard error, followed by its standard output.
        output: String,
    },
    /// The commit that was to be undone has no parent.
    #[error("The first commit cannot be undone: nothing is before it.")]
    FirstCommit,
    /// The path that was asked about cannot be used.
    #[error(transparent)]
    Path(#[from] PathError),
}

/// The git repository that holds a workspace.
#[derive(Clone)]
pub struct Git {
    /// The workspace, which may be a folder inside the repository.
    pub workspace: SharedWorkDir,
    /// Says which files are kept from the model.
    pub policy: Arc<Policy>,
    /// Stops git when it is cancelled.
    pub cancel: CancellationToken,
}

/// The uncommitted changes, with paths from the repository's root.
#[derive(Default)]
pub struct Changes {
    /// The changed files, in git's order.
    pub files: Vec<ChangedFile>,
    /// Changed files that may hold secrets. They are in neither `files` nor `diff`.
    pub secrets: Vec<String>,
    /// The unified diff, which includes untracked files.
    pub diff: String,
}

/// One line of `git status`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    /// git's two status letters: one for the index, then one for the working tree.
    pub status: String,
    /// The path from the repository's root.
    pub path: String,
}

impl ChangedFile {
    /// Reads one entry of `git status --porcelain -z`.
    fn parse(entry: &str) -> Option<Self> {
        Some(Self { status: entry.get(..2)?.to_owned(), path: entry.get(3..)?.to_owned() })
    }

    /// Whether a merge left the file with conflicts that are not resolved yet.
    pub fn is_conflicted(&self) -> bool {
        self.status.contains('U') || self.status == "AA" || self.status == "DD"
    }

    fn is_untracked(&self) -> bool {
        self.status == "??"
    }

    fn has_staged_changes(&self) -> bool {
        !self.status.starts_with([' ', '?'])
    }

    fn has_unstaged_changes(&self) -> bool {
        !self.status.ends_with(' ')
    }

    /// The pathspec that matches this file.
    fn pathspec(&self) -> String {
        // Bytes of a name that are not UTF-8 have been lost, and a wildcard stands for each.
        if self.path.contains('\u{fffd}') {
            format!(":(glob){}", globset::escape(&self.path).replace('\u{fffd}', "?"))
        } else {
            format!(":(literal){}", self.path)
        }
    }
}

impl Changes {
    fn lists_as_tracked(&self, path: &str) -> bool {
        // git lists every tracked file before the untracked ones.
        let mut tracked = self.files.iter().take_while(|file| !file.is_untracked());
        tracked.any(|file| file.path == path)
    }
}

impl Git {
    /// Runs git in the repository's root with `input` on its standard input, and returns its
    /// output.
    pub fn run(&self, arguments: &[&str], input: &str) -> Result<String, GitError> {
        let mut git = self.start(arguments)?;
        if let Some(mut stdin) = git.child.stdin.take() {
            let input = input.to_owned();
            thread::spawn(move || stdin.write_all(input.as_bytes()));
        }
        let stdout = PendingOutput::read(git.child.stdout.take());
        let stderr = PendingOutput::read(git.child.stderr.take());
        if self.wait(&mut git.child)?.success() {
            return Ok(stdout.into_text());
        }
        let output = stderr.into_text() + &stdout.into_text();
        Err(GitError::Failed { output: output.trim().to_owned() })
    }

    fn root(&self) -> &Path {
        project_of(self.workspace.root())
    }

    fn start(&self, arguments: &[&str]) -> Result<PipedProcess, GitError> {
        let system = self.workspace.system.as_ref().ok_or(GitError::Unavailable)?;
        let program = system.find("git").next().ok_or(GitError::NotInstalled)?;
        let mut command = system.command(&program);
        command.args(GLOBAL_OPTIONS).args(arguments).current_dir(self.root());
        system.start(&mut command).map_err(GitError::Start)
    }

    fn wait(&self, git: &mut Child) -> Result<ExitStatus, GitError> {
        loop {
            if let Some(status) = git.try_wait().map_err(GitError::Wait)? {
                return Ok(status);
            }
            if self.cancel.is_cancelled() {
                return Err(GitError::Interrupted);
            }
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// git's own diff from the last commit to the working tree, or to the index if `staged`.
    pub fn diff(&self, staged: bool, pathspecs: &[String]) -> Result<String, GitError> {
        // Outside a repository, this fails with a clearer message than `git diff` does.
        self.run(&["rev-parse", "--git-dir"], "")?;
        let base = match self.run(&["rev-parse", "--verify", "--quiet", "HEAD"], "") {
            Ok(head) => head,
            // Before the first commit, everything is new against the empty tree.
            Err(_) => self.run(&["hash-object", "-t", "tree", "--stdin"], "")?,
        };
        let mut arguments = PLAIN_DIFF.to_vec();
        if staged {
            arguments.push("--cached");
        }
        arguments.extend([base.trim(), "--"]);
        arguments.extend(pathspecs.iter().map(String::as_str));
        self.run(&arguments, "")
    }

    /// What has changed, under `path` if one is given, without the files that a model must not see.
    pub fn changes(&self, staged: bool, path: Option<&str>) -> Result<Changes, GitError> {
        let root = self.root();
        let scope = match path {
            Some(path) => self.workspace.locate_entry(path)?.real,
            None => root.to_owned(),
        };
        let scope = format!(":(literal){}", scope.display());

        let mut changes = Changes::default();
        let mut untracked_diffs = String::new();
        for file in self.status(&scope)? {
            if staged && !file.has_staged_changes() {
                continue;
            }
            // After `git rm --cached`, a file is listed as deleted and again as untracked.
            if file.is_untracked() && changes.lists_as_tracked(&file.path) {
                continue;
            }
            let resolved = self.workspace.resolved_path(root.join(&file.path));
            if self.policy.hides(&resolved) {
                changes.secrets.push(file.path);
                continue;
            }
            if file.is_untracked() {
                append_untracked(&mut untracked_diffs, &file.path, &resolved);
            }
            changes.files.push(file);
        }

        let mut pathspecs = vec![scope];
        pathspecs.extend(changes.secrets.iter().map(|path| format!(":(exclude,literal){path}")));
        changes.diff = self.diff(staged, &pathspecs)? + &untracked_diffs;
        Ok(changes)
    }

    fn status(&self, pathspec: &str) -> Result<Vec<ChangedFile>, GitError> {
        let arguments = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--",
            pathspec,
        ];
        let output = self.run(&arguments, "")?;
        Ok(output.split('\0').filter_map(ChangedFile::parse).collect())
    }

    /// Stages these changes, commits the index, and returns what git printed.
    pub fn commit(&self, changes: &Changes, message: &str) -> Result<String, GitError> {
        let unstaged = changes.files.iter().filter(|file| file.has_unstaged_changes());
        let pathspecs: String = unstaged.map(|file| file.pathspec() + "\0").collect();
        if !pathspecs.is_empty() {
            let add = ["add", "--all", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"];
            self.run(&add, &pathspecs)?;
        }
        self.run(&["commit", "--file=-"], message)
    }

    /// Takes back the last commit, and leaves its changes staged. Returns its short hash and
    /// subject.
    pub fn undo_last_commit(&self) -> Result<String, GitError> {
        let last =
            self.run(&["log", "--no-color", "--no-show-signature", "--format=%h %s", "-n1"], "")?;
        match self.run(&["rev-parse", "--verify", "--quiet", "HEAD~1"], "") {
            Err(GitError::Failed { .. }) => return Err(GitError::FirstCommit),
            parent => parent?,
        };
        self.run(&["reset", "--soft", "HEAD~1"], "")?;
        Ok(last.trim().to_owned())
    }
}

/// Adds the diff that creates an untracked file, which `git diff` does not show.
fn append_untracked(diffs: &mut String, name: &str, path: &ResolvedPath) {
    if path.real.is_symlink() {
        tracing::debug!(name, "left an untracked link out of the diff");
        return;
    }
    if diffs.len() as u64 >= MAX_OUTPUT_BYTES {
        tracing::debug!(name, "left an untracked file out of the diff, which is full");
        return;
    }
    match files::read(path) {
        Ok(bytes) => diffs.push_str(&files::diff(name, None, Some(&bytes)).to_string()),
        Err(error) => tracing::debug!(%error, "left an untracked file out of the diff"),
    }
}

/// One of git's output streams. A thread reads it, so that git never waits on a full pipe.
struct PendingOutput(Receiver<io::Result<String>>);

impl PendingOutput {
    fn read(pipe: Option<impl Read + Send + 'static>) -> Self {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        if let Some(pipe) = pipe {
            thread::spawn(move || sender.send(read_limited(pipe)));
        }
        Self(receiver)
    }

    fn into_text(self) -> String {
        match self.0.recv_timeout(OUTPUT_TIMEOUT) {
            Ok(Ok(text)) => return text,
            Ok(Err(error)) => tracing::debug!(%error, "git's output could not be read"),
            Err(error) => tracing::debug!(%error, "git's output did not end"),
        }
        String::new()
    }
}

fn read_limited(mut pipe: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    pipe.by_ref().take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    let omitted = io::copy(&mut pipe, &mut io::sink())?;
    let mut text = String::from_utf8_lossy(&bytes).into_owned();
    if omitted > 0 {
        text += &format!("\n[{omitted} more bytes are left out]");
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn status_letters_say_where_a_change_is() {
        // Each row gives whether it is staged, unstaged and conflicted.
        for (entry, expected) in [
            ("M  a", [true, false, false]),
            (" M a", [false, true, false]),
            ("AM a", [true, true, false]),
            ("?? a", [false, true, false]),
            ("UU a", [true, true, true]),
            ("AA a", [true, true, true]),
        ] {
            let file = ChangedFile::parse(entry).unwrap();
            let found =
                [file.has_staged_changes(), file.has_unstaged_changes(), file.is_conflicted()];
            assert_eq!(found, expected, "{entry}");
        }
    }

    #[test]
    fn a_pathspec_is_literal_unless_bytes_of_the_name_were_lost() {
        for (entry, pathspec) in
            [("?? a*.rs", ":(literal)a*.rs"), ("?? a*\u{fffd}.rs", ":(glob)a[*]?.rs")]
        {
            assert_eq!(ChangedFile::parse(entry).unwrap().pathspec(), pathspec);
        }
    }
}
