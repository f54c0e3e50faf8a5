//! Tells the errors that an edit made from those that were there before.

use std::sync::Arc;

use praisonai_workspace::{ResolvedPath, files};
use tokio_util::sync::CancellationToken;
use tracing::debug;

use super::client::Wait;
use super::{Client, Servers};
use crate::{Diagnostic, Severity};

const MAX_REPORTED: usize = 20;

/// A file's diagnostics from before an edit.
pub struct ErrorBaseline {
    client: Arc<Client>,
    file: ResolvedPath,
    before: Vec<Diagnostic>,
}

impl Servers {
    /// Notes the diagnostics of a file that is about to be edited. `contents` is `None` for a new
    /// file. An edit is not worth starting a server for, so without a running one this gives
    /// `None`.
    pub fn error_baseline(
        &self,
        file: &ResolvedPath,
        contents: Option<&[u8]>,
        cancel: &CancellationToken,
    ) -> Option<ErrorBaseline> {
        let client = self.started_client(&file.real)?;
        let mut baseline = ErrorBaseline { client, file: file.clone(), before: Vec::new() };
        if let Some(contents) = contents {
            baseline.before = baseline.diagnostics(contents, cancel)?;
        }
        Some(baseline)
    }
}

impl ErrorBaseline {
    /// A line for each error that the file has with these contents, and did not have before.
    /// `None` if the server does not say.
    pub fn introduced(self, contents: &[u8], cancel: &CancellationToken) -> Option<Vec<String>> {
        let after = self.diagnostics(contents, cancel)?;
        let errors = new_errors(self.before, after);
        Some(
            errors
                .iter()
                .take(MAX_REPORTED)
                .map(|error| error.describe(&self.file.shown))
                .collect(),
        )
    }

    fn diagnostics(&self, contents: &[u8], cancel: &CancellationToken) -> Option<Vec<Diagnostic>> {
        self.client
            .diagnostics_within(Wait::Brief, &self.file.real, &files::text(contents), cancel)
            .inspect_err(|error| debug!("the edit of {} is not checked: {error}", self.file.shown))
            .ok()
    }
}

/// Diagnostics are compared by their message, since an edit moves the old ones to other lines.
fn new_errors(mut before: Vec<Diagnostic>, after: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for diagnostic in after {
        if let Some(index) = before.iter().position(|old| old.message == diagnostic.message) {
            before.swap_remove(index);
        } else if diagnostic.severity == Severity::Error {
            errors.push(diagnostic);
        }
    }
    errors
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(line: usize, message: &str) -> Diagnostic {
        Diagnostic { line, severity: Severity::Error, message: message.into() }
    }

    #[test]
    fn an_error_that_moved_is_not_new_but_a_second_one_like_it_is() {
        let warning = Diagnostic { severity: Severity::Warning, ..error(4, "unused") };
        let before = vec![error(0, "moved"), error(1, "fixed")];
        let after = vec![error(2, "moved"), error(3, "moved"), warning, error(5, "new")];
        assert_eq!(new_errors(before, after), [error(3, "moved"), error(5, "new")]);
    }
}
