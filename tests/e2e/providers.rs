//! What goes out to each provider.

use serde_json::{Value, json};

use crate::support::*;

/// A model of each format, the path of its requests, and its key's header.
const FORMATS: [(&str, &str, &str); 4] = [
    ("gpt-6-sol", "post /v1/responses ", "authorization: bearer openai-key-0001"),
    ("claude-sonnet-5-5", "post /v1/messages ", "x-api-key: anthropic-key-0001"),
    (
        "gemini/gemini-3.8-flash",
        "post /v1beta/models/gemini-3.8-flash:streamgeneratecontent?alt=sse ",
        "x-goog-api-key: gemini-key-0001",
    ),
    ("ollama/qwen", "post /api/chat ", ""),
];

/// Every vendor on one server, which answers a prompt of `read` with calls and anything else with text.
fn every_vendor() -> (Sandbox, Server) {
    let server = Server::answering(|_, request| {
        let paths = [
            ("/responses", "responses"),
            ("/messages", "anthropic"),
            ("/v1beta", "gemini"),
            ("/api/chat", "ollama"),
        ];
        let format = paths.iter().find(|(path, _)| request.head.contains(path)).unwrap().1;
        let kind = if history(request).last().unwrap().to_string().contains("\"read\"") {
            "tools"
        } else {
            "text"
        };
        let ending = if format == "ollama" { "ndjson" } else { "sse" };
        Response::status(
            200,
            std::fs::read(fixture(&format!("streams/{format}-{kind}.{ending}"))).unwrap(),
        )
    });
    let mut sandbox = Sandbox::new()
        .with("OPENAI_BASE_URL", &format!("{}/v1", server.url))
        .with("OLLAMA_HOST", &server.url[7..]);
    for vendor in ["OPENAI", "ANTHROPIC", "GEMINI"] {
        sandbox = sandbox
            .with(&format!("{vendor}_API_KEY"), &format!("{}-key-0001", vendor.to_lowercase()));
    }
    sandbox.configure("agent: {api: responses}");
    sandbox.write("a", "the content");
    (sandbox.with("ANTHROPIC_BASE_URL", &server.url).with("GEMINI_BASE_URL", &server.url), server)
}

