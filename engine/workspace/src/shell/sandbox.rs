//! Where a sandboxed command may write.

use std::path::{Path, PathBuf};

use super::system::SystemShell;

const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// Package caches under the user's home. The folders around them hold programs and settings, and
/// stay read-only.
const CACHES: &[&str] = &[
    ".cache",
    ".cargo/registry",
    ".cargo/git",
    ".cargo/.package-cache",
    ".cargo/.package-cache-mutate",
    ".cargo/.global-cache",
    ".npm",
    ".yarn/berry/cache",
    ".local/share/pnpm/store",
    ".bun/install/cache",
    "go/pkg",
    ".m2/repository",
    ".gradle/caches",
];

/// The paths outside the workspace that ordinary builds write under: devices, the temporary folder
/// and package caches.
pub fn usually_writable(shell: Option<&SystemShell>, user_home: Option<&Path>) -> Vec<PathBuf> {
    let variable = |name| shell?.variable(name).map(PathBuf::from);
    let mut paths: Vec<PathBuf> = DEVICES.iter().map(PathBuf::from).collect();
    match variable("TMPDIR") {
        Some(folder) => paths.push(folder),
        None => paths.extend(["/tmp".into(), "/var/tmp".into()]),
    }
    if let Some(home) = user_home {
        paths.extend(CACHES.iter().map(|cache| home.join(cache)));
    }
    if let Some(folder) = variable("XDG_CACHE_HOME") {
        paths.push(folder);
    }
    paths
}
