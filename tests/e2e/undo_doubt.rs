//! Undo where the user or another command may have made a change.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::support::client::Client;
use crate::support::terminal::Terminal;
use crate::support::*;

const LONG_COMMAND: &str = "sh mkdir d; echo new > d/made; echo new > edited; rm gone; sleep 1.1";

fn workspace() -> (Sandbox, Server) {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.sh("echo old > edited; echo old > gone");
    (sandbox, server)
}

fn contents(sandbox: &Sandbox) -> String {
    sandbox.sh("grep -r . | sort | xargs")
}

#[test]
fn unasked_an_undo_only_brings_files_back_and_all_then_completes_that_same_undo() {
    let (sandbox, _server) = workspace();
    sandbox.say(&format!("put earlier 1\n{LONG_COMMAND}\n"));
    let report = sandbox.say("/undo\n");
    assert_eq!(contents(&sandbox), "d/made:new earlier:1 edited:new gone:old\n");
    has(&report, "may be yours:\n  d/made\n  edited\n/undo --all");
    lacks(&report, "restored");

    sandbox.say("/undo --all\n");
    assert_eq!(contents(&sandbox), "earlier:1 edited:old gone:old\n");
    assert!(!sandbox.has("d"));
    sandbox.say("/redo\n");
    assert_eq!(contents(&sandbox), "d/made:new earlier:1 edited:new\n");
    has(&sandbox.say("/undo --all\n"), "Workspace restored");
    assert_eq!(contents(&sandbox), "earlier:1 edited:old gone:old\n");
}

#[test]
fn a_scripts_write_through_a_link_from_outside_is_undone_in_a_watched_workspace() {
    let (sandbox, _server) = workspace();
    sandbox.sh("mkdir many; cd many; touch $(seq 600)");
    sandbox.write("script", "l=$(mktemp -u); ln edited $l; echo new > $l; rm $l");
    sandbox.say("sh sh script\n");
    assert_eq!(sandbox.read("edited"), "new\n");
    sandbox.say("/undo --all\n");
    assert_eq!(sandbox.read("edited"), "old\n");
}

#[test]
fn a_terminal_is_asked_once_and_may_agree_refuse_or_cancel() {
    let (sandbox, _server) = workspace();
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter(LONG_COMMAND);
    terminal.see_finished("done");
    terminal.enter("/undo");
    terminal.see("  delete     d/made\n  overwrite  edited");
    terminal.keys("\x03");
    terminal.see_finished("Interrupted");
    assert_eq!(contents(&sandbox), "d/made:new edited:new\n");

    terminal.enter("/undo");
    terminal.see("take back 2 files too?");
    terminal.answer("n");
    terminal.see_finished("/undo --all takes them back too.");
    assert_eq!(contents(&sandbox), "d/made:new edited:new gone:old\n");

    terminal.enter("/redo");
    terminal.see_finished("Redone");
    terminal.enter("/undo");
    terminal.see("take back 2 files too?");
    terminal.answer("y");
    terminal.see_finished("Workspace restored");
    assert_eq!(contents(&sandbox), "edited:old gone:old\n");
}

#[test]
fn a_client_may_answer_and_leave_at_once() {
    let (sandbox, _server) = workspace();
    let mut client = Client::start(&sandbox);
    client.input(LONG_COMMAND);
    client.next("run_completed");
    client.input("/undo");
    let call_id = client.next("tool_approval_required")["data"]["call_id"].clone();
    client.send(json!({"command": "answer", "call_id": call_id, "answer": "once"}));
    client.finish();
    assert_eq!(contents(&sandbox), "edited:old gone:old\n");
    assert!(sandbox.logged("error_occurred").is_empty());
}

#[test]
fn a_long_command_that_a_crash_cut_short_is_in_doubt_too() {
    let (sandbox, _server) = Sandbox::obeying();
    let mut turn = sandbox.start(&["sh touch mine; sleep 1.4; touch late; sleep 60"], "");
    eventually("the command", || sandbox.has("late"));
    turn.kill().unwrap();
    turn.wait().unwrap();
    has(&sandbox.say("/undo\n"), "/undo --all");
    assert!(sandbox.has("mine"));
}

