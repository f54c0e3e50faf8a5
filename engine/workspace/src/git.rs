//! The user's own git, for the operator commands. No argument passes through a shell.

use std::io::{Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::permissions::Policy;
use crate::{SharedWorkDir, files, project_of};

/// The most of git's output that is kept.
const MAX_OUTPUT: u64 = 8 << 20;
/// Options that make git print text and run nothing that a repository's settings name.
const PLAIN_DIFF: [&str; 4] = ["diff", "--no-ext-diff", "--no-textconv", "--no-color"];

#[derive(Clone)]
pub struct Git {
    pub workspace: SharedWorkDir,
    pub policy: Arc<Policy>,
    pub cancel: CancellationToken,
}

/// The uncommitted changes, with paths from the repository's root.
#[derive(Default)]
pub struct Changes {
    /// Each with git's two status letters.
    pub files: Vec<(String, String)>,
    /// Changed files that may hold secrets. They are in neither `files` nor `diff`.
    pub secrets: Vec<String>,
    /// New files are in it too.
    pub diff: String,
}

impl Git {
    /// Runs git in the repository's root, and gives its output.
    pub fn run(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        let system = self.workspace.system.as_ref().ok_or("git is not available here")?;
        let mut command = system.command(&system.find("git").next().ok_or("git is not installed")?);
        command.args([
            "--no-pager",
            "--no-optional-locks",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.quotePath=false",
        ]);
        let started =
            system.start(command.args(arguments).current_dir(project_of(self.workspace.root())));
        let mut git = started.map_err(|error| format!("git did not start: {error}"))?;
        let (stdin, input) = (git.child.stdin.take(), input.to_owned());
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let (output, errors) = (collect(git.child.stdout.take()), collect(git.child.stderr.take()));
        let status = loop {
            match git.child.try_wait().map_err(|error| error.to_string())? {
                Some(status) => break status,
                None if self.cancel.is_cancelled() => return Err("git was interrupted".to_owned()),
                None => thread::sleep(Duration::from_millis(2)),
            }
        };
        // A hook may leave a process behind that holds the pipes open.
        let text = |pipe: crossbeam_channel::Receiver<String>| {
            pipe.recv_timeout(Duration::from_secs(2)).unwrap_or_default()
        };
        if status.success() {
            Ok(text(output))
        } else {
            Err(format!("git failed: {}", (text(errors) + &text(output)).trim()))
        }
    }

    /// The uncommitted diff as git shows it, against the last commit or of the index alone.
    pub fn diff(&self, staged: bool, pathspecs: &[String]) -> Result<String, String> {
        self.run(&["rev-parse", "--git-dir"], "")?;
        let base = match self.run(&["rev-parse", "--verify", "--quiet", "HEAD"], "") {
            Ok(head) => head,
            // Before the first commit, everything is new against the empty tree.
            Err(_) => self.run(&["hash-object", "-t", "tree", "--stdin"], "")?,
        };
        let against = [staged.then_some("--cached"), Some(base.trim()), Some("--")];
        let arguments = PLAIN_DIFF
            .into_iter()
            .chain(against.into_iter().flatten())
            .chain(pathspecs.iter().map(String::as_str));
        self.run(&arguments.collect::<Vec<_>>(), "")
    }

    /// What has changed, under `path` if one is given, fit to be shown to a model.
    pub fn changes(&self, staged: bool, path: Option<&str>) -> Result<Changes, String> {
        let root = project_of(self.workspace.root());
        let within = path.map(|path| self.workspace.locate_entry(path)).transpose()?;
        let within =
            format!(":(literal){}", within.map_or(root.to_owned(), |place| place.real).display());
        let status = self.run(
            &[
                "status",
                "--porcelain",
                "-z",
                "--no-renames",
                "--untracked-files=all",
                "--",
                &within,
            ],
            "",
        )?;
        let (mut changes, mut new_files) = (Changes::default(), String::new());
        for (letters, path) in
            status.split('\0').filter_map(|entry| Some((entry.get(..2)?, entry.get(3..)?)))
        {
            let place = self.workspace.place_of(root.join(path));
            // After `git rm --cached`, a file is listed as deleted and again as new.
            let let_go = letters == "??"
                && changes
                    .files
                    .iter()
                    .take_while(|(letters, _)| letters != "??")
                    .any(|(_, other)| other == path);
            if let_go || (staged && letters.starts_with([' ', '?'])) {
                continue;
            } else if self.policy.hides(&place) {
                changes.secrets.push(path.to_owned());
                continue;
            } else if letters == "??"
                && !place.real.is_symlink()
                && (new_files.len() as u64) < MAX_OUTPUT
            {
                if let Ok(bytes) = files::read(&place) {
                    new_files += &files::diff(path, None, Some(&bytes)).to_string();
                }
            }
            changes.files.push((letters.to_owned(), path.to_owned()));
        }
        let hidden = changes.secrets.iter().map(|path| format!(":(exclude,literal){path}"));
        changes.diff = self
            .diff(staged, &[within].into_iter().chain(hidden).collect::<Vec<_>>())?
            + &new_files;
        Ok(changes)
    }

    /// Stages these changes and commits the index.
    pub fn commit(&self, changes: &Changes, message: &str) -> Result<String, String> {
        let unstaged = changes.files.iter().filter(|(letters, _)| !letters.ends_with(' '));
        // Bytes of a name that are not UTF-8 have been lost, and a wildcard stands for each.
        let pathspec = |path: &str| {
            if path.contains('\u{fffd}') {
                format!(":(glob){}\0", globset::escape(path).replace('\u{fffd}', "?"))
            } else {
                format!(":(literal){path}\0")
            }
        };
        let paths: String = unstaged.map(|(_, path)| pathspec(path)).collect();
        if !paths.is_empty() {
            self.run(
                &["add", "--all", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"],
                &paths,
            )?;
        }
        self.run(&["commit", "--file=-"], message)
    }
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> crossbeam_channel::Receiver<String> {
    let (sender, text) = crossbeam_channel::bounded(1);
    thread::spawn(move || {
        let (mut pipe, mut bytes) = (pipe?, Vec::new());
        pipe.by_ref().take(MAX_OUTPUT).read_to_end(&mut bytes).ok()?;
        let rest = std::io::copy(&mut pipe, &mut std::io::sink()).ok()?;
        let note =
            if rest > 0 { format!("\n[{rest} more bytes are left out]") } else { String::new() };
        sender.send(String::from_utf8_lossy(&bytes).into_owned() + &note).ok()
    });
    text
}
