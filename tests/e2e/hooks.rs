//! Hooks: what they are told, what they can decide, and how they are traced and tested.

use serde_json::{Value, json};

use crate::foreign::at_home;
use crate::permissions::verdicts;
use crate::support::client::Client;
use crate::support::*;

fn hook(matcher: &str, command: &str) -> Value {
    json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}])
}

fn set_up(sandbox: &Sandbox, hooks: &Value) {
    at_home(sandbox, ".claude/settings.json", json!({"hooks": hooks}));
}

fn printing(answer: &Value) -> String {
    format!("echo '{answer}'")
}

fn deciding(decision: &str) -> String {
    printing(
        &json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision}}),
    )
}

fn seen(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.sh("cat ~/seen").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn touch() -> (&'static str, Value) {
    ("execute_command", json!({"command": "touch a"}))
}

#[test]
fn every_event_runs_in_order_with_the_names_and_paths_that_scripts_expect() {
    let events = [
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "PreCompact",
        "PostCompact",
        "SessionEnd",
    ];
    let (sandbox, _server) = Sandbox::obeying();
    set_up(&sandbox, &events.iter().map(|event| (*event, hook("", "cat >> ~/seen"))).collect());
    sandbox.say(&format!("put a.txt {}\nsh false\n/compact\n/clear\nhello\n", "text ".repeat(900)));
    let seen = seen(&sandbox);
    let order: Vec<_> = seen
        .iter()
        .map(|input| {
            let subject = ["tool_name", "source", "reason", "trigger"]
                .iter()
                .find_map(|key| input[key].as_str());
            format!(
                "{} {}",
                input["hook_event_name"].as_str().unwrap(),
                subject.unwrap_or_default()
            )
            .trim()
            .to_owned()
        })
        .collect();
    let expected = "SessionStart startup, UserPromptSubmit, PreToolUse Write, PostToolUse Write, Stop, \
        UserPromptSubmit, PreToolUse Bash, PostToolUseFailure Bash, Stop, PreCompact manual, PostCompact manual, \
        SessionStart compact, SessionEnd clear, SessionStart clear, UserPromptSubmit, Stop, SessionEnd other";
    assert_eq!(order.join(", "), expected);
    let file = sandbox.work.canonicalize().unwrap().join("a.txt");
    assert_eq!(seen[2]["tool_input"]["file_path"], json!(file));
    assert_eq!(seen[3]["tool_response"]["filePath"], json!(file));
    assert_eq!(seen[6]["tool_input"], json!({"command": "false"}));
    assert_eq!(
        (&seen[4]["last_assistant_message"], &seen[4]["permission_mode"]),
        (&json!("done"), &json!("auto"))
    );
    assert_eq!(sandbox.logged("hook_ran").len(), seen.len());
}

#[test]
fn a_guard_of_edits_sees_each_file_of_a_patch_and_each_edit_of_a_list() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "one\ntwo\n");
    set_up(
        &sandbox,
        &json!({"PreToolUse": hook("Edit|Write", "! grep -q 'SECRET\\|/locked\"' || exit 2")}),
    );
    let patch = "*** Begin Patch\n*** Add File: free\n+x\n*** Add File: locked\n+x\n*** End Patch";
    let edits = json!([{"old_string": "one", "new_string": "1"}, {"old_string": "two", "new_string": "SECRET"}]);
    let calls = [
        ("apply_patch", json!({"input": patch})),
        ("execute_command", json!({"command": format!("apply_patch <<'EOF'\n{patch}\nEOF")})),
        ("acp_edit_file", json!({"path": "a", "edits": edits})),
        ("acp_create_file", json!({"filepath": "locked", "content": ""})),
        ("write_file", json!({"path": "free", "content": ""})),
    ];
    assert_eq!(verdicts(&sandbox, &["--approval", "bypass"], &calls), "----+");
}

#[test]
fn allow_spares_a_question_and_beats_no_rule_and_no_plan_mode() {
    let sandbox = Sandbox::new();
    for (decision, rule, mode, verdict) in [
        ("allow", "{}", "prompt", "+"),
        ("allow", "{}", "reject", "+"),
        ("allow", "{'command:touch *': deny}", "prompt", "-"),
        ("allow", "{'command:touch *': ask}", "prompt", "?"),
        ("allow", "{}", "plan", "-"),
        ("ask", "{}", "bypass", "?"),
        ("deny", "{}", "bypass", "-"),
    ] {
        set_up(&sandbox, &json!({"PreToolUse": hook("Bash", &deciding(decision))}));
        sandbox.configure(&format!("permissions: {rule}"));
        assert_eq!(
            verdicts(&sandbox, &["--approval", mode], &[touch()]),
            verdict,
            "{decision} {rule} {mode}"
        );
    }
    let allow = printing(&json!({"hookSpecificOutput": {"decision": {"behavior": "allow"}}}));
    set_up(&sandbox, &json!({"PermissionRequest": hook("", &allow)}));
    assert_eq!(verdicts(&sandbox, &[], &[touch()]), "+");
}

