//! The calls that differ between systems, or that need `unsafe`.

use std::os::unix::process::CommandExt;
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
