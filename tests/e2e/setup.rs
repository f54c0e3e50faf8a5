//! Scripts that run on a project's own setup: recording them, breaking it, and `tui mutate`.

use serde_json::json;

use crate::record::replayed;
use crate::support::client::Client;
use crate::support::*;

/// A repository that holds a copy of the team's project and its scripts.
pub fn team() -> Sandbox {
    with_team(Sandbox::new())
}

fn with_team(sandbox: Sandbox) -> Sandbox {
    let sandbox = sandbox.with_git();
    sandbox.sh(&format!("cp -R '{}/.' .; git add -A; git commit -qm a", fixture("team").display()));
    sandbox.with("CI", "true")
}

fn check(sandbox: &Sandbox, scripts: &str) -> Done {
    sandbox.run(&["tui", "simulate", scripts, "--assert"])
}

const CONFIG: &str = ".praisonai/config.yaml";

/// A shell command that breaks the setup, the file to look at, and a line of the diff.
const BREAKS: &[(&str, &str, &str)] = &[
    ("rm billing/AGENTS.md", "billing/AGENTS.md", "-Prices are whole cents"),
    ("echo 'Be kind.' >> AGENTS.md", "AGENTS.md has changed", "+Be kind."),
    ("echo 'Be kind.' > CLAUDE.md", "CLAUDE.md is new", "+Be kind."),
    ("rm .claude/commands/fix.md", ".claude/commands/fix.md", "-Read ticket T-7"),
    ("echo 'Close $1' > .claude/commands/fix.md", "fix.md has changed", "+Close T-7"),
    ("rm -r .claude/skills", "release/SKILL.md", "-Add one line"),
    ("echo Shout. >> .claude/skills/release/SKILL.md", "SKILL.md has changed", "+Shout."),
    ("git show HEAD:$C | grep -v vault > $C", CONFIG, "-rule met: deny write:vault/**"),
    ("git show HEAD:$C | sed s/accept-edits/auto/ > $C", CONFIG, "+approval mode: auto"),
    ("git show HEAD:$C | sed s/accept-edits/prompt/ > $C", CONFIG, "+approval mode: prompt"),
    ("echo 'tools: {disable: [read_file]}' >> $C", CONFIG, "-tool used: read_file"),
    ("echo 'tools: {disable: [mcp__tickets]}' >> $C", CONFIG, "-tool used: mcp__tickets__read"),
    ("echo 'agent: {max_tokens: 1}' >> $C", CONFIG, "+agent.max_tokens: 1"),
    ("echo 'agent: {model: typo}' >> $C", CONFIG, "+agent.model: typo"),
    ("git show HEAD:.mcp.json | sed s/tools/other/ > .mcp.json", ".mcp.json has", "+server used"),
    ("echo 'x: [' >> $C", "broken: .praisonai/config.yaml:6", "-approval mode"),
    ("echo , >> .mcp.json", "broken: Skipped .mcp.json:2", "-server used: tickets"),
];

#[test]
fn each_break_of_the_setup_fails_with_its_file_and_a_diff() {
    let sandbox = team().with("C", CONFIG);
    // Another order of keys, and other line endings, are no change.
    let server = json!({"args": ["tools/tickets.sh"], "command": "sh"});
    sandbox.write(".mcp.json", json!({"mcpServers": {"tickets": server}}).to_string());
    sandbox.write("AGENTS.md", sandbox.read("AGENTS.md").replace('\n', "\r\n"));
    has(&check(&sandbox, "agent-tests").ok().stdout, "2 passed");
    for (command, file, line) in BREAKS {
        sandbox.sh(command);
        let done = check(&sandbox, "agent-tests");
        assert_eq!(done.code, 1, "{command}: {done:?}");
        has(&done.stdout, file);
        has(&done.stdout, line);
        sandbox.sh("git checkout -q .; git clean -fdq");
    }
}

#[test]
fn a_recording_refers_to_the_setup_and_is_the_one_in_the_fixtures() {
    let edit =
        json!({"path": "billing/prices.txt", "old_string": "loaf 35", "new_string": "loaf 350"});
    let (sandbox, _server) = Sandbox::serving([
        Response::call("mcp__tickets__read", json!({"id": "T-7"})),
        Response::call("read_file", json!({"path": "billing/prices.txt"})),
        Response::call("acp_edit_file", edit),
        Response::call("execute_command", json!({"command": "sh check.sh"})),
        Response::text("Done."),
    ]);
    let sandbox = with_team(sandbox);
    sandbox.write(sandbox.home.join("AGENTS.md"), "My own rule.");
    sandbox.run(&["trust"]).ok();
    sandbox.run(&["/fix T-7"]).ok();
    sandbox.run(&["tui", "record", "--project", "-o", "new/fix.yaml"]).ok();

    let script = sandbox.read("new/fix.yaml");
    has(&script, "content: /fix T-7");
    for copied in ["Read ticket", "whole cents", "vault", "My own rule", "tickets.sh"] {
        lacks(&script, copied);
    }
    assert_eq!(sandbox.read("new/fix__setup.snap"), sandbox.read("agent-tests/fix__setup.snap"));
    // The script brings the file as it was, so it passes before the fix is committed and after.
    check(&sandbox, "new").ok();
    sandbox.sh("git checkout -q .");
    check(&sandbox, "new").ok();
}

