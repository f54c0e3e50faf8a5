//! JSON-RPC 2.0, as far as the protocol uses it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use agent_client_protocol_schema::v1::{Error, RequestId};
use praisonai_state::{Failure, FailureKind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::wire::{Fault, Frame, Outbox, tree};

/// One message from the client.
pub(super) enum Incoming {
    Request {
        id: RequestId,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    /// Its `result` is null if it is an error.
    Response {
        id: RequestId,
        result: Value,
    },
    Invalid {
        id: RequestId,
        error: Error,
    },
}

impl Incoming {
    pub(super) fn of(Frame { id, message, .. }: Frame) -> Self {
        let Ok(id) = serde_json::from_value::<RequestId>(id) else {
            let error = worded(Error::invalid_request(), "An id must be a text or a whole number.");
            return Self::Invalid { id: RequestId::Null, error };
        };
        let invalid = |base: Error, why: String| Self::Invalid {
            id: id.clone(),
            error: worded(base, format!("The frame is no message: {why}.")),
        };
        let mut message = match message {
            Ok(Value::Object(message)) => message,
            Ok(_) => return invalid(Error::invalid_request(), "it is no object".to_owned()),
            Err(fault @ Fault::Syntax(_)) => {
                return invalid(Error::parse_error(), fault.to_string());
            }
            Err(fault @ Fault::TooLong(_)) => {
                return invalid(Error::invalid_request(), fault.to_string());
            }
        };
        let params =
            message.remove("params").filter(|params| !params.is_null()).unwrap_or(json!({}));
        match message.remove("method") {
            Some(Value::String(method)) if message.contains_key("id") => {
                Self::Request { id, method, params }
            }
            Some(Value::String(method)) => Self::Notification { method, params },
            None if message.contains_key("result") || message.contains_key("error") => {
                Self::Response { id, result: message.remove("result").unwrap_or_default() }
            }
            _ => invalid(Error::invalid_request(), "it has no method".to_owned()),
        }
    }
}

pub(super) fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_json::from_value(params)
        .map_err(|error| invalid(format!("The parameters are wrong: {error}.")))
}

/// Clients show an error's message, and seldom its data.
fn worded(mut error: Error, message: impl ToString) -> Error {
    error.message = message.to_string();
    error
}

pub(super) fn invalid(message: impl ToString) -> Error {
    worded(Error::invalid_params(), message)
}

pub(super) fn error_of(failure: Failure) -> Error {
    let base = match failure.kind {
        FailureKind::NoKey => Error::auth_required(),
        FailureKind::NotFound => Error::resource_not_found(None),
        FailureKind::Malformed | FailureKind::TooLarge | FailureKind::Invalid => {
            Error::invalid_params()
        }
        FailureKind::Cancelled => Error::request_cancelled(),
        _ => Error::internal_error(),
    };
    worded(base.data(json!({"kind": failure.kind})), failure.message)
}

/// The way to the client, which all sessions share.
#[derive(Clone)]
pub(super) struct Client {
    outbox: Outbox,
    last_id: Arc<AtomicI64>,
}

#[derive(Serialize)]
struct Call<'a, P> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<i64>,
    method: &'a str,
    params: P,
}

impl Client {
    pub(super) fn new() -> Self {
        Self { outbox: Outbox::start(), last_id: Arc::default() }
    }

    pub(super) fn respond(&self, id: &RequestId, result: &impl Serialize) {
        self.send(&json!({"jsonrpc": "2.0", "id": id, "result": tree(result)}));
    }

    pub(super) fn refuse(&self, id: &RequestId, error: &Error) {
        self.send(&json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }

    pub(super) fn notify(&self, method: &str, params: &impl Serialize) {
        self.send(&Call { jsonrpc: "2.0", id: None, method, params });
    }

    /// Gives the id that the response will have.
    pub(super) fn request(&self, method: &str, params: &impl Serialize) -> RequestId {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        self.send(&Call { jsonrpc: "2.0", id: Some(id), method, params });
        RequestId::Number(id)
    }

    /// Whether nothing more can be written, so that no work should go on.
    pub(super) fn is_gone(&self) -> bool {
        self.outbox.has_failed()
    }

    pub(super) fn finish(&self) -> io::Result<()> {
        self.outbox.finish()
    }

    fn send(&self, message: &impl Serialize) {
        // A failure is kept, and `finish` reports it.
        self.outbox.send(message).ok();
    }
}
