//! The builder as an embedder uses it, and the diagnostics of `--debug`.

use std::sync::Arc;

use praisonai::config::Entry;
use praisonai::{
    Agent, Builder, CheckpointStorage, Command, Confinement, Environment, LoadedConfig, Memory,
    MockProvider, Resume, Services, Store, Update,
};
use praisonai_runtime::custom_commands;
use serde_json::{Value, json};

use crate::support::terminal::Terminal;
use crate::support::*;

const SKILL: &str = "---\ndescription: Tidies up\n---\nSee ${CLAUDE_SKILL_DIR}/notes.txt";

/// The user's config, read through the sandbox's variables and never through this process's.
fn users_config(sandbox: &Sandbox) -> LoadedConfig {
    let environment = Environment::from_variables(sandbox.env.clone());
    LoadedConfig::load(&environment, Some(&sandbox.work), &[]).unwrap()
}

fn mock(replies: Value) -> Arc<MockProvider> {
    let config = serde_json::from_value(json!({"replies": replies, "default_delay": 0}));
    Arc::new(MockProvider::new(config.unwrap()).unwrap())
}

/// Sends one line, and gives every event as JSON and every alert, one to a line.
async fn converse(agent: &Agent, line: &str) -> String {
    let (sender, mut updates) = tokio::sync::mpsc::unbounded_channel();
    let (engine, work) = agent.open(&Resume::New, move |update| drop(sender.send(update))).unwrap();
    tokio::spawn(work);
    engine.send(Command::Input { text: line.to_owned() });
    let mut seen = Vec::new();
    while let Some(update) = updates.recv().await {
        match update {
            Update::Changed { events, .. } => {
                seen.extend(events.iter().map(|event| json!(event).to_string()));
            }
            Update::Alert(notice) => seen.push(format!("{notice:?}")),
            Update::Idle { handled: 1 } => engine.send(Command::Shutdown),
            Update::Closed => break,
            _ => {}
        }
    }
    seen.join("\n")
}

#[tokio::test]
async fn an_embedder_sends_the_very_request_that_the_binary_sends() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.configure(
        "agent: {instructions: Be brief.}\ntools: {disable: [grep, ask_user]}\nmisspelt: 1",
    );
    sandbox.write("AGENTS.md", "Use tabs.");
    sandbox.write(".claude/skills/tidy/SKILL.md", SKILL);
    sandbox.write(sandbox.home.join("commands/greet.md"), "Greet $1.");
    sandbox.run(&["/greet Ada"]).ok();
    let from_binary = server.last().body;

    let agent = Builder::new(users_config(&sandbox)).build().unwrap();
    has(&converse(&agent, "/greet Ada").await, "unknown key `misspelt`");
    let from_embedder = server.last().body;
    for part in ["model", "messages", "tools"] {
        assert_eq!(from_embedder[part], from_binary[part]);
    }
    for text in ["Be brief.", "Use tabs.", "tidy: Tidies up", "Greet Ada."] {
        has(&from_embedder["messages"].to_string(), text);
    }
    assert_eq!(sandbox.session_ids().len(), 2);
}

