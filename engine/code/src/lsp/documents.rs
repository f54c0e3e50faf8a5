//! Keeps a server's copies of the open files up to date.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ls_types::notification::{DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument};
use ls_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    TextDocumentContentChangeEvent, TextDocumentIdentifier, TextDocumentItem, Uri,
    VersionedTextDocumentIdentifier,
};
use praisonai_workspace::files;
use tracing::debug;

use super::connection::Connection;
use super::language::language_id;
use super::{LspError, uri};

/// The files that a server has been told are open. It does not read those from disk.
#[derive(Default)]
pub(super) struct OpenDocuments {
    by_path: HashMap<PathBuf, Document>,
}

struct Document {
    uri: Uri,
    version: i32,
    text: String,
}

impl OpenDocuments {
    /// Gives the server this text for `file`, and what is on disk for the other open files.
    /// Returns the URI and version by which the server now knows `file`.
    pub(super) fn sync(
        &mut self,
        connection: &Connection,
        file: &Path,
        text: &str,
    ) -> Result<VersionedTextDocumentIdentifier, LspError> {
        self.by_path.retain(|path, document| path == file || document.reload(connection, path));
        if let Some(document) = self.by_path.get_mut(file) {
            if document.text != text {
                connection.state().published.remove(file);
                document.change(connection, text.to_owned());
            }
            return Ok(document.identifier());
        }
        connection.state().published.remove(file);
        let document = Document::open(connection, file, text)?;
        let identifier = document.identifier();
        self.by_path.insert(file.to_owned(), document);
        Ok(identifier)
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

    /// Sends any change on disk, and says whether the file is still open.
    fn reload(&mut self, connection: &Connection, path: &Path) -> bool {
        match std::fs::read(path) {
            Ok(bytes) => {
                let text = files::text(&bytes);
                if text != self.text {
                    self.change(connection, text);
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
