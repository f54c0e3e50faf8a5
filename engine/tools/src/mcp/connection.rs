//! One MCP server, over stdio or streamable HTTP. All use of rmcp is here, and its types leave as JSON.

use std::collections::BTreeMap;
use std::time::Duration;

use praisonai_state::words::excerpt;
use rmcp::service::{RoleClient, RunningService, ServiceExt};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Launcher, text};
use crate::shell::Helper;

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

type Client = RunningService<RoleClient, ()>;

pub(super) struct Connection {
    client: Client,
    pub(super) tools: Vec<Value>,
    pub(super) prompts: Vec<Value>,
    timeout: Duration,
    _process: Option<Helper>,
}

impl Connection {
    pub(super) async fn open(config: &Value, launcher: Option<&Launcher>) -> Result<Self, String> {
        let config = Config::deserialize(config).map_err(|error| error.to_string())?;
        if config.r#type == "sse" {
            return Err("the old SSE transport is not supported; use its streamable HTTP address"
                .to_owned());
        }
        let limit = Duration::from_millis(config.timeout.unwrap_or(60_000));
        let open = async {
            let (client, process) = if let Some(url) = &config.url {
                (over_http(url, &config.headers).await?, None)
            } else {
                let mut process = launch(&config, launcher)?;
                (over_pipes(&mut process).await?, Some(process))
            };
            // A server need not have both.
            let tools = as_json(&client.list_all_tools().await.unwrap_or_default());
            let prompts = as_json(&client.list_all_prompts().await.unwrap_or_default());
            Ok(Self { client, tools, prompts, timeout: limit, _process: process })
        };
        timeout(limit, open)
            .await
            .map_err(|_| format!("it did not answer in {} s", limit.as_secs_f64()))?
    }

    pub(super) fn has_ended(&self) -> bool {
        self.client.is_transport_closed()
    }

    pub(super) async fn call_tool(&self, request: Value) -> Result<Value, String> {
        let request = serde_json::from_value(request).map_err(brief)?;
        self.answer(self.client.call_tool(request)).await
    }

    pub(super) async fn get_prompt(&self, request: Value) -> Result<Value, String> {
        let request = serde_json::from_value(request).map_err(brief)?;
        self.answer(self.client.get_prompt(request)).await
    }

    async fn answer(
        &self,
        request: impl Future<Output = Result<impl Serialize, rmcp::ServiceError>>,
    ) -> Result<Value, String> {
        let answer = timeout(self.timeout, request).await.map_err(|_| {
            format!("the MCP server did not answer in {} s", self.timeout.as_secs_f64())
        })?;
        answer
            .map(|answer| json!(answer))
            .map_err(|error| format!("the MCP server failed: {error}"))
    }
}

fn as_json(items: &[impl Serialize]) -> Vec<Value> {
    items.iter().map(|item| json!(item)).collect()
}

fn brief(error: impl ToString) -> String {
    excerpt(&error.to_string(), 200)
}

async fn over_http(url: &str, headers: &BTreeMap<String, String>) -> Result<Client, String> {
    let headers =
        headers.iter().map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)));
    let headers = headers.collect::<Option<_>>().ok_or("a header is malformed")?;
    let settings = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
    let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if !url.starts_with("https") {
        http = http.tls_certs_only([]);
    }
    let transport =
        StreamableHttpClientTransport::with_client(http.build().map_err(brief)?, settings);
    // The error would quote the address, which may hold a token.
    ().serve(transport).await.map_err(|error| match error.auth_challenge() {
        Some(_) => "it wants credentials: check its `headers`".to_owned(),
        None => {
            "its address does not answer as an MCP server: check its `url` and `headers`".to_owned()
        }
    })
}

async fn over_pipes(process: &mut Helper) -> Result<Client, String> {
    let pipes = process.child.stdout.take().zip(process.child.stdin.take());
    let (output, input) = pipes.ok_or("it has no pipes")?;
    let output = tokio::process::ChildStdout::from_std(output).map_err(brief)?;
    let input = tokio::process::ChildStdin::from_std(input).map_err(brief)?;
    ().serve((output, input)).await.map_err(|_| "it ended, or does not speak MCP".to_owned())
}

fn launch(config: &Config, launcher: Option<&Launcher>) -> Result<Helper, String> {
    let (system, root) = launcher.ok_or("no program can be started here")?;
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
    std::thread::spawn(move || log.map(|mut log| std::io::copy(&mut log, &mut std::io::sink())));
    Ok(process)
}
