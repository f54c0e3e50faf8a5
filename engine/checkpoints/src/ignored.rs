//! Which ignored paths are covered all the same: the small ones that a person may have written,
//! such as `.env`, and not those that a tool can make again.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::path::Path;

use crate::scan::{self, Stamp};

/// A larger ignored file is not covered.
pub(crate) const MAX_FILE_BYTES: u64 = 1 << 20;
/// An ignored folder with more entries under it is not covered.
const MAX_FOLDER_ENTRIES: usize = 200;
/// Nor is one whose small files add up to more than this.
const MAX_FOLDER_BYTES: u64 = 16 << 20;
/// This many of the entries directly in an unscanned folder are checked for changes.
pub(crate) const SAMPLED_ENTRIES: usize = 100;

/// Folders that count as ignored unless a rule says otherwise.
const IGNORED_BY_DEFAULT: &[&str] = &["node_modules", ".venv", "__pycache__"];
/// Folders that a tool keeps up to date by itself, and that there can be thousands of.
const CACHES: &[&str] = &["__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"];
/// Folders that hold builds or dependencies, if they are ignored.
const BUILDS: &str = ".build .cache .dart_tool .eggs .gradle .next .nox .nuxt .parcel-cache \
    .stack-work .svelte-kit .terraform .tox .turbo .venv .zig-cache DerivedData Pods _build \
    bower_components build dist dist-newstyle node_modules obj target vendor venv zig-out";
/// Files by which a cache or a Python environment makes itself known, under whatever name.
pub(crate) const BUILD_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];
/// The extensions of what compilers write. An old one with a new time would mislead `make`.
const COMPILED: &[&str] =
    &["a", "beam", "class", "dll", "dylib", "elc", "hi", "lo", "o", "pyc", "pyo", "rlib", "so"];

/// What a look into an ignored folder has found.
#[derive(PartialEq, Eq)]
pub(crate) enum Survey {
    Small,
    /// It is large, but there is a repository among the entries nearest to its top.
    HoldsRepository,
    Large,
}

pub(crate) fn is_ignored_by_default(name: &OsStr) -> bool {
    IGNORED_BY_DEFAULT.iter().any(|known| name == *known)
}

pub(crate) fn is_cache(name: &OsStr) -> bool {
    CACHES.iter().any(|known| name == *known)
}

pub(crate) fn has_build_name(name: &OsStr) -> bool {
    is_cache(name) || BUILDS.split(' ').any(|known| name == known)
}

pub(crate) fn has_build_marker(folder: &Path) -> bool {
    BUILD_MARKERS.iter().any(|marker| folder.join(marker).exists())
}

/// The extension of a name, if it is that of a compiled file.
pub(crate) fn compiled_extension(name: &OsStr) -> Option<&'static str> {
    let extension = Path::new(name).extension()?;
    COMPILED.iter().copied().find(|known| extension == *known)
}

/// Looks at no more of a folder than a small one can hold, from the top down.
pub(crate) fn survey(folder: &Path) -> Survey {
    let mut entries = 0;
    let mut bytes = 0;
    let mut when_large = Survey::Large;
    let mut folders = VecDeque::from([folder.to_owned()]);
    while let Some(folder) = folders.pop_front() {
        // The scan itself notes what cannot be read.
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            let name = entry.file_name();
            entries += 1;
            if !metadata.is_dir() && metadata.len() <= MAX_FILE_BYTES {
                bytes += metadata.len();
            } else if metadata.is_dir() && name != ".git" && !has_build_name(&name) {
                if entry.path().join(".git").exists() {
                    when_large = Survey::HoldsRepository;
                }
                folders.push_back(entry.path());
            }
            if entries > MAX_FOLDER_ENTRIES || bytes > MAX_FOLDER_BYTES {
                return when_large;
            }
        }
    }
    Survey::Small
}

/// The stamp of a folder that is not scanned. It changes when an entry directly in it comes or
/// goes and, if `sample`, when one of the first of them is written.
pub(crate) fn unscanned_stamp(folder: &Path, metadata: &Metadata, sample: bool) -> Stamp {
    let mut stamp = Stamp { fresh: false, ..Stamp::new(metadata, 0) };
    if sample {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(SAMPLED_ENTRIES) {
            if let Ok(metadata) = entry.metadata() {
                stamp.changed = stamp.changed.wrapping_add(scan::changed_at(&metadata));
                stamp.size = stamp.size.wrapping_add(metadata.len() as u32);
            }
        }
    }
    stamp
}
