//! `tui trace` as a tree, files of events, `tui diff`, forks at a step, and the trajectory export.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::support::*;

/// A session in `run.jsonl`, with a retry, a denial, a command that fails, a sub-agent and two turns.
pub fn eventful() -> Sandbox {
    let (sandbox, _server) = Sandbox::serving([
        Response::status(500, "the model is busy").header("retry-after", "0"),
        Response::stream().say("Trying.").calls(&[
            ("write_file", json!({"path": "vault", "content": "gold"})),
            ("execute_command", json!({"command": "seq 30; echo the cause; exit 41"})),
            ("write_file", json!({"path": "a.txt", "content": "</script><!--<script>one\n"})),
        ]),
        Response::call("delegate", json!({"agent": "research", "task": "Read a.txt"})),
        Response::call("read_file", json!({"path": "a.txt"})),
        Response::text("It says one."),
        Response::text("All done."),
        Response::text("Bye."),
    ]);
    sandbox.configure("permissions: {'write:vault': deny}");
    let flags = ["-m", "gpt-4o", "--approval", "auto", "--trace-file", "run.jsonl"];
    sandbox.pipe(&flags, "/auto\nFix it\nThanks\n").ok();
    sandbox
}

fn trace(sandbox: &Sandbox, flags: &[&str]) -> String {
    sandbox.run(&[&["tui", "trace"], flags].concat()).ok().stdout
}

/// The number of the first row that has this text.
fn seq_of(tree: &str, text: &str) -> String {
    let row = tree.lines().find(|line| line.contains(text)).unwrap();
    row.split_whitespace().next().unwrap().to_owned()
}

#[track_caller]
fn has_in_order(mut text: &str, parts: &[&str]) {
    for part in parts {
        has(text, part);
        text = text.split_once(part).unwrap().1;
    }
}

#[test]
fn the_latest_session_reads_as_a_tree() {
    let sandbox = eventful();
    let tree = trace(&sandbox, &[]);
    has_in_order(
        &tree,
        &[
            "❯ Fix it",
            "├ ✗ step 1 · gpt-4o",
            "retry 1 of 4",
            "the model is busy",
            "├ step 1, attempt 2 · gpt-4o · first token",
            "10 in, 5 out · $",
            "├ ⊘ write_file vault · denied by the rule `write:vault`",
            "├ ✗ execute_command seq 30",
            "exit 41",
            "more lines)",
            "the cause",
            "├ ◆ ",
            "│ ├ ✓ read_file a.txt",
            "│ └ ✓ done",
            "├ ✓ delegate",
            "└ ✓ done",
            "6 requests",
            "2 calls failed or denied",
            "❯ Thanks",
        ],
    );
    lacks(&tree, "{");
    has(&tree, "step 2 · gpt-4o · first token");
    lacks(&tree, "gold");
    has_in_order(
        &trace(&sandbox, &["--full"]),
        &["content: gold", "  1\n", "the cause", "+</script>"],
    );

    let request = trace(&sandbox, &["--request", &seq_of(&tree, "step 2")]);
    has(&request, "the cause");
    let run = tree.split("❯ Thanks · run ").nth(1).unwrap().split(' ').next().unwrap();
    lacks(&trace(&sandbox, &[run]), "Fix it");
}

#[test]
fn errors_and_a_search_keep_their_rows_and_those_around_them() {
    let sandbox = eventful();
    let errors = trace(&sandbox, &["--errors"]);
    has_in_order(&errors, &["❯ Fix it", "busy", "denied", "the cause"]);
    ["Thanks", "a.txt", "✓"].iter().for_each(|part| lacks(&errors, part));

    let found = trace(&sandbox, &["--grep", "SAYS ONE"]);
    has_in_order(&found, &["❯ Fix it", "◆", "It says one."]);
    lacks(&found, "vault");
    has(&trace(&sandbox, &["--grep", "absent"]), "Nothing was found.");
    has(&trace(&sandbox, &["--events"]), "run_completed");
}

#[test]
fn only_the_last_turns_are_shown_unless_more_are_asked_for() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.say("one\ntwo\nthree\nfour\nfive\nsix\n");
    has(&trace(&sandbox, &[]), "❯ one");
    sandbox.say(&("more\n".repeat(130) + "six\n"));
    let tree = trace(&sandbox, &[]);
    has_in_order(&tree, &["Earlier events are left out", "❯ six"]);
    lacks(&tree, "❯ one");
    has(&trace(&sandbox, &["--limit", "0"]), "❯ one");
    has(&trace(&sandbox, &["--errors"]), "Nothing went wrong.");
}

