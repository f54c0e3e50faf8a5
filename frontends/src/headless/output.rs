//! What the headless frontends write, and to which stream.

use std::io::{self, Write};

use praisonai_state::event::{Level, Notice, Switch};
use praisonai_state::ui::{Block, Body, RunState};
use praisonai_state::{Event, RunId, TraceId, UIStateModel};

use super::{Format, Options};
use crate::view::feed::{Feed, Piece};
use crate::view::line::{Line, Tone, render};
use crate::view::{self, blocks, printable};
use crate::{Theme, terminal};

pub(super) struct Output {
    format: Format,
    theme: Theme,
    quiet: bool,
    trace_id: TraceId,
    feed: Feed,
    /// Whether stdout has a line that is not yet ended.
    mid_line: bool,
    /// Whether the current turn has printed an answer, so that the next step needs a gap.
    answered: bool,
    /// In verbose mode, the turn that is open, and its question until that is printed.
    turn: Option<(RunId, Option<String>)>,
    pub(super) failed: bool,
}

impl Output {
    pub(super) fn new(options: &Options, trace_id: TraceId) -> Self {
        Self {
            format: options.format,
            theme: options.theme,
            quiet: options.quiet,
            trace_id,
            feed: Feed::default(),
            mid_line: false,
            answered: false,
            turn: None,
            failed: false,
        }
    }

    pub(super) fn show(&mut self, events: &[Event], ui: &UIStateModel) -> io::Result<()> {
        if self.format == Format::Jsonl {
            write_events(events)?;
        }
        for piece in self.feed.advance(ui) {
            let (Piece::Opened(block) | Piece::Text(block, _) | Piece::Closed(block)) = &piece
            else {
                continue;
            };
            // What earlier launches or other terminals did is not this run's output.
            if block.trace_id == self.trace_id {
                if let (Piece::Opened(_), Body::User(input), Some(run)) =
                    (&piece, &block.body, &block.run_id)
                    && ui.switches.contains(&Switch::Verbose)
                {
                    self.turn = Some((run.clone(), Some(input.shown().to_owned())));
                }
                self.piece(&piece, block)?;
            }
        }
        let ended = self
            .turn
            .as_ref()
            .and_then(|(run, _)| ui.run(run))
            .filter(|run| run.state == RunState::Succeeded);
        if let Some(run) = ended.filter(|_| self.format == Format::Plain) {
            self.turn = None;
            terminal::write(&render(&[blocks::completion(ui.turn_count, run)], Theme::None))?;
        }
        Ok(())
    }

    fn piece(&mut self, piece: &Piece<'_>, block: &Block) -> io::Result<()> {
        match (piece, &block.body) {
            (Piece::Closed(_), Body::Notice(notice)) => self.notice(notice),
            _ if self.format == Format::Jsonl => Ok(()),
            (Piece::Closed(_), Body::User(input)) => {
                self.answered = false;
                self.aside(&blocks::attachments(input).filter(|_| !self.quiet).collect::<Vec<_>>())
            }
            (Piece::Opened(_), Body::Answer(_)) if self.answered => self.answer("\n"),
            (Piece::Text(_, text), Body::Answer(_)) => self.answer(text),
            (Piece::Closed(_), Body::Answer(_)) if self.mid_line => self.answer("\n"),
            _ if self.quiet => Ok(()),
            (Piece::Text(_, text), Body::Reasoning(_)) => {
                let mut dimmed = String::new();
                for line in text.split('\n') {
                    Line::new(Tone::Dim, line).write(self.theme, &mut dimmed);
                }
                io::stderr().write_all(dimmed.strip_suffix('\n').unwrap_or("").as_bytes())
            }
            (Piece::Closed(_), Body::Reasoning(_)) => self.aside(&[Line::default()]),
            (Piece::Closed(_), Body::Tool(tool)) => self.aside(&[blocks::tool(tool)]),
            _ => Ok(()),
        }
    }

    fn answer(&mut self, text: &str) -> io::Result<()> {
        if let Some(question) = self.turn.as_mut().and_then(|(_, question)| question.take()) {
            terminal::write(&printable(&format!("Q: {question}\nA: ")))?;
        }
        (self.answered, self.mid_line) = (true, !text.ends_with('\n'));
        terminal::write(&printable(text))
    }

    pub(super) fn notice(&mut self, notice: &Notice) -> io::Result<()> {
        self.failed |= notice.level == Level::Error;
        match (notice.level, self.format) {
            (level, Format::Plain) if level.is_output() => {
                terminal::write(&render(&blocks::notice(notice), Theme::None))
            }
            (level, Format::Jsonl) if level.is_output() => Ok(()),
            (Level::Info, _) if self.quiet => Ok(()),
            _ => self.aside(&blocks::notice(notice)),
        }
    }

    pub(super) fn aside(&self, lines: &[Line]) -> io::Result<()> {
        io::stderr().write_all(render(lines, self.theme).as_bytes())
    }

    pub(super) fn remind(&self) -> io::Result<()> {
        self.aside(&[Line::new(
            Tone::Warning,
            "That was not taken as an answer. Type one of the choices.",
        )])
    }

    pub(super) fn prompt(&self) -> io::Result<()> {
        io::stderr().write_all(blocks::PROMPT.as_bytes())
    }
}

/// One line of JSON for each, on stdout.
pub(crate) fn write_events(events: &[Event]) -> io::Result<()> {
    events.iter().try_for_each(|event| terminal::write(&(view::event_json(event)? + "\n")))
}
