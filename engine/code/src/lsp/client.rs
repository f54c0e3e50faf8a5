//! The questions that tools put to a running language server.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use praisonai_state::words::excerpt;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::Launcher;
use super::connection::{Connection, LOADING, file_of};
use praisonai_workspace::files;

const REQUEST_PATIENCE: Duration = Duration::from_secs(10);
/// How long a server may take to read the project in, before it is asked all the same.
const LOADING_PATIENCE: Duration = Duration::from_secs(30);
/// Some servers publish syntax errors first, and the rest a moment later.
const QUIET: Duration = Duration::from_millis(400);
/// Error codes that mean "ask again".
const OUTDATED: [i64; 2] = [-32801, -32802];
/// The protocol's symbol kinds, from 1.
const KINDS: &str = "file module namespace package class method property field constructor enum interface function \
                     variable constant string number boolean array object key null member struct event operator type";

/// A position, from 0. The column counts UTF-16 units, as the protocol does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub file: PathBuf,
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lookup {
    Definition,
    References,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

pub struct Diagnostic {
    pub line: usize,
    pub severity: Severity,
    pub message: String,
}

impl Diagnostic {
    pub fn describe(&self, path: &str) -> String {
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        format!("{path}:{}: {severity}: {}", self.line + 1, excerpt(&self.message, 300))
    }
}

pub struct Client {
    connection: Connection,
    /// Whether diagnostics are asked for, and not waited for.
    pulls: bool,
    timeout: Duration,
    /// The version and text that the server has of each open file.
    open: Mutex<HashMap<PathBuf, (i64, String)>>,
}

fn uri(path: &Path) -> Value {
    Url::from_file_path(path).map_or(Value::Null, |url| url.as_str().into())
}

fn start_line(range: &Value) -> usize {
    range["start"]["line"].as_u64().unwrap_or(0) as usize
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

impl Client {
    pub(super) fn start(
        launcher: &Launcher,
        program: &Path,
        arguments: &[String],
        cancel: &CancellationToken,
    ) -> Result<Self, String> {
        let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut command = launcher.system.command(program);
        let connection = Connection::open(
            &launcher.system,
            command.args(arguments).current_dir(&launcher.root),
            name,
        )?;
        let mut client =
            Self { connection, pulls: false, timeout: launcher.timeout, open: Mutex::default() };
        let root = uri(&launcher.root);
        let capabilities = json!({
            "textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": true}, "publishDiagnostics": {"versionSupport": true}},
            "window": {"workDoneProgress": true},
            "experimental": {"serverStatusNotification": true},
        });
        let hello = json!({"processId": std::process::id(), "rootUri": root, "workspaceFolders": [{"uri": root, "name": "workspace"}], "capabilities": capabilities});
        let server = client.ask("initialize", &hello, None, cancel)?;
        client.pulls = server["capabilities"]["diagnosticProvider"].is_object();
        if server["serverInfo"]["name"] == "rust-analyzer" {
            client.connection.heard().busy.insert(LOADING.to_owned());
        }
        client.connection.notify("initialized", json!({}));
        client.connection.notify("workspace/didChangeConfiguration", json!({"settings": {}}));
        Ok(client)
    }

    pub(super) fn name(&self) -> &str {
        &self.connection.name
    }

    pub(super) fn failure(&self) -> Option<String> {
        self.connection.heard().failure.clone()
    }

    pub(super) fn hung(&self) -> bool {
        self.connection.heard().hung
    }

    /// A server that outlasts the full patience is given up on. With a shorter `patience` it is not.
    fn ask(
        &self,
        method: &str,
        params: &Value,
        patience: Option<Duration>,
        cancel: &CancellationToken,
    ) -> Result<Value, String> {
        let deadline = Instant::now() + patience.unwrap_or(REQUEST_PATIENCE).min(self.timeout);
        loop {
            match self.connection.request(method, params, deadline, cancel)? {
                Some(Ok(result)) => return Ok(result),
                Some(Err(error))
                    if error["code"].as_i64().is_some_and(|code| OUTDATED.contains(&code))
                        && Instant::now() < deadline =>
                {
                    std::thread::sleep(Duration::from_millis(100));
                }
                Some(Err(error)) => {
                    return Err(format!(
                        "{} failed: {}",
                        self.name(),
                        excerpt(error["message"].as_str().unwrap_or(""), 200)
                    ));
                }
                None => {
                    let failure = format!("{} did not answer in time", self.name());
                    if patience.is_none() {
                        let mut heard = self.connection.heard();
                        (heard.failure, heard.hung) = (Some(failure.clone()), true);
                    }
                    return Err(failure);
                }
            }
        }
    }

    /// Gives the server this text for `file`, and what is on disk for the other files that it has open.
    fn sync(&self, file: &Path, text: &str) -> i64 {
        let mut open = self.open.lock();

        open.retain(|path, (version, known)| {
            let now = if path == file {
                Some(text.to_owned())
            } else {
                std::fs::read(path).ok().map(|bytes| files::text(&bytes))
            };
            match now {
                None => self
                    .connection
                    .notify("textDocument/didClose", json!({"textDocument": {"uri": uri(path)}})),
                Some(ref now) if now == known => {}
                Some(ref now) => {
                    (*version, *known) = (*version + 1, now.clone());
                    if path == file {
                        self.connection.heard().published.remove(path);
                    }
                    let document = json!({"uri": uri(path), "version": version});
                    self.connection.notify(
                        "textDocument/didChange",
                        json!({"textDocument": document, "contentChanges": [{"text": now}]}),
                    );
                }
            }
            now.is_some()
        });
        let opened = open.entry(file.to_owned()).or_insert_with(|| {
            self.connection.heard().published.remove(file);
            let document = json!({"uri": uri(file), "languageId": language_id(file), "version": 1, "text": text});
            self.connection.notify("textDocument/didOpen", json!({"textDocument": document}));
            (1, text.to_owned())
        });
        opened.0
    }

    /// Syncs, and lets the server finish reading the project in.
    fn prepare(
        &self,
        file: &Path,
        text: &str,
        patience: Option<Duration>,
        cancel: &CancellationToken,
    ) -> Result<i64, String> {
        let version = self.sync(file, text);
        let deadline = Instant::now() + patience.unwrap_or(LOADING_PATIENCE).min(self.timeout);
        self.connection.wait(deadline, cancel, |heard| heard.busy.is_empty().then_some(()))?;
        Ok(version)
    }

    pub fn symbols(
        &self,
        file: &Path,
        text: &str,
        cancel: &CancellationToken,
    ) -> Result<Vec<String>, String> {
        self.sync(file, text);
        let found = self.ask(
            "textDocument/documentSymbol",
            &json!({"textDocument": {"uri": uri(file)}}),
            None,
            cancel,
        )?;
        let (mut pending, mut rows): (Vec<_>, Vec<_>) =
            (items(&found).iter().map(|symbol| (symbol, 0)).collect(), Vec::new());
        while let Some((symbol, depth)) = pending.pop() {
            let kind = symbol["kind"]
                .as_u64()
                .and_then(|kind| KINDS.split(' ').nth((kind as usize).checked_sub(1)?))
                .unwrap_or("symbol");
            // A flat list names each symbol's container, and a tree nests them.
            let container = symbol["containerName"].as_str().filter(|name| !name.is_empty());
            let line =
                start_line(symbol.get("selectionRange").unwrap_or(&symbol["location"]["range"]))
                    + 1;
            if kind != "variable" || (depth == 0 && container.is_none()) {
                let indent = "  ".repeat(depth);
                let owner = container.map(|name| format!("{name}.")).unwrap_or_default();
                rows.push((
                    line,
                    depth,
                    format!(
                        "{line}: {indent}{kind} {owner}{}",
                        symbol["name"].as_str().unwrap_or("")
                    ),
                ));
            }
            pending.extend(items(&symbol["children"]).iter().map(|child| (child, depth + 1)));
        }
        rows.sort();
        Ok(rows.into_iter().map(|(_, _, row)| row).collect())
    }

    pub fn lookup(
        &self,
        lookup: Lookup,
        at: &Spot,
        text: &str,
        cancel: &CancellationToken,
    ) -> Result<Vec<Spot>, String> {
        // A server has read a file's project in by the time that it can judge the file.
        self.diagnostics(&at.file, text, None, cancel).ok();
        let method = if lookup == Lookup::Definition {
            "textDocument/definition"
        } else {
            "textDocument/references"
        };
        let position = json!({"line": at.line, "character": at.column});
        let params = json!({"textDocument": {"uri": uri(&at.file)}, "position": position, "context": {"includeDeclaration": true}});
        let found = self.ask(method, &params, None, cancel)?;
        let spot = |location: &Value| {
            let file = file_of(location.get("uri").unwrap_or(&location["targetUri"]))?;
            Some(Spot {
                file,
                line: start_line(
                    location.get("range").unwrap_or(&location["targetSelectionRange"]),
                ),
                column: 0,
            })
        };
        Ok(items(&found).iter().filter_map(spot).collect())
    }

    pub fn diagnostics(
        &self,
        file: &Path,
        text: &str,
        patience: Option<Duration>,
        cancel: &CancellationToken,
    ) -> Result<Vec<Diagnostic>, String> {
        let synced = Instant::now();
        let version = self.prepare(file, text, patience, cancel)?;
        let found = if self.pulls {
            self.ask(
                "textDocument/diagnostic",
                &json!({"textDocument": {"uri": uri(file)}}),
                patience,
                cancel,
            )?["items"]
                .take()
        } else {
            let deadline = Instant::now() + patience.unwrap_or(REQUEST_PATIENCE).min(self.timeout);
            let published = self.connection.wait(deadline, cancel, |heard| {
                let published = heard
                    .published
                    .get(file)
                    .filter(|published| published.version.is_none_or(|own| own == version))?;
                // An edit to another file can change this one's errors, so old news also waits to be replaced.
                (heard.busy.is_empty() && published.at.max(synced).elapsed() >= QUIET)
                    .then(|| published.diagnostics.clone())
            });
            published?.ok_or_else(|| format!("{} gave no diagnostics in time", self.name()))?
        };
        let diagnostic = |item: &Value| {
            let severity = *[Severity::Error, Severity::Warning]
                .get((item["severity"].as_u64().unwrap_or(1) as usize).checked_sub(1)?)?;
            Some(Diagnostic {
                line: start_line(&item["range"]),
                severity,
                message: item["message"].as_str()?.to_owned(),
            })
        };
        Ok(items(&found).iter().filter_map(diagnostic).collect())
    }
}

fn language_id(file: &Path) -> &str {
    match file.extension().and_then(|ending| ending.to_str()).unwrap_or("") {
        "py" | "pyi" => "python",
        "rs" => "rust",
        "ts" | "mts" | "cts" => "typescript",
        "tsx" => "typescriptreact",
        "js" | "mjs" | "cjs" => "javascript",
        "jsx" => "javascriptreact",
        "h" | "cc" | "cxx" | "hh" | "hpp" => "cpp",
        "rb" => "ruby",
        other => other,
    }
}
