//! Sets rustyline up, and runs it on its own thread.

use std::cell::Cell;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;
use owo_colors::OwoColorize;
use praisonai_state::Command;
use rustyline::completion::Completer;
use rustyline::config::BellStyle;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::line_buffer::LineBuffer;
use rustyline::validate::Validator;
use rustyline::{
    Changeset, Cmd, ColorMode, CompletionType, Config, Context, Editor, Event, EventHandler,
    ExternalPrinter, Helper,
};
use unicode_width::UnicodeWidthStr;

use super::history::Typed;
use super::keys::Keys;
use super::{Common, Options, Request};
use crate::view::blocks::PROMPT;
use crate::{Link, terminal};

/// Without a limit, a lone Esc would wait for the rest of a sequence and hold up all output.
const ESCAPE_WAIT_MS: u16 = 30;

/// Lets a key handler put any text and cursor in the draft. None of rustyline's commands can, so
/// the change is left here and made by the completer.
#[derive(Clone, Default)]
pub(super) struct Rewrite(Arc<Mutex<(String, usize)>>);

impl Rewrite {
    /// The cursor lands between `before` and `after`.
    pub(super) fn to(&self, before: &str, after: &str) -> Cmd {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) =
            (format!("{before}{after}"), before.len());
        Cmd::Complete
    }
}

struct Assistant {
    rewrite: Rewrite,
    common: Common,
    /// Signalled on the first draw.
    drawn: Sender<()>,
    /// The terminal's width at the last draw.
    columns: Cell<usize>,
}

/// Returns once the prompt is on screen, since output sent sooner would bypass the editor.
pub(super) fn start(
    link: Link,
    options: &Options,
    common: Common,
    requests: Sender<Request>,
) -> io::Result<(JoinHandle<()>, impl ExternalPrinter + Send + use<>)> {
    let config = Config::builder()
        .keyseq_timeout(Some(ESCAPE_WAIT_MS))
        .completion_type(CompletionType::List)
        .bell_style(BellStyle::None)
        .color_mode(if options.colour { ColorMode::Forced } else { ColorMode::Disabled })
        .build();
    let history = Typed::load(&options.history_file, options.saves);
    let mut editor = Editor::with_history(config, history.clone()).map_err(io::Error::other)?;
    let (rewrite, (drawn, first_draw)) = (Rewrite::default(), crossbeam_channel::bounded(1));
    editor.set_helper(Some(Assistant {
        rewrite: rewrite.clone(),
        common: common.clone(),
        drawn,
        columns: terminal::size().columns.into(),
    }));
    let keys = Keys::new(link.clone(), common, requests, history, rewrite);
    editor.bind_sequence(Event::Any, EventHandler::Conditional(Box::new(keys)));
    let printer = editor.create_external_printer().map_err(io::Error::other)?;
    let thread = thread::spawn(move || {
        let styled = PROMPT.cyan().to_string();
        // A byte that is not UTF-8 is no reason to leave. Any other end of the call is.
        while let Err(rustyline::error::ReadlineError::Io(error)) =
            editor.readline(&(PROMPT, styled.as_str()))
            && error.kind() == io::ErrorKind::InvalidData
        {
            terminal::write("\x1b[A\r\x1b[J").ok();
        }
        link.send(Command::Shutdown);
    });
    first_draw.recv().map_err(|_| io::Error::other("the terminal cannot be read"))?;
    Ok((thread, printer))
}

impl Completer for Assistant {
    type Candidate = String;

    fn complete(
        &self,
        _: &str,
        _: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        Ok((0, vec![String::new()]))
    }

    fn update(&self, line: &mut LineBuffer, _: usize, _: &str, changes: &mut Changeset) {
        let (text, cursor) = &*self.rewrite.0.lock().unwrap_or_else(PoisonError::into_inner);
        line.update(text, *cursor, changes);
    }
}

impl Hinter for Assistant {
    type Hint = String;

    /// rustyline calls this after every change to the draft, just before it draws.
    fn hint(&self, line: &str, cursor: usize, _: &Context<'_>) -> Option<String> {
        let columns = terminal::size().columns;
        let rows = |text: &str, columns| {
            format!("{PROMPT}{text}")
                .split('\n')
                .map(|row| row.width() / columns + 1)
                .sum::<usize>()
        };
        let before = self.columns.replace(columns);
        let (then, now) = (rows(&line[..cursor], before), rows(&line[..cursor], columns));
        if then != now {
            // The terminal has rewrapped the draft, but rustyline will erase by the old row count.
            terminal::write(&format!(
                "\r{}\x1b[J{}",
                "\x1b[A".repeat(now - 1),
                "\n".repeat(then - 1)
            ))
            .ok();
        }
        self.common.lock().draft_rows = rows(line, columns);
        self.drawn.try_send(()).ok();
        None
    }
}

impl Highlighter for Assistant {}
impl Validator for Assistant {}
impl Helper for Assistant {}
