//! Events about what the agent did to files, and about taking it back.

use std::collections::BTreeMap;
use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BytePath, CallId, RunId, Timestamp};

/// What is at a path. An absence is stated, so that missing data is never mistaken for one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Version {
    /// Nothing is there.
    Absent,
    /// A folder, without regard to what it holds.
    Folder {
        /// Its permission bits.
        mode: u32,
    },
    /// A regular file.
    File {
        /// Names its content in the checkpoint store.
        hash: Arc<str>,
        /// Its permission bits.
        mode: u32,
    },
    /// A symbolic link.
    Link {
        /// Where it points, as that is written in the link.
        target: BytePath,
    },
    /// A file that has grown too large to be stored. It can be replaced, but not brought back.
    TooLarge {
        /// Its size in bytes.
        size: u64,
        /// When it was last written, in nanoseconds since the epoch.
        modified: i64,
    },
    /// A file or a whole folder that is not stored, and that a change moves here or away. The other
    /// side of that change is `Absent`.
    Moved {
        /// Where it is on that other side, from the folder that holds this path.
        other_end: BytePath,
        /// Its number in the file system.
        inode: u64,
        /// When it was created, in nanoseconds since the epoch, if the file system keeps that.
        born: Option<i64>,
    },
}

/// One path before and after a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileChange {
    /// Relative to the event's workspace, or absolute for what lies outside it.
    pub path: BytePath,
    /// What was there.
    pub before: Version,
    /// What is there afterwards.
    pub after: Version,
    /// Set if the change was made in a file with several hard links, and so reached them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_place: Option<InPlace>,
    /// Set if the change took this name away from a file with several hard links.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unlinked: Option<Box<HardLink>>,
    /// Set if an undo is to make this a name of such a file again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relinked: Option<Box<HardLink>>,
    /// Whether a command made it to a path that git ignores. `/diff` leaves such changes out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignored: bool,
}

impl FileChange {
    /// A change that reached no other name.
    pub fn new(path: BytePath, before: Version, after: Version) -> Self {
        Self { path, before, after, in_place: None, unlinked: None, relinked: None, ignored: false }
    }
}

/// A file with several hard links that has lost a name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HardLink {
    /// Its number in the file system.
    pub inode: u64,
    /// A name that it has kept in the workspace, from the folder that held the lost one.
    pub kept_name: Option<BytePath>,
}

/// The file with several hard links in which a change was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct InPlace {
    /// Its number in the file system.
    pub inode: u64,
    /// How many of its names have no change of their own, such as those outside the workspace.
    pub other_names: u64,
}

/// What one tool call did to files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FilesChanged {
    /// The changes that can be taken back.
    pub changes: Vec<FileChange>,
    /// What it changed, or may have, that cannot be taken back. Each says why.
    pub uncovered: Vec<String>,
    /// Whether someone else may have made some of the changes, while the call ran.
    #[serde(default)]
    pub uncertain: bool,
    /// Whether only a background process was running, so that the changes are most likely the user's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_background: bool,
    /// When the things that it removed, and that no undo can bring back, were made and last changed.
    /// `None` stands for a time that is not known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<Option<Timestamp>>,
    /// Whether it may have put older content that is not stored into a new file, as `sed -i` does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub renewed: bool,
}

impl FilesChanged {
    /// The changes that write a link, or a content that their undo does not put back elsewhere.
    pub fn new_contents(&self) -> Vec<&FileChange> {
        let mut old = HashSet::new();
        for change in &self.changes {
            if let Version::File { hash, .. } = &change.before {
                old.insert(hash);
            }
        }
        let is_new = |change: &&FileChange| match &change.after {
            Version::File { hash, .. } => !old.contains(hash),
            after => matches!(after, Version::Link { .. }),
        };
        self.changes.iter().filter(is_new).collect()
    }

    /// Whether an undo of this call alone has to ask before it deletes or overwrites.
    pub fn is_in_doubt(&self) -> bool {
        self.uncertain || (!self.lost.is_empty() && !self.new_contents().is_empty())
    }
}

