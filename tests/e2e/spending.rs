//! Where the money went, and control of the context: `/drop`, `/compact TEXT` and `recall`.

use serde_json::{Value, json};

use crate::record::replayed;
use crate::support::server::Request;
use crate::support::*;

/// Calls the tool that a message names, as in `read_file {"path": "a"}`, and otherwise says `ok`. Like
/// a real provider, it counts the tokens, and has cached what a request shares with the one before.
fn caching() -> (Sandbox, Server) {
    let before = std::sync::Mutex::new(String::new());
    let server = Server::answering(move |_, request: &Request| {
        let prompt = format!(
            "{}{}{}",
            request.body["model"], request.body["tools"], request.body["messages"]
        );
        let earlier = std::mem::replace(&mut *before.lock().unwrap(), prompt.clone());
        let cached = prompt.bytes().zip(earlier.bytes()).take_while(|(a, b)| a == b).count();
        let last = request.history().pop().unwrap();
        let line = last.strip_prefix("user: ").and_then(|text| text.lines().last()).unwrap_or("");
        let call = line.split_once(' ').filter(|(_, arguments)| arguments.starts_with("{\""));
        let delta = match call {
            Some((name, arguments)) => {
                json!({"tool_calls": [{"index": 0, "id": "same", "function": {"name": name, "arguments": arguments}}]})
            }
            None => json!({"content": "ok"}),
        };
        let details = json!({"cached_tokens": cached / 4});
        let usage = json!({"prompt_tokens": prompt.len() / 4, "completion_tokens": 5, "prompt_tokens_details": details});
        let choices = json!([{"delta": delta, "finish_reason": "stop"}]);
        Response::stream()
            .frame(json!({"choices": choices, "usage": usage}))
            .raw("data: [DONE]\n\n")
    });
    let sandbox =
        Sandbox::new().with("OPENAI_BASE_URL", &server.url).with("PRAISONAI_MODEL", "gpt-4o");
    sandbox.write(
        "huge.log",
        format!("{}the port is 8443\n", "a line of the log, of no use\n".repeat(900)),
    );
    sandbox.write("small.txt", "some words of a small file\n".repeat(20));
    (sandbox.with("PRAISON_APPROVAL_MODE", "auto"), server)
}

const READS: &str = "read_file {\"path\": \"huge.log\"}\nread_file {\"path\": \"small.txt\"}\n";

fn offers_recall(request: &Request) -> bool {
    request.body["tools"].to_string().contains("\"recall\"")
}

#[test]
fn each_item_is_charged_for_each_request_and_the_parts_add_up() {
    let (sandbox, _server) = caching();
    sandbox
        .say(&format!("{READS}a\nb\n/model gpt-4o-mini\nc\n/drop 1\nd\n/undo\ne\n/compact\nf\n"));
    let spending = sandbox.run(&["tui", "trace", "--cost", "--jsonl"]).json();
    let sum = |list: &[Value], field: &str| {
        list.iter().map(|it| it[field].as_f64().unwrap()).sum::<f64>()
    };
    let (items, replies) =
        (spending["items"].as_array().unwrap(), sandbox.logged("reply_received"));
    assert!((sum(items, "cost") - sum(&replies, "cost")).abs() < 1e-12);
    let usage = &spending["spend"]["usage"];
    let tokens = usage["input"].as_f64().unwrap() + usage["output"].as_f64().unwrap();
    assert!((sum(items, "tokens") - tokens).abs() < 1e-6);
    assert!(items.iter().all(|item| item["cost"].as_f64().unwrap() >= 0.0), "{items:?}");

    let text = sandbox.run(&["tui", "trace", "--cost"]).ok().stdout;
    has(text.lines().nth(1).unwrap(), "read_file huge.log, at step 1 (event ");
    for part in [
        "went out 6 times",
        "read_file, 2 calls",
        "were hits",
        "by a change of the model",
        "by /drop",
        "by a compaction",
    ] {
        has(&text, part);
    }
    let brief = sandbox.say("/cost\n");
    ["Session Statistics", "read_file huge.log", "all else"]
        .iter()
        .for_each(|part| has(&brief, part));
}

