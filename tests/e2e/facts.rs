//! Events hold facts, and each names what it belongs to.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::terminal::Terminal;
use crate::support::*;

fn attach(content: &str) -> Value {
    json!({"command": "attach", "attachment": {"kind": "text", "name": "n", "content": content}})
}

/// The first word of each of the user's messages in the last request that holds `text`.
fn messages_with(server: &Server, text: &str) -> Vec<String> {
    let history = server.last().history();
    let holders = history.iter().filter(|message| message.contains(text));
    let own_words = holders.filter_map(|message| message.strip_prefix("user: "));
    own_words.map(|words| words.split_whitespace().next().unwrap().to_owned()).collect()
}

#[test]
fn a_result_has_its_exit_code_hunks_checklist_and_denial_as_data() {
    let sandbox = Sandbox::new();
    sandbox.configure("permissions: {'command:rm *': deny}");
    let calls = [
        ("execute_command", json!({"command": "echo '[exit 0]'; exit 41"})),
        ("write_file", json!({"path": "a", "content": "one\n"})),
        ("todo", json!({"list": "[x] read\n[ ] write"})),
        ("execute_command", json!({"command": "rm a"})),
    ];
    sandbox.calls(&["--approval", "auto"], &calls);
    let results = sandbox.logged("tool_call_completed");
    assert_eq!(results[0]["exit_code"], 41);
    assert_eq!(
        results[1]["diff"],
        json!([{"old_start": 0, "old_lines": 0, "new_start": 1, "new_lines": 1, "lines": ["+one"]}])
    );
    assert_eq!(
        results[2]["checklist"],
        json!([{"text": "read", "done": true}, {"text": "write", "done": false}])
    );
    assert_eq!(results[3]["denial"], json!({"by": "rule", "pattern": "command:rm *"}));
}

#[test]
fn a_report_is_data_that_names_its_command_and_still_has_its_text_in_json() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.say("put a 1\n/stats\n/status\n/undo\n");
    let events = sandbox.events();
    let table = [
        ("/stats", "stats", "/spend/sent", json!(2), "Session Statistics"),
        ("/status", "status", "/mode", json!("auto"), "Approval mode: auto"),
        ("/undo", "undo", "/turns/0/label", json!("put a 1"), "Workspace restored"),
    ];
    for (command, kind, field, value, words) in table {
        let typed = events.iter().find(|event| event["data"]["input"] == command).unwrap();
        let notice = events.iter().find(|event| event["data"]["report"]["kind"] == kind).unwrap();
        assert_eq!(notice["command_seq"], typed["seq"]);
        assert_eq!(notice["data"]["report"].pointer(field), Some(&value));
        has(notice["data"]["text"].as_str().unwrap(), words);
    }
    let id = &sandbox.session_ids()[0];
    let log = std::fs::read(sandbox.home.join(format!("sessions/{id}.redb"))).unwrap();
    lacks(&String::from_utf8_lossy(&log), "Session Statistics");
}

#[test]
fn a_question_shows_its_change_as_hunks_and_as_a_unified_diff() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with("PRAISON_APPROVAL_MODE", "prompt");
    let mut client = Client::start(&sandbox);
    client.input("put a 1");
    let preview = client.next("tool_approval_required")["data"]["preview"].take();
    client.finish();
    assert_eq!(preview["hunks"][0]["lines"][0], "+1");
    assert_eq!(
        preview["diff"],
        "--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+1\n\\ No newline at end of file\n"
    );
}

