//! No store holds a key, however it arrives.

use std::path::Path;

use nix::sys::signal::Signal::SIGINT;
use serde_json::{Value, json};

use crate::support::terminal::Terminal;
use crate::support::*;

const KEY: &str = "sk-proj-Zq8vT2mXw9LbN4cRy7HsK3dF6gJp";
const STAND_IN: &str = "[redacted API key]";

/// Fails if the text holds eight characters in a row of the key's secret part.
#[track_caller]
fn lacks_key(text: &str) {
    for start in "sk-proj-".len()..=KEY.len() - 8 {
        lacks(text, &KEY[start..start + 8]);
    }
}

#[track_caller]
fn no_file_holds_key(folder: &Path) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            no_file_holds_key(&path);
        } else {
            lacks_key(&String::from_utf8_lossy(&std::fs::read(path).unwrap()));
        }
    }
}

fn joined(chunks: &[Value]) -> String {
    chunks.iter().map(|chunk| chunk["content"].as_str().unwrap()).collect()
}

/// Streams `text` in pieces of random lengths, each in the delta that `delta` makes of it.
fn cut_up(
    mut response: Response,
    mut text: &str,
    random: &mut fastrand::Rng,
    delta: impl Fn(&str) -> Value,
) -> Response {
    while !text.is_empty() {
        let (piece, rest) = text.split_at(random.usize(1..30).min(text.len()));
        response = response.frame(json!({"choices": [{"delta": delta(piece)}]})).sleep(2);
        text = rest;
    }
    response
}

#[test]
fn a_key_cut_anywhere_in_a_reply_reaches_no_store() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let reasoning = format!("It is {KEY}, as it says");
        let mut reply = Response::stream();
        reply = cut_up(reply, &reasoning, &mut random, |piece| json!({"reasoning_content": piece}));
        reply = cut_up(
            reply,
            &format!("Use {KEY} thus"),
            &mut random,
            |piece| json!({"content": piece}),
        );
        let start = json!({"index": 0, "id": "c", "function": {"name": "remember"}});
        reply = reply.frame(json!({"choices": [{"delta": {"tool_calls": [start]}}]}));
        reply = cut_up(
            reply,
            &json!({"fact": KEY}).to_string(),
            &mut random,
            |piece| json!({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}),
        );
        let (sandbox, server) = Sandbox::serving([reply.end("tool_calls"), Response::text(".")]);
        let sandbox = sandbox.with("OPENAI_API_KEY", KEY);
        sandbox.configure("{memory: true, trace_enabled: true, debug: true}");

        let done = sandbox.run(&["go", "--approval", "bypass"]).ok();
        lacks_key(&(done.stdout + &done.stderr + &server.last().raw));
        assert_eq!(joined(&sandbox.logged("output_chunk")), format!("Use {STAND_IN} thus."));
        assert_eq!(joined(&sandbox.logged("reasoning_chunk")), reasoning.replace(KEY, STAND_IN));
        assert_eq!(sandbox.logged("tool_call_completed")[0]["outcome"], "ok");
        no_file_holds_key(&sandbox.home);
    }
}

#[test]
fn a_reply_that_is_cancelled_inside_a_key_keeps_what_came_before_it() {
    let (sandbox, _server) =
        Sandbox::serving([Response::stream().say(&format!("Use {}", &KEY[..30])).hold()]);
    let sandbox = sandbox.with("OPENAI_API_KEY", KEY);
    let child = sandbox.start(&["go"], "");
    sandbox.await_event("output_chunk");
    signal(child.id(), SIGINT);
    lacks_key(&Done::of(child).stdout);
    assert_eq!(joined(&sandbox.logged("output_chunk")), format!("Use {STAND_IN}"));
    no_file_holds_key(&sandbox.home);
}

