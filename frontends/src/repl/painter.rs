//! Makes the REPL's frames: the finished lines, and the live rows between them and the prompt.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_state::event::{Level, Notice};
use praisonai_state::{TraceId, Update};

use super::region::LiveRegion;
use super::shared::{PaintRequest, SharedState};
use crate::terminal::{self, BELL, Size};
use crate::view::line::{Line, Tone, render};
use crate::view::printer::Printer;
use crate::view::status;
use crate::{Preferences, now};

pub(super) struct Painter {
    preferences: Preferences,
    shared: Arc<Mutex<SharedState>>,
    printer: Printer,
    region: LiveRegion,
    is_stale: bool,
    is_closed: bool,
}

impl Painter {
    pub(super) fn new(
        preferences: Preferences,
        trace_id: TraceId,
        shared: Arc<Mutex<SharedState>>,
    ) -> Self {
        let mut printer = Printer::new(trace_id, &preferences);
        printer.set_columns(terminal::size().columns);
        Self {
            preferences,
            shared,
            printer,
            region: LiveRegion::default(),
            is_stale: false,
            is_closed: false,
        }
    }

    /// Takes in an update from the engine.
    pub(super) fn apply(&mut self, update: Update) {
        self.is_stale = true;
        match update {
            Update::Changed { snapshot, .. } => {
                self.shared.lock().ui = snapshot.clone();
                self.printer.show(snapshot);
                if self.printer.take_clear() {
                    self.region.clear_screen();
                }
            }
            Update::Alert(notice) => self.printer.alert(&notice),
            Update::Idle { .. } => {}
            Update::Closed => self.is_closed = true,
        }
    }

    /// Takes in a request from the editor.
    pub(super) fn handle(&mut self, request: &PaintRequest) {
        self.is_stale = true;
        match request {
            PaintRequest::ClearScreen => self.region.clear_screen(),
            PaintRequest::ForgetRegion => self.region.forget(),
            PaintRequest::Warn(text) => self.printer.alert(&Notice::new(Level::Warning, text)),
            PaintRequest::Repaint => {}
        }
    }

    /// Whether the engine has ended.
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether anything has been taken in since [`Self::mark_painted`].
    pub(super) fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub(super) fn mark_painted(&mut self) {
        self.is_stale = false;
    }

    /// Whether frames are needed even without news: the elapsed time is showing, or finished lines
    /// are waiting for a tall draft to shrink.
    pub(super) fn needs_ticks(&self) -> bool {
        self.printer.ui().is_processing() || self.printer.has_finished_lines()
    }

    /// The next frame, or `None` if the screen is up to date or the draft leaves no room on it.
    pub(super) fn frame(&mut self) -> Option<String> {
        let size = terminal::size();
        self.printer.set_columns(size.columns);
        let room = size.rows.saturating_sub(self.shared.lock().draft_rows + 1);
        if room == 0 {
            return None;
        }

        let mut live = self.live_rows(size);
        live.drain(..live.len().saturating_sub(room));
        let finished = self.take_finished(size.columns);
        let frame = self.region.frame(&finished, live, size.columns, self.preferences.color_scheme);

        let asked_call =
            self.printer.question().map(|question| (&question.call_id, question.takes_reply()));
        self.shared.lock().approval_guard.note_question(asked_call, now());

        let wants_bell = self.printer.take_bell();
        let mut frame = frame?;
        if wants_bell && self.preferences.bell {
            frame.insert_str(0, BELL);
        }
        Some(frame)
    }

    /// What replaces the live region and the prompt once the editor has let go of the terminal.
    pub(super) fn farewell(&mut self, is_saved: bool) -> String {
        let farewell = status::farewell(self.printer.ui(), is_saved);
        self.printer.print_gap();
        self.printer.print([Line::new(Tone::Dim, &farewell)]);

        let columns = terminal::size().columns;
        let draft_rows = self.shared.lock().draft_rows.max(1);
        let erase = self.region.erase(columns, draft_rows);
        erase + &render(&self.take_finished(columns), self.preferences.color_scheme)
    }

    /// Prose is broken between words. Anything else is left for the terminal to wrap, so that it
    /// can be copied as one line.
    fn take_finished(&mut self, columns: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for line in self.printer.take_finished_lines() {
            if line.hanging_indent.is_some() && line.width() > columns {
                rows.extend(line.wrap(columns));
            } else {
                rows.push(line);
            }
        }
        rows
    }

    /// From the top: what is streaming or running, the queue, the status line and the menu.
    fn live_rows(&self, size: Size) -> Vec<Line> {
        let columns = size.columns;
        let mut rows = self.printer.live_rows(columns, size.rows / 2);
        if !rows.is_empty() || self.printer.ends_with_text() {
            rows.push(Line::default());
        }
        rows.extend(status::queue(self.printer.ui()).map(|line| line.truncate(columns)));
        rows.extend(self.printer.footer(&self.preferences, now(), columns));
        rows.extend(self.shared.lock().menu.lines(columns));
        // The editor ends every frame with a newline, so one of no rows would push the prompt down.
        if rows.is_empty() {
            rows.push(Line::default());
        }
        rows
    }
}
