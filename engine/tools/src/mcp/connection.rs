//! One MCP server, over stdio or streamable HTTP.
//!
//! rmcp changes fast, so all use of it is in this file, and only our own types leave it.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use praisonai_workspace::shell::{PipedProcess, SystemShell};
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, ContentBlock, GetPromptRequestParams, ResourceContents};
use rmcp::service::{RoleClient, RunningService, ServiceExt};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::{Map, Value};
use tokio::time::timeout;

use super::config::{ServerConfig, as_text};
use super::error::{McpError, StartError};

type Client = RunningService<RoleClient, ()>;

/// What starts local servers.
#[derive(Clone)]
pub(super) struct Launcher {
    pub(super) system: SystemShell,
    /// The folder that they run in.
    pub(super) root: PathBuf,
}

/// A tool as its server describes it.
pub(super) struct ListedTool {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) schema: Value,
}

/// A prompt that an MCP server offers. The user calls it as a slash command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    /// The server, as the config names it.
    pub server: String,
    /// The prompt, as the server names it.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// The names of its arguments, in order.
    pub parameters: Vec<String>,
}

/// What a tool answered.
pub(super) struct ToolAnswer {
    pub(super) text: String,
    pub(super) is_error: bool,
}

pub(super) struct Connection {
    client: Client,
    /// `None` if it would not list them.
    pub(super) tools: Option<Vec<ListedTool>>,
    pub(super) prompts: Vec<Prompt>,
    timeout: Duration,
    /// Dropping it ends a local server.
    _process: Option<PipedProcess>,
}

impl Connection {
    /// Connects, and lists the server's tools and prompts.
    pub(super) async fn open(
        server: &str,
        settings: &Value,
        launcher: &Launcher,
    ) -> Result<Self, StartError> {
        let config = ServerConfig::parse(settings)?;
        match timeout(config.timeout(), Self::connect(server, &config, launcher)).await {
            Ok(connected) => connected,
            Err(_) => Err(StartError::Timeout(config.timeout())),
        }
    }

    async fn connect(
        server: &str,
        config: &ServerConfig,
        launcher: &Launcher,
    ) -> Result<Self, StartError> {
        let mut process = None;
        let client = match &config.url {
            Some(url) => over_http(url, &config.headers).await?,
            None => over_pipes(process.insert(launch(config, launcher)?)).await?,
        };
        let tools = list_tools(server, &client).await;
        let prompts = list_prompts(server, &client).await;
        Ok(Self { client, tools, prompts, timeout: config.timeout(), _process: process })
    }

    pub(super) fn has_ended(&self) -> bool {
        self.client.is_transport_closed()
    }

    pub(super) async fn call_tool(
        &self,
        name: String,
        arguments: Map<String, Value>,
    ) -> Result<ToolAnswer, McpError> {
        let request = CallToolRequestParams::new(name).with_arguments(arguments);
        let answer = self.in_time(self.client.call_tool(request)).await?;
        let pieces: Vec<_> = answer.content.into_iter().map(readable).collect();
        let mut text = pieces.join("\n");
        if text.is_empty()
            && let Some(structured) = &answer.structured_content
        {
            text = as_text(structured);
        }
        Ok(ToolAnswer { text, is_error: answer.is_error == Some(true) })
    }

