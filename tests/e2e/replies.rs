//! The protocol's replies, its state, and the schemas that describe them.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::*;

fn lines_of(commands: &[Value]) -> String {
    commands.iter().map(|command| format!("{command}\n")).collect()
}

fn validator(sandbox: &Sandbox, subject: &str) -> jsonschema::Validator {
    jsonschema::validator_for(&sandbox.run(&["schema", subject]).json()).unwrap()
}

/// A client that keeps the state by its changes alone, and holds every line to the schemas.
struct Watcher {
    client: Client,
    state: Value,
    schemas: [jsonschema::Validator; 2],
    changed_bytes: usize,
}

impl Watcher {
    fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let schemas = ["commands", "output"].map(|subject| validator(sandbox, subject));
        let mut watcher = Self {
            client: Client::with_flags(sandbox, flags),
            state: Value::Null,
            schemas,
            changed_bytes: 0,
        };
        watcher.state =
            watcher.ask(json!({"command": "hello", "watch": true}))["result"]["state"].clone();
        watcher
    }

    fn send(&mut self, mut command: Value) {
        command["id"] = "it".into();
        assert!(self.schemas[0].is_valid(&command), "{command}");
        self.client.send(command);
    }

    fn read(&mut self) -> Value {
        let line = self.client.line();
        assert!(self.schemas[1].is_valid(&line), "{line}");
        for change in line["changes"].as_array().into_iter().flatten() {
            self.changed_bytes += change.to_string().len();
            apply(&mut self.state, change);
        }
        line
    }

    fn reply(&mut self) -> Value {
        std::iter::repeat_with(|| self.read()).find(|line| line["type"] == "reply").unwrap()
    }

    fn ask(&mut self, command: Value) -> Value {
        self.send(command);
        self.reply()
    }

    fn input(&mut self, text: &str) -> Value {
        self.ask(json!({"command": "input", "text": text}))
    }

    #[track_caller]
    fn assert_in_step(&mut self) {
        let hello = self.ask(json!({"command": "hello", "watch": true}));
        assert_eq!(self.state, hello["result"]["state"]);
    }
}

fn apply(state: &mut Value, change: &Value) {
    let (last, way) = change["path"].as_array().unwrap().split_last().unwrap();
    let pointer: String =
        way.iter().map(|key| format!("/{}", key.to_string().trim_matches('"'))).collect();
    let index = || last.as_u64().unwrap() as usize;
    match (change["op"].as_str().unwrap(), state.pointer_mut(&pointer).unwrap()) {
        ("set", Value::Object(fields)) => {
            fields.insert(last.as_str().unwrap().to_owned(), change["value"].clone());
        }
        ("insert", Value::Array(items)) => items.insert(index(), change["value"].clone()),
        ("remove", Value::Array(items)) => drop(items.remove(index())),
        ("remove", Value::Object(fields)) => drop(fields.remove(last.as_str().unwrap()).unwrap()),
        ("append", parent) => {
            let Value::String(text) = &mut parent[last.as_str().unwrap()] else {
                panic!("{change}")
            };
            text.push_str(change["text"].as_str().unwrap());
        }
        _ => panic!("{change}"),
    }
}

