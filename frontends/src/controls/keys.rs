//! Gives each key and paste to the dialog, the picker or the keymap, and says what comes of it.

use std::fmt::Display;
use std::time::Duration;

use praisonai_state::ui::Widget;
use praisonai_state::{Answer, ApprovalMode, Command, Timestamp};

use super::picker::Picked;
use super::{Action, Controls, Menu, Response};
use crate::history::{HistoryCursor, HistorySearch};
use crate::keymap::{self, Draft, EditingMode, Frontend, Intent, Key, KeyContext, SearchAction};
use crate::view::line::{Line, Tone};

/// Two presses of Esc within this time are one gesture.
const DOUBLE_PRESS: Duration = Duration::from_secs(1);
/// How long Tab waits for a search of files, so that it does not take a poor match.
const COMPLETION_PATIENCE: Duration = Duration::from_millis(300);
const CARRY_OUT: &str = "Carry out the plan.";

fn replace(text: impl Into<String>) -> Action {
    Action::Replace(text.into(), String::new())
}

fn input(text: impl Into<String>) -> Action {
    Action::Send(Command::Input { text: text.into() })
}

impl Controls {
    /// Takes a key. `draft` is the draft as it was before it.
    pub(crate) fn press(
        &mut self,
        key: Key,
        frontend: Frontend,
        draft: Draft<'_>,
        now: Timestamp,
    ) -> Vec<Action> {
        let previous = self.previous_key.replace((key, now));
        let taken = if self.dialog.is_some() {
            self.press_in_dialog(key, frontend, now)
        } else {
            self.press_in_picker(key)
        };
        let actions = match taken {
            Some(actions) => {
                self.previous_key = Some((Key::Other, now));
                actions
            }
            None => {
                let previous_key =
                    previous.filter(|(key, at)| *key != Key::Esc || now.since(*at) < DOUBLE_PRESS);
                self.press_in_draft(key, previous_key.map(|(key, _)| key), frontend, draft, now)
            }
        };
        let is_sent =
            actions.iter().any(|action| matches!(action, Action::Send(Command::Input { .. })));
        let is_typing = actions.iter().any(|action| {
            matches!(action, Action::Edit(_) | Action::Insert(_) | Action::Replace(..))
        });
        // Whoever sends their draft unasked, or wipes it, has finished writing.
        if (is_sent && self.dialog.is_none()) || key == Key::Ctrl('u') {
            self.draft_changed_at = Timestamp(0);
        } else if is_typing {
            self.note_typing(now);
        }
        actions
    }

    /// Takes a paste, which never answers or sends anything.
    pub(crate) fn paste(&mut self, text: &str, now: Timestamp) -> Vec<Action> {
        let is_ready = self.dialog.as_ref().is_some_and(|dialog| self.is_ready(dialog, now));
        let mut inserted = String::new();
        match (&mut self.dialog, &mut self.picker) {
            (Some(dialog), _) if is_ready => match dialog.paste(text, self.has_draft) {
                Response::Typing(typed) => inserted = typed,
                _ => return Vec::new(),
            },
            (None, Some(picker)) => {
                picker.type_text(text.trim());
                return Vec::new();
            }
            _ => {}
        }
        self.note_typing(now);
        self.search = None;
        self.is_untyped = true;
        vec![Action::Insert(inserted + &self.chips.for_paste(text, self.catalog.as_ref()))]
    }

    /// Puts a draft aside for ↑, and makes `text` the new one.
    pub(crate) fn start_over(&mut self, draft: Draft<'_>, text: &str) -> Action {
        self.history.keep_unsent(self.chips.expand(&draft.text()));
        self.history_cursor = HistoryCursor::default();
        self.is_untyped = false;
        replace(text)
    }

    /// Takes what the user's own editor has made of the draft.
    pub(crate) fn take_edited(&mut self, edited: Result<String, impl Display>) -> Action {
        match edited {
            Ok(text) => self.recall(&text),
            Err(error) => Action::Print(vec![Line::new(
                Tone::Warning,
                &format!("The draft is as it was: {error}"),
            )]),
        }
    }

    /// The action that shows a message again as the draft.
    pub(super) fn recall(&mut self, message: &str) -> Action {
        self.is_untyped = true;
        replace(self.chips.collapse(message))
    }

    fn note_typing(&mut self, now: Timestamp) {
        self.draft_changed_at = now;
        // Nothing waits for an offer, so it gives way to a message.
        if self.asked.is_none() {
            self.dialog = None;
        }
    }

    /// `None` if the key is not the dialog's.
    fn press_in_dialog(
        &mut self,
        key: Key,
        frontend: Frontend,
        now: Timestamp,
    ) -> Option<Vec<Action>> {
        let is_ready = self.is_ready(self.dialog.as_ref()?, now);
        let is_offer = self.asked.is_none();
        let dialog = self.dialog.as_mut()?;
        let esc_is_for_draft = self.menu.is_open()
            || (self.has_draft && matches!(frontend, Frontend::Repl(EditingMode::ViInsert)));
        let response = match key {
            Key::Ctrl('o') if !dialog.sheet.body.is_empty() => {
                return Some(vec![Action::Print(dialog.sheet.body.clone())]);
            }
            Key::BackTab if is_offer => Response::Passed,
            Key::Ctrl('c') if is_offer => Response::Answer(Answer::Deny { reason: None }),
            _ if is_ready => dialog.press(key, self.has_draft, now),
            Key::Esc if !esc_is_for_draft => Response::Answer(Answer::Deny { reason: None }),
            // A change of mode could answer for the user.
            Key::BackTab | Key::F(_) => Response::Taken,
            _ => Response::Passed,
        };
        match response {
            Response::Taken => Some(Vec::new()),
            Response::Passed => None,
            Response::Typing(text) => Some(vec![Action::Insert(text)]),
            Response::Line(line) => Some(vec![input(line)]),
            Response::Answer(answer) => {
                self.dialog = None;
                Some(match self.asked.clone() {
                    Some(call_id) => vec![Action::Send(Command::Answer { call_id, answer })],
                    None => carry_out_plan(&answer),
                })
            }
        }
    }