/// The messages of a request in any format, without cache markers.
fn history(request: &server::Request) -> Vec<Value> {
    let body: Value =
        serde_json::from_str(&request.raw.replace(r#","cache_control":{"type":"ephemeral"}"#, ""))
            .unwrap();
    ["messages", "input", "contents"]
        .iter()
        .find_map(|field| body[field].as_array())
        .unwrap()
        .clone()
}

#[test]
fn each_format_runs_a_tool_turn_and_each_request_extends_the_last_through_a_resume() {
    for (model, path, key) in FORMATS {
        let (sandbox, server) = every_vendor();
        let done = sandbox.run(&["read", "-m", model, "--reasoning", "high"]).ok();
        assert_eq!(done.stdout, "answer\n");
        assert!(
            done.stderr.starts_with(if key.is_empty() { "SIGNED\n" } else { "hmm\n" }),
            "reasoning goes apart: {}",
            done.stderr
        );
        sandbox.run(&["-c", "again", "--plan", "--reasoning", "high"]).ok();
        let requests = server.requests();
        for request in &requests {
            assert!(
                request.head.starts_with(path) && request.head.contains(key),
                "{}",
                request.head
            );
            assert_eq!(request.head.matches("-key-0001").count(), usize::from(!key.is_empty()));
        }
        for pair in requests.windows(2) {
            assert!(history(&pair[1]).starts_with(&history(&pair[0])), "{model}");
            for field in ["system", "instructions", "systemInstruction", "tools"] {
                assert_eq!(pair[0].body[field], pair[1].body[field]);
            }
        }
        ["SIGNED", "the content"].iter().for_each(|part| has(&requests[2].raw, part));
        let mut body = requests[1].body.clone();
        body.as_object_mut().unwrap().retain(|field, _| {
            !["system", "instructions", "systemInstruction", "tools", "prompt_cache_key"]
                .contains(&field.as_str())
        });
        body.get_mut("messages")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|messages| messages.retain(|m| m["role"] != "system"));
        insta::assert_snapshot!(model.replace('/', "-"), body.to_string());
    }
}

#[test]
fn switching_vendors_keeps_the_tool_history_and_sends_no_foreign_signature() {
    for (first, ..) in FORMATS {
        for (second, ..) in FORMATS.into_iter().filter(|(second, ..)| *second != first) {
            let (sandbox, server) = every_vendor();
            sandbox.pipe(&["-m", first], format!("read\n/model {second}\nand now?\n")).ok();
            let sent = server.last().raw;
            has(&sent, "the content");
            ["SIGNED", "HIDDEN", "TRAILING", "rs_1"].iter().for_each(|part| lacks(&sent, part));
            assert_eq!(
                sent.contains("skip_thought_signature_validator"),
                second.contains("gemini")
            );
        }
    }
}

#[test]
fn an_image_reaches_every_format() {
    for (model, ..) in FORMATS {
        let (sandbox, server) = every_vendor();
        sandbox.write("shot.png", b"\x89PNG\r\n\x1a\n\0");
        sandbox.run(&["see @shot.png", "-f", "shot.png", "-m", model]).ok();
        assert_eq!(server.last().raw.matches("iVBORw0KGgoA").count(), 2, "{model}");
    }
}

#[test]
fn chat_reasoning_goes_back_under_the_name_that_it_came_in() {
    for field in ["reasoning_content", "reasoning"] {
        let thinking = Response::stream()
            .frame(json!({"choices": [{"delta": {field: "because"}}]}))
            .calls(&[("list_files", json!({}))]);
        let (sandbox, server) = Sandbox::serving([thinking, Response::text("ok")]);
        sandbox.run(&["go"]).ok();
        sandbox.run(&["-c", "again"]).ok();
        assert_eq!(server.last().body["messages"][2][field], "because");
    }
}

#[test]
fn thinking_is_dropped_once_its_prefix_has_changed_or_it_is_refused() {
    let (sandbox, server) = every_vendor();
    sandbox.run(&["read", "-m", "claude-x"]).ok();
    sandbox.run(&["-c", "other tools", "--no-acp"]).ok();
    lacks(&server.last().raw, "SIGNED");

    let stream = |name: &str| Response::status(200, std::fs::read(fixture(name)).unwrap());
    let refusal =
        Response::status(400, r#"{"error":{"message":"Invalid `signature` in `thinking` block"}}"#);
    let server = Server::start([
        stream("streams/anthropic-tools.sse"),
        refusal,
        stream("streams/anthropic-text.sse"),
    ]);
    Sandbox::new().with("ANTHROPIC_BASE_URL", &server.url).pipe(&[], "read\nagain\n").ok();
    assert_eq!(
        server.requests().iter().map(|request| request.raw.contains("SIGNED")).collect::<Vec<_>>(),
        [false, true, false, false]
    );
}

#[test]
fn a_refused_parameter_is_swapped_or_dropped_once_and_remembered() {
    let server = Server::answering(|_, request| {
        match ["max_tokens", "temperature", "stream_options"]
            .iter()
            .find(|name| request.body.get(name).is_some())
        {
            Some(name) => Response::status(
                400,
                json!({"error": {"message": "no", "code": "unsupported_parameter", "param": name}})
                    .to_string(),
            ),
            None => Response::text("ok"),
        }
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    sandbox.configure("agent: {max_tokens: 99, temperature: 0.5}");
    has(&sandbox.pipe(&[], "a\nb\n").ok().stderr, "takes no temperature");
    assert_eq!(
        (server.requests().len(), &server.last().body["max_completion_tokens"]),
        (5, &json!(99))
    );
}

#[test]
fn with_no_model_named_the_first_provider_that_is_set_up_is_used() {
    let model = |sandbox: Sandbox| {
        sandbox.run(&["config", "--json"]).json()["agent.model"]["value"].clone()
    };
    assert_eq!(
        model(Sandbox::new().with("GOOGLE_API_KEY", "k").with("GROQ_API_KEY", "k")),
        "gemini-3.8-flash"
    );
    assert_eq!(model(Sandbox::new().with("GROQ_API_KEY", "k")), "groq/openai/gpt-oss-120b");
    let server = Server::start([Response::text("ok")]);
    server.list(json!({"models": [{"name": "nomic-embed-text"}, {"name": "qwen:7b"}]}));
    assert_eq!(model(Sandbox::new().with("OLLAMA_HOST", &server.url)), "ollama/qwen:7b");
    Sandbox::new()
        .with("GROQ_API_KEY", "k")
        .run(&["hi", "-m", "claude-x"])
        .fails_with("export ANTHROPIC_API_KEY=");
}

#[test]
fn a_gateway_gets_other_vendors_models_by_their_full_name() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.run(&["hi", "-m", "anthropic/claude-x"]).ok();
    assert_eq!(server.last().body["model"], "anthropic/claude-x");
}

#[test]
fn the_usual_proxy_variable_is_followed() {
    let proxy = Server::start([Response::text("by proxy")]);
    let sandbox = Sandbox::new()
        .with("OPENAI_BASE_URL", "http://provider.invalid/v1")
        .with("HTTP_PROXY", &proxy.url);
    assert_eq!(sandbox.run(&["hi", "-m", "m"]).ok().stdout, "by proxy\n");
    has(&proxy.last().head, "post http://provider.invalid/v1/chat/completions");
}

#[test]
fn a_key_never_enters_the_log_or_a_request_and_is_never_overwritten_by_its_stand_in() {
    let key = "sk-a-real-looking-key";
    let overwrite = json!({"path": "rc", "content": "KEY=[redacted API key]\n"});
    let (sandbox, server) = Sandbox::serving([
        Response::call("read_file", json!({"path": "rc"})),
        Response::call("write_file", overwrite),
        Response::text("ok"),
    ]);
    let sandbox = sandbox.with("OPENAI_API_KEY", key);
    sandbox.write("rc", format!("KEY={key}\n"));
    sandbox
        .run(&[&format!("mine is {key} @rc"), "--approval", "auto", "--trace-file", "trace"])
        .ok();
    for text in [server.last().raw, json!(sandbox.events()).to_string(), sandbox.read("trace")] {
        has(&text, "[redacted API key]");
        lacks(&text, key);
    }
    has(&sandbox.read("rc"), key);
}
