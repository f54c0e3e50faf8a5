//! One OpenAI-style message, with the fields that our own exports add.

use praisonai_state::event::Outcome;
use praisonai_state::{Attachment, Call, CallId, MAX_CALLS, Part, Reply, UnknownName};
use serde::Deserialize;
use serde_json::{Map, Value};

/// What is wrong with one message of a file.
#[derive(Debug, thiserror::Error)]
pub enum MessageError {
    /// It lacks a field, or has one of the wrong type.
    #[error(transparent)]
    Shape(#[from] serde_json::Error),
    /// Its role is none of the four.
    #[error(transparent)]
    Role(#[from] UnknownName),
    /// Its content has neither of the usual forms.
    #[error("`content` is neither text nor a list of parts")]
    Content,
    /// A part of its content has this type, and neither text nor an image.
    #[error("a content part of type {0} cannot be read")]
    ContentPart(Value),
    /// It is past the limit on calls in one reply.
    #[error("it makes more than {MAX_CALLS} calls")]
    TooManyCalls,
    /// One of its calls has unreadable arguments.
    #[error("the arguments of {tool} are not a JSON object: {source}")]
    Arguments {
        /// The tool that is called.
        tool: String,
        /// Why they cannot be read.
        source: serde_json::Error,
    },
    /// It answers the call with this id, which was never made or has its result already.
    #[error("it is the result of `{0}`, and no such call is waiting for one")]
    StrayResult(String),
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) role: String,
    #[serde(default)]
    content: Value,
    pub(super) name: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
    pub(super) tool_call_id: Option<String>,
    // The rest are our own.
    pub(super) attachments: Option<Vec<Attachment>>,
    pub(super) typed: Option<String>,
    pub(super) model: Option<String>,
    parts: Option<Vec<Part>>,
    pub(super) outcome: Option<Outcome>,
    pub(super) unfinished: Option<bool>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    arguments: Value,
}

/// What a message says.
#[derive(Default)]
pub(super) struct Content {
    pub(super) text: String,
    pub(super) images: Vec<Attachment>,
}

impl Message {
    /// Its content, which the file has as a string or as a list of parts.
    pub(super) fn content(&self) -> Result<Content, MessageError> {
        let parts = match &self.content {
            Value::Null => return Ok(Content::default()),
            Value::String(text) => return Ok(Content { text: text.clone(), images: Vec::new() }),
            Value::Array(parts) => parts,
            _ => return Err(MessageError::Content),
        };
        let mut texts = Vec::new();
        let mut images = Vec::new();
        for part in parts {
            let url = part["image_url"]["url"].as_str();
            if let Some(image) = url.and_then(embedded_image) {
                images.push(image);
            } else if let Some(text) = part["text"].as_str().or(url) {
                texts.push(text);
            } else {
                return Err(MessageError::ContentPart(part["type"].clone()));
            }
        }
        Ok(Content { text: texts.join("\n"), images })
    }

    /// The reply of an assistant's message that says `text`. Our own `parts` keep reasoning and
    /// signatures, but count only while the plain fields still agree with them, as they may be edited.
    pub(super) fn reply(&self, text: &str) -> Result<Reply, MessageError> {
        let listed = self.tool_calls.as_deref().unwrap_or_default();
        if listed.len() > MAX_CALLS {
            return Err(MessageError::TooManyCalls);
        }
        let mut plain = Reply { cost: Some(0.0), ..Reply::default() };
        if !text.is_empty() {
            plain.parts.push(Part::text(text));
        }
        for call in listed {
            plain.parts.push(Part::Call(call.read()?));
        }
        let Some(parts) = self.parts.clone() else { return Ok(plain) };
        let exact = Reply { parts, cost: Some(0.0), ..Reply::default() };
        let agree =
            exact.text() == text && names_and_arguments(&exact).eq(names_and_arguments(&plain));
        Ok(if agree { exact } else { plain })
    }
}

fn names_and_arguments(reply: &Reply) -> impl Iterator<Item = (&String, &Map<String, Value>)> {
    reply.calls().map(|call| (&call.name, &call.arguments))
}

fn embedded_image(url: &str) -> Option<Attachment> {
    let (media_type, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
    let name = "image".to_owned();
    Some(Attachment::Image { name, media_type: media_type.to_owned(), data: data.into() })
}

impl ToolCall {
    fn read(&self) -> Result<Call, MessageError> {
        let name = self.function.name.clone();
        let arguments: Result<Option<Map<String, Value>>, _> = match &self.function.arguments {
            Value::String(json) if json.trim().is_empty() => Ok(None),
            Value::String(json) => serde_json::from_str(json),
            other => Option::deserialize(other),
        };
        match arguments {
            Ok(arguments) => {
                let id = CallId::new(self.id.as_deref().unwrap_or_default());
                Ok(Call { id, name, arguments: arguments.unwrap_or_default(), ..Call::default() })
            }
            Err(source) => Err(MessageError::Arguments { tool: name, source }),
        }
    }
}
