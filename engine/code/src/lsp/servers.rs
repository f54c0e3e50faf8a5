//! The server of each language: starting it on first use, and again if it dies.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_workspace::ResolvedPath;
use tokio_util::sync::CancellationToken;
use tracing::debug;

use super::language::Language;
use super::{Client, Launcher, LspError, ServerConfig};

/// How many times in all a server that keeps dying is started.
const MAX_STARTS: u32 = 3;

/// The language servers of a workspace. The default has none.
#[derive(Default)]
pub struct Servers {
    servers: Vec<Server>,
    launcher: Option<Launcher>,
}

struct Server {
    language: Language,
    /// It is locked for as long as a start takes.
    lifecycle: Mutex<Lifecycle>,
}

#[derive(Default)]
struct Lifecycle {
    client: Option<Arc<Client>>,
    starts: u32,
    last_failure: Option<LspError>,
}

/// What came of starting a language's server.
#[derive(Debug)]
pub struct ServerCheck {
    /// The language's name.
    pub language: String,
    /// The name of the program that started.
    pub program: Result<String, LspError>,
}

/// How a language's server is doing.
#[derive(Debug)]
pub enum ServerStatus {
    /// Nothing has needed it yet. This is the program that would be tried first.
    NotStarted(PathBuf),
    /// It is being started.
    Starting,
    /// The program with this name is running.
    Ready(String),
    /// It did not start, has died, or has stopped answering.
    Failed(LspError),
    /// No program for it is installed, or none may be started.
    Unavailable(LspError),
}

impl fmt::Display for ServerStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotStarted(program) => write!(f, "not_started ({})", program.display()),
            Self::Starting => write!(f, "starting"),
            Self::Ready(name) => write!(f, "ready ({name})"),
            Self::Failed(error) => write!(f, "failed: {error}"),
            Self::Unavailable(error) => write!(f, "unavailable: {error}"),
        }
    }
}

impl Servers {
    /// The built-in languages, with those that are `configured` by name. Nothing is started yet.
    pub fn new(launcher: Launcher, configured: &BTreeMap<String, ServerConfig>) -> Self {
        let server = |language| Server { language, lifecycle: Mutex::default() };
        let servers = Language::all(configured).into_iter().map(server).collect();
        Self { servers, launcher: Some(launcher) }
    }

    /// Whether language servers are turned on.
    pub fn is_enabled(&self) -> bool {
        self.launcher.is_some()
    }

    /// Whether some language has the file's extension. Its server need not be installed.
    pub fn knows(&self, file: &Path) -> bool {
        self.server_for(file).is_some()
    }

    /// The server for a file, which is started if it is not running. In a `read_only` turn, one
    /// that can run the project's code is not started.
    pub fn client(
        &self,
        file: &ResolvedPath,
        read_only: bool,
        cancel: &CancellationToken,
    ) -> Result<Arc<Client>, LspError> {
        let launcher = self.launcher.as_ref().ok_or(LspError::Off)?;
        let server = self.server_for(&file.real).ok_or(LspError::NotConfigured)?;
        server
            .client(launcher, read_only, cancel)
            .inspect_err(|error| debug!("no language server serves {}: {error}", file.shown))
    }

    /// Starts every language's server, to see that it works.
    pub fn check(&self) -> Vec<ServerCheck> {
        let Some(launcher) = &self.launcher else { return Vec::new() };
        let mut results = Vec::new();
        for server in &self.servers {
            let client = server.client(launcher, false, &CancellationToken::new());
            let program = client.map(|client| client.name().to_owned());
            results.push(ServerCheck { language: server.language.name.clone(), program });
        }
        results
    }

    /// Each language's name, with how its server is doing. This starts nothing, and does not wait.
    pub fn status(&self) -> Vec<(String, ServerStatus)> {
        let Some(launcher) = &self.launcher else { return Vec::new() };
        let status = |server: &Server| (server.language.name.clone(), server.status(launcher));
        self.servers.iter().map(status).collect()
    }

    /// The server for a file, if it has already been started.
    pub(super) fn started_client(&self, file: &Path) -> Option<Arc<Client>> {
        self.server_for(file)?.lifecycle.try_lock()?.client.clone()
    }

    fn server_for(&self, file: &Path) -> Option<&Server> {
        self.servers.iter().find(|server| server.language.covers(file))
    }
}

impl Server {
    fn client(
        &self,
        launcher: &Launcher,
        read_only: bool,
        cancel: &CancellationToken,
    ) -> Result<Arc<Client>, LspError> {
        let mut lifecycle = self.lifecycle.lock();
        if let Some(client) = lifecycle.working_client() {
            return Ok(client);
        }
        if lifecycle.starts >= MAX_STARTS
            && let Some(failure) = &lifecycle.last_failure
        {
            return Err(failure.clone());
        }
        let mut failure = LspError::NotConfigured;
        for candidate in launcher.candidates(&self.language, read_only)? {
            match Client::start(launcher, &candidate, cancel) {
                Ok(client) => {
                    let client = Arc::new(client);
                    lifecycle.client = Some(client.clone());
                    lifecycle.starts += 1;
                    return Ok(client);
                }
                Err(error) => {
                    debug!("{} is skipped: {error}", candidate.program.display());
                    failure = error;
                }
            }
        }
        // A program that cannot start once is not tried again, unless the attempt was cut short.
        if !cancel.is_cancelled() {
            lifecycle.starts = MAX_STARTS;
            lifecycle.last_failure = Some(failure.clone());
        }
        Err(failure)
    }

    fn status(&self, launcher: &Launcher) -> ServerStatus {
        let Some(lifecycle) = self.lifecycle.try_lock() else { return ServerStatus::Starting };
        if let Some(client) = &lifecycle.client {
            return match client.failure() {
                Some(failure) => ServerStatus::Failed(failure),
                None => ServerStatus::Ready(client.name().to_owned()),
            };
        }
        if let Some(failure) = &lifecycle.last_failure {
            return ServerStatus::Failed(failure.clone());
        }
        match launcher.candidates(&self.language, false) {
            Ok(candidates) => ServerStatus::NotStarted(candidates[0].program.clone()),
            Err(error) => ServerStatus::Unavailable(error),
        }
    }
}

impl Lifecycle {
    /// The client, unless it has failed. One that has is let go of, and its failure is remembered.
    fn working_client(&mut self) -> Option<Arc<Client>> {
        let client = self.client.as_ref()?;
        let Some(failure) = client.failure() else { return Some(client.clone()) };
        // A server that hangs would hang again, and cost the full wait each time.
        if matches!(failure, LspError::TimedOut(_)) {
            self.starts = MAX_STARTS;
        }
        self.client = None;
        self.last_failure = Some(failure);
        None
    }
}
