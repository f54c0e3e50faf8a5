//! The plain and JSONL frontends, in pipes.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::support::*;

#[test]
fn every_one_shot_form_prints_only_the_answer() {
    let (sandbox, server) = Sandbox::serving([Response::stream().say("po").say("ng").end("stop")]);
    for form in [
        &["ping"][..],
        &["ping", "--chat", "--auto-save"],
        &["chat", "ping"],
        &["code", "ping"],
        &["run", "ping"],
    ] {
        let done = sandbox.run(&[form, &["-m", "some-model", "-w", "."]].concat()).ok();
        assert_eq!((done.stdout.as_str(), done.stderr.as_str()), ("pong\n", ""), "{form:?}");
        assert_eq!(server.last().body["model"], "some-model");
        assert_eq!(server.last().history(), ["user: ping"]);
        lacks(&server.last().head, "authorization");
    }
}

#[test]
fn text_is_printed_before_the_stream_has_ended() {
    let (sandbox, server) =
        Sandbox::serving([Response::stream().say("first\n").hold().say("second").end("stop")]);
    let mut child = sandbox.start(&["go"], "");
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "first");
    server.release();
    assert_eq!(lines.next().unwrap().unwrap(), "second");
    Done::of(child).ok();
}

#[test]
fn a_server_that_answers_in_one_block_or_refuses_to_stream_works() {
    let block = json!({"choices": [{"message": {"content": "whole"}, "finish_reason": "stop"}]});
    let refusal = Response::status(400, r#"{"error":{"message":"streaming is not supported"}}"#);
    let (sandbox, server) = Sandbox::serving([refusal, Response::status(200, block.to_string())]);
    assert_eq!(sandbox.run(&["go"]).ok().stdout, "whole\n");
    assert_eq!(server.last().body["stream"], false);
    assert_eq!(sandbox.run(&["go"]).ok().stdout, "whole\n");
}

#[test]
fn piped_lines_are_messages_and_commands_taken_in_turn() {
    let (sandbox, server) = Sandbox::serving([
        Response::stream().sleep(50).say("one").end("stop"),
        Response::text("two"),
    ]);
    let done = sandbox
        .pipe(&[], "\u{feff}first\r\n\n/model other\n/etc/hosts is what?\n/exit\nnever\n")
        .ok();
    assert_eq!(done.stdout, "one\n✓ Model changed: gpt-6.2-sol → other\ntwo\n");
    assert_eq!(
        server.last().history(),
        ["user: first", "assistant: one", "user: /etc/hosts is what?"]
    );
    assert_eq!(server.last().body["model"], "other");
}

#[test]
fn an_unknown_command_names_the_nearest() {
    Sandbox::new()
        .pipe(&[], "/sesions\n")
        .fails_with("Unknown command: /sesions. Did you mean /sessions?");
}

#[test]
fn help_and_tools_need_no_provider() {
    let done = Sandbox::new().pipe(&[], "/h\n/help all\n/help quit\n/tools\n/queue\n").ok();
    for part in [
        "/resume /sessions",
        "/continue [id]",
        "Also: /quit",
        "• execute_command",
        "No messages in queue",
    ] {
        has(&done.stdout, part);
    }
}

#[test]
fn a_pipe_and_files_are_attached_to_the_prompt() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.write("a.txt", "from a file\n");
    sandbox.pipe(&["review", "-f", "a.txt"], "from a pipe\n").ok();
    let expected = "user: review\n\n--- Content of a.txt ---\nfrom a file\n--- End of a.txt ---\n\n\
                    --- Content of stdin ---\nfrom a pipe\n--- End of stdin ---";
    assert_eq!(server.last().history(), [expected]);
    sandbox.pipe(&["review", "-f", "-"], "once").ok();
    assert_eq!(server.last().raw.matches("Content of stdin").count(), 1);
}

#[test]
fn a_bad_attachment_is_refused_before_anything_is_sent() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.write("blob", b"a\0b");
    sandbox.run(&["go", "-f", "missing.txt"]).fails_with("Cannot attach missing.txt");
    sandbox.run(&["go", "-f", "blob"]).fails_with("it is not text");
    sandbox.pipe(&["go"], vec![b'a'; 5 << 20]).fails_with("limit of 4 MiB");
    assert!(server.requests().is_empty());
}

