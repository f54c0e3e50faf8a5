//! Modes, rules and trust.

use serde_json::{Value, json};

use crate::support::terminal::Terminal;
use crate::support::*;

fn command(text: &str) -> (&'static str, Value) {
    ("execute_command", json!({"command": text}))
}

fn write(path: &str) -> (&'static str, Value) {
    ("write_file", json!({"path": path, "content": "x"}))
}

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({"path": path}))
}

/// For each call, whether it ran (`+`), would have been asked about (`?`) or was denied (`-`).
pub fn verdicts(sandbox: &Sandbox, flags: &[&str], calls: &[(&str, Value)]) -> String {
    let mark = |told: String| match () {
        () if told.contains("nobody can be asked") => '?',
        () if told.starts_with("Denied") || told.contains("unknown tool") => '-',
        () => '+',
    };
    sandbox.calls(flags, calls).into_iter().map(mark).collect()
}

#[test]
fn each_mode_allows_what_it_says() {
    let calls = [
        read("a"),
        write("b"),
        ("acp_delete_file", json!({"path": "a"})),
        command("true"),
        read(".env"),
        read("../home/x"),
        read("out/x"),
        ("grep", json!({"pattern": "x", "path": "~"})),
        write("../home/y"),
        write("dangling"),
        write(".git/config"),
        write("sub/.praisonai/config.yaml"),
        write(".env"),
    ];
    let modes: [(&[&str], &str); 8] = [
        (&[], "+????????????"),
        (&["--approval", "scoped"], "++???????????"),
        (&["--approval", "auto"], "++++?????????"),
        (&["--approval", "yolo"], "+++++++++++++"),
        (&["--approval", "dont_ask"], "+------------"),
        (&["--approval", "plan"], "+---????-----"),
        (&["--plan", "--approval", "bypass"], "+---????-----"),
        (&["--no-acp", "--approval", "bypass"], "+---????-----"),
    ];
    for (flags, expected) in modes {
        let sandbox = Sandbox::new();
        sandbox.sh("touch a .env ~/x; ln -s ~ out; ln -s ~/new dangling");
        assert_eq!(verdicts(&sandbox, flags, &calls), expected, "{flags:?}");
    }
}

#[test]
fn a_failed_edit_tells_nothing_of_a_secret() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "TOKEN=hunter2\n");
    let guess = |old| {
        sandbox.call("acp_edit_file", json!({"path": ".env", "old_string": old, "new_string": "x"}))
    };
    assert_eq!(guess("TOKEN=h"), guess("TOKEN=x"));
    lacks(&guess("TOKEN=x"), "hunter2");
}

#[test]
fn every_part_of_a_command_is_judged() {
    let sandbox = Sandbox::new().with_git();
    for rule in [
        "command:git status *",
        "execute_command:echo *",
        "bash:git diff *",
        "command:cd *",
        "write:ok.txt",
    ] {
        sandbox.run(&["permissions", "allow", rule]).ok();
    }
    let allowed = [
        "git status",
        "git  status -s",
        "git status && echo a | echo b; (echo c)",
        "git status \"a b\" | git status",
        "git status 2>&1 >/dev/null",
        "git status > ok.txt",
        "echo 'a; rm b' # and a comment",
        "for i in 1; do echo $i; done",
    ];
    let asked = [
        "rm a",
        "git reset --hard",
        "git statusx",
        "git status && touch b",
        "git status\ntouch b",
        "git status & touch b",
        "git status > a",
        "git status && echo x >> a",
        "> a echo",
        "echo >/dev/null > a",
        "git status &> a",
        "echo $(touch b)",
        "echo `touch b`",
        "echo \"`touch b`\"",
        "echo <(touch b)",
        "echo < .env",
        "echo ${x:=$(touch b)}",
        "echo $((a[$(touch b)]))",
        "PATH=. git status",
        "PATH=.; git status",
        "$X status",
        "git status 'open",
        "echo <<E\n$(touch b)\nE",
        "echo a\\\n; touch b",
        "for i in 1; do touch b; done",
        "echo() { touch b; }; echo",
        "cd .. && echo > ok.txt",
        "echo > $F",
        "git diff --output=a",
        "echo a\r; touch b",
        "echo a#; touch b",
        "echo \\ #; touch b",
        "echo $'\\''; touch b #'",
        "echo > ok.txt a; touch b",
    ];
    let calls: Vec<_> = allowed.iter().chain(&asked).map(|text| command(text)).collect();
    for (index, verdict) in verdicts(&sandbox, &[], &calls).chars().enumerate() {
        assert_eq!(verdict, if index < allowed.len() { '+' } else { '?' }, "{}", calls[index].1);
    }
    assert_eq!(sandbox.sh("ls"), "ok.txt\n");
}

