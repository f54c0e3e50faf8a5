//! Finds out what one tool call changed, by looking just before it and just after.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crossbeam_channel::{RecvTimeoutError, Sender};
use praisonai_state::RunId;
use praisonai_state::event::{Checkpoint, FileChange, FilesChanged, Outcome, ToolResult, Version};
use tokio_util::sync::CancellationToken;

use super::Tracker;
use super::scan::{Scan, Stamp};
use super::{InUse, tree};
use praisonai_workspace::{Access, files};

/// While a call runs, a file is touched this often. After a crash its time tells the call's changes
/// from those that the user made later.
const PULSE: Duration = Duration::from_millis(100);
const PULSE_SLACK_NANOSECONDS: i64 = 200_000_000;

/// A call under way. The store keeps what it has noted until this is dropped.
pub struct Watch {
    pub checkpoint: Checkpoint,
    before: Option<Arc<Scan>>,
    pulse: PathBuf,
    _beating: Sender<()>,
    _in_use: InUse,
}

impl Watch {
    /// Call this once the changes are in the log.
    pub fn close(self) {
        // One that is left behind is empty, and goes when the store is pruned.
        std::fs::remove_file(self.pulse).ok();
    }
}

impl Tracker<'_> {
    fn pulse_file(&self, run: &RunId) -> Result<PathBuf, String> {
        Ok(self.store.folder.join(format!("pulse-{run}")))
    }

    /// Notes how things stand before a call. The error says why nothing can be.
    pub fn watch(
        &self,
        run: &RunId,
        access: &Access,
        cancel: &CancellationToken,
    ) -> Result<Watch, String> {
        let store = self.store;
        let in_use = store.enter()?;
        let (checkpoint, before) = match access {
            Access::Write(place) => {
                let missing = place.real.ancestors().skip(1).take_while(|folder| !folder.exists());
                let paths = [place.real.as_path()]
                    .into_iter()
                    .chain(missing)
                    .map(|path| Ok((self.logged(path), store.version_of(path)?)));
                let paths = paths.collect::<Result<_, String>>()?;
                store.objects().seal().map_err(|error| error.to_string())?;
                (Checkpoint::Paths(paths), None)
            }
            _ => {
                let scan = self.scan(&mut store.scanner(), self.root(), cancel)?;
                (Checkpoint::Tree(self.tree_of(&scan)?), Some(scan))
            }
        };
        let pulse = self.pulse_file(run)?;
        let (beating, stopped) = crossbeam_channel::bounded::<()>(0);
        let file = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&pulse)
            .map_err(|error| error.to_string())?;
        std::thread::spawn(move || {
            while file.set_modified(SystemTime::now()).is_ok()
                && stopped.recv_timeout(PULSE) == Err(RecvTimeoutError::Timeout)
            {}
        });
        Ok(Watch { checkpoint, before, pulse, _beating: beating, _in_use: in_use })
    }

    /// What the call changed.
    pub fn observe(&self, watch: &Watch, result: &ToolResult) -> Result<FilesChanged, String> {
        let mut changed = match result.outcome {
            // A file tool that refused has changed nothing, whatever the user has done meanwhile.
            outcome if watch.before.is_none() && outcome != Outcome::Ok => {
                return Ok(FilesChanged::default());
            }
            _ => self.changes_since(&watch.checkpoint, watch.before.clone())?,
        };
        let store = self.store;
        let written = result
            .seen
            .as_ref()
            .and_then(|seen| seen.hash.as_deref())
            .filter(|hash| store.objects().has(hash));
        if let (Some(FileChange { after: Version::File { hash, .. }, .. }), Some(written)) =
            (changed.changes.first_mut(), written)
        {
            *hash = written.into();
        }
        Ok(changed)
    }

    fn changes_since(
        &self,
        checkpoint: &Checkpoint,
        before: Option<Arc<Scan>>,
    ) -> Result<FilesChanged, String> {
        let store = self.store;
        match checkpoint {
            Checkpoint::Tree(tree) => {
                let before = before
                    .map_or_else(|| tree::read(store.objects(), &tree.hash).map(Arc::new), Ok)?;
                let root = self.real(&tree.root);
                let after = self.scan(&mut store.scanner(), &root, &CancellationToken::new())?;
                self.compare(&root, &before, &after)
            }
            Checkpoint::Paths(paths) => {
                let change = |(path, before): &(String, Version)| {
                    Ok(FileChange {
                        path: path.clone(),
                        before: before.clone(),
                        after: store.version_of(&self.real(path))?,
                    })
                };
                let mut changes = paths.iter().map(change).collect::<Result<Vec<_>, String>>()?;
                changes.retain(|change| change.before != change.after);
                store.objects().seal().map_err(|error| error.to_string())?;
                Ok(FilesChanged { changes, uncovered: Vec::new() })
            }
        }
    }

    /// What a call changed that was cut short. Only a change from before its last pulse is its own.
    pub fn settle(&self, run: &RunId, checkpoint: &Checkpoint) -> Result<FilesChanged, String> {
        let (_in_use, pulse) = (self.store.enter()?, self.pulse_file(run)?);
        let beat = pulse.metadata().map_err(|_| "it is not known when it stopped")?;
        let last = beat.mtime() * 1_000_000_000 + beat.mtime_nsec() + PULSE_SLACK_NANOSECONDS;
        if let Checkpoint::Paths(paths) = checkpoint {
            for (path, _) in paths.iter().take(1) {
                files::atomic::sweep(&self.real(path));
            }
        }
        let mut changed = self.changes_since(checkpoint, None)?;
        // Of a path that is gone, the nearest folder above it tells when it went.
        let in_time = |path: &Path| {
            path.ancestors()
                .find_map(|path| path.symlink_metadata().ok())
                .is_some_and(|found| Stamp::of(&found, 0).changed <= last)
        };
        let later = changed
            .changes
            .extract_if(.., |change| !in_time(&self.real(&change.path)))
            .collect::<Vec<_>>();
        changed.uncovered.extend(later.iter().map(|change| {
            format!("{} (it may have been changed after the crash)", self.named(&change.path))
        }));
        Ok(changed)
    }
}
