//! A server's tool, as one of ours.

use std::collections::BTreeSet;
use std::sync::Arc;

use praisonai_state::ToolSpec;
use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_state::words::{excerpt, head};
use praisonai_workspace::{Access, Effect, ToolError};
use serde_json::{Map, Value};

use super::connection::{Connection, ListedTool, ToolAnswer};
use crate::{McpOrigin, Plan, Planning, Tool};

const DESCRIPTION_CHARS: usize = 2000;
const RESULT_CHARS: usize = 50_000;

pub(super) struct McpTool {
    spec: ToolSpec,
    origin: McpOrigin,
    connection: Arc<Connection>,
}

impl McpTool {
    /// Its name is added to those `taken`.
    pub(super) fn new(
        server: &str,
        tool: &ListedTool,
        connection: Arc<Connection>,
        taken: &mut BTreeSet<String>,
    ) -> Self {
        let origin = McpOrigin { server: server.to_owned(), tool: tool.name.clone() };
        let spec = ToolSpec {
            name: origin.claim_name(taken),
            description: head(&tool.description, DESCRIPTION_CHARS).to_owned(),
            parameters: tool.schema.clone(),
        };
        Self { spec, origin, connection }
    }
}

impl Tool for McpTool {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    /// A server may claim that a tool only reads, but nothing holds it to that.
    fn effect(&self) -> Effect {
        Effect::Execute
    }

    fn mcp_origin(&self) -> Option<&McpOrigin> {
        Some(&self.origin)
    }

    fn plan(&self, arguments: &Map<String, Value>, _: &Planning) -> Result<Plan, ToolError> {
        let access = access_of(arguments);
        let name = self.origin.tool.clone();
        let arguments = arguments.clone();
        let connection = self.connection.clone();
        Ok(Plan::asynchronous(access, Preview::None, |running| async move {
            match running.cancel.run_until_cancelled(connection.call_tool(name, arguments)).await {
                Some(answer) => Ok(result_of(&answer?)),
                None => Ok(ToolResult::interrupted()),
            }
        }))
    }
}

/// What a call of a server's tool needs permission for.
pub fn access_of(arguments: &Map<String, Value>) -> Access {
    Access::Other(Value::Object(arguments.clone()).to_string())
}

fn result_of(answer: &ToolAnswer) -> ToolResult {
    let kept = head(&answer.text, RESULT_CHARS);
    let cut = if kept.len() < answer.text.len() { "\n[The rest is left out.]" } else { "" };
    let outcome = if answer.is_error { Outcome::Error } else { Outcome::Ok };
    ToolResult::new(outcome, format!("{kept}{cut}"), excerpt(kept, 60))
}
