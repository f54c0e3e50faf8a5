//! Lets a command signal the processes that the launch's sandboxed commands have started, and no other.

use nix::unistd::Pid;
use praisonai_state::event::Restriction;
use rustix::io::Errno;

use super::broker::Broker;
use super::caller::Caller;
use super::listener::Reply;
use crate::platform;

/// As a target, this is every process that the user has.
const EVERYONE: i32 = -1;

impl Broker {
    /// The target is a plain number, so the caller cannot change it after the check.
    pub(super) fn signal(&self, target: i32) -> Result<Reply, Errno> {
        let is_allowed = match target {
            // A group never reaches beyond its session, and each command has a session of its own.
            0 => true,
            EVERYONE => false,
            process if process > 0 => {
                Caller(process).family()?;
                self.is_inside(process)
            }
            group => self.is_inside(member_of(group.saturating_neg())?),
        };
        if is_allowed {
            return Ok(Reply::Proceed);
        }
        self.refusals.add(Restriction::Signal, target.to_string(), true);
        Err(Errno::PERM)
    }

    /// Whether a process or a thread descends from a sandboxed command.
    pub(super) fn is_inside(&self, mut process: i32) -> bool {
        while let Ok(family) = Caller(process).family() {
            if self.shared.keepers.lock().contains(&family.parent) {
                return true;
            }
            process = family.parent;
        }
        false
    }
}

/// Any process in a group.
fn member_of(group: i32) -> Result<i32, Errno> {
    let processes = platform::processes().ok_or(Errno::SRCH)?.map(Pid::as_raw);
    let mut members = processes
        .filter(|process| Caller(*process).family().is_ok_and(|family| family.group == group));
    members.next().ok_or(Errno::SRCH)
}
