//! What the REPL shows.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

const ANSWER: &str = "# Plan\n\nCall **`__init__`** in a*b*c, as [the guide](http://x.test) says of C:\\dir\\*.rs and Vec<T>.\n\n\
    - one item that is long enough to need a second row here\n  1. 日本語 👩‍👩‍👧\n> noted\n\n\
    | Name | Size |\n|---|--:|\n| a longer name that has to wrap in its cell | 10 |\n\n\
    1. Then:\n   ```rust\n   fn main() {\n       let _a_ = \"**\"; // why\n   }\n   ```\nEnd";

#[test]
fn markdown_looks_the_same_however_it_is_cut() {
    let by_letter = ANSWER
        .chars()
        .fold(Response::stream(), |answer, letter| answer.say(&letter.to_string()).sleep(1))
        .end("stop");
    let [whole, cut] = [Response::text(ANSWER), by_letter].map(|response| {
        let (sandbox, _server) = Sandbox::serving([response]);
        let mut terminal = Terminal::open(&sandbox, &["-m", "m"], 40, 44);
        terminal.see("❯");
        terminal.enter("go");
        terminal.see_finished("End");
        has(&terminal.raw(), "\x1b[35mlet");
        terminal.picture("End").split_once("❯ go").unwrap().1.to_owned()
    });
    assert_eq!(whole, cut);
    insta::assert_snapshot!(whole);
}

#[test]
fn a_call_shows_its_diff_or_the_end_of_its_output_and_can_be_expanded() {
    let calls = [
        ("acp_edit_file", json!({"path": "a", "old_string": "15", "new_string": "fifteen"})),
        ("execute_command", json!({"command": "seq 101 120"})),
    ];
    let (sandbox, _server) =
        Sandbox::serving([Response::stream().calls(&calls), Response::text("Done")]);
    sandbox.sh("seq 20 > a");
    let mut terminal = Terminal::repl(&sandbox, &["--approval", "accept-edits", "-m", "m"]);
    terminal.enter("go");
    insta::assert_snapshot!("question", terminal.picture("then Enter"));
    has(&terminal.raw(), "\x07");
    terminal.answer("y");
    terminal.see_finished("Done");
    insta::assert_snapshot!("folded", terminal.picture("Done"));
    terminal.keys("\x0f");
    terminal.see("101\n102");
}

#[test]
fn dense_verbose_and_colourless_displays() {
    let (sandbox, _server) = Sandbox::serving([Response::text("4")]);
    let piped = sandbox.run(&["what is 2+2", "-v"]).ok().stdout;
    assert!(
        piped.starts_with("Q: what is 2+2\nA: 4\n─── Task #1 completed (")
            && piped.ends_with("s, 1 words) ───\n"),
        "{piped}"
    );
    let sandbox = sandbox.with("NO_COLOR", "1");
    let mut terminal = Terminal::repl(&sandbox, &["-v", "-m", "m"]);
    terminal.enter("/dense");
    terminal.enter("what is 2+2");
    insta::assert_snapshot!(terminal.picture("Task #1"));
    assert!(!regex::Regex::new("\x1b\\[[1-9][0-9;]*m").unwrap().is_match(&terminal.raw()));
}

#[test]
fn resizing_repeats_no_line() {
    let answer = (0..200)
        .fold(Response::stream(), |answer, line| answer.say(&format!("line {line}.\n")).sleep(3));
    let (sandbox, _server) = Sandbox::serving([answer.end("stop")]);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("go");
    for step in 0..10 {
        terminal.resize(24, [40, 200, 80][step % 3]);
        std::thread::sleep(std::time::Duration::from_millis(40));
    }
    terminal.see_finished("line 199.");
    let raw = terminal.raw();
    assert!((0..200).all(|line| raw.matches(&format!("line {line}.")).count() == 1));
}

#[test]
fn the_output_of_a_slash_command_breaks_between_words() {
    let (sandbox, _server) = Sandbox::serving([Response::text("ok")]);
    let help = sandbox.run(&["/help"]).ok().stdout;
    for arguments in [&[][..], &["tui"]] {
        let mut terminal = Terminal::open(&sandbox, arguments, 250, 40);
        terminal.see("❯");
        terminal.enter("/help");
        terminal.see("allows.");
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        has(&words(&terminal.screen()), &words(&help));
    }
}

#[test]
fn the_output_of_a_shell_escape_is_left_unbroken() {
    let (sandbox, _server) = Sandbox::serving([Response::text("ok")]);
    let sandbox = sandbox.with("PRAISONAI_ALLOW_SHELL", "1");
    let mut terminal = Terminal::open(&sandbox, &[], 24, 40);
    terminal.see("❯");
    terminal.enter("!seq -s ' ' 101 120");
    terminal.see("119 120");
    has(&terminal.raw(), "109 110 111 112");
}