#[test]
fn attachments_go_with_the_message_after_them_and_come_back_with_it() {
    let (sandbox, server) =
        Sandbox::serving([Response::stream().hold().say("ok").end("stop"), Response::text("ok")]);
    let sandbox = sandbox.with("PRAISONAI_ALLOW_SHELL", "1");
    let mut client = Client::start(&sandbox);
    client.input("first");
    client.input("second");
    client.send(attach("FOR-THIRD"));
    client.input("mistyped");
    let queued = client.until(|event| event["data"]["content"] == "mistyped");
    client.send(json!({"command": "unqueue", "run_id": queued["run_id"]}));
    client.input("third");
    client.input("!!until test -e go; do sleep 0.02; done; echo FOR-$((2+2))");
    client.input("fourth");
    client.input("fifth");
    client.until(|event| event["data"]["content"] == "fifth");
    sandbox.write("go", "");
    eventually("the first request", || !server.requests().is_empty());
    server.release();
    client.finish();
    assert_eq!(messages_with(&server, "FOR-THIRD"), ["third"]);
    let history = server.last().history();
    let with_output: Vec<_> = history.iter().filter(|message| message.contains("FOR-4")).collect();
    assert!(with_output.len() == 1 && with_output[0].ends_with("fourth"), "{history:#?}");
}

#[test]
fn a_message_does_not_overtake_the_command_before_it() {
    let (sandbox, server) = Sandbox::obeying();
    let slow = "---\nallow_shell: true\n---\nexpanded !`sleep 0.2`";
    sandbox.write(sandbox.home.join("commands/slow.md"), slow);
    let mut client = Client::start(&sandbox);
    client.send(attach("FOR-SLOW"));
    client.input("/slow");
    client.input("later");
    client.finish();
    assert_eq!(messages_with(&server, ""), ["expanded", "later"]);
    assert_eq!(messages_with(&server, "FOR-SLOW"), ["expanded"]);
}

#[test]
fn a_runs_trace_holds_its_message() {
    let (sandbox, _server) = Sandbox::obeying();
    let events = sandbox.run(&["--jsonl", "count the otters"]).lines();
    let run = events.iter().find_map(|event| event["run_id"].as_str()).unwrap();
    let trace = sandbox.run(&["tui", "trace", run, "--jsonl"]).lines();
    assert_eq!(trace[0]["data"]["content"], "count the otters");
}

/// `kick off` starts a background agent, which writes `bg.txt` once the server is released.
fn with_background_agent() -> (Sandbox, Server, Client) {
    let server = Server::answering(|_, request| {
        match request.history().last().and_then(|last| last.strip_prefix("user: ")?.lines().next())
        {
            Some("kick off") => Response::call(
                "delegate",
                json!({"agent": "code", "task": "write it", "background": true}),
            ),
            Some("write it") => Response::stream()
                .hold()
                .calls(&[("write_file", json!({"path": "bg.txt", "content": "x"}))]),
            Some("wait for it") => Response::call(
                "execute_command",
                json!({"command": "touch own.txt; until test -e bg.txt; do sleep 0.02; done"}),
            ),
            _ => Response::text("done"),
        }
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    let sandbox = sandbox.with("PRAISON_APPROVAL_MODE", "auto");
    let mut client = Client::start(&sandbox);
    client.input("/auto");
    client.input("kick off");
    client.next("run_completed");
    eventually("the agent's request", || server.requests().len() == 3);
    (sandbox, server, client)
}

#[test]
fn a_background_agents_file_is_undone_with_its_own_turn_even_if_a_later_command_saw_it_appear() {
    let (sandbox, server, mut client) = with_background_agent();
    client.input("wait for it");
    eventually("the command", || sandbox.has("own.txt"));
    server.release();
    client.next("run_completed");
    client.next("run_completed");

    client.input("/undo --all");
    client.next("run_completed");
    assert!(sandbox.has("bg.txt") && !sandbox.has("own.txt"));
    client.input("/undo");
    client.finish();
    assert!(!sandbox.has("bg.txt"));
}

#[test]
fn a_turn_is_not_undone_while_its_background_agent_can_still_write() {
    let (_sandbox, _server, mut client) = with_background_agent();
    client.input("/undo");
    let refusal = client.next("error_occurred");
    has(refusal["data"]["message"].as_str().unwrap(), "/tasks cancel");
    client.send(json!({"command": "shutdown"}));
    client.finish();
}

#[test]
fn what_the_user_has_taken_away_is_withdrawn_from_the_model() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write("AGENTS.md", "Answer in Latin.");
    sandbox.write("CLAUDE.md", "Be brief.");
    sandbox.run(&["--append-system-prompt", "Rhyme.", "sh rm AGENTS.md"]).ok();
    has(&server.last().history().pop().unwrap(), "AGENTS.md no longer apply");

    sandbox.run(&["-c", "--no-rules", "two"]).ok();
    sandbox.run(&["-c", "--no-rules", "three"]).ok();
    let withdrawn: Vec<_> =
        sandbox.logged("fact_withdrawn").iter().map(|fact| fact["name"].clone()).collect();
    assert_eq!(withdrawn, ["rules:AGENTS.md", "instructions", "rules:CLAUDE.md"]);
}

#[test]
fn a_command_that_is_added_or_deleted_counts_within_the_launch() {
    let (sandbox, _server) = Sandbox::obeying();
    let mut client = Client::start(&sandbox);
    client.input("hello");
    client.next("run_completed");
    let file = sandbox.write(".praisonai/commands/new.md", "It is new.");
    client.input("/new-one");
    client.next("error_occurred");
    std::fs::rename(&file, file.with_file_name("new-one.md")).unwrap();
    client.input("/new-one");
    assert_eq!(client.next("message_submitted")["data"]["content"], "It is new.");
    client.finish();
}

#[test]
fn another_launchs_screen_and_switches_are_its_own() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.say("hello\n/settings\n");
    let mut terminal = Terminal::repl(&sandbox, &["tui", "-c"]);
    terminal.see("done");
    sandbox.say("/settings\n/auto\nfrom the pipe\n");
    terminal.see("from the pipe");
    lacks(&terminal.screen(), "/auto");
    terminal.enter("/auto");
    eventually("the second switch", || sandbox.logged("switched").len() == 2);
    assert_eq!(sandbox.logged("switched")[1], json!({"switch": "autonomy", "on": true}));
}