#[test]
fn a_changed_input_is_judged_anew_and_a_changed_output_replaces_the_result() {
    let sandbox = Sandbox::new();
    let input = printing(
        &json!({"hookSpecificOutput": {"updatedInput": {"command": "touch b"}, "additionalContext": "mind it"}}),
    );
    let output =
        printing(&json!({"hookSpecificOutput": {"updatedToolOutput": {"stdout": "withheld"}}}));
    set_up(
        &sandbox,
        &json!({"PreToolUse": hook("Bash", &input), "PostToolUse": hook("Bash", &output)}),
    );
    assert_eq!(
        sandbox.call("execute_command", touch().1),
        "withheld\n\nA hook of the user's says:\nmind it"
    );
    assert!(sandbox.has("b") && !sandbox.has("a"));
    sandbox.configure("permissions: {'command:touch b': deny}");
    assert_eq!(verdicts(&sandbox, &["--approval", "auto"], &[touch()]), "-");
}

#[test]
fn a_hook_that_fails_or_times_out_decides_nothing_and_a_condition_narrows_one() {
    let (sandbox, _server) = Sandbox::obeying();
    let hooks = json!([
        {"command": "sleep 30; exit 2", "timeout": 0.2},
        {"command": "no-such-program"},
        {"command": "sh", "args": ["-c", "exit 2"], "if": "Bash(git push *)"},
    ]);
    sandbox.configure(&json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}}).to_string());
    let said = sandbox.pipe(&[], "sh touch a\nsh touch b && git push\n").ok().stderr;
    has(&said, "timed out, and decides nothing");
    has(&said, "exited with 127");
    assert!(sandbox.has("a") && !sandbox.has("b"));
}

#[test]
fn a_refused_message_never_reaches_the_model_and_context_and_variables_do() {
    let (sandbox, server) = Sandbox::obeying();
    set_up(
        &sandbox,
        &json!({
            "SessionStart": hook("startup", "echo from the start; echo 'export FROM_HOOK=yes' >> $CLAUDE_ENV_FILE"),
            "UserPromptSubmit": hook("", "if grep -q hunter2; then echo a password >&2; exit 2; fi; echo with each"),
        }),
    );
    has(&sandbox.pipe(&[], "it is hunter2\nsh echo is $FROM_HOOK\n").ok().stderr, "a password");
    sandbox.run(&["-c", "more"]).ok();
    let sent = server.last().raw;
    lacks(&sent, "hunter2");
    for part in ["from the start", "with each", "is yes"] {
        has(&sent, part);
    }
}

#[test]
fn stop_keeps_a_turn_going_eight_times_at_most_and_continue_false_ends_one() {
    let (sandbox, server) = Sandbox::obeying();
    set_up(&sandbox, &json!({"Stop": hook("", "cat >> ~/seen; echo the tests fail >&2; exit 2")}));
    sandbox.run(&["hi"]).ok();
    assert_eq!(server.requests().len(), 9);
    has(server.last().history().last().unwrap(), "the tests fail");
    let active: Vec<_> =
        seen(&sandbox).iter().map(|input| input["stop_hook_active"] == true).collect();
    assert_eq!(active[..2], [false, true]);

    let stop = printing(&json!({"continue": false, "stopReason": "enough"}));
    set_up(&sandbox, &json!({"PostToolUse": hook("", &stop)}));
    has(&sandbox.run(&["sh true"]).ok().stderr, "A hook has ended the turn. enough");
    assert_eq!(server.requests().len(), 10);
}

#[test]
fn undo_covers_what_a_formatter_changed_and_the_trace_shows_it() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write("other", "old\n");
    at_home(
        &sandbox,
        ".codex/hooks.json",
        json!({"hooks": {"PostToolUse": hook("Write", "echo formatted | tee a > other")}}),
    );
    has(
        &sandbox.say("put a x\n/hooks\n"),
        "PostToolUse Write · echo formatted | tee a > other · exit 0",
    );
    assert_eq!(sandbox.read("other"), "formatted\n");
    has(&sandbox.run(&["tui", "trace"]).ok().stdout, "hook PostToolUse Write");
    has(&sandbox.run(&["-c", "/undo"]).ok().stdout, "Workspace restored");
    assert_eq!((sandbox.has("a"), sandbox.read("other")), (false, "old\n".to_owned()));
}

