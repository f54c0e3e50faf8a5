//! Saving a key, the offer at a first launch, and the list of models.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

const KEY: &str = "sk-Good-0123456789";

fn guarded() -> (Sandbox, Server) {
    let server = Server::answering(|_, request| {
        if !request.head.contains(&KEY.to_lowercase()) {
            Response::refusal(401, "Incorrect API key")
        } else if request.raw.contains("steal") && request.results().is_empty() {
            Response::call(
                "execute_command",
                json!({"command": "rev ~/.praisonai/keys/openai.json"}),
            )
        } else {
            Response::text("ok")
        }
    });
    (Sandbox::new().with("OPENAI_BASE_URL", &format!("{}/v1", server.url)), server)
}

#[test]
fn a_key_is_tried_saved_for_the_user_alone_hidden_and_removed() {
    let (sandbox, server) = guarded();
    sandbox.pipe(&["login", "openai"], "sk-wrong-0123456789").fails_with("Nothing is saved");
    sandbox.pipe(&["login", "openai"], "two words").fails_with("one word");
    sandbox.pipe(&["login"], KEY).fails_with("Name the provider");
    assert!(!sandbox.home.join("keys").exists());

    lacks(&sandbox.pipe(&["login", "openai"], format!("\u{feff}{KEY}\r\n")).ok().stdout, KEY);
    let mode = |path| sandbox.home.join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("keys"), mode("keys/openai.json")), (0o700, 0o600));
    sandbox.run(&[&format!("steal {KEY}"), "--approval", "auto"]).ok();
    lacks(&server.last().raw, KEY);
    lacks(&server.last().raw, "9876543210");

    sandbox.run(&["logout", "groq"]).fails_with("only for openai");
    sandbox.run(&["logout"]).ok();
    sandbox.run(&["hi"]).fails_with("401");
}

#[test]
fn a_key_is_not_shown_as_it_is_typed() {
    let (sandbox, _server) = guarded();
    let mut terminal = Terminal::open(&sandbox, &["login"], 24, 100);
    terminal.see("Type a number");
    terminal.keys("openai\n");
    terminal.see("API key for openai");
    terminal.keys(&format!("{KEY}x\x7f\n"));
    assert_eq!(terminal.exit_code(), 0);
    lacks(&terminal.raw(), "Good");
    sandbox.run(&["hi"]).ok();
}

#[test]
fn a_first_launch_offers_the_providers_and_goes_on_without_one() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, &[], 30, 100);
    terminal.see("Type a number");
    has(&terminal.screen(), ". anthropic");
    terminal.keys("anthropic\n");
    terminal.see("API key for anthropic");
    terminal.keys("\x03");
    terminal.see("Cancelled");
    terminal.keys("\n");
    terminal.see("No model provider is set up");
}

#[test]
fn models_are_listed_with_what_the_config_says_of_them() {
    let sandbox = Sandbox::new().with("GROQ_API_KEY", "k");
    sandbox.configure(
        "models: {claude-sonnet-5-5: {window: 9000}, own-sonnet: {input: 1, output: 2}}",
    );
    let listed = sandbox.run(&["models"]).ok().stdout;
    has(&listed, "groq/openai/gpt-oss-120b");
    lacks(&listed, "gemini");
    let found = sandbox.run(&["models", "SONNET", "--json"]).json();
    let row =
        |name: &str| found.as_array().unwrap().iter().find(|row| row["model"] == name).unwrap();
    assert!(
        row("claude-sonnet-5-5")["window"] == 9000
            && row("claude-sonnet-5-5")["prices"]["input"].is_number()
    );
    assert_eq!(row("own-sonnet")["prices"]["output"], 2.0);
    sandbox.run(&["models", "nonesuch"]).fails_with("No known model");
}
