use crate::testing::{Fixture, paths};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n";

#[test]
fn what_another_session_writes_during_a_command_is_not_the_commands() {
    let ours = Fixture::new(&[("undone", "old")]);
    let theirs = ours.other_session("");
    let earlier = theirs.file_tool("undone", "new");
    let made = ours.command(|| {
        theirs.file_tool("new/file", "");
        theirs.undo(&earlier.changes);
        ours.write("ours", "");
    });
    assert_eq!(paths(&made.changes), ["ours"]);
    assert!(made.uncovered.is_empty() && !made.uncertain);
    assert_eq!(ours.path("../store/calls").read_dir().unwrap().count(), 0);
}

#[test]
fn of_a_file_that_both_changed_only_our_edits_go_back() {
    let ours = Fixture::new(&[("a", LINES)]);
    let theirs = ours.other_session("");
    let made = ours.command(|| {
        ours.write("a", &ours.read("a").replace('1', "first"));
        theirs.file_tool("a", &ours.read("a").replace('4', "theirs"));
        ours.write("a", &ours.read("a").replace('7', "last"));
    });
    ours.undo(&made.changes);
    assert_eq!(ours.read("a"), LINES.replace('4', "theirs"));
}

#[test]
fn what_a_command_wiped_of_another_sessions_work_comes_back() {
    let ours = Fixture::new(&[]);
    let theirs = ours.other_session("");
    let made = ours.command(|| {
        theirs.file_tool("a", "theirs");
        ours.sh("rm a");
    });
    ours.undo(&made.changes);
    assert_eq!(ours.read("a"), "theirs");
}

#[test]
fn a_file_that_another_session_is_still_writing_is_left_to_it() {
    let ours = Fixture::new(&[]);
    let theirs = ours.other_session("");
    let call = theirs.begin_file_tool("a");
    let made = ours.command(|| theirs.write("a", "theirs"));
    assert!(made.changes.is_empty());
    assert_eq!(made.uncovered, ["a (another session may have changed it)"]);
    assert_eq!(paths(&theirs.finish(&call).changes), ["a"]);
}

#[test]
fn of_two_overlapping_commands_the_first_to_end_is_uncertain_and_the_other_yields() {
    let ours = Fixture::new(&[("sub/a", "")]);
    let theirs = ours.other_session("sub");
    let made = ours.command(|| {
        ours.write("sub/ours", "");
        let inner = theirs.command(|| theirs.write("theirs", ""));
        assert_eq!(paths(&inner.changes), ["theirs"]);
        assert!(inner.uncertain);
    });
    assert_eq!(paths(&made.changes), ["sub/ours"]);
    assert_eq!(made.uncovered, ["sub/theirs (another session may have changed it)"]);
    assert!(!made.uncertain);
}

#[test]
fn a_command_that_began_earlier_is_not_reversed() {
    let ours = Fixture::new(&[("a", "0")]);
    let theirs = ours.other_session("");
    let call = theirs.begin_command();
    theirs.write("a", "1");
    let made = ours.command(|| {
        theirs.write("a", "2");
        theirs.finish(&call);
    });
    assert!(made.changes.is_empty());
}

#[test]
fn worktrees_that_share_a_store_do_not_mix() {
    for worktree in ["../beside", "within"] {
        let ours = Fixture::new(&[(".gitignore", "within"), (&format!("{worktree}/.git"), "")]);
        let theirs = ours.other_session(worktree);
        let made = ours.command(|| {
            ours.write("a", "same");
            assert!(!theirs.command(|| theirs.write("a", "same")).uncertain);
        });
        assert_eq!(paths(&made.changes), ["a"]);
        assert!(!made.uncertain);
    }
}

#[test]
fn what_a_command_was_told_outlives_a_crash() {
    let ours = Fixture::new(&[]);
    let theirs = ours.other_session("");
    let call = ours.begin_command();
    ours.write("ours", "");
    theirs.file_tool("theirs", "");
    let resumed = ours.other_session("");
    let run = praisonai_state::RunId::new("run");
    let made = resumed.tracker().recover_call(&run, &call.checkpoint).unwrap();
    assert_eq!(paths(&made.changes), ["ours"]);
    assert!(!made.uncertain);
}

#[test]
fn another_sessions_server_casts_no_doubt_on_a_file_that_the_command_names() {
    let ours = Fixture::new(&[("a", "1")]);
    let theirs = ours.other_session("");
    let mut tracker = theirs.tracker();
    tracker.in_background = true;
    let server = praisonai_workspace::Access::Other("serve".to_owned());
    let run = praisonai_state::RunId::new("server");
    let _server = tracker.begin_call(&run, &server, &Default::default()).unwrap();
    assert!(!ours.shell("echo 2 >a").uncertain);
    assert!(ours.shell("echo 3 >$(printf '\\142')").uncertain);

    let _command = theirs.begin_command();
    assert!(ours.shell("echo 4 >a").uncertain);
}
