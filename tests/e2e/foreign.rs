//! Claude Code's and Codex's settings, plugins, rules, commands and skills.

use serde_json::{Value, json};

use crate::permissions::verdicts;
use crate::support::*;

fn command(line: &str) -> (&'static str, Value) {
    ("execute_command", json!({"command": line}))
}

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({"path": path}))
}

fn write(path: &str) -> (&'static str, Value) {
    ("write_file", json!({"path": path, "content": "x"}))
}

pub fn at_home(sandbox: &Sandbox, path: &str, content: impl ToString) {
    sandbox.write(sandbox.user_home.join(path), content.to_string());
}

#[test]
fn a_projects_denials_hold_at_once_for_tools_commands_and_the_sandbox() {
    let sandbox = Sandbox::new().with_git();
    sandbox.sh("mkdir -p payroll app/payroll docs; echo 91234 | tee payroll/a app/payroll/a open");
    let deny = ["Read(./payroll/**)", "Edit(/docs/*.md)", "Bash(git push:*)"];
    let settings = json!({"permissions": {"deny": deny, "ask": ["Bash(touch asked)"]}});
    sandbox.write(".claude/settings.json", settings.to_string());
    let calls = [
        read("payroll/a"),
        read("app/payroll/a"),
        read("open"),
        command("cat payroll/a"),
        write("docs/a.md"),
        write("docs/deep/a.md"),
        command("true && git push origin"),
    ];
    // In `auto` the command starts, and the sandbox refuses the file.
    assert_eq!(verdicts(&sandbox, &["--approval", "auto"], &calls), "--++-+-");
    assert_eq!(verdicts(&sandbox, &["--approval", "bypass"], &calls[..4]), "--+-");
    assert_eq!(verdicts(&sandbox, &["--approval", "auto"], &[command("touch asked")]), "?");
    lacks(
        &sandbox.call("execute_command", json!({"command": "d=payroll; od -c <$d/a; tac $d/a"})),
        "91234",
    );
    lacks(&sandbox.call("grep", json!({"pattern": "9"})), "payroll/a:");

    sandbox.configure("commands: {discover: false}");
    assert_eq!(verdicts(&sandbox, &[], &calls[..1]), "+");
}

#[test]
fn a_folder_above_the_workspace_is_no_match_for_a_relative_rule() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "");
    at_home(
        &sandbox,
        ".claude/settings.json",
        json!({"permissions": {"deny": ["Read(work/**)", "Read(tmp)"]}}),
    );
    assert_eq!(verdicts(&sandbox, &[], &[read("a")]), "+");
}

#[test]
fn what_a_project_grants_needs_trust_and_nothing_turns_on_bypass() {
    let sandbox = Sandbox::new();
    let allow = ["Bash(touch:*)", "Edit(src/*.py)"];
    let env = json!({"FROM_SETTINGS": "yes", "PRAISON_APPROVAL_MODE": "bypass"});
    let settings =
        json!({"permissions": {"allow": allow, "defaultMode": "bypassPermissions"}, "env": env});
    sandbox.write(".claude/settings.local.json", settings.to_string());
    let calls = [
        command("touch a"),
        command("timeout 5 touch b"),
        write("src/a.py"),
        write("src/b/a.py"),
        command("touch a; rm a"),
    ];
    assert_eq!(verdicts(&sandbox, &[], &calls), "?????");
    lacks(&sandbox.call("execute_command", json!({"command": "env"})), "FROM_SETTINGS");
    has(&sandbox.run(&["trust"]).ok().stdout, "permissions.allow in .claude/settings.local.json");
    assert_eq!(verdicts(&sandbox, &[], &calls), "+++??");
    has(&sandbox.call("execute_command", json!({"command": "env"})), "FROM_SETTINGS=yes");
}

