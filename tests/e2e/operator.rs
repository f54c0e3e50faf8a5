//! The commands that the user runs: shell escapes, the map and reviews.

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
fn a_mistyped_path_is_not_reported_as_unchanged() {
    let sandbox = Sandbox::new().with_git();
    sandbox.sh("echo 1 > same; git add .; git commit -qm a; echo 2 > other");
    for command in ["/code-review", "/diff"] {
        sandbox.run(&[&format!("{command} smae")]).fails_with("smae does not exist");
        has(&sandbox.run(&[&format!("{command} same")]).ok().stdout, " same");
    }
}
