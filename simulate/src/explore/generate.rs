//! Makes a random script from a seed. An item that a table repeats is picked more often.

use fastrand::Rng;
use serde_json::{Value, json};

/// In seconds. The short ones end in the middle of a reply or a command.
const PAUSES: &[f64] = &[0.03, 0.06, 0.12, 0.5, 3.0, 3.0];
const FILES: &[&str] = &["a.txt", "b.txt", "d/c.txt"];
const MODES: &[&str] = &["prompt", "prompt", "accept-edits", "auto", "reject"];
const FAULTS: &[&str] = &[
    "rate_limit",
    "server_error",
    "overflow",
    "rejected",
    "stall",
    "cut",
    "length",
    "broken_arguments",
];
const LINES: &[&str] = &[
    "/undo",
    "/undo",
    "/undo",
    "/undo --files",
    "/undo --chat",
    "/revert 2",
    "/redo",
    "/redo",
    "/diff",
    "/auto",
    "/auto",
    "/plan",
    "/plan off",
    "/clear",
    "/compact",
    "/retry",
    "/queue clear",
    "/queue remove 0",
    "/queue resume",
    "/queue resume",
    "/model other",
    "/branch",
    "/new",
    "/continue",
    "/context",
    "/context",
    "/drop 1",
    "/drop 1 2",
    "/rewind 1",
    "/rewind 2 --files",
    "/rewind 2 --chat",
    "/mode accept-edits",
    "/mode prompt",
    "/mode reject",
    "/effort low",
    "/tasks",
    "/hooks",
    "/steer go left",
    "/nonsense",
];
/// The events that a script may have a hook for.
const HOOK_EVENTS: &[&str] =
    &["PreToolUse", "PermissionRequest", "PostToolUse", "UserPromptSubmit", "Stop", "SubagentStop"];
/// More runs of one hook than any script can bring about.
const HOOK_RUNS: usize = 100;

fn pick<T: Copy>(random: &mut Rng, among: &[T]) -> T {
    among[random.usize(..among.len())]
}

/// Whether something happens that has a chance of one in `odds`.
fn one_in(random: &mut Rng, odds: u8) -> bool {
    random.u8(..odds) == 0
}

/// The script of a seed, as JSON.
pub(super) fn script(seed: u64) -> Value {
    let random = &mut Rng::with_seed(seed);
    let mut steps: Vec<_> = (0..random.usize(5..35)).map(|number| step(random, number)).collect();
    if one_in(random, 3) {
        // The model can call other agents only after this.
        steps.insert(0, json!({"action": "input", "args": {"content": "/auto"}}));
    }
    let replies: Vec<_> = (0..random.usize(3..15)).map(|number| reply(random, number)).collect();
    let events: Vec<_> = HOOK_EVENTS.iter().filter(|_| one_in(random, 8)).collect();
    let hook = json!([{"hooks": [{"command": "guard"}]}]);
    let hooks: Value = events.iter().map(|event| (**event, hook.clone())).collect();
    let runs = events.iter().cycle().take(events.len() * HOOK_RUNS);
    json!({
        "config": {"hooks": hooks},
        "hooks": runs.map(|event| hook_run(random, event)).collect::<Value>(),
        "session_id": format!("explore-{seed}"),
        "invariants": true,
        "approval": pick(random, MODES),
        "files": {"a.txt": "one\ntwo\n"},
        "commands": {"quick": {"output": "done"}, "slow": {"seconds": 0.3, "exit_code": 1}, "ls": {}},
        "unasked_reads": true,
        "mock": {
            "window": if one_in(random, 4) { 3000 } else { 100_000 },
            "default_response": "Fine.",
            "replies": replies,
        },
        "steps": steps,
    })
}

