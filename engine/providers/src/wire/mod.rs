//! The wire formats. Each one writes a request and reads the frames of its reply.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use praisonai_state::event::Effort;
use praisonai_state::{Attachment, Call, Message, Step, ToolSpec, UserMessage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::assembly::Assembly;
use crate::quirks::Quirks;
use crate::{ProviderError, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    /// OpenAI Chat Completions, which most servers speak.
    #[serde(alias = "chat_completions", alias = "chat-completions")]
    Chat,
    Responses,
    #[serde(alias = "messages")]
    Anthropic,
    Gemini,
    Ollama,
}

pub(crate) trait Decoder: Send {
    fn frame(&mut self, json: &str, reply: &mut Assembly) -> Result<(), ProviderError>;
}

/// A request, as far as this server accepts it.
#[derive(Clone, Copy)]
pub(crate) struct Outgoing<'a> {
    pub(crate) request: &'a Request,
    /// The name that the server knows the model by.
    pub(crate) model: &'a str,
    pub(crate) quirks: Quirks,
    /// The window to ask for, where the request decides it.
    pub(crate) window: Option<u64>,
}

/// All that decides a request's body, besides the request. It is logged, so the body can be made again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Encoding {
    pub(crate) api: Api,
    pub(crate) model: String,
    pub(crate) quirks: Quirks,
    pub(crate) window: Option<u64>,
}

impl Encoding {
    /// With only the quirks that are set.
    pub(crate) fn logged(&self) -> Value {
        let mut json = serde_json::json!(self);
        if let Some(quirks) = json["quirks"].as_object_mut() {
            quirks.retain(|_, set| !set.is_null() && *set != false);
        }
        json
    }
}

impl Request {
    /// The body that went to the server, given the `encoding` that was logged with it. Without one, it is
    /// written for Chat Completions.
    pub fn body(&self, encoding: Option<&Value>) -> Value {
        let usual = || Encoding {
            api: Api::Chat,
            model: self.model.clone(),
            quirks: Quirks::default(),
            window: None,
        };
        let Encoding { api, model, quirks, window } =
            encoding.and_then(|json| Encoding::deserialize(json).ok()).unwrap_or_else(usual);
        api.encode(Outgoing { request: self, model: &model, quirks, window })
    }
}

impl Api {
    pub(crate) fn path(self, outgoing: Outgoing<'_>) -> String {
        match self {
            Self::Chat => "/chat/completions".to_owned(),
            Self::Responses => "/responses".to_owned(),
            Self::Anthropic => "/v1/messages".to_owned(),
            Self::Gemini if outgoing.quirks.no_stream => {
                format!("/v1beta/models/{}:generateContent", outgoing.model)
            }
            Self::Gemini => {
                format!("/v1beta/models/{}:streamGenerateContent?alt=sse", outgoing.model)
            }
            Self::Ollama => "/api/chat".to_owned(),
        }
    }

    /// Where the server lists its models.
    pub(crate) fn listing_path(self) -> &'static str {
        match self {
            Self::Chat | Self::Responses => "/models",
            Self::Anthropic => "/v1/models?limit=1000",
            Self::Gemini => "/v1beta/models?pageSize=1000",
            Self::Ollama => "/api/tags",
        }
    }

    pub(crate) fn encode(self, outgoing: Outgoing<'_>) -> Value {
        let mut body = match self {
            Self::Chat => chat::encode(outgoing),
            Self::Responses => responses::encode(outgoing),
            Self::Anthropic => anthropic::encode(outgoing),
            Self::Gemini => gemini::encode(outgoing),
            Self::Ollama => ollama::encode(outgoing),
        };
        drop_unset(&mut body);
        body
    }

    pub(crate) fn decoder(self) -> Box<dyn Decoder> {
        match self {
            Self::Chat => Box::<chat::ChatDecoder>::default(),
            Self::Responses => Box::<responses::ResponsesDecoder>::default(),
            Self::Anthropic => Box::<anthropic::AnthropicDecoder>::default(),
            Self::Gemini => Box::new(gemini::GeminiDecoder),
            Self::Ollama => Box::new(ollama::OllamaDecoder),
        }
    }
}

