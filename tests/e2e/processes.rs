//! Commands with a terminal, in the background and kept running, and what becomes of their output.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::*;

const AUTO: &[&str] = &["--approval", "auto"];
const BYPASS: &[&str] = &["--approval", "bypass"];

fn run(arguments: Value) -> (&'static str, Value) {
    ("execute_command", arguments)
}

fn typing(text: &str) -> (&'static str, Value) {
    ("task_output", json!({"id": "TASK", "input": text, "wait": 30}))
}

fn waiting() -> (&'static str, Value) {
    ("task_output", json!({"id": "TASK", "wait": 30}))
}

#[test]
fn a_program_that_asks_questions_is_answered_at_its_terminal() {
    let asks = r#"[ -t 1 ] && read -p 'Name: ' name && read -sp 'Secret: ' secret </dev/tty; echo; echo "$name has ${#secret}""#;
    for mode in [AUTO, BYPASS] {
        let steps = [run(json!({"command": asks, "tty": true})), typing("Ada\n"), typing("plum")];
        let told = Sandbox::new().steps(mode, &steps);
        has(&told[0], "Name:\n[still running]\nStarted task ");
        has(&told[1], "Name: Ada\nSecret:\n[task ");
        has(&told[2], "Ada has 4\n[task ");
        lacks(&told[2], "plum");
        lacks(&told[2], "Name");
    }
}

#[test]
fn a_command_with_a_terminal_that_ends_is_no_task_and_ctrl_c_stops_one_that_does_not() {
    let told = Sandbox::new().steps(
        AUTO,
        &[
            run(json!({"command": r"printf 'abc\r\033[1mX\033[m\n'; exit 2", "tty": true})),
            run(json!({"command": "printf 'wait: '; sleep 100", "tty": true})),
            typing("\u{3}"),
        ],
    );
    assert_eq!(told[0], "Xbc\n[exit 2]");
    has(&told[2], "failed");
}

#[test]
fn a_task_gives_only_what_is_new_and_takes_input_through_a_pipe() {
    let told = Sandbox::new().steps(
        AUTO,
        &[
            run(json!({"command": "echo ready; tr a-z A-Z", "background": true})),
            waiting(),
            ("task_output", json!({"id": "TASK", "wait": 0})),
            typing("quiet\n\u{4}"),
        ],
    );
    assert!(told[0].starts_with("Started task "), "{told:?}");
    assert!(told[1].starts_with("ready\n[task ") && told[1].ends_with(": running]"), "{told:?}");
    assert!(told[2].starts_with("(no new output)"), "{told:?}");
    assert!(told[3].starts_with("QUIET\n[task ") && told[3].ends_with(": completed]"), "{told:?}");
}

#[test]
fn a_command_at_its_timeout_goes_on_as_a_task_whose_changes_are_undone() {
    let sandbox = Sandbox::new();
    let slow = "echo begun; until [ -e go ]; do sleep 0.05; done; echo made > late; echo over";
    let told = sandbox.steps(
        AUTO,
        &[
            run(json!({"command": slow, "timeout": 1})),
            ("write_file", json!({"path": "go", "content": ""})),
            waiting(),
        ],
    );
    has(&told[0], "begun\n[timed out after 1 s]\nIt is still running. Started task ");
    assert!(told[2].starts_with("over\n") && sandbox.has("late"), "{told:?}");
    sandbox.say("/undo --all\n");
    assert!(!sandbox.has("late"));
}

#[test]
fn a_timeout_stops_a_command_where_there_may_be_no_tasks() {
    for setup in ["tools: {disable: [run_in_background]}", "permissions: {run_in_background: deny}"]
    {
        let sandbox = Sandbox::new();
        sandbox.configure(setup);
        let told = sandbox.steps(
            AUTO,
            &[
                run(json!({"command": "sleep 100", "timeout": 1})),
                run(json!({"command": "true", "background": true})),
            ],
        );
        assert_eq!(told[0], "(no output)\n[timed out after 1 s]");
        has(&told[1], "run_in_background");
        lacks(&told[1], "Started");
    }
}

#[test]
fn a_task_lasts_as_long_as_what_it_started_with_an_ampersand() {
    let told = Sandbox::new().steps(
        BYPASS,
        &[
            run(json!({"command": "(sleep 0.5; echo served; sleep 100) &", "background": true})),
            waiting(),
            ("task_output", json!({"id": "TASK", "cancel": true})),
        ],
    );
    has(&told[1], "served");
    has(&told[2], ": cancelled]");
}

#[test]
fn the_model_is_told_once_when_a_task_ends() {
    let server = Server::stepping(&[
        run(json!({"command": "echo oops; exit 3", "background": true})),
        run(json!({"command": "sleep 1"})),
        run(json!({"command": "true"})),
    ]);
    Sandbox::new().with("OPENAI_BASE_URL", &server.url).run(&["go", "--approval", "auto"]).ok();
    assert_eq!(server.last().raw.matches("has ended: failed, exit 3.").count(), 1);
    has(&server.last().raw, r"data:\noops");
}