#[test]
fn another_launch_changes_neither_the_model_nor_plan_mode_nor_what_is_attached() {
    let (sandbox, server) = Sandbox::obeying();
    let mut client = Client::start(&sandbox);
    client.input("hello");
    client.next("run_completed");
    client.input("/plan");
    client.send(attach("quince"));
    client.next("attachment_added");

    sandbox.say("/plan off\n/model other-model\nfrom the pipe\n");
    lacks(&server.last().history().concat(), "quince");

    client.input("put made text");
    assert_eq!(client.next("tool_call_completed")["data"]["denial"]["by"], "read_only");
    client.finish();
    has(&server.last().history().concat(), "quince");
    let requests = sandbox.logged("request_sent");
    assert_eq!(requests[1]["model"], "other-model");
    assert_eq!(requests[2]["model"], requests[0]["model"]);
}

#[test]
fn no_cancel_waits_behind_a_command_that_waits_for_a_server() {
    for cancel in [json!({"command": "cancel"}), json!({"command": "input", "text": "/cancel"})] {
        let (sandbox, _server) = Sandbox::obeying();
        sandbox.configure("mcp: {servers: {slow: {command: [sleep, '60']}}}");
        let mut client = Client::start(&sandbox);
        client.input("hello");
        client.input("/stauts");
        client.input("/tools");
        client.next("command_executed");
        client.send(cancel);
        let is_end = |event: &Value| {
            ["run_cancelled", "run_completed", "error_occurred"]
                .contains(&event["event_type"].as_str().unwrap())
        };
        assert_eq!(client.until(is_end)["event_type"], "run_cancelled");
        client.send(json!({"command": "shutdown"}));
        client.finish();
    }
}

#[test]
fn a_cancel_reaches_the_message_that_a_wait_for_a_server_holds_up() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.configure("mcp: {servers: {slow: {command: [sleep, '60']}}}");
    let mut client = Client::start(&sandbox);
    for line in ["/stauts", "/help", "hello"] {
        client.input(line);
    }
    client.send(json!({"command": "cancel"}));
    client.next("run_cancelled");
    client.send(json!({"command": "shutdown"}));
    client.finish();
    assert!(server.requests().is_empty());
}
