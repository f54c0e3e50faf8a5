//! One connection to an MCP server, over stdio or streamable HTTP, in either revision of the protocol.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use praisonai_state::Secrets;
use praisonai_state::words::{excerpt, tail};
use praisonai_workspace::shell::{PipedProcess, SystemShell};
use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequestParams, GetPromptRequestParams, ProtocolVersion, ReadResourceRequestParams,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, StreamableHttpClientTransportConfig,
};
use serde_json::{Map, Value};
use tokio::time::{sleep, timeout};

use super::config::ServerConfig;
use super::content::Content;
use super::error::{McpError, StartError};
use super::handler::Handler;
use super::oauth::Login;

/// How much of the end of a local server's log is kept.
const LOG_CHARS: usize = 2000;
/// How long the log of a server that has ended may take to be read.
const LOG_DELAY: Duration = Duration::from_millis(50);

pub(super) type Client = RunningService<RoleClient, Handler>;

/// What connections are made with.
#[derive(Clone)]
pub struct Launcher {
    /// Starts local servers, and a browser.
    pub system: SystemShell,
    /// The folder that local servers run in.
    pub root: PathBuf,
    /// The folder in which logins are kept, if there is a home.
    pub logins: Option<PathBuf>,
    /// Gets each token that is used.
    pub secrets: Secrets,
}

pub(super) struct Connection {
    pub(super) client: Client,
    timeout: Duration,
    log: Log,
    /// Dropping it ends a local server.
    _process: Option<PipedProcess>,
}

/// The end of what a local server has written to stderr.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<String>>);

impl Connection {
    pub(super) async fn open(
        config: &ServerConfig,
        launcher: &Launcher,
        handler: &Handler,
    ) -> Result<Self, StartError> {
        let log = Log::default();
        let connecting = async {
            match &config.url {
                Some(url) => Ok((over_http(url, config, launcher, handler).await?, None)),
                None => over_pipes(config, launcher, handler, &log)
                    .await
                    .map(|(client, process)| (client, Some(process))),
            }
        };
        match timeout(config.timeout(), connecting).await {
            Ok(Ok((client, process))) => {
                Ok(Self { client, timeout: config.timeout(), log, _process: process })
            }
            Ok(Err(StartError::NoHandshake(_))) => {
                Err(StartError::NoHandshake(log.last_words().await))
            }
            Ok(Err(error)) => Err(error),
            Err(_) => Err(StartError::Timeout(config.timeout(), log.last_words().await)),
        }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.client.is_transport_closed()
    }

    pub(super) async fn call_tool(
        &self,
        name: String,
        arguments: Map<String, Value>,
    ) -> Result<Content, McpError> {
        let request = CallToolRequestParams::new(name).with_arguments(arguments);
        Ok(Content::of_call(self.in_time(self.client.call_tool(request)).await?))
    }

    pub(super) async fn get_prompt(
        &self,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<Content, McpError> {
        let request = GetPromptRequestParams::new(name).with_arguments(arguments);
        let answer = self.in_time(self.client.get_prompt(request)).await?;
        Ok(Content::of_blocks(answer.messages.into_iter().map(|message| message.content), "\n\n"))
    }

    pub(super) async fn read_resource(&self, uri: &str) -> Result<Content, McpError> {
        let answer =
            self.in_time(self.client.read_resource(ReadResourceRequestParams::new(uri))).await?;
        Ok(Content::of_resources(answer.contents))
    }

    /// The time that the user takes over a question of the server's is not held against it.
    pub(super) async fn in_time<T>(
        &self,
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<T, McpError> {
        let mut request = Box::pin(request);
        let answer = loop {
            match timeout(self.timeout, &mut request).await {
                Ok(answer) => break answer,
                Err(_) if self.client.service().has_been_asking() => {}
                Err(_) => return Err(McpError::Timeout(self.timeout)),
            }
        };
        match answer {
            Ok(answer) => Ok(answer),
            Err(ServiceError::McpError(refusal)) => {
                Err(McpError::Refused(refusal.message.into_owned()))
            }
            Err(ServiceError::ResponseDecode { path, source, .. }) => {
                Err(McpError::Malformed(format!("{path}: {source}")))
            }
            // An error of the transport may quote the address, which may hold a token.
            Err(ServiceError::TransportSend(error)) => {
                Err(match challenge_in(error.error.as_ref()) {
                    Some(challenge) => McpError::Unauthorized {
                        server: self.client.service().server.clone(),
                        challenge,
                    },
                    None => McpError::Broken(self.log.last_words().await),
                })
            }
            Err(ServiceError::TransportClosed) => {
                Err(McpError::Broken(self.log.last_words().await))
            }
            Err(other) => Err(McpError::Refused(other.to_string())),
        }
    }
}

impl Log {
    /// A server whose log nobody read would stall once the pipe was full.
    fn follow(&self, mut stream: impl Read + Send + 'static) {
        let log = self.0.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = stream.read(&mut buffer) {
                let mut text = log.lock();
                *text = tail(
                    &format!("{text}{}", String::from_utf8_lossy(&buffer[..count])),
                    LOG_CHARS,
                )
                .to_owned();
            }
        });
    }

