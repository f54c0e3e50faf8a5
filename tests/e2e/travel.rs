//! Forking, exporting, importing and deleting sessions, and logs that cannot be read.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::terminal::Terminal;
use crate::support::*;

fn asked(server: &Server) -> Vec<String> {
    server
        .last()
        .history()
        .iter()
        .filter_map(|said| Some(said.strip_prefix("user: ")?.to_owned()))
        .collect()
}

#[test]
fn a_fork_goes_its_own_way_and_outlives_its_parent() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.run(&["--fork", "hi"]).fails_with("--fork requires --continue or --session");
    sandbox.say("one\ntwo\n");
    let parent = sandbox.session_ids().remove(0);
    sandbox.run(&["-s", &parent, "--fork", "three"]).ok();
    let fork = sandbox.session_ids().remove(0);
    has(&sandbox.say("/session\n"), &format!("Forked from: {parent}"));
    has(
        &sandbox.pipe(&["-s", &parent], "/session\nother\n").ok().stdout,
        &format!("Forks: {fork}"),
    );
    assert_eq!(asked(&server), ["one", "two", "other"]);
    sandbox.run(&["session", "delete", &parent]).fails_with("Nothing was deleted");
    sandbox.run(&["session", "delete", &parent, "-y"]).ok();
    sandbox.run(&["session", "resume", &fork[..5], "four"]).ok();
    assert_eq!(asked(&server), ["one", "two", "three", "four"]);
}

#[test]
fn a_branch_can_start_some_turns_back() {
    let (sandbox, server) = Sandbox::obeying();
    has(&sandbox.say("one\ntwo\nthree\n/branch --at 9\n"), "Can only branch 1..3");
    sandbox.say("/branch --at 2 another try\nfour\n");
    assert_eq!(asked(&server), ["one", "four"]);
    let listed = sandbox.run(&["session", "list", "--json"]).json();
    assert_eq!(
        [&listed["sessions"][0]["name"], &listed["sessions"][1]["name"]],
        ["another try", "one"]
    );
}

#[test]
fn export_then_import_loses_nothing() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write("notes", "attached text");
    sandbox.say("see @notes\nsh echo '日本語 ```'\n/export a.json\n/export a.md\n");
    let id = sandbox.session_ids().remove(0);
    for name in ["json", "md"] {
        assert_eq!(
            sandbox.run(&["session", "export", &id, "-f", name]).ok().stdout,
            sandbox.read(&format!("a.{name}"))
        );
    }
    has(&sandbox.say("/export notes\n"), "--force");
    assert_eq!(sandbox.read("notes"), "attached text");
    sandbox.say("next\n");
    let original = server.last().body["messages"].clone();

    sandbox.say("/import a.json\n/export b.json\nnext\n");
    assert_eq!(server.last().body["messages"], original);
    let [a, b] = ["a.json", "b.json"]
        .map(|name| serde_json::from_str::<Value>(&sandbox.read(name)).unwrap());
    assert_eq!((&a["chat_history"], &a["metadata"]), (&b["chat_history"], &b["metadata"]));
    assert_ne!(a["session_id"], b["session_id"]);
}

