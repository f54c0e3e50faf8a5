//! Sets rustyline up, and runs it on its own thread.

use std::borrow::Cow;
use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;
use owo_colors::OwoColorize;
use parking_lot::{Mutex, MutexGuard};
use praisonai_state::Command;
use rustyline::completion::Completer;
use rustyline::config::BellStyle;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::line_buffer::LineBuffer;
use rustyline::validate::Validator;
use rustyline::{
    Changeset, Cmd, ColorMode, CompletionType, Config, Context, EditMode, Editor, Event,
    EventHandler, ExternalPrinter, Helper,
};
use unicode_width::UnicodeWidthStr;

use super::keys::Keys;
use super::{Common, Options, Request};
use crate::history::{Search, Typed};
use crate::view::line::Tone;
use crate::{Link, Preferences, terminal};

/// Without a limit, a lone Esc would wait for the rest of a sequence and hold up all output.
const ESCAPE_WAIT_MS: u16 = 30;

/// Lets a key handler put any text and cursor in the draft. None of rustyline's commands can, so
/// the change is left here and made by the completer.
#[derive(Clone, Default)]
pub(super) struct Rewrite(Arc<Mutex<(String, usize)>>);

impl Rewrite {
    /// The cursor lands between `before` and `after`.
    pub(super) fn to(&self, before: &str, after: &str) -> Cmd {
        *self.0.lock() = (format!("{before}{after}"), before.len());
        Cmd::Complete
    }
}

/// rustyline measures its prompt once in each call, so a new branch needs a new call.
pub(super) struct Prompt {
    link: Link,
    preferences: Preferences,
    /// The prompt, and the letter that the next call begins with.
    current: Mutex<(String, Option<char>)>,
}

impl Prompt {
    fn current(&self) -> MutexGuard<'_, (String, Option<char>)> {
        self.current.lock()
    }

    /// Says whether the prompt has changed, and keeps the `letter` if so.
    pub(super) fn renew(&self, letter: char) -> bool {
        let fresh = crate::view::prompt::prompt_text(&self.preferences, self.link.catalog.as_ref());
        let mut current = self.current();
        let changed = current.0 != fresh;
        *current = (fresh, changed.then_some(letter));
        changed
    }
}

struct Assistant {
    prompt: Arc<Prompt>,
    history: Typed,
    requests: Sender<Request>,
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
    let preferences = &options.preferences;
    let current =
        Mutex::new((crate::view::prompt::prompt_text(&preferences, link.catalog.as_ref()), None));
    let prompt = Arc::new(Prompt { link: link.clone(), preferences: preferences.clone(), current });
    let history = options.history();
    let mut editor =
        Editor::with_history(config(preferences), history.clone()).map_err(io::Error::other)?;
    let rewrite = Rewrite::default();
    let (drawn, first_draw) = crossbeam_channel::bounded(1);
    editor.set_helper(Some(Assistant {
        prompt: prompt.clone(),
        history: history.clone(),
        requests: requests.clone(),
        rewrite: rewrite.clone(),
        common: common.clone(),
        drawn,
        columns: terminal::size().columns.into(),
    }));
    let keys = Keys {
        link: link.clone(),
        common,
        requests,
        history,
        rewrite,
        prompt: prompt.clone(),
        editor: options.editor.clone(),
        burst: Default::default(),
        browsing: Mutex::default(),
        last_key: Mutex::default(),
    };
    editor.bind_sequence(Event::Any, EventHandler::Conditional(Box::new(keys)));
    let printer = editor.create_external_printer().map_err(io::Error::other)?;
    let thread = thread::spawn(move || {
        read(&mut editor, &prompt);
        link.send(Command::Shutdown);
    });
    first_draw.recv().map_err(|_| io::Error::other("the terminal cannot be read"))?;
    Ok((thread, printer))
}

fn config(preferences: &Preferences) -> Config {
    Config::builder()
        .completion_type(CompletionType::List)
        .bell_style(BellStyle::None)
        .edit_mode(if preferences.vi_mode { EditMode::Vi } else { EditMode::Emacs })
        // Setting the mode resets this.
        .keyseq_timeout(Some(ESCAPE_WAIT_MS))
        .color_mode(if preferences.has_colour() { ColorMode::Forced } else { ColorMode::Disabled })
        .build()
}

/// Returns when a `readline` call ends for any reason but a new prompt or a byte that is not UTF-8.
fn read(editor: &mut Editor<Assistant, Typed>, prompt: &Prompt) {
    let style = crate::view::theme::ansi_style(prompt.preferences.color_scheme, Tone::Accent);
    loop {
        let (text, letter) = {
            let mut current = prompt.current();
            (current.0.clone(), current.1.take())
        };
        let styled = text.style(style).to_string();
        let ended = editor.readline_with_initial(
            &(text.as_str(), styled.as_str()),
            (&String::from_iter(letter), ""),
        );
        let is_bad_byte = match ended {
            Err(ReadlineError::Io(error)) => error.kind() == io::ErrorKind::InvalidData,
            _ => false,
        };
        if !is_bad_byte && prompt.current().1.is_none() {
            return;
        }
        terminal::write("\x1b[A\r\x1b[J").ok();
    }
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
        let (text, cursor) = &*self.rewrite.0.lock();
        line.update(text, *cursor, changes);
    }
}

impl Hinter for Assistant {
    type Hint = String;

    /// rustyline calls this after every change to the draft, just before it draws.
    fn hint(&self, line: &str, cursor: usize, _: &Context<'_>) -> Option<String> {
        let (columns, prompt) = (terminal::size().columns, self.prompt.current().0.clone());
        let rows = |text: &str, columns| {
            format!("{prompt}{text}")
                .split('\n')
                .map(|row| row.width() / columns + 1)
                .sum::<usize>()
        };
        let before = self.columns.replace(columns);
        let (then, now) = (rows(&line[..cursor], before), rows(&line[..cursor], columns));
        if then != now {
            // The terminal has rewrapped the draft, but rustyline will erase by the old row count.
            let (up, down) = ("\x1b[A".repeat(now - 1), "\n".repeat(then - 1));
            terminal::write(&format!("\r{up}\x1b[J{down}")).ok();
        }
        let (mut shared, preferences) = (self.common.lock(), &self.prompt.preferences);
        shared.draft_rows = rows(line, columns);
        self.drawn.try_send(()).ok();
        let typed =
            if shared.recalled || !preferences.enable_completions { "" } else { &line[..cursor] };
        if shared.menu.follow(typed, self.prompt.link.catalog.as_ref()) {
            self.requests.send(Request::Repaint).ok();
        }
        if let Some(Search { query, found, .. }) = &shared.search {
            let state = if found.is_some() || query.is_empty() { "search" } else { "no match" };
            let hint = format!("  ({state}: {query})");
            shared.draft_rows = rows(&format!("{line}{hint}"), columns);
            return Some(hint);
        }
        // Without colour it could not be told from the draft.
        let may_hint = preferences.auto_suggest
            && preferences.has_colour()
            && !shared.menu.is_open()
            && shared.ui.approvals.is_empty();
        if !may_hint || line.len() < 3 || cursor < line.len() {
            return None;
        }
        let rest = self.history.continuation(line)?;
        (rows(&format!("{line}{rest}"), columns) == shared.draft_rows).then_some(rest)
    }
}

impl Highlighter for Assistant {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        hint.dimmed().to_string().into()
    }
}

impl Validator for Assistant {}
impl Helper for Assistant {}
