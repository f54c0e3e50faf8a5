//! The frontend for scripts that want a result: `--output-format json` and `stream-json`, and an
//! answer that fits a schema. `docs/scripts.md` describes it.
//!
//! `lines` gives the JSON in Claude Code's shape, and `input` reads what that program's SDK sends.

mod input;
mod lines;

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::{never, select_biased};
use praisonai_state::event::{Level, Notice};
use praisonai_state::ui::Body;
use praisonai_state::{
    Command, Event, EventKind, Failure, FailureKind, Tally, UIStateModel, Update,
};
use serde_json::Value;

use self::input::Input;
use crate::view::feed::{Feed, TranscriptChange};
use crate::view::line::render;
use crate::view::{self, blocks};
use crate::wire::{Frame, Outbox, read_frames};
use crate::{Link, Theme, tell_on_stderr};

/// A message may hold images.
const MAX_LINE_MIB: usize = 32;
/// The number under which the engine has the message that is being answered.
const MESSAGE: u64 = 0;

/// What is written to stdout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// The value that fits the schema, and nothing else.
    Value,
    /// One object for each message, with its result.
    Result,
    /// A line for each part of the conversation, and then the result.
    Stream,
}

/// What such a run sends, and how it reports.
pub struct Options {
    /// What is written to stdout.
    pub format: Format,
    /// The commands for the first result, of which the last is the prompt.
    pub commands: Vec<Command>,
    /// Whether to go on with the messages on stdin, one JSON object a line.
    pub reads_input: bool,
    /// Whether an answer counts only if it is a value that fits the schema.
    pub needs_value: bool,
    /// Whether to leave out informational notices.
    pub quiet: bool,
}

/// The result of a run that could not even begin, as one line.
pub fn failed_launch(error: &str) -> String {
    let failure = Failure::new(FailureKind::Failed, error);
    let ui = UIStateModel::default();
    lines::stamped(lines::result(&Tally::default(), "", Some(&failure), 0, &ui), &ui).to_string()
}

/// Runs until both the input and the work have ended, and returns whether there was no error.
pub fn run(link: &Link, mut options: Options) -> io::Result<bool> {
    let prompt = options.commands.pop().map(|prompt| prompt.tracked(MESSAGE));
    options.commands.drain(..).for_each(|command| link.send(command));
    let mut driver = Driver {
        link,
        outbox: Outbox::start(),
        unsent: prompt.into_iter().collect(),
        options,
        ui: Arc::default(),
        feed: Feed::default(),
        usual_model: String::new(),
        current: None,
        controls: HashMap::new(),
        last_number: MESSAGE,
        has_introduced: false,
        has_failed: false,
    };
    if let Err(error) = driver.serve() {
        link.close();
        return Err(error);
    }
    driver.outbox.finish()?;
    Ok(!driver.has_failed)
}

struct Driver<'a> {
    link: &'a Link,
    options: Options,
    outbox: Outbox,
    ui: Arc<UIStateModel>,
    feed: Feed,
    /// The model at the start, which the client can go back to.
    usual_model: String,
    /// The command for each later result. They wait here, so that no two results are mixed.
    unsent: VecDeque<Command>,
    current: Option<Answering>,
    /// The id of each control request that is owed a response, by the number under which the engine has it.
    controls: HashMap<u64, Value>,
    last_number: u64,
    has_introduced: bool,
    has_failed: bool,
}

/// The message that is being answered.
struct Answering {
    began: Instant,
    tally: Tally,
    /// What a slash command has printed.
    printed: String,
    /// What has gone wrong beside the turn, such as a log that cannot be written.
    failure: Option<Failure>,
}

