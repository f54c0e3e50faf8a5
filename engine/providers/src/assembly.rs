//! Builds one reply out of the pieces that a wire format finds in a stream.

use std::collections::VecDeque;

use praisonai_state::{Call, CallId, Finish, Opaque, Part, Reply, Usage};
use serde_json::{Map, Value};

use crate::{Delta, ErrorKind, ProviderError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Reasoning,
    Call,
}

/// A part that is still arriving.
#[derive(Debug)]
pub(crate) struct Slot {
    pub(crate) kind: Kind,
    /// The words, or a call's arguments as JSON text.
    pub(crate) text: String,
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) opaque: Opaque,
}

#[derive(Debug, Default)]
pub(crate) struct Assembly {
    pub(crate) slots: Vec<Slot>,
    pub(crate) usage: Usage,
    pub(crate) cost: Option<f64>,
    /// Set once the provider has said why it stopped. A stream that ends without it was cut.
    pub(crate) finish: Option<Finish>,
    /// Set once the provider has said that nothing more will come.
    pub(crate) ended: bool,
    /// What has arrived since the caller last took it, with neighbours merged.
    pub(crate) deltas: VecDeque<Delta>,
    pub(crate) bytes: usize,
    pub(crate) calls: usize,
}

impl Assembly {
    pub(crate) fn open(&mut self, kind: Kind) -> usize {
        let (text, id, name, opaque) = Default::default();
        self.slots.push(Slot { kind, text, id, name, opaque });
        self.bytes += size_of::<Slot>();
        self.calls += usize::from(kind == Kind::Call);
        self.slots.len() - 1
    }

    /// The last slot if it is of this kind, or else a new one.
    pub(crate) fn current(&mut self, kind: Kind) -> usize {
        match self.slots.last() {
            Some(last) if last.kind == kind => self.slots.len() - 1,
            _ => self.open(kind),
        }
    }

    /// Adds to the current slot of this kind.
    pub(crate) fn write(&mut self, kind: Kind, piece: &str) {
        if !piece.is_empty() {
            let slot = self.current(kind);
            self.append(slot, piece);
        }
    }

    pub(crate) fn append(&mut self, slot: usize, piece: &str) {
        if piece.is_empty() {
            return;
        }
        let slot = &mut self.slots[slot];
        slot.text.push_str(piece);
        self.bytes += piece.len();
        match (slot.kind, self.deltas.back_mut()) {
            (Kind::Text, Some(Delta::Text(text)))
            | (Kind::Reasoning, Some(Delta::Reasoning(text))) => {
                text.push_str(piece);
            }
            (Kind::Text, _) => self.deltas.push_back(Delta::Text(piece.to_owned())),
            (Kind::Reasoning, _) => self.deltas.push_back(Delta::Reasoning(piece.to_owned())),
            (Kind::Call, None) => self.deltas.push_back(Delta::Progress),
            (Kind::Call, Some(_)) => {}
        }
    }

    /// A call that arrives in one piece.
    pub(crate) fn whole_call(&mut self, id: &str, name: &str, arguments: &Value) -> usize {
        let slot = self.open(Kind::Call);
        (self.slots[slot].id, self.slots[slot].name) = (id.to_owned(), name.to_owned());
        self.append(slot, &arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned));
        slot
    }

    pub(crate) fn take_reply(&mut self) -> Result<Reply, ProviderError> {
        let failure = |message| Err(ProviderError::new(ErrorKind::Transient, message));
        let finish = match self.finish {
            None if self.slots.is_empty() => return failure("The provider sent an empty reply."),
            None if !self.ended => {
                return failure("The reply was cut off: the stream ended early.");
            }
            finish => finish.unwrap_or_default(),
        };
        let last = self.slots.len().saturating_sub(1);
        let parts = self.slots.drain(..).enumerate().map(|(index, slot)| {
            let Slot { kind, text, id, name, opaque } = slot;
            match kind {
                Kind::Text => Part::Text { text, opaque },
                Kind::Reasoning => Part::Reasoning { text, opaque },
                Kind::Call => {
                    let read = arguments(&text, index == last && finish != Finish::Complete);
                    let malformed = read.as_ref().err().cloned();
                    let arguments = read.unwrap_or_default();
                    Part::Call(Call { id: CallId::new(id), name, arguments, malformed, opaque })
                }
            }
        });
        Ok(Reply { parts: parts.collect(), finish, usage: self.usage, cost: self.cost })
    }
}

/// Cut-off JSON is never patched up: half a file is worse than none.
fn arguments(text: &str, at_limit: bool) -> Result<Map<String, Value>, String> {
    if text.trim().is_empty() && !at_limit {
        return Ok(Map::new());
    }
    match serde_json::from_str(text) {
        Ok(Value::Object(arguments)) => Ok(arguments),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("its arguments are not a JSON object".to_owned()),
        Err(error) if error.is_eof() => {
            Err("its arguments were cut off before their end. Send the work in smaller pieces"
                .to_owned())
        }
        Err(error) => Err(format!("its arguments are not valid JSON ({error})")),
    }
}
