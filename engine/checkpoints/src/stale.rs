//! The parts of the last scan that may no longer be true.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

/// What must be looked at again, at one path and under it.
#[derive(Default)]
pub(crate) struct Stale {
    /// Everything here and below.
    pub(crate) everything: bool,
    /// The folder's list of entries, and each of them, though not what its subfolders hold.
    pub(crate) listing: bool,
    pub(crate) children: BTreeMap<OsString, Stale>,
}

pub(crate) static EVERYTHING: Stale =
    Stale { everything: true, listing: false, children: BTreeMap::new() };
static NOTHING: Stale = Stale { everything: false, listing: false, children: BTreeMap::new() };

impl Stale {
    /// The marks of a path from here, which are added if there are none.
    pub(crate) fn at(&mut self, path: &Path) -> &mut Self {
        let mut stale = self;
        for name in path {
            stale = stale.children.entry(name.to_owned()).or_default();
        }
        stale
    }

    pub(crate) fn child(&self, name: &OsStr) -> &Self {
        if self.everything { &EVERYTHING } else { self.children.get(name).unwrap_or(&NOTHING) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.everything && !self.listing && self.children.is_empty()
    }
}
