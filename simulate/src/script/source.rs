//! A script's text, and errors that point into it.

use std::fmt;
use std::fs::File;
use std::io::ErrorKind;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use praisonai_state::words::unknown_name;
use praisonai_workspace::read_at_most;
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::{Error, Location, Spanned, UserMessageFormatter};

const MAX_MIB: u64 = 16;

/// A script that cannot be run. The message starts with the place.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ScriptError(pub(crate) String);

pub(crate) struct Source {
    pub(super) path: PathBuf,
    pub(crate) text: String,
}

impl Source {
    pub(crate) fn read(path: &Path) -> Result<Self, ScriptError> {
        let name = path.display();

        match File::open(path).and_then(|file| read_at_most(file, MAX_MIB)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(format!("Script not found: {name}"))
            }
            Err(error) => Err(format!("{name}: {error}")),
            Ok(bytes) => match encoding_rs::UTF_8.decode(&bytes) {
                (_, _, true) => Err(format!("{name}: the file is not UTF-8. Save it as UTF-8")),
                (text, _, false) => {
                    Ok(Self { path: path.to_owned(), text: text.replace("\r\n", "\n") })
                }
            },
        }
        .map_err(ScriptError)
    }

    /// JSON is YAML too, so one parser gives both the same checks and places.
    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, ScriptError> {
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        serde_saphyr::from_str_with_options(&self.text, options).map_err(|error| {
            let message = match error.without_snippet() {
                Error::SerdeUnknownField { field, expected, .. } => {
                    unknown_name("key", field, expected)
                }
                Error::SerdeUnknownVariant { variant, expected, .. } => {
                    unknown_name("value", variant, expected)
                }
                other => {
                    serde_saphyr::MessageFormatter::format_message(&UserMessageFormatter, other)
                        .into_owned()
                }
            };
            self.error(error.location(), message)
        })
    }

    pub(super) fn error_at<T>(
        &self,
        place: &Spanned<T>,
        message: impl fmt::Display,
    ) -> ScriptError {
        self.error(Some(place.referenced), message)
    }

    fn error(&self, location: Option<Location>, message: impl fmt::Display) -> ScriptError {
        let place =
            location.map(|at| format!(":{}:{}", at.line(), at.column())).unwrap_or_default();
        ScriptError(format!("{}{place}: {message}", self.path.display()))
    }
}

/// A mapping in the order in which it was written.
#[derive(Clone, Debug)]
pub struct Ordered<K, V>(pub Vec<(K, V)>);

/// A mapping whose keys know their place.
pub(crate) type Fields = Ordered<Spanned<String>, Value>;

impl<K, V> Default for Ordered<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Ordered<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries<K, V>(PhantomData<(K, V)>);

        impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Entries<K, V> {
            type Value = Ordered<K, V>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a mapping")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose())
                    .collect::<Result<_, _>>()
                    .map(Ordered)
            }
        }

        deserializer.deserialize_map(Entries(PhantomData))
    }
}
