//! Tells the commands of other sessions what this one writes.
//!
//! A command's changes are found by comparing the workspace before and after it, which also shows
//! what another session wrote meanwhile. So every call and every restore has a file under `calls/`
//! in the store, and holds its lock while it is under way. The first line says what it may write.
//! The rest is an inbox: others add a line when they begin, and another when they end, with their
//! changes. The file goes with its call, so a session that works alone leaves nothing.
//!
//! Nobody waits for anybody. Each call creates its file before it lists the others, so of two that
//! overlap, at least one sees the other and tells both. Each unlocks its file before it lists them
//! again, so all that saw it under way hear of its end.
//!
//! Paths here are real ones, so worktrees that share a store do not mix.
//!
//! A launch whose own store is temporary is a guest in the project's. It leaves no folder there.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use praisonai_state::event::{FileChange, Version};
use praisonai_state::{BytePath, RunId};
use praisonai_workspace::create_private_dir;
use serde::{Deserialize, Serialize};

use crate::scan;
use crate::store::open_marker;

const FOLDER_NAME: &str = "calls";
/// Nothing is added to an inbox of this size, and its command's changes count as uncertain.
const MAX_INBOX_BYTES: u64 = 16 << 20;
/// The file of a call that a crash cut short is kept this long for its session to be resumed.
const KEPT_AFTER_CRASH: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// A guest may remove the empty folder just after another call has made sure of it.
const CREATE_ATTEMPTS: u32 = 20;
/// How many folders a guest may make, and removes: the ledger's and the store's.
const GUEST_FOLDERS: usize = 2;

/// Makes names unique within this process.
static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);

/// One session's access to the calls that are under way in a store.
pub(crate) struct Ledger {
    folder: PathBuf,
    /// The names of this session's files start with it. The runtime tells those calls apart.
    prefix: String,
    /// The folder in the project's store, if that is not this session's own store.
    host: Option<PathBuf>,
}

/// A call or a restore.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    /// The name of its file.
    pub(crate) id: String,
    /// Its workspace.
    pub(crate) root: BytePath,
    /// The paths that it may write, with what they are now. A command may write any, and has none.
    pub(crate) claims: Option<Vec<(BytePath, Version)>>,
    /// Whether it is a background process, such as a server.
    #[serde(default)]
    pub(crate) in_background: bool,
}

/// A line in a call's file, after the first.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Note {
    /// Another session's call is under way.
    Began(Call),
    /// Another session's call has made these changes.
    Ended { id: String, is_command: bool, changes: Vec<FileChange> },
    /// The file's own command has its checkpoint, and is about to run.
    Started { run: RunId, tree: String },
    /// The file's own command has run, and its changes are about to be looked for.
    Stopped,
}

/// What a command was told.
#[derive(Default)]
pub(crate) struct Inbox {
    pub(crate) notes: Vec<Note>,
    /// Whether no note was lost.
    pub(crate) is_complete: bool,
}

/// The file of one of this session's calls. It is deleted when this is dropped.
pub(crate) struct LedgerEntry {
    call: Call,
    file: File,
    folder: PathBuf,
    prefix: String,
    is_guest: bool,
}

impl Ledger {
    pub(crate) fn new(store_folder: &Path) -> Self {
        let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        let prefix = format!("{:x}-{}-{number}-", scan::now(), std::process::id());
        Self { folder: store_folder.join(FOLDER_NAME), prefix, host: None }
    }

    /// Announces the calls in another store from now on.
    pub(crate) fn visit(&mut self, store_folder: &Path) {
        self.host = Some(store_folder.join(FOLDER_NAME));
    }

    /// Gives a call's new file with its folder. A guest that cannot write in its host stays at home.
    fn create(&self, id: &str) -> io::Result<(File, &Path)> {
        // Where there has never been a store, there is no session to tell.
        if let Some(host) = &self.host
            && host.ancestors().nth(GUEST_FOLDERS).is_some_and(Path::is_dir)
        {
            match create_in(host, id) {
                Ok(file) => return Ok((file, host)),
                Err(error) => tracing::debug!(%error, "other sessions are not told of a call"),
            }
        }
        Ok((create_in(&self.folder, id)?, &self.folder))
    }

    /// Announces a command. Call it before the workspace is scanned.
    pub(crate) fn begin_command(
        &self,
        root: &Path,
        in_background: bool,
    ) -> io::Result<LedgerEntry> {
        self.begin(root, None, in_background)
    }

    /// Announces a file tool's call or a restore.
    pub(crate) fn begin_write(
        &self,
        root: &Path,
        claims: Vec<(BytePath, Version)>,
    ) -> io::Result<LedgerEntry> {
        self.begin(root, Some(claims), false)
    }

    fn begin(
        &self,
        root: &Path,
        claims: Option<Vec<(BytePath, Version)>>,
        in_background: bool,
    ) -> io::Result<LedgerEntry> {
        let id = format!("{}{}", self.prefix, NEXT_NUMBER.fetch_add(1, Ordering::Relaxed));
        let (file, folder) = self.create(&id)?;
        let entry = LedgerEntry {
            file,
            call: Call { id, root: root.into(), claims, in_background },
            is_guest: folder != self.folder,
            folder: folder.to_owned(),
            prefix: self.prefix.clone(),
        };
        entry.file.lock()?;
        append(&entry.file, &entry.call)?;
        for (other, file) in entry.others_under_way() {
            if entry.call.concerns(&other) {
                tell(&file, &Note::Began(entry.call.clone()));
            }
            if other.concerns(&entry.call) {
                append(&entry.file, &Note::Began(other))?;
            }
        }
        Ok(entry)
    }

