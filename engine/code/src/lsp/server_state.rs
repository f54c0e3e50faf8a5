//! What a server has said so far, folded from its messages.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Instant;

use ls_types::notification::{Notification, Progress, PublishDiagnostics};
use ls_types::{ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress};
use serde_json::Value;
use tracing::debug;

use super::transport::{Incoming, Outgoing, ResponseError};
use super::{LspError, responses, uri};
use crate::Diagnostic;

/// rust-analyzer's own notification of whether it has finished loading the project.
const SERVER_STATUS: &str = "experimental/serverStatus";

#[derive(Default)]
pub(super) struct ServerState {
    /// The responses that nobody has collected yet, by the id of their request.
    pub(super) responses: HashMap<u64, Result<Value, ResponseError>>,
    /// The latest diagnostics that the server has pushed for each file.
    pub(super) published: HashMap<PathBuf, Published>,
    /// Whether it is loading the project, for a server that reports that as a status.
    pub(super) is_loading: bool,
    /// The work that it has begun and not ended.
    in_progress: HashSet<ProgressToken>,
    /// When it was last told of a save, or last reported on its work.
    pub(super) active_at: Option<Instant>,
    /// Why it is of no more use.
    pub(super) failure: Option<LspError>,
}

pub(super) struct Published {
    pub(super) diagnostics: Vec<Diagnostic>,
    /// The version of the file that they are about, if the server says.
    pub(super) version: Option<i64>,
    pub(super) received_at: Instant,
}

impl ServerState {
    pub(super) fn is_busy(&self) -> bool {
        self.is_loading || !self.in_progress.is_empty()
    }

    /// Takes in one message, and gives the response if it is a request.
    pub(super) fn apply(&mut self, message: Incoming) -> Option<Outgoing> {
        let Incoming { id, method, params, result, error } = message;
        match (method, id) {
            (Some(_), Some(id)) => {
                return Some(Outgoing::Response { id, result: refusal(&params) });
            }
            (Some(method), None) => self.apply_notification(&method, params),
            (None, id) => match id.as_ref().and_then(Value::as_u64) {
                Some(id) => {
                    self.responses.insert(id, error.map_or(Ok(result), Err));
                }
                None => debug!("a response to no request is skipped: {error:?}"),
            },
        }
        None
    }

    fn apply_notification(&mut self, method: &str, params: Value) {
        match method {
            Progress::METHOD => self.apply_progress(params),
            PublishDiagnostics::METHOD => self.apply_diagnostics(params),
            SERVER_STATUS => self.is_loading = params["quiescent"] != true,
            _ => return,
        }
        self.active_at = Some(Instant::now());
    }

    fn apply_progress(&mut self, params: Value) {
        let Some(ProgressParams { token, value }) = responses::parse(params) else { return };
        match value {
            ProgressParamsValue::WorkDone(WorkDoneProgress::End(_)) => {
                self.in_progress.remove(&token)
            }
            ProgressParamsValue::WorkDone(_) => self.in_progress.insert(token),
        };
    }

    /// The fields are read one by one, so that a single bad diagnostic does not lose the list.
    fn apply_diagnostics(&mut self, mut params: Value) {
        let Some(file) = params["uri"].as_str().and_then(uri::to_path) else {
            debug!("diagnostics for {} are skipped, since it is not a local file", params["uri"]);
            return;
        };
        let published = Published {
            diagnostics: responses::diagnostics(params["diagnostics"].take()),
            version: params["version"].as_i64(),
            received_at: Instant::now(),
        };
        self.published.insert(file, published);
    }
}

/// Every request of the server's gets an empty result, so it is given no settings and makes no
/// edits. `workspace/configuration` must have one null for each item that it asks about.
fn refusal(params: &Value) -> Value {
    match params["items"].as_array() {
        Some(items) => vec![Value::Null; items.len()].into(),
        None => Value::Null,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn apply(state: &mut ServerState, message: Value) -> Option<Outgoing> {
        state.apply(serde_json::from_value(message).unwrap())
    }

    #[test]
    fn a_server_is_busy_until_all_of_its_work_has_ended() {
        let progress = |token: Value, kind: &str| {
            let value = json!({"kind": kind, "title": "Indexing"});
            json!({"method": "$/progress", "params": {"token": token, "value": value}})
        };
        let status = |quiet: bool| json!({"method": SERVER_STATUS, "params": {"quiescent": quiet}});
        let mut state = ServerState::default();
        for (message, is_busy) in [
            (progress(json!(1), "begin"), true),
            (progress(json!("1"), "report"), true),
            (progress(json!(1), "end"), true),
            (progress(json!("1"), "end"), false),
            (json!({"method": "$/progress", "params": {"token": 2, "value": []}}), false),
            (status(false), true),
            (status(true), false),
        ] {
            apply(&mut state, message.clone());
            assert_eq!(state.is_busy(), is_busy, "{message}");
        }
    }

    #[test]
    fn a_servers_request_gets_an_empty_result() {
        for (method, params, result) in [
            ("workspace/configuration", json!({"items": [{}, {}]}), json!([null, null])),
            ("workspace/applyEdit", json!({"edit": {}}), Value::Null),
        ] {
            let request = json!({"id": "a", "method": method, "params": params});
            let response = apply(&mut ServerState::default(), request);
            assert_eq!(response, Some(Outgoing::Response { id: json!("a"), result }));
        }
    }

    #[test]
    fn a_response_is_kept_under_its_id_even_if_it_has_no_result() {
        let mut state = ServerState::default();
        apply(&mut state, json!({"id": 1}));
        apply(&mut state, json!({"id": 2, "result": 5, "error": null}));
        apply(&mut state, json!({"id": 3, "error": {"code": -32601, "message": "No."}}));
        assert_eq!(state.responses[&1], Ok(Value::Null));
        assert_eq!(state.responses[&2], Ok(json!(5)));
        assert_eq!(state.responses[&3], Err(ResponseError { code: -32601, message: "No.".into() }));
    }
}
