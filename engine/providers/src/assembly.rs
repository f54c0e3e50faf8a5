//! Builds one reply out of the pieces that a wire format's decoder finds in a stream.

use std::collections::VecDeque;

use praisonai_state::{Call, CallId, Finish, Opaque, Part, Reply, Usage};
use serde_json::{Map, Value};

use crate::{Delta, ProviderError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartKind {
    Text,
    Reasoning,
    Call,
}

/// A part that is still arriving.
#[derive(Debug)]
pub(crate) struct PendingPart {
    kind: PartKind,
    /// The words, or a call's arguments as JSON text. It grows through [`ReplyBuilder::append`].
    text: String,
    /// A call's id.
    pub(crate) id: String,
    /// The tool that a call names.
    pub(crate) name: String,
    /// What the wire format wants back with this part in later requests, such as a signature.
    pub(crate) opaque: Opaque,
}

/// Names a part of the reply that a [`ReplyBuilder`] is building.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PartId(usize);

/// The reply so far. A decoder adds to it, and the deltas to show follow from what it adds.
#[derive(Debug, Default)]
pub(crate) struct ReplyBuilder {
    pub(crate) usage: Usage,
    /// What the provider says that it charged, in dollars.
    pub(crate) cost: Option<f64>,
    /// Set once the provider has said why it stopped. A stream that ends without it was cut.
    pub(crate) finish: Option<Finish>,
    /// Whether it stopped at the end of the model's window.
    pub(crate) fills_window: bool,
    /// Why the model or the provider refused. A reply that has any is withheld.
    pub(crate) refusal: String,
    /// Set once the provider has said that nothing more will come.
    pub(crate) ended: bool,
    /// Roughly how much memory the parts take, so that an endless reply can be stopped.
    pub(crate) bytes: usize,
    parts: Vec<PendingPart>,
    calls: usize,
    /// What has arrived since the caller last took it, with neighbours of one kind merged.
    deltas: VecDeque<Delta>,
}

impl ReplyBuilder {
    /// Adds to the last part if it is of this kind, or else to a new one.
    pub(crate) fn write(&mut self, kind: PartKind, piece: &str) {
        if !piece.is_empty() {
            let part = self.continue_or_open(kind);
            self.append(part, piece);
        }
    }

    /// Adds a call that arrives in one piece. Its arguments are an object, or the text of one.
    pub(crate) fn add_call(&mut self, id: &str, name: &str, arguments: &Value) -> PartId {
        let part = self.open(PartKind::Call);
        let call = self.part_mut(part);
        call.id = id.to_owned();
        call.name = name.to_owned();
        self.append_arguments(part, arguments);
        part
    }

    /// Starts a new part, which is empty.
    pub(crate) fn open(&mut self, kind: PartKind) -> PartId {
        self.parts.push(PendingPart {
            kind,
            text: String::new(),
            id: String::new(),
            name: String::new(),
            opaque: Opaque::new(),
        });
        self.bytes += size_of::<PendingPart>();
        if kind == PartKind::Call {
            self.calls += 1;
        }
        PartId(self.parts.len() - 1)
    }

    /// The last part if it is of this kind, or else a new one.
    pub(crate) fn continue_or_open(&mut self, kind: PartKind) -> PartId {
        match self.parts.last() {
            Some(last) if last.kind == kind => PartId(self.parts.len() - 1),
            _ => self.open(kind),
        }
    }

    /// Adds to the text of a part, and queues the delta that shows it.
    pub(crate) fn append(&mut self, part: PartId, piece: &str) {
        if piece.is_empty() {
            return;
        }
        let part = &mut self.parts[part.0];
        part.text.push_str(piece);
        self.bytes += piece.len();
        match (part.kind, self.deltas.back_mut()) {
            (PartKind::Text, Some(Delta::Text(text)))
            | (PartKind::Reasoning, Some(Delta::Reasoning(text))) => text.push_str(piece),
            (PartKind::Text, _) => self.deltas.push_back(Delta::Text(piece.to_owned())),
            (PartKind::Reasoning, _) => self.deltas.push_back(Delta::Reasoning(piece.to_owned())),
            (PartKind::Call, None) => self.deltas.push_back(Delta::Progress),
            // Any delta that is waiting shows progress as well.
            (PartKind::Call, Some(_)) => {}
        }
    }

    /// Adds to a call's arguments. A string is a piece of their JSON, and any other value all of
    /// it.
    pub(crate) fn append_arguments(&mut self, call: PartId, arguments: &Value) {
        match arguments {
            Value::String(piece) => self.append(call, piece),
            whole => self.append(call, &whole.to_string()),
        }
    }

    /// Forgets the parts so far, since the provider has begun the reply anew.
    pub(crate) fn restart(&mut self) {
        *self = Self { usage: self.usage, bytes: self.bytes, ..Self::default() };
    }

    pub(crate) fn part(&self, part: PartId) -> &PendingPart {
        &self.parts[part.0]
    }

    pub(crate) fn part_mut(&mut self, part: PartId) -> &mut PendingPart {
        &mut self.parts[part.0]
    }

    pub(crate) fn last_part(&self) -> Option<&PendingPart> {
        self.parts.last()
    }

    pub(crate) fn call_count(&self) -> usize {
        self.calls
    }

    pub(crate) fn next_delta(&mut self) -> Option<Delta> {
        self.deltas.pop_front()
    }

    /// The finished reply. Fails if the stream held none, or stopped before the provider did.
    pub(crate) fn take_reply(&mut self) -> Result<Reply, ProviderError> {
        if self.finish.is_none() && self.parts.is_empty() {
            return Err(ProviderError::transient("The provider sent an empty reply."));
        }
        if self.finish.is_none() && !self.ended {
            return Err(ProviderError::transient("The reply was cut off: the stream ended early."));
        }
        let refusal = if self.refusal.trim().is_empty() {
            None
        } else {
            Some(self.refusal.trim().to_owned())
        };
        let finish =
            if refusal.is_some() { Finish::Filtered } else { self.finish.unwrap_or_default() };
        let count = self.parts.len();
        let mut parts = Vec::with_capacity(count);
        for (index, part) in self.parts.drain(..).enumerate() {
            let may_be_cut = index + 1 == count && finish != Finish::Complete;
            parts.push(part.into_part(may_be_cut));
        }
        let Self { fills_window, usage, cost, .. } = *self;
        Ok(Reply { parts, finish, fills_window, refusal, usage, cost, ..Reply::default() })
    }
}

impl PendingPart {
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    fn into_part(self, may_be_cut: bool) -> Part {
        let Self { kind, text, id, name, opaque } = self;
        match kind {
            PartKind::Text => Part::Text { text, opaque },
            PartKind::Reasoning => Part::Reasoning { text, opaque },
            PartKind::Call => {
                let mut call = Call { id: CallId::new(id), name, opaque, ..Call::default() };
                match parse_arguments(&text, may_be_cut) {
                    Ok(arguments) => call.arguments = arguments,
                    Err(error) => call.malformed = Some(error.to_string()),
                }
                Part::Call(call)
            }
        }
    }
}

/// Why a call cannot be run. The model is told, so that it can send the call again.
#[derive(Debug, thiserror::Error)]
enum BadArguments {
    #[error("its arguments are not a JSON object")]
    NotAnObject,
    #[error("its arguments were cut off before their end. Send the work in smaller pieces")]
    CutOff,
    #[error("its arguments are not valid JSON ({0})")]
    Invalid(#[source] serde_json::Error),
}

/// JSON that was cut off is never completed by guessing: half a file is worse than none.
fn parse_arguments(text: &str, may_be_cut: bool) -> Result<Map<String, Value>, BadArguments> {
    if text.trim().is_empty() && !may_be_cut {
        return Ok(Map::new());
    }
    match serde_json::from_str(text) {
        Ok(Value::Object(arguments)) => Ok(arguments),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err(BadArguments::NotAnObject),
        Err(error) if error.is_eof() => Err(BadArguments::CutOff),
        Err(error) => Err(BadArguments::Invalid(error)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn deltas(reply: &mut ReplyBuilder) -> Vec<Delta> {
        std::iter::from_fn(|| reply.next_delta()).collect()
    }

    #[test]
    fn pieces_of_one_kind_merge_into_one_delta_and_one_part() {
        let mut reply = ReplyBuilder { finish: Some(Finish::Complete), ..Default::default() };
        reply.write(PartKind::Reasoning, "hm");
        reply.write(PartKind::Text, "");
        reply.write(PartKind::Reasoning, "m");
        reply.write(PartKind::Text, "a");
        assert_eq!(deltas(&mut reply), [Delta::Reasoning("hmm".into()), Delta::Text("a".into())]);
        reply.write(PartKind::Text, "b");
        assert_eq!(deltas(&mut reply), [Delta::Text("b".into())]);
        assert_eq!(
            json!(reply.take_reply().unwrap().parts),
            json!([{"kind": "reasoning", "text": "hmm"}, {"kind": "text", "text": "ab"}])
        );
    }

    #[test]
    fn arguments_show_only_as_progress() {
        let mut reply = ReplyBuilder::default();
        reply.write(PartKind::Call, "{");
        reply.write(PartKind::Call, "}");
        assert_eq!(deltas(&mut reply), [Delta::Progress]);
    }

    #[test]
    fn a_reply_needs_a_finish_reason_or_an_end_marker() {
        for (text, finish, ended, expected) in [
            ("a", Some(Finish::Length), false, Ok(Finish::Length)),
            ("a", None, true, Ok(Finish::Complete)),
            ("", Some(Finish::Filtered), false, Ok(Finish::Filtered)),
            ("a", None, false, Err("The reply was cut off: the stream ended early.")),
            ("", None, true, Err("The provider sent an empty reply.")),
        ] {
            let mut reply = ReplyBuilder { finish, ended, ..Default::default() };
            reply.write(PartKind::Text, text);
            let finished = reply.take_reply().map(|reply| reply.finish);
            assert_eq!(finished, expected.map_err(ProviderError::transient));
        }
    }

    #[test]
    fn a_call_whose_arguments_are_not_a_whole_object_is_malformed() {
        let cut = "its arguments were cut off before their end. Send the work in smaller pieces";
        let invalid = "its arguments are not valid JSON (key must be a string at line 1 column 2)";
        for (arguments, finish, malformed) in [
            (r#"{"a": 1}"#, Finish::Length, None),
            ("null", Finish::Complete, None),
            ("", Finish::Complete, None),
            ("", Finish::Length, Some(cut)),
            (r#"{"a": "b"#, Finish::Complete, Some(cut)),
            ("[1]", Finish::Complete, Some("its arguments are not a JSON object")),
            ("{a}", Finish::Complete, Some(invalid)),
        ] {
            let mut reply = ReplyBuilder { finish: Some(finish), ..Default::default() };
            reply.add_call("1", "tool", &json!(arguments));
            let parts = reply.take_reply().unwrap().parts;
            assert_eq!(parts[0].as_call().unwrap().malformed.as_deref(), malformed, "{arguments}");
        }
    }
}
