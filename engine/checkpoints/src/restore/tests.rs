use super::*;
use crate::testing::{Fixture, as_ordinary_user};

/// Takes the changes back, and returns the paths that were left as they are.
fn undo(fixture: &Fixture, changes: &[FileChange]) -> Vec<String> {
    let plan = fixture.tracker().plan_reversal(changes).unwrap();
    // The second time stands for an undo that is finished after a crash.
    for _ in 0..2 {
        assert_eq!(fixture.tracker().restore(&plan.changes), [""; 0]);
    }
    plan.left
}

#[test]
fn a_later_edit_is_kept_if_it_lies_apart_and_named_if_it_overlaps() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("agent\n2\n3\n4\n", "1\n2\n3\n4\n", &[]),
        ("agent\n2\n3\nuser\n", "1\n2\n3\nuser\n", &[]),
        ("user\n2\n3\n4\n", "user\n2\n3\n4\n", &["a (you or another session changed it too)"]),
        ("agent\n2\n3\n\0\n", "agent\n2\n3\n\0\n", &["a (you or another session changed it too)"]),
    ];
    for (current, expected, left) in cases {
        let fixture = Fixture::new(&[("a", "1\n2\n3\n4\n")]);
        let made = fixture.command(|| fixture.write("a", "agent\n2\n3\n4\n"));
        fixture.write("a", current);
        assert_eq!(undo(&fixture, &made.changes), *left);
        assert_eq!(fixture.read("a"), *expected);
    }
}

#[test]
fn a_new_folder_goes_unless_it_holds_the_users_files() {
    let fixture = Fixture::new(&[]);
    let made = fixture.command(|| {
        fixture.write("emptied/a", "");
        fixture.write("shared/a", "");
    });
    fixture.write("shared/mine", "");
    assert_eq!(undo(&fixture, &made.changes), ["shared/ (it holds other files)"]);
    assert!(!fixture.path("emptied").exists());
    assert!(!fixture.path("shared/a").exists());
}

#[test]
fn a_file_comes_back_in_place_of_a_folder_or_a_link() {
    let fixture = Fixture::new(&[("a", "1"), ("b", "2")]);
    let made = fixture.command(|| {
        fs::remove_file(fixture.path("a")).unwrap();
        fixture.write("a/inner", "");
        fs::remove_file(fixture.path("b")).unwrap();
        symlink("a", fixture.path("b")).unwrap();
    });
    assert_eq!(undo(&fixture, &made.changes), [""; 0]);
    assert_eq!(fixture.read("a") + &fixture.read("b"), "12");
}

#[test]
fn what_changes_after_the_plan_is_not_overwritten() {
    let fixture = Fixture::new(&[("a", "1"), ("sub/b", "2")]);
    let made = fixture.command(|| {
        fixture.write("a", "agent");
        fixture.write("sub/b", "agent");
    });
    let plan = fixture.tracker().plan_reversal(&made.changes).unwrap();
    fixture.write("a", "user");
    fs::rename(fixture.path("sub"), fixture.path("moved")).unwrap();
    symlink("moved", fixture.path("sub")).unwrap();
    let expected = ["a (it changed in the meantime)", "sub/b (a folder above it is now a link)"];
    assert_eq!(fixture.tracker().restore(&plan.changes), expected);
    assert_eq!(fixture.read("a") + &fixture.read("moved/b"), "useragent");
}

#[test]
fn a_missing_content_refuses_the_whole_plan() {
    let fixture = Fixture::new(&[]);
    let before = Version::File { hash: "0".repeat(64).into(), mode: 0o644 };
    let made = [FileChange::new("a".into(), before, Version::Absent)];
    let error = fixture.tracker().plan_reversal(&made).err().unwrap();
    assert_eq!(error.to_string(), "the stored content of a is missing or damaged");
}

fn mode(fixture: &Fixture, name: &str) -> u32 {
    version::mode_of(&fixture.path(name).symlink_metadata().unwrap())
}

fn names(fixture: &Fixture, name: &str) -> u64 {
    fixture.path(name).metadata().unwrap().nlink()
}

#[test]
fn a_name_that_was_linked_to_another_file_leaves_it_alone() {
    for other in ["first", "../outside"] {
        for content in ["apple", "pear"] {
            let fixture = Fixture::new(&[(other, content), ("second", "pear")]);
            fixture.sh("chmod 600 second");
            let made = fixture.command(|| fixture.sh(&format!("ln -f {other} second")));
            assert!(made.uncovered.is_empty() && !made.uncertain);
            assert_eq!(undo(&fixture, &made.changes), [""; 0]);
            assert_eq!((&*fixture.read(other), &*fixture.read("second")), (content, "pear"));
            assert_eq!((mode(&fixture, "second"), names(&fixture, "second")), (0o600, 1));
            assert_ne!(mode(&fixture, other), 0o600);
        }
    }
}

