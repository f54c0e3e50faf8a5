//! Turns a list of messages into the events of well-formed turns.

use std::collections::HashSet;

use praisonai_state::event::{
    Chunk, Compacted, Fact, Outcome, Parameters, RequestSent, RunQueued, ToolCompleted, ToolResult,
};
use praisonai_state::{Call, CallId, EventKind, Input, RunId, UnknownName};
use serde::Deserialize;
use serde_json::Value;

use super::message::{Content, Message, MessageError};
use crate::effects::Ids;
use crate::sessions::SessionBuilder;

const ROLES: [&str; 4] = ["user", "assistant", "tool", "system"];

pub(super) struct Importer<'a> {
    session: SessionBuilder,
    ids: &'a dyn Ids,
    /// The turn that is open.
    run: Option<RunId>,
    /// Whether that turn has so far no last word from the model.
    unfinished: bool,
    /// The calls that have no result yet, each with the id that the file gave it.
    open_calls: Vec<(CallId, Call)>,
    used_ids: HashSet<CallId>,
    /// The entry of the conversation with which the open turn begins.
    turn_start: usize,
    /// The first entry that the next summary leaves out, if it leaves out any.
    kept_from: Option<usize>,
    /// The latest compaction, which has taken in all earlier ones.
    compaction: Option<Compacted>,
}

impl<'a> Importer<'a> {
    pub(super) fn new(session: SessionBuilder, ids: &'a dyn Ids) -> Self {
        Self {
            session,
            ids,
            run: None,
            unfinished: false,
            open_calls: Vec::new(),
            used_ids: HashSet::new(),
            turn_start: 0,
            kept_from: None,
            compaction: None,
        }
    }

    pub(super) fn add(&mut self, message: &Value) -> Result<(), MessageError> {
        let message = Message::deserialize(message)?;
        let Content { text, images } = message.content()?;
        match message.role.to_lowercase().as_str() {
            "user" => {
                let attachments = [message.attachments.unwrap_or_default(), images].concat();
                self.begin_turn(Input { attachments, typed: message.typed, ..Input::new(text) });
            }
            "system" | "developer" if text.trim().is_empty() => {}
            "system" | "developer" => {
                let seq = self.session.state.ui.seq;
                let name = message.name.unwrap_or_else(|| format!("imported-{seq}"));
                self.record(EventKind::FactChanged(Fact { name, text }));
            }
            "assistant" => self.add_reply(message, text)?,
            "tool" => self.add_result(message, text)?,
            other => return Err(UnknownName::new("role", other, ROLES).into()),
        }
        Ok(())
    }

    /// Has the next summary leave out the turn that is unfinished, or else the one that comes next.
    pub(super) fn keep_from_here(&mut self) {
        let start =
            if self.unfinished { self.turn_start } else { self.session.state.main.entry_count() };
        self.kept_from.get_or_insert(start);
    }

    /// The model gets a summary in place of what came before. The user can still read it all.
    pub(super) fn compact(&mut self, summary: String) {
        let keep_from = self.kept_from.take().unwrap_or(self.session.state.main.entry_count());
        self.compaction = Some(Compacted { summary, keep_from, ..Compacted::default() });
    }

    pub(super) fn finish(mut self) -> SessionBuilder {
        self.end_turn();
        if let Some(mut compaction) = self.compaction.take() {
            // A compaction must keep something.
            if compaction.keep_from >= self.session.state.main.entry_count() {
                compaction.keep_from = self.turn_start;
            }
            self.record(EventKind::Compacted(compaction));
        }
        self.session
    }

    fn record(&mut self, kind: EventKind) {
        self.session.add(self.run.as_ref(), kind);
    }

    fn begin_turn(&mut self, mut input: Input) {
        self.end_turn();
        if input.text.trim().is_empty() {
            input.text = "(no text)".to_owned();
        }
        self.turn_start = self.session.state.main.entry_count();
        self.run = Some(self.ids.run());
        self.unfinished = true;
        self.record(EventKind::MessageSubmitted(input));
        self.record(EventKind::RunQueued(RunQueued::default()));
        self.record(EventKind::RunStarted {});
    }

    fn add_reply(&mut self, message: Message, text: String) -> Result<(), MessageError> {
        // Providers want the user to speak first, and the model not to speak twice in a row.
        if self.run.is_none() || !self.unfinished {
            self.begin_turn(Input::new(""));
        }
        self.close_open_calls();
        let mut reply = message.reply(&text)?;
        let given_ids: Vec<_> = reply.calls().map(|call| call.id.clone()).collect();
        reply.name_calls(self.session.state.ui.seq, |id| self.used_ids.contains(id));
        self.used_ids.extend(reply.calls().map(|call| call.id.clone()));

        self.record(EventKind::RequestSent(RequestSent {
            model: message.model.unwrap_or_default(),
            step: 1,
            attempt: 1,
            history: 0..0,
            parameters: Parameters::default(),
        }));
        if !text.is_empty() {
            self.record(EventKind::OutputChunk(Chunk { content: text, attempt: 1 }));
        }
        if message.unfinished == Some(true) {
            self.end_turn();
            return Ok(());
        }
        self.open_calls = given_ids.into_iter().zip(reply.calls().cloned()).collect();
        self.unfinished = !self.open_calls.is_empty() || reply.text().trim().is_empty();
        self.record(EventKind::ReplyReceived(reply));
        Ok(())
    }

    /// A result without an id answers the first call that is open.
    fn add_result(&mut self, message: Message, text: String) -> Result<(), MessageError> {
        let id = message.tool_call_id.unwrap_or_default();
        let is_answered = |(given, _): &(CallId, Call)| id.is_empty() || given.as_str() == id;
        let Some(index) = self.open_calls.iter().position(is_answered) else {
            return Err(MessageError::StrayResult(id));
        };
        let (_, call) = self.open_calls.remove(index);
        let outcome = message.outcome.unwrap_or(Outcome::Ok);
        self.complete(call, ToolResult::new(outcome, text, "imported"));
        Ok(())
    }

    fn complete(&mut self, call: Call, result: ToolResult) {
        let target = call.subject();
        let completed = ToolCompleted { call_id: call.id, tool: call.name, target, result };
        self.record(EventKind::ToolCallCompleted(completed));
    }

    /// Gives a result to each call for which the file has none.
    fn close_open_calls(&mut self) {
        for (_, call) in std::mem::take(&mut self.open_calls) {
            self.complete(call, ToolResult::interrupted());
        }
    }

    fn end_turn(&mut self) {
        self.close_open_calls();
        if let Some(run) = self.session.state.ui.current_run() {
            let output = run.output().into();
            if self.unfinished {
                self.record(EventKind::RunCancelled {});
            } else {
                self.record(EventKind::RunCompleted { output });
            }
        }
        self.run = None;
    }
}
