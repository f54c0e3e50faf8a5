//! Headless runs that a script can trust: the result, a schema, exit codes, and Claude Code's flags.

use serde_json::{Value, json};

use crate::support::*;

const JSON: [&str; 2] = ["--output-format", "json"];
const SCHEMA: &str =
    r#"{"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}"#;

fn result_of(done: &Done) -> Value {
    assert_eq!(done.stdout.lines().count(), 1, "{done:?}");
    serde_json::from_str(&done.stdout).unwrap()
}

fn answer(value: Value) -> Response {
    Response::call("structured_output", value)
}

#[test]
fn the_result_has_the_last_answer_the_cost_the_denials_and_the_files() {
    for flags in [&[][..], &["--no-checkpoints"]] {
        let calls = [
            ("write_file", json!({"path": "new", "content": "x"})),
            ("execute_command", json!({"command": "rm old; touch brief; rm brief"})),
            ("execute_command", json!({"command": "git push"})),
        ];
        let (sandbox, _server) = Sandbox::serving([
            Response::stream().say("First.").calls(&calls),
            Response::text("Last."),
        ]);
        sandbox.write("old", "x");
        let usual = [
            "-p",
            "go",
            "-m",
            "gpt-4o",
            "--permission-mode",
            "bypassPermissions",
            "--disallowedTools",
            "Bash(git push:*)",
        ];
        let result = result_of(&sandbox.run(&[&usual, flags, &JSON].concat()).ok());
        let picked =
            ["subtype", "is_error", "result", "num_turns", "session_id"].map(|key| &result[key]);
        assert_eq!(json!(picked), json!(["success", false, "Last.", 2, sandbox.session_ids()[0]]));
        assert_eq!(
            (&result["usage"]["input_tokens"], &result["modelUsage"]["gpt-4o"]["outputTokens"]),
            (&json!(20), &json!(10))
        );
        assert!((result["total_cost_usd"].as_f64().unwrap() - 0.00015).abs() < 1e-9);
        assert_eq!(
            result["permission_denials"],
            json!([{"tool_name": "execute_command", "tool_use_id": "c2", "tool_input": calls[2].1}])
        );
        let files = [
            json!({"path": "new", "change": "created"}),
            json!({"path": "old", "change": "deleted"}),
        ];
        assert_eq!(result["files_changed"], json!(files[..2 - flags.len()]));
    }
}

#[test]
fn a_failure_at_any_stage_prints_a_result_too() {
    let read = || Response::call("list_files", json!({}));
    let (sandbox, _server) = Sandbox::serving([read(), Response::refusal(400, "No such model")]);
    for (flags, subtype, cause) in [
        (&["--max-turns", "1"][..], "error_max_turns", "step limit"),
        (&[], "error_during_execution", "No such model"),
        (&["--resume", "nosuch"], "error_during_execution", "nosuch"),
        (&["--json-schema", "{"], "error_during_execution", "not JSON"),
        (&["--add-dir", "nowhere"], "error_during_execution", "nowhere is no folder"),
        (&["--disallowedTools", "Wrte"], "error_during_execution", "Did you mean `Write`"),
        (&["--disallowedTools", "Bash(rm"], "error_during_execution", "cannot be read"),
    ] {
        let result = result_of(&sandbox.run(&[&["go"], flags, &JSON].concat()).fails_with(cause));
        assert_eq!((&result["subtype"], &result["is_error"]), (&json!(subtype), &json!(true)));
        has(result["errors"][0].as_str().unwrap(), cause);
    }
}

#[test]
fn a_resumed_run_counts_only_itself_and_takes_its_prompt_from_a_pipe() {
    let (sandbox, server) = Sandbox::obeying();
    let first = result_of(&sandbox.run(&[&["put a 1"][..], &JSON].concat()).ok());
    let resumed = ["-p", "--resume", first["session_id"].as_str().unwrap()];
    let second = result_of(&sandbox.pipe(&[&resumed[..], &JSON].concat(), "and now\n").ok());
    assert_eq!(server.last().history().last().unwrap(), "user: and now");
    assert_eq!(
        json!([second["num_turns"], second["usage"]["output_tokens"], second["files_changed"]]),
        json!([1, 5, []])
    );
    has(
        result_of(&sandbox.run(&[&["-c", "/diff"][..], &JSON].concat()).ok())["result"]
            .as_str()
            .unwrap(),
        "+1",
    );
}