#[test]
fn input_needs_the_permission_that_its_command_did() {
    let server = Server::stepping(&[
        run(json!({"command": "sh", "background": true})),
        typing("touch made; echo ok\n"),
    ]);
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    let mut client = Client::start(&sandbox);
    client.input("go");
    for answer in [json!("once"), json!({"deny": {}})] {
        let question = client.next("tool_approval_required")["data"].take();
        assert_eq!(question["target"], "sh");
        client.send(json!({"command": "answer", "call_id": question["call_id"], "answer": answer}));
    }
    client.next("run_completed");
    client.finish();
    assert!(!sandbox.has("made"));

    sandbox.configure("permissions: {'command:rm *': deny}");
    sandbox.write("kept", "");
    let told = sandbox.steps(
        AUTO,
        &[run(json!({"command": "cat", "tty": true, "background": true})), typing("rm kept\n")],
    );
    has(&told[1], "`command:rm *` denies it");
}

#[test]
fn output_that_is_cut_can_be_read_whole_in_every_mode_and_goes_with_the_launch() {
    let sandbox = Sandbox::new();
    sandbox.configure("permissions: {'command:*': allow}");
    for mode in [AUTO, &[]] {
        let told = sandbox.steps(
            mode,
            &[
                run(json!({"command": r"seq 20000; printf '\033[31mwal\033[mnut\n'; seq 20000"})),
                ("grep", json!({"pattern": "walnut", "path": "SAVED"})),
                ("read_file", json!({"path": "SAVED", "offset": 20001, "limit": 1})),
                run(json!({"command": "grep -c . SAVED"})),
            ],
        );
        lacks(&told[0], "walnut");
        has(&told[1], ":20001:walnut");
        has(&told[2], "20001\twalnut");
        has(&told[3], "40001");
    }
    let temporary = sandbox.work.with_file_name("tmp");
    eventually("the saved output goes", || temporary.read_dir().unwrap().next().is_none());
}

/// Stops what a test has kept, even if it fails.
struct Stopper<'a>(&'a Sandbox);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        self.0.run(&["background", "stop", "--all"]);
    }
}

#[test]
fn a_kept_command_outlives_the_program_in_its_sandbox_until_it_is_stopped() {
    let serve = "echo $$ > pid; echo up; until [ -e ask ]; do sleep 0.05; done; cat .env > seen; touch ../escaped; echo answered; sleep 300";
    let server = Server::stepping(&[run(json!({"command": serve, "keep": true})), waiting()]);
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    let _stopper = Stopper(&sandbox);
    sandbox.write(".env", "hunter2");
    let done = sandbox.run(&["go", "--approval", "auto", "--quiet"]).ok();
    has(&server.last().results()[1], "up\n");
    let listed = sandbox.run(&["background", "list", "--json", "--status", "running"]).json();
    let id = listed[0]["id"].as_str().unwrap();
    has(&done.stderr, &format!("`praisonai background stop {id}` stops it"));

    sandbox.write("ask", "");
    eventually("it answers", || {
        sandbox.run(&["background", "log", id]).stdout.contains("answered")
    });
    assert_eq!((sandbox.read("seen").as_str(), sandbox.has("../escaped")), ("", false));
    has(&sandbox.steps(AUTO, &[("task_output", json!({"id": id}))])[0], "answered");

    has(&sandbox.run(&["background", "stop", &id[..4]]).ok().stdout, "Stopped");
    assert!(has_ended(&sandbox.work.join("pid")));
    assert_eq!(
        sandbox.run(&["background", "list", "--json", "--status", "running"]).json(),
        json!([])
    );
    sandbox.run(&["background", "stop", id]).fails_with("No command with the id");
}

#[test]
fn the_question_says_that_a_command_is_kept_and_a_cancel_still_stops_it() {
    let server = Server::stepping(&[
        run(json!({"command": "echo $$ > pid; cat", "keep": true})),
        typing("hello"),
        ("task_output", json!({"id": "TASK", "cancel": true})),
    ]);
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    let _stopper = Stopper(&sandbox);
    let mut client = Client::start(&sandbox);
    client.input("go");
    let question = client.next("tool_approval_required")["data"].take();
    assert_eq!(question["preview"]["command"]["keep"], true);
    client.send(json!({"command": "answer", "call_id": question["call_id"], "answer": "session"}));
    client.next("run_completed");
    assert!(has_ended(&sandbox.work.join("pid")));
    client.finish();
    has(&server.last().results()[1], "hello\n");
}

#[test]
fn a_long_wait_for_more_output_lasts_through_short_pauses() {
    let build = "echo 1; until [ -e go ]; do sleep 0.05; done; echo 2; sleep 0.8; echo 3";
    let go = ("write_file", json!({"path": "go", "content": ""}));
    let told = Sandbox::new().steps(
        AUTO,
        &[run(json!({"command": build, "background": true})), waiting(), go, waiting()],
    );
    assert!(told[3].starts_with("2\n3\n[task "), "{told:?}");
}
