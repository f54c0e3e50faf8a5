use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use praisonai_state::RunId;
use praisonai_state::event::FilesChanged;

use crate::testing::{Fixture, paths};

const FILES: &[(&str, &str)] = &[
    (".gitignore", "build\n*.log\n*.o\n"),
    ("a", "1"),
    ("b", "2"),
    ("build/out", "only copy"),
    ("x.log", ""),
];

fn run(fixture: &Fixture, script: &str) -> FilesChanged {
    fixture.command(|| fixture.sh(script))
}

#[test]
fn edits_additions_and_deletions_are_changes() {
    let changed = run(&Fixture::new(FILES), "echo edited > a; mkdir new; touch new/c; rm b");
    assert_eq!(paths(&changed.changes), ["a", "b", "new", "new/c"]);
    assert!(changed.uncovered.is_empty());
}

#[test]
fn a_change_to_a_small_ignored_file_is_covered_and_marked() {
    let changed = run(&Fixture::new(FILES), "echo more > x.log; touch c");
    assert_eq!(paths(&changed.changes), ["c", "x.log"]);
    assert_eq!(Vec::from_iter(changed.changes.iter().map(|change| change.ignored)), [false, true]);
}

#[test]
fn what_a_build_writes_is_named_once() {
    let fixture = Fixture::new(FILES);
    fixture.sh("mkdir p q");
    let changed =
        run(&fixture, "echo more >> build/out; touch a.o p/b.o; mkdir p/__pycache__ q/__pycache__");
    assert!(changed.changes.is_empty());
    assert_eq!(changed.uncovered, ["*.o (ignored)", "__pycache__ (ignored)", "build (ignored)"]);
}

#[test]
fn what_comes_out_of_an_unscanned_folder_is_never_taken_for_new() {
    let elsewhere = "(it came from a place that is not stored)";
    let table: &[(&str, &[&str], &str)] = &[
        ("mv build/out .", &[], &format!("out {elsewhere}")),
        ("mv build/* .; echo more >> out", &[], &format!("out {elsewhere}")),
        ("ln build/out twin; rm -r build", &[], &format!("twin {elsewhere}")),
        ("mkdir new; mv build/out new", &["new"], &format!("new/out {elsewhere}")),
        ("mv ../outside .", &[], &format!("outside {elsewhere}")),
        ("mv build kept; touch kept/new", &["kept"], "build (ignored)"),
        ("echo '*.log' > .gitignore", &[".gitignore"], "build (ignored)"),
    ];
    for (script, changes, named) in table {
        let fixture = Fixture::new(FILES);
        fixture.write("../outside", "only copy");
        let changed = run(&fixture, script);
        assert_eq!(paths(&changed.changes), *changes, "{script}");
        assert!(changed.uncovered.iter().any(|line| line == named), "{script}: {changed:?}");
    }
}

#[test]
fn what_was_stored_under_another_name_is_an_ordinary_change() {
    let fixture = Fixture::new(&[("a", "1"), ("b", "2"), ("c", "3"), ("sub/d", "4")]);
    let changed = run(&fixture, "mv a e; echo more >> e; ln b twin; cp -p c copy; mv sub moved");
    let expected = ["a", "copy", "e", "moved", "moved/d", "sub", "sub/d", "twin"];
    assert_eq!(paths(&changed.changes), expected);
    assert!(changed.uncovered.is_empty() && !changed.is_in_doubt());
}

#[test]
fn a_file_that_is_replaced_by_an_unscanned_one_goes_back_only_after_a_question() {
    let changed = run(&Fixture::new(FILES), "mv build/out a");
    assert_eq!(paths(&changed.changes), ["a"]);
    assert!(changed.is_in_doubt());
    assert_eq!(changed.uncovered, ["build (ignored)"]);
}

#[test]
fn what_may_be_left_of_something_unstored_is_undone_only_after_a_question() {
    let table = [
        ("cat build/out > new; rm build/out", true),
        ("cat build/out > a; rm build/out; touch build/other", true),
        ("cat build/sub/deep > new; rm build/sub/deep", true),
        ("tar cf new.tar build; rm -r build", true),
        ("head -c 9 large.log > new; rm large.log", true),
        ("touch new build/other build/sub/other; echo more >> build/out", false),
        ("touch new; echo more >> large.log; rm -r __pycache__", false),
        ("rm -r a build", false),
    ];
    for (script, uncertain) in table {
        let fixture = Fixture::new(FILES);
        fixture.write("build/sub/deep", "only copy");
        fixture.sh("truncate -s 2M large.log; mkdir __pycache__");
        assert_eq!(run(&fixture, script).is_in_doubt(), uncertain, "{script}");
    }
}

