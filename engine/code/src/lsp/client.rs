//! The questions that tools put to a running language server.

use std::path::Path;
use std::time::{Duration, Instant};

use ls_types::notification::{DidChangeConfiguration, Initialized};
use ls_types::request::{
    DocumentDiagnosticRequest, DocumentSymbolRequest, GotoDefinition, Initialize, References,
    Request,
};
use ls_types::{
    ClientCapabilities, DidChangeConfigurationParams, DidChangeWatchedFilesClientCapabilities,
    DocumentDiagnosticParams, DocumentSymbolClientCapabilities, DocumentSymbolParams,
    GotoDefinitionParams, InitializeParams, InitializedParams,
    PublishDiagnosticsClientCapabilities, ReferenceContext, ReferenceParams,
    TextDocumentClientCapabilities, TextDocumentIdentifier, TextDocumentPositionParams,
    TextDocumentSyncClientCapabilities, Uri, WindowClientCapabilities, WorkspaceClientCapabilities,
    WorkspaceFolder,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tracing::debug;

use super::connection::Connection;
use super::documents::OpenDocuments;
use super::launcher::Candidate;
use super::{Launcher, LspError, Symbol, responses, uri};
use crate::{Diagnostic, Position, Severity};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a server may take to load the project, before it is asked all the same.
const LOADING_TIMEOUT: Duration = Duration::from_secs(30);
/// Stands in for both of those under [`Wait::Brief`].
const BRIEF_TIMEOUT: Duration = Duration::from_secs(4);
/// Some servers publish syntax errors first and the rest a moment later, so diagnostics count only
/// once they have stood for this long.
const SETTLING_TIME: Duration = Duration::from_millis(400);

/// What to find for a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// Where it is defined.
    Definition,
    /// Where it is used, and where it is defined.
    References,
}

/// How long to wait for a server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wait {
    /// The answer was asked for. A server that takes longer is given up on for good.
    Full,
    /// The answer is only a bonus, and a server that takes longer stays in use.
    Brief,
}

/// A running language server. Each method is given the file's text, which may differ from the disk.
pub struct Client {
    connection: Connection,
    documents: Mutex<OpenDocuments>,
    /// Whether the server is asked for diagnostics. If not, it publishes them when it is ready.
    pulls_diagnostics: bool,
    /// The user's limit on any one wait.
    timeout: Duration,
}

impl Client {
    pub(super) fn start(
        launcher: &Launcher,
        candidate: &Candidate,
        cancel: &CancellationToken,
    ) -> Result<Self, LspError> {
        let name = candidate.program.file_name().unwrap_or_default().to_string_lossy();
        let mut command = launcher.system.command(&candidate.program);
        command.args(&candidate.arguments).current_dir(&launcher.root);
        let documents = Mutex::new(OpenDocuments::new(&launcher.root));
        let mut client = Self {
            connection: Connection::open(&launcher.system, &mut command, name.into_owned())?,
            documents,
            pulls_diagnostics: false,
            timeout: launcher.timeout,
        };
        client.initialize(&launcher.root, cancel)?;
        Ok(client)
    }

    fn initialize(&mut self, root: &Path, cancel: &CancellationToken) -> Result<(), LspError> {
        let params = initialize_params(uri::from_path(root)?);
        // Only two fields matter, and the parser for all of `InitializeResult` is a lot of code.
        let server = self.request::<Initialize>(params, Wait::Full, cancel)?;
        self.pulls_diagnostics = server["capabilities"]["diagnosticProvider"].is_object();
        self.documents.get_mut().publishes_each_version = !self.pulls_diagnostics;
        if server["serverInfo"]["name"] == "rust-analyzer" {
            self.documents.get_mut().is_rust_analyzer = true;
            // It answers at once, and wrongly, in the time before its first status.
            self.connection.state().is_loading = true;
        }
        self.connection.notify::<Initialized>(InitializedParams {});
        // Some servers do nothing until they have been sent their settings.
        let settings = DidChangeConfigurationParams { settings: json!({}) };
        self.connection.notify::<DidChangeConfiguration>(settings);
        Ok(())
    }

