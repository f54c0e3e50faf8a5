//! What a server has answered, as a model can take it.

use praisonai_state::Image;
use praisonai_state::event::{Outcome, ToolResult};
use praisonai_state::words::{excerpt, head};
use praisonai_workspace::image;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

const RESULT_CHARS: usize = 50_000;
const MAX_IMAGES: usize = 8;

/// Text and pictures from a server.
#[derive(Default)]
pub struct Content {
    /// All of its text, with a note for whatever cannot be shown.
    pub text: String,
    /// Its pictures.
    pub images: Vec<Image>,
    is_error: bool,
}

impl Content {
    pub(super) fn of_call(answer: CallToolResult) -> Self {
        let mut content = Self::of_blocks(answer.content, "\n");
        content.is_error = answer.is_error == Some(true);
        // Most servers repeat the structured content as text.
        if let Some(structured) = answer.structured_content {
            let only_field = structured
                .as_object()
                .filter(|fields| fields.len() == 1)
                .and_then(|fields| fields.get("result"));
            let as_json = serde_json::from_str::<Value>(&content.text).ok();
            let is_repeated = [Some(&structured), only_field]
                .into_iter()
                .flatten()
                .any(|value| *value == *content.text || as_json.as_ref() == Some(value));
            if !is_repeated {
                content.add(&super::config::as_text(&structured), "\n");
            }
        }
        content
    }

    pub(super) fn of_blocks(
        blocks: impl IntoIterator<Item = ContentBlock>,
        separator: &str,
    ) -> Self {
        let mut content = Self::default();
        for block in blocks {
            match block {
                ContentBlock::Text(text) => content.add(&text.text, separator),
                ContentBlock::ResourceLink(link) => content.add(&link.uri, separator),
                ContentBlock::Resource(embedded) => content.add_resource(embedded.resource),
                ContentBlock::Image(picture) => content.add_binary(&picture.data, "image"),
                ContentBlock::Audio(_) => content.add("[audio content]", separator),
                _ => content.add("[unknown content]", separator),
            }
        }
        content
    }

    pub(super) fn of_resources(resources: Vec<ResourceContents>) -> Self {
        let mut content = Self::default();
        for resource in resources {
            content.add_resource(resource);
        }
        content
    }

    pub(super) fn into_result(self) -> ToolResult {
        let kept = head(&self.text, RESULT_CHARS);
        let cut = if kept.len() < self.text.len() { "\n[The rest is left out.]" } else { "" };
        let outcome = if self.is_error { Outcome::Error } else { Outcome::Ok };
        ToolResult {
            images: self.images,
            ..ToolResult::new(outcome, format!("{kept}{cut}"), excerpt(kept, 60))
        }
    }

    fn add(&mut self, text: &str, separator: &str) {
        if !self.text.is_empty() {
            self.text += separator;
        }
        self.text += text;
    }

    fn add_resource(&mut self, resource: ResourceContents) {
        match resource {
            ResourceContents::TextResourceContents { text, .. } => self.add(&text, "\n"),
            ResourceContents::BlobResourceContents { blob, .. } => {
                self.add_binary(&blob, "resource");
            }
            _ => self.add("[resource content]", "\n"),
        }
    }

    fn add_binary(&mut self, base64: &str, kind: &str) {
        match image::fit_encoded(base64).filter(|_| self.images.len() < MAX_IMAGES) {
            Some(fitted) => {
                self.add(&fitted.describe("An image"), "\n");
                self.images.push(fitted.image);
            }
            None => self.add(&format!("[{kind} content]"), "\n"),
        }
    }
}
