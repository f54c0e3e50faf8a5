//! A server's tool, as one of ours.

use std::sync::Arc;

use futures_util::FutureExt;
use praisonai_state::ToolSpec;
use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_state::words::{excerpt, head};
use serde_json::{Map, Value, json};

use super::connection::Connection;
use super::{content, text};
use crate::{Access, Effect, Plan, Planning, Running, Tool, ToolError};

const RESULT_CHARS: usize = 50_000;

pub(super) struct Remote {
    spec: ToolSpec,
    /// As the server knows it.
    name: String,
    connection: Arc<Connection>,
}

impl Remote {
    pub(super) fn new(server: &str, tool: &Value, connection: Arc<Connection>) -> Self {
        let name = text(&tool["name"]);
        let ours = format!("mcp__{server}__{name}")
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let spec = ToolSpec {
            name: head(&ours, 64).to_owned(),
            description: head(&text(&tool["description"]), 2000).to_owned(),
            parameters: tool["inputSchema"].clone(),
        };
        Self { spec, name, connection }
    }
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
        let request = json!({"name": self.name, "arguments": arguments});
        let connection = self.connection.clone();
        let action = |running: Running| async move {
            match running.cancel.run_until_cancelled(connection.call_tool(request)).await {
                Some(answer) => Ok(result_of(&answer?)),
                None => Ok(ToolResult::interrupted()),
            }
        };
        Ok(Plan {
            access: Access::Other(json!(arguments).to_string()),
            preview: Preview::None,
            action: Box::new(|running| action(running).boxed()),
        })
    }
}

fn result_of(answer: &Value) -> ToolResult {
    let pieces: Vec<_> = answer["content"].as_array().into_iter().flatten().map(content).collect();
    let said = pieces.join("\n");
    let said = if said.is_empty() { text(&answer["structuredContent"]) } else { said };
    let kept = head(&said, RESULT_CHARS);
    let cut = if kept.len() < said.len() { "\n[The rest is left out.]" } else { "" };
    let outcome = if answer["isError"] == true { Outcome::Error } else { Outcome::Ok };
    ToolResult::new(outcome, format!("{kept}{cut}"), excerpt(kept, 60))
}
