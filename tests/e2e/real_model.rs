//! Against a real, tiny model on llama.cpp. It tests the protocol, not the answers.

use crate::support::*;

pub fn sandbox() -> Sandbox {
    let url =
        std::env::var("PRAISONAI_TEST_MODEL_URL").expect("PRAISONAI_TEST_MODEL_URL is not set");
    Sandbox::new().with("OPENAI_BASE_URL", &format!("{url}/v1")).with("PRAISONAI_MODEL", "smollm2")
}

#[test]
#[ignore = "needs PRAISONAI_TEST_MODEL_URL"]
fn a_real_model_reads_a_file_and_the_session_survives_a_kill() {
    let sandbox = sandbox();
    sandbox.write("notes.txt", "The secret word is marmalade.\n");
    // The model may repeat its call until the step limit, so the exit code says nothing here.
    sandbox.run(&["read_file with path \"notes.txt\"", "--max-steps", "3"]);
    has(sandbox.logged("tool_call_completed")[0]["content"].as_str().unwrap(), "marmalade");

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