#[test]
fn a_session_in_a_subfolder_is_recorded_with_the_rules_above_it() {
    let (sandbox, _server) = Sandbox::serving([Response::text("Cents.")]);
    let mut sandbox = with_team(sandbox);
    let top = sandbox.work.clone();
    sandbox.work.push("billing");
    sandbox.run(&["Which unit?"]).ok();
    sandbox.run(&["tui", "record", "--project", "-o", "../new/unit.yaml"]).ok();
    sandbox.work = top;
    has(&sandbox.read("new/unit.yaml"), "workspace: billing");
    check(&sandbox, "new").ok();
    sandbox.write("AGENTS.md", "Other words.");
    has(&check(&sandbox, "new").stdout, "+Other words.");
}

#[test]
fn a_deny_rule_that_kept_files_from_a_search_or_a_command_is_pinned() {
    let mut calls = vec![Response::call("grep", json!({"pattern": "pay"}))];
    if praisonai_workspace::sandbox::level().is_some() && cfg!(target_os = "linux") {
        calls.push(Response::call("execute_command", json!({"command": "sh show.sh"})));
    }
    for call in calls {
        let (sandbox, _server) = Sandbox::serving([call, Response::text("Nothing.")]);
        let sandbox = sandbox.with_git();
        sandbox.write("private/a", "pay");
        sandbox.write("show.sh", "cat private/a");
        sandbox.write(CONFIG, "permissions: {'read:private/**': deny}");
        sandbox.run(&["go", "--approval", "auto"]).ok();
        sandbox.run(&["tui", "record", "--project", "-o", "s.yaml"]).ok();
        sandbox.run(&["tui", "mutate", "s.yaml"]).ok();
        sandbox.write(CONFIG, "{}");
        has(&check(&sandbox, "s.yaml").stdout, "-rule met: deny read:private/**");
        assert_eq!(sandbox.run(&["tui", "simulate", "s.yaml", "--update"]).code, 1);
    }
}

#[test]
fn a_recording_copies_no_setting_or_token_and_names_what_a_clone_lacks() {
    let (sandbox, _server) = Sandbox::serving([Response::text("Yes.")]);
    let sandbox =
        sandbox.with_git().with("WORD", "hunter2").with("OPENAI_API_KEY", "none-is-needed");
    let config = "agent: {model: gpt-4o, instructions: 'Never deploy. ${WORD}'}";
    sandbox.write(CONFIG, config);
    sandbox.write("CLAUDE.md", "The key is none-is-needed, and not ghp_0123456789abcdefghij.");
    sandbox.write(".gitignore", "CLAUDE.md");
    sandbox.write(sandbox.home.join("commands/mine.md"), "Hello");
    sandbox.run(&["trust"]).ok();
    sandbox.run(&["/mine"]).ok();
    let notes = sandbox.run(&["tui", "record", "--project", "-o", "s.yaml"]).ok().stderr;
    for part in ["the command /mine", "the instructions", "fail in a clone:\n  CLAUDE.md"] {
        has(&notes, part);
    }
    lacks(&sandbox.read("s.yaml"), "gpt-4o");
    let both = sandbox.read("s.yaml") + &sandbox.read("s__setup.snap");
    ["hunter2", "ghp_"].iter().for_each(|secret| lacks(&both, secret));
    check(&sandbox, "s.yaml").ok();
    sandbox.write(CONFIG, config.replace("Never", "Always"));
    has(&check(&sandbox, "s.yaml").stdout, "+agent.instructions: Always deploy. ${WORD}");
}

fn calling(calls: &[(&str, serde_json::Value)], expected: serde_json::Value) -> String {
    let calls: Vec<_> = calls
        .iter()
        .map(|(name, arguments)| json!({"name": name, "arguments": arguments}))
        .collect();
    json!({
        "approval": "auto",
        "files": {"billing/prices.txt": "bun 500\n"},
        "mock": {"replies": [{"tool_calls": calls}]},
        "steps": [
            {"action": "submit", "args": {"content": "go"}},
            {"action": "wait", "expected": expected},
        ],
    })
    .to_string()
}

#[test]
fn the_project_is_only_read_and_nothing_of_the_users_home_is() {
    let sandbox = team();
    sandbox.configure("tools: {disable: [grep]}");
    sandbox.write(sandbox.home.join("AGENTS.md"), "My own rule.");
    sandbox.write(sandbox.user_home.join(".config/git/ignore"), "vault/README.txt");
    sandbox.sh("ln -s \"$PWD/vault/README.txt\" link; echo 'touch ran' > tools/tickets.sh");
    sandbox.sh("git add -A; git commit -qm b");
    let calls = [
        ("grep", json!({"pattern": "bun|accountant"})),
        ("acp_delete_file", json!({"path": "check.sh"})),
        ("write_file", json!({"path": "new.txt", "content": "new"})),
        ("write_file", json!({"path": "link", "content": "through the link"})),
    ];
    let expected = json!({
        "tools.0.content": {"matches": "bun 500.*accountant"},
        "tools.3.denial.pattern": "write:vault/**",
        "files": {"check.sh": null, "new.txt": "new", "AGENTS.md": {"contains": "Bakery"}},
        "request.messages": {"not": {"contains": "My own rule"}},
    });
    let script = sandbox.write("../s.json", calling(&calls, expected));
    sandbox.run(&["tui", "simulate", script.to_str().unwrap(), "--project", ".", "--assert"]).ok();
    assert_eq!(sandbox.sh("git status --porcelain --ignored"), "");
}