    pub(super) async fn get_prompt(
        &self,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<String, McpError> {
        let request = GetPromptRequestParams::new(name).with_arguments(arguments);
        let answer = self.in_time(self.client.get_prompt(request)).await?;
        let messages: Vec<_> =
            answer.messages.into_iter().map(|message| readable(message.content)).collect();
        Ok(messages.join("\n\n"))
    }

    async fn in_time<T>(
        &self,
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<T, McpError> {
        match timeout(self.timeout, request).await {
            Ok(answer) => answer.map_err(|error| McpError::Failed(error.into())),
            Err(_) => Err(McpError::Timeout(self.timeout)),
        }
    }
}

/// A server need not have tools, so a failure to list them does not stop it.
async fn list_tools(server: &str, client: &Client) -> Option<Vec<ListedTool>> {
    let tools = client
        .list_all_tools()
        .await
        .inspect_err(|error| note_unlisted(server, "tools", error))
        .ok()?;
    let listed = tools.into_iter().map(|tool| ListedTool {
        name: tool.name.into_owned(),
        description: tool.description.unwrap_or_default().into_owned(),
        schema: Value::Object(Map::clone(&tool.input_schema)),
    });
    Some(listed.collect())
}

async fn list_prompts(server: &str, client: &Client) -> Vec<Prompt> {
    let prompts = client
        .list_all_prompts()
        .await
        .inspect_err(|error| note_unlisted(server, "prompts", error));
    let listed = prompts.unwrap_or_default().into_iter().map(|prompt| Prompt {
        server: server.to_owned(),
        name: prompt.name,
        description: prompt.description.unwrap_or_default(),
        parameters: prompt.arguments.into_iter().flatten().map(|argument| argument.name).collect(),
    });
    listed.collect()
}

fn note_unlisted(server: &str, what: &str, error: &ServiceError) {
    // An error of the transport may quote the address, which may hold a token.
    let reason = match error {
        ServiceError::McpError(refusal) => &refusal.message,
        _ => "the request failed",
    };
    tracing::debug!(server, "an MCP server listed no {what}: {reason}");
}

/// What a model can read of one piece of content.
fn readable(content: ContentBlock) -> String {
    let kind = match content {
        ContentBlock::Text(content) => return content.text,
        ContentBlock::ResourceLink(link) => return link.uri,
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => return text,
            _ => "resource",
        },
        ContentBlock::Image(_) => "image",
        ContentBlock::Audio(_) => "audio",
        _ => "unknown",
    };
    format!("[{kind} content]")
}

async fn over_http(url: &str, headers: &BTreeMap<String, String>) -> Result<Client, StartError> {
    let mut parsed = HashMap::new();
    for (name, value) in headers {
        let name = name.parse().map_err(|_| StartError::MalformedHeader)?;
        let value = value.parse().map_err(|_| StartError::MalformedHeader)?;
        parsed.insert(name, value);
    }
    let settings = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(parsed);
    let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if !url.starts_with("https") {
        // Loading the system's certificates is slow, and plain HTTP needs none.
        http = http.tls_certs_only([]);
    }
    let http = http.build().map_err(StartError::HttpClient)?;
    let transport = StreamableHttpClientTransport::with_client(http, settings);
    // rmcp's error is dropped because it quotes the address, which may hold a token.
    ().serve(transport).await.map_err(|error| match error.auth_challenge() {
        Some(_) => StartError::Unauthorized,
        None => StartError::WrongAddress,
    })
}

async fn over_pipes(process: &mut PipedProcess) -> Result<Client, StartError> {
    let missing = || StartError::Pipes(io::ErrorKind::BrokenPipe.into());
    let output = process.child.stdout.take().ok_or_else(missing)?;
    let input = process.child.stdin.take().ok_or_else(missing)?;
    let output = tokio::process::ChildStdout::from_std(output).map_err(StartError::Pipes)?;
    let input = tokio::process::ChildStdin::from_std(input).map_err(StartError::Pipes)?;
    ().serve((output, input)).await.map_err(|error| {
        tracing::debug!("the handshake with a local MCP server failed: {error}");
        StartError::NoHandshake
    })
}

fn launch(config: &ServerConfig, launcher: &Launcher) -> Result<PipedProcess, StartError> {
    let Launcher { system, root } = launcher;
    let (program, arguments) = config.command_line()?;
    let mut command = system.command(program.as_ref());
    command.args(arguments).envs(config.environment()).current_dir(root);
    let mut process =
        system.start(&mut command).map_err(|source| StartError::Spawn { program, source })?;
    // A server whose log nobody read would stall once the pipe was full.
    if let Some(mut log) = process.child.stderr.take() {
        std::thread::spawn(move || io::copy(&mut log, &mut io::sink()));
    }
    Ok(process)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn content_that_is_not_text_is_named() -> serde_json::Result<()> {
        for (content, expected) in [
            (json!({"type": "text", "text": "hi"}), "hi"),
            (json!({"type": "resource", "resource": {"uri": "a:b", "text": "inner"}}), "inner"),
            (
                json!({"type": "resource", "resource": {"uri": "a:b", "blob": ""}}),
                "[resource content]",
            ),
            (json!({"type": "resource_link", "uri": "a:b", "name": "b"}), "a:b"),
            (json!({"type": "image", "data": "", "mimeType": "image/png"}), "[image content]"),
        ] {
            assert_eq!(readable(serde_json::from_value(content)?), expected);
        }
        Ok(())
    }
}
