//! Looks for model servers on this machine, at the ports that they use by default.

use std::time::Duration;

use futures_util::future::join_all;

use crate::{Endpoint, HttpProvider, ListedModel, Route, Routes, Routing};

/// Each program, the name of its provider, and its address. Ollama is a vendor, and has its own.
const SERVERS: [(&str, &str, Option<&str>); 4] = [
    ("Ollama", "ollama", None),
    ("LM Studio", "lmstudio", Some("http://localhost:1234/v1")),
    ("llama.cpp", "llamacpp", Some("http://localhost:8080/v1")),
    ("vLLM", "vllm", Some("http://localhost:8000/v1")),
];
const PATIENCE: Duration = Duration::from_millis(400);

/// Whether this is the name that one of the local servers is saved under.
pub fn is_local_server(name: &str) -> bool {
    SERVERS.iter().any(|(_, provider, _)| *provider == name)
}

/// A server that has answered with at least one model.
pub struct LocalServer {
    /// The program that usually listens there.
    pub program: &'static str,
    /// The way to it.
    pub route: Route,
    /// What it has.
    pub models: Vec<ListedModel>,
}

/// Asks all the usual ports at once. No key is sent to any.
pub async fn local_servers() -> Vec<LocalServer> {
    join_all(SERVERS.map(|(program, name, url)| ask(program, name, url)))
        .await
        .into_iter()
        .flatten()
        .collect()
}

async fn ask(program: &'static str, name: &str, url: Option<&str>) -> Option<LocalServer> {
    let endpoint = Endpoint { base_url: url.map(str::to_owned), ..Endpoint::default() };
    let routing = Routing { endpoints: [(name.to_owned(), endpoint)].into(), ..Routing::default() };
    let provider = HttpProvider::new(Routes::new(routing, |_| None).ok()?);
    let route = provider.routes().to_provider(name).ok()?;
    let models = tokio::time::timeout(PATIENCE, provider.list_models(&route)).await.ok()?.ok()?;
    if models.is_empty() { None } else { Some(LocalServer { program, route, models }) }
}
