//! Runs the engine inside a program, with a provider, a tool, a command and a frontend of its own.
#![allow(clippy::print_stdout)]

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use praisonai::*;
use serde_json::{Map, Value, json};

/// Answers with the name of the last tool that it is offered.
struct Parrot;

impl Provider for Parrot {
    fn stream(&self, request: Request) -> DeltaStream {
        let text =
            format!("I can use {}.", request.tools.last().map_or("nothing", |tool| &tool.name));
        stream::iter(
            [
                Delta::Text(text.clone()),
                Delta::Done(Reply { parts: vec![Part::text(text)], ..Reply::default() }),
            ]
            .map(Ok),
        )
        .boxed()
    }
}

struct Dice;

impl Tool for Dice {
    fn name(&self) -> &str {
        "roll"
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "roll".to_owned(),
            description: "Roll a die.".to_owned(),
            parameters: json!({"type": "object"}),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn plan(&self, _: &Map<String, Value>, _: &Planning) -> Result<Plan, ToolError> {
        Ok(Plan::blocking(Access::Other("a die".to_owned()), Preview::None, |_| {
            Ok(ToolResult::ok(fastrand::u8(1..=6).to_string(), "rolled"))
        }))
    }
}

struct Greetings;

impl CommandSource for Greetings {
    fn commands(&self) -> Vec<(String, String)> {
        vec![("greet".to_owned(), "Greet someone".to_owned())]
    }

    fn message(&self, _: &str, arguments: &str) -> Result<String, String> {
        Ok(format!("Say hello to {arguments}."))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let workspace =
        Arc::new(Workspace::open(".".as_ref(), Arc::new(SystemShell::new(std::env::vars_os())))?);
    let mut effects =
        Effects::new(Arc::new(Parrot), workspace, Store::in_memory(Memory::default()));
    let mut extensions = Extensions::new();
    extensions.sources.push(Arc::new(Greetings));
    effects.extensions = Arc::new(extensions);
    effects.tools.add(Arc::new(Dice));

    let (sender, mut updates) = tokio::sync::mpsc::unbounded_channel();
    let (engine, work) = Engine::open(Settings::default(), effects, &Resume::New, move |update| {
        drop(sender.send(update));
    })?;
    tokio::spawn(work);
    engine.send(Command::Input { text: "/greet the world".to_owned() });
    let mut status = Arc::<UIStateModel>::default();
    while let Some(update) = updates.recv().await {
        match update {
            Update::Changed { events, snapshot } => {
                for event in &events {
                    println!("{}", event.kind.name());
                }
                status = snapshot;
            }
            Update::Idle { handled: 1 } => engine.send(Command::Shutdown),
            Update::Closed => break,
            _ => {}
        }
    }
    anyhow::ensure!(status.last_messages[1].content.to_string() == "I can use roll.");
    Ok(())
}
