//! `praisonai acp`. With `PRAISONAI_TEST_ACP_SCHEMA`, every frame is held to the published schema.

use std::collections::HashMap;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::*;

struct Editor {
    client: Client,
    cwd: Value,
    /// The method of each request so far. Its id is its place here.
    methods: Vec<String>,
    updates: Vec<Value>,
    schemas: HashMap<String, jsonschema::Validator>,
}

impl Editor {
    fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let client = Client::of(sandbox, &[&["acp"], flags].concat());
        let mut editor = Self {
            client,
            cwd: json!(sandbox.work),
            methods: Vec::new(),
            updates: Vec::new(),
            schemas: HashMap::new(),
        };
        let hello = editor.ask(
            "initialize",
            json!({"protocolVersion": 2, "clientCapabilities": {"auth": {"terminal": true}}}),
        );
        assert_eq!(
            (&hello["protocolVersion"], &hello["authMethods"][0]["args"]),
            (&json!(1), &json!(["--login"]))
        );
        editor
    }

    fn send(&mut self, method: &str, params: Value) {
        self.client.send(
            json!({"jsonrpc": "2.0", "id": self.methods.len(), "method": method, "params": params}),
        );
        self.methods.push(method.to_owned());
    }

    fn check(&mut self, frame: &Value) {
        let Some(path) = std::env::var_os("PRAISONAI_TEST_ACP_SCHEMA") else { return };
        let (method, part) = match frame["method"].as_str() {
            Some(method) => (method.to_owned(), "params"),
            None if frame["error"].is_object() => (String::new(), "error"),
            None => (self.methods[frame["id"].as_u64().unwrap() as usize].clone(), "result"),
        };
        let schema = self.schemas.entry(format!("{method} {part}")).or_insert_with(|| {
            let published: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
            let is_it = |(name, it): &(&String, &Value)| match part {
                "error" => *name == "Error",
                _ => it["x-method"] == method && name.ends_with("Response") == (part == "result"),
            };
            let (name, _) = published["$defs"].as_object().unwrap().iter().find(is_it).unwrap();
            jsonschema::validator_for(
                &json!({"$defs": published["$defs"], "$ref": format!("#/$defs/{name}")}),
            )
            .unwrap()
        });
        assert!(schema.is_valid(&frame[part]), "{frame}");
    }

    /// The next frame that is no update.
    fn next(&mut self) -> Value {
        loop {
            let frame = self.read();
            if frame["method"] != "session/update" {
                return frame;
            }
        }
    }

    fn read(&mut self) -> Value {
        let frame = self.client.line();
        assert_eq!(frame["jsonrpc"], "2.0");
        self.check(&frame);
        if frame["method"] == "session/update" {
            self.updates.push(frame["params"]["update"].clone());
        }
        frame
    }

    /// The result, or else the error.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        let frame = self.next();
        assert_eq!(frame["id"], self.methods.len() - 1, "{frame}");
        frame.get("result").unwrap_or(&frame["error"]).clone()
    }

    fn open(&mut self) -> Value {
        self.ask("session/new", json!({"cwd": self.cwd, "mcpServers": []}))["sessionId"].clone()
    }

    fn prompt(&mut self, session: &Value, text: &str) -> Value {
        self.ask("session/prompt", prompt(session, text))
    }

    fn choose(&mut self, question: &Value, outcome: Value) {
        self.client
            .send(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"outcome": outcome}}));
    }

    fn of_kind(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    fn text(&self, kind: &str) -> String {
        self.of_kind(kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }
}

fn prompt(session: &Value, text: &str) -> Value {
    json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]})
}

