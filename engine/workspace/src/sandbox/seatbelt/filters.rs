//! The conditions that Seatbelt's rules put on a file.

use std::path::{Path, PathBuf};

use super::patterns;
use crate::sandbox::profile::PathGlobs;

/// A condition on a file. Its path is absolute, with its links resolved.
#[derive(Clone, Debug)]
pub(super) enum Filter {
    /// It has exactly this path.
    Is(PathBuf),
    /// It has this path, or lies below it.
    Under(PathBuf),
    /// This regular expression is found in its path.
    Matches(String),
    Kind(FileKind),
    Not(Box<Filter>),
    All(Vec<Filter>),
    /// With no alternatives, it holds for nothing.
    Any(Vec<Filter>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileKind {
    Folder,
    Link,
    Socket,
}

impl Filter {
    pub(super) fn any(filters: impl IntoIterator<Item = Self>) -> Self {
        Self::Any(filters.into_iter().filter(|filter| !filter.is_never()).collect())
    }

    pub(super) fn and(self, other: Self) -> Self {
        if self.is_never() || other.is_never() {
            return Self::any([]);
        }
        Self::All(vec![self, other])
    }

    pub(super) fn except(self, other: Self) -> Self {
        if other.is_never() { self } else { self.and(Self::Not(Box::new(other))) }
    }

    /// Seatbelt takes a rule with no condition to hold for everything, so these must be left out.
    pub(super) fn is_never(&self) -> bool {
        matches!(self, Self::Any(filters) if filters.is_empty())
    }

    pub(super) fn one_of(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::any(paths.into_iter().map(|path| Self::Is(path.as_ref().to_owned())))
    }

    pub(super) fn under_any(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::any(paths.into_iter().map(|path| Self::Under(path.as_ref().to_owned())))
    }

    /// The paths that the user's rules cover, in the workspace at `root`.
    pub(super) fn rules(rules: &[PathGlobs], root: &Path) -> Self {
        Self::any(rules.iter().flat_map(PathGlobs::globs).map(|glob| Self::glob(glob, root)))
    }

    /// A glob is matched against the absolute path, and against the path from `root`.
    pub(super) fn glob(glob: &str, root: &Path) -> Self {
        let Some(pattern) = patterns::glob(glob) else { return Self::any([]) };
        let absolute = Self::Matches(format!("^{pattern}$"));
        // One that starts with a star covers the way to the workspace by itself.
        if glob.starts_with('/') || (glob.starts_with('*') && !glob.starts_with("**")) {
            return absolute;
        }
        Self::any([absolute, Self::Matches(format!("{}{pattern}$", patterns::inside(root)))])
    }
}
