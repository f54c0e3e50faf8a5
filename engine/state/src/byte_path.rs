//! A path that keeps its exact bytes in the log.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt;
use std::ops::Deref;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path, which need not be UTF-8. Paths are ordered by their bytes.
///
/// In JSON it is a string if it can be one, and otherwise `{"bytes": [102, 255]}`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "Json")]
pub struct BytePath(OsString);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum Json<'a> {
    Text(Cow<'a, str>),
    Bytes { bytes: Cow<'a, [u8]> },
}

impl Serialize for BytePath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = match self.0.to_str() {
            Some(text) => Json::Text(text.into()),
            None => Json::Bytes { bytes: self.0.as_bytes().into() },
        };
        json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for BytePath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Json::deserialize(deserializer)? {
            Json::Text(text) => Self(text.into_owned().into()),
            Json::Bytes { bytes } => Self(OsString::from_vec(bytes.into_owned())),
        })
    }
}

impl Deref for BytePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl AsRef<Path> for BytePath {
    fn as_ref(&self) -> &Path {
        self
    }
}

impl From<&Path> for BytePath {
    fn from(path: &Path) -> Self {
        Self(path.into())
    }
}

impl From<PathBuf> for BytePath {
    fn from(path: PathBuf) -> Self {
        Self(path.into())
    }
}

impl From<&str> for BytePath {
    fn from(path: &str) -> Self {
        Self(path.into())
    }
}

impl fmt::Debug for BytePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_from_json() {
        let table = [(&b"src/a.rs"[..], r#""src/a.rs""#), (b"f\xff", r#"{"bytes":[102,255]}"#)];
        for (bytes, json) in table {
            let path = BytePath(OsString::from_vec(bytes.to_vec()));
            assert_eq!(serde_json::to_string(&path).unwrap(), json);
            assert_eq!(serde_json::from_str::<BytePath>(json).unwrap(), path);
        }
    }
}
