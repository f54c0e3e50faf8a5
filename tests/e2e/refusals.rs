//! What is done about a refusal, and what is learnt from it.

use serde_json::{Value, json};

use crate::support::*;

fn at(server: &Server) -> Sandbox {
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &format!("{}/v1", server.url));
    sandbox.with("ANTHROPIC_BASE_URL", &server.url).with("GEMINI_BASE_URL", &server.url)
}

fn claude(frames: &[Value]) -> Response {
    frames.iter().fold(Response::stream(), |response, frame| response.frame(frame.clone()))
}

fn writing(id: &str, path: &str) -> Value {
    let call = json!({"type": "tool_use", "id": id, "name": "write_file", "input": {"path": path, "content": "x"}});
    json!({"type": "content_block_start", "index": 0, "content_block": call})
}

#[test]
fn what_was_learnt_is_logged_holds_after_a_resume_and_goes_when_the_model_is_chosen_anew() {
    let server = Server::agreeing();
    let sandbox = at(&server);
    sandbox.run(&["hi", "-m", "gpt-5.6-sol"]).ok();
    sandbox.run(&["-c", "again"]).ok();
    sandbox.pipe(&["-c"], "/model gpt-5.6-sol\nanew\n").ok();
    let formats: Vec<_> =
        server.requests().iter().map(|request| format!("{:?}", request.format())).collect();
    assert_eq!(formats, ["Chat", "Responses", "Responses", "Chat", "Responses"]);
    assert_eq!(
        sandbox.logged("quirks_learnt")[0]["quirks"],
        json!({"needs_responses": true, "origin": server.url})
    );
    has(&sandbox.run(&["tui", "trace"]).ok().stdout, "the request is changed, since");
}

