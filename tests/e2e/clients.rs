//! Other people's programs as our clients.

use serde_json::{Value, json};

use crate::support::*;

/// Runs a script of `tests/clients` in `prompt` mode, and gives what it prints.
fn run_python(script: &str, (sandbox, _server): (Sandbox, Server)) -> (Sandbox, String) {
    let sandbox = sandbox.with("PRAISON_APPROVAL_MODE", "prompt");
    let python = std::env::var("PRAISONAI_TEST_PYTHON").unwrap();
    let script = format!("{}/tests/clients/{script}", env!("CARGO_MANIFEST_DIR"));
    let child =
        sandbox.program(python, &["-B", &script, binary().to_str().unwrap()]).spawn().unwrap();
    let printed = Done::of(child).ok().stdout;
    (sandbox, printed)
}

#[test]
#[ignore = "needs agent-client-protocol in PRAISONAI_TEST_PYTHON"]
fn the_python_sdk_of_acp_has_a_turn_and_loads_it() {
    let (sandbox, printed) = run_python("acp_sdk.py", Sandbox::obeying());
    assert_eq!(
        (printed.as_str(), sandbox.read("a.txt").as_str()),
        ("end_turn\nput a.txt plums\n", "plums")
    );
}

#[test]
#[ignore = "needs claude-agent-sdk in PRAISONAI_TEST_PYTHON"]
fn claude_codes_sdk_takes_us_for_its_program() {
    let (sandbox, printed) = run_python("claude_sdk.py", Sandbox::obeying());
    assert_eq!(
        printed,
        "SystemMessage AssistantMessage UserMessage AssistantMessage ResultMessage\n1 0\ndone\n"
    );
    assert_eq!(["a.txt", "b.txt", "c.txt"].map(|name| sandbox.has(name)), [true, false, true]);
}

#[test]
#[ignore = "needs harbor in PRAISONAI_TEST_PYTHON"]
fn the_harbor_adapter_installs_runs_and_leaves_a_valid_trajectory() {
    let touch = Response::call("execute_command", json!({"command": "touch made"}));
    let (sandbox, printed) =
        run_python("harbor_trial.py", Sandbox::serving([touch, Response::text("done")]));
    assert_eq!((printed.as_str(), sandbox.has("made")), ("20 10\n", true));
}

#[test]
#[ignore = "needs acpx on the PATH"]
fn acpx_approves_and_denies() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox
        .with("PRAISON_APPROVAL_MODE", "prompt")
        .with("PATH", &std::env::var("PATH").unwrap());
    let agent = format!("{} acp", binary().display());
    for (policy, name, is_made) in [("--approve-all", "a", true), ("--deny-all", "b", false)] {
        let arguments =
            ["--agent", &agent, policy, "--format", "json", "exec", &format!("put {name} 1")];
        let frames: Vec<Value> = Done::of(sandbox.program("acpx", &arguments).spawn().unwrap())
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        assert!(
            frames.iter().any(|frame| frame["result"]["stopReason"] == "end_turn"),
            "{frames:?}"
        );
        assert_eq!(sandbox.has(name), is_made);
    }
}
