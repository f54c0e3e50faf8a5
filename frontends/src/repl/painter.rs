//! Makes the REPL's frames: the finished lines, and the live rows between them and the prompt.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use praisonai_state::{TraceId, Update};

use super::region::LiveRegion;
use super::relay::Relay;
use super::shared::{PaintRequest, Relayed, SharedState};
use crate::controls::Action;
use crate::terminal::attention::Attention;
use crate::terminal::input::Input;
use crate::terminal::{self, HIDE_CURSOR, SHOW_CURSOR, Size, clipboard};
use crate::view::entry::{Entry, Fold};
use crate::view::line::{Line, Tone, render};
use crate::view::printer::{Cue, Printer};
use crate::view::status;
use crate::view::theme::Look;
use crate::{Preferences, TICK_INTERVAL, now};

/// While a pane is being dragged, tmux tells its new width up to 250 ms late. A live row that wraps in
/// that time cannot be erased, so for this long after a resize they are all kept short.
const DRAG_TIME: Duration = Duration::from_millis(600);
const COLUMNS_IN_DRAG: usize = 20;
/// Ctrl-O reaches this many turns back.
const UNFOLDED_TURNS: usize = 20;

pub(super) struct Painter {
    shared: Arc<Mutex<SharedState>>,
    relay: Relay,
    printer: Printer,
    region: LiveRegion,
    attention: Attention,
    look: Look,
    /// By turn, the folds that have been printed and not opened.
    folds: VecDeque<Vec<Fold>>,
    /// The codes that go out with the next frame.
    codes: String,
    columns: usize,
    narrowed_at: Option<Instant>,
    is_stale: bool,
    is_closed: bool,
}

impl Painter {
    pub(super) fn new(
        preferences: &Preferences,
        trace_id: TraceId,
        shared: Arc<Mutex<SharedState>>,
        relay: Relay,
    ) -> Self {
        Self {
            shared,
            relay,
            printer: Printer::new(trace_id, preferences),
            region: LiveRegion::default(),
            attention: Attention::new(preferences),
            look: terminal::look(preferences.color_scheme),
            folds: VecDeque::new(),
            codes: String::new(),
            columns: 0,
            narrowed_at: None,
            is_stale: false,
            is_closed: false,
        }
    }

    /// Takes in an update from the engine.
    pub(super) fn apply(&mut self, update: Update) {
        self.is_stale = true;
        match update {
            Update::Changed { snapshot, .. } => {
                self.shared.lock().controls.note_snapshot(snapshot.clone());
                self.printer.show(snapshot);
                if self.printer.take_clear() {
                    self.region.clear_screen();
                    self.folds.clear();
                }
            }
            Update::Alert(notice) => self.printer.alert(&notice),
            Update::Idle { .. } | Update::Replied { .. } => {}
            Update::Closed => self.is_closed = true,
        }
    }

    /// Takes in a request from the editor or the relay.
    pub(super) fn handle(&mut self, request: PaintRequest) {
        self.is_stale = true;
        match request {
            PaintRequest::ClearScreen => self.region.clear_screen(),
            PaintRequest::ForgetRegion => {
                self.region.forget();
                self.attention.forget_title();
            }
            PaintRequest::Print(lines) => self.print_apart(lines),
            PaintRequest::Unfold => self.unfold(),
            PaintRequest::Report(Input::Focus(has_focus)) => {
                self.attention.has_focus = Some(has_focus);
            }
            PaintRequest::Report(Input::Background(shade)) => self.look.background = Some(shade),
            PaintRequest::Repaint | PaintRequest::Report(_) => {}
        }
    }

    /// Whether the engine has ended.
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether anything has been taken in since the last frame.
    pub(super) fn is_stale(&self) -> bool {
        self.is_stale
    }

    /// How soon a frame is needed even without news. Finished lines may be waiting for a tall draft to shrink.
    pub(super) fn next_change(&self) -> Option<Duration> {
        let by_controls = self.shared.lock().controls.next_change(now());
        by_controls.or(if self.printer.has_finished() { Some(TICK_INTERVAL) } else { None })
    }

    /// The next frame, or `None` if the screen is up to date or the draft leaves no room on it.
    pub(super) fn frame(&mut self) -> Option<String> {
        self.is_stale = false;
        let size = terminal::size();
        if size.columns < mem::replace(&mut self.columns, size.columns) {
            self.narrowed_at = Some(Instant::now());
        }
        let room = size.rows.saturating_sub(self.shared.lock().draft_rows + 1);
        // A question is asked only once it can be seen.
        if room == 0 {
            return None;
        }
        self.update_controls();
        let finished = self.take_finished();
        // Highlighting takes time, in which the terminal may have been resized.
        let size = if finished.is_empty() { size } else { terminal::size() };
        let mut live = self.live_rows(size, room);
        live.drain(..live.len().saturating_sub(room));
        let frame = self.region.frame(&finished, live, size.columns, self.look);
        match frame {
            Some(frame) => Some(mem::take(&mut self.codes) + &frame),
            None if self.codes.is_empty() => None,
            None => Some(mem::take(&mut self.codes) + super::region::EMPTY_FRAME),
        }
    }

