//! Why a path's content is not in the store.

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Why a path's content is not in the store.
///
/// Trees and the stamp cache hold a reason as its message, so the messages are part of the stored
/// format and must not be reworded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.as_str())]
pub enum SkipReason {
    /// An ignore rule excludes it.
    Ignored,
    /// The scan had used up its time or its bytes.
    OverBudget,
    /// It is a folder that would take the workspace past the most entries that a scan may have.
    TooManyFiles,
    /// It is a folder that lies too deep.
    TooDeep,
    /// Its name, or the target of a link, is not UTF-8. Only trees of format 1 have this reason.
    NotUtf8,
    /// It is a pipe, a socket or a device.
    NotRegular,
    /// It is larger than the file tools' limit.
    TooLarge,
    /// It is the `.git` of a repository inside the workspace.
    Repository,
    /// Reading or storing it failed with this message.
    Io(Arc<str>),
}

// The stored message for `TooLarge` names this limit.
const _: () = assert!(praisonai_workspace::files::MAX_EDIT_BYTES == 16 << 20);

impl SkipReason {
    const FIXED: [Self; 8] = [
        Self::Ignored,
        Self::OverBudget,
        Self::TooManyFiles,
        Self::TooDeep,
        Self::NotUtf8,
        Self::NotRegular,
        Self::TooLarge,
        Self::Repository,
    ];

    pub(crate) fn from_stored(stored: &str) -> Self {
        let fixed = Self::FIXED.into_iter().find(|reason| reason.as_str() == stored);
        fixed.unwrap_or_else(|| Self::Io(stored.into()))
    }

    /// Whether a user would expect such a path to be covered.
    pub(crate) fn is_gap(&self) -> bool {
        !matches!(self, Self::Ignored | Self::NotRegular | Self::Repository)
    }

    pub(crate) fn as_str(&self) -> &str {
        match self {
            Self::Ignored => "ignored",
            Self::OverBudget => "over the scan's budget",
            Self::TooManyFiles => "too many files",
            Self::TooDeep => "nested too deeply",
            Self::NotUtf8 => "a name that is not UTF-8",
            Self::NotRegular => "not a regular file",
            Self::TooLarge => "over 16 MiB",
            Self::Repository => "git's own data",
            Self::Io(message) => message,
        }
    }
}

impl From<io::Error> for SkipReason {
    fn from(error: io::Error) -> Self {
        Self::Io(error.to_string().into())
    }
}

impl Serialize for SkipReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for SkipReason {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::from_stored(&String::deserialize(deserializer)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasons_are_stored_as_their_messages() {
        for (reason, json) in [
            (SkipReason::Ignored, r#""ignored""#),
            (SkipReason::OverBudget, r#""over the scan's budget""#),
            (SkipReason::NotUtf8, r#""a name that is not UTF-8""#),
            (SkipReason::NotRegular, r#""not a regular file""#),
            (SkipReason::TooLarge, r#""over 16 MiB""#),
            (SkipReason::Io("Permission denied".into()), r#""Permission denied""#),
        ] {
            assert_eq!(serde_json::to_string(&reason).unwrap(), json);
            assert_eq!(serde_json::from_str::<SkipReason>(json).unwrap(), reason);
        }
    }
}
