//! What the full screen holds besides the snapshot, and how updates from the engine change it.

use std::sync::Arc;

use praisonai_state::ui::{Run, Screen, Widget};
use praisonai_state::{
    CallId, Catalog, Event, EventKind, Summary, Timestamp, TraceId, UIStateModel, Update,
};

use super::chat::Chat;
use super::composer::Composer;
use crate::approval_guard::ApprovalGuard;
use crate::history::{HistoryCursor, InputHistory};
use crate::menu::Menu;
use crate::view::notice_text;
use crate::view::printer::Printer;
use crate::{Preferences, Theme};

/// The full screen without its terminal: it takes updates and keys, and can be drawn.
pub struct App {
    /// The screen's columns and rows.
    pub size: (u16, u16),
    /// Whether the engine has ended.
    pub(super) is_closed: bool,
    pub(super) catalog: Arc<dyn Catalog>,
    pub(super) preferences: Preferences,
    pub(super) printer: Printer,
    pub(super) chat: Chat,
    pub(super) composer: Composer,
    pub(super) history: InputHistory,
    pub(super) history_cursor: HistoryCursor,
    pub(super) menu: Menu,
    pub(super) approval_guard: ApprovalGuard,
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
    ) -> Self {
        Self {
            size: (80, 24),
            is_closed: false,
            catalog,
            printer: Printer::new(trace_id, &preferences),
            preferences,
            chat: Chat::default(),
            composer: Composer::default(),
            history,
            history_cursor: HistoryCursor::default(),
            menu: Menu::default(),
            approval_guard: ApprovalGuard::default(),
            selected_row: 0,
            sessions: Vec::new(),
            is_confirming_delete: false,
            latest_notice: None,
        }
    }

    /// A full screen for a simulation. It has no colours, and reads and saves no history.
    pub fn detached(trace_id: TraceId, catalog: Arc<dyn Catalog>) -> Self {
        let preferences = Preferences { color_scheme: Theme::None, ..Preferences::default() };
        Self::new(trace_id, catalog, preferences, InputHistory::in_memory())
    }

    /// Takes in an update from the engine, which arrived at `now`.
    pub fn take(&mut self, update: Update, now: Timestamp) {
        let columns = self.chat_columns();
        self.printer.set_columns(columns);
        let asked_before = self.asked_call();
        match update {
            Update::Changed { events, snapshot } => {
                self.refresh_lists(&events, &snapshot);
                self.printer.show(snapshot);
            }
            Update::Alert(notice) => self.printer.alert(&notice),
            Update::Idle { .. } => {}
            Update::Closed => self.is_closed = true,
        }

        if self.printer.take_clear() {
            self.chat = Chat::default();
        }
        self.chat.append(self.printer.take_finished_lines(), columns);

        let asked = self.asked_call();
        // A reader who has scrolled up has to see what they are asked about.
        if asked.is_some() && asked != asked_before {
            self.chat.scroll_to_bottom();
        }
        let question = self.printer.question();
        self.approval_guard.note_question(question.map(|it| (&it.call_id, it.takes_reply())), now);
    }

    pub(super) fn ui(&self) -> &UIStateModel {
        self.printer.ui()
    }

    /// The screen to show. A question is asked on the main screen, wherever the user was.
    pub(super) fn screen(&self) -> Screen {
        if self.printer.question().is_some() { Screen::Main } else { self.ui().screen }
    }

    /// The widget that takes keys. A question is answered in the composer, wherever the focus was.
    pub(super) fn focus(&self) -> Widget {
        if self.printer.question().is_some() { Widget::Composer } else { self.ui().focus }
    }

    /// The runs that the queue lists, newest first.
    pub(super) fn listed_runs(&self) -> Vec<&Run> {
        self.ui().runs().filter(|run| !run.quiet).collect()
    }

    /// Whether the bell is to be rung now.
    pub(super) fn take_bell(&mut self) -> bool {
        self.printer.take_bell() && self.preferences.bell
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

    /// The call that the user is being asked about.
    fn asked_call(&self) -> Option<CallId> {
        self.printer.question().map(|question| question.call_id.clone())
    }
}
