//! Runs a team of two agents on the mock model, and then reads the session's trace from its log.
#![allow(clippy::print_stdout)]

use std::sync::Arc;

use praisonai::state::{Assignment, Input, State};
use praisonai::*;
use serde_json::json;

fn assignment(agent: &str, task: &str) -> Assignment {
    Assignment {
        agent: agent.to_owned(),
        instructions: format!("You are the {agent}."),
        task: task.to_owned(),
        model: None,
        read_only: true,
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let replies =
        json!({"replies": [{"content": "Three parsers."}, {"content": "We have three."}]});
    let mock = MockProvider::new(serde_json::from_value(replies)?).map_err(anyhow::Error::msg)?;
    let workspace = Workspace::open(".".as_ref(), Arc::new(SystemShell::new([])))?;
    let store = Store::in_memory(Memory::default());
    let effects = Effects::new(Arc::new(mock), Arc::new(workspace), store.clone());

    let (idle, mut became_idle) = tokio::sync::mpsc::unbounded_channel();
    let (engine, work) = Engine::open(Settings::default(), effects, &Resume::New, move |update| {
        if matches!(update, Update::Idle { handled: 1 }) {
            idle.send(()).ok();
        }
    })?;
    let work = tokio::spawn(work);
    let assignments =
        vec![assignment("researcher", "Count the parsers."), assignment("writer", "Report.")];
    engine.send(Command::Assign { input: Box::new(Input { assignments, ..Input::new("Go") }) });
    became_idle.recv().await;
    engine.send(Command::Shutdown);
    work.await?;

    let trace: Vec<Event> = store.read(&store.ids()?[0])?.events(0).collect::<Result<_, _>>()?;
    for event in &trace {
        println!("{}", serde_json::to_string(event)?);
    }
    let status = State::fold(&trace).ui;
    anyhow::ensure!(status.last_messages[1].content.to_string() == "We have three.");
    Ok(())
}