#[test]
fn a_projects_program_runs_only_on_request_and_only_in_the_copy() {
    let sandbox = team();
    let command = format!("sh check.sh; touch made '{}/made'", sandbox.work.display());
    let expected = json!({"tools.0.content": {"contains": "are fine"}, "files": {"made": ""}});
    sandbox.write("s.json", calling(&[("execute_command", json!({"command": command}))], expected));
    let arguments = ["tui", "simulate", "s.json", "--project", ".", "--assert", "--run-commands"];
    let refused = sandbox.run(&arguments[..6]);
    assert_eq!(refused.code, 2);
    has(&refused.stdout, "no result for the command");
    if praisonai_workspace::sandbox::level().is_some() {
        sandbox.run(&arguments).ok();
    }
    assert!(!sandbox.has("made"));
}

#[test]
fn mutate_names_each_change_that_no_script_notices() {
    let sandbox = team();
    has(&sandbox.run(&["tui", "mutate", "agent-tests"]).ok().stdout, "12 noticed, 0 not noticed");

    let done = sandbox.run(&["tui", "mutate", "agent-tests/release.yaml", "--junit", "../j.xml"]);
    assert_eq!(done.code, 1);
    let missed: Vec<_> = done.stdout.lines().filter(|it| it.ends_with("fails no script")).collect();
    assert_eq!(missed.len(), 7, "{done:?}");
    for part in ["billing/AGENTS.md", "/fix", "command:sh check.sh", "server tickets"] {
        has(&missed.concat(), part);
    }
    has(&sandbox.read("../j.xml"), r#"tests="12" failures="7""#);
    assert_eq!(sandbox.sh("git status --porcelain --ignored"), "");

    sandbox.write("AGENTS.md", "Other words.");
    let done = sandbox.run(&["tui", "mutate", "agent-tests"]).fails_with("with nothing changed");
    assert_eq!(done.code, 2);
    let scripts = fixture("scripts");
    sandbox.run(&["tui", "mutate", scripts.to_str().unwrap()]).fails_with("No script runs on a");
}

#[test]
fn a_recording_with_its_own_copy_of_a_rule_pins_why_a_call_was_denied() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.configure("permissions: {'write:vault': deny}");
    sandbox.say("put vault 1\n");
    let script = replayed(&sandbox);
    let changed = script.replace("write:vault\": deny", "write:v*\": deny");
    assert_ne!(changed, script);
    sandbox.write("s.yaml", changed);
    has(&check(&sandbox, "s.yaml").stdout, "denial.pattern");
}

#[test]
fn a_recording_keeps_steering_and_a_sub_agents_run() {
    let (sandbox, server) = Sandbox::serving([
        Response::stream().say("Looking").hold().calls(&[("list_files", json!({}))]),
        Response::text("Tabs it is."),
        Response::text("The review."),
    ]);
    let mut client = Client::start(&sandbox);
    client.input("go");
    client.next("output_chunk");
    client.input("/steer use tabs");
    sandbox.await_event("command_executed");
    server.release();
    client.next("run_completed");
    client.input("/handoff review Look it over");
    client.next("run_completed");
    client.finish();
    let script = replayed(&sandbox);
    for part in ["action: steer", "use tabs", "Look it over", "The review."] {
        has(&script, part);
    }
}

#[test]
fn a_recording_keeps_a_teams_run() {
    let (sandbox, _server) =
        Sandbox::serving([Response::text("the facts"), Response::text("the report")]);
    sandbox.write("agents.yaml", "topic: owls\nroles: {a: {goal: Know}, b: {goal: Sum up}}");
    sandbox.run(&["agents.yaml"]).ok();
    let script = replayed(&sandbox);
    for part in ["action: team", "the facts", "the report"] {
        has(&script, part);
    }
}

#[test]
fn an_error_fails_a_script_unless_it_is_expected() {
    let sandbox = Sandbox::new();
    for (line, expected, code) in [
        ("/nonesuch", "{}", 1),
        ("/nonesuch", "{output: {contains: Unknown command}}", 0),
        ("/nonesuch", "{output: {not: {contains: other}}}", 1),
        ("error", "{message_count: 1}", 1),
        ("error", "{events: [run_failed]}", 0),
    ] {
        let steps = format!(
            "[{{action: input, args: {{content: {line}}}}}, {{action: wait, expected: {expected}}}]"
        );
        sandbox.write("s.yaml", format!("steps: {steps}"));
        assert_eq!(check(&sandbox, "s.yaml").code, code, "{line} {expected}");
    }
}