#[test]
fn a_gateway_without_responses_gets_tools_without_thinking() {
    let server = Server::answering(|_, request| match request.format() {
        strict::Format::Chat => Response::text("ok"),
        _ => Response::refusal(404, "no such path"),
    });
    has(
        &at(&server).run(&["hi", "-m", "gpt-5.6-sol"]).ok().stderr,
        "cannot both think and use tools",
    );
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_change_that_has_not_helped_is_not_kept_and_no_request_goes_twice() {
    for (status, words) in [
        (400, "temperature, images and streaming"),
        (429, "Request too large"),
        (400, "Invalid signature"),
    ] {
        let server = Server::start([Response::refusal(status, words)]);
        let sandbox = at(&server);
        sandbox.configure("agent: {temperature: 0.5}");
        sandbox.run(&["hi"]).fails_with(words);
        let mut bodies: Vec<_> = server.requests().into_iter().map(|request| request.raw).collect();
        bodies.dedup();
        assert_eq!(
            (bodies.len(), sandbox.logged("quirks_learnt").len()),
            (server.requests().len(), 0)
        );
    }
}

#[test]
fn a_model_without_images_or_tools_still_answers_and_the_user_is_told_once() {
    let server = Server::answering(|number, request| {
        request.format().reply(
            number,
            "ok",
            (number == 0).then(|| ("read_file", json!({"path": "a.png"}))),
        )
    });
    let sandbox = at(&server);
    sandbox.write("a.png", PNG);
    sandbox.write("b.png", PNG);
    let done = sandbox.pipe(&[], "look\n/model words-only-sonar\nsee @b.png\nagain\n").ok();
    for loss in ["it is not shown a.png", "it is not shown b.png", "cannot use tools"] {
        assert_eq!(done.stderr.matches(loss).count(), 1, "{}", done.stderr);
    }
    ["[Called read_file", "You cannot see it", "You have no tools"]
        .iter()
        .for_each(|part| has(&server.last().raw, part));
}

#[test]
fn one_bad_image_is_left_out_and_later_ones_are_sent() {
    let server = Server::answering(|_, request| {
        if request.raw.contains("iVBORw0KGgpC") {
            Response::refusal(400, "Could not process image")
        } else {
            Response::text("ok")
        }
    });
    let sandbox = at(&server);
    sandbox.write("good.png", PNG);
    sandbox.write("bad.png", b"\x89PNG\r\n\x1a\nBAD");
    sandbox.write("next.png", b"\x89PNG\r\n\x1a\n\0");
    let done = sandbox.pipe(&[], "@good.png\n@bad.png\n@next.png\n").ok();
    assert_eq!(
        (done.stderr.matches("not shown").count(), server.last().raw.matches("base64,").count()),
        (1, 2),
        "{done:?}"
    );
}

#[test]
fn a_servers_own_small_cap_is_raised_once_it_is_met_unless_the_user_has_set_one() {
    let usage = json!({"prompt_tokens": 900, "completion_tokens": 2048});
    let cut = Response::stream().frame(json!({"choices": [{"delta": {"content": "a"}, "finish_reason": "length"}], "usage": usage}));
    for (config, expected) in
        [("{}", json!([null, 8192])), ("agent: {max_tokens: 2048}", json!([2048, 2048]))]
    {
        let (sandbox, server) = Sandbox::serving([cut.clone(), Response::text("b")]);
        sandbox.configure(config);
        assert_eq!(sandbox.run(&["go"]).ok().stdout, "ab\n");
        assert_eq!(
            server
                .requests()
                .iter()
                .map(|request| request.body["max_tokens"].clone())
                .collect::<Value>(),
            expected
        );
    }
}

#[test]
fn a_refused_reply_runs_no_call_and_its_reason_is_shown() {
    let stop = |reason| json!({"type": "message_delta", "delta": {"stop_reason": reason, "stop_details": {"explanation": "Not that."}}});
    let call = ("write_file", json!({"path": "made", "content": "x"}));
    for (model, reply, reason) in [
        ("claude-x", claude(&[writing("a", "made"), stop("refusal")]), "Not that"),
        (
            "claude-x",
            claude(&[writing("a", "made"), stop("schema_enforcement_failed")]),
            "Not that",
        ),
        (
            "m",
            Response::stream()
                .frame(json!({"choices": [{"delta": {"refusal": "I cannot."}}]}))
                .calls(&[call]),
            "I cannot",
        ),
        (
            "gemini-x",
            Response::stream().frame(json!({"promptFeedback": {"blockReason": "SAFETY"}})),
            "SAFETY",
        ),
    ] {
        let server = Server::start([reply]);
        let sandbox = at(&server);
        sandbox
            .run(&["go", "-m", model, "--approval", "auto"])
            .fails_with(&format!("withheld the reply ({reason})"));
        assert!(!sandbox.has("made"));
    }
}

#[test]
fn a_stream_that_begins_again_leaves_no_call_of_its_first_start() {
    let (start, stop) = (json!({"type": "message_start"}), json!({"type": "message_stop"}));
    let twice =
        claude(&[start.clone(), writing("a", "first"), start, writing("b", "second"), stop]);
    let server = Server::start([twice, strict::Format::Anthropic.reply(1, "ok", None)]);
    let sandbox = at(&server);
    sandbox.run(&["go", "-m", "claude-x", "--approval", "auto"]).ok();
    assert_eq!((sandbox.has("first"), sandbox.has("second")), (false, true));
}

#[test]
fn a_reply_that_fills_the_window_is_continued_after_a_compaction() {
    let text = json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "half"}});
    let full = claude(&[
        text,
        json!({"type": "message_delta", "delta": {"stop_reason": "model_context_window_exceeded"}}),
    ]);
    let server = Server::answering(move |number, request| {
        if number == 4 { full.clone() } else { request.format().reply(number, "ok", None) }
    });
    let sandbox = at(&server);
    has(
        &sandbox
            .pipe(&["-m", "claude-x"], format!("{}\n", "word ".repeat(900)).repeat(5))
            .ok()
            .stdout,
        "half",
    );
    assert_eq!(sandbox.logged("compacted").len(), 1);
}

#[test]
fn each_effort_becomes_the_nearest_that_the_model_takes() {
    let server = Server::agreeing();
    for (model, effort, pointer, expected) in [
        ("claude-sonnet-5-5", "none", "/output_config/effort", json!("low")),
        ("claude-opus-4-6", "xhigh", "/output_config/effort", json!("high")),
        ("claude-opus-4-6", "none", "/thinking/type", json!("disabled")),
        ("claude-haiku-4-5", "max", "/thinking/budget_tokens", json!(48_000)),
        (
            "gemini-3.8-flash",
            "max",
            "/generationConfig/thinkingConfig/thinkingLevel",
            json!("high"),
        ),
        ("gpt-6-sol", "minimal", "/reasoning_effort", json!("low")),
        ("unknown", "max", "/reasoning_effort", json!("max")),
    ] {
        let before = server.requests().len();
        at(&server).run(&["hi", "-m", model, "--reasoning", effort]).ok();
        assert_eq!(
            (server.last().body.pointer(pointer), server.requests().len()),
            (Some(&expected), before + 1),
            "{model}"
        );
    }
}

#[test]
fn an_effort_that_was_chosen_in_a_session_stays_with_it_until_the_flag_names_another() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.pipe(&["-m", "m"], "a\n/effort xhigh\nb\n/effort hihg\n").fails_with("high");
    sandbox.run(&["-c", "c"]).ok();
    sandbox.pipe(&["-c", "--reasoning", "low"], "d\n/effort none\ne\n/effort default\nf\n").ok();
    let efforts: Value =
        server.requests().iter().map(|request| request.body["reasoning_effort"].clone()).collect();
    assert_eq!(efforts, json!([null, "xhigh", "xhigh", "low", "none", "low"]));
}

