use praisonai_state::diff::{ChangeKind, Omitted};
use praisonai_state::{EventKind, State};
use serde_json::json;

use super::facts::parse_diff;
use super::*;

/// The `run_id`, `event_type` and `data` of an event as format 1 stored it.
type Stored = (Option<&'static str>, &'static str, Value);

fn upgrade(stored: &[Stored]) -> Vec<Event> {
    upgrade_spaced(stored, 0.0)
}

/// The events are this many `seconds` apart.
fn upgrade_spaced(stored: &[Stored], seconds: f64) -> Vec<Event> {
    let session = SessionId::new("s");
    let old_events = || {
        stored.iter().zip(1..).map(|((run, event_type, data), seq)| {
            let time = 1.0 + seconds * seq as f64;
            let record = json!([time, "t", run, run, [], {"event_type": event_type, "data": data}]);
            OldEvent::decode(seq, record.to_string().as_bytes(), &|_| unreachable!()).unwrap()
        })
    };
    let mut linker = Linker::default();
    for old in old_events() {
        linker.add_old(old, &session).unwrap();
    }
    let links = linker.finish();
    old_events().map(|old| old.upgrade(&session, &links).unwrap()).collect()
}

fn data(event: &Event) -> Value {
    json!(event)["data"].take()
}

fn message(run: &'static str, text: &str) -> [Stored; 2] {
    [
        (None, "message_submitted", json!({"content": text})),
        (Some(run), "run_queued", json!({"kind": "turn"})),
    ]
}

fn attachment(name: &str) -> Stored {
    (None, "attachment_added", json!({"kind": "text", "name": name, "content": "x"}))
}

