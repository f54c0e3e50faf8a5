//! Puts what a client sends into the engine's terms: a prompt, and the session that it wants.

use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1::{
    self as acp, ContentBlock, EmbeddedResourceResource, Error, McpServer,
};
use praisonai_state::{Attachment, SessionId};
use serde_json::{Map, Value, json};
use url::Url;

use super::Opening;
use super::rpc::invalid;
use crate::wire::Prompt;

pub(super) fn opening(
    session: Option<&acp::SessionId>,
    workspace: PathBuf,
    more_folders: Vec<PathBuf>,
    servers: Vec<McpServer>,
) -> Result<Opening, Error> {
    if let Some(folder) = more_folders
        .iter()
        .chain([&workspace])
        .find(|folder| !folder.is_absolute() || !folder.is_dir())
    {
        return Err(invalid(format!("{} is not the absolute path of a folder.", folder.display())));
    }
    let servers = servers.into_iter().map(server_settings).collect::<Result<_, _>>()?;
    Ok(Opening {
        session: session.map(|id| SessionId::new(&id.0)),
        workspace,
        more_folders,
        servers,
    })
}

fn server_settings(server: McpServer) -> Result<(String, Value), Error> {
    match server {
        McpServer::Stdio(server) => {
            let variables: Map<_, _> =
                server.env.into_iter().map(|it| (it.name, it.value.into())).collect();
            let words: Vec<_> =
                [server.command.display().to_string()].into_iter().chain(server.args).collect();
            Ok((server.name, json!({"command": words, "env": variables})))
        }
        McpServer::Http(server) => {
            let headers: Map<_, _> =
                server.headers.into_iter().map(|it| (it.name, it.value.into())).collect();
            Ok((server.name, json!({"url": server.url, "headers": headers})))
        }
        _ => Err(invalid("An MCP server must use stdio or HTTP.")),
    }
}

/// A link to a file becomes a mention, so the engine attaches it as it would in a terminal.
pub(super) fn of_blocks(blocks: Vec<ContentBlock>, workspace: &Path) -> Result<Prompt, Error> {
    let (mut text, mut attachments) = (String::new(), Vec::new());
    for block in blocks {
        let words = match block {
            ContentBlock::Text(block) => block.text,
            ContentBlock::ResourceLink(link) => match file_name(&link.uri, workspace) {
                Some(name) if name.contains('"') => format!("@'{name}'"),
                Some(name) => format!("@\"{name}\""),
                None => link.uri,
            },
            ContentBlock::Image(image) => {
                let name = format!("image {}", attachments.len() + 1);
                attachments.push(Attachment::Image {
                    name,
                    media_type: image.mime_type,
                    data: image.data.into(),
                });
                continue;
            }
            ContentBlock::Resource(embedded) => {
                let attachment = embedded_attachment(embedded.resource, workspace)?;
                let name = format!("`{}`", attachment.name());
                attachments.push(attachment);
                // An editor may send the open file along unasked, which is no argument of a command.
                if text.starts_with('/') {
                    continue;
                }
                name
            }
            _ => return Err(invalid("A prompt may hold text, images and resources.")),
        };
        if !text.is_empty()
            && !text.ends_with(char::is_whitespace)
            && !words.starts_with(char::is_whitespace)
        {
            text.push(' ');
        }
        text += &words;
    }
    if text.trim().is_empty() && attachments.is_empty() {
        return Err(invalid("The prompt is empty."));
    }
    Ok(Prompt { text, attachments })
}

fn embedded_attachment(
    resource: EmbeddedResourceResource,
    workspace: &Path,
) -> Result<Attachment, Error> {
    let name = |uri: String| file_name(&uri, workspace).unwrap_or(uri);
    match resource {
        EmbeddedResourceResource::TextResourceContents(it) => {
            Ok(Attachment::Text { name: name(it.uri), content: it.text.into() })
        }
        EmbeddedResourceResource::BlobResourceContents(it) => {
            match it.mime_type.filter(|kind| kind.starts_with("image/")) {
                Some(media_type) => {
                    Ok(Attachment::Image { name: name(it.uri), media_type, data: it.blob.into() })
                }
                None => Err(invalid(format!("{} is neither text nor an image.", it.uri))),
            }
        }
        _ => Err(invalid("A resource must be text or an image.")),
    }
}

/// The path that a `file:` address names, from the workspace, with its lines if it has any, as in `a.rs#L3-9`.
fn file_name(uri: &str, workspace: &Path) -> Option<String> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let path = url.to_file_path().ok()?;
    let name = path
        .strip_prefix(workspace)
        .ok()
        .filter(|inner| *inner != Path::new(""))
        .unwrap_or(&path)
        .display();
    Some(match url.fragment() {
        Some(lines) => format!("{name}#{}", lines.replace(':', "-")),
        None => name.to_string(),
    })
}
