//! Finds the strongest sandbox that really works on this system.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use praisonai_state::report::SandboxLevel;

use super::{Places, Profile, Sandboxes};

/// It plays the secret. Devices stand in for files, since every system has them, and the probe then
/// leaves nothing behind.
const SECRET: &str = "/dev/zero";
/// The script exits with this if it can read one file, and neither read nor write the others.
const ALL_AS_EXPECTED: i32 = 42;
const SCRIPT: &str =
    "true </dev/null || exit; true </dev/zero && exit; true >>/dev/urandom && exit; exit 42";

/// The level at which commands are confined here, or `None` if they cannot be. The first call runs
/// a small command at each level, until one is seen to stop a read and a write.
pub fn level() -> Option<SandboxLevel> {
    static LEVEL: OnceLock<Option<SandboxLevel>> = OnceLock::new();
    *LEVEL.get_or_init(|| {
        for &level in Sandboxes::LEVELS {
            match probe(level) {
                Ok(Some(ALL_AS_EXPECTED)) => return Some(level),
                Ok(code) => tracing::debug!(?level, ?code, "the sandbox did not pass its probe"),
                Err(error) => tracing::debug!(?level, %error, "the sandbox cannot be set up"),
            }
        }
        None
    })
}

fn probe(level: SandboxLevel) -> io::Result<Option<i32>> {
    let places = Places {
        root: "/nonexistent".into(),
        top: "/nonexistent".into(),
        stores: vec![PathBuf::from(SECRET)],
        ..Places::default()
    };
    let profile = Arc::new(Profile::new(Arc::new(places)));
    let launch = Sandboxes::default().prepare(level, profile, Path::new("/"))?;
    let (program, arguments) = launch.command_line(Path::new("/bin/sh"));
    let mut command = Command::new(program);
    command.args(arguments).args(["-c", SCRIPT]).env_clear().current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    Ok(launch.spawn(command, None)?.wait()?.code())
}
