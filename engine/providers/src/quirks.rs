//! How the requests for one model depart from the usual.
//!
//! Some of that is known beforehand, from the vendor and the table of models. The rest is learnt from
//! refusals (`workarounds`), and the caller keeps it in its log as a difference from what was known.

use std::collections::BTreeMap;

use praisonai_state::event::Effort;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::schema::Simplicity;
use crate::{KnownModel, Route};

/// What Anthropic advises as the limit on output tokens of a streamed reply.
const USUAL_REQUIRED_CAP: u64 = 64_000;
/// In what was learnt: the endpoint that it holds for.
const ORIGIN: &str = "origin";

/// The fields' names are stored in logs. With all at their defaults, a request is written as the first
/// release wrote it, so that an old log gives its bodies again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Quirks {
    /// It needs Responses, where the route says Chat Completions.
    pub(crate) needs_responses: bool,
    /// It needs Chat Completions, where the route says Responses.
    pub(crate) no_responses: bool,
    pub(crate) no_stream: bool,
    pub(crate) no_stream_options: bool,
    /// It refuses the fields that steer a prompt cache.
    pub(crate) no_cache_hints: bool,
    /// The limit on output tokens goes by the name `max_completion_tokens`.
    pub(crate) renamed_cap: bool,
    /// The limit on output tokens when the user has set none.
    pub(crate) usual_cap: Option<u64>,
    /// The highest limit on output tokens that it takes.
    pub(crate) highest_cap: Option<u64>,
    pub(crate) no_temperature: bool,

    /// The efforts that it takes. If none is listed, any is sent.
    pub(crate) efforts: Vec<Effort>,
    /// It must be told not to think, whatever the user has chosen.
    pub(crate) must_not_think: bool,
    /// It thinks unasked, and shows nothing of that unless it is asked to.
    pub(crate) thinks: bool,
    /// Its template opens `<think>`, so that a reply holds only the closing tag.
    pub(crate) begins_in_thought: bool,
    /// Reasoning is asked for by a number of tokens, and not by effort.
    pub(crate) reasoning_by_budget: bool,
    pub(crate) no_reasoning_summary: bool,
    pub(crate) no_encrypted_reasoning: bool,
    pub(crate) no_reasoning: bool,
    /// It refuses its own reasoning in the history.
    pub(crate) no_reasoning_replay: bool,
    /// It wants `reasoning_content` on every step with calls, even one that another model wrote.
    pub(crate) needs_reasoning_field: bool,

    #[serde(alias = "no_old_images")]
    pub(crate) no_images: bool,
    /// The digests of the images that it has refused, though it takes others.
    pub(crate) refused_images: Vec<u32>,

    pub(crate) no_tools: bool,
    pub(crate) most_tools: Option<usize>,
    /// It is asked to stream a call's arguments as they are written.
    pub(crate) streams_arguments: bool,
    /// By tool, how far its schema is simplified.
    pub(crate) odd_tools: BTreeMap<String, Simplicity>,
    /// How far every other schema is simplified.
    pub(crate) schemas: Simplicity,
    /// A call's id must be nine letters or digits.
    pub(crate) short_ids: bool,
    /// Earlier calls and their results are told in words, though it may make new ones.
    pub(crate) calls_in_words: bool,
    /// The digests of the results that it has refused, as a content filter does.
    pub(crate) refused_results: Vec<u32>,

    /// The system prompt goes into the first message.
    pub(crate) no_system: bool,
    /// The model must speak between a tool's result and the user's next message.
    pub(crate) no_user_after_tool: bool,
}

impl Quirks {
    /// What is known before the first request.
    pub(crate) fn known(route: &Route, row: Option<&KnownModel>) -> Self {
        let mut quirks = route.api.format().quirks();
        quirks.no_user_after_tool = route.vendor.no_user_after_tool;
        let Some(row) = row else { return quirks };
        if !row.efforts.is_empty() {
            quirks.efforts.clone_from(&row.efforts);
        }
        quirks.highest_cap = row.cap;
        if quirks.usual_cap.is_some() && row.cap.is_some() {
            quirks.usual_cap = Some(USUAL_REQUIRED_CAP);
        }
        quirks.needs_responses = row.has("responses_only") && !route.is_moved;
        quirks.no_temperature = row.has("no_temperature");
        quirks.thinks = row.has("thinks");
        // Gemini has levels of thinking only from its third generation on.
        quirks.reasoning_by_budget = row.has("budget") || row.name.contains("/gemini-2.");
        quirks.no_images = row.has("no_images");
        quirks.no_tools = row.has("no_tools");
        quirks
    }

    /// These quirks with what was `learnt`, unless that was about another endpoint.
    pub(crate) fn with_learnt(&self, learnt: &Value, route: &Route) -> Self {
        let Some(learnt) = learnt.as_object().filter(|_| learnt[ORIGIN] == route.origin()) else {
            return self.clone();
        };
        let mut fields = self.fields();
        fields.extend(learnt.clone());
        Self::deserialize(&Value::from(fields)).unwrap_or_else(|_| self.clone())
    }

    /// What [`with_learnt`](Self::with_learnt) needs to make these out of the `known` ones.
    pub(crate) fn learnt_since(&self, known: &Self, route: &Route) -> Value {
        let mut learnt = self.difference_from(known);
        learnt.insert(ORIGIN.to_owned(), route.origin().into());
        learnt.into()
    }

    pub(crate) fn difference_from(&self, other: &Self) -> Map<String, Value> {
        let (mut fields, other) = (self.fields(), other.fields());
        fields.retain(|name, value| other.get(name) != Some(value));
        fields
    }

    fn fields(&self) -> Map<String, Value> {
        match json!(self) {
            Value::Object(fields) => fields,
            _ => Map::new(),
        }
    }
}
