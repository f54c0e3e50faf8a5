//! In the drafts of these tables, `|` marks the cursor. Without one, the cursor is at the end.

use std::sync::Arc;

use praisonai_state::ui::Run;
use praisonai_state::{Input, RunId};

use super::*;
use crate::controls::Menu;
use crate::controls::menu::tests::menu_for;
use crate::history::InputHistory;

const CANCEL: Intent = Intent::Send(Command::Cancel { run_id: None });
const QUIT: Intent = Intent::Send(Command::Shutdown);
const OLDER: Intent = Intent::Recall(Direction::Older);
const NEWER: Intent = Intent::Recall(Direction::Newer);

/// The facts of a [`KeyContext`] that both frontends have.
#[derive(Default)]
struct Situation {
    menu: Menu,
    is_busy: bool,
    previous_key: Option<Key>,
    search: Option<HistorySearch>,
    is_multiline: bool,
    last_queued: Option<Run>,
}

impl Situation {
    fn busy() -> Self {
        Self { is_busy: true, ..Self::default() }
    }

    #[track_caller]
    fn check(&self, frontend: Frontend, rows: &[(&str, Key, Intent)]) {
        for (draft, key, expected) in rows {
            let (before, after) = draft.split_once('|').unwrap_or((draft, ""));
            let context = KeyContext {
                frontend,
                draft: Draft { before, after },
                menu: &self.menu,
                is_busy: self.is_busy,
                previous_key: self.previous_key,
                search: self.search.as_ref(),
                is_multiline: self.is_multiline,
                last_queued: self.last_queued.as_ref(),
            };
            assert_eq!(interpret(*key, &context), *expected, "{key:?} on {draft:?}");
        }
    }

    #[track_caller]
    fn check_both(&self, rows: &[(&str, Key, Intent)]) {
        self.check(repl(EditingMode::Emacs), rows);
        self.check(fullscreen(Screen::Main, Widget::Composer), rows);
    }
}

fn repl(mode: EditingMode) -> Frontend {
    Frontend::Repl(mode)
}

fn fullscreen(screen: Screen, focus: Widget) -> Frontend {
    Frontend::Fullscreen(FullscreenContext { screen, focus, is_confirming_delete: false })
}

fn submit(text: &str) -> Intent {
    Intent::Submit(text.to_owned())
}

fn complete(text: &str) -> Intent {
    Intent::Complete(text.to_owned())
}

#[test]
fn enter_sends_and_its_variants_add_a_line() {
    Situation::default().check_both(&[
        ("hi", Key::Enter, submit("hi")),
        ("h|i ", Key::Enter, submit("hi ")),
        ("", Key::Enter, submit("")),
        ("hi", Key::AltEnter, Intent::NewLine),
        ("hi", Key::Ctrl('j'), Intent::NewLine),
        ("hi\\", Key::Enter, Intent::ReplaceDraft("hi\n".to_owned())),
        ("a\\|b", Key::Enter, submit("a\\b")),
    ]);
}

#[test]
fn multiline_mode_sends_only_after_an_empty_line_or_a_command() {
    let multiline = Situation { is_multiline: true, ..Situation::default() };
    multiline.check_both(&[
        ("one", Key::Enter, Intent::NewLine),
        ("one\ntwo\n", Key::Enter, submit("one\ntwo")),
        ("/help", Key::Enter, submit("/help")),
        ("!ls", Key::Enter, submit("!ls")),
        ("one", Key::AltEnter, submit("one")),
        ("one", Key::Ctrl('j'), submit("one")),
    ]);
    multiline.check(repl(EditingMode::Emacs), &[(":q", Key::Enter, Intent::NewLine)]);
    multiline
        .check(fullscreen(Screen::Main, Widget::Composer), &[(":q", Key::Enter, submit(":q"))]);
}

#[test]
fn esc_twice_rewinds_only_when_there_is_nothing_else_to_do_and_shift_tab_changes_the_mode() {
    let after_esc = |situation| Situation { previous_key: Some(Key::Esc), ..situation };
    after_esc(Situation::busy()).check_both(&[("", Key::Esc, CANCEL)]);
    after_esc(Situation::default()).check_both(&[
        ("", Key::Esc, slash_command("/rewind")),
        ("hi", Key::Esc, Intent::Edit(Key::Esc)),
        ("hi", Key::BackTab, Intent::Send(Command::NextMode)),
    ]);
}

#[test]
fn ctrl_c_and_esc_interrupt_a_turn_and_keep_the_draft() {
    Situation::busy().check_both(&[("hi", Key::Ctrl('c'), CANCEL), ("hi", Key::Esc, CANCEL)]);
}

