//! The mock's playback file: one JSON line of `{input, response}` for each turn.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;

use praisonai_workspace::read_at_most;
use serde::{Deserialize, Serialize};

use super::{MockConfig, MockReply};

const MAX_MIB: u64 = 16;

#[derive(Deserialize, Serialize)]
struct Turn {
    #[serde(default)]
    input: String,
    response: MockReply,
}

#[derive(Default)]
pub(super) struct Tape {
    replies: VecDeque<MockReply>,
    recording: Option<File>,
}

impl Tape {
    pub(super) fn open(config: &MockConfig) -> Result<Self, String> {
        let Some(path) = &config.playback_file else {
            return if config.record_mode {
                Err("`record_mode` needs a `playback_file`".to_owned())
            } else {
                Ok(Self::default())
            };
        };
        let failed = |error| format!("{}: {error}", path.display());
        if config.record_mode {
            // A script must not be able to overwrite a file of the person who runs it.
            return Ok(Self {
                recording: Some(File::create_new(path).map_err(failed)?),
                ..Self::default()
            });
        }
        let bytes =
            File::open(path).and_then(|file| read_at_most(file, MAX_MIB)).map_err(failed)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let turns = serde_json::Deserializer::from_str(&text).into_iter::<Turn>();
        let replies =
            turns.map(|turn| Ok(turn?.response)).collect::<Result<_, _>>().map_err(failed)?;
        Ok(Self { replies, recording: None })
    }

    pub(super) fn play(&mut self) -> Option<MockReply> {
        self.replies.pop_front()
    }

    pub(super) fn record(&mut self, input: &str, reply: &MockReply) -> Result<(), String> {
        let Some(file) = &mut self.recording else { return Ok(()) };
        let line = serde_json::json!(Turn { input: input.to_owned(), response: reply.clone() });
        writeln!(file, "{line}")
            .map_err(|error| format!("the playback file cannot be written: {error}"))
    }
}