#[test]
fn a_change_in_a_linked_file_goes_back_and_forth_under_all_of_its_names() {
    for by_command in [true, false] {
        let fixture = Fixture::new(&[("a", "old")]);
        fixture.sh("chmod 644 a; ln a b; ln a ../outside");
        let made = if by_command {
            fixture.command(|| fixture.sh("printf newer > a; chmod 600 b"))
        } else {
            fixture.file_tool("a", "newer")
        };
        let plan = fixture.tracker().plan_reversal(&made.changes).unwrap();
        assert_eq!(fixture.tracker().restore(&plan.changes), [""; 0]);
        assert_eq!(fixture.read("../outside"), "old");
        assert_eq!((mode(&fixture, "a"), names(&fixture, "a")), (0o644, 3));

        assert_eq!(undo(&fixture, &plan.changes), [""; 0]);
        assert_eq!((&*fixture.read("../outside"), names(&fixture, "b")), ("newer", 3));
    }
}

#[test]
fn a_link_that_the_user_made_later_keeps_what_it_has() {
    let fixture = Fixture::new(&[("a", "old")]);
    fixture.sh("ln a b");
    let made = fixture.file_tool("a", "new");
    fixture.sh("ln a ../backup");
    assert_eq!(undo(&fixture, &made.changes), [""; 0]);
    assert_eq!((&*fixture.read("b"), names(&fixture, "b")), ("old", 2));
    assert_eq!(fixture.read("../backup"), "new");
}

#[test]
fn names_that_can_no_longer_be_reached_are_mentioned() {
    let fixture = Fixture::new(&[("a", "old")]);
    fixture.sh("ln a ../outside");
    let made = fixture.file_tool("a", "new");
    fixture.sh("ln a ../backup");
    let plan = fixture.tracker().plan_reversal(&made.changes).unwrap();
    let expected = ["a (it is restored, but its other hard links keep the change)"];
    assert_eq!(fixture.tracker().restore(&plan.changes), expected);
    assert_eq!(fixture.read("a") + &fixture.read("../backup"), "oldnew");
}

#[test]
fn a_linked_file_that_a_crash_left_half_written_is_finished() {
    for (torn, expected) in [("oneXXXXX", "one two"), ("one twoX", "one two"), ("mine", "mine")] {
        let fixture = Fixture::new(&[("a", "one two")]);
        fixture.sh("ln a b");
        let made = fixture.file_tool("a", "XXXXXXXX");
        let plan = fixture.tracker().plan_reversal(&made.changes).unwrap();
        fixture.write("a", torn);
        assert_eq!(fixture.tracker().restore(&plan.changes).is_empty(), torn != "mine");
        assert_eq!((&*fixture.read("b"), names(&fixture, "b")), (expected, 2));
    }
}

