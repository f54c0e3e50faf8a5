//! The name of an entry. A scan can hold a million, so a short one needs no allocation.

use std::ffi::OsStr;
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;

/// With this, a short name takes no more room than the pointer to a long one and its tag.
const MAX_SHORT_BYTES: usize = 22;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Name {
    Short { length: u8, bytes: [u8; MAX_SHORT_BYTES] },
    Long(Box<OsStr>),
}

impl From<&OsStr> for Name {
    fn from(name: &OsStr) -> Self {
        let mut bytes = [0; MAX_SHORT_BYTES];
        let Some(used) = bytes.get_mut(..name.len()) else { return Self::Long(name.into()) };
        used.copy_from_slice(name.as_bytes());
        Self::Short { length: name.len() as u8, bytes }
    }
}

impl Deref for Name {
    type Target = OsStr;

    fn deref(&self) -> &OsStr {
        match self {
            Self::Short { length, bytes } => OsStr::from_bytes(&bytes[..usize::from(*length)]),
            Self::Long(name) => name,
        }
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (**self).cmp(other)
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}
