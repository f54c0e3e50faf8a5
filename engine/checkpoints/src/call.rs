//! Finds out what one tool call changed, by looking just before it and just after.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use crossbeam_channel::{RecvTimeoutError, Sender};
use praisonai_state::event::{
    Checkpoint, FileChange, FileVersion, FilesChanged, Outcome, ToolResult, Version,
};
use praisonai_state::{BytePath, RunId, Timestamp};
use praisonai_workspace::files::atomic;
use praisonai_workspace::{Access, ResolvedPath};
use tokio_util::sync::CancellationToken;

use crate::attribution::OtherSessions;
use crate::command_text::CommandText;
use crate::compare::Purpose;
use crate::error::CheckpointError;
use crate::ledger::{LedgerEntry, Note};
use crate::named::Named;
use crate::scan::{self, Scan};
use crate::scanner::Occasion;
use crate::store::{StoreGuard, open_marker};
use crate::tracker::Tracker;
use crate::{hard_links, log_path, version};

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(100);
/// A change up to this long after the last heartbeat still counts as the call's.
const HEARTBEAT_SLACK_NANOSECONDS: i64 = 200_000_000;

/// A tool call that is under way. The store is not pruned until this is dropped.
pub struct TrackedCall {
    /// How things stood before the call. It must be in the log before the call acts.
    pub checkpoint: Checkpoint,
    /// The scan that the checkpoint was made from, with its stamps. A file tool has none.
    scan: Option<Arc<Scan>>,
    /// The scan that its changes are found by, if one has been made already.
    last_scan: Option<Arc<Scan>>,
    /// When the checkpoint was begun, in nanoseconds since the epoch.
    began_at: i64,
    /// The text of a command that runs in the foreground. Any other call has none.
    text: String,
    heartbeat: Heartbeat,
    ledger_entry: LedgerEntry,
    _guard: StoreGuard,
}

impl TrackedCall {
    /// Has a command's changes end exactly where those of the `next` begin.
    pub fn end_at(&mut self, next: &mut Self) {
        // The command went on during the next scan, which may have missed files that it made then.
        if let Some(scan) = &mut next.scan {
            Arc::make_mut(scan).taken_at = Some(next.began_at - scan::FINE_TICK);
        }
        // The next scan has stored files that were past the budget, which would look like changes.
        if self.scan.as_ref().is_some_and(|scan| scan.root.totals.waiting == 0) {
            self.last_scan = next.scan.clone();
        }
    }

    /// Removes what would be needed after a crash. Call it once the changes are in the log.
    pub fn close(self) {
        // A file that stays is small, and does no harm.
        if let Err(error) = fs::remove_file(&self.heartbeat.path) {
            tracing::debug!(path = ?self.heartbeat.path, %error, "a heartbeat file stays");
        }
    }
}

/// A file that is touched for as long as a call runs. After a crash, its time tells the call's
/// changes from those that the user made later, and its content is what the call had [`Named`].
struct Heartbeat {
    path: PathBuf,
    /// Dropping this stops the thread that touches the file.
    _stop: Sender<()>,
}

impl Heartbeat {
    fn start(path: PathBuf, named: Option<&Named>) -> io::Result<Self> {
        let mut file = open_marker(&path)?;
        // A run's earlier call may have used the same file.
        if file.metadata()?.len() > 0 {
            file.set_len(0)?;
        }
        if let Some(named) = named.filter(|named| named.can_lose()) {
            file.write_all(&serde_json::to_vec(named)?)?;
        }
        let (stop, stopped) = crossbeam_channel::bounded(0);
        thread::spawn(move || {
            while file.set_modified(SystemTime::now()).is_ok() {
                if stopped.recv_timeout(HEARTBEAT_INTERVAL) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
            }
        });
        Ok(Self { path, _stop: stop })
    }
}

