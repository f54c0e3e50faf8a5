//! The user's files: paths, reading and writing, the shell, git, and the one place that permits
//! their use.
//!
//! A path from a model or a user is text until [`WorkDir::locate`] turns it into a
//! [`ResolvedPath`], which says where a read or a write would really land. A tool describes its
//! call as an [`Access`], and a [`Policy`] decides on it from the mode and the user's rules. Only
//! then does the call use [`files`] or the [`shell`].
//!
//! The modules depend on each other in one direction. `platform`, `path`, `files`, the [`sandbox`],
//! `shell`, the stored rules and [`Project`] know nothing of a [`WorkDir`], which holds them together. Mentions
//! and [`permissions`] build on a `WorkDir`, and [`Git`] builds on both.
//!
//! This crate knows no particular tool, and nothing of checkpoints, the log, models or the
//! terminal. It is given the user's home and the environment, and does not look them up.

#![warn(missing_docs)]

mod access;
mod attachment;
mod checkout;
pub mod files;
mod git;
mod git_folder;
mod git_state;
pub mod image;
mod lazy_files;
mod mentions;
mod opened_root;
mod parallel;
mod path;
pub mod permissions;
mod platform;
mod project;
mod rules;
mod running;
pub mod sandbox;
mod sensitive;
pub mod shell;
mod temporary;
#[cfg(test)]
mod testing;
mod work_dir;

pub use praisonai_disk::{create_private_dir, write_private};

pub use self::access::{Access, Effect, PatchedPath};
pub use self::attachment::{AttachmentError, attachment};
pub use self::files::{FileError, read_at_most};
pub use self::git::{Changes, CommitPlan, Git, GitError, LeftOut, Patch, StagedFile, Unread};
pub use self::git_folder::{git_folder, read_git_file, shared_git_folder};
pub use self::lazy_files::{Extent, LazyFiles};
pub use self::mentions::{MentionWarning, Mentioned};
pub use self::parallel::filter_map_in_parallel;
pub use self::path::{PathError, ResolvedPath};
pub use self::permissions::{Decision, Policy};
pub use self::project::{FolderProof, Project, is_project_id, path_id, project_of};
pub use self::running::{Running, ToolError, blocking, with_inline_blocking};
pub use self::temporary::TemporaryFolder;
pub use self::work_dir::{SharedWorkDir, WorkDir};

/// The folder in the agent's home that holds the user's keys.
pub const KEYS_FOLDER: &str = "keys";
