//! Calls as models really write them, and what a model is told of where it is.

use serde_json::json;

use crate::support::*;

#[test]
fn other_agents_names_and_shapes_are_understood() {
    let sandbox = Sandbox::new();
    sandbox.write("sub/a b", "One\ntwo\nthree\n");
    let calls = [
        (
            "execute_command",
            json!({"cmd": "ls", "workdir": "sub", "description": "List", "timeout_ms": 9000}),
            "a b\n",
        ),
        (
            "execute_command",
            json!({"command": ["bash", "-lc", "echo $((6*7))"], "timeout": "120000"}),
            "42\n",
        ),
        ("execute_command", json!({"command": ["cat", "sub/a b", "|", "wc", "-l"]}), "3\n"),
        (
            "read_file",
            json!({"filePath": "sub/a b", "start_line": "2", "end_line": 2}),
            "2\ttwo\n[",
        ),
        (
            "grep",
            json!({"query": "one", "-i": true, "-A": 1, "-n": true, "output_mode": "content"}),
            "sub/a b-2-two",
        ),
        ("list_files", json!({"directory": ".", "recursive": true}), "sub/a b"),
        (
            "acp_edit_file",
            json!({"path": "sub/a b", "edits": r#"[{"oldText": "two", "newText": 2}]"#}),
            "Updated",
        ),
        ("write_file", json!({"path": "p.json", "content": {"name": "p", "files": []}}), "Created"),
        ("todo", json!({"todos": [{"content": "look", "status": "completed"}]}), "Shown"),
        (
            "write_file",
            json!({"path": "p.json", "content": "x", "append": true}),
            "unknown argument `append`",
        ),
    ];
    let steps: Vec<_> =
        calls.iter().map(|(tool, arguments, _)| (*tool, arguments.clone())).collect();
    for (told, (.., expected)) in sandbox.steps(&["--approval", "auto"], &steps).iter().zip(&calls)
    {
        has(told, expected);
    }
    assert_eq!(sandbox.read("p.json"), "{\n  \"name\": \"p\",\n  \"files\": []\n}\n");
    assert_eq!(sandbox.read("sub/a b"), "One\n2\nthree\n");
}

#[test]
fn an_invented_path_is_answered_with_the_nearest_real_one() {
    let sandbox = Sandbox::new();
    sandbox.write("src/parser.py", "");
    sandbox.write("src/prod.env", "");
    let calls = [
        (
            "read_file",
            json!({"path": "/home/nobody-here/project/src/parser.py"}),
            "Did you mean src/parser.py?",
        ),
        ("read_file", json!({"path": "lib/parsr.py"}), "Did you mean src/parser.py?"),
        ("list_files", json!({"path": "/invented/src"}), "Did you mean src?"),
        (
            "write_file",
            json!({"path": "/invented/src/new.py", "content": ""}),
            "Did you mean src/new.py?",
        ),
        ("execute_command", json!({"command": "make", "cwd": "/invented"}), "The workspace is /"),
    ];
    let steps: Vec<_> =
        calls.iter().map(|(tool, arguments, _)| (*tool, arguments.clone())).collect();
    for (told, (.., expected)) in sandbox.steps(&[], &steps).iter().zip(&calls) {
        has(told, expected);
    }
    assert_eq!(
        sandbox.call("read_file", json!({"path": "prod.en"})),
        "Error: prod.en does not exist"
    );
}

#[test]
fn the_model_is_told_its_workspace_system_shell_branch_and_sandbox() {
    let server = Server::stepping(&[("execute_command", json!({"command": "git switch -qc fix"}))]);
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url).with_git();
    sandbox.run(&["go", "--approval", "auto"]).ok();
    let first = &server.requests()[0].raw;
    for fact in [
        sandbox.work.to_str().unwrap(),
        std::env::consts::OS,
        "in bash",
        "branch `main`",
        "in a sandbox",
    ] {
        has(first, fact);
    }
    has(server.last().history().last().unwrap(), "branch `fix`");
}

#[test]
fn a_second_name_of_a_tool_is_accepted_and_is_listed_only_when_it_is_chosen() {
    let server = Server::stepping(&[("acp_execute_command", json!({"command": "echo ran"}))]);
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    sandbox.run(&["go", "--approval", "auto"]).ok();
    lacks(&server.requests()[0].raw, "acp_execute_command");
    has(&server.last().results()[0], "ran");
    sandbox.run(&["go", "--tools", "basic,acp_execute_command"]).ok();
    has(&server.last().raw, "\"acp_execute_command\"");
}
