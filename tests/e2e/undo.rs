//! `/undo`, `/revert`, `/redo` and `/diff`.

use std::collections::BTreeMap;
use std::fs;

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

/// Every entry of the workspace, with its kind, mode and content.
fn picture(sandbox: &Sandbox) -> String {
    sandbox.sh("find . -name .git -prune -o -printf '%p %y %m %l\\n' | sort
         find . -name .git -prune -o -type f -exec cksum {} + | sort")
}

#[test]
fn every_kind_of_change_by_a_command_goes_back_and_forth() {
    for git in [false, true] {
        let (sandbox, server) = Sandbox::obeying();
        let sandbox = if git { sandbox.with_git() } else { sandbox };
        sandbox.sh("mkdir -p d/e empty; echo 1 > a; echo 2 > b; echo 3 > c; echo 4 > d/e/f; echo 5 > x; echo 6 > y
                    printf '\\0\\1' > bin; ln -s a link; test ! -d .git || { git add a b; git commit -qm one; git add c; }");
        let repository =
            || sandbox.sh("test ! -d .git || find .git -type f -exec cksum {} + | sort");
        let (before, repository_before) = (picture(&sandbox), repository());
        sandbox.say("hello\nsh echo new > a; rm b; mv c moved; rm -r d empty; chmod 755 x; printf '\\0\\2' > bin; ln -sf x link; \
                     mkdir -p n/m; echo 7 > 'n/m/é f'; rm y; mkdir y; touch y/z\n");
        let after = picture(&sandbox);
        assert_ne!(after, before);

        let undone = sandbox.say("/undo\n");
        assert_eq!(picture(&sandbox), before);
        assert!(undone.find("-new").unwrap() < undone.find("✓ Undone last turn").unwrap());
        has(&undone, "Undo: Workspace restored to `");
        has(&sandbox.say("/redo\n"), "✓ Redone 1 turn");
        assert_eq!(picture(&sandbox), after);
        sandbox.say("/undo\nnext\n");
        assert_eq!(server.last().history(), ["user: hello", "assistant: done", "user: next"]);
        assert_eq!((picture(&sandbox), repository()), (before, repository_before));
    }
}

#[test]
fn what_the_user_did_stays_even_in_the_middle_of_a_turn() {
    let run = |command: &str| Response::call("execute_command", json!({"command": command}));
    let (sandbox, server) = Sandbox::serving([
        run("sed -i s/^1$/agent/ apart together; mkdir new; touch new/agents"),
        Response::stream()
            .say("wait")
            .hold()
            .calls(&[("execute_command", json!({"command": "touch second"}))]),
        Response::text("done"),
    ]);
    sandbox.sh("seq 9 > apart; seq 9 > together; echo old > users");
    let turn = sandbox.start(&["go", "--approval", "auto"], "");
    sandbox.await_event("output_chunk");
    sandbox.sh("sed -i s/^9$/user/ apart; sed -i s/agent/both/ together; echo new > users; touch mine new/mine");
    server.release();
    Done::of(turn).ok();

    let report = sandbox.say("/undo\n");
    assert_eq!(sandbox.read("apart"), "1\n2\n3\n4\n5\n6\n7\n8\nuser\n");
    assert!(sandbox.read("together").starts_with("both\n"));
    assert_eq!(
        sandbox.sh("cat users; ls . new"),
        "new\n.:\napart\nmine\nnew\ntogether\nusers\n\nnew:\nmine\n"
    );
    has(&report, "partly taken back");
    has(&report, "together (you or another session changed it too)");
}

#[test]
fn ignored_files_go_back_if_they_are_small_or_a_file_tool_touched_them() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.sh("printf '*.log\\nbuild/\\n' > .gitignore; mkdir build; echo old > a.log; truncate -s 5G huge");
    sandbox.say("put build/out made\n/undo\n");
    assert!(!sandbox.has("build/out"));
    let report =
        sandbox.say("sh echo new > a.log; echo x >> huge; echo > .gitignore; touch plain\n/undo\n");
    assert_eq!(sandbox.read("a.log"), "old\n");
    has(&report, "Not covered:\n  build (ignored)");
    has(&report, "huge (over 16 MiB)");
    has(&report, "outside the workspace stays");
    assert!(
        sandbox.has("a.log")
            && sandbox.has("build")
            && sandbox.has("huge")
            && !sandbox.has("plain")
    );
    assert!(
        sandbox.sh("du -sk ~/.praisonai/checkpoints | cut -f1").trim().parse::<u32>().unwrap()
            < 100
    );
}

#[test]
fn a_file_that_was_never_stored_gets_its_old_name_back() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.sh("echo '*.log' > .gitignore; truncate -s 2M a.log");
    has(&sandbox.say("sh mv a.log a.txt\n/undo\n"), "Workspace restored");
    assert!(sandbox.has("a.log") && !sandbox.has("a.txt"));
}