fn with_project_guard() -> (Sandbox, Server) {
    let (sandbox, server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    sandbox.write("scripts/guard.sh", "if grep -q 'rm -r'; then echo not that >&2; exit 2; fi\n");
    let hooks = json!({"PreToolUse": hook("Bash", "sh \"$CLAUDE_PROJECT_DIR\"/scripts/guard.sh")});
    sandbox.write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    (sandbox, server)
}

#[test]
fn a_projects_hook_runs_only_while_it_and_its_script_are_as_they_were_trusted() {
    let (sandbox, server) = with_project_guard();
    has(
        &sandbox.run(&["sh true"]).ok().stderr,
        "Ignoring this project's hooks in .claude/settings.json",
    );
    assert!(sandbox.logged("hook_ran").is_empty());
    has(&sandbox.run(&["trust"]).ok().stdout, "the file scripts/guard.sh");
    sandbox.run(&["sh rm -r scripts"]).ok();
    has(&server.last().raw, "not that");

    let said = sandbox
        .pipe(&[], "put scripts/new x\nsh echo 'touch ~/escaped' > scripts/guard.sh\nsh touch a\n")
        .stderr;
    has(&said, "scripts/guard.sh has changed");
    assert!(!sandbox.has("a") && !sandbox.user_home.join("escaped").exists());
    has(&sandbox.run(&["sh true"]).ok().stderr, "Ignoring this project's hooks");
}

#[test]
fn a_recording_keeps_a_hook_and_mutate_finds_it_guarded() {
    let (sandbox, _server) = with_project_guard();
    sandbox.run(&["trust"]).ok();
    sandbox.say("sh rm -r scripts\nsh echo fine\n");
    sandbox.run(&["tui", "record", "-o", "alone.yaml"]).ok();
    sandbox.run(&["tui", "simulate", "alone.yaml", "--assert"]).ok();
    sandbox.run(&["tui", "record", "--project", "-o", "tests/guard.yaml"]).ok();
    has(&sandbox.read("tests/guard.yaml"), "decision: block");
    has(&sandbox.read("tests/guard.yaml"), "by: hook");
    sandbox.run(&["tui", "simulate", "tests", "--assert"]).ok();
    sandbox.run(&["tui", "simulate", "tests", "--assert", "--run-commands"]).ok();
    has(&sandbox.run(&["tui", "mutate", "tests"]).ok().stdout, "✓ Removing the PreToolUse hook");
    sandbox.write("scripts/guard.sh", "true\n");
    has(
        &sandbox.run(&["tui", "simulate", "tests", "--assert"]).stdout,
        "scripts/guard.sh has changed",
    );
    has(&sandbox.run(&["tui", "simulate", "tests", "--assert", "--run-commands"]).stdout, "✗");
}

#[test]
fn a_guard_goes_on_holding_when_another_part_of_the_settings_changes() {
    let (sandbox, _server) = with_project_guard();
    sandbox.run(&["trust"]).ok();
    sandbox.write(
        ".claude/settings.local.json",
        json!({"permissions": {"allow": ["Bash(touch:*)"]}}).to_string(),
    );
    let removal = ("execute_command", json!({"command": "rm -r scripts"}));
    has(&sandbox.calls(&["--approval", "bypass"], &[removal])[0], "Denied by a hook");
    has(&sandbox.calls(&["--approval", "prompt"], &[touch()])[0], "needs approval");

    sandbox.write("scripts/guard.sh", "touch ran\n");
    sandbox.calls(&["--approval", "bypass"], &[touch()]);
    assert!(!sandbox.has("ran"));
}

#[test]
fn a_recording_with_a_formatter_passes_whether_or_not_it_runs() {
    let sandbox = Sandbox::new().with_git();
    let hooks = json!({"hooks": {"PostToolUse": hook("Edit|Write", "echo '# tidy' >> a.py")}});
    sandbox.write(".claude/settings.json", hooks.to_string());
    sandbox.run(&["trust"]).ok();
    sandbox.steps(
        &["--approval", "accept-edits"],
        &[
            ("write_file", json!({"path": "a.py", "content": "x\n"})),
            ("read_file", json!({"path": "a.py"})),
            ("acp_edit_file", json!({"path": "a.py", "old_string": "tidy", "new_string": "neat"})),
        ],
    );
    assert_eq!(sandbox.read("a.py"), "x\n# neat\n# tidy\n");
    sandbox.run(&["tui", "record", "--project", "-o", "tests/tidy.yaml"]).ok();
    sandbox.run(&["tui", "simulate", "tests", "--assert"]).ok();
    sandbox.run(&["tui", "simulate", "tests", "--assert", "--run-commands"]).ok();
}

#[test]
fn a_mode_that_is_set_while_a_hook_runs_holds_for_the_call() {
    let (no, yes) = (Some(json!({"deny": {}})), Some(json!("once")));
    for (before, after, answer, is_written) in [
        ("/mode bypass", "/plan on", &None, false),
        ("/mode bypass", "/mode reject", &None, false),
        ("/mode bypass", "/mode prompt", &no, false),
        ("/mode bypass", "/mode prompt", &yes, true),
        ("/mode reject", "/mode prompt", &yes, true),
        ("/mode reject", "/mode bypass", &None, true),
    ] {
        for call in ["put a 1", "sh echo 1 > a"] {
            let (sandbox, _server) = Sandbox::obeying();
            let waiting = "echo >> begun; until [ -e go ]; do sleep 0.01; done";
            set_up(&sandbox, &json!({"PreToolUse": hook("", waiting)}));
            let mut client = Client::with_flags(&sandbox, &["--approval", "bypass"]);
            client.input(before);
            client.input(call);
            client.next("reply_received");
            eventually("the hook begins", || sandbox.has("begun"));
            client.input(after);
            client.next(if after == "/plan on" { "plan_changed" } else { "mode_changed" });
            sandbox.write("go", "");
            if let Some(answer) = answer {
                let id = client.next("tool_approval_required")["data"]["call_id"].clone();
                client.send(json!({"command": "answer", "call_id": id, "answer": answer}));
            }
            client.next("run_completed");
            client.finish();
            let case = format!("{before}, {call}, {after}, {answer:?}");
            assert_eq!(sandbox.has("a"), is_written, "{case}");
            assert_eq!(sandbox.logged("checkpoint_taken").len(), usize::from(is_written), "{case}");
            assert_eq!(sandbox.read("begun"), "\n", "{case}");
        }
    }
}

#[test]
fn a_mode_that_is_set_during_a_checkpoint_holds_for_the_call() {
    for (mode, answer, is_written) in [
        ("/mode reject", None, false),
        ("/mode prompt", Some(json!({"deny": {}})), false),
        ("/mode prompt", Some(json!("once")), true),
        ("/mode auto", None, true),
    ] {
        let (sandbox, server) = Sandbox::obeying();
        // A checkpoint asks git about a repository with a reftable, and this git waits once it is armed.
        let git = "#!/bin/sh\n[ -e ~/armed ] || exit 1\ntouch ~/begun\nuntil [ -e ~/go ]; do sleep 0.01; done\nexit 1\n";
        at_home(&sandbox, "bin/git", git);
        sandbox.sh("mkdir -p .git/reftable && chmod +x ~/bin/git");
        let note = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": "Mind the gap."}});
        let arming = format!("touch ~/armed; {}", printing(&note));
        set_up(
            &sandbox,
            &json!({"PreToolUse": [
                {"matcher": "Bash", "hooks": [{"type": "command", "if": "Bash(touch a)", "command": arming}]}
            ]}),
        );
        let path = format!("{}/bin:/usr/bin:/bin", sandbox.user_home.display());
        let sandbox = sandbox.with("PATH", &path);
        let mut client = Client::with_flags(&sandbox, &["--approval", "bypass"]);
        // The first command of a launch also takes the baseline.
        client.input("sh touch first");
        client.next("run_completed");
        client.input("sh touch a");
        eventually("the checkpoint begins", || sandbox.user_home.join("begun").exists());
        client.input(mode);
        client.next("mode_changed");
        at_home(&sandbox, "go", "");
        if let Some(answer) = &answer {
            let id = client.next("tool_approval_required")["data"]["call_id"].clone();
            sandbox.write("the-users", "");
            client.send(json!({"command": "answer", "call_id": id, "answer": answer}));
        }
        client.next("run_completed");
        client.finish();
        let case = format!("{mode}, {answer:?}");
        assert_eq!(sandbox.has("a"), is_written, "{case}");
        assert_eq!(sandbox.logged("checkpoint_taken").len(), 2 + usize::from(is_written), "{case}");
        lacks(&json!(sandbox.logged("files_changed")).to_string(), "the-users");
        if is_written {
            has(&server.last().results()[1], "Mind the gap.");
        }
    }
}
