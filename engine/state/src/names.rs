//! The error for a name that matches nothing.

use crate::words::unknown_name;

/// A name that is not among the valid ones. Its message suggests the nearest.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", unknown_name(self.kind, &self.typed, &self.valid.iter().map(String::as_str).collect::<Vec<_>>()))]
pub struct UnknownName {
    /// What the name should have stood for, such as `tool`.
    pub kind: &'static str,
    /// The name as it was given.
    pub typed: String,
    /// The names that would have been accepted.
    pub valid: Vec<String>,
}

impl UnknownName {
    /// The error for `typed`, which is none of the `valid` names of its `kind`.
    pub fn new(
        kind: &'static str,
        typed: &str,
        valid: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { kind, typed: typed.to_owned(), valid: valid.into_iter().map(Into::into).collect() }
    }
}
