//! How a request was written for its server. It is logged, so that the body can be made again.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::debug;

use crate::quirks::Quirks;
use crate::wire::{Outgoing, history};
use crate::{Api, ProviderError, Request, workarounds};

/// All that decides a request's path and body, besides the request.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Encoding {
    pub(crate) api: Api,
    /// The name that the server knows the model by.
    pub(crate) model: String,
    pub(crate) quirks: Quirks,
    /// The window to ask for, in a format whose requests set it.
    pub(crate) window: Option<u64>,
    /// Whether the endpoint may have only Chat Completions for this model, though `api` is Responses.
    #[serde(skip)]
    pub(crate) may_leave_responses: bool,
}

impl Encoding {
    pub(crate) fn plain(api: Api, model: String) -> Self {
        Self { api, model, quirks: Quirks::default(), window: None, may_leave_responses: false }
    }

    /// The wire format that is used, which is `api` unless the quirks say otherwise.
    pub(crate) fn format(&self) -> Api {
        match self.api {
            api if api == Api::CHAT && self.quirks.needs_responses => Api::RESPONSES,
            api if api == Api::RESPONSES && self.quirks.no_responses => Api::CHAT,
            api => api,
        }
    }

    pub(crate) fn path(&self, request: &Request) -> String {
        self.format().format().path(self.outgoing(request))
    }

    pub(crate) fn body(&self, request: &Request) -> Value {
        let request = history::reshaped(self.outgoing(request));
        let mut body = self.format().format().encode(self.outgoing(&request));
        remove_unset(&mut body);
        body
    }

    /// The quirks with which a request that has failed may succeed, the likeliest first. Each changes
    /// what is sent, so the same request never goes twice.
    pub(crate) fn changes(&self, error: &ProviderError, request: &Request) -> Vec<Quirks> {
        let mut changes = workarounds::after_failure(error, self.outgoing(request));
        changes.retain(|quirks| *quirks != self.quirks);
        if changes.is_empty() {
            return changes;
        }
        let sent = (self.path(request), self.body(request));
        changes.retain(|quirks| {
            let changed = Self { quirks: quirks.clone(), ..self.clone() };
            // It is the caller who chooses which tools to send.
            quirks.most_tools != self.quirks.most_tools
                || (changed.path(request), changed.body(request)) != sent
        });
        changes
    }

    /// As it is logged, with only the quirks that are set.
    pub(crate) fn to_json(&self) -> Value {
        let mut json = json!(self);
        json["quirks"] = self.quirks.difference_from(&Quirks::default()).into();
        json
    }

    pub(crate) fn outgoing<'a>(&'a self, request: &'a Request) -> Outgoing<'a> {
        let Self { model, quirks, window, may_leave_responses, .. } = self;
        Outgoing {
            request,
            model,
            quirks,
            window: *window,
            may_leave_responses: *may_leave_responses,
        }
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
        Encoding::plain(Api::CHAT, self.model.clone()).body(self)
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
        let encoding = Encoding { quirks, ..Encoding::plain(Api::ANTHROPIC, "m".into()) };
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
