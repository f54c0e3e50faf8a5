//! The keys that mean more than editing the draft.

use std::sync::{Mutex, PoisonError};

use crossbeam_channel::Sender;
use praisonai_state::Command;
use rustyline::{
    Cmd, ConditionalEventHandler, Event, EventContext, KeyCode, KeyEvent, Modifiers, Movement,
    RepeatCount,
};

use super::editor::Rewrite;
use super::history::Typed;
use super::{Common, Request};
use crate::view::approval;
use crate::{Link, terminal};

pub(super) struct Keys {
    link: Link,
    common: Common,
    requests: Sender<Request>,
    history: Typed,
    rewrite: Rewrite,
    browsing: Mutex<Browsing>,
}

/// Where the user is in the history.
#[derive(Default)]
struct Browsing {
    /// Zero is the draft.
    back: usize,
    draft: String,
}

impl ConditionalEventHandler for Keys {
    fn handle(
        &self,
        event: &Event,
        _: RepeatCount,
        _: bool,
        context: &EventContext<'_>,
    ) -> Option<Cmd> {
        const CTRL: Modifiers = Modifiers::CTRL;
        let KeyEvent(code, modifiers) = *event.get(0)?;
        let line = context.line();
        let (before, after) = line.split_at(context.pos());
        if line.is_empty() {
            self.common
                .lock()
                .gate
                .begin_draft(matches!(code, KeyCode::Char(_)) && modifiers.is_empty());
        }
        Some(match (code, modifiers) {
            (KeyCode::Enter, Modifiers::ALT) | (KeyCode::Char('J'), CTRL) => Cmd::Newline,
            (KeyCode::Enter, _) => match before.strip_suffix('\\').filter(|_| after.is_empty()) {
                Some(before) => self.rewrite.to(&format!("{before}\n"), ""),
                None => self.send(line),
            },
            (KeyCode::Char('C'), CTRL) if self.common.lock().ui.is_processing() => {
                self.link.send(Command::Cancel { run_id: None });
                Cmd::Noop
            }
            (KeyCode::Char('C'), CTRL) => self.clear(),
            (KeyCode::Char('D'), CTRL) if line.is_empty() => {
                self.link.send(Command::Shutdown);
                Cmd::Noop
            }
            (KeyCode::Char('L'), CTRL) => self.request(Request::ClearScreen, Cmd::Noop),
            (KeyCode::Char('Z'), CTRL) => {
                // If that fails, the program simply goes on.
                terminal::suspend().ok();
                let rows = self.common.lock().draft_rows;
                terminal::write(&"\n".repeat(rows.saturating_sub(1))).ok();
                self.request(Request::Suspended, Cmd::Repaint)
            }
            (KeyCode::Up, _) | (KeyCode::Char('P'), CTRL) if !before.contains('\n') => {
                self.browse(line, 1)
            }
            (KeyCode::Down, _) | (KeyCode::Char('N'), CTRL) if !after.contains('\n') => {
                self.browse(line, -1)
            }
            (KeyCode::Tab | KeyCode::BackTab, _) | (KeyCode::Char('\\'), CTRL) => Cmd::Noop,
            _ => return None,
        })
    }
}

impl Keys {
    pub(super) fn new(
        link: Link,
        common: Common,
        requests: Sender<Request>,
        history: Typed,
        rewrite: Rewrite,
    ) -> Self {
        Self { link, common, requests, history, rewrite, browsing: Mutex::default() }
    }

    fn send(&self, line: &str) -> Cmd {
        let asked = self.common.lock().gate.end_draft();
        match asked.zip(approval::read_answer(line)) {
            Some((call_id, answer)) => self.link.send(Command::Answer { call_id, answer }),
            None if line.trim().is_empty() => {}
            None => {
                self.link.send(Command::Input { text: line.to_owned() });
                self.history.remember(line);
            }
        }
        self.clear()
    }

    fn clear(&self) -> Cmd {
        *self.browsing.lock().unwrap_or_else(PoisonError::into_inner) = Browsing::default();
        Cmd::Replace(Movement::WholeBuffer, Some(String::new()))
    }

    fn browse(&self, line: &str, step: isize) -> Cmd {
        let mut browsing = self.browsing.lock().unwrap_or_else(PoisonError::into_inner);
        if browsing.back == 0 {
            browsing.draft = line.to_owned();
        }
        let back = browsing.back.saturating_add_signed(step);
        let entry =
            if back == 0 { Some(browsing.draft.clone()) } else { self.history.recall(back) };
        let Some(entry) = entry else { return Cmd::Noop };
        browsing.back = back;
        self.rewrite.to(&entry, "")
    }

    fn request(&self, request: Request, then: Cmd) -> Cmd {
        // The painter is gone only when the program is leaving.
        self.requests.send(request).ok();
        then
    }
}
