//! The commands that the user runs: shell escapes, git, the map and reviews.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

#[test]
fn a_shell_escape_spends_no_turn_and_a_double_one_goes_with_the_next_message() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.run(&["!touch no"]).fails_with("Shell escape is disabled.");
    let sandbox = sandbox.with("PRAISONAI_ALLOW_SHELL", "yes");
    let done = sandbox.pipe(&[], "!echo one\n!!echo two; exit 4\nexplain\nmore\n").ok();
    assert_eq!(
        done.stdout,
        "one\ntwo\n[exit 4]\nOutput attached as context for the next message.\nok\nok\n"
    );
    assert_eq!(
        server.last().history(),
        [
            "user: [shell output]\n$ echo two; exit 4\ntwo\n[exit 4]\n\nexplain",
            "assistant: ok",
            "user: more"
        ]
    );

    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("!!sleep 0.5; echo late");
    terminal.enter("typed at once");
    eventually("the request", || server.last().raw.contains("late\\n\\ntyped at once"));
    terminal.enter("!touch began; sleep 600");
    eventually("the command", || sandbox.has("began"));
    terminal.keys("\x03");
    terminal.see_finished("Interrupted.");
}

#[test]
fn commit_shows_what_it_stages_leaves_secrets_out_and_can_be_undone() {
    let (sandbox, server) = Sandbox::serving([Response::text("```\nAdd the greeting\n```")]);
    let sandbox = sandbox.with_git();
    sandbox.sh("echo one > a; echo gone > b; echo TOKEN=hunter2 > .env");
    sandbox.run(&["/commit \"First; $(touch pwned)\""]).ok();
    sandbox.run(&["/git-undo"]).fails_with("first commit");
    sandbox.sh("echo two >> a; rm b; echo hello > '*new file'");
    has(&sandbox.run(&["/git-diff"]).ok().stdout, "+two");
    assert_eq!(sandbox.run(&["/git-diff --staged"]).ok().stdout, "No changes.\n");

    let done = sandbox.run(&["/git-commit"]).ok();
    has(&done.stdout, "Staging 3 files:\n   M a\n   D b\n  ?? *new file\n✓ [main ");
    has(&done.stderr, "may hold secrets: .env");
    has(&server.last().raw, "+hello");
    lacks(&server.last().raw, "hunter2");
    assert_eq!(
        sandbox.sh("git log --format=%s; git status -s"),
        "Add the greeting\nFirst; $(touch pwned)\n?? .env\n"
    );
    assert_eq!(sandbox.run(&["/git-log 1"]).ok().stdout.lines().count(), 1);
    has(&sandbox.run(&["/git-undo"]).ok().stdout, "Add the greeting");
    has(&sandbox.run(&["/git-status"]).ok().stdout, "modified:   a");
    assert_eq!(sandbox.sh("git diff --cached --name-only"), "*new file\na\nb\n");
    Sandbox::new().run(&["/git-diff"]).fails_with("not a git repository");
}

#[test]
fn a_review_gets_the_diff_and_can_change_nothing_in_any_mode() {
    let tries = [
        ("write_file", json!({"path": "a", "content": "x"})),
        ("execute_command", json!({"command": "touch b"})),
    ];
    let (sandbox, server) =
        Sandbox::serving([Response::stream().calls(&tries), Response::text("high a:1 bad")]);
    let sandbox = sandbox.with_git();
    assert_eq!(
        sandbox.run(&["/code-review"]).ok().stdout,
        "Working tree clean — no uncommitted changes to review.\n"
    );
    sandbox.sh("echo old > a; echo S=1 > .env; git add .; git commit -qm a; echo changed > a; echo S=hunter2 > .env; echo fresh > c");
    assert_eq!(
        sandbox.run(&["/security-review", "--approval", "bypass"]).ok().stdout,
        "high a:1 bad\n"
    );
    ["injection", "+changed", "+fresh"].iter().for_each(|part| has(&server.last().raw, part));
    lacks(&server.last().raw, "hunter2");
    assert_eq!((sandbox.read("a"), sandbox.has("b")), ("changed\n".into(), false));
    sandbox.run(&["/code-review c"]).ok();
    lacks(&server.last().raw, "+changed");
}

#[test]
fn the_map_ranks_by_references_keeps_to_its_budget_and_follows_changes() {
    let sandbox = Sandbox::new();
    for number in 0..200 {
        sandbox.write(
            format!("src/m{number}.py"),
            format!("def rarely_used_function_number_{number}(argument):\n    popular()\n"),
        );
    }
    sandbox.write("z/core.py", "def popular():\n    pass\n");
    let map = sandbox.run(&["/map"]).ok().stdout;
    assert_eq!(
        map.lines().skip(1).take(2).collect::<Vec<_>>(),
        ["z/core.py", "     1  def popular()"]
    );
    assert!(map.len() < 4300 && map.contains("of 201 definitions"), "{map}");
    sandbox.write("z/core.py", "def renamed():\n    pass\n");
    has(&sandbox.run(&["/map z"]).ok().stdout, "renamed");
    has(&sandbox.run(&["/files"]).ok().stdout, "@src/m0.py");
}

#[test]
fn the_map_reads_every_built_in_language() {
    let sources = [
        ("rs", "fn in_rs() {}"),
        ("js", "function in_js() {}"),
        ("ts", "interface in_ts {}"),
        ("tsx", "const in_tsx = () => <a/>;"),
        ("go", "package a\nfunc in_go() {}"),
        ("c", "int in_c(void) { return 0; }"),
        ("cpp", "class in_cpp {};"),
        ("java", "class in_java {}"),
        ("rb", "def in_rb\nend"),
        ("php", "<?php function in_php() {}"),
    ];
    let sandbox = Sandbox::new();
    sources.iter().for_each(|(ending, source)| drop(sandbox.write(format!("f.{ending}"), source)));
    let map = sandbox.run(&["/map"]).ok().stdout;
    sources.iter().for_each(|(ending, _)| has(&map, &format!("in_{ending}")));
}

#[test]
fn a_commit_takes_odd_names_and_tracked_ignored_files_and_respects_rm_cached() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    sandbox.sh(
        "mkdir build; touch build/x gone; git add .; git commit -qm one; echo build > .gitignore
             echo 1 > build/x; git rm -q --cached gone; touch \"$(printf 'caf\\351')\"",
    );
    sandbox.say("/git-commit -m \"fix it\"\n");
    assert_eq!(sandbox.sh("git log -1 --format=%s; git status --porcelain"), "fix it\n?? gone\n");
}

#[test]
fn a_mistyped_path_is_not_reported_as_unchanged() {
    let sandbox = Sandbox::new().with_git();
    sandbox.sh("echo 1 > same; git add .; git commit -qm a; echo 2 > other");
    for command in ["/code-review", "/diff"] {
        sandbox.run(&[&format!("{command} smae")]).fails_with("smae does not exist");
        has(&sandbox.run(&[&format!("{command} same")]).ok().stdout, " same");
    }
}
