//! What rule files, commands and skills may read and run, and what is said when they may not.

use serde_json::json;

use crate::support::*;

#[test]
fn a_rule_file_neither_imports_nor_is_a_file_that_a_rule_denies() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.configure("permissions: {'read:secret.txt': deny}");
    sandbox.run(&["permissions", "deny", "read_file:CLAUDE.md"]).ok();
    sandbox.write("AGENTS.md", "See @secret.txt, @link.txt and @open.txt.");
    sandbox.write("CLAUDE.md", "quince");
    sandbox.write("secret.txt", "quince");
    sandbox.write("open.txt", "medlar");
    sandbox.sh("ln -s secret.txt link.txt");
    let stderr = sandbox.run(&["hi"]).ok().stderr;
    has(&stderr, "secret.txt: the rule `read:secret.txt` denies reading it");
    has(&stderr, "CLAUDE.md: the rule `read_file:CLAUDE.md` denies reading it");
    has(&server.last().raw, "medlar");
    lacks(&server.last().raw, "quince");
}

#[test]
fn a_command_runs_nothing_if_a_rule_denies_one_of_its_shell_commands() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.configure(
        "permissions: {'command:touch *': deny, 'write:vault': deny}\ncommands: {allow_shell: true}",
    );
    for (command, rule) in [("ls && touch made", "command:touch *"), ("ls > vault", "write:vault")]
    {
        sandbox.write(sandbox.home.join("commands/x.md"), format!("!`mkdir first` !`{command}`"));
        sandbox.run(&["/x"]).fails_with(&format!("`{command}`, and the rule `{rule}` denies it"));
    }
    assert!(!sandbox.has("first") && !sandbox.has("made") && !sandbox.has("vault"));
    assert!(server.requests().is_empty());
}

#[test]
fn a_command_names_each_file_that_it_does_not_attach() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.configure("permissions: {'read:secret.txt': deny}");
    sandbox.write("secret.txt", "quince");
    sandbox.write(".praisonai/commands/x.md", "See @secret.txt, @gone.md and @$1.md");
    assert_eq!(
        sandbox.run(&["/x a"]).ok().stderr,
        "⚠ Not attached: secret.txt: the rule `read:secret.txt` denies reading it\n\
         ⚠ Not found: gone.md\n"
    );
    lacks(&server.last().raw, "quince");
}

#[test]
fn a_rule_holds_for_the_files_of_the_users_own_skill() {
    let sandbox = Sandbox::new();
    sandbox.configure("permissions: {'read:*/private.md': deny}");
    sandbox.write(sandbox.home.join("skills/tea/SKILL.md"), "---\ndescription: Tea\n---\nBoil.");
    sandbox.write(sandbox.home.join("skills/tea/private.md"), "quince");
    let told = sandbox.call("load_skill", json!({"name": "tea", "path": "private.md"}));
    has(&told, "`read:*/private.md` denies reading private.md");
}

#[test]
fn a_shadowed_command_and_a_missing_import_are_named_once() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write(".praisonai/commands/undo.md", "Mine.");
    sandbox.write(".praisonai/skills/plan/SKILL.md", "---\ndescription: Plan\n---\nMine.");
    sandbox.write("AGENTS.md", "See @missing.md, and use @pytest.fixture");
    let stderr = sandbox.pipe(&[], "one\ntwo\n").ok().stderr;
    for part in ["/undo is a built-in", "/plan is built in", "missing.md: AGENTS.md imports it"] {
        assert_eq!(stderr.matches(part).count(), 1, "{part}: {stderr}");
    }
    lacks(&stderr, "pytest");
    has(&sandbox.run(&["--debug", "hi"]).ok().stderr, "@pytest.fixture in AGENTS.md");
}
