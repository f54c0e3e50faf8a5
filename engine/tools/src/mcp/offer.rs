//! Asks a server what it has: tools, prompts and resources.

use rmcp::model::{ClientRequest, CustomRequest};
use serde_json::{Value, json};

use super::connection::Connection;
use super::error::McpError;

/// A list that goes on for more pages than these is taken to have no end.
const MAX_PAGES: usize = 100;

/// A tool as its server describes it.
#[derive(Clone)]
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

/// Something that an MCP server has to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    /// The server, as the config names it.
    pub server: String,
    /// Its address, or a template for addresses.
    pub uri: String,
    /// What it is.
    pub description: String,
}

/// The tools, and how many others were too odd to be used.
pub(super) async fn tools(connection: &Connection) -> Result<(Vec<ListedTool>, usize), McpError> {
    let written: Vec<Value> = match connection.in_time(connection.client.list_all_tools()).await {
        Ok(tools) => tools.iter().map(|tool| json!(tool)).collect(),
        // One tool that breaks the schema must not hide the others.
        Err(McpError::Malformed(_)) => pages(connection, "tools/list", "tools").await?,
        Err(error) => return Err(error),
    };
    let mut tools = Vec::new();
    for tool in &written {
        let Some(name) = tool["name"].as_str().filter(|name| !name.is_empty()) else { continue };
        let schema = Some(&tool["inputSchema"]).filter(|schema| schema.is_object());
        tools.push(ListedTool {
            name: name.to_owned(),
            description: text(tool, "description"),
            schema: schema.cloned().unwrap_or(json!({"type": "object"})),
        });
    }
    let odd = written.len() - tools.len();
    Ok((tools, odd))
}

pub(super) async fn prompts(
    connection: &Connection,
    server: &str,
) -> Result<Vec<Prompt>, McpError> {
    let listed =
        pages(connection, "prompts/list", "prompts").await?.into_iter().map(|prompt| Prompt {
            server: server.to_owned(),
            name: text(&prompt, "name"),
            description: text(&prompt, "description"),
            parameters: prompt["arguments"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|argument| text(argument, "name"))
                .collect(),
        });
    Ok(listed.filter(|prompt| !prompt.name.is_empty()).collect())
}

pub(super) async fn resources(
    connection: &Connection,
    server: &str,
) -> Result<Vec<Resource>, McpError> {
    Ok(as_resources(&pages(connection, "resources/list", "resources").await?, server))
}

/// A server with resources need not know of templates.
pub(super) async fn templates(connection: &Connection, server: &str) -> Vec<Resource> {
    let written = pages(connection, "resources/templates/list", "resourceTemplates").await;
    as_resources(&written.unwrap_or_default(), server)
}

fn as_resources(written: &[Value], server: &str) -> Vec<Resource> {
    let listed = written.iter().map(|resource| Resource {
        server: server.to_owned(),
        uri: text(resource, "uri") + &text(resource, "uriTemplate"),
        description: format!("{} {}", text(resource, "name"), text(resource, "description"))
            .trim()
            .to_owned(),
    });
    listed.collect()
}

/// The items of a list, as they were sent.
async fn pages(connection: &Connection, method: &str, key: &str) -> Result<Vec<Value>, McpError> {
    let (mut items, mut parameters) = (Vec::new(), json!({}));
    for _ in 0..MAX_PAGES {
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(parameters)));
        let page = json!(connection.in_time(connection.client.send_request(request)).await?);
        items.extend(page[key].as_array().into_iter().flatten().cloned());
        let Some(cursor) = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) else {
            break;
        };
        parameters = json!({"cursor": cursor});
    }
    Ok(items)
}

fn text(value: &Value, key: &str) -> String {
    value[key].as_str().unwrap_or_default().to_owned()
}
