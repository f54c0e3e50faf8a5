//! Hands the full screen's keys to the controls, and carries their actions out.

use std::mem;

use praisonai_state::ui::Screen;
use praisonai_state::{Command, Timestamp};

use super::App;
use super::browse::Find;
use crate::controls::Action;
use crate::keymap::{Frontend, FullscreenContext, Key, Scroll};
use crate::terminal::input::Input;

impl App {
    /// Takes a key that was pressed at `now`, and returns the commands to send to the engine.
    pub fn press(&mut self, key: Key, now: Timestamp) -> Vec<Command> {
        self.handle(Input::Key(key, Vec::new()), now);
        let commands = mem::take(&mut self.outbox).into_iter().filter_map(|action| match action {
            Action::Send(command) => Some(command),
            _ => None,
        });
        let commands = commands.collect();
        self.refresh(now);
        commands
    }

    /// Takes input. What it cannot do without a terminal or an engine, it leaves in its outbox.
    pub(super) fn handle(&mut self, input: Input, now: Timestamp) {
        self.chat.set_columns(self.chat_columns());
        let actions = match input {
            Input::Key(key, _) => self.interpret(key, now),
            Input::Paste(text) if self.find.is_some() => text
                .trim()
                .chars()
                .take(200)
                .flat_map(|letter| self.interpret(Key::Char(letter), now))
                .collect(),
            Input::Paste(text) => self.controls.paste(&text, now),
            Input::Mouse(mouse) => self.use_mouse(mouse, now),
            Input::Focus(has_focus) => return self.attention.has_focus = Some(has_focus),
            Input::Background(shade) => return self.look.background = Some(shade),
            Input::Resize => return,
        };
        self.carry_out(actions);
    }

    pub(super) fn interpret(&mut self, key: Key, now: Timestamp) -> Vec<Action> {
        self.flash = None;
        if self.press_in_find(key) {
            return Vec::new();
        }
        let frontend = Frontend::Fullscreen(FullscreenContext {
            screen: self.screen(),
            focus: self.focus(),
            // Only the very next key can confirm.
            is_confirming_delete: mem::take(&mut self.is_confirming_delete),
        });
        self.controls.press(key, frontend, self.composer.draft(), now)
    }

    pub(super) fn carry_out(&mut self, actions: Vec<Action>) {
        for action in actions {
            match action {
                Action::Edit(key) => self.composer.edit(key),
                Action::Insert(text) => self.composer.insert(&text),
                Action::Replace(before, after) => self.composer.replace(before, after),
                Action::Send(Command::Input { text }) => {
                    self.scroll(Scroll::Bottom);
                    self.outbox.push(Action::Send(
                        colon_command(text.trim()).unwrap_or(Command::Input { text }),
                    ));
                }
                Action::List(action) => {
                    let commands = self.act_on_list(action);
                    self.outbox.extend(commands.into_iter().map(Action::Send));
                }
                Action::Print(lines) => {
                    self.printer.print_gap();
                    self.printer.print(lines);
                    self.scroll(Scroll::Bottom);
                }
                Action::Unfold => {
                    self.printer.end_exploring();
                    self.chat.toggle_all();
                }
                Action::ClearScreen => self.chat.clear(),
                Action::Find => self.find = Some(Find::default()),
                Action::Scroll(scroll) => self.scroll(scroll),
                Action::Send(_) | Action::Copy(_) | Action::Suspend | Action::OpenEditor(_) => {
                    self.outbox.push(action);
                }
            }
        }
        self.chat.append(self.printer.take_finished());
        self.controls.note_draft(self.composer.draft());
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
    use crate::controls::menu::tests::FixedCatalog;
    use crate::fullscreen::keys;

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
        let cases: [(&str, &[&str]); 9] = [
            ("a\\\nb<C-j>c\n", &["a\nb\nc"]),
            (" \n:cl\n:other\n", &["/clear", ":other"]),
            ("\\re<Down><Tab>2\n", &["/redo 2"]),
            ("/re<Esc>\n", &["/re"]),
            ("a\nb\n<C-p><C-p><C-n>\n", &["a", "b", "b"]),
            ("a\nb\n<Up><C-c><Up>\n", &["a", "b", "b"]),
            ("unsent<C-c><Up>\n", &["unsent"]),
            ("one\ntwo\n<C-r>on\n", &["one", "two", "one"]),
            ("a\n/ret\n/<C-p><Up>\n", &["a", "/retry", "a"]),
        ];
        for (names, expected) in cases {
            assert_eq!(sent_by(names), expected, "{names}");
        }
    }
}
