//! The lines that the protocol has besides commands and events, and the schemas of all of them.

use praisonai_state::event::Effort;
use praisonai_state::ui::Block;
use praisonai_state::{
    ApprovalMode, Command, Event, Failure, FailureKind, ModelChoice, RunId, Suggestion, Summary,
    TraceId, UIStateModel,
};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::changes::Change;
use crate::wire::Fault;

/// One line from the client. Each may also have an `id`.
#[derive(JsonSchema)]
#[serde(untagged)]
pub(super) enum Request {
    Command(Command),
    Query(Query),
}

/// What a client can look up. It changes nothing, and is replied to even without an `id`.
#[derive(Deserialize, JsonSchema, strum::VariantNames)]
#[serde(tag = "command", rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Query {
    /// The versions, the catalog and the state.
    Hello {
        /// Whether the state's changes are to follow.
        #[serde(default)]
        watch: bool,
        /// Whether events are to follow. By default they do.
        events: Option<bool>,
    },
    /// Blocks of the transcript, those that have left the state included.
    History {
        /// Only those before the block with this id.
        before: Option<u64>,
        /// How many turns at most. By default, 20.
        turns: Option<usize>,
    },
    /// Ways to complete a command, its argument or a mention.
    Suggest {
        /// The text before the cursor.
        text: String,
    },
    /// This project's latest sessions.
    Sessions {},
    /// The models that can be chosen.
    Models {},
}

impl Request {
    pub(super) fn parse(message: Result<Value, Fault>) -> Result<Self, Failure> {
        let mut message = message.map_err(|fault| match fault {
            Fault::TooLong(_) => Failure::new(FailureKind::TooLarge, fault),
            Fault::Syntax(_) => Failure::new(FailureKind::Malformed, fault),
        })?;
        if let Some(fields) = message.as_object_mut() {
            fields.shift_remove("id");
        }
        let name = message["command"].as_str().unwrap_or_default();
        let parsed = if <Query as strum::VariantNames>::VARIANTS.contains(&name) {
            serde_json::from_value(message).map(Self::Query)
        } else {
            serde_json::from_value(message).map(Self::Command)
        };
        parsed.map_err(|error| Failure::new(FailureKind::Malformed, error))
    }
}

/// A line for the client that is no event. It comes only to a client that has asked for it.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Message {
    /// The one reply to a command.
    Reply {
        /// As the command had it.
        id: Value,
        /// Whether it has a `result`, and not an `error`.
        ok: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Outcome>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<Failure>,
    },
    /// What has changed in the state, to be applied in order.
    State { changes: Vec<Change> },
}

impl Message {
    pub(super) fn reply(id: Value, outcome: Result<Outcome, Failure>) -> Self {
        match outcome {
            Ok(result) => Self::Reply { id, ok: true, result: Some(result), error: None },
            Err(error) => Self::Reply { id, ok: false, result: None, error: Some(error) },
        }
    }
}

/// What a command or a query has given.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Outcome {
    Done {
        /// The runs that the command started, which have all ended.
        run_ids: Vec<RunId>,
    },
    Hello {
        /// It rises only with a change that a client could stumble over.
        protocol_version: u32,
        /// The program's.
        version: &'static str,
        /// Marks what this launch adds to the session.
        trace_id: TraceId,
        catalog: Box<Listed>,
        state: Box<UIStateModel>,
    },
    History {
        /// Oldest first.
        blocks: Vec<Block>,
        /// Whether there are older ones.
        has_more: bool,
    },
    Suggestions {
        suggestions: Vec<Suggestion>,
    },
    Sessions {
        sessions: Vec<Summary>,
    },
    Models {
        models: Vec<ModelChoice>,
    },
}

/// What there is to choose from.
#[derive(Serialize, JsonSchema)]
pub(super) struct Listed {
    pub(super) commands: Vec<Suggestion>,
    pub(super) tools: Vec<String>,
    pub(super) modes: Vec<ApprovalMode>,
    pub(super) efforts: Vec<Effort>,
    /// The workspace's git branch.
    pub(super) branch: Option<String>,
}

/// One line for the client.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, clippy::large_enum_variant, reason = "it only describes the lines")]
enum Output {
    Event(Event),
    Message(Message),
}

/// The schema of a line that a client may send.
pub fn command_schema() -> Schema {
    let mut schema = schemars::schema_for!(Request);
    for name in ["Command", "Query"] {
        let variants =
            schema.pointer_mut(&format!("/$defs/{name}/oneOf")).and_then(Value::as_array_mut);
        for variant in variants.into_iter().flatten() {
            variant["properties"]["id"] =
                json!({"description": "Asks for a reply with the same id."});
        }
    }
    schema
}

/// The schema of a line that a client gets: an event, a reply, or changes of the state.
pub fn output_schema() -> Schema {
    SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<Output>()
}
