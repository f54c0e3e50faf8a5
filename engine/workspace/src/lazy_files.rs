//! A workspace that is filled only as far as it is used, as a script's copy of a project is.

use std::fmt::Debug;
use std::path::Path;

/// How much is about to be looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// One file or folder.
    Entry,
    /// A folder and its entries.
    Listing,
    /// A folder, and all under it that is not ignored.
    Tree,
}

/// Puts files in place just before they are first needed.
pub trait LazyFiles: Debug + Send + Sync {
    /// Puts in place what there is at an absolute path, which need not exist. Nothing is put in place
    /// twice, so a later change or deletion stands.
    fn fetch(&self, path: &Path, extent: Extent);
}
