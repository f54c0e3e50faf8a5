//! `doctor --strict --offline`, the lint of a setup.

use crate::setup::team;
use crate::support::*;

const LINT: [&str; 3] = ["doctor", "--strict", "--offline"];

#[test]
fn a_sound_setup_passes_with_no_key_or_trust_and_starts_nothing() {
    let sandbox = team();
    sandbox.write("tools/tickets.sh", "touch ran");
    sandbox.write("CLAUDE.md", "See @AGENTS.md, ask @someone, and add your own in @~/notes.md");
    sandbox.write(".claude/commands/.gitkeep", "");
    sandbox.write(".gitignore", "dist");
    sandbox.write("sub/praisonai.yaml", "mcp: {servers: {built: {command: [node, dist/a.js]}, remote: {url: '${ADDRESS}'}, package: {command: npx, args: ['@a/b.js', c.js]}}}");
    sandbox.sh("git init -q other; echo [ > other/praisonai.yaml");
    has(&sandbox.run(&LINT).ok().stdout, "nothing is broken or ignored");
    assert!(!sandbox.has("ran") && !sandbox.home.exists());
}

#[test]
fn all_that_is_broken_or_ignored_is_named_with_its_file_and_line() {
    for (file, content, expected) in [
        ("praisonai.yaml", "agent:\n  modle: x", "praisonai.yaml:2"),
        ("praisonai.yaml", "\nagent: [", "praisonai.yaml:2"),
        ("praisonai.yaml", "permissions:\n  'wirte:x': deny", "praisonai.yaml:2"),
        ("praisonai.yaml", "\ntools: {disable: [grpe]}", "praisonai.yaml:2"),
        (".mcp.json", "{\n\"mcpServers\": {,}}", ".mcp.json:2"),
        (".mcp.json", "{\"mcpServers\": {\n\"odd\": {\"args\": 1}}}", ".mcp.json:2"),
        ("deep/down/AGENTS.md", "One.\nSee @gone.md", "deep/down/AGENTS.md:2: @gone.md"),
        (".cursor/rules/a.mdc", "---\nglobs: \"a/{b\"\nalwaysApply: false\n---\nA", "a.mdc:"),
        (".claude/rules/a.rst", "A", "a.rst:1"),
        (".claude/commands/help.md", "Mine", "help.md:1"),
        (".claude/commands/a.md", "", "a.md:1"),
        (".claude/skills/a/SKILL.md", "", "SKILL.md:1"),
        (".claude/skills/a/skill.txt", "Misnamed", ".claude/skills/a"),
        (".mcp.json", r#"{"mcpServers": {"a": {"command": "./gone"}}}"#, "no file ./gone"),
        (".mcp.json", r#"{"mcpServers": {"a": {"command": ["sh", "b/c.sh"]}}}"#, "no file b/c.sh"),
        (".mcp.json", r#"{"mcpServers": {"a": {"command": "sh", "arg": []}}}"#, "`arg` is ignored"),
        (".mcp.json", r#"{"mcpServers": {"a": {"url": "not a url"}}}"#, "no http or https address"),
        ("praisonai.yaml", "model_allowlist: [a]\nagent: {model: b}", "praisonai.yaml:2: b is not"),
        (".claude/commands/a.md", "One.\nSee !`ls`", "a.md:2: it has a shell command"),
        ("sub/.praisonai/config.yaml", "approval_mode: [", "sub/.praisonai/config.yaml:1"),
        ("sub/.claude/commands/a.md", "", "sub/.claude/commands/a.md:1"),
        ("sub/.mcp.json", "{}", "sub/.mcp.json:1"),
        (".claude/settings.json", "{\n\"permissions\": {,}}", "settings.json:2"),
    ] {
        let sandbox = Sandbox::new().with_git();
        sandbox.write(file, content);
        let done = sandbox.run(&LINT);
        assert_eq!(done.code, 1, "{file}: {done:?}");
        has(&done.stdout, expected);
        has(&sandbox.run(&["doctor", "--offline"]).ok().stdout, expected);
    }
}

#[test]
fn a_broken_file_of_servers_is_blamed_and_not_the_rule_that_names_one() {
    let sandbox = team();
    sandbox.write(".mcp.json", "{");
    let report = sandbox.run(&LINT).stdout;
    has(&report, ".mcp.json:1");
    lacks(&report, "config.yaml");
}

#[test]
fn what_one_user_ignores_everywhere_is_linted_all_the_same() {
    let sandbox = team();
    sandbox.write(sandbox.user_home.join(".config/git/ignore"), "billing/");
    sandbox.sh("ln -sf gone.md billing/AGENTS.md; echo @gone.md > billing/CLAUDE.md");
    let report = sandbox.run(&LINT).stdout;
    has(&report, "billing/AGENTS.md:1: it is a link to nothing");
    has(&report, "billing/CLAUDE.md:1: @gone.md");
}