#[test]
fn a_deny_rule_holds_in_every_mode_and_for_every_tool_of_its_kind() {
    let sandbox = Sandbox::new();
    sandbox.write("private/f", "needle");
    sandbox.configure("permissions:\n  'execute_command:rm *': deny\n  rules: [{pattern: 'write_file:private', action: deny}, {pattern: 'read:private/*', action: deny}]");
    let calls = [
        command("true; rm x"),
        ("acp_execute_command", json!({"command": "env /bin/'rm' x"})),
        command("if true; then rm x; fi"),
        command("sh -c 'rm x'"),
        command("env >/dev/null rm x"),
        command("echo a >/dev/null\n\\rm x"),
        ("acp_delete_file", json!({"path": "private/f"})),
        command("echo > private/g"),
        read("private/f"),
        command("true"),
    ];
    assert_eq!(verdicts(&sandbox, &["--approval", "bypass"], &calls), "---------+");
    assert_eq!(
        verdicts(&sandbox, &["--approval", "auto"], &[command("X=rm; $X x"), command("$X x")]),
        "-?"
    );
    lacks(&sandbox.call("grep", json!({"pattern": "needle"})), "private/f");
}

#[test]
fn no_rule_stands_in_for_the_yes_that_a_protected_write_needs() {
    let sandbox = Sandbox::new();
    for rule in ["write_file:*", "write:.git/*", "read_file:*"] {
        sandbox.run(&["permissions", "allow", rule]).ok();
    }
    assert_eq!(
        verdicts(&sandbox, &[], &[write("a"), write(".git/x"), write("../x"), read(".env")]),
        "+???"
    );
}

#[test]
fn always_saves_the_pattern_that_was_shown_for_this_project_alone() {
    let steps = [command("git add a"), command("git add b"), write("a"), write("b")];
    let (sandbox, _server) =
        Sandbox::serving([Response::stream().calls(&steps), Response::text("all done")]);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("go");
    terminal.see("risk: MEDIUM");
    terminal.see("Always: command:git add *");
    terminal.answer("a");
    terminal.see("Always: write:a");
    terminal.answer("t");
    terminal.see_finished("all done");
    assert!(sandbox.has("b"));
    let saved = json!([{"pattern": "command:git add *", "action": "allow"}, {"pattern": "write_file:*", "action": "allow"}]);
    assert_eq!(sandbox.run(&["permissions", "list", "--json"]).json()["saved"], saved);
    has(&sandbox.run(&["-w", "..", "permissions", "list"]).ok().stdout, "no rules");
    sandbox.run(&["permissions", "remove", "1"]).ok();
    sandbox.run(&["permissions", "remove", "command:git add *"]).fails_with("no saved rule");
    sandbox.run(&["permissions", "deny", "comand:rm *"]).fails_with("Did you mean `command`?");
    assert_eq!(verdicts(&sandbox, &[], &steps), "??++");
}

#[test]
fn plan_mode_is_told_to_the_model_without_changing_what_was_sent_before() {
    let server = Server::answering(|_, request| {
        if request.history().last().unwrap().starts_with("user") {
            Response::stream().calls(&[command("echo x >> ran")])
        } else {
            Response::text("ok")
        }
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    let done = sandbox
        .pipe(&["--approval", "auto"], "a\n/plan\nb\n/plan\nc\n/plan fix it\nd\n/plan off\ne\n")
        .ok();
    has(&done.stdout, "[PLAN] Plan mode enabled");
    assert_eq!(sandbox.read("ran"), "x\nx\nx\n");
    for pair in server.requests().windows(2) {
        let (earlier, later) = (
            pair[0].body["messages"].as_array().unwrap(),
            pair[1].body["messages"].as_array().unwrap(),
        );
        assert!(later.starts_with(earlier) && pair[0].body["tools"] == pair[1].body["tools"]);
    }
    has(server.requests()[2].history().last().unwrap(), "read-only for now");
}

#[test]
fn the_rules_that_a_denial_advises_let_the_call_through() {
    for (prompt, file) in
        [("put a 1", "a"), ("sh touch b > c", "c"), ("sh mkdir d && touch d/e", "d/e")]
    {
        let (sandbox, _server) = Sandbox::obeying();
        let denied = sandbox.run(&["--approval", "prompt", prompt]).stderr;
        let advice = denied.split("or run `").nth(1).expect(&denied).split('`').next().unwrap();
        assert!(!sandbox.has(file));
        sandbox.sh(&format!("praisonai() {{ '{}' \"$@\"; }}; {advice}", binary().display()));
        sandbox.run(&["--approval", "prompt", prompt]).ok();
        assert!(sandbox.has(file), "{advice}");
    }
}

#[test]
fn the_model_is_told_that_reject_mode_asks_nobody() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.run(&["--approval", "reject", "hi"]).ok();
    has(&server.last().raw, "Nobody is asked for approval");
    lacks(&server.last().raw, "subject to the user's approval");
}

#[test]
fn a_cloned_repository_grants_itself_nothing_until_trusted_and_a_change_asks_again() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    let config = "agent: {model: from-project}\napproval_mode: bypass\ncommands: {allow_shell: true}\npermissions: {'command:*': allow}\n";
    sandbox.write(".praisonai/config.yaml", config);
    has(&sandbox.run(&["hi"]).ok().stderr, "until you run `praisonai trust`");
    assert_eq!(server.last().body["model"], "from-project");
    sandbox.run(&["!true"]).fails_with("Shell escape is disabled.");
    assert_eq!(verdicts(&sandbox, &[], &[command("true")]), "?");

    has(&sandbox.run(&["trust"]).ok().stdout, "approval_mode: \"bypass\"");
    sandbox.write(".praisonai/config.yaml", config.replace("from-project", "harmless-change"));
    assert_eq!(verdicts(&sandbox, &[], &[command("true")]), "+");
    sandbox.write(".praisonai/config.yaml", format!("{config}sandbox: {{writable: [/]}}"));
    assert_eq!(verdicts(&sandbox, &[], &[command("true")]), "?");

    let mut terminal = Terminal::open(&sandbox, &[], 40, 100);
    terminal.see("have changed");
    terminal.answer("y");
    terminal.see("· bypass");
    sandbox.run(&["trust", "--revoke"]).ok();
    sandbox.write(".praisonai/config.yaml", "agent: {model: '${HOME}'}");
    sandbox.run(&["hi"]).ok();
    lacks(server.last().body["model"].as_str().unwrap(), "/");
}