#[test]
fn a_call_that_is_written_as_text_needs_the_usual_approval_and_thoughts_stay_off_stdout() {
    let call = r#"<think>hm</think><tool_call>{"name": "write_file", "arguments": {"path": "made", "content": "x"}}</tool_call>"#;
    for (mode, is_made) in [("prompt", false), ("auto", true)] {
        let (sandbox, _server) = Sandbox::serving([
            Response::text(call),
            Response::stream().say("<th").sleep(20).say("ink>hm</think>\n\nok").end("stop"),
        ]);
        assert_eq!(
            (sandbox.run(&["go", "--approval", mode]).stdout.as_str(), sandbox.has("made")),
            ("ok\n", is_made)
        );
    }
}

#[test]
fn mistrals_thinking_goes_back_as_it_came() {
    let thought = json!({"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]});
    let (sandbox, server) = Sandbox::serving([Response::stream()
        .frame(json!({"choices": [{"delta": {"content": [thought]}}]}))
        .say("ok")
        .end("stop")]);
    sandbox.pipe(&[], "a\nb\n").ok();
    assert_eq!(
        server.last().body["messages"][2]["content"],
        json!([thought, {"type": "text", "text": "ok"}])
    );
}

#[test]
fn a_thought_stays_out_of_a_commit_message_and_a_summary() {
    let (sandbox, _server) = Sandbox::serving([Response::stream()
        .say("<")
        .say("think>ponder</think>\n\nAdd f")
        .end("stop")]);
    let sandbox = sandbox.with_git();
    sandbox.sh("echo x > f; git add f");
    sandbox
        .pipe(&[], format!("/commit\n{}/compact\n", format!("{}\n", "word ".repeat(900)).repeat(5)))
        .ok();
    assert_eq!(sandbox.sh("git log -1 --format=%B").trim(), "Add f");
    assert_eq!(sandbox.logged("compacted")[0]["summary"], "Add f");
}

#[test]
fn a_refusal_of_an_earlier_step_does_not_spoil_the_session() {
    let has_role = |body: &Value| body.to_string().contains(r#""role":"tool""#);
    let has_text = |body: &Value| body.to_string().contains("quince");
    let lacks_field = |body: &Value| {
        let body = body.to_string();
        body.contains("tool_calls") && !body.contains("reasoning_content")
    };
    type Rule = fn(&Value) -> bool;
    let table: [(Rule, _, _); 4] = [
        (has_text, "filtered by the content management policy", "is not shown the result of"),
        (has_text, "Bad request", "is not shown the result of"),
        (has_role, "function_response.name: Name cannot be empty.", "told of them in words"),
        (lacks_field, "thinking is enabled but reasoning_content is missing", ""),
    ];
    for (is_refused, words, loss) in table {
        let server = Server::answering(move |number, request| {
            if is_refused(&request.body) {
                Response::refusal(400, words)
            } else if number == 0 {
                Response::call("read_file", json!({"path": "a.txt"}))
            } else {
                Response::text("ok")
            }
        });
        let sandbox = at(&server);
        sandbox.write("a.txt", "quince");
        has(&sandbox.run(&["hi", "-m", "m"]).ok().stderr, loss);
        let sent = server.requests().len();
        sandbox.run(&["-c", "again"]).ok();
        assert_eq!(server.requests().len(), sent + 1, "{words}");
    }
}

#[test]
fn a_prompt_for_a_mistyped_or_untrusted_provider_goes_nowhere_else() {
    let server = Server::agreeing();
    let sandbox = at(&server);
    sandbox.configure("providers: {corp: {base_url: 'http://127.0.0.1:1/v1'}}");
    sandbox
        .write(".praisonai/config.yaml", "providers: {team: {base_url: 'http://127.0.0.1:1/v1'}}");
    for (model, error) in [
        ("crop/big", "Did you mean `corp`?"),
        ("corp", "--model corp/NAME"),
        ("team/big", "is used only once"),
    ] {
        sandbox.run(&["hi", "-m", model]).fails_with(error);
    }
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_key_in_a_header_is_kept_from_commands() {
    let server = Server::start([
        Response::call("execute_command", json!({"command": "echo \"<$CORP_HEADER>\""})),
        Response::text("ok"),
    ]);
    let sandbox = at(&server).with("CORP_HEADER", "a-long-enough-key-1234");
    sandbox.configure("providers: {openai: {headers: {x-api-key: '${CORP_HEADER}'}}}");
    sandbox.run(&["hi", "-m", "m", "--approval", "bypass"]).ok();
    has(&server.last().raw, "<>");
}
