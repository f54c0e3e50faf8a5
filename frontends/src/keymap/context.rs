//! The keymap's input: a key, and the few facts that its meaning depends on.

use praisonai_state::UIStateModel;
use praisonai_state::event::Switch;
use praisonai_state::ui::{Run, Screen, Widget};

use crate::history::HistorySearch;
use crate::menu::Menu;

/// A key press, whichever terminal library read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    /// A character that was typed as text.
    Char(char),
    /// A character with Ctrl held. Letters are in lower case.
    Ctrl(char),
    Enter,
    /// Enter with Alt held, or with Shift where the terminal reports that.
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
    Home,
    End,
    PageUp,
    PageDown,
    F(u8),
    /// The start of a paste that the terminal has marked as one.
    Paste,
    /// A key that no rule mentions.
    Other,
}

impl Key {
    /// The character that this key stands for if it is part of a paste that is not marked as one.
    pub(crate) fn as_pasted_char(self) -> Option<char> {
        match self {
            Self::Char(letter) => Some(letter),
            Self::Enter | Self::Ctrl('j') => Some('\n'),
            Self::Tab => Some('\t'),
            _ => None,
        }
    }
}

/// The message that is being typed, as the text on each side of the cursor.
#[derive(Clone, Copy, Debug)]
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
    pub(super) frontend: Frontend<'a>,
    pub(super) draft: Draft<'a>,
    pub(super) menu: &'a Menu,
    /// Whether a turn is running or about to start.
    pub(super) is_busy: bool,
    /// Whether a tool call is waiting for approval.
    pub(super) has_question: bool,
    /// Whether Enter adds a line instead of sending.
    pub(super) is_multiline: bool,
    /// The message that Up takes back.
    pub(super) last_queued: Option<&'a Run>,
}

impl<'a> KeyContext<'a> {
    pub(crate) fn new(
        frontend: Frontend<'a>,
        draft: Draft<'a>,
        menu: &'a Menu,
        ui: &'a UIStateModel,
    ) -> Self {
        Self {
            frontend,
            draft,
            menu,
            is_busy: ui.is_processing(),
            has_question: !ui.approvals.is_empty(),
            is_multiline: ui.switches.contains(&Switch::Multiline),
            last_queued: ui.queue.last().map(AsRef::as_ref),
        }
    }
}

/// The frontend that read the key, with the facts that only it has.
#[derive(Clone, Copy)]
pub(crate) enum Frontend<'a> {
    Repl(ReplContext<'a>),
    Fullscreen(FullscreenContext),
}

impl Frontend<'_> {
    /// Whether keys go to the draft.
    pub(super) fn is_typing(self) -> bool {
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

#[derive(Clone, Copy, Default)]
pub(crate) struct ReplContext<'a> {
    pub(crate) mode: EditingMode,
    /// The history search in progress, if `/` has started one in vi's command mode.
    pub(crate) search: Option<&'a HistorySearch>,
    /// The key before this one, for Ctrl-X Ctrl-E.
    pub(crate) previous_key: Option<Key>,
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