#[test]
fn each_command_with_an_id_gets_one_reply_with_its_own_error() {
    let (sandbox, _server) =
        Sandbox::serving([Response::text("hi"), Response::refusal(400, "Bad request")]);
    let cases = [
        (json!({"command": "submit", "content": "hello"}), "ok"),
        (json!({"command": "submit", "content": "again"}), "rejected"),
        (json!({"command": "submit", "content": " "}), "invalid"),
        (json!({"command": "input", "text": "/nosuch"}), "not_found"),
        (json!({"command": "input", "text": "/continue nosuch"}), "not_found"),
        (json!({"command": "input", "text": "/stats"}), "ok"),
        (json!({"command": "answer", "call_id": "c", "answer": "once"}), "not_found"),
        (json!({"command": "set_model", "model": "a b"}), "invalid"),
        (json!({"command": "cancel", "run_id": "zz"}), "not_found"),
        (json!({"command": "retry", "run_id": "zz"}), "not_found"),
        (json!({"command": "delete_session", "session_id": "zz"}), "not_found"),
        (json!({"command": "fly"}), "malformed"),
        (json!({"command": "hello", "loud": true}), "malformed"),
        (json!({"command": "submit", "content": "x".repeat(6 << 20)}), "too_large"),
        (json!({"command": "suggest", "text": "/und"}), "ok"),
        (json!({"command": "sessions"}), "ok"),
    ];
    let mut client = Client::start(&sandbox);
    for (id, (command, expected)) in cases.iter().enumerate() {
        client.send(format!("{{\"id\": {id}, {}", &command.to_string()[1..]));
        let reply = client.until(|line| line["type"] == "reply");
        let kind = reply["error"]["kind"].as_str().unwrap_or("ok");
        assert_eq!(
            (&reply["id"], kind, &reply["ok"]),
            (&json!(id), *expected, &json!(kind == "ok")),
            "{reply}"
        );
    }
    client.finish();
}

