//! What the frontends for programs share: reading lines of JSON, and writing them without waiting.

mod outbox;

use std::{fmt, thread};

use crossbeam_channel::Receiver;
use praisonai_state::{Attachment, Command};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

pub(crate) use self::outbox::Outbox;
use crate::headless::stdin::read_at_most;

/// Why a line is not a message.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("it is over the limit of {0} MiB")]
    TooLong(usize),
    #[error(transparent)]
    Syntax(serde_json::Error),
}

/// One line of stdin that is not blank.
pub(crate) struct Frame {
    /// Counts from 1.
    pub(crate) number: usize,
    /// Its `id`, even if the rest cannot be read, or else null.
    pub(crate) id: Value,
    pub(crate) message: Result<Value, Fault>,
}

/// Reads stdin on a thread of its own, no faster than the frames are taken. An error counts as its end.
pub(crate) fn read_frames(max_mib: usize) -> Receiver<Frame> {
    let (sender, frames) = crossbeam_channel::bounded(1);
    thread::spawn(move || {
        let next = || {
            read_at_most(max_mib << 20)
                .inspect_err(|error| tracing::debug!(%error, "cannot read stdin"))
                .ok()?
        };
        for (index, (line, is_cut)) in std::iter::from_fn(next).enumerate() {
            if line.trim().is_empty() {
                continue;
            }
            let message = if is_cut {
                Err(Fault::TooLong(max_mib))
            } else {
                serde_json::from_str::<Value>(&line).map_err(Fault::Syntax)
            };
            let id = message
                .as_ref()
                .map_or_else(|_| leading_id(&line), |message| message["id"].clone());
            if sender.send(Frame { number: index + 1, id, message }).is_err() {
                return;
            }
        }
    });
    frames
}

/// The `id` of an object that breaks off somewhere after it. Its sender waits for a reply.
fn leading_id(line: &str) -> Value {
    struct Finder<'a>(&'a mut Value);

    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while fields.next_key::<String>()?.is_some_and(|key| key != "id") {
                fields.next_value::<IgnoredAny>()?;
            }
            *self.0 = fields.next_value()?;
            Ok(())
        }
    }

    let mut id = Value::Null;
    // It is known to fail, at the latest after the id.
    serde::Deserializer::deserialize_map(
        &mut serde_json::Deserializer::from_str(line),
        Finder(&mut id),
    )
    .ok();
    id
}

/// A line as if it were typed, with the material for the message that it sends.
pub(crate) struct Prompt {
    pub(crate) text: String,
    pub(crate) attachments: Vec<Attachment>,
}

impl Prompt {
    pub(crate) fn tracked(self, id: u64) -> Command {
        let Self { mut text, attachments } = self;
        if text.trim().is_empty() && !attachments.is_empty() {
            text = "See what is attached.".to_owned();
        }
        Command::Tracked { id, command: Box::new(Command::Input { text }), attachments }
    }
}

/// A value as a tree. It passes through text, since a second set of the derived code would swell the binary.
pub(crate) fn tree(value: &impl serde::Serialize) -> Value {
    let text = serde_json::to_vec(value).expect("our types have only texts as keys");
    serde_json::from_slice(&text).expect("what was just written is JSON")
}
