//! The keys that mean more than editing the draft.

use std::sync::Arc;

use crossbeam_channel::Sender;
use parking_lot::{Mutex, MutexGuard};
use praisonai_state::Command;
use rustyline::{
    Cmd, ConditionalEventHandler, EditMode, Event, EventContext, InputMode, KeyCode, KeyEvent,
    Modifiers, Movement, RepeatCount,
};

use super::burst::Burst;
use super::editor::{Prompt, Rewrite};
use super::{Common, Request};
use crate::draft::{Draft, Enter};
use crate::history::{Browsing, Search, Typed};
use crate::{Link, now, terminal};

const CTRL: Modifiers = Modifiers::CTRL;
const ENTER: KeyEvent = KeyEvent(KeyCode::Enter, Modifiers::NONE);

pub(super) struct Keys {
    pub(super) link: Link,
    pub(super) common: Common,
    pub(super) requests: Sender<Request>,
    pub(super) history: Typed,
    pub(super) rewrite: Rewrite,
    pub(super) prompt: Arc<Prompt>,
    pub(super) editor: String,
    pub(super) burst: Burst,
    pub(super) browsing: Mutex<Browsing>,
    pub(super) last_key: Mutex<Option<KeyEvent>>,
}

impl ConditionalEventHandler for Keys {
    fn handle(
        &self,
        event: &Event,
        _: RepeatCount,
        _: bool,
        context: &EventContext<'_>,
    ) -> Option<Cmd> {
        let key @ KeyEvent(code, modifiers) = *event.get(0)?;
        let last = self.last_key.lock().replace(key);

        let text = match (code, modifiers) {
            (KeyCode::Char(letter), Modifiers::NONE) => Some(letter),
            (KeyCode::Enter, Modifiers::NONE) | (KeyCode::Char('J'), CTRL) => Some('\n'),
            (KeyCode::Tab, _) => Some('\t'),
            _ => None,
        };
        // The second half of a CRLF.
        if key == KeyEvent::ctrl('J') && last == Some(ENTER) {
            return Some(Cmd::Noop);
        }
        if let Some(command) = self.in_search(key) {
            return Some(command);
        }
        match (self.burst.key(text.is_some()), text) {
            ((Some(held), _), Some(text)) => {
                return Some(self.rewrite.to(&format!("{held}\n{text}"), ""));
            }
            ((None, true), Some(text)) => return Some(Cmd::Insert(1, text.to_string())),
            _ => {}
        }
        if context.line().is_empty() {
            let typed = matches!(code, KeyCode::Char(_)) && modifiers.is_empty();
            self.common.lock().gate.begin_draft(typed, now());
            if text.is_some_and(|letter| !letter.is_control() && self.prompt.renew(letter)) {
                return Some(Cmd::Interrupt);
            }
        }
        self.in_menu(key, context.line(), &context.line()[context.pos()..])
            .or_else(|| self.in_draft(key, last, context))
    }
}

impl Keys {
    /// `None` leaves the key to rustyline.
    fn in_draft(
        &self,
        key: KeyEvent,
        last: Option<KeyEvent>,
        context: &EventContext<'_>,
    ) -> Option<Cmd> {
        let line = context.line();
        let (before, after) = line.split_at(context.pos());
        let draft = Draft { before, after, command_marks: &['/', '!'] };
        let in_vi = |mode| context.mode() == EditMode::Vi && context.input_mode() == mode;
        let ui = self.common.lock().ui.clone();
        let is_busy = ui.is_processing();
        Some(match (key.0, key.1) {
            (KeyCode::Enter, _) | (KeyCode::Char('J'), CTRL) => {
                match draft.enter(key != ENTER, &ui) {
                    Enter::NewLine => Cmd::Newline,
                    Enter::Continue(text) => self.rewrite.to(&text, ""),
                    Enter::Send(text) => self.submit(text),
                }
            }
            (KeyCode::Char('C'), CTRL) if is_busy => self.send(Command::Cancel { run_id: None }),
            (KeyCode::Esc, _) if is_busy && (!in_vi(InputMode::Insert) || line.is_empty()) => {
                self.send(Command::Cancel { run_id: None })
            }
            (KeyCode::Char('C'), CTRL) => self.clear(),
            (KeyCode::Char('D'), CTRL) if line.is_empty() => self.send(Command::Shutdown),
            (KeyCode::Char('O'), CTRL) => self.send(Command::Input { text: "/expand".to_owned() }),
            (KeyCode::Char('L'), CTRL) => self.request(Request::ClearScreen, Cmd::Noop),
            (KeyCode::Char('X'), CTRL) => Cmd::Noop,
            (KeyCode::Char('G'), CTRL) => self.edit(line),
            (KeyCode::Char('E'), CTRL) if last == Some(KeyEvent::ctrl('X')) => self.edit(line),
            (KeyCode::Char('Z'), CTRL) => {
                // If that fails, the program simply goes on.
                terminal::suspend().ok();
                self.come_back(Cmd::Repaint)
            }
            (KeyCode::Char('/'), Modifiers::NONE) if in_vi(InputMode::Command) => {
                self.common.lock().search =
                    Some(Search { draft: line.to_owned(), ..Search::default() });
                Cmd::Repaint
            }
            (KeyCode::Up, _) if let Some((text, unqueue)) = draft.take_back(&ui) => {
                self.link.send(unqueue);
                self.rewrite.to(&text, "")
            }
            (KeyCode::Up, _) | (KeyCode::Char('P'), CTRL) if !before.contains('\n') => {
                self.browse(line, 1)
            }
            (KeyCode::Down, _) | (KeyCode::Char('N'), CTRL) if !after.contains('\n') => {
                self.browse(line, -1)
            }
            (KeyCode::Char(letter @ ('k' | 'j')), Modifiers::NONE)
                if in_vi(InputMode::Command) && !line.contains('\n') =>
            {
                self.browse(line, if letter == 'k' { 1 } else { -1 })
            }
            (KeyCode::Tab | KeyCode::BackTab, _) | (KeyCode::Char('\\'), CTRL) => Cmd::Noop,
            _ => {
                self.common.lock().recalled = false;
                return None;
            }
        })
    }

