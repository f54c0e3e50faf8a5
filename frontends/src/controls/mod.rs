//! All that lies between the transcript and the draft, alike in the REPL and the full screen: the
//! status, the menu, dialogs, pickers and the history.
//!
//! It is view state alone, and never touches the terminal. A frontend tells it of snapshots and keys,
//! carries out the [`Action`]s that come back, and draws its [`rows`](Controls::rows).

mod chips;
mod dialog;
mod keys;
pub(crate) mod menu;
mod picker;
mod pickers;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use praisonai_state::report::Report;
use praisonai_state::ui::RunState;
use praisonai_state::{CallId, Catalog, Command, Timestamp, TraceId, UIStateModel};

use self::chips::Chips;
pub(crate) use self::chips::looks_like_image;
pub(crate) use self::dialog::{Dialog, Response};
pub(crate) use self::menu::Menu;
use self::picker::Picker;
use crate::history::{HistoryCursor, HistorySearch, InputHistory};
use crate::keymap::{Draft, Key, ListAction, Scroll};
use crate::view::line::Line;
use crate::view::printer::Cue;
use crate::view::question::Sheet;
use crate::view::{activity, approval, status};
use crate::{FRAME_INTERVAL, Preferences, TICK_INTERVAL};

/// How long a key waits for the menu, so that it is answered within a frame.
pub(crate) const MENU_PATIENCE: Duration = Duration::from_millis(4);
/// What is asked about is also printed whole if it is no diff, and has more lines or columns than these.
const LONG_SUBJECT: (usize, usize) = (12, 800);

/// With fewer rows than these, a dialog takes those of the status line too.
const ROOM_FOR_DIALOG: usize = 8;

/// What a frontend is to do.
#[derive(Debug, PartialEq)]
pub(crate) enum Action {
    /// Let the line editor insert, delete or move the cursor for this key.
    Edit(Key),
    /// Insert this at the cursor.
    Insert(String),
    /// Make these the text before the cursor and the text after it.
    Replace(String, String),
    Send(Command),
    /// Add these lines to the transcript.
    Print(Vec<Line>),
    /// Put this on the clipboard.
    Copy(String),
    Unfold,
    ClearScreen,
    Suspend,
    /// Let the user change this text in their own editor, and make the result the draft.
    OpenEditor(String),
    Find,
    Scroll(Scroll),
    List(ListAction),
}

pub(crate) struct Controls {
    catalog: Arc<dyn Catalog>,
    preferences: Preferences,
    trace_id: TraceId,
    menu_patience: Duration,
    ui: Arc<UIStateModel>,
    branch: Option<String>,
    history: InputHistory,
    history_cursor: HistoryCursor,
    search: Option<HistorySearch>,
    chips: Chips,
    menu: Menu,
    /// Whether the draft was recalled or pasted, and has not been edited since. It then has no menu,
    /// which would take over Up and Down.
    is_untyped: bool,
    has_draft: bool,
    /// Whether the config turns multiline input on, and the log has yet to say so. The prompt is up
    /// before it does.
    awaits_multiline: bool,
    draft_changed_at: Timestamp,
    previous_key: Option<(Key, Timestamp)>,
    /// The call that the engine is asking about. Its dialog goes as soon as it is answered.
    asked: Option<CallId>,
    /// Without `asked`, it offers to carry out a plan.
    dialog: Option<Dialog>,
    picker: Option<Picker>,
    /// A message that is to become the draft.
    rewound: Option<String>,
}

impl Controls {
    pub(crate) fn new(
        trace_id: TraceId,
        catalog: Arc<dyn Catalog>,
        preferences: Preferences,
        history: InputHistory,
        menu_patience: Duration,
    ) -> Self {
        Self {
            branch: catalog.branch(),
            awaits_multiline: preferences.multiline,
            catalog,
            preferences,
            trace_id,
            menu_patience,
            ui: Arc::default(),
            history,
            history_cursor: HistoryCursor::default(),
            search: None,
            chips: Chips::default(),
            menu: Menu::default(),
            is_untyped: false,
            has_draft: false,
            draft_changed_at: Timestamp(0),
            previous_key: None,
            asked: None,
            dialog: None,
            picker: None,
            rewound: None,
        }
    }

