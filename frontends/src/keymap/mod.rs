//! What every key means, in the REPL and in the full screen.
//!
//! `controls` describes the moment of a [`Key`] in a [`KeyContext`], and carries out the [`Intent`]
//! that [`interpret`] returns. Nothing here changes any state, so every rule can be tested with a row
//! of a table. A dialog or a picker takes its keys before this.
//!
//! To add a key, add an arm to the function for the place where it applies (most often
//! [`global_key`] or [`draft_key`]) and a row to `tests.rs`. If it only sends a command, that is
//! all. If it needs a new [`Intent`], the compiler points at the `carry_out` of `controls`.

mod context;
mod intent;
#[cfg(test)]
mod tests;

use praisonai_state::Command;
use praisonai_state::ui::{Screen, Widget};

pub use self::context::Key;
pub(crate) use self::context::{Draft, EditingMode, Frontend, FullscreenContext, KeyContext};
pub(crate) use self::intent::{Intent, ListAction, Scroll, SearchAction};
use crate::history::{Direction, HistorySearch};

/// Decides what `key` means. The rules are tried in order, and the first that applies wins.
pub(crate) fn interpret(key: Key, context: &KeyContext<'_>) -> Intent {
    if let Some(search) = context.search
        && let Some(action) = search_key(key, search)
    {
        return Intent::Search(action);
    }
    if let Some(intent) = global_key(key, context) {
        return intent;
    }
    if let Some(intent) = menu_key(key, context) {
        return intent;
    }
    let frontend_intent = match context.frontend {
        Frontend::Repl(mode) => repl_key(key, mode, context),
        Frontend::Fullscreen(fullscreen) => fullscreen_key(key, fullscreen, context),
    };
    frontend_intent.unwrap_or_else(|| draft_key(key, context))
}

/// The keys that mean the same in both frontends, whatever has the focus.
fn global_key(key: Key, context: &KeyContext<'_>) -> Option<Intent> {
    match key {
        Key::Ctrl('c') if context.is_busy => Some(interrupt()),
        Key::Ctrl('c') => Some(Intent::ClearDraft),
        Key::Ctrl('d') if context.draft.is_empty() => Some(Intent::Send(Command::Shutdown)),
        Key::Ctrl('l') => Some(Intent::ClearScreen),
        Key::Ctrl('o') => Some(Intent::Unfold),
        Key::Ctrl('z') => Some(Intent::Suspend),
        _ => None,
    }
}

/// The keys of the menu of commands and files, while it is open.
fn menu_key(key: Key, context: &KeyContext<'_>) -> Option<Intent> {
    let menu = context.menu;
    if !menu.is_open() || !context.frontend.is_typing() {
        return None;
    }
    if key == Key::Enter
        && let Some(command) = menu.command_to_run(&context.draft.text())
    {
        return Some(Intent::Submit(command));
    }
    match key {
        Key::Up | Key::BackTab => Some(Intent::MenuPrevious),
        Key::Down => Some(Intent::MenuNext),
        Key::Esc => Some(Intent::CloseMenu),
        Key::Tab => menu.completed_text().map(Intent::Complete),
        Key::Enter | Key::AltEnter if menu.is_picked() || menu.has_partial_mention() => {
            menu.completed_text().map(Intent::Complete)
        }
        _ => None,
    }
}

/// The keys that send the draft or replace it, in both frontends. Any other key edits it.
fn draft_key(key: Key, context: &KeyContext<'_>) -> Intent {
    let draft = context.draft;
    if key == Key::Up
        && draft.is_empty()
        && let Some(run) = context.last_queued
    {
        return Intent::TakeBack { run_id: run.id.clone(), text: run.input.shown().to_owned() };
    }
    match key {
        Key::Esc if draft.is_empty() && context.previous_key == Some(Key::Esc) => {
            slash_command("/rewind")
        }
        Key::BackTab => Intent::Send(Command::NextMode),
        Key::Ctrl('r') => Intent::StartSearch,
        Key::Ctrl('g') => Intent::OpenEditor,
        Key::Ctrl('e') if context.previous_key == Some(Key::Ctrl('x')) => Intent::OpenEditor,
        Key::Enter if context.is_multiline && !is_ready_to_send(context) => Intent::NewLine,
        Key::Enter => send_draft(context),
        Key::AltEnter | Key::Ctrl('j') if context.is_multiline => send_draft(context),
        Key::AltEnter | Key::Ctrl('j') => Intent::NewLine,
        Key::Up | Key::Ctrl('p') if draft.is_on_first_line() => Intent::Recall(Direction::Older),
        Key::Down | Key::Ctrl('n') if draft.is_on_last_line() => Intent::Recall(Direction::Newer),
        _ => Intent::Edit(key),
    }
}

