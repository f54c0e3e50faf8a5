//! What each stored session needs from checkpoint stores, and from which.
//!
//! A session may have worked in any project, so a pruning must know of them all. What was learnt from
//! a log is saved with the log's time, and the next pruning reads only the logs that have changed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use praisonai_checkpoints::SessionObjects;
use praisonai_log::{LogError, Store};
use praisonai_state::event::{FileChange, Version};
use praisonai_state::{EventKind, SessionId, State, Timestamp};
use praisonai_workspace::{path_id, write_private};
use serde::{Deserialize, Serialize};

use crate::effects::{Clock, SystemClock};

/// A log that is younger than this could change again and keep its time, as file systems round it.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// The needs of all the sessions in a store.
pub(super) struct Needs<'a> {
    store: &'a Store,
    /// Where they are saved for the next pruning.
    file: Option<PathBuf>,
    sessions: BTreeMap<SessionId, SessionNeeds>,
    has_changed: bool,
}

/// What one session needs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SessionNeeds {
    /// When its log was last written to, as of reading it.
    modified: Option<Timestamp>,
    /// Whether any later change to the log must show in that time.
    is_settled: bool,
    /// When a turn last began or ended.
    active_at: Timestamp,
    /// The ids of the projects and working trees that it has, or may have, worked in.
    pub(super) projects: BTreeSet<String>,
    objects: SessionObjects,
}

/// Another release, or another reducer, may need other things of the same log.
fn version() -> String {
    format!("{}-{}", env!("CARGO_PKG_VERSION"), State::VERSION)
}

impl<'a> Needs<'a> {
    /// Starts from what was saved in `file`. No log is read before [`refresh`](Self::refresh).
    pub(super) fn load(store: &'a Store, file: Option<PathBuf>) -> Self {
        let mut sessions = BTreeMap::new();
        if let Some(file) = &file
            && let Ok(bytes) = fs::read(file)
        {
            match parse(&bytes) {
                Some(saved) => sessions = saved,
                None => {
                    tracing::debug!(?file, "the saved needs are not used, so every log is read");
                }
            }
        }
        Self { store, file, sessions, has_changed: false }
    }

