//! Makes sure that no process we started outlives us, even if we are killed.
//!
//! A small shell, the watcher, holds the list of our process groups. When its input closes, which
//! the system does however we end, it kills them.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use crate::platform::{self, ProcessGroup};
use crate::sandbox::{Confined, Launch};

/// The line `+ID` adds a group to the list, and any other line replaces the list.
const WATCHER_SCRIPT: &str = r#"while read -r line; do case $line in +*) groups="$groups ${line#+}";; *) groups=$line;; esac; done; for g in $groups; do kill -s KILL -- "-$g"; done"#;

/// How often a group that has outlived its leader is checked.
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Starts processes, and keeps the watcher informed of them.
#[derive(Clone, Default)]
pub(super) struct Reaper(Arc<Mutex<Groups>>);

#[derive(Default)]
struct Groups {
    live: BTreeSet<ProcessGroup>,
    /// It is started with the first group.
    watcher: Option<Child>,
}

impl Reaper {
    /// Starts a command as the leader of a group that will not outlive this process. Drop `command`
    /// afterwards: it holds the watcher's input open.
    pub(super) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let start = |watcher| {
            platform::detach(command, watcher);
            command.spawn()
        };
        self.add(start, ProcessGroup::led_by)
    }

    /// The same, in the sandbox.
    pub(super) fn spawn_confined(&self, launch: Launch, command: Command) -> io::Result<Confined> {
        self.add(
            |watcher| launch.spawn(command, watcher),
            |confined| ProcessGroup::of(confined.id()),
        )
    }

    fn add<T>(
        &self,
        start: impl FnOnce(Option<OwnedFd>) -> io::Result<T>,
        group_of: fn(&T) -> ProcessGroup,
    ) -> io::Result<T> {
        let mut groups = self.0.lock();
        groups.ensure_watcher()?;
        // The child reports itself before it runs, since we could be killed before we report it.
        let watcher = groups.watcher_input().map(|input| input.as_fd().try_clone_to_owned());
        let started = start(watcher.transpose()?);
        if let Ok(started) = &started {
            groups.live.insert(group_of(started));
        }
        // A child that failed to start may have reported itself, and this takes it off the list.
        groups.send_list();
        started
    }

    /// Forgets a group as soon as it is empty, since its number can then be given to an unrelated
    /// process.
    pub(super) fn release(&self, group: ProcessGroup) {
        if self.forget_if_empty(group) {
            return;
        }
        let groups = Arc::downgrade(&self.0);
        thread::spawn(move || {
            while let Some(groups) = groups.upgrade() {
                if Self(groups).forget_if_empty(group) {
                    break;
                }
                thread::sleep(RECHECK_INTERVAL);
            }
        });
    }

    /// Returns whether the group was empty.
    fn forget_if_empty(&self, group: ProcessGroup) -> bool {
        if !group.is_empty() {
            return false;
        }
        let mut groups = self.0.lock();
        groups.live.remove(&group);
        groups.send_list();
        true
    }
}

impl Groups {
    /// Starts a watcher unless one is running.
    fn ensure_watcher(&mut self) -> io::Result<()> {
        if let Some(watcher) = &mut self.watcher
            && matches!(watcher.try_wait(), Ok(None))
        {
            return Ok(());
        }
        self.watcher = None;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHER_SCRIPT]).env_clear().current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        platform::detach(&mut command, None);
        self.watcher = Some(command.spawn()?);
        Ok(())
    }

    fn watcher_input(&mut self) -> Option<&mut ChildStdin> {
        self.watcher.as_mut()?.stdin.as_mut()
    }

    /// Replaces the watcher's list with the live groups.
    fn send_list(&mut self) {
        let mut line: String = self.live.iter().map(|group| format!("{group} ")).collect();
        line.push('\n');
        let Some(input) = self.watcher_input() else { return };
        if let Err(error) = input.write_all(line.as_bytes()) {
            tracing::debug!(%error, "the process watcher is gone; the next command starts another");
            self.watcher = None;
        }
    }
}

impl Drop for Groups {
    fn drop(&mut self) {
        // Waiting closes the watcher's input, so the groups are killed before we exit.
        if let Some(watcher) = &mut self.watcher {
            watcher.wait().ok();
        }
    }
}
