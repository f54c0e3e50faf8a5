//! The frontends that draw nothing: plain text and JSON lines, for pipes, scripts and dumb terminals.

pub(crate) mod lines;
pub(crate) mod output;

use std::collections::VecDeque;
use std::io;
use std::time::Instant;

use crossbeam_channel::select_biased;
use praisonai_state::{CallId, Command, UIStateModel, Update};

use self::lines::Lines;
use self::output::Output;
use crate::view::approval;
use crate::{Link, Theme};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Answers on stdout, and everything else on stderr.
    Plain,
    /// One event a line on stdout.
    Jsonl,
}

pub struct Options {
    pub format: Format,
    /// Sent first, each once the one before is finished.
    pub commands: Vec<Command>,
    /// Whether to go on with the lines of stdin.
    pub read_lines: bool,
    /// Whether a person is at stdin, to be prompted and asked.
    pub attended: bool,
    /// Whether to leave out tool lines, reasoning and remarks.
    pub quiet: bool,
    pub theme: Theme,
}

/// Runs until the input and the work are both at an end, and says whether all of it went well.
pub fn run(link: &Link, options: Options) -> io::Result<bool> {
    let mut driver = Driver {
        link,
        output: Output::new(&options, link.trace_id.clone()),
        lines: Lines::default(),
        commands: options.commands.into(),
        read_lines: options.read_lines,
        attended: options.attended,
        sent: 0,
        question: None,
    };
    let result = driver.drive();
    if result.is_err() {
        link.close();
    }
    result.map(|()| !driver.output.failed)
}

struct Driver<'a> {
    link: &'a Link,
    output: Output,
    lines: Lines,
    commands: VecDeque<Command>,
    read_lines: bool,
    attended: bool,
    sent: u64,
    /// The call that the person is being asked about, and since when.
    question: Option<(CallId, Instant)>,
}

impl Driver<'_> {
    fn drive(&mut self) -> io::Result<()> {
        loop {
            select_biased! {
                recv(self.link.updates) -> update => match update.unwrap_or(Update::Closed) {
                    Update::Changed { events, snapshot } => {
                        self.output.show(&events, &snapshot)?;
                        self.ask(&snapshot)?;
                    }
                    Update::Alert(notice) => self.output.notice(&notice)?,
                    Update::Idle { handled } if handled >= self.sent => {
                        self.sent = handled;
                        self.go_on()?;
                    }
                    Update::Idle { .. } => {}
                    Update::Closed => return Ok(()),
                },
                recv(self.lines.arrivals()) -> line => {
                    self.lines.arrived();
                    self.take_line(line.unwrap_or(Ok(None))?)?;
                }
            }
        }
    }

    fn send(&mut self, command: Command) {
        self.sent += 1;
        self.link.send(command);
    }

    fn go_on(&mut self) -> io::Result<()> {
        match self.commands.pop_front() {
            Some(command) => self.send(command),
            None if !self.read_lines => self.send(Command::Shutdown),
            None => {
                if self.attended {
                    self.output.prompt()?;
                }
                self.lines.request();
            }
        }
        Ok(())
    }

    fn ask(&mut self, ui: &UIStateModel) -> io::Result<()> {
        match approval::waiting(ui, &self.link.trace_id).filter(|_| self.attended) {
            None => self.question = None,
            Some(question)
                if self.question.as_ref().is_some_and(|(call, _)| *call == question.call_id) => {}
            Some(question) => {
                let typed_ahead = self.lines.take_typed_ahead()?;
                if self.read_lines {
                    self.commands
                        .extend(typed_ahead.into_iter().map(|text| Command::Input { text }));
                }
                self.output
                    .aside(&[approval::question(question), approval::choices(question)].concat())?;
                self.question = Some((question.call_id.clone(), Instant::now()));
                self.lines.request();
            }
        }
        Ok(())
    }

    fn take_line(&mut self, line: Option<String>) -> io::Result<()> {
        match (line, self.question.clone()) {
            (None, _) => self.send(Command::Shutdown),
            (Some(text), None) => self.send(Command::Input { text }),
            (Some(text), Some((call_id, since))) => {
                match approval::read_answer(&text)
                    .filter(|_| since.elapsed() >= approval::REACTION_TIME)
                {
                    Some(answer) => self.send(Command::Answer { call_id, answer }),
                    None => {
                        self.output.remind()?;
                        self.question = Some((call_id, Instant::now()));
                        self.lines.request();
                    }
                }
            }
        }
        Ok(())
    }
}