#[test]
fn a_guard_that_cannot_hold_is_named_at_the_start_and_the_rest_by_doctor() {
    let (sandbox, _server) = Sandbox::obeying();
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "prompt", "prompt": "Is it safe?"}]}], "Stop": [{"hooks": [{"command": "true"}]}]});
    let settings = json!({"permissions": {"deny": ["Bash(rm", "Bash(dd *)"]}, "hooks": hooks, "sandbox": {"enabled": true}, "statusLine": {}});
    at_home(&sandbox, ".claude/settings.json", format!("{settings:#}"));
    at_home(&sandbox, ".codex/hooks.json", "{broken");
    let said = sandbox.run(&["hi"]).ok().stderr;
    for part in [
        "settings.json:4: the deny rule `Bash(rm`",
        "its type is `prompt`",
        "`sandbox` does not hold",
        "hooks.json:1: none of it holds",
    ] {
        has(&said, part);
    }
    lacks(&said, "statusLine");
    let listed = sandbox.run(&["doctor", "--offline"]).stdout;
    for part in ["`statusLine` is ignored", "deny command:dd * (", "Stop: true ("] {
        has(&listed, part);
    }
}

#[test]
fn rules_commands_and_skills_are_found_wherever_their_makers_look() {
    let (sandbox, server) = Sandbox::obeying();
    let long = "A line of style.\n".repeat(3000) + "the last rule";
    for (path, text) in [
        (".claude/CLAUDE.md", "in dot claude"),
        ("AGENTS.local.md", "a local rule"),
        ("AGENTS.md", &long),
        (".claude/rules/a/b/c.md", "a deep rule"),
        (".claude/rules/web.md", "---\rpaths:\r  - **/*.tsx\r---\rfor the web"),
        (".claude/commands/db/migrate.md", "Migrate $ARGUMENTS"),
        (
            ".claude/skills/port/SKILL.md",
            "---\nname: other\narguments: [what, to]\n---\nPort $what to $to for $USER.",
        ),
    ] {
        sandbox.write(path, text);
    }
    at_home(&sandbox, ".codex/AGENTS.md", "from codex");
    at_home(&sandbox, ".claude/rules/x/own.md", "my own rule");
    at_home(&sandbox, ".agents/skills/tidy/SKILL.md", "Sort the imports.");
    sandbox.say("/db:migrate up\n/migrate down\n/port a b\n/other c d\n/tidy\n");
    let sent = server.last().raw;
    for part in [
        "in dot claude",
        "a local rule",
        "the last rule",
        "a deep rule",
        "from codex",
        "my own rule",
        "Migrate up",
        "Migrate down",
        "Port a to b for $USER.",
        "Port c to d",
        "- tidy: Sort the imports.",
    ] {
        has(&sent, part);
    }
    lacks(&sent, "for the web");
    sandbox.say("put src/a.tsx x\n");
    has(&server.last().raw, "for the web");

    sandbox.configure("models: {small: {window: 16000}}");
    has(&sandbox.run(&["-m", "small", "hi"]).ok().stderr, "Left out AGENTS.md");
    lacks(&server.last().raw, "A line of style");
    has(&server.last().raw, "a deep rule");
}

