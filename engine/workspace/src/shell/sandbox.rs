//! Where a sandboxed command may write.

use std::path::PathBuf;

use crate::WorkDir;

const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// Under the user's home. The folders around them hold programs and settings, and stay shut.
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

impl WorkDir {
    pub fn writable(&self) -> Vec<PathBuf> {
        let variable = |name| self.system.as_ref()?.variable(name).map(PathBuf::from);
        let temp = variable("TMPDIR")
            .map_or_else(|| vec!["/tmp".into(), "/var/tmp".into()], |temp| vec![temp]);
        let caches =
            self.user_home.iter().flat_map(|home| CACHES.iter().map(|cache| home.join(cache)));
        let usual = DEVICES
            .iter()
            .map(PathBuf::from)
            .chain(temp)
            .chain(caches)
            .chain(variable("XDG_CACHE_HOME"));
        usual.chain([self.root.clone()]).chain(self.also_writable.clone()).collect()
    }
}
