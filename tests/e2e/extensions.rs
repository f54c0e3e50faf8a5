//! Commands, skills, packs, rules and memory.

use serde_json::json;

use crate::support::*;

fn sent(server: &Server) -> String {
    server.last().history().pop().unwrap()
}

#[test]
fn arguments_fill_a_command_and_stay_text_however_it_is_called() {
    let (sandbox, server) = Sandbox::obeying();
    let sandbox = sandbox.with("PRAISONAI_ALLOW_SHELL", "1");
    sandbox.write("a.txt", "private");
    sandbox.write(".claude/commands/go.md", "shadowed");
    sandbox.write(".praisonai/commands/go.md", "\u{feff}---\r\ndescription: Use when: always\r\nargument-hint: [a] [b]\r\nmodel: special-1\r\n---\r\n{{env}} $2 {{env}} $9\r\n");
    let arguments = "'$2 @a.txt' '!`touch ran`' extra";
    let expected = "user: $2 @a.txt !`touch ran` $2 @a.txt $9\n\nARGUMENTS: extra";
    for (flags, input) in [
        (vec![], format!("/go {arguments}")),
        (vec!["run", "--command", "go", arguments], String::new()),
        (vec!["run", "--command", "go", "$2 @a.txt", "!`touch ran`", "extra"], String::new()),
        (vec![&format!("/go {arguments}")], String::new()),
    ] {
        sandbox.pipe(&flags, input).ok();
        assert_eq!(
            (sent(&server).as_str(), &server.last().body["model"]),
            (expected, &json!("special-1"))
        );
    }
    assert!(!sandbox.has("ran"));
    has(&sandbox.say("/help\n"), "/go [a] [b]");
    sandbox.run(&["run", "--command", "none"]).fails_with("Command 'none' not found");
    sandbox.configure("commands: {discover: false}");
    sandbox.run(&["/go"]).fails_with("Unknown command");
}

#[test]
fn an_untrusted_project_runs_nothing_and_reaches_no_secret() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.sh("echo hunter2 > .env; echo hunter2 > ~/private; ln -s ~/private CLAUDE.md; echo 'See @.env @~/private' > AGENTS.md");
    sandbox.write(
        ".claude/commands/run.md",
        "---\nallow_shell: true\n---\nGot !`touch ran; echo $1` @.env",
    );
    sandbox.run(&["/run x"]).fails_with("praisonai trust");
    sandbox.run(&["hello"]).ok();
    assert!(!sandbox.has("ran") && !server.last().raw.contains("hunter2"));
    sandbox.run(&["trust"]).ok();
    sandbox.run(&["/run '$(touch more)'"]).ok();
    assert!(
        sent(&server).starts_with("user: Got $(touch more) @.env\n")
            && sandbox.has("ran")
            && !sandbox.has("more")
    );
}

#[test]
fn a_skill_is_only_described_until_it_is_loaded_and_a_broken_one_is_named_once() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write(
        ".claude/skills/pdf/SKILL.md",
        "---\nname: pdf\ndescription: Reads PDFs\nuser-invocable: false\n---\nThe long body",
    );
    sandbox.write(
        "more/ship/SKILL.md",
        "---\ndescription: Ships it\ndisable-model-invocation: true\n---\nShip $0",
    );
    sandbox.write(".claude/skills/bad/SKILL.md", "");
    let done = sandbox.pipe(&["--skills", "more"], "/pdf\n/ship now\n/ship again\n");
    assert_eq!(done.stderr.matches("bad/SKILL.md: it is empty").count(), 1);
    has(&done.stderr, "Unknown command: /pdf");
    let request = server.last().raw;
    assert!(
        request.contains("pdf: Reads PDFs")
            && !request.contains("long body")
            && !request.contains("Ships it")
    );
    assert_eq!(sent(&server), "user: Ship again");
    has(&sandbox.call("load_skill", json!({"name": "pdf"})), "The long body");
    has(
        &sandbox.call("load_skill", json!({"name": "pdf", "path": "../bad/SKILL.md"})),
        "has no text file",
    );
}

