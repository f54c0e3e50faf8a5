use std::fs;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::*;
use crate::testing::{Fixture, paths};
use crate::watching::ScanMode;

const MODES: [ScanMode; 3] = [ScanMode::Watcher, ScanMode::Scans, ScanMode::ForcedOverflow];
/// Keeps the user's own settings away from git.
const GIT: &str = "export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    git() { command git -c user.name=a -c user.email=a@a -c advice.addEmbeddedRepo=false \
        -c init.defaultBranch=main \"$@\"; }";

fn prepared(mode: ScanMode, script: &str) -> Fixture {
    let fixture = Fixture::new(&[]);
    fixture.tracker().scanner.lock().watching.mode = mode;
    fixture.sh(&format!("{GIT}\n{script}"));
    fixture
}

fn scan(fixture: &Fixture) -> Arc<Folder> {
    let tracker = fixture.tracker();
    let _guard = tracker.store.open().unwrap();
    tracker.scan(tracker.work_dir.root(), &CancellationToken::new()).unwrap().root.clone()
}

/// The paths of the files that a scan stores, sorted and joined by spaces.
fn covered(fixture: &Fixture) -> String {
    let root = scan(fixture);
    let is_file = |entry: &Entry| entry.folder().is_none() && entry.skipped().is_none();
    let found = root.search(usize::MAX, |_| true, is_file);
    let mut paths: Vec<_> = found.iter().map(|(path, _)| path.to_str().unwrap()).collect();
    paths.sort_unstable();
    paths.join(" ")
}

/// Runs each script in turn, and checks what it is found to have changed.
fn check_steps(fixture: &Fixture, steps: &[(&str, &str)]) {
    for (script, expected) in steps {
        let changed = fixture.command(|| fixture.sh(&format!("{GIT}\n{script}")));
        assert_eq!(paths(&changed.changes).join(" "), *expected, "{script}");
    }
}

#[test]
fn new_renamed_and_replaced_folders_are_followed() {
    for mode in MODES {
        let steps = [
            ("mkdir -p a/b; echo 1 > a/b/f", "a a/b a/b/f"),
            ("echo 2 > a/b/f", "a/b/f"),
            ("mv a c", "a a/b a/b/f c c/b c/b/f"),
            ("echo 3 > c/b/f", "c/b/f"),
            ("cp -R c d; rm -r c; mv d c", ""),
            ("echo 4 > c/b/f; chmod 700 c", "c c/b/f"),
            ("mv c d; mv d c", ""),
            ("echo 5 > c/b/f", "c/b/f"),
            ("rm -r c/b; ln -s . c/b", "c/b c/b/f"),
        ];
        check_steps(&prepared(mode, ""), &steps);
    }
}

#[test]
fn a_root_that_is_deleted_or_replaced_is_followed() {
    for mode in MODES {
        let fixture = prepared(mode, "echo 1 > a");
        let steps = [
            ("cd ..; mv project old; mkdir project; echo 2 > project/a", "a"),
            ("echo 3 > a; echo 3 > ../old/b", "a"),
            ("cd ..; rm -r project", "a"),
        ];
        check_steps(&fixture, &steps);
        assert_eq!(paths(&fixture.command(|| fixture.write("b", "")).changes), ["b"]);
    }
}

#[test]
fn a_write_through_another_name_is_found() {
    for mode in MODES {
        let steps = [
            ("echo 2 > ../outside", "a"),
            ("ln b twin; echo 2 > twin", "b twin"),
            ("echo 3 > b", "b twin"),
            ("ln c brief; echo 2 > brief; rm brief", "c"),
            ("ln d node_modules/d; echo 2 > node_modules/d", "d"),
        ];
        check_steps(&prepared(mode, "touch a b c d; ln a ../outside; mkdir node_modules"), &steps);
    }
}

#[test]
fn a_write_through_a_link_deep_in_an_unscanned_folder_is_found() {
    for mode in MODES {
        let fixture = prepared(mode, "mkdir -p sub node_modules/x/y; touch a b sub/c");
        scan(&fixture);
        fixture.sh("ln b node_modules/x/y/b");
        for (script, expected) in [
            ("echo 2 >> node_modules/x/y/b", "b"),
            ("ln a node_modules/x/y/a; echo 2 > node_modules/x/y/a", "a"),
            ("cd node_modules/x/y; ln ../../../sub/c .", ""),
            ("for file in node_modules/x/y/c*; do echo 2 > $file; done", "sub/c"),
        ] {
            assert_eq!(paths(&fixture.shell(script).changes).join(" "), expected, "{script}");
        }
    }
}

