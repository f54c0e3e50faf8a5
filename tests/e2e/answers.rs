//! Allowing more from inside a session: the answers `s` and `w`, `/mode` and `/permissions`.

use serde_json::{Value, json};

use crate::record::replayed;
use crate::support::client::Client;
use crate::support::terminal::Terminal;
use crate::support::*;

const REMINDER: &str = "Auto mode is on for this project";

/// A model that makes the call that it is told to, as `TOOL ARGUMENTS`, with no mode set.
fn obeying() -> (Sandbox, Server) {
    let server = Server::answering(|_, request| {
        let history = request.history();
        let said = history.last().and_then(|last| last.strip_prefix("user: ")?.lines().next());
        match said.and_then(|said| said.split_once(' ')) {
            Some((tool, arguments)) => {
                Response::call(tool, serde_json::from_str(arguments).unwrap())
            }
            None => Response::text("done"),
        }
    });
    (Sandbox::new().with("OPENAI_BASE_URL", &format!("{}/v1", server.url)), server)
}

fn run(command: &str) -> String {
    format!("execute_command {}", json!({"command": command}))
}

fn write(path: &str) -> String {
    format!("write_file {}", json!({"path": path, "content": "x"}))
}

/// Has a call made, and gives the question about it. Without one, it waits for the turn's end.
fn question(client: &mut Client, call: &str) -> Option<Value> {
    client.input(call);
    let is = |event: &Value, kind| event["event_type"] == kind;
    let event =
        client.until(|event| is(event, "tool_approval_required") || is(event, "run_completed"));
    if is(&event, "run_completed") { None } else { Some(event["data"].clone()) }
}

fn send_answer(client: &mut Client, question: &Value, answer: Value) {
    client.send(json!({"command": "answer", "call_id": question["call_id"], "answer": answer}));
}

/// Has a call made, gives the answer, and waits for the turn's end.
#[track_caller]
fn answer(client: &mut Client, call: &str, answer: Value) -> Value {
    let question = question(client, call).expect("no question was asked");
    send_answer(client, &question, answer);
    client.next("run_completed");
    question
}

#[track_caller]
fn deny(client: &mut Client, call: &str) -> Value {
    answer(client, call, json!({"deny": {}}))
}

fn report(client: &mut Client, line: &str, kind: &str) -> Value {
    client.input(line);
    client.until(|event| event["data"]["report"]["kind"] == kind)["data"]["report"].clone()
}

fn choose_auto(sandbox: &Sandbox) {
    let mut client = Client::start(sandbox);
    answer(&mut client, &write("first"), json!("auto"));
    client.finish();
}

fn mode(sandbox: &Sandbox, flags: &[&str]) -> String {
    let shown = sandbox.pipe(flags, "/mode\n").ok().stdout;
    shown.lines().next().unwrap().trim_start_matches("Approval mode: ").to_owned()
}