impl Tracker<'_> {
    /// Stores how things stand before a call: the files that it names if it writes no others, and otherwise the
    /// whole workspace.
    pub fn begin_call(
        &self,
        run: &RunId,
        access: &Access,
        cancel: &CancellationToken,
    ) -> Result<TrackedCall, CheckpointError> {
        let guard = self.store.open()?;
        let root = self.work_dir.root();
        let began_at = scan::now();
        let mut scan = None;
        let ledger_entry;
        let checkpoint = if let Some(files) = access.written_files() {
            let mut versions = self.checkpoint_files(&files)?;
            ledger_entry =
                self.ledger.begin_write(root, versions.clone()).map_err(CheckpointError::Write)?;
            for (path, _) in &mut versions {
                *path = log_path::from_real(self.work_dir, path);
            }
            Checkpoint::Paths(versions)
        } else {
            ledger_entry = self
                .ledger
                .begin_command(root, self.in_background)
                .map_err(CheckpointError::Write)?;
            let text = match access {
                Access::Command { command, cwd, .. } => {
                    Some(CommandText::read(self.work_dir, command, &cwd.real))
                }
                _ => None,
            };
            if text.as_ref().is_some_and(|text| text.runs_script) {
                self.scanner.lock().watching.expect_script();
            }
            let scan = Arc::make_mut(scan.insert(self.scan(root, cancel)?));
            if let Some(text) = text {
                scan.named = Named::look(text, root, scan);
            }
            let tree = self.write_tree(scan)?;
            let started = Note::Started { run: run.clone(), tree: tree.hash.clone() };
            ledger_entry.mark(&started).map_err(CheckpointError::Write)?;
            Checkpoint::Tree(tree)
        };
        let named = scan.as_ref().map(|scan| &scan.named);
        let heartbeat =
            Heartbeat::start(self.heartbeat_path(run), named).map_err(CheckpointError::Write)?;
        let text = match access {
            Access::Command { command, .. } if !self.in_background => command.clone(),
            _ => String::new(),
        };
        Ok(TrackedCall {
            text,
            checkpoint,
            scan,
            last_scan: None,
            began_at,
            heartbeat,
            ledger_entry,
            _guard: guard,
        })
    }

    /// Notes, by their real paths, the files, their other hard links in the workspace, and the folders
    /// above them that a write would create.
    fn checkpoint_files(
        &self,
        files: &[&ResolvedPath],
    ) -> Result<Vec<(BytePath, Version)>, CheckpointError> {
        let mut versions = Vec::new();
        let mut noted = HashSet::new();
        for ResolvedPath { real: file, .. } in files {
            let mut paths = vec![file.clone()];
            paths.extend(hard_links::other_names(self.work_dir.root(), file));
            paths.extend(
                file.ancestors().skip(1).take_while(|folder| !folder.exists()).map(PathBuf::from),
            );
            for path in paths.into_iter().filter(|path| noted.insert(path.clone())) {
                let version = version::capture(&self.store.objects, &path)?;
                versions.push((path.as_path().into(), version));
            }
        }
        self.store.flush()?;
        Ok(versions)
    }

    fn heartbeat_path(&self, run: &RunId) -> PathBuf {
        self.store.folder.join(format!("pulse-{run}"))
    }

    /// Returns what a call changed, now that it has ended with `result`.
    pub fn finish_call(
        &self,
        call: &TrackedCall,
        result: &ToolResult,
    ) -> Result<FilesChanged, CheckpointError> {
        let changed = match &call.checkpoint {
            Checkpoint::Paths(paths) => self.finish_file_tool(paths, result)?,
            Checkpoint::Tree(_) => self.finish_command(call)?,
        };
        call.ledger_entry.end(log_path::all_to_real(self.work_dir, &changed.changes));
        Ok(changed)
    }

    fn finish_file_tool(
        &self,
        paths: &[(BytePath, Version)],
        result: &ToolResult,
    ) -> Result<FilesChanged, CheckpointError> {
        // A file tool that failed has changed nothing, whatever the user has done meanwhile.
        if result.outcome != Outcome::Ok {
            return Ok(FilesChanged::default());
        }
        let mut changed = self.changes_to_paths(paths)?;

        // The user may have edited the file since the tool wrote it, and that edit is not the
        // call's.
        if let Some(seen) = &result.seen
            && let Some(written) = seen.hash.as_deref()
            && self.store.objects.contains(written)
        {
            for change in &mut changed.changes {
                if let Version::File { hash, .. } = &mut change.after {
                    *hash = written.into();
                }
            }
        }
        for FileVersion { path, hash: written, .. } in result.patched.iter().map(|file| &file.seen)
        {
            let is_that =
                |change: &&mut FileChange| log_path::to_shown(self.work_dir, &change.path) == *path;
            if let Some(FileChange { after: Version::File { hash, .. }, .. }) =
                changed.changes.iter_mut().find(is_that)
                && let Some(written) =
                    written.as_deref().filter(|written| self.store.objects.contains(written))
            {
                *hash = written.into();
            }
        }
        Ok(changed)
    }

    /// What changed while a command ran, less what other sessions wrote meanwhile.
    fn finish_command(&self, call: &TrackedCall) -> Result<FilesChanged, CheckpointError> {
        let marked = call.ledger_entry.mark(&Note::Stopped);
        if let Some(scan) = &call.scan {
            if scan.named.may_hide_a_write() {
                self.scanner.lock().distrust_watcher();
            } else if scan.named.runs_script {
                self.scanner.lock().unchecked_since.get_or_insert(call.began_at);
            }
        }
        let mut changed =
            self.changes_since(&call.checkpoint, call.scan.as_deref(), call.last_scan.as_deref())?;
        changed.uncertain |= marked.is_err();

        let mut others = OtherSessions::new(self.work_dir, &call.ledger_entry.inbox());
        let missing = others.missing_from(&changed.changes);
        if !missing.is_empty() {
            for (path, before) in missing {
                let real = log_path::to_real(self.work_dir, &path);
                match version::capture_unless_linked(
                    &self.store.objects,
                    self.work_dir.root(),
                    &real,
                ) {
                    Ok(after) => changed.changes.push(FileChange::new(path, before, after)),
                    Err(reason) => {
                        tracing::debug!(?path, %reason, "another session's file is not read");
                    }
                }
            }
            self.store.flush()?;
            // What was read just now may come from a call that has only just begun.
            others = OtherSessions::new(self.work_dir, &call.ledger_entry.inbox());
        }
        others.subtract_from(&mut changed, &call.text, &self.store.objects);
        Ok(changed)
    }

    /// Returns what scripts have changed since the last look at every file, and no event has told of.
    /// Only a write through a hard link from outside is so quiet. The look costs as much as the
    /// workspace is large, so it is made once a turn, and only after a script.
    pub fn unreported_changes(
        &self,
        cancel: &CancellationToken,
    ) -> Result<FilesChanged, CheckpointError> {
        let Some(since) = self.scanner.lock().unchecked_since else {
            return Ok(FilesChanged::default());
        };
        let _guard = self.store.open()?;
        let root = self.work_dir.root();
        let reported = self.scanner.lock().reported_scan(self.store, self.work_dir, cancel)?;
        let whole = self.scan_for(Occasion::After, root, cancel)?;
        let mut changes = self.compare(Purpose::Show, root, &reported, &whole)?.changes;
        changes.retain(|change| {
            let is_edit =
                [&change.before, &change.after].iter().all(|it| version::hash_of(it).is_some());
            let real = log_path::to_real(self.work_dir, &change.path);
            is_edit && last_changed_at(&real).is_some_and(|time| time >= since - scan::FINE_TICK)
        });
        hard_links::mark_in_place(self.work_dir, &mut changes, |_, _| true);
        // The user may have written through such a link too.
        Ok(FilesChanged { uncertain: !changes.is_empty(), changes, ..FilesChanged::default() })
    }

    /// When a call that a crash cut short was last known to be running, if its heartbeat has survived.
    pub fn last_heartbeat(&self, run: &RunId) -> Option<Timestamp> {
        let touched = self.heartbeat_path(run).metadata().and_then(|file| file.modified()).ok()?;
        Some(Timestamp(0).after(touched.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()))
    }

    /// Returns what a call changed before a crash cut it short. A change from after its last
    /// heartbeat may be the user's, and is named as uncovered. A power cut can lose the heartbeat,
    /// and then every change is uncertain.
    pub fn recover_call(
        &self,
        run: &RunId,
        checkpoint: &Checkpoint,
    ) -> Result<FilesChanged, CheckpointError> {
        let _guard = self.store.open()?;
        let heartbeat = self.heartbeat_path(run).metadata().ok();
        let stopped_at = heartbeat
            .as_ref()
            .map_or(i64::MAX, scan::modified_at)
            .saturating_add(HEARTBEAT_SLACK_NANOSECONDS);
        if let Checkpoint::Paths(paths) = checkpoint {
            for (file, _) in paths {
                log_path::to_real(self.work_dir, file).parent().map(atomic::remove_leftovers);
            }
        }

        let mut scan = None;
        if let Checkpoint::Tree(tree) = checkpoint {
            // The heartbeat file was created just before the call began to act.
            let taken_at =
                heartbeat.as_ref().and_then(scan::born_at).filter(|born_at| *born_at <= stopped_at);
            let named = fs::read(self.heartbeat_path(run)).unwrap_or_default();
            let named = serde_json::from_slice(&named).unwrap_or_default();
            scan = Some(Scan { taken_at, named, ..self.read_tree(tree)? });
        }
        let mut changed = self.changes_since(checkpoint, scan.as_ref(), None)?;
        changed.uncertain |= heartbeat.is_none();
        for change in std::mem::take(&mut changed.changes) {
            let real = log_path::to_real(self.work_dir, &change.path);
            if last_changed_at(&real).is_some_and(|time| time <= stopped_at) {
                changed.changes.push(change);
            } else {
                let shown = log_path::to_shown(self.work_dir, &change.path);
                changed
                    .uncovered
                    .push(format!("{shown} (it may have been changed after the crash)"));
            }
        }
        if let Checkpoint::Tree(tree) = checkpoint {
            let inbox = self.ledger.take_abandoned(run, &tree.hash);
            OtherSessions::new(self.work_dir, &inbox).subtract_from(
                &mut changed,
                "",
                &self.store.objects,
            );
        }
        Ok(changed)
    }

    /// `scan` is the one that the checkpoint was made from, if it is still in memory. Without a
    /// `last_scan` to compare it with, one is made now.
    fn changes_since(
        &self,
        checkpoint: &Checkpoint,
        scan: Option<&Scan>,
        last_scan: Option<&Scan>,
    ) -> Result<FilesChanged, CheckpointError> {
        match checkpoint {
            Checkpoint::Paths(paths) => self.changes_to_paths(paths),
            Checkpoint::Tree(tree) => {
                let before = match scan {
                    Some(scan) => scan,
                    None => &self.read_tree(tree)?,
                };
                let root = log_path::to_real(self.work_dir, &tree.root);
                let mut changed = match last_scan {
                    Some(after) => self.compare(Purpose::Undo, &root, before, after)?,
                    // What a call did must be recorded even if the call was cancelled.
                    None => self.changes_since_scan(&root, before, &CancellationToken::new())?,
                };
                // These are being written by another call, and will be renamed or removed.
                changed.changes.retain(|change| !atomic::is_temporary(&change.path));
                hard_links::mark_in_place(self.work_dir, &mut changed.changes, |real, file| {
                    let entry =
                        real.strip_prefix(&root).ok().and_then(|path| before.root.find(path));
                    entry.is_some_and(|entry| entry.stamp.linked && entry.stamp.is_of(file))
                });
                hard_links::mark_unlinked(self.work_dir, &root, before, &mut changed.changes);
                Ok(changed)
            }
        }
    }

    fn changes_to_paths(
        &self,
        paths: &[(BytePath, Version)],
    ) -> Result<FilesChanged, CheckpointError> {
        let mut changes = Vec::new();
        for (path, before) in paths {
            let real = log_path::to_real(self.work_dir, path);
            let after = version::capture(&self.store.objects, &real)?;
            if after != *before {
                changes.push(FileChange::new(path.clone(), before.clone(), after));
            }
        }
        self.store.flush()?;
        // A file tool never replaces a file that has several names.
        hard_links::mark_in_place(self.work_dir, &mut changes, |_, _| true);
        Ok(FilesChanged { changes, ..FilesChanged::default() })
    }
}

