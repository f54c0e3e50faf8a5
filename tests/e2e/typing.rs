//! Modes, new lines, pastes and cleared drafts, in both frontends.

use std::time::Duration;

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

const BOTH_FRONTENDS: [&[&str]; 2] = [&[], &["tui"]];
const SHIFT_TAB: &str = "\x1b[Z";

fn pasted(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

#[test]
fn shift_tab_cycles_the_modes_and_a_plan_offers_to_be_carried_out() {
    for arguments in BOTH_FRONTENDS {
        let write = Response::call("write_file", json!({"path": "a", "content": "x"}));
        let (sandbox, server) =
            Sandbox::serving([Response::text("The plan"), write, Response::text("Carried out")]);
        let mut terminal = Terminal::repl(&sandbox, &[arguments, &["-m", "m"]].concat());
        for mode in ["accept-edits", "auto", "[PLAN]", "prompt", "accept-edits", "auto", "[PLAN]"] {
            terminal.keys(SHIFT_TAB);
            terminal.see(&format!("m · {mode}"));
        }
        terminal.enter("think");
        terminal.answer("s");
        terminal.see_finished("Carried out");
        terminal.see("m · accept-edits");
        assert!(sandbox.has("a"));
        has(server.requests()[1].history().last().unwrap(), "Carry out the plan.");
    }
}

#[test]
fn shift_enter_adds_a_line_in_both_encodings() {
    for arguments in BOTH_FRONTENDS {
        let (sandbox, server) = Sandbox::obeying();
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.enter("one\x1b[13;2utwo\x1b[27;2;13~three");
        terminal.see_finished("done");
        assert_eq!(server.last().history(), ["user: one\ntwo\nthree"]);
    }
}

#[test]
fn a_long_paste_is_one_chip_that_ctrl_c_does_not_lose_and_is_sent_whole() {
    let text = (1..=300).map(|number| format!("line\t{number}")).collect::<Vec<_>>().join("\n");
    for arguments in BOTH_FRONTENDS {
        let (sandbox, server) = Sandbox::obeying();
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.keys(&format!("see {} please", pasted(&text.replace('\n', "\r"))));
        terminal.see("300 lines] please");
        terminal.keys("\x03");
        terminal.until("an empty draft", |screen| !screen.contains("please"));
        terminal.keys("\x1b[A");
        terminal.see("300 lines");
        terminal.enter("");
        terminal.see_finished("done");
        assert_eq!(server.last().history(), [format!("user: see {text} please")]);
    }
}

#[test]
fn a_dropped_image_is_attached_however_its_path_is_written() {
    let name = "Screenshot at 9.41.07\u{202f}AM.png";
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write(name, PNG);
    let path = sandbox.work.join(name).display().to_string();
    let forms = [format!("'{path}' "), path.replace(' ', "\\ "), path.replace('\u{202f}', " ")];
    for (turn, form) in (1..).zip(forms) {
        let mut terminal = Terminal::repl(&sandbox, BOTH_FRONTENDS[turn % 2]);
        terminal.keys(&pasted(&form));
        terminal.enter(" what is this");
        eventually("the request", || server.requests().len() == turn);
        has(&server.last().raw, "data:image/png");
    }
}

#[test]
fn once_a_paste_has_been_marked_quick_lines_are_separate_messages() {
    for arguments in BOTH_FRONTENDS {
        let (sandbox, server) = Sandbox::obeying();
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.keys(&pasted("one"));
        std::thread::sleep(Duration::from_millis(100));
        terminal.keys("\rtwo\rthree\r");
        eventually("three requests", || server.requests().len() == 3);
        assert_eq!(server.last().history().last().unwrap(), "user: three");
    }
}

#[test]
fn a_draft_is_set_aside_for_a_question_and_comes_back() {
    for arguments in BOTH_FRONTENDS {
        let call = [("write_file", json!({"path": "a", "content": "x"}))];
        let (sandbox, server) =
            Sandbox::serving([Response::stream().hold().calls(&call), Response::text("written")]);
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.enter("go");
        terminal.keys("half a thought");
        terminal.see("❯ half a thought");
        server.release();
        terminal.see("then Enter");
        terminal.until("no draft and no highlight", |screen| {
            !screen.contains("half a thought") && !screen.contains('›')
        });
        terminal.enter("\x1b[B");
        terminal.see_finished("written");
        terminal.see("❯ half a thought");
        assert_eq!((sandbox.has("a"), server.requests().len()), (true, 2));
    }
}

#[test]
fn enter_completes_part_of_a_mention_and_sends_a_whole_one() {
    for arguments in BOTH_FRONTENDS {
        let (sandbox, server) = Sandbox::obeying();
        sandbox.write("src/my_parser.py", "inside");
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.keys("see @mypar");
        terminal.see("› @src/my_parser.py");
        terminal.enter("");
        terminal.see("❯ see @src/my_parser.py");
        terminal.enter("\x7f");
        terminal.see_finished("done");
        has(&server.last().raw, "inside");
    }
}
