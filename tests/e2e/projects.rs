//! A project keeps its sessions, checkpoints, rules and memory wherever it goes, and a copy is another.

use std::fs;

use praisonai_workspace::path_id;

use crate::support::{Sandbox, Server, has, lacks};

const COMMIT: &str = "git add -A; git commit -qm first";

/// A project with a setting that needs trust, and one session whose turn made `made.txt`.
fn worked_in(folder: &str, prepare: impl FnOnce(Sandbox) -> Sandbox) -> (Sandbox, Server) {
    let (mut sandbox, server) = Sandbox::obeying();
    sandbox.work = sandbox.work.join(folder);
    sandbox.write("praisonai.yaml", "agent: {instructions: Mind the quinces.}");
    sandbox.write("src/lib.rs", "");
    sandbox.configure("memory: true");
    let sandbox = prepare(sandbox);
    sandbox.run(&["trust"]).ok();
    sandbox.run(&["permissions", "allow", "command:make"]).ok();
    let data = sandbox.home.join("projects").join(path_id(&sandbox.work));
    sandbox.write(data.join("memory.md"), "- The user likes medlars.\n");
    sandbox.run(&["put made.txt tayberry"]).ok();
    (sandbox, server)
}

fn committed(sandbox: Sandbox) -> Sandbox {
    let sandbox = sandbox.with_git();
    sandbox.sh(COMMIT);
    sandbox
}

/// Runs a script in the folder above all projects, and goes on in `folder`.
fn after(sandbox: &mut Sandbox, script: &str, folder: &str) {
    sandbox.work = sandbox.user_home.with_file_name("work");
    sandbox.sh(script);
    sandbox.work = sandbox.work.join(folder);
}

/// Which of its sessions, memory, saved rules and trust a launch in the workspace gets.
fn kept(sandbox: &Sandbox, server: &Server) -> Vec<&'static str> {
    let sessions = sandbox.run(&["session", "list"]).ok().stdout;
    let rules = sandbox.run(&["permissions", "list"]).ok().stdout;
    sandbox.run(&["--no-session", "hello"]).ok();
    let sent = server.last().raw;
    let mut kept = Vec::new();
    for (name, is_kept) in [
        ("sessions", sessions.contains("made.txt")),
        ("memory", sent.contains("medlars")),
        ("rules", rules.contains("command:make")),
        ("trust", sent.contains("quinces")),
    ] {
        if is_kept {
            kept.push(name);
        }
    }
    kept
}

const ALL: &[&str] = &["sessions", "memory", "rules", "trust"];
const ALL_BUT_TRUST: &[&str] = &["sessions", "memory", "rules"];

#[test]
fn a_renamed_project_keeps_everything_and_can_be_undone() {
    for prepare in [committed, |sandbox| sandbox] {
        let (mut sandbox, server) = worked_in("a", prepare);
        after(&mut sandbox, "mkdir deep; mv a deep/b", "deep/b");
        assert_eq!(kept(&sandbox, &server), ALL);
        sandbox.pipe(&["-c"], "/undo\n").ok();
        assert!(!sandbox.has("made.txt"));

        after(&mut sandbox, "mv deep/b c", "c/src");
        sandbox.pipe(&["-c"], "/redo\n").ok();
        assert_eq!(sandbox.read("../made.txt"), "tayberry");
        assert_eq!(sandbox.sh("ls ../.."), "c\ndeep\n");
    }
}

#[test]
fn a_copy_gets_nothing_and_its_undo_spares_the_original() {
    for (script, copy, original) in [
        ("cp -a a copy", "copy", "a"),
        ("cp -a a copy; mv a b", "copy", "b"),
        ("mv a b; cp -a b a", "a", "b"),
        ("mv a b; git clone -q b a", "a", "b"),
    ] {
        let (mut sandbox, server) = worked_in("a", committed);
        let id = sandbox.session_ids().remove(0);
        after(&mut sandbox, script, copy);
        assert_eq!(kept(&sandbox, &server), [""; 0], "{script}");
        sandbox.run(&["-c", "hello"]).fails_with("session list --all");
        sandbox.pipe(&["-s", &id, "-w", "src"], "/undo --files\n");

        after(&mut sandbox, "true", original);
        assert!(sandbox.has("made.txt"), "{script}");
        assert_eq!(kept(&sandbox, &server), ALL, "{script}");
    }
}

#[test]
fn a_new_clone_in_the_same_place_keeps_all_but_trust_and_another_project_nothing() {
    let (mut sandbox, server) = worked_in("a", committed);
    after(&mut sandbox, "git clone -q --bare a origin; rm -rf a; git clone -q origin a", "a");
    assert_eq!(kept(&sandbox, &server), ALL_BUT_TRUST);
    after(&mut sandbox, "rm -rf a; mkdir a; touch a/other.py", "a");
    assert_eq!(kept(&sandbox, &server), [""; 0]);
}

