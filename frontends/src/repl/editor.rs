//! Sets rustyline up, and runs it on its own thread.

use std::borrow::Cow;
use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;
use owo_colors::OwoColorize;
use parking_lot::Mutex;
use praisonai_state::Command;
use rustyline::completion::Completer;
use rustyline::config::BellStyle;
use rustyline::highlight::Highlighter;
use rustyline::hint::{Hint, Hinter};
use rustyline::history::MemHistory;
use rustyline::line_buffer::LineBuffer;
use rustyline::validate::Validator;
use rustyline::{
    Changeset, ColorMode, CompletionType, Config, Context, EditMode, Editor, Event, EventHandler,
    ExternalPrinter, Helper,
};
use unicode_width::UnicodeWidthStr;

use super::Options;
use super::keys::KeyHandler;
use super::prompt::Prompt;
use super::rewrite::DraftRewriter;
use super::shared::{PaintRequest, SharedState};
use crate::keymap::Draft;
use crate::terminal::{self, CURSOR_UP, ERASE_DOWN};
use crate::{Link, Preferences};

/// The relay passes each sequence on whole, so a lone Esc need hardly wait.
const ESCAPE_TIMEOUT_MS: u16 = 2;
/// A shorter draft gets no suggestion from the history, because too many entries would match.
const MIN_BYTES_FOR_SUGGESTION: usize = 3;

/// Starts the editor's thread, and returns it with the printer that writes above its prompt.
///
/// It returns once the prompt is on screen, because output sent sooner would bypass the editor.
pub(super) fn start(
    link: Link,
    options: &Options,
    shared: Arc<Mutex<SharedState>>,
    requests: Sender<PaintRequest>,
) -> io::Result<(JoinHandle<()>, impl ExternalPrinter + Send + use<>)> {
    let preferences = &options.preferences;
    let prompt = Arc::new(Prompt::new(link.catalog.clone(), preferences.clone()));
    let rewriter = DraftRewriter::default();
    let (on_draw, first_draw) = crossbeam_channel::bounded(1);

    let mut editor =
        Editor::with_history(config(preferences), MemHistory::new()).map_err(io::Error::other)?;
    editor.set_helper(Some(EditorHelper {
        preferences: preferences.clone(),
        prompt: prompt.clone(),
        requests: requests.clone(),
        rewriter: rewriter.clone(),
        shared: shared.clone(),
        on_draw,
        columns_at_last_draw: Cell::new(terminal::size().columns),
    }));
    let key_handler = KeyHandler {
        link: link.clone(),
        shared,
        requests,
        rewriter,
        prompt: prompt.clone(),
        external_editor: options.editor.clone(),
    };
    editor.bind_sequence(Event::Any, EventHandler::Conditional(Box::new(key_handler)));
    let printer = editor.create_external_printer().map_err(io::Error::other)?;

    let thread = thread::spawn(move || {
        read_until_closed(&mut editor, &prompt);
        link.send(Command::Shutdown);
    });
    first_draw.recv().map_err(|_| io::Error::other("the terminal cannot be read"))?;
    Ok((thread, printer))
}

fn config(preferences: &Preferences) -> Config {
    let edit_mode = if preferences.vi_mode { EditMode::Vi } else { EditMode::Emacs };
    Config::builder()
        .completion_type(CompletionType::List)
        .bell_style(BellStyle::None)
        .edit_mode(edit_mode)
        // This must come after `edit_mode`, which resets it.
        .keyseq_timeout(Some(ESCAPE_TIMEOUT_MS))
        // This only lets the highlighter run, which also hides the draft.
        .color_mode(ColorMode::Forced)
        .build()
}

/// Calls `readline`, and calls it again only for a new prompt.
fn read_until_closed(editor: &mut Editor<EditorHelper, MemHistory>, prompt: &Prompt) {
    let mut initial_text = String::new();
    loop {
        let plain = prompt.text();
        let styled = prompt.styled_text();
        let result =
            editor.readline_with_initial(&(plain.as_str(), styled.as_str()), (&initial_text, ""));
        let Some(letter) = prompt.take_carried_over() else {
            return tracing::debug!(error = ?result.err(), "the line editor has ended");
        };
        initial_text = letter.to_string();
        // The call has left its prompt on the row above, where the next one belongs.
        terminal::write_best_effort(&format!("{CURSOR_UP}\r{ERASE_DOWN}"));
    }
}

/// The callbacks through which rustyline reports changes to the draft and asks for hints.
struct EditorHelper {
    preferences: Preferences,
    prompt: Arc<Prompt>,
    requests: Sender<PaintRequest>,
    rewriter: DraftRewriter,
    shared: Arc<Mutex<SharedState>>,
    /// Tells [`start`] that the prompt is on screen.
    on_draw: Sender<()>,
    columns_at_last_draw: Cell<usize>,
}

impl EditorHelper {
    /// How many rows the prompt and `text` take on a terminal that is `columns` wide.
    fn count_rows(&self, text: &str, columns: usize) -> usize {
        let shown = self.prompt.text() + text;
        shown.split('\n').map(|line| line.width() / columns + 1).sum()
    }

