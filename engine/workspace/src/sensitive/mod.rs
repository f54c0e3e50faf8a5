//! Which names stand for secrets, and which for files that later run or decide something.
//!
//! The file tools and the sandbox both go by these lists, so that a command can reach no more than
//! a tool can.

pub(crate) mod secrets;
pub(crate) mod settings;

use std::path::Path;

/// The components of a path, from `root` on if it is under that. They are in lower case, since some
/// file systems ignore case.
pub(crate) fn lowercase_names(path: &Path, root: &Path) -> Vec<String> {
    let path = path.strip_prefix(root).unwrap_or(path);
    path.iter().map(|name| name.to_string_lossy().to_lowercase()).collect()
}