    /// `None` if the key is not the picker's.
    fn press_in_picker(&mut self, key: Key) -> Option<Vec<Action>> {
        let picker = self.picker.as_mut()?;
        // Whoever begins another command has done with the list.
        if matches!(key, Key::Char('/' | '!')) && !picker.has_filter() {
            self.picker = None;
            return None;
        }
        let line = match picker.press(key) {
            Picked::Taken => return Some(Vec::new()),
            Picked::Passed => return None,
            Picked::Closed => None,
            Picked::Line(line) => Some(line),
        };
        self.picker = None;
        Some(Vec::from_iter(line.map(input)))
    }

    fn press_in_draft(
        &mut self,
        key: Key,
        previous_key: Option<Key>,
        frontend: Frontend,
        draft: Draft<'_>,
        now: Timestamp,
    ) -> Vec<Action> {
        if key == Key::Tab {
            self.menu.search_on(self.catalog.as_ref(), COMPLETION_PATIENCE);
        }
        let context = KeyContext::new(
            frontend,
            draft,
            &self.menu,
            self.search.as_ref(),
            previous_key,
            &self.ui,
        )
        .or_multiline(self.awaits_multiline);
        let intent = keymap::interpret(key, &context);
        // An Esc that has done something is not the first of two.
        if key == Key::Esc && intent != Intent::Edit(key) {
            self.previous_key = Some((Key::Other, now));
        }
        if !matches!(intent, Intent::Search(_)) {
            // Any other key ends a search, and leaves its match as the draft.
            self.search = None;
        }
        self.carry_out(intent, draft)
    }

    fn carry_out(&mut self, intent: Intent, draft: Draft<'_>) -> Vec<Action> {
        let action = match intent {
            Intent::Edit(key) => {
                self.is_untyped = false;
                match self.chips.without_last(draft.before) {
                    Some(before) if matches!(key, Key::Backspace | Key::Ctrl('w')) => {
                        Action::Replace(before.to_owned(), draft.after.to_owned())
                    }
                    _ => Action::Edit(key),
                }
            }
            Intent::Submit(text) => return self.submit(&text),
            Intent::Send(command) => Action::Send(command),
            Intent::TypeInComposer(letter) => {
                let focus = Command::Focus { widget: Widget::Composer };
                return vec![Action::Send(focus), Action::Edit(Key::Char(letter))];
            }
            Intent::NewLine => Action::Insert("\n".to_owned()),
            Intent::ReplaceDraft(text) => replace(text),
            Intent::Complete(before) => Action::Replace(before, draft.after.to_owned()),
            Intent::ClearDraft => self.start_over(draft, ""),
            Intent::Recall(direction) => {
                let text = self.history_cursor.step(direction, &self.history, &draft.text());
                return Vec::from_iter(text.map(|text| self.recall(&text)));
            }
            Intent::TakeBack { run_id, text } => {
                return vec![Action::Send(Command::Unqueue { run_id }), self.recall(&text)];
            }
            Intent::MenuPrevious => return self.change_menu(Menu::select_previous),
            Intent::MenuNext => return self.change_menu(Menu::select_next),
            Intent::CloseMenu => return self.change_menu(Menu::close),
            Intent::Ignore => return Vec::new(),
            Intent::StartSearch => {
                self.search = Some(HistorySearch::new(&draft.text()));
                self.recall(&draft.text())
            }
            Intent::Search(step) => return Vec::from_iter(self.search_on(step)),
            Intent::OpenEditor => Action::OpenEditor(self.chips.expand(&draft.text())),
            Intent::ClearScreen => Action::ClearScreen,
            Intent::Unfold => Action::Unfold,
            Intent::Find => Action::Find,
            Intent::Suspend => Action::Suspend,
            Intent::Scroll(scroll) => Action::Scroll(scroll),
            Intent::List(action) => Action::List(action),
        };
        vec![action]
    }

    fn change_menu(&mut self, change: fn(&mut Menu)) -> Vec<Action> {
        change(&mut self.menu);
        Vec::new()
    }

    fn submit(&mut self, draft: &str) -> Vec<Action> {
        self.history_cursor = HistoryCursor::default();
        let text = self.chips.expand(draft);
        if text.trim().is_empty() {
            return vec![replace("")];
        }
        self.history.remember(&text);
        vec![replace(""), input(text)]
    }

    fn search_on(&mut self, step: SearchAction) -> Option<Action> {
        let mut search = self.search.take()?;
        match step {
            SearchAction::Type(letter) => search.push(letter, &self.history),
            SearchAction::Erase => search.pop(&self.history),
            SearchAction::FindOlder => search.find_older(&self.history),
            SearchAction::Abandon => return Some(replace(search.saved_draft())),
        }
        let action = self.recall(search.shown_text());
        self.search = Some(search);
        Some(action)
    }
}

fn carry_out_plan(answer: &Answer) -> Vec<Action> {
    let leave_plan_mode = match answer {
        Answer::Once => Command::SetPlan { on: false },
        Answer::Session => Command::SetMode { mode: ApprovalMode::AcceptEdits },
        Answer::Auto => Command::SetMode { mode: ApprovalMode::Auto },
        _ => return Vec::new(),
    };
    vec![Action::Send(leave_plan_mode), input(CARRY_OUT)]
}
