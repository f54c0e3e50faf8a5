//! Decoding: every stream gives the same reply whole and a byte at a time.

use std::fs;
use std::path::Path;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use praisonai_providers::{Api, Delta, decode};
use praisonai_state::{Part, words};
use serde_json::{Value, json};

use crate::support::*;

/// What a body decodes to, in one line. `show` decides how much of each text is given.
pub async fn outcome(api: Api, body: &[u8], piece: usize, show: fn(&str) -> String) -> String {
    let pieces: Vec<_> =
        body.chunks(piece).map(|bytes| Ok(Bytes::copy_from_slice(bytes))).collect();
    let (mut deltas, mut streamed) = (decode(api, stream::iter(pieces).boxed()), String::new());
    loop {
        match deltas.next().await.unwrap() {
            Ok(Delta::Text(text)) => streamed += &text,
            Ok(Delta::Done(reply)) => {
                assert_eq!(streamed, reply.text());
                let part = |part: &Part| {
                    let signed = |opaque: &praisonai_state::Opaque| {
                        if opaque.keys().any(|key| key != "field" && key != "id") {
                            "*"
                        } else {
                            ""
                        }
                    };
                    match part {
                        Part::Text { text, opaque } => {
                            format!("text{}({})", signed(opaque), show(text))
                        }
                        Part::Reasoning { text, opaque } => {
                            format!("reasoning{}({})", signed(opaque), show(text))
                        }
                        Part::Call(call) if call.malformed.is_some() => {
                            format!("broken {}", call.name)
                        }
                        Part::Call(call) => format!(
                            "{}{}({})",
                            call.name,
                            signed(&call.opaque),
                            show(&json!(call.arguments).to_string())
                        ),
                    }
                };
                let (parts, usage) =
                    (reply.parts.iter().map(part).collect::<Vec<_>>().join(" "), reply.usage);
                return format!(
                    "{parts} {:?} in={} cached={} out={} thought={}",
                    reply.finish, usage.input, usage.cache_read, usage.output, usage.reasoning
                );
            }
            Ok(_) => {}
            Err(error) => return format!("error {:?} ({})", error.kind, show(&error.message)),
        }
    }
}

async fn outcomes(folder: &Path, show: fn(&str) -> String) -> String {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut report = String::new();
    for path in paths.iter().filter(|path| !path.ends_with("SOURCES.tsv")) {
        let name = path.file_name().unwrap().to_str().unwrap();
        let api = serde_json::from_value(name.split(['-', '3']).next().unwrap().into()).unwrap();
        let mut body = fs::read_to_string(path).unwrap();
        if name.ends_with(".chunks.txt") {
            body = body
                .lines()
                .chain((api == Api::CHAT).then_some("[DONE]"))
                .map(|line| format!("data: {line}\n\n"))
                .collect();
        }
        let whole = outcome(api, body.as_bytes(), usize::MAX, show).await;
        assert_eq!(outcome(api, body.as_bytes(), 1, show).await, whole, "{name}");
        report += &format!("{name}: {whole}\n");
    }
    report
}

#[tokio::test]
async fn each_quirk_is_decoded() {
    insta::assert_snapshot!(outcomes(&fixture("streams"), |text| words::excerpt(text, 80)).await);
}

#[tokio::test]
#[ignore = "needs PRAISONAI_TEST_DATA"]
async fn each_recorded_stream_is_decoded() {
    // The recordings are other people's, so their texts are given by length.
    let report = outcomes(&test_data("streams"), |text| text.chars().count().to_string()).await;
    assert_eq!(report.lines().count(), 25);
    insta::assert_snapshot!(report);
}

#[tokio::test]
async fn a_reply_in_one_block_is_read_in_every_format() {
    let blocks: [(Api, Value); 4] = [
        (
            Api::ANTHROPIC,
            json!({"type": "message", "content": [{"type": "text", "text": "hi"}, {"type": "tool_use", "id": "1", "name": "a", "input": {"n": 1}}], "stop_reason": "tool_use"}),
        ),
        (
            Api::RESPONSES,
            json!({"object": "response", "status": "completed", "output": [{"type": "message", "content": [{"text": "hi"}]}, {"type": "function_call", "call_id": "1", "name": "a", "arguments": "{\"n\":1}"}]}),
        ),
        (
            Api::GEMINI,
            json!([{"candidates": [{"content": {"parts": [{"text": "hi"}, {"functionCall": {"name": "a", "args": {"n": 1}}}]}, "finishReason": "STOP"}]}]),
        ),
        (
            Api::OLLAMA,
            json!({"message": {"content": "hi", "tool_calls": [{"function": {"name": "a", "arguments": {"n": 1}}}]}, "done": true}),
        ),
    ];
    for (api, block) in blocks {
        has(
            &outcome(api, block.to_string().as_bytes(), 7, str::to_owned).await,
            "text(hi) a({\"n\":1}) Complete",
        );
    }
}

#[tokio::test]
async fn a_frame_without_end_is_refused_at_the_limit() {
    for (api, start) in [(Api::CHAT, "data: "), (Api::CHAT, "{"), (Api::OLLAMA, "{")] {
        let endless = stream::iter([Bytes::from(start)])
            .chain(stream::repeat(Bytes::from(vec![b'a'; 1 << 22])));
        has(
            &decode(api, endless.map(Ok).boxed()).next().await.unwrap().unwrap_err().message,
            "limit of 32 MiB",
        );
    }
}
