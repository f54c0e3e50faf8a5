//! The frontends that draw nothing: plain text and JSON lines, for pipes, scripts and dumb
//! terminals.
//!
//! Commands are sent one at a time, each when the engine has finished with the one before.

mod output;
pub(crate) mod stdin;

use std::collections::VecDeque;
use std::io;
use std::time::Instant;

use crossbeam_channel::select_biased;
use praisonai_state::event::Question;
use praisonai_state::{CallId, Command, UIStateModel, Update};

use self::output::Output;
use self::stdin::LineReader;
use crate::view::approval;
use crate::{Link, Theme};

/// What is written to stdout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Answers on stdout, and everything else on stderr.
    Plain,
    /// One event a line on stdout.
    Jsonl,
}

/// What a headless run sends, and how it reports.
pub struct Options {
    /// What is written to stdout.
    pub format: Format,
    /// The commands to send first, each once the one before is finished.
    pub commands: Vec<Command>,
    /// Whether to go on with the lines of stdin after those commands.
    pub read_lines: bool,
    /// Whether a person is at stdin, who can be prompted and asked for approval.
    pub attended: bool,
    /// Whether to leave out tool calls, reasoning and informational notices.
    pub quiet: bool,
    /// The colours of what is written to stderr.
    pub theme: Theme,
}

/// Runs until both the input and the work have ended, and returns whether there was no error.
pub fn run(link: &Link, options: Options) -> io::Result<bool> {
    let mut driver = Driver {
        link,
        output: Output::new(&options, link.trace_id.clone()),
        stdin: LineReader::default(),
        unsent: options.commands.into(),
        read_lines: options.read_lines,
        attended: options.attended,
        sent_count: 0,
        open_question: None,
    };
    if let Err(error) = driver.run_until_closed() {
        link.close();
        return Err(error);
    }
    driver.output.finish()?;
    Ok(!driver.output.has_failed())
}

struct Driver<'a> {
    link: &'a Link,
    output: Output,
    stdin: LineReader,
    unsent: VecDeque<Command>,
    read_lines: bool,
    attended: bool,
    sent_count: u64,
    open_question: Option<OpenQuestion>,
}

/// The question that the person at stdin has been asked.
struct OpenQuestion {
    call_id: CallId,
    takes_reply: bool,
    asked_at: Instant,
}

impl Driver<'_> {
    fn run_until_closed(&mut self) -> io::Result<()> {
        loop {
            select_biased! {
                recv(self.link.updates) -> update => match update.unwrap_or(Update::Closed) {
                    Update::Changed { events, snapshot } => {
                        self.output.show(&events, &snapshot)?;
                        self.update_question(&snapshot)?;
                    }
                    Update::Alert(notice) => self.output.notice(&notice)?,
                    Update::Idle { handled } if handled >= self.sent_count => {
                        self.sent_count = handled;
                        self.send_next()?;
                    }
                    Update::Idle { .. } | Update::Replied { .. } => {}
                    Update::Closed => return Ok(()),
                },
                recv(self.stdin.receiver()) -> line => {
                    self.stdin.finish_request();
                    match line.unwrap_or(Ok(None))? {
                        Some(line) => self.handle_line(line)?,
                        None => self.send(Command::Shutdown),
                    }
                }
            }
        }
    }

    fn send(&mut self, command: Command) {
        self.sent_count += 1;
        self.link.send(command);
    }

    /// Gives the idle engine its next command, or asks stdin for one.
    fn send_next(&mut self) -> io::Result<()> {
        if let Some(command) = self.unsent.pop_front() {
            self.send(command);
        } else if self.read_lines {
            if self.attended {
                self.output.prompt()?;
            }
            self.stdin.request();
        } else {
            self.send(Command::Shutdown);
        }
        Ok(())
    }

    /// Asks the question in the snapshot, unless it has been asked already.
    fn update_question(&mut self, ui: &UIStateModel) -> io::Result<()> {
        if !self.attended {
            return Ok(());
        }
        let Some(question) = approval::pending_question(ui, &self.link.trace_id) else {
            self.open_question = None;
            return Ok(());
        };
        if self.open_question.as_ref().is_some_and(|open| open.call_id == question.call_id) {
            return Ok(());
        }
        self.ask(question)
    }

    fn ask(&mut self, question: &Question) -> io::Result<()> {
        // What was typed before the question appeared cannot be an answer to it.
        let typed_ahead = self.stdin.take_typed_ahead()?;
        if self.read_lines {
            self.unsent.extend(typed_ahead.into_iter().map(|text| Command::Input { text }));
        }
        self.output
            .write_stderr(&[approval::question(question), approval::choices(question)].concat())?;
        self.await_answer(question.call_id.clone(), question.takes_reply());
        Ok(())
    }

    fn await_answer(&mut self, call_id: CallId, takes_reply: bool) {
        self.open_question = Some(OpenQuestion { call_id, takes_reply, asked_at: Instant::now() });
        self.stdin.request();
    }

    fn handle_line(&mut self, text: String) -> io::Result<()> {
        let Some(question) = &self.open_question else {
            self.send(Command::Input { text });
            return Ok(());
        };
        let (call_id, takes_reply) = (question.call_id.clone(), question.takes_reply);
        if question.asked_at.elapsed() >= approval::REACTION_TIME
            && let Some(answer) = approval::read_answer(&text, takes_reply)
        {
            self.send(Command::Answer { call_id, answer });
        } else {
            self.output.reject_answer()?;
            self.await_answer(call_id, takes_reply);
        }
        Ok(())
    }
}
