//! A request as an encoder sees it: less whatever this server is known to refuse.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use praisonai_state::event::{Effort, Outcome};
use praisonai_state::{Attachment, Call, Message, Step, ToolSpec, UserMessage};
use serde_json::Value;

use crate::Request;
use crate::quirks::Quirks;
use crate::schema::{self, Simplicity};

const UNSEEN_IMAGE: &str = "\n[An image was here. You cannot see it: this model does not take it.]";
const REFUSED_RESULT: &str = "[The provider refuses this result, so you cannot see it.]";

/// A request on its way to one server. Its methods apply the quirks, so prefer them to the fields
/// of `request`.
#[derive(Clone, Copy)]
pub(crate) struct Outgoing<'a> {
    pub(crate) request: &'a Request,
    /// The name that the server knows the model by.
    pub(crate) model: &'a str,
    pub(crate) quirks: &'a Quirks,
    /// The window to ask for, in a format whose requests set it.
    pub(crate) window: Option<u64>,
    /// Whether the endpoint may have only Chat Completions, though it is asked for Responses.
    pub(crate) may_leave_responses: bool,
}

/// The digests of a request's images.
#[derive(Default)]
pub(crate) struct ImageDigests {
    /// Those of the last message that has any.
    pub(crate) latest: Vec<u32>,
    pub(crate) earlier: Vec<u32>,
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

fn digest(text: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32
}

fn attached_images(message: &UserMessage) -> Vec<Image<'_>> {
    let mut images = Vec::new();
    for attachment in message.input.iter().flat_map(|input| &input.attachments) {
        if let Attachment::Image { media_type, data, .. } = attachment {
            images.push(Image { media_type, base64: data });
        }
    }
    images
}

fn result_images<'s>(step: &'s Step, call: &Call) -> Vec<Image<'s>> {
    step.images_of(call)
        .iter()
        .map(|image| Image { media_type: &image.media_type, base64: &image.data })
        .collect()
}

impl<'a> Outgoing<'a> {
    /// Whether this model wrote the step. Reasoning and signatures mean nothing to any other.
    pub(crate) fn is_own(&self, step: &Step) -> bool {
        step.model == self.request.model
    }

