//! Hands rustyline's keys to the controls, and carries their actions out.

use std::sync::Arc;

use crossbeam_channel::Sender;
use parking_lot::Mutex;
use rustyline::{
    Cmd, ConditionalEventHandler, EditMode, Event, EventContext, InputMode, KeyCode, KeyEvent,
    Modifiers, RepeatCount,
};

use super::prompt::Prompt;
use super::relay::SIGNAL;
use super::rewrite::DraftRewriter;
use super::shared::{PaintRequest, Relayed, SharedState};
use crate::controls::Action;
use crate::keymap::{Draft, EditingMode, Frontend, Key};
use crate::{Link, now, terminal};

/// Sees every key before rustyline does.
pub(super) struct KeyHandler {
    pub(super) link: Link,
    pub(super) shared: Arc<Mutex<SharedState>>,
    pub(super) requests: Sender<PaintRequest>,
    pub(super) rewriter: DraftRewriter,
    pub(super) prompt: Arc<Prompt>,
    /// The shell command that edits a file.
    pub(super) external_editor: String,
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
        let read = translate(*event.get(0)?);
        let is_relayed = read == Key::Char(SIGNAL);
        let (before, after) = context.line().split_at(context.pos());
        let draft = Draft { before, after };

        let mut shared = self.shared.lock();
        let relayed =
            if is_relayed { shared.relayed.pop_front() } else { Some(Relayed::Key(read)) };
        let controls = &mut shared.controls;
        let actions = match relayed {
            Some(Relayed::Key(key)) => {
                controls.press(key, Frontend::Repl(editing_mode(context)), draft, now())
            }
            Some(Relayed::Paste(text)) => controls.paste(&text, now()),
            Some(Relayed::Rewound) => Vec::from_iter(controls.take_rewound(draft)),
            Some(Relayed::Stop) => return Some(Cmd::Interrupt),
            None => Vec::new(),
        };
        drop(shared);

        let mut command = Some(Cmd::Noop);
        for action in actions {
            match action {
                Action::Edit(Key::Char(letter)) if is_relayed => {
                    command = Some(Cmd::SelfInsert(1, letter));
                }
                // The first letter of a line may find that the prompt has changed.
                Action::Edit(Key::Char(letter))
                    if draft.is_empty() && self.prompt.refresh(letter) =>
                {
                    command = Some(Cmd::Interrupt);
                }
                Action::Edit(_) if !is_relayed => command = None,
                other => command = self.carry_out(other, draft).or(command),
            }
        }
        self.request(PaintRequest::Repaint);
        command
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
    /// Returns what rustyline is to do, if the action changes the draft or needs it drawn again.
    fn carry_out(&self, action: Action, draft: Draft<'_>) -> Option<Cmd> {
        match action {
            Action::Insert(text) => {
                return Some(
                    self.rewriter
                        .replace_around_cursor(&format!("{}{text}", draft.before), draft.after),
                );
            }
            Action::Replace(before, after) => {
                return Some(self.rewriter.replace_around_cursor(&before, &after));
            }
            Action::Suspend => return Some(self.suspend()),
            Action::OpenEditor(text) => return Some(self.open_editor(&text)),
            Action::Send(command) => self.link.send(command),
            Action::Print(lines) => self.request(PaintRequest::Print(lines)),
            Action::Unfold => self.request(PaintRequest::Unfold),
            Action::ClearScreen => self.request(PaintRequest::ClearScreen),
            Action::Edit(_)
            | Action::Copy(_)
            | Action::Find
            | Action::Scroll(_)
            | Action::List(_) => {}
        }
        None
    }

    fn suspend(&self) -> Cmd {
        if let Err(error) = terminal::suspend() {
            tracing::debug!(%error, "cannot suspend");
        }
        self.reclaim_screen();
        Cmd::Repaint
    }

    fn open_editor(&self, text: &str) -> Cmd {
        let edited = terminal::run_editor(&self.external_editor, text);
        self.reclaim_screen();
        let action = self.shared.lock().controls.take_edited(edited);
        self.carry_out(action, Draft::default()).unwrap_or(Cmd::Repaint)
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