#[test]
fn a_file_that_no_redo_could_bring_back_is_overwritten_only_on_request() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.sh("printf small > a");
    has(&sandbox.say("sh truncate -s 65M a\n/undo\n"), "a (too large for /redo to bring back)");
    sandbox.sh("printf small > b");
    sandbox.say("sh truncate -s 65M b\n/undo --all\n");
    assert_eq!(sandbox.read("b"), "small");
}

#[test]
fn a_home_folder_is_not_scanned_and_file_tools_are_covered_all_the_same() {
    let (mut sandbox, _server) = Sandbox::obeying();
    sandbox.work = sandbox.user_home.clone();
    let report = sandbox.say("put a 1\nsh touch b\n/revert 2\n");
    has(&report, "whatever `touch b` changed");
    assert!(!sandbox.has("a") && sandbox.has("b"));
}

#[test]
fn files_and_conversation_can_move_apart() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.say("put a 1\nput b 2\n/undo --files\nnext\n");
    assert!(sandbox.has("a") && !sandbox.has("b"));
    has(&server.last().raw, "put b 2");
    sandbox.say("/revert 3 --chat\nalone\n");
    assert_eq!((server.last().history(), sandbox.has("a")), (vec!["user: alone".to_owned()], true));
}

#[test]
fn undone_files_can_be_redone_after_the_conversation_has_gone_on() {
    let (sandbox, server) = Sandbox::obeying();
    has(&sandbox.say("put a 1\n/undo\nother\n/redo\nlast\n"), "files only");
    assert_eq!(sandbox.read("a"), "1");
    assert_eq!(server.last().history(), ["user: other", "assistant: done", "user: last"]);
}

#[test]
fn the_messages_when_there_is_nothing_to_do() {
    let (sandbox, _server) = Sandbox::obeying();
    has(&sandbox.say("/undo\n"), "Undo: No checkpoints yet — nothing to undo.");
    has(&sandbox.say("put a 1\n/revert 2\n"), "Can only revert 1..1 turn(s).");
    has(&sandbox.say("/revert x\n"), "Usage: /undo");
    has(&sandbox.say("/redo\n"), "Nothing to redo.");
    has(&sandbox.say("/revert last\n"), "Reverted 1 turn(s) — files + conversation restored to");
    let sandbox = sandbox.with("PRAISONAI_CHECKPOINTS", "off");
    has(&sandbox.say("put a 1\n/undo\n"), "Workspace checkpointing is disabled");
    has(&sandbox.say("/diff\n"), "no session baseline");
    assert!(sandbox.has("a"));
}

#[test]
fn diff_covers_the_session_the_turn_or_one_file() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.say("hello\n");
    sandbox.say("put a first\nsh echo second > b\n");
    let shown = |line: &str| ["+first", "+second"].map(|part| sandbox.say(line).contains(part));
    assert_eq!(
        [shown("/diff\n"), shown("/diff --turn\n"), shown("/diff a\n")],
        [[true, true], [false, true], [true, false]]
    );
}

#[test]
fn missing_content_means_that_nothing_is_touched() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write("a", "old");
    sandbox.say("sh echo new > a; touch b\n");
    fs::remove_dir_all(sandbox.home.join("checkpoints")).unwrap();
    has(&sandbox.say("/undo\n"), "Refused: the stored content of a is missing");
    assert!(sandbox.has("b") && sandbox.read("a") == "new\n");
}

#[test]
fn undo_reaches_back_across_a_compaction() {
    let (sandbox, server) = Sandbox::obeying();
    let filler = "word ".repeat(400);
    sandbox.say(&format!("one {filler}\nput a 1\nthree {filler}\nfour\nfive\n/compact\n"));
    assert_eq!(sandbox.logged("compacted").len(), 1);
    sandbox.say("/revert 4\nsix\n");
    assert_eq!(server.last().history()[1..], ["assistant: done", "user: six"]);
    assert!(server.last().history()[0].starts_with("user: one word") && !sandbox.has("a"));
}

