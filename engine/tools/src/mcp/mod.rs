//! The configured MCP servers: their states, tools, prompts and resources.
//!
//! Servers start in the background, so none delays the prompt. One that fails is named once, and
//! the work goes on without it. rmcp changes fast, so only our own types leave this module.

mod config;
mod connection;
mod content;
mod error;
mod form;
mod handler;
mod oauth;
mod offer;
mod server;
mod tool;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use praisonai_state::words::head;
use serde_json::Value;

use self::config::ServerConfig;
pub use self::config::{command_words, is_enabled, unknown_keys, why_unusable};
pub use self::connection::Launcher;
pub use self::content::Content;
pub use self::error::{LoginError, McpError};
pub use self::oauth::{log_in, log_out};
pub use self::offer::{Prompt, Resource};
use self::server::Server;
use self::tool::McpTool;
pub use self::tool::access_of;
use crate::{Tool, mcp_name};

/// How long someone at a prompt waits for a server that is starting.
const SETTLING: Duration = Duration::from_secs(5);
const SETTLING_POLL: Duration = Duration::from_millis(5);
const INSTRUCTION_CHARS: usize = 4000;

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
    started: Arc<Mutex<Started>>,
}

#[derive(Default)]
struct Started {
    /// Those that are turned on, and whose settings can be read.
    servers: Vec<Arc<Server>>,
    /// What the user has not been told yet of the others.
    problems: Vec<String>,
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
    /// None starts before [`start`](Self::start).
    pub fn new(settings: BTreeMap<String, Value>, launcher: Launcher) -> Self {
        Self { settings, launcher: Some(launcher), started: Arc::default() }
    }

    /// Servers that are never started. Rules may name them all the same.
    pub fn unstarted(settings: BTreeMap<String, Value>) -> Self {
        Self { settings, ..Self::default() }
    }

    /// Connects in the background, on the current runtime.
    pub fn start(&self) {
        let Some(launcher) = &self.launcher else { return };
        let mut started = Started::default();
        for (name, settings) in &self.settings {
            if !is_enabled(settings) {
                tracing::debug!(server = name, "MCP server skipped: its settings turn it off");
                continue;
            }
            match ServerConfig::parse(settings) {
                Ok(config) => {
                    started.servers.push(Arc::new(Server::new(name, config, launcher.clone())));
                }
                Err(error) => {
                    started.problems.push(format!("Skipped the MCP server {name}: {error}."));
                }
            }
        }
        started.servers.iter().for_each(Server::start);
        *self.started.lock() = started;
    }

    /// Ends the local servers.
    pub fn stop(&self) {
        for server in std::mem::take(&mut self.started.lock().servers) {
            server.stop();
        }
    }

    /// Has each server whose offer has changed list it again, and says whether there was any.
    pub fn refresh(&self) -> bool {
        let stale: Vec<_> = self.servers().into_iter().filter(|server| server.is_stale()).collect();
        stale.iter().for_each(Server::start);
        !stale.is_empty()
    }

    /// Waits for the servers that are starting, but not for long after their start.
    pub async fn settle(&self) {
        self.wait_up_to(SETTLING).await;
    }

    /// Waits for the servers that have been starting for less than this.
    pub async fn wait_up_to(&self, patience: Duration) {
        let is_awaited = |server: &Arc<Server>| {
            server.state.lock().busy_since.is_some_and(|since| since.elapsed() < patience)
        };
        while self.servers().iter().any(is_awaited) {
            tokio::time::sleep(SETTLING_POLL).await;
        }
    }

    /// The servers that are still starting, each with its timeout.
    pub fn starting(&self) -> Vec<(String, Duration)> {
        let busy =
            self.servers().into_iter().filter(|server| server.state.lock().busy_since.is_some());
        busy.map(|server| (server.name.clone(), server.timeout())).collect()
    }

    /// A sentence for each thing that has gone wrong since this was last asked.
    pub fn take_problems(&self) -> Vec<String> {
        let mut problems = std::mem::take(&mut self.started.lock().problems);
        for server in self.servers() {
            problems.append(&mut server.state.lock().problems);
        }
        problems
    }

    /// A line for each server.
    pub fn status(&self) -> Vec<String> {
        let describe =
            |(name, settings): (&String, &Value)| match (self.server(name), why_unusable(settings))
            {
                (Ok(server), _) => format!("{name}: {}", server.describe()),
                (_, Some(error)) => format!("{name}: failed: {error}"),
                _ => format!("{name}: disabled"),
            };
        self.settings.iter().map(describe).collect()
    }

    /// Each server's name, with whether its tools are known.
    pub fn readiness(&self) -> Vec<(String, bool)> {
        self.listing().servers.into_iter().map(|server| (server.name, server.has_listed)).collect()
    }

    /// Whether a server of this name is configured.
    pub fn has(&self, name: &str) -> bool {
        self.settings.contains_key(name)
    }

    /// What each server says of how it is to be used, by its name.
    pub fn instructions(&self) -> Vec<(String, String)> {
        let of = |server: Arc<Server>| {
            let text = head(server.state.lock().instructions.as_ref()?.trim(), INSTRUCTION_CHARS)
                .to_owned();
            if text.is_empty() { None } else { Some((server.name.clone(), text)) }
        };
        self.servers().into_iter().filter_map(of).collect()
    }

    pub(crate) fn listing(&self) -> Listing {
        let mut tools = Vec::<Arc<dyn Tool>>::new();
        let mut taken = BTreeSet::new();
        // Of two with one name, the later keeps it, as with commands.
        for server in self.servers().iter().rev() {
            let state = server.state.lock();
            for tool in state.tools.iter().flatten().rev() {
                tools.push(Arc::new(McpTool::new(server, tool, &mut taken)));
            }
            if !state.resources.is_empty() {
                tools.push(Arc::new(McpTool::for_resources(server, &mut taken)));
            }
        }
        tools.reverse();
        let servers = self.settings.keys().map(|name| ServerListing {
            name: name.clone(),
            has_listed: self.server(name).is_ok_and(|server| server.state.lock().tools.is_some()),
        });
        Listing { servers: servers.collect(), tools }
    }

    /// The prompts of the servers that are ready.
    pub fn prompts(&self) -> Vec<Prompt> {
        self.servers().iter().flat_map(|server| server.state.lock().prompts.clone()).collect()
    }

    /// The resources of the servers that are ready.
    pub fn resources(&self) -> Vec<Resource> {
        self.servers().iter().flat_map(|server| server.state.lock().resources.clone()).collect()
    }

    /// The text of a server's prompt.
    pub async fn prompt(
        &self,
        server: &str,
        name: &str,
        arguments: impl Iterator<Item = (String, String)>,
    ) -> Result<String, McpError> {
        let arguments = arguments.map(|(name, value)| (name, Value::String(value))).collect();
        Ok(self.server(server)?.connection().await?.get_prompt(name, arguments).await?.text)
    }

    /// The content of a server's resource.
    pub async fn resource(&self, server: &str, uri: &str) -> Result<Content, McpError> {
        self.server(server)?.connection().await?.read_resource(uri).await
    }

    fn servers(&self) -> Vec<Arc<Server>> {
        self.started.lock().servers.clone()
    }

    fn server(&self, name: &str) -> Result<Arc<Server>, McpError> {
        self.servers().into_iter().find(|server| server.name == name).ok_or(McpError::Gone)
    }
}