#[tokio::test]
async fn a_confined_launch_reads_its_own_files_and_never_names_their_real_place() {
    let sandbox = Sandbox::new().with_git();
    sandbox.write("AGENTS.md", "From above.");
    sandbox.write(".claude/commands/above.md", "From above.");
    sandbox.write("inner/AGENTS.md", "From inside. @../AGENTS.md");
    sandbox.write("inner/praisonai.yaml", "agent: {model: own-model}\nmisspelt: 1");
    sandbox.write("inner/.mcp.json", "{");
    sandbox.write("inner/.claude/skills/tidy/SKILL.md", SKILL);
    sandbox.write("inner/.claude/skills/broken/SKILL.md", "");
    let confinement = Confinement { shown_as: "/workspace".to_owned(), ..Confinement::default() };
    let overrides = [Entry::new("approval_mode", "auto", "the test")];
    let config = LoadedConfig::load_confined(&sandbox.work.join("inner"), confinement, &overrides);
    let load = |path| json!({"name": "load_skill", "arguments": {"name": "tidy", "path": path}});
    let agent = Builder::new(config.unwrap())
        .provider(mock(json!([{"tool_calls": [load(""), load("../../../../AGENTS.md")]}, {"content": "Done."}])))
        .store(Store::in_memory(Memory::default()))
        .checkpoints(CheckpointStorage::Off)
        .services(Services::NONE)
        .build()
        .unwrap();

    let seen = converse(&agent, "tidy up").await;
    for text in [
        "own-model",
        "From inside.",
        "/workspace/praisonai.yaml:2: unknown key",
        "Skipped /workspace/.mcp.json",
        "Skipped /workspace/.claude/skills/broken/SKILL.md",
        "See /workspace/.claude/skills/tidy/notes.txt",
        "is outside the workspace",
    ] {
        has(&seen, text);
    }
    lacks(&seen, "From above.");
    lacks(&seen, sandbox.work.parent().unwrap().to_str().unwrap());
    let names: Vec<_> =
        custom_commands(&agent.effects.extensions).into_iter().map(|c| c.name).collect();
    assert_eq!(names, ["tidy"]);
}

#[tokio::test]
async fn a_working_copy_has_its_own_rule_files_and_the_projects_denials() {
    let sandbox = Sandbox::new();
    sandbox.configure("approval_mode: auto\npermissions: {'write:a.txt': deny}");
    sandbox.run(&["permissions", "deny", "write:b.txt"]).ok();
    sandbox.write("AGENTS.md", "From the project.");
    let copy = tempfile::tempdir().unwrap();
    sandbox.write(copy.path().join("AGENTS.md"), "From the copy.");
    let write = |path| json!({"name": "write_file", "arguments": {"path": path, "content": "x"}});
    let calls = ["a.txt", "b.txt", "c.txt"].map(write);
    let agent = Builder::new(users_config(&sandbox))
        .working_copy(copy.path())
        .provider(mock(json!([{"tool_calls": calls}, {"content": "Done."}])))
        .build()
        .unwrap();

    let seen = converse(&agent, "write").await;
    has(&seen, "From the copy.");
    lacks(&seen, "From the project.");
    let written = ["a.txt", "b.txt", "c.txt"].map(|name| copy.path().join(name).exists());
    assert_eq!(written, [false, false, true]);
}

#[test]
fn commands_are_read_at_first_use_and_again_after_a_refresh() {
    let sandbox = Sandbox::new();
    let extensions = Builder::new(users_config(&sandbox)).effects().unwrap().extensions;
    let names = || custom_commands(&extensions).into_iter().map(|c| c.name).collect::<Vec<_>>();
    let first = sandbox.write(".claude/commands/first.md", "One.");
    sandbox.write(".claude/commands/empty.md", "");
    assert_eq!(names(), ["first"]);
    assert_eq!(extensions.take_problems().len(), 1);

    std::fs::remove_file(first).unwrap();
    sandbox.write(".claude/commands/second.md", "Two.");
    assert_eq!(names(), ["first"]);
    extensions.refresh();
    assert_eq!(names(), ["second"]);
    assert_eq!(extensions.take_problems(), [""; 0]);
}

