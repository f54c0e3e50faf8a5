//! One configured server, which is connected to again whenever its connection has been lost.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use praisonai_state::words::counted;
use rmcp::model::{ProtocolVersion, SubscriptionFilter};
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout};

use super::config::ServerConfig;
use super::connection::{Connection, Launcher};
use super::content::Content;
use super::error::{McpError, StartError};
use super::handler::Handler;
use super::oauth::Login;
use super::offer::{self, ListedTool, Prompt, Resource};
use crate::Host;

/// How long a turn waits for prompts and resources, once the tools are known.
const PATIENCE_FOR_EXTRAS: Duration = Duration::from_secs(1);

pub(super) struct Server {
    pub(super) name: String,
    config: ServerConfig,
    launcher: Launcher,
    handler: Handler,
    pub(super) state: Mutex<State>,
    /// Held while a connection is made, so that only one is.
    connecting: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub(super) struct State {
    connection: Option<Arc<Connection>>,
    /// Since when it has been starting, or listing what it has.
    pub(super) busy_since: Option<Instant>,
    /// Why it has no tools.
    pub(super) failure: Option<StartError>,
    /// When its login had last changed, as it was connected to.
    login_time: Option<SystemTime>,
    /// `None` until it has listed them.
    pub(super) tools: Option<Vec<ListedTool>>,
    pub(super) prompts: Vec<Prompt>,
    pub(super) resources: Vec<Resource>,
    pub(super) instructions: Option<String>,
    /// What the user has not been told yet.
    pub(super) problems: Vec<String>,
}

impl Server {
    pub(super) fn new(name: &str, config: ServerConfig, launcher: Launcher) -> Self {
        let handler = Handler::new(name, launcher.system.clone());
        Self {
            name: name.to_owned(),
            config,
            launcher,
            handler,
            state: Mutex::default(),
            connecting: tokio::sync::Mutex::default(),
        }
    }

    pub(super) fn timeout(&self) -> Duration {
        self.config.timeout()
    }

    /// Whether what it offers has changed, or the user has logged in since it was connected to.
    pub(super) fn is_stale(&self) -> bool {
        let state = self.state.lock();
        state.busy_since.is_none()
            && (self.handler.has_changed.load(Ordering::Relaxed)
                || self.login_time() != state.login_time)
    }

    /// Connects if need be and lists what it has, in the background.
    pub(super) fn start(self: &Arc<Self>) {
        self.state.lock().busy_since = Some(Instant::now());
        let server = self.clone();
        tokio::spawn(async move {
            let failure = server.list().await.err();
            let mut state = server.state.lock();
            if let Some(error) = &failure {
                tracing::debug!(server = server.name, "MCP server skipped: {error}");
                state.problems.push(format!(
                    "Skipped the MCP server {}: {}.",
                    server.name,
                    error.to_string().trim_end_matches('.')
                ));
            }
            (state.failure, state.busy_since) = (failure, None);
        });
    }

    pub(super) fn stop(&self) {
        *self.state.lock() = State::default();
    }

    pub(super) async fn list(self: &Arc<Self>) -> Result<(), StartError> {
        self.handler.has_changed.store(false, Ordering::Relaxed);
        let connection = self.connection().await?;
        connection.client.clear_response_cache().await;
        let info = connection.client.peer_info();
        let offers = info.as_ref().map(|info| info.capabilities.clone()).unwrap_or_default();
        self.state.lock().instructions = info.and_then(|info| info.instructions.clone());

        let tools = match offer::tools(&connection).await {
            Ok((mut tools, odd)) => {
                tools.retain(|tool| self.config.offers(&tool.name));
                let mut state = self.state.lock();
                state.tools = Some(tools);
                if odd > 0 {
                    state.problems.push(format!(
                        "Skipped {} of the MCP server {}: each needs a name.",
                        counted(odd, "tool"),
                        self.name
                    ));
                }
                Ok(())
            }
            Err(McpError::Unauthorized { server, challenge }) => {
                return Err(StartError::Unauthorized { server, challenge });
            }
            // A server need not have tools.
            Err(_) if offers.tools.is_none() => Ok(()),
            Err(error) => Err(StartError::Unlisted(error)),
        };
        let server = self.clone();
        let extras = tokio::spawn(async move {
            let prompts = async {
                if offers.prompts.is_some() {
                    let listed = offer::prompts(&connection, &server.name).await;
                    server.keep(listed, "prompts", |state| &mut state.prompts);
                }
            };
            let resources = async {
                if offers.resources.is_some() {
                    let listed = offer::resources(&connection, &server.name).await;
                    server.keep(listed, "resources", |state| &mut state.resources);
                    let templates = offer::templates(&connection, &server.name).await;
                    server.state.lock().resources.extend(templates);
                }
            };
            tokio::join!(prompts, resources);
        });
        if timeout(PATIENCE_FOR_EXTRAS, extras).await.is_err() {
            tracing::debug!(
                server = self.name,
                "an MCP server is slow to list its prompts or resources"
            );
        }
        tools
    }

