//! What the full screen holds besides the snapshot, and how updates from the engine change it.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use praisonai_state::ui::{Block, Run, Screen, Widget};
use praisonai_state::{
    Catalog, Event, EventKind, Summary, Timestamp, TraceId, UIStateModel, Update,
};

use super::browse::{Find, Selection};
use super::chat::Chat;
use super::composer::Composer;
use crate::controls::{Action, Controls};
use crate::history::InputHistory;
use crate::keymap::Scroll;
use crate::terminal::attention::Attention;
use crate::view::notice_text;
use crate::view::printer::{Cue, Printer};
use crate::view::theme::Look;
use crate::{Preferences, Theme};

/// A simulation waits for the whole menu, so that it shows the same each time.
const SIMULATION_PATIENCE: Duration = Duration::from_secs(60);

/// The full screen without its terminal: it takes updates and keys, and can be drawn.
pub struct App {
    /// The screen's columns and rows.
    pub size: (u16, u16),
    /// Whether the engine has ended.
    pub(super) is_closed: bool,
    pub(super) catalog: Arc<dyn Catalog>,
    pub(super) preferences: Preferences,
    pub(super) look: Look,
    pub(super) printer: Printer,
    pub(super) controls: Controls,
    pub(super) attention: Attention,
    /// The actions that need the terminal or the engine.
    pub(super) outbox: Vec<Action>,
    pub(super) chat: Chat,
    /// How many rows the chat had when it was last drawn.
    pub(super) chat_height: Cell<usize>,
    /// The blocks that have been read from the log and are not in the chat yet, after the id of the one that follows them.
    pub(super) earlier_blocks: Option<(u64, Vec<Arc<Block>>)>,
    pub(super) find: Option<Find>,
    pub(super) selection: Option<Selection>,
    /// What stands in the place of the key hints until the next key.
    pub(super) flash: Option<String>,
    pub(super) composer: Composer,
    /// The selected row of the list on screen. It can lie past the end of a list that has shrunk.
    pub(super) selected_row: usize,
    pub(super) sessions: Vec<Summary>,
    /// Whether the user has asked to delete the selected session, and must now confirm that.
    pub(super) is_confirming_delete: bool,
    /// The latest error or notice, for the screens that show no chat.
    pub(super) latest_notice: Option<String>,
}

impl App {
    pub(super) fn new(
        trace_id: TraceId,
        catalog: Arc<dyn Catalog>,
        preferences: Preferences,
        history: InputHistory,
        menu_patience: Duration,
    ) -> Self {
        Self {
            size: (80, 24),
            is_closed: false,
            look: preferences.color_scheme.into(),
            printer: Printer::new(trace_id.clone(), &preferences),
            controls: Controls::new(
                trace_id,
                catalog.clone(),
                preferences.clone(),
                history,
                menu_patience,
            ),
            attention: Attention::new(&preferences),
            catalog,
            preferences,
            outbox: Vec::new(),
            chat: Chat::default(),
            chat_height: Cell::new(18),
            earlier_blocks: None,
            find: None,
            selection: None,
            flash: None,
            composer: Composer::default(),
            selected_row: 0,
            sessions: Vec::new(),
            is_confirming_delete: false,
            latest_notice: None,
        }
    }

    /// A full screen for a simulation. It has no colours, and reads and saves no history.
    pub fn detached(trace_id: TraceId, catalog: Arc<dyn Catalog>) -> Self {
        let preferences = Preferences { color_scheme: Theme::None, ..Preferences::default() };
        Self::new(trace_id, catalog, preferences, InputHistory::in_memory(), SIMULATION_PATIENCE)
    }

    /// Takes in an update from the engine, which arrived at `now`.
    pub fn take(&mut self, update: Update, now: Timestamp) {
        self.apply(update);
        self.refresh(now);
    }

    /// Takes in an update, and leaves what follows from it for the next frame.
    pub(super) fn apply(&mut self, update: Update) {
        match update {
            Update::Changed { events, snapshot } => {
                self.refresh_lists(&events, &snapshot);
                let is_first = self.ui().seq == 0;
                self.controls.note_snapshot(snapshot.clone());
                self.printer.show(snapshot);
                if self.printer.take_clear() || is_first {
                    self.chat.clear();
                    self.earlier_blocks = None;
                    self.chat.has_earlier = self.ui().transcript.earlier_turns > 0;
                }
            }
            Update::Alert(notice) => self.printer.alert(&notice),
            Update::Idle { .. } | Update::Replied { .. } => {}
            Update::Closed => self.is_closed = true,
        }
    }

    /// Brings the chat and the controls up to date, before a frame.
    pub(super) fn refresh(&mut self, now: Timestamp) {
        self.chat.set_columns(self.chat_columns());
        let cues = self.printer.take_cues();
        for cue in &cues {
            if let Cue::TurnEnded(end) = cue {
                self.attention.note_turn_end(end);
            }
        }
        let asked_before = self.controls.asked().cloned();
        let mut actions = self.controls.follow(self.printer.ui().clone(), &cues, now);
        actions.extend(self.controls.take_rewound(self.composer.draft()));
        // A reader who has scrolled up has to see what led to the question.
        if self.controls.asked().is_some_and(|asked| Some(asked) != asked_before.as_ref()) {
            actions.push(Action::Scroll(Scroll::Bottom));
            if self.find.take().is_some()
                || self.ui().screen != Screen::Main
                || self.ui().focus != Widget::Composer
            {
                self.controls.note_other_typing(now);
            }
        }
        self.carry_out(actions);
        self.controls.refresh();
    }

    pub(super) fn ui(&self) -> &UIStateModel {
        self.printer.ui()
    }

    /// The screen to show. A dialog or a picker is on the main screen, wherever the user was.
    pub(super) fn screen(&self) -> Screen {
        if self.controls.has_overlay() { Screen::Main } else { self.ui().screen }
    }

    /// The widget that takes keys. Under a dialog or a picker it is the composer, wherever the focus was.
    pub(super) fn focus(&self) -> Widget {
        if self.controls.has_overlay() { Widget::Composer } else { self.ui().focus }
    }

    /// The runs that the queue lists, newest first.
    pub(super) fn listed_runs(&self) -> Vec<&Run> {
        self.ui().runs().filter(|run| !run.quiet).collect()
    }

    /// Keeps the selection, the latest notice and the sessions in step with a new snapshot.
    fn refresh_lists(&mut self, events: &[Event], snapshot: &UIStateModel) {
        let previous = self.ui();
        let has_moved = previous.seq == 0
            || snapshot.screen != previous.screen
            || snapshot.focus != previous.focus;
        if has_moved {
            self.selected_row = 0;
            self.latest_notice = None;
        }

        let mut has_notice = false;
        for event in events {
            match &event.kind {
                EventKind::ErrorOccurred { message } => self.latest_notice = Some(message.clone()),
                EventKind::NoticeShown(notice) if !has_moved => {
                    self.latest_notice = Some(notice_text(notice).into_owned());
                    has_notice = true;
                }
                _ => {}
            }
        }
        // The notice may be that a session was deleted.
        if snapshot.screen == Screen::Session && (has_moved || has_notice) {
            self.sessions = self.catalog.sessions();
        }
    }
}
