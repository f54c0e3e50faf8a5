//! Connects rustyline to the keymap: translates its key events, and carries the intents out.

use std::sync::Arc;

use crossbeam_channel::Sender;
use parking_lot::Mutex;
use praisonai_state::Command;
use rustyline::{
    Cmd, ConditionalEventHandler, EditMode, Event, EventContext, InputMode, KeyCode, KeyEvent,
    Modifiers, Movement, RepeatCount,
};

use super::paste::{KeySource, PasteDetector};
use super::prompt::Prompt;
use super::rewrite::DraftRewriter;
use super::shared::{PaintRequest, SharedState};
use crate::history::{Direction, HistoryCursor, HistorySearch, InputHistory};
use crate::keymap::{
    self, Draft, EditingMode, Frontend, Intent, Key, KeyContext, ReplContext, SearchAction,
};
use crate::menu::Menu;
use crate::{Link, now, terminal};

/// Sees every key before rustyline does. rustyline calls it through `&self`, hence the locks.
pub(super) struct KeyHandler {
    pub(super) link: Link,
    pub(super) shared: Arc<Mutex<SharedState>>,
    pub(super) requests: Sender<PaintRequest>,
    pub(super) history: InputHistory,
    pub(super) rewriter: DraftRewriter,
    pub(super) prompt: Arc<Prompt>,
    /// The shell command that edits a file.
    pub(super) external_editor: String,
    pub(super) paste_detector: PasteDetector,
    pub(super) history_cursor: Mutex<HistoryCursor>,
    pub(super) previous_key: Mutex<Option<Key>>,
}

impl ConditionalEventHandler for KeyHandler {
    /// Returns what rustyline is to do for the key, or `None` for its own default.
    fn handle(
        &self,
        event: &Event,
        _: RepeatCount,
        _: bool,
        context: &EventContext<'_>,
    ) -> Option<Cmd> {
        let key = translate(*event.get(0)?);
        let previous_key = self.previous_key.lock().replace(key);
        // A CRLF arrives as Enter and Ctrl-J, but is one line break.
        if key == Key::Ctrl('j') && previous_key == Some(Key::Enter) {
            return Some(Cmd::Noop);
        }

        let (before, after) = context.line().split_at(context.pos());
        let draft = Draft { before, after };
        let intent = self.interpret(key, previous_key, editing_mode(context), draft);
        if !matches!(intent, Intent::Search(_)) {
            // Any other key ends a search, and leaves its match as the draft.
            self.shared.lock().search = None;
            if let Some(command) = self.take_as_paste(key) {
                return Some(command);
            }
            if self.needs_new_prompt(key, draft) {
                return Some(Cmd::Interrupt);
            }
        }
        self.carry_out(intent, draft)
    }
}

fn translate(KeyEvent(code, modifiers): KeyEvent) -> Key {
    match (code, modifiers) {
        (KeyCode::Char(letter), Modifiers::NONE) => Key::Char(letter),
        (KeyCode::Char(letter), Modifiers::CTRL) => Key::Ctrl(letter.to_ascii_lowercase()),
        (KeyCode::Enter, Modifiers::NONE) => Key::Enter,
        (KeyCode::Enter, _) => Key::AltEnter,
        (KeyCode::Tab, _) => Key::Tab,
        (KeyCode::BackTab, _) => Key::BackTab,
        (KeyCode::Esc, _) => Key::Esc,
        (KeyCode::Backspace, _) => Key::Backspace,
        (KeyCode::Delete, _) => Key::Delete,
        (KeyCode::Up, _) => Key::Up,
        (KeyCode::Down, _) => Key::Down,
        (KeyCode::Left, Modifiers::CTRL) => Key::CtrlLeft,
        (KeyCode::Left, _) => Key::Left,
        (KeyCode::Right, _) => Key::Right,
        (KeyCode::Home, _) => Key::Home,
        (KeyCode::End, _) => Key::End,
        (KeyCode::PageUp, _) => Key::PageUp,
        (KeyCode::PageDown, _) => Key::PageDown,
        (KeyCode::F(number), _) => Key::F(number),
        (KeyCode::BracketedPasteStart, _) => Key::Paste,
        _ => Key::Other,
    }
}

