//! What a command may change: the workspace, git's folders, temporary folders and caches, but
//! nothing in them that later runs or decides outside the sandbox.

use std::path::{Path, PathBuf};

use praisonai_state::event::Restriction;

use super::places::is_under_any;
use super::profile::Profile;
use super::reading::PACKAGE_FOLDERS;
use crate::path::resolve_links;
use crate::platform;
use crate::sensitive::{lowercase_names, settings};

/// The files in git's folder that point to other settings, or hold more of them.
pub(super) const GIT_POINTERS: &[&str] = &["commondir", "gitdir", "config.worktree"];
/// The folders in git's folder that hold only data, under names that the user chooses.
pub(super) const GIT_DATA: &[&str] = &["objects", "refs", "logs", "lfs", "rr-cache"];
/// The folders in git's folder that hold further git folders.
pub(super) const GIT_NESTS: &[&str] = &["modules", "worktrees"];

/// What is done to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    /// A regular file is created, or its content is changed.
    Write,
    MakeFolder,
    /// Something else comes to have the name: a link, a socket, or a file that is moved there.
    Place,
    /// It is deleted, or moved away.
    Remove,
    /// Its mode, owner or times are set.
    Attributes,
}

/// Why a path inside a writable folder is not free to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Guard {
    /// It stays as it is, and cannot be created.
    Fixed,
    /// It may be made as an empty folder, but not as a link that leads elsewhere.
    Folder,
    /// A hook, or one of git's pointers.
    GitControl,
    /// It may be replaced by a harmless version.
    GitConfig,
}

impl Profile {
    /// Says why the path may not be changed so, if it may not.
    pub(super) fn check_change(&self, path: &Path, change: Change) -> Result<(), Restriction> {
        self.check_writable(path, change)?;
        if self.is_approved(path) {
            return Ok(());
        }
        let is_allowed = match (self.guard(path), change) {
            (None, _) => true,
            (Some(Guard::Fixed), _) => false,
            // A repository inside the project, such as a clone, can be deleted again.
            (Some(_), Change::Remove) => !self.is_own_git(path) || self.is_of_other_worktree(path),
            (Some(Guard::Folder), Change::MakeFolder | Change::Attributes) => true,
            // git finds out whether the file system has modes by changing that of its config.
            (Some(Guard::GitConfig), Change::Attributes) => true,
            (Some(_), _) => false,
        };
        if is_allowed { Ok(()) } else { Err(Restriction::Protected) }
    }

    /// The part of [`check_change`](Self::check_change) that does not look at guards.
    pub(super) fn check_writable(&self, path: &Path, change: Change) -> Result<(), Restriction> {
        if self.read_only {
            return Err(Restriction::ReadOnly);
        }
        let leads_to_writable = self.places.writable().any(|place| place.starts_with(path));
        if leads_to_writable {
            match change {
                // A cache is made on first use, along with the folders above it.
                Change::MakeFolder => return Ok(()),
                // A link in its place would make whatever it leads to writable in the next launch.
                Change::Place => return Err(Restriction::Protected),
                Change::Remove if self.places.root.starts_with(path) => {
                    return Err(Restriction::Protected);
                }
                _ => {}
            }
        }
        let is_on_the_way = change == Change::MakeFolder && self.places.leads_to_by_product(path);
        if !is_on_the_way && !self.is_writable(path) {
            return Err(Restriction::Outside);
        }
        if self.matches(&self.rules.locked, path) && !self.is_approved(path) {
            return Err(Restriction::Rule);
        }
        Ok(())
    }

    /// Whether the user has agreed to let this command change the path.
    pub(super) fn is_approved(&self, path: &Path) -> bool {
        self.approved_writes.iter().any(|approved| approved == path)
    }

    fn is_writable(&self, path: &Path) -> bool {
        is_under_any(path, self.places.writable())
            || is_under_any(path, &self.repository().git_folders)
            || self.places.is_by_product(path)
    }

    /// Whether the user has named the path, or a folder above it, in `sandbox.writable`.
    pub(super) fn is_granted(&self, path: &Path) -> bool {
        !self.read_only && is_under_any(path, &self.places.also_writable)
    }

    /// Whether a change to this path seems to succeed, and is thrown away. husky writes the same hooks
    /// anew at each `npm install`, and fails the install if it cannot.
    pub(super) fn ignores_changes_to(&self, path: &Path) -> bool {
        !self.read_only
            && path.parent().is_some_and(|folder| folder.ends_with(".husky/_"))
            && self.check_change(path, Change::Write) == Err(Restriction::Protected)
    }

    /// The git for the engine's own use. A folder that commands can write to is passed over, such as
    /// that of an active virtual environment.
    pub(crate) fn safe_git(&self) -> Option<PathBuf> {
        let find = || {
            // With the whole disk as the workspace, no folder is safer than another.
            let is_whole_disk = self.places.root.parent().is_none();
            let usual = Self::new(self.places.clone());
            let mut programs = platform::programs_on(&self.places.search_path, "git");
            programs.find(|program| is_whole_disk || !usual.could_replace(program))
        };
        self.places.git.get_or_init(find).clone()
    }

