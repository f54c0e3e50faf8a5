//! The REPL, on a pty.

use std::time::Duration;

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const UP: &str = "\x1b[A";

fn write_call() -> Response {
    Response::call("write_file", json!({"path": "a.txt", "content": "new\n"}))
}

#[test]
fn typing_goes_on_while_an_answer_streams_and_enter_queues_in_order() {
    let first = Response::stream().say("streaming").hold().say(" done").end("stop");
    let (sandbox, server) =
        Sandbox::serving([first, Response::text("second answer"), Response::text("third answer")]);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("one");
    terminal.see("streaming");
    ["two", "dropped", "three", "/queue", "/queue remove 1"]
        .iter()
        .for_each(|line| terminal.enter(line));
    terminal.keys("a draft");
    terminal.see("1. ↳ dropped");
    terminal.see("Removed: dropped");
    server.release();
    terminal.see_finished("third answer");
    terminal.see_draft("❯ a draft");
    let expected = [
        "user: one",
        "assistant: streaming done",
        "user: two",
        "assistant: second answer",
        "user: three",
    ];
    assert_eq!(server.last().history(), expected);
    assert_eq!(terminal.screen().matches("streaming").count(), 1);
}

#[test]
fn ctrl_c_interrupts_a_request_and_keeps_the_partial_answer() {
    let (sandbox, server) =
        Sandbox::serving([Response::stream().say("partial").hold(), Response::text("next")]);
    let mut terminal = Terminal::repl(&sandbox, &["-i"]);
    terminal.enter("one");
    terminal.see("partial");
    terminal.keys(CTRL_C);
    terminal.see_finished("Turn interrupted by user.");
    terminal.keys("not this");
    terminal.see_draft("❯ not this");
    terminal.keys(CTRL_C);
    terminal.enter("two");
    terminal.see("next");
    assert_eq!(server.last().history(), ["user: one", "assistant: partial", "user: two"]);
}

#[test]
fn ctrl_c_stops_a_command_and_its_children() {
    let command = "trap '' TERM; sleep 60 & echo $! > pid; echo live $((6*7)); wait";
    let (sandbox, _server) =
        Sandbox::serving([Response::call("execute_command", json!({"command": command}))]);
    let mut terminal = Terminal::repl(&sandbox, &["code", "--approval", "auto"]);
    terminal.enter("go");
    terminal.see("live 42");
    terminal.keys(CTRL_C);
    terminal.see("Turn interrupted by user.");
    eventually("the child's end", || has_ended(&sandbox.work.join("pid")));
}

#[test]
fn an_approval_shows_the_diff_and_takes_yes_or_a_reason() {
    let (sandbox, server) = Sandbox::serving([
        write_call(),
        Response::text("left it"),
        write_call(),
        Response::text("wrote it"),
    ]);
    sandbox.write("a.txt", "old\n");
    let mut terminal = Terminal::repl(&sandbox, &["chat"]);
    terminal.enter("go");
    for part in ["Allow this edit?", "-old", "+new"] {
        terminal.see(part);
    }
    terminal.answer("n keep the old text");
    terminal.see_finished("left it");
    assert_eq!(
        (sandbox.read("a.txt"), server.last().history().pop().unwrap()),
        ("old\n".into(), "tool: User denied: keep the old text".into())
    );
    terminal.enter("again");
    terminal.answer("y");
    terminal.see("wrote it");
    assert_eq!(sandbox.read("a.txt"), "new\n");
}

#[test]
fn text_typed_ahead_or_pasted_never_answers_an_approval() {
    let call =
        Response::stream().hold().calls(&[("write_file", json!({"path": "a.txt", "content": ""}))]);
    let (sandbox, server) = Sandbox::serving([call]);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("go");
    terminal.keys("y");
    terminal.see_draft("❯ y");
    server.release();
    // A bare Enter over a draft does nothing at all. The paste then joins the draft, which is sent.
    for keys in ["", "\x1b[200~y\x1b[201~", "yes and also this"] {
        terminal.answer(keys);
    }
    eventually("both queued", || sandbox.logged("run_queued").len() == 3);
    assert!(sandbox.logged("tool_approval_answered").is_empty() && !sandbox.has("a.txt"));
}