#[test]
fn the_stream_has_a_line_for_each_block_and_ends_with_the_result() {
    let (sandbox, _server) = Sandbox::serving([
        Response::stream().say("Looking.").calls(&[("list_files", json!({}))]),
        Response::text("Empty."),
    ]);
    let lines =
        sandbox.run(&["-p", "go", "--output-format", "stream-json", "--verbose"]).ok().lines();
    let kinds: Vec<_> = lines
        .iter()
        .map(|line| {
            line["message"]["content"][0]["type"].as_str().or(line["subtype"].as_str()).unwrap()
        })
        .collect();
    assert_eq!(kinds, ["init", "text", "tool_use", "tool_result", "text", "success"]);
    has(&lines[0]["tools"].to_string(), "read_file");
    assert!(
        lines
            .iter()
            .all(|line| line["session_id"] == lines[0]["session_id"] && line["uuid"].is_string())
    );
}

#[test]
fn streamed_input_gets_a_result_for_each_message_and_no_guard_is_dropped_in_silence() {
    let (sandbox, _server) = Sandbox::obeying();
    let user = |text| json!({"type": "user", "message": {"role": "user", "content": text}});
    let control = json!({"type": "control_request", "request_id": "r", "request": {"subtype": "initialize", "hooks": {"PreToolUse": []}}});
    let input = format!("{control}\n{}\nnonsense\n{}\n", user("put a 1"), user("hi"));
    let done = sandbox
        .pipe(&["--input-format", "stream-json", "--output-format", "json"], input)
        .fails_with("Line 3");
    let lines: Vec<Value> =
        done.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    has(lines[0]["response"]["error"].as_str().unwrap(), "hooks");
    let results: Vec<_> =
        lines[1..].iter().map(|line| json!([line["is_error"], line["num_turns"]])).collect();
    assert_eq!(json!(results), json!([[false, 2], [true, 0], [false, 1]]));
}

