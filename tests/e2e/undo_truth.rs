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

const ALL_OF_GIT: &str = "for top in . lib; do test -e $top/.git || continue; cd $top; git status -sb; git ls-files -s; git for-each-ref refs/heads refs/tags; git stash list --format=%H | sort; done";
const ONE_COMMIT: &str = "echo 1 > a; git add a; git commit -qm one";
const IDENTITY: &str = "git config user.name n; git config user.email n@n";
const PARTLY_STAGED: &str = "echo staged > a; echo s > s; git add a s; echo work > a";

fn follow_advice(sandbox: &Sandbox, report: &str) {
    for advice in report.lines().filter(|line| is_advice(line)) {
        sandbox.sh(advice);
    }
}

fn is_advice(line: &str) -> bool {
    line.starts_with("  git ") || line.starts_with("  echo ")
}

#[test]
fn the_report_gives_the_commands_that_take_back_the_index_refs_and_nested_repositories() {
    let nested = "git init -q lib; cd lib; git config user.name n; git config user.email n@n; echo 1 > l; git add l; git commit -qm l; cd ..";
    let submodule = &format!(
        "{nested}; git submodule -q add ./lib; git submodule -q absorbgitdirs; git commit -qm s"
    );
    let table = [
        ("true", "echo 2 > a; echo 1 > 'b c'; git add ."),
        ("true", "git rm -q --cached a"),
        ("true", "git mv a b"),
        ("true", "touch $(seq 600); git add ."),
        ("git update-index --index-version 4; echo mine > a; git add a", "echo 2 > a; git add a"),
        ("echo mine > a; git add a", "git stash -q; git stash pop"),
        ("echo mine > a; git stash -q; echo more > a", "git stash"),
        ("echo 2 > a; git stash -q; echo 3 > a; git stash -q", "git stash drop 1"),
        ("git branch side; git gc -q", "git branch -D side"),
        ("git branch x/y; git commit -q --allow-empty -m two", "git branch -f x/y; git branch z"),
        ("git tag -am old old", "git tag -d old; git tag new"),
        ("true", "git checkout -qb new; echo 2 > a; git commit -qam two"),
        (PARTLY_STAGED, "git checkout -qb new"),
        (PARTLY_STAGED, "git checkout -q --detach"),
        (PARTLY_STAGED, "git commit -qm two"),
        (PARTLY_STAGED, "git checkout -qb new; touch b; git add .; git commit -qm two"),
        (PARTLY_STAGED, "touch $(seq 20); git add ."),
        ("true", "touch $(seq 600); git add .; git commit -qm many"),
        (nested, "cd lib; echo 2 > l; git commit -qam two"),
        (submodule, "cd lib; echo 2 > l; git commit -qam two"),
        (submodule, "cd lib; echo 2 > l; git add l; git branch new"),
        (submodule, "rm -rf lib"),
    ];
    for (setup, command) in table {
        let (sandbox, _server) = Sandbox::obeying();
        let sandbox = sandbox.with_git();
        sandbox.sh(&format!("{ONE_COMMIT}; {setup}"));
        let before = sandbox.sh(ALL_OF_GIT);
        let report = sandbox.say(&format!("sh {command}\n/undo --all\n"));
        assert!(!report.contains("restored"), "{command}: {report}");
        follow_advice(&sandbox, &report);
        assert_eq!(sandbox.sh(ALL_OF_GIT), before, "{command}: {report}");
    }
}

#[test]
fn what_git_only_rewrites_or_a_later_command_takes_back_is_no_change() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    sandbox.sh(&format!("{ONE_COMMIT}; git branch side"));
    for (turns, count) in [
        ("sh touch -t 200101010000 a; git status; git pack-refs --all\n", 1),
        ("sh touch b; git add b; git branch new\nsh git reset; git branch -D new\n", 2),
    ] {
        has(&sandbox.say(&format!("{turns}/revert {count} --all\n")), "restored");
    }
}

#[test]
fn nobody_is_told_to_drop_a_commit_of_their_own() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    sandbox.say("sh touch agents\n");
    sandbox.sh("touch mine; git add mine; git commit -qm mine");
    lacks(&sandbox.say("/undo --all\n"), "  git ");

    let doubt = "some of this may be your own work";
    lacks(&sandbox.say("sh git branch quick\n/undo\n"), doubt);
    has(&sandbox.say("sh git branch slow; sleep 1.1\n/undo\n"), doubt);
}

#[test]
fn no_advice_loses_a_commit_that_the_user_made_after_or_between_the_turns() {
    let mine = "touch mine; git add mine; git commit -qm mine";
    let commit = "echo 2 >> a; git commit -qam agent";
    let table = [
        ("git checkout -qb feat", format!("{mine}; git checkout -q main"), "true"),
        ("git checkout -qb feat", mine.to_owned(), "true"),
        (
            "git checkout -qb feat",
            format!("git switch -q main; {mine}; git switch -q feat"),
            "true",
        ),
        ("git checkout -q --detach", mine.to_owned(), "true"),
        ("git tag new", format!("git switch -qd; {mine}; git tag -f new; git switch -q -"), "true"),
        ("rm -rf .git; git init -q", format!("{IDENTITY}; {mine}"), "true"),
        (commit, mine.to_owned(), "true"),
        (commit, mine.to_owned(), commit),
    ];
    for (first, user, second) in table {
        let (sandbox, _server) = Sandbox::obeying();
        let sandbox = sandbox.with_git();
        sandbox.sh(ONE_COMMIT);
        sandbox.say(&format!("sh {first}\n"));
        sandbox.sh(&user);
        let report = sandbox.say(&format!("sh {second}\n/revert 2 --all\n"));
        has(&report, "Git has moved since");
        follow_advice(&sandbox, &report);
        assert!(sandbox.sh("git log --all --format=%s").contains("mine"), "{first}: {report}");
    }
}

