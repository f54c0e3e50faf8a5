//! `tui simulate`.

use std::fs;

use serde_json::json;

use crate::support::*;

fn simulate(script: &str, flags: &[&str]) -> Done {
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", script);
    sandbox.run(&[&["tui", "simulate", "s.yaml"], flags].concat())
}

#[test]
fn every_fixture_passes_and_ends_in_its_recorded_state() {
    let sandbox = Sandbox::new();
    for entry in fs::read_dir(fixture("scripts")).unwrap() {
        let path = entry.unwrap().path();
        let (name, script) = (path.file_stem().unwrap().to_str().unwrap(), path.to_str().unwrap());
        let run = || sandbox.run(&["tui", "simulate", script, "--assert", "--jsonl"]).ok();
        let first = run();
        assert_eq!(first.stdout, run().stdout, "{name} is not repeatable");
        let results =
            first.lines().into_iter().filter(|event| event["event_type"] == "tool_call_completed");
        let results: String = results
            .map(|event| format!("{} {}\n", event["data"]["tool"], event["data"]["content"]))
            .collect();
        let state = sandbox.run(&["tui", "snapshot", "-s", name]).ok().stdout;
        insta::assert_snapshot!(name, format!("{}\n{results}", state.split_once('\n').unwrap().1));
    }
    assert!(sandbox.session_ids().is_empty());
    assert_eq!(fs::read_dir(&sandbox.work).unwrap().count(), 0);
}

#[test]
#[ignore = "needs PRAISONAI_TEST_DATA"]
fn the_manuals_script_passes_unchanged() {
    let script = test_data("samples/simulation_script.yaml");
    has(
        &Sandbox::new().run(&["tui", "simulate", script.to_str().unwrap(), "--assert"]).ok().stdout,
        "Passed: 1",
    );
}

#[test]
fn a_wrong_expectation_fails_only_under_assert_and_the_run_goes_on() {
    let script = "steps:\n- action: Model\n  args: {model: a}\n  expected: {model: b, message_count: 0}\n- action: sleep\n  expected: {queued_count: 1}";
    let done = simulate(script, &["--assert"]);
    assert_eq!(done.code, 1);
    for part in [
        "Passed: 1",
        "Failed: 2",
        "✗ Step 0: Expected model=b, got a (s.yaml:4)",
        "Step 1: Expected queued_count=1, got 0",
    ] {
        has(&done.stdout, part);
    }
    simulate(script, &[]).ok();
}

#[test]
fn a_misspelling_is_an_error_with_its_place_and_the_nearest_name() {
    let cases = [
        (
            "steps:\n- action: sumbit",
            "s.yaml:2:11: Step 0 (sumbit): unknown action `sumbit`. Did you mean `submit`?",
        ),
        (
            "steps:\n- action: submit\n  args:\n    agent: A\n    contnet: hi",
            "s.yaml:5:5: Step 0 (submit): unknown argument `contnet`. Did you mean `content`?",
        ),
        (
            "steps:\n- action: sleep\n  expected: {mesage_count: 2}",
            "s.yaml:3:14: Step 0 (sleep): unknown `expected` key `mesage_count`. Did you mean `message_count`?",
        ),
        (
            "steps:\n- action: sleep\n  expect: {model: a}",
            "s.yaml:3:3: unknown key `expect`. Did you mean `expected`?",
        ),
        (
            "steps:\n- action: wait\n  args: {condition: idel}",
            "unknown condition `idel`. Did you mean `idle`?",
        ),
        ("steps:\n- action: navigate\n  args: {screen: qeue}", "Did you mean `queue`?"),
        ("steps:\n- action: snapshot\n  args: {a: 1}", "unknown argument `a`"),
        ("steps:\n- action: sleep\n  args: {seconds: -1}", "s.yaml:3:10"),
        (
            "mock: {responses: {a: {contnt: b}}}\nsteps: [{action: sleep}]",
            "Did you mean `content`?",
        ),
        (
            "files: {../out: x}\nsteps: [{action: sleep}]",
            "not a relative path inside the workspace",
        ),
        ("session_id: ../x\nsteps: [{action: sleep}]", "cannot be a session id"),
        ("steps: []", "no steps"),
    ];
    for (script, error) in cases {
        assert_eq!(simulate(script, &[]).fails_with(error).stdout, "");
    }
    Sandbox::new().run(&["tui", "simulate", "nope.yaml"]).fails_with("Script not found: nope.yaml");
}

#[test]
fn json_and_files_from_windows_give_the_same_events() {
    let yaml = "session_id: s\nsteps:\n- action: submit\n  args:\n    content: |\n      no 😀\n- action: wait\n";
    let json = "{\n\t\"session_id\": \"s\",\n\t\"steps\": [{\"action\": \"submit\", \"args\": {\"content\": \"no \\ud83d\\ude00\\n\"}}, {\"action\": \"wait\"}]}";
    let clean = simulate(yaml, &["--jsonl"]).ok().stdout;
    assert_eq!(simulate(json, &["--jsonl"]).ok().stdout, clean);
    assert_eq!(
        simulate(&format!("\u{feff}{}", yaml.replace('\n', "\r\n")), &["--jsonl"]).ok().stdout,
        clean
    );
}