#[test]
fn output_that_is_cut_inside_a_key_keeps_no_piece_of_it() {
    let sandbox = Sandbox::new().with("OPENAI_API_KEY", KEY).with("PRAISONAI_CHECKPOINTS", "0");
    let mut calls = Vec::new();
    for padding in (0..KEY.len()).step_by(5) {
        let name = format!("keys{padding}");
        let padding = ".".repeat(padding);
        sandbox.write(&name, format!("{padding}{}{padding}", KEY.repeat(2000)));
        calls.push(("execute_command", json!({"command": format!("cat {name}")})));
        calls.push(("read_file", json!({"path": name})));
    }
    calls.push(("grep", json!({"pattern": "sk"})));
    let slowly = "head -c 30 keys0; sleep 0.3; tail -c +31 keys0; sleep 0.3";
    calls.push(("execute_command", json!({"command": slowly})));
    for told in sandbox.calls(&["--approval", "bypass", "--trace"], &calls) {
        has(&told, STAND_IN);
        lacks_key(&told);
    }
    no_file_holds_key(&sandbox.home);
}

#[test]
fn a_typed_key_reaches_no_history_title_or_import() {
    let (sandbox, _server) = Sandbox::serving([Response::text("noted")]);
    let sandbox = sandbox.with("OPENAI_API_KEY", KEY);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter(&format!("mine is {KEY}"));
    terminal.see_finished("noted");
    terminal.enter("/exit");
    terminal.exit_code();
    has(&sandbox.sh("cat ~/.praisonai/history.jsonl"), STAND_IN);

    let id = sandbox.session_ids().remove(0);
    sandbox.run(&["session", "rename", &id, KEY]).ok();
    sandbox.write("old.json", json!([{"role": "user", "content": KEY}]).to_string());
    sandbox.run(&["session", "import", "old.json"]).ok();
    assert_eq!(sandbox.run(&["session", "list"]).ok().stdout.matches(STAND_IN).count(), 2);
    no_file_holds_key(&sandbox.home);
}

#[test]
fn an_export_lacks_a_key_that_was_logged_before_it_was_set() {
    let (sandbox, _server) = Sandbox::serving([Response::text(KEY)]);
    sandbox.run(&["go"]).ok();
    let sandbox = sandbox.with("OPENAI_API_KEY", KEY);
    sandbox.pipe(&["-c"], "/export talk.md\n").ok();
    let printed = sandbox.run(&["session", "export", &sandbox.session_ids()[0]]).ok().stdout;
    for export in [printed, sandbox.read("talk.md")] {
        has(&export, STAND_IN);
        lacks_key(&export);
    }
}

#[test]
fn a_simulation_with_a_real_model_prints_and_keeps_no_key() {
    let reply = Response::stream().say(&KEY[..9]).sleep(20).say(&KEY[9..]).end("stop");
    let (sandbox, _server) = Sandbox::serving([reply]);
    let sandbox = sandbox.with("OPENAI_API_KEY", KEY).with("PRAISONAI_REAL_LLM", "1");
    let script = json!({"files": {"rc": KEY}, "steps": [
        {"action": "submit", "args": {"content": "go"}},
        {"action": "wait", "args": {"condition": "idle"}, "expected": {"files": {"rc": "other"}}},
    ]});
    sandbox.write("script.yaml", script.to_string());
    let flags = ["--real-llm", "--assert", "--jsonl", "--junit", "report.xml"];
    let done = sandbox.run(&[&["tui", "simulate", "script.yaml"], &flags[..]].concat());
    for text in [done.stdout, done.stderr, sandbox.read("report.xml")] {
        has(&text, STAND_IN);
        lacks_key(&text);
    }
    no_file_holds_key(&sandbox.home);
}

#[test]
fn a_key_that_the_config_gives_a_server_stays_out_of_the_log_and_diagnostics() {
    let (sandbox, _server) = Sandbox::serving([Response::text("ok")]);
    let key = &KEY["sk-proj-".len()..];
    let complain = r#"read request; printf '{"jsonrpc": "2.0", "id": 0, "error": {"code": 1, "message": "refused %s"}}\n' $DB_TOKEN; cat"#;
    let server = json!({"command": "sh", "args": ["-c", complain], "env": {"DB_TOKEN": key}});
    sandbox.configure(&json!({"mcp": {"servers": {"db": server}}}).to_string());
    let done = sandbox.run(&["--debug", key]).ok();
    has(&done.stderr, &format!("refused {STAND_IN}"));
    lacks_key(&done.stderr);
    std::fs::remove_file(sandbox.home.join("config.yaml")).unwrap();
    no_file_holds_key(&sandbox.home);
}