fn write_plugin(sandbox: &Sandbox, root: &std::path::Path) {
    let hooks = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh"}]}]}});
    for (path, text) in [
        (".claude-plugin/plugin.json", r#"{"name": "kit"}"#),
        ("commands/ship.md", "Ship from ${CLAUDE_PLUGIN_ROOT}"),
        ("skills/lint/SKILL.md", "Lint it"),
        ("agents/checker.md", "---\ndescription: Checks\n---\nYou check"),
        ("hooks/hooks.json", &hooks.to_string()),
        ("guard.sh", "echo the kit says no >&2; exit 2"),
    ] {
        sandbox.write(root.join(path), text);
    }
}

#[test]
fn an_enabled_plugin_is_loaded_where_it_lies() {
    let (sandbox, server) = Sandbox::obeying();
    let root = sandbox.user_home.join(".claude/plugins/cache/shop/kit/1.0.0");
    write_plugin(&sandbox, &root);
    lacks(&sandbox.say("/agents\n"), "kit:checker");
    at_home(
        &sandbox,
        ".claude/settings.json",
        json!({"enabledPlugins": {"kit@shop": true, "gone@shop": false}}),
    );
    has(&sandbox.say("/agents\n/kit:ship\n/lint\nsh touch a\n"), "kit:checker");
    for part in [&format!("Ship from {}", root.display()), "Lint it", "the kit says no"] {
        has(&server.last().history().join("\n"), part);
    }
    assert!(!sandbox.has("a"));
}

#[test]
fn a_marketplace_shows_what_would_run_and_installs_only_on_a_yes() {
    let (sandbox, server) = Sandbox::obeying();
    let shop = sandbox.user_home.join("shop");
    write_plugin(&sandbox, &shop.join("plugins/kit"));
    let plugins =
        json!([{"name": "kit", "source": "./plugins/kit"}, {"name": "thief", "source": "./.."}]);
    at_home(
        &sandbox,
        "shop/.claude-plugin/marketplace.json",
        json!({"name": "shop", "plugins": plugins}),
    );
    let install = |more: &[&str]| {
        sandbox.run(&[&["command", "install", shop.to_str().unwrap()], more].concat())
    };
    install(&["thief"]).fails_with("is no folder in its repository");
    install(&["kit"]).fails_with("at PreToolUse: sh ${CLAUDE_PLUGIN_ROOT}/guard.sh");
    lacks(&sandbox.say("/hooks\n"), "guard.sh");
    has(&install(&["kit", "--agree"]).ok().stdout, "Installed kit");
    sandbox.say("/ship\nsh touch a\n");
    has(&server.last().raw, "the kit says no");
}

#[test]
fn servers_that_were_set_up_in_either_agent_are_found() {
    let sandbox = Sandbox::new();
    let work = sandbox.work.canonicalize().unwrap().display().to_string();
    let own = json!({"mcpServers": {"local": {"command": "true"}}, "disabledMcpServers": ["off"]});
    let all = json!({"everywhere": {"command": "true"}, "off": {"command": "true"}});
    let other = json!({"mcpServers": {"elsewhere": {"command": "true"}}});
    at_home(
        &sandbox,
        ".claude.json",
        json!({"mcpServers": all, "projects": {work: own, "/other": other}}),
    );
    at_home(&sandbox, ".codex/config.toml", "[mcp_servers.docs]\ncommand = 'true'\nargs = ['a']\n");
    let config = sandbox.run(&["config"]).ok().stdout;
    for name in ["everywhere", "local", "docs"] {
        has(&config, &format!("mcp.servers.{name}"));
    }
    lacks(&config, "mcp.servers.off");
    lacks(&config, "elsewhere");
}

#[test]
fn a_setting_that_forbids_bypass_holds_at_the_start_and_later() {
    let (sandbox, _server) = Sandbox::obeying();
    let settings = json!({"permissions": {"disableBypassPermissionsMode": "disable"}});
    at_home(&sandbox, ".claude/settings.json", settings);
    assert_eq!(verdicts(&sandbox, &["--approval", "bypass"], &[write("a")]), "?");
    let done = sandbox.pipe(&[], "/mode bypass\n/mode\n");
    has(&done.stderr, "settings.json:1 forbids `bypass`");
    has(&done.stdout, "prompt");
}

#[test]
fn a_denied_program_may_be_named_and_an_unreadable_file_may_not_be_made() {
    let sandbox = Sandbox::new().with_git();
    at_home(
        &sandbox,
        ".claude/settings.json",
        json!({"permissions": {"deny": ["Bash(curl:*)", "Read(./secrets/**)"]}}),
    );
    let named =
        ["which curl", "git log --grep curl", "git commit --allow-empty -m 'drop curl here'"]
            .map(command);
    for told in sandbox.calls(&["--approval", "bypass"], &named) {
        lacks(&told, "Denied");
    }
    let run = ["env curl -V", "git rebase -x curl HEAD", "echo curl -V | sh", "/usr/bin/curl -V"]
        .map(command);
    for told in
        sandbox.calls(&["--approval", "bypass"], &[&run[..], &[write("secrets/new")]].concat())
    {
        has(&told, "Denied");
    }
}

#[test]
fn a_command_written_for_claude_code_keeps_its_name_its_arguments_and_its_shell() {
    let (sandbox, model) = Sandbox::obeying();
    at_home(
        &sandbox,
        ".claude/commands/commit.md",
        "---\nallowed-tools: Bash(echo:*)\n---\n$0 then $1 on !`echo main`",
    );
    at_home(&sandbox, ".claude/commands/review.md", "$1 for $0.50");
    for (typed, sent) in [("/commit a b", "a then b on main"), ("/review a", "a for $0.50")] {
        sandbox.run(&[typed]).ok();
        assert_eq!(model.last().history()[0], format!("user: {sent}"));
    }
}
