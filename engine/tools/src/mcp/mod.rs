//! The configured MCP servers: their states, tools and prompts.
//!
//! Servers start in the background, so none delays the prompt. One that fails is named once, and
//! the work goes on without it.

mod config;
mod connection;
mod error;
mod tool;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use praisonai_state::words::counted;
use praisonai_workspace::shell::SystemShell;
use serde_json::Value;
use tokio::time::Instant;

pub use self::config::{command_words, is_enabled, unknown_keys, why_unusable};
pub use self::connection::Prompt;
use self::connection::{Connection, Launcher};
pub use self::error::McpError;
use self::error::StartError;
use self::tool::McpTool;
pub use self::tool::access_of;
use crate::{Tool, mcp_name};

/// How long after the start a request still waits for servers.
const SETTLING: Duration = Duration::from_secs(5);
const SETTLING_POLL: Duration = Duration::from_millis(10);

/// Whether a tool's name is that of some server's.
pub fn is_server_tool(tool: &str) -> bool {
    tool.starts_with(mcp_name::PREFIX)
}

/// Whether a tool's name may be that of one of this server's.
pub fn is_tool_of(server: &str, tool: &str) -> bool {
    mcp_name::may_belong_to(tool, server)
}

/// The server that a tool's name says it is from.
pub fn server_of(tool: &str) -> &str {
    mcp_name::server_part(tool)
}

/// The configured MCP servers. Clones share their connections.
#[derive(Clone, Default)]
pub struct Mcp {
    /// Each server's settings. They are parsed as it starts, so that a fault stops only that server.
    settings: BTreeMap<String, Value>,
    launcher: Option<Launcher>,
    servers: Arc<Mutex<Servers>>,
}

#[derive(Default)]
struct Servers {
    /// A server that is turned off has no state.
    states: BTreeMap<String, ServerState>,
    started: Option<Instant>,
    /// The failures that the user has not been told of yet.
    problems: Vec<String>,
}

enum ServerState {
    Starting,
    Ready(Arc<Connection>),
    Failed(StartError),
}

/// The servers and their tools at one moment.
pub(crate) struct Listing {
    pub(crate) servers: Vec<ServerListing>,
    pub(crate) tools: Vec<Arc<dyn Tool>>,
}

/// A configured server, and whether its tools are known.
#[derive(Clone)]
pub(crate) struct ServerListing {
    pub(crate) name: String,
    pub(crate) has_listed: bool,
}

impl Mcp {
    /// Local servers run in `root`. None starts before [`start`](Self::start).
    pub fn new(settings: BTreeMap<String, Value>, system: SystemShell, root: PathBuf) -> Self {
        Self { settings, launcher: Some(Launcher { system, root }), servers: Arc::default() }
    }

    /// Servers that are never started. Rules may name them all the same.
    pub fn unstarted(settings: BTreeMap<String, Value>) -> Self {
        Self { settings, ..Self::default() }
    }

    /// Connects in the background, on the current runtime.
    pub fn start(&self) {
        let Some(launcher) = &self.launcher else { return };
        self.servers.lock().started = Some(Instant::now());
        for (name, settings) in &self.settings {
            if !is_enabled(settings) {
                tracing::debug!(server = name, "MCP server skipped: its settings turn it off");
                continue;
            }
            self.servers.lock().states.insert(name.clone(), ServerState::Starting);
            tokio::spawn(self.clone().connect(name.clone(), launcher.clone()));
        }
    }

    async fn connect(self, name: String, launcher: Launcher) {
        let opened = Connection::open(&name, &self.settings[&name], &launcher).await;
        let mut servers = self.servers.lock();
        let state = match opened {
            Ok(connection) => ServerState::Ready(Arc::new(connection)),
            Err(error) => {
                tracing::debug!(server = name, "MCP server skipped: {error}");
                servers.problems.push(format!("Skipped the MCP server {name}: {error}."));
                ServerState::Failed(error)
            }
        };
        servers.states.insert(name, state);
    }

    /// Ends the local servers.
    pub fn stop(&self) {
        self.servers.lock().states.clear();
    }

    /// Waits for the servers that are starting, but not for long after the start.
    pub async fn settle(&self) {
        while self.is_settling() {
            tokio::time::sleep(SETTLING_POLL).await;
        }
    }

    fn is_settling(&self) -> bool {
        let servers = self.servers.lock();
        let is_early = servers.started.is_some_and(|start| start.elapsed() < SETTLING);
        is_early && servers.states.values().any(|state| matches!(state, ServerState::Starting))
    }

    /// A sentence for each server that has failed to start since this was last asked.
    pub fn take_problems(&self) -> Vec<String> {
        std::mem::take(&mut self.servers.lock().problems)
    }

    /// A line for each server.
    pub fn status(&self) -> Vec<String> {
        let servers = self.servers.lock();
        let line = |name| format!("{name}: {}", describe(servers.states.get(name)));
        self.settings.keys().map(line).collect()
    }

    fn connections(&self) -> BTreeMap<String, Arc<Connection>> {
        let mut connections = BTreeMap::new();
        for (name, state) in &self.servers.lock().states {
            if let ServerState::Ready(connection) = state {
                connections.insert(name.clone(), connection.clone());
            }
        }
        connections
    }

    pub(crate) fn listing(&self) -> Listing {
        let connections = self.connections();
        let mut tools = Vec::<Arc<dyn Tool>>::new();
        let mut taken = BTreeSet::new();
        // Of two with one name, the later keeps it, as with commands.
        for (server, connection) in connections.iter().rev() {
            for tool in connection.tools.iter().flatten().rev() {
                tools.push(Arc::new(McpTool::new(server, tool, connection.clone(), &mut taken)));
            }
        }
        tools.reverse();
        let servers = self.settings.keys().map(|name| ServerListing {
            name: name.clone(),
            has_listed: connections.get(name).is_some_and(|connection| connection.tools.is_some()),
        });
        Listing { servers: servers.collect(), tools }
    }

    /// The prompts of the servers that are ready.
    pub fn prompts(&self) -> Vec<Prompt> {
        self.connections().values().flat_map(|connection| connection.prompts.clone()).collect()
    }

    /// The text of a server's prompt.
    pub async fn prompt(
        &self,
        server: &str,
        name: &str,
        arguments: impl Iterator<Item = (String, String)>,
    ) -> Result<String, McpError> {
        let connection = self.connections().remove(server).ok_or(McpError::Gone)?;
        let arguments = arguments.map(|(name, value)| (name, Value::String(value))).collect();
        connection.get_prompt(name, arguments).await
    }
}

fn describe(state: Option<&ServerState>) -> String {
    match state {
        None => "disabled".to_owned(),
        Some(ServerState::Starting) => "starting".to_owned(),
        Some(ServerState::Failed(error)) => format!("failed: {error}"),
        Some(ServerState::Ready(connection)) if connection.has_ended() => "ended".to_owned(),
        Some(ServerState::Ready(connection)) => {
            let tools = counted(connection.tools.as_ref().map_or(0, Vec::len), "tool");
            format!("ready, {tools}, {}", counted(connection.prompts.len(), "prompt"))
        }
    }
}