fn editing_mode(context: &EventContext<'_>) -> EditingMode {
    if context.mode() != EditMode::Vi {
        return EditingMode::Emacs;
    }
    match context.input_mode() {
        InputMode::Insert => EditingMode::ViInsert,
        InputMode::Replace => EditingMode::ViReplace,
        InputMode::Command => EditingMode::ViCommand,
    }
}

impl KeyHandler {
    /// Asks the keymap what the key means, and tells the approval guard.
    fn interpret(
        &self,
        key: Key,
        previous_key: Option<Key>,
        mode: EditingMode,
        draft: Draft<'_>,
    ) -> Intent {
        let mut shared = self.shared.lock();
        let repl = ReplContext { mode, search: shared.search.as_ref(), previous_key };
        let context = KeyContext::new(Frontend::Repl(repl), draft, &shared.menu, &shared.ui);
        let intent = keymap::interpret(key, &context);
        shared.approval_guard.note_key(key, &intent, draft, now());
        intent
    }

    /// If the key is part of an unmarked paste, returns the command that inserts it as plain text.
    fn take_as_paste(&self, key: Key) -> Option<Cmd> {
        let character = key.as_pasted_char();
        let source = self.paste_detector.note_key(character.is_some());
        let character = character?;
        match source {
            KeySource::Keyboard => None,
            KeySource::PasteAfter { held_line } => {
                Some(self.rewriter.replace(&format!("{held_line}\n{character}")))
            }
            KeySource::Paste => Some(Cmd::Insert(1, character.to_string())),
        }
    }

    /// Whether this key starts a line for which the prompt has changed.
    fn needs_new_prompt(&self, key: Key, draft: Draft<'_>) -> bool {
        let Key::Char(letter) = key else { return false };
        draft.is_empty() && self.prompt.refresh(letter)
    }

    /// Returns what rustyline is to do, or `None` for its own default.
    fn carry_out(&self, intent: Intent, draft: Draft<'_>) -> Option<Cmd> {
        let command = match intent {
            Intent::Edit(_) => {
                self.shared.lock().is_recalled = false;
                return None;
            }
            Intent::Send(command) => {
                self.link.send(command);
                Cmd::Noop
            }
            Intent::Submit(text) => self.submit(text),
            Intent::NewLine => Cmd::Newline,
            Intent::ReplaceDraft(text) => self.rewriter.replace(&text),
            Intent::ClearDraft => self.clear_draft(),
            Intent::Recall(direction) => self.recall(direction, &draft.text()),
            Intent::TakeBack { run_id, text } => {
                self.link.send(Command::Unqueue { run_id });
                self.show_recalled(&text)
            }
            Intent::MenuPrevious => self.change_menu(Menu::select_previous),
            Intent::MenuNext => self.change_menu(Menu::select_next),
            Intent::CloseMenu => self.change_menu(Menu::close),
            Intent::Complete(before) => self.rewriter.replace_around_cursor(&before, draft.after),
            Intent::ClearScreen => {
                self.request(PaintRequest::ClearScreen);
                Cmd::Noop
            }
            Intent::Suspend => self.suspend(),
            Intent::OpenEditor => self.open_editor(draft.text()),
            Intent::StartSearch => {
                self.shared.lock().search = Some(HistorySearch::new(&draft.text()));
                Cmd::Repaint
            }
            Intent::Search(action) => self.continue_search(action),
            Intent::Ignore | Intent::Scroll(_) | Intent::List(_) => Cmd::Noop,
        };
        Some(command)
    }