/// The workspace that an event's paths are relative to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceRef {
    /// Identifies the working tree, wherever that is moved. A copy has another.
    pub checkout: String,
    /// The workspace's place in the working tree. It is empty for the top.
    pub folder: BytePath,
    /// Where the workspace was at the time.
    pub path: BytePath,
}

/// How things stood before a call. It is on disk before the call acts, so that what the call did can
/// be worked out even after a crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Checkpoint {
    /// For a file tool: the path and the folders above it that were missing.
    Paths(Vec<(BytePath, Version)>),
    /// For a command.
    Tree(Tree),
}

/// A whole workspace, in the checkpoint store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tree {
    /// The folder that was scanned. It is empty for the workspace itself.
    pub root: BytePath,
    /// Names the scan in the store.
    pub hash: String,
}

/// The workspace as a session found it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    /// What was in it.
    #[serde(flatten)]
    pub tree: Tree,
    /// Which workspace it is.
    pub workspace: WorkspaceRef,
}

/// The call that a checkpoint or a change belongs to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangeOwner {
    /// The tool call.
    pub call_id: CallId,
    /// The turn whose undo takes the change back. A background agent's call belongs to the turn
    /// that started the agent, whichever turn is running by then.
    pub turn: Option<RunId>,
    /// Where the call was made.
    pub workspace: WorkspaceRef,
}

/// The data of `checkpoint_taken`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckpointTaken {
    /// How things stand.
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    /// Where git stands, if that is known.
    pub git: Option<GitState>,
    /// The call that is about to act.
    #[serde(flatten)]
    pub owner: ChangeOwner,
}

/// Where git's `HEAD` stands. An undo never moves it, but says how to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GitState {
    /// The workspace is in no repository.
    NoRepository,
    /// It is in one.
    Head(GitHead),
}

/// Where a repository stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GitHead {
    /// `None` if `HEAD` is detached.
    pub branch: Option<String>,
    /// `None` before the branch's first commit.
    pub commit: Option<String>,
    /// The latest entry of the stash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stash: Option<String>,
    /// The git command that has stopped halfway, such as `merge` or `rebase`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
}

/// The things that commands changed in one repository's own data, each as it was before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GitBefore {
    /// The folder of a submodule or another repository in the workspace. It is `None` for the
    /// workspace's own.
    pub nested: Option<BytePath>,
    /// Where `HEAD` stood.
    pub head: Option<GitState>,
    /// The folder that a deleted `.git` named, if that was a file, as a submodule's is.
    pub link: Option<String>,
    /// What branches and tags pointed to, by their full names. One that did not exist has `None`.
    pub refs: BTreeMap<String, Option<String>>,
    /// Whether these commits were in the stash.
    pub stash: BTreeMap<String, bool>,
    /// What the index had for these paths, as `MODE,HASH`.
    pub staged: Vec<(BytePath, Option<String>)>,
    /// Whether the index changed in a way that is not listed, as for very many files.
    pub has_unlisted_staged: bool,
    /// A hash of all the entries that the index had, if any have changed.
    pub index: Option<String>,
    /// How the commands left the same things.
    pub after: GitAfter,
}

/// How commands left a repository. What differs from this later is somebody else's work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GitAfter {
    /// Where `HEAD` stood, if that is known.
    pub head: Option<GitState>,
    /// What the changed branches and tags pointed to. One that was deleted has `None`.
    pub refs: BTreeMap<String, Option<String>>,
    /// What the index had for the changed paths.
    pub staged: Vec<(BytePath, Option<String>)>,
    /// A hash of all the entries of the index, if any have changed.
    pub index: Option<String>,
    /// Whether somebody else moved `HEAD` or one of those refs between two of the commands, or most
    /// likely did during one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub moved_between: bool,
}

impl GitState {
    /// Whether the two are the same but for the stash.
    pub fn is_same_place(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Head(one), Self::Head(other)) => {
                GitHead { stash: other.stash.clone(), ..one.clone() } == *other
            }
            _ => self == other,
        }
    }
}