#[test]
fn control_keys_are_the_same_in_both_frontends() {
    Situation::default().check_both(&[
        ("hi", Key::Ctrl('c'), Intent::ClearDraft),
        ("", Key::Ctrl('d'), QUIT),
        ("|hi", Key::Ctrl('d'), Intent::Edit(Key::Ctrl('d'))),
        ("hi", Key::Ctrl('l'), Intent::ClearScreen),
        ("hi", Key::Ctrl('o'), Intent::Unfold),
        ("hi", Key::Ctrl('z'), Intent::Suspend),
        ("hi", Key::Ctrl('w'), Intent::Edit(Key::Ctrl('w'))),
    ]);
}

#[test]
fn the_history_is_browsed_only_from_the_edges_of_the_draft() {
    Situation::default().check_both(&[
        ("", Key::Up, OLDER),
        ("", Key::Ctrl('p'), OLDER),
        ("", Key::Down, NEWER),
        ("", Key::Ctrl('n'), NEWER),
        ("a|\nb", Key::Up, OLDER),
        ("a|\nb", Key::Down, Intent::Edit(Key::Down)),
        ("a\nb", Key::Up, Intent::Edit(Key::Up)),
        ("a\nb", Key::Down, NEWER),
    ]);
}

#[test]
fn up_on_an_empty_draft_takes_the_last_queued_message_back() {
    let input = Arc::new(Input { text: "later".to_owned(), ..Input::default() });
    let run = Run { id: RunId::new("run-2"), input, ..Run::default() };
    let taken = Intent::TakeBack { run_id: RunId::new("run-2"), text: "later".to_owned() };
    Situation { last_queued: Some(run), ..Situation::busy() }.check_both(&[
        ("", Key::Up, taken),
        ("", Key::Ctrl('p'), OLDER),
        ("begun", Key::Up, OLDER),
    ]);
}

#[test]
fn an_open_menu_takes_the_arrows_tab_and_esc_before_the_turn_does() {
    Situation { menu: menu_for("/re"), ..Situation::busy() }.check_both(&[
        ("/re", Key::Up, Intent::MenuPrevious),
        ("/re", Key::BackTab, Intent::MenuPrevious),
        ("/re", Key::Down, Intent::MenuNext),
        ("/re", Key::Esc, Intent::CloseMenu),
        ("/re", Key::Tab, complete("/revert ")),
        ("/re", Key::Ctrl('c'), CANCEL),
        ("/re", Key::Char('d'), Intent::Edit(Key::Char('d'))),
    ]);
}

#[test]
fn enter_runs_a_command_from_the_menu_only_when_it_is_no_guess() {
    let with_menu = |menu| Situation { menu, ..Situation::default() };
    with_menu(menu_for("/re")).check_both(&[("/re", Key::Enter, submit("/re"))]);
    with_menu(menu_for("/ret")).check_both(&[
        ("/ret", Key::Enter, submit("/retry")),
        ("/ret", Key::AltEnter, Intent::NewLine),
    ]);

    let mut picked = menu_for("/re");
    picked.select_next();
    with_menu(picked).check_both(&[
        ("/re", Key::Enter, submit("/redo")),
        ("/re", Key::AltEnter, complete("/redo ")),
    ]);
}

#[test]
fn enter_inserts_a_picked_file_and_does_not_send() {
    let mut situation = Situation { menu: menu_for("see @"), ..Situation::default() };
    situation.check_both(&[("see @", Key::Enter, submit("see @"))]);
    situation.menu.select_next();
    situation.check_both(&[("see @", Key::Enter, complete("see @a.txt "))]);
}

#[test]
fn the_repl_keeps_disruptive_keys_from_its_line_editor() {
    Situation::default().check(
        repl(EditingMode::Emacs),
        &[
            ("hi", Key::Tab, Intent::Ignore),
            ("hi", Key::Ctrl('x'), Intent::Ignore),
            ("hi", Key::Ctrl('\\'), Intent::Ignore),
            ("hi", Key::Esc, Intent::Edit(Key::Esc)),
            ("", Key::Char('?'), Intent::Edit(Key::Char('?'))),
        ],
    );
}

#[test]
fn the_editor_opens_on_ctrl_g_or_ctrl_x_ctrl_e() {
    Situation::default().check_both(&[
        ("hi", Key::Ctrl('g'), Intent::OpenEditor),
        ("hi", Key::Ctrl('e'), Intent::Edit(Key::Ctrl('e'))),
    ]);
    let after_ctrl_x = Situation { previous_key: Some(Key::Ctrl('x')), ..Situation::default() };
    after_ctrl_x.check_both(&[("hi", Key::Ctrl('e'), Intent::OpenEditor)]);
}

#[test]
fn vi_mode_keeps_esc_for_a_draft_and_browses_with_letters() {
    Situation::busy().check(
        repl(EditingMode::ViInsert),
        &[
            ("hi", Key::Esc, Intent::Edit(Key::Esc)),
            ("", Key::Esc, CANCEL),
            ("", Key::Char('k'), Intent::Edit(Key::Char('k'))),
        ],
    );
    Situation::busy().check(
        repl(EditingMode::ViCommand),
        &[
            ("hi", Key::Esc, CANCEL),
            ("hi", Key::Char('k'), OLDER),
            ("hi", Key::Char('j'), NEWER),
            ("a|\nb", Key::Char('k'), Intent::Edit(Key::Char('k'))),
            ("hi", Key::Char('/'), Intent::StartSearch),
        ],
    );
}