#[test]
fn a_turn_streams_thought_calls_diffs_a_plan_and_usage_and_can_be_undone() {
    let calls = [
        ("todo", json!({"list": "[x] look\n[ ] edit"})),
        ("read_file", json!({"path": "a.txt"})),
        ("acp_edit_file", json!({"path": "a.txt", "old_string": "one", "new_string": "two"})),
    ];
    let thinking =
        Response::stream().frame(json!({"choices": [{"delta": {"reasoning_content": "Hm."}}]}));
    let (sandbox, _server) = Sandbox::serving([
        thinking.calls(&calls),
        Response::stream().say("Do").say("ne.").end("stop"),
    ]);
    let file = sandbox.write("a.txt", "one");
    let mut editor = Editor::start(&sandbox, &["--approval", "prompt", "-m", "gpt-4o"]);
    let session = editor.open();
    editor.send("session/prompt", prompt(&session, "go"));
    let question = editor.next();
    let diff = json!([{"type": "diff", "path": file, "oldText": "one", "newText": "two"}]);
    let call = &question["params"]["toolCall"];
    assert_eq!(
        (&call["content"], &call["kind"], &call["locations"][0]["path"]),
        (&diff, &json!("edit"), &json!(file))
    );
    editor.choose(&question, json!({"outcome": "selected", "optionId": "once"}));
    assert_eq!(editor.next()["result"]["stopReason"], "end_turn");

    assert_eq!(
        (editor.text("agent_thought_chunk"), editor.text("agent_message_chunk")),
        ("Hm.".into(), "Done.".into())
    );
    assert_eq!(
        editor.of_kind("tool_call").iter().map(|call| &call["kind"]).collect::<Vec<_>>(),
        ["think", "read", "edit"]
    );
    let last = *editor.of_kind("tool_call_update").last().unwrap();
    assert_eq!((&last["status"], &last["content"]), (&json!("completed"), &diff));
    assert_eq!(editor.of_kind("plan")[0]["entries"][1]["status"], "in_progress");
    assert_eq!(editor.of_kind("usage_update")[1]["size"], 128_000);
    has(&editor.of_kind("available_commands_update")[0].to_string(), r#""name":"undo""#);

    assert_eq!(editor.prompt(&session, "/undo")["stopReason"], "end_turn");
    assert_eq!(sandbox.read("a.txt"), "one");
    has(&editor.text("agent_message_chunk"), "a.txt");
}

#[test]
fn a_question_can_be_denied_cancelled_or_overtaken_by_a_mode() {
    let (sandbox, _server) = Sandbox::obeying();
    let mut editor = Editor::start(&sandbox, &["--approval", "prompt"]);
    let session = editor.open();
    for (outcome, reason) in [
        (json!({"outcome": "selected", "optionId": "deny"}), "end_turn"),
        (json!({"outcome": "selected", "optionId": "unheard of"}), "end_turn"),
        (json!({"outcome": "cancelled"}), "cancelled"),
    ] {
        editor.send("session/prompt", prompt(&session, "put a 1"));
        let question = editor.next();
        editor.choose(&question, outcome);
        assert_eq!(editor.next()["result"]["stopReason"], reason);
        assert_eq!(editor.of_kind("tool_call_update").last().unwrap()["status"], "failed");
        assert!(!sandbox.has("a"));
    }
    editor.send("session/prompt", prompt(&session, "put a 1"));
    let question = editor.next();
    editor.send("session/set_mode", json!({"sessionId": session, "modeId": "accept-edits"}));
    let frames = [editor.next(), editor.next(), editor.next()];
    assert!(
        frames.iter().any(|frame| frame["params"]["requestId"] == question["id"]),
        "{frames:?}"
    );
    assert!(sandbox.has("a"));
    assert_eq!(editor.of_kind("current_mode_update")[0]["currentModeId"], "accept-edits");
}

#[test]
fn sessions_work_side_by_side_each_in_its_folder_and_a_cancel_stops_only_one() {
    let (sandbox, _server) = Sandbox::obeying();
    let other = sandbox.write(sandbox.user_home.join("other/keep"), "").with_file_name("");
    let mut editor = Editor::start(&sandbox, &[]);
    let slow = editor.open();
    editor.cwd = json!(other);
    let quick = editor.open();
    editor.send("session/prompt", prompt(&slow, "sh sleep 60"));
    editor.send("session/prompt", prompt(&slow, "put late 1"));
    assert_eq!(editor.prompt(&quick, "put here 1")["stopReason"], "end_turn");
    assert!(other.join("here").exists() && !sandbox.has("here"));

    editor
        .client
        .send(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": slow}}));
    assert_eq!(
        [editor.next(), editor.next()].map(|frame| frame["result"]["stopReason"].clone()),
        ["cancelled", "cancelled"]
    );
    assert_eq!(editor.prompt(&slow, "hi")["stopReason"], "end_turn");
    assert!(!sandbox.has("late"));
    let listed = editor.ask("session/list", json!({"cwd": other}))["sessions"].clone();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["sessionId"]), (1, &quick));
    assert_eq!(editor.ask("session/list", json!({}))["sessions"].as_array().unwrap().len(), 2);
}

