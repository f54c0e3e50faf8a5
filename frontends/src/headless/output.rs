//! What the headless frontends write, and to which stream.
//!
//! stdout holds only what was asked for: answers and the output of slash commands, or else events.
//! Everything about how the work is going is written to stderr.

use std::io::{self, Write};

use praisonai_state::event::{Level, Notice, Switch};
use praisonai_state::ui::{Block, Body, RunState};
use praisonai_state::{Event, Preferences, RunId, TraceId, UIStateModel};

use super::{Format, Options};
use crate::view::feed::{Feed, TranscriptChange};
use crate::view::line::{Line, Tone, render};
use crate::view::{blocks, event_json, printable};
use crate::wire::Outbox;
use crate::{Theme, terminal};

pub(super) struct Output {
    format: Format,
    /// Takes the events, if those are what is written.
    outbox: Option<Outbox>,
    theme: Theme,
    quiet: bool,
    trace_id: TraceId,
    feed: Feed,
    /// Whether the last line on stdout has not been ended yet.
    is_mid_line: bool,
    /// Whether the current turn has printed an answer, so that its next one needs a blank line.
    has_answered: bool,
    verbose_turn: Option<VerboseTurn>,
    has_failed: bool,
}

/// A turn that is running in verbose mode, which puts a heading before it and a summary after it.
struct VerboseTurn {
    run_id: RunId,
    /// The user's message, until it has been printed.
    message: Option<String>,
}

impl Output {
    pub(super) fn new(options: &Options, trace_id: TraceId) -> Self {
        Self {
            format: options.format,
            outbox: if options.format == Format::Jsonl { Some(Outbox::start()) } else { None },
            theme: options.theme,
            quiet: options.quiet,
            trace_id,
            feed: Feed::default(),
            is_mid_line: false,
            has_answered: false,
            verbose_turn: None,
            has_failed: false,
        }
    }

    /// Waits until all is written.
    pub(super) fn finish(&self) -> io::Result<()> {
        self.outbox.iter().try_for_each(Outbox::finish)
    }

    /// Whether an error has been shown.
    pub(super) fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Writes what is new with these events and the snapshot after them.
    pub(super) fn show(&mut self, events: &[Event], ui: &UIStateModel) -> io::Result<()> {
        if let Some(outbox) = &self.outbox {
            events.iter().try_for_each(|event| outbox.send_line(&event_json(event)?))?;
        }
        for change in self.feed.advance(ui) {
            match change {
                TranscriptChange::Opened(block) if self.shows(block) => self.open(block, ui)?,
                TranscriptChange::Appended(block, text) if self.shows(block) => {
                    self.append(block, &text)?;
                }
                TranscriptChange::Closed(block) if self.shows(block) => self.close(block)?,
                _ => {}
            }
        }
        self.end_verbose_turn(ui)
    }

    pub(super) fn notice(&mut self, notice: &Notice) -> io::Result<()> {
        if notice.level == Level::Error {
            self.has_failed = true;
        }
        if notice.level.is_output() {
            return match self.format {
                Format::Plain => terminal::write(&render(&blocks::notice(notice), Theme::None)),
                // It is on stdout already, as an event.
                Format::Jsonl => Ok(()),
            };
        }
        if self.quiet && notice.level == Level::Info {
            return Ok(());
        }
        self.write_stderr(&blocks::notice(notice))
    }

    pub(super) fn write_stderr(&self, lines: &[Line]) -> io::Result<()> {
        io::stderr().write_all(render(lines, self.theme).as_bytes())
    }

    /// Tells the user that the question is still open.
    pub(super) fn reject_answer(&self) -> io::Result<()> {
        let text = "That was not taken as an answer. Type one of the choices.";
        self.write_stderr(&[Line::new(Tone::Warning, text)])
    }

    pub(super) fn prompt(&self) -> io::Result<()> {
        io::stderr().write_all(Preferences::DEFAULT_PROMPT.as_bytes())
    }

    /// Whether the block is written as text.
    fn shows(&self, block: &Block) -> bool {
        // What earlier launches or other terminals did is not this launch's output.
        if block.trace_id != self.trace_id {
            return false;
        }
        match block.body {
            Body::Notice(_) => true,
            Body::User(_) | Body::Answer(_) => self.format == Format::Plain,
            Body::Reasoning(_) | Body::Tool(_) => self.format == Format::Plain && !self.quiet,
            Body::Command(_) | Body::TurnEnd(_) => false,
        }
    }

    fn open(&mut self, block: &Block, ui: &UIStateModel) -> io::Result<()> {
        match &block.body {
            Body::User(input) if ui.switches.contains(&Switch::Verbose) => {
                if let Some(run_id) = block.run_id.clone() {
                    let message = Some(input.shown().to_owned());
                    self.verbose_turn = Some(VerboseTurn { run_id, message });
                }
                Ok(())
            }
            Body::Answer(_) if self.has_answered => self.write_answer("\n"),
            _ => Ok(()),
        }
    }

    fn append(&mut self, block: &Block, text: &str) -> io::Result<()> {
        match block.body {
            Body::Answer(_) => self.write_answer(text),
            _ => self.write_reasoning(text),
        }
    }

    fn close(&mut self, block: &Block) -> io::Result<()> {
        match &block.body {
            Body::User(input) => {
                self.has_answered = false;
                if self.quiet { Ok(()) } else { self.write_stderr(&blocks::attachments(input)) }
            }
            Body::Answer(_) if self.is_mid_line => self.write_answer("\n"),
            Body::Reasoning(_) => self.write_stderr(&[Line::default()]),
            Body::Tool(tool) => self.write_stderr(&[blocks::tool(tool)]),
            Body::Notice(notice) => self.notice(notice),
            Body::Answer(_) | Body::Command(_) | Body::TurnEnd(_) => Ok(()),
        }
    }

    fn write_answer(&mut self, text: &str) -> io::Result<()> {
        if let Some(turn) = &mut self.verbose_turn
            && let Some(message) = turn.message.take()
        {
            terminal::write(&printable(&format!("Q: {message}\nA: ")))?;
        }
        self.has_answered = true;
        self.is_mid_line = !text.ends_with('\n');
        terminal::write(&printable(text))
    }

    fn write_reasoning(&self, text: &str) -> io::Result<()> {
        let lines: Vec<_> = text.split('\n').map(|line| Line::new(Tone::Dim, line)).collect();
        let mut dimmed = render(&lines, self.theme);
        // Rendering ends every line, but the next chunk goes on with the last one.
        dimmed.pop();
        io::stderr().write_all(dimmed.as_bytes())
    }

    fn end_verbose_turn(&mut self, ui: &UIStateModel) -> io::Result<()> {
        if let Some(turn) = &self.verbose_turn
            && let Some(run) = ui.run(&turn.run_id)
            && run.state == RunState::Succeeded
        {
            self.verbose_turn = None;
            terminal::write(&render(&[blocks::turn_summary(ui.turn_count, run)], Theme::None))?;
        }
        Ok(())
    }
}