    /// The id to send for a call. Another vendor's ids may be too long or hold odd characters, so
    /// they are replaced by nine hex digits, which suit every vendor.
    pub(crate) fn call_id<'c>(&self, step: &Step, call: &'c Call) -> Cow<'c, str> {
        if self.is_own(step) && !self.quirks.short_ids {
            return call.id.as_str().into();
        }
        let mut hasher = DefaultHasher::new();
        call.id.hash(&mut hasher);
        format!("{:09x}", hasher.finish() >> 28).into()
    }

    /// The system prompt, unless it has gone into the first message.
    pub(crate) fn system(&self) -> Option<&'a str> {
        if self.quirks.no_system { None } else { Some(&self.request.system) }
    }

    /// The words and the images to send for one of the user's messages.
    pub(crate) fn said<'m>(&self, message: &'m UserMessage) -> (Cow<'m, str>, Vec<Image<'m>>) {
        self.without_hidden(message.text.as_str().into(), attached_images(message))
    }

    /// Each call of a step with its result.
    pub(crate) fn results<'s>(&self, step: &'s Step) -> Vec<CallResult<'s>> {
        let mut results = Vec::new();
        for (call, outcome, content) in step.results() {
            let content = if self.withholds(&content) { REFUSED_RESULT.into() } else { content };
            let (content, images) = self.without_hidden(content, result_images(step, call));
            results.push(CallResult { call, has_failed: outcome != Outcome::Ok, content, images });
        }
        results
    }

    /// Whether a call's result is one that the provider has refused.
    pub(crate) fn withholds(&self, result: &str) -> bool {
        let refused = &self.quirks.refused_results;
        !refused.is_empty() && refused.contains(&digest(result))
    }

    /// The digests of the results of the last step that has any.
    pub(crate) fn latest_result_digests(&self) -> Vec<u32> {
        for message in self.request.messages.iter().rev() {
            if let Message::Assistant(step) = message
                && step.calls().next().is_some()
            {
                return step.results().map(|(_, _, content)| digest(&content)).collect();
            }
        }
        Vec::new()
    }

    /// The model is told of an image that it does not get.
    fn without_hidden<'m>(
        &self,
        mut text: Cow<'m, str>,
        mut images: Vec<Image<'m>>,
    ) -> (Cow<'m, str>, Vec<Image<'m>>) {
        if images.extract_if(.., |image| self.hides(image.base64)).count() > 0 {
            text += UNSEEN_IMAGE;
        }
        (text, images)
    }

    pub(crate) fn hides_any_image(&self) -> bool {
        self.quirks.no_images || !self.quirks.refused_images.is_empty()
    }

    pub(crate) fn hides(&self, base64: &str) -> bool {
        self.hides_any_image()
            && (self.quirks.no_images || self.quirks.refused_images.contains(&digest(base64)))
    }

    pub(crate) fn image_digests(&self) -> ImageDigests {
        let mut digests = ImageDigests::default();
        for message in &self.request.messages {
            let images = match message {
                Message::User(user) => attached_images(user),
                Message::Assistant(step) => {
                    step.calls().flat_map(|(call, _)| result_images(step, call)).collect()
                }
            };
            if !images.is_empty() {
                digests.earlier.append(&mut digests.latest);
                digests.latest = images.iter().map(|image| digest(image.base64)).collect();
            }
        }
        digests
    }

    /// How far a tool's schema is simplified.
    pub(crate) fn simplicity(&self, tool: &str) -> Simplicity {
        self.quirks.odd_tools.get(tool).copied().unwrap_or_default().max(self.quirks.schemas)
    }

    /// The tools that are sent, in their order.
    pub(crate) fn tool_specs(&self) -> Vec<&'a ToolSpec> {
        let is_sent = |tool: &&ToolSpec| {
            !self.quirks.no_tools && self.simplicity(&tool.name) != Simplicity::LeftOut
        };
        self.request.tools.iter().filter(is_sent).collect()
    }

    /// The list of tools, each written by `encode`, or `None` if there are none to send.
    pub(crate) fn tools(&self, encode: impl Fn(&ToolSpec) -> Value) -> Option<Value> {
        self.tools_with_names(|_| true, encode)
    }

    /// The same, for a format that allows only some names of arguments.
    pub(crate) fn tools_with_names(
        &self,
        takes_name: fn(&str) -> bool,
        encode: impl Fn(&ToolSpec) -> Value,
    ) -> Option<Value> {
        let tools = self.tool_specs();
        if tools.is_empty() {
            return None;
        }
        Some(
            tools
                .into_iter()
                .map(|tool| encode(&schema::fit(tool, self.simplicity(&tool.name), takes_name)))
                .collect(),
        )
    }

    /// Whether to ask for the reply as a stream.
    pub(crate) fn streams(&self) -> bool {
        !self.quirks.no_stream
    }

    pub(crate) fn temperature(&self) -> Option<f64> {
        if self.quirks.no_temperature { None } else { self.request.parameters.temperature }
    }

    /// How hard the model is to think: the nearest that it takes to what the user wants.
    pub(crate) fn effort(&self) -> Option<Effort> {
        if self.quirks.no_reasoning {
            return None;
        }
        if self.quirks.must_not_think {
            return Some(Effort::None);
        }
        Some(self.request.parameters.reasoning?.nearest(&self.quirks.efforts))
    }

    /// The effort as a number of tokens, if the model wants it so.
    pub(crate) fn reasoning_budget(&self) -> Option<u64> {
        if !self.quirks.reasoning_by_budget {
            return None;
        }
        Some(match self.effort()? {
            Effort::None => 0,
            Effort::Minimal => 1024,
            Effort::Low => 2048,
            Effort::Medium => 8192,
            Effort::High => 24_576,
            Effort::Xhigh => 32_768,
            Effort::Max => 48_000,
        })
    }

    /// The limit on output tokens: the user's or our own, as far as the model takes it.
    pub(crate) fn max_tokens(&self) -> Option<u64> {
        let wanted = self.request.parameters.max_tokens.or(self.quirks.usual_cap)?;
        Some(wanted.min(self.quirks.highest_cap.unwrap_or(wanted)))
    }
}