#[test]
fn a_session_passes_between_the_terminal_and_the_editor() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.say(
        &(0..25)
            .map(|turn| format!("turn {turn};\n"))
            .chain(["put a 1\n".into()])
            .collect::<String>(),
    );
    let mut editor = Editor::start(&sandbox, &[]);
    let session = json!(sandbox.session_ids()[0]);
    let named = json!({"sessionId": session, "cwd": sandbox.work, "mcpServers": []});
    assert_eq!(editor.ask("session/load", named.clone())["modes"]["currentModeId"], "auto");
    assert!(editor.text("user_message_chunk").starts_with("turn 0;turn 1;"));
    assert_eq!(editor.of_kind("tool_call")[0]["content"][0]["newText"], "1");

    editor.updates.clear();
    editor.ask("session/resume", named);
    assert_eq!(editor.text("user_message_chunk"), "");
    editor.prompt(&session, "from the editor");
    assert_eq!(editor.ask("session/close", json!({"sessionId": session})), json!({}));
    assert_eq!(editor.prompt(&session, "hi")["code"], -32002);
    sandbox.run(&["-c", "from the terminal"]).ok();
    has(&server.last().raw, "from the editor");
}

#[test]
fn options_context_images_and_the_clients_servers_reach_the_model() {
    let (sandbox, server) = Sandbox::obeying();
    let linked = sandbox.write("my notes.txt", "one\nplums\nthree\n");
    sandbox.write("shop.py", crate::mcp::SHOP);
    let mut editor = Editor::start(&sandbox, &[]);
    let shop = json!({"name": "shop", "command": "/usr/bin/env", "args": ["python3", "shop.py"], "env": []});
    let session =
        editor.ask("session/new", json!({"cwd": sandbox.work, "mcpServers": [shop]}))["sessionId"]
            .clone();
    let set = |option, value| json!({"sessionId": session, "configId": option, "value": value});
    assert_eq!(
        editor.ask("session/set_config_option", set("model", "gpt-5"))["configOptions"][1]["currentValue"],
        "gpt-5"
    );
    assert_eq!(
        editor.ask("session/set_config_option", set("effort", "high"))["configOptions"][2]["currentValue"],
        "high"
    );
    assert_eq!(editor.ask("session/set_config_option", set("mode", "wild"))["code"], -32602);

    let pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    let blocks = json!([
        {"type": "text", "text": "See"},
        {"type": "resource_link", "name": "notes", "uri": format!("file://{}#L2:2", linked.display()).replace(' ', "%20")},
        {"type": "resource", "resource": {"uri": "file:///unsaved.rs", "text": "fn pears() {}"}},
        {"type": "image", "mimeType": "image/png", "data": pixel},
    ]);
    editor.ask("session/prompt", json!({"sessionId": session, "prompt": blocks}));
    let request = server.last();
    for part in ["plums", "fn pears", pixel, "mcp__shop__ping", r#""model":"gpt-5""#, r#""high""#] {
        has(&request.raw, part);
    }
    lacks(&request.body["messages"][1].to_string(), "three");
}

