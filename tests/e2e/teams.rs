//! Sub-agents, side questions, background tasks and teams.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

#[test]
fn a_handoff_has_its_own_context_and_is_counted_and_undone() {
    let (sandbox, server) = Sandbox::obeying();
    let stats = sandbox.say("hello\n/handoff code put a 1\n/stats\n");
    assert_eq!(server.last().history()[0], "user: put a 1");
    assert!(sandbox.has("a") && stats.contains("Requests:       3"), "{stats}");
    sandbox.say("next\n");
    assert_eq!(server.last().history()[2..], ["user: put a 1", "assistant: done", "user: next"]);
    has(
        &sandbox.say("/revert 2\n/handoff review put b 1\n/handoff chef x\n"),
        "Unknown agent type: chef",
    );
    assert!(!sandbox.has("a") && !sandbox.has("b"));
}

#[test]
fn the_model_delegates_only_after_auto_and_under_the_same_permissions() {
    let (sandbox, server) = Sandbox::serving([
        Response::text("no"),
        Response::stream().calls(&[
            ("todo", json!({"list": "[x] look\n[ ] write"})),
            ("delegate", json!({"agent": "code", "task": "write a"})),
        ]),
        Response::call("write_file", json!({"path": "a", "content": ""})),
        Response::text("the summary"),
    ]);
    let done = sandbox.pipe(&[], "one\n/auto\ntwo\n").ok();
    assert_eq!(
        server
            .requests()
            .iter()
            .map(|request| request.raw.contains("\"name\":\"delegate\",\"desc"))
            .collect::<Vec<_>>(),
        [false, true, false, false, true]
    );
    assert_eq!(server.last().history().pop().unwrap(), "tool: the summary");
    assert!(!sandbox.has("a") && done.stderr.contains("☑ look\n☐ write"));
}

#[test]
fn a_side_question_is_answered_during_a_turn_and_leaves_no_trace() {
    let (sandbox, server) = Sandbox::serving([
        Response::stream().say("busy").hold().end("stop"),
        Response::text("an aside"),
    ]);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("go");
    terminal.see("busy");
    terminal.enter("/btw why?");
    terminal.see("[btw] an aside");
    assert_eq!(server.last().history(), ["user: why?"]);
    server.release();
    terminal.enter("next");
    eventually("the next turn", || {
        server.last().history() == ["user: go", "assistant: busy", "user: next"]
    });
}

#[test]
fn a_background_command_is_read_listed_cancelled_and_ended_at_exit() {
    let server = Server::answering(|_, request| {
        match request.history().pop().unwrap().split(' ').collect::<Vec<_>>().as_slice() {
            ["user:", file] => Response::call(
                "run_in_background",
                json!({"command": format!("echo listening; setsid sleep 60 & echo $! > {file}; wait")}),
            ),
            ["tool:", "Started", _, id, ..] => {
                Response::call("task_output", json!({"id": id.trim_end_matches('.')}))
            }
            _ => Response::text("up"),
        }
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    let mut terminal = Terminal::repl(&sandbox, &["--approval", "auto"]);
    terminal.enter("one");
    terminal.see_finished("\nup");
    let id = sandbox.run(&["background", "list", "--json", "--status", "running"]).json()[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    terminal.enter("/tasks");
    terminal.see(&format!("Progress     Duration  Name\n{id}  running    1 line"));
    terminal.enter(&format!("/tasks {id}"));
    terminal.see("\nlistening");
    has(&server.last().history().pop().unwrap(), "running");
    terminal.enter(&format!("/tasks cancel {id}"));
    eventually("the end of the first", || has_ended(&sandbox.work.join("one")));
    sandbox.run(&["two", "--approval", "auto"]).ok();
    eventually("the end of the second", || has_ended(&sandbox.work.join("two")));
}

#[test]
fn a_team_works_in_order_and_what_is_not_supported_is_refused_by_name() {
    let (sandbox, server) =
        Sandbox::serving([Response::text("the facts"), Response::text("the report")]);
    let team = "topic: owls\nconfig: {acp: false}\nroles:\n  a: {goal: 'Know {topic}', tasks: {t: {description: 'Study {topic}'}}}\n  b: {instructions: Sum up, llm: {model: other}}\n";
    sandbox.write("agents.yaml", team);
    assert_eq!(sandbox.run(&["agents.yaml"]).ok().stdout, "the report\n");
    let [first, second] = server.requests().try_into().ok().unwrap();
    assert!(
        first.raw.contains("Know owls")
            && first.history() == ["user: Study owls"]
            && !first.raw.contains("write_file\"")
    );
    assert!(second.raw.contains("the facts") && second.body["model"] == "other");
    for (line, cause) in [
        ("process: hierarchical", "hierarchical"),
        ("framework: crewai", "crewai"),
        ("manager_llm: x", "manager_llm"),
        ("  c: {goal: x, tools: [Scraper]}", "Scraper"),
    ] {
        sandbox.write("agents.yaml", format!("{team}{line}"));
        sandbox.run(&["agents.yaml"]).fails_with(cause);
    }
}

#[test]
#[ignore = "needs PRAISONAI_TEST_DATA"]
fn the_originals_team_runs_unchanged() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.run(&[test_data("samples/agents.yaml").to_str().unwrap()]).ok();
    assert!(
        server.requests().len() == 2
            && server.requests()[0].raw.contains("Research renewable energy")
    );
}
