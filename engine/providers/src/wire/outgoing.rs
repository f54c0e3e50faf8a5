//! A request as an encoder sees it: less whatever this server is known to refuse.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use praisonai_state::event::{Effort, Outcome};
use praisonai_state::{Attachment, Call, Message, Step, ToolSpec, UserMessage};
use serde_json::Value;

use crate::Request;
use crate::quirks::Quirks;

/// A request on its way to one server. Its methods apply the quirks, so prefer them to the fields
/// of `request`.
#[derive(Clone, Copy)]
pub(crate) struct Outgoing<'a> {
    pub(crate) request: &'a Request,
    /// The name that the server knows the model by.
    pub(crate) model: &'a str,
    pub(crate) quirks: Quirks,
    /// The window to ask for, in a format whose requests set it.
    pub(crate) window: Option<u64>,
}

pub(crate) struct Image<'a> {
    pub(crate) media_type: &'a str,
    pub(crate) base64: &'a str,
}

/// What a model is told of one of its calls.
pub(crate) struct CallResult<'a> {
    pub(crate) call: &'a Call,
    pub(crate) has_failed: bool,
    pub(crate) content: Cow<'a, str>,
    pub(crate) images: Vec<Image<'a>>,
}

/// The words of a message that carries the pictures of results, where those can hold only text.
pub(crate) const RESULT_IMAGES: &str = "The images in the results above:";

impl Image<'_> {
    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

impl Outgoing<'_> {
    /// Whether this model wrote the step. Reasoning and signatures mean nothing to any other.
    pub(crate) fn is_own(&self, step: &Step) -> bool {
        step.model == self.request.model
    }

    /// The id to send for a call. Another vendor's ids may be too long or hold odd characters, so
    /// they are replaced by nine hex digits, which suit every vendor.
    pub(crate) fn call_id<'c>(&self, step: &Step, call: &'c Call) -> Cow<'c, str> {
        if self.is_own(step) {
            return call.id.as_str().into();
        }
        let mut hasher = DefaultHasher::new();
        call.id.hash(&mut hasher);
        format!("{:09x}", hasher.finish() >> 28).into()
    }

    /// The images to send with one of the request's messages.
    pub(crate) fn images<'m>(&self, message: &'m UserMessage) -> Vec<Image<'m>> {
        let Some(input) = &message.input else { return Vec::new() };
        if self.quirks.no_old_images && !self.is_latest(message) {
            return Vec::new();
        }
        let mut images = Vec::new();
        for attachment in &input.attachments {
            if let Attachment::Image { media_type, data, .. } = attachment {
                images.push(Image { media_type, base64: data });
            }
        }
        images
    }

    /// Each call of a step with its result. A model that takes no images is told that they are missing.
    pub(crate) fn results<'s>(&self, step: &'s Step) -> Vec<CallResult<'s>> {
        let mut results = Vec::new();
        for (call, outcome, mut content) in step.results() {
            let images = step.images_of(call).iter();
            let mut images: Vec<_> = images
                .map(|image| Image { media_type: &image.media_type, base64: &image.data })
                .collect();
            if self.quirks.no_old_images && !std::mem::take(&mut images).is_empty() {
                content += "\n[You cannot see it: this model takes no images.]";
            }
            results.push(CallResult { call, has_failed: outcome != Outcome::Ok, content, images });
        }
        results
    }

    fn is_latest(&self, message: &UserMessage) -> bool {
        match self.request.messages.last() {
            Some(Message::User(last)) => std::ptr::eq(last, message),
            _ => false,
        }
    }

    /// The list of tools, each written by `encode`, or `None` if there are none to send.
    pub(crate) fn tools(&self, encode: impl Fn(&ToolSpec) -> Value) -> Option<Value> {
        if self.request.tools.is_empty() || self.quirks.no_tools {
            return None;
        }
        Some(self.request.tools.iter().map(encode).collect())
    }

    /// Whether to ask for the reply as a stream.
    pub(crate) fn streams(&self) -> bool {
        !self.quirks.no_stream
    }

    pub(crate) fn temperature(&self) -> Option<f64> {
        if self.quirks.no_temperature { None } else { self.request.parameters.temperature }
    }

    /// How hard the model is to think.
    pub(crate) fn effort(&self) -> Option<Effort> {
        if self.quirks.no_reasoning { None } else { self.request.parameters.reasoning }
    }

    /// The effort as a number of tokens, if the model wants it so.
    pub(crate) fn reasoning_budget(&self) -> Option<u64> {
        if !self.quirks.reasoning_by_budget {
            return None;
        }
        Some(match self.effort()? {
            Effort::Low => 2048,
            Effort::Medium => 8192,
            Effort::High => 24_576,
        })
    }

    /// The user's limit on output tokens.
    pub(crate) fn max_tokens(&self) -> Option<u64> {
        self.request.parameters.max_tokens
    }
}
