//! `ask_user`: the model's own questions.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::*;

fn question() -> Value {
    json!({"question": "Which tea?", "choices": ["green", {"label": "black"}]})
}

#[test]
fn a_question_takes_a_number_words_or_no_answer_even_in_bypass_mode() {
    let server = Server::stepping(&vec![("ask_user", question()); 3]);
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    let mut client = Client::with_flags(&sandbox, &["--approval", "bypass"]);
    client.input("go");
    for answer in
        [json!({"reply": {"text": "2"}}), json!({"reply": {"text": "mint"}}), json!("once")]
    {
        let asked = client.next("tool_approval_required")["data"].take();
        assert_eq!(asked["preview"], json!({"choices": {"choices": ["green", "black"]}}));
        client.send(json!({"command": "answer", "call_id": asked["call_id"], "answer": answer}));
    }
    client.next("run_completed");
    client.finish();
    let told = server.last().results();
    assert_eq!(told[..2], ["The user answered: black", "The user answered: mint"]);
    has(&told[2], "no answer");
    assert!(
        server.last().raw.contains("\"ask_user\"") && server.requests()[0].raw.len() < 8000,
        "{}",
        server.requests()[0].raw.len()
    );
}

#[test]
fn it_is_not_offered_where_nobody_can_answer() {
    has(&Sandbox::new().call("ask_user", question()), "unknown tool `ask_user`");
}

#[test]
fn a_script_answers_with_an_action_or_with_keys() {
    let sandbox = Sandbox::new();
    let asks = json!({"tool_calls": [{"name": "ask_user", "arguments": question()}]});
    let steps = json!([
        {"action": "submit", "args": {"content": "go"}},
        {"action": "answer", "args": {"text": 1}},
        {"action": "wait", "args": {"condition": "approval"}, "expected": {"screen": {"contains": "2  black"}}},
        {"action": "sleep", "args": {"seconds": 1}},
        {"action": "keys", "args": {"keys": "no sugar<enter>"}},
        {"action": "wait"},
    ]);
    sandbox.write(
        "s.json",
        json!({"mock": {"replies": [asks, asks, {"content": "ok"}]}, "steps": steps}).to_string(),
    );
    let events = sandbox.run(&["tui", "simulate", "s.json", "--assert", "--jsonl"]).ok().stdout;
    has(&events, "The user answered: green");
    has(&events, "The user answered: no sugar");
}
