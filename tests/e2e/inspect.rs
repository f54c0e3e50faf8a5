//! `tui snapshot` and `tui trace`, from another process.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_streaming_session_can_be_inspected_and_followed() {
    let (sandbox, server) =
        Sandbox::serving([Response::stream().say("so far").hold().say(", and more").end("stop")]);
    let session = sandbox.start(&["go"], "");
    sandbox.await_event("output_chunk");
    let snapshot = sandbox.run(&["tui", "snapshot", "--json"]).json();
    assert_eq!(
        (&snapshot["is_processing"], &snapshot["streaming_content_length"]),
        (&json!(true), &json!(6))
    );
    assert_eq!(snapshot["recent_runs"][0]["state"], "running");
    has(&sandbox.run(&["tui", "snapshot"]).ok().stdout, "[Streaming] (6 chars)");

    let id = snapshot["session_id"].as_str().unwrap();
    let mut follower =
        sandbox.start(&["tui", "trace", id, "--follow", "--jsonl", "--limit", "1"], "");
    let lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut events = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(events.next().unwrap()["data"]["content"], "so far");
    server.release();
    assert_eq!(events.next().unwrap()["data"]["content"], ", and more");
    assert!(events.any(|event| event["event_type"] == "run_completed"));
    follower.kill().unwrap();
    follower.wait().unwrap();
    Done::of(session).ok();
}

#[test]
fn a_run_can_be_traced_and_shown_by_its_prefix() {
    let (sandbox, _server) = Sandbox::serving([Response::text("one"), Response::text("two")]);
    sandbox.pipe(&[], "a\nb\n").ok();
    let run = sandbox
        .events()
        .iter()
        .find_map(|event| event["run_id"].as_str().map(str::to_owned))
        .unwrap();
    let traced = sandbox.run(&["tui", "trace", &run[..6], "--jsonl"]).lines();
    assert!(traced.len() > 3 && traced.iter().all(|event| event["run_id"] == run.as_str()));
    assert_eq!(
        sandbox.run(&["tui", "snapshot", "-j", "-r", &run]).json()["run"]["output_content"],
        "one"
    );
    sandbox.run(&["tui", "trace", "zzz"]).fails_with("No session or run found for: zzz");
}

#[test]
fn a_trace_is_added_to_a_trace_and_to_no_other_file() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write("export.json", "{}");
    sandbox.run(&["hi", "--trace-file", "export.json"]).fails_with("is not a trace");
    assert_eq!(sandbox.read("export.json"), "{}");
    (0..2).for_each(|_| drop(sandbox.run(&["hi", "--trace-file", "trace.json"]).ok()));
    assert_eq!(sandbox.read("trace.json").matches("run_completed").count(), 2);
}
