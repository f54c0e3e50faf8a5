//! The REPL's menus and keys.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

#[test]
fn commands_arguments_and_files_are_offered_as_they_are_typed() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.sh("mkdir src; echo inside > 'src/my notes.md'; touch src/main.rs");
    let mut terminal = Terminal::repl(&sandbox, &["-m", "m"]);
    terminal.keys("/re");
    insta::assert_snapshot!("commands", terminal.picture("› /resume"));
    terminal.keys("\x1b[B\t");
    terminal.see_draft("❯ /revert");
    terminal.keys("\x15/model sonnet\t");
    terminal.see("❯ /model claude-sonnet");
    terminal.keys("\x15see @mynot");
    insta::assert_snapshot!("files", terminal.picture("› @\"src/my"));
    terminal.enter("\t");
    terminal.see_finished("ok");
    has(&server.last().raw, "inside");
    terminal.keys("see @");
    terminal.keys("\x15");
    terminal.keys("/continue \t");
    terminal.see(&format!("❯ /continue {}", sandbox.session_ids()[0]));
}

#[test]
fn a_queued_message_can_be_taken_back_and_a_turn_steered_or_interrupted() {
    let (sandbox, server) = Sandbox::serving([
        Response::stream().say("first").hold().calls(&[("list_files", json!({}))]),
        Response::stream().say("second").sleep(60_000),
    ]);
    let mut terminal = Terminal::repl(&sandbox, &["-m", "m"]);
    terminal.enter("go");
    terminal.see("first");
    terminal.enter("/steer use tabs");
    terminal.enter("later");
    insta::assert_snapshot!(terminal.picture("2 queued"));
    terminal.keys("\x1b[A");
    terminal.see("1 queued");
    terminal.see_draft("❯ later");
    server.release();
    terminal.see("second");
    assert_eq!(server.last().history().last().unwrap(), "user: use tabs");
    terminal.keys("\x1b");
    terminal.see_finished("Turn interrupted");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_paste_that_is_not_marked_is_one_draft() {
    for arguments in [&[][..], &["tui"]] {
        let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.enter("a\r/clear\r\nb");
        terminal.see("/clear");
        std::thread::sleep(std::time::Duration::from_millis(200));
        terminal.enter("c");
        terminal.see_finished("ok");
        assert_eq!(server.last().history(), ["user: a\n/clear\nb\nc"]);
    }
}

#[test]
fn the_editor_and_the_history_fill_the_draft() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    let sandbox = sandbox.with("EDITOR", "sed -i s/cat/walrus/");
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.keys("the cat\x07");
    terminal.see_draft("❯ the walrus");
    terminal.enter("");
    terminal.see_finished("ok");
    terminal.keys("the");
    terminal.see_draft("❯ the walrus");
    terminal.enter("\x1b[C again");
    eventually("the second message", || {
        server.last().history().last().unwrap() == "user: the walrus again"
    });
}

#[test]
fn the_config_sets_the_prompt_vi_mode_and_multiline_input() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    let sandbox = sandbox.with_git();
    sandbox.configure("interactive: {prompt: '({branch}) ❯ ', vi_mode: true, multiline: true, history_file: ~/typed, color_scheme: monokai, show_status_bar: false}");
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.see("(main) ❯");
    sandbox.sh("git checkout -qb other");
    terminal.keys("w");
    terminal.see_draft("(other) ❯ w");
    terminal.keys("\x1b");
    std::thread::sleep(std::time::Duration::from_millis(200));
    ["ddione", "two", ""].iter().for_each(|line| terminal.enter(line));
    terminal.see_finished("ok");
    assert_eq!(server.last().history(), ["user: one\ntwo"]);
    assert_eq!(sandbox.sh("cat ~/typed"), "\"one\\ntwo\"\n");
    has(&terminal.raw(), "38;5;81m");
    lacks(&terminal.screen(), "prompt");
}

#[test]
fn multiline_input_has_the_same_keys_in_both_frontends() {
    for arguments in [&[][..], &["tui"]] {
        let (sandbox, server) =
            Sandbox::serving([Response::text("first"), Response::text("second")]);
        sandbox.configure("interactive: {multiline: true}");
        let mut terminal = Terminal::repl(&sandbox, arguments);
        ["one", "two", ""].iter().for_each(|line| terminal.enter(line));
        terminal.see_finished("first");
        assert_eq!(server.last().history(), ["user: one\ntwo"]);
        terminal.keys("three\n");
        terminal.see_finished("second");
        assert_eq!(server.last().history().last().unwrap(), "user: three");
    }
}

#[test]
fn enter_runs_the_only_command_that_fits_but_never_a_guess_or_in_place_of_an_alias() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write(".claude/commands/my-task.md", "The task");
    for (arguments, turns) in [(&[][..], 1), (&["tui"], 2)] {
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.keys("/my-");
        terminal.see("› /my-task");
        terminal.enter("");
        eventually("the request", || server.requests().len() == turns);
        assert_eq!(server.last().history(), ["user: The task"]);
        terminal.keys("/r");
        terminal.see("› /re");
        terminal.enter("");
        terminal.see("Unknown command: /r");
        terminal.enter("/q");
        assert_eq!(terminal.exit_code(), 0);
        terminal.see("Goodbye!");
    }
}

#[test]
fn a_slash_searches_the_history_in_vi_mode() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.configure("interactive: {vi_mode: true}");
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("zebra one");
    terminal.enter("other");
    terminal.until("two answers", |screen| {
        screen.matches("done").count() == 2 && !screen.contains("to interrupt")
    });
    terminal.keys("\x1b");
    std::thread::sleep(std::time::Duration::from_millis(200));
    let press = |terminal: &mut Terminal, keys: &str| {
        for key in keys.chars() {
            terminal.keys(&key.to_string());
            std::thread::sleep(std::time::Duration::from_millis(30));
        }
    };
    press(&mut terminal, "/zex");
    terminal.see_draft("❯   (no match, reverse-i-search: zex)");
    terminal.enter("");
    terminal.see_draft("❯");
    press(&mut terminal, "/zex\x7fb");
    terminal.see_draft("❯ zebra one  (reverse-i-search: zeb)");
    terminal.enter("");
    eventually("the request", || server.requests().len() == 3);
    assert_eq!(server.last().history().pop().unwrap(), "user: zebra one");
}