#[test]
fn the_seed_decides_which_prompts_fail() {
    let failures = |seed| {
        let steps: Vec<_> = (0..20)
            .map(|n| json!({"action": "submit", "args": {"content": format!("q{n}")}}))
            .collect();
        let script = json!({"mock": {"seed": seed, "simulate_errors": true, "error_rate": 0.5}, "steps": ([steps, vec![json!({"action": "wait"})]].concat())});
        let events = simulate(&script.to_string(), &["--jsonl"]).lines();
        events
            .into_iter()
            .filter(|event| event["event_type"] == "run_failed")
            .map(|e| e["run_id"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(failures(1), failures(1));
    assert_ne!(failures(1), failures(2));
}

#[test]
fn a_command_runs_for_real_only_when_asked_and_files_stay_inside() {
    let outside = Sandbox::new();
    let escape =
        json!({"name": "write_file", "arguments": {"path": outside.work.join("x"), "content": ""}});
    let command = json!({"name": "execute_command", "arguments": {"command": "cat a"}});
    let script = json!({
        "approval": "auto", "files": {"a": "real output"},
        "mock": {"responses": {"go": {"tool_calls": [escape, command]}}},
        "steps": [{"action": "submit", "args": {"content": "go"}}, {"action": "wait"}],
    });
    simulate(&script.to_string(), &["--jsonl"]).fails_with("no result for the command `cat a`");
    has(&simulate(&script.to_string(), &["--jsonl", "--run-commands"]).ok().stdout, "real output");
    assert!(!outside.has("x"));
}

#[test]
fn waits_and_scripts_time_out() {
    let slow = "mock: {default_delay: 10}\nsteps:\n- {action: submit, args: {content: hello}}\n- {action: wait, args: {timeout: 5}}";
    simulate(slow, &["--assert", "--jsonl"]).fails_with("Wait condition 'idle' timed out");
    simulate(slow, &["--timeout", "2", "--jsonl"]).fails_with("Simulation timed out after 2s");
    simulate("steps: [{action: approve}]", &["--jsonl"]).fails_with("no tool call is waiting");
}

#[test]
fn a_real_model_is_used_only_behind_its_variable() {
    let (sandbox, _server) = Sandbox::serving([Response::text("really")]);
    sandbox.write("s.yaml", "steps:\n- {action: submit, args: {content: hello}}\n- {action: wait}");
    let arguments = ["tui", "simulate", "s.yaml", "--real-llm"];
    sandbox
        .run(&arguments)
        .fails_with("Real LLM mode requires PRAISONAI_REAL_LLM=1 environment variable");
    has(&sandbox.with("PRAISONAI_REAL_LLM", "1").run(&arguments).ok().stdout, "really");
}

#[test]
fn recorded_replies_play_back_in_order() {
    let sandbox = Sandbox::new();
    let steps = "steps:\n- {action: submit, args: {content: PROMPT}}\n- {action: wait}";
    sandbox.write(
        "record.yaml",
        format!(
            "mock: {{record_mode: true, playback_file: t.jsonl}}\n{}",
            steps.replace("PROMPT", "hello")
        ),
    );
    sandbox.write(
        "play.yaml",
        format!("mock: {{playback_file: t.jsonl}}\n{}", steps.replace("PROMPT", "error")),
    );
    sandbox.run(&["tui", "simulate", "record.yaml"]).ok();
    has(&sandbox.run(&["tui", "simulate", "play.yaml"]).ok().stdout, "Hello! I'm a mock");
}

#[test]
fn a_script_is_asked_about_a_command_that_only_reads_unless_it_says_otherwise() {
    let script = |settings: &str, answer: &str| {
        format!(
            "{settings}
invariants: true
commands: {{ls: {{output: a}}}}
mock: {{replies: [{{tool_calls: [{{name: execute_command, arguments: {{command: ls}}}}]}}, {{content: Done}}]}}
steps: [{{action: submit, args: {{content: go}}}}, {answer}{{action: wait, expected: {{tools: [{{outcome: ok}}]}}}}]"
        )
    };
    simulate(&script("", "{action: approve}, "), &["--assert"]).ok();
    simulate(&script("unasked_reads: true", ""), &["--assert"]).ok();
    simulate(&script("unasked_reads: true\napproval: plan", ""), &["--assert"]).ok();
    assert_eq!(simulate(&script("approval: plan", ""), &["--assert"]).code, 1);
}

#[test]
fn the_demo_needs_no_file_and_no_key() {
    let sandbox = Sandbox::new();
    let script = fixture("scripts/demo.yaml");
    let from_file = sandbox.run(&["tui", "simulate", script.to_str().unwrap(), "--assert"]).ok();
    assert_eq!(sandbox.run(&["tui", "simulate", "--demo"]).ok().stdout, from_file.stdout);
}