#[test]
fn bad_frames_and_failures_get_errors_and_the_stream_goes_on() {
    let (sandbox, _server) = Sandbox::serving([
        Response::refusal(400, "No such model"),
        Response::call("list_files", json!({})),
    ]);
    let mut editor = Editor::start(&sandbox, &["--max-steps", "1"]);
    let huge = format!(
        r#"{{"jsonrpc": "2.0", "id": "big", "method": "session/prompt", "params": "{}"}}"#,
        "x".repeat(33 << 20)
    );
    for (line, id, code) in [
        ("{oops", json!(null), -32700),
        ("[]", json!(null), -32600),
        (r#"{"id": 9}"#, json!(9), -32600),
        (&huge, json!("big"), -32600),
    ] {
        editor.client.send(line);
        let frame = editor.next();
        assert_eq!((&frame["id"], &frame["error"]["code"]), (&id, &json!(code)));
    }
    for (method, params, code) in [
        ("session/fly", json!({}), -32601),
        ("session/new", json!({"cwd": "relative", "mcpServers": []}), -32602),
        ("session/prompt", json!({}), -32602),
        (
            "session/load",
            json!({"sessionId": "nosuch", "cwd": sandbox.work, "mcpServers": []}),
            -32002,
        ),
    ] {
        assert_eq!(editor.ask(method, params)["code"], code, "{method}");
    }
    let session = editor.open();
    has(editor.prompt(&session, "go")["message"].as_str().unwrap(), "No such model");
    assert_eq!(editor.prompt(&session, "go")["stopReason"], "max_turn_requests");
}

#[test]
fn without_a_key_the_client_is_sent_to_sign_in_and_a_signal_ends_the_program() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::start(&sandbox, &[]);
    assert_eq!(
        editor.ask("session/new", json!({"cwd": sandbox.work, "mcpServers": []}))["code"],
        -32000
    );
    assert_eq!(editor.ask("authenticate", json!({"methodId": "login"}))["code"], -32000);

    let server = Server::start([Response::stream().say("so").hold()]);
    sandbox.configure(&format!("agent: {{base_url: '{}', model: m}}", server.url));
    assert_eq!(editor.ask("authenticate", json!({"methodId": "login"})), json!({}));
    let session = editor.open();
    editor.send("session/prompt", prompt(&session, "go"));
    while editor.text("agent_message_chunk").is_empty() {
        editor.read();
    }
    signal(editor.client.id(), Signal::SIGTERM);
    assert_eq!(editor.next()["result"]["stopReason"], "cancelled");
    assert_eq!(sandbox.logged("run_cancelled").len(), 1);
}

#[test]
fn no_command_leaves_the_session_or_passes_its_context_on() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write(".praisonai/commands/look.md", "Look");
    let mut editor = Editor::start(&sandbox, &[]);
    let session = editor.open();
    let with_file = |text: &str, content: &str| {
        let file =
            json!({"type": "resource", "resource": {"uri": "file:///open.py", "text": content}});
        json!({"sessionId": session, "prompt": [{"type": "text", "text": text}, file]})
    };
    assert_eq!(
        editor.ask("session/prompt", with_file("/status", "plums"))["stopReason"],
        "end_turn"
    );
    editor.ask("session/prompt", with_file("/look", "pears"));
    has(&server.last().raw, "pears");
    lacks(&server.last().raw, "plums");
    for line in ["/new", "/exit", "/branch"] {
        has(editor.prompt(&session, line)["message"].as_str().unwrap(), "would leave the session");
    }
    assert_eq!(editor.prompt(&session, "hi")["stopReason"], "end_turn");
    assert_eq!(sandbox.session_ids().len(), 1);
}

#[test]
fn a_session_that_another_launch_works_on_is_loaded_in_this_launchs_mode() {
    let (sandbox, _server) = Sandbox::serving([Response::stream().say("so").hold()]);
    let mut other = sandbox.start(&["go", "--approval", "bypass"], "");
    sandbox.await_event("output_chunk");
    let mut editor = Editor::start(&sandbox, &[]);
    let loaded = editor.ask(
        "session/load",
        json!({"sessionId": sandbox.session_ids()[0], "cwd": sandbox.work, "mcpServers": []}),
    );
    other.kill().and_then(|()| other.wait()).unwrap();
    assert_eq!(loaded["modes"]["currentModeId"], "prompt");
}