#[test]
fn a_wrong_or_missing_value_goes_back_and_stdout_has_the_json_alone() {
    let replies =
        [Response::text("Three."), answer(json!({"count": "three"})), answer(json!({"count": 3}))];
    let (sandbox, server) = Sandbox::serving(replies);
    sandbox.write("schema.json", format!("\u{feff}{SCHEMA}\r\n"));
    let done =
        sandbox.run(&["count", "--output-schema", "schema.json", "--tools", "grep", "--plan"]).ok();
    assert_eq!(done.stdout, "{\"count\":3}\n");
    has(&server.last().results()[0], "/count");
    has(&server.requests()[1].raw, "Call it now");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn any_kind_of_value_can_be_asked_for_but_not_for_ever() {
    let (sandbox, _server) = Sandbox::serving([answer(json!({"value": [1, 2]}))]);
    let result = result_of(
        &sandbox.run(&[&["go", "--json-schema", r#"{"type": "array"}"#][..], &JSON].concat()).ok(),
    );
    assert_eq!(
        (&result["structured_output"], &result["result"]),
        (&json!([1, 2]), &json!("[1,2]"))
    );

    let (sandbox, server) = Sandbox::serving((0..9).map(|_| answer(json!({}))));
    let result = result_of(
        &sandbox
            .run(&[&["go", "--json-schema", SCHEMA][..], &JSON].concat())
            .fails_with("fits the schema"),
    );
    assert_eq!(
        (&result["subtype"], server.requests().len()),
        (&json!("error_max_structured_output_retries"), 6)
    );
}

#[test]
fn a_bad_schema_stops_the_launch_and_no_reference_is_fetched() {
    let (sandbox, server) = Sandbox::obeying();
    let file = sandbox.write("other.json", "{}");
    for schema in [
        json!({"type": "thing"}),
        json!({"$ref": server.url}),
        json!({"$ref": format!("file://{}", file.display())}),
        json!([]),
    ] {
        let done = sandbox
            .run(&["go", "--json-schema", &schema.to_string()])
            .fails_with("no usable schema");
        assert_eq!(done.stdout, "");
    }
    assert!(server.requests().is_empty());
}

#[test]
fn only_a_change_that_nobody_could_be_asked_about_exits_with_three() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with("PRAISON_APPROVAL_MODE", "prompt");
    for format in ["text", "json", "stream-json", "jsonl"] {
        let done = sandbox.run(&["put a 1", "--output-format", format]);
        assert_eq!(done.code, 3, "{done:?}");
        has(done.stderr.lines().last().unwrap(), "--approval accept-edits");
    }
    sandbox.run(&["put a 1", "--disallowedTools", "Edit"]).ok();
    sandbox.run(&["put a 1", "--approval", "reject"]).ok();
    sandbox.run(&["sh make"]).ok();
    assert!(!sandbox.has("a"));
    sandbox.run(&["put a 1", "--permission-mode", "acceptEdits"]).ok();
    assert!(sandbox.has("a"));
}

#[test]
fn lists_of_tools_and_folders_are_taken_as_scripts_write_them() {
    let (sandbox, server) = Sandbox::obeying();
    let sandbox = sandbox.with("PRAISON_APPROVAL_MODE", "prompt");
    sandbox.run(&["--allowedTools", "Read", "Bash(touch a:*)", "Edit", "sh touch a"]).ok();
    sandbox.run(&["put b 1", "--allowedTools=Bash(git log *),write_file"]).ok();
    sandbox
        .run(&["sh touch c", "--allowedTools", "Bash", "--disallowedTools", "Bash(touch *)"])
        .ok();
    assert_eq!(["a", "b", "c"].map(|name| sandbox.has(name)), [true, true, false]);
    has(&server.last().results()[0], "Denied");

    let outside = sandbox.write(sandbox.user_home.join("notes/a.txt"), "plums");
    let read = [("read_file", json!({"path": outside}))];
    has(&sandbox.calls(&[], &read)[0], "needs approval");
    has(
        &sandbox.calls(&["--add-dir", ".", outside.parent().unwrap().to_str().unwrap()], &read)[0],
        "plums",
    );
}

#[test]
fn an_added_folder_takes_edits_as_the_workspace_does() {
    let sandbox = Sandbox::new();
    let folder = sandbox.write(sandbox.user_home.join("lib/keep"), "").with_file_name("");
    let write = |name: &str| ("write_file", json!({"path": folder.join(name), "content": "x"}));
    let flags =
        ["--approval", "accept-edits", "--add-dir", folder.to_str().unwrap(), "--tools", "Write"];
    let told = sandbox
        .calls(&flags, &["a.txt", ".git/config", ".claude/settings.json", "../beside"].map(write));
    assert_eq!(
        told.iter().map(|it| it.contains("Denied")).collect::<Vec<_>>(),
        [false, true, true, true]
    );
    sandbox.run(&["-c", "/undo"]).ok();
    assert!(!folder.join("a.txt").exists());
}

#[test]
fn an_added_folder_is_read_as_the_workspace_is_and_keeps_its_secrets() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "KEY=hidden");
    for name in ["lib/.env", ".ssh/id_rsa", ".praisonai/keys/x.json"] {
        sandbox.write(sandbox.user_home.join(name), "{\"key\": \"hidden\"}");
    }
    sandbox.write(sandbox.user_home.join("lib/a.txt"), "plums");
    let read = |path: &str| ("read_file", json!({"path": path}));
    let run = |command: &str| ("execute_command", json!({"command": command}));
    let open = [
        read("../home/lib/a.txt"),
        ("grep", json!({"pattern": "plums|hidden", "path": "../home"})),
        run("cat ../home/lib/a.txt"),
    ];
    let closed = [
        read(".env"),
        read("../home/lib/.env"),
        read("~/.ssh/id_rsa"),
        read("~/.praisonai/keys/x.json"),
        run("cat ../home/lib/.env"),
        run("grep -r hid ../home"),
    ];
    for mode in ["prompt", "auto"] {
        let flags = ["--approval", mode, "--add-dir", ".."];
        for told in sandbox.calls(&flags, &open) {
            has(&told, "plums");
            lacks(&told, "hidden");
        }
        lacks(&sandbox.calls(&flags, &closed).concat(), "hidden");
    }
    let by_rule = ["--allowedTools", "Read(~/lib/**)"];
    has(&sandbox.calls(&by_rule, &open[..1])[0], "plums");
}
