//! The main screens, pinned at three widths and without colour.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

const SOURCE: &str = "def seconds(text):\n    units = {'m': 6, 's': 1}\n    return int(text[:-1]) * units[text[-1]]\n";
const ANSWER: &str = "A minute now has **60** seconds, as `seconds('1m')` shows.\n\n\
    | Check | Command |\n|---|---|\n| count | `ls | wc -l` |\n\n```python\nseconds('2m')\n```";

/// A turn that thinks, looks round, keeps a checklist, edits, and runs a command that fails and one that passes.
fn task() -> (Sandbox, Server) {
    let thought = json!({"choices": [{"delta": {"reasoning_content": "**Finding the unit**\n\nIt is *six*."}}]});
    let edit = json!({"path": "span.py", "old_string": "'m': 6,", "new_string": "'m': 60,"});
    let (sandbox, server) = Sandbox::serving([
        Response::stream().frame(thought).calls(&[
            ("todo", json!({"list": "[x] Find the fault\n[>] Fix it\n[ ] Test it"})),
            ("read_file", json!({"path": "span.py"})),
            ("grep", json!({"pattern": "units"})),
        ]),
        Response::call("acp_edit_file", edit),
        Response::stream().hold().calls(&[
            ("execute_command", json!({"command": "sh bad"})),
            ("execute_command", json!({"command": "sh good"})),
        ]),
        Response::text(ANSWER),
    ]);
    sandbox.write("span.py", SOURCE);
    sandbox.write("bad", "for n in 1 2 3 4 5 6 7; do echo line $n; done; exit 1");
    sandbox.write("good", "echo 3 passed");
    sandbox.configure("permissions: {'command:sh *': allow}");
    (sandbox, server)
}

/// The question, the turn at work, its end, the changes and the help.
fn screens(
    sandbox: &Sandbox,
    server: &Server,
    arguments: &[&str],
    columns: u16,
) -> (String, String) {
    let arguments = [arguments, &["-m", "m"]].concat();
    let mut terminal = Terminal::open(sandbox, &arguments, 44, columns).ready();
    terminal.enter("Fix the minutes");
    let mut screens = vec![terminal.picture("then Enter")];
    terminal.answer("");
    eventually("the third request", || server.requests().len() == 3);
    screens.push(terminal.picture("Edited"));
    server.release();
    terminal.see_finished("Done in");
    screens.push(terminal.picture("Done in"));
    terminal.keys("\x0c");
    terminal.enter("/diff");
    screens.push(terminal.picture("Changed files"));
    (screens.join("\n\n════════\n\n"), terminal.raw())
}

#[test]
fn the_repl_at_three_widths() {
    for columns in [40, 80, 160] {
        let (sandbox, server) = task();
        insta::assert_snapshot!(
            format!("repl_{columns}"),
            screens(&sandbox, &server, &[], columns).0
        );
    }
}

#[test]
fn the_full_screen_at_three_widths() {
    for columns in [40, 80, 160] {
        let (sandbox, server) = task();
        let (screens, _) = screens(&sandbox, &server, &["tui"], columns);
        insta::assert_snapshot!(format!("full_screen_{columns}"), screens);
    }
}

#[test]
fn without_colour_marks_and_fences_say_what_colours_would() {
    let colour = regex::Regex::new("\x1b\\[([0-9]+;)*([34][0-8]|9[0-7])(;[0-9]+)*m").unwrap();
    for (name, arguments) in [("repl_no_color", &[][..]), ("full_screen_no_color", &["tui"])] {
        let (sandbox, server) = task();
        let (screens, raw) = screens(&sandbox.with("NO_COLOR", "1"), &server, arguments, 80);
        insta::assert_snapshot!(name, screens);
        assert_eq!(colour.find(&raw).map(|code| code.as_str()), None);
    }
}

#[test]
fn the_bands_of_a_diff_follow_the_background_that_the_terminal_names() {
    for (background, added, removed) in [("ffff", 194, 224), ("0000", 22, 52)] {
        let (sandbox, _server) = task();
        let mut terminal = Terminal::repl(&sandbox, &[]);
        terminal.await_bytes("\x1b]11;?");
        terminal.keys(&format!("\x1b]11;rgb:{background}/{background}/{background}\x1b\\"));
        terminal.enter("go");
        terminal.see("❯ go\n");
        terminal.see("then Enter");
        has(&terminal.raw(), &format!("48;5;{added}"));
        has(&terminal.raw(), &format!("48;5;{removed}"));
    }
}

#[test]
fn ctrl_o_opens_all_that_was_folded() {
    for arguments in [&[][..], &["tui"]] {
        let (sandbox, server) = task();
        let arguments = [arguments, &["--approval", "accept-edits"]].concat();
        let mut terminal = Terminal::open(&sandbox, &arguments, 90, 100).ready();
        terminal.enter("go");
        eventually("the third request", || server.requests().len() == 3);
        server.release();
        terminal.see_finished("Done in");
        let hidden = ["It is six.", "def seconds(text):", "Test it", "line 1"];
        lacks(&terminal.screen(), "It is six.");
        lacks(&terminal.screen(), "line 1");
        terminal.keys("\x0f");
        hidden.iter().for_each(|text| terminal.see(text));
    }
}

#[test]
fn commands_that_only_read_share_a_row_in_any_mode() {
    let reads =
        ["cat a", "grep -c x a"].map(|command| ("execute_command", json!({"command": command})));
    let (sandbox, _server) =
        Sandbox::serving([Response::stream().calls(&reads), Response::text("seen")]);
    sandbox.write("a", "x\n");
    let mut terminal = Terminal::repl(&sandbox, &["--approval", "auto"]);
    terminal.enter("go");
    terminal.see_finished("• Explored 2 commands · cat a, grep -c x a\n");
}

#[test]
fn the_title_and_a_notification_say_when_the_user_is_needed() {
    let (sandbox, _server) = task();
    let mut terminal = Terminal::repl(&sandbox, &[]);
    // The window loses the focus.
    terminal.keys("\x1b[O");
    terminal.enter("go");
    terminal.see("then Enter");
    terminal.await_bytes("\x1b]9;");
    has(&terminal.raw(), "Needs you");
}

#[test]
fn a_short_pane_still_shows_what_is_asked_and_what_enter_would_answer() {
    for arguments in [&[][..], &["tui"]] {
        let (sandbox, _server) = Sandbox::obeying();
        let arguments = [arguments, &["--approval", "prompt"]].concat();
        let mut terminal = Terminal::open(&sandbox, &arguments, 9, 40).ready();
        terminal.enter("sh rm -rf src");
        terminal.see("Allow this command?  risk: HIGH\n  $ rm -rf src\n› y  Yes");
        std::thread::sleep(std::time::Duration::from_millis(400));
        terminal.keys("\x1b[A");
        terminal.see("› n  No");
        terminal.see("$ rm -rf src");
    }
}
