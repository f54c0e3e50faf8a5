//! Choosing sessions, models, earlier messages and changes from a list, in both frontends.

use crate::support::terminal::Terminal;
use crate::support::*;

const BOTH_FRONTENDS: [&[&str]; 2] = [&[], &["tui"]];
const DOWN: &str = "\x1b[B";

#[test]
fn a_session_is_found_by_its_title_and_shows_its_branch() {
    for arguments in [&[][..], &["tui"], &["resume"]] {
        let (sandbox, server) = Sandbox::obeying();
        let sandbox = sandbox.with_git();
        sandbox.run(&["zebra crossing"]).ok();
        sandbox.sh("git checkout -qb other");
        sandbox.run(&["walrus tusks"]).ok();
        let mut terminal = Terminal::open(&sandbox, arguments, 40, 100);
        if arguments != ["resume"] {
            terminal = terminal.ready();
            terminal.enter("/resume");
        }
        terminal.until("both sessions", |screen| {
            let has_row = |title, branch| {
                screen.lines().any(|row| row.contains(title) && row.contains(branch))
            };
            has_row("› walrus tusks", "other") && has_row("zebra crossing", "main")
        });
        terminal.keys("zeb");
        terminal.see("│ ❯ zebra crossing");
        terminal.enter("");
        terminal.until("the session", |screen| {
            screen.contains("❯ zebra crossing") && !screen.contains("Esc closes")
        });
        terminal.enter("more");
        eventually("the request", || server.requests().len() == 3);
        assert_eq!(server.last().history()[0], "user: zebra crossing");
    }
}

#[test]
fn in_a_pipe_each_prints_its_list_and_asks_no_model() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.run(&["--approval", "auto", "sh echo new > a"]).ok();
    let requests = server.requests().len();
    has(&sandbox.run(&["resume"]).ok().stdout, "sh echo new > a");
    let lists = sandbox.pipe(&["-c", "-m", "m"], "/model\n/rewind\n/diff\n").ok().stdout;
    for part in ["model: m", "1  1 file     sh echo new > a", "+++ b/a\n"] {
        has(&lists, part);
    }
    assert_eq!(server.requests().len(), requests);
}

#[test]
fn a_model_is_chosen_by_its_window_and_price() {
    for arguments in BOTH_FRONTENDS {
        let (sandbox, server) = Sandbox::obeying();
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.enter("/model");
        terminal.see("type to filter");
        terminal.keys("gpt-4o-mini");
        terminal.see("128K  $0.15 in, $0.6 out");
        terminal.enter("");
        terminal.see("gpt-4o-mini · ");
        terminal.enter("hi");
        terminal.see_finished("done");
        assert_eq!(server.last().body["model"], "gpt-4o-mini");
    }
}

#[test]
fn esc_twice_rewinds_files_or_conversation_or_both() {
    let scopes = [("", "1\n", 1), (DOWN, "3\n", 1), ("files only", "1\n", 3)];
    for arguments in BOTH_FRONTENDS {
        for (scope, content, remembered) in scopes {
            let (sandbox, server) = Sandbox::obeying();
            let mut terminal = Terminal::repl(&sandbox, arguments);
            for turn in 1..=3 {
                terminal.enter(&format!("sh echo {turn} > a"));
                terminal
                    .until("the turn's end", |screen| screen.matches("Done in").count() == turn);
            }
            terminal.keys("\x1b");
            std::thread::sleep(std::time::Duration::from_millis(150));
            terminal.keys("\x1b");
            terminal.see("Rewind to before");
            terminal.enter(DOWN);
            terminal.see("Files and conversation");
            terminal.enter(scope);
            terminal.see_finished("/redo brings it back");
            assert_eq!(sandbox.read("a"), content);
            if remembered == 1 {
                terminal.until("the message as the draft", |screen| {
                    screen.lines().rev().take(2).any(|row| row == "❯ sh echo 2 > a")
                });
            }
            terminal.enter("\x15hello");
            eventually("the request", || {
                server.last().history().last().unwrap().ends_with("hello")
            });
            let history = server.last().history();
            let turns = history.iter().filter(|message| message.starts_with("user: sh echo"));
            assert_eq!(turns.count(), remembered, "{history:?}");
        }
    }
}

#[test]
fn changes_are_listed_by_file_and_read_hunk_by_hunk() {
    for arguments in BOTH_FRONTENDS {
        let (sandbox, _server) = Sandbox::obeying();
        sandbox.sh("seq 40 > a");
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.enter("sh sed -i 's/^2$/two/;s/^30$/thirty/' a; echo fresh > b");
        terminal.see_finished("2 files changed");
        terminal.enter("/diff");
        terminal.see("› a  +2 -2");
        terminal.see("b  +1 -0  new");
        for (place, line) in
            [("1 of 3", "2 +two"), ("2 of 3", "30 +thirty"), ("3 of 3", "1 +fresh")]
        {
            terminal.enter("");
            terminal.see(&format!("Hunk  {place}"));
            terminal.see(line);
        }
        terminal.enter("");
        terminal.until("no picker", |screen| !screen.contains("Hunk"));

        terminal.enter("/undo");
        terminal.see_finished("✓ Deleted b  +0 -1");
        lacks(&terminal.screen(), "@@");
    }
}

#[test]
fn a_mistyped_command_is_never_taken_for_a_destructive_one() {
    let sandbox = Sandbox::new();
    for typed in ["/rese", "/claer", "/exot", "/git-und"] {
        let done = sandbox.run(&[typed]);
        has(&done.stderr, "Unknown command");
        lacks(&done.stderr, "Did you mean");
    }
}

#[test]
fn copy_puts_the_answer_on_the_terminals_clipboard() {
    let (sandbox, _server) = Sandbox::serving([Response::text("**bold**")]);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("go");
    terminal.see_finished("bold");
    terminal.enter("/copy");
    terminal.await_bytes("\x1b]52;c;Kipib2xkKio=");
}