#[test]
fn a_file_that_is_too_large_is_named_with_its_limit() {
    let fixture = Fixture::new(FILES);
    fixture.sh("mkdir dir.log; truncate -s 2M large.log dir.log/a; cd dir.log; touch $(seq 201)");
    let expected = [
        "b (it is now over 16 MiB, so it cannot go back)",
        "dir.log (ignored)",
        "large.log (ignored and over 1 MiB)",
    ];
    assert_eq!(run(&fixture, "rm -r *.log; truncate -s 65M c; mv c b").uncovered, expected);
}

#[test]
fn what_was_covered_stays_so_for_the_launch_once_it_is_ignored() {
    let fixture = Fixture::new(&[("dist/sub/a", "mine")]);
    fixture.sh("truncate -s 2M large");
    run(&fixture, "echo dist > .gitignore; echo large >> .gitignore");
    let changed = run(&fixture, "rm -r dist large");
    assert_eq!(paths(&changed.changes), ["dist", "dist/sub", "dist/sub/a", "large"]);
    fixture.undo(&changed.changes);
    assert_eq!(fixture.read("dist/sub/a"), "mine");
}

#[test]
fn a_move_that_copies_is_undone_only_after_a_question() {
    assert!(run(&Fixture::new(FILES), "cp -p build/out .; rm build/out").is_in_doubt());
    assert!(!run(&Fixture::new(FILES), "cp -p build/out .").is_in_doubt());
}

#[test]
fn after_a_crash_a_moved_file_is_told_from_a_new_one_without_inodes() {
    let fixture = Fixture::new(FILES);
    let call = fixture.begin_command();
    fixture.sh("mv build/out .; mv a renamed; touch new");
    let next_launch = fixture.other_session("");
    let changed = next_launch.tracker().recover_call(&RunId::new("run"), &call.checkpoint).unwrap();
    assert_eq!(paths(&changed.changes), ["a", "new", "renamed"]);
    assert_eq!(
        changed.uncovered,
        ["build (ignored)", "out (it came from a place that is not stored)"]
    );
}

/// Has files deeper than any listing goes, and one outside the workspace.
fn with_hidden_files() -> Fixture {
    let fixture = Fixture::new(FILES);
    fixture.write("build/a/b/r", "only copy");
    fixture.write("../outside", "only copy");
    fixture
}

#[test]
fn after_a_crash_what_went_from_an_unscanned_place_is_noticed() {
    for (script, uncertain) in [
        ("cat build/out > new; cd build; rm o?t", true),
        ("cat build/a/b/r > new; rm build/a/b/r", true),
        ("cat ../outside > new; rm ../outside", true),
        ("cat build/out ../outside > new", false),
    ] {
        let fixture = with_hidden_files();
        let call = fixture.begin_shell(script);
        fixture.sh(script);
        let next_launch = fixture.other_session("");
        let changed = next_launch.tracker().recover_call(&RunId::new("run"), &call.checkpoint);
        assert_eq!(changed.unwrap().is_in_doubt(), uncertain, "{script}");
    }
}

#[test]
fn a_hidden_file_that_is_moved_in_and_rewritten_is_deleted_only_after_a_question() {
    for script in [
        "mv build/a/b/r r",
        "mv ../outside r",
        "mv ~/outside r",
        "mv \"${HOME}/outside\" r",
        "mv build/a/*/? .",
        "cd build/a; mv b/r ../..; cd ../..",
        "mv build/a/b/r r; touch build/a/b/r",
        "cat build/a/b/r > r; rm build/a/b/r",
        "cat build/a/b/* > r; rm build/a/b/*",
        "for name in b; do mv build/a/$name/r r; done",
        "find build -name r -exec mv {} . ';'",
        "echo r | (cd build/a/b; xargs -I % mv % ../../..)",
        "sh -c 'cd build/a/b; mv r ../../..'",
        "echo 'mv build/a/b/r r' | sh",
    ] {
        let script = format!("{script}; sed s/only/edited/ r > new; mv new r");
        let changed = with_hidden_files().shell(&script);
        assert_eq!(paths(&changed.changes), ["r"], "{script}");
        assert!(changed.is_in_doubt(), "{script}");
    }
}

