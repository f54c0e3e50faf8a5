//! What only the full screen has: the mouse, search, paging and reflow.

use crate::support::terminal::Terminal;
use crate::support::*;

/// The number, from 1, of the first row that holds `text`.
fn row_of(terminal: &Terminal, text: &str) -> usize {
    terminal.see(text);
    terminal.screen().lines().position(|row| row.contains(text)).unwrap() + 1
}

#[test]
fn a_click_opens_a_fold_and_a_drag_copies() {
    let (sandbox, _server) = Sandbox::obeying();
    let mut terminal = Terminal::repl(&sandbox, &["tui"]);
    terminal.enter("sh seq 101 103");
    terminal.see_finished("done");
    lacks(&terminal.screen(), "102");
    let row = row_of(&terminal, "Ran seq");
    terminal.keys(&format!("\x1b[<0;4;{row}M\x1b[<0;4;{row}m"));
    let row = row_of(&terminal, "102");
    let below = row + 1;
    terminal.keys(&format!("\x1b[<0;1;{row}M\x1b[<32;9;{below}M\x1b[<0;9;{below}m"));
    // This is "102\n103".
    terminal.await_bytes("\x1b]52;c;MTAyCjEwMw==");
}

#[test]
fn the_wheel_scrolls_and_a_search_reaches_turns_that_have_left_the_snapshot() {
    let (sandbox, _server) = Sandbox::obeying();
    let messages: String = (1..=120).map(|turn| format!("message {turn}.\n")).collect();
    sandbox.pipe(&[], &messages).ok();
    let mut terminal = Terminal::repl(&sandbox, &["tui", "-c"]);
    terminal.see("message 120.");
    terminal.keys("\x1b[<64;5;5M\x1b[<64;5;5M");
    terminal.see("rows below");
    terminal.keys("\x06message 2.");
    terminal.see("❯ message 2.");
    terminal.see("❯ message 3.");
}

#[test]
fn text_is_laid_out_anew_for_each_width_and_the_editor_fills_the_draft() {
    let words = "word ".repeat(18) + "end";
    let (sandbox, _server) = Sandbox::serving([Response::text(&words)]);
    let sandbox = sandbox.with("EDITOR", "sed -i s/cat/walrus/");
    let mut terminal = Terminal::open(&sandbox, &["tui"], 30, 40).ready();
    terminal.keys("the cat\x07");
    terminal.see("❯ the walrus");
    terminal.enter("");
    terminal.see_finished("word end");
    lacks(&terminal.screen(), &words);
    terminal.resize(30, 160);
    terminal.see(&words);
}
