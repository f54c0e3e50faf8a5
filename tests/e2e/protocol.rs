//! Commands as JSON lines, and the sameness of all frontends.

use serde_json::{Value, json};

use crate::support::terminal::Terminal;
use crate::support::*;

#[test]
fn the_python_example_answers_questions() {
    let calls = [
        ("write_file", json!({"path": "a", "content": "x"})),
        ("execute_command", json!({"command": "touch b"})),
    ];
    let (sandbox, server) =
        Sandbox::serving([Response::stream().calls(&calls), Response::text("All done")]);
    let folder = binary().parent().unwrap().display().to_string();
    assert_eq!(
        sandbox.sh(&format!(
            "PATH={folder}:$PATH python3 {}/examples/drive.py go",
            env!("CARGO_MANIFEST_DIR")
        )),
        "All done"
    );
    assert!(sandbox.has("a") && !sandbox.has("b"));
    has(&server.last().raw, "no commands");
}

#[test]
fn a_bad_line_is_an_error_event_and_a_question_after_the_end_of_input_is_denied() {
    let (sandbox, _server) = Sandbox::obeying();
    let done = sandbox.pipe(
        &["--jsonl", "--approval", "prompt"],
        "hello\n\n{\"command\": \"fly\"}\n{\"command\": \"input\", \"text\": \"put a 1\"}\r\n",
    );
    for part in [
        "Line 1 is not a command",
        "Line 3 is not a command: unknown variant `fly`",
        "nobody is there to answer",
        "run_completed",
    ] {
        has(&done.stdout, part);
    }
    assert!(done.code == 1 && !sandbox.has("a"));
}

#[test]
fn one_conversation_gives_the_same_events_through_every_frontend() {
    const LINES: [&str; 3] = ["put a 1", "/model other", "hello"];
    let events = |drive: &dyn Fn(&Sandbox)| {
        let (sandbox, _server) = Sandbox::obeying();
        drive(&sandbox);
        let essence = |event: Value| {
            ["event_type", "data/content", "data/input", "data/target"]
                .map(|path| event.pointer(&format!("/{path}")).cloned())
        };
        sandbox.events().into_iter().map(essence).collect::<Vec<_>>()
    };
    let typed = |sandbox: &Sandbox, arguments: &[&str]| {
        let mut terminal = Terminal::repl(sandbox, arguments);
        for (line, (event, count)) in
            LINES.iter().zip([("run_completed", 1), ("model_changed", 1), ("run_completed", 2)])
        {
            terminal.enter(line);
            eventually(event, || sandbox.logged(event).len() == count);
        }
    };
    let piped = events(&|sandbox| drop(sandbox.pipe(&[], LINES.join("\n")).ok()));
    assert_eq!(piped, events(&|sandbox| typed(sandbox, &[])));
    assert_eq!(piped, events(&|sandbox| typed(sandbox, &["tui"])));
    assert_eq!(
        piped,
        events(&|sandbox| {
            let mut child = sandbox.command(&["--jsonl"]).spawn().unwrap();
            for line in LINES {
                std::io::Write::write_all(
                    child.stdin.as_mut().unwrap(),
                    format!("{}\n", json!({"command": "input", "text": line})).as_bytes(),
                )
                .unwrap();
                sandbox.await_event("run_completed");
            }
            Done::of(child).ok();
        })
    );
}
