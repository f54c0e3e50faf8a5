//! Connects the full screen to the keymap, and carries its intents out.

use std::mem;

use praisonai_state::ui::Screen;
use praisonai_state::{Command, Timestamp};
use ratatui::crossterm::event::KeyEvent;

use super::App;
use super::chat::Chat;
use super::events::translate;
use crate::history::{Direction, HistoryCursor};
use crate::keymap::{self, Frontend, FullscreenContext, Intent, KeyContext};
use crate::menu::Menu;

impl App {
    /// Takes a key that was pressed at `now`, and returns the commands to send to the engine.
    pub fn press(&mut self, key: KeyEvent, now: Timestamp) -> Vec<Command> {
        let intent = self.interpret(key, now);
        self.carry_out(intent, now)
    }

    /// Asks the keymap what the key means, and tells the approval guard.
    pub(super) fn interpret(&mut self, event: KeyEvent, now: Timestamp) -> Intent {
        let key = translate(event);
        let frontend = Frontend::Fullscreen(FullscreenContext {
            screen: self.screen(),
            focus: self.focus(),
            // Only the very next key can confirm.
            is_confirming_delete: mem::take(&mut self.is_confirming_delete),
        });
        let draft = self.composer.draft();
        let intent =
            keymap::interpret(key, &KeyContext::new(frontend, draft, &self.menu, self.ui()));
        self.approval_guard.note_key(key, &intent, draft, now);
        intent
    }

    /// Returns the commands to send to the engine.
    pub(super) fn carry_out(&mut self, intent: Intent, now: Timestamp) -> Vec<Command> {
        match intent {
            Intent::Send(command) => return vec![command],
            Intent::Submit(text) => return Vec::from_iter(self.submit(text, now)),
            Intent::List(action) => return self.act_on_list(action),
            Intent::TakeBack { run_id, text } => {
                self.show_recalled(text);
                return vec![Command::Unqueue { run_id }];
            }
            Intent::Edit(key) => {
                self.composer.edit(key);
                self.update_menu();
            }
            Intent::NewLine => {
                self.composer.insert("\n");
                self.update_menu();
            }
            Intent::Complete(text) => {
                self.composer.replace_before_cursor(text);
                self.update_menu();
            }
            Intent::ReplaceDraft(text) => self.replace_draft(text),
            Intent::ClearDraft => self.clear_draft(),
            Intent::Recall(direction) => self.recall(direction),
            Intent::MenuPrevious => self.menu.select_previous(),
            Intent::MenuNext => self.menu.select_next(),
            Intent::CloseMenu => self.menu.close(),
            Intent::ClearScreen => self.chat = Chat::default(),
            Intent::Scroll(scroll) => {
                let (_, screen_rows) = self.size;
                self.chat.scroll(scroll, self.chat_columns(), screen_rows.into());
            }
            // Suspending needs the terminal, so the event loop does it.
            Intent::Suspend => {}
            Intent::Ignore | Intent::OpenEditor | Intent::StartSearch | Intent::Search(_) => {}
        }
        Vec::new()
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.approval_guard.note_untyped_text();
        self.composer.insert(&text.replace("\r\n", "\n").replace('\r', "\n"));
        self.menu.close();
    }

    pub(super) fn replace_draft(&mut self, text: String) {
        self.composer.replace(text);
        self.update_menu();
    }

    fn clear_draft(&mut self) {
        self.history_cursor = HistoryCursor::default();
        self.replace_draft(String::new());
    }

    fn update_menu(&mut self) {
        if self.preferences.enable_completions {
            self.menu.update(self.composer.draft().before, self.catalog.as_ref());
        }
    }

    fn recall(&mut self, direction: Direction) {
        let draft = self.composer.draft().text();
        if let Some(text) = self.history_cursor.step(direction, &self.history, &draft) {
            self.show_recalled(text);
        }
    }

    /// Recalled text has no menu until it is edited, because a menu would take over Up and Down.
    fn show_recalled(&mut self, text: String) {
        self.composer.replace(text);
        self.menu = Menu::default();
    }

    fn submit(&mut self, text: String, now: Timestamp) -> Option<Command> {
        self.clear_draft();
        self.chat.scroll_to_bottom();
        if let Some(answer) = self.approval_guard.take_answer(&text, now) {
            return Some(answer);
        }
        if text.trim().is_empty() {
            return None;
        }
        if let Some(command) = colon_command(text.trim()) {
            return Some(command);
        }
        self.history.remember(&text);
        Some(Command::Input { text })
    }
}

/// The full screen's vi-like shorthands. Any other text with a colon in front is a message.
fn colon_command(text: &str) -> Option<Command> {
    let command = match text {
        ":q" | ":quit" => Command::Shutdown,
        ":cl" | ":clear" => Command::Input { text: "/clear".to_owned() },
        ":t" | ":tools" => Command::Input { text: "/tools".to_owned() },
        ":h" | ":help" => Command::Navigate { screen: Screen::Help },
        ":qu" | ":queue" => Command::Navigate { screen: Screen::Queue },
        ":settings" => Command::Navigate { screen: Screen::Settings },
        ":sessions" => Command::Navigate { screen: Screen::Session },
        ":cancel" => Command::Cancel { run_id: None },
        _ => return None,
    };
    Some(command)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use praisonai_state::TraceId;

    use super::*;
    use crate::fullscreen::keys;
    use crate::menu::tests::FixedCatalog;

    /// The text of each message that these keys send.
    fn sent_by(names: &str) -> Vec<String> {
        let mut app = App::detached(TraceId::default(), Arc::new(FixedCatalog));
        let mut sent = Vec::new();
        for key in keys(names).unwrap() {
            for command in app.press(key, Timestamp(0)) {
                if let Command::Input { text } = command {
                    sent.push(text);
                }
            }
        }
        sent
    }

    #[test]
    fn keys_compose_complete_and_recall_messages() {
        let cases: [(&str, &[&str]); 7] = [
            ("a\\\nb<C-j>c\n", &["a\nb\nc"]),
            (" \n:cl\n:other\n", &["/clear", ":other"]),
            ("\\re<Down><Tab>2\n", &["/redo 2"]),
            ("/re<Esc>\n", &["/re"]),
            ("a\nb\n<C-p><C-p><C-n>\n", &["a", "b", "b"]),
            ("a\nb\n<Up><C-c><Up>\n", &["a", "b", "b"]),
            ("a\n/ret\n/<C-p><Up>\n", &["a", "/retry", "a"]),
        ];
        for (names, expected) in cases {
            assert_eq!(sent_by(names), expected, "{names}");
        }
    }
}
