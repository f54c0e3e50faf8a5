//! Keeps a server's copies of the open files up to date.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::time::Instant;

use ls_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument,
    DidSaveTextDocument, Notification,
};
use ls_types::{
    DidChangeTextDocumentParams, DidChangeWatchedFilesParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, DidSaveTextDocumentParams, TextDocumentContentChangeEvent,
    TextDocumentIdentifier, TextDocumentItem, Uri, VersionedTextDocumentIdentifier,
};
use praisonai_workspace::files;
use serde_json::{Value, json};
use tracing::debug;

use super::connection::Connection;
use super::disk::Disk;
use super::language::language_id;
use super::{LspError, uri};

/// The files that a server has been told are open. It does not read those from disk.
pub(super) struct OpenDocuments {
    by_path: HashMap<PathBuf, Document>,
    disk: Disk,
    /// Whether the server publishes a file's diagnostics anew for each version of it.
    pub(super) publishes_each_version: bool,
    pub(super) is_rust_analyzer: bool,
}

/// rust-analyzer drops the check that a save begins if it reads a changed file just then. It does not
/// drop this one.
enum RunCheck {}

impl Notification for RunCheck {
    type Params = Value;
    const METHOD: &'static str = "rust-analyzer/runFlycheck";
}

struct Document {
    uri: Uri,
    version: i32,
    text: String,
}

impl OpenDocuments {
    /// It must be made before the server starts, so that no change falls between the two.
    pub(super) fn new(root: &Path) -> Self {
        Self {
            by_path: HashMap::new(),
            disk: Disk::look_at(root),
            publishes_each_version: true,
            is_rust_analyzer: false,
        }
    }

    /// Gives the server this text for `file`, and tells it of all that has changed on disk.
    /// Returns the URI and version by which the server now knows `file`.
    pub(super) fn sync(
        &mut self,
        connection: &Connection,
        file: &Path,
        text: &str,
    ) -> Result<VersionedTextDocumentIdentifier, LspError> {
        let changes = self.disk.changes();
        let has_news = !changes.is_empty();
        if has_news {
            connection.notify::<DidChangeWatchedFiles>(DidChangeWatchedFilesParams { changes });
        }
        self.by_path.retain(|path, document| path == file || document.reload(connection, path));

        let known = self.by_path.get(file);
        // A change to another file can change this one's errors, so it gets a new version then too.
        let is_changed = has_news || known.is_some_and(|document| document.text != text);
        if self.publishes_each_version && (is_changed || known.is_none()) {
            connection.state().published.remove(file);
        }
        let document = match self.by_path.entry(file.to_owned()) {
            Entry::Vacant(entry) => entry.insert(Document::open(connection, file, text)?),
            Entry::Occupied(mut entry) => {
                if is_changed {
                    entry.get_mut().change(connection, text.to_owned());
                }
                entry.into_mut()
            }
        };
        if is_changed {
            document.save(connection);
            if self.is_rust_analyzer {
                connection.notify::<RunCheck>(json!({"textDocument": null}));
            }
        }
        Ok(document.identifier())
    }
}

impl Document {
    fn open(connection: &Connection, file: &Path, text: &str) -> Result<Self, LspError> {
        let document = Self { uri: uri::from_path(file)?, version: 1, text: text.to_owned() };
        let text_document = TextDocumentItem {
            uri: document.uri.clone(),
            language_id: language_id(file).to_owned(),
            version: document.version,
            text: text.to_owned(),
        };
        connection.notify::<DidOpenTextDocument>(DidOpenTextDocumentParams { text_document });
        Ok(document)
    }

    fn change(&mut self, connection: &Connection, text: String) {
        self.version += 1;
        self.text = text.clone();
        let whole_text = TextDocumentContentChangeEvent { range: None, range_length: None, text };
        connection.notify::<DidChangeTextDocument>(DidChangeTextDocumentParams {
            text_document: self.identifier(),
            content_changes: vec![whole_text],
        });
    }

    /// Some servers run the compiler only when a file is saved.
    fn save(&self, connection: &Connection) {
        connection.state().active_at = Some(Instant::now());
        let text_document = TextDocumentIdentifier::new(self.uri.clone());
        connection
            .notify::<DidSaveTextDocument>(DidSaveTextDocumentParams { text_document, text: None });
    }

    /// Sends any change on disk, and says whether the file is still open.
    fn reload(&mut self, connection: &Connection, path: &Path) -> bool {
        match std::fs::read(path) {
            Ok(bytes) => {
                let text = files::text(&bytes);
                if text != self.text {
                    self.change(connection, text);
                    self.save(connection);
                }
                true
            }
            Err(error) => {
                debug!("{} is closed in {}: {error}", path.display(), connection.name);
                let text_document = TextDocumentIdentifier::new(self.uri.clone());
                connection
                    .notify::<DidCloseTextDocument>(DidCloseTextDocumentParams { text_document });
                false
            }
        }
    }

    fn identifier(&self) -> VersionedTextDocumentIdentifier {
        VersionedTextDocumentIdentifier::new(self.uri.clone(), self.version)
    }
}
