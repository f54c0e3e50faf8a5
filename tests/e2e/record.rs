//! `tui record`, and looking back in time.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

const KEY: &str = "key-that-must-stay-out";

/// Records the latest session, and replays it where there is nothing else.
pub fn replayed(sandbox: &Sandbox) -> String {
    sandbox.run(&["tui", "record", &sandbox.session_ids()[0], "-o", "s.yaml"]).ok();
    let script = sandbox.read("s.yaml");
    replay(&script).ok();
    lacks(&script, sandbox.work.to_str().unwrap());
    script
}

fn replay(script: &str) -> Done {
    let elsewhere = Sandbox::new();
    elsewhere.write("s.yaml", script);
    elsewhere.run(&["tui", "simulate", "s.yaml", "--assert"])
}

#[test]
fn a_session_with_questions_commands_and_an_interruption_replays() {
    let (sandbox, server) = Sandbox::serving([
        Response::status(500, "busy").header("retry-after", "0"),
        Response::stream().calls(&[
            ("read_file", json!({"path": "a.txt"})),
            ("grep", json!({"pattern": "needle"})),
        ]),
        Response::call(
            "acp_edit_file",
            json!({"path": "a.txt", "old_string": "one", "new_string": "two"}),
        ),
        Response::call("execute_command", json!({"command": "echo made > b.txt"})),
        Response::call("read_file", json!({"path": "b.txt"})),
        Response::call("acp_delete_file", json!({"path": "unread.txt"})),
        Response::text("All done."),
        Response::call("read_file", json!({"path": "a.txt"})),
        Response::stream().say("Half of").hold(),
    ]);
    sandbox.sh("printf 'one\\r\\n  yes: no\\n' > a.txt; echo needle > unread.txt; echo private > other.txt");
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("go");
    for (number, answer) in ["y", "a", "n keep it"].iter().enumerate() {
        eventually("the question", || sandbox.logged("tool_approval_required").len() > number);
        terminal.answer(answer);
    }
    terminal.see_finished("All done.");
    sandbox.write("a.txt", "the user's\n");
    terminal.enter("again");
    terminal.see("Half of");
    terminal.keys("\x03");
    sandbox.await_event("run_cancelled");
    terminal.enter("/revert 2");
    sandbox.await_event("files_restored");
    drop((terminal, server));

    let script = replayed(&sandbox);
    has(&script, "#   a.txt\n#   b.txt\n#   unread.txt\n");
    lacks(&script, "private");
    for (part, changed) in [
        ("new_string: two", "new_string: three"),
        ("approval: prompt", "approval: auto"),
        ("the user's", "another's"),
    ] {
        has(&script, part);
        assert_eq!(replay(&script.replace(part, changed)).code, 1, "{changed}");
    }
}

#[test]
fn no_key_and_no_secret_file_gets_into_a_recording() {
    let read = |path: &str| ("read_file", json!({"path": path}));
    let (sandbox, _server) = Sandbox::serving([
        Response::stream().calls(&[
            read(".env"),
            read("notes"),
            read("missing"),
            read("../home/x"),
            (
                "acp_edit_file",
                json!({"path": ".env", "old_string": "hunter2", "new_string": "hunter3"}),
            ),
        ]),
        Response::text("ok"),
    ]);
    let sandbox = sandbox.with("OPENAI_API_KEY", KEY);
    sandbox.sh(&format!(
        "echo PASSWORD=hunter2 > .env; echo {KEY} ghp_0123456789abcdefghij > notes; touch ~/x"
    ));
    sandbox.run(&["see @.env", "--approval", "bypass"]).ok();
    let script = replayed(&sandbox);
    [KEY, "hunter2", "ghp_0123"].iter().for_each(|secret| lacks(&script, secret));
    sandbox.run(&["tui", "record", &sandbox.session_ids()[0], "-o", "notes"]).fails_with("--force");
}

#[test]
fn a_crash_a_compaction_and_a_refusal_replay() {
    let (sandbox, _server) = Sandbox::obeying();
    let filler = "word ".repeat(400);
    sandbox.say(&format!("one {filler}\nput a 1\nthree {filler}\nfour\n/compact\n/plan\nput b 2\n/plan off\n/model other\n/handoff code put d 4\n"));
    let mut turn = sandbox.start(&["-c", "sh touch started; sleep 60"], "");
    eventually("the command", || sandbox.has("started"));
    turn.kill().unwrap();
    turn.wait().unwrap();
    sandbox.pipe(&["-c", "--approval", "prompt"], "put c 3\n");
    let script = replayed(&sandbox);
    ["action: crash", "/handoff code", "target: d"].iter().for_each(|part| has(&script, part));
}

#[test]
fn any_moment_can_be_looked_at_and_each_request_is_printed_as_it_was_sent() {
    let (sandbox, server) = Sandbox::serving([
        Response::status(400, r#"{"error": {"message": "unknown field stream_options"}}"#),
        Response::call("list_files", json!({})),
        Response::stream().say("a").sleep(20).say("b").end("stop"),
    ]);
    sandbox.say("one\n/model other\ntwo\n");
    let id = &sandbox.session_ids()[0];
    let trace = |flags: &[&str]| sandbox.run(&[&["tui", "trace", id], flags].concat());
    let sent = trace(&["--type", "request_sent", "--jsonl"]).lines();
    assert_eq!(sent.len(), 4);
    for (event, request) in sent.iter().zip(&server.requests()) {
        assert_eq!(trace(&["--request", &event["seq"].to_string()]).json(), request.body);
    }
    let (seq, run) = (sent[2]["seq"].to_string(), sent[3]["run_id"].as_str().unwrap());
    let then = sandbox.run(&["tui", "snapshot", "--at", &seq, "--json"]).json();
    assert_eq!((&then["is_processing"], &then["message_count"]), (&json!(true), &json!(1)));
    assert_eq!(trace(&["--since", &seq, "-t", "request_sent", "--jsonl"]).lines(), sent[3..]);
    assert_eq!(trace(&["--run", run, "-t", "request_sent", "--jsonl"]).lines(), sent[3..]);
    assert_eq!(trace(&["-n", "2", "-t", "request_sent", "--jsonl"]).lines(), sent[2..]);
    has(&trace(&["--events"]).ok().stdout, "\"ab\" [");
    trace(&["--request", "1"]).fails_with("is not a request");
    trace(&["--type", "request"]).fails_with("request_sent");
    sandbox.run(&["tui", "snapshot", "--at", "999"]).fails_with("There is no event 999");
}
