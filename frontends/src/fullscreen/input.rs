//! What each key of the full screen does.

use praisonai_state::event::Switch;
use praisonai_state::ui::{Screen, Widget};
use praisonai_state::{Command, Timestamp};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::App;
use crate::draft::Enter;
use crate::history::Browsing;

/// The rows of the settings after the model and plan mode.
pub(super) const SWITCHES: [(Switch, &str); 4] = [
    (Switch::Dense, "Dense display"),
    (Switch::Verbose, "Verbose"),
    (Switch::Profile, "Timings"),
    (Switch::Debug, "Debug log"),
];

fn input(text: &str) -> Command {
    Command::Input { text: text.to_owned() }
}

fn go(screen: Screen) -> Command {
    Command::Navigate { screen }
}

impl App {
    pub fn press(&mut self, key: KeyEvent, now: Timestamp) -> Vec<Command> {
        let (screen, control) = (self.screen(), key.modifiers.contains(KeyModifiers::CONTROL));
        let focus =
            if self.printer.question().is_some() { Widget::Composer } else { self.ui().focus };
        let typing = screen == Screen::Main && focus == Widget::Composer;
        let page = usize::from(self.size.1 / 2).max(1);
        let to = |wanted| go(if screen == wanted { Screen::Main } else { wanted });
        vec![match (key.code, control) {
            (KeyCode::Char('q'), true) => Command::Shutdown,
            (KeyCode::Char('d'), true) if self.composer.is_empty() => Command::Shutdown,
            (KeyCode::Char('c'), true) if self.ui().is_processing() => {
                Command::Cancel { run_id: None }
            }
            (KeyCode::Char('c'), true) => return self.set_draft(String::new()),
            (KeyCode::Char('o'), true) => input("/expand"),
            (KeyCode::Char('l'), true) => {
                (self.lines, self.scroll) = Default::default();
                return Vec::new();
            }
            (KeyCode::F(number @ 1..=4), _) => {
                to([Screen::Help, Screen::Queue, Screen::Settings, Screen::Session]
                    [usize::from(number) - 1])
            }
            (KeyCode::Esc, _) if screen != Screen::Main => go(Screen::Main),
            (KeyCode::PageUp, _) if screen == Screen::Main => {
                return self.scroll_by(page.cast_signed());
            }
            (KeyCode::PageDown, _) if screen == Screen::Main => {
                return self.scroll_by(-page.cast_signed());
            }
            (KeyCode::Enter, _)
                if typing
                    && key.modifiers.is_empty()
                    && let Some(command) = self.menu.command(&self.composer.text()) =>
            {
                return self.submit(&command, now);
            }
            _ if typing && self.menu.is_open() && self.in_menu(key.code) => return Vec::new(),
            (KeyCode::Esc, _) if typing => Command::Cancel { run_id: None },
            (KeyCode::Esc, _) => Command::Focus { widget: Widget::Composer },
            (KeyCode::Tab, _) if screen == Screen::Main => Command::Focus {
                widget: match focus {
                    Widget::Composer => Widget::Chat,
                    Widget::Chat => Widget::QueuePanel,
                    Widget::QueuePanel => Widget::Composer,
                },
            },
            (KeyCode::Char('?'), false) if !typing || self.composer.is_empty() => to(Screen::Help),
            _ if typing => return self.compose(key, now),
            (KeyCode::Char('q'), false) => Command::Shutdown,
            (code, _) if screen == Screen::Main && focus == Widget::Chat => {
                return self.scroll_by(match code {
                    KeyCode::Up => 1,
                    KeyCode::Down => -1,
                    KeyCode::Home => isize::MAX,
                    KeyCode::End => isize::MIN,
                    _ => 0,
                });
            }
            (code, _) => return self.in_list(screen, code),
        }]
    }

    pub(super) fn paste(&mut self, text: &str, now: Timestamp) {
        self.gate.begin_draft(false, now);
        self.composer.before += &text.replace("\r\n", "\n").replace('\r', "\n");
        self.menu.close();
    }

    fn scroll_by(&mut self, rows: isize) -> Vec<Command> {
        let all: usize = self.lines.iter().map(|line| line.rows(self.chat_columns()).len()).sum();
        self.scroll = self
            .scroll
            .saturating_add_signed(rows)
            .min(all.saturating_sub(usize::from(self.size.1).saturating_sub(5)));
        Vec::new()
    }

    fn set_draft(&mut self, text: String) -> Vec<Command> {
        self.composer.set(text);
        self.suggest();
        Vec::new()
    }

    fn suggest(&mut self) {
        if self.preferences.enable_completions {
            self.menu.follow(&self.composer.before, self.catalog.as_ref());
        }
    }

    fn in_menu(&mut self, code: KeyCode) -> bool {
        match code {
            KeyCode::Up => self.menu.step(-1),
            KeyCode::Down => self.menu.step(1),
            KeyCode::Esc => self.menu.close(),
            KeyCode::Tab | KeyCode::Enter if code == KeyCode::Tab || self.menu.picked => {
                self.composer.before = self.menu.accepted().unwrap_or_default();
                self.suggest();
            }
            _ => return false,
        }
        true
    }

