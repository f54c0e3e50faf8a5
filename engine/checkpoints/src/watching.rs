//! Decides when a workspace is watched, and remembers the folders that are not.

use std::mem;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::folder::Folder;
use crate::watch::{Changes, Watcher};

/// A smaller workspace is scanned about as fast as a watcher answers. It gets one only for a script,
/// since a user has few inotify instances and simulations make thousands of workspaces.
const MIN_WATCHED_ENTRIES: usize = 500;

/// How changes are found. The result is the same in each, so choosing is for tests and benchmarks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScanMode {
    /// Watch the workspace, unless it is small.
    #[default]
    Automatic,
    /// Watch it however small it is.
    Watcher,
    /// Never watch it, and look at every file each time.
    Scans,
    /// Watch it, but lose the events each time, as when the kernel's queue overflows.
    ForcedOverflow,
}

/// The watcher of one workspace, which is started by the first walk that finds it worth while.
#[derive(Default)]
pub(crate) struct Watching {
    pub(crate) mode: ScanMode,
    expects_scripts: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    watcher: Option<Watcher>,
    /// Whether starting one has failed since the last [`Watching::stop`].
    has_failed: bool,
    /// The real paths of the folders that the last walk could not watch.
    unwatched: Vec<PathBuf>,
}

impl Watching {
    /// Has even a small workspace watched from its next scan on. Only a watcher sees a script move a
    /// file in and then replace it.
    pub(crate) fn expect_script(&mut self) {
        self.expects_scripts = true;
    }

    /// Whether all of a workspace with so many entries is looked at each time, even if it is watched.
    pub(crate) fn is_small(&self, entries: usize) -> bool {
        self.mode == ScanMode::Automatic && entries < MIN_WATCHED_ENTRIES
    }

    /// Watches a folder that is about to be listed, in a workspace with so many entries so far.
    pub(crate) fn watch(&self, folder: &Path, device: u64, entries: usize) {
        let is_wanted = match self.mode {
            ScanMode::Automatic => self.expects_scripts || entries >= MIN_WATCHED_ENTRIES,
            ScanMode::Watcher | ScanMode::ForcedOverflow => true,
            ScanMode::Scans => false,
        };
        let mut state = self.state.lock();
        if is_wanted && state.watcher.is_none() && !state.has_failed {
            match Watcher::start() {
                Ok(watcher) => state.watcher = Some(watcher),
                Err(error) => {
                    tracing::debug!(%error, "there is no watcher, so the workspace is scanned");
                    state.has_failed = true;
                }
            }
        }
        if !state.watcher.as_mut().is_some_and(|watcher| watcher.watch(folder, device)) {
            state.unwatched.push(folder.to_owned());
        }
    }

    /// Stops watching a folder that is no longer scanned, and the folders that it held.
    pub(crate) fn unwatch(&self, path: &Path, held: &Folder) {
        let Some(watcher) = &mut self.state.lock().watcher else { return };
        watcher.unwatch(path);
        for (subfolder, _) in held.search(usize::MAX, |_| true, |entry| entry.folder().is_some()) {
            watcher.unwatch(&path.join(subfolder));
        }
    }

    /// What has changed since the last call, and the folders of which that is not known. Returns
    /// `None` if anything may have.
    pub(crate) fn take_changes(&mut self) -> Option<(Changes, Vec<PathBuf>)> {
        let state = self.state.get_mut();
        let watcher = state.watcher.as_mut()?;
        if self.mode == ScanMode::ForcedOverflow {
            watcher.force_overflow();
        }
        let Some(changes) = watcher.take_changes() else {
            self.stop();
            return None;
        };
        Some((changes, mem::take(&mut state.unwatched)))
    }

    /// Prepares for a walk of every folder.
    pub(crate) fn begin_full_walk(&mut self) {
        let state = self.state.get_mut();
        state.unwatched.clear();
        if let Some(watcher) = &mut state.watcher {
            watcher.recount();
        }
    }

    /// Drops the watcher. The next walk must be of every folder, and starts another.
    pub(crate) fn stop(&mut self) {
        *self.state.get_mut() = State::default();
    }

    #[cfg(test)]
    pub(crate) fn watcher(&mut self) -> Option<&mut Watcher> {
        self.state.get_mut().watcher.as_mut()
    }
}
