//! Decoding, long turns and suites of scripts.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use praisonai_providers::{Api, Delta};
use serde_json::json;

use crate::peers::chat_reply;
use crate::support::{Response, Sandbox, Server};
use crate::{median, milliseconds, report, timed};

pub fn decode() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let time = |bytes: usize| {
        let frame = |delta: serde_json::Value, finish: Option<&str>| {
            Bytes::from(format!(
                "data: {}\n\n",
                json!({"choices": [{"delta": delta, "finish_reason": finish}]})
            ))
        };
        let piece = |text: &str| {
            frame(json!({"tool_calls": [{"index": 0, "function": {"arguments": text}}]}), None)
        };
        let start = frame(
            json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "write_file", "arguments": "{\"content\": \""}}]}),
            None,
        );
        let frames = [
            vec![start],
            vec![piece("0123456789"); bytes / 10],
            vec![piece("\"}"), frame(json!({}), Some("tool_calls"))],
        ]
        .concat();
        timed(3, || {
            let deltas = praisonai_providers::decode(
                Api::CHAT,
                stream::iter(frames.clone()).map(Ok).boxed(),
            );
            let last = runtime.block_on(deltas.fold(None, async |_, delta| delta.ok()));
            assert!(
                matches!(last, Some(Delta::Done(reply)) if reply.calls().all(|call| call.arguments["content"].as_str().unwrap().len() == bytes))
            );
        })
    };
    report(
        "Decoding a 5 MB argument in 10-byte pieces, against 0.5 MB",
        time(5_000_000),
        time(500_000),
        "ms",
        12.0,
    );
}

pub fn steps() {
    let each = |steps: usize, call: fn(usize) -> Response| {
        let turn =
            |_| {
                let server = Server::answering(move |index, _| {
                    if index < steps { call(index) } else { Response::text("done") }
                });
                let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
                sandbox.sh("seq 300 > a");
                milliseconds(|| sandbox.run(&["--approval", "auto", "go"]).ok())
            };
        median((0..3).map(turn)) / steps as f64
    };
    let compare = |kind: &str, call| {
        let measure = format!("Each of 200 steps that {kind}, against each of 20");
        report(&measure, each(200, call), each(20, call), "ms", 2.0);
    };
    compare("read a file", |index| {
        Response::call("read_file", json!({"path": "a", "offset": index + 1, "limit": 1}))
    });
    compare("write a file", |index| {
        Response::call(
            "write_file",
            json!({"path": format!("f{index}"), "content": format!("{index}")}),
        )
    });
    compare("run a command", |index| {
        Response::call("execute_command", json!({"command": format!("echo {index} > b")}))
    });
}

pub fn reply() {
    let time = |chunks| {
        let (sandbox, _server) = Sandbox::serving([chat_reply(chunks)]);
        timed(3, || sandbox.run(&["go"]).ok())
    };
    report("A reply of 200,000 chunks, against 20,000", time(200_000), time(20_000), "ms", 12.0);
}
