//! MCP servers.

use serde_json::json;

use crate::support::*;

#[test]
fn a_projects_server_needs_trust_and_a_dead_or_hung_one_stops_no_turn() {
    let (sandbox, _server) = Sandbox::obeying();
    let servers = json!({"dead": {"command": "touch", "args": ["ran"]}, "hung": {"command": ["sleep", "60"], "timeout": 300}, "odd": {"args": 1}, "unset": {"url": "${NOWHERE}"}});
    sandbox.write(".mcp.json", format!("\u{feff}{}", json!({"mcpServers": servers})));
    has(&sandbox.run(&["hi"]).ok().stderr, "praisonai trust");
    assert!(!sandbox.has("ran"));
    sandbox.run(&["trust"]).ok();
    let done = sandbox.pipe(&[], "hi\nagain\n/mcp\n").ok();
    for name in [
        "server dead: it ended",
        "server hung: it did not answer",
        "server odd",
        "NOWHERE is not set",
    ] {
        assert_eq!(done.stderr.matches(name).count(), 1, "{done:?}");
    }
    has(&done.stdout, "hung: failed");
}

/// Starts slowly, and answers a call with the name of the tool.
const SERVER: &str = r#"sleep 0.3
tools='{"name":"file.get","inputSchema":{}},{"name":"file/get","inputSchema":{}}'
while read -r line; do
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"prompts":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *tools/list*) result="{\"tools\":[$tools]}" ;;
    *prompts/list*) result='{"prompts":[{"name":"greet"}]}' ;;
    *tools/call*) result="{\"content\":[{\"type\":\"text\",\"text\":$(echo "$line" | grep -o '"file.get"')}]}" ;;
    *) continue ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",$(echo "$line" | grep -o '"id":[0-9]*'),\"result\":$result}"
done"#;

#[test]
fn tools_past_a_providers_limit_or_a_tenth_of_the_window_are_found_and_loaded() {
    for (count, config) in [(125, ""), (30, "models: {m: {window: 20000}}")] {
        let tool = |number| {
            json!({"name": format!("job{number}"), "description": "Does a job. ".repeat(25), "inputSchema": {}}).to_string()
        };
        let tools = (0..count).map(tool).collect::<Vec<_>>().join(",");
        let model = Server::stepping(&[
            ("find_tools", json!({"query": "job7"})),
            ("mcp__own__job8", json!({})),
        ]);
        let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &model.url);
        sandbox.write(
            "server.sh",
            SERVER
                .replace("tools='", &format!("tools='{tools},"))
                .replace("'\"file.get\"'", "'\"job8\"'"),
        );
        sandbox.configure(&format!(
            "mcp: {{servers: {{own: {{command: [sh, server.sh]}}}}}}\n{config}"
        ));
        has(
            &sandbox.run(&["go", "-m", "m", "--approval", "bypass"]).ok().stderr,
            "loads those that it needs",
        );
        sandbox.run(&["-c", "again"]).ok();
        let told = |request: &server::Request| {
            request.body["tools"].to_string().matches("mcp__own__").count()
        };
        assert_eq!(model.requests().iter().map(told).collect::<Vec<_>>(), [0, 1, 1, 1]);
        assert_eq!(model.last().results()[1], "job8");
    }
}

#[test]
fn a_slow_servers_offers_are_listed_and_tools_with_like_names_stay_apart() {
    let (sandbox, model) = Sandbox::obeying();
    sandbox.write("server.sh", SERVER);
    sandbox.configure("mcp: {servers: {own: {command: [sh, server.sh]}}}");
    has(&sandbox.run(&["/help"]).ok().stdout, "/greet");
    has(&sandbox.run(&["/tools"]).ok().stdout, "mcp__own__file_get");

    sandbox.run(&["hi"]).ok();
    let request = model.last();
    let offered = request.body["tools"].as_array().unwrap().iter();
    let names = offered.filter_map(|tool| tool["function"]["name"].as_str());
    let calls: Vec<_> =
        names.filter(|name| name.starts_with("mcp__")).map(|name| (name, json!({}))).collect();
    assert_eq!(sandbox.calls(&["--approval", "auto"], &calls), ["file.get", "file/get"]);
    assert_eq!(calls[1].0, "mcp__own__file_get");
}

#[test]
#[ignore = "needs mcp-server-everything on the PATH"]
fn the_reference_server_works_over_stdio_and_http() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut command = std::process::Command::new("mcp-server-everything");
    let mut remote = command
        .arg("streamableHttp")
        .env("PORT", port.to_string())
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually("the server", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let checked = std::panic::catch_unwind(|| {
        for server in [
            "command: mcp-server-everything".to_owned(),
            format!("url: 'http://127.0.0.1:{port}/mcp'"),
        ] {
            let (sandbox, model) = Sandbox::obeying();
            let sandbox = sandbox.with("PATH", &std::env::var("PATH").unwrap());
            sandbox.configure(&format!("mcp: {{servers: {{all: {{{server}, timeout: 4000}}}}}}"));
            let echo = ("mcp__all__echo", json!({"message": "marco"}));
            has(
                &sandbox.calls(&["--approval", "prompt"], std::slice::from_ref(&echo))[0],
                "needs approval",
            );
            sandbox.run(&["permissions", "allow", "mcp__al"]).fails_with("mean `mcp__all`");
            sandbox.run(&["permissions", "allow", "mcp__a"]).fails_with("no configured MCP server");
            for rule in ["mcp__all__*", "mcp__all"] {
                sandbox.run(&["permissions", "allow", rule]).ok();
                has(
                    &sandbox.calls(&["--approval", "prompt"], std::slice::from_ref(&echo))[0],
                    "Echo: marco",
                );
                sandbox.run(&["permissions", "remove", rule]).ok();
            }
            let told = sandbox.calls(
                &[],
                &[
                    echo,
                    (
                        "mcp__all__trigger-long-running-operation",
                        json!({"duration": 30, "steps": 1}),
                    ),
                ],
            );
            has(&told[0], "Echo: marco");
            has(&told[1], "did not answer in 4 s");
            has(&sandbox.pipe(&[], "/args-prompt Oslo\n/mcp\n").ok().stdout, "all: ready");
            has(&model.last().history()[0], "Oslo");
        }
    });
    remote.kill().unwrap();
    remote.wait().unwrap();
    checked.unwrap();
}

