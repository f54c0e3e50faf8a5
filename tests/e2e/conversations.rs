//! Random conversations with strict providers. No request breaks its format, and no refusal ends a turn.

use std::sync::Arc;
use std::time::Duration;

use praisonai::state::event::Cause;
use praisonai::{
    Access, ApprovalMode, Command, Effect, EventKind, HttpProvider, Memory, Plan, Planning, Routes,
    Routing, Settings, Tool, ToolError, ToolResult, ToolSpec,
};
use serde_json::{Map, Value, json};

use crate::support::rig::{Rig, effects};
use crate::support::*;

const MODELS: [&str; 13] = [
    "gpt-5.6-sol",
    "azure/gpt-6-sol",
    "claude-sonnet-5-5",
    "claude-haiku-9",
    "claude-small-cap",
    "gemini-3.8-flash",
    "ollama/qwen",
    "ollama/words-only",
    "my-mistral",
    "my-sonar",
    "words-only",
    "gemma",
    "narrow",
];
const LINES: [&str; 11] = [
    "hello",
    "go on",
    "see @shot.png",
    "and @shot.png",
    "/steer mind the tests",
    "/steer also @shot.png",
    "/compact",
    "/effort none",
    "/effort minimal",
    "/effort max",
    "/plan",
];

/// A tool with a schema as MCP servers write them.
struct OddTool(String, Value);

impl Tool for OddTool {
    fn name(&self) -> &str {
        &self.0
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: self.0.clone(),
            description: "Odd.".to_owned(),
            parameters: self.1.clone(),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn plan(&self, _: &Map<String, Value>, _: &Planning) -> Result<Plan, ToolError> {
        Ok(Plan::ready(Access::Other(String::new()), ToolResult::ok("", "")))
    }
}

fn odd_schema(random: &mut fastrand::Rng, depth: u32) -> Value {
    let kind = random.u8(if depth == 0 { 5..10 } else { 0..10 });
    let mut inner = || odd_schema(random, depth - 1);
    match kind {
        0 => json!({"oneOf": [inner(), inner()]}),
        1 => json!({"allOf": [inner(), {"required": ["a"]}]}),
        2 => {
            json!({"type": "object", "properties": {"a": inner(), "$filter[x]": inner()}, "required": ["a", "gone"]})
        }
        3 => json!({"type": "array", "items": [inner()]}),
        4 => json!({"properties": {"a": {"anyOf": [inner(), {"type": "null"}]}}, "not": {}}),
        5 => json!({"type": "array"}),
        6 => json!({"$ref": "#"}),
        7 => json!({"type": "number", "exclusiveMinimum": true, "required": true}),
        8 => json!({"enum": ["x", 1]}),
        _ => json!({}),
    }
}

fn server(seed: u64) -> Server {
    Server::answering(move |number, request| {
        let mut random = fastrand::Rng::with_seed(seed << 16 | number as u64);
        let calls = [
            ("read_file", json!({"path": "shot.png"})),
            ("read_file", json!({"path": "api/app.py"})),
            ("odd0", json!({})),
            ("find_tools", json!({"query": "odd"})),
        ];
        let call =
            calls.get(random.usize(..8)).cloned().filter(|_| !request.body["tools"].is_null());
        let text = if call.is_some() && random.bool() { "" } else { "Words." };
        request.format().reply(number, text, call).after(random.u64(..15))
    })
}

fn provider(server: &Server) -> HttpProvider {
    let urls = [
        "OPENAI_BASE_URL",
        "ANTHROPIC_BASE_URL",
        "GEMINI_BASE_URL",
        "OLLAMA_HOST",
        "AZURE_OPENAI_ENDPOINT",
    ];
    HttpProvider::new(
        Routes::new(Routing::default(), |name| urls.contains(&name).then(|| server.url.clone()))
            .unwrap(),
    )
}

/// Plays one conversation, and gives how many refusals it has got round.
async fn play(seed: u64) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let (sandbox, server) = (Sandbox::new(), server(seed));
    sandbox.write("shot.png", PNG);
    sandbox.write("api/app.py", "x = 1");
    let mut effects = effects(&sandbox, Arc::new(provider(&server)), &Memory::default());
    for number in 0..if random.u8(..4) == 0 { 130 } else { 8 } {
        effects.tools.add(Arc::new(OddTool(format!("odd{number}"), odd_schema(&mut random, 3))));
    }
    let mut settings = Settings {
        model: random.choice(MODELS).unwrap().to_owned(),
        approval: ApprovalMode::AcceptEdits,
        ..Settings::default()
    };
    settings.parameters.temperature = random.choice([None, Some(0.5)]).unwrap();
    let rig = Rig::start(settings, effects);

    let mut sent = 0;
    for _ in 0..30 {
        rig.engine.send(match random.u8(..10) {
            0 => Command::Cancel { run_id: None },
            1..4 => Command::SetModel { model: random.choice(MODELS).unwrap().to_owned() },
            _ => Command::Input { text: random.choice(LINES).unwrap().to_owned() },
        });
        sent += 1;
        tokio::time::sleep(Duration::from_millis(random.u64(..25))).await;
        if random.bool() {
            rig.settle(sent).await;
        }
    }
    rig.settle(sent).await;
    rig.close().await;

    let events = rig.events();
    for event in &events {
        if let EventKind::RunFailed(failed) = event {
            assert!(
                ![Cause::Rejected, Cause::Provider].contains(&failed.cause),
                "seed {seed}: {}",
                failed.error
            );
        }
    }
    events.iter().filter(|event| matches!(event, EventKind::RequestChanged { .. })).count()
}

/// `PRAISONAI_TEST_SEEDS` plays more.
#[tokio::test]
async fn every_refusal_is_recovered_from() {
    let seeds = std::env::var("PRAISONAI_TEST_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    let mut recovered = 0;
    for seed in 0..seeds {
        recovered += play(seed).await;
    }
    assert!(recovered >= seeds as usize, "only {recovered} refusals were met");
}
