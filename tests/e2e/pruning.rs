//! Pruning keeps what any session needs, and nothing is stored that was not asked for.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use nix::sys::signal::Signal;

use crate::support::{Done, Sandbox, eventually, has, signal};

fn files_in(folder: &Path) -> usize {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).count()
}

/// Has the agent replace `notes` in another project, in a session that began in the workspace.
fn travelled(sandbox: &Sandbox) -> String {
    sandbox.write("../second/notes", "only copy");
    sandbox.run(&["hello"]).ok();
    let id = sandbox.session_ids().remove(0);
    sandbox.run(&["-w", "../second", "-s", &id, "put notes lost"]).ok();
    sandbox.run(&["-s", &id, "back again"]).ok();
    id
}

fn undo_in_second(sandbox: &Sandbox, id: &str) {
    sandbox.pipe(&["-w", "../second", "-s", id], "/undo --chat\n/revert 2 --files --all\n").ok();
    assert_eq!(sandbox.read("../second/notes"), "only copy");
}

#[test]
fn prune_and_delete_keep_what_a_session_needs_in_another_project() {
    let (sandbox, _server) = Sandbox::obeying();
    let id = travelled(&sandbox);
    sandbox.run(&["-w", "../second", "put other text"]).ok();
    let other = sandbox.session_ids().remove(0);
    sandbox.run(&["session", "delete", &other, "--yes"]).ok();
    sandbox.run(&["-w", "../second", "session", "prune"]).ok();
    undo_in_second(&sandbox, &id);

    sandbox.run(&["session", "delete", &id, "--yes"]).ok();
    assert_eq!(files_in(&sandbox.home.join("checkpoints")), 0);
}

#[test]
fn a_damaged_session_keeps_what_it_was_known_to_need() {
    let (sandbox, _server) = Sandbox::obeying();
    let id = travelled(&sandbox);
    sandbox.run(&["session", "prune"]).ok();
    let log = sandbox.home.join(format!("sessions/{id}.redb"));
    let sound = fs::read(&log).unwrap();
    fs::write(&log, [7; 4096]).unwrap();
    sandbox.run(&["-w", "../second", "session", "prune"]).ok();
    fs::write(&log, sound).unwrap();
    undo_in_second(&sandbox, &id);
}

#[test]
fn a_damaged_session_keeps_what_its_repair_needs_and_the_rest_is_freed() {
    let (sandbox, _server) = Sandbox::obeying();
    let id = travelled(&sandbox);
    sandbox.sh("head -c 2200000 /dev/urandom > ../second/large");
    sandbox.run(&["-w", "../second", "sh rm large"]).ok();
    let other = sandbox.session_ids().remove(0);
    fs::remove_file(sandbox.home.join(format!("sessions/{other}.redb"))).unwrap();
    let log = sandbox.home.join(format!("sessions/{id}.redb"));
    File::options().write(true).open(log).unwrap().write_all(&[0; 512]).unwrap();

    let pruned = sandbox.run(&["session", "prune"]).ok();
    has(&pruned.stdout, "Freed 2.1 MiB of checkpoints");
    has(&pruned.stderr, "keeps the checkpoints that its repair needs");
    let repaired = sandbox.run(&["session", "repair", &id, "--json"]).json();
    undo_in_second(&sandbox, repaired["session_id"].as_str().unwrap());
}

#[test]
fn prune_reaches_the_stores_of_projects_that_are_gone_wherever_they_were_kept() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write("../elsewhere/0123456789abcdef/mine", "");
    for (folder, config) in [("a", ""), ("b", "checkpoints: {storage_dir: ../../elsewhere}")] {
        sandbox.configure(config);
        sandbox.write(format!("{folder}/lib.rs"), "fn quince() {}");
        sandbox.pipe(&["-w", folder], "sh rm lib.rs; echo 'fn pear() {}' > new.rs\n/map\n").ok();
    }
    sandbox.configure("");
    sandbox.sh("rm -r a b ~/.praisonai/sessions");
    assert!(files_in(&sandbox.work.join("../elsewhere")) > 1);

    sandbox.run(&["session", "prune"]).ok();
    assert_eq!(sandbox.sh("ls ../elsewhere"), "0123456789abcdef\n");
    assert_eq!(files_in(&sandbox.home.join("checkpoints")), 0);
    assert_eq!(files_in(&sandbox.home.join("projects")), 0);
}

#[test]
fn without_a_session_undo_works_and_nothing_is_left() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write("lib.rs", "fn quince() {}");
    sandbox.pipe(&["--no-session"], "/map\nput lib.rs lost\n/undo\nsh true\n").ok();
    assert_eq!(sandbox.read("lib.rs"), "fn quince() {}");
    assert!(!sandbox.home.exists());
    eventually("the temporary store's removal", || sandbox.sh("ls $TMPDIR").is_empty());
}

#[test]
fn the_temporary_store_goes_however_the_launch_ends() {
    for ending in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGKILL] {
        let (sandbox, _server) = Sandbox::obeying();
        sandbox.write("notes", "private");
        let mut child = sandbox.command(&["--no-session"]).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        writeln!(input, "sh rm notes").unwrap();
        eventually("the command", || !sandbox.has("notes"));
        assert!(files_in(&sandbox.work.join("../tmp")) > 0);
        signal(child.id(), ending);
        Done::of(child);
        eventually("the temporary store's removal", || sandbox.sh("ls $TMPDIR").is_empty());
        assert!(!sandbox.home.exists());
    }
}

#[test]
fn a_log_that_a_kill_left_half_made_goes_with_the_next_deleted_session() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.run(&["hi"]).ok();
    sandbox.sh("cd ~/.praisonai/sessions && touch .new-busy && touch -t 202001010000 .new-left");
    sandbox.run(&["session", "delete", &sandbox.session_ids()[0], "--yes"]).ok();
    assert_eq!(sandbox.sh("cd ~/.praisonai/sessions && echo .new-*").trim(), ".new-busy");
}
