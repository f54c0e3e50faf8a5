//! How a request was written for its server. It is logged, so that the body can be made again.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::debug;

use crate::quirks::Quirks;
use crate::wire::Outgoing;
use crate::{Api, Request};

/// All that decides a request's path and body, besides the request.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Encoding {
    pub(crate) api: Api,
    /// The name that the server knows the model by.
    pub(crate) model: String,
    pub(crate) quirks: Quirks,
    /// The window to ask for, in a format whose requests set it.
    pub(crate) window: Option<u64>,
}

impl Encoding {
    pub(crate) fn path(&self, request: &Request) -> String {
        self.api.format().path(self.outgoing(request))
    }

    pub(crate) fn body(&self, request: &Request) -> Value {
        let mut body = self.api.format().encode(self.outgoing(request));
        remove_unset(&mut body);
        body
    }

    /// As it is logged, with only the quirks that are set.
    pub(crate) fn to_json(&self) -> Value {
        let mut json = json!(self);
        if let Some(quirks) = json["quirks"].as_object_mut() {
            quirks.retain(|_, value| !matches!(value, Value::Null | Value::Bool(false)));
        }
        json
    }

    fn outgoing<'a>(&'a self, request: &'a Request) -> Outgoing<'a> {
        Outgoing { request, model: &self.model, quirks: self.quirks, window: self.window }
    }
}

impl Request {
    /// The body that went to the server, given the `encoding` that was logged with it. Without one,
    /// it is written for Chat Completions.
    pub fn body(&self, encoding: Option<&Value>) -> Value {
        match encoding.map(Encoding::deserialize) {
            Some(Ok(encoding)) => return encoding.body(self),
            Some(Err(error)) => debug!("a logged encoding cannot be read: {error}"),
            None => {}
        }
        let model = self.model.clone();
        Encoding { api: Api::CHAT, model, quirks: Quirks::default(), window: None }.body(self)
    }
}

/// Removes the fields that are null or an empty object. Lists are not entered, so messages and
/// tools' schemas stay as they are.
fn remove_unset(options: &mut Value) {
    let Value::Object(fields) = options else { return };
    for value in fields.values_mut() {
        remove_unset(value);
    }
    fields.retain(|_, value| match value {
        Value::Null => false,
        Value::Object(object) => !object.is_empty(),
        _ => true,
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unset_options_are_left_out_but_nothing_inside_a_list() {
        let mut body = json!({"a": null, "b": {"c": {"d": null}}, "e": false, "f": [{"g": null}]});
        remove_unset(&mut body);
        assert_eq!(body, json!({"e": false, "f": [{"g": null}]}));
    }

    #[test]
    fn a_logged_encoding_gives_the_same_body_again() {
        let quirks = Quirks { highest_cap: Some(4096), no_stream: true, ..Quirks::default() };
        let encoding = Encoding { api: Api::ANTHROPIC, model: "m".into(), quirks, window: None };
        let logged = encoding.to_json();
        assert_eq!(
            logged.to_string(),
            r#"{"api":"anthropic","model":"m","quirks":{"no_stream":true,"highest_cap":4096},"window":null}"#
        );
        let body = Request::default().body(Some(&logged));
        assert_eq!(body["max_tokens"], 4096);
        assert_eq!(body["stream"], false);
    }
}