    /// The call that waits for this user's answer.
    pub(crate) fn asked(&self) -> Option<&CallId> {
        self.asked.as_ref()
    }

    /// Whether a dialog or a picker is open.
    pub(crate) fn has_overlay(&self) -> bool {
        self.dialog.is_some() || self.picker.is_some()
    }

    /// Whether keys go to a dialog or a picker, so that the draft is set aside.
    pub(crate) fn is_draft_aside(&self, now: Timestamp) -> bool {
        match &self.dialog {
            Some(dialog) => self.is_ready(dialog, now) || !self.has_draft,
            None => self.picker.is_some(),
        }
    }

    /// What stands after the draft during a search of the history.
    pub(crate) fn search_label(&self) -> Option<String> {
        self.search.as_ref().map(HistorySearch::label)
    }

    /// The text from the history that → would add to the draft.
    pub(crate) fn suggestion(&self, draft: &str) -> Option<String> {
        if self.menu.is_open() || self.has_overlay() {
            None
        } else {
            self.history.suggestion(draft)
        }
    }

    /// What an empty draft says, until the first message.
    pub(crate) fn placeholder(&self) -> Option<&'static str> {
        // Without colour, it could not be told from a draft.
        let is_new =
            self.ui.turn_count == 0 && self.previous_key.is_none() && self.preferences.has_colour();
        if is_new { Some("Ask, / for commands, @ for files") } else { None }
    }

    /// Takes in a snapshot, so that the next key is judged by it even before it is drawn.
    pub(crate) fn note_snapshot(&mut self, ui: Arc<UIStateModel>) {
        if ui.session_id != self.ui.session_id {
            self.picker = None;
        }
        if ui.is_processing() != self.ui.is_processing() {
            self.branch = self.catalog.branch();
        }
        self.ui = ui;
    }

    /// Takes in the snapshot that is about to be drawn, and what has happened up to it.
    pub(crate) fn follow(
        &mut self,
        ui: Arc<UIStateModel>,
        cues: &[Cue],
        now: Timestamp,
    ) -> Vec<Action> {
        self.note_snapshot(ui);
        let mut actions = Vec::from_iter(self.follow_question(now));
        for cue in cues {
            match cue {
                Cue::Input => {
                    self.picker = None;
                    self.awaits_multiline = false;
                }
                Cue::Report(report) => actions.extend(self.follow_report(report)),
                Cue::TurnEnded(end)
                    if end.state == RunState::Succeeded
                        && self.may_offer_plan()
                        && !self.has_draft =>
                {
                    self.dialog = Some(Dialog::new(Sheet::for_plan(self.ui.mode), now));
                }
                Cue::TurnEnded(_) => {}
            }
        }
        if self.asked.is_none() && !self.may_offer_plan() {
            self.dialog = None;
        }
        actions
    }

    fn may_offer_plan(&self) -> bool {
        self.ui.plan && !self.ui.is_processing() && self.asked.is_none()
    }

    fn follow_question(&mut self, now: Timestamp) -> Option<Action> {
        let question = approval::pending_question(&self.ui, &self.trace_id);
        if question.map(|question| &question.call_id) == self.asked.as_ref() {
            return None;
        }
        if let Some(withdrawn) = self.dialog.take().filter(Dialog::has_words) {
            self.history.keep_unsent(withdrawn.typed);
        }
        self.asked = question.map(|question| question.call_id.clone());
        let sheet = Sheet::of(question?, self.preferences.highlights_code());
        // A diff can be undone. Of a command, a person must be able to see all that they allow.
        let is_diff = sheet.body.iter().any(|line| line.band.is_some());
        let is_long = sheet.body.len() > LONG_SUBJECT.0
            || sheet.body.iter().map(Line::width).sum::<usize>() > LONG_SUBJECT.1;
        let whole =
            if is_long && !is_diff { Some(Action::Print(sheet.body.clone())) } else { None };
        self.dialog.insert(Dialog::new(sheet, now)).is_over_draft = self.has_draft;
        whole
    }

    fn follow_report(&mut self, report: &Report) -> Option<Action> {
        match report {
            Report::Copy { text } => return Some(Action::Copy(text.clone())),
            Report::Undo(undo) if undo.rewind && undo.restored.chat => {
                self.rewound =
                    self.catalog.message(&self.ui.session_id, &undo.turns.first()?.run_id);
            }
            _ => {
                self.picker =
                    pickers::for_report(report, &self.catalog, self.preferences.highlights_code())
                        .or(self.picker.take());
            }
        }
        None
    }

    /// Treats the question that has just come as one over a draft, since the user was typing elsewhere.
    pub(crate) fn note_other_typing(&mut self, now: Timestamp) {
        self.draft_changed_at = now;
        if let Some(dialog) = &mut self.dialog {
            dialog.is_over_draft = true;
        }
    }

    /// Whether [`take_rewound`](Self::take_rewound) has something to do.
    pub(crate) fn has_rewound(&self) -> bool {
        self.rewound.is_some()
    }

    /// Makes the message that `/rewind` has taken back the draft. ↑ brings back what that held.
    pub(crate) fn take_rewound(&mut self, draft: Draft<'_>) -> Option<Action> {
        let message = self.rewound.take()?;
        self.history.keep_unsent(self.chips.expand(&draft.text()));
        Some(self.recall(&message))
    }

    /// Brings the menu up to date, after any change to the draft or its cursor.
    pub(crate) fn note_draft(&mut self, draft: Draft<'_>) {
        self.has_draft = !draft.is_empty();
        // Once for each word keeps a connection open through a long pause too. A command needs none.
        let is_new_word = draft.before.chars().nth(1).is_none() || draft.before.ends_with(' ');
        if self.has_draft && is_new_word && !draft.before.starts_with(['/', '!']) {
            self.catalog.expect_message();
        }
        if let Some(dialog) = &mut self.dialog {
            dialog.is_over_draft |= self.has_draft;
        }
        let has_menu = self.preferences.enable_completions && !self.is_untyped;
        self.menu.update(
            if has_menu { draft.before } else { "" },
            self.catalog.as_ref(),
            self.menu_patience,
        );
    }

    /// Takes in what has been looked up in the background. It is called before each frame.
    pub(crate) fn refresh(&mut self) {
        self.menu.search_on(self.catalog.as_ref(), self.menu_patience);
        if let Some(picker) = &mut self.picker {
            picker.refresh();
        }
    }

    /// How soon its rows change by themselves, if they do.
    pub(crate) fn next_change(&self, now: Timestamp) -> Option<Duration> {
        match &self.dialog {
            Some(dialog) if self.is_ready(dialog, now) => None,
            Some(dialog) => Some(dialog.ready_at(self.draft_changed_at).since(now)),
            None if self.menu.is_searching() => Some(Duration::ZERO),
            None if self.picker.as_ref().is_some_and(Picker::is_loading) => {
                Some(3 * FRAME_INTERVAL)
            }
            None if self.ui.is_processing() => Some(TICK_INTERVAL),
            None => None,
        }
    }

    /// What stands above the draft, in at most about `room` rows.
    pub(crate) fn rows(&self, now: Timestamp, columns: usize, room: usize) -> Vec<Line> {
        let has_status = self.preferences.show_status_bar;
        let mut below = Vec::from_iter(status::queue(&self.ui));
        if has_status {
            below.push(status::status(&self.ui, self.branch.as_deref(), columns));
        }
        if self.dialog.is_some() && room < below.len() + ROOM_FOR_DIALOG {
            below.clear();
        }
        let room = room.saturating_sub(below.len());
        let mut rows = match (&self.dialog, &self.picker) {
            (Some(dialog), _) => dialog.rows(self.is_ready(dialog, now), columns, room),
            (None, Some(picker)) => picker.rows(columns, room),
            (None, None) => {
                [activity::activity(&self.ui, now, columns), activity::checklist(&self.ui)].concat()
            }
        };
        rows.extend(below);
        if !self.is_draft_aside(now) {
            rows.extend(self.menu.lines(columns, room));
        }
        rows.iter().map(|row| row.truncate(columns)).collect()
    }

    fn is_ready(&self, dialog: &Dialog, now: Timestamp) -> bool {
        now >= dialog.ready_at(self.draft_changed_at)
    }
}
