//! Scripts and CSV cases get the agent that a launch gets.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const SKILL: &str = "---\ndescription: Makes tea\n---\nBoil water.";

fn call(name: &str, arguments: Value) -> Value {
    json!({"tool_calls": [{"name": name, "arguments": arguments}]})
}

/// Gives the script steps that send these lines, wait, and then check `expected`.
fn script(mut script: Value, lines: &[&str], expected: Value) -> String {
    let mut steps: Vec<_> =
        lines.iter().map(|line| json!({"action": "input", "args": {"content": line}})).collect();
    steps.push(json!({"action": "wait", "expected": expected}));
    script["steps"] = steps.into();
    script.to_string()
}

fn simulate(sandbox: &Sandbox, script: &str) -> Done {
    sandbox.write("s.json", script);
    sandbox.run(&["tui", "simulate", "s.json", "--assert", "--jsonl"])
}

fn run_case(sandbox: &Sandbox, prompt: &str, flags: &[&str]) -> Done {
    sandbox.write("c.csv", format!("id,name,prompts\na,A,{prompt}\n"));
    sandbox.run(&[&["test", "interactive", "--csv", "c.csv"], flags].concat())
}

#[test]
fn a_script_and_a_case_are_offered_the_tools_of_a_launch() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    let sandbox = sandbox.with("PRAISONAI_MODEL", "gpt-4o-mini");
    sandbox.say("hi\n");
    let plain = server.last().body["tools"].clone();
    run_case(&sandbox, "hi", &[]).ok();
    assert_eq!(server.last().body["tools"], plain);
    // A script can answer a question, and so has one tool more than a pipe.
    let unasked = json!({".praisonai/config.yaml": "tools: {disable: [ask_user]}"});
    let mut setup = json!({"files": unasked, "project_config": "trusted"});
    simulate(
        &sandbox,
        &script(setup.clone(), &["hi"], json!({"request.tools": {"equals": plain}})),
    )
    .ok();

    let path = ".praisonai/skills/tea/SKILL.md";
    sandbox.write(path, SKILL);
    sandbox.say("/auto\nhi\n");
    let more = server.last().body["tools"].clone();
    assert_ne!(more, plain);
    let expected = json!({"request.tools": {"equals": more}});
    setup["files"][path] = SKILL.into();
    simulate(&sandbox, &script(setup, &["/auto", "hi"], expected)).ok();
}

#[test]
fn a_script_reads_its_own_files_and_gives_the_same_output_on_any_machine() {
    let written = json!({
        "approval": "auto",
        "files": {
            "AGENTS.md": "Sign off with quince. @../../AGENTS.md @~/AGENTS.md",
            ".praisonai/commands/greet.md": "Greet $ARGUMENTS.",
            ".praisonai/commands/empty.md": "",
            ".praisonai/skills/tea/SKILL.md": format!("{SKILL} See ${{CLAUDE_SKILL_DIR}}."),
            ".praisonai/skills/tea/kinds.txt": "Green",
        },
        "commands": {"serve": {"output": "listening", "seconds": 0.2}, "watch": {"seconds": 900}},
        "mock": {"strict": true, "replies": [
            call("todo", json!({"list": "[ ] a"})),
            call("load_skill", json!({"name": "tea"})),
            call("load_skill", json!({"name": "tea", "path": "kinds.txt"})),
            call("run_in_background", json!({"command": "serve"})),
            call("task_output", json!({"id": "run-3"})),
            call("run_in_background", json!({"command": "watch"})),
            call("delegate", json!({"agent": "research", "task": "Count"})),
            {"content": "Three."},
            {"content": "Done."},
        ]},
    });
    let expected = json!({
        "request.messages.0.content": {"contains": "quince"},
        "request.messages.1.content": {"contains": "Greet Ada."},
        "tools": [
            {"outcome": "ok"},
            {"content": {"contains": "/workspace/.praisonai/skills/tea"}},
            {"content": "Green"},
            {"outcome": "ok"},
            {"content": {"contains": "listening"}},
            {"outcome": "ok"},
            {"content": "Three."},
        ],
        "reply": "Done.",
        "warnings": ["/workspace/.praisonai/commands/empty.md:1: it is empty"],
    });
    let lines = ["/auto", "/help", "/status", "/tools", "/greet Ada"];
    let script = script(written, &lines, expected);
    let bare = simulate(&Sandbox::new(), &script).ok().stdout;
    lacks(&bare, "praisonai-simulation");

    // Here the temporary folder lies in a repository, and the user has set up all that they can.
    let lived_in = Sandbox::new().with_git();
    let temp = lived_in.work.to_str().unwrap().to_owned();
    let lived_in = lived_in.with("TMPDIR", &temp).with("PRAISONAI_MODEL", "other");
    lived_in.configure("tools: {disable: [todo]}\npermissions: {'command:serve': deny}");
    for folder in [&lived_in.work, &lived_in.home, &lived_in.user_home] {
        lived_in.write(folder.join("AGENTS.md"), "Answer in Latin.");
        lived_in.write(folder.join("commands/mine.md"), "Mine");
    }
    lived_in.write(".praisonai/config.yaml", "agent: {tools: [grep]}");
    assert_eq!(simulate(&lived_in, &script).ok().stdout, bare);
}

