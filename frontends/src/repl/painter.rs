//! Makes the REPL's frames: the finished lines, and the live rows between them and the prompt.

use praisonai_state::event::{Level, Notice};
use praisonai_state::{TraceId, Update};

use super::region::Region;
use super::{Common, Request};
use crate::terminal::{self, Size};
use crate::view::line::{Line, Tone, render};
use crate::view::printer::Printer;
use crate::view::status;
use crate::{Preferences, now};

pub(super) struct Painter {
    preferences: Preferences,
    common: Common,
    printer: Printer,
    region: Region,
    pub(super) changed: bool,
    pub(super) closed: bool,
}

impl Painter {
    pub(super) fn new(preferences: Preferences, trace_id: TraceId, common: Common) -> Self {
        let mut printer = Printer::new(trace_id, &preferences);
        printer.columns = terminal::size().columns;
        Self {
            preferences,
            common,
            printer,
            region: Region::default(),
            changed: false,
            closed: false,
        }
    }

    pub(super) fn take(&mut self, update: Update) {
        self.changed = true;
        match update {
            Update::Changed { snapshot, .. } => {
                self.common.lock().ui = snapshot.clone();
                self.printer.show(snapshot);
                if std::mem::take(&mut self.printer.wiped) {
                    self.region.clear_screen();
                }
            }
            Update::Alert(notice) => self.printer.alert(&notice),
            Update::Idle { .. } => {}
            Update::Closed => self.closed = true,
        }
    }

    pub(super) fn grant(&mut self, request: &Request) {
        match request {
            Request::ClearScreen => self.region.clear_screen(),
            Request::Suspended => self.region.forget(),
            Request::Alert(text) => self.printer.alert(&Notice::new(Level::Warning, text)),
            Request::Repaint => {}
        }
        self.changed = true;
    }

    pub(super) fn is_ticking(&self) -> bool {
        self.printer.ui.is_processing() || !self.printer.finished.is_empty()
    }

    /// Prose is broken between words. Anything else is left to the terminal, and so copies as one line.
    fn finished(&mut self, columns: usize) -> Vec<Line> {
        let rows = |line: Line| {
            if line.hang.is_some() && line.width() > columns {
                line.rows(columns)
            } else {
                vec![line]
            }
        };
        self.printer.finished.drain(..).flat_map(rows).collect()
    }

    /// `None` if the screen is up to date, or cannot be drawn on because the draft fills it.
    pub(super) fn frame(&mut self) -> Option<String> {
        let size = terminal::size();
        self.printer.columns = size.columns;
        let room =
            size.rows.checked_sub(self.common.lock().draft_rows + 1).filter(|room| *room > 0)?;
        let (mut live, finished) = (self.live(size), self.finished(size.columns));
        live.drain(..live.len().saturating_sub(room));
        let frame = self.region.frame(&finished, live, size, self.preferences.color_scheme);
        self.common
            .lock()
            .gate
            .show(self.printer.question().map(|question| &question.call_id), now());
        let rings = std::mem::take(&mut self.printer.rings) && self.preferences.bell;
        frame.map(|frame| if rings { format!("\x07{frame}") } else { frame })
    }

    fn live(&self, Size { columns, rows: height }: Size) -> Vec<Line> {
        let (mut rows, ui) = (self.printer.live(columns, height / 2), &self.printer.ui);
        if !rows.is_empty() || self.printer.ends_with_text {
            rows.push(Line::default());
        }
        rows.extend(status::queue(ui).map(|line| line.fitted(columns)));
        rows.extend(self.printer.footer(&self.preferences, now(), columns));
        rows.extend(self.common.lock().menu.lines(columns));
        // The editor ends every frame with a newline, so one of no rows would push the prompt down.
        if rows.is_empty() {
            rows.push(Line::default());
        }
        rows
    }

    /// What replaces the live region and the prompt once the editor has let go of the terminal.
    pub(super) fn farewell(&mut self, saved: bool) -> String {
        self.printer.gap();
        self.printer.print([Line::new(Tone::Dim, &status::farewell(&self.printer.ui, saved))]);
        let (draft_rows, size) = (self.common.lock().draft_rows.max(1), terminal::size());
        self.region.erase(size, draft_rows)
            + &render(&self.finished(size.columns), self.preferences.color_scheme)
    }
}