#[test]
fn a_command_that_takes_nothing_hidden_is_undone_with_no_question() {
    for script in [
        "echo x > new.txt",
        "echo x > build/a/b/new; echo x > build/a/b/r; echo x > new",
        "echo x > build/a/b/new; mv build/a/b/new build/a/b/r; echo x > new",
        "cat build/a/b/r ../outside > new",
        "echo x > ../outside; echo x > new",
        "cat ../outside > new; echo x >> ../outside",
        "mv a c; echo x > c",
        "for name in a b; do mv $name $name.old; done",
        "new=$(mktemp); echo x > $new; mv \"$new\" a",
        "echo x > ../new; mv ../new a",
        "rm -f ../missing *.log; echo mv $PWD > new",
        "mv build kept; echo x > new",
        "rm -r build; echo x > a",
        "ls build; rm -r build/*; echo x > new",
        "rm -r build/a/b/; mkdir build/new; echo x > a",
    ] {
        let changed = with_hidden_files().shell(script);
        assert!(!changed.changes.is_empty() && !changed.is_in_doubt(), "{script}: {changed:?}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has a watcher")]
fn the_watcher_notices_a_move_that_the_command_does_not_spell_out() {
    for (script, uncertain) in [
        ("mv build/a/b/r r; sed -i s/only/edited/ r", true),
        ("mv ../outside r; gzip r", true),
        ("echo x > ../new; mv ../new a", false),
        ("mv a r; sed -i s/1/edited/ r", false),
    ] {
        let fixture = with_hidden_files();
        fixture.tracker().scanner.lock().watching.mode = crate::ScanMode::Watcher;
        assert_eq!(run(&fixture, script).is_in_doubt(), uncertain, "{script}");
    }
}

fn with_hidden_data() -> Fixture {
    let fixture = with_hidden_files();
    fixture.sh("echo data >> .gitignore; mkdir -p data/a/b; cd data; touch $(seq 300)");
    fixture.write("data/a/b/r", "only copy");
    fixture
}

#[test]
fn the_backup_of_a_hidden_file_that_is_then_overwritten_is_deleted_only_after_a_question() {
    for (file, uncovered) in [("data/a/b/r", &["data/a/b/r (ignored)"][..]), ("../outside", &[])] {
        let changed = with_hidden_data().shell(&format!("cp {file} r; echo cleaned > {file}"));
        assert!(changed.is_in_doubt(), "{file}");
        assert_eq!(changed.uncovered, uncovered);
    }
}

#[test]
fn what_a_script_takes_from_a_hidden_place_is_deleted_only_after_a_question() {
    let mut table = vec![
        ("mkdir new; mv data/a/b/r new; sed -i.old s/only/edited/ new/r; rm new/r.old", true),
        ("cat data/a/b/r > r; rm data/a/b/r", true),
        ("cp data/a/b/r r; echo cleaned > data/a/b/r", true),
        ("echo x > data/a/b/new; echo x > a", false),
        ("cat data/a/b/r > r", false),
        ("mkdir build/a/b/new; echo x > r", false),
    ];
    if cfg!(target_os = "linux") {
        table.extend([("mv ../outside r; gzip r", true), ("mv build/a/b/r r; gzip r", true)]);
    }
    for (script, uncertain) in table {
        let fixture = with_hidden_data();
        fixture.write("script", script);
        assert_eq!(fixture.shell("sh -e script").is_in_doubt(), uncertain, "{script}");
    }
}

#[test]
fn the_loss_of_a_nested_repository_is_named() {
    for script in ["rm -r n", "rm -r n/.git", "rm -r n/.git; mkdir n/.git"] {
        let fixture = Fixture::new(&[("n/.git/HEAD", ""), ("n/a", "")]);
        assert_eq!(run(&fixture, "echo new > n/.git/HEAD; touch n/.git/new").uncovered, [""; 0]);
        assert_eq!(run(&fixture, script).uncovered, ["n/.git (git's own data)"], "{script}");
    }
}

#[test]
fn files_in_a_folder_that_becomes_ignored_are_still_covered() {
    let fixture = Fixture::new(&[("dist/a", "1"), ("dist/b", "2"), ("dist/sub/c", "3")]);
    let changed = run(
        &fixture,
        "echo dist > .gitignore; echo edited > dist/a; rm dist/sub/c; touch dist/new",
    );
    assert_eq!(paths(&changed.changes), [".gitignore", "dist/a", "dist/sub/c"]);
    assert_eq!(changed.uncovered, ["dist (ignored)"]);
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "APFS refuses such names")]
fn names_and_targets_need_not_be_utf8() {
    let fixture = Fixture::new(&[]);
    let odd = OsStr::from_bytes(b"caf\xe9");
    let file = fixture.path("").join(odd);
    fs::write(&file, "text").unwrap();
    symlink(odd, fixture.path("link")).unwrap();
    fixture.undo(&run(&fixture, "rm *").changes);
    assert_eq!(fixture.read("link"), "text");
}
