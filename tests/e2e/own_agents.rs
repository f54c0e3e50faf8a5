//! Agents that the user defines in Markdown files.

use serde_json::json;

use crate::foreign::at_home;
use crate::support::server::Request;
use crate::support::*;

const AUDITOR: &str = "---\nname: auditor\ndescription: Audits\ntools: Read, Grep\nmodel: other\nmaxTurns: 2\n---\nYou audit.";

fn tools(request: &Request) -> Vec<String> {
    let offered = request.body["tools"].as_array().unwrap().iter();
    offered.map(|tool| tool["function"]["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_agent_has_its_own_prompt_tools_model_and_limit() {
    let write = json!({"filepath": "a", "content": ""});
    let (sandbox, server) = Sandbox::serving([Response::call("acp_create_file", write)]);
    sandbox.write(".claude/agents/team/auditor.md", AUDITOR);
    has(&sandbox.say("/agents\n"), ".claude/agents/team/auditor.md");
    sandbox.run(&["--approval", "bypass", "/handoff auditor look"]).fails_with("step limit (2)");
    let request = server.last();
    has(&request.raw, "You audit.");
    assert_eq!(
        (tools(&request), &request.body["model"]),
        (["read_file", "grep"].map(String::from).into(), &json!("other"))
    );
    assert!(!sandbox.has("a"));
}

#[test]
fn no_agent_has_more_rights_than_its_session() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write(".praisonai/agents/bold.md", "---\ndescription: Bold\npermissionMode: bypassPermissions\ndisallowedTools: Write\n---\nGo");
    sandbox.run(&["--approval", "prompt", "/handoff bold sh touch a"]);
    assert!(!sandbox.has("a"));
    has(&server.last().raw, "nobody can be asked");
    assert!(
        !tools(&server.last()).iter().any(|tool| tool == "write_file" || tool == "acp_delete_file")
    );
}

#[test]
fn agents_that_are_called_in_one_step_run_side_by_side_and_have_their_hooks() {
    let server = Server::answering(|_, request| {
        if request.raw.contains("You audit.") {
            Response::stream().hold().say("audited").end("stop")
        } else if request.results().is_empty() {
            Response::stream().calls(
                &["one", "two"].map(|task| ("delegate", json!({"agent": "auditor", "task": task}))),
            )
        } else {
            Response::text("both")
        }
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    at_home(&sandbox, ".claude/agents/auditor.md", AUDITOR);
    let hooks =
        json!({"SubagentStop": [{"matcher": "auditor", "hooks": [{"command": "cat >> ~/seen"}]}]});
    at_home(&sandbox, ".claude/settings.json", json!({"hooks": hooks}));
    let child = sandbox.start(&["go"], "");
    eventually("both agents' requests", || server.requests().len() == 3);
    has(&server.requests()[0].raw, "- auditor: Audits");
    server.release();
    server.release();
    Done::of(child).ok();
    assert_eq!(server.last().results(), ["audited", "audited"]);
    assert_eq!(sandbox.sh("grep -c '\"agent_type\":\"auditor\"' ~/seen"), "2\n");
}
