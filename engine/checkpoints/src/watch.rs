//! Learns from the kernel which paths have changed, so that a scan need look only at those.
//!
//! Each scanned folder has a watch of its own, which is added before the folder is listed. Events
//! arrive on another thread. To know that all of them have, we write to a file of our own that is
//! watched too, the cookie, and wait for that event to come out of the same queue.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::mem;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::event::{CreateKind, ModifyKind, RenameMode};
use notify::{
    Config, ErrorKind, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode,
    Watcher as _,
};
use parking_lot::{Condvar, Mutex};

/// If the cookie takes longer, the watcher is given up and the workspace scanned.
const COOKIE_TIMEOUT: Duration = Duration::from_secs(2);
/// With more changed paths than this, a scan of everything is as quick and needs less memory.
const MAX_CHANGED_PATHS: usize = 50_000;
const WATCH_LIMIT_FILE: &str = "/proc/sys/fs/inotify/max_user_watches";

/// Watches folders, each without its subfolders.
pub(crate) struct Watcher {
    inner: RecommendedWatcher,
    /// A temporary file that has no name, so that nothing is left of it after a crash.
    cookie: File,
    inbox: Arc<Inbox>,
    /// How many more folders may be watched.
    room: usize,
    limit: usize,
    /// Whether each file system, by its device, reports changes.
    has_events: HashMap<u64, bool>,
}

#[derive(Default)]
struct Inbox {
    changes: Mutex<Changes>,
    arrived: Condvar,
}

/// What has happened since the watcher was last asked.
#[derive(Default)]
pub(crate) struct Changes {
    /// The real paths that events named.
    pub(crate) paths: HashSet<PathBuf>,
    /// The names that were created or moved in.
    appeared: HashSet<PathBuf>,
    /// How many more names were moved from than are known to have been moved to.
    moved_away: isize,
    /// Whether a name came and went again, or a folder was made.
    saw_passing_name: bool,
    /// The numbers of the moves whose first half has been seen.
    begun_moves: HashSet<usize>,
    /// The names that were moved in from a place that is not watched.
    arrivals: HashSet<PathBuf>,
    /// Whether one of those has since been replaced or taken away, so that a scan cannot find it.
    pub(crate) has_lost_arrival: bool,
    is_complete: bool,
    has_overflowed: bool,
}

impl Watcher {
    /// Fails if the user has no inotify instance left, and on any system but Linux. Elsewhere,
    /// nothing promises that an event has arrived once a later one has.
    pub(crate) fn start() -> notify::Result<Self> {
        // Half of the user's watches are left for their editor.
        let limit = fs::read_to_string(WATCH_LIMIT_FILE)?.trim().parse().unwrap_or(0) / 2;
        let cookie = tempfile::tempfile()?;
        let cookie_path = PathBuf::from(format!("/proc/self/fd/{}", cookie.as_raw_fd()));
        let inbox = Arc::<Inbox>::default();
        let receive = {
            let (inbox, cookie_path) = (inbox.clone(), cookie_path.clone());
            move |event| inbox.receive(event, &cookie_path)
        };
        // A write through a memory map has no event but the closing of its file.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let mut inner =
            RecommendedWatcher::new(receive, Config::default().with_event_kinds(kinds))?;
        inner.watch(&cookie_path, RecursiveMode::NonRecursive)?;
        Ok(Self { inner, cookie, inbox, room: limit, limit, has_events: HashMap::new() })
    }

    /// Watches a folder on the file system `device`, and returns whether it could.
    pub(crate) fn watch(&mut self, folder: &Path, device: u64) -> bool {
        if self.room == 0 || !*self.has_events.entry(device).or_insert_with(|| has_events(folder)) {
            return false;
        }
        let Err(error) = self.inner.watch(folder, RecursiveMode::NonRecursive) else {
            self.room -= 1;
            return true;
        };
        tracing::debug!(?folder, %error, "a folder cannot be watched, so it is scanned");
        if matches!(error.kind, ErrorKind::MaxFilesWatch) {
            self.room = 0;
        }
        false
    }

    pub(crate) fn unwatch(&mut self, folder: &Path) {
        if self.inner.unwatch(folder).is_ok() {
            self.room += 1;
        }
    }

    /// Counts the watches afresh, for a scan that is about to watch every folder again.
    pub(crate) fn recount(&mut self) {
        self.room = self.limit;
    }

