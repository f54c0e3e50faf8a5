//! The calls that differ between systems, or that need `unsafe`.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

/// Makes the command lead a session of its own. It then has no terminal to read from, and it can
/// be stopped together with its children.
#[expect(unsafe_code, reason = "std offers setsid only through pre_exec")]
pub(crate) fn detach(command: &mut Command) {
    // SAFETY: setsid is async-signal-safe, and the closure neither allocates nor locks.
    unsafe {
        command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?));
    }
}

/// Makes the command write `+PID` and a newline to a pipe, just before it starts.
#[expect(unsafe_code, reason = "only pre_exec runs in the child before its program")]
pub(crate) fn announce(command: &mut Command, pipe: std::os::fd::OwnedFd) {
    let announce = move || {
        let mut line = io::Cursor::new([0; 16]);
        io::Write::write_fmt(&mut line, format_args!("+{}\n", nix::unistd::getpid()))?;
        Ok(nix::unistd::write(&pipe, &line.get_ref()[..line.position() as usize]).map(drop)?)
    };
    // SAFETY: getpid and write are async-signal-safe, and the line is formatted on the stack.
    unsafe {
        command.pre_exec(announce);
    }
}

/// Whether this system can confine what a command writes.
pub fn has_sandbox() -> bool {
    landlock::confine(&[]).is_ok()
}

/// Runs `start` on a thread that can write only under `writable`. What it starts inherits that.
pub(crate) fn sandboxed<T: Send>(
    writable: &[PathBuf],
    start: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    let enter = landlock::confine(writable)?;
    let started = std::thread::scope(|scope| scope.spawn(|| enter().and_then(|()| start())).join());
    started.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(target_os = "linux")]
mod landlock {
    use std::io;
    use std::path::PathBuf;

    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        path_beneath_rules,
    };

    /// Prepares the rules, and gives the function that binds the calling thread to them.
    pub(super) fn confine(
        writable: &[PathBuf],
    ) -> io::Result<impl FnOnce() -> io::Result<()> + Send + use<>> {
        let writes = AccessFs::from_write(ABI::V3);
        let ruleset = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(ABI::V1))
            .and_then(|ruleset| {
                ruleset.set_compatibility(CompatLevel::BestEffort).handle_access(writes)
            })
            .and_then(Ruleset::create)
            .and_then(|ruleset| ruleset.add_rules(path_beneath_rules(writable, writes)))
            .map_err(io::Error::other)?;
        Ok(move || ruleset.restrict_self().map(drop).map_err(io::Error::other))
    }
}

#[cfg(not(target_os = "linux"))]
mod landlock {
    pub(super) fn confine(
        _: &[std::path::PathBuf],
    ) -> std::io::Result<fn() -> std::io::Result<()>> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

/// Kills every process whose environment holds this `NAME=value`. It finds none without `/proc`.
pub fn kill_marked(mark: &str) {
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let is_marked = || {
            std::fs::read(entry.path().join("environ"))
                .is_ok_and(|all| all.split(|byte| *byte == 0).any(|one| one == mark.as_bytes()))
        };
        let pid =
            entry.file_name().to_str().and_then(|name| name.parse().ok()).filter(|_| is_marked());
        if let Some(pid) = pid {
            // It may have ended by itself meanwhile.
            nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), nix::sys::signal::SIGKILL).ok();
        }
    }
}