/// Counts its starts, and has a tool that asks the user, one that ends it, and one without a name.
pub const SHOP: &str = r#"
import json, sys
open("starts", "a").write("x")
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def text(words): return {"content": [{"type": "text", "text": words}]}
for line in sys.stdin:
    request = json.loads(line)
    method, name = request.get("method"), request.get("params", {}).get("name")
    if method == "initialize":
        result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}, "resources": {}}, "serverInfo": {"name": "s", "version": "1"}}
    elif method == "tools/list":
        result = {"tools": [{"inputSchema": {}}] + [{"name": name, "inputSchema": {}} for name in ("order", "crash", "ping")]}
    elif method == "resources/list":
        result = {"resources": [{"uri": "shop://hours", "name": "hours"}]}
    elif method == "resources/read":
        result = {"contents": [{"uri": "shop://hours", "text": "Open at nine"}]}
    elif name == "order":
        form = {"type": "object", "properties": {"count": {"type": "integer", "maximum": 9}}, "required": ["count"]}
        send(id="q", method="elicitation/create", params={"message": "How many?", "requestedSchema": form})
        result = text(json.dumps(json.loads(sys.stdin.readline())["result"]))
    elif name == "crash":
        sys.exit("out of stock")
    elif name == "ping":
        result = text("pong")
    else:
        continue
    send(id=request["id"], result=result)
"#;

fn with_shop(sandbox: Sandbox) -> Sandbox {
    sandbox.write("shop.py", SHOP);
    has(
        &sandbox.run(&["mcp", "add", "shop", "--", "python3", "shop.py"]).ok().stdout,
        "Added shop",
    );
    sandbox
}

#[test]
fn a_server_is_added_listed_and_removed() {
    let sandbox = with_shop(Sandbox::new());
    sandbox.run(&["mcp", "add", "shop", "--", "other"]).fails_with("mcp remove shop");
    has(&sandbox.run(&["mcp", "list"]).ok().stdout, "shop: ready, 3 tools, 0 prompts, 1 resource");
    sandbox.run(&["mcp", "login", "shop"]).fails_with("Only a server with a `url`");
    sandbox.run(&["mcp", "remove", "shpo"]).fails_with("shop");
    sandbox.run(&["mcp", "remove", "shop"]).ok();
    has(&sandbox.run(&["mcp", "list"]).ok().stdout, "No MCP server");
}

#[test]
fn a_server_that_dies_is_quoted_and_started_again() {
    let sandbox = with_shop(Sandbox::new());
    let told = sandbox.steps(
        &["--approval", "bypass"],
        &[("mcp__shop__crash", json!({})), ("mcp__shop__ping", json!({}))],
    );
    has(&told[0], "out of stock");
    assert_eq!((told[1].as_str(), sandbox.read("starts").as_str()), ("pong", "xx"));
}

#[test]
fn a_resource_reaches_the_model_by_a_mention_or_by_its_own_call() {
    let (sandbox, model) = Sandbox::obeying();
    let sandbox = with_shop(sandbox);
    sandbox.run(&["When? @shop:shop://hours"]).ok();
    has(&model.last().history()[0], "Open at nine");
    let read = |arguments| ("mcp__shop__read_resource", arguments);
    let told = sandbox
        .calls(&["--approval", "bypass"], &[read(json!({})), read(json!({"uri": "shop://hours"}))]);
    has(&told[0], "shop://hours");
    has(&told[1], "Open at nine");
}

#[test]
fn a_servers_form_is_asked_until_it_fits_and_declined_if_nobody_is_there() {
    let (sandbox, model) =
        Sandbox::serving([Response::call("mcp__shop__order", json!({})), Response::text("done")]);
    let sandbox = with_shop(sandbox);
    let mut client = client::Client::with_flags(&sandbox, &["--approval", "bypass"]);
    client.input("go");
    for (asked, text) in [("How many?", "Answer"), ("count", "12"), ("does not fit", "3")] {
        let question = client.next("tool_approval_required")["data"].clone();
        has(question["target"].as_str().unwrap(), asked);
        client.send(json!({"command": "answer", "call_id": question["call_id"], "answer": {"reply": {"text": text}}}));
    }
    client.finish();
    has(&model.last().results()[0], r#"{"action": "accept", "content": {"count": 3}}"#);
    has(
        &sandbox.calls(&["--approval", "bypass"], &[("mcp__shop__order", json!({}))])[0],
        "decline",
    );
}