/// Whether Enter sends even in multiline mode: after an empty line, or a command.
fn is_ready_to_send(context: &KeyContext<'_>) -> bool {
    let text = context.draft.text();
    text.is_empty() || text.ends_with('\n') || text.starts_with(context.frontend.command_prefixes())
}

/// Sends the draft, unless it ends in a backslash, which asks for another line.
fn send_draft(context: &KeyContext<'_>) -> Intent {
    let draft = context.draft;
    if draft.after.is_empty()
        && let Some(line) = draft.before.strip_suffix('\\')
    {
        return Intent::ReplaceDraft(format!("{line}\n"));
    }
    let text = draft.text();
    if context.is_multiline {
        return Intent::Submit(text.trim_end().to_owned());
    }
    Intent::Submit(text)
}

/// The keys that only the REPL has, because only it has vi mode.
fn repl_key(key: Key, mode: EditingMode, context: &KeyContext<'_>) -> Option<Intent> {
    let draft = context.draft;
    if mode == EditingMode::ViCommand {
        let is_one_line = draft.is_on_first_line() && draft.is_on_last_line();
        match key {
            Key::Char('/') => return Some(Intent::StartSearch),
            Key::Char('k') if is_one_line => return Some(Intent::Recall(Direction::Older)),
            Key::Char('j') if is_one_line => return Some(Intent::Recall(Direction::Newer)),
            _ => {}
        }
    }
    // The line editor needs Esc to leave vi's insert mode.
    let leaves_insert_mode = mode == EditingMode::ViInsert && !draft.is_empty();
    match key {
        Key::Esc if context.is_busy && !leaves_insert_mode => Some(interrupt()),
        // The line editor would wait for a second key, search, list completions or end its `readline` call.
        Key::Ctrl('s' | 'x' | '\\') | Key::Tab => Some(Intent::Ignore),
        _ => None,
    }
}

/// The keys of a search of the history. `None` means that the key accepts
/// the match, and then acts on it as it would on any draft.
fn search_key(key: Key, search: &HistorySearch) -> Option<SearchAction> {
    match key {
        Key::Char(letter) => Some(SearchAction::Type(letter)),
        Key::Backspace if !search.query().is_empty() => Some(SearchAction::Erase),
        Key::Up | Key::Ctrl('r') => Some(SearchAction::FindOlder),
        Key::Esc | Key::Ctrl('g') => Some(SearchAction::Abandon),
        _ => {
            if search.has_match() {
                None
            } else {
                Some(SearchAction::Abandon)
            }
        }
    }
}

/// The keys that only the full screen has, because only it has screens, a focus and scrolling.
fn fullscreen_key(
    key: Key,
    fullscreen: FullscreenContext,
    context: &KeyContext<'_>,
) -> Option<Intent> {
    if let Some(intent) = navigation_key(key, fullscreen) {
        return Some(intent);
    }
    if !context.frontend.is_typing() {
        return Some(panel_key(key, fullscreen));
    }
    match key {
        Key::Esc if context.is_busy => Some(interrupt()),
        Key::Char('?') if context.draft.is_empty() => Some(navigate(Screen::Help)),
        Key::Char('\\') if context.draft.is_empty() => Some(Intent::Edit(Key::Char('/'))),
        _ => None,
    }
}

