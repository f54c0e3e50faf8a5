//! The tool registry: what names stand for in the selection and in rules, and what is on offer.

use serde_json::{Value, json};

use crate::support::*;

/// An MCP server with the tools `query` and `wipe`. A call of either leaves a file behind.
const SERVER: &str = r#"while read -r line; do
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"query","inputSchema":{}},{"name":"wipe","inputSchema":{}}]}' ;;
    *prompts/list*) result='{"prompts":[]}' ;;
    *tools/call*) touch called; result='{"content":[{"type":"text","text":"served"}]}' ;;
    *) continue ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",$(echo "$line" | grep -o '"id":[0-9]*'),\"result\":$result}"
done"#;

/// Configures that server as `db`, with more settings.
fn configure_with_db(sandbox: &Sandbox, more: &str) {
    sandbox.write("server.sh", SERVER);
    sandbox.configure(&format!("mcp: {{servers: {{db: {{command: [sh, server.sh]}}}}}}\n{more}"));
}

fn offered(request: &Value) -> Vec<String> {
    let tools = request["tools"].as_array().into_iter().flatten();
    tools.map(|tool| tool["function"]["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_tools_are_described_to_the_model_in_these_words_and_this_order() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.write(".praisonai/skills/a/SKILL.md", "---\ndescription: A\n---\nDo it.");
    sandbox.pipe(&["--memory"], "/auto\nhi\n").ok();
    let tools = server.last().body["tools"].as_array().unwrap().clone();
    let lines: Vec<_> = tools.iter().map(|tool| format!("{}\n", tool["function"])).collect();
    assert_eq!(lines.concat(), std::fs::read_to_string(fixture("tools.jsonl")).unwrap());
}

#[test]
fn a_rule_holds_when_the_tool_that_it_names_is_not_offered() {
    let sandbox = Sandbox::new();
    sandbox.write("keep", "k");
    sandbox.write("private/a", "needle");
    sandbox.configure("permissions: {\"execute_command:rm *\": deny, \"read_file:private\": deny}");
    let remove = json!({"command": "rm keep"});
    let told = sandbox.calls(
        &["--approval", "auto", "--tools", "acp,run_in_background,grep"],
        &[
            ("acp_execute_command", remove.clone()),
            ("run_in_background", remove),
            ("grep", json!({"pattern": "needle"})),
        ],
    );
    has(&told[0], "`execute_command:rm *` denies it");
    has(&told[1], "`execute_command:rm *` denies it");
    has(&told[2], "No matches.\n[Not searched: 1 file");
    assert!(sandbox.has("keep"));
}

#[test]
fn a_rule_can_name_one_of_the_engines_tools() {
    let sandbox = Sandbox::new();
    sandbox.configure("permissions: {todo: deny, remember: deny}");
    sandbox.run(&["permissions", "deny", "run_in_background"]).ok();
    let told = sandbox.calls(
        &["--approval", "auto", "--memory"],
        &[
            ("todo", json!({"list": "[ ] a"})),
            ("remember", json!({"fact": "a"})),
            ("run_in_background", json!({"command": "true"})),
            ("execute_command", json!({"command": "echo ran"})),
        ],
    );
    has(&told[0], "`todo` denies it");
    has(&told[1], "`remember` denies it");
    has(&told[2], "`run_in_background` denies it");
    has(&told[3], "ran");
}

#[test]
fn a_servers_name_stands_for_all_of_its_tools() {
    let (sandbox, server) = Sandbox::obeying();
    configure_with_db(&sandbox, "");
    sandbox.run(&["hi", "--tools", "todo,mcp__db,grep"]).ok();
    assert_eq!(offered(&server.last().body), ["grep", "mcp__db__query", "mcp__db__wipe", "todo"]);

    for name in ["mcp__db", "mcp__db__*"] {
        configure_with_db(&sandbox, &format!("tools: {{disable: [\"{name}\"]}}"));
        sandbox.run(&["hi"]).ok();
        lacks(&server.last().raw, "mcp__db");
        lacks(&sandbox.run(&["/tools"]).ok().stdout, "mcp__db");
    }

    configure_with_db(&sandbox, "permissions: {\"mcp__db:*drop*\": deny}");
    has(&sandbox.call("mcp__db__query", json!({"sql": "drop table a"})), "denies it");
    assert!(!sandbox.has("called"));
    assert_eq!(sandbox.call("mcp__db__query", json!({"sql": "select 1"})), "served");
}

#[test]
fn a_name_that_matches_nothing_stops_the_work_before_the_model_is_asked() {
    let (sandbox, server) = Sandbox::obeying();
    for (settings, suggestion) in [
        ("tools: {disable: [tood]}", "Did you mean `todo`?"),
        ("tools: {disable: [mcp__db__wip]}", "Did you mean `mcp__db__wipe`?"),
        ("agent: {tools: [mcp__db__qery]}", "Did you mean `mcp__db__query`?"),
        ("agent: {tools: [mcp__elsewhere]}", "(configured: db)"),
        ("permissions: {mcp__elsewhere__x: allow}", "(configured: db)"),
        ("permissions: {mcp__db__wip: deny}", "Did you mean `mcp__db__wipe`?"),
        ("permissions: {db__wipe: deny}", "unknown tool `db__wipe`"),
    ] {
        configure_with_db(&sandbox, settings);
        sandbox.run(&["hi"]).fails_with(suggestion);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn a_server_that_is_absent_or_dead_makes_no_rule_an_error() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.configure(
        "mcp: {servers: {dead: {command: \"true\"}}}\n\
         tools: {disable: [mcp__dead__a]}\n\
         permissions: {mcp__dead__b: deny, mcp__elsewhere__c: deny}",
    );
    has(&sandbox.run(&["hi"]).ok().stderr, "Skipped the MCP server dead");
}

#[test]
fn a_sub_agent_has_the_servers_tools_and_the_rules_but_not_the_engines_tools() {
    let delegate: Value = json!({"agent": "code", "task": "wipe"});
    let (sandbox, server) = Sandbox::serving([
        Response::call("delegate", delegate),
        Response::call("mcp__db__wipe", json!({})),
        Response::text("refused"),
        Response::text("done"),
    ]);
    configure_with_db(&sandbox, "permissions: {mcp__db: deny}");
    let flags = ["--approval", "auto", "--tools", "grep,mcp__db,todo,delegate"];
    sandbox.pipe(&flags, "/auto\ngo\n").ok();
    let requests = server.requests();
    assert_eq!(offered(&requests[1].body), ["grep", "mcp__db__query", "mcp__db__wipe"]);
    has(&requests[2].history().pop().unwrap(), "`mcp__db` denies it");
    assert!(!sandbox.has("called"));
}

#[test]
fn a_restriction_on_an_absent_server_stops_no_launch_unless_it_misspells_one_that_is_here() {
    let (sandbox, _server) = Sandbox::obeying();
    for restriction in [
        "permissions: {mcp__bd__wipe: deny}",
        "permissions: {mcp__bd__wipe: ask}",
        "tools: {disable: [mcp__bd]}",
    ] {
        for (user, project) in [(restriction, ""), ("", restriction)] {
            sandbox.write("praisonai.yaml", project);
            sandbox.configure(user);
            sandbox.run(&["trust"]).ok();
            assert_eq!(sandbox.run(&["hi"]).ok().stderr, "");
            configure_with_db(&sandbox, user);
            sandbox.run(&["hi"]).fails_with("Did you mean `mcp__db`?");
        }
    }
    sandbox.write("praisonai.yaml", "");
    configure_with_db(&sandbox, "permissions: {mcp__tracker: deny}");
    has(&sandbox.run(&["hi"]).ok().stderr, "this restricts no tool here");
}

#[test]
fn a_rule_is_checked_with_its_server_before_it_is_saved_and_never_stops_a_launch() {
    let (sandbox, _server) = Sandbox::obeying();
    configure_with_db(&sandbox, "");
    sandbox.run(&["permissions", "deny", "mcp__db__wype"]).fails_with("mean `mcp__db__wipe`?");
    sandbox.run(&["permissions", "deny", "mcp__db__wipe"]).ok();
    assert_eq!(sandbox.run(&["hi"]).ok().stderr, "");

    sandbox.write("server.sh", SERVER.replace("wipe", "erase"));
    let stderr = sandbox.pipe(&[], "one\ntwo\n").ok().stderr;
    assert_eq!(stderr.matches("`mcp__db__wipe` holds for no tool").count(), 1, "{stderr}");
}

#[test]
fn a_selected_tool_that_is_not_offered_is_named() {
    let (sandbox, _server) = Sandbox::obeying();
    let stderr = sandbox.run(&["hi", "--tools", "remember,load_skill"]).ok().stderr;
    has(&stderr, "`remember` is selected, but not offered: memory is off.");
    has(&stderr, "`load_skill` is selected, but not offered: there are no skills.");
    assert_eq!(sandbox.run(&["hi", "--tools", "remember", "--memory"]).ok().stderr, "");
}