/// When a path last changed. For one that is gone, the nearest folder above it tells when it went.
fn last_changed_at(path: &Path) -> Option<i64> {
    let metadata = path.ancestors().find_map(|path| path.symlink_metadata().ok())?;
    Some(scan::changed_at(&metadata))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, paths};

    #[test]
    fn a_file_tool_owns_its_file_and_the_folders_that_it_creates() {
        let fixture = Fixture::new(&[]);
        let tracker = fixture.tracker();
        let access = Access::Write(tracker.work_dir.locate("new/a").unwrap());
        let call = tracker.begin_call(&RunId::new("run"), &access, &Default::default()).unwrap();
        fixture.write("new/a", "");
        fixture.write("unrelated", "");

        let succeeded = ToolResult::ok("", "");
        let changed = tracker.finish_call(&call, &succeeded).unwrap();
        assert_eq!(paths(&changed.changes), ["new/a", "new"]);
        let interrupted = ToolResult { outcome: Outcome::Interrupted, ..succeeded };
        assert_eq!(tracker.finish_call(&call, &interrupted).unwrap(), FilesChanged::default());
    }

    #[test]
    fn after_a_crash_only_changes_before_the_last_heartbeat_are_the_calls() {
        let fixture = Fixture::new(&[("a", "1")]);
        let tracker = fixture.tracker();
        let run = RunId::new("run");
        let checkpoint = Checkpoint::Tree(tracker.baseline(&Default::default()).unwrap());
        fixture.write("a", "edited");
        let recovered = tracker.recover_call(&run, &checkpoint).unwrap();
        assert!(recovered.uncertain);
        assert_eq!(paths(&recovered.changes), ["a"]);

        let heartbeat = open_marker(&tracker.heartbeat_path(&run)).unwrap();
        assert_eq!(paths(&tracker.recover_call(&run, &checkpoint).unwrap().changes), ["a"]);

        heartbeat.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let changed = tracker.recover_call(&run, &checkpoint).unwrap();
        assert!(changed.changes.is_empty());
        assert_eq!(changed.uncovered, ["a (it may have been changed after the crash)"]);
    }
}