impl GitBefore {
    /// Whether nothing has changed.
    pub fn is_empty(&self) -> bool {
        *self == Self { nested: self.nested.clone(), after: self.after.clone(), ..Self::default() }
    }

    /// Whether the index has changed.
    pub fn has_staged(&self) -> bool {
        self.has_unlisted_staged || !self.staged.is_empty()
    }

    /// Adds what a `later` command changed in the same repository.
    pub fn add(&mut self, later: Self) {
        self.after.moved_between |= later.after.moved_between || self.has_moved_before(&later);
        self.add_staged(&later);
        self.head = self.head.take().or(later.head);
        self.link = self.link.take().or(later.link);
        self.refs = later.refs.into_iter().chain(std::mem::take(&mut self.refs)).collect();
        self.stash = later.stash.into_iter().chain(std::mem::take(&mut self.stash)).collect();
        self.after.head = later.after.head;
        self.after.refs.extend(later.after.refs);
    }

    /// Whether a `later` command found `HEAD` or a ref elsewhere than these commands left it.
    fn has_moved_before(&self, later: &Self) -> bool {
        let found = later.head.as_ref().or(later.after.head.as_ref());
        let has_head_moved = match (&self.after.head, found) {
            (Some(left), Some(found)) => !left.is_same_place(found),
            _ => !self.is_empty(),
        };
        let has_ref_moved = |(name, found)| self.after.refs.get(name).is_some_and(|it| it != found);
        has_head_moved || later.refs.iter().any(has_ref_moved)
    }

    fn add_staged(&mut self, later: &Self) {
        if !later.has_staged() {
            return;
        }
        if !self.has_staged() {
            self.index.clone_from(&later.index);
        } else if self.after.index != later.index {
            // Somebody else has staged in between, so the first index is not one to go back to.
            self.index = None;
        }
        let mut before: BTreeMap<_, _> = self.staged.drain(..).collect();
        let mut after: BTreeMap<_, _> = self.after.staged.drain(..).collect();
        for (path, found) in &later.staged {
            // What somebody else has staged in between is what the path goes back to.
            if after.get(path) != Some(found) {
                before.insert(path.clone(), found.clone());
            }
        }
        after.extend(later.after.staged.iter().cloned());
        self.staged.extend(before);
        self.after.staged.extend(after);
        self.after.index.clone_from(&later.after.index);
        self.has_unlisted_staged |= later.has_unlisted_staged;
    }
}

/// The data of `files_changed`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallChanges {
    /// What has changed.
    #[serde(flatten)]
    pub changed: FilesChanged,
    /// Where git stands after a command, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<GitState>,
    /// What else a command changed in git's own data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub git_before: Vec<GitBefore>,
    /// The other turns whose commands ran meanwhile, and may have made the changes instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared_with: Vec<RunId>,
    /// The call that changed it.
    #[serde(flatten)]
    pub owner: ChangeOwner,
}

/// Turns are taken back. The conversation goes at once; the files follow, and `files_restored` says so.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnsUndone {
    /// How many turns they are.
    pub count: usize,
    /// The runs that began them, oldest first.
    pub turns: Vec<RunId>,
    /// Which sides of them go back.
    #[serde(flatten)]
    pub scope: Scope,
    /// What the undo writes.
    #[serde(flatten)]
    pub writes: Writes,
    /// The turns' changes that stay for now, because they may be the user's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<FileChange>,
}

/// What an undo or a redo writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Writes {
    /// Each goes from what is there now to what will be.
    pub changes: Vec<FileChange>,
    /// Where they are made.
    pub workspace: WorkspaceRef,
}

/// Which sides of a turn are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    /// What its calls did to files.
    pub files: bool,
    /// Its part of the conversation.
    pub chat: bool,
}

impl Scope {
    /// The files and the conversation.
    pub const BOTH: Self = Self { files: true, chat: true };
    /// The files alone.
    pub const FILES: Self = Self { files: true, chat: false };
}