/// Lets an encoder write every option, and have those that are not set left out. Lists are not
/// entered, so the messages stay as they are.
fn drop_unset(options: &mut Value) {
    if let Value::Object(fields) = options {
        fields.values_mut().for_each(drop_unset);
        fields.retain(|_, value| {
            !value.is_null() && value.as_object().is_none_or(|object| !object.is_empty())
        });
    }
}

impl<'a> Outgoing<'a> {
    /// Whether this model wrote the step. Reasoning and signatures mean nothing to any other.
    fn wrote(&self, step: &Step) -> bool {
        step.model == self.request.model
    }

    /// Another vendor's ids may be too long or hold odd characters. Nine letters and digits suit all.
    fn id(&self, step: &Step, call: &'a Call) -> Cow<'a, str> {
        if self.wrote(step) {
            return call.id.as_str().into();
        }
        let mut hasher = DefaultHasher::new();
        call.id.hash(&mut hasher);
        format!("{:09x}", hasher.finish() >> 28).into()
    }

    /// The media type and base64 data of each image in a message.
    fn images(&self, user: &'a UserMessage) -> Vec<(&'a str, &'a str)> {
        let is_latest = matches!(self.request.messages.last(), Some(Message::User(last)) if std::ptr::eq(last, user));
        let attachments = user
            .input
            .iter()
            .filter(|_| is_latest || !self.quirks.no_old_images)
            .flat_map(|input| &input.attachments);
        let image = |attachment: &'a Attachment| match attachment {
            Attachment::Image { media_type, data, .. } => Some((media_type.as_str(), &**data)),
            _ => None,
        };
        attachments.filter_map(image).collect()
    }

    /// `None` if there are none.
    fn tools(&self, write: impl Fn(&ToolSpec) -> Value) -> Option<Value> {
        (!self.request.tools.is_empty() && !self.quirks.no_tools)
            .then(|| self.request.tools.iter().map(write).collect())
    }

    fn temperature(&self) -> Option<f64> {
        self.request.parameters.temperature.filter(|_| !self.quirks.no_temperature)
    }

    fn effort(&self) -> Option<Effort> {
        self.request.parameters.reasoning.filter(|_| !self.quirks.no_reasoning)
    }

    /// The effort in tokens, for a model that wants it so.
    fn budget(&self) -> Option<u64> {
        self.effort().filter(|_| self.quirks.reasoning_by_budget).map(|effort| match effort {
            Effort::Low => 2048,
            Effort::Medium => 8192,
            Effort::High => 24_576,
        })
    }

    fn cap(&self) -> Option<u64> {
        self.request.parameters.max_tokens
    }
}

/// Adds parts to the last message if it has the same role, since roles must alternate.
fn push_merged(messages: &mut Vec<Value>, role: &str, field: &str, parts: Vec<Value>) {
    match messages
        .last_mut()
        .filter(|last| last["role"] == role)
        .and_then(|last| last[field].as_array_mut())
    {
        Some(earlier) => earlier.extend(parts),
        None if parts.is_empty() => {}
        None => {
            messages.push(Value::from_iter([("role", Value::from(role)), (field, parts.into())]));
        }
    }
}

fn text<'v>(value: &'v Value, field: &str) -> &'v str {
    value[field].as_str().unwrap_or("")
}

fn count(value: &Value, pointer: &str) -> u64 {
    value.pointer(pointer).and_then(Value::as_u64).unwrap_or(0)
}

fn list<'v>(value: &'v Value, field: &str) -> &'v [Value] {
    value[field].as_array().map_or(&[], Vec::as_slice)
}

/// Fails if the frame carries an error.
fn check(frame: &Value) -> Result<(), ProviderError> {
    if frame["error"].is_null() { Ok(()) } else { Err(ProviderError::from_frame(&frame["error"])) }
}
