//! The MCP client. All use of rmcp is here, and its types cross into ours as JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use praisonai_state::ToolSpec;
use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_state::words::{counted, excerpt, head};
use rmcp::service::{RoleClient, RunningService, ServiceExt};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, timeout};

use crate::shell::{Helper, SystemShell};
use crate::{Access, Effect, Plan, Planning, Running, Tool, ToolError};

/// How long after the start a request still waits for servers.
const SETTLING: Duration = Duration::from_secs(5);
const RESULT_CHARS: usize = 50_000;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Config {
    r#type: String,
    /// A program, or a list of it and its arguments.
    command: Value,
    args: Vec<String>,
    #[serde(alias = "environment")]
    env: BTreeMap<String, Value>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    enabled: Option<bool>,
    /// In milliseconds.
    timeout: Option<u64>,
}

struct Connection {
    client: RunningService<RoleClient, ()>,
    tools: Vec<Value>,
    prompts: Vec<Value>,
    timeout: Duration,
    _process: Option<Helper>,
}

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
    launcher: Option<(SystemShell, PathBuf)>,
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
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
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
                let connected = this.connect(&config).await.map(Arc::new);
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

    async fn connect(&self, config: &Value) -> Result<Connection, String> {
        let config = Config::deserialize(config).map_err(|error| error.to_string())?;
        let (limit, failed) = (
            Duration::from_millis(config.timeout.unwrap_or(60_000)),
            |error: &dyn std::fmt::Display| excerpt(&error.to_string(), 200),
        );
        let connect = async {
            let (client, process) = match &config.url {
                _ if config.r#type == "sse" => {
                    return Err(
                        "the old SSE transport is not supported; use its streamable HTTP address"
                            .to_owned(),
                    );
                }
                Some(url) => {
                    let headers = config
                        .headers
                        .iter()
                        .map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)))
                        .collect::<Option<_>>();
                    let settings = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                        .custom_headers(headers.ok_or("a header is malformed")?);
                    let http =
                        reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
                    let http =
                        if url.starts_with("https") { http } else { http.tls_certs_only([]) }
                            .build()
                            .map_err(|error| failed(&error))?;
                    // The error would quote the address, which may hold a token.
                    (
                        ().serve(StreamableHttpClientTransport::with_client(http, settings))
                            .await
                            .map_err(|_| "its address does not answer as an MCP server")?,
                        None,
                    )
                }
                None => {
                    let mut process = self.launch(&config)?;
                    let (output, input) = process
                        .child
                        .stdout
                        .take()
                        .zip(process.child.stdin.take())
                        .ok_or("it has no pipes")?;
                    let pipes = tokio::process::ChildStdout::from_std(output).and_then(|output| {
                        Ok((output, tokio::process::ChildStdin::from_std(input)?))
                    });
                    (
                        ().serve(pipes.map_err(|error| failed(&error))?)
                            .await
                            .map_err(|_| "it ended, or does not speak MCP")?,
                        Some(process),
                    )
                }
            };
            // A server need not have both.
            let tools = client
                .list_all_tools()
                .await
                .unwrap_or_default()
                .iter()
                .map(|tool| json!(tool))
                .collect();
            let prompts = client
                .list_all_prompts()
                .await
                .unwrap_or_default()
                .iter()
                .map(|prompt| json!(prompt))
                .collect();
            Ok(Connection { client, tools, prompts, timeout: limit, _process: process })
        };
        timeout(limit, connect)
            .await
            .map_err(|_| format!("it did not answer in {} s", limit.as_secs_f64()))?
    }

    fn launch(&self, config: &Config) -> Result<Helper, String> {
        let (system, root) = self.launcher.as_ref().ok_or("no program can be started here")?;
        let words: Vec<_> = config
            .command
            .as_array()
            .map_or_else(|| vec![text(&config.command)], |words| words.iter().map(text).collect());
        let (program, arguments) = words
            .split_first()
            .filter(|(program, _)| !program.is_empty())
            .ok_or("it has neither a `command` nor a `url`")?;
        let mut command = system.command(program.as_ref());
        command
            .args(arguments)
            .args(&config.args)
            .envs(config.env.iter().map(|(name, value)| (name, text(value))))
            .current_dir(root);
        let mut process = system
            .start(&mut command)
            .map_err(|error| format!("`{program}` did not start: {error}"))?;
        let log = process.child.stderr.take();
        std::thread::spawn(move || {
            log.map(|mut log| std::io::copy(&mut log, &mut std::io::sink()))
        });
        Ok(process)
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
            Some(Some(Ok(server))) if server.client.is_transport_closed() => "ended".to_owned(),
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
        for (server, connection) in self.ready() {
            for tool in &connection.tools {
                let name = format!("mcp__{server}__{}", text(&tool["name"]))
                    .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
                let spec = ToolSpec {
                    name: head(&name, 64).to_owned(),
                    description: head(&text(&tool["description"]), 2000).to_owned(),
                    parameters: tool["inputSchema"].clone(),
                };
                tools.push(Arc::new(Remote {
                    spec,
                    name: text(&tool["name"]),
                    connection: connection.clone(),
                }));
            }
        }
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
        let request = serde_json::from_value(
            json!({"name": name, "arguments": arguments.collect::<Value>()}),
        )
        .map_err(|error| error.to_string())?;
        let answer = connection.answer(connection.client.get_prompt(request)).await?;
        Ok(answer["messages"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|message| content(&message["content"]))
            .collect::<Vec<_>>()
            .join("\n\n"))
    }
}

impl Connection {
    async fn answer(
        &self,
        request: impl Future<Output = Result<impl serde::Serialize, rmcp::ServiceError>>,
    ) -> Result<Value, String> {
        let answer = timeout(self.timeout, request).await.map_err(|_| {
            format!("the MCP server did not answer in {} s", self.timeout.as_secs_f64())
        })?;
        answer
            .map(|answer| json!(answer))
            .map_err(|error| format!("the MCP server failed: {error}"))
    }
}

struct Remote {
    spec: ToolSpec,
    /// As the server knows it.
    name: String,
    connection: Arc<Connection>,
}

impl Tool for Remote {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    /// A server's own word that a tool only reads is not taken for it.
    fn effect(&self) -> Effect {
        Effect::Execute
    }

    fn plan(&self, arguments: &Map<String, Value>, _: &Planning) -> Result<Plan, ToolError> {
        let (request, connection) = (
            serde_json::from_value(json!({"name": self.name, "arguments": arguments}))
                .map_err(|error| error.to_string())?,
            self.connection.clone(),
        );
        let action = |running: Running| async move {
            let Some(answer) = running
                .cancel
                .run_until_cancelled(connection.answer(connection.client.call_tool(request)))
                .await
            else {
                return Ok(ToolResult::interrupted());
            };
            let answer = answer?;
            let said = answer["content"]
                .as_array()
                .into_iter()
                .flatten()
                .map(content)
                .collect::<Vec<_>>()
                .join("\n");
            let said = if said.is_empty() { text(&answer["structuredContent"]) } else { said };
            let kept = head(&said, RESULT_CHARS);
            let outcome = if answer["isError"] == true { Outcome::Error } else { Outcome::Ok };
            Ok(ToolResult::new(
                outcome,
                format!(
                    "{kept}{}",
                    if kept.len() < said.len() { "\n[The rest is left out.]" } else { "" }
                ),
                excerpt(kept, 60),
            ))
        };
        Ok(Plan {
            access: Access::Other(json!(arguments).to_string()),
            preview: Preview::None,
            action: Box::new(|running| action(running).boxed()),
        })
    }
}