    pub(super) fn name(&self) -> &str {
        &self.connection.name
    }

    /// Why the server is of no more use, if it is not.
    pub(super) fn failure(&self) -> Option<LspError> {
        self.connection.state().failure.clone()
    }

    /// What a file defines, in its order.
    pub fn symbols(
        &self,
        file: &Path,
        text: &str,
        cancel: &CancellationToken,
    ) -> Result<Vec<Symbol>, LspError> {
        let document = self.documents.lock().sync(&self.connection, file, text)?;
        let params = DocumentSymbolParams {
            text_document: TextDocumentIdentifier::new(document.uri),
            work_done_progress_params: Default::default(),
            partial_result_params: Default::default(),
        };
        let result = self.request::<DocumentSymbolRequest>(params, Wait::Full, cancel)?;
        Ok(responses::symbols(result))
    }

    /// The definitions of, or the references to, the symbol at a position.
    pub fn lookup(
        &self,
        lookup: Lookup,
        at: &Position,
        text: &str,
        cancel: &CancellationToken,
    ) -> Result<Vec<Position>, LspError> {
        // A server has loaded a file's project by the time that it has diagnostics for the file.
        if let Err(error) = self.diagnostics(&at.file, text, cancel) {
            debug!("the lookup goes ahead, though the project may not be loaded: {error}");
        }
        let position = TextDocumentPositionParams {
            text_document: TextDocumentIdentifier::new(uri::from_path(&at.file)?),
            position: ls_types::Position::new(at.line as u32, at.column as u32),
        };
        let result = match lookup {
            Lookup::Definition => {
                let params = GotoDefinitionParams {
                    text_document_position_params: position,
                    work_done_progress_params: Default::default(),
                    partial_result_params: Default::default(),
                };
                self.request::<GotoDefinition>(params, Wait::Full, cancel)?
            }
            Lookup::References => {
                let params = ReferenceParams {
                    text_document_position: position,
                    context: ReferenceContext { include_declaration: true },
                    work_done_progress_params: Default::default(),
                    partial_result_params: Default::default(),
                };
                self.request::<References>(params, Wait::Full, cancel)?
            }
        };
        Ok(responses::positions(result))
    }

    /// The errors and warnings in a file.
    pub fn diagnostics(
        &self,
        file: &Path,
        text: &str,
        cancel: &CancellationToken,
    ) -> Result<Vec<Diagnostic>, LspError> {
        self.diagnostics_within(Wait::Full, file, text, cancel)
    }

    pub(super) fn diagnostics_within(
        &self,
        wait: Wait,
        file: &Path,
        text: &str,
        cancel: &CancellationToken,
    ) -> Result<Vec<Diagnostic>, LspError> {
        let synced_at = Instant::now();
        let document = self.documents.lock().sync(&self.connection, file, text)?;
        let is_idle = self.wait_until_idle(wait, cancel)?;
        if self.pulls_diagnostics {
            let mut found = self.pull_diagnostics(document.uri, wait, cancel)?;
            // What the compiler says after a save is only ever pushed.
            let state = self.connection.state();
            for pushed in state.published.get(file).into_iter().flat_map(|it| &it.diagnostics) {
                if !found.contains(pushed) {
                    found.push(pushed.clone());
                }
            }
            found.sort_by_key(|diagnostic| diagnostic.line);
            if !is_idle {
                let message =
                    format!("{} is still at work, so these may be old or incomplete", self.name());
                found.push(Diagnostic { line: 0, severity: Severity::Warning, message });
            }
            return Ok(found);
        }
        let deadline = self.deadline(wait, REQUEST_TIMEOUT);
        let settled = self.connection.wait_for(deadline, cancel, |state| {
            let published = state.published.get(file)?;
            let is_current = published.version.is_none_or(|own| own == i64::from(document.version));
            // An edit to another file can change this one's errors, so the server gets time to
            // replace even diagnostics that it published long ago.
            let has_settled = published.received_at.max(synced_at).elapsed() >= SETTLING_TIME;
            if !is_current || !has_settled || state.is_busy() {
                return None;
            }
            Some(published.diagnostics.clone())
        })?;
        settled.ok_or_else(|| LspError::NoDiagnostics(self.name().to_owned()))
    }

