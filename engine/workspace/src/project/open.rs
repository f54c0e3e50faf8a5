//! Works out a workspace's project at the start of a launch.

use std::path::{Path, PathBuf};

use super::fingerprint::Fingerprint;
use super::registry::{Record, Registry};
use super::{MEMORY_FILE, Project, RULES_FILE, git_layout, path_id, project_of};

/// A working tree's record, before and after this launch has looked at it.
pub(super) struct Identified {
    stored: Option<Record>,
    pub(super) present: Record,
}

pub(super) fn identify(registry: &Registry, root: &Path) -> Identified {
    let folder = Fingerprint::of(root).unwrap_or_default();
    let stored =
        registry.recognise(root, folder).or_else(|| registry.recognise_moved(root, folder));
    let present = match &stored {
        Some(stored) => stored.seen_at(root, folder),
        None => Record::new(registry.new_id(root, folder), root, folder),
    };
    Identified { stored, present }
}

impl Project {
    /// The project of a workspace, whose links are resolved. One that is known and has not moved
    /// costs a few calls of `stat` and two small reads.
    ///
    /// `has_sessions` says whether any session is listed under an id. It is asked only for a project
    /// that the registry lacks, which is then entered if format 1 has left anything for it.
    pub fn open(home: &Path, workspace: &Path, has_sessions: &dyn Fn(&str) -> bool) -> Self {
        let registry = Registry::in_home(home);
        let Identified { stored, present } = identify(&registry, project_of(workspace));
        let mut project = Self { home: Some(home.to_owned()), checkout: present, main: None };
        project.join_main_worktree(&registry, stored.as_ref());

        let has_data = |id: &str| has_files(home, id) || (stored.is_none() && has_sessions(id));
        let noted = project.absorb_inner_projects(&registry, workspace, &has_data);
        let should_save = match &stored {
            Some(stored) => *stored != project.checkout || noted,
            None => {
                let is_unlisted_main = |id| !registry.has(id) && has_data(id);
                !project.checkout.absorbed.is_empty()
                    || has_data(project.checkout())
                    || project.main.as_ref().is_some_and(|main| is_unlisted_main(&main.id))
            }
        };
        if should_save {
            project.save();
        }
        if noted
            && registry
                .read(project.checkout())
                .is_some_and(|saved| saved.absorbed == project.checkout.absorbed)
            && let Err(error) = registry.remove_notes(project.checkout.folder)
        {
            tracing::debug!(%error, "the notes of absorbed projects will be read again");
        }
        project
    }

    /// A worktree stays in the project that it was first seen in, since a plain `mv` of either
    /// folder breaks git's own links between them.
    fn join_main_worktree(&mut self, registry: &Registry, stored: Option<&Record>) {
        let is_same_folder =
            stored.is_some_and(|stored| stored.folder.matches(self.checkout.folder));
        if is_same_folder && self.id() != self.checkout() {
            return;
        }
        if let Some(main_root) = git_layout::main_worktree(self.root()) {
            let main = identify(registry, &main_root).present;
            self.checkout.project = main.id.clone();
            self.main = Some(main);
        } else if !self.root().join(".git").is_file() {
            self.checkout.project = self.checkout.id.clone();
        }
    }

    /// Takes in the projects that `git init` has made part of this one: those that the workspace is
    /// in, and those that left a note under the root. Returns whether there were notes.
    fn absorb_inner_projects(
        &mut self,
        registry: &Registry,
        workspace: &Path,
        has_data: &dyn Fn(&str) -> bool,
    ) -> bool {
        let root = self.root().to_owned();
        release_departed(&mut self.checkout, registry);
        if !root.join(".git").exists() {
            return false;
        }
        let notes = registry.noted_inside(self.checkout.folder);
        let mut folders: Vec<PathBuf> = notes.iter().map(|note| root.join(note)).collect();
        folders.extend(workspace.ancestors().take_while(|above| *above != root).map(PathBuf::from));

        for folder in folders {
            let Some(fingerprint) = Fingerprint::of(&folder) else { continue };
            let id = match registry.recognise(&folder, fingerprint) {
                Some(record) => record.id,
                // Format 1 knew it by its path, unless this repository is a newcomer there.
                None => {
                    let id = path_id(&folder);
                    if self.checkout() != path_id(&root) || registry.has(&id) || !has_data(&id) {
                        continue;
                    }
                    id
                }
            };
            if let Ok(relative) = folder.strip_prefix(&root)
                && project_of(&folder) == root
                && id != self.checkout()
            {
                self.checkout.absorbed.insert(id, relative.into());
            }
        }
        !notes.is_empty()
    }
}

/// Lets go of the absorbed folders that the repository no longer holds, or that have been seen
/// elsewhere.
pub(super) fn release_departed(checkout: &mut Record, registry: &Registry) {
    let root = &checkout.path;
    checkout.absorbed.retain(|id, relative| {
        let is_elsewhere = registry.read(id).is_some_and(|record| {
            !record.path.starts_with(root) && record.folder.is_at(&record.path)
        });
        !is_elsewhere && *project_of(&root.join(relative)) == **root
    });
}

/// Whether the home holds anything but sessions and caches under an id.
pub(super) fn has_files(home: &Path, id: &str) -> bool {
    let data = home.join("projects").join(id);
    home.join("checkpoints").join(id).exists()
        || [MEMORY_FILE, RULES_FILE, "trust.json"].iter().any(|name| data.join(name).exists())
}