    /// Its last lines as a clause to add to a message, or nothing.
    async fn last_words(&self) -> String {
        sleep(LOG_DELAY).await;
        let text = self.0.lock();
        // A trace of the stack comes after Node's message, and says less.
        let lines: Vec<_> = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with("at "))
            .collect();
        match lines[lines.len().saturating_sub(5)..].join(" ") {
            words if words.is_empty() => words,
            words => format!(". Its last words: {}", excerpt(tail(&words, 500), 500)),
        }
    }
}

/// The `WWW-Authenticate` header of a refusal.
fn challenge_in(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    let required = error.downcast_ref::<AuthRequiredError>().map(|it| &it.www_authenticate_header);
    let wider =
        error.downcast_ref::<InsufficientScopeError>().map(|it| &it.www_authenticate_header);
    required.or(wider).cloned().or_else(|| challenge_in(error.source()?))
}

fn discovery() -> ClientLifecycleMode {
    ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] }
}

/// A web server answers even a request that it does not know, so the current revision is tried first.
async fn over_http(
    url: &str,
    config: &ServerConfig,
    launcher: &Launcher,
    handler: &Handler,
) -> Result<Client, StartError> {
    let mut headers = HashMap::new();
    for (name, value) in &config.headers {
        let name = name.parse().map_err(|_| StartError::MalformedHeader)?;
        headers.insert(name, value.parse().map_err(|_| StartError::MalformedHeader)?);
    }
    let http = AuthClient::new(
        praisonai_net::client().build().map_err(StartError::HttpClient)?,
        Login::of(url, launcher).restore().await?,
    );
    for lifecycle in [discovery(), ClientLifecycleMode::Initialize] {
        let settings =
            StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers.clone());
        let transport = StreamableHttpClientTransport::with_client(http.clone(), settings);
        match Box::pin(handler.clone().serve_with_lifecycle(transport, lifecycle)).await {
            Ok(client) => return Ok(client),
            // rmcp's error is dropped because it quotes the address, which may hold a token.
            Err(error) => {
                if let Some(challenge) = error.auth_challenge() {
                    return Err(StartError::Unauthorized {
                        server: handler.server.clone(),
                        challenge: challenge.to_owned(),
                    });
                }
            }
        }
    }
    Err(StartError::WrongAddress)
}

/// Some local servers stop answering after a request that they do not know, so the older handshake is
/// tried first. A server that refuses it is started anew.
async fn over_pipes(
    config: &ServerConfig,
    launcher: &Launcher,
    handler: &Handler,
    log: &Log,
) -> Result<(Client, PipedProcess), StartError> {
    let mut first_refusal = None;
    for lifecycle in [ClientLifecycleMode::Initialize, discovery()] {
        let mut process = launch(config, launcher)?;
        let missing = || StartError::Pipes(io::ErrorKind::BrokenPipe.into());
        log.follow(process.child.stderr.take().ok_or_else(missing)?);
        let output = process.child.stdout.take().ok_or_else(missing)?;
        let input = process.child.stdin.take().ok_or_else(missing)?;
        let output = tokio::process::ChildStdout::from_std(output).map_err(StartError::Pipes)?;
        let input = tokio::process::ChildStdin::from_std(input).map_err(StartError::Pipes)?;
        match Box::pin(handler.clone().serve_with_lifecycle((output, input), lifecycle)).await {
            Ok(client) => return Ok((client, process)),
            Err(ClientInitializeError::JsonRpcError(refusal)) => {
                first_refusal.get_or_insert(refusal.message.into_owned());
            }
            Err(error) => {
                tracing::debug!("the handshake with a local MCP server failed: {error}");
                break;
            }
        }
    }
    Err(first_refusal.map_or(StartError::NoHandshake(String::new()), StartError::Refused))
}

fn launch(config: &ServerConfig, launcher: &Launcher) -> Result<PipedProcess, StartError> {
    let Launcher { system, root, .. } = launcher;
    let (program, arguments) = config.command_line()?;
    let mut command = system.command(program.as_ref());
    command.args(arguments).envs(config.environment()).current_dir(root.join(&config.cwd));
    system.start(&mut command).map_err(|source| StartError::Spawn { program, source })
}
