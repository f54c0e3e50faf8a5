//! Makes sure that no process we started outlives us, even if we are killed.
//!
//! A small shell holds the list of our process groups. When its input closes, which the system
//! does however we end, it kills them.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use nix::sys::signal::killpg;
use nix::unistd::Pid;
use parking_lot::{Mutex, MutexGuard};

use crate::platform;

const WATCHER: &str = r#"while read -r line; do case $line in +*) groups="$groups ${line#+}";; *) groups=$line;; esac; done; for g in $groups; do kill -s KILL -- "-$g"; done"#;

#[derive(Clone, Default)]
pub(crate) struct Reaper(Arc<Mutex<Groups>>);

#[derive(Default)]
struct Groups {
    live: BTreeSet<Pid>,
    /// Started with the first group.
    watcher: Option<Child>,
}

impl Reaper {
    /// Starts a command as the leader of a group that will not outlive this process. Drop `command`
    /// afterwards: it holds the watcher's input open.
    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<(Child, Pid)> {
        let mut groups = self.groups();
        groups.watcher.take_if(|watcher| !matches!(watcher.try_wait(), Ok(None)));
        if groups.watcher.is_none() {
            let mut watcher = Command::new("/bin/sh");
            watcher.args(["-c", WATCHER]).env_clear().current_dir("/");
            platform::detach(
                watcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()),
            );
            groups.watcher = Some(watcher.spawn()?);
        }
        platform::detach(command);
        // It reports itself before it runs, since we could be killed before we can.
        if let Some(input) = groups.watcher.as_ref().and_then(|watcher| watcher.stdin.as_ref()) {
            platform::announce(command, std::os::fd::AsFd::as_fd(input).try_clone_to_owned()?);
        }
        let child = command.spawn().inspect_err(|_| groups.tell_watcher())?;
        let group = Pid::from_raw(child.id().cast_signed());
        groups.live.insert(group);
        groups.tell_watcher();
        Ok((child, group))
    }

    /// Forgets a group as soon as it is empty, since its number can then be given to a stranger.
    pub(crate) fn release(&self, group: Pid) {
        if self.forget_if_empty(group) {
            return;
        }
        let groups = Arc::downgrade(&self.0);
        thread::spawn(move || {
            while groups.upgrade().is_some_and(|groups| !Self(groups).forget_if_empty(group)) {
                thread::sleep(Duration::from_secs(1));
            }
        });
    }

    fn forget_if_empty(&self, group: Pid) -> bool {
        let empty = killpg(group, None).is_err();
        if empty {
            let mut groups = self.groups();
            groups.live.remove(&group);
            groups.tell_watcher();
        }
        empty
    }

    fn groups(&self) -> MutexGuard<'_, Groups> {
        self.0.lock()
    }
}

impl Groups {
    fn tell_watcher(&mut self) {
        let line: String =
            self.live.iter().map(|group| format!("{group} ")).chain(["\n".into()]).collect();
        let input = self.watcher.as_mut().and_then(|watcher| watcher.stdin.as_mut());
        if input.is_some_and(|input| input.write_all(line.as_bytes()).is_err()) {
            // Someone killed it. The next command starts another.
            self.watcher = None;
        }
    }
}

impl Drop for Groups {
    fn drop(&mut self) {
        // Waiting closes its input, so the groups are gone by the time that we are.
        if let Some(watcher) = &mut self.watcher {
            watcher.wait().ok();
        }
    }
}
