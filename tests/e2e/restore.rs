//! What an undo must spare: other hard links, and the work of other sessions.

use crate::support::*;

/// Starts a session whose command runs `before`, waits for a file named `go`, and then runs `after`.
fn start_waiting(sandbox: &Sandbox, before: &str, after: &str) -> (std::process::Child, String) {
    let command =
        format!("sh {before}; touch began; until test -e go; do sleep 0.01; done; {after}");
    let child = sandbox.start(&[&command], "");
    eventually("the command", || sandbox.has("began"));
    (child, sandbox.session_ids().remove(0))
}

#[test]
fn what_another_process_writes_during_a_command_stays() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.sh("seq 9 > shared");
    let (first, session) = start_waiting(&sandbox, "echo 10 >> shared", "touch ours");
    sandbox.run(&["put by-tool theirs"]).ok();
    sandbox.run(&["sh echo theirs > by-command; { echo 0; seq 10; } > shared"]).ok();
    sandbox.write("go", "");
    Done::of(first).ok();

    let report = sandbox.pipe(&["-s", &session], "/undo --all\n").stdout;
    assert_eq!(sandbox.sh("ls"), "by-command\nby-tool\nshared\n", "{report}");
    assert_eq!(sandbox.read("shared"), sandbox.sh("seq 0 9"));
}

#[test]
fn another_sessions_undo_during_a_command_stays() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.run(&["put theirs 1"]).ok();
    let other = sandbox.session_ids().remove(0);
    let (first, session) = start_waiting(&sandbox, "true", "true");
    sandbox.pipe(&["-s", &other], "/undo\n").ok();
    sandbox.write("go", "");
    Done::of(first).ok();

    let report = sandbox.pipe(&["-s", &session], "/undo --all\n").stdout;
    assert_eq!(sandbox.sh("ls"), "", "{report}");
}

#[test]
fn hard_links_are_parted_or_kept_as_they_were() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.sh("echo apple > first; echo pear > second; echo old > a; ln a b");
    sandbox.say("sh ln -f first second; echo new > a\n");
    sandbox.say("/undo\n");
    assert_eq!(sandbox.sh("cat first second a b; test a -ef b"), "apple\npear\nold\nold\n");
}