#[test]
fn a_dropped_item_leaves_a_note_can_be_recalled_and_comes_back_on_undo() {
    let (sandbox, server) = caching();
    let listing = sandbox.say(&format!("{READS}/context\n"));
    has(listing.lines().find(|line| line.contains(" 1. ")).unwrap(), "read_file huge.log");
    assert!(!offers_recall(&server.last()));

    has(&sandbox.say("/drop 1\n/drop 1\n"), "Item 1 is no longer");
    has(&sandbox.say("/drop 9\n"), "There is no item 9");
    has(&sandbox.say("/drop 2\n"), "Dropped read_file small.txt");
    has(&sandbox.say("/undo\n"), "/drop 2");
    sandbox.say("next\n");
    let request = server.last();
    lacks(&request.raw, "8443");
    has(&request.raw, "some words of a small file");
    assert_eq!((strict::flaw(&request), offers_recall(&request)), (None, true));

    sandbox.say("recall {\"query\": \"which port\"}\n");
    has(&server.last().history().pop().unwrap(), "the port is 8443");
    replayed(&sandbox);
    sandbox.say("/revert 3\nagain\n");
    has(&server.last().raw, "a line of the log");
    assert!(!offers_recall(&server.last()));
}

#[test]
fn a_compaction_keeps_what_the_model_cannot_do_without_however_often_it_happens() {
    let (sandbox, server) = caching();
    sandbox
        .write(".claude/skills/ship/SKILL.md", "---\ndescription: Ships\n---\nTag with greengage.");
    let lines = [
        "Never touch the quince module.",
        r#"load_skill {"name": "ship"}"#,
        r#"todo {"list": "[x] look\n[ ] polish"}"#,
        r#"execute_command {"command": "echo 1 > made\"\".txt"}"#,
        r#"run_in_background {"command": "sleep 60"}"#,
        "A secret to undo",
        "/undo",
    ];
    let compacting = format!("{READS}a\nb\n/compact the numbers of the ports\n");
    let recalls = "recall {\"query\": \"8443\"}\nrecall {\"query\": \"secret\"}\n";
    sandbox.say(&format!("{}\n{compacting}{compacting}{recalls}", lines.join("\n")));
    assert!(
        server.requests().iter().any(|it| it.raw.contains("in full: the numbers of the ports"))
    );
    let history = server.last().history();
    for part in [
        "Never touch the quince module.",
        "Tag with greengage.",
        "checklist:\n[x] look\n[ ] polish",
        "so far:\nmade.txt",
        ": sleep 60",
    ] {
        has(&history[0], part);
    }
    lacks(&history[0], "8443");
    has(&history.concat(), "the port is 8443");
    lacks(history.last().unwrap(), "to undo");

    let searched = sandbox.run(&["tui", "trace", "--grep", "8443"]).ok().stdout;
    has(&searched, "the text is not in the summary");
}

#[test]
fn a_compaction_that_was_told_what_to_keep_is_undone_by_itself() {
    let (sandbox, server) = caching();
    sandbox.write("small.txt", format!("{0}in the middle\n{0}", "some words\n".repeat(300)));
    sandbox.say(&format!("{READS}a\nlast\n/compact ports\n"));
    has(&server.last().raw, "in the middle");
    sandbox.say("/undo\nnext\n");
    let history = server.last().history().concat();
    ["8443", "user: last"].iter().for_each(|part| has(&history, part));
}

#[test]
fn recall_is_offered_from_the_step_at_which_a_turn_is_compacted() {
    let read = || Response::call("read_file", json!({"path": "a"}));
    let (sandbox, server) = Sandbox::serving([
        read(),
        Response::status(400, "maximum context length exceeded"),
        Response::text("ok"),
    ]);
    sandbox.write("a", "many words\n".repeat(1500));
    sandbox.run(&["go", "--no-session"]).ok();
    assert_eq!(Vec::from_iter(server.requests().iter().map(offers_recall)), [false, false, true]);
}
