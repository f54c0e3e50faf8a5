//! Costs, the window and compaction.

use serde_json::json;

use crate::support::*;

fn using(usage: serde_json::Value) -> Response {
    Response::stream()
        .say("ok")
        .frame(json!({"choices": [{"finish_reason": "stop"}], "usage": usage}))
}

/// A provider that refuses any body over `limit` bytes, and otherwise answers with `usual`.
fn cramped(
    limit: usize,
    usual: impl Fn(usize) -> Response + Send + Sync + 'static,
) -> (Sandbox, Server) {
    let server = Server::answering(move |index, request| match () {
        () if request.raw.len() > limit => {
            Response::status(400, r#"{"error":{"code":"context_length_exceeded"}}"#)
        }
        () if request.raw.contains("working notes") => Response::text("THE NOTES"),
        () => usual(index),
    });
    (Sandbox::new().with("OPENAI_BASE_URL", &server.url), server)
}

fn long_messages(count: usize) -> String {
    (0..count).map(|number| format!("message-{number} {}\n", "word ".repeat(400))).collect()
}

#[test]
fn costs_come_from_the_providers_usage_and_an_unknown_price_is_never_zero() {
    let usage = json!({"prompt_tokens": 100_000, "completion_tokens": 10_000, "prompt_tokens_details": {"cached_tokens": 60_000}, "completion_tokens_details": {"reasoning_tokens": 4000}});
    let (sandbox, _server) = Sandbox::serving([using(usage)]);
    let stats = |model: &str| sandbox.pipe(&["-m", model], "hi\n/cost\n").ok().stdout;
    // 40,000 at $2.50, 60,000 at $1.25 and 10,000 at $10 a million.
    for part in [
        "100,000 (60,000 cached)",
        "10,000 (4,000 reasoning)",
        "Total tokens:   110,000",
        "$0.2750",
    ] {
        has(&stats("gpt-4o-2024-08-06"), part);
    }
    has(&stats("gpt-4o-other"), "Estimated cost: unknown");
    assert!(sandbox.run(&["session", "list", "--json"]).json()["sessions"][0]["cost"].is_null());
    sandbox.configure("models: {gpt-4o-other: {input: 1, output: 2}}");
    has(&stats("gpt-4o-other"), "$0.1200");
}

#[test]
fn max_cost_stops_a_run_and_refuses_to_guess() {
    let server = Server::answering(|index, _| {
        Response::call("read_file", json!({"path": format!("f{index}")}))
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    sandbox.configure("models: {m: {input: 10000, output: 0}}");
    sandbox.run(&["go", "-m", "m", "--max-cost", "0.25"]).fails_with("has cost $0.3000");
    assert_eq!(server.requests().len(), 3);
    sandbox.run(&["-c", "go", "-m", "unpriced", "--max-cost", "5"]).fails_with("price is unknown");
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn context_asks_a_local_server_for_its_window_and_profile_times_a_turn() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    server.list(json!({"data": [{"id": "local", "meta": {"n_ctx": 8192}}]}));
    let done = sandbox.pipe(&[], "/profile\nhi\n/context\n").ok();
    ["Profiling enabled", "of 8,192 tokens", "Tools:", "Compacts at:        4,915"]
        .iter()
        .for_each(|part| has(&done.stdout, part));
    ["First token at:", "Total:"].iter().for_each(|part| has(&done.stderr, part));
}

#[test]
fn a_server_that_silently_cuts_the_prompt_is_noticed() {
    let (sandbox, _server) =
        Sandbox::serving([using(json!({"prompt_tokens": 2048, "completion_tokens": 1}))]);
    has(&sandbox.pipe(&["go"], "word ".repeat(15_000)).ok().stderr, "may have cut the prompt");
}

#[test]
fn compact_keeps_the_newest_turns_is_one_small_event_and_survives_a_resume() {
    let (sandbox, server) = cramped(usize::MAX, |_| Response::text("ok"));
    let done = sandbox.pipe(&[], format!("/compact\n{}/compact\n", long_messages(6))).ok();
    has(&done.stdout, "Nothing to compact");
    has(&done.stdout, "tokens (12 → 6 messages)");
    has(&server.last().raw, "message-0");
    sandbox.run(&["-c", "next"]).ok();
    let history = server.last().history();
    assert!(
        history.len() == 5
            && history[0].contains("[Previous conversation summary]: THE NOTES")
            && history[0].contains("message-4")
    );
    let [compacted] = sandbox.logged("compacted").try_into().unwrap();
    assert_eq!((&compacted["summary"], &compacted["keep_from"]), (&json!("THE NOTES"), &json!(8)));
    // Of the four messages that are cut, a quarter may stay word for word.
    assert_eq!(compacted["kept"]["messages"].as_array().unwrap().len(), 1);
    assert_eq!(sandbox.logged("message_submitted").len(), 7);
}

#[test]
fn compaction_runs_by_itself_between_turns_and_between_steps() {
    let (sandbox, server) = cramped(usize::MAX, |_| Response::text("ok"));
    sandbox.configure("models: {m: {window: 8000}}");
    has(&sandbox.pipe(&["-m", "m"], long_messages(20)).ok().stderr, "Compacted context");
    assert!(server.requests().iter().all(|request| request.raw.len() < 8000 * 3));

    let (sandbox, server) = cramped(usize::MAX, |index| match index {
        ..25 => Response::stream().calls(&[
            ("read_file", json!({"path": "f", "offset": index + 1})),
            ("list_files", json!({})),
        ]),
        _ => Response::text("finished"),
    });
    sandbox.configure("models: {m: {window: 8000}}");
    sandbox.write("f", "some line of text\n".repeat(150));
    assert_eq!(sandbox.run(&["THE TASK", "-m", "m"]).ok().stdout, "finished\n");
    assert!(
        sandbox.logged("compacted").len() > 2
            && server.requests().iter().all(|request| request.raw.len() < 8000 * 3)
    );
    has(&server.last().history()[0], "THE TASK");
}

#[test]
fn an_overflow_is_healed_even_when_the_history_is_too_big_to_summarise_at_once() {
    let (roomy, _server) = cramped(usize::MAX, |_| Response::text("ok"));
    roomy.pipe(&[], long_messages(40)).ok();
    let (_, server) = cramped(16_000, |_| Response::text("healed"));
    assert_eq!(
        roomy.with("OPENAI_BASE_URL", &server.url).run(&["-c", "next"]).ok().stdout,
        "healed\n"
    );
    assert!(
        server
            .requests()
            .iter()
            .filter(|request| request.raw.contains("Notes so far:\\nTHE NOTES"))
            .count()
            > 1
    );
    has(server.last().history().last().unwrap(), "next");
}

#[test]
fn a_result_too_large_for_the_window_is_shortened() {
    let (sandbox, server) = cramped(20_000, |index| {
        if index == 0 {
            Response::call("read_file", json!({"path": "f"}))
        } else {
            Response::text("read")
        }
    });
    sandbox.write("f", "a fairly long line of text\n".repeat(1500));
    assert_eq!(sandbox.run(&["go"]).ok().stdout, "read\n");
    has(&server.last().raw, "left out to save context");
}

#[test]
fn without_a_summary_an_outline_stands_in_and_a_message_that_cannot_fit_ruins_nothing() {
    let server = Server::answering(|_, request| {
        if request.raw.len() > 14_000 || request.raw.contains("working notes") {
            Response::status(400, "prompt is too long")
        } else {
            Response::text("ok")
        }
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    has(&sandbox.pipe(&[], long_messages(6)).ok().stderr, "an outline stands in");
    has(&server.last().raw, "The user asked: message-0");
    sandbox.pipe(&["-c", "huge"], "x".repeat(50_000)).fails_with("does not fit");
    assert_eq!(sandbox.run(&["-c", "small"]).ok().stdout, "ok\n");
}

#[test]
fn a_result_that_fits_the_window_reaches_the_model_whole() {
    let sandbox = Sandbox::new();
    sandbox.configure("model: m\nmodels: {m: {window: 8192}}");
    sandbox.sh("seq -f 'line %g of file 1' 700 > f");
    has(&sandbox.call("read_file", json!({"path": "f"})), "line 350 of");
}