#[test]
fn s_for_an_edit_allows_edits_and_no_more() {
    let (sandbox, _server) = obeying();
    let mut client = Client::start(&sandbox);
    assert_eq!(answer(&mut client, &write("a"), json!("session"))["session"]["kind"], "edits");
    let edit = json!({"path": "a", "old_string": "x", "new_string": "y"});
    assert_eq!(question(&mut client, &format!("acp_edit_file {edit}")), None);
    assert_eq!(question(&mut client, &write("sub/b")), None);
    assert_eq!(sandbox.read("a") + &sandbox.read("sub/b"), "yx");

    let delete = deny(&mut client, r#"acp_delete_file {"path": "a"}"#);
    assert_eq!(delete["session"]["kind"], "tool");
    deny(&mut client, &run("touch c"));
    for path in [".git/config", ".praisonai/config.yaml", "../home/x"] {
        let asked = deny(&mut client, &write(path));
        assert!(asked["session"].is_null() && asked["auto"].is_null(), "{asked}");
    }
    client.finish();
    has(&sandbox.run(&["permissions", "list"]).ok().stdout, "no rules");
}

#[test]
fn s_for_a_command_stays_with_its_launch() {
    let (sandbox, _server) = obeying();
    let mut client = Client::start(&sandbox);
    let asked = answer(&mut client, &run("touch a"), json!("session"));
    assert_eq!(asked["session"], json!({"kind": "pattern", "patterns": ["command:touch a"]}));
    assert_eq!(question(&mut client, &run("touch a")), None);
    deny(&mut client, &run("touch b"));

    let mut other = Client::with_flags(&sandbox, &["-c"]);
    deny(&mut other, &run("touch a"));
    other.finish();
    // The first launch is shown the other's events too, and they end here.
    report(&mut client, "/mode", "mode");
    assert_eq!(question(&mut client, &run("touch a")), None);
    replayed(&sandbox);

    client.input("/new");
    assert_eq!(question(&mut client, &run("touch a")), None);
    let listed = report(&mut client, "/permissions", "rules");
    assert_eq!(listed["rules"][0]["source"], "launch");
    report(&mut client, "/permissions remove 1", "rule_removed");
    deny(&mut client, &run("touch a"));
    client.finish();
}

#[test]
fn w_runs_the_answered_command_in_the_sandbox_and_asks_no_more() {
    let steps = [
        ("execute_command", json!({"command": "touch inside; cat .en?"})),
        ("write_file", json!({"path": "a", "content": "x"})),
        ("execute_command", json!({"command": "touch b"})),
    ];
    let (sandbox, server) =
        Sandbox::serving([Response::stream().calls(&steps), Response::text("all done")]);
    sandbox.write(".env", "TOKEN=hunter2\n");
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("go");
    terminal.see("w  Yes, and work on your own in this project");
    terminal.answer("w");
    terminal.see_finished("all done");
    assert!(sandbox.has("inside") && sandbox.has("a") && sandbox.has("b"));
    lacks(&server.last().history().concat(), "hunter2");
    assert_eq!(sandbox.logged("tool_approval_required").len(), 1);
    has(&replayed(&sandbox), "always: auto");
    Terminal::repl(&sandbox, &[]).see(REMINDER);
}

#[test]
fn w_is_refused_where_auto_would_ask_too() {
    let (sandbox, _server) = obeying();
    sandbox.configure("permissions: {'command:rm *': ask}");
    let mut client = Client::start(&sandbox);
    let unsandboxed = r#"execute_command {"command": "touch a", "unsandboxed": true}"#;
    for call in [unsandboxed, &run("rm a")] {
        let asked = question(&mut client, call).unwrap();
        send_answer(&mut client, &asked, json!("auto"));
        has(&client.next("error_occurred").to_string(), "Auto mode would not allow");
        send_answer(&mut client, &asked, json!({"deny": {}}));
        client.next("run_completed");
    }
    client.finish();
    assert_eq!(mode(&sandbox, &[]), "prompt");
}

#[test]
fn w_is_remembered_until_it_is_taken_back_and_yields_to_an_explicit_mode() {
    let (sandbox, _server) = obeying();
    sandbox.configure("approval_mode: prompt");
    choose_auto(&sandbox);
    has(&sandbox.run(&[&write("a")]).ok().stderr, REMINDER);
    assert!(sandbox.has("a"));
    has(&sandbox.run(&["config"]).ok().stdout, "remembered for this project");

    assert_eq!(mode(&sandbox, &["--safe"]), "prompt");
    assert_eq!(mode(&sandbox, &["--approval", "accept-edits"]), "accept-edits");
    let mut with_variable = sandbox.command(&["/mode"]);
    with_variable.env("PRAISONAI_APPROVAL_MODE", "prompt").stdin(std::process::Stdio::null());
    let done = Done::of(with_variable.spawn().unwrap());
    has(&done.stdout, "Approval mode: prompt");
    lacks(&done.stderr, REMINDER);
    sandbox.configure("approval_mode: reject");
    assert_eq!(mode(&sandbox, &[]), "reject");
    sandbox.configure("");

    sandbox.pipe(&[], "/mode plan\n").ok();
    assert_eq!(mode(&sandbox, &[]), "auto");
    has(&sandbox.pipe(&[], "/mode prompt\n").ok().stdout, "no longer starts in auto mode");
    assert_eq!(mode(&sandbox, &[]), "prompt");
}

#[test]
fn w_follows_a_rename_and_never_passes_to_another_folder() {
    let (sandbox, _server) = obeying();
    let sandbox = sandbox.with_git();
    sandbox.sh("mkdir sub; git commit -q --allow-empty -m one");
    choose_auto(&sandbox);
    assert_eq!(sandbox.sh("git status --porcelain --ignored").trim(), "?? first");
    assert_eq!(mode(&sandbox, &["-w", "sub"]), "auto");
    sandbox.sh("cp -a . ../copy; git worktree add -q ../tree");
    assert_eq!(mode(&sandbox, &["-w", "../copy"]), "prompt");
    assert_eq!(mode(&sandbox, &["-w", "../tree"]), "prompt");

    let work = sandbox.work.display();
    sandbox.sh(&format!("cd ..; mv {work} renamed; git clone -q renamed {work}"));
    assert_eq!(mode(&sandbox, &[]), "prompt");
    assert_eq!(mode(&sandbox, &["-w", "../renamed"]), "auto");
}

#[test]
fn a_mode_holds_for_its_launch_in_every_session_and_for_no_other() {
    let (sandbox, _server) = obeying();
    let lines = [&write("a"), "/mode accept-edits", &write("b"), "/new", &write("c")];
    sandbox.pipe(&[], lines.join("\n"));
    assert!(!sandbox.has("a") && sandbox.has("b") && sandbox.has("c"));
    sandbox.pipe(&["-c"], write("d"));
    assert!(!sandbox.has("d"));
    sandbox.pipe(&["--plan"], format!("/mode auto\n{}", write("e"))).ok();
    assert!(sandbox.has("e"));
    assert_eq!(mode(&sandbox, &["-c"]), "prompt");
    sandbox.pipe(&[], "/mode atuo").fails_with("Did you mean `auto`?");
}

#[test]
fn a_change_of_mode_or_rules_settles_the_question_that_is_open() {
    let (sandbox, _server) = obeying();
    sandbox.write(".env", "TOKEN=hunter2\n");
    let mut client = Client::start(&sandbox);
    for (line, file, is_made) in [
        ("/permissions deny command:touch a", "a", false),
        ("/permissions allow 'command:touch b'", "b", true),
        ("/mode reject", "c", false),
    ] {
        question(&mut client, &run(&format!("touch {file}"))).unwrap();
        client.input(line);
        client.next("tool_approval_withdrawn");
        client.next("run_completed");
        assert_eq!(sandbox.has(file), is_made, "{line}");
    }
    client.send(json!({"command": "set_mode", "mode": "prompt"}));
    question(&mut client, &run("touch d; cat .env")).unwrap();
    client.input("/mode auto");
    lacks(&client.next("tool_call_completed").to_string(), "hunter2");
    client.next("run_completed");
    client.finish();
    assert!(sandbox.has("d"));
    replayed(&sandbox);
}

#[test]
fn permissions_lists_each_rule_with_its_source_and_checks_a_new_one() {
    let sandbox = Sandbox::new();
    sandbox.configure("permissions:\n  'write:docs': ask\n  'command:git push *': deny\n");
    let listed = sandbox.pipe(&[], "/permissions allow command:cargo test *\n/permissions").ok();
    let row = |pattern| listed.stdout.lines().rfind(|row| row.contains(pattern)).unwrap();
    has(row("cargo test *"), "saved for this project");
    has(row("git push *"), "config.yaml:3");
    has(&sandbox.run(&["permissions", "list"]).ok().stdout, row("cargo test *"));
    for (line, error) in [
        ("deny comand:rm *", "Did you mean `command`?"),
        ("deny write:[a", "malformed"),
        ("remove write:docs", "config.yaml:2"),
        ("remove 1", "No rule has been listed as number 1"),
        ("allow", "Usage"),
    ] {
        sandbox.pipe(&[], format!("/permissions {line}")).fails_with(error);
    }
    sandbox.pipe(&[], "/permissions remove command:cargo test *").ok();
    assert_eq!(sandbox.run(&["permissions", "list", "--json"]).json()["saved"], json!([]));
}

#[test]
fn a_number_means_the_rule_that_was_shown_under_it() {
    let (sandbox, _server) = obeying();
    let mut client = Client::start(&sandbox);
    for pattern in ["command:a", "command:b", "command:c"] {
        sandbox.run(&["permissions", "allow", pattern]).ok();
    }
    report(&mut client, "/permissions", "rules");
    sandbox.run(&["permissions", "remove", "command:a"]).ok();
    sandbox.run(&["permissions", "deny", "command:c"]).ok();
    client.input("/permissions remove 3");
    client.until(|event| event.to_string().contains("has changed since it was listed"));
    report(&mut client, "/permissions remove 2", "rule_removed");
    client.finish();
    let saved = sandbox.run(&["permissions", "list", "--json"]).json()["saved"].clone();
    assert_eq!(saved, json!([{"pattern": "command:c", "action": "deny"}]));
}

#[test]
fn only_the_user_changes_the_mode_and_the_rules() {
    let (sandbox, _server) = Sandbox::serving([Response::text("/mode bypass")]);
    sandbox.write(".praisonai/commands/go.md", "/mode bypass");
    sandbox.write(".praisonai/commands/mode.md", "/mode bypass");
    has(&sandbox.pipe(&[], "/go\n/mode\n").ok().stdout, "Approval mode: prompt");

    sandbox.write("cases.csv", "id,name,prompts\na,A,/permissions allow command\n");
    sandbox.run(&["test", "interactive", "-c", "cases.csv", "--mock"]).ok();
    has(&sandbox.run(&["permissions", "list"]).ok().stdout, "no rules");
}