    /// Whether a command could put another file in the place of this one, or of a link to it.
    fn could_replace(&self, file: &Path) -> bool {
        let mut real_paths = file
            .ancestors()
            .filter_map(|path| Some(resolve_links(path.parent()?)?.join(path.file_name()?)))
            .chain(resolve_links(file));
        // What the user has made writable by name is their own affair.
        real_paths
            .any(|path| self.check_change(&path, Change::Place).is_ok() && !self.is_granted(&path))
    }

    /// Whether a path is in git's record of another linked worktree, which may be removed with it.
    fn is_of_other_worktree(&self, path: &Path) -> bool {
        let [own, shared] = self.repository().git_folders.as_slice() else { return false };
        let is_of_own = own != shared && (path.starts_with(own) || own.starts_with(path));
        path.starts_with(shared.join("worktrees")) && !is_of_own
    }

    /// Whether a path belongs to the workspace's own repository.
    pub(super) fn is_own_git(&self, path: &Path) -> bool {
        is_under_any(path, &self.repository().git_folders) || path == self.places.top.join(".git")
    }

    /// Whether a path holds something that later runs or decides outside the sandbox.
    pub(crate) fn is_guarded(&self, path: &Path) -> bool {
        self.guard(path).is_some()
    }

    pub(super) fn guard(&self, path: &Path) -> Option<Guard> {
        let repository = self.repository();
        if self.is_private(path)
            || self.is_users_setting(path)
            || is_under_any(path, &repository.protected)
            // With this beside a file named `config`, git would take the project for its own folder.
            || path == self.places.top.join("HEAD")
        {
            return Some(Guard::Fixed);
        }
        // The shared folder comes last, and may hold the other.
        if let Some(folder) = repository.git_folders.iter().rfind(|folder| path.starts_with(folder))
        {
            return guard_in_git(&lowercase_names(path, folder));
        }
        let mut names = self.names_that_count(path);
        if let Some(position) = names.iter().position(|name| name == ".git") {
            return guard_in_git(&names[position + 1..]);
        }
        // Packages are published with all manner of settings in them, which nothing looks for.
        if let Some(package) =
            names.iter().position(|name| PACKAGE_FOLDERS.contains(&name.as_str()))
        {
            names.truncate(package);
        }
        if settings::is_settings(&names) {
            return Some(Guard::Fixed);
        }
        let is_editor_folder = names.last().is_some_and(|name| name == settings::EDITOR_FOLDER);
        if is_editor_folder { Some(Guard::Folder) } else { None }
    }

    /// The components of a path in which a protected name matters. Settings are looked for in the
    /// project, in the folders above it and in those that the user has added. They are not looked for
    /// in a cache, or in a test's temporary folder.
    fn names_that_count(&self, path: &Path) -> Vec<String> {
        let top = &self.places.top;
        if path.starts_with(top) {
            return lowercase_names(path, top);
        }
        let added = self.places.also_writable.iter().find(|folder| path.starts_with(folder));
        if let Some(folder) = added
            && !self.is_scratch(path)
        {
            return lowercase_names(path, folder);
        }
        let above = top.ancestors().find(|folder| path.starts_with(folder));
        let mut names = lowercase_names(path, above.unwrap_or(top));
        // A repository that is started above the project would take it in.
        if names.first().is_some_and(|name| name != ".git") {
            names.truncate(1);
        }
        names
    }

    pub(super) fn is_scratch(&self, path: &Path) -> bool {
        is_under_any(path, &self.places.caches) || self.places.is_temporary(path)
    }

    /// Whether a path is among the dot files in the user's home, such as a shell's start-up file.
    /// They would be writable when the workspace is the home itself.
    fn is_users_setting(&self, path: &Path) -> bool {
        let Some(home) = &self.places.user_home else { return false };
        let Ok(in_home) = path.strip_prefix(home) else { return false };
        let is_meant_to_be_written = |place: &PathBuf| {
            place != home
                && place.starts_with(home)
                && (path.starts_with(place) || place.starts_with(path))
        };
        in_home.as_os_str().as_encoded_bytes().starts_with(b".")
            && !self
                .places
                .writable()
                .chain(&self.repository().git_folders)
                .any(is_meant_to_be_written)
            && !self.places.leads_to_by_product(path)
            && !self.places.is_by_product(path)
    }
}

/// The guard on a path with these components below a git folder.
fn guard_in_git(names: &[String]) -> Option<Guard> {
    let (Some(first), Some(last)) = (names.first(), names.last()) else {
        return Some(Guard::Folder);
    };
    if GIT_DATA.contains(&first.as_str()) {
        None
    } else if last == "hooks" {
        Some(Guard::Folder)
    } else if names.iter().any(|name| name == "hooks") {
        if last.ends_with(".sample") { None } else { Some(Guard::GitControl) }
    } else if last == "config" {
        Some(Guard::GitConfig)
    } else if GIT_POINTERS.contains(&last.as_str()) {
        Some(Guard::GitControl)
    } else if GIT_NESTS.contains(&first.as_str()) && names.len() <= 2 {
        // A new worktree or submodule needs pointers, so it is stopped before it is half made.
        Some(Guard::GitControl)
    } else {
        None
    }
}