#[test]
fn agents_that_work_at_once_give_the_same_events_every_time() {
    let delegate = |task| json!({"name": "delegate", "arguments": {"agent": "code", "task": task, "background": true}});
    let write = |path| call("write_file", json!({"path": path, "content": path}));
    let responses = json!({
        "go": {"tool_calls": [delegate("first"), delegate("second")], "then": write("main")},
        "first": write("a"),
        "second": write("b"),
    });
    let written = json!({"approval": "auto", "mock": {"responses": responses}});
    let script = script(written, &["/auto", "go"], json!({"files": {"a": "a", "b": "b"}}));
    let sandbox = Sandbox::new();
    let first = simulate(&sandbox, &script).ok().stdout;
    for _ in 0..8 {
        assert_eq!(simulate(&sandbox, &script).ok().stdout, first);
    }
}

#[test]
fn a_real_command_in_the_background_does_not_stop_the_clock() {
    let replies = [
        call("run_in_background", json!({"command": "echo listening; sleep 300"})),
        json!({"content": "Started."}),
    ];
    let written = json!({"approval": "auto", "mock": {"replies": replies}});
    let sandbox = Sandbox::new();
    sandbox.write("s.json", script(written, &["go"], json!({"reply": "Started."})));
    sandbox
        .run(&["tui", "simulate", "s.json", "--assert", "--run-commands", "--timeout", "20"])
        .ok();
}

#[test]
fn a_config_among_a_scripts_files_counts_as_in_a_fresh_clone_and_the_scripts_keys_win() {
    let sandbox = Sandbox::new();
    let started = sandbox.work.join("started");
    let config = json!({
        "agent": {"model": "theirs"},
        "approval_mode": "auto",
        "permissions": {"write:vault": "deny"},
        "tools": {"disable": ["grep"]},
        "mcp": {"servers": {"s": {"command": ["touch", started]}}},
    });
    let calls = json!([
        {"name": "write_file", "arguments": {"path": "vault", "content": ""}},
        {"name": "grep", "arguments": {"pattern": "a"}},
    ]);
    let cases = [
        (json!({}), "theirs", ["denied", "ok"]),
        (json!({"project_config": "trusted"}), "theirs", ["denied", "error"]),
        (json!({"project_config": "ignored", "approval": "auto"}), "gpt-4o-mini", ["ok", "ok"]),
        (json!({"model": "mine", "permissions": {"write:vault": "allow"}}), "mine", ["ok", "ok"]),
    ];
    for (mut written, model, outcomes) in cases {
        written["files"] = json!({".praisonai/config.yaml": config.to_string()});
        written["mock"] = json!({"replies": [{"tool_calls": calls}]});
        let tools = outcomes.map(|outcome| json!({"outcome": outcome}));
        let is_untrusted = written.get("project_config").is_none();
        let expected = json!({"model": model, "tools": tools});
        let done = simulate(&sandbox, &script(written, &["go"], expected)).ok();
        assert_eq!(done.stderr.contains("`project_config: trusted`"), is_untrusted, "{done:?}");
    }
    assert!(!started.exists());
}