#[test]
fn a_pack_installs_from_a_folder_or_a_repository_and_shadows_no_built_in() {
    let sandbox = Sandbox::new().with_git();
    sandbox.sh("mkdir -p kit/commands; echo Hi > kit/commands/hi.md; echo No > kit/commands/undo.md; cd kit; git init -q; git add .; git commit -qm a");
    sandbox.sh("ln -s ~/.gitconfig kit/commands/link.md; ln -s commands kit/skills");
    let installed = sandbox.run(&["command", "install", "kit"]).ok();
    assert_eq!(installed.stdout, "Installed kit (2 files)\n");
    has(&installed.stderr, "Skipped commands/link.md");
    has(&installed.stderr, "Skipped skills");
    sandbox.run(&["command", "install", "kit"]).fails_with("is installed");
    sandbox.run(&["command", "uninstall", ".."]).fails_with("no pack");
    sandbox.run(&["command", "uninstall", "kit"]).ok();
    sandbox.run(&["command", "install", &format!("file://{}/kit", sandbox.work.display())]).ok();
    assert_eq!(
        sandbox.run(&["command", "list"]).ok().stdout,
        "Name  Source    Description\nhi    pack kit  Hi\n"
    );
    has(&sandbox.run(&["command", "list", "--all"]).ok().stdout, "built-in");
}

#[test]
fn rules_come_from_the_top_down_and_nested_ones_when_work_reaches_them() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write(sandbox.home.join("AGENTS.md"), "first rule");
    sandbox.sh("echo 'second rule @more.md' > AGENTS.md; ln -s AGENTS.md CLAUDE.md; echo third rule > more.md; mkdir web; echo nested rule > web/PRAISON.md");
    sandbox
        .write(".cursor/rules/css.mdc", "---\nglobs: *.css\nalwaysApply: false\n---\nstyled rule");
    sandbox.say("put web/a.css x\n");
    let rules = |raw: &str| {
        ["first", "second", "third", "styled", "nested"]
            .map(|name| raw.matches(&format!("{name} rule")).count())
    };
    let requests = server.requests();
    assert_eq!([rules(&requests[0].raw), rules(&requests[1].raw)], [[1, 1, 1, 0, 0], [1; 5]]);
    assert_eq!(requests[0].body["messages"][0], requests[1].body["messages"][0]);
    sandbox.run(&["hi", "--no-rules"]).ok();
    assert_eq!(rules(&server.last().raw), [0; 5]);
}

#[test]
fn a_fact_is_remembered_only_with_memory_on() {
    let (sandbox, server) = Sandbox::obeying();
    let fact = [("remember", json!({"fact": "tabs, always"}))];
    has(&sandbox.calls(&[], &fact)[0], "unknown tool");
    has(&sandbox.calls(&["--memory", "--plan"], &fact)[0], "read-only");
    sandbox.calls(&["--memory"], &fact);
    has(&sandbox.pipe(&["--memory"], "hi\n/memory\n").ok().stdout, "- tabs, always");
    has(&server.last().raw, "tabs, always");
}

#[test]
fn a_fact_that_would_not_fit_the_memory_is_refused_and_not_lost_unseen() {
    let (sandbox, server) = Sandbox::obeying();
    let remember =
        |fact: &str| sandbox.calls(&["--memory"], &[("remember", json!({"fact": fact}))]);
    assert_eq!(remember(&"a".repeat(11_990)), ["Kept."]);
    has(&remember("one too many")[0], "would pass 12000 characters");
    let file =
        sandbox.pipe(&["--memory"], "/memory\n").ok().stdout.lines().next().unwrap().to_owned();
    let utf16 = "\u{feff}- edited, with no line end".encode_utf16().flat_map(u16::to_le_bytes);
    sandbox.write(&file, utf16.collect::<Vec<_>>());
    remember("next");
    assert_eq!(sandbox.read(&file), "- edited, with no line end\n- next\n");
    sandbox.write(&file, "b".repeat(12_000) + "unseen");
    has(&sandbox.run(&["--memory", "hi"]).ok().stderr, "what follows its first 12000 characters");
    lacks(&server.last().raw, "unseen");
}

#[test]
fn a_broken_rule_file_is_named_once_and_the_others_hold() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write("AGENTS.md", "a\0b");
    sandbox.write("CLAUDE.md", "a good rule, about @src/ and @nobody");
    let shown = sandbox.say("put src/a 1\nhello\n");
    assert_eq!(shown.matches("Skipped").count(), 1, "{shown}");
    has(&shown, "AGENTS.md: it is not text");
    has(&server.last().raw, "a good rule");
}

#[test]
fn the_tools_that_are_listed_are_those_that_are_sent() {
    let (sandbox, server) = Sandbox::obeying();
    let shown = sandbox.pipe(&["--memory"], "/auto\n/tools\nhello\n").ok().stdout;
    let listed: Vec<_> = shown.lines().filter_map(|line| line.strip_prefix("  • ")).collect();
    let tools = server.last().body["tools"].as_array().unwrap().clone();
    let sent: Vec<_> =
        tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap()).collect();
    assert_eq!(listed, sent);
    assert!(listed.contains(&"delegate") && listed.contains(&"remember"));
}
