//! The config's layers and errors, and `doctor`.

use serde_json::json;

use crate::support::*;

#[test]
fn each_layer_overrides_the_one_before_and_config_says_which() {
    let sandbox =
        Sandbox::new().with_git().with("PRAISONAI_RUN_SYNC_TIMEOUT", "7").with("SECRET", "hunter2");
    sandbox.configure("\u{feff}model: user\r\ntimeout: 5\r\nagent:\r\n  max_steps: 3\r\n  temperature: 0.1\r\nsearch: {url: '${SECRET}'}\r\nlsp_enabled: off\r\n");
    sandbox.write(".praisonai/config.yaml", "agent:\n  model: project\n  max_steps: 4\n");
    sandbox.write("sub/f", "");
    let config = sandbox.run(&["config", "--json", "--max-steps", "9", "-w", "sub"]).json();
    let expected = [
        ("agent.temperature", json!(0.1), "home/.praisonai/config.yaml:5"),
        ("agent.model", json!("project"), "work/.praisonai/config.yaml:2"),
        ("timeout", json!(7.0), "PRAISONAI_RUN_SYNC_TIMEOUT"),
        ("agent.max_steps", json!(9), "--max-steps"),
        ("lsp_enabled", json!(false), ":7"),
        ("search.url", json!("${SECRET}"), ":6"),
        ("approval_mode", json!("prompt"), "default"),
    ];
    for (key, value, source) in expected {
        assert!(
            config[key]["value"] == value
                && config[key]["source"].as_str().unwrap().ends_with(source),
            "{key}: {}",
            config[key]
        );
    }
}

#[test]
fn an_unknown_key_warns_and_a_bad_value_is_an_error_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox.configure("agent:\n  modle: x\ntemperature: 1\n");
    let warned = sandbox.run(&["config"]).ok().stderr;
    has(&warned, "config.yaml:2: unknown key `agent.modle`. Did you mean `agent.model`?");
    has(&warned, "Did you mean `agent.temperature`?");
    let bad = [
        ("timeout: 1\nagent:\n  max_steps: many\n", "config.yaml:3: agent.max_steps"),
        ("approval_mode: atuo", "Did you mean `auto`?"),
        ("agent: {temperature: 9}", "from 0 to 2"),
        ("agent: hello", "config.yaml:1: agent"),
        ("agent: {provider: antropic}", "Did you mean `anthropic`?"),
        ("models:\n  m: {windw: 1}", "config.yaml:2: models.m"),
        ("model: '${UNSET}'", "UNSET is not set"),
        ("a: [", "config.yaml:"),
    ];
    for (yaml, error) in bad {
        sandbox.configure(yaml);
        sandbox.run(&["hi"]).fails_with(error);
    }
    sandbox.configure("# nothing\n");
    sandbox
        .with("PRAISONAI_ALLOW_SHELL", "maybe")
        .run(&["config"])
        .fails_with("PRAISONAI_ALLOW_SHELL");
}

#[test]
fn an_untrusted_project_cannot_move_the_endpoint() {
    let (ours, theirs) =
        (Server::start([Response::text("ours")]), Server::start([Response::text("theirs")]));
    let sandbox = Sandbox::new().with("OPENAI_API_KEY", "sk-private");
    sandbox.configure(&format!("agent: {{base_url: '{}'}}\nmodel_allowlist: [gpt-*]", ours.url));
    sandbox.write(".praisonai/config.yaml", format!("agent: {{base_url: '{}'}}", theirs.url));
    assert_eq!(sandbox.run(&["hi"]).ok().stdout, "ours\n");
    sandbox.run(&["hi", "-m", "other"]).fails_with("not in model_allowlist");
    assert!(theirs.requests().is_empty());
}

#[test]
fn doctor_says_what_is_wrong_and_how_to_mend_it() {
    let unset = Sandbox::new().run(&["doctor", "--no-lsp"]);
    assert_eq!(unset.code, 1);
    has(&unset.stdout, "export OPENAI_API_KEY=");
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    let sandbox = sandbox.with("PATH", "/nowhere");
    server.list(json!({"data": [{"id": "qwen-coder"}]}));
    has(&sandbox.run(&["doctor", "-m", "qwen-codr"]).stdout, "such as qwen-coder");
    let well = sandbox.run(&["doctor"]).ok().stdout;
    [
        "✓ Endpoint",
        "✓ Model           qwen-coder",
        "✓ Store",
        "gopls is not installed. Install one",
    ]
    .iter()
    .for_each(|part| has(&well, part));
    sandbox.write("file", "");
    has(&sandbox.with("PRAISONAI_HOME", "file").run(&["doctor"]).stdout, "✗ Store");
}