    /// Catches up with the logs. It fails if one may be sound and still cannot be read, as one from a
    /// later release, since that may need anything.
    pub(super) fn refresh(&mut self) -> Result<(), LogError> {
        let ids = BTreeSet::from_iter(self.store.ids()?);
        let count = self.sessions.len();
        self.sessions.retain(|id, _| ids.contains(id));
        self.has_changed |= self.sessions.len() != count;

        let mut outcome = Ok(());
        for id in ids {
            let modified = self.store.modified(&id);
            let known = self.sessions.get(&id);
            if known.is_some_and(|known| known.is_settled && known.modified == modified) {
                continue;
            }
            let read = match SessionNeeds::read(self.store, &id) {
                Err(LogError::Damaged { .. }) => SessionNeeds::of_damaged(self.store, &id, known),
                read => read,
            };
            match read {
                Ok(needs) => {
                    self.sessions.insert(id, needs);
                    self.has_changed = true;
                }
                // Another process has deleted it meanwhile.
                Err(_) if !self.store.contains(&id) => {}
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }

    /// What the sessions that have worked in any of these projects need, the most recent first.
    pub(super) fn of_projects(&self, ids: &[String]) -> Vec<SessionObjects> {
        let mut sessions: Vec<_> = self.sessions.values().collect();
        sessions.retain(|session| ids.iter().any(|id| session.projects.contains(id)));
        sessions.sort_by_cached_key(|session| Reverse(session.active_at.0));
        sessions.into_iter().map(|session| session.objects.clone()).collect()
    }

    pub(super) fn has_session_in(&self, project_id: &str) -> bool {
        self.sessions.values().any(|session| session.projects.contains(project_id))
    }

    /// Saves what is known for the next pruning, which is only slower if this fails.
    pub(super) fn save(&self) {
        let Some(file) = &self.file else { return };
        if !self.has_changed {
            return;
        }
        let saved = if self.sessions.is_empty() {
            fs::remove_file(file)
        } else {
            let json = serde_json::to_vec(&(version(), &self.sessions)).unwrap_or_default();
            write_private(file, &[blake3::hash(&json).to_hex().as_bytes(), &json].concat())
        };
        if let Err(error) = saved {
            tracing::debug!(?file, %error, "the needs of sessions were not saved");
        }
    }
}

/// The JSON follows its hash, since one changed digit in it would have a needed content deleted.
fn parse(bytes: &[u8]) -> Option<BTreeMap<SessionId, SessionNeeds>> {
    let (hash, json) = bytes.split_at_checked(2 * blake3::OUT_LEN)?;
    if blake3::hash(json).to_hex().as_bytes() != hash {
        return None;
    }
    let (saved_by, sessions): (String, _) = serde_json::from_slice(json).ok()?;
    if saved_by == version() { Some(sessions) } else { None }
}

impl SessionNeeds {
    fn empty(store: &Store, id: &SessionId) -> Self {
        let modified = store.modified(id);
        Self {
            modified,
            is_settled: modified.is_some_and(|time| SystemClock.now().since(time) > SETTLING_TIME),
            ..Self::default()
        }
    }

    pub(super) fn read(store: &Store, id: &SessionId) -> Result<Self, LogError> {
        let mut needs = Self::empty(store, id);
        let mut state = State::default();
        for event in store.read(id)?.events(0) {
            let event = event?;
            state.apply(&event);
            needs.add_projects(&event.kind);
        }
        let (trees, contents) = state.timeline.needs();
        let objects = SessionObjects { trees, contents };
        Ok(Self { active_at: state.ui.active_at, objects, ..needs })
    }

    /// All that a repair of the log could come to need, and all that it was `known` to need before.
    fn of_damaged(store: &Store, id: &SessionId, known: Option<&Self>) -> Result<Self, LogError> {
        let Self { modified, is_settled, .. } = Self::empty(store, id);
        let mut needs = Self { modified, is_settled, ..known.cloned().unwrap_or_default() };
        for event in store.salvage(id)?.events {
            needs.active_at = needs.active_at.max(event.timestamp);
            needs.add_projects(&event.kind);
            needs.add_objects(&event.kind);
        }
        for hashes in [&mut needs.objects.trees, &mut needs.objects.contents] {
            hashes.sort_unstable();
            hashes.dedup();
        }
        Ok(needs)
    }

    fn add_projects(&mut self, event: &EventKind) {
        let projects = &mut self.projects;
        match event {
            EventKind::SessionStarted(start) => {
                let by_path = || path_id(Path::new(&start.project));
                projects.insert(start.project_id.clone().unwrap_or_else(by_path));
                projects.extend(start.location.iter().map(|location| location.checkout.clone()));
            }
            EventKind::WorkspaceChanged { project_id: Some(id), location, .. } => {
                projects.insert(id.clone());
                projects.extend(location.iter().map(|location| location.checkout.clone()));
            }
            // Format 1 does not say which of the folders above a later workspace was its project.
            EventKind::WorkspaceChanged { workspace, .. } => {
                projects.extend(Path::new(workspace).ancestors().map(path_id));
            }
            // A repaired session may have lost the event that says where it went.
            EventKind::FilesChanged(call) => {
                projects.insert(call.owner.workspace.checkout.clone());
            }
            _ => {}
        }
    }

    /// Adds what an event names, whether or not a later one ends the need for it.
    fn add_objects(&mut self, event: &EventKind) {
        match event {
            EventKind::BaselineTaken(baseline) => {
                self.objects.trees.push(baseline.tree.hash.clone());
            }
            EventKind::FilesChanged(call) => self.add_contents(&call.changed.changes),
            EventKind::TurnsUndone(undo) => self.add_contents(&undo.writes.changes),
            EventKind::UndoCompleted(writes) | EventKind::TurnsRedone(writes) => {
                self.add_contents(&writes.changes);
            }
            _ => {}
        }
    }

    fn add_contents(&mut self, changes: &[FileChange]) {
        for version in changes.iter().flat_map(|change| [&change.before, &change.after]) {
            if let Version::File { hash, .. } = version {
                self.objects.contents.push(hash.to_string());
            }
        }
    }
}
