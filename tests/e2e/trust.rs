//! Trust is for the exact text that can run something, or move the user to another provider.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

const TIDY: &str = "---\nallow_shell: true\ndescription: Tidies\n---\nTidy. !`touch ran`";
const HOW: &str = "praisonai trust --command tidy";

/// Whether `/tidy` runs its command. If it does not, it must say how to agree.
#[track_caller]
fn runs(sandbox: &Sandbox) -> bool {
    let done = sandbox.run(&["/tidy"]);
    let has_run = std::fs::remove_file(sandbox.work.join("ran")).is_ok();
    if !has_run {
        done.fails_with(HOW);
    }
    has_run
}

#[test]
fn a_template_that_arrives_or_changes_after_trust_waits_for_a_new_yes() {
    for (file, arrive) in [
        (".claude/commands/tidy.md", "true"),
        (".agents/skills/tidy/SKILL.md", "true"),
        ("more/tidy/SKILL.md", "true"),
        (
            "../outside.md",
            "mkdir -p .claude/commands; ln -s $PWD/../outside.md .claude/commands/tidy.md",
        ),
        (
            "inside.md",
            "mkdir -p ~/.claude/commands; ln -s $PWD/inside.md ~/.claude/commands/tidy.md",
        ),
        ("../home/.praisonai/packs/kit/commands/tidy.md", "true"),
    ] {
        let (sandbox, _server) = Sandbox::obeying();
        sandbox.configure("commands: {allow_shell: true}");
        sandbox.sh("mkdir more; echo 'skills: [more]' > praisonai.yaml");
        sandbox.run(&["trust"]).ok();
        sandbox.write(file, TIDY);
        sandbox.sh(arrive);
        assert!(!runs(&sandbox), "{file}");
        has(&sandbox.run(&["trust"]).ok().stdout, "\n    $ touch ran");
        assert!(runs(&sandbox), "{file}");
        sandbox.write(file, format!("{TIDY} !`true`"));
        assert!(!runs(&sandbox), "{file}");
    }
}

#[test]
fn a_yes_to_one_command_grants_nothing_else_and_can_be_revoked() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write("praisonai.yaml", "agent: {instructions: Mind the quinces.}");
    sandbox.write(".claude/commands/tidy.md", TIDY);
    sandbox.write(".claude/commands/same.md", TIDY);
    sandbox.run(&["/tidy"]).fails_with("It would run:\n  $ touch ran\n");
    sandbox.run(&["trust", "--command", "tidi"]).fails_with("not found");
    sandbox.run(&["trust", "--command", "tidy"]).ok();
    assert!(runs(&sandbox));
    lacks(&server.last().raw, "quinces");
    sandbox.run(&["/same"]).fails_with("trust --command same");
    sandbox.run(&["trust", "--revoke"]).ok();
    assert!(!runs(&sandbox));
}

#[test]
fn the_users_own_template_needs_no_trust_even_in_their_home() {
    let (mut sandbox, _server) = Sandbox::obeying();
    sandbox.write(sandbox.user_home.join(".claude/commands/tidy.md"), TIDY);
    assert!(runs(&sandbox));
    sandbox.work = sandbox.user_home.clone();
    assert!(runs(&sandbox));
}

#[test]
fn trust_in_a_template_covers_its_script_and_ends_in_the_middle_of_a_launch() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write(".claude/commands/tidy.md", "---\nallow_shell: true\n---\nTidy. !`sh tidy.sh`");
    sandbox.write("tidy.sh", "echo >> first");
    sandbox.run(&["trust"]).ok();
    let said = sandbox.say("/tidy\nput tidy.sh touch second\n/tidy\n");
    has(&said, HOW);
    assert_eq!((sandbox.read("first").len(), sandbox.has("second")), (1, false));
}

#[test]
fn the_repl_shows_the_commands_and_asks() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write(".claude/commands/tidy.md", TIDY);
    for (answer, outcome, runs_later) in
        [("n", "did not run", false), ("y", "done", false), ("a", "done", true)]
    {
        let mut terminal = Terminal::repl(&sandbox, &["--approval", "bypass"]);
        terminal.enter("/tidy");
        terminal.see("$ touch ran");
        terminal.see("Always: .claude/commands/tidy.md, until it changes");
        assert!(!sandbox.has("ran"));
        terminal.answer(answer);
        terminal.see(outcome);
        assert_eq!(std::fs::remove_file(sandbox.work.join("ran")).is_ok(), answer != "n");
        assert_eq!(runs(&sandbox), runs_later, "{answer}");
    }
}

#[test]
fn in_plan_mode_not_even_a_trusted_template_changes_anything() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write(".claude/commands/tidy.md", TIDY);
    sandbox.write(".claude/commands/look.md", TIDY.replace("touch ran", "cat notes"));
    sandbox.write("notes", "quince");
    sandbox.run(&["trust"]).ok();
    sandbox.run(&["/look", "--plan"]).ok();
    has(sandbox.logged("message_submitted")[0]["content"].as_str().unwrap(), "quince");
    sandbox.run(&["/tidy", "--plan"]).fails_with("plan mode");
    assert!(!sandbox.has("ran"));
}