#[test]
fn read_only_folders_are_filled_and_emptied_and_keep_their_modes() {
    as_ordinary_user(|| {
        let fixture = Fixture::new(&[("gone/in/a", "1"), ("stays/b", "2"), ("linked", "3")]);
        fixture.sh("ln linked twin; chmod 444 twin; chmod 555 gone/in gone stays .");
        let before = fixture.picture();
        let made = fixture.command(|| {
            fixture
                .sh("chmod -R u+w .; rm -r gone stays/b; mkdir -p new/in; touch new/in/c stays/d
                        echo 4 > linked; chmod 444 linked; chmod 555 new/in new stays .");
        });
        let after = fixture.picture();
        let plan = fixture.tracker().plan_reversal(&made.changes).unwrap();
        for _ in 0..2 {
            assert_eq!(fixture.tracker().restore(&plan.changes), [""; 0]);
            assert_eq!(fixture.picture(), before);
        }
        assert_eq!(undo(&fixture, &plan.changes), [""; 0]);
        assert_eq!(fixture.picture(), after);
    });
}

#[test]
fn a_folder_that_a_crash_left_writable_gets_its_mode_back() {
    as_ordinary_user(|| {
        let fixture = Fixture::new(&[("fixed/a", "1"), ("gone/b", "2")]);
        fixture.sh("chmod 555 fixed gone");
        let before = fixture.picture();
        let made =
            fixture.command(|| fixture.sh("chmod u+w *; rm -r fixed/a gone; chmod u-w fixed"));
        let tracker = fixture.tracker();
        let plan = tracker.plan_reversal(&made.changes).unwrap();

        let mut unlocked =
            UnlockedFolders::load(tracker.store, tracker.work_dir.root(), &plan.changes);
        let leftover = fixture.path("fixed/.praisonai-draft-0");
        unlocked.write(&leftover, || fs::write(&leftover, "")).unwrap();
        fixture.sh("mkdir -m 700 gone");
        assert_eq!(mode(&fixture, "fixed"), 0o755);

        assert_eq!(tracker.restore(&plan.changes), [""; 0]);
        assert_eq!(fixture.picture(), before);
    });
}

#[test]
fn what_cannot_be_read_is_named_and_not_destroyed() {
    as_ordinary_user(|| {
        let fixture = Fixture::new(&[]);
        let made = fixture.command(|| fixture.sh("touch file; mkdir folder"));
        fixture.sh("echo mine > file; touch folder/mine; chmod 0 file folder");
        let expected = [
            "file (you or another session changed it too)",
            "folder/ (it cannot be listed: Permission denied (os error 13))",
        ];
        assert_eq!(undo(&fixture, &made.changes), expected);
        fixture.sh("chmod 700 file folder; test -s file; test -f folder/mine");
    });
}

#[test]
fn a_new_folder_stays_if_a_file_comes_back_into_it() {
    let fixture = Fixture::new(&[("folder/a", "1")]);
    let mut made = fixture.command(|| fixture.sh("rm folder/a")).changes;
    fixture.sh("rmdir folder");
    made.extend(fixture.command(|| fixture.sh("mkdir folder")).changes);
    assert_eq!(undo(&fixture, &made), [""; 0]);
    assert_eq!(fixture.read("folder/a"), "1");
}

#[test]
fn a_moved_file_stays_if_its_old_name_is_taken() {
    let fixture = Fixture::new(&[("a", "the only copy")]);
    let made = fixture.command(|| fixture.sh("mv a b"));
    fixture.write("a", "mine");
    let expected = [
        "a (you or another session changed it too)",
        "b (it has the content of a file that cannot go back)",
    ];
    assert_eq!(undo(&fixture, &made.changes), expected);
    assert_eq!(fixture.read("b"), "the only copy");
}

#[test]
fn nothing_is_written_through_a_link() {
    let fixture = Fixture::new(&[("folder/a", "1"), ("../elsewhere/.praisonai-draft-0", "")]);
    let made = fixture.command(|| fixture.sh("rm folder/a"));
    let plan = fixture.tracker().plan_reversal(&made.changes).unwrap();
    fixture.sh("rmdir folder; ln -s ../elsewhere folder");
    assert_eq!(
        undo(&fixture, &made.changes),
        ["folder/a (a folder above it is now a file or a link)"]
    );
    assert_eq!(fixture.tracker().restore(&plan.changes).len(), 1);

    fixture.sh("cd ..; mv project moved; ln -s elsewhere project");
    assert_eq!(fixture.tracker().restore(&plan.changes).len(), 1);
    fixture.sh("test \"$(ls -A)\" = .praisonai-draft-0");
}

#[test]
fn a_workspace_comes_back_from_deletion_even_under_a_link() {
    let fixture = Fixture::new(&[("folder/a", "1")]);
    let made = fixture.command(|| fs::remove_dir_all(fixture.path("")).unwrap());
    let above = fixture.tracker().work_dir.root().parent().unwrap();
    let moved = tempfile::tempdir().unwrap();
    fs::rename(above, moved.path()).unwrap();
    symlink(moved.path(), above).unwrap();
    assert_eq!(undo(&fixture, &made.changes), [""; 0]);
    assert_eq!(fixture.read("folder/a"), "1");
}

/// Runs the scripts, and checks that an undo of them all, its redo and another undo are exact.
fn check_round_trip(fixture: &Fixture, scripts: &[&str]) {
    let before = fixture.picture();
    let mut made = Vec::new();
    for script in scripts {
        let changed = fixture.shell(script);
        assert!(changed.uncovered.is_empty() && !changed.uncertain, "{script}: {changed:?}");
        made.extend(changed.changes);
    }
    let after = fixture.picture();
    let plan = fixture.tracker().plan_reversal(&made).unwrap();
    assert_eq!(undo(fixture, &made), [""; 0], "{scripts:?}");
    assert_eq!(fixture.picture(), before, "{scripts:?}");
    assert_eq!(undo(fixture, &plan.changes), [""; 0], "{scripts:?}");
    assert_eq!(fixture.picture(), after, "{scripts:?}");
    assert_eq!(undo(fixture, &made), [""; 0], "{scripts:?}");
    assert_eq!(fixture.picture(), before, "{scripts:?}");
}

fn with_unstored_parts() -> Fixture {
    let fixture = Fixture::new(&[
        (".gitignore", "*.o\n/app/build\n"),
        ("app/source", "1"),
        ("app/a.o", "2"),
        ("app/build/out", "3"),
        ("app/node_modules/x/a", "4"),
        ("app/inner/.git/HEAD", "5"),
    ]);
    fixture.sh("mkdir other");
    fixture
}

#[test]
fn a_moved_folder_goes_back_with_all_that_is_not_stored() {
    let table: &[&[&str]] = &[
        &["mv app web"],
        &["mv app/inner web", "echo edited > web/source", "mv web other/site"],
        &["mv app/inner web", "mv web app/inner"],
        &["mv app web; echo file > app"],
        &["mv app web; ln -s web app"],
        &["mv app/node_modules other/kept"],
        &["mkdir app/old; mv app/*.o app/inner app/old"],
    ];
    for scripts in table {
        check_round_trip(&with_unstored_parts(), scripts);
    }
}

#[test]
fn a_move_goes_back_between_read_only_folders() {
    as_ordinary_user(|| {
        let fixture = with_unstored_parts();
        fixture.sh("chmod 555 app other");
        check_round_trip(&fixture, &["chmod u+w *; mv app/a.o other; chmod u-w *"]);
    });
}

#[test]
fn what_is_not_stored_is_never_moved_over_anything() {
    let fixture = with_unstored_parts();
    let made = fixture.shell("mv app/a.o b.o");
    let plan = fixture.tracker().plan_reversal(&made.changes).unwrap();
    fixture.write("app/a.o", "mine");
    assert_eq!(fixture.tracker().restore(&plan.changes), ["b.o (it changed in the meantime)"]);
    let expected = ["b.o (it is not stored, and cannot be moved back to app/a.o)"];
    assert_eq!(undo(&fixture, &made.changes), expected);
    assert_eq!(fixture.read("app/a.o") + &fixture.read("b.o"), "mine2");
}

#[test]
fn a_file_that_has_outgrown_the_scan_goes_back_and_asks_if_no_redo_can_follow() {
    for (mebibytes, can_redo) in [(17, true), (65, false)] {
        let fixture = Fixture::new(&[("a", "small")]);
        let made = fixture.shell(&format!("truncate -s {mebibytes}M a"));
        assert_eq!((made.uncovered.len(), made.uncertain), (0, !can_redo));
        let plan = fixture.tracker().plan_reversal(&made.changes).unwrap();
        assert_eq!(fixture.tracker().restore(&plan.changes), [""; 0]);
        assert_eq!(fixture.read("a"), "small");

        assert_eq!(undo(&fixture, &plan.changes).is_empty(), can_redo);
        let size = fixture.path("a").metadata().unwrap().len();
        assert_eq!(size, if can_redo { mebibytes << 20 } else { 5 });
    }
}

#[test]
fn what_a_command_closed_to_its_owner_goes_back() {
    as_ordinary_user(|| {
        for script in ["chmod 0 a folder", "chmod 600 folder", "echo edited > a; chmod 200 a"] {
            let fixture = Fixture::new(&[("a", "1"), ("folder/sub/b", "2")]);
            let before = fixture.picture();
            let made = fixture.shell(script);
            assert_eq!(made.uncovered, [""; 0], "{script}");
            assert_eq!(undo(&fixture, &made.changes), [""; 0], "{script}");
            assert_eq!(fixture.picture(), before, "{script}");
        }
        let fixture = Fixture::new(&[("folder/b", "2")]);
        assert!(!fixture.shell("touch folder/new; chmod 0 folder").uncovered.is_empty());
    });
}

#[test]
fn a_hard_link_comes_back_as_one_unless_its_file_has_changed() {
    let linked = || {
        let fixture = Fixture::new(&[("a", "1"), ("sub/other", "")]);
        fixture.sh("ln a sub/b");
        fixture
    };
    let table: &[&[&str]] = &[
        &["rm a"],
        &["rm -r a sub"],
        &["mv sub moved"],
        &["echo 2 > new; mv new sub/b"],
        &["echo 2 >> a", "rm sub/b"],
        &["rm a", "echo 2 >> sub/b"],
    ];
    for scripts in table {
        let fixture = linked();
        let before = fixture.picture();
        let made: Vec<_> = scripts.iter().flat_map(|it| fixture.shell(it).changes).collect();
        assert_eq!(undo(&fixture, &made), [""; 0], "{scripts:?}");
        assert_eq!(fixture.picture(), before, "{scripts:?}");
    }

    // The name has been given to another linked file, which goes back in place.
    let fixture = linked();
    fixture.sh("echo 3 > c; ln c ../outside");
    let mut made = fixture.shell("echo 4 >> c").changes;
    made.extend(fixture.shell("ln -f c a; rm ../outside").changes);
    let plan = fixture.tracker().plan_reversal(&made).unwrap();
    fixture.tracker().restore(&plan.changes);
    assert_eq!((fixture.read("a") + &fixture.read("c"), names(&fixture, "a")), ("13\n".into(), 2));

    let fixture = linked();
    let made = fixture.shell("rm a");
    fixture.write("sub/b", "mine");
    assert_eq!(undo(&fixture, &made.changes), [""; 0]);
    assert_eq!(fixture.read("a") + &fixture.read("sub/b"), "1mine");
}
