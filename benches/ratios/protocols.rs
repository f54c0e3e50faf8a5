//! What the protocols for programs cost.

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

pub fn cost() {
    let (sandbox, _server) = Sandbox::serving([chat_reply(20_000)]);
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

    let pipe = timed(RUNS, || sandbox.pipe(&[], "go\n").ok());
    let compare = |way: &str, time| {
        report(&format!("A 20,000-chunk reply {way}, against a pipe"), time, pipe, "ms", 1.5);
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
    let submit = json!({"command": "submit", "content": "go"});
    compare("as events", timed(RUNS, || sandbox.pipe(&["--jsonl"], format!("{submit}\n")).ok()));
    let watch = json!({"command": "hello", "watch": true});
    compare(
        "as events and state",
        timed(RUNS, || sandbox.pipe(&["--jsonl"], format!("{watch}\n{submit}\n")).ok()),
    );
}