    fn keep<T>(
        &self,
        listed: Result<Vec<T>, McpError>,
        what: &str,
        place: fn(&mut State) -> &mut Vec<T>,
    ) {
        let mut state = self.state.lock();
        match listed {
            Ok(items) => *place(&mut state) = items,
            Err(error) => state
                .problems
                .push(format!("The MCP server {} listed no {what}: {error}.", self.name)),
        }
    }

    /// The live connection. A server that has ended is started again.
    pub(super) async fn connection(&self) -> Result<Arc<Connection>, StartError> {
        let _only_one = self.connecting.lock().await;
        let login_time = self.login_time();
        let kept = {
            let mut state = self.state.lock();
            let is_same_login = std::mem::replace(&mut state.login_time, login_time) == login_time;
            state.connection.take_if(|connection| connection.has_ended() || !is_same_login);
            state.connection.clone()
        };
        if let Some(connection) = kept {
            return Ok(connection);
        }
        let connection =
            Arc::new(Connection::open(&self.config, &self.launcher, &self.handler).await?);
        self.listen_for_changes(&connection);
        self.state.lock().connection = Some(connection.clone());
        Ok(connection)
    }

    /// In the current revision, a server tells of changes only those who ask.
    fn listen_for_changes(&self, connection: &Connection) {
        let Some(info) = connection.client.peer_info() else { return };
        let tells =
            info.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true));
        if !tells || info.protocol_version != ProtocolVersion::LATEST {
            return;
        }
        let (peer, has_changed) =
            (connection.client.peer().clone(), self.handler.has_changed.clone());
        tokio::spawn(async move {
            let Ok(mut news) =
                peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await
            else {
                return;
            };
            while let Ok(Some(_)) = news.next().await {
                has_changed.store(true, Ordering::Relaxed);
            }
        });
    }

    /// Calls a tool. Through `host`, the server may ask the user something meanwhile.
    pub(super) async fn call(
        &self,
        tool: String,
        arguments: Map<String, Value>,
        host: Option<Arc<dyn Host>>,
    ) -> Result<Content, McpError> {
        let connection = self.connection().await?;
        *self.handler.host.lock() = host;
        let _forgets_host = Forget(&self.handler);
        let answer = connection.call_tool(tool, arguments).await;
        match (&answer, &self.config.url) {
            (Err(McpError::Unauthorized { challenge, .. }), Some(url)) => {
                Login::of(url, &self.launcher).note_challenge(challenge);
            }
            (Err(McpError::Broken(_)), _) => self.state.lock().connection = None,
            _ => {}
        }
        answer
    }

    pub(super) fn describe(&self) -> String {
        let state = self.state.lock();
        match &state.failure {
            _ if state.busy_since.is_some() => "starting".to_owned(),
            Some(error) => format!("failed: {error}"),
            None if state.connection.as_ref().is_none_or(|connection| connection.has_ended()) => {
                "ended, and starts again at its next use".to_owned()
            }
            None => {
                let tools = counted(state.tools.as_ref().map_or(0, Vec::len), "tool");
                let resources = if state.resources.is_empty() {
                    String::new()
                } else {
                    format!(", {}", counted(state.resources.len(), "resource"))
                };
                format!("ready, {tools}, {}{resources}", counted(state.prompts.len(), "prompt"))
            }
        }
    }

    fn login_time(&self) -> Option<SystemTime> {
        Login::of(self.config.url.as_ref()?, &self.launcher).time()
    }
}

/// Lets go of the run at the end of its call, even if that is cancelled.
struct Forget<'a>(&'a Handler);

impl Drop for Forget<'_> {
    fn drop(&mut self) {
        *self.0.host.lock() = None;
    }
}