/// A session whose first turn has started `command` in the background.
fn with_background(command: &str) -> (Sandbox, Server, Client) {
    let (sandbox, server) = workspace();
    let mut client = Client::start(&sandbox);
    client.input("/auto");
    client.input(&format!("bg {command}"));
    client.until(|event| event["data"]["output"] == "done");
    (sandbox, server, client)
}

fn undo_report(client: &mut Client, line: &str) -> serde_json::Value {
    client.input(line);
    client.until(|event| event["data"]["report"]["kind"] == "undo")["data"]["report"].clone()
}

#[test]
fn what_a_background_command_changes_later_goes_back_with_its_own_turn() {
    let command = "until test -e ../go; do sleep 0.02; done; echo new > edited; sleep 60";
    let (sandbox, _server, mut client) = with_background(command);
    sandbox.sh("touch ../go");
    eventually("the edit", || sandbox.read("edited") == "new\n");
    client.input("put later 1");
    client.next("run_completed");

    assert_eq!(undo_report(&mut client, "/undo")["running_tasks"], json!([]));
    assert_eq!(contents(&sandbox), "edited:new gone:old\n");
    let report = undo_report(&mut client, "/undo --all");
    assert_eq!(contents(&sandbox), "edited:old gone:old\n");
    assert_eq!(report["running_tasks"].as_array().unwrap().len(), 1);

    // The undo's own writes, and the task's end, make no turn of their own.
    client.send(json!({"command": "shutdown"}));
    client.finish();
    has(&sandbox.say("/undo\n"), "nothing to undo");
}

#[test]
fn what_either_of_two_turns_commands_may_have_written_is_asked_about_by_both() {
    let command = "until test -e began; do sleep 0.02; done; touch theirs";
    let (sandbox, _server, mut client) = with_background(command);
    client.input("sh sleep 0.3; touch began; until test -e theirs; do sleep 0.02; done");
    client.until(|event| event["data"]["output"] == "done");
    client.finish();

    has(&sandbox.say("/undo\n"), "may be yours:\n  began\n  theirs\n");
    has(&sandbox.say("/undo\n"), "may be yours:\n  began\n  theirs\n");
    sandbox.say("/undo --all\n");
    assert!(!sandbox.has("began") && !sandbox.has("theirs"));
}

/// A session whose first turn has run `command`, which leaves a process running.
fn with_leftover(command: &str) -> (Sandbox, Server, Client) {
    let (sandbox, server) = workspace();
    // In the sandbox, no process outlives the launch.
    let sandbox = sandbox.with("PRAISON_APPROVAL_MODE", "bypass");
    let mut client = Client::start(&sandbox);
    client.input("/auto");
    client.input(&format!("sh {command} >/dev/null 2>&1 &"));
    client.until(|event| event["data"]["output"] == "done");
    (sandbox, server, client)
}

/// It gives up after 20 seconds, so that a failed test leaves no process behind.
const AWAIT_GO: &str = "for i in $(seq 1000); do test -e ../go && break; sleep 0.02; done";

#[test]
fn what_a_process_changes_after_its_command_has_ended_goes_back_with_the_turn() {
    let detach = if cfg!(target_os = "linux") { "setsid" } else { "" };
    for launcher in ["", "nohup", detach] {
        let script = format!("{AWAIT_GO}; echo new > edited; touch made");
        let (sandbox, _server, mut client) = with_leftover(&format!("{launcher} sh -c '{script}'"));
        sandbox.sh("touch ../go");
        client.next("run_completed");
        assert!(sandbox.has("made"), "{launcher}");
        client.finish();

        has(&sandbox.say("/undo --all\n"), "Workspace restored");
        assert_eq!(contents(&sandbox), "edited:old gone:old\n");
        assert!(!sandbox.has("made"));
    }
}