#[test]
fn a_search_takes_letters_and_passes_other_keys_on_only_with_a_match() {
    let mut history = InputHistory::in_memory();
    history.remember("zebra");
    let mut search = HistorySearch::new("");
    let check = |search: &HistorySearch, rows: &[(&str, Key, Intent)]| {
        Situation { search: Some(search.clone()), ..Situation::default() }.check_both(rows);
    };
    check(
        &search,
        &[
            ("", Key::Char('z'), Intent::Search(SearchAction::Type('z'))),
            ("", Key::Backspace, Intent::Search(SearchAction::Abandon)),
            ("", Key::Enter, Intent::Search(SearchAction::Abandon)),
        ],
    );
    search.push('z', &history);
    check(
        &search,
        &[
            ("zebra", Key::Backspace, Intent::Search(SearchAction::Erase)),
            ("zebra", Key::Ctrl('r'), Intent::Search(SearchAction::FindOlder)),
            ("zebra", Key::Esc, Intent::Search(SearchAction::Abandon)),
            ("zebra", Key::Enter, submit("zebra")),
        ],
    );
}

#[test]
fn the_composer_has_shortcuts_only_on_an_empty_draft() {
    Situation::default().check(
        fullscreen(Screen::Main, Widget::Composer),
        &[
            ("", Key::Char('?'), Intent::Send(Command::Navigate { screen: Screen::Help })),
            ("why", Key::Char('?'), Intent::Edit(Key::Char('?'))),
            ("", Key::Char('\\'), Intent::Edit(Key::Char('/'))),
            ("a", Key::Char('\\'), Intent::Edit(Key::Char('\\'))),
            ("", Key::Char('q'), Intent::Edit(Key::Char('q'))),
            ("a", Key::Ctrl('q'), QUIT),
            ("a", Key::Tab, Intent::Send(Command::Focus { widget: Widget::Chat })),
            ("a", Key::PageUp, Intent::Scroll(Scroll::PageUp)),
        ],
    );
}

#[test]
fn the_chat_scrolls_and_leaves_an_open_menu_alone() {
    Situation { menu: menu_for("/re"), ..Situation::busy() }.check(
        fullscreen(Screen::Main, Widget::Chat),
        &[
            ("/re", Key::Up, Intent::Scroll(Scroll::RowUp)),
            ("/re", Key::End, Intent::Scroll(Scroll::Bottom)),
            ("/re", Key::Enter, Intent::Ignore),
            ("/re", Key::Char('x'), Intent::TypeInComposer('x')),
            ("/re", Key::Esc, Intent::Send(Command::Focus { widget: Widget::Composer })),
            ("/re", Key::Char('q'), QUIT),
        ],
    );
}

#[test]
fn a_screen_is_left_by_esc_or_by_its_own_key() {
    let to = |screen| Intent::Send(Command::Navigate { screen });
    Situation::busy().check(
        fullscreen(Screen::Queue, Widget::Composer),
        &[
            ("", Key::Esc, to(Screen::Main)),
            ("", Key::F(2), to(Screen::Main)),
            ("", Key::F(3), to(Screen::Settings)),
            ("", Key::Char('?'), to(Screen::Help)),
            ("", Key::F(5), Intent::Ignore),
        ],
    );
}

#[test]
fn the_queue_has_the_same_keys_as_a_screen_and_as_a_panel() {
    let rows = [
        ("", Key::Down, Intent::List(ListAction::Next)),
        ("", Key::Char('c'), Intent::List(ListAction::CancelRun)),
        ("", Key::Char('r'), Intent::List(ListAction::RetryRun)),
        ("", Key::Char('x'), Intent::Send(Command::Input { text: "/queue clear".to_owned() })),
        ("", Key::Ctrl('x'), Intent::Ignore),
    ];
    Situation::default().check(fullscreen(Screen::Queue, Widget::Composer), &rows);
    Situation::default().check(fullscreen(Screen::Main, Widget::QueuePanel), &rows);
}

#[test]
fn a_session_is_deleted_only_after_confirmation() {
    Situation::default().check(
        fullscreen(Screen::Session, Widget::Composer),
        &[
            ("", Key::Char('y'), Intent::Ignore),
            ("", Key::Char('d'), Intent::List(ListAction::AskToDeleteSession)),
            ("", Key::Enter, Intent::List(ListAction::ResumeSession)),
        ],
    );
    let confirming = FullscreenContext {
        screen: Screen::Session,
        focus: Widget::Composer,
        is_confirming_delete: true,
    };
    Situation::default().check(
        Frontend::Fullscreen(confirming),
        &[("", Key::Char('y'), Intent::List(ListAction::DeleteSession))],
    );
}
