//! Which project a folder belongs to, whatever it is called today.
//!
//! A *checkout* is one working tree: a repository, a linked worktree, or a folder outside git. A
//! *project* is a checkout together with its linked worktrees, and has the id of the main one.
//! Sessions, saved rules, memory and checkpoints belong to the project. Trust, and the paths in a
//! log, belong to one checkout.
//!
//! A checkout's first id is the hash of its path, which is where format 1 kept a project's data. The
//! `registry` in the home keeps that id with the folder: by its `fingerprint` through a rename, and
//! by its `outline` when it has been cloned again, or moved to another file system. Nothing is
//! written into the working tree, and nothing into the home before the project has data there.

mod auto_mode;
mod fingerprint;
mod git_layout;
mod open;
mod outline;
mod registry;
mod save;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use praisonai_state::event::WorkspaceRef;

use self::fingerprint::Fingerprint;
pub use self::fingerprint::FolderProof;
pub(crate) use self::fingerprint::is_near;
use self::outline::Outline;
use self::registry::{Record, Registry};

const ID_DIGITS: usize = 16;
const MEMORY_FILE: &str = "memory.md";
const RULES_FILE: &str = "permissions.json";

/// The project of one launch, and the checkout that the launch works in.
#[derive(Clone, Debug)]
pub struct Project {
    /// The agent's home. Without one, a project is known by its path alone.
    home: Option<PathBuf>,
    checkout: Record,
    /// For a linked worktree, the main one if it could be found.
    main: Option<Record>,
}

impl Project {
    /// The project at exactly this path, which need not exist. Nothing is kept for it.
    pub fn by_path(root: &Path) -> Self {
        let checkout = Record::new(path_id(root), root, Fingerprint::default());
        Self { home: None, checkout, main: None }
    }

    /// The id that all worktrees of the project share.
    pub fn id(&self) -> &str {
        self.checkout.project.as_str()
    }

    /// The id of this working tree.
    pub fn checkout(&self) -> &str {
        &self.checkout.id
    }

    /// The top of this working tree.
    pub fn root(&self) -> &Path {
        &self.checkout.path
    }

    /// The file that holds the project's memory, if there is a home.
    pub fn memory_file(&self) -> Option<PathBuf> {
        Some(self.data_of(self.id())?.join(MEMORY_FILE))
    }

    /// The file that holds the project's saved rules, if there is a home.
    pub fn rules_file(&self) -> Option<PathBuf> {
        Some(self.data_of(self.id())?.join(RULES_FILE))
    }

    /// The rules that were saved while `workspace` was in a project of its own. They still hold
    /// there, and do not spread to the rest of this project.
    pub fn earlier_rules_files(&self, workspace: &Path) -> Vec<PathBuf> {
        let mut ids = Vec::new();
        if self.checkout() != self.id() {
            ids.push(self.checkout());
        }
        for (id, folder) in &self.checkout.absorbed {
            if workspace.starts_with(self.root().join(folder)) {
                ids.push(id);
            }
        }
        ids.into_iter().filter_map(|id| Some(self.data_of(id)?.join(RULES_FILE))).collect()
    }

    /// The folder in the home for what belongs to this working tree alone.
    pub fn checkout_data(&self) -> Option<PathBuf> {
        self.data_of(self.checkout())
    }

    fn data_of(&self, id: &str) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join("projects").join(id))
    }

    fn registry(&self) -> Option<Registry> {
        self.home.as_deref().map(Registry::in_home)
    }

    /// The ids that this working tree's own sessions are listed under.
    pub fn own_checkouts(&self) -> Vec<String> {
        let mut ids = vec![self.checkout.id.clone()];
        ids.extend(self.checkout.absorbed.keys().cloned());
        ids
    }

    /// The ids that the sessions of the whole project are listed under.
    pub fn all_checkouts(&self) -> Vec<String> {
        let mut ids = self.own_checkouts();
        ids.push(self.id().to_owned());
        // It is read again, since worktrees come and go during a launch.
        if let Some(main) = self.registry().and_then(|registry| registry.read(self.id())) {
            ids.extend(main.worktrees);
            ids.extend(main.absorbed.into_keys());
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// Outside a repository, the folders above count as the project too, short of the user's home
    /// and of `/`. This gives the id and the path of each, the nearest first.
    pub fn outer_checkouts(&self, user_home: Option<&Path>) -> Vec<(String, PathBuf)> {
        let mut outer = Vec::new();
        if self.root().join(".git").exists() {
            return outer;
        }
        let own_mark = Outline::of(self.root()).mark;
        for folder in self.root().ancestors().skip(1) {
            if user_home.is_some_and(|home| home.starts_with(folder)) || folder.parent().is_none() {
                break;
            }
            let record = match self.registry() {
                Some(registry) => open::identify(&registry, folder).present,
                None => Self::by_path(folder).checkout,
            };
            if own_mark.is_some() && own_mark == record.outline.mark {
                tracing::debug!(
                    ?folder,
                    "the workspace is a copy of this folder, and no part of it"
                );
                break;
            }
            outer.push((record.id, folder.to_owned()));
        }
        outer
    }

    /// Where a logged workspace is now, if it is part of this working tree.
    pub fn find(&self, logged: &WorkspaceRef, user_home: Option<&Path>) -> Option<PathBuf> {
        let below = |top: &Path| Some(top.iter().chain(&*logged.folder).collect());
        if logged.checkout == self.checkout() {
            return below(self.root());
        }
        if let Some(folder) = self.checkout.absorbed.get(&logged.checkout) {
            return below(&self.root().join(folder));
        }
        for (id, top) in self.outer_checkouts(user_home) {
            if id == logged.checkout {
                return below(&top);
            }
        }
        self.find_by_path(logged)
    }

    /// Format 1 did not always say which project a workspace was in, and the workspace then stands
    /// for it. It was in this one if this one has its id from a path above it.
    fn find_by_path(&self, logged: &WorkspaceRef) -> Option<PathBuf> {
        let is_another_checkout =
            self.registry().is_some_and(|registry| registry.has(&logged.checkout));
        if logged.checkout != path_id(&logged.path) || is_another_checkout {
            return None;
        }
        let old_root = logged.path.ancestors().find(|above| path_id(above) == self.checkout())?;
        let inside = logged.path.strip_prefix(old_root).ok()?;
        let place: PathBuf = self.root().iter().chain(inside).chain(&*logged.folder).collect();
        if project_of(&place) == self.root() { Some(place) } else { None }
    }
}

/// The repository that holds a folder, or else the folder.
pub fn project_of(folder: &Path) -> &Path {
    folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(folder)
}

/// The id that the first project at this path gets, and that every project had in format 1.
pub fn path_id(path: &Path) -> String {
    short_hash(path.as_os_str().as_encoded_bytes())
}

/// Whether a name has the form of a project's id.
pub fn is_project_id(name: &str) -> bool {
    name.len() == ID_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn short_hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..ID_DIGITS].to_owned()
}
