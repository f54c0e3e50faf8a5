//! `praisonai tui launch`, on a pty.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

fn open(sandbox: &Sandbox, rows: u16, columns: u16) -> Terminal {
    let terminal = Terminal::open(sandbox, &["tui", "launch", "-m", "m"], rows, columns);
    terminal.see("❯");
    terminal
}

#[test]
fn a_question_the_queue_and_the_settings_all_work() {
    let (sandbox, server) = Sandbox::serving([
        Response::call("write_file", json!({"path": "a", "content": "new\n"})),
        Response::stream().say("Working on 日本語").hold(),
        Response::text("Retried"),
    ]);
    let mut terminal = open(&sandbox, 20, 110);
    terminal.enter("write it");
    insta::assert_snapshot!("question", terminal.picture("then Enter"));
    terminal.answer("y");
    terminal.see("Working on");
    terminal.enter("next");
    insta::assert_snapshot!("main", terminal.picture("1 queued"));
    terminal.keys("\x1bOQ");
    insta::assert_snapshot!("queue", terminal.picture("Duration"));
    for (key, result) in [("x", "Cleared 1"), ("c", "cancelled  write it"), ("r", "succeeded")] {
        terminal.keys(key);
        terminal.see(result);
    }
    terminal.keys("\x1bOR");
    terminal.see("Plan mode");
    terminal.keys("\x1b[B ");
    insta::assert_snapshot!("settings", terminal.picture("Plan mode         on"));
    terminal.enter("\x1b[A");
    terminal.see("❯ /model");
    terminal.enter("other");
    terminal.see("other · [PLAN]");
    terminal.keys("?");
    insta::assert_snapshot!("help", terminal.picture("F1 or ?"));
    terminal.keys("q");
    assert_eq!(
        (terminal.exit_code(), sandbox.read("a"), server.requests().len()),
        (0, "new\n".into(), 3)
    );
    assert!(terminal.is_restored());
    terminal.see("To resume this session");
}

#[test]
fn sessions_are_resumed_and_deleted_and_the_chat_scrolls() {
    let (sandbox, _server) = Sandbox::serving([Response::text(
        &(1..=60).map(|line| format!("row {line}.\n")).collect::<String>(),
    )]);
    sandbox.run(&["kept"]).ok();
    sandbox.run(&["doomed"]).ok();
    let mut terminal = open(&sandbox, 12, 40);
    terminal.enter(":sessions");
    insta::assert_snapshot!("sessions", terminal.picture("doomed"));
    terminal.keys("dy");
    terminal.see("Deleted session");
    assert_eq!(sandbox.session_ids().len(), 1);
    terminal.enter("");
    terminal.see("row 60.");
    terminal.keys("\t");
    terminal.see("Home End");
    terminal.keys("\x1b[H");
    insta::assert_snapshot!("scrolled", terminal.picture("row 1."));
    assert_eq!(sandbox.logged("focus_changed"), [json!({"widget": "chat"})]);
    sandbox.run(&["tui"]).fails_with("needs a terminal");
}

#[test]
fn flags_before_tui_hold() {
    for arguments in [&["--plan", "tui"][..], &["--plan", "tui", "launch", "--no-session"]] {
        let (sandbox, _server) = Sandbox::obeying();
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.enter("put a 1");
        terminal.see("denied");
        assert!(!sandbox.has("a"));
    }
}