    fn compose(&mut self, key: KeyEvent, now: Timestamp) -> Vec<Command> {
        if self.composer.is_empty() {
            self.gate.begin_draft(
                key.code.as_char().is_some() && !key.modifiers.contains(KeyModifiers::CONTROL),
                now,
            );
        }
        match (key.code, key.modifiers) {
            (KeyCode::Enter, KeyModifiers::ALT | KeyModifiers::SHIFT)
            | (KeyCode::Char('j'), KeyModifiers::CONTROL) => return self.enter(true, now),
            (KeyCode::Enter, _) => return self.enter(false, now),
            (KeyCode::Char('\\'), _) if self.composer.is_empty() => self.composer.before.push('/'),
            (KeyCode::Up, _)
                if let Some((text, unqueue)) = self.composer.draft().take_back(self.ui()) =>
            {
                self.composer.set(text);
                return vec![unqueue];
            }
            (KeyCode::Up, _) if !self.composer.before.contains('\n') => return self.browse(1),
            (KeyCode::Down, _) if !self.composer.after.contains('\n') => return self.browse(-1),
            _ => self.composer.edit(key),
        }
        self.suggest();
        Vec::new()
    }

    fn browse(&mut self, step: isize) -> Vec<Command> {
        if let Some(entry) = self.browsing.step(&self.history, &self.composer.text(), step) {
            self.composer.set(entry);
        }
        Vec::new()
    }

    fn enter(&mut self, modified: bool, now: Timestamp) -> Vec<Command> {
        match self.composer.draft().enter(modified, self.ui()) {
            Enter::NewLine => self.composer.before.push('\n'),
            Enter::Continue(text) => self.composer.set(text),
            Enter::Send(text) => return self.submit(&text, now),
        }
        self.suggest();
        Vec::new()
    }

    fn submit(&mut self, text: &str, now: Timestamp) -> Vec<Command> {
        (self.browsing, self.scroll) = (Browsing::default(), 0);
        self.set_draft(String::new());
        if let Some(answer) = self.gate.end_draft(text, now) {
            return vec![answer];
        }
        vec![match text.trim() {
            "" => return Vec::new(),
            ":q" | ":quit" => Command::Shutdown,
            ":cl" | ":clear" => input("/clear"),
            ":t" | ":tools" => input("/tools"),
            ":h" | ":help" => go(Screen::Help),
            ":qu" | ":queue" => go(Screen::Queue),
            ":settings" => go(Screen::Settings),
            ":sessions" => go(Screen::Session),
            ":cancel" => Command::Cancel { run_id: None },
            _ => {
                self.history.remember(text);
                input(text)
            }
        }]
    }

    /// The queue panel, and the screens that are lists.
    fn in_list(&mut self, screen: Screen, code: KeyCode) -> Vec<Command> {
        let count = match screen {
            Screen::Session => self.sessions.len(),
            Screen::Settings => SWITCHES.len() + 2,
            Screen::Help => super::draw::HELP.lines().count(),
            Screen::Main | Screen::Queue => self.runs().len(),
        };
        let row = self.selected.min(count.saturating_sub(1));
        let deleting = std::mem::take(&mut self.deleting);
        let run_id = self.runs().get(row).map(|run| run.id.clone());
        let session = self.sessions.get(row).map(|session| session.session_id.clone());
        match (screen, code, session) {
            (_, KeyCode::Up, _) => self.selected = row.saturating_sub(1),
            (_, KeyCode::Down, _) => self.selected = (row + 1).min(count.saturating_sub(1)),
            (Screen::Main | Screen::Queue, KeyCode::Char('c'), _) if run_id.is_some() => {
                return vec![Command::Cancel { run_id }];
            }
            (Screen::Main | Screen::Queue, KeyCode::Char('r'), _) if run_id.is_some() => {
                return vec![Command::Retry { run_id }];
            }
            (Screen::Main | Screen::Queue, KeyCode::Char('x'), _) => {
                return vec![input("/queue clear")];
            }
            (Screen::Session, KeyCode::Enter, Some(id)) => {
                return vec![go(Screen::Main), input(&format!("/continue {id}")), go(Screen::Main)];
            }
            (Screen::Session, KeyCode::Char('d'), Some(_)) => self.deleting = true,
            (Screen::Session, KeyCode::Char('y'), Some(session_id)) if deleting => {
                return vec![Command::DeleteSession { session_id }];
            }
            (Screen::Settings, KeyCode::Char('s'), _) => return vec![go(Screen::Main)],
            (Screen::Settings, KeyCode::Enter | KeyCode::Char(' '), _) => {
                return self.change_setting(row);
            }
            _ => {}
        }
        Vec::new()
    }

    fn change_setting(&mut self, row: usize) -> Vec<Command> {
        match row {
            0 => {
                // The draft that it replaces can be had back with ↑.
                if !self.composer.is_empty() {
                    self.history.remember(&self.composer.text());
                }
                self.set_draft("/model ".to_owned());
                vec![go(Screen::Main), Command::Focus { widget: Widget::Composer }]
            }
            1 => vec![Command::SetPlan { on: !self.ui().plan }],
            _ => {
                let (switch, _) = SWITCHES[row - 2];
                vec![Command::Switch { switch, on: !self.ui().switches.contains(&switch) }]
            }
        }
    }
}
