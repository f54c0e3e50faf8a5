//! Trying a failed request again.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

fn busy(status: u16) -> Response {
    Response::status(status, "busy").header("Retry-After", "0")
}

#[test]
fn a_passing_failure_is_retried_and_the_text_comes_once() {
    let (sandbox, server) =
        Sandbox::serving([busy(429), busy(529), Response::stream(), Response::text("once")]);
    let done = sandbox.run(&["go"]).ok();
    assert_eq!((done.stdout.as_str(), server.requests().len()), ("once\n", 4));
    has(&done.stderr, "HTTP 429: busy. Retry 1 of 14 in 0 s.");
}

#[test]
fn retries_are_bounded_and_none_is_made_where_waiting_cannot_help() {
    let daily = json!([{"error": {"message": "quota", "details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}}]);
    let cases = [
        (busy(429), 15),
        (busy(500), 5),
        (busy(401), 1),
        (busy(500).header("x-should-retry", "false"), 1),
        (Response::status(429, r#"{"error":{"code":"insufficient_quota"}}"#), 1),
        (Response::status(429, daily.to_string()), 1),
        (Response::status(429, "later").header("Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"), 1),
    ];
    for (response, requests) in cases {
        let (sandbox, server) = Sandbox::serving([response]);
        sandbox.run(&["go"]).fails_with("HTTP");
        assert_eq!(server.requests().len(), requests);
    }
}

#[test]
fn text_in_a_pipe_is_never_doubled_and_on_a_terminal_it_is_replaced() {
    let responses = || [Response::stream().say("half").sleep(100), Response::text("whole")];
    let (sandbox, server) = Sandbox::serving(responses());
    assert_eq!(
        (sandbox.run(&["go"]).fails_with("cut off").stdout.as_str(), server.requests().len()),
        ("half\n", 1)
    );

    let (sandbox, server) = Sandbox::serving(responses());
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("go");
    terminal.enter("next");
    eventually("the second turn", || server.requests().len() == 3);
    terminal.see_finished("whole");
    lacks(&terminal.screen(), "half");
    assert_eq!(server.last().history(), ["user: go", "assistant: whole", "user: next"]);
}

#[test]
fn the_countdown_is_shown_and_esc_or_ctrl_c_ends_it() {
    for key in ["\x1b", "\x03"] {
        let (sandbox, server) =
            Sandbox::serving([Response::refusal(429, "Please try again in 1m40s.")]);
        let mut terminal = Terminal::repl(&sandbox, &[]);
        terminal.enter("go");
        terminal.see("Retrying in 99s");
        terminal.keys(key);
        terminal.see_finished("Turn interrupted by user.");
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn pings_keep_a_reply_alive_for_four_times_the_timeout_and_no_longer() {
    let quiet =
        (0..20).fold(Response::stream(), |response, _| response.raw(": ping\n\n").sleep(75));
    let (sandbox, server) = Sandbox::serving([quiet.say("late").end("stop")]);
    sandbox.configure("agent: {stall_timeout: 1}");
    assert_eq!((sandbox.run(&["go"]).ok().stdout.as_str(), server.requests().len()), ("late\n", 1));

    let pings = (0..2000).fold(Response::stream(), |response, _| {
        response.raw(": ping\n\ndata: {\"type\":\"keepalive\"}\n\n").sleep(20)
    });
    let (sandbox, server) = Sandbox::serving([pings]);
    sandbox.configure("agent: {stall_timeout: 0.25}");
    sandbox.run(&["go"]).fails_with("no progress for");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_cut_off_call_is_never_run_and_never_replayed() {
    for reason in ["length", "tool_calls"] {
        let call = json!({"index": 0, "id": "c", "function": {"name": "write_file", "arguments": "{\"path\":\"a\",\"content\":\"hal"}});
        let (sandbox, server) = Sandbox::serving([Response::stream()
            .frame(json!({"choices": [{"delta": {"tool_calls": [call]}}]}))
            .end(reason)]);
        sandbox.run(&["go", "--approval", "auto"]).fails_with("repeated the same call");
        has(&server.last().history()[2], "smaller pieces");
        assert_eq!(
            server.last().body["messages"][2]["tool_calls"][0]["function"]["arguments"],
            "{}"
        );
        assert!(!sandbox.has("a"));
    }
}

#[test]
fn retry_goes_on_from_the_failed_step_without_running_a_tool_again() {
    let call = Response::call("execute_command", json!({"command": "echo x >> ran"}));
    let (sandbox, server) = Sandbox::serving([call, busy(401), Response::text("done")]);
    let done = sandbox
        .pipe(&["--approval", "auto"], "go\n/retry\n/retry\n")
        .fails_with("nothing to retry");
    assert_eq!((done.stdout.as_str(), sandbox.read("ran").as_str()), ("done\n", "x\n"));
    assert_eq!(server.last().raw, server.requests()[1].raw);
}
