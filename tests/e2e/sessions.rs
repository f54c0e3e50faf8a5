//! Saving, listing and resuming sessions.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::*;

#[test]
fn resuming_restores_the_model_and_its_memory() {
    let (sandbox, server) = Sandbox::serving([
        Response::call("list_files", json!({})),
        Response::text("one"),
        Response::text("two"),
    ]);
    sandbox.run(&["first", "-m", "recorded"]).ok();
    let before = server.last();
    let sandbox = sandbox.with("PRAISONAI_MODEL", "only-a-default");
    let id = &sandbox.session_ids()[0];
    assert_eq!(sandbox.run(&["-c", "second"]).ok().stdout, "two\n");
    assert_eq!(server.last().body["model"], "recorded");
    assert_eq!(
        server.last().history(),
        [before.history(), vec!["assistant: one".into(), "user: second".into()]].concat()
    );
    sandbox.run(&["run", "third", "-s", &id[..4], "-m", "chosen"]).ok();
    assert_eq!(
        (server.last().body["model"].clone(), server.last().history().len()),
        (json!("chosen"), 7)
    );
    assert_eq!(sandbox.session_ids().len(), 1);
}

#[test]
fn a_script_does_not_run_without_the_session_that_it_names() {
    let (sandbox, server) = Sandbox::serving([Response::text("no")]);
    assert_eq!(
        sandbox
            .run(&["-c", "-s", "abc", "hi"])
            .fails_with("Cannot use both --continue and --session together")
            .code,
        1
    );
    assert_eq!(sandbox.run(&["-s", "abc", "hi"]).fails_with("Session not found: abc").code, 1);
    sandbox.run(&["-s", "../x", "hi"]).fails_with("Session not found");
    sandbox.run(&["-c", "hi"]).fails_with("No previous session");
    assert!(server.requests().is_empty());
}

#[test]
fn continue_stays_within_the_project() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.write("a/.git/HEAD", "");
    sandbox.write("a/deep/file", "");
    sandbox.write("b/.git/HEAD", "");
    sandbox.run(&["in a", "-w", "a"]).ok();
    sandbox.run(&["in b", "-w", "b"]).ok();
    sandbox.run(&["again", "-c", "-w", "a/deep"]).ok();
    assert_eq!(server.last().history()[0], "user: in a");
    has(&server.last().history()[2], "a/deep");
}

#[test]
fn a_launch_that_sends_nothing_leaves_no_session() {
    let (sandbox, _server) = Sandbox::serving([Response::text("no")]);
    has(
        &sandbox.pipe(&[], "/model other\n/help\n/new\n/sessions\n").ok().stdout,
        "No saved sessions found.",
    );
    assert!(!sandbox.home.exists());
}

#[test]
fn clear_new_and_continue_change_what_the_model_remembers() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.pipe(&[], "a\n/clear\nb\n/new\nc\n/new\n/continue\n/continue\nd\n").ok();
    let histories: Vec<_> =
        server.requests().iter().map(|request| request.history().join(", ")).collect();
    assert_eq!(histories, ["user: a", "user: b", "user: c", "user: c, assistant: ok, user: d"]);
    let ids = sandbox.session_ids();
    let listed = sandbox.pipe(&[], "/sessions\n").ok().stdout;
    assert!(ids.len() == 2 && ids.iter().all(|id| listed.contains(id)), "{listed}");
}

#[test]
fn only_the_owner_can_read_the_home() {
    let (sandbox, _server) = Sandbox::serving([Response::text("ok")]);
    sandbox.run(&["hi"]).ok();
    let entries: Vec<_> =
        walkdir::WalkDir::new(&sandbox.home).into_iter().map(Result::unwrap).collect();
    assert!(entries.len() > 2);
    for entry in entries {
        assert_eq!(entry.path().metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
}

#[test]
fn two_processes_on_one_session_take_turns() {
    let (sandbox, server) =
        Sandbox::serving([Response::stream().say("one").hold().end("stop"), Response::text("two")]);
    let first = sandbox.start(&["first"], "");
    sandbox.await_event("output_chunk");
    let mut second = sandbox.start(&["-c", "second"], "");
    let mut stderr =
        std::io::BufRead::lines(std::io::BufReader::new(second.stderr.take().unwrap()));
    assert!(stderr.any(|line| line.unwrap().contains("Waiting for the turn")));
    server.release();
    assert_eq!(
        (Done::of(first).ok().stdout, Done::of(second).ok().stdout),
        ("one\n".into(), "two\n".into())
    );
    assert_eq!(server.last().history(), ["user: first", "assistant: one", "user: second"]);
}

#[test]
fn a_long_text_is_stored_once_and_read_back_whole() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.configure("model: m\nmodels: {m: {window: 100000000}}");
    let mut random = fastrand::Rng::with_seed(1);
    let text: String = std::iter::repeat_with(|| random.alphanumeric()).take(1 << 20).collect();
    sandbox.pipe(&["first"], &text).ok();
    let log = sandbox.home.join(format!("sessions/{}.redb", sandbox.session_ids()[0]));
    let size = log.metadata().unwrap().len();
    for _ in 0..3 {
        sandbox.pipe(&["-c", "again"], &text).ok();
    }
    assert_eq!(server.last().raw.matches(&text).count(), 4);
    assert!(log.metadata().unwrap().len() < 2 * size);
}
