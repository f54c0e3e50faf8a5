//! Asks an Ollama server about a model: how large its window is, and what it can do.
//!
//! A request that names a window overrides the Modelfile and the server, so what those have set is found
//! out first. Only the server's smallest default is overridden, since no agent can work in it.

use std::time::Duration;

use serde_json::{Value, json};

use crate::wire::json::{list, text};
use crate::{HttpProvider, Route};

/// The server's own setting, which is often in the user's environment too.
pub(crate) const WINDOW_VARIABLE: &str = "OLLAMA_CONTEXT_LENGTH";
/// What a server with little memory gives a model when nobody has set anything.
const SMALLEST_DEFAULT: u64 = 4096;
/// What is asked for in its place. Ollama sets memory aside for the whole of it.
const WORKING_WINDOW: u64 = 32_768;
const LOADING_TIMEOUT: Duration = Duration::from_secs(240);

/// What a server has said about one model.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shown {
    pub(crate) window: Option<u64>,
    /// Whether requests must name that window to get it.
    pub(crate) asks_for_window: bool,
    pub(crate) lacks_images: bool,
    pub(crate) lacks_tools: bool,
}

pub(crate) async fn ask(provider: &HttpProvider, route: &Route) -> Shown {
    let answer = provider
        .query(route, "/api/show", Some(json!({"model": route.model})), None)
        .await
        .unwrap_or_default();
    let abilities = list(&answer, "capabilities");
    let lacks = |ability: &str| !abilities.is_empty() && !abilities.contains(&ability.into());
    let mut shown =
        Shown { lacks_images: lacks("vision"), lacks_tools: lacks("tools"), ..Shown::default() };
    let trained = trained_window(&answer);
    let within_training = |window: u64| Some(window.min(trained.unwrap_or(window)));
    let in_modelfile = text(&answer, "parameters")
        .lines()
        .find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    let in_variable =
        provider.routes().variables.get(WINDOW_VARIABLE).and_then(|value| value.parse().ok());
    if let Some(window) = in_modelfile {
        shown.window = within_training(window);
    } else if answer.get("remote_host").is_some() {
        // A hosted model always has its whole window.
        shown.window = trained;
    } else {
        let loaded = loaded_window(provider, route).await;
        let wanted = match loaded {
            Some(..=SMALLEST_DEFAULT) => in_variable.or(Some(WORKING_WINDOW)),
            _ => loaded.or(in_variable),
        };
        shown.window = wanted.and_then(within_training);
        // Naming the window that it is loaded with keeps the server from loading it again.
        shown.asks_for_window = true;
    }
    shown
}

/// The field is named after the model's architecture, as in `llama.context_length`.
fn trained_window(shown: &Value) -> Option<u64> {
    let facts = shown["model_info"].as_object()?;
    let (_, length) = facts.iter().find(|(name, _)| name.ends_with(".context_length"))?;
    length.as_u64()
}

/// A server tells its own setting only by loading a model with it.
async fn loaded_window(provider: &HttpProvider, route: &Route) -> Option<u64> {
    let loaded = async || {
        let answer = provider.query(route, "/api/ps", None, None).await.ok()?;
        let is_it = |entry: &&Value| {
            [text(entry, "name"), text(entry, "name").trim_end_matches(":latest")]
                .contains(&route.model.as_str())
        };
        Some(answer["models"].as_array()?.iter().find(is_it).cloned())
    };
    let mut entry = loaded().await?;
    if entry.is_none() {
        let only_load = json!({"model": route.model, "stream": false});
        provider
            .query(route, "/api/generate", Some(only_load), Some(LOADING_TIMEOUT))
            .await
            .ok()?;
        entry = loaded().await?;
    }
    entry?["context_length"].as_u64()
}
