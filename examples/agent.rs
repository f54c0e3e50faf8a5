//! Asks the agent that the `praisonai` command runs, with the user's config, rules and tools.
//!
//!     cargo run --example agent -- "What does this project do?"
#![allow(clippy::print_stdout)]

use anyhow::Context;
use praisonai::{Builder, Command, Environment, EventKind, Resume, Update, notice_text};

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let text = std::env::args().nth(1).context("Give a prompt as the argument")?;
    let mut agent = Builder::from_environment(&Environment::from_process())?.build()?;
    // Nobody is here to answer, so a call that needs approval is denied.
    agent.settings.can_ask = false;

    let (sender, mut updates) = tokio::sync::mpsc::unbounded_channel();
    let (engine, work) = agent.open(&Resume::New, move |update| drop(sender.send(update)))?;
    tokio::spawn(work);
    engine.send(Command::Input { text });
    while let Some(update) = updates.recv().await {
        match update {
            Update::Changed { events, .. } => events.iter().for_each(|event| show(&event.kind)),
            // Each of `agent.warnings` arrives as an alert.
            Update::Alert(notice) => println!("{}", notice_text(&notice)),
            Update::Idle { handled: 1 } => engine.send(Command::Shutdown),
            Update::Closed => break,
            _ => {}
        }
    }
    Ok(())
}

fn show(event: &EventKind) {
    match event {
        EventKind::ReplyReceived(reply) => println!("{}", reply.text()),
        EventKind::NoticeShown(notice) => println!("{}", notice_text(notice)),
        EventKind::ErrorOccurred { message } => println!("Error: {message}"),
        _ => {}
    }
}
