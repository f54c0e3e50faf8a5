//! Patterns, suites of scripts, the schema and the search for faults.

use std::fs;

use crate::support::*;

const PASSES: &str = "steps: [{action: submit, args: {content: hello}}, {action: wait, expected: {message_count: 2}}]";

#[test]
fn each_kind_of_pattern_can_fail_and_says_how() {
    let sandbox = Sandbox::new();
    for (expected, message) in [
        ("reply: {contains: Bye}", "Expected reply to contain \"Bye\", got \"Hello!"),
        ("reply: {matches: '^\\d'}", "to match /^\\d/"),
        ("total_tokens: {min: 1, max: 5}", "total_tokens to be at most 5, got 20"),
        ("last_messages.0.role: assistant", "last_messages.0.role=assistant, got user"),
        ("last_messages.9.role: {not: user}", "last_messages.9 to exist"),
        ("request.messages: {not: {contains: hello}}", "not to contain \"hello\""),
        ("files.none: {not: {contains: x}}", "Expected files.none to contain"),
        ("events: [run_completed, run_started]", "to have \"run_completed\", then \"run_started\""),
        ("tools: {not: {contains: {tool: read_fil}}}", "read_file"),
        ("request.messages: {length: 9}", "request.messages.length=9, got 2"),
        ("files: {a: \"1\\n3\\n\"}", "-3\n      +2"),
    ] {
        sandbox.write("s.yaml", format!("files: {{a: \"1\\n2\\n\"}}\nsteps:\n- {{action: submit, args: {{content: hello}}}}\n- action: wait\n  expected:\n    {expected}"));
        let done = sandbox.run(&["tui", "simulate", "s.yaml", "--assert"]);
        assert_eq!(done.code, 1, "{done:?}");
        [message, "(s.yaml:6)", "Last events:"].iter().for_each(|part| has(&done.stdout, part));
    }
}

#[test]
fn a_pattern_that_cannot_work_is_a_broken_script() {
    let sandbox = Sandbox::new();
    let deep = format!("reply: {}{}", "[".repeat(5000), "]".repeat(5000));
    for (expected, cause) in [
        ("events: [run_complete]", "run_completed"),
        ("reply: {matches: '('}", "not a regular expression"),
        ("last_messages.0.rol: {not: user}", "role"),
        ("tools: {not: {contains: {name: grep}}}", "name"),
        ("reply: {not: {min: 1}}", "never"),
        ("total_tokens: {not: {min: 5, max: 1}}", "never"),
        ("events: {not: run_completed}", "Put the event in a list"),
        ("total_tokens: {not: {contains: x}}", "never"),
        ("reply: {not: {snapshot: x}}", "snapshot"),
        ("files: {../x: a}", "inside the workspace"),
        (&deep, "s.yaml:1"),
    ] {
        sandbox.write("s.yaml", format!("steps: [{{action: wait, expected: {{{expected}}}}}]"));
        assert_eq!(sandbox.run(&["tui", "simulate", "s.yaml"]).fails_with(cause).code, 2);
    }
}

#[test]
fn a_suite_is_sharded_and_reported_and_its_exit_code_tells_failed_from_broken() {
    let sandbox = Sandbox::new();
    let run =
        |flags: &[&str]| sandbox.run(&[&["tui", "simulate", "suite", "--assert"], flags].concat());
    sandbox.write("suite/notes.txt", "");
    run(&[]).fails_with("No script found in suite");
    sandbox.write("suite/a.yaml", PASSES);
    sandbox.write("suite/b/<&>.yml", PASSES.replace('2', "3"));
    sandbox.write("suite/c.yaml", format!("\u{feff}{PASSES}\r\n"));
    has(&run(&["--shard", "1/2"]).ok().stdout, "2 passed, 0 failed");
    assert_eq!(run(&["--shard", "2/2"]).code, 1);
    sandbox.write("suite/d.json", "{");
    assert_eq!(run(&["--junit", "out/j.xml"]).code, 2);
    for part in [
        r#"tests="4" failures="1" errors="1""#,
        "suite/b/&lt;&amp;&gt;.yml",
        "<failure message=\"Step 1: Expected message_count=3",
    ] {
        has(&sandbox.read("out/j.xml"), part);
    }
    let sandbox = sandbox.with("RAYON_NUM_THREADS", "1");
    has(
        &sandbox.run(&["tui", "simulate", "suite", "--assert", "--fail-fast"]).stdout,
        "1 passed, 1 failed, 0 broken, 2 not run",
    );
}

#[test]
fn the_seed_decides_which_requests_fail() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.yaml",
        format!(
            "mock: {{simulate_errors: true, error_rate: 0.5}}\nsteps:\n{}- action: wait",
            "- {action: submit, args: {content: x}}\n".repeat(12)
        ),
    );
    let run =
        |seed| sandbox.run(&["tui", "simulate", "s.yaml", "--jsonl", "--seed", seed]).ok().stdout;
    assert!(run("1") == run("1") && run("1") != run("2"));
}

#[test]
#[cfg(target_os = "linux")]
fn real_commands_are_sandboxed_in_every_mode() {
    let sandbox = Sandbox::new();
    let call = "{name: execute_command, arguments: {command: 'touch inside; touch ~/outside'}}";
    sandbox.write("s.yaml", format!("approval: bypass\nmock: {{replies: [{{tool_calls: [{call}]}}]}}\nsteps: [{{action: submit, args: {{content: x}}}}, {{action: wait, expected: {{files.inside: ''}}}}]"));
    sandbox.run(&["tui", "simulate", "s.yaml", "--assert", "--run-commands"]).ok();
    assert!(!sandbox.user_home.join("outside").exists());
}

#[test]
fn the_schema_names_every_action_and_key() {
    let schema = Sandbox::new().run(&["tui", "schema"]).json();
    let steps = schema["definitions"]["Action"]["oneOf"].as_array().unwrap();
    let crash = steps.iter().find(|step| step["properties"]["action"]["const"] == "crash").unwrap();
    assert_eq!(crash["required"], serde_json::json!(["action"]));
    has(crash["properties"]["expected"]["propertyNames"]["pattern"].as_str().unwrap(), "|files|");
    assert!(schema["definitions"]["MockConfig"]["properties"]["replies"].is_object());
}

#[test]
fn a_few_hundred_random_scripts_break_no_invariant() {
    has(
        &Sandbox::new().run(&["tui", "explore", "--runs", "200"]).ok().stderr,
        "No fault in 200 runs",
    );
    // A retry that waits behind a compaction, and then a crash.
    let retry = "14992";
    // A patch of several files by an agent in the background, and a change of mode during a checkpoint.
    for seed in [retry, "780712", "862112"] {
        Sandbox::new().run(&["tui", "explore", "--seed", seed, "--runs", "1"]).ok();
    }
}

#[test]
fn scripts_that_scan_their_workspaces_run_side_by_side() {
    let sandbox = Sandbox::new();
    (0..8).for_each(|copy| {
        _ = fs::copy(fixture("scripts/faults.yaml"), sandbox.work.join(format!("{copy}.yaml")))
            .unwrap();
    });
    has(&sandbox.run(&["tui", "simulate", ".", "--assert"]).ok().stdout, "8 passed");
}
