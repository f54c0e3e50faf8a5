//! The configured MCP servers: their states, tools and prompts.

mod connection;
mod tool;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use praisonai_state::words::counted;
use serde_json::{Value, json};
use tokio::time::Instant;

use self::connection::Connection;
use self::tool::Remote;
use crate::Tool;
use crate::shell::SystemShell;

/// How long after the start a request still waits for servers.
const SETTLING: Duration = Duration::from_secs(5);

/// What starts local servers, and the folder that they run in.
type Launcher = (SystemShell, PathBuf);

#[derive(Default)]
struct State {
    /// `None` while it starts.
    servers: BTreeMap<String, Option<Result<Arc<Connection>, String>>>,
    started: Option<Instant>,
    problems: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Mcp {
    configs: BTreeMap<String, Value>,
    launcher: Option<Launcher>,
    state: Arc<Mutex<State>>,
}

pub struct Prompt {
    pub server: String,
    pub name: String,
    pub description: String,
    pub parameters: Vec<String>,
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(
        || if value.is_null() { String::new() } else { value.to_string() },
        str::to_owned,
    )
}

/// What a model can read of one piece of content.
fn content(piece: &Value) -> String {
    piece
        .get("text")
        .or(piece.pointer("/resource/text"))
        .or(piece.get("uri"))
        .map_or_else(|| format!("[{} content]", text(&piece["type"])), text)
}

impl Mcp {
    /// Local servers run in `root`. None starts before [`start`](Self::start).
    pub fn new(configs: BTreeMap<String, Value>, system: SystemShell, root: PathBuf) -> Self {
        Self { configs, launcher: Some((system, root)), state: Arc::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Connects in the background, on the current runtime.
    pub fn start(&self) {
        self.state().started = Some(Instant::now());
        for (name, config) in self
            .configs
            .clone()
            .into_iter()
            .filter(|(_, config)| config["enabled"] != false && config["disabled"] != true)
        {
            self.state().servers.insert(name.clone(), None);
            let this = self.clone();
            tokio::spawn(async move {
                let connected =
                    Connection::open(&config, this.launcher.as_ref()).await.map(Arc::new);
                let mut state = this.state();
                state.problems.extend(
                    connected
                        .as_ref()
                        .err()
                        .map(|why| format!("Skipped the MCP server {name}: {why}.")),
                );
                state.servers.insert(name, Some(connected));
            });
        }
    }

    /// Ends the local servers.
    pub fn stop(&self) {
        self.state().servers.clear();
    }

    /// Waits for the servers that are starting, but not for long after the start.
    pub async fn settle(&self) {
        let is_starting = |state: &State| {
            state.started.is_some_and(|start| start.elapsed() < SETTLING)
                && state.servers.values().any(Option::is_none)
        };
        while is_starting(&self.state()) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    pub fn take_problems(&self) -> Vec<String> {
        std::mem::take(&mut self.state().problems)
    }

    fn ready(&self) -> Vec<(String, Arc<Connection>)> {
        self.state()
            .servers
            .iter()
            .filter_map(|(name, server)| Some((name.clone(), server.clone()?.ok()?)))
            .collect()
    }

    /// A line for each server.
    pub fn status(&self) -> Vec<String> {
        let describe = |name: &String| match self.state().servers.get(name) {
            None => "disabled".to_owned(),
            Some(None) => "starting".to_owned(),
            Some(Some(Err(why))) => format!("failed: {why}"),
            Some(Some(Ok(server))) if server.has_ended() => "ended".to_owned(),
            Some(Some(Ok(server))) => format!(
                "ready, {}, {}",
                counted(server.tools.len(), "tool"),
                counted(server.prompts.len(), "prompt")
            ),
        };
        self.configs.keys().map(|name| format!("{name}: {}", describe(name))).collect()
    }

    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let mut tools = Vec::<Arc<dyn Tool>>::new();
        let mut taken = BTreeSet::new();
        // Of two with one name, the later keeps it, as with commands.
        for (server, connection) in self.ready().iter().rev() {
            for tool in connection.tools.iter().rev() {
                tools.push(Arc::new(Remote::new(server, tool, connection.clone(), &mut taken)));
            }
        }
        tools.reverse();
        tools
    }

    pub fn prompts(&self) -> Vec<Prompt> {
        let prompt = |server: &String, prompt: &Value| {
            let parameters = prompt["arguments"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|parameter| text(&parameter["name"]))
                .collect();
            Prompt {
                server: server.clone(),
                name: text(&prompt["name"]),
                description: text(&prompt["description"]),
                parameters,
            }
        };
        self.ready()
            .iter()
            .flat_map(|(server, connection)| {
                connection.prompts.iter().map(|json| prompt(server, json))
            })
            .collect()
    }

    /// The text of a server's prompt.
    pub async fn prompt(
        &self,
        server: &str,
        name: &str,
        arguments: impl Iterator<Item = (String, String)>,
    ) -> Result<String, String> {
        let (_, connection) =
            self.ready().into_iter().find(|(own, _)| own == server).ok_or("the server is gone")?;
        let request = json!({"name": name, "arguments": arguments.collect::<Value>()});
        let answer = connection.get_prompt(request).await?;
        Ok(answer["messages"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|message| content(&message["content"]))
            .collect::<Vec<_>>()
            .join("\n\n"))
    }
}