#[test]
fn a_record_tells_its_format_by_how_it_begins() {
    assert!(is_old(br#"[1704067200.0,"t",null,null,[],{}]"#));
    assert!(!is_old(b"\xffe"));
}

#[test]
fn a_message_gets_its_run_and_the_attachments_that_it_was_sent_with() {
    let [submitted, queued] = message("r1", "hello");
    let started = (Some("r1"), "run_started", json!({}));
    let events = upgrade(&[attachment("before"), submitted, queued, attachment("after"), started]);
    assert_eq!(events[1].run_id, Some(RunId::new("r1")));
    assert_eq!(data(&events[3])["for_run"], "r1");

    let ui = State::fold(&events).ui;
    let sent = json!(ui.running[0].input);
    assert_eq!(sent["content"], "hello");
    assert_eq!(
        [&sent["attachments"][0]["name"], &sent["attachments"][1]["name"]],
        ["before", "after"]
    );
    assert!(ui.attachments.is_empty());
}

#[test]
fn an_attachment_stays_with_a_message_that_is_still_queued() {
    let [submitted, queued] = message("r1", "hello");
    let ui = State::fold(&upgrade(&[attachment("note"), submitted, queued])).ui;
    assert_eq!(json!(ui.queue[0].input)["attachments"][0]["name"], "note");
    assert!(ui.attachments.is_empty());
}

#[test]
fn paths_become_relative_to_the_workspace_unless_they_lie_outside() {
    let start = json!({"workspace": "/p/w", "project": "/p", "model": "m", "mode": "auto"});
    let paths = json!({"paths": [["/p/w/a", "absent"], ["/p/wide", "absent"]]});
    let events = upgrade(&[(None, "session_started", start), (None, "checkpoint_taken", paths)]);
    assert_eq!(data(&events[1])["paths"], json!([["a", "absent"], ["/p/wide", "absent"]]));
    assert_eq!(data(&events[1])["workspace"]["folder"], "w");
}

#[test]
fn changes_and_undos_name_their_call_turn_and_command() {
    let [submitted, queued] = message("r1", "write");
    let events = upgrade(&[
        submitted,
        queued,
        (Some("r1"), "run_started", json!({})),
        (Some("r1"), "checkpoint_taken", json!({"paths": [["/w/a", "absent"]]})),
        (
            Some("r1"),
            "tool_call_started",
            json!({"call_id": "c1", "tool": "write_file", "target": "a"}),
        ),
        (Some("r1"), "files_changed", json!({"changes": [], "uncovered": []})),
        (Some("r1"), "run_completed", json!({"output": ""})),
        (None, "command_executed", json!({"input": "/undo"})),
        (
            Some("j"),
            "turns_undone",
            json!({"count": 1, "files": true, "chat": true, "changes": []}),
        ),
    ]);
    for event in [&events[3], &events[5]] {
        assert_eq!([&data(event)["call_id"], &data(event)["turn"]], ["c1", "r1"]);
    }
    assert_eq!(data(&events[8])["turns"], json!(["r1"]));
    assert_eq!(events[8].command_seq, Some(8));
    assert_eq!(State::fold(&events).ui.turn_count, 0);
}

#[test]
fn a_command_is_in_doubt_if_it_was_slow_or_its_turn_removed_what_is_not_stored() {
    let table: [(&[&str], f64, &[bool], usize); 4] = [
        (&["touch a"], 0.1, &[false], 0),
        (&["touch a"], 2.5, &[true], 0),
        (&["tar cf a data", "rm -r data", "touch b"], 0.1, &[true, true, false], 1),
        (&["git commit -am x"], 0.1, &[false], 1),
    ];
    for (commands, seconds, expected, uncovered) in table {
        let mut stored = message("r1", "go").to_vec();
        stored.push((Some("r1"), "run_started", json!({})));
        for command in commands {
            let call = json!({"call_id": command, "tool": "execute_command", "target": command});
            stored.extend([
                (Some("r1"), "checkpoint_taken", json!({"tree": {"root": "/w", "hash": "1"}})),
                (Some("r1"), "tool_call_started", call),
                (Some("r1"), "files_changed", json!({"changes": [], "uncovered": []})),
            ]);
        }
        let events = upgrade_spaced(&stored, seconds);
        let changed = events.iter().filter(|event| event.kind.name() == "files_changed");
        let uncertain: Vec<_> = changed.map(|event| data(event)["uncertain"] == true).collect();
        assert_eq!(uncertain, expected, "{commands:?}");
        let timeline = State::fold(&events).timeline;
        let turns = timeline.undoable(praisonai_state::event::Scope::BOTH);
        assert_eq!(turns[0].uncovered().count(), uncovered, "{commands:?}");
    }
}

#[test]
fn the_words_of_a_result_become_facts() {
    let table = [
        (
            "execute_command",
            "error",
            "exit 41; the sandbox may have denied a write",
            "exit_code",
            json!(41),
        ),
        ("acp_execute_command", "error", "killed by signal 9", "signal", json!(9)),
        ("execute_command", "error", "timed out after 2 s", "timed_out", json!(true)),
        ("grep", "ok", "exit 3", "exit_code", Value::Null),
        ("run_in_background", "ok", "task 0a1b", "task_id", json!("0a1b")),
        (
            "write_file",
            "denied",
            "User denied: no",
            "denial",
            json!({"by": "user", "reason": "no"}),
        ),
        (
            "read_file",
            "denied",
            "Denied: the user's rule `read:a` denies it.",
            "denial",
            json!({"by": "rule", "pattern": "read:a"}),
        ),
    ];
    for (tool, outcome, words, field, expected) in table {
        let result = json!({
            "call_id": "c", "tool": tool, "target": "", "outcome": outcome,
            "content": words, "summary": words,
        });
        let events = upgrade(&[(Some("r"), "tool_call_completed", result)]);
        assert_eq!(data(&events[0])[field], expected, "{words}");
    }
}

#[test]
fn a_unified_diff_becomes_hunks() {
    let file = parse_diff(
        "a",
        "--- a/a\n+++ b/a\n@@ -1,2 +1 @@\n x\n--- /dev/null\n@@ -9 +8 @@\n-y\n+z\n",
    );
    assert_eq!(file.change, ChangeKind::Modified);
    assert_eq!(
        json!(file.hunks),
        json!([
            {"old_start": 1, "old_lines": 2, "new_start": 1, "new_lines": 1, "lines": [" x", "--- /dev/null"]},
            {"old_start": 9, "old_lines": 1, "new_start": 8, "new_lines": 1, "lines": ["-y", "+z"]},
        ])
    );
    let binary = parse_diff("a", "--- /dev/null\n+++ b/a\nBinary content: 0 bytes, then 2\n");
    assert_eq!(binary.change, ChangeKind::Created);
    assert_eq!(binary.omitted, Some(Omitted::Binary { bytes_before: 0, bytes_after: 2 }));
}

#[test]
fn a_run_that_failed_at_a_limit_says_which() {
    let failed = json!({"error": "Stopped at the step limit (3).", "cause": "limit"});
    let events = upgrade(&[(Some("r"), "run_failed", failed)]);
    assert!(matches!(events[0].kind, EventKind::RunFailed(_)));
    assert_eq!(data(&events[0])["limit"], "steps");
}

#[test]
fn a_background_command_that_failed_says_how_it_ended() {
    for (error, fact, value) in [
        ("exit 4", "exit_code", json!(4)),
        ("killed by signal 9", "signal", json!(9)),
        ("timed out after 2 s", "timed_out", json!(true)),
    ] {
        // The helper names each agent after its run.
        let failed = json!({"error": error, "cause": "command"});
        let events = upgrade(&[(Some("Shell"), "run_failed", failed)]);
        assert_eq!(data(&events[0]), json!({"error": error, "cause": "command", fact: value}));
    }
}