#[test]
fn a_dumb_terminal_gets_plain_text_and_can_approve() {
    let (sandbox, _server) = Sandbox::serving([write_call(), Response::text("wrote it")]);
    let sandbox = sandbox.with("TERM", "dumb");
    let mut terminal = Terminal::open(&sandbox, &[], 40, 100);
    terminal.see("❯");
    terminal.enter("go");
    terminal.answer("y");
    terminal.see("wrote it\n❯");
    terminal.keys(CTRL_D);
    assert_eq!((terminal.exit_code(), sandbox.has("a.txt")), (0, true));
    lacks(&terminal.raw(), "\x1b");
}

#[test]
fn history_persists_and_starts_from_the_latest_after_each_message() {
    let (sandbox, _server) = Sandbox::serving([Response::text("ok")]);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    ["alpha", "beta\\", "gamma", "/exit"].iter().for_each(|line| terminal.enter(line));
    assert_eq!(terminal.exit_code(), 0);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.keys(&UP.repeat(2));
    terminal.see("❯ beta\ngamma");
    terminal.keys(&UP.repeat(2));
    terminal.see_draft("❯ alpha");
    terminal.enter("!");
    terminal.see_finished("ok");
    terminal.keys(UP);
    terminal.see_draft("❯ alpha!");
}

#[test]
fn fast_typing_loses_and_reorders_nothing() {
    let (sandbox, _server) =
        Sandbox::serving([Response::stream().say("a\n").sleep(2).say("b").end("stop")]);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    let sent: Vec<_> = (0..40).map(|number| format!("message {number} 漢字")).collect();
    for line in &sent {
        terminal.enter(line);
        std::thread::sleep(Duration::from_millis(3));
    }
    eventually("every answer", || sandbox.logged("run_completed").len() == sent.len());
    assert_eq!(
        sandbox
            .logged("message_submitted")
            .iter()
            .map(|data| data["content"].as_str().unwrap())
            .collect::<Vec<_>>(),
        sent
    );
}

#[test]
fn the_terminal_is_restored_on_every_way_out() {
    use nix::sys::signal::{SIGHUP, SIGTERM};
    let (sandbox, _server) = Sandbox::serving([Response::stream().say("busy").hold()]);
    let ways: [fn(&mut Terminal); 5] = [
        |terminal| terminal.keys(CTRL_D),
        |terminal| terminal.enter("/quit"),
        |terminal| signal(terminal.pid(), SIGTERM),
        |terminal| signal(terminal.pid(), SIGHUP),
        |terminal| {
            terminal.keys("\x12");
            terminal.see("reverse-i-search");
            signal(terminal.pid(), SIGTERM);
        },
    ];
    for leave in ways {
        let mut terminal = Terminal::repl(&sandbox, &[]);
        terminal.enter("go");
        terminal.see("busy");
        leave(&mut terminal);
        terminal.exit_code();
        assert!(terminal.is_restored());
        terminal.see("To resume this session: praisonai -s ");
    }
}

#[test]
fn a_failed_resume_says_why_and_starts_fresh() {
    let (sandbox, _server) = Sandbox::serving([Response::text("fresh")]);
    let mut terminal = Terminal::repl(&sandbox, &["-s", "nope"]);
    terminal.see("Session not found: nope");
    terminal.enter("hi");
    terminal.see("fresh");
}

#[test]
fn a_resume_replays_no_error_of_an_old_command() {
    let (sandbox, _server) = Sandbox::obeying();
    has(&sandbox.say("hello\n/revert 9\n"), "Can only revert");
    let terminal = Terminal::repl(&sandbox, &["-c"]);
    terminal.see("Continued session");
    lacks(&terminal.screen(), "Can only revert");
}

#[test]
fn a_terminal_keeps_its_switches_though_a_script_has_used_the_session() {
    let (sandbox, _server) = Sandbox::obeying();
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("hello");
    terminal.see_finished("done");
    terminal.enter("/profile");
    terminal.see("enabled");
    lacks(&sandbox.say("from a script\n"), "Profiling");
    terminal.enter("again");
    terminal.see("Profiling ─");
}