#[test]
fn a_silent_pipe_is_announced_and_still_read() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    let mut child = sandbox.command(&["go"]).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    has(&stderr.next().unwrap().unwrap(), "Waiting for the input on stdin");
    child.stdin.take().unwrap().write_all(b"late").unwrap();
    Done::of(child).ok();
    has(&server.last().raw, "late");
}

#[test]
fn jsonl_is_the_log_and_nothing_else() {
    let (sandbox, _server) = Sandbox::serving([
        Response::call("write_file", json!({"path": "a", "content": ""})),
        Response::text("hi"),
    ]);
    let done = sandbox.run(&["go", "--jsonl"]);
    has(&done.stderr, "--approval");
    assert_eq!(done.code, 3);
    let events = Done { code: 0, ..done }.lines();
    assert_eq!(events, sandbox.events());
    for (index, event) in events.iter().enumerate() {
        let keys: Vec<_> = event.as_object().unwrap().keys().collect();
        assert_eq!(
            keys,
            [
                "seq",
                "timestamp",
                "trace_id",
                "session_id",
                "run_id",
                "agent_name",
                "event_type",
                "data"
            ]
        );
        assert_eq!(event["seq"], index + 1);
    }
    assert_eq!(events.last().unwrap()["data"]["output"], "hi");
}

#[test]
fn with_no_provider_it_says_what_to_set_and_stores_nothing() {
    let sandbox = Sandbox::new();
    has(&sandbox.run(&["hi"]).fails_with("export OPENAI_API_KEY=").stderr, "OPENAI_BASE_URL=http");
    assert!(!sandbox.home.exists());
}

#[test]
fn a_failed_request_is_a_clear_error_and_the_session_goes_on() {
    let failures = [
        (
            Response::status(401, r#"{"error":{"message":"bad key sk-secret-123"}}"#),
            "HTTP 401: bad key [key]",
        ),
        (Response::status(400, "no such thing"), "HTTP 400: no such thing"),
        (Response::stream(), "empty reply"),
        (Response::stream().raw("data: [DONE]\n\n"), "empty reply"),
        (Response::text("  "), "empty reply"),
        (Response::stream().say("half"), "cut off"),
        (Response::stream().say("half").raw("data: {\"choi"), "cut off"),
        (Response::stream().say("half").frame(json!({"error": {"message": "boom"}})), "boom"),
        (Response::stream().say("long").end("length"), "output limit"),
        (Response::status(200, "<html>sign in</html>"), "web page"),
    ];
    std::thread::scope(|scope| {
        for (failure, cause) in failures {
            scope.spawn(move || {
                let server = Server::answering(move |_, request| {
                    if request.history().concat().contains("second") {
                        Response::text("fine")
                    } else {
                        failure.clone()
                    }
                });
                let sandbox = Sandbox::new()
                    .with("OPENAI_BASE_URL", &server.url)
                    .with("OPENAI_API_KEY", "sk-secret-123");
                sandbox.configure("agent: {retries: 1}");
                sandbox.run(&["first"]).fails_with(cause);
                assert_eq!(sandbox.run(&["-c", "second"]).ok().stdout, "fine\n", "{cause}");
                has(&server.last().head, "authorization: bearer sk-secret-123");
                lacks(&json!(sandbox.events()).to_string(), "sk-secret");
            });
        }
    });
}

#[test]
fn a_refused_connection_names_the_address() {
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &format!("http://{unused}/v1"));
    sandbox.run(&["hi"]).fails_with(&format!("Cannot reach http://{unused}: Connection refused"));
}