impl Driver<'_> {
    fn serve(&mut self) -> io::Result<()> {
        let mut frames =
            if self.options.reads_input { Some(read_frames(MAX_LINE_MIB)) } else { None };
        let (no_frames, mut is_leaving) = (never(), false);
        loop {
            self.send_next();
            if frames.is_none()
                && self.current.is_none()
                && self.controls.is_empty()
                && !std::mem::replace(&mut is_leaving, true)
            {
                self.link.send(Command::Shutdown);
            }
            select_biased! {
                recv(frames.as_ref().unwrap_or(&no_frames)) -> frame => match frame {
                    Ok(frame) => self.take(frame)?,
                    Err(_) => frames = None,
                },
                recv(self.link.updates) -> update => match update.unwrap_or(Update::Closed) {
                    Update::Changed { events, snapshot } => self.show(&events, snapshot)?,
                    Update::Replied { id: MESSAGE, outcome } => self.conclude(outcome.err())?,
                    Update::Replied { id, outcome } => {
                        let request = self.controls.remove(&id).unwrap_or_default();
                        self.outbox.send(&lines::control_response(&request, outcome.err().map(|it| it.message)))?;
                    }
                    Update::Alert(notice) => self.alert(&notice),
                    Update::Idle { .. } => {}
                    Update::Closed => return self.conclude(Some(Failure::cancelled())),
                },
            }
        }
    }

    fn send_next(&mut self) {
        if self.current.is_some() {
            return;
        }
        let Some(prompt) = self.unsent.pop_front() else { return };
        self.link.send(prompt);
        self.current = Some(Answering {
            began: Instant::now(),
            tally: Tally::default(),
            printed: String::new(),
            failure: None,
        });
    }

    fn take(&mut self, frame: Frame) -> io::Result<()> {
        match Input::parse(frame, &self.usual_model) {
            Input::Message(prompt) => self.unsent.push_back(prompt),
            Input::Control { id, command: Ok(command) } => {
                self.last_number += 1;
                self.controls.insert(self.last_number, id);
                self.link.send(command.tracked(self.last_number));
            }
            Input::Control { id, command: Err(refusal) } => {
                self.outbox.send(&lines::control_response(&id, Some(refusal.to_string())))?;
            }
            Input::Nothing => {}
        }
        Ok(())
    }

    fn show(&mut self, events: &[Event], snapshot: Arc<UIStateModel>) -> io::Result<()> {
        self.ui = snapshot.clone();
        if self.usual_model.is_empty() {
            self.usual_model.clone_from(&snapshot.model);
        }
        for event in events.iter().filter(|event| event.trace_id == self.link.trace_id) {
            let Some(current) = &mut self.current else { break };
            current.tally.add(event);
            if !event.run_id.as_ref().is_some_and(|run| current.tally.is_turn(run)) {
                continue;
            }
            // By the first request, the MCP servers have had their time to start.
            if matches!(event.kind, EventKind::RequestSent(_)) {
                self.stream([])?;
            } else if let Some(lines) = lines::of_event(event, &snapshot) {
                self.stream(lines)?;
            }
        }
        for change in self.feed.advance(&snapshot) {
            if let TranscriptChange::Closed(block) = change
                && let Body::Notice(notice) = &block.body
                && block.trace_id == self.link.trace_id
            {
                self.notice(notice);
            }
        }
        Ok(())
    }

    fn alert(&mut self, notice: &Notice) {
        if notice.level == Level::Error {
            self.has_failed = true;
            if let Some(current) = &mut self.current {
                current.failure = Some(Failure::new(FailureKind::Storage, &notice.text));
            }
        }
        self.notice(notice);
    }

    fn notice(&mut self, notice: &Notice) {
        match &mut self.current {
            Some(current) if notice.level.is_output() => {
                current.printed += &render(&blocks::notice(notice), Theme::None);
            }
            _ if self.options.quiet && notice.level == Level::Info => {}
            _ => tell_on_stderr(notice),
        }
    }

    /// Writes these lines if the format has them, after the one that introduces the session.
    fn stream(&mut self, lines: impl IntoIterator<Item = Value>) -> io::Result<()> {
        if self.options.format != Format::Stream {
            return Ok(());
        }
        if !std::mem::replace(&mut self.has_introduced, true) {
            self.write(lines::introduction(&self.ui, self.link.catalog.as_ref()))?;
        }
        lines.into_iter().try_for_each(|line| self.write(line))
    }

    fn write(&self, line: Value) -> io::Result<()> {
        self.outbox.send(&lines::stamped(line, &self.ui))
    }

    fn conclude(&mut self, failure: Option<Failure>) -> io::Result<()> {
        let Some(Answering { began, tally, printed, failure: other }) = self.current.take() else {
            return Ok(());
        };
        let mut failure = failure.or(other);
        if self.options.needs_value && tally.value.is_none() && failure.is_none() {
            let text = "There is no answer that fits the schema.";
            tell_on_stderr(&Notice::new(Level::Error, text));
            failure = Some(Failure::new(FailureKind::Failed, text));
        }
        self.has_failed |= failure.is_some();
        if self.options.format == Format::Value {
            let value = tally.value.filter(|_| failure.is_none());
            return value.map_or(Ok(()), |value| self.outbox.send_line(&view::json(&value)));
        }
        self.stream([])?;
        self.write(lines::result(
            &tally,
            &printed,
            failure.as_ref(),
            began.elapsed().as_millis() as u64,
            &self.ui,
        ))
    }
}