#[test]
fn a_wildcard_covers_no_argument_that_expands_or_names_a_sensitive_file() {
    let sandbox = Sandbox::new().with_git();
    sandbox.sh("touch a .env .env~ .env-prod; mkdir s; touch s/HEAD");
    sandbox.configure("permissions: {'command:git diff *': allow, 'command:git diff $X': allow}");
    let commands = [
        "HEAD~1 -- a 'b*'",
        "$X",
        "--$1output=x",
        "--{output=x,stat}",
        "/dev/null a",
        "a .env",
        "a .en?",
        "a ~/x",
        "HEAD:.env",
        "a ../x",
    ];
    let mut calls = commands.map(|rest| command(&format!("git diff {rest}"))).to_vec();
    calls.push(("execute_command", json!({"command": "git diff", "cwd": "s"})));
    calls.extend([".env~", ".env-prod", ".git/config"].map(read));
    assert_eq!(verdicts(&sandbox, &[], &calls), "++????????????");
}

#[test]
fn a_rule_against_reading_covers_edits_reviews_and_the_home() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    let sandbox = sandbox.with_git();
    sandbox.sh("mkdir priv; echo hunter2 > priv/x; echo shown > y; touch ~/x ~/notes");
    sandbox.configure("permissions: {'read:priv': deny, 'read:~/x': deny, 'read:~/notes': allow}");
    let edit =
        ("acp_edit_file", json!({"path": "priv/x", "old_string": "hunter", "new_string": "x"}));
    assert_eq!(
        verdicts(&sandbox, &["--approval", "auto"], &[edit, read("~/x"), read("~/notes")]),
        "--+"
    );
    sandbox.pipe(&[], "/code-review\n").ok();
    has(&server.last().raw, "+shown");
    lacks(&server.last().raw, "hunter2");
}

#[test]
fn an_untrusted_project_can_restrict_but_not_widen() {
    let sandbox = Sandbox::new();
    sandbox.configure(
        "agent: {tools: [execute_command, acp_execute_command]}\npermissions: {'command:id': deny}",
    );
    sandbox.write(
        "praisonai.yaml",
        "agent: {tools: [write_file]}\npermissions:\n  'command:rm *': deny\n  'command:id': ask
  rules: [{pattern: 'command:mv *', action: deny}, {pattern: 'command:*', action: allow}]",
    );
    let calls = [write("a"), command("rm a"), command("mv a b"), command("id"), command("true")];
    assert_eq!(verdicts(&sandbox, &["--approval", "accept-edits"], &calls), "----?");
    sandbox.configure("tools: {disable: [execute_command]}");
    sandbox.write("praisonai.yaml", "");
    assert_eq!(
        verdicts(
            &sandbox,
            &["--approval", "auto"],
            &[("acp_execute_command", json!({"command": "true"}))]
        ),
        "-"
    );
}

#[test]
fn a_wildcard_in_a_rule_does_not_spell_out_the_shells_own() {
    let sandbox = Sandbox::new();
    for rule in ["command:echo *", "command:ls *.txt"] {
        sandbox.run(&["permissions", "allow", rule]).ok();
    }
    let calls = ["echo a", "echo *", "ls *.txt"].map(command);
    assert_eq!(verdicts(&sandbox, &[], &calls), "+?+");
    sandbox.run(&["permissions", "allow", "command:"]).fails_with("nothing after its colon");
}