#[test]
fn no_write_of_a_busy_process_falls_between_two_looks_at_the_workspace() {
    let script = "for i in $(seq 5000); do test -e ../go && break; : > f$i; sleep 0.001; done";
    let (sandbox, _server, mut client) = with_leftover(script);
    for _ in 0..5 {
        client.input("/diff --turn edited");
        client.next("run_completed");
    }
    sandbox.sh("touch ../go");
    client.finish();
    has(&sandbox.say("/undo --all\n"), "Workspace restored");
    assert_eq!(sandbox.sh("ls"), "edited\ngone\n");
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_is_called_restored_if_a_process_of_the_turn_outlived_the_launch() {
    let script = format!("{AWAIT_GO}; touch late");
    let (sandbox, _server, client) = with_leftover(&format!("setsid sh -c '{script}'"));
    client.finish();
    sandbox.sh("touch ../go");
    eventually("the write", || sandbox.has("late"));
    let report = sandbox.say("/undo --all\n");
    has(&report, "it was still running when praisonai ended");
    lacks(&report, "restored");
}

#[test]
fn what_an_unsaved_launch_writes_during_a_command_is_not_the_commands() {
    let (sandbox, _server) = workspace();
    let command = format!("sh touch began; {AWAIT_GO}; echo more >> edited");
    let mut turn = sandbox.start(&[&command], "");
    eventually("the command", || sandbox.has("began"));
    sandbox.pipe(&["--no-session"], "put theirs 1\nput made 2\nsh echo 3 > edited\n").ok();
    sandbox.sh("touch ../go");
    turn.wait().unwrap();

    has(&sandbox.say("/undo --all\n"), "edited (another session may have changed it)");
    assert_eq!(contents(&sandbox), "edited:3 edited:more gone:old made:2 theirs:1\n");
    assert!(!sandbox.has("began"));

    sandbox.write("../other/file", "");
    sandbox.pipe(&["--no-session", "-w", "../other"], "sh rm file\n").ok();
    assert_eq!(sandbox.home.join("checkpoints").read_dir().unwrap().count(), 1);
}

/// Has an ignored folder and an ignored file that are too large to be covered, and a build folder.
fn with_unstored() -> (Sandbox, Server) {
    let (sandbox, server) = workspace();
    sandbox.sh("printf 'data\\n*.csv\\ndist\\n' > .gitignore; truncate -s 2M big.csv");
    sandbox.sh("mkdir data dist; touch dist/x; cd data; touch $(seq 201); sleep 0.02");
    (sandbox.with("PRAISON_APPROVAL_MODE", "bypass"), server)
}

#[test]
fn what_was_written_before_a_loss_is_taken_back_only_after_a_question() {
    for (pack, remove, archive) in [
        ("tar cf data.tar data", "rm -r data", "data.tar"),
        ("gzip -c big.csv > big.gz", "rm big.csv", "big.gz"),
        ("gzip -c big.csv > edited", "rm big.csv", "edited"),
        ("mv big.csv ../moved", "gzip -c ../moved > big.gz; rm ../moved", "big.gz"),
    ] {
        let (sandbox, _server) = with_unstored();
        sandbox.say(&format!("sh {pack}\nsh {remove}\nsh echo new > later\n"));
        has(&sandbox.say("/revert 3\n"), &format!("may be yours:\n  {archive}\n/undo --all"));
        assert!(sandbox.has(archive) && !sandbox.has("later"), "{pack}");
    }
}

#[test]
fn cleaning_up_casts_no_doubt_on_edits() {
    for (first, second) in [
        ("echo 'echo new > edited' > ../fix.sh", "sh ../fix.sh && rm ../fix.sh"),
        ("echo x > data/mine", "echo new > edited; rm data/mine"),
        ("truncate -s 2M mine.csv", "echo new > edited; rm mine.csv"),
        ("true", "echo new > edited; rm -rf dist"),
        ("echo new > edited", "rm -rf dist/*"),
    ] {
        let (sandbox, _server) = with_unstored();
        sandbox.say(&format!("sh touch made; {first}\nsh {second}\n"));
        lacks(&sandbox.say("/revert 2\n"), "may be yours");
        assert!(sandbox.read("edited") == "old\n" && !sandbox.has("made"), "{second}");
    }
}

#[test]
fn a_file_that_the_agent_made_and_the_user_filled_is_a_loss() {
    let (sandbox, _server) = with_unstored();
    sandbox.say("sh touch ../notes\n");
    sandbox.sh("sleep 0.02; echo mine > ../notes; sleep 0.02");
    sandbox.say("sh gzip -c ../notes > notes.gz; rm ../notes\n");
    has(&sandbox.say("/revert 2\n"), "may be yours:\n  notes.gz\n");
}

#[test]
fn a_move_during_a_long_command_stays_whole_and_a_deletion_is_named() {
    let (sandbox, _server) = with_unstored();
    sandbox.sh("mkdir app; echo 1 > app/same; echo 2 > app/changed; mv data app; echo 3 > one");
    sandbox.say("sh mv app web; echo 4 > web/changed; mv one two; rm gone; sleep 1.1\n");
    let report = sandbox.say("/undo\n");
    has(&report, "who deleted them:\n  gone\n");
    has(&report, "  web/data\n");
    assert_eq!(sandbox.sh("ls | xargs"), "big.csv dist edited gone two web\n");
    assert_eq!(sandbox.sh("ls web | xargs"), "changed data same\n");

    sandbox.say("/undo --all\n");
    assert_eq!(
        sandbox.sh("ls . app | xargs"),
        ".: app big.csv dist edited gone one app: changed data same\n"
    );
}

#[test]
fn all_that_changes_beside_a_leftover_process_is_asked_about_however_soon() {
    let (sandbox, _server, client) = with_leftover("sleep 20");
    sandbox.sh("echo mine > edited; rm gone");
    client.finish();
    has(&sandbox.say("/undo\n"), "may be yours:\n  edited\n  gone\n");
    assert_eq!(contents(&sandbox), "edited:mine\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_that_ends_with_the_launch_leaves_nothing_unknown() {
    let mut cases = vec![("bypass", "timeout 20 sleep 20")];
    if praisonai_workspace::sandbox::level().is_some() {
        cases.push(("auto", "setsid sleep 20"));
    }
    for (mode, server) in cases {
        let (sandbox, _server) = workspace();
        let sandbox = sandbox.with("PRAISON_APPROVAL_MODE", mode);
        sandbox.say(&format!("sh {server} >/dev/null 2>&1 & sleep 0.1\n"));
        has(&sandbox.say("/undo\n"), "Workspace restored");
    }
}

#[test]
fn leaving_a_session_lets_a_leftover_process_go_on() {
    for leave in ["/new", "/branch"] {
        let (sandbox, _server, mut client) = with_leftover(&format!("({AWAIT_GO}; touch late)"));
        let left = sandbox.events()[0]["session_id"].clone();
        client.input(leave);
        client.input("put other 1");
        client.until(|event| event["event_type"] == "files_changed" && event["session_id"] != left);
        sandbox.sh("touch ../go");
        eventually("the write", || sandbox.has("late"));
        client.finish();

        let undone = sandbox.pipe(&["-s", left.as_str().unwrap()], "/undo\n").ok().stdout;
        has(&undone, "it was still running when you left the session");
        lacks(&undone, "restored");
    }
}

#[test]
fn a_launch_that_waits_for_a_task_names_it() {
    let (sandbox, _server, client) = with_leftover("sleep 20");
    let mut second = sandbox.start(&["-c", "hello"], "");
    let mut lines = BufReader::new(second.stderr.take().unwrap()).lines().map(Result::unwrap);
    let waiting = lines.find(|line| line.contains("Waiting for background task")).unwrap();
    has(&waiting, "sleep 20");
    has(&waiting, "/tasks cancel");
    client.finish();
    assert!(second.wait().unwrap().success());
}