    /// The search that `/` begins in vi's command mode, where rustyline's own takes no letters. Any
    /// other key ends it, and acts on the entry found if there is one.
    fn in_search(&self, key: KeyEvent) -> Option<Cmd> {
        let mut shared = self.common.lock();
        let mut search = shared.search.take()?;
        match key {
            KeyEvent(KeyCode::Char(letter), Modifiers::NONE) => {
                search.query.push(letter);
                search.older = 0;
            }
            KeyEvent(KeyCode::Backspace, _) if search.query.pop().is_some() => search.older = 0,
            KeyEvent(KeyCode::Up, _) | KeyEvent(KeyCode::Char('R'), CTRL) => search.older += 1,
            KeyEvent(code, _) if code != KeyCode::Esc && search.found.is_some() => return None,
            _ => return Some(self.rewrite.to(&search.draft, "")),
        }
        search.found = self.history.containing(&search.query, search.older);
        let shown = self.rewrite.to(search.found.as_ref().unwrap_or(&search.draft), "");
        shared.search = Some(search);
        shared.recalled = true;
        Some(shown)
    }

    fn in_menu(&self, key: KeyEvent, line: &str, after: &str) -> Option<Cmd> {
        let mut shared = self.common.lock();
        let menu = Some(&mut shared.menu).filter(|menu| menu.is_open())?;
        match key.0 {
            KeyCode::Up | KeyCode::BackTab => menu.step(-1),
            KeyCode::Down => menu.step(1),
            KeyCode::Esc => menu.close(),
            KeyCode::Tab => return Some(self.rewrite.to(&menu.accepted()?, after)),
            KeyCode::Enter
                if key == ENTER
                    && let Some(command) = menu.command(line) =>
            {
                drop(shared);
                return Some(self.submit(command));
            }
            KeyCode::Enter if menu.picked => {
                return Some(self.rewrite.to(&menu.accepted()?, after));
            }
            _ => return None,
        }
        Some(self.request(Request::Repaint, Cmd::Noop))
    }

    fn submit(&self, text: String) -> Cmd {
        let answer = self.common.lock().gate.end_draft(&text, now());
        let (link, history) = (self.link.clone(), self.history.clone());
        self.burst.hold(text.clone(), move || match answer {
            Some(answer) => link.send(answer),
            None if text.trim().is_empty() => {}
            None => {
                history.remember(&text);
                link.send(Command::Input { text });
            }
        });
        self.clear()
    }

    fn send(&self, command: Command) -> Cmd {
        self.link.send(command);
        Cmd::Noop
    }

    fn browsing(&self) -> MutexGuard<'_, Browsing> {
        self.browsing.lock()
    }

    fn clear(&self) -> Cmd {
        *self.browsing() = Browsing::default();
        Cmd::Replace(Movement::WholeBuffer, Some(String::new()))
    }

    fn browse(&self, line: &str, step: isize) -> Cmd {
        self.common.lock().recalled = true;
        self.browsing()
            .step(&self.history, line, step)
            .map_or(Cmd::Noop, |entry| self.rewrite.to(&entry, ""))
    }

    fn edit(&self, line: &str) -> Cmd {
        let edited = terminal::edit(&self.editor, line).unwrap_or_else(|error| {
            self.request(Request::Alert(format!("The draft is as it was: {error}")), Cmd::Noop);
            line.to_owned()
        });
        self.come_back(self.rewrite.to(&edited, ""))
    }

    /// After another program has had the terminal.
    fn come_back(&self, then: Cmd) -> Cmd {
        let rows = self.common.lock().draft_rows;
        terminal::write(&"\n".repeat(rows.saturating_sub(1))).ok();
        self.request(Request::Suspended, then)
    }

    fn request(&self, request: Request, then: Cmd) -> Cmd {
        // The painter is gone only when the program is leaving.
        self.requests.send(request).ok();
        then
    }
}