    /// What a command was told before a crash cut it short. Its file is deleted.
    pub(crate) fn take_abandoned(&self, wanted_run: &RunId, wanted_tree: &str) -> Inbox {
        let is_wanted = |note: &Note| match note {
            Note::Started { run, tree } => run == wanted_run && tree == wanted_tree,
            _ => false,
        };
        for path in list(&self.folder) {
            let inbox = read_inbox(&path);
            if inbox.notes.iter().any(is_wanted) {
                remove(&path);
                return inbox;
            }
        }
        Inbox::default()
    }
}

impl Call {
    /// Whether `other` is a command that could take this call's writes for its own.
    fn concerns(&self, other: &Self) -> bool {
        if other.claims.is_some() {
            return false;
        }
        if let Some(claims) = &self.claims {
            return claims.iter().any(|(path, _)| path.starts_with(&other.root));
        }
        if !other.root.starts_with(&self.root) {
            return self.root.starts_with(&other.root);
        }
        // A command is not expected to write in another working tree that lies within its own.
        let mut between = other.root.ancestors().take_while(|folder| **folder != *self.root);
        !between.any(|folder| folder.join(".git").exists())
    }
}

impl LedgerEntry {
    /// Adds a note of the call's own, which tells what others did before it from what they did after.
    pub(crate) fn mark(&self, note: &Note) -> io::Result<()> {
        append(&self.file, note)
    }

    pub(crate) fn inbox(&self) -> Inbox {
        read_inbox(&self.folder.join(&self.call.id))
    }

    /// Tells the commands of other sessions what the call changed. Its contents must be flushed.
    pub(crate) fn end(&self, changes: Vec<FileChange>) {
        if let Err(error) = self.file.unlock() {
            tracing::debug!(%error, "a call that has ended still seems to be under way");
        }
        let is_command = self.call.claims.is_none();
        let note = Note::Ended { id: self.call.id.clone(), is_command, changes };
        for (other, file) in self.others_under_way() {
            if self.call.concerns(&other) {
                tell(&file, &note);
            }
        }
    }

    /// The calls of other sessions, each with its file.
    fn others_under_way(&self) -> Vec<(Call, File)> {
        let mut others = Vec::new();
        for path in list(&self.folder) {
            let name = path.file_name().unwrap_or_default();
            if name.to_string_lossy().starts_with(&self.prefix) {
                continue;
            }
            match open_if_under_way(&path) {
                Ok(other) => others.extend(other),
                Err(error) => tracing::debug!(?path, %error, "a call has just begun or ended"),
            }
        }
        others
    }
}

impl Drop for LedgerEntry {
    fn drop(&mut self) {
        remove(&self.folder.join(&self.call.id));
        if self.is_guest {
            for folder in self.folder.ancestors().take(GUEST_FOLDERS) {
                // It fails for a folder that anything is in, which is the aim.
                fs::remove_dir(folder).ok();
            }
        }
    }
}

fn create_in(folder: &Path, name: &str) -> io::Result<File> {
    let create = || create_private_dir(folder).and_then(|()| open_marker(&folder.join(name)));
    for _ in 1..CREATE_ATTEMPTS {
        match create() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            created => return created,
        }
    }
    create()
}

fn list(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Also removes the file of a call that ended in a crash long ago.
fn open_if_under_way(path: &Path) -> io::Result<Option<(Call, File)>> {
    let file = File::options().read(true).append(true).open(path)?;
    let metadata = file.metadata()?;
    // The lock is taken before the first line is written, and must not be in its owner's way.
    let is_locked = metadata.len() > 0 && file.try_lock_shared().is_err();
    if !is_locked {
        if metadata.modified()?.elapsed().is_ok_and(|age| age > KEPT_AFTER_CRASH) {
            remove(path);
        }
        return Ok(None);
    }
    let mut first_line = String::new();
    BufReader::new(&file).read_line(&mut first_line)?;
    Ok(Some((serde_json::from_str(&first_line)?, file)))
}

fn read_inbox(path: &Path) -> Inbox {
    let Ok(text) = fs::read_to_string(path) else { return Inbox::default() };
    let mut inbox = Inbox { notes: Vec::new(), is_complete: (text.len() as u64) < MAX_INBOX_BYTES };
    for line in text.lines().skip(1) {
        match serde_json::from_str(line) {
            Ok(note) => inbox.notes.push(note),
            Err(error) => {
                tracing::debug!(?path, %error, "a note from another session is lost");
                inbox.is_complete = false;
            }
        }
    }
    inbox
}

/// A line is written in one piece, so lines from several processes do not mix.
fn append(mut file: &File, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    file.write_all(&line)
}

fn tell(file: &File, note: &Note) {
    let is_full = file.metadata().is_ok_and(|metadata| metadata.len() >= MAX_INBOX_BYTES);
    if !is_full && let Err(error) = append(file, note) {
        tracing::debug!(%error, "another session is not told of a call");
    }
}

fn remove(path: &Path) {
    if let Err(error) = fs::remove_file(path) {
        tracing::debug!(?path, %error, "the file of a call stays");
    }
}