    /// Waits for the events of all that has happened so far. If some were lost it returns `None`,
    /// and the watcher must be dropped, since its watches may be wrong too.
    pub(crate) fn take_changes(&mut self) -> Option<Changes> {
        self.cookie.write_all_at(b"?", 0).ok()?;
        let mut changes = self.inbox.changes.lock();
        let is_pending = |changes: &mut Changes| !changes.is_complete && !changes.has_overflowed;
        self.inbox.arrived.wait_while_for(&mut changes, is_pending, COOKIE_TIMEOUT);
        let changes = mem::take(&mut *changes);
        if changes.is_complete && !changes.has_overflowed { Some(changes) } else { None }
    }

    /// Acts as if the kernel's queue had overflowed.
    pub(crate) fn force_overflow(&self) {
        let overflow = Event::new(EventKind::Other).set_flag(notify::event::Flag::Rescan);
        self.inbox.receive(Ok(overflow), Path::new(""));
    }

    /// Lowers the limit, as if the user had few watches left.
    #[cfg(test)]
    pub(crate) fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
        self.room = limit;
    }

    /// Keeps events in the kernel's queue while `act` runs.
    #[cfg(test)]
    pub(crate) fn stalled(&self, act: impl FnOnce()) {
        let _held = self.inbox.changes.lock();
        act();
    }
}

impl Inbox {
    fn receive(&self, event: notify::Result<Event>, cookie: &Path) {
        let mut changes = self.changes.lock();
        match event {
            _ if changes.has_overflowed => return,
            Ok(event) if event.paths.iter().any(|path| path == cookie) => {
                changes.is_complete = true;
            }
            Ok(event) if !event.need_rescan() && changes.paths.len() < MAX_CHANGED_PATHS => {
                changes.add(event);
                return;
            }
            event => {
                tracing::debug!(?event, "events were lost, so the workspace will be scanned");
                *changes = Changes { has_overflowed: true, ..Changes::default() };
            }
        }
        self.arrived.notify_all();
    }
}

impl Changes {
    fn add(&mut self, event: Event) {
        use EventKind::{Create, Modify, Remove};
        use ModifyKind::Name;

        let Some(path) = event.paths.first() else { return };
        match event.kind {
            Create(CreateKind::Folder) => self.saw_passing_name = true,
            Create(_) | Modify(Name(RenameMode::To)) => {
                self.saw_passing_name |= !self.appeared.insert(path.clone());
            }
            Remove(_) => self.saw_passing_name |= self.appeared.contains(path),
            Modify(Name(RenameMode::From)) => self.moved_away += 1,
            Modify(Name(RenameMode::Both)) => self.moved_away -= 1,
            _ => {}
        }
        self.follow_arrivals(&event, path);
        self.paths.extend(event.paths);
    }

    fn follow_arrivals(&mut self, event: &Event, path: &Path) {
        let rename = match event.kind {
            EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => return,
            EventKind::Modify(ModifyKind::Name(mode)) => Some(mode),
            EventKind::Remove(_) => None,
            _ => return,
        };
        self.has_lost_arrival |= self.arrivals.contains(path);
        match (rename, event.tracker()) {
            (Some(RenameMode::From), Some(number)) => {
                self.begun_moves.insert(number);
            }
            (Some(RenameMode::To), Some(number)) if !self.begun_moves.remove(&number) => {
                self.arrivals.insert(path.to_owned());
            }
            _ => {}
        }
    }

    /// Whether a hard link could have been made, written through and taken away again. The file's
    /// lasting name gets no event for any of that.
    pub(crate) fn may_hide_a_link(&self) -> bool {
        self.saw_passing_name || self.moved_away != 0
    }
}

/// Whether every change to this folder's file system passes through this kernel. On NFS, FUSE, 9p
/// and their like a watch is accepted, but stays silent on what the other side does.
#[cfg(target_os = "linux")]
fn has_events(folder: &Path) -> bool {
    const LOCAL: [u32; 8] = [
        0x0000_ef53, // ext2, ext3 and ext4
        0x5846_5342, // XFS
        0x9123_683e, // Btrfs
        0x0102_1994, // tmpfs
        0xf2f5_2010, // F2FS
        0x794c_7630, // overlayfs
        0x2fc1_2fc1, // ZFS
        0xca45_1a4e, // bcachefs
    ];
    let kind = nix::sys::statfs::statfs(folder).map(|stats| stats.filesystem_type().0 as u32);
    let is_local = kind.is_ok_and(|kind| LOCAL.contains(&kind));
    if !is_local {
        tracing::debug!(
            ?folder,
            ?kind,
            "this file system may not report changes, so it is scanned"
        );
    }
    is_local
}

#[cfg(not(target_os = "linux"))]
fn has_events(_folder: &Path) -> bool {
    false
}
