//! What the full screen holds besides the snapshot: the draft, the scroll and the selection.

use std::collections::VecDeque;
use std::sync::Arc;

use praisonai_state::ui::{Run, Screen};
use praisonai_state::{
    Catalog, Event, EventKind, Summary, Timestamp, TraceId, UIStateModel, Update,
};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::composer::Composer;
use crate::gate::Gate;
use crate::history::{Browsing, Typed};
use crate::menu::Menu;
use crate::view::line::Line;
use crate::view::printer::Printer;
use crate::{Preferences, Theme};

const KEPT_LINES: usize = 10_000;

pub struct App {
    /// Columns and rows.
    pub size: (u16, u16),
    pub(super) closed: bool,
    pub(super) catalog: Arc<dyn Catalog>,
    pub(super) preferences: Preferences,
    pub(super) printer: Printer,
    pub(super) lines: VecDeque<Line>,
    /// How many rows of the chat lie below the view.
    pub(super) scroll: usize,
    pub(super) composer: Composer,
    pub(super) history: Typed,
    pub(super) browsing: Browsing,
    pub(super) menu: Menu,
    pub(super) gate: Gate,
    /// The row of the list on screen.
    pub(super) selected: usize,
    pub(super) sessions: Vec<Summary>,
    /// Whether the selected session is deleted at the next `y`.
    pub(super) deleting: bool,
    /// The latest error or report, for the screens that show no chat.
    pub(super) news: Option<String>,
}

impl App {
    pub(super) fn new(
        trace_id: TraceId,
        catalog: Arc<dyn Catalog>,
        preferences: Preferences,
        history: Typed,
    ) -> Self {
        let printer = Printer::new(trace_id, &preferences);
        let (lines, composer, browsing, menu, gate, sessions) = Default::default();
        Self {
            size: (80, 24),
            closed: false,
            catalog,
            preferences,
            printer,
            lines,
            scroll: 0,
            composer,
            history,
            browsing,
            menu,
            gate,
            selected: 0,
            sessions,
            deleting: false,
            news: None,
        }
    }

    /// One that has no terminal, and keeps nothing.
    pub fn detached(trace_id: TraceId, catalog: Arc<dyn Catalog>) -> Self {
        Self::new(
            trace_id,
            catalog,
            Preferences { color_scheme: Theme::None, ..Preferences::default() },
            Typed::load("".as_ref(), false, 0),
        )
    }

    pub(super) fn ui(&self) -> &UIStateModel {
        &self.printer.ui
    }

    /// A question is asked on the main screen, wherever the user was.
    pub(super) fn screen(&self) -> Screen {
        if self.printer.question().is_some() { Screen::Main } else { self.ui().screen }
    }

    pub(super) fn runs(&self) -> Vec<&Run> {
        self.ui().runs().filter(|run| !run.quiet).collect()
    }

    pub fn take(&mut self, update: Update, now: Timestamp) {
        self.printer.columns = self.chat_columns();
        match update {
            Update::Changed { events, snapshot } => {
                self.refresh_lists(&events, &snapshot);
                self.printer.show(snapshot);
            }
            Update::Alert(notice) => self.printer.alert(&notice),
            Update::Idle { .. } => {}
            Update::Closed => self.closed = true,
        }
        self.keep_finished();
        self.gate.show(self.printer.question().map(|question| &question.call_id), now);
    }

    /// Keeps the selection, the news and the sessions in step with a new snapshot.
    fn refresh_lists(&mut self, events: &[Event], snapshot: &UIStateModel) {
        let moved = (snapshot.screen, snapshot.focus) != (self.ui().screen, self.ui().focus)
            || self.ui().seq == 0;
        if moved {
            (self.selected, self.news) = (0, None);
        }
        for event in events {
            match &event.kind {
                EventKind::ErrorOccurred { message } => self.news = Some(message.clone()),
                EventKind::NoticeShown(notice) if !moved => self.news = Some(notice.text.clone()),
                _ => {}
            }
        }
        let has_notice = events.iter().any(|event| matches!(event.kind, EventKind::NoticeShown(_)));
        if snapshot.screen == Screen::Session && (moved || has_notice) {
            self.sessions = self.catalog.sessions();
        }
    }

    /// Moves the printer's finished lines into the chat.
    fn keep_finished(&mut self) {
        if std::mem::take(&mut self.printer.wiped) {
            (self.lines, self.scroll) = Default::default();
        }
        if self.scroll > 0 {
            // A reader who has scrolled up stays where they are, unless they are needed.
            let added: usize = self
                .printer
                .finished
                .iter()
                .map(|line| line.rows(self.printer.columns).len())
                .sum();
            self.scroll = if self.printer.rings && self.printer.question().is_some() {
                0
            } else {
                self.scroll + added
            };
        }
        self.lines.extend(self.printer.finished.drain(..));
        self.lines.drain(..self.lines.len().saturating_sub(KEPT_LINES));
    }

    pub(super) fn take_bell(&mut self) -> bool {
        std::mem::take(&mut self.printer.rings) && self.preferences.bell
    }

    /// The screen as plain text.
    pub fn text(&self, now: Timestamp) -> String {
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.size.0, self.size.1));
        self.draw(&mut buffer, now);
        let row = |cells: &[ratatui::buffer::Cell]| {
            // The cell after a wide character is only its second half.
            let row = cells
                .iter()
                .enumerate()
                .filter(|(index, _)| *index == 0 || cells[index - 1].symbol().width() < 2)
                .map(|(_, cell)| cell.symbol());
            format!("{}\n", row.collect::<String>().trim_end())
        };
        buffer.content().chunks(usize::from(self.size.0).max(1)).map(row).collect()
    }
}
