//! The keymap's output: what the user wants done.

use praisonai_state::{Command, RunId};

use super::context::Key;
use crate::history::Direction;

/// What a key asks for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Intent {
    /// Do nothing.
    Ignore,
    /// Let the frontend's line editor insert, delete or move the cursor for this key.
    Edit(Key),
    /// Send this to the engine, and leave the draft as it is.
    Send(Command),
    /// Clear the draft, and send this text as a message or a command.
    Submit(String),
    /// Insert a line break at the cursor.
    NewLine,
    /// Give the composer the focus, and this letter.
    TypeInComposer(char),
    /// Make this the draft, with the cursor at its end.
    ReplaceDraft(String),
    ClearDraft,
    /// Replace the draft with the next entry of the history in this direction.
    Recall(Direction),
    /// Take a message off the queue, and make its text the draft.
    TakeBack {
        run_id: RunId,
        text: String,
    },
    MenuPrevious,
    MenuNext,
    CloseMenu,
    /// Replace the text before the cursor with this, which ends in the menu's selected item.
    Complete(String),
    ClearScreen,
    /// Open what the transcript has folded.
    Unfold,
    /// Start to search the transcript. Only the full screen is asked to.
    Find,
    /// Stop the process until the shell resumes it.
    Suspend,
    /// Open the draft in the user's own editor.
    OpenEditor,
    /// Start to search the history.
    StartSearch,
    /// Go on with the search in progress.
    Search(SearchAction),
    /// Scroll the chat. Only the full screen is asked to.
    Scroll(Scroll),
    /// Act on the list on screen. Only the full screen is asked to.
    List(ListAction),
}

/// A step of a history search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SearchAction {
    /// Add a character to the query.
    Type(char),
    /// Remove the query's last character.
    Erase,
    FindOlder,
    /// End the search, and bring back the draft from before it.
    Abandon,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scroll {
    RowUp,
    RowDown,
    PageUp,
    PageDown,
    Top,
    Bottom,
}

/// A move of the selection in a list, or something to do with the selected row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ListAction {
    Previous,
    Next,
    CancelRun,
    RetryRun,
    ResumeSession,
    AskToDeleteSession,
    DeleteSession,
    ChangeSetting,
}