#[test]
fn after_a_long_command_every_file_is_looked_at() {
    let fixture = prepared(ScanMode::Watcher, "touch a");
    let changed = fixture.command(|| {
        fixture.sh("ln a ../link; echo 2 > ../link; rm ../link");
        let long_ago = Instant::now().checked_sub(MIN_TIME_FOR_HIDDEN_WRITES * 2);
        fixture.tracker().scanner.lock().command_began_at = long_ago;
    });
    assert_eq!(paths(&changed.changes), ["a"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has a watcher")]
fn what_a_script_writes_with_no_event_is_found_once_afterwards() {
    let fixture = prepared(ScanMode::Watcher, "echo 1 > a; echo 1 > b");
    fixture.write("script", "ln a ../link; echo 2 > ../link; rm ../link");
    assert_eq!(fixture.shell("sh script").changes, []);
    fixture.write("b", "the user's");
    let unreported = || fixture.tracker().unreported_changes(&CancellationToken::new()).unwrap();
    let changed = unreported();
    assert_eq!(paths(&changed.changes), ["a"]);
    assert_eq!(unreported().changes, []);
    fixture.undo(&changed.changes);
    assert_eq!(fixture.read("a"), "1\n");
}

#[test]
fn a_damaged_copy_of_an_unchanged_file_is_replaced_before_a_command() {
    for is_silent in [false, true] {
        let fixture = prepared(ScanMode::Watcher, "echo quince > a");
        // A file that has only just been written would be read again in any case.
        std::thread::sleep(Duration::from_millis(30));
        scan(&fixture);
        let pack = fixture.objects().packs().remove(0);
        let mut bytes = fs::read(&pack).unwrap();
        let offset = bytes.windows(6).position(|text| text == b"quince").unwrap();
        bytes[offset] ^= 1;
        fs::write(&pack, bytes).unwrap();
        if is_silent {
            // The seal is whole but old, and this is the launch's first check.
            fs::File::open(&pack).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
            fixture.tracker().scanner.lock().pack_check = PackCheck::default();
        }
        fixture.undo(&fixture.shell("rm a").changes);
        assert_eq!(fixture.read("a"), "quince\n");
    }
}

#[test]
fn changes_to_the_rules_and_the_index_are_followed() {
    for mode in MODES {
        let fixture = prepared(mode, "mkdir -p sub/build; touch sub/build/a sub/build/b");
        let table = [
            ("", "sub/build/a sub/build/b"),
            ("echo build > .gitignore", ".gitignore"),
            ("git init -q; git add -f sub/build/a", ".gitignore sub/build/a"),
            ("git add -f sub/build/b", ".gitignore sub/build/a sub/build/b"),
            ("git rm -q --cached sub/build/a", ".gitignore sub/build/b"),
            ("rm .gitignore", "sub/build/a sub/build/b"),
            ("mkdir -p .git/info; echo build > .git/info/exclude", "sub/build/b"),
            ("git init -q sub", "sub/build/a sub/build/b"),
            ("rm -rf sub/.git", "sub/build/b"),
        ];
        for (script, expected) in table {
            fixture.sh(&format!("{GIT}\n{script}"));
            // Otherwise all would stay covered, as it was at first.
            fixture.tracker().scanner.lock().has_scanned = false;
            assert_eq!(covered(&fixture), expected, "{script}");
        }
    }
}

#[test]
fn what_git_tracks_is_covered_in_every_kind_of_repository() {
    let files = "mkdir -p node_modules/x; touch node_modules/x/a node_modules/x/b node_modules/y";
    let add = "git add -f node_modules/x/a node_modules/y";
    let tracked = "node_modules/x/a node_modules/y";
    let repositories = [
        format!("git init -q; {files}; {add}"),
        format!("git init -q --object-format=sha256; {files}; {add}"),
        format!("git init -q; {files}; {add}; git update-index --index-version 4"),
        format!("git init -q; {files}; {add} -N"),
        format!("git init -q; {files}; {add}; git update-index --split-index"),
        format!("git init -q --separate-git-dir ../elsewhere; {files}; {add}"),
        format!(
            "git init -q ../main; git -C ../main commit -q --allow-empty -m a
            git -C ../main worktree add -q ../project; {files}; {add}"
        ),
    ];
    for script in repositories {
        assert_eq!(covered(&prepared(ScanMode::Scans, &script)), tracked, "{script}");
    }
}

#[test]
fn small_ignored_things_are_covered_and_builds_are_not() {
    let many = "for n in $(seq 201); do : > data/$n; done";
    let table = [
        ("echo '*' > .ignore; touch a", ".ignore a"),
        ("echo '*' > .gitignore; touch .env a.o; truncate -s 2M large", ".env .gitignore"),
        ("echo local > .gitignore; mkdir -p local/sub; touch local/sub/a", ".gitignore local/sub/a"),
        ("echo target > .gitignore; mkdir target; touch target/a", ".gitignore"),
        ("echo 'dist/*' > .gitignore; mkdir -p dist/sub; touch dist/a dist/sub/b", ".gitignore"),
        ("mkdir env; echo '*' > env/.gitignore; touch env/pyvenv.cfg env/a", ""),
        ("echo '!.venv' > .gitignore; mkdir .venv; touch .venv/a", ".gitignore .venv/a"),
        (&format!("echo data > .gitignore; mkdir data; {many}"), ".gitignore"),
        (
            "echo clones > .gitignore; git init -q clones/one; cd clones/one; mkdir data
            truncate -s 2M large; echo data > .gitignore; for n in $(seq 201); do : > data/$n; done",
            ".gitignore clones/one/.gitignore clones/one/large",
        ),
    ];
    for (script, expected) in table {
        assert_eq!(covered(&prepared(ScanMode::Scans, script)), expected, "{script}");
    }
}

#[test]
fn a_command_that_changes_nothing_stores_nothing() {
    let fixture = prepared(ScanMode::Watcher, "mkdir sub; echo 1 > sub/a");
    let packs = || fs::read_dir(fixture.objects().folder()).unwrap().count();
    check_steps(&fixture, &[("echo 2 > sub/a", "sub/a")]);
    assert_eq!(packs(), 2);
    check_steps(&fixture, &[("cat sub/a > /dev/null", ""), ("touch sub/a", "")]);
    assert_eq!(packs(), 2);
}

#[test]
fn what_is_past_a_budget_is_named_and_tried_again() {
    let fixture =
        prepared(ScanMode::Watcher, "for n in 1 2 3; do yes $n | head -c 70000 > $n; done");
    fixture.tracker().scanner.lock().limits.large_file_bytes = 1;
    // A file that has only just been written would be read again in any case.
    std::thread::sleep(Duration::from_millis(30));
    assert_eq!(covered(&fixture), "1");
    let gaps = fixture.tracker().gaps();
    assert_eq!((gaps.count, gaps.waiting), (2, 2));
    assert_eq!(gaps.first[0], ("2".into(), SkipReason::OverBudget));

    // A busy machine can use up a scan's time for retries.
    assert!((0..50).any(|_| scan(&fixture).totals.waiting == 0));
    assert_eq!(covered(&fixture), "1 2 3");
}

#[test]
fn a_folder_past_the_limit_of_entries_is_left_out_and_the_rest_is_covered() {
    let fixture = prepared(ScanMode::Scans, "mkdir many; touch a many/1 many/2 many/3");
    fixture.tracker().scanner.lock().limits.entries = 4;
    assert_eq!(covered(&fixture), "a");
    assert_eq!(fixture.tracker().gaps().first, [("many".into(), SkipReason::TooManyFiles)]);
    fixture.sh("rm many/3");
    assert_eq!(covered(&fixture), "a many/1 many/2");
}

#[test]
fn a_cancelled_scan_loses_no_change() {
    let fixture = prepared(ScanMode::Watcher, "echo 1 > a");
    let changed = fixture.command(|| {
        fixture.write("a", "2");
        let cancel = CancellationToken::new();
        cancel.cancel();
        assert!(matches!(fixture.tracker().baseline(&cancel), Err(CheckpointError::Interrupted)));
    });
    assert_eq!(paths(&changed.changes), ["a"]);
}

#[test]
fn a_small_workspace_gets_no_watcher() {
    let fixture = prepared(ScanMode::Automatic, "touch a");
    scan(&fixture);
    assert!(fixture.tracker().scanner.lock().watching.watcher().is_none());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has a watcher")]
fn with_a_watcher_only_what_it_names_is_looked_at() {
    let fixture = prepared(ScanMode::Watcher, "mkdir sub node_modules; touch a sub/b");
    scan(&fixture);
    fixture.sh("echo 1 > sub/b; touch node_modules/c");
    let tracker = fixture.tracker();
    let (changes, unwatched) = tracker.scanner.lock().watching.take_changes().unwrap();
    assert!(changes.paths.contains(&fixture.path("sub/b")) || !unwatched.is_empty());
    assert!(changes.paths.len() <= 1);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has a watcher")]
fn folders_past_the_limit_of_watches_are_scanned() {
    for limit in 0..4 {
        let fixture = prepared(ScanMode::Watcher, "mkdir -p a/b/c; touch a/b/c/f");
        scan(&fixture);
        let tracker = fixture.tracker();
        let mut scanner = tracker.scanner.lock();
        let watcher = scanner.watching.watcher().unwrap();
        for folder in ["", "a", "a/b", "a/b/c"] {
            watcher.unwatch(&tracker.work_dir.root().join(Path::new(folder)));
        }
        watcher.set_limit(limit);
        scanner.distrust_watcher();
        drop(scanner);
        let steps = [
            ("echo 1 > a/b/c/f; touch g", "a/b/c/f g"),
            ("echo 2 > a/b/c/f", "a/b/c/f"),
            ("rm a/b/c/f", "a/b/c/f"),
        ];
        check_steps(&fixture, &steps);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has a watcher")]
fn nothing_is_missed_when_the_kernels_queue_overflows() {
    let fixture = prepared(ScanMode::Watcher, "mkdir sub; touch a b");
    let changed = fixture.command(|| {
        let tracker = fixture.tracker();
        tracker.scanner.lock().watching.watcher().unwrap().stalled(|| {
            // The queue merges an event only with the one before, and usually holds 16,384.
            let files = ["a", "b"].map(|name| fs::File::create(fixture.path(name)).unwrap());
            for file in files.iter().cycle().take(20_000) {
                file.set_len(0).unwrap();
            }
            fixture.write("sub/late", "");
        });
    });
    assert_eq!(paths(&changed.changes), ["sub/late"]);
    check_steps(&fixture, &[("echo 1 > sub/late", "sub/late")]);
}
