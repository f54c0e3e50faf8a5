//! A server's tool, as one of ours.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::FutureExt;
use praisonai_state::ToolSpec;
use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_state::words::{excerpt, head};
use serde_json::{Map, Value, json};

use super::connection::Connection;
use super::{content, text};
use crate::{Access, Effect, Plan, Planning, Running, Tool, ToolError};

const NAME_CHARS: usize = 64;
const RESULT_CHARS: usize = 50_000;

pub(super) struct Remote {
    spec: ToolSpec,
    /// As the server knows it.
    name: String,
    connection: Arc<Connection>,
}

impl Remote {
    /// Its name is added to those `taken`.
    pub(super) fn new(
        server: &str,
        tool: &Value,
        connection: Arc<Connection>,
        taken: &mut BTreeSet<String>,
    ) -> Self {
        let name = text(&tool["name"]);
        let spec = ToolSpec {
            name: claim_name(server, &name, taken),
            description: head(&text(&tool["description"]), 2000).to_owned(),
            parameters: tool["inputSchema"].clone(),
        };
        Self { spec, name, connection }
    }
}

/// Providers take few and plain characters, so two tools can come to the same name.
fn claim_name(server: &str, tool: &str, taken: &mut BTreeSet<String>) -> String {
    let plain = format!("mcp__{server}__{tool}")
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let mut name = head(&plain, NAME_CHARS).to_owned();
    if taken.contains(&name) {
        let mark = format!("_{:.8}", blake3::hash(format!("{server}/{tool}").as_bytes()).to_hex());
        name = head(&plain, NAME_CHARS - mark.len()).to_owned() + &mark;
    }
    taken.insert(name.clone());
    name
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
