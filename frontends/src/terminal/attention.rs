//! Tells a user who is looking elsewhere what the agent is doing: by the window's title, the bell and a
//! desktop notification.

use std::env;
use std::mem;

use praisonai_state::ui::{RunState, TurnEnd};
use praisonai_state::words::excerpt;
use praisonai_state::{CallId, UIStateModel};

use super::BELL;
use crate::Preferences;
use crate::view::printable;

/// The user may have looked away from a turn that takes this many milliseconds.
const LONG_TURN: u64 = 10_000;
const TITLE_CHARS: usize = 40;

#[derive(Default)]
pub(crate) struct Attention {
    calls_user: bool,
    sets_title: bool,
    /// Whether the window has the focus, once the terminal has said.
    pub(crate) has_focus: Option<bool>,
    title: String,
    asked: Option<CallId>,
    /// What the user is to be told next.
    news: Option<&'static str>,
}

impl Attention {
    pub(crate) fn new(preferences: &Preferences) -> Self {
        Self {
            calls_user: preferences.bell,
            sets_title: preferences.window_title,
            ..Self::default()
        }
    }

    pub(crate) fn note_turn_end(&mut self, end: &TurnEnd) {
        let may_be_missed = end.duration >= LONG_TURN || self.has_focus == Some(false);
        match end.state {
            RunState::Succeeded if may_be_missed => self.news = Some("is done"),
            RunState::Failed if may_be_missed => self.news = Some("has failed"),
            // A user who has just cancelled is already looking.
            _ => {}
        }
    }

    /// Has the title written again, after another program has had the terminal.
    pub(crate) fn forget_title(&mut self) {
        self.title.clear();
    }

    /// The codes to write now. `asked` is the call that waits for this user's answer.
    pub(crate) fn codes(&mut self, ui: &UIStateModel, asked: Option<&CallId>) -> String {
        if mem::replace(&mut self.asked, asked.cloned()).as_ref() != asked && asked.is_some() {
            self.news = Some("needs your answer");
        }
        let folder = ui.workspace.rsplit('/').next().unwrap_or_default();
        let subject = excerpt(if ui.title.is_empty() { folder } else { &ui.title }, TITLE_CHARS);
        let subject = printable(&subject);
        let state = match asked {
            Some(_) => "? Needs you · ",
            None if ui.is_processing() => "● Working · ",
            None => "",
        };

        let mut codes = String::new();
        let title = format!("{state}{subject} · praisonai");
        if self.sets_title && title != self.title {
            codes += &format!("\x1b]2;{title}\x1b\\");
            self.title = title;
        }
        if let Some(news) = self.news.take()
            && self.calls_user
        {
            codes += BELL;
            if self.has_focus != Some(true) {
                codes += &notification(&format!("praisonai {news}: {subject}"));
            }
        }
        codes
    }
}

/// Terminals agree on no code for this, and one that knows both would show it twice.
fn notification(text: &str) -> String {
    let kind = env::var("TERM").unwrap_or_default();
    let code = if env::var_os("VTE_VERSION").is_some()
        || kind.starts_with("foot")
        || kind.starts_with("rxvt")
    {
        format!("\x1b]777;notify;praisonai;{}\x1b\\", text.replace(';', ","))
    } else {
        format!("\x1b]9;{text}\x1b\\")
    };
    if env::var_os("TMUX").is_none() {
        return code;
    }
    format!("\x1bPtmux;{}\x1b\\", code.replace('\x1b', "\x1b\x1b"))
}