    /// Clears the draft at once, and sends `text` as soon as it is clear that it was not pasted.
    fn submit(&self, text: String) -> Cmd {
        let answer = self.shared.lock().approval_guard.take_answer(&text, now());
        let link = self.link.clone();
        let history = self.history.clone();
        self.paste_detector.hold(text.clone(), move || {
            if let Some(answer) = answer {
                link.send(answer);
            } else if !text.trim().is_empty() {
                history.remember(&text);
                link.send(Command::Input { text });
            }
        });
        self.clear_draft()
    }

    fn clear_draft(&self) -> Cmd {
        *self.history_cursor.lock() = HistoryCursor::default();
        Cmd::Replace(Movement::WholeBuffer, Some(String::new()))
    }

    fn recall(&self, direction: Direction, draft: &str) -> Cmd {
        let recalled = self.history_cursor.lock().step(direction, &self.history, draft);
        match recalled {
            Some(text) => self.show_recalled(&text),
            None => Cmd::Noop,
        }
    }

    fn show_recalled(&self, text: &str) -> Cmd {
        self.shared.lock().is_recalled = true;
        self.rewriter.replace(text)
    }

    fn change_menu(&self, change: fn(&mut Menu)) -> Cmd {
        change(&mut self.shared.lock().menu);
        self.request(PaintRequest::Repaint);
        Cmd::Noop
    }

    /// rustyline has a search of its own, but in vi's command mode that takes no letters.
    fn continue_search(&self, action: SearchAction) -> Cmd {
        let Some(mut search) = self.shared.lock().search.take() else { return Cmd::Noop };
        match action {
            SearchAction::Type(letter) => search.push(letter, &self.history),
            SearchAction::Erase => search.pop(&self.history),
            SearchAction::FindOlder => search.find_older(&self.history),
            SearchAction::Abandon => return self.rewriter.replace(search.saved_draft()),
        }
        let command = self.show_recalled(search.shown_text());
        self.shared.lock().search = Some(search);
        command
    }

    fn suspend(&self) -> Cmd {
        if let Err(error) = terminal::suspend() {
            tracing::debug!(%error, "cannot suspend");
        }
        self.reclaim_screen();
        Cmd::Repaint
    }

    fn open_editor(&self, draft: String) -> Cmd {
        let text = match terminal::run_editor(&self.external_editor, &draft) {
            Ok(edited) => edited,
            Err(error) => {
                self.request(PaintRequest::Warn(format!("The draft is as it was: {error}")));
                draft
            }
        };
        self.reclaim_screen();
        self.rewriter.replace(&text)
    }

    /// Starts to draw afresh below whatever another program has written to the terminal.
    fn reclaim_screen(&self) {
        // rustyline erases as many rows as the draft had, so it is given blank ones to erase.
        let draft_rows = self.shared.lock().draft_rows;
        terminal::write_best_effort(&"\n".repeat(draft_rows.saturating_sub(1)));
        self.request(PaintRequest::ForgetRegion);
    }

    fn request(&self, request: PaintRequest) {
        // The painter is gone only when the program is exiting.
        self.requests.send(request).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_of_a_terminal_become_neutral_keys() {
        let cases = [
            ('A', Modifiers::NONE, Key::Char('A')),
            ('\x03', Modifiers::NONE, Key::Ctrl('c')),
            ('\x1c', Modifiers::NONE, Key::Ctrl('\\')),
            ('\n', Modifiers::NONE, Key::Ctrl('j')),
            ('\r', Modifiers::NONE, Key::Enter),
            ('\r', Modifiers::ALT, Key::AltEnter),
            ('\t', Modifiers::SHIFT, Key::BackTab),
            ('b', Modifiers::ALT, Key::Other),
        ];
        for (byte, modifiers, expected) in cases {
            assert_eq!(translate(KeyEvent::new(byte, modifiers)), expected, "{byte:?}");
        }
    }
}