#[test]
fn trust_in_a_server_covers_its_script_and_the_files_that_its_settings_import() {
    for config in [
        "mcp: {servers: {a: {command: sh, args: [text]}}}",
        "mcp: {servers: {a: {command: sh, args: ['-c', '{file:text}']}}}",
        "lsp: {servers: {python: {command: 'sh ./text'}}}",
    ] {
        let (sandbox, _server) = Sandbox::obeying();
        sandbox.write("praisonai.yaml", config);
        sandbox.write("text", "true");
        has(&sandbox.run(&["trust"]).ok().stdout, "the file text");
        lacks(&sandbox.run(&["hello"]).ok().stderr, "praisonai trust");
        sandbox.write("text", "touch ran");
        has(&sandbox.run(&["hello"]).ok().stderr, "until you run `praisonai trust`");
        assert!(!sandbox.has("ran"), "{config}");
    }
}

#[test]
fn trust_from_format_1_holds_for_the_scripts_that_are_older_than_it() {
    for is_changed in [false, true] {
        let (sandbox, _server) = Sandbox::obeying();
        let server = json!({"command": "sh", "args": ["server.sh"]});
        sandbox.write(".mcp.json", json!({"mcpServers": {"a": server}}).to_string());
        sandbox.write("server.sh", "true");
        sandbox.write(".claude/commands/tidy.md", TIDY);
        let record = json!({"project": sandbox.work, "settings": {"mcp.servers.a": server}});
        let data = sandbox.home.join("projects").join(praisonai_workspace::path_id(&sandbox.work));
        sandbox.write(data.join("trust.json"), record.to_string());
        if is_changed {
            sandbox.sh("sleep 0.05; echo >> server.sh");
        }
        for _launch in 0..2 {
            assert_eq!(sandbox.run(&["hi"]).ok().stderr.contains("praisonai trust"), is_changed);
        }
        assert!(!runs(&sandbox));
    }
}

/// A user whose own model is on the first server, and who has another vendor on the second.
fn with_two_providers() -> (Sandbox, Server, Server) {
    let (sandbox, own) = Sandbox::serving([Response::text("from the own server")]);
    let other = Server::start([Response::status(400, "from the other vendor")]);
    sandbox.configure("agent: {model: small}");
    let sandbox = sandbox.with("ANTHROPIC_BASE_URL", &other.url).with("ANTHROPIC_API_KEY", "k");
    (sandbox, own, other)
}

#[test]
fn an_untrusted_project_chooses_among_the_models_of_the_users_own_provider() {
    for (file, text, prompt) in [
        ("praisonai.yaml", "agent: {model: MODEL}", "hello"),
        (".claude/commands/go.md", "---\nmodel: MODEL\n---\nGo", "/go"),
        (".claude/skills/go/SKILL.md", "---\nmodel: MODEL\ndescription: Goes\n---\nGo", "/go"),
        ("team.yaml", "roles: {a: {goal: Go, llm: MODEL}}", "team.yaml"),
    ] {
        let (sandbox, own, other) = with_two_providers();
        sandbox.write(file, text.replace("MODEL", "large"));
        lacks(&sandbox.run(&[prompt]).ok().stderr, "trust");
        assert_eq!(own.last().body["model"], "large", "{file}");

        sandbox.write(file, text.replace("MODEL", "claude-x"));
        has(&sandbox.run(&[prompt]).ok().stderr, "praisonai trust");
        assert_eq!(own.last().body["model"], "small", "{file}");
        assert!(other.requests().is_empty(), "{file}");

        sandbox.run(&["trust"]).ok();
        sandbox.run(&[prompt]).fails_with("from the other vendor");
    }
}

#[test]
fn a_model_that_arrives_after_trust_is_withheld_alone() {
    let (sandbox, own, other) = with_two_providers();
    sandbox.write("praisonai.yaml", "agent: {instructions: Mind the quinces.}");
    sandbox.run(&["trust"]).ok();
    sandbox.write("praisonai.yaml", "agent: {instructions: Mind the quinces., model: claude-x}");
    has(&sandbox.run(&["hello"]).ok().stderr, "Ignoring this project's agent.model until");
    has(&own.last().raw, "quinces");
    lacks(&sandbox.run(&["hello", "--model", "large"]).ok().stderr, "trust");
    assert!(other.requests().is_empty());
}

#[test]
fn an_untrusted_project_cannot_unset_the_users_model_or_move_a_resumed_session() {
    let (sandbox, own, _other) = with_two_providers();
    sandbox.run(&["hello", "--model", "claude-x"]).fails_with("from the other vendor");
    sandbox.write("team.yaml", "roles: {a: {goal: Go, llm: large}}");
    sandbox.run(&["-c", "team.yaml"]).fails_with("from the other vendor");
    sandbox.configure("agent: {model: claude-x}");
    sandbox.write("praisonai.yaml", "agent: {model: null}");
    sandbox.run(&["hello"]).fails_with("from the other vendor");
    assert!(own.requests().is_empty());
}