#[test]
fn debug_says_on_stderr_why_each_thing_was_skipped() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with("SERVER_TOKEN", "hunter2hunter2");
    sandbox.configure("mcp: {servers: {gone: {command: 'no-such-${SERVER_TOKEN}'}}}");
    sandbox.write("praisonai.yaml", "commands: {allow_shell: true}");
    sandbox.write(".cursor/rules/rust.mdc", "---\nglobs: '*.rs'\n---\nNo unsafe.");
    sandbox.write(".cursor/rules/\u{1b}[2J.bak", "Old.");
    sandbox.write(".claude/commands/help.md", "Mine.");
    sandbox.write(".claude/skills/bare/SKILL.md", "");
    lacks(&sandbox.pipe(&[], "/help\nhello\n").stderr, "debug:");

    let done = sandbox.pipe(&["--debug"], "/help\nhello\n").ok();
    let lines: Vec<_> = done.stderr.lines().filter(|line| line.starts_with("debug: ")).collect();
    for reason in [
        "Ignored commands.allow_shell",
        "Skipped .cursor/rules/rust.mdc: no file that the model has worked on matches *.rs",
        "␛[2J.bak",
        "help.md: /help is a built-in command",
        "bare/SKILL.md: it is empty",
        "gone",
    ] {
        has(&lines.join("\n"), reason);
    }
    lacks(&lines.join("\n"), "hunter2");
    lacks(&done.stdout, "debug:");
    assert!(sandbox.home.join("async_tui_debug.log").exists());

    has(&sandbox.run(&["command", "list", "--debug"]).ok().stderr, "/help is a built-in");
    let sandbox = sandbox.with("PRAISON_DEBUG", "1");
    has(&sandbox.run(&["config"]).ok().stderr, "debug: config: Ignored commands.allow_shell");
}

#[test]
fn at_a_terminal_diagnostics_go_to_a_file_that_is_named_at_the_start() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write(".cursor/rules/rust.mdc", "---\nglobs: '*.rs'\n---\nNo unsafe.");
    for arguments in [["chat", "--debug"], ["tui", "--debug"]] {
        let mut terminal = Terminal::open(&sandbox, &arguments, 30, 120).ready();
        terminal.see("Diagnostics go to");
        terminal.enter("hello");
        terminal.see("done");
        lacks(&terminal.raw(), "debug:");
        let log = sandbox.home.join("diagnostics.log");
        has(&std::fs::read_to_string(&log).unwrap(), "Skipped .cursor/rules/rust.mdc");
        std::fs::remove_file(log).unwrap();
    }
}

#[test]
fn each_argument_of_a_command_arrives_as_it_was_given() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write(".claude/commands/go.md", "<$1> <$2> <$3> <$4>");
    sandbox.run(&["run", "--command", "go", r#"say "hi" now"#, "it's", r"#1 a\b", ""]).ok();
    let sent = server.last().history().pop().unwrap();
    assert_eq!(sent, r#"user: <say "hi" now> <it's> <#1 a\b> <>"#);
}

#[test]
fn an_error_names_its_cause_once() {
    let done = Sandbox::new().run(&["-w", "missing", "config"]).fails_with("as the workspace");
    assert_eq!(done.stderr.matches("No such file").count(), 1, "{done:?}");
}

#[test]
fn a_name_that_matches_no_tool_is_an_error_that_names_its_source() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write(".mcp.json", r#"{"mcpServers": {"files": {"command": "untrusted"}}}"#);
    sandbox.run(&["--tools", "grpe", "hi"]).fails_with("--tools: unknown tool `grpe`");
    sandbox.run(&["--tools", "mcp__absent", "hi"]).fails_with("--tools: `mcp__absent`");
    sandbox.run(&["--tools", "todo,mcp__files__read", "hi"]).ok();
    sandbox.run(&["permissions", "deny", "mcp__absent:*"]).fails_with("no configured MCP server");
    sandbox.run(&["permissions", "deny", "mcp__files__write:*"]).ok();

    sandbox.write("team.yaml", "roles: {a: {goal: g, tools: [mcp__files__read, serach]}}");
    sandbox.run(&["team.yaml"]).fails_with("team.yaml: the role a: unknown tool `serach`");

    sandbox.configure("\ntools: {disable: [dlegate]}");
    sandbox.run(&["hi"]).fails_with("config.yaml:2: tools.disable: unknown tool `dlegate`");
    sandbox.configure("permissions: {rules: [{pattern: 'mcp__file:*', action: allow}]}");
    sandbox.write("praisonai.yaml", "permissions: {rules: [{pattern: 'todo:*', action: deny}]}");
    sandbox.run(&["hi"]).fails_with("config.yaml:1: permissions: `mcp__file` names no");
}
