//! Finds the processes that a command has left running, as with `&`, `nohup` or `setsid`.
//!
//! Each command leads a session of its own, and its processes stay in it unless they detach
//! themselves. Those that do still have the command's mark in their environment. Where there is no
//! `/proc`, only the command's process group can be asked about.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getsid};
use parking_lot::Mutex;

use crate::platform::{self, ProcessGroup};

/// Its value names the command that a process comes from.
pub(super) const MARK_VARIABLE: &str = "PRAISONAI_COMMAND";
/// In this time the numbers of processes cannot go all the way round.
const QUICK_COMMAND: Duration = Duration::from_secs(1);
/// How often an empty environment is read, a millisecond apart. It is empty while a program loads.
const ENVIRONMENT_READS: u32 = 5;

/// The commands that a call has run, for finding what they have left running. Clones share them.
#[derive(Clone, Default)]
pub struct Leftovers(Arc<Mutex<Vec<Family>>>);

/// All the processes that come from one command.
struct Family {
    group: ProcessGroup,
    /// The variable as an environment holds it.
    mark: String,
    began: Instant,
    /// Whether the sandbox's keeper kills them all when this process ends.
    has_keeper: bool,
    /// The member that was last found, which is the quickest to ask about.
    known: Option<Pid>,
}

/// A value for [`MARK_VARIABLE`] that no other running command has.
pub(super) fn new_mark() -> String {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    format!("{}-{}", std::process::id(), STARTED.fetch_add(1, Ordering::Relaxed))
}

impl Leftovers {
    /// Notes a command that has just been started as the leader of `group`.
    pub(super) fn add(&self, group: ProcessGroup, mark: &str, has_keeper: bool) {
        let mark = format!("{MARK_VARIABLE}={mark}");
        self.0.lock().push(Family { group, mark, began: Instant::now(), has_keeper, known: None });
    }

    /// Whether no command has run, or all of their processes are known to have ended.
    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Whether a process of the commands lives on. One that has detached itself and has left
    /// `workspace` too is a service such as `gpg-agent`, and does not count.
    pub fn are_running(&self, workspace: &Path) -> bool {
        let mut families = self.0.lock();
        families.retain_mut(|family| family.is_running(workspace));
        !families.is_empty()
    }

    /// Whether a process lives on that has not detached itself.
    pub(super) fn are_attached(&self) -> bool {
        self.are_running(Path::new("/nonexistent"))
    }

    /// Stops asking about the commands so far, since a task has taken them over.
    pub(super) fn forget(&self) {
        self.0.lock().clear();
    }

    /// Whether any of the processes could go on after this one has ended.
    pub fn can_outlive_launch(&self) -> bool {
        self.0.lock().iter().any(|family| !family.has_keeper)
    }

    /// Kills the processes that have not detached themselves.
    pub fn kill_attached(&self) {
        for family in self.0.lock().iter() {
            family.group.kill();
            // A program such as `timeout` makes a group of its own, but stays in the session.
            for process in family.candidates().unwrap_or_default() {
                if getsid(Some(process)) == Ok(family.group.leader()) {
                    // It may have ended by itself meanwhile.
                    kill(process, Signal::SIGKILL).ok();
                }
            }
        }
    }

    /// Kills all the processes that [count](Self::are_running).
    pub fn kill_all(&self, workspace: &Path) {
        for family in self.0.lock().iter() {
            family.group.kill();
            for process in family.candidates().unwrap_or_default() {
                if family.has_member(process, workspace) {
                    // It may have ended by itself meanwhile.
                    kill(process, Signal::SIGKILL).ok();
                }
            }
        }
    }
}

impl Family {
    fn is_running(&mut self, workspace: &Path) -> bool {
        if self.known.is_some_and(|process| self.has_member(process, workspace)) {
            return true;
        }
        // During the first look, a member may start another and end.
        for _look in 0..2 {
            let Some(candidates) = self.candidates() else { return !self.group.is_empty() };
            self.known =
                candidates.into_iter().find(|process| self.has_member(*process, workspace));
            if self.known.is_some() {
                return true;
            }
        }
        false
    }

    /// The processes that may be members, or `None` if processes cannot be listed.
    fn candidates(&self) -> Option<Vec<Pid>> {
        let leader = self.group.leader().as_raw();
        let load = fs::read_to_string("/proc/loadavg").ok()?;
        let newest = load.split_whitespace().last().and_then(|number| number.parse().ok());
        if let Some(newest) = newest
            && newest >= leader
            && self.began.elapsed() < QUICK_COMMAND
        {
            return Some((leader + 1..=newest).map(Pid::from_raw).collect());
        }
        Some(platform::processes()?.collect())
    }

    fn has_member(&self, process: Pid, workspace: &Path) -> bool {
        let Ok(session) = getsid(Some(process)) else { return false };
        let is_in_session = session == self.group.leader();
        match fs::read_link(format!("/proc/{process}/cwd")) {
            Ok(folder) => is_in_session || (folder.starts_with(workspace) && self.marks(process)),
            // A process that has ended has no folder, even if nobody has waited for it.
            Err(error) => is_in_session && error.kind() == ErrorKind::PermissionDenied,
        }
    }

    fn marks(&self, process: Pid) -> bool {
        for _ in 0..ENVIRONMENT_READS {
            let Ok(environment) = fs::read(format!("/proc/{process}/environ")) else { break };
            if !environment.is_empty() {
                let mut variables = environment.split(|byte| *byte == 0);
                return variables.any(|variable| variable == self.mark.as_bytes());
            }
            thread::sleep(Duration::from_millis(1));
        }
        false
    }
}
