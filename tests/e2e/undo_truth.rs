//! What an undo says about git and about its limits, and how far it reaches.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

const WHERE_GIT_STANDS: &str = "git status | grep -v detached; git branch --show-current; git stash list --format=%H; git rev-parse -q --verify HEAD || true";

#[test]
fn after_git_has_moved_the_report_gives_the_command_that_moves_it_back() {
    let committed = "echo 1 > a; git add a; git commit -qm one; echo 2 > a; git commit -qam two";
    let conflicting = &format!(
        "{committed}; git checkout -qb other HEAD~; echo 3 > a; git commit -qam 3; git checkout -q main"
    );
    let table = [
        ("true", "echo 1 > a; git add a; git commit -qm first"),
        (committed, "echo 3 > a; git commit -qam three"),
        (committed, "git reset -q --hard HEAD~"),
        (committed, "git checkout -q --detach HEAD~"),
        (conflicting.as_str(), "git merge other"),
        (conflicting, "git rebase other"),
        (&format!("{committed}; echo mine > a; git stash -q"), "git stash pop"),
        (committed, "git checkout -qb other; git branch -qD main"),
        (&format!("{committed}; git branch -m 'a;$b'; git gc -q"), "git checkout -qb old HEAD~"),
        (&format!("{committed}; git checkout -q --detach HEAD~"), "git checkout -q main"),
    ];
    for (setup, command) in table {
        let (sandbox, _server) = Sandbox::obeying();
        let sandbox = sandbox.with_git();
        sandbox.sh(setup);
        let before = sandbox.sh(WHERE_GIT_STANDS);
        let report = sandbox.say(&format!("sh {command}\n/undo --all\n"));
        lacks(&report, "restored");
        let advice = report.lines().find(|line| line.starts_with("  git "));
        sandbox.sh(advice.unwrap_or_else(|| panic!("{command}: {report}")));
        assert_eq!(sandbox.sh(WHERE_GIT_STANDS), before, "{command}");
    }
}

#[test]
fn nobody_is_told_to_drop_a_commit_of_their_own() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    sandbox.say("sh touch agents\n");
    sandbox.sh("touch mine; git add mine; git commit -qm mine");
    lacks(&sandbox.say("/undo --all\n"), "  git ");
}

#[test]
fn a_repository_that_is_lost_or_new_is_named() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    let commit = sandbox.sh("touch a; git add a; git commit -qm one; git rev-parse HEAD");
    let report = sandbox.say("sh rm -rf .git a\n/undo\n");
    assert!(sandbox.has("a"), "{report}");
    has(&report, "repository is gone");
    has(&report, &commit[..12]);
    lacks(&report, "restored");
    has(&sandbox.say("sh git init -q\n/undo\n"), "made a git repository");
}

#[test]
fn where_there_is_no_undo_the_user_hears_so_once_and_before_being_asked() {
    let (mut sandbox, _server) = Sandbox::obeying();
    sandbox.work = sandbox.user_home.clone();
    let warning = "/undo will not be able to take back what commands change here";
    assert_eq!(sandbox.say("sh touch a\nsh touch b\n").matches(warning).count(), 1);
    lacks(&sandbox.say("hello\nput c 1\n"), warning);

    let mut terminal = Terminal::repl(&sandbox, &["--approval", "prompt"]);
    terminal.enter("sh rm a");
    terminal.see("Allow execute_command?");
    has(&terminal.screen(), warning);
}

#[test]
fn a_file_past_a_budget_is_named_before_the_first_command_of_each_launch() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.sh("truncate -s 17M video.mp4");
    for _launch in 0..2 {
        let done = sandbox.say("sh echo one\nsh echo two\n");
        assert_eq!(done.matches("what commands do to video.mp4 (over 16 MiB).").count(), 1);
    }
}

#[test]
fn an_undo_in_a_copy_is_refused_and_changes_neither_folder() {
    let (mut sandbox, _server) = Sandbox::obeying();
    sandbox.say("sh touch made\n");
    let session = sandbox.session_ids().remove(0);
    sandbox.sh("cp -a . ../copy");
    let original = sandbox.work.clone();
    sandbox.work = original.with_file_name("copy");
    let done = sandbox.pipe(&["-s", &session], "/undo\n");
    has(&done.stderr, "this is another workspace");
    assert!(sandbox.has("made") && original.join("made").exists());
}

#[test]
fn the_workspace_is_first_stored_while_the_model_thinks() {
    let (sandbox, server) = Sandbox::serving([Response::stream().hold().say("done").end("stop")]);
    sandbox.write("file", "content");
    let store = sandbox.home.join("checkpoints");
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("/diff");
    terminal.see_finished("No changes");
    assert!(!store.exists());
    terminal.enter("hello");
    eventually("the snapshot", || store.exists());
    server.release();
}

#[test]
fn a_long_conversation_comes_back_after_a_compaction_and_a_resume() {
    let (sandbox, server) = Sandbox::obeying();
    let message =
        |n: usize| json!({"role": (["user", "assistant"][n % 2]), "content": n.to_string()});
    sandbox.write("../long.json", json!((0..6000).map(message).collect::<Vec<_>>()).to_string());
    sandbox.run(&["session", "import", "../long.json"]).ok();
    sandbox.say("last\n/compact\nshort\n");
    assert!(server.last().history().len() < 100);

    sandbox.say("/revert 2\n");
    sandbox.say("again\n");
    let history = server.last().history();
    assert_eq!((history.len(), &*history[5999]), (6001, "assistant: 5999"));
}
