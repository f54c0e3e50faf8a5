//! All that is in a folder, in memory. It is read without the code under test.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// What is at each path.
pub type Picture = BTreeMap<PathBuf, Node>;

#[derive(Clone, PartialEq, Eq)]
pub enum Node {
    Folder { mode: u32 },
    File { text: String, mode: u32 },
    Link { target: PathBuf },
}

impl Node {
    /// The lines that start with `#`. No such line is ever written twice, so each can be traced.
    pub fn marks(&self) -> BTreeSet<&str> {
        let Self::File { text, .. } = self else { return BTreeSet::new() };
        text.lines().filter(|line| line.starts_with('#')).collect()
    }

    /// Whether its mode keeps its owner from reading it.
    pub fn is_closed(&self) -> bool {
        match self {
            Self::Folder { mode } => mode & 0o500 != 0o500,
            Self::File { mode, .. } => mode & 0o400 == 0,
            Self::Link { .. } => false,
        }
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder { mode } => write!(formatter, "folder {mode:o}"),
            Self::File { text, mode } => write!(formatter, "file {mode:o} {text:?}"),
            Self::Link { target } => write!(formatter, "link to {target:?}"),
        }
    }
}

pub fn is_folder(node: Option<&Node>) -> bool {
    matches!(node, Some(Node::Folder { .. }))
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Adds what is in `root.join(folder)`, by paths from `root`.
pub fn add_folder(picture: &mut Picture, root: &Path, folder: &Path) {
    for entry in root.join(folder).read_dir().unwrap() {
        let entry = entry.unwrap();
        let (real, path) = (entry.path(), folder.join(entry.file_name()));
        let metadata = entry.metadata().unwrap();
        let mode = metadata.mode() & 0o7777;
        let needed = if metadata.is_dir() { 0o500 } else { 0o400 };
        let must_open = metadata.uid() != 0 && mode & needed != needed;
        if must_open {
            set_mode(&real, mode | needed);
        }
        let node = if metadata.is_dir() {
            add_folder(picture, root, &path);
            Node::Folder { mode }
        } else if metadata.is_symlink() {
            Node::Link { target: real.read_link().unwrap() }
        } else {
            Node::File { text: fs::read_to_string(&real).unwrap(), mode }
        };
        if must_open {
            set_mode(&real, mode);
        }
        picture.insert(path, node);
    }
}

/// Lets the owner do anything in a folder, and in all folders under it.
pub fn open_up(folder: &Path) {
    if folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        set_mode(folder, 0o755);
        for entry in folder.read_dir().unwrap() {
            open_up(&entry.unwrap().path());
        }
    }
}