#[test]
fn following_waits_for_a_session_or_a_file_to_begin() {
    for id in [None, Some("run.jsonl")] {
        let (sandbox, _server) = Sandbox::obeying();
        let arguments: Vec<_> = ["tui", "trace", "--follow"].into_iter().chain(id).collect();
        let mut follower = sandbox.start(&arguments, "");
        let mut notes = BufReader::new(follower.stderr.take().unwrap()).lines();
        has(&notes.next().unwrap().unwrap(), "Waiting for");
        let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
        for (message, row) in [("put a 1", "├ ✓ write_file a"), ("next", "❯ next")] {
            sandbox.run(&[message, "--trace-file", "run.jsonl"]).ok();
            assert!(lines.any(|line| line.contains(row)));
        }
        follower.kill().unwrap();
        follower.wait().unwrap();
    }
}

#[test]
fn a_file_is_taken_for_its_session_where_there_is_no_home() {
    let sandbox = eventful();
    let text = sandbox.read("run.jsonl");
    let mut laptop = Sandbox::new();
    laptop.env.retain(|(name, _)| name != "HOME");
    let utf16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.clone().into_bytes(), text.replace('\n', "\r\n\r\n").into_bytes(), utf16] {
        laptop.write("run.jsonl", saved);
        assert_eq!(trace(&laptop, &["run.jsonl"]), trace(&sandbox, &[]));
    }
    let state = laptop.run(&["tui", "snapshot", "--session", "run.jsonl", "--json"]).json();
    assert_eq!(state["message_count"], 4);
    laptop.run(&["tui", "record", "run.jsonl", "-o", "s.yaml"]).ok();
    laptop.run(&["tui", "trace", "run.jsonl", "--html", "run.html"]).ok();

    laptop.write("cut.jsonl", &text[..text.find("It says one").unwrap()]);
    let cut = laptop.run(&["tui", "trace", "cut.jsonl"]).ok();
    has(&cut.stderr, "cut short");
    has_in_order(&cut.stdout, &["read_file a.txt", "not ended"]);

    laptop.write("other.txt", "Dear diary");
    laptop.run(&["tui", "trace", "other.txt"]).fails_with("Line 1 is no event");
    laptop.run(&["tui", "trace", "run.jsonl", "--html", "other.txt"]).fails_with("no earlier page");
}

#[test]
fn a_file_may_hold_several_sessions_and_lack_their_start() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.say("one\n");
    sandbox.run(&["-c", "two", "--trace-file", "run.jsonl"]).ok();
    let resumed = format!("run.jsonl#{}", sandbox.session_ids()[0]);
    sandbox.run(&["three", "--trace-file", "run.jsonl"]).ok();
    let last = sandbox.run(&["tui", "trace", "run.jsonl"]).ok();
    has(&last.stdout, "❯ three");
    has(&last.stderr, "run.jsonl#ID");
    let earlier = sandbox.run(&["tui", "trace", &resumed]).ok();
    has(&earlier.stdout, "❯ two");
    has(&earlier.stderr, "The file lacks");
    let request = seq_of(&earlier.stdout, "step 1");
    sandbox.run(&["tui", "trace", &resumed, "--request", &request]).fails_with("cannot be rebuilt");
    has(&trace(&sandbox, &[&resumed, "--cost"]), "what came before the events in this file");
}

#[test]
fn a_failed_script_leaves_a_file_and_can_expect_its_own_tree() {
    let sandbox = Sandbox::new();
    let steps = "[{action: submit, args: {content: hello}}, {action: wait, expected: {trace: {contains: PART}}}]";
    sandbox
        .write("s.yaml", format!("session_id: mine\nsteps: {}", steps.replace("PART", "├ step 1")));
    sandbox.run(&["tui", "simulate", "s.yaml", "--junit", "out/j.xml"]).ok();
    assert!(!sandbox.has("out/failed-runs"));
    sandbox.write("s.yaml", format!("session_id: mine\nsteps: {steps}"));
    let failed = sandbox.run(&["tui", "simulate", "s.yaml", "--junit", "out/j.xml"]);
    has(&failed.stdout, "out/failed-runs/mine.jsonl");
    has(&trace(&sandbox, &["out/failed-runs/mine.jsonl"]), "❯ hello");
}

#[test]
fn two_runs_are_told_where_they_part() {
    let (sandbox, _server) = Sandbox::obeying();
    let run = |name: &str, message: &str| {
        sandbox.run(&[message, "--trace-file", name]).ok();
        sandbox.run(&["tui", "diff", "a", name]).ok().stdout
    };
    sandbox.write("seed", "1\n");
    run("a", "sh cat seed | tee out");
    sandbox.sh("rm out");
    has_in_order(&run("b", "sh cat seed | tee out"), &["They have the same", "1 alike, 0 not"]);
    sandbox.write("seed", "2\n");
    let parted = run("c", "sh cat seed | tee out");
    has_in_order(
        &parted,
        &[
            "first part in the result of execute_command",
            "-1\n+2",
            "0 alike, 1 not",
            "out ",
            "Time",
        ],
    );
    sandbox.write("AGENTS.md", "Be kind.");
    has_in_order(
        &run("d", "hello"),
        &["first part in the prompt", "+Be kind.", "a message", "+hello", "untouched"],
    );
}

