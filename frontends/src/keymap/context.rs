//! The keymap's input: a key, and the few facts that its meaning depends on.

use praisonai_state::UIStateModel;
use praisonai_state::event::Switch;
use praisonai_state::ui::{Run, Screen, Widget};

use crate::controls::Menu;
use crate::history::HistorySearch;

/// A key press.
#[expect(missing_docs, reason = "the keys are called what they are")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// A character that was typed as text.
    Char(char),
    /// A character with Ctrl held. Letters are in lower case.
    Ctrl(char),
    /// A character with Alt held.
    Alt(char),
    Enter,
    /// Enter with Alt or Shift held.
    AltEnter,
    Tab,
    /// Shift-Tab.
    BackTab,
    Esc,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    CtrlLeft,
    Right,
    CtrlRight,
    Home,
    End,
    PageUp,
    PageDown,
    F(u8),
    /// A key that no rule mentions.
    Other,
}

/// The message that is being typed, as the text on each side of the cursor.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Draft<'a> {
    pub(crate) before: &'a str,
    pub(crate) after: &'a str,
}

impl Draft<'_> {
    pub(crate) fn text(self) -> String {
        format!("{}{}", self.before, self.after)
    }

    pub(crate) fn is_empty(self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    pub(super) fn is_on_first_line(self) -> bool {
        !self.before.contains('\n')
    }

    pub(super) fn is_on_last_line(self) -> bool {
        !self.after.contains('\n')
    }
}

/// Everything that the meaning of a key depends on.
pub(crate) struct KeyContext<'a> {
    pub(super) frontend: Frontend,
    pub(super) draft: Draft<'a>,
    pub(super) menu: &'a Menu,
    /// Whether a turn is running or about to start.
    pub(super) is_busy: bool,
    /// The search of the history that is going on.
    pub(super) search: Option<&'a HistorySearch>,
    /// The key before this one, for Ctrl-X Ctrl-E and for Esc twice.
    pub(super) previous_key: Option<Key>,
    /// Whether Enter adds a line instead of sending.
    pub(super) is_multiline: bool,
    /// The message that Up takes back.
    pub(super) last_queued: Option<&'a Run>,
}

impl<'a> KeyContext<'a> {
    /// Makes it multiline if `is_multiline`, whatever the snapshot says.
    pub(crate) fn or_multiline(self, is_multiline: bool) -> Self {
        Self { is_multiline: self.is_multiline || is_multiline, ..self }
    }

    pub(crate) fn new(
        frontend: Frontend,
        draft: Draft<'a>,
        menu: &'a Menu,
        search: Option<&'a HistorySearch>,
        previous_key: Option<Key>,
        ui: &'a UIStateModel,
    ) -> Self {
        Self {
            frontend,
            draft,
            menu,
            is_busy: ui.is_processing(),
            search,
            previous_key,
            is_multiline: ui.switches.contains(&Switch::Multiline),
            last_queued: ui.queue.last().map(AsRef::as_ref),
        }
    }
}

/// The frontend that read the key, with the facts that only it has.
#[derive(Clone, Copy)]
pub(crate) enum Frontend {
    Repl(EditingMode),
    Fullscreen(FullscreenContext),
}

impl Frontend {
    /// Whether keys go to the draft.
    pub(crate) fn is_typing(self) -> bool {
        match self {
            Self::Repl(_) => true,
            Self::Fullscreen(FullscreenContext { screen, focus, .. }) => {
                screen == Screen::Main && focus == Widget::Composer
            }
        }
    }

    /// The first characters that make a draft a command instead of a message.
    pub(super) fn command_prefixes(self) -> &'static [char] {
        match self {
            Self::Repl(_) => &['/', '!'],
            Self::Fullscreen(_) => &['/', '!', ':'],
        }
    }
}

/// The mode of the REPL's line editor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum EditingMode {
    #[default]
    Emacs,
    ViInsert,
    ViReplace,
    ViCommand,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct FullscreenContext {
    pub(crate) screen: Screen,
    pub(crate) focus: Widget,
    /// Whether the previous key asked to delete the selected session.
    pub(crate) is_confirming_delete: bool,
}