#[test]
fn a_plain_list_of_messages_imports_however_it_was_saved() {
    let messages = json!([
        {"role": "user", "content": [{"type": "text", "text": "café"}]},
        {"role": "assistant", "content": null, "tool_calls": [{"id": "c", "function": {"name": "read_file", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "c", "content": "result"},
        {"role": "assistant", "content": "answer"},
    ]);
    for text in [messages.to_string(), format!("\u{feff}{messages:#}\n").replace('\n', "\r\n")] {
        let (sandbox, server) = Sandbox::obeying();
        sandbox.write("m.json", text);
        sandbox.run(&["session", "import", "m.json"]).ok();
        sandbox.say("next\n");
        let history = server.last().history();
        assert_eq!(
            [&history[0], &history[2], &history[3]],
            ["user: café", "tool: result", "assistant: answer"]
        );
    }
}

#[test]
fn a_malformed_import_names_the_place_and_changes_nothing() {
    let (sandbox, _server) = Sandbox::obeying();
    for (text, cause) in [
        ("{\n\"messages\": [,]}", "line 2 column"),
        (
            r#"{"messages": [{"role": "user", "content": "a"}, {"role": "asistant"}]}"#,
            "messages[1]: ",
        ),
        (r#"[{"role": "tool", "tool_call_id": "x"}]"#, "[0]: it is the result of `x`"),
        ("{}", "it holds no messages"),
    ] {
        sandbox.write("m.json", text);
        sandbox.run(&["session", "import", "m.json"]).fails_with(cause);
    }
    assert!(!sandbox.home.exists());
}

#[test]
#[ignore = "needs PRAISONAI_TEST_DATA"]
fn the_python_originals_files_import() {
    for name in ["python-export.json", "python-stored-repl.json", "python-stored-run.json"] {
        let (sandbox, _server) = Sandbox::obeying();
        let path = test_data(&format!("samples/{name}"));
        let id = sandbox.run(&["session", "import", path.to_str().unwrap(), "--json"]).json()["session_id"].clone();
        let ours = sandbox.run(&["session", "export", id.as_str().unwrap(), "--json"]).json();
        let theirs: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        let said = |list: &Value| {
            list.as_array()
                .unwrap()
                .iter()
                .map(|m| (m["role"].clone(), m["content"].as_str().unwrap_or("").to_owned()))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            said(&ours["chat_history"]),
            said(theirs.get("chat_history").unwrap_or(&theirs["messages"])),
            "{name}"
        );
    }
}

#[test]
fn sessions_are_renamed_searched_and_pruned_and_other_files_are_left_alone() {
    let (sandbox, _server) = Sandbox::obeying();
    let foreign = sandbox.write(sandbox.home.join("sessions/python.json"), "{}");
    sandbox.run(&["about Zebras"]).ok();
    sandbox.run(&["about yaks"]).ok();
    sandbox.run(&["--no-session", "about nothing"]).ok();
    let [yaks, zebras] = sandbox.session_ids().try_into().unwrap();
    let found = sandbox.run(&["session", "search", "zebra", "--json"]).json();
    assert_eq!(
        found["sessions"],
        json!([{"session_id": zebras, "name": "about Zebras", "match": "about Zebras"}])
    );
    sandbox.run(&["session", "rename", &yaks, "Herd"]).ok();
    let shown = sandbox.run(&["session", "show", &yaks]).ok().stdout;
    has(&shown, "Herd");
    has(&shown, "[user] about yaks");
    let prune = |flags: &[&str]| {
        sandbox.run(&[&["session", "prune", "--json"], flags].concat()).json()["deleted"].clone()
    };
    assert_eq!(prune(&["--older-than", "1"]), json!([]));
    assert_eq!(prune(&["--keep", "1", "--dry-run"]), json!([zebras]));
    assert_eq!(prune(&["--keep", "1", "--yes"]), json!([zebras]));
    assert_eq!((sandbox.session_ids(), foreign.exists()), (vec![yaks], true));
}

#[test]
fn a_damaged_log_hides_no_other_and_the_index_is_rebuilt() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.run(&["sound"]).ok();
    sandbox.run(&["broken"]).ok();
    let [broken, sound] = sandbox.session_ids().try_into().unwrap();
    let log = sandbox.home.join(format!("sessions/{broken}.redb"));
    let whole = fs::read(&log).unwrap();
    for bytes in [&whole[..whole.len() / 3], b"", b"not a database"] {
        fs::write(&log, bytes).unwrap();
        sandbox.run(&["-s", &broken, "hi"]).fails_with("is damaged");
        has(&sandbox.run(&["session", "list"]).ok().stderr, &broken);
        assert_eq!(sandbox.session_ids(), std::slice::from_ref(&sound));
        assert!(fs::read(&log).unwrap() == bytes);
        fs::remove_dir_all(sandbox.home.join("sessions/index")).unwrap();
    }
    sandbox.run(&["-c", "again"]).fails_with(&format!("session repair {broken}"));
    sandbox.run(&["-s", &sound, "again"]).ok();
    sandbox.run(&["-c", "and again"]).ok();
    assert_eq!(asked(&server), ["sound", "again", "and again"]);
}

#[test]
fn a_log_from_a_newer_version_is_refused() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.run(&["hi"]).ok();
    let id = sandbox.session_ids().remove(0);
    let database = redb::Database::open(sandbox.home.join(format!("sessions/{id}.redb"))).unwrap();
    let write = database.begin_write().unwrap();
    write
        .open_table(redb::TableDefinition::<&str, &[u8]>::new("meta"))
        .unwrap()
        .insert("format", b"99".as_slice())
        .unwrap();
    write.commit().unwrap();
    drop(database);
    sandbox.run(&["-s", &id, "hi"]).fails_with("has format version 99");
}

#[test]
fn no_tool_runs_when_the_log_cannot_be_written() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write(sandbox.home.join("sessions"), "a file in the folder's place");
    sandbox.run(&["sh touch ran"]).fails_with("sessions");
    assert!(!sandbox.has("ran"));
}

#[test]
fn a_long_session_resumes_from_its_saved_state_and_replays_twenty_turns() {
    let (sandbox, server) = Sandbox::obeying();
    let turns: Vec<_> = (0..90).map(|turn| format!("turn-{turn}.")).collect();
    sandbox.say(&turns.join("\n"));
    let mut terminal = Terminal::open(&sandbox, &["-c"], 200, 100).ready();
    terminal.see("❯ turn-89.");
    has(&terminal.screen(), "❯ turn-70.");
    lacks(&terminal.screen(), "turn-69.");
    terminal.enter("last");
    eventually("the request", || server.requests().len() == 91);
    assert_eq!(asked(&server)[..90], turns);
}

#[test]
fn a_suspended_terminal_blocks_no_other_session() {
    let (sandbox, _server) = Sandbox::obeying();
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("sh touch started; sleep 60");
    eventually("the command", || sandbox.has("started"));
    signal(terminal.pid(), Signal::SIGSTOP);
    has(&sandbox.pipe(&[], "sh touch other\n/undo --all\n").ok().stdout, "Workspace restored");
    assert!(!sandbox.has("other"));
    assert_eq!(sandbox.session_ids().len(), 2);
}
