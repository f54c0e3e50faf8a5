//! Makes a new session out of an export, another agent's session file, or a plain list of
//! OpenAI-style messages. Only the conversation is taken, so a file can grant nothing.

mod foreign;
mod message;
mod turns;

use std::fs::File;
use std::io;
use std::path::Path;

use praisonai_state::{ApprovalMode, EventKind, SessionId, Usage};
use praisonai_workspace::read_at_most;
use serde::Deserialize;
use serde_json::Value;

pub use self::foreign::OtherAgents;
use self::foreign::{Mark, Piece, Transcript};
pub use self::message::MessageError;
use self::turns::Importer;
use super::{SessionBuilder, SessionError};
use crate::effects::Effects;

const MAX_MIB: u64 = 64;

/// What is wrong with a file that was to be imported.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    /// It cannot be read, or is too large.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is in another encoding.
    #[error("it is not UTF-8")]
    NotUtf8,
    /// It is an export for people to read.
    #[error("it is Markdown. Export as JSON to import")]
    Markdown,
    /// It cannot be parsed.
    #[error("it is not valid JSON: {0}")]
    Json(#[from] serde_json::Error),
    /// The field of this name should hold messages.
    #[error("`{0}` is not a list")]
    NotAList(&'static str),
    /// One of its messages makes no sense.
    #[error("{list}[{index}]: {source}")]
    Message {
        /// The field that holds the message. It is empty if the file is only a list.
        list: &'static str,
        /// The message's place there, from 0.
        index: usize,
        /// What is wrong with it.
        source: MessageError,
    },
    /// It has no conversation in it.
    #[error("it holds no messages, under `messages`, under `chat_history` or as a list")]
    Empty,
}

impl Effects {
    /// Makes a session from a file. `model` is for a file that names none.
    pub fn import(&self, path: &Path, model: &str) -> Result<SessionId, SessionError> {
        let failed = |source| SessionError::Import { path: path.to_owned(), source };
        // A pipe can be read only once, and is no agent's own file.
        let foreign = if path.is_file() { Transcript::read(path) } else { Ok(None) };
        let built = match foreign.map_err(|error| failed(error.into()))? {
            Some(transcript) => {
                let id = foreign::session_id(path).map_err(|error| failed(error.into()))?;
                if self.store.contains(&id) {
                    return Ok(id);
                }
                self.build_foreign_session(transcript, id, model)
            }
            None => read(path).and_then(|file| self.build_session(&file, model)),
        };
        let session = built.map_err(failed)?;
        self.register_project();
        session.save(&self.store)
    }

    fn importer(&self, id: SessionId, model: &str) -> Importer<'_> {
        let mut session = SessionBuilder::new(self, id);
        session.add(
            None,
            EventKind::SessionStarted(self.session_started(model, ApprovalMode::default())),
        );
        Importer::new(session, self.ids.as_ref())
    }

    /// It goes on with our model, since the user may have no key for the other agent's.
    fn build_foreign_session(
        &self,
        mut transcript: Transcript,
        id: SessionId,
        model: &str,
    ) -> Result<SessionBuilder, ImportError> {
        let title = transcript.title.take();
        let mut importer = self.importer(id, model);
        for (index, piece) in transcript.into_pieces().into_iter().enumerate() {
            match piece {
                Piece::Message(message) => importer
                    .add(&message)
                    .map_err(|source| ImportError::Message { list: "", index, source })?,
                Piece::Mark(Mark::KeptFromHere) => importer.keep_from_here(),
                Piece::Mark(Mark::Summary(summary)) => importer.compact(summary),
            }
        }
        finish(importer, title.as_deref(), &Value::Null)
    }

    fn build_session(&self, file: &Value, model: &str) -> Result<SessionBuilder, ImportError> {
        let own_model =
            first_text(file, &["/model", "/current_model", "/metadata/model", "/metadata/llm"]);
        let mut importer = self.importer(self.unused_session_id(), own_model.unwrap_or(model));
        for (list, messages) in message_lists(file) {
            let messages = messages.as_array().ok_or(ImportError::NotAList(list))?;
            for (index, message) in messages.iter().enumerate() {
                importer.add(message).map_err(|source| ImportError::Message {
                    list,
                    index,
                    source,
                })?;
            }
        }
        finish(importer, first_text(file, &["/title", "/metadata/title"]), &file["metadata"])
    }
}

fn finish(
    importer: Importer,
    title: Option<&str>,
    metadata: &Value,
) -> Result<SessionBuilder, ImportError> {
    let mut session = importer.finish();
    if session.state.ui.message_count == 0 {
        return Err(ImportError::Empty);
    }
    if let Some(title) = title {
        session.add(None, EventKind::SessionRenamed { title: title.to_owned() });
    }
    let usage = Usage::deserialize(&metadata["usage"]).unwrap_or_default();
    session.add(None, EventKind::SessionImported { usage, cost: metadata["cost"].as_f64() });
    Ok(session)
}

fn read(path: &Path) -> Result<Value, ImportError> {
    let bytes = read_at_most(File::open(path)?, MAX_MIB)?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    if has_errors {
        return Err(ImportError::NotUtf8);
    }
    if text.starts_with('#') {
        return Err(ImportError::Markdown);
    }
    Ok(serde_json::from_str(&text)?)
}

/// The first text that is not blank at one of these JSON pointers.
fn first_text<'a>(file: &'a Value, pointers: &[&str]) -> Option<&'a str> {
    let mut texts = pointers.iter().filter_map(|pointer| file.pointer(pointer)?.as_str());
    texts.find(|text| !text.trim().is_empty())
}

/// The parts of a file that should hold messages, oldest first, each with its name.
fn message_lists(file: &Value) -> Vec<(&'static str, &Value)> {
    if file.is_array() {
        return vec![("", file)];
    }
    let current = if file.get("chat_history").is_some() { "chat_history" } else { "messages" };
    let lists = ["archived_messages", current].map(|name| (name, &file[name]));
    lists.into_iter().filter(|(_, list)| !list.is_null()).collect()
}
