//! The search for faults: random scripts, run with the invariants on, and shrunk when one fails.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{Options, Script, simulate};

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
    "/steer go left",
    "/nonsense",
];

/// A seed whose script breaks an invariant.
pub struct Finding {
    pub failure: String,
    /// The smallest script that was found to fail in the same way, as YAML.
    pub script: String,
}

/// Runs one seed's script.
pub fn explore(seed: u64) -> Option<Finding> {
    let mut script = generate(seed);
    let mut failure = run(&script)?;
    // `Step 3 (input): undo: …` is of the kind `undo`.
    let kind = |failure: &str| failure.split(": ").nth(1).map(str::to_owned);
    for stretch in [32, 16, 8, 4, 2, 1, 1] {
        for list in ["/steps", "/mock/replies"] {
            for start in (0..script.pointer(list)?.as_array()?.len()).step_by(stretch).rev() {
                let mut smaller = script.clone();
                let items = smaller.pointer_mut(list)?.as_array_mut()?;
                items.drain(start..items.len().min(start + stretch));
                if let Some(same) = run(&smaller).filter(|other| kind(other) == kind(&failure)) {
                    (script, failure) = (smaller, same);
                }
            }
        }
    }
    Some(Finding {
        failure,
        script: serde_saphyr::to_string(&script).unwrap_or_else(|_| script.to_string()),
    })
}

fn run(script: &Value) -> Option<String> {
    let played = || {
        simulate(&Script::parse("script", &script.to_string())?, &Options::default(), &mut |_| {})
    };
    match std::panic::catch_unwind(played) {
        Ok(Ok(outcome)) => outcome.failures.into_iter().chain(outcome.errors).next(),
        Ok(Err(error)) => Some(error.to_string()),
        Err(_) => Some("The run: panic: see stderr".to_owned()),
    }
}

fn pick(random: &mut Rng, among: &[&'static str]) -> &'static str {
    among[random.usize(..among.len())]
}

fn generate(seed: u64) -> Value {
    let random = &mut Rng::with_seed(seed);
    let steps: Vec<_> = (0..random.usize(5..35)).map(|number| step(random, number)).collect();
    let replies: Vec<_> = (0..random.usize(3..15)).map(|number| reply(random, number)).collect();
    json!({
        "session_id": format!("explore-{seed}"),
        "invariants": true,
        "approval": pick(random, MODES),
        "files": {"a.txt": "one\ntwo\n"},
        "commands": {"quick": {"output": "done"}, "slow": {"seconds": 0.3, "exit_code": 1}},
        "mock": {
            "window": if random.u8(..4) == 0 { 3000 } else { 100_000 },
            "default_response": "Fine.",
            "replies": replies,
        },
        "steps": steps,
    })
}

fn step(random: &mut Rng, number: usize) -> Value {
    let (action, args) = match random.u8(..100) {
        0..20 => ("submit", json!({"content": format!("message {number}")})),
        20..38 => ("input", json!({"content": pick(random, LINES)})),
        38..66 => {
            ("sleep", json!({"seconds": ([0.03, 0.06, 0.12, 0.5, 3.0, 3.0][random.usize(..6)])}))
        }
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
    let mut reply =
        json!({"content": format!("reply {number} ").repeat([0, 1, 1, 4, 30][random.usize(..5)])});
    if random.u8(..5) < 3 {
        reply["tool_calls"] = (0..random.usize(1..4)).map(|_| call(random, number)).collect();
    }
    if random.u8(..5) == 0 {
        reply["fault"] = pick(random, FAULTS).into();
    }
    if random.u8(..5) == 0 {
        reply["input_tokens"] = 2500.into();
    }
    reply
}

fn call(random: &mut Rng, number: usize) -> Value {
    let path = pick(random, FILES);
    let (name, arguments) = match random.u8(..10) {
        0..4 => ("write_file", json!({"path": path, "content": format!("one\nagent {number}\n")})),
        4 => (
            "acp_edit_file",
            json!({"path": path, "old_string": "one", "new_string": format!("edit {number}")}),
        ),
        5 => ("acp_delete_file", json!({"path": path})),
        6 => ("read_file", json!({"path": path})),
        7 => ("no_such_tool", json!({})),
        _ => ("execute_command", json!({"command": pick(random, &["quick", "slow"])})),
    };
    // Some servers give every call the same id.
    json!({"id": pick(random, &["", "call_0"]), "name": name, "arguments": arguments})
}