#[test]
fn git_init_above_keeps_the_work_and_widens_no_right() {
    for (folder, expected) in [("top/a", ALL_BUT_TRUST), ("top", &["sessions", "memory"])] {
        let (mut sandbox, server) = worked_in("top/a", |sandbox| sandbox);
        after(&mut sandbox, "git init -q top; cp top/a/praisonai.yaml top", folder);
        assert_eq!(kept(&sandbox, &server), expected, "{folder}");
        sandbox.pipe(&["-c"], "/undo\n").ok();
        sandbox.run(&["session", "prune"]).ok();
        after(&mut sandbox, "test ! -e top/a/made.txt; mv top moved", "moved");
        sandbox.pipe(&["-c"], "/redo\n").ok();
        assert_eq!(sandbox.read("a/made.txt"), "tayberry", "{folder}");
    }
}

#[test]
fn a_rule_from_before_git_init_can_be_removed() {
    let (mut sandbox, _server) = worked_in("top/a", |sandbox| sandbox);
    after(&mut sandbox, "git init -q top", "top/a");
    sandbox.run(&["permissions", "deny", "command:rm *"]).ok();
    lacks(&sandbox.run(&["-w", "..", "permissions", "list"]).ok().stdout, "make");
    sandbox.run(&["permissions", "remove", "command:make"]).ok();
    let saved = &sandbox.run(&["permissions", "list", "--json"]).json()["saved"];
    assert_eq!(*saved, serde_json::json!([{"pattern": "command:rm *", "action": "deny"}]));
}

#[test]
fn worktrees_share_sessions_and_each_continues_its_own() {
    let (mut sandbox, server) = worked_in("a", committed);
    after(&mut sandbox, "git -C a worktree add -q ../linked; cp a/made.txt linked", "linked");
    assert_eq!(kept(&sandbox, &server), ALL_BUT_TRUST);
    sandbox.pipe(&["-c"], "/undo --files\n");
    assert!(sandbox.has("made.txt") && sandbox.has("../a/made.txt"));

    sandbox.run(&["in the worktree"]).ok();
    sandbox.run(&["-w", "../a", "-c", "again"]).ok();
    has(&server.last().history()[0], "made.txt");
    sandbox.run(&["-c", "again"]).ok();
    has(&server.last().history()[0], "in the worktree");
    has(&sandbox.run(&["-w", "../a", "session", "list"]).ok().stdout, "in the worktree");
}

#[test]
fn a_saved_rule_holds_and_can_be_removed_in_every_working_tree_of_its_repository() {
    const WORKTREE: &str = "git -C a worktree add -q ../b";
    const BARE: &str = "git clone -q --bare a r.git; git -C r.git worktree add -q ../b; \
        git -C r.git worktree add -q ../c";
    const HIDDEN_BARE: &str = "git clone -q --bare a r/.bare; echo 'gitdir: .bare' > r/.git; \
        git -C r worktree add -q b; git -C r worktree add -q c";
    const SUBMODULE: &str =
        "git init -q top; git -C top -c protocol.file.allow=always submodule -q add \"$PWD/a\"";
    for (prepare, saved_in, then, used_in) in [
        ("true", "a/src", "true", "a"),
        ("true", "a", "mkdir deep; mv a deep/z", "deep/z/src"),
        ("true", "a", WORKTREE, "b/src"),
        (WORKTREE, "b/src", "true", "a"),
        (WORKTREE, "b", "git -C a worktree remove ../b", "a"),
        (WORKTREE, "a", "git -C a worktree move ../b ../z", "z"),
        (WORKTREE, "a", "mv b z", "z"),
        (WORKTREE, "b", "mv a z", "z"),
        (WORKTREE, "a", "mv a z; git -C z worktree repair", "b"),
        (BARE, "b", "true", "c/src"),
        (BARE, "b", "mv r.git z.git; git -C z.git worktree add -q ../d", "d"),
        (HIDDEN_BARE, "r/b", "true", "r/c"),
        (HIDDEN_BARE, "r", "true", "r/c"),
        (SUBMODULE, "top/a", "git -C top/a worktree add -q ../../b", "b"),
    ] {
        let row = format!("{prepare}; saved in {saved_in}; {then}; used in {used_in}");
        let (mut sandbox, _server) = Sandbox::obeying();
        sandbox.work.push("a");
        sandbox.write("src/lib.rs", "");
        let mut sandbox = committed(sandbox);
        after(&mut sandbox, prepare, saved_in);
        sandbox.run(&["permissions", "deny", "command:touch *"]).ok();
        after(&mut sandbox, then, used_in);
        sandbox.run(&["sh touch ran"]).ok();
        assert!(!sandbox.has("ran"), "{row}");
        has(&sandbox.run(&["permissions", "list"]).ok().stdout, "command:touch *");
        sandbox.run(&["permissions", "remove", "1"]).ok();
        sandbox.run(&["sh touch ran"]).ok();
        assert!(sandbox.has("ran"), "{row}");
    }
}

#[test]
fn what_was_stored_under_a_paths_hash_is_carried_over_by_the_first_launch() {
    let (mut sandbox, server) = worked_in("a", committed);
    fs::remove_dir_all(sandbox.home.join("registry")).unwrap();
    let trust = serde_json::json!({
        "project": sandbox.work,
        "settings": {"agent.instructions": "Mind the quinces."},
    });
    let data = sandbox.home.join("projects").join(path_id(&sandbox.work));
    sandbox.write(data.join("trust.json"), trust.to_string());
    sandbox.pipe(&[], "/help\n").ok();
    after(&mut sandbox, "mv a b", "b");
    assert_eq!(kept(&sandbox, &server), ALL);
}
