//! Keys that must mean the same in the REPL and in the full screen, pressed on a pty.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

const BOTH_FRONTENDS: [&[&str]; 2] = [&[], &["tui"]];

#[test]
fn ctrl_p_browses_the_history_and_shift_tab_goes_up_the_menu() {
    for arguments in BOTH_FRONTENDS {
        let (sandbox, _server) = Sandbox::obeying();
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.enter("alpha");
        terminal.see_finished("done");
        terminal.keys("\x10 again");
        terminal.see("❯ alpha again");
        terminal.keys("\x03/re\x1b[B\x1b[B\x1b[Z");
        terminal.see("› /revert");
    }
}

#[test]
fn text_pasted_or_recalled_into_a_begun_line_never_answers_an_approval() {
    for arguments in BOTH_FRONTENDS {
        let call = Response::call("write_file", json!({"path": "a.txt", "content": ""}));
        let (sandbox, _server) = Sandbox::serving([call]);
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.enter("y");
        terminal.answer("x\x1b[A");
        terminal.answer(" \x1b[200~y\x1b[201~");
        eventually("both lines queued", || sandbox.logged("run_queued").len() == 3);
        assert!(sandbox.logged("tool_approval_answered").is_empty());
        terminal.answer("y");
        eventually("the file", || sandbox.has("a.txt"));
    }
}
