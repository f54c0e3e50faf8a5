//! Sets rustyline up, and runs it on its own thread.

use std::borrow::Cow;
use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;
use owo_colors::OwoColorize;
use parking_lot::Mutex;
use praisonai_state::{Catalog, Command};
use rustyline::completion::Completer;
use rustyline::config::BellStyle;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::line_buffer::LineBuffer;
use rustyline::validate::Validator;
use rustyline::{
    Changeset, ColorMode, CompletionType, Config, Context, EditMode, Editor, Event, EventHandler,
    ExternalPrinter, Helper,
};
use unicode_width::UnicodeWidthStr;

use super::Options;
use super::keys::KeyHandler;
use super::paste::PasteDetector;
use super::prompt::Prompt;
use super::rewrite::DraftRewriter;
use super::shared::{PaintRequest, SharedState};
use crate::history::{HistorySearch, InputHistory};
use crate::terminal::{self, CURSOR_UP, ERASE_DOWN};
use crate::{Link, Preferences};

/// Without a limit, a lone Esc would wait for the rest of a sequence and hold up all output.
const ESCAPE_TIMEOUT_MS: u16 = 30;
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
    let history = options.load_history();
    let rewriter = DraftRewriter::default();
    let (on_draw, first_draw) = crossbeam_channel::bounded(1);

    let mut editor =
        Editor::with_history(config(preferences), history.clone()).map_err(io::Error::other)?;
    editor.set_helper(Some(EditorHelper {
        catalog: link.catalog.clone(),
        preferences: preferences.clone(),
        prompt: prompt.clone(),
        history: history.clone(),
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
        history,
        rewriter,
        prompt: prompt.clone(),
        external_editor: options.editor.clone(),
        paste_detector: PasteDetector::default(),
        history_cursor: Mutex::default(),
        previous_key: Mutex::default(),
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
    let color_mode = if preferences.has_colour() { ColorMode::Forced } else { ColorMode::Disabled };
    Config::builder()
        .completion_type(CompletionType::List)
        .bell_style(BellStyle::None)
        .edit_mode(edit_mode)
        // This must come after `edit_mode`, which resets it.
        .keyseq_timeout(Some(ESCAPE_TIMEOUT_MS))
        .color_mode(color_mode)
        .build()
}

/// Calls `readline`, and calls it again only for a new prompt or after a byte that is not UTF-8.
fn read_until_closed(editor: &mut Editor<EditorHelper, InputHistory>, prompt: &Prompt) {
    let mut initial_text = String::new();
    loop {
        let plain = prompt.text();
        let styled = prompt.styled_text();
        let result =
            editor.readline_with_initial(&(plain.as_str(), styled.as_str()), (&initial_text, ""));
        if let Some(letter) = prompt.take_carried_over() {
            initial_text = letter.to_string();
        } else if is_invalid_utf8(&result) {
            tracing::debug!("dropped the draft after input that is not UTF-8");
            initial_text.clear();
        } else {
            return;
        }
        // The call has left its prompt on the row above, where the next one belongs.
        terminal::write_best_effort(&format!("{CURSOR_UP}\r{ERASE_DOWN}"));
    }
}

fn is_invalid_utf8(result: &rustyline::Result<String>) -> bool {
    matches!(result, Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData)
}

/// The callbacks through which rustyline reports changes to the draft and asks for hints.
struct EditorHelper {
    catalog: Arc<dyn Catalog>,
    preferences: Preferences,
    prompt: Arc<Prompt>,
    history: InputHistory,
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

    fn update_menu(&self, shared: &mut SharedState, before_cursor: &str) {
        let has_menu = self.preferences.enable_completions && !shared.is_recalled;
        let typed = if has_menu { before_cursor } else { "" };
        if shared.menu.update(typed, self.catalog.as_ref()) {
            // The painter is gone only when the program is exiting.
            self.requests.send(PaintRequest::Repaint).ok();
        }
    }

    /// The text from the history that → would add to `line`.
    fn suggestion(&self, shared: &SharedState, line: &str, columns: usize) -> Option<String> {
        // Without colour, a suggestion could not be told from the draft.
        let is_enabled = self.preferences.auto_suggest && self.preferences.has_colour();
        let would_distract = shared.menu.is_open() || !shared.ui.approvals.is_empty();
        if !is_enabled || would_distract || line.len() < MIN_BYTES_FOR_SUGGESTION {
            return None;
        }
        let rest = self.history.suggestion(line)?;
        let adds_rows = self.count_rows(&format!("{line}{rest}"), columns) != shared.draft_rows;
        if adds_rows { None } else { Some(rest) }
    }
}

fn search_hint(search: &HistorySearch) -> String {
    let query = search.query();
    let label = if search.has_match() || query.is_empty() { "search" } else { "no match" };
    format!("  ({label}: {query})")
}

impl Hinter for EditorHelper {
    type Hint = String;

    /// rustyline calls this after every change to the draft, just before it draws. That makes it
    /// the place to bring the menu and the row count up to date as well.
    fn hint(&self, line: &str, cursor: usize, _: &Context<'_>) -> Option<String> {
        let columns = terminal::size().columns;
        self.correct_for_resize(&line[..cursor], columns);

        let mut shared = self.shared.lock();
        shared.draft_rows = self.count_rows(line, columns);
        // Only the first signal is waited for.
        self.on_draw.try_send(()).ok();
        self.update_menu(&mut shared, &line[..cursor]);

        if let Some(search) = &shared.search {
            let hint = search_hint(search);
            shared.draft_rows = self.count_rows(&format!("{line}{hint}"), columns);
            return Some(hint);
        }
        if cursor < line.len() {
            return None;
        }
        self.suggestion(&shared, line, columns)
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

impl Highlighter for EditorHelper {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        hint.dimmed().to_string().into()
    }
}

impl Validator for EditorHelper {}
impl Helper for EditorHelper {}