#[test]
fn escape_codes_never_reach_the_terminal_even_when_split() {
    let reply = Response::stream()
        .say("a\u{1b}")
        .sleep(20)
        .say("[?1049h \u{9b}2J \u{1b}]0;title b")
        .end("stop");
    let (sandbox, _server) = Sandbox::serving([reply]);
    assert_eq!(sandbox.run(&["\u{1b}[2J"]).ok().stdout, "a␛[?1049h \u{fffd}2J ␛]0;title b\n");
    let id = &sandbox.session_ids()[0];
    for view in [
        &["tui", "trace", id][..],
        &["tui", "trace", id, "--jsonl"],
        &["tui", "snapshot"],
        &["session", "list"],
    ] {
        assert!(!sandbox.run(view).ok().stdout.contains(['\u{1b}', '\u{9b}']), "{view:?}");
    }
}

#[test]
fn a_signal_keeps_the_partial_answer_and_sets_the_exit_code() {
    use nix::sys::signal::{SIGHUP, SIGINT, SIGTERM};
    for (sent, code, why) in
        [(SIGINT, 130, "by user"), (SIGTERM, 143, "was closed"), (SIGHUP, 129, "was closed")]
    {
        let (sandbox, _server) = Sandbox::serving([Response::stream().say("partial").hold()]);
        let child = sandbox.start(&["go"], "");
        sandbox.await_event("output_chunk");
        signal(child.id(), sent);
        let done = Done::of(child).fails_with(why);
        assert_eq!((done.code, done.stdout.as_str()), (code, "partial\n"));
    }
}

#[test]
fn flags_may_stand_before_the_subcommand_and_loose_words_are_not_sent() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.run(&["-m", "chat", "run", "hi"]).ok();
    sandbox.run(&["-c", "chat"]).ok();
    sandbox.run(&["fix", "the", "bug"]).fails_with("put it in quotes");
    sandbox.run(&["hi", "-m", ""]).fails_with("--model");
    sandbox.pipe(&["-f", "-"], "hi").fails_with("needs a prompt");
    assert_eq!((server.requests().len(), &server.last().body["model"]), (1, &json!("chat")));
    has(&sandbox.run(&["-w", ".", "session", "list"]).ok().stdout, "hi");
}

#[test]
fn the_originals_flags_do_what_they_say() {
    let (sandbox, server) = Sandbox::obeying();
    let quiet =
        ["code", "-p", "-q", "-t", "write_file", "--append-system-prompt", "Be terse.", "put a 1"];
    let done = sandbox.run(&quiet).ok();
    assert_eq!(
        (done.stdout.as_str(), done.stderr.as_str(), sandbox.has("a")),
        ("done\n", "", true)
    );
    has(server.last().body["messages"][0]["content"].as_str().unwrap(), "Be terse.");
    assert_eq!(server.last().body["tools"].as_array().unwrap().len(), 1);
    for flags in [&["--safe"][..], &["--approval", "none"]] {
        sandbox.run(&[flags, &["put b 1"]].concat());
        assert!(!sandbox.has("b"));
    }
    for flags in [&["--json"][..], &["--output-format", "jsonl"]] {
        assert_eq!(
            sandbox.run(&[flags, &["hi"]].concat()).lines()[0]["event_type"],
            "session_started"
        );
    }
    assert_eq!(
        sandbox.run(&["--json", "session", "list"]).json()["sessions"].as_array().unwrap().len(),
        5
    );
}

#[test]
fn a_switch_lasts_for_one_launch() {
    let (sandbox, _server) = Sandbox::obeying();
    has(&sandbox.say("/profile\nhi\n"), "Profiling ─");
    lacks(&sandbox.say("again\n"), "Profiling");
}

#[test]
fn completions_and_man_pages_cover_the_subcommands() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish"] {
        has(&sandbox.run(&["completions", shell]).ok().stdout, "fail-fast");
    }
    sandbox.write("completions", sandbox.run(&["completions", "bash"]).stdout);
    let offered = sandbox.sh("bash -c '. ./completions; COMP_WORDS=(praisonai tui si); COMP_CWORD=2; _praisonai praisonai si tui; echo $COMPREPLY'");
    assert_eq!(offered, "simulate\n");
    has(&sandbox.run(&["man"]).ok().stdout, "tui trace ID \\-\\-follow");
    sandbox.run(&["man", "-o", "man1"]).ok();
    has(&sandbox.read("man1/praisonai-tui-simulate.1"), "junit");
}
