//! Parses a script's text, and makes errors that point into it.

use std::path::Path;

use praisonai_state::UnknownName;
use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Location, Spanned};

use super::error::{Problem, ScriptError};

/// A script's text, and the path that errors give for it.
pub(super) struct Source<'a> {
    pub(super) path: &'a Path,
    pub(super) text: &'a str,
}

impl Source<'_> {
    /// JSON is YAML too, so one parser gives both the same checks and line numbers.
    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, ScriptError> {
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        serde_saphyr::from_str_with_options(self.text, options).map_err(|error| {
            let location = error.location();
            let problem = match error.without_snippet() {
                Error::SerdeUnknownField { field, expected, .. } => {
                    Problem::Unknown(UnknownName::new("key", field, expected.iter().copied()))
                }
                Error::SerdeUnknownVariant { variant, expected, .. } => {
                    Problem::Unknown(UnknownName::new("value", variant, expected.iter().copied()))
                }
                _ => Problem::Syntax(error),
            };
            self.error(location, problem)
        })
    }

    pub(super) fn error_at<T>(&self, place: &Spanned<T>, problem: Problem) -> ScriptError {
        self.error(Some(place.referenced), problem)
    }

    fn error(&self, location: Option<Location>, problem: Problem) -> ScriptError {
        ScriptError::Invalid {
            path: self.path.to_owned(),
            location: location.map(Box::new),
            source: Box::new(problem),
        }
    }
}
