//! The thread that answers one command's held calls, until the last of its processes has ended.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::SystemTime;

use parking_lot::Mutex;
use praisonai_state::event::{Blocked, Restriction};
use rustix::fs::Mode;
use rustix::io::Errno;

use super::caller::Caller;
use super::listener::{HeldCall, Listener, Reply};
use super::namespaces::Namespaces;
use super::request::Request;
use super::resolve::{HANDLE, process_of};
use super::{Shared, entry};
use crate::sandbox::Profile;
use crate::sandbox::changing::Change;

/// How many different refusals are reported for one command.
const MAX_REPORTED: usize = 8;

pub(super) struct Broker {
    pub(super) profile: Arc<Profile>,
    pub(super) shared: Arc<Shared>,
    pub(super) namespaces: Option<Arc<Namespaces>>,
    pub(super) refusals: Refusals,
    /// The root as the command sees it.
    pub(super) root: OwnedFd,
    /// The files that this command has made. Whatever they are called, they are not the user's secrets.
    pub(super) created: HashSet<FileIdentity>,
    /// The secrets that this command has been shown empty. It must not put a copy in their place.
    pub(super) seen_empty: HashSet<FileIdentity>,
    /// The terminals that this command has opened, or was given.
    pub(super) terminals: HashSet<PathBuf>,
    /// The processes of git whose checkout, if they make one, can be made whole.
    pub(super) checked_gits: HashSet<i32>,
}

/// The device, the inode and the time of birth, since an inode's number is used again.
pub(super) type FileIdentity = (u64, u64, Option<SystemTime>);

pub(super) fn identity(file: &File) -> Option<FileIdentity> {
    let metadata = file.metadata().ok()?;
    Some((metadata.dev(), metadata.ino(), metadata.created().ok()))
}

/// What a command has been refused.
#[derive(Clone, Default)]
pub(super) struct Refusals(Arc<Mutex<Vec<Refusal>>>);

#[derive(PartialEq)]
struct Refusal {
    blocked: Blocked,
    /// Whether it is worth telling even if the command succeeds.
    always_matters: bool,
}

impl Refusals {
    pub(super) fn add(&self, restriction: Restriction, target: String, always_matters: bool) {
        let refusal = Refusal { blocked: Blocked { restriction, target }, always_matters };
        let mut refusals = self.0.lock();
        let alike = refusals.iter().filter(|other| other.always_matters == always_matters);
        if alike.count() < MAX_REPORTED && !refusals.contains(&refusal) {
            refusals.push(refusal);
        }
    }

    pub(super) fn list(&self, has_failed: bool) -> Vec<Blocked> {
        let refusals = self.0.lock();
        let worth_telling = refusals.iter().filter(|refusal| refusal.always_matters || has_failed);
        worth_telling.map(|refusal| refusal.blocked.clone()).collect()
    }
}

impl Broker {
    pub(super) fn new(
        profile: Arc<Profile>,
        shared: Arc<Shared>,
        namespaces: Option<Arc<Namespaces>>,
        refusals: Refusals,
    ) -> io::Result<Self> {
        let root = match &namespaces {
            Some(namespaces) => namespaces.root.try_clone()?,
            None => rustix::fs::open("/", HANDLE, Mode::empty())?,
        };
        Ok(Self {
            terminals: profile.terminal.iter().cloned().collect(),
            profile,
            shared,
            namespaces,
            refusals,
            root,
            created: HashSet::new(),
            seen_empty: HashSet::new(),
            checked_gits: HashSet::new(),
        })
    }

    /// Takes a command's listener from `receiver`, and answers its calls until none can come. If this
    /// ends early, the listener closes, and every held call fails from then on.
    pub(super) fn serve(mut self, receiver: &UnixStream) -> io::Result<()> {
        // The broker must not be able to do more to a file than the command's own user could.
        entry::drop_capabilities()?;
        let (keeper, listener) = entry::receive_listener(receiver)?;
        self.shared.keepers.lock().insert(keeper);
        self.answer_calls(&Arc::new(Listener::new(listener)));
        self.shared.keepers.lock().remove(&keeper);
        Ok(())
    }

    fn answer_calls(&mut self, listener: &Arc<Listener>) {
        while let Some(call) = listener.next() {
            let reply = self.handle(listener, &call);
            if !matches!(reply, Ok(Reply::Later(_))) {
                listener.answer(&call, reply);
                continue;
            }
            let own_listener = listener.clone();
            if thread::Builder::new().spawn(move || own_listener.answer(&call, reply)).is_err() {
                listener.answer(&call, Err(Errno::AGAIN));
            }
        }
    }

    fn handle(&mut self, listener: &Listener, call: &HeldCall) -> Result<Reply, Errno> {
        let caller = Caller(call.thread);
        let request = Request::read(call)?;
        if !listener.is_waiting(call) {
            return Err(Errno::SRCH);
        }
        match request {
            Request::Open { path, flags, mode } => return self.open(caller, &path, flags, mode),
            Request::Make { path, entry } => {
                self.permit_checkout(caller, &path)?;
                self.make(caller, &path, &entry)?;
            }
            Request::Remove { path, flags } => self.remove(caller, &path, flags)?,
            Request::Rename { from, to, flags } => self.rename(caller, &from, &to, flags)?,
            Request::Link { from, to } => self.link(caller, &from, &to)?,
            Request::Set { path, attribute } => self.set(caller, &path, &attribute)?,
            Request::Socket { family } => return self.socket(family),
            Request::Bind { address } => return self.bind(caller, &address),
            Request::Connect { socket, address } => return self.connect(caller, socket, address),
            Request::Signal { target } => return self.signal(target),
            Request::Harmless => return Ok(Reply::Proceed),
        }
        Ok(Reply::Done)
    }

    pub(super) fn root(&self) -> Result<OwnedFd, Errno> {
        rustix::io::fcntl_dupfd_cloexec(&self.root, 0)
    }

    pub(super) fn permit(&self, path: &Path, change: Change) -> Result<(), Errno> {
        self.profile
            .check_change(path, change)
            .map_err(|restriction| self.refuse(restriction, path))
    }

    /// Notes a refusal, and gives the error for the call.
    pub(super) fn refuse(&self, restriction: Restriction, path: &Path) -> Errno {
        // Programs try these as a matter of course, and none fails for the lack of them.
        let is_cache = |name: &OsStr| {
            name == "__pycache__" || name.as_encoded_bytes().starts_with(b"hsperfdata_")
        };
        let is_own_setting = restriction == Restriction::Outside && process_of(path).is_some();
        if is_own_setting || path.iter().any(is_cache) {
            return Errno::ACCESS;
        }
        // These they try too, and mostly do well without.
        let is_routine = path.starts_with("/proc")
            || path.ends_with("index.lock")
            || path.ends_with(".netrc")
            || is_history(path)
            || matches!(restriction, Restriction::Outside | Restriction::Device);
        let mut shown = self.profile.shown(path);
        // `ps` tries every process, which is one refusal and not hundreds.
        if let Some(process) = process_of(path) {
            shown = shown.replace(&process.to_string(), "*");
        }
        self.refusals.add(restriction, shown, !is_routine);
        Errno::ACCESS
    }
}

/// Whether a program keeps what was typed into it there, as Python, less and vim do at their exit.
fn is_history(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') && ["history", "lesshs", "viminf"].iter().any(|word| name.contains(word))
}