#[test]
fn a_command_that_a_crash_cut_short_can_be_undone() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write("a", "old");
    let mut turn = sandbox.start(&["sh echo new > a; touch started; sleep 60"], "");
    eventually("the command", || sandbox.has("started"));
    turn.kill().unwrap();
    turn.wait().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(500));
    sandbox.write("later", "the user's");
    let report = sandbox.say("/undo\n");
    assert_eq!(sandbox.sh("cat a; ls"), "olda\nlater\n", "{report}");
}

#[test]
fn an_undo_that_a_crash_cut_short_is_finished() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.sh("for i in $(seq 1000 1400); do echo $i > $i; done");
    let before = picture(&sandbox);
    sandbox.say("sh rm 1*\n");
    let mut undo = sandbox.start(&["-c"], "/undo\n");
    while !sandbox.has("1000") {
        assert!(undo.try_wait().unwrap().is_none() || sandbox.has("1000"));
    }
    undo.kill().unwrap();
    undo.wait().unwrap();
    let _terminal = Terminal::repl(&sandbox, &["-c"]);
    sandbox.await_event("files_restored");
    assert_eq!(picture(&sandbox), before);
}

#[test]
fn checkpoints_go_with_the_last_session_that_needs_them() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write("a", "old");
    sandbox.say("sh echo new > a\n");
    let parent = sandbox.session_ids().remove(0);
    sandbox.run(&["session", "fork", &parent]).ok();
    sandbox.run(&["session", "delete", &parent, "--yes"]).ok();
    sandbox.say("/undo\n");
    assert_eq!(sandbox.read("a"), "old");
    sandbox.run(&["session", "prune", "--keep", "0", "--yes"]).ok();
    assert_eq!(sandbox.sh("find ~/.praisonai/checkpoints -type f -size +0"), "");
}

/// The agent sets even cells of a file and the user odd ones, far enough apart to merge. Taking a
/// turn back must then restore the agent's cell, and no other.
#[test]
fn any_mix_of_edits_undo_and_redo_matches_a_simple_model() {
    const CELLS: usize = 4;
    for seed in 0..3 {
        let (sandbox, server) = Sandbox::obeying();
        let mut random = fastrand::Rng::with_seed(seed);
        let render = |cells: &[u32; CELLS]| -> String {
            cells
                .iter()
                .enumerate()
                .map(|(at, value)| format!("cell{at}={value}\nx{at}\ny{at}\n"))
                .collect()
        };
        let mut files = BTreeMap::from([("a", [0; CELLS]), ("b", [0; CELLS])]);
        files.iter().for_each(|(name, cells)| drop(sandbox.write(name, render(cells))));
        let (mut done, mut undone) = (Vec::new(), Vec::new());
        for step in 1..=25 {
            let (name, cell) = (["a", "b"][random.usize(..2)], random.usize(..CELLS / 2) * 2);
            match random.u8(..7) {
                0 | 1 => {
                    sandbox.say(&format!("sh sed -i s/^cell{cell}=.*/cell{cell}={step}/ {name}\n"));
                    assert_eq!(
                        server
                            .last()
                            .history()
                            .iter()
                            .filter(|said| said.starts_with("user:"))
                            .count(),
                        done.len() + 1
                    );
                    done.push((
                        name,
                        cell,
                        std::mem::replace(&mut files.get_mut(name).unwrap()[cell], step),
                    ));
                    undone.clear();
                }
                2 | 3 => {
                    files.get_mut(name).unwrap()[cell + 1] = step;
                    sandbox.write(name, render(&files[name]));
                }
                choice => {
                    let (line, from, to) = if choice < 6 || undone.is_empty() {
                        ("/undo\n", &mut done, &mut undone)
                    } else {
                        ("/redo\n", &mut undone, &mut done)
                    };
                    sandbox.say(line);
                    if let Some((name, cell, value)) = from.pop() {
                        to.push((
                            name,
                            cell,
                            std::mem::replace(&mut files.get_mut(name).unwrap()[cell], value),
                        ));
                    }
                }
            }
            files.iter().for_each(|(name, cells)| {
                assert_eq!(sandbox.read(name), render(cells), "seed {seed}, step {step}");
            });
        }
    }
}
