//! The mock's playback file, which has one JSON line of `{input, response}` for each turn.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use praisonai_workspace::read_at_most;
use serde::{Deserialize, Serialize};

use super::config::{MockConfig, MockReply};
use super::error::MockError;
use crate::files::MAX_MIB;

#[derive(Deserialize, Serialize)]
struct PlaybackLine {
    #[serde(default)]
    input: String,
    response: MockReply,
}

/// What the mock does with its playback file.
pub(super) enum Playback {
    /// It gives these replies, which are what is left of the file. Without a file there are none.
    Playing(VecDeque<MockReply>),
    /// It appends each reply that it chooses.
    Recording(File),
}

impl Playback {
    pub(super) fn open(config: &MockConfig) -> Result<Self, MockError> {
        let Some(path) = &config.playback_file else {
            if config.record_mode {
                return Err(MockError::NoPlaybackFile);
            }
            return Ok(Self::Playing(VecDeque::new()));
        };
        let opened = if config.record_mode {
            // A script must not be able to overwrite a file of the person who runs it.
            File::create_new(path).map(Self::Recording)
        } else {
            read_replies(path).map(Self::Playing)
        };
        opened.map_err(|source| MockError::PlaybackFile { path: path.clone(), source })
    }

    pub(super) fn next_reply(&mut self) -> Option<MockReply> {
        match self {
            Self::Playing(replies) => replies.pop_front(),
            Self::Recording(_) => None,
        }
    }

    pub(super) fn record(&mut self, input: &str, reply: &MockReply) -> io::Result<()> {
        let Self::Recording(file) = self else { return Ok(()) };
        let line = PlaybackLine { input: input.to_owned(), response: reply.clone() };
        writeln!(file, "{}", serde_json::to_string(&line)?)
    }
}

fn read_replies(path: &Path) -> io::Result<VecDeque<MockReply>> {
    let bytes = read_at_most(File::open(path)?, MAX_MIB)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let mut replies = VecDeque::new();
    for line in serde_json::Deserializer::from_str(&text).into_iter::<PlaybackLine>() {
        replies.push_back(line?.response);
    }
    Ok(replies)
}