#[test]
fn whatever_is_cut_off_is_replied_to_once() {
    let (sandbox, _server) = Sandbox::serving([Response::stream().say("so").hold()]);
    let commands = [
        json!({"id": 0, "command": "submit", "content": "one"}),
        json!({"id": 1, "command": "submit", "content": "two"}),
        json!({"id": 2, "command": "set_mode", "mode": "plan"}),
        json!({"id": 3, "command": "shutdown"}),
    ];
    let lines = sandbox.pipe(&["--jsonl"], lines_of(&commands)).lines();
    let replies = lines.iter().filter(|line| line["type"] == "reply");
    let mut told: Vec<_> =
        replies.map(|reply| format!("{} {}", reply["id"], reply["error"]["kind"])).collect();
    told.sort();
    assert_eq!(told, [r#"0 "cancelled""#, r#"1 "cancelled""#, "2 null", "3 null"]);
}

#[test]
fn the_changes_add_up_to_the_state_through_questions_undo_and_other_sessions() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.run(&["remember sapodilla"]).ok();
    let mut watcher = Watcher::start(&sandbox, &["-c", "--approval", "prompt"]);
    has(&watcher.state["transcript"].to_string(), "sapodilla");

    watcher.send(json!({"command": "input", "text": "put a.txt 1"}));
    while watcher.state["approvals"] == json!([]) {
        watcher.read();
    }
    let call_id = watcher.state["approvals"][0]["question"]["call_id"].clone();
    watcher.client.send(json!({"command": "answer", "call_id": call_id, "answer": "once"}));
    assert_eq!(watcher.reply()["result"]["run_ids"].as_array().unwrap().len(), 1);
    for line in [
        "/diff",
        "/undo",
        "/redo",
        "/mode auto",
        "sh seq 3",
        "/stats",
        "/context",
        "/cost",
        "/help",
        "/permissions",
        "/compact",
        "/clear",
        "hi",
        "/new",
        "hi",
    ] {
        assert_eq!(watcher.input(line)["ok"], true, "{line}");
        watcher.assert_in_step();
    }
    assert!(validator(&sandbox, "state").is_valid(&watcher.state));
    let events = validator(&sandbox, "events");
    assert!(sandbox.events().iter().all(|event| events.is_valid(event)));
    assert!(!events.is_valid(&json!({"event_type": "output_chunk", "data": {}})));
}

#[test]
fn changes_cost_what_has_changed_and_older_turns_can_be_paged() {
    let long = (0..40)
        .fold(Response::stream(), |reply, _| reply.say(&"word ".repeat(2000)).sleep(20))
        .end("stop");
    let (sandbox, _server) =
        Sandbox::serving([long].into_iter().chain((0..25).map(|_| Response::text("ok"))));
    let mut watcher = Watcher::start(&sandbox, &[]);
    watcher.input("turn 0");
    // The text is in the block, the draft, the answer, the finished run and the last messages.
    assert!(watcher.changed_bytes < 6 * 400_000, "{}", watcher.changed_bytes);
    for turn in 1..25 {
        watcher.changed_bytes = 0;
        watcher.input(&format!("turn {turn}"));
        assert!(watcher.changed_bytes < 20_000, "{}", watcher.changed_bytes);
    }
    watcher.assert_in_step();

    let (mut before, mut pages) =
        (watcher.state["transcript"]["blocks"][0]["id"].clone(), Vec::new());
    for _ in 0..2 {
        let page =
            watcher.ask(json!({"command": "history", "before": before, "turns": 3}))["result"]
                .clone();
        before = page["blocks"][0]["id"].clone();
        pages
            .push(format!("{} {}", page["blocks"][0]["body"]["user"]["content"], page["has_more"]));
    }
    assert_eq!(pages, [r#""turn 2" true"#, r#""turn 0" false"#]);
}

#[test]
fn a_client_that_does_not_read_holds_up_nothing_and_misses_nothing() {
    let text = |number: usize| format!("{number} {}", "x".repeat(1000));
    let reply =
        (0..3000).fold(Response::stream(), |reply, number| reply.say(&text(number))).end("stop");
    let (sandbox, _server) = Sandbox::serving([reply]);
    let agent =
        sandbox.start(&["--jsonl"], lines_of(&[json!({"command": "submit", "content": "go"})]));
    sandbox.await_event("run_completed");
    let lines = Done::of(agent).ok().lines();
    let said: String = lines
        .iter()
        .filter(|it| it["event_type"] == "output_chunk")
        .map(|it| it["data"]["content"].as_str().unwrap())
        .collect();
    assert!(said == (0..3000).map(text).collect::<String>());
}

#[test]
fn the_schema_of_the_config_takes_a_real_one_and_refuses_a_wrong_value() {
    let sandbox = Sandbox::new();
    let schema = validator(&sandbox, "config");
    let config = json!({"agent": {"model": "m", "reasoning": "high", "api": "chat"}, "approval_mode": "auto", "timeout": 9, "permissions": {"read:.env": "deny"}, "output": {"format": "stream-json"}});
    sandbox.configure(&config.to_string());
    sandbox.run(&["config"]).ok();
    assert!(schema.is_valid(&config));
    assert!(schema.is_valid(&json!(praisonai::config::Config::default())));
    assert!(!schema.is_valid(&json!({"agent": {"max_steps": "many"}})));
    assert_eq!(sandbox.run(&["schema"]).json().as_object().unwrap().len(), 5);
}

#[test]
fn the_python_client_shows_the_state_and_answers_a_question() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with("PRAISON_APPROVAL_MODE", "prompt");
    let folder = binary().parent().unwrap().display().to_string();
    let client = format!("{}/examples/client.py", env!("CARGO_MANIFEST_DIR"));
    let shown = sandbox
        .sh(&format!("printf 'put a.txt 1\\ny\\n/undo\\n' | PATH={folder}:$PATH python3 {client}"));
    for part in ["Allow write_file a.txt?", "[ok] write_file a.txt", "done", "a.txt"] {
        has(&shown, part);
    }
    assert!(!sandbox.has("a.txt"));
}

#[test]
fn a_signal_ends_the_program_even_if_its_output_is_never_read() {
    let (sandbox, _server) = Sandbox::serving([Response::text(&"word ".repeat(100_000))]);
    let mut agent =
        sandbox.start(&["--jsonl"], lines_of(&[json!({"command": "submit", "content": "go"})]));
    sandbox.await_event("run_completed");
    eventually("the end", || {
        signal(agent.id(), nix::sys::signal::Signal::SIGTERM);
        agent.try_wait().unwrap().is_some()
    });
}
