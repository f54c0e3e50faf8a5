//! A server's tool, or its resources, as one of our tools.

use std::collections::BTreeSet;
use std::sync::Arc;

use praisonai_state::ToolSpec;
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::{counted, excerpt, head};
use praisonai_workspace::{Access, Effect, ToolError};
use serde_json::{Map, Value, json};

use super::error::McpError;
use super::offer::ListedTool;
use super::server::Server;
use crate::{Host, McpOrigin, Plan, Planning, Tool};

const DESCRIPTION_CHARS: usize = 2000;
const LISTED_RESOURCES: usize = 300;

pub(super) struct McpTool {
    spec: ToolSpec,
    origin: McpOrigin,
    server: Arc<Server>,
    reads_resources: bool,
}

impl McpTool {
    /// Its name is added to those `taken`.
    pub(super) fn new(
        server: &Arc<Server>,
        tool: &ListedTool,
        taken: &mut BTreeSet<String>,
    ) -> Self {
        let origin = McpOrigin { server: server.name.clone(), tool: tool.name.clone() };
        let spec = ToolSpec {
            name: origin.claim_name(taken),
            description: head(&tool.description, DESCRIPTION_CHARS).to_owned(),
            parameters: tool.schema.clone(),
        };
        Self { spec, origin, server: server.clone(), reads_resources: false }
    }

    /// It is named as one of the server's, so that a rule for the server holds for it.
    pub(super) fn for_resources(server: &Arc<Server>, taken: &mut BTreeSet<String>) -> Self {
        let tool = ListedTool {
            name: "read_resource".to_owned(),
            description: "Read one of this server's resources. Without a uri, list them."
                .to_owned(),
            schema: json!({"type": "object", "properties": {"uri": {"type": "string"}}}),
        };
        Self { reads_resources: true, ..Self::new(server, &tool, taken) }
    }

    fn plan_for(&self, arguments: &Map<String, Value>, host: Option<Arc<dyn Host>>) -> Plan {
        let access = access_of(arguments);
        let (server, name, arguments) =
            (self.server.clone(), self.origin.tool.clone(), arguments.clone());
        let reads_resources = self.reads_resources;
        let work = async move {
            if reads_resources {
                return read_resource(
                    &server,
                    arguments.get("uri").and_then(Value::as_str).unwrap_or_default(),
                )
                .await;
            }
            Ok(server.call(name, arguments, host).await?.into_result())
        };
        Plan::asynchronous(access, Preview::None, |running| async move {
            Ok(running
                .cancel
                .run_until_cancelled(work)
                .await
                .transpose()?
                .unwrap_or_else(ToolResult::interrupted))
        })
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
        if self.reads_resources { Effect::Network } else { Effect::Execute }
    }

    fn mcp_origin(&self) -> Option<&McpOrigin> {
        Some(&self.origin)
    }

    fn plan(&self, arguments: &Map<String, Value>, _: &Planning) -> Result<Plan, ToolError> {
        Ok(self.plan_for(arguments, None))
    }

    fn plan_with_host(
        &self,
        arguments: &Map<String, Value>,
        _: &Planning,
        host: &Arc<dyn Host>,
    ) -> Result<Plan, ToolError> {
        Ok(self.plan_for(arguments, Some(host.clone())))
    }
}

/// What a call of a server's tool needs permission for.
pub fn access_of(arguments: &Map<String, Value>) -> Access {
    Access::Other(Value::Object(arguments.clone()).to_string())
}

async fn read_resource(server: &Server, uri: &str) -> Result<ToolResult, McpError> {
    if !uri.is_empty() {
        return Ok(server.connection().await?.read_resource(uri).await?.into_result());
    }
    let resources = &server.state.lock().resources;
    let mut lines: Vec<_> = resources
        .iter()
        .take(LISTED_RESOURCES)
        .map(|it| format!("{} {}", it.uri, excerpt(&it.description, 150)))
        .collect();
    if resources.len() > LISTED_RESOURCES {
        lines.push(format!("and {} more", resources.len() - LISTED_RESOURCES));
    }
    Ok(ToolResult::ok(lines.join("\n"), counted(resources.len(), "resource")))
}
