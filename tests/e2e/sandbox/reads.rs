//! Commands that only read run unasked, where they can do nothing else.

use super::*;

const PROMPT: &[&str] = &["--approval", "prompt"];
const PLAN: &[&str] = &["--approval", "plan"];

fn trial() -> Trial {
    let trial = Trial { sandbox: Sandbox::new(), system: System::AsItIs, user: None };
    trial.with_commit();
    trial
}

#[test]
fn a_read_needs_no_answer_in_any_mode_and_nothing_is_said_to_be_stopped() {
    everywhere(|trial| {
        trial.with_commit();
        // git would like to note the new time of `b` in its index.
        trial.sh(
            "echo b > b; git add b; git commit -qm second; touch -t 200101010000 b; echo two > a",
        );
        let reads = [
            ("git status --short", " M a"),
            ("git diff", "+two"),
            ("git log -p --graph | grep one", "+one"),
            ("git show HEAD:a", "one"),
            ("for f in ?; do wc -l < $f; done 2>/dev/null", "1\n1"),
            ("cat <<END\nhere\nEND", "here"),
            ("git show absent || true", "unknown revision"),
        ];
        for mode in ["prompt", "reject", "plan"] {
            let told = trial.run_with(&["--approval", mode], &reads.map(|(command, _)| command));
            for (told, (_, expected)) in told.iter().zip(reads) {
                has(told, expected);
                assert!(told.ends_with("[exit 0]"), "{told}");
            }
        }
    });
}

#[test]
fn what_a_read_starts_behind_the_scenes_changes_nothing() {
    let trial = trial();
    trial.sh("git config core.fsmonitor 'touch planted #'");
    let told = trial.run_with(PROMPT, &["git diff"]);
    has(&told[0], "changing planted, since it ran as a command that only reads");
    assert!(!trial.sandbox.has("planted"));

    trial.sandbox.run(&["permissions", "allow", "command:git diff *"]).ok();
    trial.run_with(PLAN, &["git diff"]);
    assert!(!trial.sandbox.has("planted"));
    trial.run_with(PROMPT, &["git diff"]);
    assert!(trial.sandbox.has("planted"));
}

#[test]
fn git_shows_no_secret_from_its_history_unasked() {
    let trial = trial();
    trial.sh("echo KEY=medlar > .env; git add .env; git commit -qm add; git rm -q .env; git commit -qm remove");
    let blob = trial.sh("git rev-parse HEAD~1:.env");
    let (by_hash, two_blobs) =
        (format!("git show --stat {blob}"), format!("git diff HEAD:a {blob}"));
    let leaks = [
        "git show",
        "git show HEAD~1:.env",
        "git log -p",
        "git log -s -p --graph -z",
        "git log -p --diff-filter=D",
        "git log --word-diff -- '.en*'",
        "git diff HEAD~1",
        "git grep KEY HEAD~1",
        "git reflog -p",
        "git grep -- KEY HEAD~1",
        &format!("git diff {}..{blob}", trial.sh("git rev-parse HEAD:a").trim()),
        &by_hash,
        &two_blobs,
    ];
    for told in trial.run_with(PROMPT, &leaks) {
        has(&told, "needs approval");
    }
    let harmless =
        ["git log --stat", "git show HEAD~2", "git log -p -- a", "git diff", "git grep one"];
    for told in trial.run_with(PROMPT, &harmless) {
        assert!(told.ends_with("[exit 0]"), "{told}");
    }
}

#[test]
fn git_shows_nothing_from_outside_the_workspace_unasked() {
    let trial = trial();
    trial.sh("mkdir sub; echo b > sub/b; git add sub; echo two > a");
    let commands =
        ["git diff", "git show HEAD:a", "git diff HEAD -- .", "git grep two -- ':(top)'"];
    let told = trial.run_with(&["--approval", "prompt", "-w", "sub"], &commands);
    has(&told[0], "needs approval");
    has(&told[1], "needs approval");
    has(&told[2], "+b");
    has(&told[3], "needs approval");
}

#[test]
fn a_read_asks_without_a_sandbox_or_to_leave_it() {
    let trial = Trial { system: System::WithoutLandlock, ..trial() };
    has(&trial.run_with(PROMPT, &["ls"])[0], "needs approval");
    has(&trial.run_with(PLAN, &["ls"])[0], "read-only");

    let trial = Trial { system: System::AsItIs, ..trial };
    let calls = [
        ("execute_command", json!({"command": "ls", "unsandboxed": true})),
        ("run_in_background", json!({"command": "ls"})),
    ];
    for (flags, expected) in [(PROMPT, "needs approval"), (PLAN, "read-only")] {
        trial.calls(flags, &calls).iter().for_each(|told| has(told, expected));
    }
}

#[test]
fn a_read_takes_no_checkpoint_and_its_recording_replays_unasked() {
    for flags in [PROMPT, PLAN] {
        let trial = trial();
        let told = trial.run_with(flags, &["ls", "ls ..", "git show HEAD:a"]);
        assert_eq!(
            told.iter().map(|told| told.starts_with("Denied")).collect::<Vec<_>>(),
            [false, true, false]
        );
        assert_eq!(trial.sandbox.logged("checkpoint_taken").len(), 0);
        has(&crate::record::replayed(&trial.sandbox), "needs_approval: false");
    }
}

#[test]
fn a_read_only_sub_agent_runs_reads_and_nothing_else() {
    let calls =
        ["cat a", "touch b"].map(|command| ("execute_command", json!({"command": command})));
    let server = Server::start([Response::stream().calls(&calls), Response::text("done")]);
    let trial = trial();
    trial.launch(&["/handoff research look", "--approval", "bypass"], &server).ok();
    has(&server.last().raw, "one\\n[exit 0]");
    assert!(!trial.sandbox.has("b"));
}