#[test]
fn no_advice_loses_a_commit_that_the_user_made_during_a_long_command() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    sandbox.sh(ONE_COMMIT);
    let waiting = "sh touch began; until test -e mine.done; do sleep 0.05; done; sleep 1.1\n";
    let report = std::thread::scope(|scope| {
        scope.spawn(|| {
            eventually("the command", || sandbox.has("began"));
            sandbox.sh("touch mine; git add mine; git commit -qm mine; touch mine.done");
        });
        sandbox.say(&format!("{waiting}/undo\n"))
    });
    has(&report, "Going back could lose your own work");
    lacks(&report, "  git ");
}

#[test]
fn no_advice_unstages_what_the_user_staged_before_between_or_after_the_turns() {
    let mine = "echo mine > a; git add a";
    let many = "touch $(seq 600); git add [0-9]*";
    let commit = "echo 2 > a; git commit -qam agent";
    let table = [
        (mine, many, "true", "true"),
        ("true", many, mine, "true"),
        ("true", many, mine, "touch b; git add b"),
        ("true", "git checkout -qb feat", mine, "true"),
        ("true", commit, mine, "true"),
        ("true", "touch b; git add b; git commit -qm agent", mine, "true"),
        ("true", "echo 2 > a; git add a", mine, "true"),
        ("true", "echo 2 > a; git add a", mine, "echo 3 > a; git add a"),
    ];
    for (setup, first, user, second) in table {
        let (sandbox, _server) = Sandbox::obeying();
        let sandbox = sandbox.with_git();
        sandbox.sh(&format!("{ONE_COMMIT}; {setup}"));
        sandbox.say(&format!("sh {first}\n"));
        sandbox.sh(user);
        let report = sandbox.say(&format!("sh {second}\n/revert 2 --all\n"));
        lacks(&report, "restored");
        follow_advice(&sandbox, &report);
        assert_eq!(sandbox.sh("git show :a"), "mine\n", "{first}; {second}: {report}");
    }
}

#[test]
fn the_commits_of_several_turns_go_back_with_one_command() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    sandbox.sh(ONE_COMMIT);
    let before = sandbox.sh(ALL_OF_GIT);
    let turns =
        "sh echo 2 > a; git add a\nsh git commit -qm two\nsh echo 3 > a; git commit -qam 3\n";
    let report = sandbox.say(&format!("{turns}/revert 3 --all\n"));
    assert_eq!(report.lines().filter(|line| is_advice(line)).count(), 1, "{report}");
    follow_advice(&sandbox, &report);
    assert_eq!(sandbox.sh(ALL_OF_GIT), before, "{report}");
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

    sandbox.write("lib/l", "");
    has(&sandbox.say("sh git init -q lib\n/undo\n"), "made a git repository in lib");
    let report = sandbox.say("sh rm -rf lib\n/undo\n");
    has(&report, "repository in lib is gone");
    lacks(&report, "restored");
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
    terminal.see("Allow this command?");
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
fn undo_and_redo_are_refused_once_the_open_project_has_moved_and_work_in_its_new_place() {
    for replacement in ["true", "mkdir \"$here\"", "cp -a ../moved \"$here\""] {
        let (mut sandbox, _server) = Sandbox::obeying();
        sandbox.write("a", "only");
        sandbox.say("sh rm a\nsh touch b\n/undo --all\n");
        let mut terminal = Terminal::repl(&sandbox, &["-c"]);
        sandbox.sh(&format!("here=$PWD; mv \"$here\" ../moved; {replacement}"));
        for (command, count) in [("/undo", 1), ("/redo", 2)] {
            terminal.enter(command);
            terminal.until("a refusal", |screen| screen.matches("Refused").count() == count);
        }
        terminal.enter("/exit");
        terminal.exit_code();
        assert!(!sandbox.has("a") && !sandbox.has("b"), "{replacement}");

        sandbox.work = sandbox.work.with_file_name("moved");
        sandbox.pipe(&["-c"], "/undo --all\n").ok();
        assert_eq!(sandbox.read("a"), "only", "{replacement}");
    }
}

#[test]
fn a_root_that_a_command_deleted_comes_back() {
    for command in ["rm -rf \"$PWD\"", "rm -rf \"$PWD\"; mkdir \"$PWD\""] {
        let (sandbox, _server) = Sandbox::obeying();
        sandbox.write("a", "only");
        let lines = format!("sh {command}\n/undo --all\n/redo\n/undo --all\n");
        let done = sandbox.pipe(&["--approval", "bypass"], lines);
        has(&done.stdout, "Redone");
        assert_eq!(sandbox.read("a"), "only", "{command}");
    }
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
