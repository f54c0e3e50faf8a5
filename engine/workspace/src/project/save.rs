//! Enters a project in the registry, and keeps its record up to date.

use std::fs;
use std::io;

use super::fingerprint::Fingerprint;
use super::open::{has_files, release_departed};
use super::outline::Outline;
use super::registry::{Record, Registry};
use super::{MEMORY_FILE, Project};
use crate::write_private;

impl Project {
    /// Records where the project is and what it looks like, so that it is known again after a move.
    /// Call it whenever something is stored under its id. If it fails, the project is still found
    /// at its present path.
    pub fn save(&self) {
        let Some(registry) = self.registry() else { return };
        // The folder may have been moved or replaced during this launch.
        if !self.checkout.folder.is_at(self.root()) {
            return;
        }
        if let Err(error) = self.write_records(&registry) {
            tracing::debug!(%error, "the project was not entered in the registry");
        }
    }

    /// Like [`save`](Self::save), unless the home holds nothing for the project.
    pub fn save_if_used(&self) {
        let Some(home) = &self.home else { return };
        if Registry::in_home(home).has(self.checkout()) || has_files(home, self.id()) {
            self.save();
        }
    }

    fn write_records(&self, registry: &Registry) -> io::Result<()> {
        let _lock = registry.lock()?;
        let old = registry.read(self.checkout());
        let mut new = Record { outline: Outline::of(self.root()), ..self.checkout.clone() };
        if let Some(old) = &old {
            if !old.folder.matches(new.folder) && !may_take_over(&new, old) {
                tracing::debug!(id = new.id, "another folder has taken this project's id");
                return Ok(());
            }
            // Other launches may have added to these since this one began.
            new.worktrees = old.worktrees.clone();
            new.absorbed = old.absorbed.clone();
            new.absorbed.extend(self.checkout.absorbed.clone());
            release_departed(&mut new, registry);
        }
        if old.as_ref() != Some(&new) {
            self.take_in_absorbed(registry, old.as_ref())?;
            registry.write(old.as_ref(), &new)?;
        }
        let is_in_new_place =
            old.is_none_or(|old| old.path != new.path || old.folder != new.folder);
        if is_in_new_place && !self.root().join(".git").exists() {
            registry.note_above(&new)?;
        }
        self.enter_in_main(registry)
    }

    /// Gives each newly absorbed folder a record, and adds its memory to the project's.
    fn take_in_absorbed(&self, registry: &Registry, old: Option<&Record>) -> io::Result<()> {
        for (id, relative) in &self.checkout.absorbed {
            if !old.is_some_and(|old| old.absorbed.contains_key(id)) {
                self.add_memory_of(id)?;
            }
            let path = self.root().join(relative);
            let Some(folder) = Fingerprint::of(&path) else { continue };
            let stored = registry.read(id);
            let present = match &stored {
                Some(stored) if stored.folder.matches(folder) => stored.seen_at(&path, folder),
                Some(_) => continue,
                None => Record::new(id.clone(), &path, folder),
            };
            if stored.as_ref() != Some(&present) {
                registry.write(stored.as_ref(), &present)?;
            }
        }
        Ok(())
    }

    /// Lists a linked worktree in the record of the main one.
    fn enter_in_main(&self, registry: &Registry) -> io::Result<()> {
        let Some(main) = &self.main else { return Ok(()) };
        let old = registry.read(&main.id);
        let mut new = match &old {
            Some(old) => old.seen_at(&main.path, main.folder),
            None => Record { outline: Outline::of(&main.path), ..main.clone() },
        };
        if new.worktrees.insert(self.checkout.id.clone()) {
            self.add_memory_of(self.checkout())?;
        }
        if old.as_ref() == Some(&new) {
            return Ok(());
        }
        registry.write(old.as_ref(), &new)
    }

    /// Adds the facts that were remembered under another id, and that the project lacks.
    fn add_memory_of(&self, id: &str) -> io::Result<()> {
        let (Some(data), Some(file)) = (self.data_of(id), self.memory_file()) else {
            return Ok(());
        };
        let Ok(added) = fs::read_to_string(data.join(MEMORY_FILE)) else { return Ok(()) };
        let own = match fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            own => own?,
        };
        let mut lines: Vec<_> = own.lines().collect();
        lines.extend(added.lines().filter(|line| !own.lines().any(|known| known == *line)));
        // If the user has made the file a link, its target is replaced and the link stays.
        let target = file.canonicalize().unwrap_or(file);
        write_private(&target, format!("{}\n", lines.join("\n")).as_bytes())
    }
}

/// Whether `new` replaces the folder of `old`, or is the original that `old` was taken to replace.
fn may_take_over(new: &Record, old: &Record) -> bool {
    new.replaced.is_some_and(|replaced| replaced.matches(old.folder))
        || old.replaced.is_some_and(|replaced| replaced.matches(new.folder))
}
