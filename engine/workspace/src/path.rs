//! A path with its symbolic links resolved, which is where a read or a write really lands.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// A path that passes through more links is taken for a loop, as it is by Linux.
const MAX_LINKS: u32 = 40;

/// The file or folder that a path from a model or a user really means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResolvedPath {
    /// The absolute path, with every link resolved. It need not exist.
    pub real: PathBuf,
    /// The path for display: relative to the workspace if it is inside, and otherwise absolute.
    pub shown: String,
    /// Whether `real` is inside the workspace.
    pub inside: bool,
    /// The absolute path as it was given, with no link resolved. A file is as sensitive as either
    /// of its names.
    pub named: PathBuf,
}

/// Why a path cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum PathError {
    /// The workspace's own folder has been deleted.
    #[error("the workspace {root} no longer exists")]
    WorkspaceGone {
        /// The workspace's root, as it is shown.
        root: String,
    },
    /// Following the path's links does not end.
    #[error("{path} is a loop of links")]
    LinkLoop {
        /// The path as it was given.
        path: String,
    },
    /// The path leads out of a confined workspace.
    #[error("{path} is outside the workspace")]
    Outside {
        /// The path as it was given.
        path: String,
    },
}

/// Takes out each `..` with the name before it, and looks at no link.
pub(crate) fn without_steps_back(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => drop(result.pop()),
            _ => result.push(component),
        }
    }
    result
}

/// Resolves the links in an absolute path, or returns `None` if they form a loop.
///
/// Unlike `canonicalize`, it follows a link whose target is missing, and accepts a path that does
/// not exist yet. Either is where a write would land.
pub(crate) fn resolve_links(path: &Path) -> Option<PathBuf> {
    resolve_counting(path, &mut 0)
}

fn resolve_counting(path: &Path, links_followed: &mut u32) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                real.pop();
            }
            _ => {
                real.push(component);
                let Ok(target) = fs::read_link(&real) else { continue };
                *links_followed += 1;
                if *links_followed > MAX_LINKS {
                    return None;
                }
                real.pop();
                real = resolve_counting(&real.join(target), links_followed)?;
            }
        }
    }
    Some(real)
}