/// No hook allows a call, so the invariants still know what may run.
fn hook_run(random: &mut Rng, event: &str) -> Value {
    let (exit_code, stdout) = match random.u8(..16) {
        0 | 1 => (2, ""),
        2 => (1, ""),
        3 => (0, r#"{"continue": false}"#),
        4 => (0, r#"{"hookSpecificOutput": {"permissionDecision": "ask"}}"#),
        5 => (0, r#"{"hookSpecificOutput": {"additionalContext": "Mind the gap."}}"#),
        _ => return json!({"event": event, "command": "guard"}),
    };
    json!({"event": event, "command": "guard", "exit_code": exit_code, "stdout": stdout})
}

/// The ranges give each action's chance, in per cent.
fn step(random: &mut Rng, number: usize) -> Value {
    let (action, args) = match random.u8(..100) {
        0..20 => ("submit", json!({"content": format!("message {number}")})),
        20..38 => ("input", json!({"content": pick(random, LINES)})),
        38..66 => ("sleep", json!({"seconds": pick(random, PAUSES)})),
        66..80 => ("approve", json!({"optional": true})),
        80 => ("approve", json!({"optional": true, "always": "tool"})),
        81..85 => ("deny", json!({"optional": true})),
        85..91 => ("cancel", json!({})),
        91..94 => {
            ("edit", json!({"path": pick(random, FILES), "content": format!("user {number}\n")}))
        }
        94 => ("delete", json!({"path": pick(random, FILES)})),
        95 => ("restart", json!({"approval": pick(random, MODES)})),
        _ => ("crash", json!({})),
    };
    json!({"action": action, "args": args})
}

fn reply(random: &mut Rng, number: usize) -> Value {
    let repeats = pick(random, &[0, 1, 1, 4, 30]);
    let mut reply = json!({"content": format!("reply {number} ").repeat(repeats)});
    if random.u8(..5) < 3 {
        reply["tool_calls"] = (0..random.usize(1..4)).map(|_| call(random, number)).collect();
    }
    if one_in(random, 12) {
        // Agents that are called in one step run side by side.
        reply["tool_calls"] = ["code", "review", "code"]
            .map(
                |agent| json!({"name": "delegate", "arguments": {"agent": agent, "task": "Do it"}}),
            )
            .into();
    }
    if one_in(random, 5) {
        reply["fault"] = pick(random, FAULTS).into();
    }
    if one_in(random, 5) {
        // This nearly fills the small window, and so brings on a compaction.
        reply["input_tokens"] = 2500.into();
    }
    reply
}

fn call(random: &mut Rng, number: usize) -> Value {
    let path = pick(random, FILES);
    let (name, arguments) = match random.u8(..16) {
        // Undo takes a file with another's content for a move, and may keep it. So no two are the same.
        0..4 => (
            "write_file",
            json!({"path": path, "content": format!("one\nagent {number} {path}\n")}),
        ),
        4 => (
            "acp_edit_file",
            json!({"path": path, "old_string": "one", "new_string": format!("edit {number}")}),
        ),
        5 => ("acp_delete_file", json!({"path": path})),
        6 => ("read_file", json!({"path": path})),
        7 => ("no_such_tool", json!({})),
        8 => ("todo", json!({"list": "[x] one\n[ ] two"})),
        9 => ("run_in_background", json!({"command": pick(random, &["quick", "slow"])})),
        10 => (
            "delegate",
            json!({"agent": pick(random, &["code", "review"]), "task": "Do it", "background": random.bool()}),
        ),
        11 => ("execute_command", json!({"command": "slow", "background": true})),
        12 => (
            "task_output",
            json!({"id": format!("run-{}", random.u8(1..6)), "wait": 1, "cancel": one_in(random, 3)}),
        ),
        13 => {
            let patch = format!(
                "*** Begin Patch\n*** Update File: a.txt\n one\n+patch {number}\n*** Add File: p{number}.txt\n+new\n*** End Patch"
            );
            ("execute_command", json!({"command": format!("apply_patch <<'END'\n{patch}\nEND")}))
        }
        _ => ("execute_command", json!({"command": pick(random, &["quick", "slow", "ls"])})),
    };
    // Some servers give every call the same id.
    json!({"id": pick(random, &["", "call_0"]), "name": name, "arguments": arguments})
}
