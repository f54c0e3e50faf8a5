//! What the protocols for programs and the library cost.

use praisonai::{Builder, Command, Environment, EventKind, LoadedConfig, Resume, Update};
use serde_json::json;

use crate::peers::chat_reply;
use crate::support::Sandbox;
use crate::support::client::Client;
use crate::{median, milliseconds, report, timed};

const RUNS: usize = 11;

fn initialized(sandbox: &Sandbox) -> Client {
    let mut client = Client::of(sandbox, &["acp"]);
    client.send(json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": 1}}));
    client.line();
    client
}

/// One turn of the user's agent inside this process, from reading the config to closing the log.
fn through_library(sandbox: &Sandbox) {
    let environment = Environment::from_variables(sandbox.env.clone());
    let config = LoadedConfig::load(&environment, Some(&sandbox.work), &[]).unwrap();
    let agent = Builder::new(config).build().unwrap();
    let (sender, mut updates) = tokio::sync::mpsc::unbounded_channel();
    let (engine, work) = agent.open(&Resume::New, move |update| drop(sender.send(update))).unwrap();
    engine.send(Command::Input { text: "go".to_owned() });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.spawn(work);
    let mut has_completed = false;
    while let Some(update) = runtime.block_on(updates.recv()) {
        match update {
            Update::Changed { events, .. } => {
                has_completed |=
                    events.iter().any(|event| matches!(event.kind, EventKind::RunCompleted { .. }));
            }
            Update::Idle { handled: 1 } => engine.send(Command::Shutdown),
            Update::Closed => break,
            _ => {}
        }
    }
    assert!(has_completed);
}

pub fn cost() {
    let (sandbox, _server) = Sandbox::serving([chat_reply(1)]);
    let start = median((0..101).map(|_| {
        let mut client = None;
        let time = milliseconds(|| client = Some(initialized(&sandbox)));
        client.unwrap().finish();
        time
    }));
    let version = timed(101, || sandbox.run(&["--version"]).ok());
    report(
        "Start to the reply to ACP's `initialize`, against `--version`",
        start,
        version,
        "ms",
        2.0,
    );
    long_reply(20_000, "20,000");
    long_reply(200_000, "200,000");
}

fn long_reply(chunks: usize, in_words: &str) {
    let (sandbox, _server) = Sandbox::serving([chat_reply(chunks)]);
    let pipe = timed(RUNS, || sandbox.pipe(&[], "go\n").ok());
    let compare = |way: &str, time| {
        report(&format!("A {in_words}-chunk reply {way}, against a pipe"), time, pipe, "ms", 1.5);
    };
    compare(
        "through ACP",
        timed(RUNS, || {
            let mut client = initialized(&sandbox);
            client.send(json!({"jsonrpc": "2.0", "id": 1, "method": "session/new", "params": {"cwd": sandbox.work, "mcpServers": []}}));
            let session = client.line()["result"]["sessionId"].clone();
            let prompt = json!({"sessionId": session, "prompt": [{"type": "text", "text": "go"}]});
            client.send(
                json!({"jsonrpc": "2.0", "id": 2, "method": "session/prompt", "params": prompt}),
            );
            assert_eq!(client.until(|frame| frame["id"] == 2)["result"]["stopReason"], "end_turn");
            client.finish();
        }),
    );
    compare("through the library", timed(RUNS, || through_library(&sandbox)));
    let submit = json!({"command": "submit", "content": "go"});
    compare("as events", timed(RUNS, || sandbox.pipe(&["--jsonl"], format!("{submit}\n")).ok()));
    let watch = json!({"command": "hello", "watch": true});
    compare(
        "as events and state",
        timed(RUNS, || sandbox.pipe(&["--jsonl"], format!("{watch}\n{submit}\n")).ok()),
    );
}
