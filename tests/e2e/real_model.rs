//! Against a real, tiny model on llama.cpp. It tests the protocol, not the answers.

use crate::support::*;

pub fn sandbox() -> Sandbox {
    let url =
        std::env::var("PRAISONAI_TEST_MODEL_URL").expect("PRAISONAI_TEST_MODEL_URL is not set");
    Sandbox::new().with("OPENAI_BASE_URL", &format!("{url}/v1")).with("PRAISONAI_MODEL", "smollm2")
}

/// So small a model may get the path wrong, and is then told why there is no content.
fn assert_read(sandbox: &Sandbox) {
    let call = sandbox.logged("tool_call_completed").remove(0);
    let found = call["tool"] == "read_file" && call["target"] == "notes.txt";
    assert_eq!(call["content"].as_str().unwrap().contains("marmalade"), found, "{call}");
}

#[test]
#[ignore = "needs PRAISONAI_TEST_MODEL_URL"]
fn a_real_model_reads_a_file_and_the_session_survives_a_kill() {
    let sandbox = sandbox();
    sandbox.write("notes.txt", "The secret word is marmalade.\n");
    // The model may repeat its call until the step limit, so the exit code says nothing here.
    sandbox.run(&["read_file with path \"notes.txt\"", "--max-steps", "3"]);
    assert_read(&sandbox);

    let requests = sandbox.logged("request_sent").len();
    let mut child = sandbox.start(&["-c", "Now tell me a long story about it."], "");
    eventually("the next request", || sandbox.logged("request_sent").len() > requests);
    child.kill().unwrap();
    child.wait().unwrap();

    let replies = sandbox.logged("reply_received").len();
    let resumed = sandbox.run(&["-c", "What was the word?", "--max-steps", "2"]);
    assert!(sandbox.logged("reply_received").len() > replies, "{resumed:?}");
    assert!(sandbox.logged("output_chunk").len() > 1, "the answers did not stream");
    assert_eq!(sandbox.session_ids().len(), 1);
}

#[test]
#[ignore = "needs PRAISONAI_TEST_MODEL_URL"]
fn a_tool_turn_works_in_each_of_the_servers_three_formats() {
    for api in ["chat", "responses", "anthropic"] {
        let sandbox = sandbox();
        sandbox.configure(&format!("agent: {{api: {api}, tools: [read_file]}}"));
        sandbox.write("notes.txt", "The secret word is marmalade.\n");
        let done = sandbox.run(&["read_file with path \"notes.txt\"", "--max-steps", "2"]);
        assert_read(&sandbox);
        let replies = sandbox.logged("reply_received");
        assert!(
            replies.len() == 2 && replies[1]["usage"]["input"].as_u64() > Some(100),
            "{api}: {done:?}"
        );
    }
}

#[test]
#[ignore = "needs PRAISONAI_TEST_MODEL_URL"]
fn an_overflow_of_the_real_window_is_healed_by_compaction() {
    let (sandbox, _server) = Sandbox::serving([Response::text("Noted.")]);
    // The window is overstated, so that the server's refusal is what sets the compaction off.
    sandbox.configure("agent: {tools: [read_file]}\nmodels: {smollm2: {window: 100000}}");
    for _ in 0..3 {
        let resume = if sandbox.home.join("sessions").exists() { "-c" } else { "--chat" };
        sandbox.pipe(&[resume, "Keep this list.", "-m", "smollm2"], "12345 ".repeat(550)).ok();
    }
    let real =
        self::sandbox().env.into_iter().find(|(name, _)| name == "OPENAI_BASE_URL").unwrap().1;
    let sandbox = sandbox.with("OPENAI_BASE_URL", &real);
    let done = sandbox.run(&["-c", "Say hello.", "--max-steps", "1"]);
    has(&done.stderr, "Compacted context");
    assert_eq!(sandbox.logged("window_learnt").last().unwrap()["tokens"], 8192);
    let events = sandbox.events();
    let after = events.iter().skip_while(|event| event["event_type"] != "compacted");
    assert!(after.into_iter().any(|event| event["event_type"] == "reply_received"), "{done:?}");
}