    fn pull_diagnostics(
        &self,
        uri: Uri,
        wait: Wait,
        cancel: &CancellationToken,
    ) -> Result<Vec<Diagnostic>, LspError> {
        let params = DocumentDiagnosticParams {
            text_document: TextDocumentIdentifier::new(uri),
            identifier: None,
            previous_result_id: None,
            work_done_progress_params: Default::default(),
            partial_result_params: Default::default(),
        };
        let mut report = self.request::<DocumentDiagnosticRequest>(params, wait, cancel)?;
        let items = report.get_mut("items").map(Value::take);
        Ok(responses::diagnostics(items.unwrap_or_default()))
    }

    /// Lets the server finish loading the project and checking it, and says whether it has.
    fn wait_until_idle(&self, wait: Wait, cancel: &CancellationToken) -> Result<bool, LspError> {
        let deadline = self.deadline(wait, LOADING_TIMEOUT);
        let idle = self.connection.wait_for(deadline, cancel, |state| {
            // One piece of work follows another, or a save, only after a moment.
            let has_settled = state.active_at.is_none_or(|time| time.elapsed() >= SETTLING_TIME);
            if has_settled && !state.is_busy() { Some(()) } else { None }
        })?;
        if idle.is_none() {
            debug!("{} is still busy, and is asked all the same", self.name());
        }
        Ok(idle.is_some())
    }

    fn request<R: Request>(
        &self,
        params: R::Params,
        wait: Wait,
        cancel: &CancellationToken,
    ) -> Result<Value, LspError> {
        let deadline = self.deadline(wait, REQUEST_TIMEOUT);
        let result = self.connection.request::<R>(params, deadline, cancel);
        if wait == Wait::Full
            && let Err(timeout @ LspError::TimedOut(_)) = &result
        {
            self.connection.state().failure = Some(timeout.clone());
        }
        result
    }

    fn deadline(&self, wait: Wait, full_timeout: Duration) -> Instant {
        let timeout = match wait {
            Wait::Full => full_timeout,
            Wait::Brief => BRIEF_TIMEOUT,
        };
        Instant::now() + timeout.min(self.timeout)
    }
}

#[expect(deprecated, reason = "servers that predate workspace folders read only `root_uri`")]
fn initialize_params(root: Uri) -> InitializeParams {
    let text_document = TextDocumentClientCapabilities {
        document_symbol: Some(DocumentSymbolClientCapabilities {
            hierarchical_document_symbol_support: Some(true),
            ..Default::default()
        }),
        synchronization: Some(TextDocumentSyncClientCapabilities {
            did_save: Some(true),
            ..Default::default()
        }),
        publish_diagnostics: Some(PublishDiagnosticsClientCapabilities {
            version_support: Some(true),
            ..Default::default()
        }),
        ..Default::default()
    };
    let workspace = WorkspaceClientCapabilities {
        did_change_watched_files: Some(DidChangeWatchedFilesClientCapabilities {
            dynamic_registration: Some(true),
            ..Default::default()
        }),
        ..Default::default()
    };
    let window = WindowClientCapabilities { work_done_progress: Some(true), ..Default::default() };
    InitializeParams {
        process_id: Some(std::process::id()),
        root_uri: Some(root.clone()),
        workspace_folders: Some(vec![WorkspaceFolder { uri: root, name: "workspace".to_owned() }]),
        capabilities: ClientCapabilities {
            text_document: Some(text_document),
            window: Some(window),
            workspace: Some(workspace),
            experimental: Some(json!({"serverStatusNotification": true})),
            ..Default::default()
        },
        ..Default::default()
    }
}