    /// After a resize the terminal has rewrapped the draft, but rustyline will erase it by the old
    /// row count. This erases it properly, and leaves the cursor where rustyline expects it.
    fn correct_for_resize(&self, before_cursor: &str, columns: usize) {
        let old_columns = self.columns_at_last_draw.replace(columns);
        if old_columns == columns {
            return;
        }
        let old_rows = self.count_rows(before_cursor, old_columns);
        let new_rows = self.count_rows(before_cursor, columns);
        if old_rows != new_rows {
            let up = CURSOR_UP.repeat(new_rows - 1);
            let down = "\n".repeat(old_rows - 1);
            terminal::write_best_effort(&format!("\r{up}{ERASE_DOWN}{down}"));
        }
    }

    /// The text from the history that → would add to `line`.
    fn suggestion(&self, shared: &SharedState, line: &str, columns: usize) -> Option<String> {
        // Without colour, a suggestion could not be told from the draft.
        let is_enabled = self.preferences.auto_suggest && self.preferences.has_colour();
        if !is_enabled || line.len() < MIN_BYTES_FOR_SUGGESTION {
            return None;
        }
        let rest = shared.controls.suggestion(line)?;
        let adds_rows = self.count_rows(&format!("{line}{rest}"), columns) != shared.draft_rows;
        if adds_rows { None } else { Some(rest) }
    }
}

/// What is shown after the draft.
enum DraftHint {
    /// → takes it.
    Suggestion(String),
    Label(String),
}

impl Hint for DraftHint {
    fn display(&self) -> &str {
        let (Self::Suggestion(text) | Self::Label(text)) = self;
        text
    }

    fn completion(&self) -> Option<&str> {
        if let Self::Suggestion(text) = self { Some(text) } else { None }
    }
}

impl Hinter for EditorHelper {
    type Hint = DraftHint;

    /// rustyline calls this after every change to the draft, just before it draws. That makes it
    /// the place to bring the menu and the row count up to date as well.
    fn hint(&self, line: &str, cursor: usize, _: &Context<'_>) -> Option<DraftHint> {
        let columns = terminal::size().columns;
        self.correct_for_resize(&line[..cursor], columns);

        let mut shared = self.shared.lock();
        shared.draft_rows = self.count_rows(line, columns);
        // Only the first signal is waited for.
        self.on_draw.try_send(()).ok();
        let (before, after) = line.split_at(cursor);
        shared.controls.note_draft(Draft { before, after });
        // The painter is gone only when the program is exiting.
        self.requests.send(PaintRequest::Repaint).ok();

        if let Some(label) = shared.controls.search_label() {
            let hint = format!("  {label}");
            shared.draft_rows = self.count_rows(&format!("{line}{hint}"), columns);
            return Some(DraftHint::Label(hint));
        }
        if line.is_empty() {
            let fits = |text: &&str| self.count_rows(text, columns) == 1;
            return shared
                .controls
                .placeholder()
                .filter(fits)
                .map(|text| DraftHint::Label(text.to_owned()));
        }
        if cursor < line.len() {
            return None;
        }
        self.suggestion(&shared, line, columns).map(DraftHint::Suggestion)
    }
}

/// Completion serves only to apply a [`DraftRewriter`]'s change. The painter draws the real menu.
impl Completer for EditorHelper {
    type Candidate = String;

    /// Offers exactly one candidate, so that rustyline calls `update` without listing anything.
    fn complete(
        &self,
        _: &str,
        _: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        Ok((0, vec![String::new()]))
    }

    fn update(&self, line: &mut LineBuffer, _: usize, _: &str, changes: &mut Changeset) {
        self.rewriter.apply(line, changes);
    }
}

impl EditorHelper {
    /// Blanks in the shape of `text`, if the draft is set aside. rustyline can change the draft only on a
    /// key, and a question comes without one.
    fn blanked(&self, text: &str) -> Option<String> {
        if !self.shared.lock().is_draft_hidden {
            return None;
        }
        let blank = |line: &str| {
            line.split('\t').map(|part| " ".repeat(part.width())).collect::<Vec<_>>().join("\t")
        };
        Some(text.split('\n').map(blank).collect::<Vec<_>>().join("\n"))
    }
}

impl Highlighter for EditorHelper {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        self.blanked(line).map_or(line.into(), Cow::Owned)
    }

    fn highlight_prompt<'b, 's: 'b, 'p: 'b>(&'s self, prompt: &'p str, _: bool) -> Cow<'b, str> {
        self.blanked(&self.prompt.text()).map_or(prompt.into(), Cow::Owned)
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        match self.blanked(hint) {
            Some(blanks) => blanks.into(),
            None if self.preferences.has_colour() => hint.dimmed().to_string().into(),
            None => hint.into(),
        }
    }
}

impl Validator for EditorHelper {}
impl Helper for EditorHelper {}
