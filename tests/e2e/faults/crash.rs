//! What is left after `kill -9`.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

#[test]
fn the_partial_answer_and_the_queue_survive() {
    let (sandbox, server) =
        Sandbox::serving([Response::stream().say("half an ans").hold(), Response::text("later")]);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("first");
    sandbox.await_event("output_chunk");
    terminal.enter("queued one");
    terminal.see("↳ queued one");
    drop(terminal);

    let mut terminal = Terminal::repl(&sandbox, &["-c"]);
    for part in ["❯ first", "half an ans", "cut short", "↳ (paused) queued one"] {
        terminal.see(part);
    }
    assert_eq!(server.requests().len(), 1);
    terminal.enter("/queue resume");
    terminal.see("later");
    assert_eq!(
        server.last().history(),
        ["user: first", "assistant: half an ans", "user: queued one"]
    );
}

#[test]
fn a_running_command_is_stopped_and_never_run_again() {
    let command = |text: &str| ("execute_command", json!({"command": text}));
    let calls = [
        command("echo a >> ran"),
        command("echo b >> ran; echo $$ > pid; sleep 60"),
        command("echo c >> ran"),
    ];
    let (sandbox, server) =
        Sandbox::serving([Response::stream().calls(&calls), Response::text("ok")]);
    let mut child = sandbox.start(&["go", "--approval", "auto"], "");
    eventually("the second command", || sandbox.has("pid") && !sandbox.read("pid").is_empty());
    child.kill().unwrap();
    child.wait().unwrap();
    eventually("the command's end", || has_ended(&sandbox.work.join("pid")));

    assert_eq!(
        sandbox.run(&["tui", "snapshot", "--json"]).json()["running_count"],
        1,
        "a reader closes no run"
    );
    assert_eq!(
        sandbox.run(&["session", "list", "--json"]).json()["sessions"][0]["status"],
        "interrupted"
    );
    sandbox.run(&["-c", "and now?", "--approval", "auto"]).ok();
    assert_eq!(sandbox.read("ran"), "a\nb\n");
    let history = server.last().history();
    has(&history[2], "exit 0");
    has(&history[3], "outcome is unknown");
    has(&history[4], "Not run");
}