    /// What replaces the live region and the prompt once the editor has let go of the terminal.
    pub(super) fn farewell(&mut self, is_saved: bool) -> String {
        let farewell = status::farewell(self.printer.ui(), is_saved);
        self.print_apart([Line::new(Tone::Dim, &farewell)]);
        self.columns = terminal::size().columns;
        let draft_rows = self.shared.lock().draft_rows.max(1);
        let erase = self.region.erase(self.columns, draft_rows);
        erase + &render(&self.take_finished(), self.look)
    }

    fn update_controls(&mut self) {
        let cues = self.printer.take_cues();
        for cue in &cues {
            if let Cue::TurnEnded(end) = cue {
                self.attention.note_turn_end(end);
            }
        }
        let mut shared = self.shared.lock();
        let actions = shared.controls.follow(self.printer.ui().clone(), &cues, now());
        shared.controls.refresh();
        self.codes += &self.attention.codes(self.printer.ui(), shared.controls.asked());
        let is_hidden = shared.controls.is_draft_aside(now());
        if mem::replace(&mut shared.is_draft_hidden, is_hidden) != is_hidden {
            self.codes += if is_hidden { HIDE_CURSOR } else { SHOW_CURSOR };
        }
        let has_rewound = !cues.is_empty() && shared.controls.has_rewound();
        drop(shared);

        if has_rewound && let Err(error) = self.relay.send(Relayed::Rewound) {
            tracing::debug!(%error, "the line editor takes no more input");
        }
        for action in actions {
            match action {
                Action::Print(lines) => self.print_apart(lines),
                Action::Copy(text) => self.codes += &clipboard::copy(&text),
                _ => {}
            }
        }
    }

    fn print_apart(&mut self, entries: impl IntoIterator<Item = impl Into<Entry>>) {
        self.printer.print_gap();
        self.printer.print(entries);
    }

    /// Prints in full what the latest turn has folded, and each further time the turn before.
    fn unfold(&mut self) {
        self.printer.end_exploring();
        let waiting = self.printer.take_finished();
        self.note_folds(&waiting);
        self.printer.print(waiting.iter().flat_map(|entry| entry.lines(self.columns)));
        self.folds.retain(|folds| !folds.is_empty());
        let Some(mut folds) = self.folds.pop_back() else {
            return self.print_apart([Line::new(Tone::Dim, "Nothing more is folded.")]);
        };
        self.folds.push_back(Vec::new());
        if let Some(latest) = folds.iter_mut().rfind(|fold| !fold.summary.is_empty()) {
            latest.is_latest = true;
        }
        self.print_apart([Line::new(Tone::Dim, "── In full")]);
        for fold in folds {
            self.print_apart(fold.opened());
        }
    }

    fn note_folds(&mut self, entries: &[Entry]) {
        for entry in entries {
            match (entry, self.folds.back_mut()) {
                (Entry::Fold(fold), Some(folds)) => folds.push(fold.clone()),
                (Entry::Fold(fold), None) => self.folds.push_back(vec![fold.clone()]),
                (Entry::TurnStart(_), _) => self.folds.push_back(Vec::new()),
                _ => {}
            }
        }
        self.folds.drain(..self.folds.len().saturating_sub(UNFOLDED_TURNS));
    }

    fn take_finished(&mut self) -> Vec<Line> {
        let entries = self.printer.take_finished();
        self.note_folds(&entries);
        let lines = entries.iter().flat_map(|entry| entry.lines(self.columns));
        lines.flat_map(|line| line.for_scrollback(self.columns)).collect()
    }

    /// From the top: what is streaming, and then the controls.
    fn live_rows(&self, size: Size, room: usize) -> Vec<Line> {
        let mut rows = self.printer.live_rows(size.columns, size.rows / 2);
        if !rows.is_empty() || self.printer.ends_with_text() {
            rows.push(Line::default());
        }
        let controls = &self.shared.lock().controls;
        rows.extend(controls.rows(now(), size.columns, room.saturating_sub(1)));
        let is_dragged = self.narrowed_at.is_some_and(|at| at.elapsed() < DRAG_TIME);
        if is_dragged && self.printer.ui().is_processing() && !controls.has_overlay() {
            rows = rows.iter().map(|row| row.truncate(COLUMNS_IN_DRAG.min(size.columns))).collect();
        }
        // The editor ends every frame with a newline, so one of no rows would push the prompt down.
        if rows.is_empty() {
            rows.push(Line::default());
        }
        rows
    }
}
