//! Tells the errors that an edit made from those that were there before.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Client, Diagnostic, Servers, Severity};
use praisonai_workspace::{ResolvedPath, files};

/// How long an edit waits to hear of the errors that it made.
const EDIT_PATIENCE: Duration = Duration::from_secs(4);

/// A file's errors from before an edit.
pub struct Watch {
    client: Arc<Client>,
    place: ResolvedPath,
    known: Vec<Diagnostic>,
}

impl Servers {
    /// Notes a file's errors before an edit, if its server is running.
    pub fn watch(
        &self,
        place: &ResolvedPath,
        before: Option<&[u8]>,
        cancel: &CancellationToken,
    ) -> Option<Watch> {
        let client = self.language(&place.real)?.state.try_lock()?.client.clone()?;
        let known = match before {
            Some(bytes) => client
                .diagnostics(&place.real, &files::text(bytes), Some(EDIT_PATIENCE), cancel)
                .ok()?,
            None => Vec::new(),
        };
        Some(Watch { client, place: place.clone(), known })
    }
}

impl Watch {
    /// Errors are compared by their text, since an edit moves the old ones to other lines.
    pub fn introduced(mut self, after: &[u8], cancel: &CancellationToken) -> Vec<String> {
        let now = self.client.diagnostics(
            &self.place.real,
            &files::text(after),
            Some(EDIT_PATIENCE),
            cancel,
        );
        let new = now.unwrap_or_default().into_iter().filter(|diagnostic| {
            let old = self.known.iter().position(|known| known.message == diagnostic.message);
            old.map(|index| self.known.remove(index)).is_none()
                && diagnostic.severity == Severity::Error
        });
        new.take(20).map(|diagnostic| diagnostic.describe(&self.place.shown)).collect()
    }
}
