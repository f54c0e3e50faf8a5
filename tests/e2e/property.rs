//! Whatever a user does, the stored log folds to exactly the state that was shown.

use std::time::Duration;

use praisonai_log::Memory;
use praisonai_runtime::Settings;
use praisonai_state::ui::Screen;
use praisonai_state::{Answer, Command, State, Update};
use serde_json::json;

use crate::support::Sandbox;
use crate::support::rig::{Rig, effects, mock};

const LINES: &[&str] = &[
    "hello",
    "error",
    "tool",
    "edit",
    "long",
    "anything else",
    "/clear",
    "/model other",
    "/queue clear",
    "/queue remove 0",
    "/nonsense",
];

#[tokio::test(start_paused = true)]
async fn folding_the_stored_log_gives_the_live_state() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let calls = json!([{"name": "read_file", "arguments": {"path": "a"}}, {"name": "write_file", "arguments": {"path": "a", "content": "x"}}]);
        let provider = mock(json!({"responses": {
            "edit": {"content": "On it.", "tool_calls": calls, "then": {"content": "Done."}},
            "long": {"chunks": ["é".repeat(3000), "ü".repeat(3000)]},
        }}));
        let sandbox = Sandbox::new();
        let effects = effects(&sandbox, provider, &Memory::default());
        let store = effects.store.clone();
        let rig = Rig::start(Settings::default(), effects);
        rig.input("hello", 0.0).await;
        for _ in 0..60 {
            let command = match (random.u8(0..10), rig.ui().approvals.first()) {
                (0, _) => Command::Cancel { run_id: None },
                (1, _) => Command::Retry { run_id: None },
                (2, _) => Command::Navigate { screen: Screen::Queue },
                (3..8, Some(approval)) => {
                    let answer =
                        if random.bool() { Answer::Once } else { Answer::Deny { reason: None } };
                    Command::Answer { call_id: approval.question.call_id.clone(), answer }
                }
                _ => Command::Input { text: LINES[random.usize(..LINES.len())].to_owned() },
            };
            rig.engine.send(command);
            tokio::time::sleep(Duration::from_millis(random.u64(0..200))).await;
        }
        rig.input("/exit", 5.0).await;

        let log = store.read(&rig.ui().session_id).unwrap();
        let mut stored = log.events(0).map(Result::unwrap);
        let mut folded = State::default();
        for update in rig.updates() {
            let Update::Changed { snapshot, .. } = update else { continue };
            while folded.ui.seq < snapshot.seq {
                folded.apply(&stored.next().unwrap());
            }
            assert_eq!(folded.ui, *snapshot, "seed {seed}");
        }
        assert!(stored.next().is_none() && !folded.ui.is_processing(), "seed {seed}");
    }
}