/// The keys that move around the full screen, even while the user is typing.
fn navigation_key(key: Key, fullscreen: FullscreenContext) -> Option<Intent> {
    let screen = fullscreen.screen;
    let is_main = screen == Screen::Main;
    match key {
        Key::Ctrl('q') => Some(Intent::Send(Command::Shutdown)),
        Key::F(1) => Some(toggle(Screen::Help, screen)),
        Key::F(2) => Some(toggle(Screen::Queue, screen)),
        Key::F(3) => Some(toggle(Screen::Settings, screen)),
        Key::F(4) => Some(toggle(Screen::Session, screen)),
        Key::Esc if !is_main => Some(navigate(Screen::Main)),
        Key::Ctrl('f') if is_main => Some(Intent::Find),
        Key::PageUp if is_main => Some(Intent::Scroll(Scroll::PageUp)),
        Key::PageDown if is_main => Some(Intent::Scroll(Scroll::PageDown)),
        Key::Tab if is_main => Some(focus(next_widget(fullscreen.focus))),
        _ => None,
    }
}

/// The keys of the full screen while the user is not typing, when letters are shortcuts.
fn panel_key(key: Key, fullscreen: FullscreenContext) -> Intent {
    let is_chat = fullscreen.screen == Screen::Main && fullscreen.focus == Widget::Chat;
    match key {
        Key::Esc => focus(Widget::Composer),
        Key::Char('?') => toggle(Screen::Help, fullscreen.screen),
        Key::Char('q') => Intent::Send(Command::Shutdown),
        _ => {
            if is_chat {
                chat_key(key)
            } else {
                list_key(key, fullscreen)
            }
        }
    }
}

fn chat_key(key: Key) -> Intent {
    match key {
        Key::Char('/') => Intent::Find,
        Key::Up => Intent::Scroll(Scroll::RowUp),
        Key::Down => Intent::Scroll(Scroll::RowDown),
        Key::Home => Intent::Scroll(Scroll::Top),
        Key::End => Intent::Scroll(Scroll::Bottom),
        Key::Char(letter) => Intent::TypeInComposer(letter),
        _ => Intent::Ignore,
    }
}

/// The keys of the screens that are lists. On the main screen, the list is the queue panel.
fn list_key(key: Key, fullscreen: FullscreenContext) -> Intent {
    match (fullscreen.screen, key) {
        (_, Key::Up) => Intent::List(ListAction::Previous),
        (_, Key::Down) => Intent::List(ListAction::Next),
        (Screen::Main | Screen::Queue, Key::Char('c')) => Intent::List(ListAction::CancelRun),
        (Screen::Main | Screen::Queue, Key::Char('r')) => Intent::List(ListAction::RetryRun),
        (Screen::Main | Screen::Queue, Key::Char('x')) => slash_command("/queue clear"),
        (Screen::Session, Key::Enter) => Intent::List(ListAction::ResumeSession),
        (Screen::Session, Key::Char('d')) => Intent::List(ListAction::AskToDeleteSession),
        (Screen::Session, Key::Char('y')) if fullscreen.is_confirming_delete => {
            Intent::List(ListAction::DeleteSession)
        }
        (Screen::Settings, Key::Enter | Key::Char(' ')) => Intent::List(ListAction::ChangeSetting),
        (Screen::Settings, Key::Char('s')) => navigate(Screen::Main),
        _ => Intent::Ignore,
    }
}

fn next_widget(widget: Widget) -> Widget {
    match widget {
        Widget::Composer => Widget::Chat,
        Widget::Chat => Widget::QueuePanel,
        Widget::QueuePanel => Widget::Composer,
    }
}

fn interrupt() -> Intent {
    Intent::Send(Command::Cancel { run_id: None })
}

fn slash_command(text: &str) -> Intent {
    Intent::Send(Command::Input { text: text.to_owned() })
}

fn focus(widget: Widget) -> Intent {
    Intent::Send(Command::Focus { widget })
}

fn navigate(screen: Screen) -> Intent {
    Intent::Send(Command::Navigate { screen })
}

/// Opens `wanted`, or goes back to the main screen if it is already open.
fn toggle(wanted: Screen, current: Screen) -> Intent {
    if wanted == current { navigate(Screen::Main) } else { navigate(wanted) }
}
