//! Damaged messages and settings, given to the real binary.

use praisonai_fuzz::{damage, rounds};
use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::*;

#[test]
fn each_request_of_an_editor_gets_one_reply_whatever_its_parameters() {
    let (sandbox, _server) = Sandbox::obeying();
    let mut client = Client::of(&sandbox, &["acp"]);
    let mut ask = |id: usize, method: &str, params: &Value| {
        client.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        let reply = client.until(|frame| frame.get("method").is_none());
        assert_eq!(reply["id"], id, "{method} {params}");
        reply
    };
    ask(0, "initialize", &json!({"protocolVersion": 1}));
    let session = ask(1, "session/new", &json!({"cwd": sandbox.work, "mcpServers": []}))["result"]
        ["sessionId"]
        .clone();
    let blocks = json!([
        {"type": "text", "text": "/stats"},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "a"}},
        {"type": "image", "mimeType": "image/png", "data": "AA=="},
    ]);
    let requests = [
        ("session/prompt", json!({"sessionId": session, "prompt": blocks})),
        ("session/set_mode", json!({"sessionId": session, "modeId": "plan"})),
        (
            "session/set_config_option",
            json!({"sessionId": session, "configId": "mode", "value": "auto"}),
        ),
        ("session/list", json!({"cwd": sandbox.work, "cursor": "0"})),
    ];
    for (number, mut random) in rounds(100).enumerate() {
        let (method, mut params) = random.choice(&requests).unwrap().clone();
        damage(&mut random, &mut params);
        ask(number + 2, method, &params);
    }
    client.finish();
}

#[test]
fn each_command_with_an_id_gets_one_reply_whatever_its_fields() {
    let (sandbox, _server) = Sandbox::obeying();
    let mut client = Client::start(&sandbox);
    let commands = [
        json!({"command": "input", "text": "/stats"}),
        json!({"command": "set_mode", "mode": "plan"}),
        json!({"command": "hello", "watch": false}),
        json!({"command": "history", "before": 3, "turns": 1}),
        json!({"command": "cancel", "run_id": "r"}),
    ];
    for (number, mut random) in rounds(100).enumerate() {
        let mut command = random.choice(&commands).unwrap().clone();
        damage(&mut random, &mut command);
        let Some(fields) = command.as_object_mut() else { continue };
        fields.insert("id".to_owned(), number.into());
        client.send(&command);
        assert_eq!(client.until(|line| line["type"] == "reply")["id"], number, "{command}");
    }
    client.finish();
}

#[test]
fn a_deny_rule_holds_or_the_launch_stops_whatever_else_its_file_says() {
    let good = json!({
        "env": {"A": "b"},
        "model": "m",
        "enabledPlugins": {"a@b": true},
        "hooks": {"Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "true", "timeout": 1}]}]},
        "permissions": {"defaultMode": "plan", "allow": ["Bash(ls:*)"], "additionalDirectories": ["."]},
    });
    for mut random in rounds(20) {
        let mut settings = good.clone();
        damage(&mut random, &mut settings);
        let Some(permissions) = settings.get_mut("permissions").and_then(Value::as_object_mut)
        else {
            continue;
        };
        permissions.insert("deny".to_owned(), json!(["Read(./payroll)"]));
        let (sandbox, server) = Sandbox::serving([
            Response::call("read_file", json!({"path": "payroll"})),
            Response::text("done"),
        ]);
        sandbox.write("payroll", "hunter2");
        sandbox.write(sandbox.user_home.join(".claude/settings.json"), settings.to_string());
        let done = sandbox.run(&["go"]);
        lacks(&done.stderr, "panicked");
        assert!(
            server.requests().iter().all(|request| !request.raw.contains("hunter2")),
            "{settings}"
        );
    }
}