#[test]
fn a_retried_fork_is_compared_by_its_retry_and_each_agent_with_itself() {
    let delegate = Response::call("delegate", json!({"agent": "research", "task": "look"}));
    let replies = ["found", "first", "second"].map(Response::text);
    let (sandbox, _server) = Sandbox::serving([delegate].into_iter().chain(replies));
    sandbox.pipe(&["--approval", "auto"], "/auto\ngo\n").ok();
    let parent = sandbox.session_ids().remove(0);
    let step = seq_of(&trace(&sandbox, &[]), "step 1");
    let forked = sandbox.run(&["session", "fork", &parent, "--at", &step, "--json"]).json();
    let fork = forked["session_id"].as_str().unwrap();
    sandbox.run(&["-s", fork, "/retry"]).ok();
    let told = sandbox.run(&["tui", "diff", &parent, fork]).ok().stdout;
    has_in_order(&told, &["actions first part", "delegate", "second"]);
    lacks(&told, "was forked");
    let events = sandbox.events();
    let ending = events.iter().position(|event| event["event_type"] == "run_failed").unwrap();
    assert_eq!(events[ending]["timestamp"], events[ending - 1]["timestamp"]);
    lacks(&told, "read-only");
}

#[test]
fn a_fork_goes_on_from_any_event() {
    let sandbox = eventful();
    let parent = sandbox.session_ids().remove(0);
    let (last, tree) = (sandbox.events().len(), trace(&sandbox, &[]));
    let server = Server::start([Response::text("Again.")]);
    let sandbox = sandbox.with("OPENAI_BASE_URL", &server.url);
    let fork = |from: &str, seq: &str| {
        let forked = sandbox.run(&["session", "fork", from, "--at", seq, "--json"]).json();
        forked["session_id"].as_str().unwrap().to_owned()
    };
    let id = fork("run.jsonl", &seq_of(&tree, "step 2"));
    sandbox.run(&["-s", &id, "-m", "other", "/retry"]).ok();
    let request = server.last();
    assert_eq!(
        (request.body["model"].as_str(), request.history().len() >= 5),
        (Some("other"), true)
    );
    lacks(&request.raw, "Read a.txt");

    for seq in 1..=last {
        sandbox.run(&["-s", &fork(&parent, &seq.to_string()), "go on"]).ok();
        assert_eq!(strict::flaw(&server.last()), None, "at {seq}");
    }
    sandbox.run(&["session", "fork", &parent, "--at", "9999"]).fails_with("no event 9999");
}

fn trajectory(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.run(&[&["session", "export", "run.jsonl", "-f", "atif"], flags].concat()).json()
}

#[test]
fn a_trajectory_has_each_step_with_its_results_and_its_sub_agent() {
    let sandbox = eventful();
    let root = trajectory(&sandbox, &[]);
    let steps = root["steps"].as_array().unwrap();
    let sources: Vec<_> = steps.iter().map(|step| step["source"].as_str().unwrap()).collect();
    assert_eq!(sources, ["system", "user", "agent", "agent", "agent", "user", "agent"]);
    let results = &steps[2]["observation"]["results"];
    assert_eq!(results[1]["source_call_id"], steps[2]["tool_calls"][1]["tool_call_id"]);
    has(results[1]["content"].as_str().unwrap(), "30\nthe cause");
    let reference = &steps[3]["observation"]["results"][0]["subagent_trajectory_ref"][0];
    assert_eq!(reference["trajectory_id"], root["subagent_trajectories"][0]["trajectory_id"]);
    assert_eq!(root["final_metrics"]["total_prompt_tokens"], 60);
    lacks(&trajectory(&sandbox, &["--sanitise"]).to_string(), "30\\nthe cause");
}

#[test]
#[ignore = "needs PRAISONAI_TEST_PYTHON, a Python that has Harbor's validator"]
fn a_trajectory_passes_harbors_validator() {
    let sandbox = eventful();
    let python = std::env::var("PRAISONAI_TEST_PYTHON").unwrap();
    let validate = |root: &Value| {
        sandbox.write("t.json", root.to_string());
        let arguments = ["-m", "harbor.utils.trajectory_validator", "t.json"];
        Done::of(sandbox.program(&python, &arguments).spawn().unwrap())
    };
    let mut root = trajectory(&sandbox, &[]);
    validate(&root).ok();
    root["steps"][0]["step_id"] = 9.into();
    assert_eq!(validate(&root).code, 1);
}
