//! The shell tool, and its sandbox.

use serde_json::json;

use crate::support::*;

fn run(sandbox: &Sandbox, command: &str) -> String {
    sandbox.call("execute_command", json!({"command": command}))
}

#[test]
fn a_command_runs_in_a_real_shell_with_nothing_to_wait_on() {
    let sandbox = Sandbox::new();
    sandbox.write("sub/f", "");
    let told = sandbox.call("acp_execute_command", json!({"command": "ls | tr f g; printf '\\e[31mred\\e[0m\\tx\\n' >&2; exit 3", "cwd": "sub"}));
    assert_eq!(told, "g\nred\tx\n[exit 3]");
    assert_eq!(run(&sandbox, "cat"), "(no output)\n[exit 0]");
    has(&run(&sandbox, "read x </dev/tty"), "[exit 1]");
    has(&run(&sandbox.with_git(), "git add -A; git commit"), "[exit 1]");
}

#[test]
fn a_command_ends_when_its_shell_does_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    assert_eq!(run(&sandbox, "sleep 600 & echo $! > pid; echo hi"), "hi\n[exit 0]");
    eventually("the background process's end", || has_ended(&sandbox.work.join("pid")));
}

#[test]
fn a_timeout_stops_the_whole_group() {
    let sandbox = Sandbox::new().with("PRAISONAI_RUN_SYNC_TIMEOUT", "0.3");
    let told = sandbox.calls(&["--approval", "auto"], &[
        ("execute_command", json!({"command": "echo before; sh -c 'echo $$ > pid; exec sleep 600' | cat"})),
        ("execute_command", json!({"command": "sleep 0.5; ps -o stat= -p $(cat pid) | grep -v Z", "timeout": 30})),
    ]);
    assert_eq!(told, ["before\n[timed out after 0.3 s]", "(no output)\n[exit 1]"]);
}

#[test]
fn the_model_gets_the_head_and_tail_of_a_long_output() {
    let told =
        run(&Sandbox::new(), "echo first; head -c 5000000 /dev/zero | tr '\\0' x; echo; echo last");
    assert!(
        told.starts_with("first\nxx")
            && told.ends_with("xx\nlast\n[exit 0]")
            && told.len() < 25_000
    );
    has(&told, "[... 4,976,012 bytes left out. The whole output is in /");
}

#[test]
fn keys_reach_a_command_only_when_configured() {
    let sandbox = Sandbox::new()
        .with("OPENAI_API_KEY", "k1")
        .with("TAVILY_API_KEY", "k2")
        .with("OTHER", "kept");
    let show = "echo $OPENAI_API_KEY/$TAVILY_API_KEY/$OTHER";
    has(&run(&sandbox, show), "//kept");
    sandbox.configure("commands: {pass_env: [TAVILY_API_KEY]}");
    has(&run(&sandbox, show), "/k2/kept");
}