#[test]
fn a_broken_config_fails_a_script_that_does_not_expect_it() {
    let sandbox = Sandbox::new();
    let mut written = json!({"files": {"praisonai.yaml": "agent: ["}});
    let done = simulate(&sandbox, &script(written.clone(), &["hello"], json!({})));
    assert_eq!(done.fails_with("The setup is broken: praisonai.yaml:1").code, 1);
    let expected = json!({"warnings": {"contains": "praisonai.yaml"}});
    simulate(&sandbox, &script(written.clone(), &["hello"], expected)).ok();
    written["project_config"] = "trusted".into();
    assert_eq!(simulate(&sandbox, &script(written, &["hello"], json!({}))).code, 2);
}

#[test]
fn recordings_made_by_the_first_release_still_replay() {
    let folder = fixture("recordings/0.1.0");
    let count = fs::read_dir(&folder).unwrap().count();
    let done = Sandbox::new().run(&["tui", "simulate", folder.to_str().unwrap(), "--assert"]).ok();
    has(&done.stdout, &format!("Scripts: {count} passed"));
}

#[test]
fn a_new_recording_replays_a_background_command_and_equal_calls_that_went_differently() {
    let read = || Response::call("read_file", json!({"path": "a"}));
    let run = |command: &str| Response::call("execute_command", json!({"command": command}));
    let write = || Response::call("write_file", json!({"path": "b", "content": "b"}));
    let (sandbox, _server) = Sandbox::serving([
        write(),
        Response::text("Planned."),
        write(),
        Response::call("run_in_background", json!({"command": "sleep 30"})),
        read(),
        run("rm a; false"),
        read(),
        run("echo two > a"),
        read(),
        Response::text("Done."),
    ]);
    sandbox.write("a", "one");
    sandbox.pipe(&["--approval", "bypass"], "/plan\nplan\n/plan off\ngo\n").ok();
    sandbox.run(&["tui", "record", &sandbox.session_ids()[0], "-o", "s.yaml"]).ok();
    let script = sandbox.read("s.yaml");
    ["skip: 1", "needs_approval: true", "exit_code: 1"].iter().for_each(|part| has(&script, part));
}

#[test]
fn a_case_obeys_every_deny_rule_and_disabled_tool() {
    let touch = |name: &str| ("execute_command", json!({"command": format!("touch {name}")}));
    let mut calls = ["user", "saved", "project", "copied", "free"].map(touch).to_vec();
    calls.push(("grep", json!({"pattern": "a"})));
    let (sandbox, _server) =
        Sandbox::serving([Response::stream().calls(&calls), Response::text("ok")]);
    sandbox.configure("permissions: {'command:touch user': deny}\ntools: {disable: [grep]}");
    sandbox.run(&["permissions", "deny", "command:touch saved"]).ok();
    sandbox.write(".praisonai/config.yaml", "permissions: {'command:touch project': deny}");
    sandbox.write("seed/praisonai.yaml", "permissions: {'command:touch copied': deny}");
    run_case(&sandbox, "go", &["--workspace", "seed", "--artifacts-dir", "out"]).ok();
    let trace = sandbox.read("out/a/tool_trace.jsonl");
    let succeeded: Vec<_> = trace.lines().map(|line| line.contains(r#""success":true"#)).collect();
    assert_eq!(succeeded, [false, false, false, false, true, false], "{trace}");
}

#[test]
fn a_case_reads_its_workspaces_files_and_is_judged_by_its_own_turns() {
    let (sandbox, server) = Sandbox::serving([
        Response::call("run_in_background", json!({"command": "exit 3"})),
        Response::call("load_skill", json!({"name": "tea"})),
        Response::stream().sleep(300).say("ok").end("stop"),
    ]);
    sandbox.write("AGENTS.md", "Answer in Latin.");
    sandbox.write("seed/AGENTS.md", "Sign off with quince.");
    sandbox.write("seed/.praisonai/commands/greet.md", "Greet $ARGUMENTS.");
    sandbox.write("seed/.praisonai/skills/tea/SKILL.md", SKILL);
    run_case(&sandbox, "/greet Ada", &["--workspace", "seed"]).ok();
    let request = server.last().raw;
    ["quince", "Greet Ada.", "Boil water."].iter().for_each(|part| has(&request, part));
    lacks(&request, "Latin");
    assert!(sandbox.session_ids().is_empty());
    assert!(!sandbox.home.join("checkpoints").exists());
}
